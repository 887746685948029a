/*
 * position.c
 *		Spells, loads and stores the stream's position.
 *
 * It commits with the rows, so it is the truth whatever crashed.
 */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "core/query.h"
#include "from_mysql/source/position.h"

char *position_log_name;

static XLogRecPtr
combine(uint64 number, uint64 offset)
{
	if (number > position_number(PG_INT64_MAX))
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("the number of a binlog file must be below " UINT64_FORMAT,
					   position_number(PG_INT64_MAX) + 1),
				errhint("Give log_bin another name and restart MySQL, which numbers the new files "
						"from 1. Then copy all tables again with cdc_bridge.resync."));
	if (offset > position_offset(PG_UINT64_MAX))
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("a binlog file cannot be read past 64 GB"),
			errhint("Copy all tables again with cdc_bridge.resync, and split such transactions."));
	return number << POSITION_OFFSET_BITS | offset;
}

XLogRecPtr
position_of(const char *file, uint64 offset)
{
	const char *dot = strrchr(file, '.');
	size_t length = dot != NULL ? dot - file : 0;

	if (dot == NULL)
		ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
				errmsg("the name of MySQL's binlog file does not end in a number"));
	if (position_log_name == NULL || strncmp(position_log_name, file, length) != 0 ||
		position_log_name[length] != '\0')
		position_log_name = MemoryContextStrdup(TopMemoryContext, pnstrdup(file, length));
	return combine(strtou64(dot + 1, NULL, 10), offset);
}

char *
position_file(XLogRecPtr lsn)
{
	return psprintf("%s.%06u", position_log_name, (uint32) position_number(lsn));
}

char *
position_text(XLogRecPtr lsn)
{
	return psprintf("%s:" UINT64_FORMAT, position_file(lsn), position_offset(lsn));
}

XLogRecPtr
position_parse(const char *text)
{
	const char *dot = strrchr(text, '.');
	char *end = NULL;
	uint64 number = dot != NULL ? strtou64(dot + 1, &end, 10) : 0;
	uint64 offset = number > 0 && *end == ':' ? strtou64(end + 1, &end, 10) : 0;

	return offset > 0 && *end == '\0' ? combine(number, offset) : InvalidXLogRecPtr;
}

static char *
read_optional(JsonbContainer *state, const char *key)
{
	const char *text = json_get_string(state, key);

	return text != NULL ? MemoryContextStrdup(TopMemoryContext, text) : NULL;
}

static void
read_state(JsonbContainer *state, Position *position, Checkpoint *checkpoint)
{
	Schedule *schedule = &checkpoint->schedule;

	position->generation = json_get_int(state, "generation");
	position->server = MemoryContextStrdup(TopMemoryContext, json_get_string(state, "server"));
	position_log_name = MemoryContextStrdup(TopMemoryContext, json_get_string(state, "log_name"));
	position->identity = read_optional(state, "identity");
	position->unlogged_mark = read_optional(state, "unlogged_mark");
	position->channels = read_optional(state, "channels");
	checkpoint->lsn = json_get_int(state, "lsn");
	position->file_time = (uint32) json_get_int(state, "file_time");
	gtid_set_parse(&position->gtids, json_get_string(state, "gtids"));
	schedule->time = json_get_int(state, "time");
	schedule->passed = json_get_int(state, "passed");
	schedule->suppressing = json_get_bool(state, "suppressing");
	schedule->suppressed = json_get_int(state, "suppressed");
	schedule->capped = json_get_int(state, "capped");
}

int64
position_claim(const char *stream_name, Position *position, Checkpoint *checkpoint)
{
	JsonbContainer *row = catalog_row(
		"INSERT INTO cdc_bridge.binlog_streams AS b (stream, epoch)"
		" SELECT name, 1 FROM cdc_bridge.streams WHERE name = $1 FOR KEY SHARE"
		" ON CONFLICT (stream) DO UPDATE SET epoch = b.epoch + 1 RETURNING epoch, state",
		stream_name);

	if (row == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE), errmsg("the stream has been dropped"));
	memset(position, 0, sizeof(Position));
	*checkpoint = (Checkpoint){0};
	if (json_get_object(row, "state") != NULL)
		read_state(json_get_object(row, "state"), position, checkpoint);
	else
		checkpoint->schedule.time = GetCurrentTimestamp();
	return json_get_int(row, "epoch");
}

void
position_open_ending(StringInfo ending, const Position *position, const Checkpoint *checkpoint,
					 int64 epoch)
{
	static ByteBuffer gtids;
	const Schedule *schedule = &checkpoint->schedule;

	bytes_reset(&gtids);
	gtid_set_print(&position->gtids, &gtids);
	if (gtids.failed)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
	initStringInfo(ending);
	json_open(ending, NULL, '{');
	json_put_int(ending, "epoch", epoch);
	json_open(ending, "state", '{');
	json_put_int(ending, "generation", position->generation);
	json_put_string(ending, "server", position->server);
	json_put_string(ending, "identity", position->identity);
	json_put_string(ending, "unlogged_mark", position->unlogged_mark);
	json_put_string(ending, "channels", position->channels);
	json_put_string(ending, "log_name", position_log_name);
	json_put_int(ending, "lsn", (int64) checkpoint->lsn);
	json_put_string(ending, "position", position_text(checkpoint->lsn));
	json_put_int(ending, "file_time", position->file_time);
	json_put_string(ending, "gtids", gtids.length > 0 ? gtids.data : "");
	json_put_int(ending, "time", schedule->time);
	json_put_int(ending, "passed", schedule->passed);
	json_put_bool(ending, "suppressing", schedule->suppressing);
	json_put_int(ending, "suppressed", schedule->suppressed);
	json_put_int(ending, "capped", schedule->capped);
	json_close(ending, '}');
}

void
position_store(const char *stream_name, const char *ending)
{
	catalog_query("SELECT cdc_bridge.binlog_commit($1, $2::jsonb)", stream_name, ending);
}
