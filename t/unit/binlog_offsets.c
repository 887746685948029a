/*
 * binlog_offsets.c
 *		Feeds the parser a made-up MariaDB file of 5 GB, whose offsets outgrow their 32 bits.
 */
#include <string.h>

#include "mysql/binlog/expand.h"
#include "mysql/binlog/parser.h"

#include "check.h"

#define ROTATE 4
#define FORMAT_DESCRIPTION 15
#define XID 16
#define HEARTBEAT 27
#define IGNORABLE 28

#define FORMAT_BODY_BYTES 62 /* all zero after the header's size, which means no checksums */
#define FORMAT_END (4 + BINLOG_HEADER_BYTES + FORMAT_BODY_BYTES)
#define XID_BYTES (BINLOG_HEADER_BYTES + 8)
#define FILLERS 5120
#define FILLER_BYTES (UINT64_C(1024) * 1024)
#define LEFT_OUT 100 /* before each filler, as MariaDB does with its annotations */
#define LARGE_END (FORMAT_END + FILLERS * (FILLER_BYTES + LEFT_OUT) + XID_BYTES)

static const char zeros[FILLER_BYTES];
static BinlogParser *parser;
static BinlogEvent event;

static bool
feed(int code, uint64_t end, const void *body, size_t length)
{
	static ByteBuffer raw;
	BinlogError error;

	bytes_reset(&raw);
	bytes_add_le(&raw, 0, 4);
	bytes_add_le(&raw, code, 1);
	bytes_add_le(&raw, 1, 4);
	bytes_add_le(&raw, BINLOG_HEADER_BYTES + length, 4);
	bytes_add_le(&raw, (uint32_t) end, 4);
	bytes_add_le(&raw, 0, 2);
	bytes_add(&raw, body, length);
	binlog_parser_feed(parser, (ByteSpan){raw.data, raw.length});
	return binlog_parser_next(parser, &event, &error) == BINLOG_FOUND;
}

static bool
feed_rotate(void)
{
	static const char body[] = "\4\0\0\0\0\0\0\0log.1";

	return feed(ROTATE, 0, body, sizeof(body) - 1);
}

static bool
feed_commit(uint64_t end)
{
	return feed(XID, end, zeros, XID_BYTES - BINLOG_HEADER_BYTES);
}

/* Up to the commit of its large transaction. */
static void
open_file(uint64_t start, bool tells_offsets)
{
	static const char format[FORMAT_BODY_BYTES] = {4,   0,   'M', 'a', 'r',
												   'i', 'a', 'D', 'B', [56] = BINLOG_HEADER_BYTES};

	if (parser != NULL)
		binlog_parser_free(parser);
	parser = binlog_parser_create(start);
	CHECK(feed(FORMAT_DESCRIPTION, 0, format, sizeof(format)) && feed_rotate());
	CHECK(feed(FORMAT_DESCRIPTION, FORMAT_END, format, sizeof(format)));
	CHECK(event.kind == BINLOG_FORMAT);
	for (int i = 1; i <= FILLERS; i++)
		CHECK(feed(IGNORABLE, tells_offsets ? FORMAT_END + i * (FILLER_BYTES + LEFT_OUT) : 0, zeros,
				   FILLER_BYTES - BINLOG_HEADER_BYTES));
}

int
main(void)
{
	static const char beat[] = "\7\0\0\0\1\0\0\0log.1";

	for (int tells_offsets = 0; tells_offsets <= 1; tells_offsets++)
	{
		open_file(4, tells_offsets);
		CHECK(feed_commit(LARGE_END) && event.kind == BINLOG_XID && event.offset == LARGE_END);

		open_file(LARGE_END, tells_offsets);
		CHECK(feed_commit(LARGE_END) && event.kind == BINLOG_IGNORABLE);
		CHECK(feed_commit(LARGE_END + XID_BYTES) && event.kind == BINLOG_XID);
	}
	CHECK(feed(HEARTBEAT, 0, beat, sizeof(beat) - 1));
	CHECK(event.heartbeat.offset == (UINT64_C(1) << 32) + 7 && event.heartbeat.file.length == 5);

	open_file(LARGE_END - 1, true);
	CHECK(!feed_commit(LARGE_END));
	open_file(LARGE_END + 1, true);
	CHECK(feed_commit(LARGE_END) && !feed_rotate());
	puts("done");
	return 0;
}
