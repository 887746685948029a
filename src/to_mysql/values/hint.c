/*
 * hint.c
 *		The statements that get a stream past a column or a value that does not fit.
 *
 * A type is only proposed after the value has been encoded for it, so a hint that is followed
 * works.  No hint loses what the target holds: a column keeps its attributes, and its type only
 * widens unless a fresh copy follows.  A number stays a number, since text would sort differently.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/builtins.h"

#include "core/text.h"
#include "mysql/quote.h"
#include "mysql/show_create.h"
#include "to_mysql/schema/key_parts.h"
#include "to_mysql/schema/type_map.h"
#include "to_mysql/values/encoder.h"
#include "to_mysql/values/hint.h"

#define MAX_DECIMAL_SCALE 30
#define OLD_NAME_STEM 56
#define MAX_CHARACTER_BYTES 4
#define SHORT_KEY_CHARACTERS 255

char *
hint_name(const char *name)
{
	return string_from_utf8(quoted_name(name));
}

char *
hint_type(const ColumnType *type, const char *collation)
{
	if (!column_type_has_collation(type))
		return type->spelling;
	return psprintf("%s CHARACTER SET utf8mb4 COLLATE %s", type->spelling, collation);
}

char *
hint_old_name(const char *name, int number)
{
	return psprintf("%.*s_old%s", pg_mbcliplen(name, (int) strlen(name), OLD_NAME_STEM), name,
					number > 1 ? psprintf("%d", number) : "");
}

static char *
modify(const Binding *binding, int column, const ColumnType *type, bool nullable)
{
	const BoundColumn *bound = &binding->columns[column];
	const ValueEncoder *encoder = bound->encoder;
	bool keeps_collation =
		type == NULL || (bound->target.collation != NULL && encoder->charset == CHARSET_UTF8MB4 &&
						 !encoder->identifies);

	return psprintf("ALTER TABLE %s MODIFY %s %s;", hint_name(binding->name_in_hints),
					hint_name(bound->target.name),
					column_redefinition(&bound->target, type,
										keeps_collation ? NULL : encoder->exact_collation,
										nullable));
}

/* The TEXT types count bytes, of which the same characters may take more in utf8mb4. */
static const ColumnType *
type_in_utf8mb4(const ValueEncoder *encoder)
{
	if (encoder->type->kind == COLUMN_TEXT &&
		(encoder->charset == CHARSET_LATIN1 || encoder->charset == CHARSET_OTHER))
		return column_type_parse(type_map_text(encoder->type->length));
	return encoder->type;
}

char *
hint_exact_collation(const Binding *binding, int column)
{
	const ValueEncoder *encoder = binding->columns[column].encoder;

	return modify(binding, column, type_in_utf8mb4(encoder), encoder->nullable);
}

/* "ALTER TABLE t ", with clauses that drop the indexes which allow the column no NULL. */
static char *
alter_for_null(const TargetTable *target, const TargetColumn *column)
{
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	appendStringInfo(&sql, "ALTER TABLE %s ", hint_name(target->name));
	foreach(cell, target->indexes)
	{
		const TargetIndex *index = lfirst(cell);
		bool is_spatial = !index->is_plain && column->collation == NULL;

		if ((is_spatial || strcmp(index->name, "PRIMARY") == 0) &&
			lists_text(index->columns, column->name))
			appendStringInfo(&sql, "DROP INDEX %s, ", hint_name(index->name));
	}
	return sql.data;
}

char *
hint_allow_null(const TargetTable *target, const TargetColumn *column)
{
	return psprintf("%sMODIFY %s %s;", alter_for_null(target, column), hint_name(column->name),
					column_redefinition(column, NULL, NULL, true));
}

/* The planned type, unless that is the user's own choice and the very fault. */
static const ColumnType *
fitting_type(const ValueEncoder *encoder)
{
	const ColumnType *planned = encoder->planned_type;

	if (planned != NULL && encoder_create(encoder->source.type, planned, encoder->flavor)->put &&
		(!encoder->identifies || column_type_key_bytes(planned) >= 0))
		return planned;
	return column_type_parse(encoder->identifies ? "VARCHAR(255)" : "LONGTEXT");
}

char *
hint_replace_column(const Binding *binding, int column, const TargetTable *target)
{
	const ValueEncoder *encoder = binding->columns[column].encoder;
	const TargetColumn *old = &binding->columns[column].target;
	const char *name = hint_name(old->name);
	const char *old_name;
	const char *set_aside;
	int number = 1;

	do
		old_name = hint_old_name(old->name, number++);
	while (target_column(target, old_name) != NULL);
	if (old->generated || old->nullable)
		set_aside = psprintf("ALTER TABLE %s RENAME COLUMN %s TO %s", hint_name(target->name), name,
							 hint_name(old_name));
	else
		set_aside = psprintf("%sCHANGE COLUMN %s %s %s", alter_for_null(target, old), name,
							 hint_name(old_name), column_redefinition(old, NULL, NULL, true));
	return psprintf("%s, ADD COLUMN %s %s NULL%s;", set_aside, name,
					hint_type(fitting_type(encoder), encoder->exact_collation),
					binding->columns[column].in_key && binding->nkeys == 1 ? " UNIQUE" : "");
}

/* A call whose first arguments are the stream and the table. */
static char *
table_call(const Binding *binding, const char *function, const char *more)
{
	return psprintf("SELECT cdc_bridge.%s(%s, %s%s);", function,
					quote_literal_cstr(binding->stream_name), quote_literal_cstr(binding->name),
					more);
}

char *
hint_set_column(const Binding *binding, int column, const char *argument, const char *value)
{
	return table_call(binding, "set_column",
					  psprintf(", %s, %s => %s", quote_literal_cstr(binding->columns[column].name),
							   argument, quote_literal_cstr(value)));
}

static char *
then_start(const Binding *binding, const char *statements)
{
	return psprintf("%s%sSELECT cdc_bridge.start_stream(%s);", statements, *statements ? " " : "",
					quote_literal_cstr(binding->stream_name));
}

static char *
at_target(const Binding *binding, const char *alter, const char *statements)
{
	return psprintf("At the target: %s Then here: %s", alter, then_start(binding, statements));
}

static bool
holds(const ValueEncoder *current, const ColumnType *type, Datum value)
{
	ValueEncoder *encoder = encoder_create(current->source.type, type, current->flavor);
	StringInfoData literal;
	bool fits;

	encoder->identifies = current->identifies;
	initStringInfo(&literal);
	fits = encoder->put != NULL && encoder->put(encoder, value, &literal) == NULL;
	pfree(literal.data);
	return fits;
}

/* What the other columns of the key leave for this one. */
static int
key_room(const Binding *binding, int column)
{
	int room = MAX_KEY_BYTES;

	for (int i = 0; i < binding->ncolumns; i++)
		if (i != column && binding->columns[i].encoder->identifies)
			room -= Max(column_type_key_bytes(binding->columns[i].encoder->type), 0);
	return Max(room, 0);
}

static bool
is_number(const ValueEncoder *encoder)
{
	return encoder->source.kind <= SOURCE_MONEY &&
		   (encoder->type->kind <= COLUMN_BIT || encoder->type->kind == COLUMN_YEAR);
}

/* Whether the type is of the same sort as the column's, but would cut some of its values. */
static bool
narrows(const ColumnType *from, const ColumnType *to)
{
	bool same_sort = from->kind == to->kind ||
					 (from->kind <= COLUMN_DECIMAL && to->kind <= COLUMN_DOUBLE) ||
					 (column_type_has_collation(from) && column_type_has_collation(to));

	return same_sort && !column_type_contains(to, from);
}

/* The first candidate that holds the value and suits the column; NULL if none does. */
static const ColumnType *
first_holding(const BoundColumn *column, List *candidates, Datum value, bool may_narrow)
{
	const ValueEncoder *encoder = column->encoder;
	ListCell *cell;

	foreach(cell, candidates)
	{
		const ColumnType *type = column_type_parse(lfirst(cell));

		if (type != NULL && (may_narrow || !narrows(encoder->type, type)) &&
			(encoder->identifies || column_keeps_attributes(&column->target, type)) &&
			holds(encoder, type, value))
			return type;
	}
	return NULL;
}

/*
 * Only a table of ours is offered a type that trades one kind of digits for another: it is copied
 * afresh, and a value that no longer fits stops that copy.  It is offered once, or two such values
 * would send the user back and forth.
 */
static const ColumnType *
wider_number(const Binding *binding, int column, Datum value)
{
	const BoundColumn *bound = &binding->columns[column];
	const ColumnType *planned = bound->encoder->planned_type;
	List *candidates = NIL;
	const ColumnType *type;

	if (planned != NULL && planned->kind <= COLUMN_DOUBLE)
		candidates = lappend(candidates, planned->spelling);
	candidates = lappend(candidates, "BIGINT");
	candidates = lappend(candidates, "BIGINT UNSIGNED");
	for (int scale = 0; scale <= MAX_DECIMAL_SCALE; scale += 10)
		candidates = lappend(candidates, psprintf("DECIMAL(65,%d)", scale));
	if (bound->encoder->type->kind > COLUMN_DECIMAL)
		candidates = list_make2(linitial(candidates), "DOUBLE");
	type = first_holding(bound, candidates, value, false);
	if (type != NULL || !binding->made_by_bridge || !bound->encoder->has_default_type)
		return type;
	return first_holding(bound, list_make3("DECIMAL(65,20)", "DECIMAL(65,10)", "DOUBLE"), value,
						 true);
}

/* The planned type, or else text or bytes. */
static const ColumnType *
wider_type(const Binding *binding, int column, Datum value)
{
	const ValueEncoder *encoder = binding->columns[column].encoder;
	bool as_text = encoder->source.kind != SOURCE_BYTEA;
	List *candidates = NIL;

	if (encoder->charset != CHARSET_UTF8MB4)
		candidates = lappend(candidates, type_in_utf8mb4(encoder)->spelling);
	if (encoder->planned_type != NULL &&
		(!encoder->identifies || column_type_key_bytes(encoder->planned_type) >= 0))
		candidates = lappend(candidates, encoder->planned_type->spelling);
	if (encoder->identifies)
	{
		int room = key_room(binding, column);
		int characters = room / MAX_CHARACTER_BYTES;

		if (encoder->source.kind < SOURCE_BYTEA)
			candidates =
				lappend(candidates, psprintf("VARCHAR(%d)", Min(characters, SHORT_KEY_CHARACTERS)));
		if (as_text)
			candidates = lappend(candidates, psprintf("VARCHAR(%d)", characters));
		candidates = lappend(candidates, psprintf("VARBINARY(%d)", room));
	}
	else
		candidates = lappend(as_text ? lappend(candidates, "LONGTEXT") : candidates, "LONGBLOB");
	return first_holding(&binding->columns[column], candidates, value, false);
}

static char *
widen(const Binding *binding, int column, const ColumnType *type)
{
	const ValueEncoder *encoder = binding->columns[column].encoder;

	/* If the planned type would do, someone has altered the column, and no rule would undo that. */
	if (binding->made_by_bridge && strcmp(type->spelling, encoder->planned_type->spelling) != 0)
		return then_start(binding, hint_set_column(binding, column, "target_type", type->spelling));
	return at_target(binding, modify(binding, column, type, encoder->nullable),
					 column_type_contains(type, encoder->type) ? ""
															   : table_call(binding, "resync", ""));
}

/* text_type, which may be NULL, is one that would hold the value as its text. */
static char *
substitute(const Binding *binding, int column, bool has_nearest, const ColumnType *text_type)
{
	const char *call =
		hint_set_column(binding, column, "unfit_values", has_nearest ? "nearest" : "null");
	bool lacks_null =
		!has_nearest && !binding->columns[column].encoder->nullable && !binding->made_by_bridge;

	return psprintf("%s -- this stores %s, and the value itself goes to rejected_rows%s",
					lacks_null ? at_target(binding, modify(binding, column, NULL, true), call)
							   : then_start(binding, call),
					has_nearest ? "the nearest value" : "NULL",
					text_type != NULL
						? psprintf(".  Type %s would hold it, but MySQL would then sort and "
								   "compare the column as text",
								   text_type->spelling)
						: "");
}

char *
hint_for_unfit(const Binding *binding, int column, const Datum *value, bool has_nearest)
{
	const ValueEncoder *encoder = binding->columns[column].encoder;
	const ColumnType *type;

	if (value == NULL)
		return at_target(binding, modify(binding, column, NULL, true), "");
	type = is_number(encoder) ? wider_number(binding, column, *value) : NULL;
	if (type == NULL && is_number(encoder) && !encoder->identifies)
		return substitute(binding, column, has_nearest, wider_type(binding, column, *value));
	if (type == NULL)
		type = wider_type(binding, column, *value);
	if (encoder->identifies)
		return type ? widen(binding, column, type)
					: then_start(binding, table_call(binding, "remove_table", ""));
	if (type == NULL)
		return substitute(binding, column, has_nearest, NULL);
	if (!has_nearest && !encoder->nullable && !binding->made_by_bridge)
		return widen(binding, column, type);
	return psprintf("%s -- or, to store %s, set_column with unfit_values => '%s'",
					widen(binding, column, type), has_nearest ? "the nearest value" : "NULL",
					has_nearest ? "nearest" : "null");
}
