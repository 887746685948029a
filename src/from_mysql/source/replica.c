/*
 * replica.c
 *		Reads the server's replication status, under either spelling and for all its primaries.
 *
 * On MySQL that takes REPLICATION CLIENT, which a stream has anyway.  MariaDB wants a further
 * privilege, which a stream from a primary can do without.  There the server's variables tell
 * whether it may be a replica, and only then is the privilege asked for.
 */
#include "postgres.h"

#include "core/problem.h"
#include "core/utf8.h"
#include "from_mysql/source/replica.h"
#include "mysql/dump.h"

#define FIRST_MYSQL_WITH_REPLICA_STATEMENTS 80022
#define FIRST_MYSQL_WITH_REPLICA_VARIABLES 80026
#define FIRST_MARIADB_WITH_SLAVE_MONITOR 100509

#define MYSQL_FOREIGN_GTIDS                                                                        \
	"REGEXP_REPLACE(@@global.gtid_executed, CONCAT(@@server_uuid, '[^,]*|[,[:space:]]'), '')"

/* One row of SHOW REPLICA STATUS, which must be the connection's latest result. */
typedef struct StatusRow
{
	Connection *connection;
	const ResultSet *result;
	int number;
} StatusRow;

const char *
replica_keyword(const ServerInfo *server)
{
	return server->version < FIRST_MYSQL_WITH_REPLICA_STATEMENTS ? "SLAVE" : "REPLICA";
}

const char *
replica_privilege(const ServerInfo *server)
{
	if (!server->mariadb)
		return "REPLICATION CLIENT";
	return server->version < FIRST_MARIADB_WITH_SLAVE_MONITOR ? "REPLICATION SLAVE ADMIN"
															  : "SLAVE MONITOR";
}

char *
replica_grant(const ServerInfo *server)
{
	return psprintf("GRANT %s ON *.* TO %s;", replica_privilege(server), explain_account(server));
}

/* Empty for NULL, and for a column that the server has under neither name. */
static const char *
status_value(const StatusRow *row, const char *name, const char *older_name)
{
	int column = connection_result_column(row->connection, name);
	const char *value;

	if (column < 0 && older_name != NULL)
		column = connection_result_column(row->connection, older_name);
	value = column >= 0 ? result_cell(row->result, row->number, column) : NULL;
	return value != NULL ? value : "";
}

static PrimaryPosition
parse_position(const char *file, const char *offset)
{
	const char *dot = strrchr(file, '.');

	return (PrimaryPosition){dot ? strtou64(dot + 1, NULL, 10) : 0, strtou64(offset, NULL, 10)};
}

static const char *
origin_setting(const StatusRow *row)
{
	static const char *const names[] = {"IGNORE_SERVER_IDS", "IGNORE_DOMAIN_IDS", "DO_DOMAIN_IDS"};

	for (size_t i = 0; i < lengthof(names); i++)
	{
		const char *ids = status_value(row, psprintf("Replicate_%s", names[i]), NULL);

		if (ids[0] != '\0')
			return psprintf("%s = (%s)", names[i], ids);
	}
	return "";
}

static ReplicaChannel *
read_channel(const StatusRow *row)
{
	const ServerInfo *server = connection_server(row->connection);
	ReplicaChannel *channel = palloc0(sizeof(ReplicaChannel));

	channel->primary_id =
		strtou64(status_value(row, "Source_Server_Id", "Master_Server_Id"), NULL, 10);
	channel->received =
		parse_position(status_value(row, "Source_Log_File", "Master_Log_File"),
					   status_value(row, "Read_Source_Log_Pos", "Read_Master_Log_Pos"));
	channel->applied =
		parse_position(status_value(row, "Relay_Source_Log_File", "Relay_Master_Log_File"),
					   status_value(row, "Exec_Source_Log_Pos", "Exec_Master_Log_Pos"));
	channel->seconds_behind = (int32) strtoi64(
		status_value(row, "Seconds_Behind_Source", "Seconds_Behind_Master"), NULL, 10);
	channel->is_applying =
		strcmp(status_value(row, "Replica_SQL_Running", "Slave_SQL_Running"), "Yes") == 0;
	channel->is_running =
		strcmp(status_value(row, "Replica_IO_Running", "Slave_IO_Running"), "Yes") == 0 &&
		channel->is_applying && channel->received.file != 0;
	channel->filter =
		(ReplicaFilter){.do_databases = status_value(row, "Replicate_Do_DB", NULL),
						.ignore_databases = status_value(row, "Replicate_Ignore_DB", NULL),
						.do_tables = status_value(row, "Replicate_Do_Table", NULL),
						.ignore_tables = status_value(row, "Replicate_Ignore_Table", NULL),
						.do_patterns = status_value(row, "Replicate_Wild_Do_Table", NULL),
						.ignore_patterns = status_value(row, "Replicate_Wild_Ignore_Table", NULL),
						.rewrites = status_value(row, "Replicate_Rewrite_DB", NULL),
						.origins = origin_setting(row),
						.folds_databases = server->folds_table_names,
						.folds_tables = server->folds_table_names || server->mariadb};
	return channel;
}

/* Returns false if the account lacks the privilege. */
static bool
read_channels(Connection *connection, List **channels)
{
	const ServerInfo *server = connection_server(connection);
	const ResultSet *result = connection_try_query(
		connection, server->mariadb ? "SHOW ALL SLAVES STATUS"
									: psprintf("SHOW %s STATUS", replica_keyword(server)));
	const Failure *failure = connection_failure(connection);

	if (result == NULL && failure->code != ERROR_NEEDS_PRIVILEGE)
		connection_raise(connection, failure, "read MySQL's replication status");
	for (int number = 0; result != NULL && number < result->nrows; number++)
		*channels = lappend(*channels, read_channel(&(StatusRow){connection, result, number}));
	return result != NULL;
}

static bool
is_true(const char *value)
{
	return value != NULL && strcmp(value, "1") == 0;
}

/*
 * gtid_slave_pos moves even without MASTER_USE_GTID.  CHANGE MASTER sets the heartbeat period, but
 * so does RESET SLAVE on any server.  Either sign counts fully only while the server has taken no
 * later write of its own, or refuses them.
 */
static ReplicaSign
read_sign(Connection *connection, const ReplicaStatus *status)
{
	const ResultSet *nonzero =
		connection_query(connection, "SHOW GLOBAL STATUS WHERE Variable_name IN ('Slaves_running',"
									 " 'Slave_heartbeat_period') AND Value NOT IN ('0', '0.000')");

	if (result_lists(nonzero, "Slaves_running"))
		return SIGN_APPLYING;
	if (status->applied_mark[0] == '\0' && nonzero->nrows == 0)
		return SIGN_NONE;
	if (status->is_read_only ||
		is_true(result_cell(
			connection_query(connection, "SELECT @@gtid_current_pos = @@gtid_slave_pos"), 0, 0)))
		return SIGN_IDLE;
	return SIGN_ONCE;
}

static const char *
applied_positions(List *channels)
{
	StringInfoData text;
	ListCell *cell;

	initStringInfo(&text);
	foreach(cell, channels)
	{
		PrimaryPosition applied = ((const ReplicaChannel *) lfirst(cell))->applied;

		if (applied.file != 0)
			appendStringInfo(&text, UINT64_FORMAT ":" UINT64_FORMAT ",", applied.file,
							 applied.offset);
	}
	return text.data;
}

ReplicaStatus
replica_read_status(Connection *connection, bool was_denied)
{
	const ServerInfo *server = connection_server(connection);
	bool has_new_names = !server->mariadb && server->version >= FIRST_MYSQL_WITH_REPLICA_VARIABLES;
	const ResultSet *settings = connection_query(
		connection, psprintf("SELECT CONCAT(@@read_only) NOT IN ('0', 'OFF'), @@log_%s_updates, %s",
							 has_new_names ? "replica" : "slave",
							 server->mariadb ? "@@gtid_slave_pos, 1"
											 : MYSQL_FOREIGN_GTIDS ", @@gtid_mode = 'ON'"));
	const char *gtids = result_cell(settings, 0, 2);
	ReplicaStatus status = {.is_read_only = is_true(result_cell(settings, 0, 0)),
							.logs_updates = is_true(result_cell(settings, 0, 1)),
							.has_gtids = is_true(result_cell(settings, 0, 3)),
							.applied_mark = gtids != NULL ? gtids : ""};

	status.is_denied = was_denied || !read_channels(connection, &status.channels);
	if (status.is_denied && server->mariadb)
		status.sign = read_sign(connection, &status);
	if (!status.has_gtids)
		status.applied_mark = applied_positions(status.channels);
	return status;
}

ReplicaStatus
replica_inspect(Connection *connection, const StreamConfig *config)
{
	ReplicaStatus status = replica_read_status(connection, false);
	const char *database = url_parse(config->url)->database;

	status.allows_filters = config->options.allow_replica_filters;
	if (status.allows_filters)
		status.channels = replica_channels_into(
			status.channels, text_from_utf8(database, (int) strlen(database)), NULL);
	return status;
}

List *
replica_channels_into(List *channels, const char *database, const char *table)
{
	List *passing = NIL;
	ListCell *cell;

	foreach(cell, channels)
	{
		ReplicaChannel *channel = lfirst(cell);

		if (replica_filter_refusal(&channel->filter, database, table) == NULL)
			passing = lappend(passing, channel);
	}
	return passing;
}

/* Nothing tells which primary a table comes from, so one channel that passes it is enough. */
const char *
replica_refusal(List *channels, const char *database, const char *table)
{
	const char *setting = NULL;
	ListCell *cell;

	foreach(cell, channels)
	{
		const ReplicaFilter *filter = &((const ReplicaChannel *) lfirst(cell))->filter;

		setting = replica_filter_refusal(filter, database, table);
		if (setting == NULL && filter->origins[0] == '\0')
			return NULL;
		if (setting == NULL)
			setting = filter->origins;
	}
	return setting;
}

void
replica_lacks_logging(const ReplicaStatus *status, const ServerInfo *server, List **problems)
{
	const char *grant =
		psprintf(" If it replicates only other databases, let the account see that: %s",
				 replica_grant(server));

	problem_error(
		problems, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "log_slave_updates",
		psprintf("Restart it with log_slave_updates, or stream from its primary. If it "
				 "is the primary now, remove its channels with STOP %1$s; RESET %1$s ALL.%2$s",
				 replica_keyword(server), status->is_denied ? grant : ""),
		"the MySQL server is a replica that does not log what it applies");
}

void
replica_check_table(const ReplicaStatus *status, const char *database, const char *table,
					List **problems)
{
	const char *setting = replica_refusal(status->channels, database, table);

	if (setting != NULL && !status->allows_filters)
		problem_error(problems, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, setting,
					  "Stream from its primary. Or change the filter, and bring the replica's rows "
					  "up to date. If this server has all changes anyway, because they are written "
					  "there, set the option allow_replica_filters.",
					  "the MySQL server is a replica whose %s keeps out %s", setting,
					  table != NULL ? psprintf("table %s.%s", database, table)
									: psprintf("database \"%s\"", database));
}
