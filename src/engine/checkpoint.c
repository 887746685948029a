/*
 * checkpoint.c
 *		Loads and stores the checkpoint of a stream whose target is this database.
 *
 * The checkpoint commits with the rows, so it is the truth whatever crashed.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "core/query.h"
#include "engine/checkpoint.h"

int64
checkpoint_claim(const char *stream_name, const Source *source, Checkpoint *checkpoint)
{
	JsonbContainer *row = catalog_row(
		"INSERT INTO cdc_bridge.checkpoints AS b (stream, epoch)"
		" SELECT name, 1 FROM cdc_bridge.streams WHERE name = $1 FOR KEY SHARE"
		" ON CONFLICT (stream) DO UPDATE SET epoch = b.epoch + 1 RETURNING epoch, state",
		stream_name);
	JsonbContainer *state;

	if (row == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE), errmsg("the stream has been dropped"));
	state = json_get_object(row, "state");
	if (state == NULL)
		*checkpoint = (Checkpoint){.schedule.time = GetCurrentTimestamp()};
	else
		*checkpoint = (Checkpoint){.lsn = json_get_int(state, "lsn"),
								   .schedule = {.time = json_get_int(state, "time"),
												.passed = json_get_int(state, "passed"),
												.suppressing = json_get_bool(state, "suppressing"),
												.suppressed = json_get_int(state, "suppressed"),
												.capped = json_get_int(state, "capped")}};
	source->load_position(state);
	return json_get_int(row, "epoch");
}

void
checkpoint_open_ending(StringInfo ending, const Source *source, const Checkpoint *checkpoint,
					   int64 epoch)
{
	const Schedule *schedule = &checkpoint->schedule;

	Assert(checkpoint->ordinal == 0);
	initStringInfo(ending);
	json_open(ending, NULL, '{');
	json_put_int(ending, "epoch", epoch);
	json_open(ending, "state", '{');
	source->save_position(ending, checkpoint->lsn);
	json_put_int(ending, "lsn", (int64) checkpoint->lsn);
	json_put_int(ending, "time", schedule->time);
	json_put_int(ending, "passed", schedule->passed);
	json_put_bool(ending, "suppressing", schedule->suppressing);
	json_put_int(ending, "suppressed", schedule->suppressed);
	json_put_int(ending, "capped", schedule->capped);
	json_close(ending, '}');
}

void
checkpoint_store(const char *stream_name, const char *ending)
{
	catalog_query("SELECT cdc_bridge.store_checkpoint($1, $2::jsonb)", stream_name, ending);
}
