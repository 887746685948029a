/*
 * replica_filter.h
 *		Which tables' changes a replica takes from its primary.
 */
#ifndef CDC_FROM_MYSQL_REPLICA_FILTER_H
#define CDC_FROM_MYSQL_REPLICA_FILTER_H

#include "core/json.h"

/* The lists are separated by commas, as SHOW REPLICA STATUS has them, and may be empty. */
typedef struct ReplicaFilter
{
	const char *do_databases;
	const char *ignore_databases;
	const char *do_tables;
	const char *ignore_tables;
	const char *do_patterns;
	const char *ignore_patterns;
	const char *rewrites;
	const char *origins; /* the setting that drops transactions by where they began; or empty */
	bool folds_databases; /* letter case does not count in the first two lists */
	bool folds_tables; /* nor in the next four */
} ReplicaFilter;

/* The setting that keeps the table out by name; or NULL.  A NULL table stands for all tables. */
extern const char *replica_filter_refusal(const ReplicaFilter *filter, const char *database,
										  const char *table);

/* As an element of a JSON array, and back. */
extern void replica_filter_put(StringInfo out, const ReplicaFilter *filter);
extern ReplicaFilter replica_filter_get(JsonbContainer *json);

#endif
