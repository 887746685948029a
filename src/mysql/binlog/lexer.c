/*
 * lexer.c
 *		Splits a statement as the servers do.
 *
 * A versioned comment always counts as code: a server that skips one for its version blanks the
 * exclamation mark before it logs the statement.
 */
#include <stdlib.h>
#include <string.h>

#include "mysql/binlog/lexer.h"

#define MODE_ANSI_QUOTES (1U << 2)
#define MODE_MSSQL (1U << 10)
#define MODE_NO_BACKSLASH_ESCAPES (1U << 20)

static const char *
text_end(const Lexer *lexer)
{
	return lexer->query.text.data + lexer->query.text.length;
}

static bool
begins(const Lexer *lexer, const char *at, const char *prefix)
{
	size_t length = strlen(prefix);

	return (size_t) (text_end(lexer) - at) >= length && memcmp(at, prefix, length) == 0;
}

static const char *
past(const Lexer *lexer, const char *at, const char *terminator)
{
	for (; at < text_end(lexer); at++)
		if (begins(lexer, at, terminator))
			return at + strlen(terminator);
	return at;
}

static const char *
past_version(const Lexer *lexer, const char *at)
{
	int digits = 0;

	while (digits < 6 && at + digits < text_end(lexer) && at[digits] >= '0' && at[digits] <= '9')
		digits++;
	return digits >= 5 ? at + digits : at;
}

static const char *
past_blanks(Lexer *lexer, const char *at)
{
	const char *end = text_end(lexer);

	while (at < end)
	{
		if ((uint8_t) *at <= ' ')
			at++;
		else if (lexer->keeps_comments)
			return at;
		else if (*at == '#' ||
				 (begins(lexer, at, "--") && (at + 2 == end || (uint8_t) at[2] <= ' ')))
			at = past(lexer, at, "\n");
		else if (begins(lexer, at, "/*!") || (lexer->mariadb && begins(lexer, at, "/*M!")))
		{
			lexer->token.in_versioned_comment = true;
			at = past_version(lexer, past(lexer, at, "!"));
		}
		else if (begins(lexer, at, "/*"))
			at = past(lexer, at + 2, "*/");
		else if (lexer->token.in_versioned_comment && begins(lexer, at, "*/"))
		{
			lexer->token.in_versioned_comment = false;
			at += 2;
		}
		else
			break;
	}
	return at;
}

static bool
in_word(char c)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
		   c == '$' || (uint8_t) c >= 0x80;
}

static TokenKind
kind_at(const Lexer *lexer, char c)
{
	uint64_t mode = lexer->query.sql_mode;

	if (c == '`' || (c == '"' && (mode & MODE_ANSI_QUOTES) != 0) ||
		(c == '[' && lexer->mariadb && (mode & MODE_MSSQL) != 0))
		return TOKEN_NAME;
	if (c == '\'' || c == '"')
		return TOKEN_STRING;
	return in_word(c) ? TOKEN_WORD : c == ';' ? TOKEN_END : TOKEN_SIGN;
}

static bool
has_escapes(const Lexer *lexer)
{
	return lexer->token.kind == TOKEN_STRING &&
		   (lexer->query.sql_mode & MODE_NO_BACKSLASH_ESCAPES) == 0;
}

static char
closing_quote(const Token *token)
{
	return *token->start == '[' ? ']' : *token->start;
}

/* NULL if the quote is never closed. */
static const char *
past_quoted(const Lexer *lexer)
{
	const char *end = text_end(lexer);
	char quote = closing_quote(&lexer->token);

	for (const char *at = lexer->token.start + 1; at < end; at++)
	{
		if (*at == quote && (at + 1 == end || at[1] != quote))
			return at + 1;
		if (at + 1 < end && (*at == quote || (*at == '\\' && has_escapes(lexer))))
			at++;
	}
	return NULL;
}

void
lex_advance(Lexer *lexer)
{
	Token *token = &lexer->token;
	const char *end = text_end(lexer);

	if (token->kind == TOKEN_END)
		return;
	token->previous_end = token->end;
	token->start = token->end = past_blanks(lexer, token->end);
	token->kind =
		token->start < end && !lexer->exhausted ? kind_at(lexer, *token->start) : TOKEN_END;
	if (token->kind == TOKEN_WORD)
		while (token->end < end && in_word(*token->end))
			token->end++;
	else if (token->kind == TOKEN_SIGN)
		token->end++;
	else if (token->kind != TOKEN_END && (token->end = past_quoted(lexer)) == NULL)
	{
		token->kind = TOKEN_END;
		token->end = token->start;
		lexer->confused = true;
	}
}

void
lex_start(Lexer *lexer)
{
	lexer->token = (Token){.kind = TOKEN_SIGN, .end = lexer->query.text.data};
	lex_advance(lexer);
}

Lexer
lex_string(const char *text, bool backslash_escapes, void *(*allocate)(size_t size))
{
	Lexer lexer = {.query.text = {text, strlen(text)},
				   .query.sql_mode =
					   MODE_ANSI_QUOTES | (backslash_escapes ? 0 : MODE_NO_BACKSLASH_ESCAPES),
				   .keeps_comments = true,
				   .allocate = allocate};

	lex_start(&lexer);
	return lexer;
}

bool
lex_touches_previous(const Lexer *lexer)
{
	return lexer->token.kind != TOKEN_END && lexer->token.start == lexer->token.previous_end;
}

static bool
is_sign(const Lexer *lexer, char sign)
{
	return lexer->token.kind == TOKEN_SIGN && *lexer->token.start == sign;
}

void
lex_skip(Lexer *lexer)
{
	long depth = 0;

	do
	{
		depth += is_sign(lexer, '(') - is_sign(lexer, ')');
		lex_advance(lexer);
	} while (depth > 0 && lexer->token.kind != TOKEN_END);
}

bool
lex_at_item_end(Lexer *lexer)
{
	return lexer->token.kind == TOKEN_END || is_sign(lexer, ',') || is_sign(lexer, ')');
}

/* Not by the locale, in which I may not be the capital of i. */
static bool
token_is(const Token *token, const char *word, size_t length)
{
	if ((token->kind != TOKEN_WORD && token->kind != TOKEN_SIGN) ||
		(size_t) (token->end - token->start) != length)
		return false;
	for (size_t i = 0; i < length; i++)
	{
		char c = token->start[i];

		if ((c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c) != word[i])
			return false;
	}
	return true;
}

bool
lex_accept(Lexer *lexer, const char *phrases)
{
	Token before = lexer->token;

	for (;;)
	{
		size_t length = strcspn(phrases, " |");

		if (token_is(&lexer->token, phrases, length))
		{
			lex_advance(lexer);
			if (phrases[length] != ' ')
				return true;
			phrases += length + 1;
			continue;
		}
		lexer->token = before;
		if ((phrases = strchr(phrases, '|')) == NULL)
			return false;
		phrases++;
	}
}

bool
lex_sees(Lexer *lexer, const char *phrases)
{
	Token before = lexer->token;
	bool found = lex_accept(lexer, phrases);

	lexer->token = before;
	return found;
}

void
lex_expect(Lexer *lexer, const char *phrases)
{
	if (!lex_accept(lexer, phrases))
		lexer->confused = true;
}

static void *
allocate(Lexer *lexer, size_t size)
{
	if (lexer->allocate != NULL)
		return lexer->allocate(size);

	SqlBlock *block = malloc(sizeof(SqlBlock) + size);

	if (block == NULL)
	{
		lexer->exhausted = true;
		return NULL;
	}
	block->next = lexer->statement->blocks;
	lexer->statement->blocks = block;
	return block->data;
}

/* The array is full whenever its count is a power of two. */
void *
lex_append(Lexer *lexer, void *array, int *count, const void *item, size_t size)
{
	if (++lexer->items > SQL_MAX_ITEMS)
		lexer->exhausted = true;
	if (lexer->exhausted)
		return array;
	if ((*count & (*count - 1)) == 0)
	{
		void *larger = allocate(lexer, size * (*count > 0 ? 2 * *count : 1));

		if (larger == NULL)
			return array;
		array = *count > 0 ? memcpy(larger, array, size * *count) : larger;
	}
	memcpy((char *) array + size * (*count)++, item, size);
	return array;
}

static ByteSpan
copy_of(Lexer *lexer, const char *start, size_t length)
{
	char *copy = allocate(lexer, length + 1);

	if (copy == NULL)
		return (ByteSpan){"", 0};
	memcpy(copy, start, length);
	copy[length] = '\0';
	return (ByteSpan){copy, length};
}

ByteSpan
lex_text_since(Lexer *lexer, const char *start)
{
	const char *end = lexer->token.previous_end;

	return copy_of(lexer, start, end > start ? end - start : 0);
}

static char
unescaped(char c)
{
	static const char letters[] = "0bnrtZ";
	const char *found = c != '\0' ? strchr(letters, c) : NULL;

	return found != NULL ? "\0\b\n\r\t\032"[found - letters] : c;
}

static ByteSpan
copy_unquoted(Lexer *lexer)
{
	const Token *token = &lexer->token;
	char *copy = allocate(lexer, token->end - token->start);
	size_t length = 0;

	if (copy == NULL)
		return (ByteSpan){"", 0};
	for (const char *at = token->start + 1; at < token->end - 1; at++)
	{
		if (*at == '\\' && has_escapes(lexer) && at[1] != '%' && at[1] != '_')
			copy[length++] = unescaped(*++at);
		else
			copy[length++] = *at == closing_quote(token) ? *++at : *at;
	}
	copy[length] = '\0';
	return (ByteSpan){copy, length};
}

ByteSpan
lex_unquoted(Lexer *lexer)
{
	const Token *token = &lexer->token;

	if (token->kind == TOKEN_END || token->kind == TOKEN_SIGN)
	{
		lexer->confused = true;
		return (ByteSpan){"", 0};
	}

	ByteSpan text = token->kind == TOKEN_WORD
						? copy_of(lexer, token->start, token->end - token->start)
						: copy_unquoted(lexer);

	lex_advance(lexer);
	return text;
}

const char *
lex_name(Lexer *lexer)
{
	return lex_unquoted(lexer).data;
}

const char *
lex_word(Lexer *lexer)
{
	const char *start = lexer->token.start;

	do
		lex_skip(lexer);
	while (lex_touches_previous(lexer) && !lex_at_item_end(lexer));
	return lex_text_since(lexer, start).data;
}

const char *
lex_rest_of_item(Lexer *lexer)
{
	const char *start = lexer->token.start;

	while (!lex_at_item_end(lexer))
		lex_skip(lexer);
	return lex_text_since(lexer, start).data;
}

SqlTable
lex_table(Lexer *lexer)
{
	lex_accept(lexer, ".");

	const char *first = lex_name(lexer);
	ByteSpan database = lexer->query.database;

	if (!lex_sees(lexer, ". *") && lex_accept(lexer, "."))
		return (SqlTable){first, lex_name(lexer)};
	return (SqlTable){copy_of(lexer, database.data, database.length).data, first};
}
