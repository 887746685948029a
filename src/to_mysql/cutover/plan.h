/*
 * plan.h
 *		The changes that make the target's tables fit to take an application's writes.
 *
 * A plan is the difference between the source's catalogs and the target as it stands, so making one
 * after an interrupted cutover finds just what is left.  Clauses are in UTF-8.
 */
#ifndef CDC_CUTOVER_PLAN_H
#define CDC_CUTOVER_PLAN_H

#include "engine/cutover.h"
#include "mysql/inspect.h"
#include "to_mysql/schema/shape.h"

/* Each phase is one ALTER TABLE for each table, and ends before the next begins. */
typedef enum Phase
{
	PHASE_OPEN, /* the stream can go on after these, as with constraints of the user's own */
	PHASE_SEALED, /* keys that the source's changes pass through duplicates of */
	PHASE_TIDY, /* before a foreign key comes to rest on an index that is to go */
	PHASE_REFERENCES,
	PHASE_RELEASE
} Phase;

typedef struct CutoverStep
{
	Phase phase;
	const char *clause;
	CutoverItem *item;
	const struct CutoverStep *after; /* it is left out unless that one was done; or NULL */
} CutoverStep;

typedef struct PlannedTable
{
	Shape *shape;
	TargetTable *target;
	bool is_ours; /* the bridge made it, and may alter it */
	List *steps;
	List *foreign_keys; /* of char *: the names of those that it has */
	List *index_names; /* of char *: those that it has, and those that steps give it */
} PlannedTable;

typedef struct Plan
{
	Cutover cutover;
	Connection *connection;
	const char *database;
	XLogRecPtr applied_lsn;
	bool may_refer; /* the account is known to have REFERENCES */
	List *tables; /* of PlannedTable, by relid */
} Plan;

/* plan.c.  An object is named as "<kind> <name> of <table>". */
extern void plan_load(Plan *plan);
extern PlannedTable *plan_find_table(const Plan *plan, Oid relid);
extern char *plan_object(const PlannedTable *table, const char *kind, const char *name);
extern CutoverStep *plan_step(Plan *plan, PlannedTable *table, Phase phase, const char *object,
							  const char *clause);
extern void plan_in_place(Plan *plan, const char *object);
extern void plan_omit(Plan *plan, const char *object, const char *reason);
extern char *plan_statement(const PlannedTable *table, const char *clauses);

/* Of TargetColumn, for a list of attnums as text; NIL unless all are streamed. */
extern List *plan_columns(const PlannedTable *table, List *attnums);
extern char *plan_column_list(List *columns);
extern bool plan_lists_name(List *names, const char *name);

/* Each adds the steps for one table. */
extern void plan_keys(Plan *plan, PlannedTable *table);
extern void plan_defaults(Plan *plan, PlannedTable *table);
extern void plan_references(Plan *plan, PlannedTable *table);

/* keys.c: whether an InnoDB index holds these columns whole; and whether the bridge needed it. */
extern bool keys_fit(List *columns);
extern bool keys_is_helper(const TargetIndex *index);

/* omissions.c: lists what no step covers. */
extern void plan_omissions(Plan *plan);

/* writes.c: as CutoverMethods describes them. */
extern const char *writes_find_writer(const StreamConfig *config);
extern const char *writes_find_change(Cutover *cutover, XLogRecPtr called_at);

/* An array of the tables' OIDs, and of their leaves'. */
extern char *plan_relids(const Plan *plan);

#endif
