/*
 * encode.c
 *		Encodes rows, and deals with unfit values as their columns' policies say.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/guc.h"

#include "compat.h"
#include "core/text.h"
#include "mysql/quote.h"
#include "to_mysql/values/encode.h"
#include "to_mysql/values/encoder.h"
#include "to_mysql/values/hint.h"

#define MAX_UNFIT_BYTES 4096

static void
pin(GucAction action, const char *name, const char *value)
{
	set_config_option(name, value, PGC_SUSET,
					  action == GUC_ACTION_SET ? PGC_S_OVERRIDE : PGC_S_SESSION, action, true, 0,
					  false);
}

void
encode_pin_settings(GucAction action)
{
	pin(action, "DateStyle", "ISO, MDY");
	pin(action, "IntervalStyle", "postgres");
	pin(action, "TimeZone", "UTC");
	pin(action, "extra_float_digits", "1");
	pin(action, "bytea_output", "hex");
	pin(action, "quote_all_identifiers", "off");
	pin(action, "search_path", "pg_catalog, pg_temp");

	/* This one says where the point is in a money value, so the database's choice stands. */
	pin(action, "lc_monetary", pstrdup(GetConfigOption("lc_monetary", false, false)));
}

ValueEncoder *
encoder_create(Oid source_type, const ColumnType *type, Flavor flavor)
{
	ValueEncoder *encoder = palloc0(sizeof(ValueEncoder));

	source_init(&encoder->source, source_type);
	encoder->type = type;
	encoder->flavor = flavor;
	if (type == NULL)
		return encoder;
	encoder->put = number_choose(encoder);
	if (encoder->put == NULL)
		encoder->put = temporal_choose(encoder);
	if (encoder->put == NULL)
		encoder->put = string_choose(encoder);
	if (encoder->put == NULL)
		encoder->put = document_choose(encoder);
	return encoder;
}

/* Always valid in the database's encoding and in UTF-8, so that it can be stored and shown. */
static char *
shown_value(ValueEncoder *encoder, Datum value)
{
	SourceText text = source_text(&encoder->source, value);

	text.length = pg_mbcliplen(text.data, text.length, MAX_UNFIT_BYTES);
	string_convert(&text, CHARSET_UTF8MB4);
	return text_from_utf8(text.data, text.length);
}

/* value is NULL for a NULL.  From start on, out holds the nearest literal, if there is one. */
static pg_noinline Unfit *
settle_unfit(const Binding *binding, int column, const Datum *value, const char *fault,
			 StringInfo out, int start)
{
	ValueEncoder *encoder = binding->columns[column].encoder;
	UnfitPolicy policy = encoder->identifies || value == NULL ? UNFIT_STOP : encoder->policy;
	bool has_nearest = out->len > start;
	Unfit *unfit = palloc0(sizeof(Unfit));

	unfit->column = column;
	unfit->reason = psprintf("%s does not fit %s%s", fault,
							 encoder->type->kind == COLUMN_ENUM ? "ENUM" : encoder->type->spelling,
							 value == NULL ? " NOT NULL" : "");
	unfit->value = value ? shown_value(encoder, *value) : pstrdup("NULL");
	if (policy == UNFIT_NEAREST && has_nearest)
	{
		unfit->action = "nearest";
		return unfit;
	}
	out->data[out->len = start] = '\0';
	if (policy != UNFIT_STOP && encoder->nullable)
	{
		appendStringInfoString(out, "NULL");
		unfit->action = "null";
	}
	else
		unfit->hint = hint_for_unfit(binding, column, value, has_nearest);
	return unfit;
}

/* PostgreSQL's own words for a buffer that is to pass 1 GB name neither the row nor a remedy. */
static void
explain_overflow(void *binding)
{
	if (geterrcode() != ERRCODE_PROGRAM_LIMIT_EXCEEDED)
		return;
	errmsg("a row of table %s takes more than 1 GB as SQL, which MySQL does not accept",
		   ((const Binding *) binding)->name);
	errhint("Name its largest column in the option exclude_columns, or remove the table from the "
			"stream.");
}

const Row *
encode_row(const Binding *binding, const Datum *values, const ValueState *states,
		   StringInfo scratch, List **unfits)
{
	int header = (int) (offsetof(Row, ends) + binding->ncolumns * sizeof(uint32));
	ErrorContextCallback overflow = {error_context_stack, explain_overflow,
									 unconstify(Binding *, binding)};
	bool partial = false;
	Row *row;

	error_context_stack = &overflow;
	resetStringInfo(scratch);
	enlargeStringInfo(scratch, header);
	memset(scratch->data, 0, offsetof(Row, ends));
	scratch->len = header;
	for (int i = 0; i < binding->ncolumns; i++)
	{
		ValueEncoder *encoder = binding->columns[i].encoder;
		const char *fault = NULL;
		int start;

		if (i > 0)
			appendStringInfoCharMacro(scratch, ',');
		start = scratch->len;
		if (states[i] == VALUE_PRESENT)
			fault = encoder->put(encoder, values[i], scratch);
		else if (states[i] == VALUE_NULL && encoder->replaces_null)
			fault = "NULL";
		else if (states[i] == VALUE_NULL)
			appendBinaryStringInfo(scratch, "NULL", 4);
		if (unlikely(fault != NULL))
			*unfits = lappend(*unfits,
							  settle_unfit(binding, i, states[i] == VALUE_NULL ? NULL : &values[i],
										   fault, scratch, start));
		partial |= scratch->len == start;
		((Row *) scratch->data)->ends[i] = scratch->len - header;
	}
	error_context_stack = overflow.previous;
	row = (Row *) scratch->data;
	row->ncolumns = binding->ncolumns;
	row->partial = partial;
	return row;
}

/* Unlike a row's literal for bytes, this one is a C string and valid UTF-8. */
static char *
hex_literal(const bytea *bytes)
{
	return psprintf("x'%s'", hex_text(VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes)));
}

char *
encode_planned(const ShapeColumn *column, Datum value)
{
	ValueEncoder *encoder =
		encoder_create(column->type, column_type_parse(column->target_type), FLAVOR_ANY);
	StringInfoData literal;

	if (encoder->put == NULL)
		return NULL;
	initStringInfo(&literal);
	if (encoder->put(encoder, value, &literal) != NULL)
		return NULL;
	if (encoder->source.kind == SOURCE_BYTEA && strncmp(literal.data, "_binary", 7) == 0)
		return hex_literal(DatumGetByteaPP(value));
	return literal.data;
}
