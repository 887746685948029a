/*
 * catalog.h
 *		Access to the extension's own tables.
 */
#ifndef CDC_CATALOG_H
#define CDC_CATALOG_H

#include "core/config.h"

/* Inside a transaction; into the current memory context.  NULL if there is no such stream. */
extern StreamConfig *catalog_load_config(const char *stream_name);

#endif
