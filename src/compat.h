/*
 * compat.h
 *		Every difference between the supported PostgreSQL versions, 15 to 18.
 */
#ifndef CDC_COMPAT_H
#define CDC_COMPAT_H

#if PG_VERSION_NUM < 150000
#error "cdc_bridge needs PostgreSQL 15 or later"
#endif

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

/* Processes and shared memory */

/* Catalogs */

/* Values */

/* Decoding and scans */

#endif
