/*
 * pattern.c
 *		Table and column patterns, written as for psql's \dt.
 *
 * Outside double quotes, letters fold to lower case, a dot parts the names, * and ? are wildcards,
 * and the other operators of regular expressions keep their meaning.  A part without any of these
 * is a plain name, and is compared as one: lists of thousands of names need no regular expression.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "regex/regex.h"
#include "utils/builtins.h"

#include "model/pattern.h"

#define MAX_PATTERN_BYTES 1000
#define REGEX_OPERATORS "|*+?()[]{}.^\\"

typedef struct Part
{
	char *name; /* NULL if it has a wildcard */
	text *regex;
} Part;

struct Pattern
{
	char *text;
	int nparts;
	Part parts[3];
};

static void
malformed(const char *text, const char *why)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("pattern \"%s\" %s", text, why),
			errhint("Write a table as orders, sales.* or \"Mixed Case\", and a column as *.ssn or "
					"sales.orders.note."));
}

static const char *
skip_spaces(const char *at)
{
	return at + strspn(at, " \t\r\n\f");
}

static bool
part_ends(const char *at)
{
	at = skip_spaces(at);
	return *at == '\0' || *at == '.';
}

static bool
part_matches(const Part *part, const char *name)
{
	if (part->name != NULL)
		return strcmp(part->name, name) == 0;
	return RE_compile_and_execute(part->regex, unconstify(char *, name), (int) strlen(name),
								  REG_ADVANCED, C_COLLATION_OID, 0, NULL);
}

/* Appends one byte of a pattern to its regular expression; returns whether it is an operator. */
static bool
append_regex(StringInfo regex, const char *at, bool quoted)
{
	bool is_operator = strchr(REGEX_OPERATORS, *at) != NULL;

	if (*at == '$' || (is_operator && quoted))
		appendStringInfo(regex, "\\%c", *at);
	else if (*at == '*')
		appendStringInfoString(regex, ".*");
	else if (*at == '?')
		appendStringInfoChar(regex, '.');
	else
		appendStringInfoChar(regex, *at);
	return is_operator && !quoted;
}

/* Reads one part, and returns the dot or the end that follows it. */
static const char *
parse_part(const char *text, const char *at, Part *part)
{
	StringInfoData name;
	StringInfoData regex;
	bool quoted = false;
	bool wild = false;

	initStringInfo(&name);
	initStringInfo(&regex);
	for (at = skip_spaces(at); *at != '\0' && (quoted || !part_ends(at)); at++)
	{
		char byte = quoted ? *at : (char) pg_ascii_tolower((unsigned char) *at);

		if (byte == '"' && !(quoted && at[1] == '"'))
		{
			quoted = !quoted;
			continue;
		}
		if (byte == '"')
			at++;
		appendStringInfoChar(&name, byte);
		wild |= append_regex(&regex, &byte, quoted);
	}
	if (quoted)
		malformed(text, "lacks a closing quote");
	if (name.len == 0)
		malformed(text, "has an empty name");
	part->name =
		wild ? NULL : pnstrdup(name.data, pg_mbcliplen(name.data, name.len, NAMEDATALEN - 1));
	part->regex = wild ? cstring_to_text(psprintf("^(%s)$", regex.data)) : NULL;
	pfree(name.data);
	pfree(regex.data);

	/* A bad regular expression throws now, not in the worker. */
	(void) part_matches(part, "");
	return skip_spaces(at);
}

static void
name_pattern(void *text)
{
	errcontext("pattern \"%s\"", (const char *) text);
}

static Pattern *
parse(const char *text, int max_parts)
{
	Pattern *pattern = palloc0(sizeof(Pattern));
	ErrorContextCallback context = {.previous = error_context_stack, .callback = name_pattern};
	const char *at = text;

	if (strlen(text) > MAX_PATTERN_BYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a pattern is longer than %d bytes", MAX_PATTERN_BYTES),
				errhint("Give each name as an element of its own."));
	context.arg = pattern->text = pstrdup(text);
	error_context_stack = &context;
	do
	{
		if (pattern->nparts == max_parts)
			malformed(text, "has too many dotted names");
		at = parse_part(text, at, &pattern->parts[pattern->nparts++]);
	} while (*at++ == '.');
	error_context_stack = context.previous;
	return pattern;
}

Pattern *
pattern_parse_table(const char *text)
{
	return parse(text, 2);
}

Pattern *
pattern_parse_column(const char *text)
{
	return parse(text, 3);
}

bool
pattern_matches(const Pattern *pattern, const char *schema, const char *table, const char *column)
{
	const char *names[] = {schema, table, column};
	int name = column != NULL ? 2 : 1;

	for (int part = pattern->nparts - 1; part >= 0; part--, name--)
		if (name < 0 || !part_matches(&pattern->parts[part], names[name]))
			return false;
	return true;
}

bool
pattern_selects(const Pattern *pattern, const char *schema, const char *table)
{
	const char *start = skip_spaces(pattern->text);

	if (pattern->nparts == 1 && start[0] == '*' && part_ends(start + 1))
		return true;
	return (pattern->nparts > 1 || strcmp(schema, "public") == 0) &&
		   pattern_matches(pattern, schema, table, NULL);
}

bool
pattern_has_wildcard(const Pattern *pattern)
{
	for (int i = 0; i < pattern->nparts; i++)
		if (pattern->parts[i].name == NULL)
			return true;
	return false;
}

const char *
pattern_text(const Pattern *pattern)
{
	return pattern->text;
}
