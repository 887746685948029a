/*
 * findings.c
 *		Records that a target differs from MySQL, and checks deferrable keys, as a batch commits.
 *
 * The event commits with the rows, so an attempt that is rolled back leaves none, and a crash loses
 * none.  It names no row.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "core/query.h"
#include "engine/stream.h"
#include "from_mysql/apply/findings.h"
#include "from_mysql/source/position.h"
#include "from_mysql/tables/deferred.h"

/* Past this, the keys of a large transaction are checked before its end, to bound the memory. */
#define MAX_WRITTEN_BYTES (16 * 1024 * 1024)

typedef struct Divergence
{
	const SourceTable *table;
	XLogRecPtr lsn; /* of the first transaction that showed it */
	int64 missing;
	int64 extra;
} Divergence;

/* In TopTransactionContext; NULL while the transaction has none. */
static Findings *kept;

Findings *
findings_create(MemoryContext parent)
{
	MemoryContext caller =
		MemoryContextSwitchTo(AllocSetContextCreate(parent, "findings", ALLOCSET_SMALL_SIZES));
	Findings *findings = palloc0(sizeof(Findings));

	findings->context = CurrentMemoryContext;
	initStringInfo(&findings->written);
	MemoryContextSwitchTo(caller);
	return findings;
}

static Divergence *
divergence_of(Findings *findings, const SourceTable *table, XLogRecPtr lsn)
{
	MemoryContext caller;
	Divergence *divergence;
	ListCell *cell;

	foreach(cell, findings->divergences)
		if (((Divergence *) lfirst(cell))->table == table)
			return lfirst(cell);
	caller = MemoryContextSwitchTo(findings->context);
	divergence = palloc(sizeof(Divergence));
	*divergence = (Divergence){.table = table, .lsn = lsn};
	findings->divergences = lappend(findings->divergences, divergence);
	MemoryContextSwitchTo(caller);
	return divergence;
}

void
findings_add_divergence(Findings *findings, const SourceTable *table, XLogRecPtr lsn, int64 missing,
						int64 extra)
{
	Divergence *divergence = divergence_of(findings, table, lsn);

	divergence->missing += missing;
	divergence->extra += extra;
}

static void
forget_kept(void *argument)
{
	kept = NULL;
}

void
findings_keep(const Findings *attempt)
{
	static MemoryContextCallback on_end = {.func = forget_kept};
	ListCell *cell;

	if (attempt->divergences == NIL && attempt->written.len == 0)
		return;
	if (kept == NULL)
	{
		kept = findings_create(TopTransactionContext);
		MemoryContextRegisterResetCallback(kept->context, &on_end);
	}
	foreach(cell, attempt->divergences)
	{
		const Divergence *found = lfirst(cell);

		findings_add_divergence(kept, found->table, found->lsn, found->missing, found->extra);
	}
	appendBinaryStringInfo(&kept->written, attempt->written.data, attempt->written.len);
	if (kept->written.len > MAX_WRITTEN_BYTES)
	{
		deferred_check(&kept->written);
		resetStringInfo(&kept->written);
	}
}

static void
record(const Divergence *divergence)
{
	StringInfoData detail;

	initStringInfo(&detail);
	json_open(&detail, NULL, '{');
	json_put_string(&detail, "table_name", divergence->table->definition->name);
	json_put_string(&detail, "source_position", position_text(divergence->lsn));
	json_put_int(&detail, "missing", divergence->missing);
	json_put_int(&detail, "extra", divergence->extra);
	json_close(&detail, '}');
	catalog_query("SELECT cdc_bridge.record_divergence($1, $2::jsonb)", stream_config->name,
				  detail.data);
}

void
findings_settle(void)
{
	ListCell *cell;

	if (kept == NULL)
		return;
	deferred_check(&kept->written);
	foreach(cell, kept->divergences)
		record(lfirst(cell));
}
