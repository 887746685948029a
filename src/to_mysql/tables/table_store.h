/*
 * table_store.h
 *		Keeps the tables' state at the target.
 */
#ifndef CDC_TABLE_STORE_H
#define CDC_TABLE_STORE_H

#include "to_mysql/target/writer.h"

/* Creates a Table for each that the target has stored.  Throws on a damaged one, unless fresh. */
extern void table_store_load(bool fresh);

/* The statements that store what has changed. */
extern void table_store_write(Writer *writer);

#endif
