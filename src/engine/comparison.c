/*
 * comparison.c
 *		Compares two sets of rows that come in any order, in bounded memory.
 *
 * The two servers sort keys differently, so neither ranges nor a merge of ordered scans will do.
 * Each row's digest is added to, or subtracted from, a bucket that its key chooses.  The rows of
 * the buckets that do not come to zero are then sorted by digest, on disk if need be.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/tuplesort.h"
#include "utils/typcache.h"

#include "compat.h"
#include "engine/comparison.h"

#define ROWS_PER_BUCKET 16
#define MIN_BUCKETS 1024
#define MAX_BUCKETS (1024 * 1024)
#define SORT_KILOBYTES (32 * 1024)

/* Sorted as a bytea, which brings equal keys together, and within them equal rows. */
typedef struct SortedRow
{
	char header[VARHDRSZ];
	char digest[sizeof(RowDigest)];
	int32 weight;
	char row[FLEXIBLE_ARRAY_MEMBER];
} SortedRow;

struct Comparison
{
	bool keyed;
	uint32 nbuckets;
	uint64 *sums;
	Tuplesortstate *sort; /* in the second reading */
};

/* What the rows with one digest come to. */
typedef struct Balance
{
	RowDigest digest;
	int64 weight;
	Row *row;
} Balance;

typedef struct Merge
{
	void (*visit)(const Difference *difference, void *state);
	void *state;
	Balance missing; /* under the current key; row is NULL if there is none */
	Balance extra;
} Merge;

Comparison *
comparison_create(bool keyed, double expected_rows)
{
	Comparison *comparison = palloc0(sizeof(Comparison));
	double buckets = Min(Max(expected_rows / ROWS_PER_BUCKET, MIN_BUCKETS), MAX_BUCKETS);

	comparison->keyed = keyed;
	comparison->nbuckets = pg_nextpower2_32((uint32) buckets);
	comparison->sums = palloc0(comparison->nbuckets * sizeof(uint64));
	return comparison;
}

bool
comparison_differs(Comparison *comparison)
{
	for (uint32 i = 0; i < comparison->nbuckets && comparison->sort == NULL; i++)
		if (comparison->sums[i] != 0)
			comparison->sort = tuplesort_begin_datum(
				BYTEAOID, lookup_type_cache(BYTEAOID, TYPECACHE_LT_OPR)->lt_opr, InvalidOid, false,
				SORT_KILOBYTES, NULL, TUPLESORT_NONE);
	return comparison->sort != NULL;
}

bool
comparison_wants(const Comparison *comparison, RowDigest digest)
{
	return comparison->sort != NULL &&
		   comparison->sums[digest.key & (comparison->nbuckets - 1)] != 0;
}

void
comparison_add(Comparison *comparison, RowDigest digest, int weight, const Row *row)
{
	if (comparison->sort == NULL)
		comparison->sums[digest.key & (comparison->nbuckets - 1)] += digest.row * (uint64) weight;
	else if (comparison_wants(comparison, digest))
	{
		Size size = offsetof(SortedRow, row) + row_size(row);
		SortedRow *sorted = palloc(size);

		SET_VARSIZE(sorted, size);
		memcpy(sorted->digest, &digest, sizeof(digest));
		sorted->weight = weight;
		memcpy(sorted->row, row, row_size(row));
		tuplesort_putdatum(comparison->sort, PointerGetDatum(sorted), false);
		pfree(sorted);
	}
}

void
comparison_abandon(Comparison *comparison)
{
	tuplesort_end(comparison->sort);
}

static void
report(const Merge *merge, DifferenceKind kind, const Balance *balance, int64 copies)
{
	if (copies > 0)
		merge->visit(&(Difference){kind, balance->digest.key, copies, balance->row}, merge->state);
}

static void
forget(Balance *balance)
{
	if (balance->row != NULL)
		pfree(balance->row);
	*balance = (Balance){0};
}

/* Extra rows come first, so that a repair removes them before it writes the right one. */
static void
end_key(Merge *merge)
{
	int64 changed = Min(merge->missing.weight, -merge->extra.weight);

	report(merge, DIFFERENCE_EXTRA, &merge->extra, -merge->extra.weight - changed);
	report(merge, DIFFERENCE_CHANGED, &merge->missing, changed);
	report(merge, DIFFERENCE_MISSING, &merge->missing, merge->missing.weight - changed);
	forget(&merge->missing);
	forget(&merge->extra);
}

static void
end_digest(Merge *merge, Balance *balance)
{
	Balance *side = balance->weight > 0 ? &merge->missing : &merge->extra;

	if (balance->weight != 0 && side->row == NULL)
	{
		*side = *balance;
		balance->row = NULL;
	}
	else
		side->weight += balance->weight;
	forget(balance);
}

void
comparison_report(Comparison *comparison, void (*visit)(const Difference *difference, void *state),
				  void *state)
{
	Merge merge = {.visit = visit, .state = state};
	Balance balance = {0};
	Datum datum;
	bool is_null;

	tuplesort_performsort(comparison->sort);
	while (compat_sorted_datum(comparison->sort, &datum, &is_null))
	{
		SortedRow *sorted = (SortedRow *) DatumGetPointer(datum);
		RowDigest digest;

		CHECK_FOR_INTERRUPTS();
		memcpy(&digest, sorted->digest, sizeof(digest));
		if (balance.row != NULL && memcmp(&digest, &balance.digest, sizeof(digest)) != 0)
		{
			bool same_key = comparison->keyed && digest.key == balance.digest.key;

			end_digest(&merge, &balance);
			if (!same_key)
				end_key(&merge);
		}
		if (balance.row == NULL)
			balance = (Balance){.digest = digest, .row = row_copy((const Row *) sorted->row)};
		balance.weight += sorted->weight;
		pfree(sorted);
	}
	end_digest(&merge, &balance);
	end_key(&merge);
	tuplesort_end(comparison->sort);
}
