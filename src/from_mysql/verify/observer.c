/*
 * observer.c
 *		Answers the requests of a session that verifies.
 *
 * The stream stands still only while the session takes its two snapshots, and goes on if it hangs
 * up or takes too long.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "from_mysql/apply/binlog_batches.h"
#include "from_mysql/copy/copy.h"
#include "from_mysql/copy/snapshot.h"
#include "from_mysql/source/source.h"
#include "from_mysql/source/visible.h"
#include "from_mysql/tables/lifecycle.h"
#include "from_mysql/verify/observer.h"

#define LONGEST_HOLD_MS 10000

static const Callee *holder;
static SourceSnapshot *watched;
static Oid held_table;
static XLogRecPtr held_definition;
static XLogRecPtr limit;
static TimestampTz held_since;

static void
release(void *callee)
{
	if (holder != callee)
		return;
	if (watched != NULL)
		snapshot_close(watched);
	watched = NULL;
	holder = NULL;
}

XLogRecPtr
binlog_observer_limit(void)
{
	if (holder != NULL && pipeline_position()->lsn >= limit &&
		TimestampDifferenceExceeds(held_since, GetCurrentTimestamp(), LONGEST_HOLD_MS))
		release(unconstify(Callee *, holder));
	return holder != NULL ? limit : InvalidXLogRecPtr;
}

static SourceTable *
streamed_table(Oid number)
{
	SourceTable *table = number > 0 ? tables_find(number) : NULL;

	return table != NULL && !table->base.is_gone && table->base.stage != TABLE_OUTSIDE ? table
																					   : NULL;
}

static void
list_tables(StringInfo reply)
{
	ListCell *cell;

	json_open(reply, "numbers", '[');
	foreach(cell, tables_all())
	{
		json_open(reply, NULL, '{');
		json_put_int(reply, "number", ((const SourceTable *) lfirst(cell))->batching.id);
		json_close(reply, '}');
	}
	json_close(reply, ']');
}

/* This and the next return false to be called again. */
static bool
hold(Callee *callee, StringInfo reply)
{
	const SourceTable *table = streamed_table((Oid) json_get_int(callee->request.json, "number"));

	if (table == NULL)
		return true;
	if (holder != NULL || !binlog_copy_is_idle() || !visible_xa_commits())
		return false;
	if (callee->state == NULL)
	{
		MemoryContextCallback *callback =
			MemoryContextAlloc(callee->context, sizeof(MemoryContextCallback));

		*callback = (MemoryContextCallback){.func = release, .arg = callee};
		MemoryContextRegisterResetCallback(callee->context, callback);
		callee->state = callback;
	}
	holder = callee;
	held_table = table->batching.id;
	held_definition = table->defined_at;
	held_since = GetCurrentTimestamp();
	limit = pipeline_position()->lsn;
	json_put_raw(reply, "definition", definition_to_json(table->definition));
	json_put_int(reply, "target", table->target);
	json_put_int(reply, "lsn", (int64) limit);
	json_put_string(reply, "server", source_url()->server);
	return true;
}

static bool
advance(const Callee *callee, StringInfo reply, StringInfo changed)
{
	SourceTable *table = streamed_table(held_table);

	if (holder != callee || table == NULL)
		return true;
	if (watched == NULL)
		watched = snapshot_observe(callee->request.json, table);
	limit = watched->high;
	if (pipeline_position()->lsn < limit)
		return false;
	batcher_drain();
	held_since = GetCurrentTimestamp();
	json_put_bool(reply, "is_usable",
				  snapshot_is_sound(watched) &&
					  !((Member *) linitial(watched->members))->is_spoiled &&
					  table->base.stage == TABLE_STREAMING && table->defined_at == held_definition);
	appendBinaryStringInfo(changed, watched->changed.data, watched->changed.len);
	return true;
}

static void
repair(const Callee *callee)
{
	SourceTable *table = streamed_table((Oid) json_get_int(callee->request.json, "number"));

	if (table != NULL)
	{
		state_transaction_begin();
		table_restart(table, "verify found differences");
		state_transaction_commit();
	}
}

void
binlog_observer_serve(Callee *callee)
{
	const char *kind = json_get_string(callee->request.json, "kind");
	StringInfoData reply;
	StringInfoData bytes;
	bool is_done = true;

	initStringInfo(&reply);
	initStringInfo(&bytes);
	json_open(&reply, NULL, '{');
	if (strcmp(kind, "tables") == 0)
		list_tables(&reply);
	else if (strcmp(kind, "hold") == 0)
		is_done = hold(callee, &reply);
	else if (strcmp(kind, "advance") == 0)
		is_done = advance(callee, &reply, &bytes);
	else if (strcmp(kind, "repair") == 0)
		repair(callee);
	else
	{
		json_put_bool(&reply, "was_held", holder == callee);
		release(callee);
	}
	json_close(&reply, '}');
	if (is_done)
		call_reply(callee, reply.data, &bytes);
}
