/*
 * option_file.c
 *		Reads the [client] group of an option file.
 *
 * The libraries could read it, but they would also obey local-infile, plugin-dir, init-command and
 * enable-cleartext-plugin, let the file weaken TLS, and pass over a file that is missing.
 */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "mysql/option_file.h"

#define MAX_FILE_BYTES ((size_t) 1024 * 1024)
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

static char *
read_file(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0)
		return NULL;

	char *text = malloc(MAX_FILE_BYTES + 1);
	ssize_t length = text != NULL ? read(fd, text, MAX_FILE_BYTES + 1) : -1;
	int error = length < 0 ? errno : EFBIG;

	close(fd);
	if (length < 0 || (size_t) length > MAX_FILE_BYTES)
	{
		free(text);
		errno = error;
		return NULL;
	}
	text[length] = '\0';
	return text;
}

static char *
trim(char *text)
{
	char *end = text + strlen(text);

	while (end > text && isspace((unsigned char) end[-1]))
		*--end = '\0';
	while (isspace((unsigned char) *text))
		text++;
	return text;
}

static void
cut_comment(char *line)
{
	char quote = '\0';

	for (; *line != '\0' && (*line != '#' || quote != '\0'); line++)
	{
		if (quote != '\0' && *line == '\\' && line[1] != '\0')
			line++;
		else if (*line == quote)
			quote = '\0';
		else if (quote == '\0' && (*line == '"' || *line == '\''))
			quote = *line;
	}
	*line = '\0';
}

/* Takes off quotes and escapes, in place. */
static char *
unquote(char *value)
{
	static const char escapes[] = "btnrs\\\"'";
	static const char meanings[] = "\b\t\n\r \\\"'";
	size_t length = strlen(value);

	if (length >= 2 && (*value == '"' || *value == '\'') && value[length - 1] == *value)
	{
		value[length - 1] = '\0';
		value++;
	}

	char *out = value;

	for (const char *in = value; *in != '\0'; in++)
	{
		const char *escape = *in == '\\' && in[1] != '\0' ? strchr(escapes, in[1]) : NULL;

		if (escape != NULL)
		{
			*out++ = meanings[escape - escapes];
			in++;
		}
		else
			*out++ = *in;
	}
	*out = '\0';
	return value;
}

/* The URL wins over the file, and a later line over an earlier one. */
static void
apply_line(MysqlUrl *url, const MysqlUrl *given, char *line)
{
	char *equals = strchr(line, '=');

	if (equals == NULL)
		return;
	*equals = '\0';
	for (char *c = line; (c = strchr(c, '_')) != NULL;)
		*c = '-';

	const char *name = trim(line);
	char *value = unquote(trim(equals + 1));

	if (strcasecmp(name, "user") == 0 && given->user == NULL)
		url->user = value;
	else if (strcasecmp(name, "password") == 0 && given->password == NULL)
		url->password = value;
	else if (strcasecmp(name, "ssl-ca") == 0 && given->tls_ca == NULL)
		url->tls_ca = value;
	else if (strcasecmp(name, "ssl-cert") == 0 && given->tls_cert == NULL)
		url->tls_cert = value;
	else if (strcasecmp(name, "ssl-key") == 0 && given->tls_key == NULL)
		url->tls_key = value;
}

char *
option_file_apply(MysqlUrl *url)
{
	const MysqlUrl given = *url;
	char *text = read_file(url->option_file);
	char *rest = text;
	bool in_group = false;

	if (text == NULL)
		return NULL;
	if (strncmp(rest, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		rest += strlen(BYTE_ORDER_MARK);
	while (rest != NULL)
	{
		char *line = strsep(&rest, "\n");

		cut_comment(line);
		line = trim(line);
		if (*line == '[')
			in_group = strcasecmp(line, "[client]") == 0;
		else if (in_group)
			apply_line(url, &given, line);
	}
	return text;
}
