/*
 * key_parts.c
 *		Shares the bytes of an InnoDB key among its parts.
 */
#include "postgres.h"

#include "to_mysql/schema/key_parts.h"

static int
capped(const KeyPart *part, int cap)
{
	return part->can_shrink ? Min(part->bytes, cap) : part->bytes;
}

bool
key_parts_fit(KeyPart *parts, int count)
{
	for (int cap = MAX_KEY_BYTES; cap > 0; cap -= 4)
	{
		int total = 0;

		for (int i = 0; i < count; i++)
			total += capped(&parts[i], cap);
		if (total > MAX_KEY_BYTES)
			continue;
		for (int i = 0; i < count; i++)
			parts[i].bytes = capped(&parts[i], cap);
		return true;
	}
	return false;
}
