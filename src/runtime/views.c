/*
 * views.c
 *		The two functions behind the status views.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/pg_lsn.h"
#include "utils/timestamp.h"
#include "utils/tuplestore.h"

#include "core/crash.h"
#include "engine/direction.h"
#include "engine/report.h"
#include "runtime/catalog.h"
#include "runtime/prerequisites.h"
#include "runtime/shared.h"

/* The columns of live_status. */
enum
{
	LIVE_REVISION,
	LIVE_PID,
	LIVE_PHASE,
	LIVE_EPOCH,
	LIVE_RECEIVED_LSN,
	LIVE_APPLIED_LSN,
	LIVE_CURRENT_LSN,
	LIVE_LAG,
	LIVE_LAG_BYTES,
	LIVE_LAST_PROGRESS_AT,
	LIVE_WAITING_ON,
	LIVE_STALLED_FOR,
	LIVE_NO_PROGRESS_COUNT,
	LIVE_STALLED_TABLES,
	LIVE_RESTARTED_FOR_STALL,
	LIVE_BEAT_ERROR,
	LIVE_OBSTACLE,
	LIVE_OBSTACLE_HINT,
	LIVE_COLUMNS
};

typedef struct LiveRow
{
	Datum values[LIVE_COLUMNS];
	bool nulls[LIVE_COLUMNS];
} LiveRow;

static const char *const phase_names[] = {[PHASE_STARTING] = "starting",
										  [PHASE_STANDBY] = "standby",
										  [PHASE_COPYING] = "copying",
										  [PHASE_STREAMING] = "streaming"};

static void
put(LiveRow *row, int column, Datum value, bool known)
{
	row->values[column] = value;
	row->nulls[column] = !known;
}

static void
put_text(LiveRow *row, int column, const char *text)
{
	put(row, column, CStringGetTextDatum(text), text[0] != '\0');
}

static void
put_lsn(LiveRow *row, int column, XLogRecPtr lsn)
{
	put(row, column, LSNGetDatum(lsn), lsn != InvalidXLogRecPtr);
}

static Datum
time_since(TimestampTz time)
{
	Interval *interval = palloc0(sizeof(Interval));
	TimestampTz now = GetCurrentTimestamp();

	if (time != 0 && time < now)
		interval->time = now - time;
	return IntervalPGetDatum(interval);
}

/* 0 stands for no time. */
static TimestampTz
earlier(TimestampTz a, TimestampTz b)
{
	return a == 0 || (b != 0 && b < a) ? b : a;
}

static TimestampTz
oldest_unapplied(const WorkerStatus *status, const Assessment *assessment)
{
	return earlier(earlier(status->oldest_unapplied, status->source_behind_since),
				   assessment->behind_lsn > status->current_lsn ? assessment->behind_since : 0);
}

static void
put_stall(LiveRow *row, const Assessment *assessment)
{
	Datum tables[STATUS_MAX_TABLES] = {0};

	for (int i = 0; i < assessment->ntables; i++)
		tables[i] = ObjectIdGetDatum(assessment->tables[i]);
	put(row, LIVE_STALLED_FOR, time_since(assessment->stalled_since), true);
	put(row, LIVE_NO_PROGRESS_COUNT, Int64GetDatum(assessment->no_progress_count), true);
	put(row, LIVE_STALLED_TABLES,
		PointerGetDatum(
			construct_array(tables, assessment->ntables, OIDOID, sizeof(Oid), true, TYPALIGN_INT)),
		true);
	if (row->nulls[LIVE_WAITING_ON])
		put_text(row, LIVE_WAITING_ON, assessment->waiting_on);
}

static void
put_entry(LiveRow *row, StreamEntry *entry, TimestampTz silent_since)
{
	const Assessment *assessment = &entry->assessment;
	PublishedStatus published;
	const WorkerStatus *status = &published.status;
	char waiting_on[STATUS_TEXT_SIZE];

	status_channel_read(&entry->channel, &published);
	copy_clipped(waiting_on, sizeof(waiting_on), status->waiting_on);
	put(row, LIVE_REVISION, Int64GetDatum(entry->revision), true);
	put(row, LIVE_PID, Int32GetDatum(entry->worker_pid), entry->worker_pid != 0);
	put_text(row, LIVE_PHASE, phase_names[status->phase]);
	put(row, LIVE_EPOCH, Int64GetDatum(status->epoch), status->epoch != 0);
	put_lsn(row, LIVE_RECEIVED_LSN, status->received_lsn);
	put_lsn(row, LIVE_APPLIED_LSN, status->applied_lsn);
	put_lsn(row, LIVE_CURRENT_LSN, status->current_lsn);
	put(row, LIVE_LAG, time_since(earlier(oldest_unapplied(status, assessment), silent_since)),
		true);
	put(row, LIVE_LAG_BYTES, Int64GetDatum(status->lag_bytes), status->phase != PHASE_STARTING);
	put(row, LIVE_LAST_PROGRESS_AT, TimestampTzGetDatum(published.progress_at),
		published.progress_at != 0);
	put_text(row, LIVE_WAITING_ON, waiting_on);
	put(row, LIVE_RESTARTED_FOR_STALL, BoolGetDatum(assessment->restarted_for_stall), true);
	put_text(row, LIVE_BEAT_ERROR, assessment->beat_error);

	/* A commit ends a stall at once, before the supervisor has seen it. */
	if (assessment->stalled_since != 0 && published.progress_at <= assessment->stalled_since)
		put_stall(row, assessment);
}

/* While the launcher is starved at any database, it does not get to the others either. */
static bool
lacks_supervisor_process(void)
{
	const DatabaseEntry *mine = shared_find_database(MyDatabaseId);

	if (mine != NULL)
		return mine->starved;
	for (int i = 0; i < shared->ndatabases; i++)
		if (OidIsValid(shared->databases[i].database) && shared->databases[i].starved)
			return true;
	return false;
}

/* Only the supervisor can tell a current worker from a hung one, so nothing is vouched for. */
static void
put_silence(LiveRow *row, TimestampTz since)
{
	put(row, LIVE_STALLED_FOR, time_since(since), true);
	put_text(row, LIVE_WAITING_ON, "the supervisor, which does not respond");
	put_text(row, LIVE_OBSTACLE_HINT, "It is resumed or replaced by itself. See the server's log.");
}

static void
put_crash(LiveRow *row)
{
	CrashRecord crash;

	if (crash_must_wait(crash_scope("launcher", InvalidOid), &crash) ||
		crash_must_wait(crash_scope("supervisor", MyDatabaseId), &crash))
	{
		put_text(row, LIVE_OBSTACLE, crash_message(&crash));
		put_text(row, LIVE_OBSTACLE_HINT, CRASH_HINT);
	}
}

static void
put_shared_state(LiveRow *row, const char *slot_name)
{
	DatabaseEntry *database;
	StreamEntry *entry;
	TimestampTz silent_since;

	LWLockAcquire(shared->lock, LW_SHARED);
	database = shared_find_database(MyDatabaseId);
	silent_since = database != NULL ? shared_silent_since(database) : 0;
	entry = shared_find_stream(slot_name);
	if (entry != NULL)
		put_entry(row, entry, silent_since);
	else if (lacks_supervisor_process())
	{
		put_text(row, LIVE_OBSTACLE, NO_PROCESS_MESSAGE);
		put_text(row, LIVE_OBSTACLE_HINT, prerequisites_process_hint());
	}
	LWLockRelease(shared->lock);
	if (entry == NULL)
		put_crash(row);
	if (silent_since != 0)
		put_silence(row, silent_since);
}

/* Another version's views may expect other columns, so these two are found by their names. */
static HeapTuple
report_other_version(TupleDesc descriptor, const char *installed)
{
	char **cells = palloc0(descriptor->natts * sizeof(char *));

	for (int i = 0; i < descriptor->natts; i++)
	{
		const char *name = NameStr(TupleDescAttr(descriptor, i)->attname);

		if (strcmp(name, "obstacle") == 0)
			cells[i] = catalog_version_message(installed);
		else if (strcmp(name, "obstacle_hint") == 0)
			cells[i] = catalog_version_hint(installed);
	}
	return BuildTupleFromCStrings(TupleDescGetAttInMetadata(descriptor), cells);
}

PG_FUNCTION_INFO_V1(cdc_bridge_live_status);

Datum
cdc_bridge_live_status(PG_FUNCTION_ARGS)
{
	const char *installed = catalog_other_version();
	TupleDesc descriptor;
	LiveRow row = {0};

	if (get_call_result_type(fcinfo, NULL, &descriptor) != TYPEFUNC_COMPOSITE ||
		(installed == NULL && descriptor->natts != LIVE_COLUMNS))
		elog(ERROR, "live_status does not have the columns that the library expects");
	if (installed != NULL)
		return HeapTupleGetDatum(report_other_version(descriptor, installed));
	memset(row.nulls, true, sizeof(row.nulls));
	if (shared != NULL)
		put_shared_state(&row, NameStr(*PG_GETARG_NAME(0)));
	else
	{
		put_text(&row, LIVE_OBSTACLE, NOT_PRELOADED_MESSAGE);
		put_text(&row, LIVE_OBSTACLE_HINT, "Add it there, and restart PostgreSQL.");
	}
	return HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(descriptor), row.values, row.nulls));
}

PG_FUNCTION_INFO_V1(cdc_bridge_planned_tables);

Datum
cdc_bridge_planned_tables(PG_FUNCTION_ARGS)
{
	const ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	const char *name = text_to_cstring(PG_GETARG_TEXT_PP(0));
	List *tables = NIL;
	JsonbContainer *row;
	ListCell *cell;

	catalog_require_version();

	/* The view's snapshot may be older than the stream's drop, and its module may be missing. */
	row = catalog_first(catalog_query_with(
		CATALOG_LATEST, "SELECT direction FROM cdc_bridge.streams WHERE name = $1", name));
	if (row != NULL && direction_lookup(json_get_string(row, "direction")) != NULL)
	{
		const StreamConfig *config = catalog_load_config(name);

		tables = config->direction->plan(config);
	}
	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, tables)
	{
		const TableReport *table = lfirst(cell);
		Datum values[] = {ObjectIdGetDatum(table->relid), CStringGetTextDatum(table->name),
						  CStringGetTextDatum(table->target),
						  JsonbPGetDatum(json_to_jsonb(report_columns_json(table)))};
		bool nulls[lengthof(values)] = {0};

		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
	return (Datum) 0;
}
