/*
 * config.c
 *		Looks up the rules for single tables and columns.
 */
#include "postgres.h"

#include "core/config.h"

static int
compare_oids(Oid a, Oid b)
{
	return (a > b) - (a < b);
}

static int
compare_table_rules(const void *key, const void *cell)
{
	const TableRule *rule = lfirst((const ListCell *) cell);

	return compare_oids(*(const Oid *) key, rule->relid);
}

static int
compare_column_rules(const void *key, const void *cell)
{
	const ColumnRule *wanted = key;
	const ColumnRule *rule = lfirst((const ListCell *) cell);
	int order = compare_oids(wanted->relid, rule->relid);

	return order != 0 ? order : wanted->attnum - rule->attnum;
}

static const void *
search(const List *rules, const void *key, int (*compare)(const void *, const void *))
{
	const ListCell *cell;

	if (rules == NIL)
		return NULL;
	cell = bsearch(key, list_head(rules), list_length(rules), sizeof(ListCell), compare);
	return cell ? lfirst(cell) : NULL;
}

const TableRule *
config_table_rule(const StreamConfig *config, Oid relid)
{
	return search(config->table_rules, &relid, compare_table_rules);
}

const ColumnRule *
config_column_rule(const StreamConfig *config, Oid relid, AttrNumber attnum)
{
	ColumnRule key = {.relid = relid, .attnum = attnum};

	return search(config->column_rules, &key, compare_column_rules);
}
