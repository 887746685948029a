/*
 * publication_filter.c
 *		Takes the extension's tables out of the lists of published tables.
 *
 * Their changes are never decoded (see table_guard.c), yet a publication FOR ALL TABLES would list
 * them.  CREATE SUBSCRIPTION would then fail for lack of them, or copy their rows.
 *
 * The list comes from pg_get_publication_tables, which has no hook.  But pg_publication_tables and
 * the subscribers of every version join its result to pg_class, to get the names.  That scan of
 * pg_class is given the condition relrewrite = 0, as row-level security would give it.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/planner.h"
#include "utils/fmgroids.h"

#include "runtime/publication_filter.h"

static planner_hook_type next_planner;

static bool
is_pg_class(const RangeTblEntry *entry)
{
	return entry->rtekind == RTE_RELATION && entry->relid == RelationRelationId;
}

static Expr *
is_decoded(int table_index)
{
	Var *column = makeVar(table_index, Anum_pg_class_relrewrite, OIDOID, -1, InvalidOid, 0);
	Const *none =
		makeConst(OIDOID, -1, InvalidOid, sizeof(Oid), ObjectIdGetDatum(InvalidOid), false, true);

	return (Expr *) makeFuncExpr(F_OIDEQ, BOOLOID, list_make2(column, none), InvalidOid, InvalidOid,
								 COERCE_EXPLICIT_CALL);
}

/* Returns whether this level of the query reads pg_class. */
static bool
restrict_pg_class(const Query *query)
{
	bool found = false;
	ListCell *cell;

	foreach(cell, query->rtable)
	{
		RangeTblEntry *entry = lfirst(cell);

		if (!is_pg_class(entry))
			continue;
		entry->securityQuals =
			lappend(entry->securityQuals, is_decoded(foreach_current_index(cell) + 1));
		found = true;
	}
	return found;
}

/*
 * Restricts the nearest pg_class at or above each call of the function, and no other.  Sets
 * *has_list if the node holds a call that has not met one yet.
 */
static bool
filter_lists(Node *node, void *has_list)
{
	bool query_has_list = false;

	if (node == NULL)
		return false;
	if (IsA(node, FuncExpr) && ((FuncExpr *) node)->funcid == F_PG_GET_PUBLICATION_TABLES)
		*(bool *) has_list = true;
	if (!IsA(node, Query))
		return expression_tree_walker(node, filter_lists, has_list);
	query_tree_walker((Query *) node, filter_lists, &query_has_list, 0);
	if (query_has_list && !restrict_pg_class((Query *) node))
		*(bool *) has_list = true;
	return false;
}

/* Spares a statement on ordinary tables the walk. */
static bool
may_read_pg_class(const Query *query)
{
	ListCell *cell;

	foreach(cell, query->rtable)
		if (is_pg_class(lfirst(cell)) || ((RangeTblEntry *) lfirst(cell))->rtekind == RTE_SUBQUERY)
			return true;
	return query->hasSubLinks || query->cteList != NIL;
}

static PlannedStmt *
plan_statement(Query *query, const char *text, int cursor_options, ParamListInfo parameters)
{
	bool has_list = false;

	if (may_read_pg_class(query))
		filter_lists((Node *) query, &has_list);
	return next_planner(query, text, cursor_options, parameters);
}

void
publication_filter_install(void)
{
	next_planner = planner_hook != NULL ? planner_hook : standard_planner;
	planner_hook = plan_statement;
}
