/*
 * reader.h
 *		Holds the slot, and feeds WAL to the decoder without ever blocking on it.
 */
#ifndef CDC_READER_H
#define CDC_READER_H

#include "replication/output_plugin.h"

/* Acquires the slot and returns how far it is confirmed.  Throws if it is lost. */
extern XLogRecPtr reader_acquire_slot(void);

/* From here on, the process may neither read nor write user tables. */
extern void reader_start(XLogRecPtr start_lsn, const OutputPluginCallbacks *callbacks);

/*
 * Decodes a bounded number of records, and none once it has got to stop_lsn.  Returns false if
 * there is nothing more to read just now.
 */
extern bool reader_decode(XLogRecPtr stop_lsn);

/* Every transaction whose commit record starts before this has been decoded. */
extern XLogRecPtr reader_position(void);

/* Whether reader_decode would find something new, and else how soon to look again, in ms. */
extern bool reader_has_input(void);
extern long reader_timeout(void);

/* Whether all that is flushed is decoded, but for a last record that is flushed in part. */
extern bool reader_is_caught_up(void);

/* Lets the slot go of WAL that the target has had for a few seconds. */
extern void reader_confirm(XLogRecPtr applied_lsn);

/*
 * Between source transactions: opens and closes a transaction in which the catalogs read as they
 * were at the reader's position.  What is allocated in between is freed.
 */
extern bool reader_can_open_catalogs(void);
extern void reader_open_catalogs(void);
extern void reader_close_catalogs(void);

#endif
