/*
 * problem.h
 *		One finding of a check: a row of check_stream, or the error that stops a stream.
 */
#ifndef CDC_PROBLEM_H
#define CDC_PROBLEM_H

#include "nodes/pg_list.h"

typedef struct Problem
{
	bool is_error; /* else a warning */
	int sqlstate;
	char *object;
	char *message; /* names the object too, so that it can stand alone */
	char *hint;
} Problem;

extern void problem_error(List **problems, int sqlstate, const char *object, const char *hint,
						  const char *format, ...) pg_attribute_printf(5, 6);
extern void problem_warning(List **problems, const char *object, const char *hint,
							const char *format, ...) pg_attribute_printf(4, 5);

/* Throws the first error in the list, with the other errors as its detail.  Else returns. */
extern void problems_raise(List *problems);

#endif
