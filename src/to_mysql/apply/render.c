/*
 * render.c
 *		Turns changes and net rows into MySQL statements.
 *
 * Speed comes from few statements: consecutive rows that need the same kind of statement on the
 * same table share one.
 */
#include "postgres.h"

#include "to_mysql/apply/render.h"
#include "to_mysql/target/sessions.h"

#define STATEMENT_BYTES (512 * 1024)
#define DELETE_KEYS 1000 /* beyond this, the optimizers give up on range scans */
#define NEW_ROW "_cdc_bridge_new"

typedef enum RunKind
{
	RUN_INSERT,
	RUN_UPSERT,
	RUN_DELETE,
	RUN_REPLACE /* a delete of the keys, then an insert: for where an upsert is not safe */
} RunKind;

/* The rows that wait to share a statement. */
typedef struct Run
{
	Writer *writer;
	const TargetSink *target;
	RunKind kind;
	List *rows;
	int64 bytes;
	int64 max_bytes;
} Run;

static void
append_new_value(StringInfo sql, const char *column)
{
	appendStringInfo(sql, target_server()->mariadb ? "VALUES(%s)" : NEW_ROW ".%s", column);
}

/*
 * If the user adds a unique key while we run, an upsert could overwrite the row that has the same
 * value there.  The first assignment makes that an error, by setting a key column to NULL.
 */
static char *
upsert_clause(const Binding *binding)
{
	const char *first_key = binding->columns[binding->keys[0]].sql_name;
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfo(&sql, "%s ON DUPLICATE KEY UPDATE %s=IF(",
					 target_server()->mariadb ? "" : " AS " NEW_ROW, first_key);
	for (int i = 0; i < binding->nkeys; i++)
	{
		const char *key = binding->columns[binding->keys[i]].sql_name;

		appendStringInfo(&sql, "%s%s.%s=", i > 0 ? " AND " : "", binding->sql_name, key);
		append_new_value(&sql, key);
	}
	appendStringInfo(&sql, ",%s.%s,NULL)", binding->sql_name, first_key);
	for (int i = 0; i < binding->ncolumns; i++)
		if (!binding->columns[i].in_key)
		{
			appendStringInfo(&sql, ",%s=", binding->columns[i].sql_name);
			append_new_value(&sql, binding->columns[i].sql_name);
		}
	return sql.data;
}

TargetSink *
render_create_sink(const Binding *binding, bool check_foreign_keys)
{
	TargetSink *target = palloc0(sizeof(TargetSink));
	bool keyed = binding->nkeys > 0;
	StringInfoData columns;

	target->sink.relid = binding->relid;
	target->sink.nkeys = binding->nkeys;
	target->sink.keys = binding->keys;
	target->sink.order_matters = binding->has_constraints || (keyed && !binding->key_is_primary);
	target->sink.moves_in_place = binding->has_extra_columns;
	target->binding = binding;
	target->check_foreign_keys = check_foreign_keys;

	initStringInfo(&columns);
	for (int i = 0; i < binding->ncolumns; i++)
		appendStringInfo(&columns, "%s%s", i > 0 ? "," : "", binding->columns[i].sql_name);
	target->column_list = columns.data;
	if (keyed && !target->sink.order_matters)
		target->upsert_clause = upsert_clause(binding);
	return target;
}

/* The session checks no foreign keys; a statement that should says so itself. */
static void
append_verb(StringInfo sql, const char *verb, bool check_foreign_keys)
{
	if (check_foreign_keys && target_server()->mariadb)
		appendStringInfoString(sql, "SET STATEMENT foreign_key_checks=1 FOR ");
	appendStringInfoString(sql, verb);
	if (check_foreign_keys && !target_server()->mariadb)
		appendStringInfoString(sql, "/*+ SET_VAR(foreign_key_checks=ON) */ ");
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

static void
write_inserts(const Run *run)
{
	StringInfo sql = &run->writer->sql;
	ListCell *cell;

	append_verb(sql, "INSERT ", run->target->check_foreign_keys);
	appendStringInfo(sql, "INTO %s (%s) VALUES", run->target->binding->sql_name,
					 run->target->column_list);
	foreach(cell, run->rows)
	{
		const Row *row = lfirst(cell);

		appendStringInfoCharMacro(sql, foreach_current_index(cell) > 0 ? ',' : ' ');
		appendStringInfoCharMacro(sql, '(');
		appendBinaryStringInfo(sql, row_text(row), (int) row_text_length(row));
		appendStringInfoCharMacro(sql, ')');
	}
	if (run->kind == RUN_UPSERT)
		appendStringInfoString(sql, run->target->upsert_clause);
	writer_end(run->writer, ANY_ROWS);
}

static void
write_deletes(const Run *run)
{
	const Binding *binding = run->target->binding;
	StringInfo sql = &run->writer->sql;
	ListCell *cell;

	append_verb(sql, "DELETE ", run->target->check_foreign_keys && run->kind == RUN_DELETE);

	/* A scan, which a small table invites, would wait for the rows of other batches. */
	if (binding->key_is_primary && list_length(run->rows) > 1)
		appendStringInfo(sql, "%s FROM %s FORCE INDEX (PRIMARY) WHERE ", binding->sql_name,
						 binding->sql_name);
	else
		appendStringInfo(sql, "FROM %s WHERE ", binding->sql_name);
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
	writer_end(run->writer, ANY_ROWS);
}

static Run
run_begin(Writer *writer)
{
	/* The other half of the packet is for the names around the values. */
	return (Run){.writer = writer,
				 .max_bytes = Min(STATEMENT_BYTES, target_server()->max_allowed_packet / 2)};
}

static void
run_flush(Run *run)
{
	if (run->rows == NIL)
		return;
	if (run->kind == RUN_DELETE || run->kind == RUN_REPLACE)
		write_deletes(run);
	if (run->kind != RUN_DELETE)
		write_inserts(run);
	list_free(run->rows);
	run->rows = NIL;
	run->bytes = 0;
}

static void
run_add(Run *run, const TargetSink *target, RunKind kind, const Row *row)
{
	bool deletes = kind == RUN_DELETE || kind == RUN_REPLACE;
	int64 bytes = row_text_length(row) + 3 + (deletes ? 100 * (target->sink.nkeys - 1) : 0);

	if (run->target != target || run->kind != kind || run->bytes + bytes > run->max_bytes ||
		(deletes && list_length(run->rows) >= DELETE_KEYS))
		run_flush(run);
	run->target = target;
	run->kind = kind;
	run->rows = lappend(run->rows, unconstify(Row *, row));
	run->bytes += bytes;
}

/* Sets the values that are present.  old is NULL if the key stays. */
static void
write_update(Run *run, const TargetSink *target, const Row *old, const Row *new, bool lenient)
{
	const Binding *binding = target->binding;
	StringInfo sql = &run->writer->sql;
	int assigned = 0;

	run_flush(run);
	append_verb(sql, "UPDATE ", target->check_foreign_keys);
	appendStringInfo(sql, "%s SET ", binding->sql_name);
	for (int i = 0; i < binding->ncolumns; i++)
	{
		bool only_choice = assigned == 0 && i == binding->keys[0];
		uint32 length;

		row_value(new, i, &length);
		if (length == 0 || (binding->columns[i].in_key && old == NULL && !only_choice))
			continue;
		appendStringInfo(sql, "%s%s=", assigned++ > 0 ? "," : "", binding->columns[i].sql_name);
		append_value(sql, new, i);
	}
	appendStringInfoString(sql, " WHERE ");
	append_match(sql, binding, old ? old : new);
	writer_end(run->writer, lenient ? ANY_ROWS : 1);
}

static void
write_keyless_delete(Run *run, const TargetSink *target, const Row *row, int copies, bool lenient)
{
	StringInfo sql = &run->writer->sql;

	run_flush(run);
	append_verb(sql, "DELETE ", target->check_foreign_keys);
	appendStringInfo(sql, "FROM %s WHERE ", target->binding->sql_name);
	append_match(sql, target->binding, row);
	appendStringInfo(sql, " LIMIT %d", copies);
	writer_end(run->writer, lenient ? ANY_ROWS : copies);
}

/* Writes a whole row that may or may not be at the target. */
static void
put_row(Run *run, const TargetSink *target, const Change *change, bool may_upsert)
{
	if (may_upsert && target->upsert_clause != NULL)
	{
		run_add(run, target, RUN_UPSERT, change->new);
		return;
	}

	/* Only a chunk's rows are known to have different keys. */
	if (change->kind != CHANGE_COPY)
		run_flush(run);
	run_add(run, target, RUN_REPLACE, change->new);
	if (change->kind != CHANGE_COPY)
		run_flush(run);
}

static void
render_change(Run *run, const Change *change, bool may_upsert)
{
	const TargetSink *target = (const TargetSink *) change->sink;
	bool keyed = target->sink.nkeys > 0;

	if (change->kind == CHANGE_STATEMENT)
	{
		run_flush(run);
		writer_add(run->writer, change->statement, false);
		return;
	}
	if (keyed && change->kind == CHANGE_UPDATE && (change->new->partial || !change->lenient))
	{
		write_update(run, target, change->old, change->new, change->lenient);
		return;
	}
	if (change->old && keyed)
		run_add(run, target, RUN_DELETE, change->old);
	else if (change->old)
		write_keyless_delete(run, target, change->old, 1, change->lenient);
	if (change->new &&keyed && change->lenient)
		put_row(run, target, change, may_upsert);
	else if (change->new)
		run_add(run, target, RUN_INSERT, change->new);
}

static void
render_keyless_rows(Run *run, const BatchPart *part)
{
	const TargetSink *target = (const TargetSink *) part->sink;

	for (const NetRow *net = part->rows; net; net = net->next)
		if (net->copies < 0)
			write_keyless_delete(run, target, net->key, -net->copies, net->lenient);
	for (const NetRow *net = part->rows; net; net = net->next)
		for (int i = 0; i < net->copies; i++)
			run_add(run, target, RUN_INSERT, net->key);
}

/* Sorts the part's net rows into one run for each kind of statement, early and late. */
static void
render_keyed_rows(const BatchPart *part, Writer *early, Writer *late)
{
	const TargetSink *target = (const TargetSink *) part->sink;
	Run runs[2][RUN_DELETE + 1];

	for (int kind = 0; kind <= RUN_DELETE; kind++)
	{
		runs[false][kind] = run_begin(early);
		runs[true][kind] = run_begin(late);
	}
	for (const NetRow *net = part->rows; net; net = net->next)
	{
		Run *run = runs[part->late || net->late];

		if (net->row == NULL && net->may_exist)
			run_add(&run[RUN_DELETE], target, RUN_DELETE, net->key);
		else if (net->row != NULL && net->row->partial)
			write_update(&run[RUN_DELETE], target, NULL, net->row, net->lenient);
		else if (net->row != NULL)
		{
			RunKind kind = net->may_exist ? RUN_UPSERT : RUN_INSERT;

			run_add(&run[kind], target, kind, net->row);
		}
	}
	for (int kind = RUN_DELETE; kind >= 0; kind--)
	{
		run_flush(&runs[false][kind]);
		run_flush(&runs[true][kind]);
	}
}

/* Whether the table's changes keep their order among those of other such tables too. */
static bool
keeps_source_order(const Sink *sink)
{
	return sink->order_matters && sink->nkeys > 0;
}

void
render_batch(const Batch *batch, Writer *early, Writer *late)
{
	Run ordered = run_begin(late);
	bool any_ordered = false;
	ListCell *cell;

	foreach(cell, batch->parts)
	{
		const BatchPart *part = lfirst(cell);
		Run run = run_begin(part->late ? late : early);

		if (keeps_source_order(part->sink))
			any_ordered = true;
		else if (!part->merged)
			for (const Change *change = part->first; change; change = change->next_in_part)
				render_change(&run, change, true);
		else if (part->sink->nkeys == 0)
			render_keyless_rows(&run, part);
		else
			render_keyed_rows(part, early, late);
		run_flush(&run);
	}
	for (const Change *change = batch->first; any_ordered && change; change = change->next)
		if (keeps_source_order(change->sink))
			render_change(&ordered, change, true);
	run_flush(&ordered);
}

void
render_changes(const Change *const *changes, int count, Writer *writer)
{
	Run run = run_begin(writer);

	for (int i = 0; i < count; i++)
		render_change(&run, changes[i], false);
	run_flush(&run);
}
