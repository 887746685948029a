/*
 * watch.h
 *		Asks MySQL, on a connection of its own, why one of our sessions is taking long.
 */
#ifndef CDC_MYSQL_WATCH_H
#define CDC_MYSQL_WATCH_H

#include "datatype/timestamp.h"

#include "mysql/url.h"

typedef enum Diagnosis
{
	DIAGNOSIS_UNKNOWN, /* no answer yet */
	DIAGNOSIS_WORKING, /* the statement runs, and waits for nobody */
	DIAGNOSIS_LOCKED, /* or held up in another way, such as by a full disk */
	DIAGNOSIS_UNREACHABLE /* MySQL does not answer, or the session is not running our statement */
} Diagnosis;

typedef struct Watch Watch;

/* Lives in the current memory context, and connects only when needed.  The URL must outlive it. */
extern Watch *watch_create(const MysqlUrl *url);

/*
 * Call repeatedly while the session is slow; never blocks or throws, and asks about once a second.
 * Gives the newest answer and its words for waiting_on, such as "lock at the target, held by
 * session 12 (app@10.0.0.7)" or "network: no answer from MySQL".  They hold no row values.
 */
extern Diagnosis watch_poll(Watch *watch, uint64 session_id, TimestampTz now, const char **words);

#endif
