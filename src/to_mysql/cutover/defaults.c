/*
 * defaults.c
 *		Plans AUTO_INCREMENT and the columns' defaults.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/table.h"
#include "access/tableam.h"
#include "catalog/pg_type.h"
#include "commands/sequence.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"
#include "utils/snapmgr.h"

#include "core/attempt.h"
#include "core/query.h"
#include "core/user_code.h"
#include "mysql/column_type.h"
#include "mysql/quote.h"
#include "to_mysql/cutover/plan.h"
#include "to_mysql/schema/ddl.h"
#include "to_mysql/values/encode.h"

/* MySQL's UUID() is made of the time and the host, so it can be guessed. */
#define RANDOM_UUID                                                                                \
	"(LOWER(CONCAT(HEX(RANDOM_BYTES(4)), '-', HEX(RANDOM_BYTES(2)), '-4',"                         \
	" SUBSTR(HEX(RANDOM_BYTES(2)), 2), '-', HEX(8 + (ASCII(RANDOM_BYTES(1)) & 3)),"                \
	" SUBSTR(HEX(RANDOM_BYTES(2)), 2), '-', HEX(RANDOM_BYTES(6)))))"

typedef enum Meaning
{
	MEANS_OTHER,
	MEANS_NOW,
	MEANS_LOCAL_NOW,
	MEANS_UTC_NOW,
	MEANS_UUID
} Meaning;

/* As the server prints them. */
static const struct
{
	const char *text;
	Meaning meaning;
} known_defaults[] = {
	{"now()", MEANS_NOW},
	{"CURRENT_TIMESTAMP", MEANS_NOW},
	{"CURRENT_TIMESTAMP(6)", MEANS_NOW},
	{"transaction_timestamp()", MEANS_NOW},
	{"statement_timestamp()", MEANS_NOW},
	{"clock_timestamp()", MEANS_NOW},
	{"LOCALTIMESTAMP", MEANS_LOCAL_NOW},
	{"LOCALTIME", MEANS_LOCAL_NOW},
	{"CURRENT_DATE", MEANS_LOCAL_NOW},
	{"timezone('utc'::text, now())", MEANS_UTC_NOW},
	{"(now() AT TIME ZONE 'utc'::text)", MEANS_UTC_NOW},
	{"(CURRENT_TIMESTAMP AT TIME ZONE 'utc'::text)", MEANS_UTC_NOW},
	{"gen_random_uuid()", MEANS_UUID},
	{"(gen_random_uuid())::text", MEANS_UUID},
	{"public.gen_random_uuid()", MEANS_UUID},
	{"public.uuid_generate_v4()", MEANS_UUID},
	{"uuidv4()", MEANS_UUID},
};

typedef struct Column
{
	const ShapeColumn *source;
	const TargetColumn *target;
	const ColumnType *type; /* at the target; NULL if we do not know it */
	const char *object;
	Node *expression; /* its default, or NULL */
	const char *text; /* the same, for people */
	Oid sequence; /* if the default is just that sequence's next value */
} Column;

static Meaning
meaning_of(const char *text)
{
	for (size_t i = 0; i < lengthof(known_defaults); i++)
		if (pg_strcasecmp(known_defaults[i].text, text) == 0)
			return known_defaults[i].meaning;
	return MEANS_OTHER;
}

static const char *
translate_clock(const Column *column, Meaning meaning)
{
	bool zoned = column->source->type == TIMESTAMPTZOID;
	bool utc = meaning == MEANS_UTC_NOW || zoned;

	/* These would depend on the time zone of the session at PostgreSQL. */
	if (zoned && meaning != MEANS_NOW)
		return NULL;
	if (column->type->kind == COLUMN_DATE)
		return utc ? "(UTC_DATE())" : "(CURRENT_DATE())";
	if (column->type->kind == COLUMN_TIME)
		return psprintf(utc ? "(UTC_TIME(%d))" : "(CURRENT_TIME(%d))", column->type->scale);
	if (strcmp(column->text, "CURRENT_DATE") == 0)
		return NULL;
	if (column->type->kind == COLUMN_DATETIME && utc)
		return psprintf("(UTC_TIMESTAMP(%d))", column->type->scale);
	if (column->type->kind == COLUMN_DATETIME || column->type->kind == COLUMN_TIMESTAMP)
		return psprintf("CURRENT_TIMESTAMP(%d)", column->type->scale);
	return NULL;
}

static void
fold(void *expression)
{
	*(Node **) expression = eval_const_expressions(NULL, *(Node **) expression);
}

static void *
fold_without_user_code(void *expression)
{
	user_code_forbid(fold, &expression);
	return expression;
}

/* MySQL prints an expression and parses it again, which its quotes and backslashes do not survive.
 */
static const char *
as_expression(const char *literal)
{
	const char *start = strchr(literal, '\'');
	const char *end = strrchr(literal, '\'');
	StringInfoData hex;

	if (start == NULL || strpbrk(start + 1, "'\\\n\r\032") == end)
		return psprintf("(%s)", literal);
	initStringInfo(&hex);
	for (const char *next = start + 1; next < end; next += *next == '\'' ? 2 : 1)
		appendStringInfo(&hex, "%02x", (unsigned char) *next);
	return psprintf(start > literal ? "(X'%s')" : "(CONVERT(X'%s' USING utf8mb4))", hex.data);
}

static const char *
translate_constant(const Column *column)
{
	Node *folded = column->expression;
	List *problems = NIL;
	const char *literal;

	while (IsA(folded, CoerceToDomain))
		folded = (Node *) ((CoerceToDomain *) folded)->arg;

	/* A default that needs a user's function, or that fails, does not translate. */
	folded = attempt(fold_without_user_code, folded, column->object, &problems);
	if (folded == NULL || !IsA(folded, Const) ||
		getBaseType(exprType(folded)) != column->source->type)
		return NULL;
	if (((Const *) folded)->constisnull)
		return column->target->nullable ? "NULL" : NULL;
	literal = encode_planned(column->source, ((Const *) folded)->constvalue);
	if (literal == NULL || column_type_key_bytes(column->type) >= 0)
		return literal;
	return as_expression(literal);
}

/* What follows DEFAULT at the target, or NULL. */
static const char *
translate_default(const Column *column)
{
	Meaning meaning = meaning_of(column->text);

	if (column->type == NULL)
		return NULL;
	if (meaning == MEANS_OTHER)
		return translate_constant(column);
	if (meaning != MEANS_UUID)
		return translate_clock(column, meaning);
	return column_type_has_collation(column->type) || column->type->kind == COLUMN_UUID
			   ? RANDOM_UUID
			   : NULL;
}

/* ALTER COLUMN would do less: MySQL then refuses a TEXT default, and forgets that NULL is one. */
static char *
modify_clause(const TargetColumn *column, const char *ending)
{
	bool collated = column->collation != NULL && strcmp(column->type, "json") != 0;

	return psprintf("MODIFY %s %s%s%s %s%s", quoted_name(column->name), ddl_fragment(column->type),
					collated ? " COLLATE " : "", collated ? column->collation : "",
					column->nullable ? "NULL" : "NOT NULL", ending);
}

static void
plan_default(Plan *plan, PlannedTable *table, const Column *column, const char *reason)
{
	const char *value = column->expression && reason == NULL ? translate_default(column) : NULL;

	if (value != NULL)
	{
		plan_step(plan, table, PHASE_OPEN, column->object,
				  modify_clause(column->target, psprintf(" DEFAULT %s", value)));
		return;
	}
	if (column->expression != NULL)
		plan_omit(plan, column->object,
				  psprintf("%s: %s", reason ? reason : "it does not translate", column->text));

	/* Such a default filled the old rows when the bridge added the column. */
	if (table->is_ours && column->target->has_default)
		plan_step(plan, table, PHASE_OPEN, column->object, modify_clause(column->target, ""));
}

static bool
leads_an_index(const TargetTable *table, const TargetColumn *column)
{
	ListCell *cell;

	foreach(cell, table->indexes)
	{
		const TargetIndex *index = lfirst(cell);

		if (!keys_is_helper(index) && index->columns != NIL &&
			strcmp(linitial(index->columns), column->name) == 0)
			return true;
	}
	return false;
}

/* A query would find the sequence by its name, which its owner can give to a view at any moment. */
static bool
read_sequence_tuple(Oid sequence, int64 *last_value, bool *is_called)
{
	Relation relation = try_relation_open(sequence, AccessShareLock);
	bool found = false;

	if (relation == NULL)
		return false;
	if (relation->rd_rel->relkind == RELKIND_SEQUENCE && !RELATION_IS_OTHER_TEMP(relation))
	{
		Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
		TableScanDesc scan = table_beginscan(relation, snapshot, 0, NULL);
		TupleTableSlot *slot = table_slot_create(relation, NULL);

		found = table_scan_getnextslot(scan, ForwardScanDirection, slot);
		if (found)
		{
			slot_getallattrs(slot);
			*last_value = DatumGetInt64(slot->tts_values[SEQ_COL_LASTVAL - 1]);
			*is_called = DatumGetBool(slot->tts_values[SEQ_COL_CALLED - 1]);
		}
		ExecDropSingleTupleTableSlot(slot);
		table_endscan(scan);
		UnregisterSnapshot(snapshot);
	}
	relation_close(relation, NoLock);
	return found;
}

/* NULL if the relation is no sequence. */
static JsonbContainer *
read_sequence(Oid sequence)
{
	int64 last_value = 0;
	bool is_called = false;

	if (!read_sequence_tuple(sequence, &last_value, &is_called))
		return NULL;
	return catalog_first(catalog_query_with(
		CATALOG_LATEST,
		"SELECT greatest($2::numeric + $3::int * seqincrement, 1)::text AS next,"
		" seqincrement AS increment,"
		" (SELECT count(*) > 1 FROM pg_depend d JOIN pg_attrdef a ON a.oid = d.objid"
		" JOIN pg_class c ON c.oid = a.adrelid AND NOT c.relispartition"
		" WHERE d.classid = 'pg_attrdef'::regclass AND d.refclassid = 'pg_class'::regclass"
		" AND d.refobjid = seqrelid) AS is_shared"
		" FROM pg_sequence WHERE seqrelid = $1::oid",
		catalog_int(sequence), catalog_int(last_value), catalog_int(is_called)));
}

/* Returns why it cannot, or NULL.  InnoDB itself raises the counter above the largest value. */
static const char *
plan_auto_increment(Plan *plan, PlannedTable *table, const Column *column)
{
	JsonbContainer *sequence = read_sequence(column->sequence);
	const char *clause;

	if (sequence == NULL)
		return "it names no sequence";
	if (column->type == NULL || column->type->kind != COLUMN_INTEGER || column->target->nullable)
		return "AUTO_INCREMENT needs an integer column that is NOT NULL";
	if (json_get_int(sequence, "increment") < 0)
		return "AUTO_INCREMENT cannot count down";
	clause = psprintf("AUTO_INCREMENT = %s", json_get_string(sequence, "next"));
	if (!column->target->auto_increment)
		clause = psprintf("%s, %s", modify_clause(column->target, " AUTO_INCREMENT"), clause);
	if (!leads_an_index(table->target, column->target))
		clause = psprintf("ADD INDEX (%s), %s", quoted_name(column->target->name), clause);
	plan_step(plan, table, PHASE_OPEN, column->object, clause);
	if (json_get_int(sequence, "increment") != 1)
		plan_omit(plan, column->object, "the sequence's increment: AUTO_INCREMENT counts by one");
	if (json_get_bool(sequence, "is_shared"))
		plan_omit(plan, column->object, "the sharing of its sequence: each table counts by itself");
	return NULL;
}

static Oid
sequence_of(Node *expression)
{
	const FuncExpr *call = (FuncExpr *) expression;
	const Const *argument;

	if (IsA(expression, NextValueExpr))
		return ((NextValueExpr *) expression)->seqid;
	if (!IsA(expression, FuncExpr) || call->funcid != F_NEXTVAL)
		return InvalidOid;
	argument = linitial(call->args);
	return IsA(argument, Const) && !argument->constisnull ? DatumGetObjectId(argument->constvalue)
														  : InvalidOid;
}

static Column
read_column(const PlannedTable *table, Relation relation, const ShapeColumn *source)
{
	Column column = {.source = source,
					 .target = target_column(table->target, source->target_name),
					 .object = plan_object(table, "default for column", source->name)};

	if (column.target == NULL || source->attnum > RelationGetNumberOfAttributes(relation) ||
		TupleDescAttr(RelationGetDescr(relation), source->attnum - 1)->attisdropped)
		return (Column){0};
	column.type = column_type_parse(column.target->type);
	if (!TupleDescAttr(RelationGetDescr(relation), source->attnum - 1)->attgenerated)
		column.expression = build_column_default(relation, source->attnum);
	if (column.expression != NULL)
	{
		Node *bare = strip_implicit_coercions(column.expression);

		column.sequence = sequence_of(bare);
		column.text = deparse_expression(bare, NIL, false, false);
	}
	return column;
}

void
plan_defaults(Plan *plan, PlannedTable *table)
{
	const Shape *shape = table->shape;
	Relation relation = table_open(shape->relid, NoLock);
	int first = shape->nkeys > 0 ? shape->keys[0] : 0;
	bool counts = false;

	/* The key's column comes first, to be the one that counts. */
	for (int i = 0; i < shape->ncolumns; i++)
	{
		Column column =
			read_column(table, relation, &shape->columns[(first + i) % shape->ncolumns]);
		const char *reason = NULL;

		if (column.target == NULL)
			continue;
		if (OidIsValid(column.sequence))
		{
			reason = counts ? "a MySQL table has only one AUTO_INCREMENT column"
							: plan_auto_increment(plan, table, &column);
			counts |= reason == NULL;
		}
		if (!OidIsValid(column.sequence) || reason != NULL)
			plan_default(plan, table, &column, reason);
		if (column.target->nullable &&
			TupleDescAttr(RelationGetDescr(relation), column.source->attnum - 1)->attnotnull)
			plan_omit(plan, plan_object(table, "column", column.source->name),
					  "NOT NULL: the target's column allows NULL");
	}
	table_close(relation, NoLock);
}
