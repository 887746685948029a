/*
 * rules.h
 *		What add_table, remove_table, resync and set_column ask of a stream's direction.
 *
 * Rules are stored under ids that the source gives.  An id that outlasts a rename, such as an OID,
 * needs no more care.  A source that has only names must move the rules when it reads a rename.
 */
#ifndef CDC_ENGINE_RULES_H
#define CDC_ENGINE_RULES_H

#include "model/config.h"

typedef struct NamedTable
{
	const char *id;
	const char *name; /* as table_status shows it */
	Oid relid; /* if it is a table of this database, whose rules then follow drops and dumps */
} NamedTable;

typedef struct NamedColumn
{
	const char *id; /* the attnum, in a table of this database */
	const char *name;
} NamedColumn;

/* All but table_id run inside a transaction.  The methods that say so may be NULL. */
typedef struct RuleMethods
{
	bool are_local; /* the tables are this database's, and the worker numbers them by OID */
	bool folds_names; /* the source's column names ignore case */
	const char *unstreamable; /* a sentence on the tables that no rule can add */

	/* The id of a table that the worker reports under this number and name. */
	const char *(*table_id)(Oid number, const char *name);

	/* Both read a name as the user gave it, and throw if the source has no such thing. */
	NamedTable (*find_table)(const StreamConfig *config, const char *text);
	NamedColumn (*find_column)(const StreamConfig *config, const NamedTable *table,
							   const char *text);

	/* Whether the stream has the table, or would take it now. */
	bool (*is_streamed)(const StreamConfig *config, const NamedTable *table);

	/*
	 * The streamed table of which this one is a partition, or NULL; and whether a rule leaves the
	 * partition out of it.  May be NULL.
	 */
	const NamedTable *(*find_whole)(const StreamConfig *config, const NamedTable *table,
									bool *is_left_out);

	/*
	 * Both throw unless the target takes it.  A type ends up in DDL, so it is spelt anew.  Each may
	 * be NULL if the target has no such choice.
	 */
	void (*check_target_name)(const char *name);
	const char *(*read_target_type)(const char *text, const NamedTable *table,
									const NamedColumn *column);

	/*
	 * The Problems that the table has under config, beside the other tables as they were before.
	 * A draft's target is left to start_stream.  May be NULL.
	 */
	List *(*check_table)(const StreamConfig *config, const StreamConfig *before,
						 const NamedTable *table, bool is_draft);

	/*
	 * Warns of a pattern in exclude_columns that matches nothing, and so lets values through.  NULL
	 * if the source cannot leave columns out, and the option is then refused.
	 */
	void (*check_excluded_columns)(const StreamConfig *config, const StreamConfig *before);
} RuleMethods;

/* Inside a transaction, but as committed by now: sorted lists of TableRule and of ColumnRule. */
extern List *rules_load_tables(const char *stream_name);
extern List *rules_load_columns(const char *stream_name);

/* The table's relid and target_table in table_states; NULL if no worker has reported it. */
extern JsonbContainer *rules_reported(const char *stream_name, const char *table_id);

/* The name without the spaces, backticks or double quotes around it. */
extern char *rules_unquote(const char *text);

/* For find_table and find_column. nearest and names are what the user may have meant. */
extern void rules_refuse_table(const char *text, const char *nearest) __attribute__((noreturn));
extern void rules_refuse_column(const NamedTable *table, const char *text, List *names)
	__attribute__((noreturn));

#endif
