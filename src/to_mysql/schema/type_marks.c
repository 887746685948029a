/*
 * type_marks.c
 *		Marks the enum labels, composite types and named objects that a column's text depends on.
 *
 * What ALTER can change is read from the catalogs and not from their caches, so that the marks are
 * those of the current snapshot even where that is older than one which was used before.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/catalog.h"
#include "catalog/pg_attribute.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_enum.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_ts_config.h"
#include "catalog/pg_ts_dict.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "to_mysql/schema/catalog.h"
#include "to_mysql/schema/type_marks.h"

typedef struct Marks
{
	List *marks;
	List *seen_types;
	List *relations;
	bool has_domain;
	bool as_json; /* the column is an array, whose JSON shows the names of fields */
} Marks;

static void mark_type(Marks *marks, Oid type);

static void
mark_enum(Marks *marks, Oid type)
{
	List *tuples =
		catalog_scan(EnumRelationId, EnumTypIdLabelIndexId, Anum_pg_enum_enumtypid, type);
	ListCell *cell;

	foreach(cell, tuples)
	{
		const FormData_pg_enum *form = (Form_pg_enum) GETSTRUCT((HeapTuple) lfirst(cell));

		marks->marks =
			lappend(marks->marks, psprintf("%u=%s", form->oid, NameStr(form->enumlabel)));
	}
	list_free_deep(tuples);
}

static void
mark_composite(Marks *marks, Oid type)
{
	Oid relid = get_typ_typrelid(type);
	List *tuples = catalog_scan(AttributeRelationId, AttributeRelidNumIndexId,
								Anum_pg_attribute_attrelid, relid);
	uint64 hash = 0;
	ListCell *cell;

	marks->relations = lappend_oid(marks->relations, relid);
	foreach(cell, tuples)
	{
		const FormData_pg_attribute *field =
			(Form_pg_attribute) GETSTRUCT((HeapTuple) lfirst(cell));
		const char *words;

		if (field->attnum <= 0 || field->attisdropped)
			continue;
		words = psprintf("%d %u %s", field->attnum, field->atttypid,
						 marks->as_json ? NameStr(field->attname) : "");
		hash = hash_bytes_extended((const unsigned char *) words, (int) strlen(words), hash);
		mark_type(marks, field->atttypid);
	}
	list_free_deep(tuples);
	marks->marks = lappend(marks->marks, psprintf("%u:" UINT64_FORMAT, type, hash));
}

/* Each of the catalogs that mark_names reads begins with these columns. */
typedef struct NamedObject
{
	Oid oid;
	NameData name;
	Oid schema; /* pg_namespace has its owner here */
} NamedObject;

static const char *
schema_name(Oid schema)
{
	List *tuples =
		catalog_scan(NamespaceRelationId, NamespaceOidIndexId, Anum_pg_namespace_oid, schema);

	return tuples ? NameStr(((Form_pg_namespace) GETSTRUCT((HeapTuple) linitial(tuples)))->nspname)
				  : "";
}

/*
 * Marks every object that users have in the catalog, since any value may name it.  That suits only
 * objects which are few and seldom dropped: for regclass, each DROP INDEX would cost a fresh copy.
 */
static void
mark_names(Marks *marks, Oid catalog)
{
	List *tuples = catalog_scan_all(catalog);
	bool are_schemas = catalog == NamespaceRelationId;
	ListCell *cell;

	foreach(cell, tuples)
	{
		const NamedObject *object = (NamedObject *) GETSTRUCT((HeapTuple) lfirst(cell));
		const char *name = NameStr(object->name);

		if (are_schemas ? !IsReservedName(name) : object->oid >= FirstNormalObjectId)
			marks->marks = lappend(marks->marks,
								   psprintf("%u/%u=%s.%s", catalog, object->oid,
											are_schemas ? "" : schema_name(object->schema), name));
	}
	list_free_deep(tuples);
}

static void
mark_base_type(Marks *marks, Oid type)
{
	if (type == REGNAMESPACEOID)
		mark_names(marks, NamespaceRelationId);
	else if (type == REGCONFIGOID)
		mark_names(marks, TSConfigRelationId);
	else if (type == REGDICTIONARYOID)
		mark_names(marks, TSDictionaryRelationId);
	else if (type == REGCOLLATIONOID)
		mark_names(marks, CollationRelationId);
	else
		mark_type(marks, get_element_type(type));
}

static void
mark_type(Marks *marks, Oid type)
{
	check_stack_depth();
	if (!OidIsValid(type) || list_member_oid(marks->seen_types, type))
		return;
	marks->seen_types = lappend_oid(marks->seen_types, type);
	switch (get_typtype(type))
	{
		case TYPTYPE_ENUM:
			mark_enum(marks, type);
			break;
		case TYPTYPE_COMPOSITE:
			mark_composite(marks, type);
			break;
		case TYPTYPE_DOMAIN:
			marks->has_domain = true;
			mark_type(marks, getBaseType(type));
			break;
		case TYPTYPE_RANGE:
			mark_type(marks, get_range_subtype(type));
			break;
		case TYPTYPE_MULTIRANGE:
			mark_type(marks, get_multirange_range(type));
			break;
		default:
			mark_base_type(marks, type);
	}
}

static int
compare_marks(const ListCell *a, const ListCell *b)
{
	return strcmp(lfirst(a), lfirst(b));
}

List *
type_marks_read(Oid type)
{
	Marks marks = {.as_json = type_is_array(type)};

	mark_type(&marks, type);
	list_free(marks.seen_types);
	list_sort(marks.marks, compare_marks);
	return marks.marks;
}

bool
type_marks_lost(List *old, List *new)
{
	int found = 0;
	ListCell *cell;

	foreach(cell, new)
		if (found < list_length(old) && strcmp(list_nth(old, found), lfirst(cell)) == 0)
			found++;
	return found < list_length(old);
}

List *
type_relations(Oid type)
{
	Marks marks = {0};

	mark_type(&marks, type);
	return marks.relations;
}

/* Input checks the constraints of a domain within the type, and looks a name up as it is now. */
bool
type_reads_back(Oid type)
{
	static const Oid naming_types[] = {REGCLASSOID,      REGCOLLATIONOID, REGCONFIGOID,
									   REGDICTIONARYOID, REGNAMESPACEOID, REGOPEROID,
									   REGOPERATOROID,   REGPROCOID,      REGPROCEDUREOID,
									   REGROLEOID,       REGTYPEOID};
	Marks marks = {0};

	mark_type(&marks, type);
	for (size_t i = 0; i < lengthof(naming_types); i++)
		if (list_member_oid(marks.seen_types, naming_types[i]))
			return false;
	return !marks.has_domain;
}
