/*
 * source.c
 *		The text of PostgreSQL's values.
 *
 * Arrays are written as to_jsonb would write them.  That function itself will not do, because it
 * calls any cast to json that the owner of an element's or a field's type has made.  Output
 * functions are safe: only a superuser can give a type one.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "compat.h"
#include "to_mysql/values/decimal.h"
#include "to_mysql/values/source.h"

typedef struct JsonWriter
{
	StringInfoData out;
	SourceText text;
} JsonWriter;

typedef struct Elements
{
	SourceType source;
	Datum *values;
	bool *nulls;
	int next;
} Elements;

typedef struct CompositeField
{
	const char *name;
	Oid type;
	Datum value;
	bool is_null;
} CompositeField;

static const struct
{
	Oid type;
	SourceKind kind;
} source_kinds[] = {
	{BOOLOID, SOURCE_BOOL},
	{INT2OID, SOURCE_INT2},
	{INT4OID, SOURCE_INT4},
	{INT8OID, SOURCE_INT8},
	{OIDOID, SOURCE_OID},
	{FLOAT4OID, SOURCE_FLOAT4},
	{FLOAT8OID, SOURCE_FLOAT8},
	{NUMERICOID, SOURCE_NUMERIC},
	{MONEYOID, SOURCE_MONEY},
	{DATEOID, SOURCE_DATE},
	{TIMEOID, SOURCE_TIME},
	{TIMESTAMPOID, SOURCE_TIMESTAMP},
	{TIMESTAMPTZOID, SOURCE_TIMESTAMP},
	{UUIDOID, SOURCE_UUID},
	{BYTEAOID, SOURCE_BYTEA},
	{TEXTOID, SOURCE_TEXT},
	{VARCHAROID, SOURCE_TEXT},
	{BPCHAROID, SOURCE_BPCHAR},
	{JSONOID, SOURCE_JSON},
	{JSONBOID, SOURCE_JSONB},
};

static void write_value(JsonWriter *writer, SourceType *source, Datum value, bool is_null);

static SourceKind
kind_of(Oid type)
{
	for (size_t i = 0; i < lengthof(source_kinds); i++)
		if (source_kinds[i].type == type)
			return source_kinds[i].kind;
	return type_is_array(type) ? SOURCE_ARRAY : SOURCE_OTHER;
}

void
source_init(SourceType *source, Oid type)
{
	Oid function;
	bool is_varlena;

	source->type = getBaseType(type);
	source->kind = kind_of(source->type);
	getTypeOutputInfo(source->type, &function, &is_varlena);
	fmgr_info(function, &source->output);
}

bool
source_text_is_caseless(const SourceType *source)
{
	return source->kind <= SOURCE_BYTEA || source->type == INETOID || source->type == CIDROID ||
		   source->type == MACADDROID || source->type == MACADDR8OID;
}

static void
write_dimension(JsonWriter *writer, Elements *elements, const int *sizes, int ndimensions)
{
	appendStringInfoChar(&writer->out, '[');
	for (int i = 0; ndimensions > 0 && i < sizes[0]; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (i > 0)
			appendStringInfoString(&writer->out, ", ");
		if (ndimensions > 1)
			write_dimension(writer, elements, sizes + 1, ndimensions - 1);
		else
		{
			int at = elements->next++;

			write_value(writer, &elements->source, elements->values[at], elements->nulls[at]);
		}
	}
	appendStringInfoChar(&writer->out, ']');
}

/* Returns the kind of the elements. */
static SourceKind
write_array(JsonWriter *writer, const SourceType *source, Datum value)
{
	int usual_bound = source->type == INT2VECTOROID || source->type == OIDVECTOROID ? 0 : 1;
	ArrayType *array = DatumGetArrayTypeP(value);
	const TypeCacheEntry *type = lookup_type_cache(ARR_ELEMTYPE(array), 0);
	Elements elements = {.next = 0};
	int count;

	source_init(&elements.source, ARR_ELEMTYPE(array));
	deconstruct_array(array, ARR_ELEMTYPE(array), type->typlen, type->typbyval, type->typalign,
					  &elements.values, &elements.nulls, &count);
	for (int i = 0; i < ARR_NDIM(array); i++)
		writer->text.lacks_bounds |= ARR_LBOUND(array)[i] != usual_bound;
	write_dimension(writer, &elements, ARR_DIMS(array), ARR_NDIM(array));
	return elements.source.kind;
}

/* jsonb keeps shorter keys first. */
static int
compare_fields(const void *a, const void *b)
{
	const char *left = ((const CompositeField *) a)->name;
	const char *right = ((const CompositeField *) b)->name;
	int difference = (int) strlen(left) - (int) strlen(right);

	return difference != 0 ? difference : strcmp(left, right);
}

static void
write_composite(JsonWriter *writer, Datum value)
{
	HeapTupleHeader header = DatumGetHeapTupleHeader(value);
	HeapTupleData tuple = {.t_len = HeapTupleHeaderGetDatumLength(header), .t_data = header};
	TupleDesc descriptor =
		lookup_rowtype_tupdesc(HeapTupleHeaderGetTypeId(header), HeapTupleHeaderGetTypMod(header));
	CompositeField *fields = palloc(descriptor->natts * sizeof(CompositeField));
	int count = 0;

	for (int i = 0; i < descriptor->natts; i++)
	{
		const FormData_pg_attribute *attribute = TupleDescAttr(descriptor, i);
		CompositeField *field = &fields[count];

		if (attribute->attisdropped)
			continue;
		field->name = NameStr(attribute->attname);
		field->type = attribute->atttypid;
		field->value = heap_getattr(&tuple, i + 1, descriptor, &field->is_null);
		count++;
	}
	qsort(fields, count, sizeof(CompositeField), compare_fields);

	appendStringInfoChar(&writer->out, '{');
	for (int i = 0; i < count; i++)
	{
		SourceType source;

		appendStringInfoString(&writer->out, i > 0 ? ", " : "");
		escape_json(&writer->out, fields[i].name);
		appendStringInfoString(&writer->out, ": ");
		source_init(&source, fields[i].type);
		write_value(writer, &source, fields[i].value, fields[i].is_null);
	}
	appendStringInfoChar(&writer->out, '}');
	ReleaseTupleDesc(descriptor);
	pfree(fields);
}

/* NaN and the infinities are strings. */
static void
write_number(StringInfo out, const SourceType *source, const char *text)
{
	Decimal number;

	if (!isdigit((unsigned char) text[text[0] == '-']))
		escape_json(out, text);
	else if (source->kind == SOURCE_NUMERIC)
		appendStringInfoString(out, text);
	else
	{
		decimal_from_text(&number, text);
		decimal_append(out, &number);
	}
}

static void
write_scalar(JsonWriter *writer, SourceType *source, Datum value)
{
	char *text = source->kind == SOURCE_DATE || source->kind == SOURCE_TIMESTAMP
					 ? JsonEncodeDateTime(NULL, value, source->type, NULL)
					 : OutputFunctionCall(&source->output, value);

	switch (source->kind)
	{
		case SOURCE_INT2:
		case SOURCE_INT4:
		case SOURCE_INT8:
		case SOURCE_FLOAT4:
		case SOURCE_FLOAT8:
		case SOURCE_NUMERIC:
			write_number(&writer->out, source, text);
			break;
		case SOURCE_JSON:
		case SOURCE_JSONB:
			writer->text.free_json |= source->kind == SOURCE_JSON;
			writer->text.ambiguous |= strcmp(text, "null") == 0;
			appendStringInfoString(&writer->out, text);
			break;
		default:
			escape_json(&writer->out, text);
	}
	pfree(text);
}

static void
write_value(JsonWriter *writer, SourceType *source, Datum value, bool is_null)
{
	check_stack_depth();
	if (is_null)
		appendStringInfoString(&writer->out, "null");
	else if (source->kind == SOURCE_BOOL)
		appendStringInfoString(&writer->out, DatumGetBool(value) ? "true" : "false");
	else if (source->kind == SOURCE_ARRAY)
		write_array(writer, source, value);
	else if (source->kind == SOURCE_OTHER && type_is_rowtype(source->type))
		write_composite(writer, value);
	else
		write_scalar(writer, source, value);
}

static SourceText
array_text(const SourceType *source, Datum value)
{
	JsonWriter writer = {.text = {.length = 0}};
	SourceKind elements;

	initStringInfo(&writer.out);
	elements = write_array(&writer, source, value);
	writer.text.float8_json = elements == SOURCE_FLOAT8;
	writer.text.data = writer.out.data;
	writer.text.length = writer.out.len;
	return writer.text;
}

SourceText
source_json(SourceType *source, Datum value)
{
	SourceText text = {.free_json = source->kind == SOURCE_JSON};

	if (source->kind == SOURCE_TEXT || source->kind == SOURCE_BPCHAR)
	{
		const struct varlena *stored = PG_DETOAST_DATUM_PACKED(value);

		text.data = VARDATA_ANY(stored);
		text.length = (int) VARSIZE_ANY_EXHDR(stored);
		while (source->kind == SOURCE_BPCHAR && text.length > 0 &&
			   text.data[text.length - 1] == ' ')
			text.length--;
		return text;
	}
	if (source->kind == SOURCE_ARRAY)
		return array_text(source, value);
	text.data = OutputFunctionCall(&source->output, value);
	text.length = (int) strlen(text.data);
	return text;
}

SourceText
source_text(SourceType *source, Datum value)
{
	SourceText text = source_json(source, value);

	if (text.lacks_bounds)
	{
		text = (SourceText){.data = OutputFunctionCall(&source->output, value)};
		text.length = (int) strlen(text.data);
	}
	return text;
}
