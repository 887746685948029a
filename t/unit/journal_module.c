/*
 * journal_module.c
 *		A direction in a library of its own: from a text file into the table public.entries.
 *
 * Each line of the file is one transaction: a token, and then the values to insert.  Tokens are in
 * no order, and old lines may be removed, so only a token says where to go on.  The position that
 * the engine sees is the count of the transactions read.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "storage/latch.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "engine/module.h"

#define SCHEME "journal://"
#define TABLE_NAME "entries"
#define TABLE_NUMBER 1
#define POLL_MS 20

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

static const Engine *engine;

static struct
{
	char token[256]; /* of the last transaction read; empty before the first */
	BatchTable table;
	bool is_removed;
} journal;

/* The source. */

/* The lines after the one with the token. */
static List *
unread_lines(void)
{
	const char *path = (*engine->stream_config)->url + strlen(SCHEME);
	FILE *file = AllocateFile(path, "r");
	bool is_found = journal.token[0] == '\0';
	List *lines = NIL;
	char line[1024];
	char *rest;

	if (file == NULL)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not open \"%s\": %m", path));
	while (fgets(line, sizeof(line), file) != NULL)
	{
		if (is_found)
			lines = lappend(lines, pstrdup(line));
		else
			is_found = strcmp(strtok_r(line, " \n", &rest), journal.token) == 0;
	}
	FreeFile(file);
	if (!is_found)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the journal no longer holds %s", journal.token));
	return lines;
}

static void
add_value(const char *value, XLogRecPtr lsn, int64 ordinal)
{
	Row *row = palloc0(offsetof(Row, ends) + sizeof(uint32) + strlen(value));

	row->ncolumns = 1;
	row->ends[0] = strlen(value);
	memcpy(unconstify(char *, row_text(row)), value, strlen(value));
	engine->pipeline_add(&(Change){.table = &journal.table,
								   .kind = CHANGE_INSERT,
								   .new = row,
								   .lsn = lsn,
								   .ordinal = ordinal});
}

static bool
read_journal(void)
{
	List *lines = unread_lines();
	ListCell *cell;

	foreach(cell, lines)
	{
		XLogRecPtr lsn = engine->pipeline_position()->lsn;
		char *rest;
		const char *token = strtok_r(lfirst(cell), " \n", &rest);
		const char *value;

		engine->pipeline_begin(GetCurrentTimestamp());
		for (int i = 1; !journal.is_removed && (value = strtok_r(NULL, " \n", &rest)); i++)
			add_value(value, lsn, i);
		strlcpy(journal.token, token, sizeof(journal.token));
		engine->pipeline_end(lsn + 1);
	}
	return false;
}

static void
save_position(StringInfo state, XLogRecPtr lsn)
{
	engine->json_put_string(state, "position", journal.token);
}

static void
load_position(JsonbContainer *state)
{
	if (state != NULL)
		strlcpy(journal.token, engine->json_get_string(state, "position"), sizeof(journal.token));
}

/* No error of this source names a transaction to skip. */
static XLogRecPtr
parse_position(const char **text)
{
	return InvalidXLogRecPtr;
}

static XLogRecPtr
find_end(XLogRecPtr wal_end)
{
	return engine->pipeline_position()->lsn + list_length(unread_lines());
}

static XLogRecPtr
sync_goal(XLogRecPtr wal_end, bool is_new)
{
	return find_end(wal_end);
}

static bool
is_settled(void)
{
	return true;
}

static void
do_nothing(void)
{
}

/* The journal has no times, so no syncpoint ever falls due. */
static TimestampTz
caught_up_at(void)
{
	return 0;
}

static void
end_round(bool more, long timeout_ms)
{
	engine->pipeline_sleep(Min(timeout_ms, POLL_MS));
}

static const Source source = {.log_name = "journal",
							  .parse_position = parse_position,
							  .example_position = "a token",
							  .save_position = save_position,
							  .load_position = load_position,
							  .read = read_journal,
							  .is_settled = is_settled,
							  .step = do_nothing,
							  .caught_up_at = caught_up_at,
							  .find_end = find_end,
							  .sync_goal = sync_goal,
							  .end_round = end_round};

/* The sink, which applies each batch in the worker. */

static bool
prepare(Batch *batch)
{
	StringInfoData ending;

	engine->checkpoint_open_ending(&ending, &source, &batch->checkpoint,
								   engine->stream_status->epoch);
	engine->json_close(&ending, '}');
	batch->payload = ending.data;
	return false;
}

static int
choose_connections(const Batch *batch)
{
	return 1;
}

static void
submit(const Step *step, const Batch *batch)
{
	MemoryContext caller = CurrentMemoryContext;

	if (batch_is_piece(batch))
		elog(ERROR, "a line of the journal does not fit one batch");
	StartTransactionCommand();
	for (const Change *change = batch->first; change != NULL; change = change->next)
		engine->catalog_execute(
			CATALOG_OWNER, 2,
			(const char *[]){"INSERT INTO public.entries (value) VALUES ($1)",
							 pnstrdup(row_text(change->new), row_text_length(change->new))});
	engine->checkpoint_store((*engine->stream_config)->name, batch->payload);
	CommitTransactionCommand();
	MemoryContextSwitchTo(caller);
}

static StepStatus
poll_step(int connection)
{
	return (StepStatus){.has_ended = true, .outcome = OUTCOME_DONE};
}

static bool
has_ended(int connection)
{
	return true;
}

static void
watch(int connection, TimestampTz since)
{
}

static void
finished(const Batch *batch)
{
}

static void
sleep_on_latch(long timeout_ms)
{
	WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, timeout_ms,
			  PG_WAIT_EXTENSION);
	ResetLatch(MyLatch);
}

static char *
write_syncpoints(DueSyncpoints due, const Schedule *schedule)
{
	elog(ERROR, "the journal has no syncpoints");
}

static const Sink sink = {.checkpoint_ms = 1000,
						  .prepare = prepare,
						  .choose_connections = choose_connections,
						  .submit = submit,
						  .poll = poll_step,
						  .has_ended = has_ended,
						  .watch = watch,
						  .finished = finished,
						  .sleep = sleep_on_latch,
						  .write_syncpoints = write_syncpoints,
						  .step = do_nothing};

/* The direction. */

static void
check_url(const char *url, bool log_in)
{
	if (strncmp(url, SCHEME, strlen(SCHEME)) != 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the URL must begin with " SCHEME));
}

static const char *
table_id(Oid number, const char *name)
{
	return "journal/" TABLE_NAME;
}

static NamedTable
find_table(const StreamConfig *config, const char *text)
{
	if (strcmp(text, TABLE_NAME) != 0)
		engine->rules_refuse_table(text, TABLE_NAME);
	return (NamedTable){.id = table_id(TABLE_NUMBER, text), .name = text};
}

static NamedColumn
find_column(const StreamConfig *config, const NamedTable *table, const char *text)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("a journal has no columns"));
}

static bool
is_streamed(const StreamConfig *config, const NamedTable *table)
{
	const TableRule *rule = engine->config_find_table_rule(config->table_rules, table->id);

	return rule == NULL || !rule->removed;
}

static void
describe(const StreamTable *table, TableReport *report, bool with_columns)
{
	report->name = TABLE_NAME;
	report->target = "public." TABLE_NAME;
}

static List *
no_findings(const StreamConfig *config)
{
	return NIL;
}

static void
start(void)
{
	MemoryContext caller = CurrentMemoryContext;
	const StreamConfig *config = *engine->stream_config;
	NamedTable table = find_table(config, TABLE_NAME);
	Checkpoint checkpoint;

	StartTransactionCommand();
	engine->stream_status->epoch = engine->checkpoint_claim(config->name, &source, &checkpoint);
	CommitTransactionCommand();
	MemoryContextSwitchTo(caller);
	engine->tables_start(describe, false);
	engine->pipeline_start(&source, &sink, &checkpoint);
	journal.table = (BatchTable){.id = TABLE_NUMBER, .order_matters = true};
	journal.is_removed = !is_streamed(config, &table);
	if (!journal.is_removed)
		engine->table_set_stage(engine->tables_add(TABLE_NUMBER, sizeof(StreamTable)),
								TABLE_STREAMING);
}

static const Direction from_journal = {
	.name = "from_journal",
	.url = &(const UrlMethods){.schemes = (const char *const[]){SCHEME, NULL},
							   .check = check_url,
							   .without_password = pstrdup},
	.rules = &(const RuleMethods){.table_id = table_id,
								  .find_table = find_table,
								  .find_column = find_column,
								  .is_streamed = is_streamed},
	.check = no_findings,
	.plan = no_findings,
	.source = &source,
	.sink = &sink,
	.start = start};

void
_PG_init(void)
{
	engine = module_register(&from_journal);
}
