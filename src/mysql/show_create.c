/*
 * show_create.c
 *		Takes SHOW CREATE TABLE apart, so that a column or an index can be defined again as it was.
 *
 * The servers print one space between words, and none within a type or a default except in quotes
 * or parentheses.  Words that mean nothing to us are passed on as they are.
 */
#include "postgres.h"

#include "lib/stringinfo.h"

#include "mysql/errors.h"
#include "mysql/show_create.h"

#define NOW "CURRENT_TIMESTAMP"

bool
show_create_next_item(Lexer *lexer)
{
	lex_rest_of_item(lexer);
	return lex_accept(lexer, ",");
}

Lexer
show_create_first_item(const char *statement)
{
	Lexer lexer = lex_string(statement, true, palloc);

	while (lexer.token.kind != TOKEN_END && !lex_accept(&lexer, "("))
		lex_advance(&lexer);
	return lexer;
}

char *
show_create_table(Connection *connection, const char *database, const char *name)
{
	const ResultSet *result = connection_try_query(
		connection, psprintf("SHOW CREATE TABLE %s", inspect_quoted_table(database, name)));
	const char *text;

	if (result == NULL && connection_failure(connection)->code != ERROR_NO_SUCH_TABLE)
		connection_raise(connection, connection_failure(connection),
						 psprintf("read the definition of table %s", name));
	if (result == NULL || (text = result_cell(result, 0, 1)) == NULL)
		return pstrdup("");
	for (Lexer lexer = lex_string(text, true, palloc); lexer.token.kind != TOKEN_END;
		 lex_skip(&lexer))
	{
		const char *before = lexer.token.previous_end;

		if (lex_accept(&lexer, "AUTO_INCREMENT ="))
			return psprintf("%.*s%s", (int) (before - text), text, lexer.token.end);
	}
	return pstrdup(text);
}

/* Passes an attribute that says what TargetColumn has in its other fields, if one is next. */
static bool
skip_known_attribute(Lexer *lexer, const TargetColumn *column)
{
	/* On MariaDB, that check is what makes the type JSON. */
	if (lex_accept(lexer, "CHARACTER SET|COLLATE|GENERATED ALWAYS AS") ||
		(strcmp(column->type, "json") == 0 && lex_accept(lexer, "CHECK")))
	{
		lex_word(lexer);
		return true;
	}
	return lex_accept(lexer,
					  "UNSIGNED|ZEROFILL|NOT NULL|NULL|DEFAULT NULL|AUTO_INCREMENT|VIRTUAL|STORED");
}

/* The column's type is next. */
static void
read_attributes(Lexer *lexer, TargetColumn *column)
{
	StringInfoData others;

	initStringInfo(&others);
	lex_word(lexer);
	while (!lex_at_item_end(lexer))
	{
		if (skip_known_attribute(lexer, column))
			continue;
		if (lex_accept(lexer, "DEFAULT"))
			column->default_value = pstrdup(lex_word(lexer));
		else if (lex_accept(lexer, "ON UPDATE"))
			column->on_update = pstrdup(lex_word(lexer));
		else
			appendStringInfo(&others, "%s%s", others.len > 0 ? " " : "", lex_word(lexer));
	}
	column->other_attributes = others.len > 0 ? others.data : NULL;
}

void
show_create_read_attributes(Connection *connection, const char *database, TargetTable *table)
{
	Lexer lexer;

	if (!table->has_column_attributes || table->engine == NULL)
		return;
	lexer = show_create_first_item(show_create_table(connection, database, table->name));

	/* The columns come first, so no index is taken for a column that is named like a keyword. */
	for (int i = 0; i < list_length(table->columns); i++, show_create_next_item(&lexer))
	{
		const TargetColumn *column = target_column(table, lex_name(&lexer));

		if (column != NULL)
			read_attributes(&lexer, unconstify(TargetColumn *, column));
	}
}

static bool
takes_now(const ColumnType *type)
{
	return type->kind == COLUMN_DATETIME || type->kind == COLUMN_TIMESTAMP;
}

/* A default or ON UPDATE value, as a column of the type accepts it. */
static const char *
value_for_type(const char *value, const ColumnType *type)
{
	bool is_now = pg_strncasecmp(value, NOW, strlen(NOW)) == 0;

	if (type == NULL)
		return value;
	if (is_now && takes_now(type))
		return psprintf(NOW "(%d)", type->scale);
	if (value[0] != '(' && (is_now || column_type_key_bytes(type) < 0))
		return psprintf("(%s)", value);
	return value;
}

bool
column_keeps_attributes(const TargetColumn *column, const ColumnType *type)
{
	return (column->on_update == NULL || takes_now(type)) &&
		   (!column->auto_increment || type->kind == COLUMN_INTEGER);
}

char *
column_redefinition(const TargetColumn *column, const ColumnType *type, const char *collation,
					bool nullable)
{
	StringInfoData sql;

	if (collation == NULL)
		collation = column->collation;
	initStringInfo(&sql);
	appendStringInfoString(&sql, type != NULL ? type->spelling : column->type);
	if (collation != NULL &&
		(type != NULL ? column_type_has_collation(type) : strcmp(column->type, "json") != 0))
		appendStringInfo(&sql, " CHARACTER SET %.*s COLLATE %s", (int) strcspn(collation, "_"),
						 collation, collation);
	appendStringInfoString(&sql, nullable ? " NULL" : " NOT NULL");
	if (column->default_value != NULL)
		appendStringInfo(&sql, " DEFAULT %s", value_for_type(column->default_value, type));
	if (column->on_update != NULL && (type == NULL || takes_now(type)))
		appendStringInfo(&sql, " ON UPDATE %s", value_for_type(column->on_update, type));
	if (column->auto_increment && !nullable && (type == NULL || type->kind == COLUMN_INTEGER))
		appendStringInfoString(&sql, " AUTO_INCREMENT");
	if (column->other_attributes != NULL)
		appendStringInfo(&sql, " %s", column->other_attributes);
	return sql.data;
}
