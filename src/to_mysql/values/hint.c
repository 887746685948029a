/*
 * hint.c
 *		The statements that get a stream past a column or a value that does not fit.
 *
 * A type is only proposed after the value has been encoded for it, so a hint that is followed
 * works.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "mysql/quote.h"
#include "to_mysql/values/encoder.h"
#include "to_mysql/values/hint.h"

#define MAX_KEY_BYTES 3072
#define MAX_CHARACTER_BYTES 4
#define SHORT_KEY_CHARACTERS 255

static char *
from_sql(const char *utf8)
{
	return text_from_utf8(utf8, (int) strlen(utf8));
}

char *
hint_name(const char *name)
{
	return from_sql(quoted_name(name));
}

char *
hint_type(const ColumnType *type, const char *collation)
{
	if (!column_type_has_collation(type))
		return type->spelling;
	return psprintf("%s CHARACTER SET utf8mb4 COLLATE %s", type->spelling, collation);
}

static char *
modify(const Binding *binding, int column, const ColumnType *type, bool nullable)
{
	const ValueEncoder *encoder = binding->columns[column].encoder;
	const char *name = from_sql(binding->columns[column].sql_name);
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfo(&sql, "ALTER TABLE %s ", from_sql(binding->sql_name));
	if (encoder->unconvertible)
		appendStringInfo(&sql, "DROP COLUMN %s, ADD COLUMN ", name);
	else
		appendStringInfoString(&sql, "MODIFY ");
	appendStringInfo(&sql, "%s %s", name, hint_type(type, encoder->exact_collation));
	appendStringInfoString(&sql, nullable ? " NULL" : " NOT NULL");
	if (encoder->auto_increment && type->kind == COLUMN_INTEGER && !nullable)
		appendStringInfoString(&sql, " AUTO_INCREMENT");
	appendStringInfoChar(&sql, ';');
	return sql.data;
}

char *
hint_modify(const Binding *binding, int column, const ColumnType *type)
{
	return modify(binding, column, type, binding->columns[column].encoder->nullable);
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

/* The first of the usual types that holds the value; NULL if none does. */
static const ColumnType *
wider_type(const Binding *binding, int column, Datum value)
{
	const ValueEncoder *encoder = binding->columns[column].encoder;
	bool as_text = encoder->source.kind != SOURCE_BYTEA;
	List *candidates = NIL;
	ListCell *cell;

	if (encoder->charset != CHARSET_UTF8MB4)
		candidates = lappend(candidates, encoder->type->spelling);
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

	foreach(cell, candidates)
	{
		const ColumnType *type = column_type_parse(lfirst(cell));

		if (type != NULL && holds(encoder, type, value))
			return type;
	}
	return NULL;
}

/* Whether MySQL's own conversion of the stored values gives what the encoder would write. */
static bool
converts_exactly(const ColumnType *from, const ColumnType *to)
{
	if (column_type_has_collation(from))
		return column_type_has_collation(to);
	return from->kind == to->kind && from->kind != COLUMN_BINARY;
}

static char *
widen(const Binding *binding, int column, const ColumnType *type)
{
	const ValueEncoder *encoder = binding->columns[column].encoder;

	if (binding->made_by_bridge)
		return then_start(binding, hint_set_column(binding, column, "target_type", type->spelling));
	return at_target(binding, hint_modify(binding, column, type),
					 converts_exactly(encoder->type, type) ? ""
														   : table_call(binding, "resync", ""));
}

char *
hint_for_unfit(const Binding *binding, int column, const Datum *value, bool has_nearest)
{
	const ValueEncoder *encoder = binding->columns[column].encoder;
	const ColumnType *type;
	char *substitute;

	if (value == NULL)
		return at_target(binding, modify(binding, column, encoder->type, true), "");
	type = wider_type(binding, column, *value);
	if (encoder->identifies)
		return type ? widen(binding, column, type)
					: then_start(binding, table_call(binding, "remove_table", ""));

	substitute = hint_set_column(binding, column, "unfit_values", has_nearest ? "nearest" : "null");
	if (type == NULL)
		return then_start(binding, substitute);
	if (!has_nearest && !encoder->nullable && !binding->made_by_bridge)
		return widen(binding, column, type);
	return psprintf("%s -- or, to store %s, set_column with unfit_values => '%s'",
					widen(binding, column, type), has_nearest ? "the nearest value" : "NULL",
					has_nearest ? "nearest" : "null");
}
