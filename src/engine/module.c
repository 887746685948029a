/*
 * module.c
 *		Takes a direction from another library.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "engine/module.h"

#define ENGINE_POINTER(name) &(name),

const Engine *
cdc_bridge_register_direction(const Direction *direction, const char *version)
{
	static const Engine engine = {ENGINE_EXPORTS(ENGINE_POINTER)};

	if (strcmp(version, CDC_BRIDGE_VERSION) != 0)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the module was built for cdc_bridge %s, but the library has version %s",
					   version, CDC_BRIDGE_VERSION));

	/* The background processes must have it too. */
	if (!process_shared_preload_libraries_in_progress)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the module of direction \"%s\" must be in shared_preload_libraries",
					   direction->name));
	direction_register(direction);
	return &engine;
}
