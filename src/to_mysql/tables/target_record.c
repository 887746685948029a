/*
 * target_record.c
 *		Remembers what each target table was like, so that a change by someone else shows.
 *
 * The servers give a table no identity that an ordinary account can read.  But an ALTER TABLE or a
 * replacement changes its creation time or its definition, so the record holds these two.  It also
 * says whether the table is in doubt; target_changes.c explains that.
 *
 * Creation times are comparable only on one set of files.  A replica or a restored database has
 * others, which shows in the record's "home"; there the watermark vouches for all tables.
 *
 * DDL commits by itself, and so does the record.  It is deleted before our own DDL and written
 * again afterwards, so no crash makes our own change look like someone else's.  Of a table in
 * doubt, a record remains that says only that.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "utils/memutils.h"

#include "core/json.h"
#include "core/text.h"
#include "engine/pipeline.h"
#include "mysql/column_type.h"
#include "mysql/quote.h"
#include "to_mysql/apply/guard.h"
#include "to_mysql/tables/table_target.h"
#include "to_mysql/tables/target_record.h"
#include "to_mysql/tables/witness.h"
#include "to_mysql/target/bookkeeping.h"
#include "to_mysql/target/sessions.h"

#define STATEMENT_BYTES (64 * 1024)
#define MAX_WITNESSES 64
#define WHERE_TABLE " WHERE stream_id = '%s' AND relid = %u"

#define HOME_QUERY                                                                                 \
	"SELECT CONCAT_WS('/', @@server_id, @@hostname, CREATE_TIME) FROM information_schema.TABLES"   \
	" WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = '" STREAM_TABLE "'"

/* The lists hold OIDs, in TopMemoryContext. */
typedef struct TargetRecords
{
	uint64 home;
	List *due; /* the tables with record_due */
	List *in_doubt; /* those with doubts, and some that have lost them since */
	List *witnessed; /* those with a witness */
	uint64 sync_ticket; /* the last call of wait_for_sync for which the witnesses were asked */
	StringInfo unstored; /* a statement with the records that are written, or NULL */
} TargetRecords;

static TargetRecords records;

static void
add_to(List **relids, const Table *table)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

	*relids = lappend_oid(*relids, table->base.id);
	MemoryContextSwitchTo(caller);
}

void
target_record_request(Table *table)
{
	if (!table->record_due)
		add_to(&records.due, table);
	table->record_due = true;
}

void
target_record_doubt(Table *table)
{
	if (table->doubts++ == 0)
		add_to(&records.in_doubt, table);
}

List *
target_records_in_doubt(void)
{
	ListCell *cell;

	foreach(cell, records.in_doubt)
	{
		const Table *table = table_find(lfirst_oid(cell));

		if (table == NULL || table->doubts == 0)
			records.in_doubt = foreach_delete_current(records.in_doubt, cell);
	}
	return records.in_doubt;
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
	target_query(psprintf("DELETE FROM " DEFINITION_TABLE WHERE_TABLE, stream_config->id, relid));
}

static void
dismiss_witness(Table *table)
{
	if (table->witness == NULL)
		return;
	witness_dismiss(table->witness);
	table->witness = NULL;
	records.witnessed = list_delete_oid(records.witnessed, table->base.id);
}

void
target_record_forget(Table *table)
{
	dismiss_witness(table);
	if (table->record != NULL || table->doubts > 0)
		delete_record(table->base.id);
	if (table->record != NULL)
		pfree(table->record);
	table->record = NULL;
}

static char *
summary_json(const Table *table, const TargetRecord *record)
{
	StringInfoData json;

	initStringInfo(&json);
	json_open(&json, NULL, '{');
	json_put_int(&json, "home", (int64) record->home);
	json_put_int(&json, "created", (int64) record->created);
	json_put_int(&json, "digest", (int64) record->digest);
	json_put_bool(&json, "ours", table->was_ours);
	json_put_bool(&json, "in_doubt", table->doubts > 0);
	json_put_bool(&json, "refuted", record->is_refuted);
	json_close(&json, '}');
	return json.data;
}

static TargetRecord
record_from_json(JsonbContainer *json)
{
	return (TargetRecord){.home = (uint64) json_get_int(json, "home"),
						  .created = (uint64) json_get_int(json, "created"),
						  .digest = (uint64) json_get_int(json, "digest"),
						  .is_refuted = json_get_bool(json, "refuted")};
}

static char *
summary_statement(const Table *table, TargetRecord record)
{
	return psprintf("REPLACE INTO " DEFINITION_TABLE " (stream_id, relid, summary, column_types)"
					" VALUES ('%s', %u, %s, '{}')",
					stream_config->id, table->base.id, quoted_string(summary_json(table, &record)));
}

void
target_record_refute(Connection *connection, const Table *table)
{
	connection_query(connection, "ROLLBACK");
	connection_query(connection, summary_statement(table, (TargetRecord){.is_refuted = true}));
	connection_query(connection, "COMMIT");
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

void
target_records_flush(void)
{
	if (records.unstored != NULL)
		target_query(records.unstored->data);
	records.unstored = NULL;
}

void
target_record_write(Table *table, const TargetTable *now)
{
	const char *separator = ",";

	set_record(table, (TargetRecord){.home = records.home,
									 .created = hash_text(now->created),
									 .digest = inspect_digest(now)});
	if (table->doubts == 0)
		table->was_ours = table_is_ours(table, now);
	if (table->witness == NULL && list_length(records.witnessed) < MAX_WITNESSES &&
		(table->witness = witness_call(table->base.id, now)) != NULL)
		add_to(&records.witnessed, table);
	if (records.unstored == NULL)
	{
		records.unstored = makeStringInfo();
		separator =
			"REPLACE INTO " DEFINITION_TABLE " (stream_id, relid, summary, column_types) VALUES ";
	}
	appendStringInfo(records.unstored, "%s('%s', %u, %s, %s)", separator, stream_config->id,
					 table->base.id, quoted_string(summary_json(table, table->record)),
					 quoted_string(column_types_json(now)));
	if (records.unstored->len > STATEMENT_BYTES)
		target_records_flush();
}

/* A copy of one chunk is over before its record would be of use. */
static bool
is_settled(const Table *table)
{
	if (table->base.stage == TABLE_COPYING)
		return table->leaf.begun && !table->base.has_work;
	return table->base.stage == TABLE_STREAMING && !table->base.has_work;
}

/* A witness is asked when it is no longer needed, and before that for each wait_for_sync. */
static void
ask_witnesses(void)
{
	XLogRecPtr wal_end;
	uint64 ticket = status_sync_request(&wal_end);
	ListCell *cell;

	foreach(cell, list_copy(records.witnessed))
	{
		Table *table = table_find(lfirst_oid(cell));
		bool is_needless = witness_is_needless(table->witness);
		bool has_changed = table->base.stage != TABLE_PENDING &&
						   (is_needless || ticket != records.sync_ticket) &&
						   witness_has_seen_change(table->witness);
		const TargetTable *now = has_changed ? target_inspect(table_write_name(table)) : NULL;

		if (is_needless || has_changed)
			dismiss_witness(table);
		if (now == NULL)
			continue;
		if (!target_record_matches(table->record, now))
			guard_refuse(now->name);
		target_record_doubt(table);
		target_record_write(table, now);
		target_records_flush();
	}
	records.sync_ticket = ticket;
}

void
target_records_step(void)
{
	ListCell *cell;

	if (records.witnessed != NIL)
		ask_witnesses();
	foreach(cell, records.due)
	{
		Table *table = table_find(lfirst_oid(cell));
		const TargetTable *now;

		if (table != NULL && !is_settled(table))
			continue;
		records.due = foreach_delete_current(records.due, cell);
		if (table == NULL)
			continue;
		table->record_due = false;
		if ((now = target_inspect(table_write_name(table))) == NULL)
			continue;
		if (table->record != NULL && !target_record_matches(table->record, now))
			guard_refuse(now->name);
		target_record_write(table, now);
	}
	target_records_flush();
}

bool
target_record_matches(const TargetRecord *record, const TargetTable *now)
{
	return record->created == hash_text(now->created) && record->digest == inspect_digest(now);
}

bool
target_summary_matches(const char *summary, const TargetTable *now)
{
	TargetRecord record = record_from_json(json_parse(summary));

	return target_record_matches(&record, now);
}

bool
target_record_is_at_home(const TargetRecord *record)
{
	return record->home == records.home;
}

void
target_record_suspend(Table *table)
{
	if (table->record != NULL && table->base.stage != TABLE_PENDING)
	{
		const TargetTable *now = target_inspect(table_write_name(table));

		if (now != NULL && !target_record_matches(table->record, now))
			guard_refuse(now->name);
		if (table->witness != NULL && witness_has_seen_change(table->witness))
			target_record_doubt(table);
	}
	if (table->doubts > 0)
	{
		target_query(summary_statement(table, (TargetRecord){0}));
		dismiss_witness(table);
		if (table->record != NULL)
			pfree(table->record);
		table->record = NULL;
	}
	else
		target_record_forget(table);
	target_record_request(table);
}

static bool
keeps_characters(const char *collation_before, const char *collation)
{
	return collation_before == NULL || collation == NULL || starts_with(collation, "utf8mb4_") ||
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

const char *
target_record_find_damage(const Table *table, const TargetTable *now)
{
	const ResultSet *row =
		target_query(psprintf("SELECT column_types FROM " DEFINITION_TABLE WHERE_TABLE,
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

void
target_records_load(void)
{
	const char *home = result_cell(target_query(HOME_QUERY), 0, 0);
	const ResultSet *rows = target_query(
		psprintf("SELECT relid, summary FROM " DEFINITION_TABLE
				 " WHERE stream_id = '%s' AND JSON_VALID(summary) AND JSON_VALID(column_types)",
				 stream_config->id));

	records.home = hash_text(home != NULL ? home : "");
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
		set_record(table, record_from_json(json));
		table->was_ours = json_get_bool(json, "ours");
		if (json_get_bool(json, "in_doubt") && table->base.stage != TABLE_PENDING)
			target_record_doubt(table);
	}
}
