/*
 * directions.h
 *		The directions that a stream can have.
 */
#ifndef CDC_DIRECTIONS_H
#define CDC_DIRECTIONS_H

#include "engine/direction.h"

/* Takes the name in any spelling.  Throws if there is no such direction. */
extern const Direction *direction_find(const char *text);

#endif
