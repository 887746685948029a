/*
 * definition.h
 *		What a MySQL table is made of at some point of the binlog, and what that becomes here.
 *
 * All strings are in the database's encoding.
 */
#ifndef CDC_FROM_MYSQL_DEFINITION_H
#define CDC_FROM_MYSQL_DEFINITION_H

#include "core/json.h"
#include "from_mysql/tables/types.h"
#include "model/config.h"
#include "mysql/inspect.h"

typedef struct TargetType
{
	Oid oid;
	int32 typmod;
} TargetType;

typedef struct Field
{
	char *name;
	char *source_type;
	char *collation; /* or NULL */
	bool needs_collation; /* it has held a value for which field_needs_collation */
	List *operands; /* of char *: what it is generated from; set only by introspection */

	/* Set by scope_map. */
	char *target_name; /* NULL if it is withheld */
	const char *target_type; /* goes into SQL only through target_type_of */
	bool has_own_type; /* set_column chose it */
	TypeMapping mapping;
	UnfitPolicy unfit;

	/* Set by fitness_note_columns: the column that its values have gone into; else zeroes. */
	int bound_attnum;
	TargetType bound_type;
} Field;

typedef struct KeyDefinition
{
	char *name;
	bool unique;
	List *columns; /* of char * */
} KeyDefinition;

typedef enum ReferenceAction
{
	ACTION_NONE,
	ACTION_CASCADE,
	ACTION_SET_NULL
} ReferenceAction;

/* A foreign key of this table. */
typedef struct Reference
{
	char *name;
	char *parent_database;
	char *parent;
	List *columns; /* of char * */
	List *parent_columns;
	ReferenceAction on_delete;
	ReferenceAction on_update;
} Reference;

typedef struct Definition
{
	char *database; /* NULL for the stream's own */
	char *name;
	bool mariadb;
	bool transactional;
	List *all_fields; /* of Field */
	char *key_name; /* the index that tells its rows apart; or NULL */
	bool key_has_prefix;
	List *key; /* of char * */
	List *indexes; /* of KeyDefinition, without the key */
	List *references;
	List *operands; /* of char *: the columns that others are generated from */

	/* Set by scope_map. */
	char *target_schema;
	char *target_name;

	/* Set by definition_derive: the columns of a Row, and the key's among them. */
	Field **fields;
	int nfields;
	int *keys;
	int nkeys;
} Definition;

/* Whether only MySQL can tell what the value equals: it is not ASCII, nor compared by bytes. */
extern bool field_needs_collation(const Field *field, const char *value, size_t length);
extern bool field_may_need_collation(const Field *field); /* for some value */

extern void definition_derive(Definition *definition);

/* Compare names as MySQL does.  NULL for a column that there is not; -1 also for one withheld. */
extern Field *definition_field(const Definition *definition, const char *name);
extern int definition_position(const Definition *definition, const char *name);
extern int names_position(List *names, const char *name);

/* Qualified, and quoted for PostgreSQL. */
extern char *definition_target(const Definition *definition);

/* The quoted target names of the fields at these positions, or without those of the first ones. */
extern char *definition_column_list(const Definition *definition, const int *positions, int count);

/* Whether the target's column of that name gets the values of a field. */
extern bool definition_fills(const Definition *definition, const char *target_column);

extern char *definition_to_json(const Definition *definition);
extern Definition *definition_from_json(JsonbContainer *json);
extern Definition *definition_copy(const Definition *definition);

/* Whether rows copied under the one are what the other would have given. */
extern bool definitions_have_same_fields(const Definition *a, const Definition *b);

/* Whether a change of the parent changes rows: by this foreign key, or by any of the table's. */
static inline bool
reference_has_action(const Reference *reference)
{
	return reference->on_delete != ACTION_NONE || reference->on_update != ACTION_NONE;
}

extern bool definition_has_actions(const Definition *definition);

#endif
