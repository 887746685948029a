/*
 * temporal.c
 *		Literals for MySQL's date and time columns.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/timestamp.h"

#include "to_mysql/values/encoder.h"

/* In days and microseconds from PostgreSQL's epoch. */
#define FIRST_DAY (-730119) /* 0001-01-01 */
#define LAST_DAY 2921939 /* 9999-12-31 */
#define UNIX_EPOCH ((UNIX_EPOCH_JDATE - POSTGRES_EPOCH_JDATE) * USECS_PER_DAY)

#define TIME_HOURS 839 /* a TIME stays below this, either way */

#define MAX_LITERAL sizeof("'9999-12-31 23:59:59.999999'")
#define EXCESS_FRACTION "so fine a fraction of a second"

/* The microseconds in the last digit of a column with this scale. */
static const int64 resolutions[] = {1000000, 100000, 10000, 1000, 100, 10, 1};

static inline char *
write_pair(char *at, int pair)
{
	at[0] = (char) ('0' + pair / 10);
	at[1] = (char) ('0' + pair % 10);
	return at + 2;
}

static char *
write_date(char *at, int64 days)
{
	int year;
	int month;
	int day;

	j2date((int) days + POSTGRES_EPOCH_JDATE, &year, &month, &day);
	at = write_pair(write_pair(at, year / 100), year % 100);
	*at++ = '-';
	at = write_pair(at, month);
	*at++ = '-';
	return write_pair(at, day);
}

static char *
write_time(char *at, int64 time)
{
	int seconds = (int) (time / USECS_PER_SEC);
	int fraction = (int) (time % USECS_PER_SEC);

	at = write_pair(at, seconds / SECS_PER_HOUR);
	*at++ = ':';
	at = write_pair(at, seconds / SECS_PER_MINUTE % MINS_PER_HOUR);
	*at++ = ':';
	at = write_pair(at, seconds % SECS_PER_MINUTE);
	if (fraction == 0)
		return at;
	*at++ = '.';
	at = write_pair(at, fraction / 10000);
	at = write_pair(at, fraction / 100 % 100);
	at = write_pair(at, fraction % 100);
	while (at[-1] == '0')
		at--;
	return at;
}

static inline char *
open_literal(StringInfo out)
{
	enlargeStringInfo(out, MAX_LITERAL);
	out->data[out->len] = '\'';
	return out->data + out->len + 1;
}

static inline void
close_literal(StringInfo out, char *at)
{
	*at++ = '\'';
	*at = '\0';
	out->len = (int) (at - out->data);
}

/* What lies past the last whole unit, also before the epoch. */
static inline int64
remainder_of(int64 moment, int64 unit)
{
	int64 rest = moment % unit;

	return rest < 0 ? rest + unit : rest;
}

/* Rounds to the column's fraction of a second, and returns whether that changed anything. */
static inline bool
round_seconds(int64 *moment, int scale)
{
	int64 unit = resolutions[scale];
	int64 rest = unit == 1 ? 0 : remainder_of(*moment, unit);

	*moment += rest * 2 >= unit ? unit - rest : -rest;
	return rest != 0;
}

static const char *
put_time(ValueEncoder *encoder, Datum value, StringInfo out)
{
	int64 time = DatumGetTimeADT(value);
	bool rounded = round_seconds(&time, encoder->type->scale);

	close_literal(out, write_time(open_literal(out), time));
	return rounded ? EXCESS_FRACTION : NULL;
}

/* A day counts as 24 hours, as it does when PostgreSQL compares intervals. */
static const char *
put_interval(ValueEncoder *encoder, Datum value, StringInfo out)
{
	const Interval *interval = DatumGetIntervalP(value);
	int scale = encoder->flavor == FLAVOR_MARIADB ? encoder->type->scale : 0;
	int64 limit = TIME_HOURS * USECS_PER_HOUR - resolutions[scale];
	int64 most_days = TIME_HOURS / HOURS_PER_DAY + 2;
	int64 days = interval->day + interval->time / USECS_PER_DAY;
	int64 time =
		Max(Min(days, most_days), -most_days) * USECS_PER_DAY + interval->time % USECS_PER_DAY;
	int64 size = time < 0 ? -time : time;
	const char *fault = size > limit ? OUT_OF_RANGE : NULL;
	char *at;

	if (interval->month != 0)
		return "an interval with months";
	size = Min(size, limit);
	if (round_seconds(&size, encoder->type->scale))
		fault = EXCESS_FRACTION;
	at = open_literal(out);
	if (time < 0 && size > 0)
		*at++ = '-';
	if (size >= 100 * USECS_PER_HOUR)
		*at++ = (char) ('0' + size / (100 * USECS_PER_HOUR));
	close_literal(out, write_time(at, size % (100 * USECS_PER_HOUR)));
	return fault;
}

static Timestamp
read_moment(SourceKind kind, Datum value)
{
	DateADT days;

	if (kind == SOURCE_TIMESTAMP)
		return DatumGetTimestamp(value);
	days = DatumGetDateADT(value);
	if (DATE_NOT_FINITE(days))
		return days < 0 ? DT_NOBEGIN : DT_NOEND;
	return Min(days, LAST_DAY + 1) * USECS_PER_DAY;
}

static const char *
fit_moment(const ColumnType *type, Timestamp *moment)
{
	Timestamp given = *moment;
	Timestamp first = FIRST_DAY * USECS_PER_DAY;
	Timestamp last = (LAST_DAY + 1) * USECS_PER_DAY - resolutions[type->scale];

	if (type->kind == COLUMN_TIMESTAMP)
	{
		first = UNIX_EPOCH + USECS_PER_SEC;
		last = UNIX_EPOCH + ((int64) PG_INT32_MAX + 1) * USECS_PER_SEC - resolutions[type->scale];
	}
	if (given < first || given > last)
	{
		*moment = given < first ? first : last;
		if (TIMESTAMP_NOT_FINITE(given))
			return "infinity";
		if (given < FIRST_DAY * USECS_PER_DAY)
			return "a BC date";
		return given < first ? "so early a date" : "so late a date";
	}
	if (type->kind == COLUMN_DATE)
		return given % USECS_PER_DAY == 0 ? NULL : "a time of day";
	return round_seconds(moment, type->scale) ? EXCESS_FRACTION : NULL;
}

static const char *
put_moment(ValueEncoder *encoder, Datum value, StringInfo out)
{
	Timestamp moment = read_moment(encoder->source.kind, value);
	const char *fault = fit_moment(encoder->type, &moment);
	int64 time = remainder_of(moment, USECS_PER_DAY);
	char *at = write_date(open_literal(out), (moment - time) / USECS_PER_DAY);

	if (encoder->type->kind != COLUMN_DATE)
	{
		*at++ = ' ';
		at = write_time(at, time);
	}
	close_literal(out, at);
	return fault;
}

PutValue
temporal_choose(const ValueEncoder *encoder)
{
	SourceKind source = encoder->source.kind;
	ColumnKind target = encoder->type->kind;

	if (source == SOURCE_TIME && target == COLUMN_TIME)
		return put_time;
	if (encoder->source.type == INTERVALOID && target == COLUMN_TIME)
		return put_interval;
	if ((source == SOURCE_DATE || source == SOURCE_TIMESTAMP) &&
		(target == COLUMN_DATE || target == COLUMN_DATETIME || target == COLUMN_TIMESTAMP))
		return put_moment;
	return NULL;
}
