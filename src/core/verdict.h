/*
 * verdict.h
 *		What verify found in one table.
 */
#ifndef CDC_VERDICT_H
#define CDC_VERDICT_H

#include "nodes/pg_list.h"

#define MAX_SAMPLE_KEYS 10

typedef struct Verdict
{
	char *table_name;
	int64 rows_compared; /* the source's */
	int64 missing;
	int64 extra;
	int64 different;
	List *sample_keys; /* of char * */
} Verdict;

#endif
