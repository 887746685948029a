/*
 * observer.h
 *		The worker's part in verify: it stands still at a snapshot's place in the binlog.
 *
 * Requests, each with "kind":
 *
 * tables   -> {numbers: [{number}]}
 * hold     {number} -> {definition, target, lsn, server}, or {} if there is no such table.  Once no
 *          copy is under way, the stream stops where it is.
 * advance  {low, high, counted_until, in_doubt, is_exact} -> {is_usable}, and as bytes the rows
 *          whose keys changed in between.  The stream has committed up to high, and stays there.
 * release  -> {was_held}
 * repair   {number} -> {}.  The table is set to be copied afresh.
 */
#ifndef CDC_FROM_MYSQL_OBSERVER_H
#define CDC_FROM_MYSQL_OBSERVER_H

#include "engine/call.h"

/* Between groups. */
extern void binlog_observer_serve(Callee *callee);

/* The position that reading must not pass, and the copy must wait; invalid if there is none. */
extern XLogRecPtr binlog_observer_limit(void);

#endif
