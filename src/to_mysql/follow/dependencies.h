/*
 * dependencies.h
 *		The types that the stream's shapes depend on, whose changes do not invalidate the tables.
 */
#ifndef CDC_DEPENDENCIES_H
#define CDC_DEPENDENCIES_H

#include "to_mysql/schema/shape.h"

/* Notes the types of a shape that was just described.  They stay noted until the worker ends. */
extern void dependencies_add(const Shape *shape);

/* Neither reads the catalogs, so both are safe in an invalidation callback. */
extern bool dependencies_have_relation(Oid relid);
extern bool dependencies_have_type(uint32 syscache_hash);

#endif
