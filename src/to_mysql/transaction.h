/*
 * transaction.h
 *		Takes decoded transactions into the pipeline.
 */
#ifndef CDC_TRANSACTION_H
#define CDC_TRANSACTION_H

#include "replication/output_plugin.h"

extern const OutputPluginCallbacks transaction_callbacks;

/* Once there is a session at the target. */
extern void transaction_start(void);

#endif
