/*
 * render.h
 *		Chooses the kind of statement for each change or net row, and their order.
 */
#ifndef CDC_RENDER_H
#define CDC_RENDER_H

#include "engine/batch.h"
#include "to_mysql/apply/run.h"

/* A merged batch: what may run beside earlier batches, and what must wait for them. */
extern void render_batch(const Batch *batch, Writer *early, Writer *late);

/* Changes one by one, so that a statement fails only if one of its changes does. */
extern void render_changes(const Change *const *changes, int count, Writer *writer);

#endif
