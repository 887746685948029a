/*
 * observer.h
 *		The worker's part in verify.
 *
 * The requests, by kind:
 *
 * tables   {} is answered with {tables: [{relid}]}.
 * observe  {relid, server, session, repair} waits until the table streams, and starts noting its
 *          changes.  Answered with {shape, target}, or {} if it is not in the stream, or
 *          {elsewhere} if the caller's session is not on the server that the worker writes to.
 * reach    {lsn} is answered once the target has committed up to there.
 * changes  {} ends the notes.  Answered with {intact}, and a Note for each change since observe.
 * repair   {} and a Note for each row to write or remove; with {copy}, copies the table instead.
 *          Answered, once that is committed, with {left}: how many were passed over as stale.
 */
#ifndef CDC_OBSERVER_H
#define CDC_OBSERVER_H

#include "engine/call.h"
#include "model/change.h"

/* Followed by the old row and the new, each MAXALIGNed. */
typedef struct Note
{
	TransactionId xid;
	XLogRecPtr lsn;
	Size old_size;
	Size new_size;
} Note;

/* Either row may be NULL.  note_read gives the offset of the next. */
extern void note_write(StringInfo out, TransactionId xid, XLogRecPtr lsn, const Row *old,
					   const Row *new);
extern Size note_read(const char *notes, Size offset, const Note **note, const Row **old,
					  const Row **new);

/* Between source transactions. */
extern void observer_serve(Callee *callee);

/* Call for each change to a streaming table.  Cheap while nobody verifies. */
extern void observers_note(const Change *change, TransactionId xid);

#endif
