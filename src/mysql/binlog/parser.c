/*
 * parser.c
 *		Checks each event's frame, and keeps what later events need: the format, the position and
 *		the table maps.
 *
 * The fixed parts of events have had the same sizes since before the oldest server that we support,
 * so the list of them in the format description is not consulted.
 */
#include <stdlib.h>
#include <string.h>

#include <zlib.h>

#include "mysql/binlog/bodies.h"
#include "mysql/binlog/expand.h"
#include "mysql/binlog/parser.h"
#include "mysql/binlog/table_cache.h"

#define CHECKSUM_BYTES 4
#define VERSION_BYTES 50
#define LOAD_EXTRA_BYTES 13

#define EVENT_ARTIFICIAL 0x20
#define EVENT_IGNORABLE 0x80

#define ROWS_END_STATEMENT 0x1
#define ROWS_NO_FOREIGN_KEY_CHECKS 0x2
#define ROWS_CASCADES_LOGGED 0x10

/* The servers' numbers.  Row events come in threes: insert, update, delete. */
enum
{
	QUERY = 2,
	STOP = 3,
	ROTATE = 4,
	INTVAR = 5,
	APPEND_BLOCK = 9,
	DELETE_FILE = 11,
	RAND = 13,
	USER_VAR = 14,
	FORMAT_DESCRIPTION = 15,
	XID = 16,
	BEGIN_LOAD_QUERY = 17,
	EXECUTE_LOAD_QUERY = 18,
	TABLE_MAP = 19,
	ROWS_V1 = 23,
	INCIDENT = 26,
	HEARTBEAT = 27,
	IGNORABLE = 28,
	ROWS_QUERY = 29,
	ROWS_V2 = 30,
	MYSQL_GTID = 33,
	ANONYMOUS_GTID = 34,
	PREVIOUS_GTIDS = 35,
	TRANSACTION_CONTEXT = 36,
	VIEW_CHANGE = 37,
	XA_PREPARE = 38,
	PARTIAL_UPDATE = 39,
	TRANSACTION_PAYLOAD = 40,
	HEARTBEAT_V2 = 41,
	TAGGED_GTID = 42,
	ANNOTATE_ROWS = 160,
	CHECKPOINT = 161,
	MARIADB_GTID = 162,
	GTID_LIST = 163,
	START_ENCRYPTION = 164,
	COMPRESSED_QUERY = 165,
	COMPRESSED_ROWS_V1 = 166,
	COMPRESSED_ROWS_V2 = 169
};

struct BinlogParser
{
	BinlogWriter writer;
	bool checksums;
	char file[BINLOG_MAX_FILE_NAME + 1];
	uint64_t offset;
	uint64_t start; /* 0 once the offset has reached it */
	uint64_t unplaced; /* bytes of events since the last that told its offset */

	bool fed;
	ByteSpan raw;
	Payload payload;
	ByteBuffer query;

	TableCache tables;
};

typedef struct Frame
{
	uint32_t end_offset;
	uint16_t flags;
	bool is_before_start;
	ByteCursor body;
} Frame;

static bool
take_lacks_columns(ByteCursor *body, int count)
{
	ByteCursor present = take_part(body, (count + 7) / 8);

	for (int i = 0; i < count && !present.overrun; i++)
		if (!bit_is_set(present.at, i))
			return true;
	return false;
}

/* first is the number of the insert event of the same family. */
static bool
read_rows(BinlogParser *parser, ByteCursor *body, int first, BinlogEvent *event, BinlogError *error)
{
	BinlogRows *rows = &event->rows;

	rows->table = table_cache_find(&parser->tables, take_le(body, 6));

	uint64_t flags = take_le(body, 2);

	if (first != ROWS_V1 && first != COMPRESSED_ROWS_V1)
		take_part(body, take_le(body, 2) - 2);

	uint64_t ncolumns = take_packed(body);

	rows->partial_json = event->code == PARTIAL_UPDATE;
	rows->change = rows->partial_json ? BINLOG_UPDATE : (BinlogChange) (event->code - first);
	rows->compressed = first >= COMPRESSED_ROWS_V1;
	rows->foreign_key_checks = (flags & ROWS_NO_FOREIGN_KEY_CHECKS) == 0;
	rows->cascades_logged = !parser->writer.mariadb && (flags & ROWS_CASCADES_LOGGED) != 0;
	parser->tables.in_statement = (flags & ROWS_END_STATEMENT) == 0;

	/* An event without a table may be written only to end the statement. */
	if (ncolumns == 0 && body->left == 0)
		return true;
	if (rows->table == NULL)
		return binlog_fail(error, BINLOG_CORRUPT, NULL,
						   "rows without a table map, as when reading starts inside a transaction");
	if (ncolumns != (uint64_t) rows->table->ncolumns)
		return binlog_malformed(error, "row event");
	rows->partial_image = take_lacks_columns(body, (int) ncolumns);
	if (rows->change == BINLOG_UPDATE)
		rows->partial_image |= take_lacks_columns(body, (int) ncolumns);
	rows->data = take_span(body, body->left);
	event->kind = BINLOG_ROWS;
	return true;
}

static void
read_rotate(BinlogParser *parser, ByteCursor *body, BinlogEvent *event)
{
	uint64_t offset = take_le(body, 8);
	ByteSpan file = take_span(body, body->left);

	event->kind = BINLOG_ROTATE;
	if (file.length == 0 || file.length > BINLOG_MAX_FILE_NAME ||
		memchr(file.data, 0, file.length) != NULL)
	{
		cursor_fail(body);
		return;
	}
	memcpy(parser->file, file.data, file.length);
	parser->file[file.length] = '\0';
	parser->offset = offset;
	parser->unplaced = 0;
}

/* From "8.0.20-log" to 80020. */
static int
parse_version(char *text)
{
	int number = 0;

	for (int part = 0; part < 3; part++)
	{
		number = number * 100 + (int) (strtoul(text, &text, 10) % 100);
		text += *text == '.';
	}
	return number;
}

static bool
read_format(BinlogParser *parser, ByteCursor *body, BinlogEvent *event, BinlogError *error)
{
	char server[VERSION_BYTES + 1] = {0};
	uint64_t version = take_le(body, 2);
	ByteSpan text = take_span(body, VERSION_BYTES);

	memcpy(server, text.data, text.length);
	take_part(body, 4);
	if (version != 4 || take_le(body, 1) != BINLOG_HEADER_BYTES)
		return binlog_fail(error, BINLOG_UNSUPPORTED, NULL, "the binlog has an unknown format");

	/* The version can be set at will, but only MariaDB knows so many types of event. */
	parser->writer.mariadb = strstr(server, "MariaDB") != NULL || body->left >= ANNOTATE_ROWS;
	parser->writer.version = parse_version(server);

	/* Dropped tables would else stay for good. */
	table_cache_clear(&parser->tables);
	event->kind = BINLOG_FORMAT;
	return true;
}

static bool
read_compressed_query(BinlogParser *parser, ByteCursor *body, BinlogEvent *event,
					  BinlogError *error)
{
	binlog_take_query(body, 0, event);
	bytes_reset(&parser->query);
	if (body->overrun)
		return binlog_malformed(error, "compressed statement");
	if (!binlog_inflate(event->query.text, &parser->query, error))
		return false;
	event->query.text = (ByteSpan){parser->query.data, parser->query.length};
	return true;
}

static bool
read_other(BinlogParser *parser, Frame *frame, BinlogEvent *event, BinlogError *error)
{
	static const int row_families[] = {ROWS_V1, ROWS_V2, COMPRESSED_ROWS_V1, COMPRESSED_ROWS_V2};
	static const uint8_t harmless[] = {
		STOP,       IGNORABLE, ROWS_QUERY,    PREVIOUS_GTIDS,  VIEW_CHANGE, TRANSACTION_CONTEXT,
		CHECKPOINT, GTID_LIST, ANNOTATE_ROWS, START_ENCRYPTION};
	static const uint8_t statement_data[] = {INTVAR,       RAND,        USER_VAR,
											 APPEND_BLOCK, DELETE_FILE, BEGIN_LOAD_QUERY};

	for (size_t i = 0; i < sizeof(row_families) / sizeof(row_families[0]); i++)
		if (event->code >= row_families[i] && event->code <= row_families[i] + BINLOG_DELETE)
			return read_rows(parser, &frame->body, row_families[i], event, error);
	if (memchr(statement_data, event->code, sizeof(statement_data)) != NULL)
		event->kind = BINLOG_STATEMENT_DATA;
	else if (memchr(harmless, event->code, sizeof(harmless)) == NULL &&
			 (frame->flags & EVENT_IGNORABLE) == 0)
		return binlog_fail(error, BINLOG_UNSUPPORTED, NULL,
						   "the binlog has an event of the unknown type %d", event->code);
	return true;
}

static bool
read_body(BinlogParser *parser, Frame *frame, BinlogEvent *event, BinlogError *error)
{
	ByteCursor *body = &frame->body;

	switch (event->code)
	{
		case FORMAT_DESCRIPTION:
			return read_format(parser, body, event, error);
		case TABLE_MAP:
			event->kind = BINLOG_TABLE_MAP;
			event->table = table_cache_add(&parser->tables, take_span(body, body->left),
										   parser->writer, error);
			return event->table != NULL;
		case PARTIAL_UPDATE:
			return read_rows(parser, body, ROWS_V2, event, error);
		case COMPRESSED_QUERY:
			return read_compressed_query(parser, body, event, error);
		case QUERY:
		case EXECUTE_LOAD_QUERY:
			binlog_take_query(body, event->code == QUERY ? 0 : LOAD_EXTRA_BYTES, event);
			break;
		case ROTATE:
			read_rotate(parser, body, event);
			break;
		case MYSQL_GTID:
		case ANONYMOUS_GTID:
			binlog_take_mysql_gtid(body, event->code == ANONYMOUS_GTID, event);
			break;
		case TAGGED_GTID:
			binlog_take_tagged_gtid(body, event);
			break;
		case MARIADB_GTID:
			binlog_take_mariadb_gtid(body, event);
			break;
		case XID:
			event->kind = BINLOG_XID;
			break;
		case XA_PREPARE:
			binlog_take_xa_prepare(body, event);
			break;
		case HEARTBEAT:
			event->kind = BINLOG_HEARTBEAT;
			/* Past 4 GB, MariaDB leaves the header's offset zero and puts a longer one first. */
			event->heartbeat.offset = parser->writer.mariadb && frame->end_offset == 0
										  ? take_le(body, 8)
										  : frame->end_offset;
			event->heartbeat.file = take_span(body, body->left);
			break;
		case HEARTBEAT_V2:
			binlog_take_heartbeat(body, event);
			break;
		case INCIDENT:
			event->kind = BINLOG_INCIDENT;
			break;
		default:
			return read_other(parser, frame, event, error);
	}
	return true;
}

static bool
read_frame(ByteSpan raw, Frame *frame, BinlogEvent *event, BinlogError *error)
{
	ByteCursor *cursor = &frame->body;

	*cursor = cursor_over(raw.data, raw.length);
	event->timestamp = take_le(cursor, 4);
	event->code = (int) take_le(cursor, 1);
	event->server_id = take_le(cursor, 4);

	uint64_t length = take_le(cursor, 4);

	frame->end_offset = take_le(cursor, 4);
	frame->flags = take_le(cursor, 2);
	return (!cursor->overrun && length == raw.length) || binlog_malformed(error, "event header");
}

/* A format description always has room for a checksum, and names the method just before it. */
static bool
strip_checksum(BinlogParser *parser, Frame *frame, bool is_format, BinlogError *error)
{
	if (!parser->checksums && !is_format)
		return true;
	if (frame->body.left < (size_t) CHECKSUM_BYTES + is_format)
		return binlog_malformed(error, "event");
	frame->body.left -= CHECKSUM_BYTES;

	const uint8_t *end = frame->body.at + frame->body.left;
	ByteCursor checksum = cursor_over(end, CHECKSUM_BYTES);

	if (is_format && end[-1] > 1)
		return binlog_fail(error, BINLOG_UNSUPPORTED, "binlog_checksum = CRC32",
						   "the binlog has an unknown kind of checksum");
	if (is_format)
		parser->checksums = end[-1] == 1;
	if (parser->checksums &&
		take_le(&checksum, CHECKSUM_BYTES) !=
			crc32(0, (const Bytef *) parser->raw.data, parser->raw.length - CHECKSUM_BYTES))
		return binlog_fail(error, BINLOG_CORRUPT, NULL, "a binlog event has a wrong checksum");
	return true;
}

/*
 * An event holds only the low half of its offset, and a large transaction can go past that.  From
 * MariaDB 11.4 on, those within a transaction hold none.  Their sizes then give the high half, and
 * no more, because the server leaves some events out.
 */
static void
advance(BinlogParser *parser, const Frame *frame, int code)
{
	if ((frame->flags & EVENT_ARTIFICIAL) != 0 || code == HEARTBEAT || code == HEARTBEAT_V2)
		return;
	if (frame->end_offset == 0)
	{
		parser->unplaced += parser->raw.length;
		return;
	}

	/* A dump that starts inside a file is still sent the events that open it. */
	if ((code == FORMAT_DESCRIPTION || code == START_ENCRYPTION) &&
		frame->end_offset < parser->offset)
		return;

	uint64_t step = (uint32_t) (frame->end_offset - parser->offset);

	while (step + INT32_MAX < parser->unplaced)
		step += UINT64_C(1) << 32;
	parser->offset += step;
	parser->unplaced = 0;
}

static bool
read_inner_frame(BinlogParser *parser, Frame *frame, BinlogEvent *event, BinlogError *error)
{
	ByteSpan raw;

	if (!payload_next(&parser->payload, &raw, error) || !read_frame(raw, frame, event, error))
		return false;
	if (event->code == FORMAT_DESCRIPTION || event->code == ROTATE ||
		event->code == TRANSACTION_PAYLOAD)
		return binlog_malformed(error, "compressed transaction");
	return true;
}

static bool
read_next_frame(BinlogParser *parser, Frame *frame, BinlogEvent *event, BinlogError *error)
{
	if (payload_has_more(&parser->payload))
		return read_inner_frame(parser, frame, event, error);
	parser->fed = false;
	if (!read_frame(parser->raw, frame, event, error) ||
		!strip_checksum(parser, frame, event->code == FORMAT_DESCRIPTION, error))
		return false;
	if (parser->offset == parser->start)
		parser->start = 0;
	advance(parser, frame, event->code);
	if (parser->start != 0 && parser->file[0] != '\0' && event->code != FORMAT_DESCRIPTION)
	{
		frame->is_before_start = true;
		return (parser->offset <= parser->start && event->code != ROTATE) ||
			   binlog_fail(error, BINLOG_CORRUPT, NULL,
						   "no event ends where the reading is to start");
	}
	return event->code != TRANSACTION_PAYLOAD ||
		   (payload_open(&parser->payload, frame->body, error) &&
			read_inner_frame(parser, frame, event, error));
}

BinlogStep
binlog_parser_next(BinlogParser *parser, BinlogEvent *event, BinlogError *error)
{
	Frame frame = {0};

	if (!parser->fed && !payload_has_more(&parser->payload))
		return BINLOG_END;
	memset(event, 0, sizeof(*event));

	bool found = read_next_frame(parser, &frame, event, error) &&
				 (frame.is_before_start || read_body(parser, &frame, event, error));

	if (found && frame.body.overrun)
		found = binlog_fail(error, BINLOG_CORRUPT, NULL, "malformed event of type %d in the binlog",
							event->code);
	event->file = parser->file;
	event->offset = parser->offset;
	return found ? BINLOG_FOUND : BINLOG_FAILED;
}

void
binlog_parser_feed(BinlogParser *parser, ByteSpan raw)
{
	parser->raw = raw;
	parser->fed = true;
}

bool
binlog_parser_mariadb(const BinlogParser *parser)
{
	return parser->writer.mariadb;
}

BinlogParser *
binlog_parser_create(uint64_t start)
{
	BinlogParser *parser = malloc(sizeof(BinlogParser));

	if (parser != NULL)
		*parser = (BinlogParser){.checksums = true, .start = start};
	return parser;
}

void
binlog_parser_free(BinlogParser *parser)
{
	table_cache_clear(&parser->tables);
	payload_free(&parser->payload);
	bytes_free(&parser->query);
	free(parser);
}
