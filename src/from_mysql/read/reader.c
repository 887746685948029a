/*
 * reader.c
 *		Starts the dump, and follows its events from group to group.
 *
 * On the server that the position is from, the dump starts at its file and offset.  On any other it
 * starts at its GTIDs, and goes on doing so until the stream has passed all that they skip.
 */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "core/query.h"
#include "engine/stream.h"
#include "engine/syncpoints.h"
#include "from_mysql/apply/binlog_batches.h"
#include "from_mysql/follow/follow.h"
#include "from_mysql/read/commit.h"
#include "from_mysql/read/reader.h"
#include "from_mysql/read/spool.h"
#include "from_mysql/source/charset.h"
#include "from_mysql/source/replica_watch.h"
#include "from_mysql/source/source.h"
#include "mysql/binlog/parser.h"
#include "mysql/dump.h"
#include "mysql/quote.h"

#define EVENTS_AT_ONCE 4096
#define DUMP_HEARTBEAT_MS 1000

struct BinlogReader
{
	Connection *connection;
	Dump *dump;
	BinlogParser *parser;
	RowDecoder *decoder;
	MemoryContext event_context;

	char *new_server; /* the server's identity, while the position is not yet its own */
	XLogRecPtr new_server_from;
	XLogRecPtr first_lsn; /* where the first round of reading ended */
	bool has_all_gtids;

	EventGroup group;
	bool in_group;
	bool in_transaction; /* the group lasts until a commit */
};

static void
fail_with_gap(const char *message)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE), errmsg("%s", message),
			errhint("Copy all tables again: %s", stream_call("resync", NULL)));
}

/*
 * MariaDB judges a position itself, but only in the domains that its binlog has.  In any other it
 * could neither send what it has applied since, nor tell that it is behind.
 */
static char *
continuity_query(char *gtids)
{
	char *query = "SELECT 1";
	char *rest = NULL;

	if (!source_server()->mariadb)
		return psprintf("SELECT GTID_SUBSET('%s', @@global.gtid_executed)", gtids);
	for (char *gtid = strtok_r(gtids, ",", &rest); gtid != NULL; gtid = strtok_r(NULL, ",", &rest))
		query = psprintf("%s AND (LOCATE(',%.*s-', CONCAT(',', @@gtid_binlog_pos)) OR "
						 "FIND_IN_SET('%s', @@gtid_slave_pos))",
						 query, (int) strcspn(gtid, "-"), gtid, gtid);
	return query;
}

static void
require_gtids(const Position *position)
{
	ByteBuffer text = {0};
	const char *query;

	if (gtid_set_kind(&position->gtids) != (source_server()->mariadb ? GTID_MARIADB : GTID_MYSQL))
		fail_with_gap(
			"MySQL is another server than before, and without GTIDs the stream cannot find its place there");
	gtid_set_print(&position->gtids, &text);
	if (text.failed)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
	query = continuity_query(text.data);
	bytes_free(&text);
	if (strcmp(result_cell(connection_query(source_control(), query), 0, 0), "1") != 0)
		fail_with_gap(
			"MySQL is another server than before, and its binlog lacks transactions that the stream has applied");
}

/* Places in the old server's binlog mean nothing in the new one's. */
static void
change_server(BinlogReader *reader, Position *position)
{
	ListCell *cell;

	require_gtids(position);
	reader->new_server_from = source_ask_end();
	state_transaction_begin();
	foreach(cell, tables_all())
	{
		SourceTable *table = lfirst(cell);

		table->joined_at = Min(table->joined_at, 2);
		table->defined_at = Min(table->defined_at, 2);
		table->read_until = reader->new_server_from;
		table_changed(&table->base);
	}
	catalog_query("UPDATE cdc_bridge.binlog_prepared SET lsn = '0/1' WHERE stream = $1",
				  stream_config->name);
	pipeline_position()->lsn = 1;
	position->file_time = 0;
	state_transaction_commit();
}

BinlogReader *
binlog_reader_start(void)
{
	BinlogReader *reader = MemoryContextAllocZero(TopMemoryContext, sizeof(BinlogReader));
	Position *position = binlog_state();
	const char *server = binlog_server_identity(source_control());
	DumpRequest request = {.server_id = source_replica_id(stream_config),
						   .heartbeat_ms = DUMP_HEARTBEAT_MS};
	MemoryContext caller;

	request.file = position_file(pipeline_position()->lsn);
	request.offset = position_offset(pipeline_position()->lsn);
	if (strcmp(server, position->server) != 0)
	{
		reader->new_server = MemoryContextStrdup(TopMemoryContext, server);
		position->server = "";
		change_server(reader, position);
		request.gtids = &position->gtids;
	}
	reader->event_context =
		AllocSetContextCreate(TopMemoryContext, "cdc_bridge event", ALLOCSET_DEFAULT_SIZES);
	if ((reader->parser = binlog_parser_create(request.gtids != NULL ? 0 : request.offset)) == NULL)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
	reader->connection = source_connect();
	caller = MemoryContextSwitchTo(TopMemoryContext);
	reader->dump = binlog_start_dump(reader->connection, &request);
	MemoryContextSwitchTo(caller);
	reader->decoder = rows_create_decoder();
	reader->group.spool = spool_create();
	return reader;
}

static void
raise_dump_failure(BinlogReader *reader, const Failure *failure)
{
	const char *position = position_text(pipeline_position()->lsn);

	batcher_drain();
	switch (dump_trouble(failure))
	{
		case DUMP_PURGED:
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("MySQL has purged its binlog at %s, which the stream has yet to read",
						   position),
					errhint("Raise binlog_expire_logs_seconds, and copy all tables again: %s",
							stream_call("resync", NULL)));
			break;
		case DUMP_DIVERGED:
			fail_with_gap(psprintf(
				"MySQL's binlog does not reach %s: it was reset, or restored from a backup",
				position));
			break;
		case DUMP_NO_GTIDS:
			fail_with_gap("MySQL is another server than before, and its gtid_mode is not ON");
			break;
		case DUMP_SAME_SERVER_ID:
			ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
					errmsg("a copy of this stream on another server is reading the same binlog"),
					errhint("Drop one of the two, and create it anew if both are wanted."));
		default:
			break;
	}
	connection_raise(reader->connection, failure, "read the binlog");
}

static void
begin_group(BinlogReader *reader, const BinlogEvent *event)
{
	TimestampTz time = replica_watch_note_commit(event);

	/* One that never ended was cut short by a crash, and did not commit. */
	spool_reset(reader->group.spool);
	reader->group = (EventGroup){.header = event->group,
								 .spool = reader->group.spool,
								 .start = pipeline_position()->lsn,
								 .may_be_prepared = event->group.prepares_xa};
	reader->group.is_skipped = stream_skips(reader->group.start);
	reader->in_group = true;
	reader->in_transaction = binlog_parser_mariadb(reader->parser) && !event->group.standalone;
	if (reader->group.start == status_isolated_lsn())
		pipeline_store();
	syncpoints_before_transaction(time);
	binlog_begin_group(&event->group, time);
}

static void
take_statement(BinlogReader *reader, const BinlogQuery *query, const SqlStatement *statement,
			   XLogRecPtr end)
{
	switch (statement->kind)
	{
		case SQL_XA_START:
			reader->group.may_be_prepared = reader->in_transaction = true;
			return;
		case SQL_BEGIN:
			reader->in_transaction = true;
			return;
		case SQL_SAVEPOINT:
			spool_set_savepoint(reader->group.spool, statement->name);
			return;
		case SQL_ROLLBACK_TO:
			spool_roll_back_to(reader->group.spool, statement->name);
			return;
		case SQL_COMMIT:
			group_commit(&reader->group, end);
			break;
		case SQL_ROLLBACK:
			group_discard(&reader->group, end);
			break;
		case SQL_XA_COMMIT:
		case SQL_XA_ROLLBACK:
			if (statement->one_phase)
				group_commit(&reader->group, end);
			else
				group_end_prepared(&reader->group, &statement->xa, statement->kind == SQL_XA_COMMIT,
								   end);
			break;
		default:
			reader->in_transaction |= statement->starts_transaction;
			follow_statement(&reader->group, query, statement,
							 reader->in_transaction ? InvalidXLogRecPtr : end);
			if (reader->in_transaction)
				return;
	}
	reader->in_group = false;
}

/* Names must come out in the database's encoding, and only ASCII is the same in all. */
static void
take_query(BinlogReader *reader, const BinlogEvent *event, XLogRecPtr end)
{
	BinlogQuery query = event->query;
	SqlStatement statement;
	BinlogError error;
	StringInfoData text;

	if (query.text.length > strlen("COMMIT"))
	{
		char *database = text_from_utf8(query.database.data, (int) query.database.length);

		initStringInfo(&text);
		if (!charset_append(charset_numbered(query.client_collation), &text, query.text.data,
							query.text.length))
			query.error_code = PG_UINT16_MAX; /* so that no default is taken from it */
		query.text = (ByteSpan){text.data, text.len};
		query.database = (ByteSpan){database, strlen(database)};
	}
	if (!sql_classify(&query, binlog_parser_mariadb(reader->parser), &statement, &error))
		rows_raise(&error, reader->group.start, InvalidOid);
	take_statement(reader, &query, &statement, end);
	sql_statement_free(&statement);
}

static void
take_format(BinlogReader *reader, const BinlogEvent *event)
{
	Position *position = binlog_state();

	if (position->file_time != 0 && position->file_time != event->timestamp)
		fail_with_gap(psprintf("MySQL's file %s is not the one that the stream has read from: its "
							   "binlog was reset, or it was restored from a backup",
							   position_file(pipeline_position()->lsn)));
	position->file_time = event->timestamp;
	rows_forget_maps(reader->decoder);
}

/* Outside groups. */
static void
move_to(BinlogReader *reader, XLogRecPtr lsn)
{
	if (position_number(lsn) > position_number(pipeline_position()->lsn))
	{
		spool_reset(reader->group.spool);
		reader->in_group = false;
		binlog_rotate(lsn);
	}
	else if (!reader->in_group)
		pipeline_advance(lsn);
}

static void
take_incident(BinlogReader *reader, XLogRecPtr end)
{
	BinlogError error;

	binlog_fail(&error, BINLOG_INEXACT, NULL, "MySQL has noted that changes are missing from it");
	if (!stream_skips(pipeline_position()->lsn))
		rows_raise(&error, pipeline_position()->lsn, InvalidOid);
	if (reader->in_group && !reader->in_transaction)
		group_discard(&reader->group, end);
	reader->in_group &= reader->in_transaction;
}

static void
take_event(BinlogReader *reader, const BinlogEvent *event)
{
	XLogRecPtr end;

	if (event->kind == BINLOG_TABLE_MAP || event->kind == BINLOG_STATEMENT_DATA)
		return;
	if (event->kind == BINLOG_ROWS)
	{
		rows_take(reader->decoder, &reader->group, &event->rows);
		return;
	}
	end = position_of(event->file, event->offset);
	stream_status.received_lsn = end;
	switch (event->kind)
	{
		case BINLOG_GTID:
			begin_group(reader, event);
			return;
		case BINLOG_QUERY:
			take_query(reader, event, end);
			return;
		case BINLOG_XID:
		case BINLOG_XA_PREPARE:
			if (event->kind == BINLOG_XID || event->prepare.one_phase)
				group_commit(&reader->group, end);
			else
				group_prepare(&reader->group, &event->prepare.xa, end);
			reader->in_group = false;
			return;
		case BINLOG_INCIDENT:
			take_incident(reader, end);
			break;
		case BINLOG_FORMAT:
			take_format(reader, event);
			break;
		case BINLOG_HEARTBEAT:
			if (reader->new_server != NULL && event->heartbeat.file.length > 0)
				end =
					position_of(pnstrdup(event->heartbeat.file.data, event->heartbeat.file.length),
								event->heartbeat.offset);
			break;
		default:
			break;
	}
	move_to(reader, end);
}

/* A commit that was under way when the stream began is missing from the set that it began with. */
static void
complete_position(BinlogReader *reader)
{
	Position *position = binlog_state();

	if (reader->new_server != NULL && pipeline_position()->lsn >= reader->new_server_from)
	{
		position->server = reader->new_server;
		reader->new_server = NULL;
		batcher_request_commit();
	}
	if (reader->first_lsn == InvalidXLogRecPtr)
		reader->first_lsn = pipeline_position()->lsn;
	if (!reader->has_all_gtids && source_end.lsn > reader->first_lsn &&
		pipeline_position()->lsn >= source_end.lsn)
		reader->has_all_gtids = gtid_set_parse(&position->gtids, source_end.gtids);
}

bool
binlog_reader_read(BinlogReader *reader, XLogRecPtr until)
{
	MemoryContext caller = MemoryContextSwitchTo(reader->event_context);
	bool ended = !connection_busy(reader->connection);
	bool more = true;
	bool has_read = false;

	for (int events = 0;
		 more && events < EVENTS_AT_ONCE && (reader->in_group || pipeline_position()->lsn < until);
		 events++)
	{
		BinlogEvent event;
		BinlogError error;
		ByteSpan raw;
		BinlogStep step = binlog_parser_next(reader->parser, &event, &error);

		if (step == BINLOG_FAILED)
			rows_raise(&error, pipeline_position()->lsn, InvalidOid);
		if (step == BINLOG_FOUND)
		{
			take_event(reader, &event);
			has_read |= event.kind != BINLOG_HEARTBEAT;
		}
		else if ((more = dump_next(reader->dump, &raw)))
			binlog_parser_feed(reader->parser, raw);
		MemoryContextReset(reader->event_context);
	}
	MemoryContextSwitchTo(caller);
	if (!more && ended)
		raise_dump_failure(reader, connection_failure(reader->connection));
	if (has_read && batcher_unfinished() == NIL)
		stream_status.effort++;
	complete_position(reader);
	return more;
}

bool
binlog_reader_is_between_groups(const BinlogReader *reader)
{
	return !reader->in_group;
}
