/*
 * gtid.c
 *		Keeps a set as a sorted array of ranges that neither overlap nor touch.
 */
#include <inttypes.h>
#include <string.h>

#include "mysql/binlog/gtid.h"

#define SPACES " \t\r\n"
#define LAST_MYSQL_NUMBER ((uint64_t) INT64_MAX - 1)

typedef struct Range
{
	Gtid last;
	uint64_t first;
} Range;

static Range *
ranges_of(const GtidSet *set)
{
	return (Range *) set->ranges.data;
}

static size_t
count_of(const GtidSet *set)
{
	return set->ranges.length / sizeof(Range);
}

static int
compare_sources(const Gtid *a, const Gtid *b)
{
	int order = memcmp(a->uuid, b->uuid, sizeof(a->uuid));

	if (order == 0)
		order = strcmp(a->tag, b->tag);
	return order != 0 ? order : (a->domain > b->domain) - (a->domain < b->domain);
}

/* The first range that is not wholly before that number of the source. */
static size_t
find_range(const GtidSet *set, const Gtid *source, uint64_t number)
{
	size_t low = 0;
	size_t high = count_of(set);

	while (low < high)
	{
		size_t middle = (low + high) / 2;
		const Gtid *last = &ranges_of(set)[middle].last;
		int order = compare_sources(last, source);

		if (order < 0 || (order == 0 && last->number < number))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool
is_of_source(const GtidSet *set, size_t index, const Gtid *source)
{
	return index < count_of(set) && compare_sources(&ranges_of(set)[index].last, source) == 0;
}

static bool
replace_ranges(GtidSet *set, size_t start, size_t end, const Range *range)
{
	size_t count = count_of(set);

	if (start == end &&
		(count >= GTID_MAX_RANGES || bytes_reserve(&set->ranges, sizeof(Range)) == NULL))
		return false;
	memmove(ranges_of(set) + start + 1, ranges_of(set) + end, (count - end) * sizeof(Range));
	ranges_of(set)[start] = *range;
	set->ranges.length = (count + 1 - (end - start)) * sizeof(Range);
	return true;
}

static bool
add_range(GtidSet *set, Range range)
{
	if (count_of(set) > 0 && gtid_set_kind(set) != range.last.kind)
		return false;

	/* A domain's position is its latest transaction, even if that has a lower number. */
	if (range.last.kind == GTID_MARIADB)
	{
		size_t index = find_range(set, &range.last, 0);

		range.first = 0;
		return replace_ranges(set, index, index + is_of_source(set, index, &range.last), &range);
	}
	if (range.first == 0 || range.first > range.last.number ||
		range.last.number > LAST_MYSQL_NUMBER)
		return false;

	size_t start = find_range(set, &range.last, range.first - 1);
	size_t end = start;

	for (; is_of_source(set, end, &range.last); end++)
	{
		const Range *old = &ranges_of(set)[end];

		if (old->first > range.last.number + 1)
			break;
		if (old->first < range.first)
			range.first = old->first;
		if (old->last.number > range.last.number)
			range.last.number = old->last.number;
	}
	return replace_ranges(set, start, end, &range);
}

bool
gtid_set_add(GtidSet *set, const Gtid *gtid)
{
	return gtid->kind == GTID_ANONYMOUS || add_range(set, (Range){*gtid, gtid->number});
}

GtidKind
gtid_set_kind(const GtidSet *set)
{
	return count_of(set) > 0 ? ranges_of(set)->last.kind : GTID_ANONYMOUS;
}

static char
lowered(char c)
{
	return c >= 'A' && c <= 'Z' ? (char) (c - 'A' + 'a') : c;
}

bool
gtid_take_tag(Gtid *gtid, ByteSpan tag)
{
	if (tag.length > GTID_MAX_TAG)
		return false;
	memset(gtid->tag, 0, sizeof(gtid->tag));
	for (size_t i = 0; i < tag.length; i++)
	{
		char c = gtid->tag[i] = lowered(tag.data[i]);

		if (c != '_' && (c < 'a' || c > 'z') && (i == 0 || c < '0' || c > '9'))
			return false;
	}
	return true;
}

static bool
skip_sign(const char **text, char sign)
{
	*text += strspn(*text, SPACES);
	if (**text != sign)
		return false;
	*text += 1 + strspn(*text + 1, SPACES);
	return true;
}

static bool
parse_number(const char **text, uint64_t limit, uint64_t *number)
{
	const char *start = *text;

	for (*number = 0; **text >= '0' && **text <= '9'; (*text)++)
	{
		if (*number > (limit - (**text - '0')) / 10)
			return false;
		*number = *number * 10 + (**text - '0');
	}
	return *text > start;
}

/* Moves on only if there is one. */
static bool
parse_uuid(const char **text, uint8_t *uuid)
{
	static const char digits[] = "0123456789abcdef";
	const char *at = *text;

	for (int i = 0; i < 32; i++, at++)
	{
		if ((i == 8 || i == 12 || i == 16 || i == 20) && *at++ != '-')
			return false;

		const char *digit = *at != '\0' ? strchr(digits, lowered(*at)) : NULL;

		if (digit == NULL)
			return false;
		uuid[i / 2] = (uint8_t) (uuid[i / 2] << 4 | (digit - digits));
	}
	*text = at;
	return true;
}

static bool
parse_ranges(GtidSet *set, const char **text, Range range)
{
	while (skip_sign(text, ':'))
	{
		if (**text < '0' || **text > '9')
		{
			ByteSpan tag = {*text, strcspn(*text, ":," SPACES)};

			if (tag.length == 0 || !gtid_take_tag(&range.last, tag))
				return false;
			*text += tag.length;
			continue;
		}
		if (!parse_number(text, UINT64_MAX, &range.first))
			return false;
		range.last.number = range.first;
		if ((skip_sign(text, '-') && !parse_number(text, UINT64_MAX, &range.last.number)) ||
			!add_range(set, range))
			return false;
	}
	return true;
}

static bool
parse_domain(GtidSet *set, const char **text)
{
	Gtid gtid = {.kind = GTID_MARIADB};
	uint64_t domain;
	uint64_t server_id;

	if (!parse_number(text, UINT32_MAX, &domain) || !skip_sign(text, '-') ||
		!parse_number(text, UINT32_MAX, &server_id) || !skip_sign(text, '-') ||
		!parse_number(text, UINT64_MAX, &gtid.number))
		return false;
	gtid.domain = (uint32_t) domain;
	gtid.server_id = (uint32_t) server_id;
	return gtid_set_add(set, &gtid);
}

bool
gtid_set_parse(GtidSet *set, const char *text)
{
	while (*(text += strspn(text, "," SPACES)) != '\0')
	{
		Range range = {.last.kind = GTID_MYSQL};

		if (parse_uuid(&text, range.last.uuid) ? !parse_ranges(set, &text, range)
											   : !parse_domain(set, &text))
			return false;
		if (!skip_sign(&text, ',') && *text != '\0')
			return false;
	}
	return true;
}

static void
print_mysql_range(const Range *range, const Gtid *before, ByteBuffer *text)
{
	const Gtid *last = &range->last;

	if (before == NULL || memcmp(before->uuid, last->uuid, sizeof(last->uuid)) != 0)
	{
		bytes_add(text, ",", before != NULL);
		for (int i = 0; i < 16; i++)
			bytes_printf(text, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "", last->uuid[i]);
	}
	if (last->tag[0] != '\0' && (before == NULL || compare_sources(before, last) != 0))
		bytes_printf(text, ":%s", last->tag);
	bytes_printf(text, ":%" PRIu64, range->first);
	if (last->number > range->first)
		bytes_printf(text, "-%" PRIu64, last->number);
}

void
gtid_set_print(const GtidSet *set, ByteBuffer *text)
{
	bytes_printf(text, "%s", "");
	for (size_t i = 0; i < count_of(set); i++)
	{
		const Range *range = &ranges_of(set)[i];

		if (range->last.kind == GTID_MYSQL)
			print_mysql_range(range, i > 0 ? &range[-1].last : NULL, text);
		else
			bytes_printf(text, "%s%" PRIu32 "-%" PRIu32 "-%" PRIu64, i > 0 ? "," : "",
						 range->last.domain, range->last.server_id, range->last.number);
	}
}

/* The form with tags is used only where needed, since servers before 8.3 refuse it. */
void
gtid_set_encode(const GtidSet *set, ByteBuffer *packet)
{
	const Range *ranges = ranges_of(set);
	uint64_t sources = 0;
	bool tagged = false;

	for (size_t i = 0; i < count_of(set); i++)
	{
		sources += !is_of_source(set, i + 1, &ranges[i].last);
		tagged |= ranges[i].last.tag[0] != '\0';
	}
	bytes_add_le(packet, tagged ? UINT64_C(1) << 56 | sources << 8 | 1 : sources, 8);
	for (size_t i = 0; i < count_of(set);)
	{
		const Gtid *source = &ranges[i].last;
		size_t end = find_range(set, source, UINT64_MAX);

		bytes_add(packet, source->uuid, sizeof(source->uuid));
		if (tagged)
		{
			bytes_add_le(packet, strlen(source->tag) << 1, 1);
			bytes_add(packet, source->tag, strlen(source->tag));
		}
		bytes_add_le(packet, end - i, 8);
		for (; i < end; i++)
		{
			bytes_add_le(packet, ranges[i].first, 8);
			bytes_add_le(packet, ranges[i].last.number + 1, 8);
		}
	}
}

void
gtid_set_free(GtidSet *set)
{
	bytes_free(&set->ranges);
}
