/*
 * heartbeat.c
 *		Writes a stream's beats.
 *
 * The table may be anyone's, with triggers, rules and index expressions.  So a beat runs as the
 * table's owner, as a restricted operation and against the clock.
 *
 * That is not enough where the owner is a superuser.  GRANT ALL lets an ordinary role add a
 * trigger, whose WHEN clause needs no function of that role's own.  There a beat is written as a
 * replica's change is, which fires only the triggers that the owner has enabled for that.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xlog.h"
#include "miscadmin.h"
#include "parser/analyze.h"
#include "parser/parsetree.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"

#include "core/user_code.h"
#include "runtime/catalog.h"
#include "to_mysql/slot/heartbeat.h"

#define BEAT_TIMEOUT_MS 500

typedef struct Beat
{
	Supervised *stream;
	Oid relid;
} Beat;

/* The hook takes no argument of ours. */
static struct
{
	bool is_installed;
	post_parse_analyze_hook_type next_hook;
	Oid relid; /* that the next statement to be parsed must write to; or InvalidOid */
} target_check;

static void
ensure_table(void *arg)
{
	Beat *beat = arg;
	const char *name = beat->stream->options.heartbeat_table;

	beat->relid = catalog_find_table(name);
	if (OidIsValid(beat->relid) || !catalog_is_installed())
		return;

	/* The option's parser has quoted the name. */
	catalog_query(
		psprintf("CREATE TABLE %s (LIKE cdc_bridge.heartbeat, PRIMARY KEY (slot_name))", name));
	beat->relid = catalog_find_table(name);
}

/* The heartbeat table is never streamed, so it must not be one that holds the user's data. */
void
heartbeat_check_option(const char *name, const StreamOptions *options)
{
	Oid relid = strcmp(name, "heartbeat_table") == 0 ? catalog_find_table(options->heartbeat_table)
													 : InvalidOid;

	if (OidIsValid(relid) && get_attnum(relid, "update_timestamp") == InvalidAttrNumber)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s is not a heartbeat table", options->heartbeat_table),
				errhint("Name a table that does not exist yet in the option heartbeat_table; it "
						"is created."));
}

void
heartbeat_complete_config(StreamConfig *config)
{
	config->heartbeat_relid = catalog_find_table(config->options.heartbeat_table);
}

void
heartbeat_prepare(Supervised *stream)
{
	Beat beat = {.stream = stream};

	/* The first beat meets the same error, and reports it. */
	if (stream->options.heartbeat_interval == 0 || transact(ensure_table, &beat) != NULL)
		beat.relid = InvalidOid;
	stream->worker.heartbeat_relid = beat.relid;
}

static Oid
lock_and_find_owner(Oid relid)
{
	Relation table = table_open(relid, RowExclusiveLock);
	Oid owner = table->rd_rel->relowner;

	if (table->rd_rel->relkind != RELKIND_RELATION &&
		table->rd_rel->relkind != RELKIND_PARTITIONED_TABLE)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a table", RelationGetRelationName(table)));
	table_close(table, NoLock);
	return owner;
}

/* SQL finds the table by its name, and no lock keeps the owner of its schema from renaming that. */
static void
check_target(ParseState *parser, Query *query, JumbleState *jumble)
{
	Oid expected = target_check.relid;

	target_check.relid = InvalidOid;
	if (OidIsValid(expected) && query->commandType == CMD_INSERT &&
		rt_fetch(query->resultRelation, query->rtable)->relid != expected)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("another table has taken the heartbeat table's name"));
	if (target_check.next_hook != NULL)
		target_check.next_hook(parser, query, jumble);
}

static void
expect_target(Oid relid)
{
	if (!target_check.is_installed)
	{
		target_check.is_installed = true;
		target_check.next_hook = post_parse_analyze_hook;
		post_parse_analyze_hook = check_target;
	}
	target_check.relid = relid;
}

static void
upsert(void *arg)
{
	const Beat *beat = arg;
	const Supervised *stream = beat->stream;
	const Progress *progress = &stream->progress;

	if (superuser())
		set_config_option("session_replication_role", "replica", PGC_SUSET, PGC_S_SESSION,
						  GUC_ACTION_SAVE, true, 0, false);
	expect_target(beat->relid);
	catalog_query_with(
		CATALOG_CALLER,
		psprintf("INSERT INTO %s (slot_name, update_timestamp, received_lsn, received_timestamp,"
				 " flushed_lsn, flushed_timestamp)"
				 " VALUES ($1, now(), $2::pg_lsn, $3::timestamptz, $4::pg_lsn, $5::timestamptz)"
				 " ON CONFLICT (slot_name) DO UPDATE SET (update_timestamp, received_lsn,"
				 " received_timestamp, flushed_lsn, flushed_timestamp) ="
				 " (excluded.update_timestamp, excluded.received_lsn, excluded.received_timestamp,"
				 " excluded.flushed_lsn, excluded.flushed_timestamp)",
				 stream->options.heartbeat_table),
		stream->slot_name, catalog_lsn(progress->seen.status.received_lsn),
		catalog_time(progress->received_at), catalog_lsn(progress->seen.status.applied_lsn),
		catalog_time(progress->applied_at));
}

static void
write_beat(void *arg)
{
	Beat *beat = arg;
	Oid owner;

	ensure_table(beat);
	if (!OidIsValid(beat->relid))
		return;

	/* The worker would take a table that it does not know for data. */
	if (beat->relid != beat->stream->worker.heartbeat_relid)
		process_stop(beat->stream);

	owner = lock_and_find_owner(beat->relid);
	enable_timeout_after(STATEMENT_TIMEOUT, BEAT_TIMEOUT_MS);
	user_code_run_as(owner, upsert, beat);
	disable_timeout(STATEMENT_TIMEOUT, false);
	CHECK_FOR_INTERRUPTS();
}

static void
note_outcome(Supervised *stream, const ErrorData *error)
{
	char *known = stream->progress.assessment.beat_error;

	if (error != NULL && known[0] == '\0')
	{
		ereport(WARNING, errcode(error->sqlerrcode),
				errmsg("heartbeat of cdc_bridge stream \"%s\" failed: %s", stream->name,
					   error->message));
		record_event(stream, "heartbeat_failed", "error", error->message);
	}
	copy_clipped(known, STATUS_TEXT_SIZE,
				 error ? psprintf("heartbeat failed: %s", error->message) : NULL);
	progress_publish(stream);
}

void
heartbeat_beat(Supervised *stream, TimestampTz now)
{
	Beat beat = {.stream = stream};
	const ErrorData *error;
	TimestampTz began;

	if (stream->options.heartbeat_interval == 0 || now < stream->beat_at ||
		stream->worker.handle == NULL || stream->progress.seen.status.phase < PHASE_COPYING)
		return;
	began = GetCurrentTimestamp();
	error = transact(write_beat, &beat);
	expect_target(InvalidOid);
	note_outcome(stream, error);
	if (error == NULL)
	{
		pg_atomic_write_u64(&stream->entry->channel.beat_lsn, XactLastCommitEnd);
		shared_wake_worker(stream->entry);
	}

	/* A slow table must leave the supervisor most of its time for the other streams. */
	stream->beat_at =
		now + Max(stream->options.heartbeat_interval, 5 * (GetCurrentTimestamp() - began));
}
