/*
 * digest.c
 *		Hashes a row to the same value from our literals and from what MySQL returns for them.
 */
#include "postgres.h"

#include "common/hashfn.h"

#include "mysql/column_type.h"
#include "mysql/quote.h"
#include "to_mysql/verify/digest.h"

/* How two spellings of one value differ. */
typedef enum CellSpelling
{
	SPELLING_TEXT, /* they do not */
	SPELLING_BINARY,
	SPELLING_NUMBER, /* in zeros after the point */
	SPELLING_FLOAT, /* in any way */
	SPELLING_TIME, /* in zeros after the point, and in a time of midnight */
	SPELLING_DOCUMENT
} CellSpelling;

typedef struct DigestedColumn
{
	CellSpelling spelling;
	bool identifies; /* it counts towards the key's digest */
} DigestedColumn;

static CellSpelling
spelling_of(const ColumnType *type, const ServerInfo *server)
{
	switch (type != NULL ? type->kind : COLUMN_TEXT)
	{
		case COLUMN_INTEGER:
		case COLUMN_DECIMAL:
		case COLUMN_BIT:
		case COLUMN_YEAR:
			return SPELLING_NUMBER;
		case COLUMN_FLOAT:
		case COLUMN_DOUBLE:
			return SPELLING_FLOAT;
		case COLUMN_BINARY:
		case COLUMN_VARBINARY:
		case COLUMN_BLOB:
			return SPELLING_BINARY;
		case COLUMN_TIME:
		case COLUMN_DATETIME:
		case COLUMN_TIMESTAMP:
			return SPELLING_TIME;
		case COLUMN_JSON:
			return server->mariadb ? SPELLING_TEXT : SPELLING_DOCUMENT;
		default:
			return SPELLING_TEXT;
	}
}

Digester *
digester_create(const Binding *binding, const ServerInfo *server)
{
	Digester *digester = palloc0(sizeof(Digester));

	digester->binding = binding;
	digester->columns = palloc(binding->ncolumns * sizeof(DigestedColumn));
	digester->cells = palloc(binding->ncolumns * sizeof(ByteSpan));
	initStringInfo(&digester->scratch);
	for (int i = 0; i < binding->ncolumns; i++)
	{
		CellSpelling spelling =
			spelling_of(column_type_parse(binding->columns[i].target_type), server);

		digester->columns[i].spelling = spelling;
		digester->columns[i].identifies =
			binding->nkeys > 0 ? binding->columns[i].in_key : spelling != SPELLING_DOCUMENT;
		if (spelling == SPELLING_DOCUMENT)
			digester->documents = lappend_int(digester->documents, i);
	}
	return digester;
}

/* Adding zero drops ZEROFILL, makes a number of BIT, and prints all of a FLOAT's digits. */
char *
digester_select_list(const Digester *digester)
{
	StringInfoData sql;

	initStringInfo(&sql);
	for (int i = 0; i < digester->binding->ncolumns; i++)
	{
		CellSpelling spelling = digester->columns[i].spelling;

		appendStringInfo(&sql, "%s%s%s", i > 0 ? "," : "", digester->binding->columns[i].sql_name,
						 spelling == SPELLING_NUMBER  ? "+0"
						 : spelling == SPELLING_FLOAT ? "+0e0"
													  : "");
	}
	return sql.data;
}

/* scratch has room, so earlier cells stay where they are. */
static ByteSpan
unquote(const char *text, uint32 length, StringInfo scratch)
{
	char *out = scratch->data + scratch->len;
	uint32 written = 0;

	if (memchr(text, '\'', length) == NULL)
		return (ByteSpan){text, length};
	for (uint32 i = 0; i < length; i += text[i] == '\'' ? 2 : 1)
		out[written++] = text[i];
	scratch->len += (int) written;
	return (ByteSpan){out, written};
}

void
digester_read(Digester *digester, const Row *row)
{
	resetStringInfo(&digester->scratch);
	enlargeStringInfo(&digester->scratch, (int) row_text_length(row));
	for (int i = 0; i < row->ncolumns; i++)
	{
		uint32 length;
		const char *literal = row_value(row, i, &length);

		if (length > 0 && literal[length - 1] == '\'')
		{
			const char *start = (const char *) memchr(literal, '\'', length) + 1;

			digester->cells[i] =
				unquote(start, (uint32) (literal + length - 1 - start), &digester->scratch);
		}
		else
			digester->cells[i] =
				(ByteSpan){length == 4 && literal[0] == 'N' ? NULL : literal, length};
	}
}

static uint32
without_trailing_zeros(const char *text, uint32 length)
{
	if (memchr(text, '.', length) == NULL)
		return length;
	while (text[length - 1] == '0')
		length--;
	return text[length - 1] == '.' ? length - 1 : length;
}

static uint64
hash_cell(ByteSpan cell, CellSpelling spelling, uint64 seed)
{
	static const char midnight[] = " 00:00:00";
	const uint32 midnight_length = sizeof(midnight) - 1;
	double number;

	if (cell.data == NULL)
		return hash_bytes_uint32_extended(0, ~seed);
	if (spelling == SPELLING_NUMBER || spelling == SPELLING_TIME)
		cell.length = without_trailing_zeros(cell.data, (uint32) cell.length);
	if (spelling == SPELLING_TIME && cell.length > midnight_length &&
		memcmp(cell.data + cell.length - midnight_length, midnight, midnight_length) == 0)
		cell.length -= midnight_length;
	if (spelling == SPELLING_FLOAT && cell.length > 0)
	{
		char text[128];

		snprintf(text, sizeof(text), "%.*s", (int) cell.length, cell.data);
		number = strtod(text, NULL) + 0.0;
		cell = (ByteSpan){(const char *) &number, sizeof(number)};
	}
	return hash_bytes_extended((const unsigned char *) cell.data, (int) cell.length, seed);
}

RowDigest
digest_cells(const Digester *digester)
{
	RowDigest digest = {.key = 1, .row = 1};

	for (int i = 0; i < digester->binding->ncolumns; i++)
	{
		uint64 *hash = digester->columns[i].identifies ? &digest.key : &digest.row;

		*hash = hash_cell(digester->cells[i], digester->columns[i].spelling, *hash);
	}
	digest.row = hash_bytes_extended((const unsigned char *) &digest, sizeof(digest), 0);
	return digest;
}

Row *
digester_write(const Digester *digester)
{
	int ncolumns = digester->binding->ncolumns;
	int header = (int) (offsetof(Row, ends) + ncolumns * sizeof(uint32));
	StringInfoData out;

	initStringInfo(&out);
	appendStringInfoSpaces(&out, header);
	for (int i = 0; i < ncolumns; i++)
	{
		ByteSpan cell = digester->cells[i];
		CellSpelling spelling = digester->columns[i].spelling;

		if (i > 0)
			appendStringInfoChar(&out, ',');
		if (cell.data == NULL)
			appendStringInfoString(&out, "NULL");
		else if (spelling == SPELLING_BINARY)
			append_binary_literal(&out, cell.data, (int) cell.length);
		else if ((spelling == SPELLING_NUMBER || spelling == SPELLING_FLOAT) && cell.length > 0 &&
				 strspn(cell.data, "0123456789+-.e") == cell.length)
			appendBinaryStringInfo(&out, cell.data, (int) cell.length);
		else
			append_utf8_literal(&out, cell.data, (int) cell.length);
		((Row *) out.data)->ends[i] = out.len - header;
	}
	((Row *) out.data)->ncolumns = (uint16) ncolumns;
	((Row *) out.data)->partial = false;
	return (Row *) out.data;
}
