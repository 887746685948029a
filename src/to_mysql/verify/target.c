/*
 * target.c
 *		Reads the target's side of a comparison.
 */
#include "postgres.h"

#include "to_mysql/verify/verifier.h"

#define SPELLING_BYTES (256 * 1024)
#define SPELLING_DOCUMENTS 1000

/* NULL if the connection is lost, which is how the worker makes way for DDL. */
static const ResultPage *
next_page(const WalVerifier *verifier, const char *sql)
{
	const ResultPage *page = connection_read_page(verifier->base.connection, sql);
	const Failure *failure = connection_failure(verifier->base.connection);

	if (page == NULL && failure->kind != FAILURE_CONNECTION)
		connection_raise(verifier->base.connection, failure, "read a target table");
	return page;
}

static Cell
next_cell(const ResultPage *page, Size *offset)
{
	uint32 length;
	const char *text = page->cells + *offset + sizeof(length);

	memcpy(&length, page->cells + *offset, sizeof(length));
	if (length == PAGE_NULL)
	{
		text = NULL;
		length = 0;
	}
	*offset += sizeof(length) + length + 1;
	return (Cell){text, length};
}

static void
require_columns(const ResultPage *page, int ncolumns)
{
	if (page->ncolumns != ncolumns)
		elog(ERROR, "MySQL returned %d columns instead of %d", page->ncolumns, ncolumns);
}

static void
add_page(WalVerifier *verifier, const ResultPage *page)
{
	Digester *digester = verifier->digester;
	int64 rows = 0;

	require_columns(page, digester->binding->ncolumns);
	for (Size offset = 0; offset < page->size; rows++)
	{
		Row *row = NULL;
		RowDigest digest;

		for (int i = 0; i < page->ncolumns; i++)
			digester->cells[i] = next_cell(page, &offset);
		digest = digest_cells(digester);
		if (comparison_wants(verifier->base.comparison, digest))
			row = digester_write(digester);
		comparison_add(verifier->base.comparison, digest, AT_TARGET, row);
		if (row != NULL)
			pfree(row);
	}
	verify_count_rows(&verifier->base, rows);
}

bool
target_read(Verification *verification)
{
	WalVerifier *verifier = (WalVerifier *) verification;
	const char *sql = psprintf("SELECT %s FROM %s", digester_select_list(verifier->digester),
							   verifier->digester->binding->sql_name);
	const ResultPage *page;

	while ((page = next_page(verifier, sql)) != NULL)
	{
		add_page(verifier, page);
		if (page->is_last)
			return true;
	}
	return false;
}

/* Asks for the documents of as many rows as suit one query; returns the row after them. */
static int
ask_for_spellings(const Digester *digester, List *rows, int first, StringInfo sql)
{
	int documents = 0;
	int next = first;
	ListCell *cell;

	resetStringInfo(sql);
	appendStringInfoString(sql, "SELECT 0");
	for (; next < list_length(rows) && documents < SPELLING_DOCUMENTS; next++)
	{
		const Row *row = list_nth(rows, next);

		if (next > first && sql->len + row_size(row) > SPELLING_BYTES)
			break;
		foreach(cell, digester->documents)
		{
			uint32 length;
			const char *literal = row_value(row, lfirst_int(cell), &length);

			appendStringInfo(sql, ",CAST(%.*s AS JSON) d", length > 0 ? (int) length : 4,
							 length > 0 ? literal : "NULL");
			documents++;
		}
	}
	return next;
}

/* Copies the one row of a query, whose page the end of the result would overwrite. */
static bool
fetch_row(const WalVerifier *verifier, const char *sql, ResultPage *row)
{
	const ResultPage *page = next_page(verifier, sql);

	if (page == NULL || page->size == 0)
		return false;
	*row = *page;
	row->cells = memcpy(palloc(page->size), page->cells, page->size);
	while (page != NULL && !page->is_last)
		page = next_page(verifier, sql);
	return page != NULL;
}

bool
target_add_as_spelled(WalVerifier *verifier, List *rows, int weight)
{
	Digester *digester = verifier->digester;
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	for (int done = 0; done < list_length(rows);)
	{
		int end = ask_for_spellings(digester, rows, done, &sql);
		ResultPage spellings = {0};
		Size offset = 0;

		if (digester->documents != NIL)
		{
			if (!fetch_row(verifier, sql.data, &spellings))
				return false;
			require_columns(&spellings, 1 + (end - done) * list_length(digester->documents));
			next_cell(&spellings, &offset);
		}
		for (; done < end; done++)
		{
			digester_read(digester, list_nth(rows, done));
			foreach(cell, digester->documents)
			{
				Cell spelled = next_cell(&spellings, &offset);

				/* An unfit value stays absent, and so equals nothing. */
				if (digester->cells[lfirst_int(cell)].length > 0)
					digester->cells[lfirst_int(cell)] = spelled;
			}
			comparison_add(verifier->base.comparison, digest_cells(digester), weight,
						   list_nth(rows, done));
		}
	}
	return true;
}
