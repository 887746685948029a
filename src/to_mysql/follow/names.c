/*
 * names.c
 *		Gives the target tables the names that their shapes ask for.
 *
 * All of a transaction's renames become one RENAME TABLE, so that readers see tables trade names at
 * once.  A table that is in the way and whose source is gone is kept under another name.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "engine/pipeline.h"
#include "mysql/quote.h"
#include "to_mysql/follow/names.h"
#include "to_mysql/tables/placement.h"
#include "to_mysql/tables/table_target.h"
#include "to_mysql/target/bookkeeping.h"
#include "to_mysql/target/sessions.h"

static int
compare_names(const char *a, const char *b)
{
	return target_server()->folds_table_names ? pg_strcasecmp(a, b) : strcmp(a, b);
}

static int
compare_wanted_names(const ListCell *a, const ListCell *b)
{
	return compare_names(((Table *) lfirst(a))->shape->target_name,
						 ((Table *) lfirst(b))->shape->target_name);
}

static void
fail_name_taken(const Table *table, const char *by)
{
	batcher_drain();
	status_blame_table(table->base.id);
	ereport(
		ERROR, errcode(ERRCODE_DUPLICATE_TABLE),
		errmsg("table %s needs the name \"%s\" at the target, which %s has", table->shape->name,
			   table->shape->target_name, by),
		errhint("Choose another: SELECT cdc_bridge.add_table(%s, %s, target => 'another_name');",
				quote_literal_cstr(stream_config->name), quote_literal_cstr(table->shape->name)));
}

/* Returns the newer of two tables that ask for one name, and sets *older; or NULL. */
static const Table *
find_clash(const Table **older)
{
	List *sorted = list_copy(tables_all());

	list_sort(sorted, compare_wanted_names);
	for (int i = 1; i < list_length(sorted); i++)
		if (compare_wanted_names(list_nth_cell(sorted, i - 1), list_nth_cell(sorted, i)) == 0)
		{
			const Table *a = list_nth(sorted, i - 1);
			const Table *b = list_nth(sorted, i);
			bool b_is_newer = b->target == NULL || (a->target != NULL && b->base.id > a->base.id);

			*older = b_is_newer ? a : b;
			return b_is_newer ? b : a;
		}
	return NULL;
}

bool
names_clash(void)
{
	const Table *older;

	return find_clash(&older) != NULL;
}

static bool
is_vacated(List *moving, const char *name)
{
	ListCell *cell;

	foreach(cell, moving)
		if (compare_names(((Table *) lfirst(cell))->target, name) == 0)
			return true;
	return false;
}

static void
append_move(StringInfo sql, const char *from, const char *to)
{
	appendStringInfo(sql, "%s %s TO %s", sql->len > 0 ? "," : "RENAME TABLE", quoted_name(from),
					 quoted_name(to));
}

static char *
parking_name(const Table *table)
{
	return psprintf("_cdc_bridge_moving_%u", table->base.id);
}

/* Tables go by way of a third name, since each may want another's. */
static char *
rename_statement(List *moving)
{
	bool park = list_length(moving) > 1;
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	foreach(cell, moving)
		if (park)
			append_move(&sql, ((Table *) lfirst(cell))->target, parking_name(lfirst(cell)));
	foreach(cell, moving)
	{
		const Table *table = lfirst(cell);
		const char *name = table->shape->target_name;
		const TargetTable *occupant = is_vacated(moving, name) ? NULL : target_inspect(name);

		if (occupant != NULL && !OidIsValid(table_made_for(occupant)))
			fail_name_taken(table, "another table there");
		if (occupant != NULL)
			append_move(&sql, name, table_retirement_name(occupant));
		append_move(&sql, park ? parking_name(table) : table->target, name);
	}
	return sql.data;
}

static void
take_new_name(Table *table)
{
	stream_event("table_renamed", table->shape->name, "target_table", table->shape->target_name);
	table_set_target(table, table->shape->target_name);
	if (!table->in_shadow)
		table_unbind(table);
}

/* Returns those that stand at the target under their old names; the others get the new at once. */
static List *
tables_to_move(ReshapeCause cause, Table **forbidden)
{
	List *moving = NIL;
	ListCell *cell;

	foreach(cell, tables_all())
	{
		Table *table = lfirst(cell);
		const TargetTable *target;

		if (table->target == NULL || compare_names(table->target, table->shape->target_name) == 0)
			continue;
		batcher_request_commit();
		batcher_drain();
		placement_make_way(table);
		target = target_inspect(table->target);
		if (target != NULL && !table_is_ours(table, target) && cause == RESHAPE_DEFINITION)
		{
			/* The user has pointed the table at another one, and their own stays as it is. */
			table_require_copy(table, "it was given another target table");
			table->may_overwrite = false;
			table_set_target(table, NULL);
		}
		else if (target == NULL)
			take_new_name(table);
		else
		{
			moving = lappend(moving, table);
			if (!permission_to_alter(table, target, cause))
				*forbidden = table;
		}
	}
	return moving;
}

/* The user's tables that trade names look the same before and after: only the user can tell. */
static bool
user_has_swapped(List *moving, const Table *asked, const char *statement)
{
	ListCell *cell;

	foreach(cell, moving)
		if (!is_vacated(moving, ((Table *) lfirst(cell))->shape->target_name))
			return false;
	return permission_was_asked(asked, statement) && !stream_config->options.stop_on_ddl;
}

void
names_reconcile(ReshapeCause cause)
{
	const Table *older;
	const Table *newer = find_clash(&older);
	Table *forbidden = NULL;
	const char *statement;
	List *moving;
	ListCell *cell;

	if (newer != NULL)
		fail_name_taken(newer, older->shape->name);
	moving = tables_to_move(cause, &forbidden);
	if (moving == NIL)
		return;

	statement = rename_statement(moving);
	if (forbidden == NULL)
		target_query(statement);
	else if (!user_has_swapped(moving, forbidden, statement))
		permission_ask(forbidden, statement, NULL);
	foreach(cell, moving)
		take_new_name(lfirst(cell));
}
