/*
 * cutover.c
 *		Hands the tables over to an application that moves from MySQL.
 *
 * All the work is in the caller's transaction, so a cutover that fails leaves nothing behind and
 * there is nothing to seal.  Writes are found in the binlog beyond the stream's position.
 * A replica shows neither its primary's open transactions nor the commits that it has yet to get,
 * so there is no cutover from one.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "core/attempt.h"
#include "core/problem.h"
#include "core/query.h"
#include "core/user_code.h"
#include "from_mysql/cutover/plan.h"
#include "from_mysql/from_mysql.h"
#include "from_mysql/source/replica.h"
#include "from_mysql/source/source.h"
#include "from_mysql/tables/owner.h"
#include "mysql/binlog/parser.h"
#include "mysql/binlog/statement.h"
#include "mysql/dump.h"
#include "mysql/quote.h"

#define ANSWER_TIMEOUT_MS 60000

/* How long MySQL must go without a write once the worker has ended. */
#define QUIET_MS 1000

typedef struct Lookout
{
	MemoryContextCallback on_delete;
	Dump *dump;
	BinlogParser *parser;
	TimestampTz heard_at; /* when the latest event came */
} Lookout;

static JsonbContainer *
read_position(const StreamConfig *config)
{
	return catalog_first(catalog_query_with(
		CATALOG_LATEST,
		"SELECT regexp_replace(state->>'position', ':[0-9]+$', '') AS file, state->'lsn' AS lsn,"
		" state->>'identity' AS identity FROM cdc_bridge.checkpoints WHERE stream = $1",
		config->name));
}

static void
refuse_replica(Connection *connection, const StreamConfig *config)
{
	const ServerInfo *server = connection_server(connection);
	ReplicaStatus status = replica_inspect(connection, config);

	if (status.sign != SIGN_NONE)
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("cannot cut over stream \"%s\" while its source may be a replica", config->name),
			errhint("Let the account see whether it is one: %s", replica_grant(server)));
	if (status.channels != NIL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot cut over stream \"%s\" while its source is a replica", config->name),
				errdetail("A replica cannot tell whether its primary has taken further writes."),
				errhint("Give cdc_bridge.alter_stream the primary's URL. Or stop the writes there, "
						"let the replica apply them all, and detach it with STOP %1$s; RESET %1$s "
						"ALL.",
						replica_keyword(server)));
}

static Connection *
open_address(const StreamConfig *config)
{
	return connection_open(url_parse(config->url), 0, ANSWER_TIMEOUT_MS);
}

/* Once the worker has ended.  Only the server that it read from can say what the target lacks. */
static Connection *
open_workers_server(const StreamConfig *config)
{
	MysqlUrl *url = url_parse(config->url);

	url->server = json_get_string(read_position(config), "identity");
	return connection_open(url, 0, ANSWER_TIMEOUT_MS);
}

static void
check_source(const StreamConfig *config)
{
	Connection *connection = open_address(config);

	refuse_replica(connection, config);
	connection_close(connection);
}

static bool
is_sealed(const StreamConfig *config)
{
	return false;
}

/* Open transactions show only with the privilege PROCESS, and only by their session's database. */
static const char *
find_writer_at(Connection *connection, const StreamConfig *config)
{
	const ResultSet *writers = connection_try_query(
		connection,
		psprintf(
			"SELECT p.ID FROM information_schema.INNODB_TRX t JOIN information_schema.PROCESSLIST p"
			" ON p.ID = t.trx_mysql_thread_id WHERE t.trx_rows_modified > 0 AND p.DB = DATABASE()"
			" AND NOT INSTR(COALESCE(t.trx_query, ''), %s)",
			quoted_string(config->options.heartbeat_table)));

	refuse_replica(connection, config);
	if (writers != NULL && writers->nrows > 0)
		return psprintf("MySQL's session %s has written, and not committed.",
						result_cell(writers, 0, 0));
	if (catalog_row(
			"SELECT xid FROM cdc_bridge.binlog_prepared WHERE stream = $1 AND changes <> ''",
			config->name) != NULL)
		return "An XA transaction that has written is prepared.";
	return NULL;
}

/* The worker may have yet to come to this server, so find_change looks again. */
static const char *
find_writer(const StreamConfig *config)
{
	Connection *connection = open_address(config);
	const char *words = find_writer_at(connection, config);

	connection_close(connection);
	return words;
}

static Cutover *
plan(const StreamConfig *config, bool dry_run)
{
	TimestampTz quiet_until =
		TimestampTzPlusMilliseconds(GetCurrentTimestamp(), dry_run ? 0 : QUIET_MS);
	Handover *handover = palloc0(sizeof(Handover));

	handover->cutover.config = config;
	handover->scope = scope_load(config);
	handover->connection = dry_run ? open_address(config) : open_workers_server(config);
	registry_load(config->name, handover->scope->database,
				  connection_server(handover->connection)->folds_table_names);
	handover_plan(handover);
	while (GetCurrentTimestamp() < quiet_until)
		connection_sleep(TimestampDifferenceMilliseconds(GetCurrentTimestamp(), quiet_until));
	return &handover->cutover;
}

static const char *
words_if_streamed(const Scope *scope, const char *database, const char *table)
{
	database = string_from_utf8(database);
	table = string_from_utf8(table);
	if ((registry_is_database(database) && scope_includes(scope, table)) ||
		registry_links_to(database, table) != NIL)
		return psprintf("Table %s has been changed since the stream ended.", table);
	return NULL;
}

static const char *
words_for(const Scope *scope, const BinlogParser *parser, const BinlogEvent *event)
{
	const char *words = NULL;
	SqlStatement statement;
	BinlogError error;

	if (event->kind == BINLOG_TABLE_MAP)
		return words_if_streamed(scope, event->table->database, event->table->name);
	if (event->kind != BINLOG_QUERY)
		return NULL;
	if (!sql_classify(&event->query, binlog_parser_mariadb(parser), &statement, &error) ||
		statement.kind == SQL_UNKNOWN ||
		(statement.kind == SQL_DROP_DATABASE && registry_is_database(statement.name)))
		words = "MySQL has run a statement that may have changed the tables.";
	for (int i = 0; words == NULL && i < statement.ntables; i++)
		words = words_if_streamed(scope, statement.tables[i].database, statement.tables[i].name);
	sql_statement_free(&statement);
	return words;
}

static void
free_lookout(void *argument)
{
	binlog_parser_free(((Lookout *) argument)->parser);
}

static const char *
read_queued(const Scope *scope, Lookout *lookout)
{
	const char *words = NULL;
	BinlogEvent event;
	BinlogError error;
	BinlogStep step;
	ByteSpan raw;

	while (words == NULL && dump_next(lookout->dump, &raw))
	{
		lookout->heard_at = GetCurrentTimestamp();
		binlog_parser_feed(lookout->parser, raw);
		while (words == NULL &&
			   (step = binlog_parser_next(lookout->parser, &event, &error)) != BINLOG_END)
			words = step == BINLOG_FAILED ? "The binlog holds an event that cannot be read."
										  : words_for(scope, lookout->parser, &event);
	}
	return words;
}

static const char *
find_change(Cutover *cutover, XLogRecPtr called_at)
{
	const Scope *scope = ((Handover *) cutover)->scope;
	JsonbContainer *row = read_position(cutover->config);
	uint64 offset = position_offset(json_get_int(row, "lsn"));
	Lookout *lookout = palloc0(sizeof(Lookout));
	Connection *connection = open_workers_server(cutover->config);
	const char *words = find_writer_at(connection, cutover->config);

	if ((lookout->parser = binlog_parser_create(offset)) == NULL)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
	lookout->on_delete = (MemoryContextCallback){.func = free_lookout, .arg = lookout};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &lookout->on_delete);
	lookout->dump = binlog_start_dump(
		connection, &(DumpRequest){.server_id = source_replica_id(cutover->config),
								   .file = json_get_string(row, "file"),
								   .offset = offset,
								   .stop_at_end = true});
	lookout->heard_at = GetCurrentTimestamp();
	for (bool ended = false; !ended && words == NULL;)
	{
		ended = !connection_busy(connection);
		words = read_queued(scope, lookout);
		if (TimestampDifferenceExceeds(lookout->heard_at, GetCurrentTimestamp(), ANSWER_TIMEOUT_MS))
			ereport(ERROR, errcode(ERRCODE_CONNECTION_FAILURE),
					errmsg("could not read the binlog: MySQL does not answer"));
		connection_sleep(ended ? 0 : QUIET_MS);
	}
	if (words == NULL && connection_failure(connection) != NULL)
		connection_raise(connection, connection_failure(connection), "read the binlog");
	connection_close(connection);
	return words;
}

static void
run_statement(void *item)
{
	catalog_query_with(CATALOG_CALLER, ((const CutoverItem *) item)->detail);
}

static void *
run_item(void *item)
{
	user_code_run_as(relation_owner(((const CutoverItem *) item)->table), run_statement, item);
	return item;
}

/* MySQL's rows need not satisfy its constraints, if checks were off or values were replaced. */
static void
prepare(Cutover *cutover)
{
	ListCell *cell;

	foreach(cell, cutover->items)
	{
		CutoverItem *item = lfirst(cell);
		List *problems = NIL;

		if (item->outcome != CUTOVER_PLANNED)
			continue;
		item->outcome = attempt(run_item, item, item->object, &problems) ? CUTOVER_DONE
																		 : CUTOVER_NOT_CARRIED_OVER;
		if (problems == NIL)
			continue;
		item->detail =
			psprintf("%s: %s", item->detail, ((const Problem *) linitial(problems))->message);
		ereport(WARNING, errmsg("%s is not carried over", item->object),
				errdetail("%s", item->detail));
	}
}

static void
remove_marks(Cutover *cutover)
{
	ListCell *cell;

	foreach(cell, tables_all())
		if (((const SourceTable *) lfirst(cell))->is_ours)
			catalog_query("SELECT cdc_bridge.release_table($1::oid)",
						  catalog_int(((const SourceTable *) lfirst(cell))->target));
}

static void
release(Cutover *cutover)
{
	connection_close(((Handover *) cutover)->connection);
	catalog_query("DELETE FROM cdc_bridge.checkpoints WHERE stream = $1", cutover->config->name);
}

const CutoverMethods from_mysql_cutover = {.check_source = check_source,
										   .is_sealed = is_sealed,
										   .find_writer = find_writer,
										   .plan = plan,
										   .find_change = find_change,
										   .prepare = prepare,
										   .seal_and_complete = remove_marks,
										   .release = release};
