/*
 * lexer.h
 *		Reads a statement token by token, and holds the memory of what is made of it.  Private to
 *		this folder.
 */
#ifndef CDC_BINLOG_LEXER_H
#define CDC_BINLOG_LEXER_H

#include "mysql/binlog/statement.h"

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

typedef struct Lexer
{
	Token token; /* the next to be taken */
	const BinlogQuery *query;
	bool mariadb;
	SqlStatement *statement;
	int items;
	bool confused; /* something that must be there was not */
	bool exhausted; /* out of memory or items; only TOKEN_END follows */
} Lexer;

extern void lex_start(Lexer *lexer);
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

/* Whether a comma, a closing parenthesis or the end is next. */
extern bool lex_at_item_end(Lexer *lexer);

/* These take what they name.  What they return is terminated, and never NULL. */
extern const char *lex_name(Lexer *lexer);
extern ByteSpan lex_unquoted(Lexer *lexer);
extern SqlTable lex_table(Lexer *lexer);

/* A copy of the text from there to the end of the last token that was taken. */
extern ByteSpan lex_text_since(Lexer *lexer, const char *start);

/* Appends to an array, and returns where the array now is. */
extern void *lex_append(Lexer *lexer, void *array, int *count, const void *item, size_t size);

/* alter.c and column.c */
extern void sql_take_alterations(Lexer *lexer);
extern void sql_take_key_parts(Lexer *lexer, SqlKeyPart **parts, int *count);
extern SqlKeyKind sql_take_key_kind(Lexer *lexer);
extern void sql_add_action(Lexer *lexer, SqlAction *action);
extern void sql_take_column(Lexer *lexer, SqlColumn *column);
extern void sql_take_default(Lexer *lexer, SqlColumn *column);

#endif
