/*
 * overlay.h
 *		Puts a chunk's rows into the pipeline, as they are at this point of the stream.
 */
#ifndef CDC_OVERLAY_H
#define CDC_OVERLAY_H

#include "to_mysql/copy/chunk.h"
#include "to_mysql/tables/table.h"

/*
 * With the catalogs open, the table bound, and decoding past the chunk's position.  with_rereads: a
 * key may be in the chunk twice.
 */
extern void overlay_add_chunk(Table *table, const Chunk *chunk, bool with_rereads);

#endif
