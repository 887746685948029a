/*
 * printed_sql.c
 *		Makes a piece of SQL from a shape or from SHOW CREATE TABLE fit for a statement of ours.
 */
#include "postgres.h"

#include "mysql/binlog/lexer.h"
#include "mysql/quote.h"
#include "to_mysql/schema/printed_sql.h"

const char *
ddl_fragment(const char *fragment)
{
	const char *utf8 = string_to_utf8(fragment);

	if (utf8 == NULL)
		ereport(ERROR, errcode(ERRCODE_UNTRANSLATABLE_CHARACTER),
				errmsg("\"%s\" has no UTF-8 form", fragment));
	return utf8;
}

char *
printed_sql(const char *text, ColumnRenamer rename, const void *argument)
{
	Lexer lexer = lex_string(text, true, palloc);
	StringInfoData sql;

	initStringInfo(&sql);
	while (lexer.token.kind != TOKEN_END)
	{
		Token token = lexer.token;
		const char *name;

		appendBinaryStringInfo(&sql, token.previous_end, (int) (token.start - token.previous_end));
		if (token.kind == TOKEN_STRING)
			append_string(&sql, lex_name(&lexer));
		else if (token.kind != TOKEN_NAME || rename == NULL)
		{
			appendStringInfoString(&sql,
								   ddl_fragment(pnstrdup(token.start, token.end - token.start)));
			lex_advance(&lexer);
		}
		else if ((name = rename(argument, lex_name(&lexer))) != NULL)
			append_name(&sql, name);
		else
			return NULL;
	}
	return sql.data;
}
