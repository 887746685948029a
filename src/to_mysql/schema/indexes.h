/*
 * indexes.h
 *		The names of the indexes that the bridge makes at the target.
 */
#ifndef CDC_INDEXES_H
#define CDC_INDEXES_H

#include "to_mysql/schema/shape.h"

/* InnoDB's limit, with the primary key. */
#define MAX_INDEXES 64

/* The stems of the indexes that the source lacks, and only the stream needs. */
#define ROW_LOOKUP_INDEX "row_lookup"
#define PARTITION_INDEX "partition"

extern bool index_is_ours(const char *name);

/* The name of one of the bridge's, without its mark. */
extern char *index_stem(const char *name);

/* Whether both are the bridge's, and have the same columns and prefixes. */
extern bool index_is_same(const char *name, const char *other);

/* The shape's index that is the same as the named one, or NULL. */
extern const ShapeIndex *index_in_shape(const Shape *shape, const char *name);

#endif
