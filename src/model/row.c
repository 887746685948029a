/*
 * row.c
 *		Copies and compares encoded rows.
 */
#include "postgres.h"

#include "common/hashfn.h"

#include "model/row.h"

Row *
row_copy(const Row *row)
{
	return memcpy(palloc(row_size(row)), row, row_size(row));
}

Row *
row_fill(const Row *row, const Row *earlier)
{
	Row *filled = palloc(row_size(row) + row_text_length(earlier));
	char *text = (char *) &filled->ends[row->ncolumns];
	uint32 end = 0;

	filled->ncolumns = row->ncolumns;
	filled->partial = false;
	for (int i = 0; i < row->ncolumns; i++)
	{
		uint32 length;
		const char *value = row_value(row, i, &length);

		if (length == 0)
			value = row_value(earlier, i, &length);
		filled->partial |= length == 0;
		if (i > 0)
			text[end++] = ',';
		memcpy(text + end, value, length);
		end += length;
		filled->ends[i] = end;
	}
	return filled;
}

uint32
row_key_hash(const Row *row, const int *keys, int nkeys)
{
	uint32 hash = 0;

	if (nkeys == 0)
		return hash_bytes((const unsigned char *) row_text(row), (int) row_text_length(row));
	for (int i = 0; i < nkeys; i++)
	{
		uint32 length;
		const char *value = row_value(row, keys[i], &length);

		hash = hash_combine(hash, hash_bytes((const unsigned char *) value, (int) length));
	}
	return hash;
}

bool
row_keys_equal(const Row *a, const Row *b, const int *keys, int nkeys)
{
	if (nkeys == 0)
		return row_text_length(a) == row_text_length(b) &&
			   memcmp(row_text(a), row_text(b), row_text_length(a)) == 0;
	for (int i = 0; i < nkeys; i++)
	{
		uint32 a_length;
		uint32 b_length;
		const char *a_value = row_value(a, keys[i], &a_length);
		const char *b_value = row_value(b, keys[i], &b_length);

		if (a_length != b_length || memcmp(a_value, b_value, a_length) != 0)
			return false;
	}
	return true;
}
