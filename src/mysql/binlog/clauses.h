/*
 * clauses.h
 *		The parts of a table's definition, which alter.c and column.c take from a lexer.
 */
#ifndef CDC_BINLOG_CLAUSES_H
#define CDC_BINLOG_CLAUSES_H

#include "mysql/binlog/lexer.h"

extern void sql_take_alterations(Lexer *lexer);
extern SqlKeyPart sql_take_key_part(Lexer *lexer);
extern void sql_take_key_parts(Lexer *lexer, SqlKeyPart **parts, int *count);
extern SqlKeyKind sql_take_key_kind(Lexer *lexer);
extern void sql_add_action(Lexer *lexer, SqlAction *action);
extern void sql_take_column(Lexer *lexer, SqlColumn *column);
extern void sql_take_default(Lexer *lexer, SqlColumn *column);

/* Takes what follows FOREIGN KEY.  database is the child's, and the parent's unless one is named.
 */
extern void sql_take_foreign_key(Lexer *lexer, SqlAction *action, const char *database);

#endif
