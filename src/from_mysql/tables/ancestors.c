/*
 * ancestors.c
 *		Walks up the foreign keys that have an action, from the stream's tables.
 *
 * Only the table at which a cascade begins is in the binlog, so every one above must be known.  DDL
 * on such a table takes it out of the registry, and the next walk looks it up again.
 */
#include "postgres.h"

#include "from_mysql/apply/binlog_batches.h"
#include "from_mysql/source/source.h"
#include "from_mysql/tables/ancestors.h"
#include "from_mysql/tables/lifecycle.h"

/* NULL if there is no such table.  One that is ahead of its CREATE TABLE may join the stream. */
static SourceTable *
admit(const Reference *reference)
{
	const Introspected *introspected = introspect_parent(source_scope, source_control(), reference);
	SourceTable *table;

	if (introspected == NULL)
		return NULL;
	source_ask_end();
	state_transaction_begin();
	table = table_join(introspected->definition, introspection_includes(source_scope, introspected)
													 ? TABLE_PENDING
													 : TABLE_OUTSIDE);
	table->read_until = source_end.lsn;
	state_transaction_commit();
	return table;
}

static List *
add_parents(List *reached, const SourceTable *child)
{
	ListCell *cell;

	foreach(cell, child->definition->references)
	{
		const Reference *reference = lfirst(cell);
		SourceTable *parent;

		if (!reference_has_action(reference))
			continue;
		parent = registry_parent(reference);
		if (parent == NULL)
			parent = admit(reference);
		if (parent == NULL || parent->is_needed)
			continue;
		parent->is_needed = true;
		reached = lappend(reached, parent);
	}
	return reached;
}

void
ancestors_update(void)
{
	List *before = list_copy(tables_all());
	List *reached = NIL;
	ListCell *cell;

	foreach(cell, before)
	{
		SourceTable *table = lfirst(cell);

		table->is_needed = table->base.stage != TABLE_OUTSIDE;
		if (table->is_needed)
			reached = lappend(reached, table);
	}
	for (int i = 0; i < list_length(reached); i++)
		reached = add_parents(reached, list_nth(reached, i));
	foreach(cell, before)
	{
		if (((SourceTable *) lfirst(cell))->is_needed)
			continue;
		state_transaction_begin();
		table_forget(lfirst(cell));
		state_transaction_commit();
	}
}
