/*
 * defaults.c
 *		Translates a MySQL column's default.
 *
 * information_schema shows a FLOAT with six digits, and a character beyond U+FFFF as a question
 * mark.  DEFAULT() has the true value, but for a NOT NULL column only beside a row of the table.
 */
#include "postgres.h"

#include "common/shortest_dec.h"
#include "utils/builtins.h"

#include "core/text.h"
#include "from_mysql/cutover/defaults.h"
#include "mysql/binlog/lexer.h"
#include "mysql/quote.h"

#define ZERO_BITS "0000000000000000000000000000000000000000000000000000000000000000"

/* The value of one string literal whose quotes are doubled; NULL for any other text. */
static const char *
unquote(const char *text)
{
	Lexer lexer = lex_string(text, false, palloc);

	return lexer.token.kind == TOKEN_STRING && *lexer.token.end == '\0' ? lex_name(&lexer) : NULL;
}

static bool
is_spelled_by(const char *text, const char *hex)
{
	int length;
	const char *utf8 = text_to_utf8(text, (int) strlen(text), &length);

	return utf8 != NULL && pg_strcasecmp(hex_text(utf8, length), hex) == 0;
}

static const char *
read_constant(Connection *connection, const Definition *definition, const Field *field,
			  const char **why)
{
	bool is_float = field->mapping.kind == VALUE_FLOAT;
	const char *table = quoted_name(definition->name);
	const char *select =
		psprintf("SELECT DEFAULT(%1$s)%2$s, HEX(CONVERT(DEFAULT(%1$s) USING utf8mb4)) FROM",
				 psprintf("t.%s", quoted_name(field->name)), is_float ? "+0e0" : "");
	const ResultSet *found =
		connection_query(connection, psprintf("%s %s t LIMIT 1", select, table));
	const char *text;

	if (found->nrows == 0)
		found = connection_query(
			connection, psprintf("%s (SELECT 1) one LEFT JOIN %s t ON FALSE", select, table));
	text = result_cell(found, 0, 0);
	if (text == NULL || result_cell(found, 0, 1) == NULL)
		*why = "MySQL does not tell it exactly while the table has no row";
	else if (is_float)
		return quote_literal_cstr(float_to_shortest_decimal((float) strtod(text, NULL)));
	else if (is_spelled_by(text, result_cell(found, 0, 1)))
		return quote_literal_cstr(text);
	else
		*why = "it has a character that this database cannot hold";
	return NULL;
}

/* MariaDB gives any default as an expression; MySQL gives constants bare, and marks the rest. */
const char *
default_translate(Connection *connection, const Definition *definition, const Field *field,
				  const char *shown, const char *extra, const char **why)
{
	ValueKind kind = field->mapping.kind;
	size_t length = strlen(shown);
	bool is_bare = !definition->mariadb || strspn(shown, "+-.0123456789e") == length;
	const char *value = is_bare ? shown : unquote(shown);

	if (kind == VALUE_DATETIME && pg_strncasecmp(shown, "current_timestamp", 17) == 0 &&
		strchr(shown, ' ') == NULL)
		return psprintf("CURRENT_TIMESTAMP(%d)",
						shown[17] == '(' ? (int) strtol(shown + 18, NULL, 10) : 0);
	if (kind == VALUE_BITS && shown[0] == 'b' && length > 3)
		return quote_literal_cstr(psprintf("%.*s%.*s",
										   Max(field->mapping.length - (int) length + 3, 0),
										   ZERO_BITS, (int) length - 3, shown + 2));
	if (kind == VALUE_BYTES || strstr(extra, "DEFAULT_GENERATED") != NULL || value == NULL)
	{
		*why = "bytes, and expressions other than CURRENT_TIMESTAMP, are not translated";
		return NULL;
	}
	if (kind == VALUE_FLOAT ? strtod(shown, NULL) != 0 : strpbrk(shown, "?\\") != NULL)
		return read_constant(connection, definition, field, why);
	return quote_literal_cstr(value);
}
