/*
 * show_create.c
 *		Takes SHOW CREATE TABLE apart, so that a column or an index can be defined again as it was.
 *
 * The servers print one space between words, so it is enough to know where quotes and parentheses
 * end.  Words that mean nothing to us are passed on as they are.
 */
#include "postgres.h"

#include "lib/stringinfo.h"

#include "mysql/errors.h"
#include "mysql/show_create.h"

#define COUNTER_OPTION " AUTO_INCREMENT="
#define NOW "CURRENT_TIMESTAMP"

const char *
show_create_skip(const char *at)
{
	char quote = *at++;

	if (quote != '`' && quote != '\'')
		return at;
	while (*at != '\0' && (*at != quote || *++at == quote))
		at += quote == '\'' && *at == '\\' && at[1] != '\0' ? 2 : 1;
	return at;
}

/* The first place of the sign outside quotes and further parentheses, or the text's end. */
static const char *
find_sign(const char *at, char sign)
{
	for (int depth = 0; *at != '\0' && (*at != sign || depth > 0); at = show_create_skip(at))
		depth += (*at == '(') - (*at == ')');
	return at;
}

List *
show_create_split(const char *text, char separator)
{
	List *pieces = NIL;

	while (*(text += strspn(text, " \n")) != '\0')
	{
		const char *end = find_sign(text, separator);
		size_t length = end - text;

		while (length > 0 && text[length - 1] == '\n')
			length--;
		pieces = lappend(pieces, pnstrdup(text, length));
		text = end + (*end != '\0');
	}
	return pieces;
}

List *
show_create_items(const char *text)
{
	const char *open = find_sign(text, '(');

	if (*open++ == '\0')
		return NIL;
	return show_create_split(pnstrdup(open, find_sign(open, ')') - open), ',');
}

char *
show_create_take_name(const char **at)
{
	const char *start = *at;
	StringInfoData name;

	if (*start != '`')
	{
		*at += strcspn(start, " (");
		return pnstrdup(start, *at - start);
	}
	*at = show_create_skip(start);
	initStringInfo(&name);
	for (const char *next = start + 1; next < *at - 1; next += *next == '`' ? 2 : 1)
		appendStringInfoChar(&name, *next);
	return name.data;
}

static void
append_unescaped(StringInfo out, const char *at, const char *end)
{
	for (; at < end; at++)
	{
		if (*at != '\\' || at + 1 == end)
			appendStringInfoChar(out, *at);
		else if (*++at == '\'')
			appendStringInfoString(out, "''");
		else
			appendStringInfoChar(out, (char) (*at == 'n' ? '\n' : *at == 'r' ? '\r' : *at));
	}
}

char *
show_create_unescape(const char *text)
{
	StringInfoData out;

	initStringInfo(&out);
	for (const char *end; *text != '\0'; text = end)
	{
		end = show_create_skip(text);
		if (*text == '\'')
			append_unescaped(&out, text, end);
		else
			appendBinaryStringInfo(&out, text, (int) (end - text));
	}
	return out.data;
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
	for (const char *at = text; *at != '\0'; at = show_create_skip(at))
		if (strncmp(at, COUNTER_OPTION, strlen(COUNTER_OPTION)) == 0)
			return psprintf("%.*s%s", (int) (at - text), text, find_sign(at + 1, ' '));
	return pstrdup(text);
}

static bool
word_is(List *words, int position, const char *word)
{
	return position < list_length(words) && strcmp(list_nth(words, position), word) == 0;
}

/* How many words at this position say what TargetColumn has in its other fields. */
static int
known_words(const TargetColumn *column, List *words, int position)
{
	static const struct
	{
		const char *first;
		int count;
	} phrases[] = {{"unsigned", 1}, {"zerofill", 1}, {"CHARACTER", 3},      {"COLLATE", 2},
				   {"NOT", 2},      {"NULL", 1},     {"AUTO_INCREMENT", 1}, {"GENERATED", 5}};

	for (size_t i = 0; i < lengthof(phrases); i++)
		if (word_is(words, position, phrases[i].first))
			return phrases[i].count;

	/* On MariaDB, that check is what makes the type JSON. */
	return word_is(words, position, "CHECK") && strcmp(column->type, "json") == 0 ? 2 : 0;
}

/* words follow the column's name, and begin with its type. */
static void
read_attributes(TargetColumn *column, List *words)
{
	StringInfoData others;

	initStringInfo(&others);
	for (int at = 1; at < list_length(words);)
	{
		int left = list_length(words) - at;
		int known = known_words(column, words, at);

		if (known > 0)
			at += known;
		else if (word_is(words, at, "DEFAULT") && left >= 2)
		{
			column->default_value = word_is(words, at + 1, "NULL") ? NULL : list_nth(words, at + 1);
			at += 2;
		}
		else if (word_is(words, at, "ON") && left >= 3)
		{
			column->on_update = list_nth(words, at + 2);
			at += 3;
		}
		else
			appendStringInfo(&others, "%s%s", others.len > 0 ? " " : "",
							 (char *) list_nth(words, at++));
	}
	column->other_attributes = others.len > 0 ? others.data : NULL;
}

void
show_create_read_attributes(Connection *connection, const char *database, TargetTable *table)
{
	List *items;
	ListCell *cell;

	if (!table->has_column_attributes || table->engine == NULL)
		return;
	items = show_create_items(show_create_table(connection, database, table->name));

	/* The columns come first, so no index is taken for a column that is named like a keyword. */
	foreach(cell, list_truncate(items, list_length(table->columns)))
	{
		const char *at = lfirst(cell);
		const TargetColumn *column = target_column(table, show_create_take_name(&at));

		if (column != NULL)
			read_attributes(unconstify(TargetColumn *, column), show_create_split(at, ' '));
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
