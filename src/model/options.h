/*
 * options.h
 *		A stream's options: their names, defaults and spellings.
 *
 * Users spell options in many ways.  What is stored is one spelling of each, as a JSON string, that
 * reads the same under any IntervalStyle and search_path.
 */
#ifndef CDC_MODEL_OPTIONS_H
#define CDC_MODEL_OPTIONS_H

#include "utils/jsonb.h"

#include "model/config.h"

/* A row of the view stream_options. */
typedef struct OptionDescription
{
	const char *name;
	const char *value;
	const char *default_value;
	const char *description;
} OptionDescription;

/* Fills in defaults for all that the object leaves out.  Throws on a bad name or value. */
extern void options_parse(const char *direction, Jsonb *given, int64 default_max_retained_wal,
						  StreamOptions *options);

/* Throws on a bad spelling. */
extern UnfitPolicy options_parse_unfit(const char *text);
extern const char *options_unfit_name(UnfitPolicy policy);

/* One entry of a user's object of options. */
typedef struct GivenOption
{
	char *name;
	JsonbValue value;
} GivenOption;

/* Of GivenOption.  Throws unless it is an object that names no option twice. */
extern List *options_entries(Jsonb *given);

/*
 * The stored options with one more set, or reset by a JSON null.  A table's name is resolved by the
 * current search_path.  Throws on a bad name or value.
 */
extern Jsonb *options_set(const char *direction, Jsonb *stored, const GivenOption *option);

/* An OptionDescription for each option of the direction. */
extern List *options_describe(const char *direction, Jsonb *stored, int64 default_max_retained_wal);

#endif
