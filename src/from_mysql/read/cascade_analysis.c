/*
 * cascade_analysis.c
 *		Walks the foreign keys as a cascade would, without looking at rows.
 *
 * A cascade can be followed into a table by its parent's rows here.  If that parent is outside the
 * stream or not wholly copied, some of them are missing, and the table must be copied afresh.  So
 * must one whose rows cannot be matched here: a column is withheld, or only its collation can tell.
 */
#include "postgres.h"

#include "from_mysql/read/cascade_analysis.h"

/* How a table was reached, as bits. */
#define DELETING 0x1
#define BLINDLY 0x2

#define MAX_CASCADE_DEPTH 15 /* the server refuses more */

typedef struct CascadeWalk
{
	uint64 number; /* tells the tables that this walk has reached */
	CascadeVisitor visit;
	void *argument;
} CascadeWalk;

static bool
shares_column(List *some, List *others)
{
	ListCell *cell;

	foreach(cell, some)
		if (names_position(others, lfirst(cell)) >= 0)
			return true;
	return false;
}

static bool
can_match(const SourceTable *table, List *names)
{
	ListCell *cell;

	foreach(cell, names)
	{
		int position = definition_position(table->definition, lfirst(cell));
		const Field *field = position >= 0 ? table->definition->fields[position] : NULL;

		/* The values of a long column are not watched, so it may hold any. */
		if (field == NULL || field->needs_collation ||
			(!field->mapping.fits_index && field_may_need_collation(field)))
			return false;
	}
	return true;
}

/* Updates differ by the key that brought them, and the server allows them no cycle. */
static bool
is_new_ground(const CascadeWalk *walk, SourceTable *table, int how, int depth)
{
	if (table->reached_in != walk->number)
		table->reached_how = 0;
	table->reached_in = walk->number;
	if ((how & DELETING) == 0)
		return depth <= MAX_CASCADE_DEPTH;
	if ((table->reached_how & 1 << how) != 0)
		return false;
	table->reached_how |= 1 << how;
	return true;
}

static void
reach(const CascadeWalk *walk, const Link *link, int how, int depth)
{
	const Reference *reference = link->reference;
	ReferenceAction action = (how & DELETING) != 0 ? reference->on_delete : reference->on_update;
	SourceTable *table = link->child;
	ListCell *cell;

	if (action == ACTION_NONE)
		return;
	if (action == ACTION_SET_NULL)
		how &= ~DELETING;

	/* A row that is yet to be copied could move to a key that the copy has passed. */
	if (!can_match(table, reference->columns) ||
		((how & DELETING) == 0 && table->base.stage == TABLE_COPYING &&
		 shares_column(reference->columns, table->definition->key)))
		how |= BLINDLY;
	if ((how & DELETING) == 0 && shares_column(reference->columns, table->definition->operands))
		how |= BLINDLY;
	if (!is_new_ground(walk, table, how, depth))
		return;
	if (table_is_active(&table->base))
		walk->visit(table, (how & BLINDLY) == 0, walk->argument);
	if (table->base.stage != TABLE_STREAMING)
		how |= BLINDLY;
	foreach(cell, registry_children(table))
	{
		const Link *next = lfirst(cell);
		List *referred = next->reference->parent_columns;

		if ((how & DELETING) != 0 ||
			(next->child != table && shares_column(referred, reference->columns)))
			reach(walk, next, can_match(table, referred) ? how : how | BLINDLY, depth + 1);
	}
}

void
cascade_visit(const Change *change, CascadeVisitor visit, void *argument)
{
	static uint64 walks;
	const CascadeWalk *walk = &(CascadeWalk){++walks, visit, argument};
	SourceTable *table = table_of(change);
	ListCell *cell;

	if (change->mark == MARK_CASCADE)
	{
		Link link = {table, change->reference,
					 list_nth(table->definition->references, change->reference)};

		reach(walk, &link, change->new == NULL ? DELETING : 0, 1);
		return;
	}
	if (table_is_active(&table->base))
		visit(table, false, argument);
	foreach(cell, registry_children(table))
	{
		reach(walk, lfirst(cell), DELETING | BLINDLY, 1);
		reach(walk, lfirst(cell), BLINDLY, 1);
	}
}
