/*
 * statement.c
 *		Tells statements apart by their first words, and finds the tables that they name.
 */
#include <stdlib.h>
#include <string.h>

#include "mysql/binlog/clauses.h"
#include "mysql/binlog/statement.h"

#define IRRELEVANT_STATEMENTS                                                                      \
	"GRANT|REVOKE|FLUSH|ANALYZE|OPTIMIZE|INSTALL|UNINSTALL|SET PASSWORD|SET DEFAULT ROLE|"         \
	"RENAME USER"

/* What follows CREATE, ALTER or DROP.  The last three open a view, a routine or a trigger. */
#define IRRELEVANT_OBJECTS                                                                         \
	"TEMPORARY|USER|ROLE|VIEW|TRIGGER|PROCEDURE|FUNCTION|AGGREGATE|EVENT|PACKAGE|LIBRARY|SERVER|"  \
	"SEQUENCE|TABLESPACE|UNDO|LOGFILE|INSTANCE|RESOURCE|SPATIAL REFERENCE|DATABASE|SCHEMA|JSON|"   \
	"ALGORITHM|DEFINER|SQL SECURITY"

#define DML_MODIFIERS "LOW_PRIORITY|HIGH_PRIORITY|DELAYED|QUICK|IGNORE|HISTORY FROM|INTO"

static void
take_table(Lexer *lexer)
{
	SqlStatement *statement = lexer->statement;
	SqlTable table = lex_table(lexer);

	statement->tables =
		lex_append(lexer, statement->tables, &statement->ntables, &table, sizeof(table));
}

static void
take_condition(Lexer *lexer)
{
	lexer->statement->conditional = lex_accept(lexer, "IF EXISTS|IF NOT EXISTS");
}

static void
skip_wait(Lexer *lexer)
{
	if (lex_accept(lexer, "WAIT"))
		lex_advance(lexer);
	else
		lex_accept(lexer, "NOWAIT");
}

static void
skip_past(Lexer *lexer, const char *phrases)
{
	while (lexer->token.kind != TOKEN_END && !lex_sees(lexer, phrases))
		lex_skip(lexer);
	lex_expect(lexer, phrases);
}

static SqlKind
take_name(Lexer *lexer, SqlKind kind)
{
	lexer->statement->name = lex_name(lexer);
	return kind;
}

/* The servers always write the parts as X'6162'. */
static uint32_t
take_xa_part(Lexer *lexer, char *data)
{
	lex_expect(lexer, "X");

	ByteSpan hex = lex_unquoted(lexer);

	if (hex.length % 2 != 0 || hex.length / 2 > XA_MAX_PART ||
		strspn(hex.data, "0123456789abcdefABCDEF") != hex.length)
	{
		lexer->confused = true;
		return 0;
	}
	for (size_t i = 0; i < hex.length; i += 2)
		data[i / 2] = (char) strtol((char[]){hex.data[i], hex.data[i + 1], '\0'}, NULL, 16);
	return hex.length / 2;
}

static SqlKind
take_xa(Lexer *lexer)
{
	static const char *const verbs[] = {"START|BEGIN", "END", "PREPARE", "COMMIT", "ROLLBACK"};
	XaId *xa = &lexer->statement->xa;

	for (int i = 0; i <= SQL_XA_ROLLBACK - SQL_XA_START; i++)
	{
		if (!lex_accept(lexer, verbs[i]))
			continue;
		xa->gtrid_length = take_xa_part(lexer, xa->data);
		if (lex_accept(lexer, ","))
			xa->bqual_length = take_xa_part(lexer, xa->data + xa->gtrid_length);
		xa->format = lex_accept(lexer, ",") ? strtoul(lex_name(lexer), NULL, 10) : 1;
		lexer->statement->one_phase = lex_accept(lexer, "ONE PHASE");
		return (SqlKind) (SQL_XA_START + i);
	}
	return SQL_UNKNOWN;
}

/* The tables of UPDATE and DELETE: every name that stands where a table can. */
static void
take_references(Lexer *lexer)
{
	bool expected = true;
	long depth = 0;

	while (lexer->token.kind != TOKEN_END &&
		   (depth > 0 || !lex_sees(lexer, "SET|WHERE|LIMIT|RETURNING")))
	{
		depth += lex_sees(lexer, "(") - lex_sees(lexer, ")");
		if (lex_accept(lexer, ",|JOIN|STRAIGHT_JOIN|FROM|USING|{ OJ"))
			expected = true;
		else if (lex_accept(lexer, "("))
			continue;
		else if (expected && (lexer->token.kind != TOKEN_SIGN || lex_sees(lexer, ".")))
		{
			take_table(lexer);
			expected = false;
		}
		else if (!lex_accept(lexer, "CHARACTER SET|. SET|. WHERE|. LIMIT|. RETURNING"))
			lex_advance(lexer);
	}
}

static SqlKind
take_dml(Lexer *lexer)
{
	bool single = lex_sees(lexer, "INSERT|REPLACE|LOAD");

	if (lex_accept(lexer, "LOAD"))
		skip_past(lexer, "INTO TABLE");
	else
		lex_advance(lexer);
	while (lex_accept(lexer, DML_MODIFIERS))
		;
	if (single)
		take_table(lexer);
	else
		take_references(lexer);
	if (lexer->confused)
		lexer->statement->ntables = 0;
	lexer->confused = false;
	return SQL_DML;
}

static void
take_column_names(Lexer *lexer)
{
	SqlStatement *statement = lexer->statement;

	do
	{
		if ((lexer->token.kind == TOKEN_WORD || lexer->token.kind == TOKEN_NAME) &&
			!lex_sees(lexer, "CONSTRAINT|PRIMARY|UNIQUE|KEY|INDEX|FULLTEXT|SPATIAL|FOREIGN|CHECK|"
							 "PERIOD FOR|VECTOR INDEX|VECTOR KEY"))
		{
			const char *name = lex_name(lexer);

			statement->columns =
				lex_append(lexer, statement->columns, &statement->ncolumns, &name, sizeof(name));
		}
		while (!lex_at_item_end(lexer))
			lex_skip(lexer);
	} while (lex_accept(lexer, ","));
}

static SqlKind
take_create_table(Lexer *lexer)
{
	take_condition(lexer);
	take_table(lexer);
	if (lexer->confused || lexer->exhausted)
		return SQL_UNKNOWN;
	if (lex_accept(lexer, "LIKE|( LIKE"))
		lexer->statement->like = lex_table(lexer);
	else if (lex_accept(lexer, "("))
		take_column_names(lexer);
	while (lexer->token.kind != TOKEN_END && !lex_sees(lexer, "START TRANSACTION"))
		lex_advance(lexer);
	lexer->statement->starts_transaction = lexer->token.kind != TOKEN_END;
	return SQL_CREATE_TABLE;
}

static SqlKind
take_index(Lexer *lexer, bool create)
{
	SqlAction action = {.kind = create ? SQL_ADD_KEY : SQL_DROP_KEY};

	action.key.kind = sql_take_key_kind(lexer);
	lex_accept(lexer, "VECTOR");
	lex_expect(lexer, "INDEX");
	action.conditional = lex_accept(lexer, "IF EXISTS|IF NOT EXISTS");
	action.name = lex_name(lexer);
	skip_past(lexer, "ON");
	take_table(lexer);
	if (lexer->confused)
		return SQL_UNKNOWN;
	if (lexer->statement->replaces)
		sql_add_action(
			lexer, &(SqlAction){.kind = SQL_DROP_KEY, .name = action.name, .conditional = true});
	if (create)
		sql_take_key_parts(lexer, &action.key.parts, &action.key.nparts);
	sql_add_action(lexer, &action);
	return SQL_ALTER_TABLE;
}

static SqlKind
take_create(Lexer *lexer)
{
	bool replaces = lexer->statement->replaces = lex_accept(lexer, "OR REPLACE");

	if (lex_accept(lexer, "TABLE"))
		return take_create_table(lexer);
	if (replaces && lex_accept(lexer, "DATABASE|SCHEMA"))
		return take_name(lexer, SQL_DROP_DATABASE);
	return lex_accept(lexer, IRRELEVANT_OBJECTS) ? SQL_IRRELEVANT : take_index(lexer, true);
}

static SqlKind
take_table_list(Lexer *lexer, SqlKind kind)
{
	do
		take_table(lexer);
	while (lex_accept(lexer, ","));
	return kind;
}

static SqlKind
take_drop(Lexer *lexer)
{
	if (lex_accept(lexer, "DATABASE|SCHEMA"))
	{
		take_condition(lexer);
		return take_name(lexer, SQL_DROP_DATABASE);
	}
	if (!lex_accept(lexer, "TABLE|TABLES"))
		return lex_accept(lexer, IRRELEVANT_OBJECTS) ? SQL_IRRELEVANT : take_index(lexer, false);
	take_condition(lexer);
	return take_table_list(lexer, SQL_DROP_TABLE);
}

static SqlKind
take_alter(Lexer *lexer)
{
	while (lex_sees(lexer, "ONLINE|IGNORE"))
	{
		lexer->statement->ignore |= lex_sees(lexer, "IGNORE");
		lex_advance(lexer);
	}
	if (!lex_accept(lexer, "TABLE"))
		return lex_accept(lexer, IRRELEVANT_OBJECTS) ? SQL_IRRELEVANT : SQL_UNKNOWN;
	take_condition(lexer);
	take_table(lexer);
	skip_wait(lexer);
	if (lexer->confused)
		return SQL_UNKNOWN;
	sql_take_alterations(lexer);
	return SQL_ALTER_TABLE;
}

static SqlKind
take_rename(Lexer *lexer)
{
	take_condition(lexer);
	do
	{
		take_table(lexer);
		skip_wait(lexer);
		lex_expect(lexer, "TO");
		take_table(lexer);
	} while (lex_accept(lexer, ","));
	return SQL_RENAME_TABLE;
}

static SqlKind
take_statement(Lexer *lexer)
{
	while (lex_accept(lexer, "SET STATEMENT"))
		skip_past(lexer, "FOR");
	if (lex_accept(lexer, "BEGIN|START TRANSACTION"))
		return lex_sees(lexer, "NOT ATOMIC") ? SQL_UNKNOWN : SQL_BEGIN;
	if (lex_accept(lexer, "COMMIT"))
		return SQL_COMMIT;
	if (lex_accept(lexer, "ROLLBACK WORK|ROLLBACK"))
		return lex_accept(lexer, "TO SAVEPOINT|TO") ? take_name(lexer, SQL_ROLLBACK_TO)
													: SQL_ROLLBACK;
	if (lex_accept(lexer, "SAVEPOINT"))
		return take_name(lexer, SQL_SAVEPOINT);
	if (lex_accept(lexer, "RELEASE SAVEPOINT"))
		return take_name(lexer, SQL_RELEASE_SAVEPOINT);
	if (lex_accept(lexer, "XA"))
		return take_xa(lexer);
	if (lex_sees(lexer, "INSERT|REPLACE|UPDATE|DELETE|LOAD DATA|LOAD XML"))
		return take_dml(lexer);
	if (lex_accept(lexer, "SELECT|DO|CALL|WITH|ANALYZE INSERT|ANALYZE REPLACE|ANALYZE UPDATE|"
						  "ANALYZE DELETE|ANALYZE FORMAT"))
		return SQL_DML;
	if (lex_accept(lexer, "CREATE"))
		return take_create(lexer);
	if (lex_accept(lexer, "DROP"))
		return take_drop(lexer);
	if (lex_accept(lexer, "ALTER"))
		return take_alter(lexer);
	if (lex_accept(lexer, "RENAME TABLE|RENAME TABLES"))
		return take_rename(lexer);
	if (lex_accept(lexer, "REPAIR"))
		return lex_accept(lexer, "TABLE|TABLES") ? take_table_list(lexer, SQL_REPAIR)
												 : SQL_IRRELEVANT;
	if (lex_accept(lexer, "TRUNCATE TABLE|TRUNCATE"))
	{
		take_table(lexer);
		return SQL_TRUNCATE;
	}

	/* MariaDB puts a mere comment in the place of an event that it holds back. */
	return lexer->token.kind == TOKEN_END || lex_accept(lexer, IRRELEVANT_STATEMENTS)
			   ? SQL_IRRELEVANT
			   : SQL_UNKNOWN;
}

bool
sql_classify(const BinlogQuery *query, bool mariadb, SqlStatement *statement, BinlogError *error)
{
	Lexer lexer = {.query = *query, .mariadb = mariadb, .statement = statement};

	memset(statement, 0, sizeof(*statement));
	lex_start(&lexer);
	statement->kind = take_statement(&lexer);
	if (lexer.confused)
		statement->kind = SQL_UNKNOWN;
	if (lexer.exhausted)
		return binlog_fail(error, BINLOG_TOO_LARGE, NULL,
						   "a statement in the binlog has more than %d parts, or memory is lacking",
						   SQL_MAX_ITEMS);
	return true;
}

void
sql_statement_free(SqlStatement *statement)
{
	while (statement->blocks != NULL)
	{
		SqlBlock *block = statement->blocks;

		statement->blocks = block->next;
		free(block);
	}
}
