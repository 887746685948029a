/*
 * column.c
 *		Takes a column's definition apart.
 */
#include <string.h>

#include "mysql/binlog/clauses.h"

/* What may follow a type's first word and still belongs to it. */
#define TYPE_WORDS                                                                                 \
	"PRECISION|VARYING|VARCHAR|VARBINARY|CHAR VARYING|CHARACTER VARYING|UNSIGNED|SIGNED|ZEROFILL"

/* A literal, a name, a call or a parenthesis.  The pieces of 1.5e-3 and b'1' touch each other. */
static void
skip_operand(Lexer *lexer)
{
	while (lex_accept(lexer, "-|+"))
		;
	if (lex_at_item_end(lexer))
		return;
	for (;;)
	{
		bool closed = lexer->token.kind == TOKEN_STRING || lex_sees(lexer, "(");

		lex_skip(lexer);
		if (lexer->token.kind == TOKEN_STRING || (!closed && lex_sees(lexer, "(")))
			continue;
		if (closed || !lex_touches_previous(lexer) || lex_at_item_end(lexer))
			return;
	}
}

static bool
is_number(const char *text)
{
	text += *text == '-' || *text == '+';
	return strspn(text, "0123456789.") > 0 && text[strspn(text, "0123456789.eE+-")] == '\0';
}

void
sql_take_default(Lexer *lexer, SqlColumn *column)
{
	Token first = lexer->token;

	column->default_kind = SQL_DEFAULT_NULL;
	if (lex_accept(lexer, "NULL"))
		return;
	if (lex_sees(lexer, "TRUE|FALSE"))
	{
		column->default_kind = SQL_DEFAULT_NUMBER;
		column->default_value = (ByteSpan){lex_sees(lexer, "TRUE") ? "1" : "0", 1};
		lex_advance(lexer);
		return;
	}
	if (first.kind == TOKEN_STRING)
	{
		column->default_kind = SQL_DEFAULT_STRING;
		column->default_value = lex_unquoted(lexer);
		if (lexer->token.kind != TOKEN_STRING)
			return;
		lexer->token = first;
	}
	skip_operand(lexer);
	column->default_value = lex_text_since(lexer, first.start);
	column->default_kind =
		is_number(column->default_value.data) ? SQL_DEFAULT_NUMBER : SQL_DEFAULT_EXPRESSION;
}

static void
take_type(Lexer *lexer, SqlColumn *column)
{
	const char *start = lexer->token.start;

	if (lex_accept(lexer, "SERIAL"))
		column->not_null = column->auto_increment = column->unique = true;
	else if (lexer->token.kind != TOKEN_WORD)
		lexer->confused = true;
	else if (!lex_accept(lexer, "NATIONAL CHARACTER|NATIONAL CHAR"))
		lex_advance(lexer);
	for (;;)
	{
		if (lex_sees(lexer, "("))
			lex_skip(lexer);
		else if (!lex_accept(lexer, TYPE_WORDS))
			break;
	}
	column->type = lex_text_since(lexer, start).data;
}

static void
take_attribute(Lexer *lexer, SqlColumn *column)
{
	if (lex_accept(lexer, "NOT NULL"))
		column->not_null = true;
	else if (lex_accept(lexer, "NULL"))
		column->not_null = false;
	else if (lex_accept(lexer, "DEFAULT"))
		sql_take_default(lexer, column);
	else if (lex_accept(lexer, "AUTO_INCREMENT"))
		column->auto_increment = true;
	else if (lex_accept(lexer, "CHARACTER SET|CHAR SET|CHARSET"))
		column->character_set = lex_name(lexer);
	else if (lex_accept(lexer, "COLLATE"))
		column->collation = lex_name(lexer);
	else if (lex_accept(lexer, "UNIQUE KEY|UNIQUE"))
		column->unique = true;
	else if (lex_accept(lexer, "PRIMARY KEY|KEY"))
		column->primary_key = column->not_null = true;
	else if (lex_accept(lexer, "GENERATED ALWAYS AS|AS"))
	{
		column->generated = true;
		skip_operand(lexer);
	}
	else if (lex_accept(lexer, "ON UPDATE|COMMENT|CHECK|COLUMN_FORMAT|STORAGE|SRID"))
		skip_operand(lexer);
	else if (!lex_accept(lexer,
						 "VISIBLE|INVISIBLE|VIRTUAL|STORED|PERSISTENT|ENFORCED|NOT ENFORCED"))
	{
		column->unusual = true;
		if (!lex_accept(lexer, "SET NULL|SET DEFAULT"))
			lex_skip(lexer);
	}
}

void
sql_take_column(Lexer *lexer, SqlColumn *column)
{
	column->name = lex_name(lexer);
	take_type(lexer, column);
	while (!lex_at_item_end(lexer) &&
		   !lex_sees(lexer, "FIRST|AFTER|PARTITION BY|REMOVE PARTITIONING"))
		take_attribute(lexer, column);
	lex_accept(lexer, "FIRST");
	if (lex_accept(lexer, "AFTER"))
		lex_name(lexer);
}
