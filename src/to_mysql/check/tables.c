/*
 * tables.c
 *		Checks the names that a stream would take at the target, and the tables that have them now.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "core/problem.h"
#include "mysql/show_create.h"
#include "to_mysql/check/check.h"
#include "to_mysql/schema/ddl.h"
#include "to_mysql/schema/wide_rows.h"
#include "to_mysql/target/bookkeeping.h"
#include "to_mysql/values/binding.h"

/* A Shape or a TargetTable, under the name by which the server knows it. */
typedef struct Named
{
	const char *name;
	int order;
	const void *item;
} Named;

typedef struct Target
{
	const StreamConfig *config;
	Connection *connection;
	const MysqlUrl *url;
	Named *tables;
	int ntables;
	const ResultSet *stream_ids; /* NULL if no stream has been here */
} Target;

static int
compare_names(const void *a, const void *b)
{
	return strcmp(((const Named *) a)->name, ((const Named *) b)->name);
}

static int
compare_in_order(const void *a, const void *b)
{
	int order = compare_names(a, b);

	return order != 0 ? order : ((const Named *) a)->order - ((const Named *) b)->order;
}

static char *
other_target_hint(const StreamConfig *config, const Shape *shape)
{
	return shape_rule_hint(config, "add_table", shape->name, "target => 'another_name'");
}

void
check_target_names(const StreamConfig *config, List *shapes, const ServerInfo *server,
				   List **problems)
{
	int count = list_length(shapes);
	Named *names = palloc(count * sizeof(Named));

	for (int i = 0; i < count; i++)
	{
		const Shape *shape = list_nth(shapes, i);

		names[i] = (Named){inspect_table_key(server, shape->target_name), i, shape};
	}
	qsort(names, count, sizeof(Named), compare_in_order);
	for (int i = 1; i < count; i++)
	{
		const Shape *first = names[i - 1].item;
		const Shape *second = names[i].item;

		if (compare_names(&names[i - 1], &names[i]) == 0)
			problem_error(problems, ERRCODE_DUPLICATE_TABLE, second->name,
						  other_target_hint(config, second),
						  "tables %s and %s would both become \"%s\" at the target", first->name,
						  second->name, names[i].name);
	}
}

static const TargetTable *
find_table(const Target *target, const char *name)
{
	Named wanted = {.name = inspect_table_key(connection_server(target->connection), name)};
	const Named *found =
		bsearch(&wanted, target->tables, target->ntables, sizeof(Named), compare_names);

	return found != NULL ? found->item : NULL;
}

static void
read_target(Target *target)
{
	const ServerInfo *server = connection_server(target->connection);
	List *tables = inspect_tables(target->connection, target->url->database);

	target->ntables = list_length(tables);
	target->tables = palloc(target->ntables * sizeof(Named));
	for (int i = 0; i < target->ntables; i++)
	{
		const TargetTable *table = list_nth(tables, i);

		target->tables[i] = (Named){inspect_table_key(server, table->name), i, table};
	}
	qsort(target->tables, target->ntables, sizeof(Named), compare_names);
	if (find_table(target, STREAM_TABLE) != NULL)
		target->stream_ids =
			connection_query(target->connection,
							 psprintf("SELECT stream_id FROM %s",
									  inspect_quoted_table(target->url->database, STREAM_TABLE)));
}

/* The id of the stream that made the table; NULL if none did. */
static char *
maker(const TargetTable *table)
{
	size_t prefix = strlen(TABLE_COMMENT_PREFIX);

	if (table->comment == NULL || strncmp(table->comment, TABLE_COMMENT_PREFIX, prefix) != 0)
		return NULL;
	return pnstrdup(table->comment + prefix, strcspn(table->comment + prefix, ":"));
}

static bool
stream_exists(const Target *target, const char *id)
{
	for (int row = 0; target->stream_ids != NULL && row < target->stream_ids->nrows; row++)
		if (result_cell(target->stream_ids, row, 0) != NULL &&
			strcmp(result_cell(target->stream_ids, row, 0), id) == 0)
			return true;
	return false;
}

static void
check_existing(const Target *target, const Shape *shape, const TargetTable *table, List **problems)
{
	const StreamConfig *config = target->config;
	const StreamOptions *options = &config->options;
	const char *made_by = maker(table);

	if (made_by != NULL && strcmp(made_by, config->id) == 0)
		return;
	if (made_by != NULL && options->replace_existing && options->copy)
		return;
	if (made_by != NULL && !options->replace_existing && stream_exists(target, made_by))
	{
		problem_error(
			problems, ERRCODE_OBJECT_IN_USE, shape->name,
			"Drop that stream first, or use another database. If it is gone for good, pass "
			"options => '{\"replace_existing\": true}'.",
			"target table \"%s\" of %s is written by another stream", table->name, shape->name);
		return;
	}
	show_create_read_attributes(target->connection, target->url->database,
								unconstify(TargetTable *, table));
	(void) binding_create(config->name, shape, table, connection_server(target->connection),
						  problems);
	if (options->copy && !options->replace_existing && table->engine != NULL &&
		inspect_has_rows(target->connection, target->url->database, table->name))
		problem_error(
			problems, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, shape->name,
			"Choose another name with cdc_bridge.add_table, or pass options => '{\"copy\": false}' if "
			"they are the source's rows. With '{\"replace_existing\": true}' they are overwritten and lost.",
			"target table \"%s\" of %s already holds rows", table->name, shape->name);
}

void
check_target_tables(const StreamConfig *config, Connection *connection, const MysqlUrl *url,
					List *shapes, List **problems)
{
	Target target = {.config = config, .connection = connection, .url = url};
	ListCell *cell;

	(void) connection_query(connection, "SET SESSION lock_wait_timeout = 5");
	read_target(&target);
	foreach(cell, shapes)
	{
		const Shape *shape = lfirst(cell);
		const TargetTable *table = find_table(&target, shape->target_name);

		CHECK_FOR_INTERRUPTS();
		wide_rows_warn(shape, problems);
		if (table == NULL)
			wide_rows_allow(connection, shape, problems);
		if (table != NULL)
			check_existing(&target, shape, table, problems);
		else if (!config->options.copy)
			problem_error(problems, ERRCODE_UNDEFINED_TABLE, shape->name,
						  "Create and fill it first, or leave out the option copy.",
						  "target table \"%s\" of %s does not exist, and copy is false",
						  shape->target_name, shape->name);
	}
}
