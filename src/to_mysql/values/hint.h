/*
 * hint.h
 *		The statements that get a stream past a column or a value that does not fit.
 */
#ifndef CDC_HINT_H
#define CDC_HINT_H

#include "mysql/column_type.h"
#include "to_mysql/values/bound_table.h"

/* A MySQL name, quoted, in the database's encoding. */
extern char *hint_name(const char *name);

/* The type as a column's definition has it. */
extern char *hint_type(const ColumnType *type, const char *collation);

/* "name_old", then "name_old2" and so on, within MySQL's limit. */
extern char *hint_old_name(const char *name, int number);

/*
 * Each returns an ALTER TABLE that keeps the column's values and attributes.  The first gives a
 * bound column a collation that merges nothing.  The second is for one that can take no value of
 * the source's: it stays under another name, beside a new one.
 */
extern char *hint_exact_collation(const Binding *binding, int column);
extern char *hint_replace_column(const Binding *binding, int column, const TargetTable *target);
extern char *hint_allow_null(const TargetTable *target, const TargetColumn *column);

/* "SELECT cdc_bridge.set_column('s', 'public.t', 'c', argument => 'value');" */
extern char *hint_set_column(const Binding *binding, int column, const char *argument,
							 const char *value);

/* For an unfit value, which may be NULL.  has_nearest says whether the column has a value near it.
 */
extern char *hint_for_unfit(const Binding *binding, int column, const Datum *value,
							bool has_nearest);

#endif
