/*
 * guard.c
 *		Confirms, in a batch's own transaction, that its target tables are the ones that were bound.
 *
 * Anyone may alter or replace a target table between two batches.  Inspecting each table for each
 * batch would take milliseconds.  But the servers already watch definitions, for the sake of
 * prepared statements: one whose table or triggers have changed is parsed again when it next runs.
 * So each connection prepares, for each table, a statement that is valid only under the binary
 * collation, and then goes back to its own.  The statement takes the table's metadata lock in a few
 * microseconds, and fails from the moment that it has to be parsed again.
 *
 * A table is armed on a connection in three steps: take its metadata lock, prepare the statement,
 * and compare the table with its binding.  From then on, a step begins by executing the statement.
 * If that succeeds, the table is as it was compared, and the lock keeps it so until the commit.  If
 * it fails, nothing after it in the job has run, and the table is armed anew.  Often the comparison
 * then finds nothing: FLUSH TABLES and our own index builds also have statements parsed again.
 *
 * DELETE changes no definition, and on MariaDB neither does TRUNCATE.  So a table that must have
 * rows is also asked for one, before the step's own inserts can hide that it was empty.
 *
 * Only the first step can wait for another session, perhaps for one that waits for another batch.
 * So it runs as a job, while the other batches go on.  The comparison is waited for.
 *
 * The server's limit on prepared statements is shared with its applications, and we leave them half
 * of it.  A table that gets no statement is locked and compared for every batch.
 *
 * SHOW CREATE TABLE was rejected because it shows neither triggers nor an exchange for an equal
 * table, and the servers' counters because one reading takes longer than a small batch.
 */
#include "postgres.h"

#include "nodes/bitmapset.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "mysql/quote.h"
#include "to_mysql/apply/guard.h"
#include "to_mysql/target/sessions.h"

#define STATEMENT_NAME "cdc_bridge_%d"
#define ROOM_VALID_MS 10000

StaticAssertDecl(ORDER_MAX_CONNECTIONS <= 32, "armed_on has a bit for each connection");

struct Guard
{
	uint32 connection_bit;
	const GuardHooks *hooks;
	Bitmapset *prepared; /* the numbers of the statements that its session has */

	/* Of the step under way. */
	MemoryContext context;
	List *armed; /* of BoundTable, as are the next two */
	List *arming;
	List *preparing; /* those of arming that get a statement */
	Writer writer;
};

/* What all connections share. */
static struct
{
	Bitmapset *numbers; /* of the statements that belong to a table */
	int64 room; /* how many more may be prepared */
	TimestampTz room_read_at;
} statements;

Guard *
guard_create(int connection_number, const GuardHooks *hooks)
{
	Guard *guard = MemoryContextAllocZero(TopMemoryContext, sizeof(Guard));

	guard->connection_bit = (uint32) 1 << connection_number;
	guard->hooks = hooks;
	guard->context =
		AllocSetContextCreate(TopMemoryContext, "cdc_bridge guard", ALLOCSET_DEFAULT_SIZES);
	return guard;
}

void
guard_refuse(const char *target_name)
{
	ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("table \"%s\" was altered or replaced at the target", target_name));
}

static void
release_number(void *target)
{
	statements.numbers = bms_del_member(statements.numbers, ((BoundTable *) target)->guard_number);
}

/* A later table gets the number again, and its statement replaces the old one at the server. */
static int
statement_number(BoundTable *target)
{
	MemoryContext home = GetMemoryChunkContext(target);
	MemoryContextCallback *callback;
	MemoryContext caller;

	if (target->guard_number != 0)
		return target->guard_number;
	do
		target->guard_number++;
	while (bms_is_member(target->guard_number, statements.numbers));
	caller = MemoryContextSwitchTo(TopMemoryContext);
	statements.numbers = bms_add_member(statements.numbers, target->guard_number);
	MemoryContextSwitchTo(caller);

	callback = MemoryContextAlloc(home, sizeof(MemoryContextCallback));
	*callback = (MemoryContextCallback){.func = release_number, .arg = target};
	MemoryContextRegisterResetCallback(home, callback);
	return target->guard_number;
}

static int64
last_number(const ResultSet *result)
{
	const char *cell = result->nrows > 0 ? result_cell(result, 0, result->ncolumns - 1) : NULL;

	return cell != NULL ? strtoi64(cell, NULL, 10) : 0;
}

/* Whether the statement of that number may be prepared.  Replacing one takes no room. */
static bool
take_room(Guard *guard, Connection *connection, int number)
{
	TimestampTz now = GetCurrentTimestamp();
	MemoryContext caller;

	if (bms_is_member(number, guard->prepared))
		return true;
	if (TimestampDifferenceExceeds(statements.room_read_at, now, ROOM_VALID_MS))
	{
		int64 limit = last_number(connection_query(connection, "SELECT @@max_prepared_stmt_count"));
		int64 used = last_number(
			connection_query(connection, "SHOW GLOBAL STATUS LIKE 'Prepared_stmt_count'"));

		statements.room = Max(limit / 2 - used, 0);
		statements.room_read_at = now;
	}
	if (statements.room == 0)
		return false;
	statements.room--;
	caller = MemoryContextSwitchTo(TopMemoryContext);
	guard->prepared = bms_add_member(guard->prepared, number);
	MemoryContextSwitchTo(caller);
	return true;
}

static char *
lock_statement(const char *sql_table, const char *expression)
{
	return psprintf("DO (SELECT %s FROM %s WHERE FALSE FOR UPDATE)", expression, sql_table);
}

char *
guard_preparation(const char *statement_name, const char *sql_table)
{
	const char *statement = lock_statement(sql_table, "'' COLLATE `binary`");
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfo(&sql, "PREPARE %s FROM ", statement_name);
	append_utf8_literal(&sql, statement, (int) strlen(statement));
	return sql.data;
}

static char *
own_collation_statement(const Connection *connection)
{
	return psprintf("SET collation_connection = %s", connection_server(connection)->collation);
}

static void
write_preparations(Guard *guard, const Connection *connection)
{
	Writer *writer = &guard->writer;
	ListCell *cell;

	writer_add(writer, "SET collation_connection = binary", false);
	foreach(cell, guard->preparing)
	{
		const BoundTable *target = lfirst(cell);

		writer_add(writer,
				   guard_preparation(psprintf(STATEMENT_NAME, target->guard_number),
									 target->binding->sql_name),
				   false);
	}
	writer_add(writer, own_collation_statement(connection), false);
}

static void
start_arming(Guard *guard, Connection *connection)
{
	MemoryContext caller = MemoryContextSwitchTo(guard->context);
	Script script;
	ListCell *cell;

	writer_reset(&guard->writer);
	guard->preparing = NIL;
	foreach(cell, guard->arming)
	{
		BoundTable *target = lfirst(cell);

		target->armed_on &= ~guard->connection_bit;
		writer_add(&guard->writer, lock_statement(target->binding->sql_name, "1"), false);
		if (take_room(guard, connection, statement_number(target)))
			guard->preparing = lappend(guard->preparing, target);
	}
	if (guard->preparing != NIL)
		write_preparations(guard, connection);
	script = writer_script(&guard->writer);
	connection_submit(connection, &script, 1);
	MemoryContextSwitchTo(caller);
}

/*
 * In reverse, so that the tables which the step writes first are the last to have been opened.  A
 * MySQL session keeps only 250 tables open by default, and would otherwise open each one twice.
 */
static void
write_executions(Guard *guard)
{
	writer_reset(&guard->writer);
	for (int i = list_length(guard->armed) - 1; i >= 0; i--)
	{
		const BoundTable *target = list_nth(guard->armed, i);

		appendStringInfo(&guard->writer.sql, "EXECUTE " STATEMENT_NAME, target->guard_number);
		writer_end(&guard->writer, ANY_ROWS);
		if (!guard->hooks->promises_rows(target))
			continue;

		/*
		 * Only an error keeps the server from the statements that follow, and an unsigned 0 - 1 is
		 * one.  Any other statement than a SELECT would lock the row that it reads.
		 */
		appendStringInfo(
			&guard->writer.sql,
			"SELECT CAST(EXISTS(SELECT 1 FROM %s) AS UNSIGNED) - 1 INTO @cdc_bridge_probe",
			target->binding->sql_name);
		writer_end(&guard->writer, ANY_ROWS);
	}
}

/* A late step goes on in the transaction of the early one, which still holds its locks. */
static bool
step_is_first_to_write(const BatchPart *part, StepKind kind)
{
	return kind == STEP_EARLY ? !part->late : kind != STEP_LATE || part->late;
}

bool
guard_begin(Guard *guard, Connection *connection, const Batch *batch, StepKind kind)
{
	MemoryContext caller = MemoryContextSwitchTo(guard->context);
	ListCell *cell;

	MemoryContextReset(guard->context);
	writer_init(&guard->writer);
	guard->armed = guard->arming = NIL;
	foreach(cell, batch->parts)
	{
		const BatchPart *part = lfirst(cell);
		BoundTable *target = (BoundTable *) part->table;

		if (!step_is_first_to_write(part, kind))
			continue;
		if ((target->armed_on & guard->connection_bit) != 0)
			guard->armed = lappend(guard->armed, target);
		else
			guard->arming = lappend(guard->arming, target);
	}
	if (guard->arming != NIL)
		start_arming(guard, connection);
	else
		write_executions(guard);
	MemoryContextSwitchTo(caller);
	return guard->arming != NIL;
}

void
guard_rearm(Guard *guard, Connection *connection)
{
	guard->arming = guard->armed;
	guard->armed = NIL;
	start_arming(guard, connection);
}

/* The binding may know more of them, since MariaDB's incoming foreign keys are not read here. */
static bool
has_new_relative(const Binding *binding, const TargetTable *now)
{
	ListCell *cell;
	ListCell *known;

	foreach(cell, now->related_tables)
	{
		bool is_known = false;

		foreach(known, binding->related_tables)
			is_known |= strcmp(lfirst(cell), lfirst(known)) == 0;
		if (!is_known)
			return true;
	}
	return false;
}

static List *
inspect_arming(const Guard *guard, Connection *connection)
{
	List *names = NIL;
	ListCell *cell;

	foreach(cell, guard->arming)
		names = lappend(names, ((const BoundTable *) lfirst(cell))->binding->target_name);
	return inspect_named_tables(connection, target_database(), names);
}

static void
compare_tables(const Guard *guard, Connection *connection, bool are_locked)
{
	List *tables = inspect_arming(guard, connection);
	List *promised = NIL;
	ListCell *cell;

	foreach(cell, guard->arming)
	{
		const BoundTable *target = lfirst(cell);
		const TargetTable *now = list_nth(tables, foreach_current_index(cell));

		if (now == NULL || inspect_digest(now) != target->binding->target_digest ||
			has_new_relative(target->binding, now) ||
			(are_locked && !guard->hooks->is_same_table(target, now)))
			guard_refuse(target->binding->target_name);
		if (are_locked && guard->hooks->promises_rows(target))
			promised = lappend(promised, now->name);
	}
	foreach(cell, inspect_find_empty(connection, target_database(), promised))
		guard_refuse(lfirst(cell));
}

static void
fail_to_lock(const Guard *guard, Connection *connection)
{
	Failure failure = *connection_failure(connection);
	const BoundTable *target = list_nth(guard->arming, failure.statement);

	compare_tables(guard, connection, false);
	status_blame_table(target->binding->relid);
	connection_raise(connection, &failure,
					 psprintf("apply a change of table %s", target->binding->name));
}

bool
guard_finish_arming(Guard *guard, Connection *connection)
{
	const Failure *failure = connection_failure(connection);
	bool are_locked = failure == NULL || failure->statement >= list_length(guard->arming);
	ListCell *cell;

	if (!are_locked && failure->kind == FAILURE_CONFLICT)
		return false;
	if (failure != NULL &&
		(failure->kind == FAILURE_CONNECTION || failure->kind == FAILURE_CONFLICT))
		connection_raise(connection, failure, "apply changes");
	if (!are_locked)
		fail_to_lock(guard, connection);

	/* The server prepares no more statements. */
	if (failure != NULL)
	{
		statements.room = 0;
		guard->preparing = NIL;
		bms_free(guard->prepared);
		guard->prepared = NULL;
		connection_query(connection, own_collation_statement(connection));
	}
	compare_tables(guard, connection, true);
	foreach(cell, guard->preparing)
		((BoundTable *) lfirst(cell))->armed_on |= guard->connection_bit;
	write_executions(guard);
	return true;
}

Script
guard_script(const Guard *guard)
{
	return writer_script(&guard->writer);
}
