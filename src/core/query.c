/*
 * query.c
 *		Runs statements on the extension's tables, and gives their rows as JSON.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/json.h"
#include "utils/resowner.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "core/query.h"

static List *
collect_rows(MemoryContext context)
{
	TupleDesc descriptor = BlessTupleDesc(SPI_tuptable->tupdesc);
	List *rows = NIL;

	for (uint64 i = 0; i < SPI_tuptable->numvals; i++)
	{
		Datum row = heap_copy_tuple_as_datum(SPI_tuptable->vals[i], descriptor);
		const char *json = TextDatumGetCString(DirectFunctionCall1(row_to_json, row));
		MemoryContext previous = MemoryContextSwitchTo(context);

		rows = lappend(rows, json_parse(json));
		MemoryContextSwitchTo(previous);
	}
	return rows;
}

static void
run_statement(const char *sql, int count, const char *const *values, bool latest)
{
	Oid *types = palloc(count * sizeof(Oid));
	Datum *datums = palloc0(count * sizeof(Datum));
	char *nulls = palloc(count);
	int result;

	for (int i = 0; i < count; i++)
	{
		types[i] = TEXTOID;
		nulls[i] = values[i] ? ' ' : 'n';
		if (values[i] != NULL)
			datums[i] = CStringGetTextDatum(values[i]);
	}
	PushActiveSnapshot(GetTransactionSnapshot());
	if (latest)
	{
		PopActiveSnapshot();
		PushActiveSnapshot(GetLatestSnapshot());
	}
	result = SPI_execute_with_args(sql, count, types, datums, nulls, latest, 0);
	if (result < 0)
		elog(ERROR, "%s in: %s", SPI_result_code_string(result), sql);
	PopActiveSnapshot();
}

/* An error restores the user and the settings as it aborts the transaction or subtransaction. */
List *
catalog_execute(CatalogAccess access, int nwords, const char *const *words)
{
	MemoryContext context = CurrentMemoryContext;
	int guc_level = NewGUCNestLevel();
	List *rows = NIL;
	Oid user;
	int security;

	GetUserIdAndSecContext(&user, &security);
	if (access != CATALOG_CALLER)
		SetUserIdAndSecContext(BOOTSTRAP_SUPERUSERID, security | SECURITY_LOCAL_USERID_CHANGE);
	set_config_option("search_path", "pg_catalog, pg_temp", PGC_USERSET, PGC_S_SESSION,
					  GUC_ACTION_SAVE, true, 0, false);
	SPI_connect();
	run_statement(words[0], nwords - 1, words + 1, access == CATALOG_LATEST);
	if (SPI_tuptable != NULL)
		rows = collect_rows(context);
	SPI_finish();
	AtEOXact_GUC(false, guc_level);
	SetUserIdAndSecContext(user, security);
	return rows;
}

void *
catalog_peek(void *(*read)(void *), void *argument)
{
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	void *volatile result = NULL;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(context);
	PG_TRY();
	{
		result = read(argument);
	}
	PG_CATCH();
	{
		ErrorData *error;

		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
		ReThrowError(error);
	}
	PG_END_TRY();
	RollbackAndReleaseCurrentSubTransaction();
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;
	return result;
}

JsonbContainer *
catalog_first(List *rows)
{
	return rows != NIL ? linitial(rows) : NULL;
}

char *
catalog_lsn(XLogRecPtr lsn)
{
	return lsn != InvalidXLogRecPtr ? psprintf("%X/%X", LSN_FORMAT_ARGS(lsn)) : NULL;
}

char *
catalog_time(TimestampTz time)
{
	return time != 0 ? JsonEncodeDateTime(NULL, TimestampTzGetDatum(time), TIMESTAMPTZOID, NULL)
					 : NULL;
}

char *
catalog_int(int64 value)
{
	return psprintf(INT64_FORMAT, value);
}
