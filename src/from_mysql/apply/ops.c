/*
 * ops.c
 *		Packs and unpacks changes, and builds their rows.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/builtins.h"

#include "core/text.h"
#include "from_mysql/apply/ops.h"

#define MAX_DESCRIBED_BYTES 1000

/* The rows follow.  binlog_prepared holds this form, so it must stay readable. */
typedef struct OpHeader
{
	XLogRecPtr lsn;
	int64 number; /* a row's ordinal, a cascade's reference, or another mark, negated */
	Oid table;
	uint32 old_size;
	uint32 new_size;
	uint8 kind;
	bool lenient;
	bool ordered;
	bool order_matters : 1;
	bool moves_in_place : 1;
} OpHeader;

static int64
number_of(const Change *change)
{
	if (change->kind != CHANGE_STATEMENT)
		return change->ordinal;
	return change->mark == MARK_CASCADE ? change->reference : -change->mark;
}

void
ops_add(StringInfo ops, const Change *change, bool ordered)
{
	uint32 old_size = change->old ? row_size(change->old) : 0;
	uint32 new_size = change->new ? row_size(change->new) : 0;
	Size size = sizeof(OpHeader) + MAXALIGN(old_size) + MAXALIGN(new_size);
	OpHeader *header;

	enlargeStringInfo(ops, (int) Min(size, (Size) PG_INT32_MAX));
	header = (OpHeader *) (ops->data + ops->len);
	*header = (OpHeader){change->lsn,
						 number_of(change),
						 change->table->id,
						 old_size,
						 new_size,
						 change->kind,
						 change->lenient,
						 ordered,
						 change->table->order_matters,
						 change->table->moves_in_place};
	if (change->old)
		memcpy(header + 1, change->old, old_size);
	if (change->new)
		memcpy((char *) (header + 1) + MAXALIGN(old_size), change->new, new_size);
	ops->len += (int) size;
}

bool
ops_next(OpCursor *cursor, Op *op)
{
	const OpHeader *header = (const OpHeader *) cursor->at;

	if (cursor->at >= cursor->end)
		return false;

	const char *old = (const char *) (header + 1);
	const char *new = old + MAXALIGN(header->old_size);
	SourceTable *table = tables_find(header->table);

	op->change = (Change){.table = table != NULL ? &table->batching : NULL,
						  .kind = header->kind,
						  .lenient = header->lenient,
						  .old = header->old_size ? (const Row *) old : NULL,
						  .new = header->new_size ? (const Row *) new : NULL,
						  .lsn = header->lsn};
	if (header->kind != CHANGE_STATEMENT)
		op->change.ordinal = header->number;
	else if (header->number >= 0)
		op->change.reference = (int16) header->number;
	else
		op->change.mark = -header->number;
	op->ordered = header->ordered;
	op->order_matters = header->order_matters;
	op->moves_in_place = header->moves_in_place;
	cursor->at = new + MAXALIGN(header->new_size);
	return true;
}

static int
text_offset(int ncolumns)
{
	return (int) (offsetof(Row, ends) + ncolumns * sizeof(uint32));
}

void
row_begin(StringInfo row, int ncolumns)
{
	row->len = 0;
	enlargeStringInfo(row, text_offset(ncolumns));
	((Row *) row->data)->ncolumns = ncolumns;
	((Row *) row->data)->partial = false;
	row->len = text_offset(ncolumns);
}

void
row_end_value(StringInfo row, int column, bool is_null)
{
	Row *built;

	if (row->len + 2 >= row->maxlen)
		enlargeStringInfo(row, 2);
	built = (Row *) row->data;
	row->data[row->len++] = is_null ? NULL_MARK : '\0';
	built->ends[column] = row->len - text_offset(built->ncolumns);
	row->data[row->len++] = ',';
}

static const char *
describe_value(const Field *field, const char *value, uint32 length)
{
	int shown = (int) Min(length, MAX_DESCRIBED_BYTES);

	if (value == NULL)
		return NULL;
	if (field->mapping.kind != VALUE_BYTES)
		return pnstrdup(value, pg_mbcliplen(value, (int) length, shown));
	return psprintf("\\x%s", hex_text(value, shown));
}

char *
row_describe(const Definition *definition, const Row *row, bool key_only)
{
	int count = key_only && definition->nkeys > 0 ? definition->nkeys : definition->nfields;
	StringInfoData out;

	initStringInfo(&out);
	json_open(&out, NULL, '{');
	for (int i = 0; i < count; i++)
	{
		int column = key_only && definition->nkeys > 0 ? definition->keys[i] : i;
		const Field *field = definition->fields[column];
		uint32 length;
		const char *value = row_field(row, column, &length);

		json_put_string(&out, field->name, describe_value(field, value, length));
	}
	json_close(&out, '}');
	return out.data;
}
