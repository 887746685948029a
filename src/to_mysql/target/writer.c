/*
 * writer.c
 *		Builds a script, statement by statement.
 */
#include "postgres.h"

#include "to_mysql/target/writer.h"

void
writer_init(Writer *writer)
{
	initStringInfo(&writer->sql);
	initStringInfo(&writer->files);
	initStringInfo(&writer->statements);
}

void
writer_reset(Writer *writer)
{
	resetStringInfo(&writer->sql);
	resetStringInfo(&writer->files);
	resetStringInfo(&writer->statements);
}

static void
end_statement(Writer *writer, Statement statement)
{
	appendStringInfoChar(&writer->sql, ';');
	statement.end = writer->sql.len;
	appendBinaryStringInfo(&writer->statements, (const char *) &statement, sizeof(statement));
}

void
writer_end(Writer *writer, int64 expected_rows)
{
	end_statement(writer, (Statement){.expected_rows = expected_rows});
}

void
writer_end_upsert(Writer *writer, int64 rows)
{
	end_statement(writer, (Statement){.expected_rows = rows, .only_updates = true});
}

void
writer_end_load(Writer *writer, int64 rows, int file_start)
{
	end_statement(writer, (Statement){.expected_rows = rows,
									  .file_start = file_start,
									  .file_size = writer->files.len - file_start});
}

void
writer_add(Writer *writer, const char *sql, bool barrier)
{
	appendStringInfoString(&writer->sql, sql);
	end_statement(writer, (Statement){.expected_rows = ANY_ROWS, .barrier = barrier});
}

Script
writer_script(const Writer *writer)
{
	return (Script){.text = writer->sql.data,
					.files = writer->files.data,
					.statements = (const Statement *) writer->statements.data,
					.count = (int) (writer->statements.len / sizeof(Statement))};
}
