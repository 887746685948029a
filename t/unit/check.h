/*
 * check.h
 *		The assertion of the stand-alone tests.
 */
#ifndef CDC_TEST_CHECK_H
#define CDC_TEST_CHECK_H

#include <stdio.h>
#include <stdlib.h>

/* Says which case or seed was running. */
static char check_context[256];

#define CHECK(condition) check_that((condition), #condition, __LINE__)

static inline void
check_that(int holds, const char *condition, int line)
{
	if (holds)
		return;
	(void) fprintf(stderr, "%s: line %d: %s\n", check_context, line, condition);
	_Exit(1);
}

#endif
