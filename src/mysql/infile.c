/*
 * infile.c
 *		Answers the server's request for a file, which is how LOAD DATA LOCAL gets its rows.
 *
 * The server names the file, and may ask at any time.  So the name is ignored, and the answer is
 * only ever what the running statement has brought in memory.
 */
#include <stdio.h>
#include <string.h>

#include "mysql/errors.h"
#include "mysql/session.h"

static int
open_file(void **state, const char *name, void *session)
{
	*state = session;
	return ((Session *) session)->file_left == 0;
}

static int
read_file(void *state, char *buffer, unsigned int room)
{
	Session *session = state;
	size_t size = session->file_left < room ? session->file_left : room;

	memcpy(buffer, session->file, size);
	session->file += size;
	session->file_left -= size;
	return (int) size;
}

static void
close_file(void *state)
{
}

static int
explain_refusal(void *state, char *message, unsigned int room)
{
	(void) snprintf(message, room, "the server asked for a file out of turn");
	return ERROR_SERVER_LOST;
}

bool
session_serve_files(Session *session)
{
	const unsigned int yes = 1;

	mysql_set_local_infile_handler(session->mysql, open_file, read_file, close_file,
								   explain_refusal, session);
	return mysql_options(session->mysql, MYSQL_OPT_LOCAL_INFILE, &yes) == 0;
}
