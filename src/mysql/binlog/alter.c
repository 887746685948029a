/*
 * alter.c
 *		Takes apart the actions of ALTER TABLE.
 */
#include <stdlib.h>

#include "mysql/binlog/clauses.h"

#define KEY_WORDS "PRIMARY|UNIQUE|FULLTEXT|SPATIAL|INDEX|KEY"
#define REPARTITIONING "PARTITION BY|REMOVE PARTITIONING"

#define HARMLESS_OPTIONS                                                                           \
	"ALGORITHM|LOCK|COMMENT|AUTO_INCREMENT|ROW_FORMAT|KEY_BLOCK_SIZE|AVG_ROW_LENGTH|MAX_ROWS|"     \
	"MIN_ROWS|PACK_KEYS|CHECKSUM|DELAY_KEY_WRITE|STATS_PERSISTENT|STATS_AUTO_RECALC|"              \
	"STATS_SAMPLE_PAGES|COMPRESSION|ENCRYPTION|ENCRYPTED|PAGE_COMPRESSED|PAGE_COMPRESSION_LEVEL|"  \
	"AUTOEXTEND_SIZE|TABLESPACE"

/* A move to any other engine may lose the rows, as one to BLACKHOLE does. */
#define HARMLESS_WORDS                                                                             \
	"FORCE|ENABLE KEYS|DISABLE KEYS|WITH VALIDATION|WITHOUT VALIDATION|ENGINE = INNODB|"           \
	"ENGINE INNODB"

static void
take_condition(Lexer *lexer, SqlAction *action)
{
	action->conditional |= lex_accept(lexer, "IF EXISTS|IF NOT EXISTS");
}

static void
take_named(Lexer *lexer, SqlAction *action, SqlActionKind kind)
{
	take_condition(lexer, action);
	action->kind = kind;
	action->name = lex_name(lexer);
}

static bool
at_action_end(Lexer *lexer)
{
	return lex_at_item_end(lexer) || lex_sees(lexer, REPARTITIONING);
}

static void
skip_action(Lexer *lexer)
{
	while (!at_action_end(lexer))
		lex_skip(lexer);
}

/* For the actions that stand last and have commas of their own. */
static void
skip_rest(Lexer *lexer)
{
	while (lexer->token.kind != TOKEN_END)
		lex_advance(lexer);
}

void
sql_add_action(Lexer *lexer, SqlAction *action)
{
	SqlStatement *statement = lexer->statement;

	if (lexer->confused)
		action->kind = SQL_OTHER_ACTION;
	lexer->confused = false;
	statement->actions =
		lex_append(lexer, statement->actions, &statement->nactions, action, sizeof(*action));
}

SqlKeyPart
sql_take_key_part(Lexer *lexer)
{
	SqlKeyPart part = {0};

	if (lex_sees(lexer, "("))
		lex_skip(lexer);
	else
		part.column = lex_name(lexer);
	if (lex_accept(lexer, "("))
	{
		part.prefix = strtoul(lex_name(lexer), NULL, 10);
		lex_expect(lexer, ")");
	}
	return part;
}

void
sql_take_key_parts(Lexer *lexer, SqlKeyPart **parts, int *count)
{
	lex_expect(lexer, "(");
	do
	{
		SqlKeyPart part = sql_take_key_part(lexer);

		lex_accept(lexer, "ASC|DESC");
		for (; !lex_at_item_end(lexer); lex_skip(lexer))
			lexer->confused = true;
		*parts = lex_append(lexer, *parts, count, &part, sizeof(part));
	} while (lex_accept(lexer, ","));
	lex_expect(lexer, ")");
}

SqlKeyKind
sql_take_key_kind(Lexer *lexer)
{
	if (lex_accept(lexer, "PRIMARY"))
		return SQL_PRIMARY_KEY;
	if (lex_accept(lexer, "UNIQUE"))
		return SQL_UNIQUE_KEY;
	if (lex_accept(lexer, "FULLTEXT"))
		return SQL_FULLTEXT_KEY;
	return lex_accept(lexer, "SPATIAL") ? SQL_SPATIAL_KEY : SQL_PLAIN_KEY;
}

static void
take_key(Lexer *lexer, SqlAction *action)
{
	action->kind = SQL_ADD_KEY;
	action->key.kind = sql_take_key_kind(lexer);
	lex_accept(lexer, "INDEX|KEY");
	take_condition(lexer, action);
	if (!lex_sees(lexer, "(|USING"))
		action->name = lex_name(lexer);
	if (lex_accept(lexer, "USING|TYPE"))
		lex_advance(lexer);
	if (action->key.kind == SQL_PRIMARY_KEY)
		action->name = "PRIMARY";
	sql_take_key_parts(lexer, &action->key.parts, &action->key.nparts);
	skip_action(lexer);
}

static SqlReaction
take_reaction(Lexer *lexer)
{
	if (lex_accept(lexer, "CASCADE"))
		return SQL_CASCADE;
	if (lex_accept(lexer, "SET NULL"))
		return SQL_SET_NULL;
	if (lex_accept(lexer, "SET DEFAULT"))
		return SQL_SET_DEFAULT;
	lex_expect(lexer, "RESTRICT|NO ACTION");
	return SQL_RESTRICT;
}

void
sql_take_foreign_key(Lexer *lexer, SqlAction *action, const char *database)
{
	SqlKey *key = &action->key;

	action->kind = SQL_ADD_FOREIGN_KEY;
	take_condition(lexer, action);
	if (!lex_sees(lexer, "("))
	{
		const char *index = lex_name(lexer);

		if (action->name == NULL && lexer->mariadb)
			action->name = index;
	}
	sql_take_key_parts(lexer, &key->parts, &key->nparts);
	lex_expect(lexer, "REFERENCES");
	action->table = (SqlTable){database, lex_name(lexer)};
	if (lex_accept(lexer, "."))
		action->table = (SqlTable){action->table.name, lex_name(lexer)};
	sql_take_key_parts(lexer, &key->referenced, &key->nreferenced);
	if (lex_accept(lexer, "MATCH"))
		lex_advance(lexer);
	for (int i = 0; i < 2; i++)
	{
		if (lex_accept(lexer, "ON DELETE"))
			key->on_delete = take_reaction(lexer);
		else if (lex_accept(lexer, "ON UPDATE"))
			key->on_update = take_reaction(lexer);
	}
}

static void
take_definition(Lexer *lexer, SqlAction *action)
{
	if (lex_accept(lexer, "CONSTRAINT"))
	{
		take_condition(lexer, action);
		if (!lex_sees(lexer, "PRIMARY|UNIQUE|FOREIGN|CHECK"))
			action->name = lex_name(lexer);
	}
	if (lex_sees(lexer, KEY_WORDS))
		take_key(lexer, action);
	else if (lex_accept(lexer, "FOREIGN KEY"))
		sql_take_foreign_key(lexer, action, lexer->statement->tables[0].database);
	else if (lex_accept(lexer, "CHECK"))
	{
		action->kind = SQL_HARMLESS;
		skip_action(lexer);
	}
	else if (lex_sees(lexer, "PERIOD FOR|PERIOD IF NOT EXISTS|SYSTEM VERSIONING|VECTOR INDEX|"
							 "VECTOR KEY|VECTOR ("))
		lexer->confused = true;
	else
	{
		action->kind = SQL_ADD_COLUMN;
		sql_take_column(lexer, &action->column);
	}
}

/* What is left over makes it an action that we do not know. */
static void
end_action(Lexer *lexer, SqlAction *action)
{
	if (!at_action_end(lexer))
		lexer->confused = true;
	skip_action(lexer);
	sql_add_action(lexer, action);
}

static void
take_definition_list(Lexer *lexer, bool conditional)
{
	do
	{
		SqlAction action = {.conditional = conditional};

		take_definition(lexer, &action);
		end_action(lexer, &action);
	} while (lex_accept(lexer, ","));
	lex_expect(lexer, ")");
}

static void
take_drop(Lexer *lexer, SqlAction *action)
{
	if (lex_accept(lexer, "PRIMARY KEY"))
		*action = (SqlAction){.kind = SQL_DROP_KEY, .name = "PRIMARY"};
	else if (lex_accept(lexer, "INDEX|KEY"))
		take_named(lexer, action, SQL_DROP_KEY);
	else if (lex_accept(lexer, "FOREIGN KEY"))
		take_named(lexer, action, SQL_DROP_FOREIGN_KEY);
	else if (lex_accept(lexer, "CONSTRAINT"))
		take_named(lexer, action, SQL_DROP_CONSTRAINT);
	else if (lex_accept(lexer, "CHECK"))
		take_named(lexer, action, SQL_HARMLESS);
	else
	{
		lex_accept(lexer, "COLUMN");
		take_named(lexer, action, SQL_DROP_COLUMN);
		lex_accept(lexer, "RESTRICT|CASCADE");
	}
}

static void
take_rename(Lexer *lexer, SqlAction *action)
{
	if (lex_accept(lexer, "COLUMN"))
		take_named(lexer, action, SQL_RENAME_COLUMN);
	else if (lex_accept(lexer, "INDEX|KEY"))
		take_named(lexer, action, SQL_RENAME_KEY);
	else
	{
		lex_accept(lexer, "TO|AS|=");
		action->kind = SQL_RENAME_TO;
		action->table = lex_table(lexer);
		return;
	}
	lex_expect(lexer, "TO");
	action->new_name = lex_name(lexer);
}

static void
take_alter(Lexer *lexer, SqlAction *action)
{
	if (lex_accept(lexer, "INDEX|KEY|CHECK|CONSTRAINT"))
	{
		action->kind = SQL_HARMLESS;
		skip_action(lexer);
		return;
	}
	lex_accept(lexer, "COLUMN");
	take_named(lexer, action, SQL_SET_COLUMN_DEFAULT);
	if (lex_accept(lexer, "SET DEFAULT"))
		sql_take_default(lexer, &action->column);
	else if (lex_accept(lexer, "SET VISIBLE|SET INVISIBLE"))
		action->kind = SQL_HARMLESS;
	else
		lex_expect(lexer, "DROP DEFAULT");
}

static void
take_change(Lexer *lexer, SqlAction *action, bool renames)
{
	lex_accept(lexer, "COLUMN");
	take_condition(lexer, action);
	action->kind = SQL_CHANGE_COLUMN;
	action->name = renames ? lex_name(lexer) : NULL;
	sql_take_column(lexer, &action->column);
	if (!renames)
		action->name = action->column.name;
}

/* Also inside parentheses.  Returns false if the statement ends first. */
static bool
advance_past(Lexer *lexer, const char *phrases)
{
	for (; lexer->token.kind != TOKEN_END; lex_advance(lexer))
		if (lex_accept(lexer, phrases))
			return true;
	return false;
}

static bool
take_partitioning(Lexer *lexer, SqlAction *action)
{
	if (lex_accept(lexer, REPARTITIONING "|ADD PARTITION|COALESCE PARTITION|REBUILD PARTITION|"
										 "OPTIMIZE PARTITION|ANALYZE PARTITION|CHECK PARTITION"))
		action->kind = SQL_REPARTITION;
	else if (lex_accept(lexer, "REORGANIZE PARTITION"))
	{
		/* Ranges may not shrink.  Lists may, and the rows of the values left out are dropped. */
		action->kind = advance_past(lexer, "VALUES IN") ? SQL_PARTITION_ROWS : SQL_REPARTITION;
	}
	else if (lex_accept(lexer, "DROP PARTITION|TRUNCATE PARTITION|DISCARD PARTITION|"
							   "IMPORT PARTITION|REPAIR PARTITION"))
		action->kind = SQL_PARTITION_ROWS;
	else if (lex_sees(lexer, "EXCHANGE PARTITION|CONVERT PARTITION|CONVERT TABLE"))
	{
		action->kind = SQL_PARTITION_ROWS;
		advance_past(lexer, "TABLE");
		action->table = lex_table(lexer);
	}
	else
		return false;
	skip_rest(lexer);
	return true;
}

/* Options need no commas between them. */
static bool
take_option(Lexer *lexer, SqlAction *action)
{
	const char **value = &action->name;

	action->kind = SQL_DEFAULT_CHARSET;
	if (lex_accept(lexer, "DEFAULT CHARACTER SET|DEFAULT CHARSET|CHARACTER SET|CHARSET"))
		value = &action->column.character_set;
	else if (lex_accept(lexer, "DEFAULT COLLATE|COLLATE"))
		value = &action->column.collation;
	else if (lex_accept(lexer, HARMLESS_OPTIONS))
		action->kind = SQL_HARMLESS;
	else
	{
		action->kind = lex_accept(lexer, HARMLESS_WORDS) ? SQL_HARMLESS : SQL_OTHER_ACTION;
		return action->kind == SQL_HARMLESS;
	}
	lex_accept(lexer, "=");
	*value = lex_name(lexer);
	return true;
}

static void
take_alteration(Lexer *lexer)
{
	SqlAction action = {0};

	if (take_partitioning(lexer, &action) || take_option(lexer, &action))
	{
		sql_add_action(lexer, &action);
		return;
	}
	if (lex_accept(lexer, "ADD COLUMN|ADD"))
	{
		take_condition(lexer, &action);
		if (lex_accept(lexer, "("))
		{
			take_definition_list(lexer, action.conditional);
			return;
		}
		take_definition(lexer, &action);
	}
	else if (lex_accept(lexer, "DROP"))
		take_drop(lexer, &action);
	else if (lex_accept(lexer, "RENAME"))
		take_rename(lexer, &action);
	else if (lex_accept(lexer, "ALTER"))
		take_alter(lexer, &action);
	else if (lex_accept(lexer, "CHANGE"))
		take_change(lexer, &action, true);
	else if (lex_accept(lexer, "MODIFY"))
		take_change(lexer, &action, false);
	else if (lex_accept(lexer, "ORDER BY"))
	{
		action.kind = SQL_HARMLESS;
		skip_rest(lexer);
	}
	else
		lex_skip(lexer);
	end_action(lexer, &action);
}

void
sql_take_alterations(Lexer *lexer)
{
	while (lexer->token.kind != TOKEN_END && !lexer->exhausted)
		if (!lex_accept(lexer, ","))
			take_alteration(lexer);
}
