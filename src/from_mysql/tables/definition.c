/*
 * definition.c
 *		Looks into, stores and compares tables' definitions.
 */
#include "postgres.h"

#include "common/string.h"
#include "utils/builtins.h"

#include "from_mysql/tables/definition.h"
#include "mysql/inspect.h"

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

bool
field_may_need_collation(const Field *field)
{
	return field->mapping.kind == VALUE_TEXT &&
		   (field->collation == NULL || !pg_str_endswith(field->collation, "_bin"));
}

bool
field_needs_collation(const Field *field, const char *value, size_t length)
{
	bool is_plain = true;

	if (!field_may_need_collation(field) || value == NULL)
		return false;
	for (size_t i = 0; i < length; i++)
		is_plain &= (unsigned char) (value[i] - ' ') <= '~' - ' ';
	return !is_plain;
}

Field *
definition_field(const Definition *definition, const char *name)
{
	ListCell *cell;

	foreach(cell, definition->all_fields)
		if (inspect_same_column(((Field *) lfirst(cell))->name, name))
			return lfirst(cell);
	return NULL;
}

int
definition_position(const Definition *definition, const char *name)
{
	for (int i = 0; i < definition->nfields; i++)
		if (inspect_same_column(definition->fields[i]->name, name))
			return i;
	return -1;
}

int
names_position(List *names, const char *name)
{
	for (int i = 0; i < list_length(names); i++)
		if (inspect_same_column(list_nth(names, i), name))
			return i;
	return -1;
}

void
definition_derive(Definition *definition)
{
	ListCell *cell;

	definition->fields = palloc(list_length(definition->all_fields) * sizeof(Field *));
	definition->keys = palloc(list_length(definition->key) * sizeof(int));
	definition->nfields = definition->nkeys = 0;
	foreach(cell, definition->all_fields)
		if (((Field *) lfirst(cell))->target_name != NULL)
			definition->fields[definition->nfields++] = lfirst(cell);
	foreach(cell, definition->key)
	{
		int position = definition_position(definition, lfirst(cell));

		if (position >= 0)
			definition->keys[definition->nkeys++] = position;
	}
}

bool
definition_has_actions(const Definition *definition)
{
	ListCell *cell;

	foreach(cell, definition->references)
		if (reference_has_action(lfirst(cell)))
			return true;
	return false;
}

char *
definition_target(const Definition *definition)
{
	return quote_qualified_identifier(definition->target_schema, definition->target_name);
}

char *
definition_column_list(const Definition *definition, const int *positions, int count)
{
	StringInfoData list;

	initStringInfo(&list);
	for (int i = 0; i < count; i++)
		appendStringInfo(
			&list, "%s%s", i > 0 ? ", " : "",
			quote_identifier(definition->fields[positions ? positions[i] : i]->target_name));
	return list.data;
}

bool
definition_fills(const Definition *definition, const char *target_column)
{
	for (int i = 0; i < definition->nfields; i++)
		if (strcmp(definition->fields[i]->target_name, target_column) == 0)
			return true;
	return false;
}

static void
put_field(StringInfo out, const Field *field)
{
	json_open(out, NULL, '{');
	json_put_string(out, "name", field->name);
	json_put_string(out, "source_type", field->source_type);
	json_put_string(out, "collation", field->collation);
	json_put_string(out, "target_name", field->target_name);
	json_put_string(out, "target_type", field->target_type);
	json_put_bool(out, "needs_collation", field->needs_collation);
	json_put_bool(out, "has_own_type", field->has_own_type);
	json_put_bool(out, "is_flag", field->mapping.kind == VALUE_FLAG);
	json_put_int(out, "unfit", field->unfit);
	json_put_int(out, "bound_attnum", field->bound_attnum);
	json_put_int(out, "bound_type", field->bound_type.oid);
	json_put_int(out, "bound_typmod", field->bound_type.typmod);
	json_close(out, '}');
}

static Field *
get_field(JsonbContainer *json, bool mariadb)
{
	Field *field = palloc(sizeof(Field));

	*field = (Field){.name = json_get_string(json, "name"),
					 .source_type = json_get_string(json, "source_type"),
					 .collation = json_get_string(json, "collation"),
					 .target_name = json_get_string(json, "target_name"),
					 .target_type = json_get_string(json, "target_type"),
					 .needs_collation = json_get_bool(json, "needs_collation"),
					 .has_own_type = json_get_bool(json, "has_own_type"),
					 .unfit = (UnfitPolicy) json_get_int(json, "unfit"),
					 .bound_attnum = (int) json_get_int(json, "bound_attnum"),
					 .bound_type = {(Oid) json_get_int(json, "bound_type"),
									(int32) json_get_int(json, "bound_typmod")}};

	/* The name of its character set goes into statements for MySQL, where it takes no quotes. */
	if (field->collation != NULL && field->collation[strspn(field->collation, WORD_CHARACTERS)])
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("the collation of column %s is not a name", field->name));
	field->mapping = type_mapping(field->source_type, mariadb, json_get_bool(json, "is_flag"));
	return field;
}

static void
put_index(StringInfo out, const KeyDefinition *index)
{
	json_open(out, NULL, '{');
	json_put_string(out, "name", index->name);
	json_put_bool(out, "unique", index->unique);
	json_put_strings(out, "columns", index->columns);
	json_close(out, '}');
}

static KeyDefinition *
get_index(JsonbContainer *json)
{
	KeyDefinition *index = palloc(sizeof(KeyDefinition));

	*index = (KeyDefinition){.name = json_get_string(json, "name"),
							 .unique = json_get_bool(json, "unique"),
							 .columns = json_get_strings(json, "columns")};
	return index;
}

static void
put_reference(StringInfo out, const Reference *reference)
{
	json_open(out, NULL, '{');
	json_put_string(out, "name", reference->name);
	json_put_string(out, "parent_database", reference->parent_database);
	json_put_string(out, "parent", reference->parent);
	json_put_strings(out, "columns", reference->columns);
	json_put_strings(out, "parent_columns", reference->parent_columns);
	json_put_int(out, "on_delete", reference->on_delete);
	json_put_int(out, "on_update", reference->on_update);
	json_close(out, '}');
}

static Reference *
get_reference(JsonbContainer *json)
{
	Reference *reference = palloc(sizeof(Reference));

	*reference = (Reference){.name = json_get_string(json, "name"),
							 .parent_database = json_get_string(json, "parent_database"),
							 .parent = json_get_string(json, "parent"),
							 .columns = json_get_strings(json, "columns"),
							 .parent_columns = json_get_strings(json, "parent_columns"),
							 .on_delete = (ReferenceAction) json_get_int(json, "on_delete"),
							 .on_update = (ReferenceAction) json_get_int(json, "on_update")};
	return reference;
}

char *
definition_to_json(const Definition *definition)
{
	StringInfoData out;
	ListCell *cell;

	initStringInfo(&out);
	json_open(&out, NULL, '{');
	json_put_string(&out, "database", definition->database);
	json_put_string(&out, "name", definition->name);
	json_put_bool(&out, "mariadb", definition->mariadb);
	json_put_bool(&out, "transactional", definition->transactional);
	json_put_string(&out, "target_schema", definition->target_schema);
	json_put_string(&out, "target_name", definition->target_name);
	json_put_string(&out, "key_name", definition->key_name);
	json_put_bool(&out, "key_has_prefix", definition->key_has_prefix);
	json_put_strings(&out, "key", definition->key);
	json_put_strings(&out, "operands", definition->operands);
	json_open(&out, "fields", '[');
	foreach(cell, definition->all_fields)
		put_field(&out, lfirst(cell));
	json_close(&out, ']');
	json_open(&out, "indexes", '[');
	foreach(cell, definition->indexes)
		put_index(&out, lfirst(cell));
	json_close(&out, ']');
	json_open(&out, "references", '[');
	foreach(cell, definition->references)
		put_reference(&out, lfirst(cell));
	json_close(&out, ']');
	json_close(&out, '}');
	return out.data;
}

Definition *
definition_from_json(JsonbContainer *json)
{
	Definition *definition = palloc(sizeof(Definition));
	ListCell *cell;

	*definition = (Definition){.database = json_get_string(json, "database"),
							   .name = json_get_string(json, "name"),
							   .mariadb = json_get_bool(json, "mariadb"),
							   .transactional = json_get_bool(json, "transactional"),
							   .target_schema = json_get_string(json, "target_schema"),
							   .target_name = json_get_string(json, "target_name"),
							   .key_name = json_get_string(json, "key_name"),
							   .key_has_prefix = json_get_bool(json, "key_has_prefix"),
							   .key = json_get_strings(json, "key"),
							   .operands = json_get_strings(json, "operands"),
							   .all_fields = json_get_objects(json, "fields"),
							   .indexes = json_get_objects(json, "indexes"),
							   .references = json_get_objects(json, "references")};
	foreach(cell, definition->all_fields)
		lfirst(cell) = get_field(lfirst(cell), definition->mariadb);
	foreach(cell, definition->indexes)
		lfirst(cell) = get_index(lfirst(cell));
	foreach(cell, definition->references)
		lfirst(cell) = get_reference(lfirst(cell));
	definition_derive(definition);
	return definition;
}

Definition *
definition_copy(const Definition *definition)
{
	return definition_from_json(json_parse(definition_to_json(definition)));
}

bool
definitions_have_same_fields(const Definition *a, const Definition *b)
{
	if (a->nfields != b->nfields)
		return false;
	for (int i = 0; i < a->nfields; i++)
		if (strcmp(a->fields[i]->name, b->fields[i]->name) != 0 ||
			strcmp(a->fields[i]->target_name, b->fields[i]->target_name) != 0 ||
			strcmp(a->fields[i]->target_type, b->fields[i]->target_type) != 0)
			return false;
	return true;
}
