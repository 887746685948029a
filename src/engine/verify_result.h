/*
 * verify_result.h
 *		What verify found in one table.
 */
#ifndef CDC_ENGINE_VERIFY_RESULT_H
#define CDC_ENGINE_VERIFY_RESULT_H

#include "nodes/pg_list.h"

#define MAX_SAMPLE_KEYS 10

typedef struct VerifyResult
{
	char *table_name;
	int64 rows_compared; /* the source's */
	int64 missing;
	int64 extra;
	int64 different;
	List *sample_keys; /* of char * */
} VerifyResult;

#endif
