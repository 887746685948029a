/*
 * config.c
 *		Looks up the rules for single tables and columns.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "core/sorted_list.h"
#include "model/config.h"

static int
compare_table_rules(const void *key, const void *cell)
{
	const TableRule *rule = lfirst((const ListCell *) cell);

	return oid_cmp(key, &rule->relid);
}

static int
compare_column_rules(const void *key, const void *cell)
{
	const ColumnRule *wanted = key;
	const ColumnRule *rule = lfirst((const ListCell *) cell);
	int order = oid_cmp(&wanted->relid, &rule->relid);

	return order != 0 ? order : wanted->attnum - rule->attnum;
}

const TableRule *
config_table_rule(const StreamConfig *config, Oid relid)
{
	return sorted_list_find(config->table_rules, &relid, compare_table_rules);
}

const ColumnRule *
config_column_rule(const StreamConfig *config, Oid relid, AttrNumber attnum)
{
	ColumnRule key = {.relid = relid, .attnum = attnum};

	return sorted_list_find(config->column_rules, &key, compare_column_rules);
}
