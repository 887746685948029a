/*
 * directions.c
 *		Finds a direction by its name.
 */
#include "postgres.h"

#include "core/spelling.h"
#include "from_mysql/from_mysql.h"
#include "runtime/directions.h"
#include "to_mysql/to_mysql.h"

static const Direction *const directions[] = {&to_mysql, &from_mysql};

const Direction *
direction_find(const char *text)
{
	const char *name = spelling_keyword(text);

	for (size_t i = 0; i < lengthof(directions); i++)
		if (strcmp(directions[i]->name, name) == 0)
			return directions[i];
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("unknown direction \"%s\"", spelling_excerpt(text)),
			errhint("Give direction => 'to_mysql' or 'from_mysql'."));
}
