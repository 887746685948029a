/*
 * session.c
 *		Runs scripts and queries on an open session, and checks what each statement did.
 */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "mysql/errors.h"
#include "mysql/session.h"

#define MIN_PACKET_BYTES ((size_t) 64 * 1024)
#define MAX_PACKET_BYTES ((size_t) 1024 * 1024)
#define PACKET_BYTES_PER_MICROSECOND 32 /* of a round trip */

/* The command byte and the query attributes count against max_allowed_packet too. */
#define PACKET_OVERHEAD 8

/* A statement of a job. */
typedef struct Place
{
	int script;
	int statement;
} Place;

/* The statements of one round trip. */
typedef struct Packet
{
	Place first;
	Place last;
	int count;
	size_t length;
} Packet;

bool
session_fail(Session *session, FailureKind kind, unsigned int code, const char *format, ...)
{
	va_list arguments;

	session->failure.kind = kind;
	session->failure.code = code;
	va_start(arguments, format);
	(void) vsnprintf(session->failure.message, sizeof(session->failure.message), format, arguments);
	va_end(arguments);
	return false;
}

static FailureKind
kind_as_told(Session *session)
{
	MYSQL *mysql = session->mysql;

	if (!session->ready)
		return error_kind_at_login(mysql_errno(mysql), mysql_sqlstate(mysql), mysql_error(mysql));
	return error_kind(mysql_errno(mysql), mysql_sqlstate(mysql), mysql_error(mysql),
					  session->server.mariadb);
}

bool
session_fail_as_told(Session *session)
{
	unsigned int code = mysql_errno(session->mysql);
	FailureKind kind = kind_as_told(session);

	if (error_is_from_library(code) && kind != FAILURE_REJECTED)
		session->broken = true;
	return session_fail(session, kind, code, "%s", mysql_error(session->mysql));
}

static size_t
packet_limit(const Session *session)
{
	return (size_t) session->server.max_allowed_packet - PACKET_OVERHEAD;
}

/*
 * MySQL frees what it has parsed only at the end of a packet.  Once that outgrows the processor's
 * cache, rows take it up to half as long again.  So packets are only as large as the distance asks.
 */
static size_t
packet_room(const Session *session)
{
	size_t room = (size_t) session->round_trip * PACKET_BYTES_PER_MICROSECOND;

	if (session->server.mariadb || room > MAX_PACKET_BYTES)
		room = MAX_PACKET_BYTES;
	if (room < MIN_PACKET_BYTES)
		room = MIN_PACKET_BYTES;
	return room < packet_limit(session) ? room : packet_limit(session);
}

static int64_t
microseconds(void)
{
	struct timespec now;

	(void) clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t) now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* Just past the next such byte, or the end. */
static const char *
past(const char *at, const char *end, char byte)
{
	const char *found = memchr(at, byte, end - at);

	return found != NULL ? found + 1 : end;
}

/* Doubles the backslashes in the text's strings, and returns the new length. */
static size_t
escape_backslashes(const char *at, const char *end, char *out)
{
	const char *start = out;

	while (at < end)
	{
		char sign = *out++ = *at++;
		const char *closed = sign == '\'' || sign == '"' || sign == '`' ? past(at, end, sign) : at;

		while (at < closed)
		{
			const char *next = past(at, closed, '\\');

			memcpy(out, at, next - at);
			out += next - at;
			at = next;
			if (next[-1] == '\\' && sign != '`')
				*out++ = '\\';
		}
	}
	return out - start;
}

/*
 * All our SQL is written as for NO_BACKSLASH_ESCAPES.  But MySQL stores the expressions of a table
 * with backslash escapes, and parses them in the mode of whichever session opens the table.  In
 * that mode it would misread a default such as ('it''s'), or fail.  So there the session takes
 * escapes, and gets them here.  Only a text that would be too long with them is sent in the other
 * mode.
 */
int
session_send(Session *session, const char *text, size_t length)
{
	bool has_backslash =
		session->ready && !session->server.mariadb && memchr(text, '\\', length) != NULL;
	char *escaped = has_backslash ? malloc(2 * length) : NULL;
	size_t escaped_length = escaped != NULL ? escape_backslashes(text, text + length, escaped) : 0;
	bool is_escaped = escaped != NULL && escaped_length <= packet_limit(session);
	bool is_verbatim = has_backslash && !is_escaped;
	int status = 0;

	if (is_verbatim != session->is_verbatim)
		status = mysql_query(session->mysql, is_verbatim ? "SET sql_mode = '" SQL_MODE_VERBATIM "'"
														 : "SET sql_mode = '" SQL_MODE "'");
	if (status == 0)
	{
		session->is_verbatim = is_verbatim;
		status = mysql_real_query(session->mysql, is_escaped ? escaped : text,
								  is_escaped ? escaped_length : length);
	}
	free(escaped);
	return status;
}

static int
send_text(Session *session, const char *text, size_t length)
{
	int64_t start = microseconds();
	int status = session_send(session, text, length);
	int64_t taken = microseconds() - start;

	if (session->round_trip == 0 || taken < session->round_trip)
		session->round_trip = taken;
	return status;
}

/* The server would drop the connection over such a statement, again at every retry. */
static bool
check_length(Session *session, size_t length)
{
	if (!session->ready || length <= packet_limit(session))
		return true;
	return session_fail(
		session, FAILURE_REJECTED, ERROR_PACKET_TOO_LARGE,
		"a statement of %zu bytes does not fit max_allowed_packet, which is %" PRId64, length,
		session->server.max_allowed_packet);
}

static bool
allow_multi_statements(Session *session, bool allow)
{
	if (session->multi_statements == allow)
		return true;
	if (mysql_set_server_option(session->mysql, allow ? MYSQL_OPTION_MULTI_STATEMENTS_ON
													  : MYSQL_OPTION_MULTI_STATEMENTS_OFF) != 0)
		return session_fail_as_told(session);
	session->multi_statements = allow;
	return true;
}

static void
free_rows(Session *session)
{
	if (session->rows != NULL)
		mysql_free_result(session->rows);
	session->rows = NULL;
}

/* Reads the rest of the reply to a statement that has succeeded so far. */
static bool
read_reply(Session *session)
{
	free_rows(session);
	if (mysql_field_count(session->mysql) > 0)
	{
		session->rows = mysql_store_result(session->mysql);
		if (session->rows == NULL)
			return false;
	}
	session->matched_rows = (int64_t) mysql_affected_rows(session->mysql);
	atomic_fetch_add_explicit(&session->statements_done, 1, memory_order_relaxed);
	return true;
}

/* Only a CALL has more replies than statements. */
static bool
skip_further_replies(Session *session)
{
	while (mysql_more_results(session->mysql))
	{
		if (mysql_next_result(session->mysql) != 0)
			return session_fail_as_told(session);
		mysql_free_result(mysql_store_result(session->mysql));
	}
	return true;
}

bool
session_run_query(Session *session, const char *sql)
{
	size_t length = strlen(sql);

	if (!check_length(session, length))
		return false;

	/* Without a semicolon it is one statement anyway, which saves the round trip. */
	if (strchr(sql, ';') != NULL && !allow_multi_statements(session, false))
		return false;
	if (send_text(session, sql, length) != 0 || !read_reply(session))
		return session_fail_as_told(session);
	return skip_further_replies(session);
}

static const Statement *
statement_at(const Script *scripts, Place place)
{
	return &scripts[place.script].statements[place.statement];
}

static size_t
start_of(const Script *scripts, Place place)
{
	return place.statement == 0 ? 0 : statement_at(scripts, place)[-1].end;
}

/* The next statement; after the last, a place whose script is count. */
static Place
place_after(const Script *scripts, int count, Place place)
{
	place.statement++;
	while (place.script < count && place.statement >= scripts[place.script].count)
		place = (Place){place.script + 1, 0};
	return place;
}

static Packet
plan_packet(const Session *session, const Script *scripts, int count, Place first)
{
	size_t room = packet_room(session);
	Packet packet = {.first = first};

	for (Place place = first; place.script < count; place = place_after(scripts, count, place))
	{
		const Statement *statement = statement_at(scripts, place);
		size_t length = statement->end - start_of(scripts, place);

		if (packet.count > 0 && (statement->barrier || packet.length + length > room))
			break;
		packet.last = place;
		packet.count++;
		packet.length += length;
	}
	return packet;
}

/* Text is copied only where that saves a round trip, at the seam of two scripts. */
static const char *
packet_text(Session *session, const Script *scripts, const Packet *packet)
{
	size_t start = start_of(scripts, packet->first);
	size_t used = 0;

	if (packet->first.script == packet->last.script)
		return scripts[packet->first.script].text + start;
	if (session->joined == NULL && (session->joined = malloc(MAX_PACKET_BYTES)) == NULL)
		return NULL;
	for (const Script *script = &scripts[packet->first.script]; used < packet->length; script++)
	{
		if (script->count == 0)
			continue;

		size_t length = script->statements[script->count - 1].end - start;

		if (length > packet->length - used)
			length = packet->length - used;
		memcpy(session->joined + used, script->text + start, length);
		used += length;
		start = 0;
	}
	return session->joined;
}

static void
blame(Session *session, Place place)
{
	session->failure.script = place.script;
	session->failure.statement = place.statement;
}

/* The server keeps only the warnings of the last statement that it ran. */
static void
fail_with_warning(Session *session)
{
	MYSQL_ROW row;

	session_fail(session, FAILURE_REJECTED, 0, "the statement raised a warning");
	if (!mysql_more_results(session->mysql) &&
		session_run_query(session, "SHOW WARNINGS LIMIT 1") && session->rows != NULL &&
		mysql_num_fields(session->rows) == 3 && (row = mysql_fetch_row(session->rows)) != NULL &&
		row[1] != NULL && row[2] != NULL)
		session_fail(session, FAILURE_REJECTED, (unsigned int) strtoul(row[1], NULL, 10), "%s",
					 row[2]);
}

/* The count of affected rows cannot tell an inserted row from one that was found as it should be.
 */
static int64_t
duplicates_found(MYSQL *mysql)
{
	static const char label[] = "Duplicates: ";
	const char *count = mysql_info(mysql) != NULL ? strstr(mysql_info(mysql), label) : NULL;

	return count != NULL ? strtoll(count + strlen(label), NULL, 10) : 0;
}

static void
check_statement(Session *session, const Statement *statement)
{
	int64_t matched =
		statement->only_updates ? duplicates_found(session->mysql) : session->matched_rows;

	if (mysql_warning_count(session->mysql) > 0)
		fail_with_warning(session);
	else if (statement->expected_rows != ANY_ROWS && statement->expected_rows != matched)
		session_fail(session, FAILURE_ROW_COUNT, 0,
					 "the statement matched %" PRId64 " rows instead of %" PRId64, matched,
					 statement->expected_rows);
}

/*
 * The server goes on after a warning or a wrong count, and stops at an error.  The first failure is
 * kept, unless a later one may have cost the transaction.
 */
static void
note_error(Session *session, Place place)
{
	FailureKind kind = kind_as_told(session);

	if (session->failure.kind == FAILURE_NONE || kind == FAILURE_CONNECTION ||
		kind == FAILURE_CONFLICT || error_is_from_library(mysql_errno(session->mysql)))
	{
		session_fail_as_told(session);
		blame(session, place);
	}
}

static void
offer_file(Session *session, const Script *scripts, Place place)
{
	const Statement *statement = statement_at(scripts, place);

	session->file_left = statement->file_size;
	if (statement->file_size > 0)
		session->file = scripts[place.script].files + statement->file_start;
}

static void
run_packet(Session *session, const Script *scripts, int count, const Packet *packet)
{
	const char *text = packet_text(session, scripts, packet);
	Place place = packet->first;

	blame(session, place);
	if (text == NULL)
	{
		session_fail(session, FAILURE_CONNECTION, ERROR_OUT_OF_MEMORY, "out of memory");
		return;
	}
	if (!check_length(session, packet->length) ||
		(packet->count > 1 && !allow_multi_statements(session, true)))
		return;

	for (int i = 0; i < packet->count; i++, place = place_after(scripts, count, place))
	{
		offer_file(session, scripts, place);

		int status =
			i == 0 ? send_text(session, text, packet->length) : mysql_next_result(session->mysql);

		session->file_left = 0;
		if (i > 0 && status < 0)
		{
			session_fail(session, FAILURE_OTHER, 0, "a statement got no reply of its own");
			return;
		}
		if (status != 0 || !read_reply(session))
		{
			note_error(session, place);
			return;
		}
		if (session->failure.kind == FAILURE_NONE)
		{
			blame(session, place);
			check_statement(session, statement_at(scripts, place));
		}
	}
	if (mysql_more_results(session->mysql) && skip_further_replies(session))
		session_fail(session, FAILURE_OTHER, 0, "a statement got more than one reply");
}

void
session_run_scripts(Session *session, const Script *scripts, int count)
{
	Place place = place_after(scripts, count, (Place){0, -1});

	while (place.script < count && session->failure.kind == FAILURE_NONE)
	{
		Packet packet = plan_packet(session, scripts, count, place);

		run_packet(session, scripts, count, &packet);
		place = place_after(scripts, count, packet.last);
	}
}

void
session_forget_job(Session *session)
{
	free_rows(session);
	session->matched_rows = 0;
	session->failure.script = session->failure.statement = 0;
	if (!session->broken)
		session->failure.kind = FAILURE_NONE;
}

void
session_close(Session *session)
{
	free_rows(session);
	free(session->joined);
	free(session->page.cells);
	if (session->scanned != NULL)
		mysql_free_result(session->scanned);
	if (session->mysql != NULL)
		mysql_close(session->mysql);
}
