/*
 * transaction.h
 *		Takes decoded transactions into the pipeline.
 */
#ifndef CDC_TRANSACTION_H
#define CDC_TRANSACTION_H

#include "replication/output_plugin.h"

extern const OutputPluginCallbacks transaction_callbacks;

#endif
