/*
 * target_table.c
 *		Compares and copies what inspect.c has read.
 */
#include "postgres.h"

#include "common/hashfn.h"

#include "core/sorted_list.h"
#include "core/text.h"
#include "mysql/inspect.h"

static uint64
digest_text(uint64 digest, const char *text)
{
	if (text == NULL)
		text = "";
	return hash_bytes_extended((const unsigned char *) text, (int) strlen(text) + 1, digest);
}

uint64
inspect_digest(const TargetTable *table)
{
	uint64 digest = table->has_triggers | table->has_foreign_keys << 1 | table->is_versioned << 2;
	ListCell *cell;
	ListCell *name;

	digest = digest_text(digest_text(digest, table->engine), table->comment);
	foreach(cell, table->columns)
	{
		const TargetColumn *column = lfirst(cell);

		digest += column->nullable | column->has_default << 1 | column->auto_increment << 2 |
				  column->generated << 3;
		digest = digest_text(digest_text(digest, column->name), column->type);
		digest = digest_text(digest, column->collation);
	}
	foreach(cell, table->indexes)
	{
		const TargetIndex *index = lfirst(cell);

		if (!index->unique)
			continue;
		digest = digest_text(digest + index->whole_columns, index->name);
		foreach(name, index->columns)
			digest = digest_text(digest, lfirst(name));
	}
	return digest;
}

TargetColumn
target_column_copy(const TargetColumn *column)
{
	TargetColumn copy = *column;

	copy.name = pstrdup(column->name);
	copy.type = pstrdup(column->type);
	copy.collation = copy_or_null(column->collation);
	copy.default_value = copy_or_null(column->default_value);
	copy.on_update = copy_or_null(column->on_update);
	copy.other_attributes = copy_or_null(column->other_attributes);
	return copy;
}

static int
compare_name(const void *name, const void *cell)
{
	return strcmp(name, ((TargetTable *) lfirst((const ListCell *) cell))->name);
}

static int
compare_tables(const ListCell *a, const ListCell *b)
{
	return compare_name(((TargetTable *) lfirst(a))->name, b);
}

void
target_tables_sort(List *tables)
{
	list_sort(tables, compare_tables);
}

TargetTable *
target_tables_find(const List *sorted, const char *name)
{
	return name != NULL ? sorted_list_find(sorted, name, compare_name) : NULL;
}
