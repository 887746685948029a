/*
 * from_mysql.c
 *		The direction from MySQL into PostgreSQL, as the runtime and the SQL functions see it.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "core/origin_filter.h"
#include "from_mysql/from_mysql.h"
#include "from_mysql/source/heartbeat.h"
#include "from_mysql/source/server.h"
#include "from_mysql/tables/target.h"

#define ANSWER_TIMEOUT_MS 10000

/* A copy makes up for the changes before the worker's start; nothing else does. */
static void
begin(const StreamConfig *config)
{
	Connection *connection;
	Position position;
	StringInfoData ending;
	int64 epoch;

	if (config->options.copy)
		return;
	connection = connection_open(url_parse(config->url), 0, ANSWER_TIMEOUT_MS);
	epoch = position_claim(config->name, &position);
	binlog_start_at_end(connection, &position);
	connection_close(connection);
	position_open_ending(&ending, &position, epoch);
	gtid_set_free(&position.gtids);
	json_close(&ending, '}');
	position_store(config->name, ending.data);
}

static void
forget(const StreamConfig *config)
{
	target_forget(config);
	origin_drop_all(MyDatabaseId, config->id);
	if (config->options.heartbeat_interval > 0 && config->ownership.kinship == KIN_SELF)
		beat_forget(config);
}

const Direction from_mysql = {.name = "from_mysql",
							  .check = from_mysql_check,
							  .plan = from_mysql_plan,
							  .begin = begin,
							  .run = from_mysql_run,
							  .forget = forget,
							  .cutover = &from_mysql_cutover,
							  .verify = from_mysql_verify};
