/*
 * registry.h
 *		MySQL's tables as they are at the stream's position, by name, in the worker and its
 *		appliers.
 *
 * What an applier uses of a table changes only while no batch is open, in a commit of its own.
 */
#ifndef CDC_FROM_MYSQL_REGISTRY_H
#define CDC_FROM_MYSQL_REGISTRY_H

#include "engine/tables.h"
#include "from_mysql/tables/definition.h"

/* What fitness.c has found among a target's partitions, and in which version of the catalog. */
typedef struct PartitionFacts
{
	uint64 checked_in;
	uint64 read_in;
	bool has_triggers; /* that fire for the stream's rows */
	bool has_deferrable_keys;
} PartitionFacts;

/*
 * A table is TABLE_OUTSIDE if cascades may come from it or through it.  While it is pending, its
 * definition may be of a later time.  It is never TABLE_COPIED.
 */
typedef struct SourceTable
{
	StreamTable base;
	BatchTable batching;
	MemoryContext definition_context;
	Definition *definition;
	List *children; /* behind registry_children */

	/* Stored. */
	Oid target; /* InvalidOid before there is one */
	Oid shadow; /* takes the rows of a copy that is to replace the target's; or InvalidOid */
	bool is_ours; /* the bridge made the target */
	char *made_columns; /* JSON: the names of the target's columns that it made or has filled */
	bool was_keyless; /* when those were noted, so a primary key at the target is the user's */
	char *cursor; /* a condition for the rows that are still to be copied; or NULL */
	int64
		rows_before_cursor; /* of those copied; the others will be read again if the copy resumes */
	XLogRecPtr joined_at; /* since when its changes have been looked at */
	XLogRecPtr defined_at; /* since when its rows have had this form */
	XLogRecPtr
		read_until; /* the binlog's end when it was last read from, or looked up as an ancestor */

	/* The worker's. */
	bool is_needed; /* during ancestors_update */
	bool has_changes; /* it may hold rows beyond the cursor */
	bool copy_at_once; /* under one snapshot, because cascades keep undoing its copy */
	int spoiled_snapshots;
	int mismatches; /* transactions in a row whose table map was not of its definition */
	XLogRecPtr mismatched_at;
	XLogRecPtr absent_at; /* the binlog's end when introspection first missed it; or invalid */
	uint64 reached_in; /* the last walk along cascades that came by */
	int reached_how;

	PartitionFacts partitions; /* each process has its own */

	/* Valid while open_in is the current attempt. */
	struct Destination *destination;
	uint64 open_in;
} SourceTable;

/* A foreign key with an action. */
typedef struct Link
{
	SourceTable *child;
	int number; /* among the child's references */
	const Reference *reference;
} Link;

/* Inside a transaction.  Replaces all tables with the stored ones. */
extern void registry_load(const char *stream_name, const char *database, bool folds_names);

/* These return NULL if there is none.  registry_by_name looks in the stream's database. */
extern SourceTable *registry_by_name(const char *name);
extern SourceTable *registry_find(const char *database, const char *name);
extern SourceTable *registry_parent(const Reference *reference);

/* These compare names as the server does. */
extern bool registry_refers_to(const Reference *reference, const char *database, const char *name);
extern bool registry_same_name(const char *a, const char *b);
extern bool registry_is_database(const char *database);

/* The Links to a table of the registry; and, in the current memory context, to any table. */
extern List *registry_children(const SourceTable *parent);
extern List *registry_links_to(const char *database, const char *name);

/* Both copy the definition. */
extern SourceTable *registry_add(const Definition *definition, TableStage stage);
extern void registry_redefine(SourceTable *table, const Definition *definition);
extern void registry_remove(SourceTable *table);

extern void registry_set_text(char **field, const char *text);

/* Adds "tables" to a commit's ending: what has changed, or only the progress of one's copy. */
extern void registry_put_changes(StringInfo ending);
extern void registry_put_progress(StringInfo ending, const SourceTable *table);

/* Where its changes go. */
static inline Oid
table_destination(const SourceTable *table)
{
	return OidIsValid(table->shadow) ? table->shadow : table->target;
}

/* The list of columns, for column_map. */
extern void registry_report_columns(TableReport *report, const Definition *definition);

#endif
