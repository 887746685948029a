/*
 * hint.h
 *		The statements that get a stream past a column or a value that does not fit.
 */
#ifndef CDC_HINT_H
#define CDC_HINT_H

#include "mysql/column_type.h"
#include "to_mysql/values/binding.h"

/* A MySQL name, quoted, in the database's encoding. */
extern char *hint_name(const char *name);

/* The type as a column's definition has it. */
extern char *hint_type(const ColumnType *type, const char *collation);

/*
 * "ALTER TABLE `t` MODIFY `c` type ...;" for a bound column, with a collation that merges nothing.
 * A column that MySQL may be unable to convert is dropped and added instead.
 */
extern char *hint_modify(const Binding *binding, int column, const ColumnType *type);

/* "SELECT cdc_bridge.set_column('s', 'public.t', 'c', argument => 'value');" */
extern char *hint_set_column(const Binding *binding, int column, const char *argument,
							 const char *value);

/* For an unfit value, which may be NULL.  has_nearest says whether the column has a value near it.
 */
extern char *hint_for_unfit(const Binding *binding, int column, const Datum *value,
							bool has_nearest);

#endif
