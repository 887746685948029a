/*
 * checksum.c
 *		Reads both sides, and gives each row a digest.
 *
 * MySQL's values are converted as the stream converts them, and both sides are then written out by
 * the target's types.  So values that the target takes for the same have the same text.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "core/spelling.h"
#include "core/user_code.h"
#include "engine/comparison.h"
#include "from_mysql/apply/destination.h"
#include "from_mysql/apply/job.h"
#include "from_mysql/copy/scan.h"
#include "from_mysql/tables/owner.h"
#include "from_mysql/verify/checksum.h"

#define ROWS_PER_FETCH 1000

typedef struct Checksum
{
	Pairing *pairing;
	Destination *destination;
	FmgrInfo *outputs;
	Comparison *comparison;
	HTAB *unsettled; /* digests of keys */
	MemoryContext row_context;
	Datum *values; /* of one row, by attribute */
	bool *nulls;
	VerifyResult *verdict;
} Checksum;

/* The row as the target prints it. */
static const Row *
printed(const Checksum *checksum)
{
	int count = checksum->pairing->table.definition->nfields;
	StringInfoData row;

	initStringInfo(&row);
	row_begin(&row, count);
	for (int i = 0; i < count; i++)
	{
		const Conversion *column = &checksum->destination->conversions[i];
		Datum value = checksum->values[column->attribute];
		bool is_null = checksum->nulls[column->attribute];

		if (!is_null && column->base_type == NUMERICOID)
			value = DirectFunctionCall1(numeric_trim_scale, value);
		if (!is_null)
			appendStringInfoString(&row, OutputFunctionCall(&checksum->outputs[i], value));
		row_end_value(&row, i, is_null);
	}
	return (const Row *) row.data;
}

static RowDigest
digest_of(const BatchTable *batching, const Row *row)
{
	RowDigest digest = {.row = hash_bytes_extended((const unsigned char *) row_text(row),
												   (int) row_text_length(row), 0)};

	digest.key = batching->nkeys > 0 ? 0 : digest.row;
	for (int i = 0; i < batching->nkeys; i++)
	{
		uint32 length;
		const char *value = row_value(row, batching->keys[i], &length);

		digest.key = hash_bytes_extended((const unsigned char *) value, (int) length, digest.key);
	}
	return digest;
}

/* In the row's context, which this resets. */
static void
count_row(Checksum *checksum, int weight)
{
	const Row *row = printed(checksum);
	RowDigest digest = digest_of(&checksum->pairing->table.batching, row);

	CHECK_FOR_INTERRUPTS();
	if (weight == 0)
		hash_search(checksum->unsettled, &digest.key, HASH_ENTER, NULL);
	else if (hash_search(checksum->unsettled, &digest.key, HASH_FIND, NULL) == NULL)
		comparison_add(checksum->comparison, digest, weight,
					   comparison_wants(checksum->comparison, digest) ? row : NULL);
	MemoryContextReset(checksum->row_context);
}

static void
count_source_row(Checksum *checksum, const Row *row, int weight)
{
	MemoryContext caller = MemoryContextSwitchTo(checksum->row_context);

	destination_convert(checksum->destination, row, weight == 0, checksum->values, checksum->nulls);
	count_row(checksum, weight);
	MemoryContextSwitchTo(caller);
}

static bool
read_source(Checksum *checksum)
{
	const Pairing *pairing = checksum->pairing;
	const Failure *failure;
	SourceScan scan;
	const Row *row;

	checksum->verdict->rows_compared = 0;
	scan_begin(&scan, pairing->connection, pairing->table.definition, NULL, 0);
	for (; (row = scan_next(&scan)) != NULL; checksum->verdict->rows_compared++)
		count_source_row(checksum, row, AT_SOURCE);
	failure = scan.has_failed ? connection_failure(pairing->connection) : NULL;
	if (failure != NULL && failure->kind == FAILURE_CONNECTION)
		connection_raise(pairing->connection, failure, "read a table");
	return failure == NULL;
}

static void
read_target(Checksum *checksum)
{
	const Definition *definition = checksum->pairing->table.definition;
	StringInfoData sql;
	Portal portal;

	initStringInfo(&sql);
	for (int i = 0; i < definition->nfields; i++)
		appendStringInfo(&sql, "%s%s", i == 0 ? "SELECT " : ", ",
						 quote_identifier(definition->fields[i]->target_name));
	appendStringInfo(&sql, " FROM %s", relation_rows(checksum->pairing->table.target));
	PushActiveSnapshot(checksum->pairing->snapshot);
	SPI_connect();
	portal =
		SPI_cursor_open_with_args(NULL, sql.data, 0, NULL, NULL, NULL, true, CURSOR_OPT_NO_SCROLL);
	for (SPI_cursor_fetch(portal, true, ROWS_PER_FETCH); SPI_processed > 0;
		 SPI_cursor_fetch(portal, true, ROWS_PER_FETCH))
	{
		SPITupleTable *rows = SPI_tuptable;
		MemoryContext caller = MemoryContextSwitchTo(checksum->row_context);

		for (uint64 row = 0; row < rows->numvals; row++)
		{
			for (int i = 0; i < definition->nfields; i++)
			{
				int attribute = checksum->destination->conversions[i].attribute;

				checksum->values[attribute] = SPI_getbinval(rows->vals[row], rows->tupdesc, i + 1,
															&checksum->nulls[attribute]);
			}
			count_row(checksum, AT_TARGET);
		}
		MemoryContextSwitchTo(caller);
		SPI_freetuptable(rows);
	}
	SPI_cursor_close(portal);
	SPI_finish();
	PopActiveSnapshot();
}

static char *
describe_key(const Definition *definition, const Row *row)
{
	StringInfoData names;
	StringInfoData values;

	initStringInfo(&names);
	initStringInfo(&values);
	for (int i = 0; i < (definition->nkeys > 0 ? definition->nkeys : row->ncolumns); i++)
	{
		int column = definition->nkeys > 0 ? definition->keys[i] : i;
		uint32 length;
		const char *value = row_field(row, column, &length);

		appendStringInfo(&names, "%s%s", i > 0 ? ", " : "", definition->fields[column]->name);
		appendStringInfo(&values, "%s%s", i > 0 ? ", " : "",
						 value ? spelling_excerpt(value) : "null");
	}
	return psprintf("(%s)=(%s)", names.data, values.data);
}

static void
note_difference(const Difference *difference, void *state)
{
	static const char *const words[] = {"missing", "extra", "different"};
	const Checksum *checksum = state;
	VerifyResult *verdict = checksum->verdict;
	int64 *counts[] = {&verdict->missing, &verdict->extra, &verdict->different};
	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(verdict));

	*counts[difference->kind] += difference->copies;
	if (list_length(verdict->sample_keys) < MAX_SAMPLE_KEYS)
		verdict->sample_keys =
			lappend(verdict->sample_keys,
					psprintf("%s %s", words[difference->kind],
							 describe_key(checksum->pairing->table.definition, difference->row)));
	MemoryContextSwitchTo(caller);
}

static void
prepare(Checksum *checksum)
{
	const Definition *definition = checksum->pairing->table.definition;
	HASHCTL control = {
		.keysize = sizeof(uint64), .entrysize = sizeof(uint64), .hcxt = CurrentMemoryContext};
	Relation relation = checksum->destination->relation;
	Op op;

	checksum->row_context =
		AllocSetContextCreate(CurrentMemoryContext, "row", ALLOCSET_DEFAULT_SIZES);
	checksum->comparison =
		comparison_create(definition->nkeys > 0, Max(relation->rd_rel->reltuples, 0));
	checksum->unsettled =
		hash_create("unsettled keys", 16, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	checksum->values = palloc(RelationGetDescr(relation)->natts * sizeof(Datum));
	checksum->nulls = palloc(RelationGetDescr(relation)->natts);
	checksum->outputs = palloc(definition->nfields * sizeof(FmgrInfo));
	for (int i = 0; i < definition->nfields; i++)
	{
		Oid function;
		bool varlena;

		getTypeOutputInfo(checksum->destination->conversions[i].type, &function, &varlena);
		fmgr_info(function, &checksum->outputs[i]);
	}
	while (ops_next(&checksum->pairing->changed, &op))
		count_source_row(checksum, op.change.new, 0);
}

/* Clears the verdict if MySQL's side could not be read. */
static void
compare_sides(void *argument)
{
	Checksum *checksum = argument;
	Pairing *pairing = checksum->pairing;
	bool is_read;

	job_pin_values(GUC_ACTION_SAVE);
	checksum->verdict->table_name = pairing->table.definition->name;
	checksum->destination = destination_open(&pairing->table);
	prepare(checksum);
	read_target(checksum);
	is_read = read_source(checksum);
	if (is_read && comparison_differs(checksum->comparison))
	{
		read_target(checksum);
		is_read = read_source(checksum);
		comparison_report(checksum->comparison, note_difference, checksum);
	}
	destination_close(checksum->destination);
	if (!is_read)
		checksum->verdict = NULL;
}

VerifyResult *
checksum_table(Pairing *pairing)
{
	Checksum checksum = {.pairing = pairing, .verdict = palloc0(sizeof(VerifyResult))};

	user_code_run_as(relation_owner(pairing->table.target), compare_sides, &checksum);
	return checksum.verdict;
}
