/*
 * option_value.h
 *		The kinds of value that an option takes: reading them, and their one stored spelling.
 */
#ifndef CDC_MODEL_OPTION_VALUE_H
#define CDC_MODEL_OPTION_VALUE_H

#include "datatype/timestamp.h"
#include "utils/jsonb.h"

typedef enum OptionKind
{
	OPTION_BOOLEAN, /* bool */
	OPTION_SWITCH, /* bool: whether it is the second of two choices */
	OPTION_CHOICE, /* an enum that counts the choices from 1 */
	OPTION_COUNT, /* int */
	OPTION_SIZE, /* int64 */
	OPTION_RATE, /* int64: a size, which "/s" may follow */
	OPTION_DURATION, /* int64 */
	OPTION_COLUMNS, /* List of Pattern */
	OPTION_NAME, /* char *, as it is; with has_none, NULL for the default */
	OPTION_TABLE /* char *, qualified and quoted */
} OptionKind;

typedef struct Option
{
	const char *name;
	OptionKind kind;
	size_t offset; /* in StreamOptions */
	const char *default_value; /* NULL where each stream has its own */
	const char *description;
	const char *direction; /* the only one that has it; or NULL */
	int64 min;
	int64 max;
	bool has_none; /* "none", "off" and 0 turn it off */
	int64 none; /* what the field then holds */
	const char *choices[4];
} Option;

/* A JSON value as the text that option_value_read takes.  Throws on one of the wrong form. */
extern char *option_value_text(const Option *option, const JsonbValue *value);

/* Reads the text into the field, and returns its stored spelling.  Throws on a bad value. */
extern const char *option_value_read(const Option *option, const char *text, void *field);

/* With months of 30 days; one that is too long to count gives the largest or smallest int64. */
extern int64 interval_microseconds(const Interval *interval);

#endif
