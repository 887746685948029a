/*
 * verify.c
 *		Takes and reads a snapshot of MySQL and one of this server, for engine/verify.c.
 *
 * The worker holds the stream while this session takes MySQL's snapshot, then brings the stream up
 * to that, and holds it while this session takes its own.  Keys that changed within the stretch
 * in which MySQL's snapshot lies are left out: the stream has only just written them.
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
#include "engine/verify.h"
#include "from_mysql/apply/destination.h"
#include "from_mysql/apply/job.h"
#include "from_mysql/copy/scan.h"
#include "from_mysql/copy/snapshot.h"
#include "from_mysql/from_mysql.h"
#include "from_mysql/source/source.h"
#include "from_mysql/tables/owner.h"
#include "from_mysql/verify/observer.h"

#define ROWS_PER_FETCH 1000

typedef struct BinlogVerifier
{
	Verification base;
	SourceTable table; /* only its definition, target and keys */
	Connection *reader; /* in MySQL's snapshot */
	Snapshot snapshot;
	CallData changed; /* rows whose keys the two snapshots need not agree on */

	/* While the table is compared. */
	Destination *destination;
	FmgrInfo *outputs;
	HTAB *unsettled; /* digests of the changed keys */
	MemoryContext row_context;
	Datum *values; /* of one row, by attribute */
	bool *nulls;
	bool is_compared;
} BinlogVerifier;

static VerifySession
open_session(const StreamConfig *config)
{
	source_visit(scope_load(config));
	return (VerifySession){.connection = source_control(), .server = source_url()->server};
}

static bool
snapshot_source(Verification *verification, const void *description, CallData *place)
{
	BinlogVerifier *verifier = (BinlogVerifier *) verification;
	const BinlogDescription *held = description;
	Definition *definition = definition_from_json(json_parse(held->definition_json));
	const SourceSnapshot *snapshot;

	verification->table_name = definition->name;
	verifier->table = (SourceTable){.base.stage = TABLE_STREAMING,
									.batching = {.id = verification->table,
												 .keys = definition->keys,
												 .nkeys = definition->nkeys},
									.definition = definition,
									.target = held->target,
									.spoiled_snapshots = verification->failures};
	verifier->reader = snapshot_connect();
	snapshot = snapshot_open(verifier->reader, list_make1(&verifier->table), held->lsn);
	if (snapshot == NULL || !(definition->transactional || snapshot->holds_lock))
		return false;
	*place = (CallData){&snapshot->place, sizeof(SnapshotPlace)};
	return true;
}

static bool
snapshot_target(Verification *verification)
{
	((BinlogVerifier *) verification)->snapshot = RegisterSnapshot(GetLatestSnapshot());
	return true;
}

/* An ALTER TABLE that the stream has followed need not have named the columns' character sets. */
static void
learn_collations(const Definition *definition)
{
	const TargetTable *table =
		inspect_table(source_control(), source_scope->url->database, definition->name);

	for (int i = 0; table != NULL && i < definition->nfields; i++)
	{
		const TargetColumn *column = target_column(table, definition->fields[i]->name);

		if (column != NULL)
			definition->fields[i]->collation = column->collation;
	}
}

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
	verify_count_row(&verifier->base);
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

static bool
read_source(Verification *verification)
{
	BinlogVerifier *verifier = (BinlogVerifier *) verification;
	SourceScan scan;
	const Row *row;

	verification->source_rows = 0;
	scan_begin(&scan, verifier->reader, verifier->table.definition, NULL, 0);
	for (; (row = scan_next(&scan)) != NULL; verification->source_rows++)
		count_source_row(verifier, row, AT_SOURCE);
	return !scan.rows.has_failed;
}

static bool
read_target(Verification *verification)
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
		SPI_freetuptable(rows);
	}
	SPI_cursor_close(portal);
	SPI_finish();
	PopActiveSnapshot();
	return true;
}

static char *
describe_key(const Verification *verification, const Row *row)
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
	for (Size offset = 0; offset < verifier->changed.size;)
	{
		const Row *row = (const Row *) ((const char *) verifier->changed.data + offset);

		count_source_row(verifier, row, 0);
		offset += MAXALIGN(row_size(row));
	}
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
static bool
compare(Verification *verification, const CallData *changes)
{
	BinlogVerifier *verifier = (BinlogVerifier *) verification;

	learn_collations(verifier->table.definition);
	verifier->changed = *changes;
	catalog_peek(compare_in_subtransaction, verifier);
	return verifier->is_compared;
}

static bool
end_snapshots(Verification *verification)
{
	BinlogVerifier *verifier = (BinlogVerifier *) verification;

	UnregisterSnapshot(verifier->snapshot);
	connection_close(verifier->reader);
	return true;
}

const VerifyMethods from_mysql_verify = {.size = sizeof(BinlogVerifier),
										 .open_session = open_session,
										 .snapshot_source = snapshot_source,
										 .snapshot_target = snapshot_target,
										 .compare = compare,
										 .read_source = read_source,
										 .read_target = read_target,
										 .describe_key = describe_key,
										 .end_snapshots = end_snapshots};
