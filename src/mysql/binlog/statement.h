/*
 * statement.h
 *		Tells what the statement of a query event does.
 */
#ifndef CDC_BINLOG_STATEMENT_H
#define CDC_BINLOG_STATEMENT_H

#include "mysql/binlog/syntax.h"

/*
 * Uses the query's text, database and sql_mode.  Names come out in the text's encoding, so the
 * caller converts text that is not ASCII or UTF-8 first; in SJIS, GBK and BIG5 it would be misread.
 *
 * Fails only past SQL_MAX_ITEMS or without memory, of which it takes a few times the text's length
 * and none for BEGIN and COMMIT.  The statement must be freed either way.
 */
extern bool sql_classify(const BinlogQuery *query, bool mariadb, SqlStatement *statement,
						 BinlogError *error);
extern void sql_statement_free(SqlStatement *statement);

#endif
