/*
 * comparison.h
 *		Compares two sets of rows that come in any order, in bounded memory.
 *
 * Both sides are read once, and summed.  Only if the sums differ are they read again, for the rows
 * that comparison_wants.
 */
#ifndef CDC_ENGINE_COMPARISON_H
#define CDC_ENGINE_COMPARISON_H

#include "model/row.h"

/* Equal on both sides if the values are. */
typedef struct RowDigest
{
	uint64 key;
	uint64 row;
} RowDigest;

typedef enum DifferenceKind
{
	DIFFERENCE_MISSING,
	DIFFERENCE_EXTRA,
	DIFFERENCE_CHANGED /* only where rows have a key */
} DifferenceKind;

typedef struct Difference
{
	DifferenceKind kind;
	uint64 key;
	int64 copies;
	const Row *row; /* the target's if it is extra, else the source's */
} Difference;

/* What a row counts for. */
#define AT_SOURCE 1
#define AT_TARGET (-1)

typedef struct Comparison Comparison;

/* In the current memory context.  expected_rows only sizes it. */
extern Comparison *comparison_create(bool keyed, double expected_rows);

/* Ends the first reading; returns false if the sides are equal. */
extern bool comparison_differs(Comparison *comparison);

/* Whether comparison_add needs the row itself, which is never so in the first reading. */
extern bool comparison_wants(const Comparison *comparison, RowDigest digest);
extern void comparison_add(Comparison *comparison, RowDigest digest, int weight, const Row *row);

/* Each ends the second reading. */
extern void comparison_abandon(Comparison *comparison);
extern void comparison_report(Comparison *comparison,
							  void (*visit)(const Difference *difference, void *state),
							  void *state);

#endif
