/*
 * own_parts.c
 *		Keeps what the user has added to a table of the bridge's, other than indexes.
 */
#include "postgres.h"

#include "engine/pipeline.h"
#include "mysql/quote.h"
#include "mysql/show_create.h"
#include "to_mysql/schema/ddl.h"
#include "to_mysql/schema/printed_sql.h"
#include "to_mysql/tables/own_indexes.h"
#include "to_mysql/tables/own_parts.h"
#include "to_mysql/target/sessions.h"
#include "to_mysql/values/hint.h"

/* A default that the column's new type does not take is lost, as is that of a dropped column. */
static void
carry_default(const Table *table, const TargetColumn *old, const TargetTable *shadow)
{
	Connection *control = session_get(SESSION_CONTROL);
	const char *name = own_successor(table, old->name);
	const TargetColumn *found = name != NULL ? target_column(shadow, name) : NULL;
	TargetColumn column;
	const char *definition;

	if (found == NULL)
		return;
	column = *found;
	column.default_value = old->default_value;
	definition =
		column_redefinition(&column, column_type_parse(column.type), NULL, column.nullable);
	if ((definition = printed_sql(definition, own_successor, table)) == NULL ||
		connection_try_query(control,
							 psprintf("ALTER TABLE %s MODIFY %s %s", quoted_name(shadow->name),
									  quoted_name(name), definition)))
		return;
	if (connection_failure(control)->kind == FAILURE_CONNECTION ||
		connection_failure(control)->kind == FAILURE_CONFLICT)
		connection_raise(control, connection_failure(control), "alter a target table");
}

void
own_parts_carry(const Table *table, const TargetTable *live)
{
	TargetTable *shadow;
	ListCell *cell;

	if ((!live->has_column_attributes && live->remark == NULL) ||
		(shadow = target_inspect(table_shadow_name(table))) == NULL)
		return;
	target_read_attributes(live);
	foreach(cell, live->columns)
		if (((const TargetColumn *) lfirst(cell))->default_value != NULL)
			carry_default(table, lfirst(cell), shadow);
	if ((shadow->remark = live->remark) != NULL)
		target_query(ddl_set_comment(shadow, table_comment(table->shape)));
}

typedef struct Renaming
{
	const Shape *old;
	const Shape *new;
	bool *is_used; /* set when a name is replaced */
} Renaming;

static const ShapeColumn *
column_named(const Shape *shape, const char *name)
{
	for (int i = 0; i < shape->ncolumns; i++)
		if (inspect_same_column(shape->columns[i].target_name, name))
			return &shape->columns[i];
	return NULL;
}

static const char *
renamed(const void *argument, const char *name)
{
	const Renaming *renaming = argument;
	const ShapeColumn *before = column_named(renaming->old, name);
	const ShapeColumn *after = before ? shape_column(renaming->new, before->attnum) : NULL;

	if (after == NULL || strcmp(before->target_name, after->target_name) == 0)
		return name;
	*renaming->is_used = true;
	return after->target_name;
}

/* The lexer is at the parts of an index. */
static bool
has_expression_part(Lexer lexer)
{
	lex_expect(&lexer, "(");
	while (!lex_sees(&lexer, "("))
		if (!show_create_next_item(&lexer))
			return false;
	return true;
}

/* The clauses that define the next item of SHOW CREATE TABLE again; NULL if it needs none. */
static char *
redefinition(Lexer *lexer, const Renaming *renaming)
{
	bool is_column = lexer->token.kind == TOKEN_NAME;
	bool is_unique = lex_accept(lexer, "UNIQUE");
	const char *name;
	const char *start;

	if (!is_column && !lex_accept(lexer, "CONSTRAINT|KEY"))
		return NULL;
	name = lex_name(lexer);
	if (is_column && column_named(renaming->old, name) == NULL)
		start = "MODIFY";
	else if (!is_column && lex_sees(lexer, "CHECK"))
		start = psprintf("DROP CHECK %s, ADD CONSTRAINT", quoted_name(name));
	else if (!is_column && lex_sees(lexer, "(") && has_expression_part(*lexer))
		start = psprintf("DROP KEY %s, ADD %sKEY", quoted_name(name), is_unique ? "UNIQUE " : "");
	else
		return NULL;
	return psprintf("%s %s %s", start, quoted_name(name),
					printed_sql(lex_rest_of_item(lexer), renamed, renaming));
}

/* MariaDB does this by itself.  MySQL refuses to rename a column that an expression uses. */
const char *
own_parts_follow(const Table *table, const Shape *new, const TargetTable *target,
				 const char *statement)
{
	bool is_used = false;
	Renaming renaming = {table->shape, new, &is_used};
	Lexer lexer;

	for (int i = 0; i < table->shape->ncolumns; i++)
		(void) renamed(&renaming, table->shape->columns[i].target_name);
	if (statement == NULL || !is_used || target_server()->mariadb)
		return statement;
	lexer = show_create_first_item(target_show_create(target->name));
	do
	{
		const char *clauses;

		is_used = false;
		clauses = redefinition(&lexer, &renaming);
		if (is_used)
			statement = psprintf("%s, %s", statement, clauses);
	} while (show_create_next_item(&lexer));
	return statement;
}

/* After a crash, the column may be the one that we have just added.  That has only its default. */
static bool
has_values(const TargetTable *target, const TargetColumn *column)
{
	const char *name = quoted_name(column->name);
	const char *query =
		psprintf("SELECT 1 FROM %s WHERE %s IS NOT NULL", quoted_name(target->name), name);
	const ResultSet *rows = NULL;

	if (column->has_default)
		rows = connection_try_query(
			session_get(SESSION_CONTROL),
			psprintf("%s AND NOT %s <=> DEFAULT(%s) LIMIT 1", query, name, name));
	return (rows ? rows : target_query(psprintf("%s LIMIT 1", query)))->nrows > 0;
}

static void
refuse_column(const Table *table, const TargetTable *target, const Shape *new, const char *name)
{
	const char *free_name;
	int number = 1;

	do
		free_name = hint_old_name(name, number++);
	while (target_column(target, free_name) != NULL || column_named(new, free_name) != NULL);
	status_blame_table(table->base.id);
	ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
			errmsg("table %s needs a column \"%s\" at the target, where one of that name was added",
				   new->name, name),
			errhint("Run this on MySQL: ALTER TABLE %s RENAME COLUMN %s TO %s; then here: %s",
					hint_name(target->name), hint_name(name), hint_name(free_name),
					stream_call("start_stream", NULL)));
}

void
own_parts_refuse_clash(Table *table, const Shape *new)
{
	const TargetTable *target = NULL;

	for (int i = 0; table->target != NULL && i < new->ncolumns; i++)
	{
		const ShapeColumn *before = shape_column(table->shape, new->columns[i].attnum);
		const TargetColumn *column;

		if (column_named(table->shape, new->columns[i].target_name) != NULL)
			continue;
		if (target == NULL && (target = target_inspect(table->target)) == NULL)
			return;
		if (strcmp(target->comment, table_comment(table->shape)) != 0)
			return;
		column = target_column(target, new->columns[i].target_name);

		/* With its old name gone, the column is the one that we have renamed before a crash. */
		if (column == NULL || (before && target_column(target, before->target_name) == NULL))
			continue;
		if (column->generated || has_values(target, column))
		{
			batcher_drain();
			refuse_column(table, target, new, column->name);
		}
	}
}
