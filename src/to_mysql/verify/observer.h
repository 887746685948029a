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

/* For changes and repairs, with each part MAXALIGNed.  note_read gives the offset of the next. */
extern void note_write(StringInfo out, const Change *change, TransactionId xid);
extern Size note_read(const char *notes, Size offset, Change *change, TransactionId *xid);

extern const ObserverMethods wal_observer;

/* Call for each change to a streaming table.  Cheap while nobody verifies. */
extern void observers_note(const Change *change, TransactionId xid);

#endif
