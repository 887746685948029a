/*
 * proposal.c
 *		The arguments of create_stream and check_stream, read into a definition and checked.
 *
 * The parsers throw.  Each piece is read in an attempt of its own, so that one call finds all that
 * is wrong.
 */
#include "postgres.h"

#include "catalog/pg_publication.h"
#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"

#include "control/guard.h"
#include "control/proposal.h"
#include "core/attempt.h"
#include "core/problem.h"
#include "core/spelling.h"
#include "model/options.h"
#include "model/pattern.h"
#include "runtime/runtime.h"

#define MAX_PATTERNS 10000
#define MAX_NAME_TEXT 1024

enum
{
	ARG_URL,
	ARG_TABLES,
	ARG_EXCLUDE,
	ARG_PUBLICATION,
	ARG_DIRECTION,
	ARG_START,
	ARG_OPTIONS
};

typedef struct OptionChange
{
	const Direction *direction;
	Jsonb *stored;
	const GivenOption *option;
} OptionChange;

static void *
try_url(void *argument)
{
	const StreamConfig *config = argument;

	config->direction->url->check(config->url, false);
	return NULL;
}

static void *
try_direction(void *text)
{
	return unconstify(Direction *, direction_find(text));
}

static void *
try_pattern(void *text)
{
	return pattern_parse_table(text);
}

static void *
try_entries(void *given)
{
	return options_entries(given);
}

/* Takes a name as SQL spells it, or just as the catalog holds it. */
static void *
try_publication(void *text)
{
	List *parts = NIL;

	if (strlen(text) > MAX_NAME_TEXT || !SplitIdentifierString(pstrdup(text), '.', &parts))
		parts = NIL;
	if (list_length(parts) == 1 && OidIsValid(get_publication_oid(linitial(parts), true)))
		return linitial(parts);
	if (strlen(text) < NAMEDATALEN && OidIsValid(get_publication_oid(text, true)))
		return pstrdup(text);
	if (list_length(parts) != 1)
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME),
				errmsg("\"%s\" is not a publication's name", spelling_excerpt(text)),
				errhint("Name one publication, or give NULL for none."));
	return linitial(parts);
}

static void *
try_option(void *argument)
{
	const OptionChange *change = argument;
	Jsonb *stored = options_set(change->direction->name, change->stored, change->option);
	StreamOptions options;

	if (change->direction->check_option != NULL)
	{
		options_parse(change->direction->name, stored, 0, &options);
		change->direction->check_option(spelling_keyword(change->option->name), &options);
	}
	return stored;
}

Jsonb *
proposal_merge_options(const Direction *direction, Jsonb *stored, Jsonb *given, List **problems)
{
	List *entries = attempt(try_entries, given, "options", problems);
	StreamOptions options;
	ListCell *cell;

	foreach(cell, entries)
	{
		OptionChange change = {direction, stored, lfirst(cell)};
		Jsonb *changed = attempt(try_option, &change, "options", problems);

		if (changed != NULL)
			stored = changed;
	}
	options_parse(direction->name, stored, 0, &options);
	if (options.exclude_columns != NIL && direction->rules->check_excluded_columns == NULL)
		problem_error(problems, ERRCODE_FEATURE_NOT_SUPPORTED, "options", NULL,
					  "direction \"%s\" does not support exclude_columns", direction->name);
	if (options.syncpoints.resume_lag > options.syncpoints.suppress_lag)
		problem_error(
			problems, ERRCODE_INVALID_PARAMETER_VALUE, "options",
			"Set both; the default of syncpoint_resume_lag is 15min.",
			"option \"syncpoint_resume_lag\" must not be above \"syncpoint_suppress_lag\"");
	return stored;
}

static List *
read_patterns(ArrayType *array, const char *argument, List **problems)
{
	List *patterns = NIL;
	Datum *items;
	bool *nulls;
	int count = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));

	if (count > MAX_PATTERNS || array_contains_nulls(array))
	{
		problem_error(problems, ERRCODE_INVALID_PARAMETER_VALUE, argument,
					  "A pattern can name many tables: sales.*",
					  "argument \"%s\" must hold at most %d patterns, and no null", argument,
					  MAX_PATTERNS);
		return NIL;
	}
	deconstruct_array(array, TEXTOID, -1, false, TYPALIGN_INT, &items, &nulls, &count);
	for (int i = 0; i < count; i++)
	{
		Pattern *pattern = attempt(try_pattern, TextDatumGetCString(items[i]), argument, problems);

		if (pattern != NULL)
			patterns = lappend(patterns, pattern);
	}
	return patterns;
}

static bool
has_own_patterns(const StreamConfig *config)
{
	return config->exclude != NIL || list_length(config->tables) > 1 ||
		   (config->tables != NIL && strcmp(pattern_text(linitial(config->tables)), "*") != 0);
}

static void
read_selection(Proposal *proposal, FunctionCallInfo fcinfo, int position)
{
	StreamConfig *config = &proposal->config;
	List **problems = &proposal->problems;
	char *publication = text_argument(fcinfo, position + ARG_PUBLICATION);

	/* A list that a query left NULL must not turn into every table. */
	guard_not_null(fcinfo, position + ARG_TABLES, "tables");
	config->tables =
		read_patterns(PG_GETARG_ARRAYTYPE_P(position + ARG_TABLES), "tables", problems);
	if (!PG_ARGISNULL(position + ARG_EXCLUDE))
		config->exclude =
			read_patterns(PG_GETARG_ARRAYTYPE_P(position + ARG_EXCLUDE), "exclude", problems);
	if (publication != NULL)
		config->publication = attempt(try_publication, publication, "publication", problems);
}

static char *
random_id(void)
{
	uint64 bits;

	if (!pg_strong_random(&bits, sizeof(bits)))
		elog(ERROR, "could not generate a random stream id");
	return psprintf("%016llx", (unsigned long long) bits);
}

Proposal *
proposal_read(FunctionCallInfo fcinfo, int position, const char *name)
{
	Proposal *proposal = palloc0(sizeof(Proposal));
	StreamConfig *config = &proposal->config;
	List **problems = &proposal->problems;
	char *direction;

	config->name = pstrdup(name);
	config->id = random_id();
	config->generation = 1;
	config->is_proposal = true;
	config->url = required_text_argument(fcinfo, position + ARG_URL, "url");
	direction = required_text_argument(fcinfo, position + ARG_DIRECTION, "direction");
	config->direction = direction_lookup(direction);
	if (config->direction == NULL)
		config->direction = linitial(direction_list());
	(void) attempt(try_url, config, "url", problems);
	(void) attempt(try_direction, direction, "direction", problems);
	proposal->has_target = *problems == NIL;

	read_selection(proposal, fcinfo, position);
	guard_not_null(fcinfo, position + ARG_START, "start");
	proposal->start = PG_GETARG_BOOL(position + ARG_START);

	proposal->options = json_to_jsonb("{}");
	if (!PG_ARGISNULL(position + ARG_OPTIONS))
		proposal->options =
			proposal_merge_options(config->direction, proposal->options,
								   PG_GETARG_JSONB_P(position + ARG_OPTIONS), problems);
	proposal->default_max_retained_wal = runtime_is_loaded() ? runtime_default_wal_limit() : 0;
	options_parse(config->direction->name, proposal->options, proposal->default_max_retained_wal,
				  &config->options);
	if (config->direction->complete_config != NULL)
		config->direction->complete_config(config);
	proposal->is_complete = *problems == NIL;
	return proposal;
}

void
proposal_check(Proposal *proposal)
{
	StreamConfig *config = &proposal->config;
	List **problems = &proposal->problems;

	if (config->publication != NULL && has_own_patterns(config))
		problem_warning(
			problems, "publication",
			"Choose the tables with ALTER PUBLICATION, or leave the publication out.",
			"\"tables\" and \"exclude\" are ignored, as publication \"%s\" replaces them",
			config->publication);
	runtime_check(problems, config->direction);
	if (proposal->has_target)
		*problems = list_concat(*problems, config->direction->check(config));
}
