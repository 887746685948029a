/*
 * row.h
 *		A row, encoded for its target, in one piece of memory without pointers.
 *
 * The values stand one after the other with a comma between them, so that a whole row goes into a
 * statement by one copy.  Values that the target takes for equal are equal byte for byte.  An empty
 * value is absent: an unchanged TOAST value, or in an old row a column outside the key.
 */
#ifndef CDC_MODEL_ROW_H
#define CDC_MODEL_ROW_H

typedef struct Row
{
	uint16 ncolumns;
	bool partial; /* some value is absent */
	uint32 ends[FLEXIBLE_ARRAY_MEMBER]; /* where each value ends in the text, which follows */
} Row;

static inline const char *
row_text(const Row *row)
{
	return (const char *) &row->ends[row->ncolumns];
}

static inline uint32
row_text_length(const Row *row)
{
	return row->ends[row->ncolumns - 1];
}

static inline Size
row_size(const Row *row)
{
	return offsetof(Row, ends) + row->ncolumns * sizeof(uint32) + row_text_length(row);
}

static inline const char *
row_value(const Row *row, int column, uint32 *length)
{
	uint32 start = column == 0 ? 0 : row->ends[column - 1] + 1;

	*length = row->ends[column] - start;
	return row_text(row) + start;
}

static inline bool
row_has_value(const Row *row, int column)
{
	uint32 length;

	(void) row_value(row, column, &length);
	return length > 0;
}

/* Copies of a row, in the current memory context; row_fill takes absent values from another. */
extern Row *row_copy(const Row *row);
extern Row *row_fill(const Row *row, const Row *earlier);

/* By the values at these positions; by the whole row if there are none. */
extern uint32 row_key_hash(const Row *row, const int *keys, int nkeys);
extern bool row_keys_equal(const Row *a, const Row *b, const int *keys, int nkeys);

#endif
