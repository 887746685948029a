/*
 * verify.c
 *		Finds, for each table, a snapshot at each end that show the same point of the binlog.
 *
 * The worker holds the stream while this session takes MySQL's snapshot, then brings the stream up
 * to that, and holds it while this session takes its own.  Keys that changed within the stretch
 * in which MySQL's snapshot lies are left out: the stream has only just written them.
 */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "core/query.h"
#include "from_mysql/copy/snapshot.h"
#include "from_mysql/from_mysql.h"
#include "from_mysql/source/source.h"
#include "from_mysql/verify/checksum.h"

#define MAX_TRIES 50
#define PAUSE_US 20000

typedef enum Attempt
{
	TRY_AGAIN,
	TRY_NO_TABLE,
	TRY_PAIRED
} Attempt;

static JsonbContainer *
ask_until_answered(Caller *caller, const char *kind, Oid number)
{
	Message reply;

	for (int tries = 0; tries < MAX_TRIES; tries++)
	{
		if (call_ask(caller, psprintf("{\"kind\": \"%s\", \"number\": %u}", kind, number), NULL,
					 &reply))
			return json_parse(JsonbToCString(NULL, reply.json, 0));
		pg_usleep(PAUSE_US);
	}
	ereport(
		ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
		errmsg("the worker of stream \"%s\" keeps ending before it answers", caller->stream_name),
		errhint("See last_error in cdc_bridge.stream_status, and call verify again."));
}

static Attempt
pair_snapshots(Caller *caller, Pairing *pairing, Oid number)
{
	JsonbContainer *held = ask_until_answered(caller, "hold", number);
	SourceTable *table = &pairing->table;
	const SourceSnapshot *snapshot;
	Message reply;
	bool is_usable;

	if (json_get_object(held, "definition") == NULL)
		return TRY_NO_TABLE;
	if (strcmp(json_get_string(held, "server"), source_url()->server) != 0)
		ereport(ERROR, errcode(ERRCODE_CONNECTION_FAILURE),
				errmsg("MySQL's address now leads to another server than the stream is using"),
				errhint("To move the stream there, stop and start it. Then call verify again."));
	table->definition = definition_from_json(json_get_object(held, "definition"));
	table->batching = (BatchTable){
		.id = number, .keys = table->definition->keys, .nkeys = table->definition->nkeys};
	table->target = (Oid) json_get_int(held, "target");
	snapshot = snapshot_open(pairing->connection, list_make1(table), json_get_int(held, "lsn"));
	is_usable = snapshot != NULL && (table->definition->transactional || snapshot->holds_lock) &&
				call_ask(caller, snapshot_request(snapshot), NULL, &reply) &&
				json_get_bool(reply.json, "is_usable");
	if (is_usable)
	{
		pairing->changed.at = memcpy(palloc(reply.size), reply.bytes, reply.size);
		pairing->changed.end = pairing->changed.at + reply.size;
		pairing->snapshot = RegisterSnapshot(GetLatestSnapshot());
	}
	return json_get_bool(ask_until_answered(caller, "release", number), "was_held") && is_usable
			   ? TRY_PAIRED
			   : TRY_AGAIN;
}

/* An ALTER TABLE that the stream has followed need not have named the columns' character sets. */
static void
learn_collations(const Definition *definition)
{
	const TargetTable *table =
		inspect_table(source_control(), source_scope->url->database, definition->name);

	for (int i = 0; table != NULL && i < definition->nfields; i++)
	{
		const TargetColumn *column = target_column(table, definition->fields[i]->name);

		if (column != NULL)
			definition->fields[i]->collation = column->collation;
	}
}

static void *
compare(void *pairing)
{
	learn_collations(((Pairing *) pairing)->table.definition);
	return checksum_table(pairing);
}

/* NULL if the stream does not have the table. */
static VerifyResult *
verify_table(Caller *caller, Oid number)
{
	for (int tries = 0; tries < MAX_TRIES; tries++)
	{
		Pairing pairing = {.table = {.base.stage = TABLE_STREAMING, .spoiled_snapshots = tries},
						   .connection = snapshot_connect()};
		Attempt attempt = pair_snapshots(caller, &pairing, number);
		VerifyResult *verdict = attempt == TRY_PAIRED ? catalog_peek(compare, &pairing) : NULL;

		UnregisterSnapshot(pairing.snapshot);
		connection_close(pairing.connection);
		if (attempt == TRY_NO_TABLE || verdict != NULL)
			return verdict;
		pg_usleep(PAUSE_US);
	}
	ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("could not find a moment at which to compare a table"),
			errhint("Call verify again when no DDL and no long transaction is running in MySQL."));
}

static VerifyResult *
copy_verdict(const VerifyResult *verdict)
{
	VerifyResult *copy = palloc(sizeof(VerifyResult));
	ListCell *cell;

	*copy = *verdict;
	copy->table_name = pstrdup(verdict->table_name);
	copy->sample_keys = NIL;
	foreach(cell, verdict->sample_keys)
		copy->sample_keys = lappend(copy->sample_keys, pstrdup(lfirst(cell)));
	return copy;
}

List *
from_mysql_verify(const StreamConfig *config, Caller *caller, Oid only, bool repair)
{
	List *numbers = json_get_objects(ask_until_answered(caller, "tables", InvalidOid), "numbers");
	MemoryContext outer = CurrentMemoryContext;
	List *verdicts = NIL;
	ListCell *cell;

	source_visit(scope_load(config));
	foreach(cell, numbers)
	{
		Oid number = (Oid) json_get_int(lfirst(cell), "number");
		const QueuePair *line = caller->line;
		MemoryContext context =
			AllocSetContextCreate(outer, "cdc_bridge verify", ALLOCSET_DEFAULT_SIZES);
		const VerifyResult *verdict;

		MemoryContextSwitchTo(context);
		verdict = !OidIsValid(only) || only == number ? verify_table(caller, number) : NULL;
		MemoryContextSwitchTo(outer);
		if (verdict != NULL)
			verdicts = lappend(verdicts, copy_verdict(verdict));
		if (verdict != NULL && repair && verdict->missing + verdict->extra + verdict->different > 0)
		{
			ask_until_answered(caller, "repair", number);
			ask_until_answered(caller, "hold", number);
			ask_until_answered(caller, "release", number);
		}

		/* A line to a new worker lives in the context in which it was made. */
		if (caller->line == line)
			MemoryContextDelete(context);
	}
	connection_close(source_control());
	return verdicts;
}
