/*
 * key_text.h
 *		A key as text that can be stored at the target: {"index": oid, "key": ["text", ...]}.
 */
#ifndef CDC_KEY_TEXT_H
#define CDC_KEY_TEXT_H

#include "executor/tuptable.h"
#include "nodes/pg_list.h"
#include "utils/jsonb.h"

/* index is what a cursor was read by, and InvalidOid for a key by itself. */
extern char *key_text_write(const Datum *values, const Oid *types, int count, Oid index);
extern char *key_text_of_slot(TupleTableSlot *slot, List *attnums, Oid index);

/* Returns an array like a tuple's, in which the key's attributes are set. */
extern Datum *key_text_read(JsonbContainer *text, TupleDesc descriptor, List *attnums);

#endif
