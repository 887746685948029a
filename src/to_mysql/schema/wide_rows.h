/*
 * wide_rows.h
 *		Tables with so many columns that some of their rows would not fit an InnoDB page.
 */
#ifndef CDC_WIDE_ROWS_H
#define CDC_WIDE_ROWS_H

#include "mysql/connection.h"
#include "to_mysql/schema/shape.h"

/* Appends a warning if the table is such a one. */
extern void wide_rows_warn(const Shape *shape, List **problems);

/* If it is, lets the session create and alter it, or else appends a Problem. */
extern void wide_rows_allow(Connection *connection, const Shape *shape, List **problems);

#endif
