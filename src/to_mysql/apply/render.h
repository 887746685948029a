/*
 * render.h
 *		Turns changes and net rows into MySQL statements.
 */
#ifndef CDC_RENDER_H
#define CDC_RENDER_H

#include "core/batch.h"
#include "to_mysql/target/writer.h"
#include "to_mysql/values/binding.h"

/* Every Sink in this direction is one of these. */
typedef struct TargetSink
{
	Sink sink;
	const Binding *binding;
	bool check_foreign_keys;
	char *column_list; /* "`a`,`b`" */
	char *upsert_clause; /* NULL where an upsert could hit another row */
} TargetSink;

/* In the current memory context. */
extern TargetSink *render_create_sink(const Binding *binding, bool check_foreign_keys);

/* A merged batch: what may run beside earlier batches, and what must wait for them. */
extern void render_batch(const Batch *batch, Writer *early, Writer *late);

/* Changes one by one, so that a statement fails only if one of its changes does. */
extern void render_changes(const Change *const *changes, int count, Writer *writer);

#endif
