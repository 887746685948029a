/*
 * watermark.h
 *		The stream's row at the target, which says how far the target has got.
 */
#ifndef CDC_WATERMARK_H
#define CDC_WATERMARK_H

#include "access/xlogdefs.h"

#include "engine/checkpoint.h"
#include "to_mysql/target/writer.h"

typedef struct Watermark
{
	Checkpoint checkpoint;
	XLogRecPtr data_lsn; /* the target shows nothing that the source wrote after this */
} Watermark;

/*
 * Takes the stream, when owner.h allows that, and returns where to go on from.  Throws if
 * the slot, confirmed up to slot_lsn, cannot go on from there without a gap.  Sets *fresh if this
 * begins a generation, which the next commit then records.
 */
extern Watermark watermark_claim(XLogRecPtr slot_lsn, bool *fresh);

/* Whether the tables' stored shapes were read before pg_upgrade made the catalogs anew. */
extern bool watermark_follows_upgrade(void);

/*
 * The statement that moves the watermark, for the next commit in order.  It matches no row unless
 * the commit before it took place and no other worker has claimed the stream.
 */
extern void watermark_write(Writer *writer, const Watermark *watermark);

/* The number of the last commit that watermark_write was called for. */
extern int64 watermark_last_batch(void);

#endif
