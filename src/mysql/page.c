/*
 * page.c
 *		Reads a result of any size a page at a time, on the client's thread.
 */
#include <stdlib.h>
#include <string.h>

#include "mysql/errors.h"
#include "mysql/session.h"

#define PAGE_BYTES ((size_t) 256 * 1024)

static bool
append_cell(Session *session, const char *cell, unsigned long length)
{
	uint32_t header = cell != NULL ? (uint32_t) length : PAGE_NULL;
	size_t needed = session->page.size + sizeof(header) + length + 1;

	if (needed > session->page_capacity)
	{
		char *grown = realloc(session->page.cells, needed + PAGE_BYTES);

		if (grown == NULL)
			return session_fail(session, FAILURE_CONNECTION, ERROR_OUT_OF_MEMORY, "out of memory");
		session->page.cells = grown;
		session->page_capacity = needed + PAGE_BYTES;
	}
	memcpy(session->page.cells + session->page.size, &header, sizeof(header));
	if (cell != NULL)
		memcpy(session->page.cells + session->page.size + sizeof(header), cell, length);
	session->page.cells[needed - 1] = '\0';
	session->page.size = needed;
	return true;
}

static void
end_scan(Session *session)
{
	if (mysql_errno(session->mysql) != 0)
		session_fail_as_told(session);
	mysql_free_result(session->scanned);
	session->scanned = NULL;
	session->page.is_last = true;
}

void
session_read_page(Session *session, const char *sql)
{
	session->page.size = 0;
	session->page.is_last = false;
	if (session->scanned == NULL && (session_send(session, sql, strlen(sql)) != 0 ||
									 (session->scanned = mysql_use_result(session->mysql)) == NULL))
	{
		session_fail_as_told(session);
		return;
	}
	session->page.ncolumns = (int) mysql_num_fields(session->scanned);
	while (session->page.size < PAGE_BYTES)
	{
		MYSQL_ROW row = mysql_fetch_row(session->scanned);

		if (row == NULL)
		{
			end_scan(session);
			return;
		}

		const unsigned long *lengths = mysql_fetch_lengths(session->scanned);

		for (int i = 0; i < session->page.ncolumns; i++)
			if (!append_cell(session, row[i], lengths[i]))
				return;
	}
}
