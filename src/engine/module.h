/*
 * module.h
 *		How another library adds a direction, and calls the engine.
 *
 * This library hides its names, because PostgreSQL loads all extensions into one namespace.  So a
 * module gets the engine's functions as pointers.  docs/modules.md describes how to write one.
 */
#ifndef CDC_ENGINE_MODULE_H
#define CDC_ENGINE_MODULE_H

#include "fmgr.h"

#include "core/problem.h"
#include "core/query.h"
#include "engine/direction.h"
#include "engine/pipeline.h"
#include "engine/stream.h"
#include "engine/syncpoints.h"
#include "engine/tables.h"

/* Each name becomes a pointer to the function or variable, with its type. */
/* clang-format off */
#define ENGINE_EXPORTS(X) \
	X(catalog_execute) X(checkpoint_claim) X(checkpoint_open_ending) X(checkpoint_store) \
	X(config_find_table_rule) X(json_close) X(json_get_int) X(json_get_string) X(json_put_int) \
	X(json_put_string) X(pipeline_add) X(pipeline_advance) X(pipeline_begin) X(pipeline_end) \
	X(pipeline_position) X(pipeline_sleep) X(pipeline_start) X(pipeline_tick) X(problem_error) \
	X(problem_warning) X(report_add_column) X(rules_refuse_column) X(rules_refuse_table) \
	X(stream_config) X(stream_event) X(stream_skip_hint) X(stream_skips) X(stream_status) \
	X(syncpoints_before_transaction) X(table_set_stage) X(tables_add) X(tables_find) \
	X(tables_remove) X(tables_start)
/* clang-format on */

#define ENGINE_MEMBER(name) __typeof__(name) *(name);

typedef struct Engine
{
	ENGINE_EXPORTS(ENGINE_MEMBER)
} Engine;

extern PGDLLEXPORT const Engine *cdc_bridge_register_direction(const Direction *direction,
															   const char *version);

/* Call from the module's _PG_init.  Throws if the module was built for another release. */
static inline const Engine *
module_register(const Direction *direction)
{
	__typeof__(cdc_bridge_register_direction) *function =
		load_external_function("cdc_bridge", "cdc_bridge_register_direction", true, NULL);

	return function(direction, CDC_BRIDGE_VERSION);
}

#endif
