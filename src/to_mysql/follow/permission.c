/*
 * permission.c
 *		Whether the bridge may run DDL on a target table, and how it asks the user to.
 */
#include "postgres.h"

#include "common/hashfn.h"

#include "engine/pipeline.h"
#include "engine/stream.h"
#include "mysql/quote.h"
#include "to_mysql/follow/permission.h"
#include "to_mysql/tables/table_target.h"
#include "to_mysql/tables/target_record.h"

bool
permission_to_alter(const Table *table, const TargetTable *target, ReshapeCause cause)
{
	return table_is_ours(table, target) &&
		   (cause != RESHAPE_DDL || !stream_config->options.stop_on_ddl);
}

/* With the position, because the same statement may be needed again later. */
static uint64
request_hash(const char *statement)
{
	return hash_bytes_extended((const unsigned char *) statement, (int) strlen(statement),
							   pipeline_position()->lsn + pipeline_position()->ordinal);
}

bool
permission_was_asked(const Table *table, const char *statement)
{
	return table->announced == request_hash(statement);
}

void
permission_ask(Table *table, const char *statement, const char *why_copy)
{
	permission_ask_as(table, statement ? statement : "", statement, why_copy);
}

void
permission_ask_as(Table *table, const char *request, const char *statement, const char *why_copy)
{
	const char *next =
		why_copy ? stream_call("resync", table->shape->name) : stream_call("start_stream", NULL);
	const char *obstacle = table_is_ours(table, table_inspect(table))
							   ? "on_ddl is stop"
							   : "the bridge does not alter a target table that it did not create";

	table->announced = request_hash(request);
	table_changed(&table->base);
	batcher_drain();
	target_record_suspend(table);
	status_blame_table(table->base.id);
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("the schema of table %s changed at %X/%X%s%s, and %s", table->shape->name,
				   LSN_FORMAT_ARGS(pipeline_position()->lsn),
				   why_copy ? " so that it needs a fresh copy, because " : "",
				   why_copy ? why_copy : "", obstacle),
			statement
				? errhint("Run this on MySQL: %s; then here: %s", string_from_utf8(statement), next)
				: errhint("Copy the table again: %s", next));
}
