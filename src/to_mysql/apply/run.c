/*
 * run.c
 *		Writes rows as MySQL statements.  Consecutive rows of one table and kind share a statement.
 *
 * MySQL has no UPDATE of many rows that keeps each value's type, so updates go as upserts.  A patch
 * is an upsert with a stand-in for each absent value, which it does not assign.  Its statement
 * fails unless every row was there, so no stand-in is ever committed.
 *
 * LOAD DATA takes a quarter less of the server's time than INSERT, and reads our rows as they are.
 * It turns errors into warnings, but any warning fails the batch, which is then sifted with INSERT.
 */
#include "postgres.h"

#include "to_mysql/apply/run.h"
#include "to_mysql/target/sessions.h"

#define STATEMENT_BYTES (48 * 1024) /* larger ones parse into more than the caches hold */
#define DELETE_KEYS 1000 /* beyond this, the optimizers give up on range scans */
#define MIN_FILE_BYTES (256 * 1024) /* or its most rows: a file costs a round trip of its own */
#define MAX_FILE_BYTES (2 * 1024 * 1024)
#define MAX_FILE_ROWS 8000 /* Galera can be set to commit after each 10,000 */
#define MARIADB_FILE_ROW_BYTES 512 /* longer rows it reads faster in a statement */
#define INDEX_HINT_VERSION 80020
#define ROW_ALIAS_VERSION 80020 /* from here on, VALUES() raises a warning */
#define TUPLE_BYTES 3 /* around a row in a statement */
#define NEW_ROW "_cdc_bridge_new"
#define STAND_IN "'0'" /* fits every type that a large value is given */

BoundTable *
run_bind_table(const Binding *binding, bool check_foreign_keys)
{
	BoundTable *target = palloc0(sizeof(BoundTable));
	StringInfoData columns;

	target->batching.id = binding->relid;
	target->batching.nkeys = binding->nkeys;
	target->batching.keys = binding->keys;
	target->batching.order_matters =
		binding->has_constraints || (binding->nkeys > 0 && !binding->key_is_primary);
	target->batching.moves_in_place = binding->has_extra_columns;
	target->binding = binding;
	target->check_foreign_keys = check_foreign_keys;

	/* The user's own checks and generated columns would see the stand-ins. */
	target->takes_patches = binding->made_by_bridge && !binding->has_extra_columns;
	target->takes_files = target->chunks_are_new = target_server()->takes_files &&
												   binding->has_plain_literals &&
												   !target->batching.order_matters;

	initStringInfo(&columns);
	for (int i = 0; i < binding->ncolumns; i++)
		appendStringInfo(&columns, "%s%s", i > 0 ? "," : "", binding->columns[i].sql_name);
	target->column_list = columns.data;
	target->batching.statement_bytes = (int) strlen(binding->sql_name) + columns.len;
	for (int i = 0; i < binding->ncolumns; i++)
		if (binding->nkeys == 0 || binding->columns[i].in_key)
			target->batching.statement_bytes += (int) (strlen(binding->columns[i].match_prefix) +
													   strlen(binding->columns[i].match_suffix));
	return target;
}

/* The session checks no foreign keys; a statement that should says so itself. */
static void
append_verb(StringInfo sql, const char *verb, const char *hint, bool check_foreign_keys)
{
	if (check_foreign_keys && target_server()->mariadb)
		appendStringInfoString(sql, "SET STATEMENT foreign_key_checks=1 FOR ");
	appendStringInfoString(sql, verb);
	if ((check_foreign_keys || hint[0] != '\0') && !target_server()->mariadb)
		appendStringInfo(sql, "/*+ %s%s*/ ", hint,
						 check_foreign_keys ? "SET_VAR(foreign_key_checks=ON) " : "");
}

static void
append_value(StringInfo sql, const Row *row, int column)
{
	uint32 length;
	const char *value = row_value(row, column, &length);

	appendBinaryStringInfo(sql, value, (int) length);
}

/* The condition that finds the row: by its key, or else by all its values. */
static void
append_match(StringInfo sql, const Binding *binding, const Row *row)
{
	int count = binding->nkeys > 0 ? binding->nkeys : binding->ncolumns;

	for (int i = 0; i < count; i++)
	{
		int column = binding->nkeys > 0 ? binding->keys[i] : i;

		if (i > 0)
			appendStringInfoString(sql, " AND ");
		appendStringInfoString(sql, binding->columns[column].match_prefix);
		append_value(sql, row, column);
		appendStringInfoString(sql, binding->columns[column].match_suffix);
	}
}

static bool
uses_row_alias(void)
{
	return !target_server()->mariadb && target_server()->version >= ROW_ALIAS_VERSION;
}

static void
append_new_value(StringInfo sql, const char *column)
{
	appendStringInfo(sql, uses_row_alias() ? NEW_ROW ".%s" : "VALUES(%s)", column);
}

/*
 * Assigns the columns that the row has.  An upsert must not overwrite a row that it finds by
 * another unique key, or under another spelling of its own.  The first assignment makes that an
 * error, by setting a key column to NULL.
 */
static void
append_upsert_clause(StringInfo sql, const Binding *binding, const Row *row)
{
	const char *first_key = binding->columns[binding->keys[0]].sql_name;

	appendStringInfo(sql, "%s ON DUPLICATE KEY UPDATE %s=IF(",
					 uses_row_alias() ? " AS " NEW_ROW : "", first_key);
	for (int i = 0; i < binding->nkeys; i++)
	{
		const char *key = binding->columns[binding->keys[i]].sql_name;

		appendStringInfo(sql, "%s%s.%s=", i > 0 ? " AND " : "", binding->sql_name, key);
		append_new_value(sql, key);
	}
	appendStringInfo(sql, ",%s.%s,NULL)", binding->sql_name, first_key);
	for (int i = 0; i < binding->ncolumns; i++)
		if (!binding->columns[i].in_key && row_has_value(row, i))
		{
			appendStringInfo(sql, ",%s=", binding->columns[i].sql_name);
			append_new_value(sql, binding->columns[i].sql_name);
		}
}

static void
append_with_stand_ins(StringInfo sql, const Row *row)
{
	for (int i = 0; i < row->ncolumns; i++)
	{
		if (i > 0)
			appendStringInfoChar(sql, ',');
		if (row_has_value(row, i))
			append_value(sql, row, i);
		else
			appendStringInfoString(sql, STAND_IN);
	}
}

static void
write_inserts(const Run *run)
{
	StringInfo sql = &run->writer->sql;
	ListCell *cell;

	append_verb(sql, "INSERT ", "", run->target->check_foreign_keys);
	appendStringInfo(sql, "INTO %s (%s) VALUES", run->target->binding->sql_name,
					 run->target->column_list);
	foreach(cell, run->rows)
	{
		const Row *row = lfirst(cell);

		appendStringInfoCharMacro(sql, foreach_current_index(cell) > 0 ? ',' : ' ');
		appendStringInfoCharMacro(sql, '(');
		if (run->kind == RUN_PATCH)
			append_with_stand_ins(sql, row);
		else
			appendBinaryStringInfo(sql, row_text(row), (int) row_text_length(row));
		appendStringInfoCharMacro(sql, ')');
	}
	if (run->kind == RUN_UPSERT || run->kind == RUN_PATCH)
		append_upsert_clause(sql, run->target->binding, linitial(run->rows));
	if (run->kind == RUN_PATCH)
		writer_end_upsert(run->writer, list_length(run->rows));
	else
		writer_end(run->writer, ANY_ROWS);
}

/* For rows that were gathered for a file. */
static void
write_inserts_in_turns(const Run *run)
{
	Run turn = {.writer = run->writer, .target = run->target, .kind = RUN_INSERT};
	ListCell *cell;

	foreach(cell, run->rows)
	{
		const ListCell *next = lnext(run->rows, cell);

		turn.rows = lappend(turn.rows, lfirst(cell));
		turn.bytes += row_text_length(lfirst(cell)) + TUPLE_BYTES;
		if (next != NULL && turn.bytes + row_text_length(lfirst(next)) <= run->max_bytes)
			continue;
		write_inserts(&turn);
		list_free(turn.rows);
		turn.rows = NIL;
		turn.bytes = 0;
	}
}

/* A file could hold a row that no statement could change afterwards, for max_allowed_packet. */
static bool
is_file(const Run *run)
{
	if (target_server()->mariadb && run->bytes / list_length(run->rows) > MARIADB_FILE_ROW_BYTES)
		return false;
	return run->kind == RUN_INSERT && run->target->takes_files &&
		   (run->bytes >= MIN_FILE_BYTES || list_length(run->rows) == MAX_FILE_ROWS) &&
		   run->bytes <= target_server()->max_allowed_packet / 2;
}

static void
write_load(const Run *run)
{
	StringInfo file = &run->writer->files;
	int start = file->len;
	ListCell *cell;

	foreach(cell, run->rows)
	{
		appendBinaryStringInfo(file, row_text(lfirst(cell)), (int) row_text_length(lfirst(cell)));
		appendStringInfoCharMacro(file, '\n');
	}
	appendStringInfo(&run->writer->sql,
					 "LOAD DATA LOCAL INFILE 'cdc_bridge' INTO TABLE %s CHARACTER SET utf8mb4"
					 " FIELDS TERMINATED BY ',' ENCLOSED BY '''' ESCAPED BY ''"
					 " LINES TERMINATED BY '\n' (%s)",
					 run->target->binding->sql_name, run->target->column_list);
	writer_end_load(run->writer, list_length(run->rows), start);
}

static void
write_deletes(const Run *run)
{
	const Binding *binding = run->target->binding;
	StringInfo sql = &run->writer->sql;
	const ServerInfo *server = target_server();
	bool has_hint =
		binding->key_is_primary && !server->mariadb && server->version >= INDEX_HINT_VERSION;
	bool needs_index = binding->key_is_primary && list_length(run->rows) > 1 && !has_hint;
	bool has_limit = needs_index && run->is_alone && server->mariadb;
	ListCell *cell;

	/*
	 * A table that is small, or is thought to be during a large delete, invites a scan.  That is
	 * slow, and waits for the rows of other batches.  MySQL scans even under FORCE INDEX, but not
	 * under its hint.  MariaDB is faster with a LIMIT where no other batch runs, but either form
	 * can scan once its estimate of the rows runs out.
	 */
	append_verb(sql, "DELETE ", has_hint ? "INDEX(t PRIMARY) " : "",
				run->target->check_foreign_keys && run->kind == RUN_DELETE);
	if (needs_index && !has_limit)
		appendStringInfo(sql, "%s FROM %s FORCE INDEX (PRIMARY) WHERE ", binding->sql_name,
						 binding->sql_name);
	else
		appendStringInfo(sql, "FROM %s%s WHERE ", binding->sql_name, has_hint ? " t" : "");
	if (binding->nkeys == 1)
		appendStringInfo(sql, "%s IN ", binding->columns[binding->keys[0]].sql_name);
	appendStringInfoChar(sql, '(');
	foreach(cell, run->rows)
	{
		if (foreach_current_index(cell) > 0)
			appendStringInfoString(sql, binding->nkeys == 1 ? "," : " OR ");
		if (binding->nkeys == 1)
			append_value(sql, lfirst(cell), binding->keys[0]);
		else
			append_match(sql, binding, lfirst(cell));
	}
	appendStringInfoChar(sql, ')');
	if (has_limit)
		appendStringInfo(sql, " LIMIT %d", list_length(run->rows));
	writer_end(run->writer, ANY_ROWS);
}

static void
write_update(Writer *writer, const BoundTable *target, const Row *old, const Row *new, bool lenient)
{
	const Binding *binding = target->binding;
	StringInfo sql = &writer->sql;
	int assigned = 0;

	append_verb(sql, "UPDATE ", "", target->check_foreign_keys);
	appendStringInfo(sql, "%s SET ", binding->sql_name);
	for (int i = 0; i < binding->ncolumns; i++)
	{
		bool only_choice = assigned == 0 && i == binding->keys[0];

		if (!row_has_value(new, i) || (binding->columns[i].in_key && old == NULL && !only_choice))
			continue;
		appendStringInfo(sql, "%s%s=", assigned++ > 0 ? "," : "", binding->columns[i].sql_name);
		append_value(sql, new, i);
	}
	appendStringInfoString(sql, " WHERE ");
	append_match(sql, binding, old ? old : new);
	writer_end(writer, lenient ? ANY_ROWS : 1);
}

static bool
deletes(RunKind kind)
{
	return kind == RUN_DELETE || kind == RUN_REPLACE;
}

Run
run_begin(Writer *writer)
{
	/* The other half of the packet is for the names around the values. */
	return (Run){.writer = writer,
				 .max_bytes = Min(STATEMENT_BYTES, target_server()->max_allowed_packet / 2)};
}

void
run_flush(Run *run)
{
	if (run->rows == NIL)
		return;
	if (deletes(run->kind))
		write_deletes(run);
	if (run->kind == RUN_PATCH && list_length(run->rows) == 1)
		write_update(run->writer, run->target, NULL, linitial(run->rows), false);
	else if (is_file(run))
		write_load(run);
	else if (run->kind == RUN_INSERT)
		write_inserts_in_turns(run);
	else if (run->kind != RUN_DELETE)
		write_inserts(run);
	list_free(run->rows);
	run->rows = NIL;
	run->bytes = 0;
}

static bool
lack_the_same(const Row *a, const Row *b)
{
	for (int i = 0; i < a->ncolumns; i++)
		if (row_has_value(a, i) != row_has_value(b, i))
			return false;
	return true;
}

static bool
has_room_for(const Run *run, const Row *row, int64 bytes)
{
	if (run->kind == RUN_INSERT && run->target->takes_files)
		return run->bytes + bytes <= MAX_FILE_BYTES && list_length(run->rows) < MAX_FILE_ROWS;
	if (run->bytes + bytes > run->max_bytes)
		return false;
	if (run->kind == RUN_PATCH)
		return lack_the_same(row, linitial(run->rows));
	return !deletes(run->kind) || list_length(run->rows) < DELETE_KEYS;
}

void
run_add(Run *run, const BoundTable *target, RunKind kind, const Row *row)
{
	int64 bytes = row_text_length(row) + TUPLE_BYTES +
				  (deletes(kind) ? 100 * (target->batching.nkeys - 1) : 0);

	if (run->rows != NIL &&
		(run->target != target || run->kind != kind || !has_room_for(run, row, bytes)))
		run_flush(run);
	run->target = target;
	run->kind = kind;
	run->rows = lappend(run->rows, unconstify(Row *, row));
	run->bytes += bytes;
}

void
run_update(Run *run, const BoundTable *target, const Row *old, const Row *new, bool lenient)
{
	run_flush(run);
	write_update(run->writer, target, old, new, lenient);
}

void
run_put_in_place(Run *run, const BoundTable *target, const Row *row)
{
	StringInfo sql = &run->writer->sql;

	run_update(run, target, NULL, row, true);
	append_verb(sql, "INSERT ", "", target->check_foreign_keys);
	appendStringInfo(sql, "INTO %s (%s) SELECT ", target->binding->sql_name, target->column_list);
	appendBinaryStringInfo(sql, row_text(row), (int) row_text_length(row));
	appendStringInfo(sql, " FROM DUAL WHERE NOT EXISTS (SELECT 1 FROM %s WHERE ",
					 target->binding->sql_name);
	append_match(sql, target->binding, row);
	appendStringInfoChar(sql, ')');
	writer_end(run->writer, ANY_ROWS);
}

void
run_delete_copies(Run *run, const BoundTable *target, const Row *row, int copies, bool lenient)
{
	StringInfo sql = &run->writer->sql;

	run_flush(run);
	append_verb(sql, "DELETE ", "", target->check_foreign_keys);
	appendStringInfo(sql, "FROM %s WHERE ", target->binding->sql_name);
	append_match(sql, target->binding, row);
	appendStringInfo(sql, " LIMIT %d", copies);
	writer_end(run->writer, lenient ? ANY_ROWS : copies);
}
