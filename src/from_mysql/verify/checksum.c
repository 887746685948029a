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

#include "core/query.h"
#include "core/spelling.h"
#include "core/user_code.h"
#include "from_mysql/apply/destination.h"
#include "from_mysql/apply/job.h"
#include "from_mysql/copy/scan.h"
#include "from_mysql/tables/owner.h"
#include "from_mysql/verify/checksum.h"

#define ROWS_PER_FETCH 1000

/* The row as the target prints it. */
static const Row *
printed(const BinlogVerifier *verifier)
{
	int count = verifier->table.definition->nfields;
	StringInfoData row;

	initStringInfo(&row);
	row_begin(&row, count);
	for (int i = 0; i < count; i++)
	{
		const Conversion *column = &verifier->destination->conversions[i];
		Datum value = verifier->values[column->attribute];
		bool is_null = verifier->nulls[column->attribute];

		if (!is_null && column->base_type == NUMERICOID)
			value = DirectFunctionCall1(numeric_trim_scale, value);
		if (!is_null)
			appendStringInfoString(&row, OutputFunctionCall(&verifier->outputs[i], value));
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
count_row(BinlogVerifier *verifier, int weight)
{
	const Row *row = printed(verifier);
	RowDigest digest = digest_of(&verifier->table.batching, row);

	CHECK_FOR_INTERRUPTS();
	if (weight == 0)
		hash_search(verifier->unsettled, &digest.key, HASH_ENTER, NULL);
	else if (hash_search(verifier->unsettled, &digest.key, HASH_FIND, NULL) == NULL)
		comparison_add(verifier->base.comparison, digest, weight,
					   comparison_wants(verifier->base.comparison, digest) ? row : NULL);
	MemoryContextReset(verifier->row_context);
}

static void
count_source_row(BinlogVerifier *verifier, const Row *row, int weight)
{
	MemoryContext caller = MemoryContextSwitchTo(verifier->row_context);

	destination_convert(verifier->destination, row, weight == 0, verifier->values, verifier->nulls);
	count_row(verifier, weight);
	MemoryContextSwitchTo(caller);
}

bool
checksum_read_source(Verification *verification)
{
	BinlogVerifier *verifier = (BinlogVerifier *) verification;
	SourceScan scan;
	const Row *row;

	verification->source_rows = 0;
	scan_begin(&scan, verifier->reader, verifier->table.definition, NULL, 0);
	while ((row = scan_next(&scan)) != NULL)
	{
		count_source_row(verifier, row, AT_SOURCE);
		if (++verification->source_rows % ROWS_PER_FETCH == 0)
			verify_count_rows(verification, ROWS_PER_FETCH);
	}
	return !scan.has_failed;
}

bool
checksum_read_target(Verification *verification)
{
	BinlogVerifier *verifier = (BinlogVerifier *) verification;
	const Definition *definition = verifier->table.definition;
	StringInfoData sql;
	Portal portal;

	initStringInfo(&sql);
	for (int i = 0; i < definition->nfields; i++)
		appendStringInfo(&sql, "%s%s", i == 0 ? "SELECT " : ", ",
						 quote_identifier(definition->fields[i]->target_name));
	appendStringInfo(&sql, " FROM %s", relation_rows(verifier->table.target));
	PushActiveSnapshot(verifier->snapshot);
	SPI_connect();
	portal =
		SPI_cursor_open_with_args(NULL, sql.data, 0, NULL, NULL, NULL, true, CURSOR_OPT_NO_SCROLL);
	for (SPI_cursor_fetch(portal, true, ROWS_PER_FETCH); SPI_processed > 0;
		 SPI_cursor_fetch(portal, true, ROWS_PER_FETCH))
	{
		SPITupleTable *rows = SPI_tuptable;
		MemoryContext caller = MemoryContextSwitchTo(verifier->row_context);

		for (uint64 row = 0; row < rows->numvals; row++)
		{
			for (int i = 0; i < definition->nfields; i++)
			{
				int attribute = verifier->destination->conversions[i].attribute;

				verifier->values[attribute] = SPI_getbinval(rows->vals[row], rows->tupdesc, i + 1,
															&verifier->nulls[attribute]);
			}
			count_row(verifier, AT_TARGET);
		}
		MemoryContextSwitchTo(caller);
		verify_count_rows(verification, (int64) rows->numvals);
		SPI_freetuptable(rows);
	}
	SPI_cursor_close(portal);
	SPI_finish();
	PopActiveSnapshot();
	return true;
}

char *
checksum_describe_key(const Verification *verification, const Row *row)
{
	const Definition *definition = ((const BinlogVerifier *) verification)->table.definition;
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
prepare(BinlogVerifier *verifier)
{
	const Definition *definition = verifier->table.definition;
	HASHCTL control = {
		.keysize = sizeof(uint64), .entrysize = sizeof(uint64), .hcxt = CurrentMemoryContext};
	int natts = RelationGetDescr(verifier->destination->relation)->natts;
	Op op;

	verifier->row_context =
		AllocSetContextCreate(CurrentMemoryContext, "row", ALLOCSET_DEFAULT_SIZES);
	verifier->unsettled =
		hash_create("unsettled keys", 16, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	verifier->values = palloc(natts * sizeof(Datum));
	verifier->nulls = palloc(natts);
	verifier->outputs = palloc(definition->nfields * sizeof(FmgrInfo));
	for (int i = 0; i < definition->nfields; i++)
	{
		Oid function;
		bool varlena;

		getTypeOutputInfo(verifier->destination->conversions[i].type, &function, &varlena);
		fmgr_info(function, &verifier->outputs[i]);
	}
	while (ops_next(&verifier->changed, &op))
		count_source_row(verifier, op.change.new, 0);
}

static void
compare_as_owner(void *argument)
{
	BinlogVerifier *verifier = argument;

	job_pin_values(GUC_ACTION_SAVE);
	verifier->destination = destination_open(&verifier->table);
	prepare(verifier);
	verifier->is_compared = verify_compare(&verifier->base, verifier->table.batching.nkeys > 0,
										   verifier->destination->relation->rd_rel->reltuples);
	destination_close(verifier->destination);
}

static void *
compare_in_subtransaction(void *verifier)
{
	user_code_run_as(relation_owner(((BinlogVerifier *) verifier)->table.target), compare_as_owner,
					 verifier);
	return NULL;
}

/* The subtransaction gives up the lock on the target as soon as the table is compared. */
bool
checksum_compare(Verification *verification, const CallData *changes)
{
	BinlogVerifier *verifier = (BinlogVerifier *) verification;

	verifier->changed = (OpCursor){changes->data, (const char *) changes->data + changes->size};
	catalog_peek(compare_in_subtransaction, verifier);
	return verifier->is_compared;
}
