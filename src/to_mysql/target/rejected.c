/*
 * rejected.c
 *		Carries the record of skipped and changed rows to cdc_bridge.rejected_rows, exactly once.
 *
 * A record must exist if and only if its batch committed, so it commits with the batch, at the
 * target.  From there it is reported, and deleted once the supervisor has stored it.  A crash in
 * between repeats the report, which the supervisor recognises.
 */
#include "postgres.h"

#include "core/json.h"
#include "mysql/quote.h"
#include "to_mysql/target/bookkeeping.h"
#include "to_mysql/target/rejected.h"
#include "to_mysql/target/sessions.h"

#define PAGE_ROWS 1000
#define STATEMENT_BYTES (64 * 1024)

static bool may_have_records = true;
static int64 pages_sent;
static int64 unconfirmed_id; /* the last of the page that the supervisor has yet to store, or 0 */

void
rejected_write(Writer *writer, List *records)
{
	int start = writer->sql.len;
	ListCell *cell;

	foreach(cell, records)
	{
		appendStringInfo(&writer->sql, "%s('%s',",
						 writer->sql.len > start ? ","
												 : "INSERT INTO " REJECTED_TABLE
												   " (stream_id, body) VALUES ",
						 stream_config->id);
		append_string(&writer->sql, lfirst(cell));
		appendStringInfoChar(&writer->sql, ')');
		if (writer->sql.len - start > STATEMENT_BYTES || lnext(records, cell) == NULL)
		{
			writer_end(writer, ANY_ROWS);
			start = writer->sql.len;
		}
	}
}

void
rejected_note_commit(void)
{
	may_have_records = true;
}

static void
send_page(const ResultSet *page)
{
	StringInfoData report;

	initStringInfo(&report);
	json_open(&report, NULL, '{');
	json_put_string(&report, "kind", "rejected");
	json_put_int(&report, "batch", ++pages_sent);
	json_open(&report, "rows", '[');
	for (int row = 0; row < page->nrows; row++)
		json_put_raw(&report, NULL, result_cell(page, row, 1));
	json_close(&report, ']');
	json_close(&report, '}');
	status_report(report.data);
	unconfirmed_id = strtoi64(result_cell(page, page->nrows - 1, 0), NULL, 10);
}

bool
rejected_forward(void)
{
	const ResultSet *page;

	if (unconfirmed_id != 0)
	{
		if (status_recorded_batch() < pages_sent)
			return false;
		target_query(psprintf("DELETE FROM " REJECTED_TABLE
							  " WHERE stream_id = '%s' AND id <= " INT64_FORMAT,
							  stream_config->id, unconfirmed_id));
		unconfirmed_id = 0;
		may_have_records = true;
	}
	if (!may_have_records)
		return true;

	/* Cleared first, because a batch may commit while we wait for the page. */
	may_have_records = false;
	page = target_query(psprintf("SELECT id, body FROM " REJECTED_TABLE
								 " WHERE stream_id = '%s' ORDER BY id LIMIT %d",
								 stream_config->id, PAGE_ROWS));
	if (page->nrows > 0)
		send_page(page);
	return page->nrows == 0 && !may_have_records;
}
