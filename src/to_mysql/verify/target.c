/*
 * target.c
 *		Reads the target's side of a comparison.
 */
#include "postgres.h"

#include "mysql/result_cursor.h"
#include "to_mysql/verify/verifier.h"

#define SPELLING_BYTES (256 * 1024)
#define SPELLING_DOCUMENTS 1000

/* Whether all rows were read.  A lost connection is how the worker makes way for DDL. */
static bool
is_read(const ResultCursor *cursor)
{
	const Failure *failure = connection_failure(cursor->connection);

	if (cursor->has_failed && failure->kind != FAILURE_CONNECTION)
		connection_raise(cursor->connection, failure, "read a target table");
	return !cursor->has_failed;
}

bool
target_read(Verification *verification)
{
	Digester *digester = ((WalVerifier *) verification)->digester;
	ResultCursor cursor = {.connection = verification->connection,
						   .sql = psprintf("SELECT %s FROM %s", digester_select_list(digester),
										   digester->binding->sql_name),
						   .ncolumns = digester->binding->ncolumns,
						   .cells = digester->cells};

	while (result_cursor_next(&cursor))
	{
		RowDigest digest = digest_cells(digester);
		Row *row =
			comparison_wants(verification->comparison, digest) ? digester_write(digester) : NULL;

		comparison_add(verification->comparison, digest, AT_TARGET, row);
		if (row != NULL)
			pfree(row);
		verify_count_row(verification);
	}
	return is_read(&cursor);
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
		int ncolumns = 1 + (end - done) * list_length(digester->documents);
		ResultCursor cursor = {verifier->base.connection, sql.data, ncolumns,
							   .cells = palloc(ncolumns * sizeof(ByteSpan))};
		const ByteSpan *spelled = cursor.cells;

		if (digester->documents != NIL && !result_cursor_next(&cursor))
		{
			(void) is_read(&cursor);
			return false;
		}
		for (; done < end; done++)
		{
			digester_read(digester, list_nth(rows, done));
			foreach(cell, digester->documents)
			{
				spelled++;

				/* An unfit value stays absent, and so equals nothing. */
				if (digester->cells[lfirst_int(cell)].length > 0)
					digester->cells[lfirst_int(cell)] = *spelled;
			}
			comparison_add(verifier->base.comparison, digest_cells(digester), weight,
						   list_nth(rows, done));
		}
		if (digester->documents != NIL && (result_cursor_next(&cursor) || !is_read(&cursor)))
			return false;
	}
	return true;
}
