/*
 * position.c
 *		Spells, loads and saves a place in the binlog.
 */
#include "postgres.h"

#include "utils/memutils.h"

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

void
position_load(JsonbContainer *state, Position *position)
{
	*position = (Position){0};
	if (state == NULL)
		return;
	position->generation = json_get_int(state, "generation");
	position->server = MemoryContextStrdup(TopMemoryContext, json_get_string(state, "server"));
	position_log_name = MemoryContextStrdup(TopMemoryContext, json_get_string(state, "log_name"));
	position->identity = read_optional(state, "identity");
	position->unlogged_mark = read_optional(state, "unlogged_mark");
	position->channels = read_optional(state, "channels");
	position->file_time = (uint32) json_get_int(state, "file_time");
	gtid_set_parse(&position->gtids, json_get_string(state, "gtids"));
}

void
position_save(StringInfo state, const Position *position, XLogRecPtr lsn)
{
	static ByteBuffer gtids;

	bytes_reset(&gtids);
	gtid_set_print(&position->gtids, &gtids);
	if (gtids.failed)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
	json_put_int(state, "generation", position->generation);
	json_put_string(state, "server", position->server);
	json_put_string(state, "identity", position->identity);
	json_put_string(state, "unlogged_mark", position->unlogged_mark);
	json_put_string(state, "channels", position->channels);
	json_put_string(state, "log_name", position_log_name);
	json_put_string(state, "position", position_text(lsn));
	json_put_int(state, "file_time", position->file_time);
	json_put_string(state, "gtids", gtids.length > 0 ? gtids.data : "");
}
