/*
 * binlog_show.h
 *		Prints events, rows and statements, a line for each.
 */
#ifndef CDC_TEST_BINLOG_SHOW_H
#define CDC_TEST_BINLOG_SHOW_H

#include <inttypes.h>
#include <stdio.h>

#include "mysql/binlog/parser.h"
#include "mysql/binlog/rows.h"
#include "mysql/binlog/statement.h"

#define SPAN(span) (int) (span).length, (span).data
#define FLAG(holder, flag) printf("%s", (holder)->flag ? " " #flag : "")

static void
show_text(const char *label, const char *text)
{
	if (text != NULL)
		printf(" %s%s", label, text);
}

static void
show_table(const char *label, SqlTable table)
{
	if (table.name != NULL)
		printf(" %s%s.%s", label, table.database, table.name);
}

static void
show_xa(const XaId *xa)
{
	printf(" %.*s,%.*s,%" PRIu32, (int) xa->gtrid_length, xa->data, (int) xa->bqual_length,
		   xa->data + xa->gtrid_length, xa->format);
}

static void
show_column(const SqlColumn *column)
{
	static const char *const defaults[] = {"", "null", "number", "string", "expression"};

	show_text("", column->name);
	show_text("", column->type);
	show_text("charset=", column->character_set);
	show_text("collation=", column->collation);
	if (column->default_kind != SQL_NO_DEFAULT)
		printf(" %s=%s", defaults[column->default_kind],
			   column->default_value.length > 0 ? column->default_value.data : "");
	FLAG(column, not_null);
	FLAG(column, auto_increment);
	FLAG(column, generated);
	FLAG(column, primary_key);
	FLAG(column, unique);
	FLAG(column, unusual);
}

static void
show_parts(const SqlKeyPart *parts, int count)
{
	for (int i = 0; i < count; i++)
		printf(" %s/%" PRIu32, parts[i].column != NULL ? parts[i].column : "?", parts[i].prefix);
}

static void
show_action(const SqlAction *action)
{
	static const char *const kinds[] = {
		"other",           "harmless",  "add",      "drop",        "rename",        "change",
		"default",         "add_key",   "drop_key", "rename_key",  "add_fk",        "drop_fk",
		"drop_constraint", "rename_to", "charset",  "repartition", "partition_rows"};
	static const char *const keys[] = {"", " primary", " unique", " fulltext", " spatial"};
	static const char *const reactions[] = {"restrict", "cascade", "null", "default"};

	printf("; %s", kinds[action->kind]);
	if (action->kind <= SQL_HARMLESS)
		return;
	FLAG(action, conditional);
	show_text("", action->name);
	show_text("", action->new_name);
	show_column(&action->column);
	printf("%s", keys[action->key.kind]);
	show_parts(action->key.parts, action->key.nparts);
	show_table("", action->table);
	show_parts(action->key.referenced, action->key.nreferenced);
	if (action->kind == SQL_ADD_FOREIGN_KEY)
		printf(" %s %s", reactions[action->key.on_delete], reactions[action->key.on_update]);
}

static void
show_error(const BinlogError *error)
{
	printf("error %s", error->message);
	show_text("=> ", error->setting);
	printf("\n");
}

static void
show_query(const BinlogQuery *query, bool mariadb)
{
	static const char *const kinds[] = {
		"unknown",     "irrelevant", "begin",        "commit", "rollback",   "savepoint",
		"rollback_to", "release",    "xa_start",     "xa_end", "xa_prepare", "xa_commit",
		"xa_rollback", "dml",        "create",       "drop",   "rename",     "truncate",
		"repair",      "alter",      "drop_database"};
	SqlStatement statement;
	BinlogError error;

	if (!sql_classify(query, mariadb, &statement, &error))
		show_error(&error);
	printf("%s", kinds[statement.kind]);
	FLAG(query, without_effect);
	show_text("", statement.name);
	if (statement.kind >= SQL_XA_START && statement.kind <= SQL_XA_ROLLBACK)
		show_xa(&statement.xa);
	for (int i = 0; statement.kind != SQL_UNKNOWN && i < statement.ntables; i++)
		show_table("", statement.tables[i]);
	FLAG(&statement, ignore);
	FLAG(&statement, replaces);
	FLAG(&statement, starts_transaction);
	for (int i = 0; i < statement.nactions; i++)
		show_action(&statement.actions[i]);
	printf("\n");
	sql_statement_free(&statement);
}

static void
show_time(const BinlogColumn *column, BinlogTime time)
{
	if (column->type != BINLOG_TIME)
		printf("%04d-%02d-%02d%s", time.year, time.month, time.day,
			   column->type != BINLOG_DATE ? " " : "");
	if (column->type == BINLOG_DATE)
		return;
	printf("%s%02d:%02d:%02d", time.negative ? "-" : "", time.hour, time.minute, time.second);
	printf(".%06" PRIu32, time.microsecond);
}

static void
show_value(const BinlogColumn *column, const BinlogValue *value)
{
	BinlogType type = column->type;

	if (value->is_null)
		printf("NULL");
	else if (type == BINLOG_FLOAT || type == BINLOG_DOUBLE)
		printf("%.17g", value->real);
	else if (type == BINLOG_DECIMAL || type == BINLOG_JSON)
		printf("%s", value->bytes.data);
	else if (type >= BINLOG_DATE && type <= BINLOG_DATETIME)
		show_time(column, value->time);
	else if (type >= BINLOG_CHAR)
		for (size_t i = 0; i < value->bytes.length; i++)
		{
			putchar("0123456789ABCDEF"[(uint8_t) value->bytes.data[i] >> 4]);
			putchar("0123456789ABCDEF"[value->bytes.data[i] & 15]);
		}
	else if (type == BINLOG_INTEGER && !column->is_unsigned)
		printf("%" PRId64, value->integer);
	else
		printf("%" PRIu64, value->natural);
}

static void
show_image(const BinlogTable *table, const char *label, const BinlogValue *values)
{
	for (int i = 0; values != NULL && i < table->ncolumns; i++)
	{
		printf("%s", i == 0 ? label : "|");
		show_value(&table->columns[i], &values[i]);
	}
}

static void
show_rows(const BinlogRows *rows)
{
	BinlogRowReader reader = {0};
	BinlogError error;
	BinlogStep step = binlog_rows_open(&reader, rows, &error) ? BINLOG_FOUND : BINLOG_FAILED;

	while (step == BINLOG_FOUND && (step = binlog_rows_next(&reader, &error)) == BINLOG_FOUND)
	{
		printf("row %s%s", rows->table->name, rows->foreign_key_checks ? "" : " unchecked");
		show_image(rows->table, " -", reader.before);
		show_image(rows->table, " +", reader.after);
		printf("\n");
	}
	if (step == BINLOG_FAILED)
		show_error(&error);
	binlog_rows_free(&reader);
}

static void
show_map(const BinlogTable *table)
{
	printf("map %s.%s", table->database, table->name);
	for (int i = 0; table->has_names && i < table->ncolumns; i++)
	{
		const BinlogColumn *column = &table->columns[i];

		printf(" %.*s/%" PRIu32, SPAN(column->name), column->collation);
		for (int j = 0; j < column->nlabels; j++)
			printf("/%.*s", SPAN(column->labels[j]));
	}
	printf("\n");
}

static void
show_group(const BinlogGroup *group)
{
	GtidSet set = {0};
	ByteBuffer text = {0};

	gtid_set_add(&set, &group->gtid);
	gtid_set_print(&set, &text);
	printf("gtid %s clock=%" PRId64 ",%" PRId64 " time=%" PRId64, text.data, group->last_committed,
		   group->sequence_number, group->commit_time / 1000000);
	FLAG(group, standalone);
	printf("\n");
	bytes_free(&text);
	gtid_set_free(&set);
}

static void
show_event(const BinlogEvent *event, bool mariadb)
{
	printf("at %s:%" PRIu64 " code=%d\n", event->file, event->offset, event->code);
	if (event->kind == BINLOG_GTID)
		show_group(&event->group);
	else if (event->kind == BINLOG_QUERY)
		show_query(&event->query, mariadb);
	else if (event->kind == BINLOG_TABLE_MAP)
		show_map(event->table);
	else if (event->kind == BINLOG_ROWS)
		show_rows(&event->rows);
	else if (event->kind == BINLOG_XID)
		printf("xid\n");
	else if (event->kind == BINLOG_STATEMENT_DATA)
		printf("statement_data\n");
	else if (event->kind == BINLOG_INCIDENT)
		printf("incident\n");
	else if (event->kind == BINLOG_HEARTBEAT)
		printf("heartbeat %.*s:%" PRIu64 "\n", SPAN(event->heartbeat.file),
			   event->heartbeat.offset);
	else if (event->kind == BINLOG_XA_PREPARE)
	{
		printf("prepare");
		show_xa(&event->prepare.xa);
		FLAG(&event->prepare, one_phase);
		printf("\n");
	}
}

/* Returns false if the parser has failed. */
static bool
show_raw(BinlogParser *parser, ByteSpan raw, BinlogEvent *event)
{
	BinlogError error;
	BinlogStep step;

	binlog_parser_feed(parser, raw);
	while ((step = binlog_parser_next(parser, event, &error)) == BINLOG_FOUND)
		show_event(event, binlog_parser_mariadb(parser));
	if (step == BINLOG_FAILED)
		show_error(&error);
	return step == BINLOG_END;
}

static void
show_gtids(const char *text)
{
	GtidSet set = {0};
	ByteBuffer printed = {0};
	bool valid = gtid_set_parse(&set, text);

	gtid_set_print(&set, &printed);
	printf("%s\n", valid ? printed.data : "invalid");
	bytes_free(&printed);
	gtid_set_free(&set);
}

#endif
