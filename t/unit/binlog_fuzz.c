/*
 * binlog_fuzz.c
 *		The libFuzzer target for the parser, the rows, the statements and GTID sets.
 *
 * An input is events, each after two bytes of length.  Their own lengths and checksums are put
 * right, or no mutation would get past them.  It is also read as a statement and as a set.
 */
#include <stdlib.h>
#include <string.h>

#include <zlib.h>

#include "binlog_show.h"

extern int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void
store(char *at, uint32_t number)
{
	for (int i = 0; i < 4; i++)
		at[i] = (char) (number >> (8 * i));
}

/* Each event has an allocation of its own, so that the sanitizer sees a read past its end. */
static bool
try_event(BinlogParser *parser, ByteSpan raw)
{
	char *copy = malloc(raw.length);
	BinlogEvent event;

	if (copy == NULL)
		return false;
	memcpy(copy, raw.data, raw.length);
	if (raw.length >= 19)
	{
		store(copy + 9, raw.length);
		store(copy + raw.length - 4, crc32(0, (const Bytef *) copy, raw.length - 4));
	}

	bool go_on = show_raw(parser, (ByteSpan){copy, raw.length}, &event);

	free(copy);
	return go_on;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	BinlogParser *parser = binlog_parser_create(0);
	ByteCursor input = cursor_over(data, size);
	char *text = strndup((const char *) data, size);

	while (input.left > 0 && try_event(parser, take_counted(&input, 2)))
		;
	binlog_parser_free(parser);
	show_query(&(BinlogQuery){.text = {(const char *) data, size},
							  .database = {"d", 1},
							  .sql_mode = size % 3 == 0 ? UINT64_MAX : 0},
			   size % 2 == 0);
	if (text != NULL)
		show_gtids(text);
	free(text);
	return 0;
}
