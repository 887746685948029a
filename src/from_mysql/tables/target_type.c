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
#include "parser/parse_coerce.h"
#include "parser/parse_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"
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

static bool
is_string(Oid type)
{
	return type == TEXTOID || type == VARCHAROID;
}

/* The digits after the point, which a numeric's typmod holds as a signed number of 11 bits. */
static int
scale_of(TargetType type)
{
	if (is_integer(type.oid))
		return 0;
	if (type.typmod < 0)
		return PG_INT32_MAX;
	return (((type.typmod - VARHDRSZ) & 0x7ff) ^ 1024) - 1024;
}

static bool
has_room(TargetType old, TargetType new)
{
	if (new.typmod < 0 || new.typmod == old.typmod)
		return true;
	switch (new.oid)
	{
		case VARCHAROID:
		case BPCHAROID:
		case VARBITOID:
			return old.typmod >= 0 && new.typmod > old.typmod;
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
		case TIMEOID:
		case TIMETZOID:
			return new.typmod >= (old.typmod >= 0 ? old.typmod : MAX_TIMESTAMP_PRECISION);
		default:
			return false;
	}
}

/* Whether each value stays what it was, or else fails the statement, as one that is too large. */
static bool
is_exact(TargetType old, TargetType new)
{
	Oid function;

	if (is_integer(new.oid) || new.oid == NUMERICOID)
		return (is_integer(old.oid) || old.oid == NUMERICOID) && scale_of(new) >= scale_of(old);
	if (old.oid == new.oid || (is_string(old.oid) && is_string(new.oid)) ||
		(old.oid == BITOID && new.oid == VARBITOID))
		return has_room(old, new);
	if (is_string(old.oid))
		return new.typmod < 0 && (type_is_enum(new.oid) ||
								  find_coercion_pathway(new.oid, old.oid, COERCION_ASSIGNMENT,
														&function) == COERCION_PATH_RELABELTYPE);
	if (is_string(new.oid))
		return new.typmod < 0 && (is_integer(old.oid) || old.oid == UUIDOID || old.oid == JSONOID);
	return (old.oid == FLOAT4OID && new.oid == FLOAT8OID) ||
		   (old.oid == DATEOID && new.oid == TIMESTAMPOID);
}

/* A domain that has been dropped since tells nothing of its base. */
static bool
resolve_domain(TargetType *type)
{
	if (!SearchSysCacheExists1(TYPEOID, ObjectIdGetDatum(type->oid)))
		return false;
	type->oid = getBaseTypeAndTypmod(type->oid, &type->typmod);
	return true;
}

bool
target_type_narrows(TargetType old, TargetType new)
{
	if (old.oid == new.oid && old.typmod == new.typmod)
		return false;
	return !resolve_domain(&old) || !resolve_domain(&new) || !is_exact(old, new);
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
