/*
 * verify.c
 *		Pairs a snapshot of this server with one of MySQL, for engine/verify.c.
 *
 * The two snapshots are not of one moment, and need not be.  The worker notes the table's changes
 * from before the source's snapshot is taken.  The target's snapshot is opened once the stream has
 * passed all that the source's sees, and the watermark in it says exactly how far it goes.  The
 * source's snapshot, plus the noted changes up to there that it does not see, is then the source at
 * the target's point.  So the stream never pauses, and the order in which commits became visible
 * does not matter.
 *
 * DDL on the table, at either end, has the right of way: the table's comparison starts again.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/inval.h"
#include "utils/snapmgr.h"

#include "core/problem.h"
#include "core/wal.h"
#include "mysql/quote.h"
#include "to_mysql/copy/leaf_scan.h"
#include "to_mysql/target/bookkeeping.h"
#include "to_mysql/to_mysql.h"
#include "to_mysql/values/encode.h"
#include "to_mysql/verify/observer.h"
#include "to_mysql/verify/verifier.h"

static VerifySession
open_session(const StreamConfig *config)
{
	Connection *connection = connection_open(url_parse(config->url), 0, 0);

	utf8_prepare();
	encode_pin_settings(GUC_ACTION_SAVE);
	return (VerifySession){connection, connection_identity(connection),
						   connection_session_id(connection)};
}

static void
bind_target(WalVerifier *verifier, const char *target_name)
{
	const ServerInfo *server = connection_server(verifier->base.connection);
	const TargetTable *target = inspect_table(
		verifier->base.connection, url_parse(verifier->base.config->url)->database, target_name);
	List *problems = NIL;
	const Binding *binding;

	if (target == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("table \"%s\", the copy of %s, is missing at the target", target_name,
					   verifier->shape->name),
				errhint("Copy the table again: SELECT cdc_bridge.resync(%s, %s);",
						quote_literal_cstr(verifier->base.config->name),
						quote_literal_cstr(verifier->shape->name)));
	binding =
		binding_create(verifier->base.config->name, verifier->shape, target, server, &problems);
	problems_raise(problems);
	verifier->digester = digester_create(binding, server);
	verifier->batching =
		(BatchTable){.id = binding->relid, .nkeys = binding->nkeys, .keys = binding->keys};
}

static bool
snapshot_source(Verification *verification, const void *description, CallData *place)
{
	WalVerifier *verifier = (WalVerifier *) verification;
	const WalDescription *table = description;

	verifier->shape_json = table->shape_json;
	verifier->shape = shape_from_json(json_parse(table->shape_json));
	verification->table_name = verifier->shape->name;
	AcceptInvalidationMessages();
	if (!source_is_unchanged(verifier))
		return false;
	bind_target(verifier, table->target);
	verifier->snapshot = RegisterSnapshot(GetLatestSnapshot());
	verifier->source_lsn = wal_flush_inserted();
	*place = (CallData){&verifier->source_lsn, sizeof(XLogRecPtr)};
	return true;
}

/* Fails if the watermark in the snapshot is not between transactions. */
static bool
snapshot_target(Verification *verification)
{
	WalVerifier *verifier = (WalVerifier *) verification;
	const ResultSet *row = NULL;

	if (connection_try_query(verifier->base.connection,
							 "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ") &&
		connection_try_query(verifier->base.connection,
							 "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY"))
		row = connection_try_query(verifier->base.connection,
								   psprintf("SELECT lsn FROM " STREAM_TABLE
											" WHERE stream_id = '%s' AND ordinal = 0",
											verifier->base.config->id));
	if (row == NULL && connection_failure(verifier->base.connection)->kind != FAILURE_CONNECTION)
		connection_raise(verifier->base.connection, connection_failure(verifier->base.connection),
						 "open a snapshot of the target");
	if (row == NULL || row->nrows == 0 || result_cell(row, 0, 0) == NULL)
		return false;
	verifier->target_lsn = strtou64(result_cell(row, 0, 0), NULL, 10);
	return verifier->target_lsn >= verifier->source_lsn;
}

static bool
compare(Verification *verification, const CallData *changes)
{
	WalVerifier *verifier = (WalVerifier *) verification;
	double rows = 0;
	ListCell *cell;

	foreach(cell, verifier->shape->leaves)
		rows += leaf_estimate_rows(((ShapeLeaf *) lfirst(cell))->relid);
	source_catch_up(verifier, changes);
	return verify_compare(verification, verifier->batching.nkeys > 0, rows);
}

static char *
describe_key(const Verification *verification, const Row *row)
{
	return encode_describe_key(((const WalVerifier *) verification)->digester->binding, row, NIL);
}

static bool
add_repair(const Verification *verification, const Difference *difference, StringInfo repairs)
{
	const Binding *binding = ((const WalVerifier *) verification)->digester->binding;
	bool extra = difference->kind == DIFFERENCE_EXTRA;

	/* A row with an unfit value cannot be written, by a fresh copy either. */
	if (difference->row->partial)
		return true;
	note_write(repairs,
			   extra ? &(Change){.kind = CHANGE_DELETE, .old = difference->row}
					 : &(Change){.kind = CHANGE_COPY, .new = difference->row},
			   InvalidTransactionId);

	/* Removing one of a key's rows removes them all, so the right one may be needed again. */
	return !extra || binding->nkeys == 0 || binding->key_is_unique;
}

static bool
end_snapshots(Verification *verification)
{
	UnregisterSnapshot(((WalVerifier *) verification)->snapshot);
	return connection_try_query(verification->connection, "COMMIT") != NULL;
}

const VerifyMethods to_mysql_verify = {.size = sizeof(WalVerifier),
									   .open_session = open_session,
									   .snapshot_source = snapshot_source,
									   .snapshot_target = snapshot_target,
									   .compare = compare,
									   .read_source = source_read,
									   .read_target = target_read,
									   .describe_key = describe_key,
									   .add_repair = add_repair,
									   .end_snapshots = end_snapshots};
