/*
 * config.c
 *		Looks up the rules for single tables and columns.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "core/sorted_list.h"
#include "model/config.h"

static int
compare_table_rules(const void *table_id, const void *cell)
{
	return strcmp(table_id, ((const TableRule *) lfirst((const ListCell *) cell))->table_id);
}

static int
compare_column_rules(const void *key, const void *cell)
{
	const ColumnRule *wanted = key;
	const ColumnRule *rule = lfirst((const ListCell *) cell);
	int order = strcmp(wanted->table_id, rule->table_id);

	return order != 0 ? order : strcmp(wanted->column_id, rule->column_id);
}

const TableRule *
config_find_table_rule(List *rules, const char *table_id)
{
	return sorted_list_find(rules, table_id, compare_table_rules);
}

const TableRule *
config_table_rule(const StreamConfig *config, Oid relid)
{
	char table_id[MAXINT8LEN + 1];

	pg_lltoa(relid, table_id);
	return config_find_table_rule(config->table_rules, table_id);
}

const ColumnRule *
config_column_rule(const StreamConfig *config, Oid relid, AttrNumber attnum)
{
	char table_id[MAXINT8LEN + 1];
	char column_id[MAXINT8LEN + 1];

	pg_lltoa(relid, table_id);
	pg_lltoa(attnum, column_id);
	return sorted_list_find(config->column_rules,
							&(ColumnRule){.table_id = table_id, .column_id = column_id},
							compare_column_rules);
}
