/*
 * names.c
 *		Names a table at the target, and refuses the names that MySQL would.
 *
 * A name is never shortened or altered to fit: applications are written against these names, so the
 * user chooses.
 */
#include "postgres.h"

#include "common/unicode_norm.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"

#include "core/utf8.h"
#include "to_mysql/schema/draft.h"

#define MAX_NAME_CHARACTERS 64
#define MAX_FILE_STEM_BYTES 250
#define ESCAPED_CHARACTER_BYTES 5
#define RESERVED_PREFIX "_cdc_bridge_"

typedef struct FoldedName
{
	char *folded;
	const ShapeColumn *column;
} FoldedName;

/* Zero-terminated; NULL if the name has no UTF-8 form. */
static pg_wchar *
code_points(const char *name)
{
	int length;
	const char *utf8 = text_to_utf8(name, (int) strlen(name), &length);
	pg_wchar *points;

	if (utf8 == NULL)
		return NULL;
	points = palloc((length + 1) * sizeof(pg_wchar));
	pg_encoding_mb2wchar_with_len(PG_UTF8, utf8, points, length);
	return points;
}

/* What is wrong with it as any kind of name, or NULL. */
static const char *
name_fault(const pg_wchar *points)
{
	size_t length = points != NULL ? pg_wchar_strlen(points) : 0;

	if (points == NULL)
		return "has no UTF-8 form";
	if (length == 0)
		return "is empty";
	if (length > MAX_NAME_CHARACTERS)
		return "is longer than MySQL's 64 characters";
	if (points[length - 1] == ' ' || (points[length - 1] >= '\t' && points[length - 1] <= '\r'))
		return "ends in a space, which MySQL refuses";
	for (size_t i = 0; i < length; i++)
		if (points[i] > 0xFFFF)
			return "has a character that MySQL refuses in names";
	return NULL;
}

static bool
starts_with(const char *name, const char *prefix)
{
	return pg_strncasecmp(name, prefix, strlen(prefix)) == 0;
}

static const char *
table_name_fault(const char *name)
{
	const pg_wchar *points = code_points(name);
	const char *fault = name_fault(points);
	int file_bytes = 0;

	if (fault != NULL)
		return fault;
	if (starts_with(name, RESERVED_PREFIX) || starts_with(name, "#mysql50#"))
		return "has a reserved prefix";
	for (; *points != 0; points++)
		file_bytes += *points < 128 && (isalnum((int) *points) || *points == '_')
						  ? 1
						  : ESCAPED_CHARACTER_BYTES;
	return file_bytes > MAX_FILE_STEM_BYTES ? "is too long for the name of MySQL's file" : NULL;
}

static const char *
column_name_fault(const char *name)
{
	static const char *const reserved[] = {"DB_ROW_ID", "DB_TRX_ID", "DB_ROLL_PTR", "FTS_DOC_ID"};

	for (size_t i = 0; i < lengthof(reserved); i++)
		if (pg_strcasecmp(name, reserved[i]) == 0)
			return "is reserved by InnoDB";
	return name_fault(code_points(name));
}

/* Lower case for the Latin, Greek and Cyrillic letters that remain once accents are split off. */
static pg_wchar
fold_letter(pg_wchar point)
{
	if ((point >= 'A' && point <= 'Z') || (point >= 0xC0 && point <= 0xDE && point != 0xD7) ||
		(point >= 0x391 && point <= 0x3A9) || (point >= 0x410 && point <= 0x42F))
		return point + 0x20;
	if (point >= 0x400 && point <= 0x40F)
		return point + 0x50;
	if (point == 0x110 || point == 0x141 || point == 0x152)
		return point + 1;
	return point;
}

/* Equal for the names that MySQL takes for one: it ignores case, but not accents. */
static char *
fold_name(const char *name)
{
	const pg_wchar *points = unicode_normalize(UNICODE_NFD, code_points(name));
	unsigned char *folded = palloc0(pg_wchar_strlen(points) * MAX_MULTIBYTE_CHAR_LEN + 1);
	unsigned char *end = folded;

	for (; *points != 0; points++)
		end += pg_utf_mblen(unicode_to_utf8(fold_letter(*points), end));
	return (char *) folded;
}

bool
shape_has_target_name(const Shape *shape, const char *name)
{
	const char *folded = fold_name(name);

	for (int i = 0; i < shape->ncolumns; i++)
		if (strcmp(fold_name(shape->columns[i].target_name), folded) == 0)
			return true;
	return false;
}

static int
compare_folded(const void *a, const void *b)
{
	const FoldedName *left = a;
	const FoldedName *right = b;
	int order = strcmp(left->folded, right->folded);

	return order != 0 ? order : left->column->attnum - right->column->attnum;
}

static char *
rename_hint(const Draft *draft, const ShapeColumn *column)
{
	return draft_set_column_hint(draft, column->name, "target_name => 'another_name'");
}

static void
check_column_names(Draft *draft)
{
	FoldedName *names = palloc(draft->shape->ncolumns * sizeof(FoldedName));
	int count = 0;

	for (int i = 0; i < draft->shape->ncolumns; i++)
	{
		const ShapeColumn *column = &draft->shape->columns[i];
		const char *fault = column_name_fault(column->target_name);

		if (fault != NULL)
			draft_refuse(draft, ERRCODE_INVALID_NAME, rename_hint(draft, column),
						 "column name \"%s\" %s", column->target_name, fault);
		else
			names[count++] = (FoldedName){fold_name(column->target_name), column};
	}
	qsort(names, count, sizeof(FoldedName), compare_folded);
	for (int i = 1; i < count; i++)
		if (strcmp(names[i - 1].folded, names[i].folded) == 0)
			draft_refuse(draft, ERRCODE_DUPLICATE_COLUMN, rename_hint(draft, names[i].column),
						 "columns \"%s\" and \"%s\" would have the same name in MySQL",
						 names[i - 1].column->name, names[i].column->name);
}

void
draft_names(Draft *draft)
{
	const CatalogTable *table = draft->table;
	const TableRule *rule = config_table_rule(draft->config, table->relid);
	Shape *shape = draft->shape;
	const char *fault;

	if (rule != NULL && rule->target != NULL)
		shape->target_name = pstrdup(rule->target);
	else if (strcmp(table->schema, "public") == 0)
		shape->target_name = table->name;
	else
		shape->target_name = psprintf("%s_%s", table->schema, table->name);
	fault = table_name_fault(shape->target_name);
	if (fault != NULL)
		draft_refuse(
			draft, ERRCODE_INVALID_NAME,
			shape_rule_hint(draft->config, "add_table", shape->name, "target => 'another_name'"),
			"target name \"%s\" %s", shape->target_name, fault);
	check_column_names(draft);
}
