/*
 * lexer.h
 *		Reads MySQL's SQL token by token: the statements in the binlog, the definitions that a
 *		server prints, and column types.
 */
#ifndef CDC_BINLOG_LEXER_H
#define CDC_BINLOG_LEXER_H

#include "mysql/binlog/syntax.h"

typedef enum TokenKind
{
	TOKEN_END,
	TOKEN_WORD, /* a keyword, a bare name, or digits */
	TOKEN_NAME, /* quoted */
	TOKEN_STRING,
	TOKEN_SIGN
} TokenKind;

/* Saving and restoring this goes back in the text. */
typedef struct Token
{
	TokenKind kind;
	const char *start;
	const char *end;
	const char *previous_end;
	bool in_versioned_comment;
} Token;

/* A piece of a statement's memory. */
typedef struct SqlBlock
{
	struct SqlBlock *next;
	uint64_t data[];
} SqlBlock;

typedef struct Lexer
{
	Token token; /* the next to be taken */
	BinlogQuery query;
	bool mariadb;
	bool keeps_comments; /* they come as signs and words */
	void *(*allocate)(size_t size); /* if NULL, what is returned belongs to the statement */
	SqlStatement *statement;
	int items;
	bool confused; /* something that must be there was not */
	bool exhausted; /* out of memory or items; only TOKEN_END follows */
} Lexer;

/* Starts on the lexer's query. */
extern void lex_start(Lexer *lexer);

/* A started lexer for any other text.  It keeps comments, and takes "a" for a name. */
extern Lexer lex_string(const char *text, bool backslash_escapes, void *(*allocate)(size_t size));

extern void lex_advance(Lexer *lexer);

/* Passes a token, or a parenthesis with all that is in it. */
extern void lex_skip(Lexer *lexer);

/*
 * Phrases are uppercase words or signs with a space between them, and alternatives with a bar
 * between them: "IF EXISTS|IF NOT EXISTS".  The first that fits counts.
 */
extern bool lex_sees(Lexer *lexer, const char *phrases);
extern bool lex_accept(Lexer *lexer, const char *phrases);
extern void lex_expect(Lexer *lexer, const char *phrases);

/* Whether the next token follows the last one without a blank. */
extern bool lex_touches_previous(const Lexer *lexer);

/* Whether a comma, a closing parenthesis or the end is next. */
extern bool lex_at_item_end(Lexer *lexer);

/* These take what they name.  What they return is terminated, and never NULL. */
extern const char *lex_name(Lexer *lexer);
extern ByteSpan lex_unquoted(Lexer *lexer);
extern SqlTable lex_table(Lexer *lexer);

/* The same for text as it is written.  A word goes on to the next blank outside parentheses. */
extern const char *lex_word(Lexer *lexer);
extern const char *lex_rest_of_item(Lexer *lexer);

/* A copy of the text from there to the end of the last token that was taken. */
extern ByteSpan lex_text_since(Lexer *lexer, const char *start);

/* Appends to an array, and returns where the array now is. */
extern void *lex_append(Lexer *lexer, void *array, int *count, const void *item, size_t size);

#endif
