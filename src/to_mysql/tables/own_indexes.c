/*
 * own_indexes.c
 *		Gives a shadow table the indexes that the user added to the table that it will replace.
 *
 * The shadow's columns may have other names and types by now, and some may be gone.  An index
 * follows them as it would follow an ALTER TABLE: it loses the parts that can no longer be indexed,
 * and is left out if none remains.  InnoDB builds only one full-text index at a time, so each index
 * has a statement of its own.
 */
#include "postgres.h"

#include "mysql/binlog/clauses.h"
#include "mysql/quote.h"
#include "mysql/show_create.h"
#include "to_mysql/schema/ddl.h"
#include "to_mysql/schema/indexes.h"
#include "to_mysql/schema/key_parts.h"
#include "to_mysql/schema/printed_sql.h"
#include "to_mysql/tables/own_indexes.h"
#include "to_mysql/target/sessions.h"

#define TEXT_PREFIX 191

static const ShapeColumn *
successor_of(const Table *table, const char *name)
{
	return shape_column(table->shape, table_replaced_attnum(table, name));
}

const char *
own_successor(const void *table, const char *name)
{
	const ShapeColumn *column = successor_of(table, name);

	return column != NULL ? column->target_name : NULL;
}

/* NULL for a part that is lost. */
static char *
column_part(const Table *table, Lexer *lexer, bool is_fulltext)
{
	SqlKeyPart part = sql_take_key_part(lexer);
	const ShapeColumn *column = successor_of(table, part.column);
	const ColumnType *type = column != NULL ? column_type_parse(column->target_type) : NULL;
	long prefix = part.prefix;
	bool is_string;

	if (type == NULL || type->kind == COLUMN_JSON)
		return NULL;
	is_string = type->kind >= COLUMN_CHAR && type->kind <= COLUMN_BLOB;
	if (is_fulltext)
		return is_string && column_type_has_collation(type) ? quoted_name(column->target_name)
															: NULL;
	if (!is_string || prefix >= type->length)
		prefix = 0;
	if (prefix == 0 &&
		(column_type_key_bytes(type) < 0 || column_type_key_bytes(type) > MAX_KEY_BYTES))
		prefix = (long) Min(TEXT_PREFIX, type->length / 4);
	return psprintf("%s%s%s", quoted_name(column->target_name),
					prefix > 0 ? psprintf("(%ld)", prefix) : "",
					lex_accept(lexer, "DESC") ? " DESC" : "");
}

/* Takes "(parts)", and returns those that are left, or NULL. */
static char *
carried_parts(const Table *table, Lexer *lexer, bool is_fulltext)
{
	StringInfoData sql;

	initStringInfo(&sql);
	lex_expect(lexer, "(");
	do
	{
		const char *part = lex_sees(lexer, "(")
							   ? printed_sql(lex_rest_of_item(lexer), own_successor, table)
							   : column_part(table, lexer, is_fulltext);

		if (part != NULL)
			appendStringInfo(&sql, "%s%s", sql.len > 0 ? "," : "(", part);
	} while (show_create_next_item(lexer));
	lex_expect(lexer, ")");
	return sql.len > 0 ? psprintf("%s)", sql.data) : NULL;
}

static bool
has_index(const TargetTable *target, const char *name)
{
	ListCell *cell;

	foreach(cell, target->indexes)
		if (strcmp(((const TargetIndex *) lfirst(cell))->name, name) == 0)
			return true;
	return false;
}

static bool
is_own(const char *name)
{
	return strcmp(name, "PRIMARY") != 0 && !index_is_ours(name);
}

/* The lexer is at an item of SHOW CREATE TABLE: "[FULLTEXT] KEY name (parts) options", or another.
 */
static char *
missing_index(const Table *table, const TargetTable *shadow, Lexer *lexer)
{
	bool is_fulltext = lex_sees(lexer, "FULLTEXT");
	const char *name;
	const char *parts;

	if (!lex_accept(lexer, "FULLTEXT KEY|KEY"))
		return NULL;
	name = lex_name(lexer);
	if (!is_own(name) || has_index(shadow, name) ||
		(parts = carried_parts(table, lexer, is_fulltext)) == NULL)
		return NULL;
	return psprintf("ALTER TABLE %s ADD %sKEY %s %s %s", quoted_name(shadow->name),
					is_fulltext ? "FULLTEXT " : "", quoted_name(name), parts,
					printed_sql(lex_rest_of_item(lexer), NULL, NULL));
}

char *
own_indexes_next(const Table *table, const TargetTable *live)
{
	const TargetTable *shadow;
	Lexer lexer;
	char *statement;
	bool has_own = false;
	ListCell *cell;

	foreach(cell, live->indexes)
		has_own |= is_own(((const TargetIndex *) lfirst(cell))->name);
	if (!has_own || (shadow = target_inspect(table_shadow_name(table))) == NULL)
		return NULL;
	lexer = show_create_first_item(target_show_create(live->name));
	do
		statement = missing_index(table, shadow, &lexer);
	while (statement == NULL && show_create_next_item(&lexer));
	return statement;
}
