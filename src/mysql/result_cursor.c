/*
 * result_cursor.c
 *		Reads a result of any size row by row.
 */
#include "postgres.h"

#include "mysql/result_cursor.h"

bool
result_cursor_next(ResultCursor *cursor)
{
	const char *at;

	while (cursor->page == NULL || cursor->offset == cursor->page->size)
	{
		if (cursor->page != NULL && cursor->page->is_last)
			return false;
		cursor->page = connection_read_page(cursor->connection, cursor->sql);
		cursor->offset = 0;
		cursor->has_failed = cursor->page == NULL;
		if (cursor->page == NULL)
			return false;
		if (cursor->page->ncolumns != cursor->ncolumns)
			ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
					errmsg("MySQL sent other columns than were selected"));
	}
	at = cursor->page->cells + cursor->offset;
	for (int i = 0; i < cursor->ncolumns; i++)
	{
		uint32 length;

		memcpy(&length, at, sizeof(length));
		at += sizeof(length);
		cursor->cells[i] = length != PAGE_NULL ? (ByteSpan){at, length} : (ByteSpan){0};
		at += cursor->cells[i].length + 1;
	}
	cursor->row_bytes = at - cursor->page->cells - cursor->offset;
	cursor->offset += cursor->row_bytes;
	return true;
}
