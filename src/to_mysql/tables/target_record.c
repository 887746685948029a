/*
 * target_record.c
 *		Remembers what each target table was like, to tell whether it still has its rows.
 *
 * guard.c ends the worker when a table is no longer the one that was bound.  So a change under a
 * running stream and a change under a stopped one are judged in one place: when a worker starts.
 * A new binding makes later rows exact.  The question here is whether the earlier ones still are.
 *
 * The servers give a table no identity that an ordinary account can read, so these signs are used:
 *
 * - The table is empty, but the stream has put more rows into it than it has taken out.
 * - A streamed column is gone, or has a type that does not contain the one before.
 * - The table was created anew with the same definition.  It may be a restored backup or a copy
 *   that was renamed in.  OPTIMIZE TABLE looks the same, and also costs a fresh copy.
 * - The table has lost the comment that marked it as ours.
 *
 * Creation times are comparable only on one set of files.  A replica or a restored database has
 * others, which shows in the record's "home"; there the watermark vouches for all tables.
 *
 * DDL commits by itself, and so does the record.  It is deleted before our own DDL and written
 * again afterwards, so no crash makes our own change look like someone else's.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "utils/memutils.h"

#include "core/json.h"
#include "engine/pipeline.h"
#include "mysql/column_type.h"
#include "mysql/quote.h"
#include "to_mysql/apply/guard.h"
#include "to_mysql/tables/min_rows.h"
#include "to_mysql/tables/table_target.h"
#include "to_mysql/tables/target_record.h"
#include "to_mysql/target/bookkeeping.h"
#include "to_mysql/target/sessions.h"

#define STATEMENT_BYTES (64 * 1024)

#define HOME_QUERY                                                                                 \
	"SELECT CONCAT_WS('/', @@server_id, @@hostname, CREATE_TIME) FROM information_schema.TABLES"   \
	" WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = '" STREAM_TABLE "'"

/* All but is_ours are hashes. */
typedef struct TargetRecord
{
	uint64 home;
	uint64 created;
	uint64 digest; /* inspect_digest */
	uint64 definition; /* SHOW CREATE TABLE */
	bool is_ours;
} TargetRecord;

static struct
{
	uint64 home;
	List *due; /* the OIDs of the tables with record_due */
} records;

static uint64
hash_text(const char *text)
{
	return hash_bytes_extended((const unsigned char *) text, (int) strlen(text), 0);
}

void
target_record_request(Table *table)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

	if (!table->record_due)
		records.due = lappend_oid(records.due, table->base.id);
	table->record_due = true;
	MemoryContextSwitchTo(caller);
}

static void
set_record(Table *table, TargetRecord record)
{
	if (table->record == NULL)
		table->record = MemoryContextAlloc(table->base.context, sizeof(TargetRecord));
	*table->record = record;
}

static void
delete_record(Oid relid)
{
	target_query(psprintf("DELETE FROM " DEFINITION_TABLE " WHERE stream_id = '%s' AND relid = %u",
						  stream_config->id, relid));
}

void
target_record_forget(Table *table)
{
	if (table->record == NULL)
		return;
	delete_record(table->base.id);
	pfree(table->record);
	table->record = NULL;
}

static char *
summary_json(const TargetRecord *record)
{
	StringInfoData json;

	initStringInfo(&json);
	json_open(&json, NULL, '{');
	json_put_int(&json, "home", (int64) record->home);
	json_put_int(&json, "created", (int64) record->created);
	json_put_int(&json, "digest", (int64) record->digest);
	json_put_int(&json, "definition", (int64) record->definition);
	json_put_bool(&json, "ours", record->is_ours);
	json_close(&json, '}');
	return json.data;
}

static char *
column_types_json(const TargetTable *target)
{
	StringInfoData json;
	ListCell *cell;

	initStringInfo(&json);
	json_open(&json, NULL, '{');
	json_open(&json, "columns", '[');
	foreach(cell, target->columns)
	{
		const TargetColumn *column = lfirst(cell);

		json_open(&json, NULL, '{');
		json_put_string(&json, "name", column->name);
		json_put_string(&json, "type", column->type);
		json_put_string(&json, "collation", column->collation);
		json_put_bool(&json, "nullable", column->nullable);
		json_close(&json, '}');
	}
	json_close(&json, ']');
	json_close(&json, '}');
	return json.data;
}

static void
flush_records(StringInfo sql)
{
	if (sql->len > 0)
		target_query(sql->data);
	resetStringInfo(sql);
}

/* Adds to a statement that flush_records runs. */
static void
write_record(StringInfo sql, Table *table, const TargetTable *target)
{
	set_record(table, (TargetRecord){.home = records.home,
									 .created = hash_text(target->created),
									 .digest = inspect_digest(target),
									 .definition = hash_text(target_show_create(target->name)),
									 .is_ours = table_is_ours(table, target)});
	appendStringInfo(sql, "%s('%s', %u, %s, %s)",
					 sql->len > 0 ? ","
								  : "REPLACE INTO " DEFINITION_TABLE
									" (stream_id, relid, summary, column_types) VALUES ",
					 stream_config->id, table->base.id, quoted_string(summary_json(table->record)),
					 quoted_string(column_types_json(target)));
	if (sql->len > STATEMENT_BYTES)
		flush_records(sql);
}

/* A copy of one chunk is over before its record would be of use. */
static bool
is_settled(const Table *table)
{
	if (table->base.stage == TABLE_COPYING)
		return table->leaf.begun && !table->base.has_work;
	return table->base.stage == TABLE_STREAMING && !table->base.has_work;
}

void
target_records_step(void)
{
	StringInfoData sql;
	ListCell *cell;

	if (records.due == NIL)
		return;
	initStringInfo(&sql);
	foreach(cell, records.due)
	{
		Table *table = table_find(lfirst_oid(cell));
		const TargetTable *target;

		if (table != NULL && !is_settled(table))
			continue;
		records.due = foreach_delete_current(records.due, cell);
		if (table == NULL)
			continue;
		table->record_due = false;
		if ((target = target_inspect(table_write_name(table))) != NULL)
			write_record(&sql, table, target);
	}
	flush_records(&sql);
}

/* InnoDB's estimate is 0 for a new table, so most tables need no query. */
static bool
is_empty(Connection *connection, const TargetTable *now)
{
	return now->rows == 0 && !inspect_has_rows(connection, target_database(), now->name);
}

static bool
was_emptied(Connection *connection, const Table *table, const TargetTable *now)
{
	return min_rows_promises_rows(table) && is_empty(connection, now);
}

static bool
is_as_recorded(const TargetRecord *record, const TargetTable *now)
{
	return record->created == hash_text(now->created) && record->digest == inspect_digest(now);
}

bool
target_record_holds(Connection *connection, const BoundTable *target, const TargetTable *now)
{
	const Table *table = table_find(target->batching.id);

	if (table == NULL || table->bound != target)
		return true;
	return (table->record == NULL || is_as_recorded(table->record, now)) &&
		   !was_emptied(connection, table, now);
}

void
target_record_suspend(Table *table)
{
	if (table->record != NULL && table->base.stage != TABLE_PENDING)
	{
		const TargetTable *now = target_inspect(table_write_name(table));

		if (now != NULL && !is_as_recorded(table->record, now))
			guard_refuse(now->name);
	}
	target_record_forget(table);
	target_record_request(table);
}

static bool
keeps_characters(const char *collation_before, const char *collation)
{
	return collation_before == NULL || collation == NULL ||
		   strncmp(collation, "utf8mb4_", strlen("utf8mb4_")) == 0 ||
		   strncmp(collation, collation_before, strcspn(collation, "_") + 1) == 0;
}

static bool
keeps_values(JsonbContainer *before, const TargetColumn *column)
{
	const char *spelling = json_get_string(before, "type");
	const ColumnType *from;
	const ColumnType *to;

	if (column == NULL || spelling == NULL || column->generated ||
		(json_get_bool(before, "nullable") && !column->nullable) ||
		!keeps_characters(json_get_string(before, "collation"), column->collation))
		return false;
	from = column_type_parse(spelling);
	to = column_type_parse(column->type);
	return from != NULL && to != NULL && column_type_contains(to, from);
}

/* The name of a streamed column that may have lost values since the record, or NULL. */
static const char *
find_damaged_column(const Table *table, const TargetTable *now)
{
	const ResultSet *row = target_query(psprintf("SELECT column_types FROM " DEFINITION_TABLE
												 " WHERE stream_id = '%s' AND relid = %u",
												 stream_config->id, table->base.id));
	const char *json = result_cell(row, 0, 0);
	ListCell *cell;

	foreach(cell, json_get_objects(json_parse(json != NULL ? json : "{}"), "columns"))
	{
		const char *name = json_get_string(lfirst(cell), "name");

		if (name != NULL && shape_has_target_name(table->shape, name) &&
			!keeps_values(lfirst(cell), target_column(now, name)))
			return name;
	}
	return NULL;
}

/* Why the table's rows cannot be trusted, as words that follow "because"; or NULL. */
static const char *
find_doubt(const Table *table, const TargetTable *now)
{
	const TargetRecord *record = table->record;
	const char *column;

	if (record->is_ours && !table_is_ours(table, now))
		return "its target table was replaced, or has lost its comment";
	if (record->digest != inspect_digest(now))
	{
		column = find_damaged_column(table, now);
		if (column == NULL || is_empty(session_get(SESSION_CONTROL), now))
			return NULL;
		return psprintf("column \"%s\" was narrowed or dropped at the target", column);
	}
	if (record->home == records.home && record->created != hash_text(now->created) &&
		record->definition == hash_text(target_show_create(now->name)))
		return "its target table was rebuilt or replaced";
	return NULL;
}

/* Whether a fresh copy could delete rows that never came from the source, or are gone there. */
static bool
may_hold_other_rows(const Table *table, const TargetTable *now)
{
	if (!table_is_ours(table, now) && (table->record->is_ours || !stream_config->options.copy))
		return true;
	return stream_config->options.keep_dropped_partitions &&
		   shape_leaf(table->shape, table->base.id) == NULL;
}

/* With its record gone, the table is taken as it stands when the user starts the stream again. */
static void
ask_user(Table *table, const char *doubt)
{
	target_record_forget(table);
	status_blame_table(table->base.id);
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("the rows of table %s at the target may not be the source's, because %s",
				   table->shape->name, doubt),
			errhint("To replace them with the source's: %s  If you know them to be right: %s",
					stream_call("resync", table->shape->name), stream_call("start_stream", NULL)));
}

/* The record stays until the copy begins, since the need for a copy is not yet committed. */
static void
judge_table(StringInfo sql, Table *table, const TargetTable *now)
{
	Connection *control = session_get(SESSION_CONTROL);
	const char *doubt = table->record != NULL ? find_doubt(table, now) : NULL;

	if (was_emptied(control, table, now))
		table_require_copy(table, "its target table has lost its rows");
	else if (doubt != NULL && may_hold_other_rows(table, now) && !is_empty(control, now))
		ask_user(table, doubt);
	else if (doubt != NULL)
		table_require_copy(table, doubt);
	else if (table->record == NULL || table->record->home != records.home ||
			 !is_as_recorded(table->record, now))
	{
		if (table->min_rows == 0 && now->rows > 0 && target_has_rows(now->name))
			min_rows_note_found(table);
		write_record(sql, table, now);
	}
}

static void
load_records(void)
{
	const ResultSet *rows = target_query(
		psprintf("SELECT relid, summary FROM " DEFINITION_TABLE
				 " WHERE stream_id = '%s' AND JSON_VALID(summary) AND JSON_VALID(column_types)",
				 stream_config->id));

	for (int row = 0; row < rows->nrows; row++)
	{
		JsonbContainer *json;
		Table *table;

		if (result_cell(rows, row, 0) == NULL || result_cell(rows, row, 1) == NULL)
			continue;
		if ((table = table_find(atooid(result_cell(rows, row, 0)))) == NULL)
		{
			delete_record(atooid(result_cell(rows, row, 0)));
			continue;
		}
		json = json_parse(result_cell(rows, row, 1));
		set_record(table, (TargetRecord){.home = (uint64) json_get_int(json, "home"),
										 .created = (uint64) json_get_int(json, "created"),
										 .digest = (uint64) json_get_int(json, "digest"),
										 .definition = (uint64) json_get_int(json, "definition"),
										 .is_ours = json_get_bool(json, "ours")});
	}
}

void
target_records_start(void)
{
	const char *home = result_cell(target_query(HOME_QUERY), 0, 0);
	StringInfoData sql;
	ListCell *cell;

	records.home = hash_text(home != NULL ? home : "");
	load_records();
	initStringInfo(&sql);
	foreach(cell, tables_all())
	{
		Table *table = lfirst(cell);

		if (table->base.stage != TABLE_PENDING && table->inspected != NULL)
			judge_table(&sql, table, table->inspected);
	}
	flush_records(&sql);
}
