/*
 * check.h
 *		The check of a stream into MySQL, and its parts, which append their findings to problems.
 */
#ifndef CDC_CHECK_H
#define CDC_CHECK_H

#include "model/config.h"
#include "mysql/connection.h"

/*
 * Every Problem with the tables and the target; changes nothing.  Not reaching MySQL is one more
 * Problem.
 */
extern List *to_mysql_check(const StreamConfig *config);

/* The Shapes of the tables that the stream would take now, leaving out those that it cannot. */
extern List *to_mysql_plan(const StreamConfig *config);

/* Patterns and publication.  Returns whether the stream's tables can be listed. */
extern bool check_selection(const StreamConfig *config, List **problems);

/* That each Shape's updates and deletes log what the stream needs of the old row. */
extern void check_identities(List *shapes, List **problems);

/* Settings and privileges.  Returns whether the tables there can be looked at. */
extern bool check_server(Connection *connection, const MysqlUrl *url, List *shapes,
						 List **problems);

/* What stands at the target under each Shape's name. */
extern void check_target_tables(const StreamConfig *config, Connection *connection,
								const MysqlUrl *url, List *shapes, List **problems);

/* That no two Shapes have the same target. */
extern void check_target_names(const StreamConfig *config, List *shapes, const ServerInfo *server,
							   List **problems);

#endif
