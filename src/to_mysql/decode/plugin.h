/*
 * plugin.h
 *		The cdc_bridge output plugin.
 */
#ifndef CDC_PLUGIN_H
#define CDC_PLUGIN_H

#include "replication/output_plugin.h"

/* In this process, the plugin hands changes to these callbacks instead of printing them. */
extern void plugin_decode_in_process(const OutputPluginCallbacks *callbacks);

#endif
