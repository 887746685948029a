/*
 * target_type.c
 *		Turns a type's name into a type and back, and compares types.
 *
 * The name comes from a rule or from stored state, so it is parsed wherever it is used.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "parser/parse_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "compat.h"
#include "core/problem.h"
#include "from_mysql/tables/target_type.h"

static void
name_column(void *field)
{
	errcontext("target type of column %s", ((const Field *) field)->name);
}

TargetType
target_type_of(const Field *field)
{
	ErrorContextCallback context = {error_context_stack, name_column, unconstify(Field *, field)};
	TargetType type;

	error_context_stack = &context;
	typenameTypeIdAndMod(NULL, compat_parse_type_name(field->target_type), &type.oid, &type.typmod);
	error_context_stack = context.previous;
	return type;
}

TargetType
target_type_at(Oid relid, const char *column)
{
	AttrNumber attnum = get_attnum(relid, column);
	TargetType type = {InvalidOid, -1};
	Oid collation;

	if (attnum > 0)
		get_atttypetypmodcoll(relid, attnum, &type.oid, &type.typmod, &collation);
	return type;
}

char *
target_type_sql(TargetType type)
{
	return format_type_with_typemod(type.oid, type.typmod);
}

static bool
is_integer(Oid type)
{
	return type == INT2OID || type == INT4OID || type == INT8OID;
}

/* The digits after the point, which a numeric's typmod holds as a signed number of 11 bits. */
static int
scale_of(TargetType type)
{
	if (is_integer(type.oid))
		return 0;
	if (type.oid != NUMERICOID || type.typmod < 0)
		return PG_INT32_MAX;
	return (((type.typmod - VARHDRSZ) & 0x7ff) ^ 1024) - 1024;
}

/* A number that is too large for the new type, and text that it cannot read, are errors. */
bool
target_type_narrows(TargetType old, TargetType new)
{
	if (old.oid == new.oid && old.typmod == new.typmod)
		return false;

	/* A domain that has been dropped since tells nothing of its base. */
	if (!SearchSysCacheExists1(TYPEOID, ObjectIdGetDatum(old.oid)))
		old.oid = InvalidOid;
	else
		old.oid = getBaseTypeAndTypmod(old.oid, &old.typmod);
	new.oid = getBaseTypeAndTypmod(new.oid, &new.typmod);
	if (is_integer(new.oid) || new.oid == NUMERICOID)
		return scale_of(new) < scale_of(old);
	if (new.typmod >= 0)
		return old.oid != new.oid || old.typmod < 0 || new.typmod < old.typmod;
	switch (new.oid)
	{
		case FLOAT8OID:
			return old.oid != FLOAT8OID && old.oid != FLOAT4OID;
		case FLOAT4OID:
		case MONEYOID:
		case BOOLOID:
		case DATEOID:
		case TIMEOID:
		case TIMETZOID:
		case NAMEOID:
		case CHAROID:
			return old.oid != new.oid;
		default:
			return false;
	}
}

static Oid find_untrusted(Oid type);

static Oid
find_untrusted_member(Oid composite)
{
	TupleDesc members = lookup_rowtype_tupdesc_copy(composite, -1);
	Oid found = InvalidOid;

	for (int i = 0; i < members->natts && !OidIsValid(found); i++)
		found = find_untrusted(TupleDescAttr(members, i)->atttypid);
	return found;
}

/*
 * A domain's owner can give it any check, and a composite type's owner can give it any domain.  The
 * server evaluates such a check without calling a function of that role.
 */
static Oid
find_untrusted(Oid type)
{
	FormData_pg_type form;
	HeapTuple tuple;

	check_stack_depth();
	if (type < FirstNormalObjectId)
		return InvalidOid;
	tuple = typeidType(type);
	form = *(Form_pg_type) GETSTRUCT(tuple);
	ReleaseSysCache(tuple);
	if ((form.typtype == TYPTYPE_DOMAIN || form.typtype == TYPTYPE_COMPOSITE) &&
		!superuser_arg(form.typowner))
		return type;
	switch (form.typtype)
	{
		case TYPTYPE_DOMAIN:
			return find_untrusted(form.typbasetype);
		case TYPTYPE_COMPOSITE:
			return find_untrusted_member(type);
		case TYPTYPE_RANGE:
			return find_untrusted(get_range_subtype(type));
		case TYPTYPE_MULTIRANGE:
			return find_untrusted(get_multirange_range(type));
		default:
			return find_untrusted(form.typelem);
	}
}

void
target_type_check_author(Oid type, Oid owner, const Definition *definition, List **problems)
{
	Oid untrusted =
		type >= FirstNormalObjectId && superuser_arg(owner) ? find_untrusted(type) : InvalidOid;

	if (OidIsValid(untrusted))
		problem_error(problems, ERRCODE_INSUFFICIENT_PRIVILEGE, definition->name,
					  "Give the target table, or the schema of a new one, to an ordinary role. Or "
					  "give the type to a superuser.",
					  "target table %s is written as a superuser, but its type %s is an ordinary "
					  "role's",
					  definition_target(definition), format_type_be(untrusted));
}
