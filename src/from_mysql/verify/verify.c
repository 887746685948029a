/*
 * verify.c
 *		Pairs a snapshot of MySQL with one of this server, for engine/verify.c.
 *
 * The worker holds the stream while this session takes MySQL's snapshot, then brings the stream up
 * to that, and holds it while this session takes its own.  Keys that changed within the stretch
 * in which MySQL's snapshot lies are left out: the stream has only just written them.
 */
#include "postgres.h"

#include "utils/snapmgr.h"

#include "from_mysql/copy/snapshot.h"
#include "from_mysql/from_mysql.h"
#include "from_mysql/source/source.h"
#include "from_mysql/verify/checksum.h"
#include "from_mysql/verify/observer.h"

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

static bool
compare(Verification *verification, const CallData *changes)
{
	learn_collations(((BinlogVerifier *) verification)->table.definition);
	return checksum_compare(verification, changes);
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
										 .read_source = checksum_read_source,
										 .read_target = checksum_read_target,
										 .describe_key = checksum_describe_key,
										 .end_snapshots = end_snapshots};
