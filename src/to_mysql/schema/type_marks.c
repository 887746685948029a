/*
 * type_marks.c
 *		Marks the enum labels and composite types that a column's text depends on.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_enum.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "to_mysql/schema/catalog.h"
#include "to_mysql/schema/type_marks.h"

typedef struct Marks
{
	List *marks;
	List *seen_types;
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
	const CatalogTable *table = catalog_table(get_typ_typrelid(type));
	uint64 hash = 0;

	for (int attnum = 1; table != NULL && attnum <= table->natts; attnum++)
	{
		HeapTuple tuple = SearchSysCacheCopyAttNum(table->relid, (int16) attnum);
		const FormData_pg_attribute *field;
		const char *words;

		if (tuple == NULL)
			continue;
		field = (Form_pg_attribute) GETSTRUCT(tuple);
		words = psprintf("%d %u %s", attnum, field->atttypid,
						 marks->as_json ? NameStr(field->attname) : "");
		hash = hash_bytes_extended((const unsigned char *) words, (int) strlen(words), hash);
		mark_type(marks, field->atttypid);
	}
	marks->marks = lappend(marks->marks, psprintf("%u:" UINT64_FORMAT, type, hash));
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
			mark_type(marks, getBaseType(type));
			break;
		case TYPTYPE_RANGE:
			mark_type(marks, get_range_subtype(type));
			break;
		case TYPTYPE_MULTIRANGE:
			mark_type(marks, get_multirange_range(type));
			break;
		default:
			mark_type(marks, get_element_type(type));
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
