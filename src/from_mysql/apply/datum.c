/*
 * datum.c
 *		Reads values with the target type's own input function, or more quickly where that is plain.
 *
 * A target that the bridge did not make can have any type.  That is what lets a stream flow back
 * into the tables that one in the other direction was made from.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "parser/parse_coerce.h"
#include "port/pg_bswap.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/jsonb.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "compat.h"
#include "from_mysql/apply/datum.h"

#define UUID_BYTES 16

static Datum
convert_smallint(Conversion *conversion, const char *value, uint32 length)
{
	return Int16GetDatum(pg_strtoint16(value));
}

static Datum
convert_integer(Conversion *conversion, const char *value, uint32 length)
{
	return Int32GetDatum(pg_strtoint32(value));
}

static Datum
convert_bigint(Conversion *conversion, const char *value, uint32 length)
{
	return Int64GetDatum(pg_strtoint64(value));
}

static Datum
convert_verbatim(Conversion *conversion, const char *value, uint32 length)
{
	return PointerGetDatum(cstring_to_text_with_len(value, (int) length));
}

static void
raise_rounding(const Conversion *conversion)
{
	ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
			errmsg("type %s would round or cut the value of column %s",
				   format_type_with_typemod(conversion->type, conversion->typmod),
				   conversion->field->name));
}

static void
refuse_rounding(const Conversion *conversion, const char *value, Datum datum)
{
	TypeCacheEntry *type = lookup_type_cache(conversion->base_type, TYPECACHE_EQ_OPR_FINFO);
	Oid function;
	Oid parameter;
	Datum exact;

	getTypeInputInfo(conversion->base_type, &function, &parameter);
	exact = OidInputFunctionCall(function, unconstify(char *, value), parameter, -1);
	if (OidIsValid(type->eq_opr_finfo.fn_oid) &&
		!DatumGetBool(FunctionCall2Coll(&type->eq_opr_finfo, C_COLLATION_OID, datum, exact)))
		raise_rounding(conversion);
}

static Datum
convert_by_input(Conversion *conversion, const char *value, uint32 length)
{
	Datum datum = InputFunctionCall(&conversion->input, unconstify(char *, value),
									conversion->input_parameter, conversion->typmod);

	if (conversion->may_round)
		refuse_rounding(conversion, value, datum);
	return datum;
}

static Datum
convert_varchar(Conversion *conversion, const char *value, uint32 length)
{
	if ((int64) length + VARHDRSZ <= conversion->typmod)
		return convert_verbatim(conversion, value, length);
	return convert_by_input(conversion, value, length);
}

/* The types name and "char" cut text short without a word. */
static Datum
convert_short_text(Conversion *conversion, const char *value, uint32 length)
{
	Datum datum = convert_by_input(conversion, value, length);
	Datum kept = DirectFunctionCall1(conversion->base_type == NAMEOID ? nameout : charout, datum);

	if (conversion->field->unfit != UNFIT_NEAREST && strcmp(DatumGetCString(kept), value) != 0)
		raise_rounding(conversion);
	return datum;
}

/* Its input function rounds, and under some lc_monetary takes the point to separate thousands. */
static Datum
convert_money(Conversion *conversion, const char *value, uint32 length)
{
	Datum exact = DirectFunctionCall3(numeric_in, CStringGetDatum(value),
									  ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));
	Datum money = DirectFunctionCall1(numeric_cash, exact);
	Datum kept = DirectFunctionCall1(cash_numeric, money);

	if (conversion->field->unfit != UNFIT_NEAREST &&
		!DatumGetBool(DirectFunctionCall2(numeric_eq, kept, exact)))
		raise_rounding(conversion);
	return convert_by_input(conversion, DatumGetCString(DirectFunctionCall1(cash_out, money)), 0);
}

/* A DECIMAL that stood for a numeric without a scale has zeros that were never there. */
static Datum
convert_free_numeric(Conversion *conversion, const char *value, uint32 length)
{
	return DirectFunctionCall1(numeric_trim_scale, convert_by_input(conversion, value, length));
}

static Datum
convert_bytes(Conversion *conversion, const char *value, uint32 length)
{
	char *hex;

	if (conversion->base_type != BYTEAOID &&
		(conversion->base_type != UUIDOID || length != UUID_BYTES))
	{
		pg_verifymbstr(value, (int) length, false);
		return convert_by_input(conversion, value, length);
	}
	hex = palloc0(2 * (Size) length + 3);
	hex[0] = '\\';
	hex[1] = 'x';
	hex_encode(value, length, hex + 2);
	return convert_by_input(conversion, conversion->base_type == BYTEAOID ? hex : hex + 2, 0);
}

/* A BIT travels as binary digits, which a number would take for decimal ones. */
static Datum
convert_bits_to_number(Conversion *conversion, const char *value, uint32 length)
{
	return convert_by_input(conversion, psprintf(UINT64_FORMAT, (uint64) strtou64(value, NULL, 2)),
							0);
}

static Datum
convert_bits_to_bytes(Conversion *conversion, const char *value, uint32 length)
{
	uint64 bits = pg_hton64(strtou64(value, NULL, 2));
	uint32 size = Min((length + 7) / 8, sizeof(bits));

	return convert_bytes(conversion, (const char *) &bits + sizeof(bits) - size, size);
}

static void
append_element(StringInfo literal, JsonbValue *value, bool as_json)
{
	const char *text = value->type == jbvString && !as_json
						   ? pnstrdup(value->val.string.val, value->val.string.len)
						   : JsonbToCString(NULL, &JsonbValueToJsonb(value)->root, 0);

	appendStringInfoChar(literal, '"');
	for (; *text != '\0'; text++)
		appendStringInfo(literal, *text == '"' || *text == '\\' ? "\\%c" : "%c", *text);
	appendStringInfoChar(literal, '"');
}

static void
append_array(StringInfo literal, JsonbContainer *array, bool of_json, int depth)
{
	appendStringInfoChar(literal, '{');
	for (uint32 i = 0; i < JsonContainerSize(array); i++)
	{
		JsonbValue *value = getIthJsonbValueFromContainer(array, i);

		if (i > 0)
			appendStringInfoChar(literal, ',');
		if (value->type == jbvNull)
			appendStringInfoString(literal, "NULL");
		else if (value->type == jbvBinary && JsonContainerIsArray(value->val.binary.data) &&
				 !of_json && depth < MAXDIM)
			append_array(literal, value->val.binary.data, of_json, depth + 1);
		else
			append_element(literal, value, of_json);
	}
	appendStringInfoChar(literal, '}');
}

/* The reverse of to_jsonb. */
static Datum
convert_array(Conversion *conversion, const char *value, uint32 length)
{
	JsonbContainer *array = json_parse(value);
	Oid element = get_element_type(conversion->base_type);
	StringInfoData literal;

	if (!JsonContainerIsArray(array) || JsonContainerIsScalar(array))
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				errmsg("the value of column %s is not a JSON array", conversion->field->name));
	initStringInfo(&literal);
	append_array(&literal, array, element == JSONOID || element == JSONBOID, 1);
	return convert_by_input(conversion, literal.data, literal.len);
}

static void
choose_converter(Conversion *conversion)
{
	ValueKind kind = conversion->field->mapping.kind;
	Oid type = conversion->type;
	Oid base = conversion->base_type;

	if (kind == VALUE_BITS && TypeCategory(base) == TYPCATEGORY_NUMERIC)
		conversion->convert = convert_bits_to_number;
	else if (kind == VALUE_BITS && base == BYTEAOID)
		conversion->convert = convert_bits_to_bytes;
	else if (type == BYTEAOID || (type == TEXTOID && kind != VALUE_BYTES))
		conversion->convert = convert_verbatim;
	else if (kind == VALUE_BYTES)
		conversion->convert = convert_bytes;
	else if (type == INT2OID)
		conversion->convert = convert_smallint;
	else if (type == INT4OID)
		conversion->convert = convert_integer;
	else if (type == INT8OID)
		conversion->convert = convert_bigint;
	else if (type == VARCHAROID)
		conversion->convert = convert_varchar;
	else if (base == NAMEOID || base == CHAROID)
		conversion->convert = convert_short_text;
	else if (base == MONEYOID && kind <= VALUE_DOUBLE)
		conversion->convert = convert_money;
	else if (type == NUMERICOID && conversion->typmod < 0)
		conversion->convert = convert_free_numeric;
	else if (kind == VALUE_JSON && type_is_array(base))
		conversion->convert = convert_array;
	else
		conversion->convert = convert_by_input;
}

void
conversion_check_null(Conversion *conversion)
{
	if (conversion->is_domain && !conversion->is_computed)
		InputFunctionCall(&conversion->input, NULL, conversion->input_parameter,
						  conversion->typmod);
}

void
conversion_prepare(Conversion *conversion, const Field *field, TupleDesc descriptor, int attribute)
{
	const FormData_pg_attribute *column = TupleDescAttr(descriptor, attribute);
	int32 base_typmod = column->atttypmod;
	Oid function;

	*conversion = (Conversion){.field = field,
							   .attribute = attribute,
							   .type = column->atttypid,
							   .typmod = column->atttypmod,
							   .is_computed = column->attgenerated != '\0'};
	conversion->base_type = getBaseTypeAndTypmod(column->atttypid, &base_typmod);
	conversion->is_domain = conversion->base_type != conversion->type;
	conversion->may_round = base_typmod >= 0 && field->unfit != UNFIT_NEAREST &&
							strcmp(format_type_with_typemod(conversion->base_type, base_typmod),
								   field->mapping.target_type) != 0;
	getTypeInputInfo(column->atttypid, &function, &conversion->input_parameter);
	fmgr_info(function, &conversion->input);
	choose_converter(conversion);
}
