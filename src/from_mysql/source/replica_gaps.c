/*
 * replica_gaps.c
 *		Finds the tables whose changes get lost between a primary and the source's binlog.
 *
 * Without log_slave_updates, all that a channel applies is lost.  A channel that only exists, as on
 * a promoted server or one that is prepared for a failback, loses nothing.
 *
 * A table that the filters keep out is either stale, or written at this server, which may be the
 * primary of one database and a replica of another.  The server does not tell which.  So a new
 * stream is refused until the user says it, by an option.  A running stream goes by what it has
 * seen: a table is stale if it came through a channel before, if the stream has only just moved to
 * this server, or if the channels are new and read_only lets nobody write it.  Otherwise it is
 * taken to be written here, as it has been so far.
 */
#include "postgres.h"

#include "core/problem.h"
#include "engine/stream.h"
#include "from_mysql/apply/binlog_batches.h"
#include "from_mysql/source/replica_gaps.h"
#include "from_mysql/source/source.h"
#include "from_mysql/tables/lifecycle.h"

typedef struct ReplicaInspection
{
	const ReplicaStatus *status;
	List *earlier; /* of ReplicaChannel, with only the filters that were last accepted */
	bool is_new_server;
	bool has_applied_unlogged; /* since the last inspection */
	bool is_losing_changes; /* a channel is applying what is not logged */
	List *problems;
	List *tolerated; /* the Problems of tables that are taken to be written at this server */
} ReplicaInspection;

static char *
describe_channels(const ReplicaStatus *status, const char *server)
{
	StringInfoData json;
	ListCell *cell;

	initStringInfo(&json);
	json_open(&json, NULL, '{');
	json_put_string(&json, "server", server);
	json_open(&json, "filters", '[');
	foreach(cell, status->channels)
		replica_filter_put(&json, &((const ReplicaChannel *) lfirst(cell))->filter);
	json_close(&json, ']');
	json_close(&json, '}');
	return json.data;
}

bool
replica_gaps_accepted(const ReplicaStatus *status, const char *server)
{
	const char *accepted = binlog_state()->channels;

	return accepted != NULL && strcmp(accepted, describe_channels(status, server)) == 0;
}

static void
recall_channels(ReplicaInspection *inspection, const char *server)
{
	JsonbContainer *json = json_parse(binlog_state()->channels);
	ListCell *cell;

	inspection->is_new_server = strcmp(json_get_string(json, "server"), server) != 0;
	foreach(cell, json_get_objects(json, "filters"))
	{
		ReplicaChannel *channel = palloc0(sizeof(ReplicaChannel));

		channel->filter = replica_filter_get(lfirst(cell));
		inspection->earlier = lappend(inspection->earlier, channel);
	}
}

/* A NULL table stands for the database.  Returns whether the table is stale. */
static bool
check_filters(ReplicaInspection *inspection, const char *database, const char *table)
{
	const ReplicaStatus *status = inspection->status;
	bool is_kept_out = replica_channels_into(status->channels, database, table) == NIL;
	bool is_stale;

	if (status->allows_filters || replica_refusal(status->channels, database, table) == NULL)
		return false;
	is_stale =
		inspection->is_new_server ||
		(inspection->earlier != NIL &&
		 replica_refusal(inspection->earlier, database, table) == NULL) ||
		(replica_channels_into(inspection->earlier, database, table) != NIL && is_kept_out) ||
		(inspection->earlier == NIL && status->is_read_only && is_kept_out);
	replica_check_table(status, database, table,
						is_stale ? &inspection->problems : &inspection->tolerated);
	return is_stale;
}

/* The same, for a server without log_slave_updates. */
static bool
check_logging(ReplicaInspection *inspection, const char *database, const char *table)
{
	const ReplicaStatus *status = inspection->status;
	List *known = list_concat_copy(status->channels, inspection->earlier);
	List *channels = replica_channels_into(known, database, table);
	bool is_applying = status->sign == SIGN_APPLYING;
	ListCell *cell;

	if (known != NIL && channels == NIL)
		return false;
	foreach(cell, status->logs_updates ? NIL : channels)
		is_applying |= ((const ReplicaChannel *) lfirst(cell))->is_applying;
	if (status->logs_updates || !is_applying)
		return inspection->has_applied_unlogged;
	if (!inspection->is_losing_changes)
		replica_lacks_logging(status, source_server(), &inspection->problems);
	inspection->is_losing_changes = true;

	/* The stored mark stays, so that a later worker will see whether anything was applied. */
	return !status->has_gtids;
}

/* Also commits the position. */
static void
restart_tables(List *tables)
{
	ListCell *cell;

	state_transaction_begin();
	foreach(cell, tables)
	{
		table_restart(lfirst(cell), "MySQL has been a replica whose binlog lacks its changes");
		tables_pause_after(foreach_current_index(cell) + 1);
	}
	state_transaction_commit();
	tables_report(true);
}

static List *
find_stale_tables(ReplicaInspection *inspection)
{
	List *stale = NIL;
	ListCell *cell;

	check_filters(inspection, source_scope->database, NULL);
	if (tables_all() == NIL)
		check_logging(inspection, source_scope->database, NULL);
	foreach(cell, tables_all())
	{
		const Definition *definition = ((const SourceTable *) lfirst(cell))->definition;
		const char *database = definition->database ? definition->database : source_scope->database;
		bool is_unlogged = check_logging(inspection, database, definition->name);

		if (check_filters(inspection, database, definition->name) || is_unlogged)
			stale = lappend(stale, lfirst(cell));
	}
	return stale;
}

static bool
store_text(char **field, const char *text)
{
	if (text == NULL ? *field == NULL : *field != NULL && strcmp(*field, text) == 0)
		return false;
	registry_set_text(field, text);
	batcher_request_commit();
	return true;
}

void
replica_gaps_check(const ReplicaStatus *status, const char *server)
{
	Position *position = binlog_state();
	bool has_read_server = strcmp(position->server, server) == 0;
	ReplicaInspection inspection = {.status = status, .is_new_server = !has_read_server};
	List *stale = NIL;

	inspection.has_applied_unlogged = position->unlogged_mark != NULL &&
									  status->applied_mark[0] != '\0' &&
									  strcmp(position->unlogged_mark, status->applied_mark) != 0;
	if (replica_has_primary(status) || inspection.has_applied_unlogged)
	{
		if (position->channels != NULL)
			recall_channels(&inspection, server);
		stale = find_stale_tables(&inspection);
	}
	if (inspection.is_losing_changes && position->unlogged_mark == NULL)
		registry_set_text(&position->unlogged_mark, "");
	if ((stale != NIL || inspection.is_losing_changes) && has_read_server)
		restart_tables(stale);
	problems_raise(inspection.problems);
	store_text(&position->unlogged_mark, status->logs_updates ? NULL : status->applied_mark);
	if (store_text(&position->channels, describe_channels(status, server)) &&
		inspection.tolerated != NIL)
	{
		const Problem *problem = linitial(inspection.tolerated);

		ereport(WARNING, errcode(problem->sqlstate), errmsg("%s", problem->message),
				errdetail("The stream goes on with what is written at that server."),
				errhint("%s", problem->hint));
	}
}
