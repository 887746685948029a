/*
 * source.h
 *		The worker's own session at MySQL, and what it knows of the binlog's end.
 */
#ifndef CDC_FROM_MYSQL_SOURCE_H
#define CDC_FROM_MYSQL_SOURCE_H

#include "datatype/timestamp.h"

#include "from_mysql/source/server.h"
#include "from_mysql/tables/scope.h"

typedef struct SourceEnd
{
	XLogRecPtr lsn;
	TimestampTz asked_at; /* all that was committed by then, at a primary too, lies before lsn */
	char *gtids; /* some or all of those before it */
} SourceEnd;

extern const Scope *source_scope;
extern SourceEnd source_end;

extern void source_start(const Scope *scope);

/* The same in an ordinary session, for as long as the current memory context lasts. */
extern void source_visit(const Scope *scope);

extern Connection *source_control(void);

/* The scope's URL, by which only the control session's server can be reached. */
extern const MysqlUrl *source_url(void);
extern const ServerInfo *source_server(void);

/* One more session, which lives until it is closed. */
extern Connection *source_connect(void);

/* Both update source_end: the first now, the second if a second has passed.  */
extern XLogRecPtr source_ask_end(void);
extern void source_poll(void);

/* What the stream calls itself as a replica. */
extern uint32 source_replica_id(const StreamConfig *config);

#endif
