/*
 * binding.c
 *		Matches a shape to the table at the target, and refuses what would lose data there.
 */
#include "postgres.h"

#include "common/string.h"

#include "core/problem.h"
#include "core/text.h"
#include "mysql/quote.h"
#include "to_mysql/schema/ddl.h"
#include "to_mysql/schema/type_map.h"
#include "to_mysql/values/binding.h"
#include "to_mysql/values/encoder.h"
#include "to_mysql/values/hint.h"

/* One run of binding_create. */
typedef struct Match
{
	Binding *binding;
	const Shape *shape;
	const TargetTable *target;
	const ServerInfo *server;
	const TargetColumn **columns; /* for each column of the shape; NULL where it is missing */
	char *table; /* the target's name, quoted for a hint */
	List *problems;
} Match;

#define refuse(match, sqlstate, hint, ...)                                                         \
	problem_error(&(match)->problems, sqlstate, (match)->shape->name, hint, __VA_ARGS__)

static const TargetColumn **
find_columns(const Shape *shape, const TargetTable *target)
{
	const TargetColumn **columns = palloc(shape->ncolumns * sizeof(TargetColumn *));

	for (int i = 0; i < shape->ncolumns; i++)
		columns[i] = target_column(target, shape->columns[i].target_name);
	return columns;
}

/* The position in the shape of a column that the target names; -1 if it is extra. */
static int
position_of(const Match *match, const char *name)
{
	for (int i = 0; name != NULL && i < match->shape->ncolumns; i++)
		if (match->columns[i] != NULL && strcmp(match->columns[i]->name, name) == 0)
			return i;
	return -1;
}

static bool
is_key_position(const Shape *shape, int position)
{
	for (int i = 0; i < shape->nkeys; i++)
		if (shape->keys[i] == position)
			return true;
	return false;
}

static bool
is_primary(const TargetIndex *index)
{
	return strcmp(index->name, "PRIMARY") == 0;
}

static bool
enforces_key(const Match *match, const TargetIndex *index)
{
	ListCell *cell;

	if (!index->unique || !index->whole_columns ||
		list_length(index->columns) != match->shape->nkeys)
		return false;
	foreach(cell, index->columns)
		if (!is_key_position(match->shape, position_of(match, lfirst(cell))))
			return false;
	return true;
}

static bool
has_constraints(const Match *match)
{
	ListCell *cell;

	foreach(cell, match->target->indexes)
	{
		const TargetIndex *index = lfirst(cell);

		if (index->unique && !enforces_key(match, index))
			return true;
	}
	return match->target->related_tables != NIL || match->target->has_triggers;
}

static bool
in_target_primary_key(const Match *match, int position)
{
	ListCell *cell;
	ListCell *name;

	foreach(cell, match->target->indexes)
		if (is_primary(lfirst(cell)))
			foreach(name, ((const TargetIndex *) lfirst(cell))->columns)
				if (strcmp(lfirst(name), match->columns[position]->name) == 0)
					return true;
	return false;
}

static TargetCharset
charset_of(const char *collation)
{
	if (collation == NULL || starts_with(collation, "utf8mb4_"))
		return CHARSET_UTF8MB4;
	if (starts_with(collation, "utf8mb3_") || starts_with(collation, "utf8_"))
		return CHARSET_UTF8MB3;
	if (starts_with(collation, "latin1_"))
		return CHARSET_LATIN1;
	return starts_with(collation, "ascii_") ? CHARSET_ASCII : CHARSET_OTHER;
}

/* Whether the column takes for equal two values that it holds and that differ at the source. */
static bool
collation_merges(const ValueEncoder *encoder, const char *collation)
{
	ColumnKind kind = encoder->type->kind;

	if (collation == NULL || kind == COLUMN_ENUM || source_text_is_caseless(&encoder->source) ||
		pg_str_endswith(collation, "_0900_bin") || pg_str_endswith(collation, "_nopad_bin"))
		return false;

	/* The other binary collations ignore just trailing spaces, which these never have. */
	return !pg_str_endswith(collation, "_bin") ||
		   (kind != COLUMN_CHAR && encoder->source.kind != SOURCE_BPCHAR);
}

static void
set_match(const Match *match, BoundColumn *column, const char *collation)
{
	if (column->encoder->type->kind == COLUMN_JSON && !match->server->mariadb)
	{
		/* As JSON, 1 equals 1.0, and a literal would be taken for a string. */
		column->match_prefix = psprintf("CAST(%s AS BINARY) <=> CAST(CAST(", column->sql_name);
		column->match_suffix = " AS JSON) AS BINARY)";
	}
	else if (collation_merges(column->encoder, collation))
	{
		column->match_prefix = psprintf("%s <=> CONVERT(", column->sql_name);
		column->match_suffix = psprintf(" USING utf8mb4) COLLATE %s", match->server->collation);
	}
	else
	{
		column->match_prefix = psprintf("%s <=> ", column->sql_name);
		column->match_suffix = "";
	}
}

static void
refuse_missing(Match *match, int position, const ColumnType *planned)
{
	const ShapeColumn *column = &match->shape->columns[position];

	refuse(match, ERRCODE_UNDEFINED_COLUMN,
		   psprintf("At the target: ALTER TABLE %s ADD COLUMN %s %s; Or name the column that is "
					"meant: %s",
					match->table, hint_name(column->target_name),
					hint_type(planned, match->server->collation),
					hint_set_column(match->binding, position, "target_name", "other_name")),
		   "target table %s has no column %s for column \"%s\" of table %s", match->table,
		   hint_name(column->target_name), column->name, match->shape->name);
}

/* Refuses the column for what the words say; the hint has the ALTER TABLE. */
static void
refuse_column(Match *match, int position, int sqlstate, const char *alter, const char *words)
{
	const Binding *binding = match->binding;
	char *hint = psprintf("At the target: %s", alter);

	if (match->columns[position]->generated && !binding->columns[position].encoder->identifies)
		hint = psprintf("%s Or let MySQL compute it: name it in the option exclude_columns.", hint);

	refuse(match, sqlstate, hint, "column %s of target table %s cannot take \"%s\" of table %s: %s",
		   hint_name(match->columns[position]->name), match->table, binding->columns[position].name,
		   binding->name, words);
}

static void
check_column(Match *match, int position)
{
	const Binding *binding = match->binding;
	const TargetColumn *target = match->columns[position];
	const ValueEncoder *encoder = binding->columns[position].encoder;

	if (target->generated)
		refuse_column(match, position, ERRCODE_GENERATED_ALWAYS,
					  hint_replace_column(binding, position, match->target), "it is generated");
	else if (encoder->put == NULL)
		refuse_column(match, position, ERRCODE_DATATYPE_MISMATCH,
					  hint_replace_column(binding, position, match->target),
					  psprintf("type %s does not hold values of type %s exactly", target->type,
							   match->shape->columns[position].source_type));
	else if (encoder->charset == CHARSET_OTHER)
		refuse_column(
			match, position, ERRCODE_FEATURE_NOT_SUPPORTED, hint_exact_collation(binding, position),
			psprintf("the character set of collation %s is not supported", target->collation));
	else if (encoder->identifies && encoder->type->kind == COLUMN_JSON)
		refuse_column(match, position, ERRCODE_DATATYPE_MISMATCH,
					  hint_replace_column(binding, position, match->target),
					  "a key cannot be of type JSON");
	else if (encoder->identifies && collation_merges(encoder, target->collation))
		refuse_column(match, position, ERRCODE_COLLATION_MISMATCH,
					  hint_exact_collation(binding, position),
					  psprintf("collation %s takes different keys for equal", target->collation));
}

/* Bytes have a prefix, MySQL's JSON may be an expression, and a number's text is not its bits. */
static bool
has_plain_literals(const ValueEncoder *encoder)
{
	switch (encoder->type->kind)
	{
		case COLUMN_BINARY:
		case COLUMN_VARBINARY:
		case COLUMN_BLOB:
		case COLUMN_BIT:
		case COLUMN_YEAR:
			return false;
		default:
			return encoder->type->kind != COLUMN_JSON || encoder->flavor == FLAVOR_MARIADB;
	}
}

static void
bind_column(Match *match, int position)
{
	const ShapeColumn *planned = &match->shape->columns[position];
	const TargetColumn *target = match->columns[position];
	BoundColumn *column = &match->binding->columns[position];
	const ColumnType *planned_type = column_type_parse(planned->target_type);
	const ColumnType *type;
	ValueEncoder *encoder;

	column->name = pstrdup(planned->name);
	if (target == NULL)
	{
		refuse_missing(match, position, planned_type);
		return;
	}
	column->sql_name = quoted_name(target->name);
	column->target = target_column_copy(target);
	column->target_type = column->target.type;
	column->in_key = is_key_position(match->shape, position);

	type = column_type_parse(target->type);
	column->encoder = encoder =
		encoder_create(planned->type, type, match->server->mariadb ? FLAVOR_MARIADB : FLAVOR_MYSQL);
	encoder->charset = charset_of(target->collation);
	encoder->ignores_case = target->collation != NULL && pg_str_endswith(target->collation, "_ci");
	encoder->identifies = column->in_key || in_target_primary_key(match, position);
	encoder->nullable = target->nullable;
	encoder->replaces_null = target->auto_increment ||
							 (type != NULL && type->kind == COLUMN_TIMESTAMP && !target->nullable);
	encoder->policy = planned->unfit_values;
	encoder->planned_type = planned_type;
	encoder->has_default_type = strcmp(type_map(planned).spelling, planned->target_type) == 0;
	encoder->exact_collation = pstrdup(match->server->collation);
	check_column(match, position);
	if (encoder->put == NULL)
		return;
	set_match(match, column, target->collation);
	match->binding->has_plain_literals &= has_plain_literals(encoder);
}

static void
check_extra_columns(Match *match)
{
	ListCell *cell;

	foreach(cell, match->target->columns)
	{
		const TargetColumn *column = lfirst(cell);

		if (position_of(match, column->name) >= 0)
			continue;
		match->binding->has_extra_columns = true;
		if (!column->nullable && !column->has_default && !column->generated)
			refuse(match, ERRCODE_NOT_NULL_VIOLATION,
				   psprintf("At the target: %s", hint_allow_null(match->target, column)),
				   "column %s of target table %s is NOT NULL without a default, and table %s has "
				   "no column to fill it",
				   hint_name(column->name), match->table, match->shape->name);
	}
}

/* "`a`, `b`": the key at the target, with prefixes where an index needs them. */
static char *
key_list(const Match *match)
{
	StringInfoData list;

	initStringInfo(&list);
	for (int i = 0; i < match->shape->nkeys; i++)
	{
		int position = match->shape->keys[i];
		const ColumnType *type = match->binding->columns[position].encoder->type;

		appendStringInfo(&list, "%s%s%s", i > 0 ? ", " : "",
						 hint_name(match->columns[position]->name),
						 column_type_key_bytes(type) < 0 ? "(100)" : "");
	}
	return list.data;
}

static void
check_indexes(Match *match)
{
	Binding *binding = match->binding;
	bool served = false;
	ListCell *cell;

	foreach(cell, match->target->indexes)
	{
		const TargetIndex *index = lfirst(cell);

		if (enforces_key(match, index))
		{
			binding->key_is_unique = true;
			binding->key_is_primary |= is_primary(index);
		}
		if (index->columns != NIL &&
			is_key_position(match->shape, position_of(match, linitial(index->columns))))
			served = true;
		if (is_primary(index) && !index->whole_columns)
			refuse(
				match, ERRCODE_INVALID_TABLE_DEFINITION,
				psprintf("At the target: ALTER TABLE %s DROP PRIMARY KEY%s;", match->table,
						 binding->nkeys > 0 ? psprintf(", ADD INDEX (%s)", key_list(match)) : ""),
				"the primary key of target table %s has only a prefix of a column, so it takes "
				"different rows of table %s for equal",
				match->table, binding->name);
	}
	if (binding->nkeys > 0 && !served)
		problem_warning(
			&match->problems, binding->name,
			psprintf("At the target: ALTER TABLE %s ADD INDEX (%s);", match->table,
					 key_list(match)),
			"no index of target table %s serves the key of table %s, so each update and "
			"delete reads the whole table",
			match->table, binding->name);
}

static void
check_engine(Match *match)
{
	if (match->target->engine == NULL)
		refuse(match, ERRCODE_WRONG_OBJECT_TYPE,
			   psprintf("At the target: RENAME TABLE %s TO %s; Or name another target with "
						"cdc_bridge.add_table.",
						match->table, hint_name(hint_old_name(match->target->name, 1))),
			   "target %s of table %s is a view", match->table, match->shape->name);
	else if (!match->target->transactional)
		refuse(match, ERRCODE_FEATURE_NOT_SUPPORTED,
			   psprintf("At the target: ALTER TABLE %s ENGINE = InnoDB;", match->table),
			   "target table %s of table %s uses engine %s, which is not transactional",
			   match->table, match->shape->name, match->target->engine);
}

static Binding *
new_binding(const char *stream_name, const Shape *shape, const TargetTable *target)
{
	Binding *binding = palloc0(sizeof(Binding));
	ListCell *cell;

	binding->relid = shape->relid;
	binding->stream_name = pstrdup(stream_name);
	binding->name = pstrdup(shape->name);
	binding->sql_name = quoted_name(target->name);
	binding->target_name = binding->name_in_hints = pstrdup(target->name);
	binding->target_digest = inspect_digest(target);
	foreach(cell, target->related_tables)
		binding->related_tables = lappend(binding->related_tables, pstrdup(lfirst(cell)));
	binding->ncolumns = shape->ncolumns;
	binding->columns = palloc0(shape->ncolumns * sizeof(BoundColumn));
	binding->nkeys = shape->nkeys;
	binding->keys = palloc(shape->nkeys * sizeof(int));
	for (int i = 0; i < shape->nkeys; i++)
		binding->keys[i] = shape->keys[i];
	binding->has_plain_literals = true;
	binding->made_by_bridge =
		target->comment != NULL && starts_with(target->comment, TABLE_COMMENT_PREFIX);
	return binding;
}

static bool
keys_are_bound(const Binding *binding)
{
	for (int i = 0; i < binding->nkeys; i++)
	{
		const ValueEncoder *encoder = binding->columns[binding->keys[i]].encoder;

		if (encoder == NULL || encoder->put == NULL)
			return false;
	}
	return true;
}

Binding *
binding_create(const char *stream_name, const Shape *shape, const TargetTable *target,
			   const ServerInfo *server, List **problems)
{
	Match match = {.binding = new_binding(stream_name, shape, target),
				   .shape = shape,
				   .target = target,
				   .server = server,
				   .columns = find_columns(shape, target),
				   .table = hint_name(target->name)};
	ListCell *cell;

	check_engine(&match);
	if (target->engine != NULL)
	{
		for (int i = 0; i < shape->ncolumns; i++)
			bind_column(&match, i);
		check_extra_columns(&match);
		if (keys_are_bound(match.binding))
			check_indexes(&match);
		match.binding->has_constraints = has_constraints(&match);
	}
	*problems = list_concat(*problems, match.problems);
	foreach(cell, match.problems)
		if (((const Problem *) lfirst(cell))->is_error)
			return NULL;
	return match.binding;
}

bool
binding_target_is_plain(const Shape *shape, const TargetTable *target)
{
	Match match = {.shape = shape, .target = target, .columns = find_columns(shape, target)};
	ListCell *cell;

	foreach(cell, target->columns)
		if (position_of(&match, ((const TargetColumn *) lfirst(cell))->name) < 0)
			return false;
	return !has_constraints(&match);
}
