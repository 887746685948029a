/*
 * observer.h
 *		The worker's part in verify: it notes a table's changes, and writes repairs.
 */
#ifndef CDC_TO_MYSQL_OBSERVER_H
#define CDC_TO_MYSQL_OBSERVER_H

#include "mb/pg_wchar.h"

#include "engine/observer.h"
#include "model/change.h"

typedef struct WalDescription
{
	char target[64 * MAX_MULTIBYTE_CHAR_LEN + 1]; /* the table's name at MySQL */
	char shape_json[FLEXIBLE_ARRAY_MEMBER];
} WalDescription;

/* A change that was observed, or a repair.  The old row and the new follow, each MAXALIGNed. */
typedef struct ChangeNote
{
	TransactionId xid;
	XLogRecPtr lsn;
	Size old_size;
	Size new_size;
} ChangeNote;

/* Either row may be NULL.  note_read gives the offset of the next. */
extern void note_write(StringInfo out, TransactionId xid, XLogRecPtr lsn, const Row *old,
					   const Row *new);
extern Size note_read(const char *notes, Size offset, const ChangeNote **note, const Row **old,
					  const Row **new);

extern const ObserverMethods wal_observer;

/* Call for each change to a streaming table.  Cheap while nobody verifies. */
extern void observers_note(const Change *change, TransactionId xid);

#endif
