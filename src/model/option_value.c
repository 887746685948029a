/*
 * option_value.c
 *		The kinds of value that an option takes: reading them, and their one stored spelling.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "common/int.h"
#include "datatype/timestamp.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
#include "utils/varlena.h"

#include "core/spelling.h"
#include "model/option_value.h"
#include "model/pattern.h"

#define MAX_VALUE_BYTES (1024 * 1024)

typedef struct Unit
{
	const char *suffix;
	int64 size;
} Unit;

/* Largest first; the last has size 1. */
static const Unit count_units[] = {{"", 1}};
static const Unit size_units[] = {
	{"TB", INT64CONST(1) << 40}, {"GB", 1 << 30}, {"MB", 1 << 20}, {"kB", 1 << 10}, {" bytes", 1}};
static const Unit duration_units[] = {
	{"d", USECS_PER_DAY}, {"h", USECS_PER_HOUR}, {"min", USECS_PER_MINUTE},
	{"s", USECS_PER_SEC}, {"ms", 1000},          {"us", 1}};

static const char *
spell_number(const Option *option, int64 number)
{
	const Unit *unit = option->kind == OPTION_COUNT      ? count_units
					   : option->kind == OPTION_DURATION ? duration_units
														 : size_units;

	while (number % unit->size != 0)
		unit++;
	return psprintf(INT64_FORMAT "%s", number / unit->size, unit->suffix);
}

static List *
choices_of(const Option *option)
{
	List *choices = NIL;

	for (int i = 0; option->choices[i] != NULL; i++)
		choices = lappend(choices, pstrdup(option->choices[i]));
	return choices;
}

static const char *
choice_hint(const Option *option, const char *text)
{
	const char *nearest = spelling_nearest(text, choices_of(option));
	StringInfoData hint;

	initStringInfo(&hint);
	if (nearest != NULL)
		appendStringInfo(&hint, "Did you mean \"%s\"? ", nearest);
	appendStringInfo(&hint, "Give \"%s\"", option->choices[0]);
	for (int i = 1; option->choices[i] != NULL; i++)
		appendStringInfo(&hint, "%s \"%s\"", option->choices[i + 1] ? "," : " or",
						 option->choices[i]);
	appendStringInfoChar(&hint, '.');
	return hint.data;
}

static const char *
range_hint(const Option *option, const char *what)
{
	return psprintf("Give %s from %s to %s%s.", what, spell_number(option, option->min),
					spell_number(option, option->max), option->has_none ? ", or \"none\"" : "");
}

static const char *
value_hint(const Option *option, const char *text)
{
	switch (option->kind)
	{
		case OPTION_BOOLEAN:
			return "Give true or false.";
		case OPTION_SWITCH:
		case OPTION_CHOICE:
			return choice_hint(option, text);
		case OPTION_COUNT:
			return range_hint(option, "a whole number");
		case OPTION_SIZE:
		case OPTION_RATE:
			return range_hint(option, "a size");
		case OPTION_DURATION:
			return range_hint(option, "an interval");
		case OPTION_COLUMNS:
			return "Give a list of patterns, such as [\"*.ssn\", \"users.password\"].";
		default:
			return "Give a table's name, such as \"public.heartbeat\".";
	}
}

static void
refuse(const Option *option, const char *text)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("invalid value \"%s\" for option \"%s\"", spelling_excerpt(text), option->name),
			errhint("%s", value_hint(option, text)));
}

static char *
joined_strings(JsonbContainer *array)
{
	StringInfoData joined;

	if (!JsonContainerIsArray(array))
		return NULL;
	initStringInfo(&joined);
	for (uint32 i = 0; i < JsonContainerSize(array); i++)
	{
		const JsonbValue *item = getIthJsonbValueFromContainer(array, i);

		if (item->type != jbvString)
			return NULL;
		appendBinaryStringInfo(&joined, item->val.string.val, item->val.string.len);
		appendStringInfoChar(&joined, ',');
	}
	return joined.data;
}

char *
option_value_text(const Option *option, const JsonbValue *value)
{
	char *text = NULL;

	if (value->type == jbvString)
		return pnstrdup(value->val.string.val, value->val.string.len);
	if (value->type == jbvBinary && option->kind == OPTION_COLUMNS)
		text = joined_strings(value->val.binary.data);
	if (text != NULL)
		return text;
	text = JsonbToCString(NULL, &JsonbValueToJsonb(unconstify(JsonbValue *, value))->root, 0);
	if (value->type == jbvBinary || option->kind == OPTION_COLUMNS || option->kind == OPTION_TABLE)
		refuse(option, text);
	return text;
}

static bool
means_none(const char *text)
{
	static const char *const words[] = {"none", "off", "false", "unlimited", "disabled"};

	for (size_t i = 0; i < lengthof(words); i++)
		if (pg_strcasecmp(text, words[i]) == 0)
			return true;
	return false;
}

/* These three give a negative number for what is no value of their kind, or throw. */
static int64
parse_count(const char *text)
{
	Datum number = DirectFunctionCall3(numeric_in, CStringGetDatum(text),
									   ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));
	int64 whole = DatumGetInt64(DirectFunctionCall1(numeric_int8, number));

	return DatumGetInt32(DirectFunctionCall1(numeric_min_scale, number)) > 0 ? -1 : whole;
}

static int64
parse_size(const char *text, bool per_second)
{
	const char *slash = per_second ? strchr(text, '/') : NULL;

	if (slash != NULL)
	{
		const char *unit = spelling_keyword(slash + 1);

		if (strcmp(unit, "s") != 0 && strcmp(unit, "sec") != 0 && strcmp(unit, "second") != 0)
			return -1;
		text = pnstrdup(text, slash - text);
	}
	return DatumGetInt64(DirectFunctionCall1(pg_size_bytes, CStringGetTextDatum(text)));
}

static int64
parse_duration(const char *text)
{
	/* The one thing that IntervalStyle changes on input is the reach of a leading minus. */
	if (text[0] == '-')
		return -1;
	return interval_microseconds(DatumGetIntervalP(DirectFunctionCall3(
		interval_in, CStringGetDatum(text), ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1))));
}

int64
interval_microseconds(const Interval *interval)
{
	int64 days = (int64) interval->month * DAYS_PER_MONTH + interval->day;
	int64 total;

	if (pg_mul_s64_overflow(days, USECS_PER_DAY, &total) ||
		pg_add_s64_overflow(total, interval->time, &total))
		return days < 0 ? PG_INT64_MIN : PG_INT64_MAX;
	return total;
}

/* The server's own parsers do the work; their complaints are replaced by one that names the option.
 */
static int64
parse_number(const Option *option, const char *text)
{
	MemoryContext context = CurrentMemoryContext;
	volatile int64 number = -1;

	PG_TRY();
	{
		number = option->kind == OPTION_COUNT      ? parse_count(text)
				 : option->kind == OPTION_DURATION ? parse_duration(text)
												   : parse_size(text, option->kind == OPTION_RATE);
	}
	PG_CATCH();
	{
		int category = ERRCODE_TO_CATEGORY(geterrcode());

		if (category != ERRCODE_DATA_EXCEPTION && category != ERRCODE_FEATURE_NOT_SUPPORTED)
			PG_RE_THROW();
		MemoryContextSwitchTo(context);
		FlushErrorState();
		refuse(option, text);
	}
	PG_END_TRY();
	return number;
}

static const char *
read_number(const Option *option, const char *text, int64 *field)
{
	*field = option->has_none && means_none(text) ? 0 : parse_number(option, text);
	if (option->has_none && *field == 0)
	{
		*field = option->none;
		return "none";
	}
	if (*field < option->min || *field > option->max)
		refuse(option, text);
	return spell_number(option, *field);
}

static int
read_choice(const Option *option, const char *text)
{
	for (int i = 0; option->choices[i] != NULL; i++)
		if (pg_strcasecmp(text, option->choices[i]) == 0)
			return i;
	refuse(option, text);
	pg_unreachable();
}

/* Commas between double quotes are part of a name. */
static const char *
read_columns(const char *text, List **patterns)
{
	StringInfoData spelling;

	*patterns = NIL;
	if (pg_strcasecmp(text, "none") == 0)
		return "none";
	initStringInfo(&spelling);
	while (*text != '\0')
	{
		const char *end = text;
		const char *item;

		for (bool quoted = false; *end != '\0' && (quoted || *end != ','); end++)
			quoted ^= *end == '"';
		item = spelling_trim(pnstrdup(text, end - text));
		text = *end == ',' ? end + 1 : end;
		if (*item == '\0')
			continue;
		if (pg_strcasecmp(item, "none") == 0)
			item = "\"none\"";
		appendStringInfo(&spelling, "%s%s", *patterns ? ", " : "", item);
		*patterns = lappend(*patterns, pattern_parse_column(item));
	}
	return *patterns ? spelling.data : "none";
}

/* A bare name is the table that the search path finds, or else the one that it would create. */
static char *
read_table(const Option *option, const char *text)
{
	List *names;
	char *table;
	Oid relid;
	Oid schema;

	if (!SplitIdentifierString(pstrdup(text), '.', &names) || names == NIL ||
		list_length(names) > 2 || *(char *) linitial(names) == '\0' ||
		*(char *) llast(names) == '\0')
		refuse(option, text);
	table = llast(names);
	if (list_length(names) == 2)
		return quote_qualified_identifier(linitial(names), table);
	relid = RelnameGetRelid(table);
	schema = OidIsValid(relid) ? get_rel_namespace(relid)
							   : RangeVarGetCreationNamespace(makeRangeVar(NULL, table, -1));
	return quote_qualified_identifier(get_namespace_name(schema), table);
}

const char *
option_value_read(const Option *option, const char *text, void *field)
{
	const char *spelling;
	int64 number;

	if (strlen(text) > MAX_VALUE_BYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("the value of option \"%s\" is longer than 1MB", option->name));
	text = spelling_trim(text);
	switch (option->kind)
	{
		case OPTION_BOOLEAN:
			if (!parse_bool(text, field))
				refuse(option, text);
			return *(bool *) field ? "true" : "false";
		case OPTION_SWITCH:
			*(bool *) field = read_choice(option, text) == 1;
			return option->choices[*(bool *) field];
		case OPTION_CHOICE:
			*(int *) field = read_choice(option, text) + 1;
			return option->choices[*(int *) field - 1];
		case OPTION_COUNT:
			spelling = read_number(option, text, &number);
			*(int *) field = (int) number;
			return spelling;
		case OPTION_COLUMNS:
			return read_columns(text, field);
		case OPTION_NAME:
			if (*text == '\0' || strlen(text) >= NAMEDATALEN)
				refuse(option, text);
			*(const char **) field =
				option->has_none && strcmp(text, option->default_value) == 0 ? NULL : text;
			return text;
		case OPTION_TABLE:
			return *(char **) field = read_table(option, text);
		default:
			return read_number(option, text, field);
	}
}
