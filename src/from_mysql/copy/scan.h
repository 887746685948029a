/*
 * scan.h
 *		Reads a table's rows under a snapshot, in the order of its key.
 */
#ifndef CDC_FROM_MYSQL_SCAN_H
#define CDC_FROM_MYSQL_SCAN_H

#include "from_mysql/read/values.h"
#include "mysql/result_cursor.h"

typedef struct SourceScan
{
	const Definition *definition;
	ResultCursor rows;
	Feed *feeds;
	RowMaker maker;
} SourceScan;

/* Whether scan_cursor can say where to go on. */
extern bool scan_can_resume(const Definition *definition);

/* cursor may be NULL, and limit 0.  The session must convert no results. */
extern void scan_begin(SourceScan *scan, Connection *connection, const Definition *definition,
					   const char *cursor, int64 limit);

/* NULL at the end, and if rows.has_failed. */
extern const Row *scan_next(SourceScan *scan);

/* A condition, in the database's encoding, for the rows after the one that scan_next just gave. */
extern char *scan_cursor(const SourceScan *scan);

#endif
