/*
 * values.h
 *		Makes Rows of the binlog's values and of a SELECT's, the same from both.
 */
#ifndef CDC_FROM_MYSQL_VALUES_H
#define CDC_FROM_MYSQL_VALUES_H

#include "from_mysql/apply/ops.h"
#include "from_mysql/source/charset.h"
#include "mysql/binlog/rows.h"

/* Where one value of a Row comes from. */
typedef struct Feed
{
	const Field *field;
	Charset *charset;
	int index; /* among the binlog's columns, or the SELECT's; -1 for a NULL */
} Feed;

typedef struct RowMaker
{
	StringInfoData buffer; /* holds the row until the next is made */

	/* Of the row's unfit values, the first that stops the stream, or else the first. */
	const Field *unfit;
	const char *why;
} RowMaker;

/* Both put NULL or the nearest value for one that is unfit. */
extern const Row *row_from_binlog(RowMaker *maker, const Feed *feeds, int count,
								  const BinlogTable *map, const BinlogValue *values);
extern const Row *row_from_cells(RowMaker *maker, const Feed *feeds, int count,
								 const ByteSpan *cells);

/* What to select for row_from_cells, in a session that converts no results. */
extern char *value_expression(const Field *field);
extern Charset *value_charset(const Field *field);

/* Whether the binlog's column can be the one that the field describes. */
extern bool value_type_matches(const Field *field, const BinlogColumn *column);

/*
 * After a row with an unfit value: fails the stream, or returns the record of what was done.  lsn
 * is the transaction's, and copied says that there is none.
 */
extern char *row_admit_unfit(const RowMaker *maker, const SourceTable *table, XLogRecPtr lsn,
							 int64 ordinal, bool copied);

#endif
