/*
 * encode.h
 *		Turns PostgreSQL's values into MySQL literals, exactly or not at all.
 *
 * One encoder serves the copy and the stream.  It runs inside a transaction, perhaps under a
 * historic snapshot, runs no user-defined code, and leaks into the current memory context.
 */
#ifndef CDC_ENCODE_H
#define CDC_ENCODE_H

#include "utils/guc.h"

#include "model/row.h"
#include "to_mysql/values/binding.h"

typedef enum ValueState
{
	VALUE_PRESENT,
	VALUE_NULL,
	VALUE_ABSENT
} ValueState;

/* A value that its column cannot hold. */
typedef struct Unfit
{
	int column;
	char *reason; /* "NaN does not fit DOUBLE"; holds no other part of the value */
	char *value; /* its text at the source, cut to a few kilobytes */
	const char *action; /* "nearest" or "null" if it was replaced; NULL if it stands as absent */
	char *hint; /* SQL to paste that gets the stream past it; NULL if it was replaced */
} Unfit;

/* Pins every setting that a value's text depends on: for good, or to the end of a nest level. */
extern void encode_pin_settings(GucAction action);

/*
 * Encodes one value for each column of the binding.  The row lies in scratch, which is reset first.
 * Appends an Unfit for each value that did not fit.  A key's values are never replaced.
 */
extern const Row *encode_row(const Binding *binding, const Datum *values, const ValueState *states,
							 StringInfo scratch, List **unfits);

/*
 * The literal for a value in the column as it is planned, fit for every server; NULL if it is
 * unfit.  For defaults and partition bounds.
 */
extern char *encode_planned(const ShapeColumn *column, Datum value);

/*
 * For people, in the database's encoding, with long values cut: "(id)=(4711)", by all columns if
 * there is no key; and a JSON object of the values present.  Unfit values appear as at the source.
 * Neither needs a transaction.
 */
extern char *encode_describe_key(const Binding *binding, const Row *row, List *unfits);
extern char *encode_describe_row(const Binding *binding, const Row *row, List *unfits);

#endif
