/*
 * bodies.c
 *		Takes apart GTID, query, XA and heartbeat events.
 */
#include <string.h>

#include "mysql/binlog/bodies.h"

#define LOGICAL_CLOCK 2
#define ORIGINAL_TIME_FOLLOWS (UINT64_C(1) << 55)

/* MariaDB's GTID flags. */
#define STANDALONE 0x01
#define PREPARES_XA 0x40
#define STARTS_ALTER 0x02
#define COMMITS_ALTER 0x04
#define ROLLS_BACK_ALTER 0x08

#define TOO_MANY_DATABASES 254

/* The fields of a tagged GTID. */
enum
{
	TAGGED_UUID = 1,
	TAGGED_NUMBER,
	TAGGED_TAG,
	TAGGED_LAST_COMMITTED,
	TAGGED_SEQUENCE_NUMBER,
	TAGGED_COMMIT_TIME,
	TAGGED_ORIGINAL_COMMIT_TIME,
	TAGGED_LAST_KNOWN = 11
};

/* A query's status variables. */
enum
{
	STATUS_SQL_MODE = 1,
	STATUS_COLLATIONS = 4,
	STATUS_TIME_ZONE = 5,
	STATUS_CATALOG = 6,
	STATUS_INVOKER = 11,
	STATUS_DATABASES = 12,
	STATUS_ALTER_PHASE = 130,
	STATUS_DEFAULT_COLLATIONS = 131
};

/* The sizes of those that are skipped. */
static const uint8_t status_sizes[256] = {
	[0] = 4,  [3] = 4,  [7] = 2,  [8] = 2,  [9] = 8,  [10] = 4,  [13] = 3,
	[16] = 1, [17] = 8, [18] = 2, [19] = 1, [20] = 1, [128] = 3, [129] = 8};

void
binlog_take_mysql_gtid(ByteCursor *body, bool anonymous, BinlogEvent *event)
{
	BinlogGroup *group = &event->group;

	event->kind = BINLOG_GTID;
	group->gtid.kind = anonymous ? GTID_ANONYMOUS : GTID_MYSQL;
	take_part(body, 1);
	for (size_t i = 0; i < sizeof(group->gtid.uuid); i++)
		group->gtid.uuid[i] = take_le(body, 1);
	group->gtid.number = take_le(body, 8);
	if (body->left == 0 || take_le(body, 1) != LOGICAL_CLOCK)
		return;
	group->last_committed = (int64_t) take_le(body, 8);
	group->sequence_number = (int64_t) take_le(body, 8);

	uint64_t time = body->left > 0 ? take_le(body, 7) : 0;

	group->commit_time = (int64_t) (time & ~ORIGINAL_TIME_FOLLOWS);
	if ((time & ORIGINAL_TIME_FOLLOWS) != 0)
		group->original_commit_time = (int64_t) take_le(body, 7);
}

/* The ones at the low end of the first byte count the bytes that follow. */
static uint64_t
take_varying(ByteCursor *cursor)
{
	unsigned int first = take_le(cursor, 1);
	int more = __builtin_ctz(~first);
	uint64_t rest = take_le(cursor, more);

	return more == 8 ? rest : rest << (7 - more) | first >> (more + 1);
}

static int64_t
take_signed_varying(ByteCursor *cursor)
{
	uint64_t number = take_varying(cursor);

	return (int64_t) (number >> 1 ^ -(number & 1));
}

static void
take_tagged_field(ByteCursor *body, uint64_t field, BinlogGroup *group)
{
	switch (field)
	{
		case TAGGED_UUID:
			for (size_t i = 0; i < sizeof(group->gtid.uuid); i++)
				group->gtid.uuid[i] = take_varying(body);
			break;
		case TAGGED_NUMBER:
			group->gtid.number = take_signed_varying(body);
			break;
		case TAGGED_TAG:
			if (!gtid_take_tag(&group->gtid, take_span(body, take_varying(body))))
				cursor_fail(body);
			break;
		case TAGGED_LAST_COMMITTED:
			group->last_committed = take_signed_varying(body);
			break;
		case TAGGED_SEQUENCE_NUMBER:
			group->sequence_number = take_signed_varying(body);
			break;
		case TAGGED_COMMIT_TIME:
			group->commit_time = (int64_t) take_varying(body);
			break;
		case TAGGED_ORIGINAL_COMMIT_TIME:
			group->original_commit_time = (int64_t) take_varying(body);
			break;
		default:
			take_varying(body);
	}
}

/* A version, a size, the last field that must be understood, and numbered fields in order. */
void
binlog_take_tagged_gtid(ByteCursor *body, BinlogEvent *event)
{
	event->kind = BINLOG_GTID;
	event->group.gtid.kind = GTID_MYSQL;
	take_varying(body);
	take_varying(body);
	if (take_varying(body) > TAGGED_LAST_KNOWN + 1)
		cursor_fail(body);
	for (uint64_t field; body->left > 0 && (field = take_varying(body)) <= TAGGED_LAST_KNOWN;)
		take_tagged_field(body, field, &event->group);
	if (event->group.gtid.number == 0)
		cursor_fail(body);
}

void
binlog_take_mariadb_gtid(ByteCursor *body, BinlogEvent *event)
{
	BinlogGroup *group = &event->group;

	event->kind = BINLOG_GTID;
	group->gtid.kind = GTID_MARIADB;
	group->gtid.server_id = event->server_id;
	group->gtid.number = take_le(body, 8);
	group->gtid.domain = take_le(body, 4);

	uint64_t flags = take_le(body, 1);

	group->standalone = (flags & STANDALONE) != 0;
	group->prepares_xa = (flags & PREPARES_XA) != 0;
}

void
binlog_take_xa_prepare(ByteCursor *body, BinlogEvent *event)
{
	XaId *xa = &event->prepare.xa;

	event->kind = BINLOG_XA_PREPARE;
	event->prepare.one_phase = take_le(body, 1) != 0;
	xa->format = take_le(body, 4);
	xa->gtrid_length = take_le(body, 4);
	xa->bqual_length = take_le(body, 4);
	if (xa->gtrid_length > XA_MAX_PART || xa->bqual_length > XA_MAX_PART)
		cursor_fail(body);

	ByteSpan data = take_span(body, xa->gtrid_length + xa->bqual_length);

	memcpy(xa->data, data.data, data.length);
}

/* MySQL's second form, with numbered fields. */
void
binlog_take_heartbeat(ByteCursor *body, BinlogEvent *event)
{
	event->kind = BINLOG_HEARTBEAT;
	event->heartbeat.file = (ByteSpan){"", 0};
	for (uint64_t kind; body->left > 0 && (kind = take_packed(body)) != 0;)
	{
		ByteCursor field = take_part(body, take_packed(body));

		if (kind == 1)
			event->heartbeat.file = take_span(&field, field.left);
		else if (kind == 2)
			event->heartbeat.offset = take_packed(&field);
	}
}

static void
skip_databases(ByteCursor *status)
{
	uint64_t count = take_le(status, 1);

	while (count > 0 && count != TOO_MANY_DATABASES && !status->overrun)
		count -= take_le(status, 1) == 0;
}

static void
take_alter_phase(ByteCursor *status, BinlogQuery *query)
{
	uint64_t flags = take_le(status, 1);

	query->without_effect = (flags & (STARTS_ALTER | ROLLS_BACK_ALTER)) != 0;
	if ((flags & (COMMITS_ALTER | ROLLS_BACK_ALTER)) != 0)
		take_part(status, 8);
}

static void
take_status_variable(ByteCursor *status, BinlogQuery *query)
{
	uint64_t code = take_le(status, 1);

	switch (code)
	{
		case STATUS_SQL_MODE:
			query->sql_mode = take_le(status, 8);
			break;
		case STATUS_COLLATIONS:
			query->client_collation = take_le(status, 2);
			take_part(status, 4);
			break;
		case STATUS_TIME_ZONE:
		case STATUS_CATALOG:
			take_counted(status, 1);
			break;
		case STATUS_INVOKER:
			take_counted(status, 1);
			take_counted(status, 1);
			break;
		case STATUS_DATABASES:
			skip_databases(status);
			break;
		case STATUS_ALTER_PHASE:
			take_alter_phase(status, query);
			break;
		case STATUS_DEFAULT_COLLATIONS:
			take_part(status, 4 * take_le(status, 1));
			break;
		default:
			/* One of unknown size ends the list, which is why servers write new ones last. */
			take_part(status, status_sizes[code] > 0 ? status_sizes[code] : status->left);
	}
}

void
binlog_take_query(ByteCursor *body, size_t extra, BinlogEvent *event)
{
	BinlogQuery *query = &event->query;

	event->kind = BINLOG_QUERY;
	take_part(body, 8); /* the session and the duration */

	uint64_t database_length = take_le(body, 1);

	query->error_code = take_le(body, 2);

	uint64_t status_length = take_le(body, 2);

	take_part(body, extra);

	ByteCursor status = take_part(body, status_length);

	while (status.left > 0)
		take_status_variable(&status, query);
	if (status.overrun)
		cursor_fail(body);
	query->database = take_span(body, database_length);
	take_part(body, 1);
	query->text = take_span(body, body->left);
}
