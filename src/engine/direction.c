/*
 * direction.c
 *		The directions that this process's libraries have registered.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "core/spelling.h"
#include "engine/direction.h"

/* Like a hook, this is set as libraries are loaded. */
static List *directions;

void
direction_register(const Direction *direction)
{
	MemoryContext caller;

	Assert(direction->url && direction->rules && direction->source && direction->sink);
	if (direction_lookup(direction->name) != NULL)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
				errmsg("direction \"%s\" is registered twice", direction->name));
	caller = MemoryContextSwitchTo(TopMemoryContext);
	directions = lappend(directions, unconstify(Direction *, direction));
	MemoryContextSwitchTo(caller);
}

List *
direction_list(void)
{
	return directions;
}

const Direction *
direction_lookup(const char *text)
{
	const char *name = spelling_keyword(text);
	ListCell *cell;

	foreach(cell, directions)
		if (strcmp(((const Direction *) lfirst(cell))->name, name) == 0)
			return lfirst(cell);
	return NULL;
}

const Direction *
direction_find(const char *text)
{
	const Direction *direction = direction_lookup(text);
	const char *names = NULL;
	ListCell *cell;

	if (direction != NULL)
		return direction;
	foreach(cell, directions)
		names = psprintf("%s%s'%s'", names ? names : "", names ? " or " : "",
						 ((const Direction *) lfirst(cell))->name);
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("unknown direction \"%s\"", spelling_excerpt(text)),
			errhint("Give direction => %s.", names));
}
