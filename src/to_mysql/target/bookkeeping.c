/*
 * bookkeeping.c
 *		Creates, upgrades and removes the bridge's own tables and rows at the target.
 *
 * The format version belongs to a stream, not to the tables, which streams of several releases may
 * share.  So an upgrade step may add a table, or a column with a default, and may rewrite the rows
 * of its own stream, and nothing else.  A step is recorded once it is complete.  After a crash it
 * runs again, so it must be repeatable.  A new stream starts at version 1 and takes the same steps.
 */
#include "postgres.h"

#include "core/text.h"
#include "mysql/quote.h"
#include "to_mysql/target/bookkeeping.h"
#include "to_mysql/target/sessions.h"

#define STREAM_ID "stream_id CHAR(16) CHARACTER SET ascii COLLATE ascii_bin NOT NULL"
#define CLAIM "claim CHAR(36) CHARACTER SET ascii NOT NULL DEFAULT ''"
#define COUNTER " BIGINT UNSIGNED NOT NULL DEFAULT 0"

static const struct
{
	const char *name;
	int since_version;
	const char *columns;
} tables[] = {
	{TABLE_TABLE, 1,
	 STREAM_ID ", relid INT UNSIGNED NOT NULL, shape LONGTEXT NOT NULL,"
			   " signature CHAR(64) NOT NULL,"
			   " progress LONGTEXT NOT NULL, PRIMARY KEY (stream_id, relid)"},
	{REJECTED_TABLE, 1,
	 "id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY, " STREAM_ID
	 ", body LONGTEXT NOT NULL, KEY (stream_id, id)"},
	{SYNCPOINT_TABLE, 1,
	 STREAM_ID ", scheduled_at DATETIME(6) NOT NULL, source_lsn VARCHAR(17) NOT NULL,"
			   " target_position LONGTEXT, copy_complete BOOL NOT NULL,"
			   " created_at DATETIME(6) NOT NULL, batch" COUNTER ","
			   " PRIMARY KEY (stream_id, scheduled_at), KEY (stream_id, batch)"},
	{STREAM_TABLE, 1,
	 STREAM_ID " PRIMARY KEY, format_version INT NOT NULL, name TEXT NOT NULL,"
			   " generation" COUNTER ", system_id" COUNTER ", timeline" COUNTER
			   ", timeline_start" COUNTER ", " CLAIM ", epoch" COUNTER ", batch" COUNTER
			   ", lsn" COUNTER ", ordinal" COUNTER ", data_lsn" COUNTER ", stream_time" COUNTER
			   ", last_syncpoint" COUNTER ", suppressing" COUNTER ", suppressed" COUNTER
			   ", capped" COUNTER ", sealed" COUNTER},
	{OWNER_TABLE, 1,
	 STREAM_ID " PRIMARY KEY, epoch" COUNTER ", " CLAIM ", server TEXT NOT NULL,"
			   " read_lsn" COUNTER ", checked_in_at DATETIME(6) NOT NULL,"
			   " checkin_interval" COUNTER},
	{DEFINITION_TABLE, 2,
	 STREAM_ID ", relid INT UNSIGNED NOT NULL, summary LONGTEXT NOT NULL,"
			   " column_types LONGTEXT NOT NULL, PRIMARY KEY (stream_id, relid)"},
};

static void add_definitions(void);

static const struct
{
	int version; /* that the step leads to */
	void (*run)(void);
} upgrade_steps[] = {{2, add_definitions}};

#define FORMAT_VERSION (upgrade_steps[lengthof(upgrade_steps) - 1].version)

char *
bookkeeping_sealed_query(const StreamConfig *config)
{
	return psprintf("SELECT 1 FROM " STREAM_TABLE
					" WHERE stream_id = '%s' AND sealed = " INT64_FORMAT,
					config->id, config->generation);
}

static void
create_missing_tables(int version)
{
	const ResultSet *present = target_query("SHOW TABLES LIKE '_cdc_bridge_%'");

	/* MySQL would write even a CREATE that does nothing to its binlog, and sync that. */
	for (size_t i = 0; i < lengthof(tables); i++)
		if (tables[i].since_version <= version && !result_lists(present, tables[i].name))
			target_query(
				psprintf("CREATE TABLE IF NOT EXISTS %s (%s) ENGINE=InnoDB CHARSET=utf8mb4",
						 tables[i].name, tables[i].columns));
}

/* The worker records the definition of each table for which it finds none. */
static void
add_definitions(void)
{
	create_missing_tables(2);
}

/* Throws if this release does not know the stream's version. */
static int
stored_version(void)
{
	const ResultSet *row = target_query(psprintf(
		"SELECT format_version FROM " STREAM_TABLE " WHERE stream_id = '%s'", stream_config->id));
	const char *cell = row->nrows > 0 ? result_cell(row, 0, 0) : NULL;
	int64 version = cell != NULL ? strtoi64(cell, NULL, 10) : FIRST_FORMAT_VERSION;

	if (version < FIRST_FORMAT_VERSION || version > FORMAT_VERSION)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("the target's bookkeeping has format version %s, but this release knows "
					   "only versions %d to %d",
					   cell, FIRST_FORMAT_VERSION, FORMAT_VERSION),
				errhint("Install the release of cdc_bridge that last ran this stream."));
	return (int) version;
}

void
bookkeeping_upgrade(void)
{
	int version = stored_version();

	create_missing_tables(version);
	for (size_t i = 0; i < lengthof(upgrade_steps); i++)
	{
		if (upgrade_steps[i].version <= version)
			continue;
		upgrade_steps[i].run();
		if (target_query(psprintf("UPDATE " STREAM_TABLE " SET format_version = %d"
								  " WHERE stream_id = '%s' AND epoch = " INT64_FORMAT,
								  upgrade_steps[i].version, stream_config->id, stream_status.epoch))
				->matched_rows != 1)
			sessions_refuse_replaced();
	}
}

void
bookkeeping_prepare(void)
{
	create_missing_tables(FIRST_FORMAT_VERSION);
	(void) stored_version();
	if (target_query(bookkeeping_sealed_query(stream_config))->nrows > 0)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("a cutover was interrupted, and the target takes no more changes"),
				errhint("Finish it: %s Or go back to streaming: %s", stream_call("cutover", NULL),
						stream_call("resync", NULL)));
}

bool
bookkeeping_is_scratch(const char *stream_id, const char *name)
{
	const char *shadow = psprintf(SHADOW_PREFIX "%s_", stream_id);
	const char *replaced = psprintf(REPLACED_PREFIX "%s_", stream_id);

	return starts_with(name, shadow) || starts_with(name, replaced);
}

/* Stops at the first failure, which stays the connection's. */
static void
remove_traces(Connection *connection, const StreamConfig *config)
{
	const ResultSet *names = connection_try_query(connection, "SHOW TABLES");

	for (int row = 0; names != NULL && row < names->nrows; row++)
	{
		const char *name = result_cell(names, row, 0);

		if (bookkeeping_is_scratch(config->id, name) &&
			!connection_try_query(connection, psprintf("DROP TABLE %s", quoted_name(name))))
			return;
	}
	for (size_t i = 0; names != NULL && i < lengthof(tables); i++)
		if (result_lists(names, tables[i].name) &&
			!connection_try_query(connection, psprintf("DELETE FROM %s WHERE stream_id = '%s'",
													   tables[i].name, config->id)))
			return;
}

static void
drop_tables_if_unused(Connection *connection)
{
	const ResultSet *others = connection_try_query(connection, "SELECT 1 FROM " STREAM_TABLE);

	for (size_t i = 0; others != NULL && others->nrows == 0 && i < lengthof(tables); i++)
		if (!connection_try_query(connection, psprintf("DROP TABLE IF EXISTS %s", tables[i].name)))
			return;
}

void
bookkeeping_remove(Connection *connection, const StreamConfig *config)
{
	remove_traces(connection, config);
	if (config->is_cut_over && connection_failure(connection) == NULL)
		drop_tables_if_unused(connection);
}
