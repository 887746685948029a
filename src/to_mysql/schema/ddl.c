/*
 * ddl.c
 *		Writes the statements that make and change a target table.
 *
 * A change of columns names no algorithm: the servers then take the fastest that they have for it.
 */
#include "postgres.h"

#include "catalog/pg_type.h"

#include "core/text.h"
#include "mysql/quote.h"
#include "mysql/show_create.h"
#include "to_mysql/schema/ddl.h"
#include "to_mysql/schema/indexes.h"
#include "to_mysql/schema/type_map.h"
#include "to_mysql/schema/type_marks.h"

static void
append_column(StringInfo sql, const ShapeColumn *column, bool not_null)
{
	appendStringInfo(sql, "%s ", quoted_name(column->target_name));
	appendStringInfoString(sql, printed_sql(column->target_type, NULL, NULL));
	appendStringInfoString(sql, not_null ? " NOT NULL" : " NULL");
}

char *
ddl_create_table(const Shape *shape, const ServerInfo *server, const char *name,
				 const char *comment)
{
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	appendStringInfo(&sql, "CREATE TABLE %s (", quoted_name(name));
	for (int i = 0; i < shape->ncolumns; i++)
	{
		appendStringInfoString(&sql, i > 0 ? ", " : "");
		append_column(&sql, &shape->columns[i], shape->columns[i].target_not_null);
	}
	for (int i = 0; i < shape->nkeys; i++)
		appendStringInfo(&sql, "%s%s%s", i == 0 ? ", PRIMARY KEY (" : ", ",
						 quoted_name(shape->columns[shape->keys[i]].target_name),
						 i == shape->nkeys - 1 ? ")" : "");
	foreach(cell, shape->indexes)
	{
		const ShapeIndex *index = lfirst(cell);

		if (index->finds_rows)
			appendStringInfo(&sql, ", INDEX %s (%s)", quoted_name(index->name),
							 ddl_fragment(index->columns));
	}
	appendStringInfo(&sql, ") ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4 COLLATE=%s",
					 server->collation);
	if (comment != NULL)
		appendStringInfo(&sql, " COMMENT=%s", quoted_string(comment));
	return sql.data;
}

static bool
same_key(const Shape *old, const Shape *new)
{
	if (old->nkeys != new->nkeys)
		return false;
	for (int i = 0; i < old->nkeys; i++)
		if (old->columns[old->keys[i]].attnum != new->columns[new->keys[i]].attnum)
			return false;
	return true;
}

static bool
is_plain_text(Oid type)
{
	return type == TEXTOID || type == VARCHAROID;
}

/* Whether the target may hold something else where the source has an unfit value. */
static bool
may_hold_substitutes(const Shape *shape, const ShapeColumn *column)
{
	return column->unfit_values != UNFIT_STOP && type_map_can_be_unfit(column) &&
		   !shape_in_key(shape, (int) (column - shape->columns));
}

static bool
text_survives(const ShapeColumn *column, const ColumnType *from, const ColumnType *to)
{
	int64 bound = type_map(column).characters;

	/* CHAR drops trailing spaces, which a uuid never has. */
	if (to->kind == COLUMN_CHAR)
		return column->type == UUIDOID && to->length >= bound;
	if (from->kind == COLUMN_CHAR && column->type != UUIDOID)
		return false;
	if (from->kind == COLUMN_TEXT && to->kind == COLUMN_TEXT && to->length >= from->length)
		return true;
	return type_map_holds_text(to, bound > 0 ? Min(bound, from->length) : from->length);
}

/* Whether MySQL's conversion leaves each value of the column as the encoder would write it. */
static bool
values_survive(const ShapeColumn *column, const char *new_type)
{
	const ColumnType *from = column_type_parse(column->target_type);
	const ColumnType *to = column_type_parse(new_type);

	if (from->kind == COLUMN_CHAR || from->kind == COLUMN_VARCHAR || from->kind == COLUMN_TEXT)
		return text_survives(column, from, to);
	return column_type_contains(to, from);
}

static const char *
column_needs_copy(const Shape *old, const ShapeColumn *before, const ShapeColumn *after)
{
	if (before->type != after->type && !(is_plain_text(before->type) && is_plain_text(after->type)))
		return psprintf("column \"%s\" changed from %s to %s", after->name, before->source_type,
						after->source_type);
	if (type_marks_lost(before->type_marks, after->type_marks))
		return psprintf("type %s of column \"%s\" was altered", after->source_type, after->name);
	if (strcmp(before->target_type, after->target_type) != 0 &&
		(may_hold_substitutes(old, before) || !values_survive(before, after->target_type)))
		return psprintf("the target type of column \"%s\" changed from %s to %s", after->name,
						before->target_type, after->target_type);

	/* Its rows are found by their values, so those must be what the encoder would write now. */
	if (old->nkeys == 0 && before->unfit_values != after->unfit_values &&
		may_hold_substitutes(old, before))
		return psprintf("it has no key, and unfit_values changed for column \"%s\"", after->name);
	return NULL;
}

const char *
ddl_needs_copy(const Shape *old, const Shape *new)
{
	const char *reason = NULL;

	if (!same_key(old, new))
		return "its key changed";
	if (!same_text(old->row_filter, new->row_filter))
		return "its row filter changed";
	for (int i = 0; i < new->ncolumns &&reason == NULL; i++)
	{
		const ShapeColumn *before = shape_column(old, new->columns[i].attnum);

		if (before != NULL)
			reason = column_needs_copy(old, before, &new->columns[i]);
	}
	return reason;
}

bool
ddl_takes_default(const ShapeColumn *column)
{
	return column_type_key_bytes(column_type_parse(column->target_type)) >= 0;
}

static void
begin_clause(StringInfo clauses, const char *words)
{
	appendStringInfo(clauses, "%s%s ", clauses->len > 0 ? ", " : "", words);
}

static char *
alter_statement(const TargetTable *target, const StringInfoData *clauses, const char *ending)
{
	if (clauses->len == 0)
		return NULL;
	return psprintf("ALTER TABLE %s %s%s", quoted_name(target->name), clauses->data, ending);
}

static char *
comment_option(const TargetTable *target, const char *mark)
{
	return psprintf("COMMENT = %s",
					quoted_string(target->remark ? psprintf("%s %s", mark, target->remark) : mark));
}

static void
drop_index(StringInfo clauses, const TargetIndex *index)
{
	begin_clause(clauses, "DROP INDEX");
	append_name(clauses, index->name);
}

/* Whether the index has a column that is dropped or given another type. */
static bool
index_is_affected(const TargetIndex *index, const Shape *old, const Shape *new)
{
	for (int i = 0; i < old->ncolumns; i++)
	{
		const ShapeColumn *before = &old->columns[i];
		const ShapeColumn *after = shape_column(new, before->attnum);
		ListCell *cell;

		if (after != NULL && strcmp(before->target_type, after->target_type) == 0)
			continue;
		foreach(cell, index->columns)
			if (strcmp(lfirst(cell), before->target_name) == 0)
				return true;
	}
	return false;
}

static void
drop_indexes_in_the_way(StringInfo clauses, const Shape *old, const Shape *new,
						const TargetTable *target)
{
	ListCell *cell;

	foreach(cell, target->indexes)
	{
		const TargetIndex *index = lfirst(cell);

		if (index_is_ours(index->name) && index_in_shape(new, index->name) == NULL &&
			index_is_affected(index, old, new))
			drop_index(clauses, index);
	}
}

/* Changes only what has changed at the source, and by hand no type that is wide enough already. */
static void
change_in_part(StringInfo clauses, const ShapeColumn *before, const ShapeColumn *after,
			   const TargetColumn *actual, bool nullable, const ServerInfo *server, bool by_hand)
{
	const ColumnType *type = column_type_parse(after->target_type);
	const ColumnType *actual_type = column_type_parse(actual->type);
	bool same_type = strcmp(before->target_type, after->target_type) == 0;
	const char *definition;

	if (same_type && before->target_not_null == after->target_not_null)
	{
		begin_clause(clauses, "RENAME COLUMN");
		appendStringInfo(clauses, "%s TO %s", quoted_name(actual->name),
						 quoted_name(after->target_name));
		return;
	}
	if (same_type || (by_hand && actual_type != NULL && column_type_contains(actual_type, type)))
		type = NULL;
	if (before->target_not_null == after->target_not_null)
		nullable = actual->nullable;
	begin_clause(clauses, "CHANGE COLUMN");
	definition = column_redefinition(
		actual, type, type != NULL && actual->collation == NULL ? server->collation : NULL,
		nullable);
	appendStringInfo(clauses, "%s %s %s", quoted_name(actual->name),
					 quoted_name(after->target_name),
					 by_hand ? ddl_fragment(definition) : printed_sql(definition, NULL, NULL));
}

/* by_hand says that the user is to run the statement. */
static void
change_column(StringInfo clauses, const Shape *old, const ShapeColumn *before,
			  const ShapeColumn *after, const TargetTable *target, const ServerInfo *server,
			  bool by_hand)
{
	const TargetColumn *actual = target_column(target, before->target_name);
	bool keeps_nulls;

	if (strcmp(before->target_name, after->target_name) == 0 &&
		strcmp(before->target_type, after->target_type) == 0 &&
		before->target_not_null == after->target_not_null)
		return;

	/* NULLs that once stood in for unfit values stay, and so the column stays nullable. */
	keeps_nulls = before->target_not_null ? actual != NULL && actual->nullable
										  : may_hold_substitutes(old, before);
	if (actual != NULL && (by_hand || actual->default_value || actual->other_attributes ||
						   actual->on_update || actual->auto_increment))
	{
		change_in_part(clauses, before, after, actual, !after->target_not_null || keeps_nulls,
					   server, by_hand);
		return;
	}
	begin_clause(clauses, "CHANGE COLUMN");
	appendStringInfo(clauses, "%s ", quoted_name(before->target_name));
	append_column(clauses, after, after->target_not_null && !keeps_nulls);
}

static void
add_column(StringInfo clauses, const ShapeColumn *column, const char *literal,
		   const ServerInfo *server)
{
	begin_clause(clauses, "ADD COLUMN");
	append_column(clauses, column, column->target_not_null);
	if (literal != NULL)
		appendStringInfo(clauses, ddl_takes_default(column) ? " DEFAULT %s" : " DEFAULT (%s)",
						 literal);

	/* MariaDB would fill the rows with empty strings, which its own check then refuses. */
	else if (server->mariadb && column->target_not_null && strcmp(column->target_type, "JSON") == 0)
		appendStringInfoString(clauses, " DEFAULT 'null'");
}

static void
alter_columns(StringInfo clauses, const Shape *old, const Shape *new, const TargetTable *target,
			  const ServerInfo *server, const char *const *defaults, bool by_hand)
{
	for (int i = 0; i < old->ncolumns; i++)
		if (shape_column(new, old->columns[i].attnum) == NULL)
		{
			begin_clause(clauses, "DROP COLUMN");
			append_name(clauses, old->columns[i].target_name);
		}
	for (int i = 0; i < new->ncolumns; i++)
	{
		const ShapeColumn *before = shape_column(old, new->columns[i].attnum);

		if (before != NULL)
			change_column(clauses, old, before, &new->columns[i], target, server, by_hand);
		else
			add_column(clauses, &new->columns[i], defaults != NULL ? defaults[i] : NULL, server);
	}
}

char *
ddl_alter_table(const Shape *old, const Shape *new, const TargetTable *target,
				const ServerInfo *server, const char *const *defaults, const char *comment)
{
	StringInfoData clauses;

	initStringInfo(&clauses);
	drop_indexes_in_the_way(&clauses, old, new, target);
	alter_columns(&clauses, old, new, target, server, defaults, false);
	return alter_statement(
		target, &clauses, comment != NULL ? psprintf(", %s", comment_option(target, comment)) : "");
}

char *
ddl_alter_by_hand(const Shape *old, const Shape *new, const TargetTable *target,
				  const ServerInfo *server, const char *const *defaults)
{
	StringInfoData clauses;

	initStringInfo(&clauses);
	alter_columns(&clauses, old, new, target, server, defaults, true);
	return alter_statement(target, &clauses, "");
}

char *
ddl_alter_lightly(const Shape *old, const Shape *new, const TargetTable *target,
				  const ServerInfo *server, const char *const *defaults)
{
	bool same_columns = old->ncolumns == new->ncolumns;
	bool renames = false;
	bool frees_a_name = false;
	const char *statement;

	for (int i = 0; i < old->ncolumns; i++)
	{
		const ShapeColumn *before = &old->columns[i];
		const ShapeColumn *after = shape_column(new, before->attnum);

		if (after != NULL && strcmp(before->target_name, after->target_name) == 0)
			continue;
		same_columns = false;
		renames |= after != NULL;
		frees_a_name = frees_a_name || !shape_has_target_name(new, before->target_name);
	}
	if (server->mariadb || (renames && !frees_a_name))
		return NULL;
	statement = ddl_alter_table(old, new, target, server, defaults, NULL);
	return statement != NULL
			   ? psprintf("%s%s", statement, same_columns ? "" : ", ALGORITHM=INSTANT")
			   : NULL;
}

char *
ddl_set_comment(const TargetTable *target, const char *comment)
{
	return psprintf("ALTER TABLE %s %s", quoted_name(target->name),
					comment_option(target, comment));
}

static bool
target_has_index(const TargetTable *target, const char *name)
{
	ListCell *cell;

	foreach(cell, target->indexes)
		if (index_is_same(((const TargetIndex *) lfirst(cell))->name, name))
			return true;
	return false;
}

char *
ddl_sync_indexes(const Shape *shape, const TargetTable *target)
{
	int count = list_length(target->indexes);
	StringInfoData clauses;
	ListCell *cell;

	initStringInfo(&clauses);
	foreach(cell, target->indexes)
	{
		const TargetIndex *index = lfirst(cell);
		const ShapeIndex *planned = index_in_shape(shape, index->name);

		if (planned == NULL && index_is_ours(index->name))
		{
			drop_index(&clauses, index);
			count--;
		}
		else if (planned != NULL && pg_strcasecmp(planned->name, index->name) != 0)
		{
			begin_clause(&clauses, "RENAME INDEX");
			appendStringInfo(&clauses, "%s TO %s", quoted_name(index->name),
							 quoted_name(planned->name));
		}
	}
	foreach(cell, shape->indexes)
	{
		const ShapeIndex *index = lfirst(cell);

		if (target_has_index(target, index->name) || count++ >= MAX_INDEXES)
			continue;
		begin_clause(&clauses, "ADD INDEX");
		appendStringInfo(&clauses, "%s (", quoted_name(index->name));
		appendStringInfoString(&clauses, ddl_fragment(index->columns));
		appendStringInfoChar(&clauses, ')');
	}
	return alter_statement(target, &clauses, ", LOCK=NONE");
}
