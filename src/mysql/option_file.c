/*
 * option_file.c
 *		Reads the [client] group of an option file, and of the files that it includes.
 *
 * The libraries could read it, but they would also obey local-infile, plugin-dir, init-command and
 * enable-cleartext-plugin, let the file weaken TLS, and pass over a file that is missing.
 */
#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "mysql/option_file.h"
#include "mysql/url_words.h"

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

static bool
has_prefix(const char *text, const char *prefix)
{
	return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

static bool
is_on(const char *value)
{
	return strcmp(value, "0") != 0 && strcasecmp(value, "off") != 0 &&
		   strcasecmp(value, "false") != 0;
}

/* MySQL has ssl-mode, and MariaDB the two switches.  Returns false for any other option. */
static bool
read_tls_mode(const char *name, const char *value, TlsMode *mode)
{
	if (strcasecmp(name, "ssl") == 0)
		*mode = is_on(value) ? TLS_REQUIRED : TLS_DISABLED;
	else if (strcasecmp(name, "ssl-verify-server-cert") == 0)
		*mode = is_on(value) ? TLS_VERIFY_IDENTITY : TLS_DISABLED;
	else
		return strcasecmp(name, "ssl-mode") == 0 && url_find_tls_mode(value, mode);
	return true;
}

/* Returns false for an option that cannot be obeyed. */
static bool
apply_tls_option(Login *login, const MysqlUrl *given, const char *name, char *value)
{
	static const char *const names[TLS_OPTIONS] = {[TLS_CAPATH] = "ssl-capath",
												   [TLS_CIPHER] = "ssl-cipher",
												   [TLS_CRL] = "ssl-crl",
												   [TLS_CRLPATH] = "ssl-crlpath",
												   [TLS_VERSION] = "tls-version"};
	MysqlUrl *url = &login->url;
	TlsMode mode;

	for (int i = 0; i < TLS_OPTIONS; i++)
		if (strcasecmp(name, names[i]) == 0)
		{
			login->tls[i] = *value != '\0' ? value : NULL;
			return true;
		}
	if (strcasecmp(name, "ssl-ca") == 0)
		url->tls_ca = given->tls_ca != NULL ? given->tls_ca : value;
	else if (strcasecmp(name, "ssl-cert") == 0)
		url->tls_cert = given->tls_cert != NULL ? given->tls_cert : value;
	else if (strcasecmp(name, "ssl-key") == 0)
		url->tls_key = given->tls_key != NULL ? given->tls_key : value;
	else if (!read_tls_mode(name, value, &mode))
		return false;
	else if (!given->tls_mode_given && mode > url->tls_mode)
		url->tls_mode = mode;
	return true;
}

/*
 * The URL wins over the file, and a later line over an earlier one.  Returns the name of a TLS
 * option that cannot be obeyed, or NULL.
 */
static const char *
apply_line(Login *login, const MysqlUrl *given, char *line)
{
	MysqlUrl *url = &login->url;
	char *name = trim(strsep(&line, "="));
	char *value = line != NULL ? unquote(trim(line)) : name + strlen(name);

	for (char *c = name; (c = strchr(c, '_')) != NULL;)
		*c = '-';
	if (has_prefix(name, "loose-"))
		name += strlen("loose-");
	if (has_prefix(name, "enable-"))
		name += strlen("enable-");

	if (has_prefix(name, "ssl") || has_prefix(name, "tls"))
		return apply_tls_option(login, given, name, value) ? NULL : name;
	if (line != NULL && strcasecmp(name, "user") == 0 && given->user == NULL)
		url->user = value;
	else if (line != NULL && strcasecmp(name, "password") == 0 && given->password == NULL)
		url->password = value;
	return NULL;
}

static bool
fail_to_read(Login *login, const char *path, const char *why)
{
	(void) snprintf(login->error, sizeof(login->error), "cannot read option file \"%.300s\": %s",
					path, why);
	return false;
}

static bool apply_file(Login *login, const MysqlUrl *given, const char *path);

static int
is_option_file(const struct dirent *entry)
{
	const char *extension = strrchr(entry->d_name, '.');

	return extension != NULL && strcmp(extension, ".cnf") == 0;
}

static bool
apply_directory(Login *login, const MysqlUrl *given, const char *directory)
{
	struct dirent **entries;
	int count = scandir(directory, &entries, is_option_file, alphasort);
	bool is_applied = true;

	if (count < 0)
		return fail_to_read(login, directory, strerror(errno));
	for (int i = 0; i < count; i++)
	{
		char path[PATH_MAX + NAME_MAX + 2];

		(void) snprintf(path, sizeof(path), "%s/%s", directory, entries[i]->d_name);
		is_applied = is_applied && apply_file(login, given, path);
		free(entries[i]);
	}
	free(entries);
	return is_applied;
}

/* The limit on their number also ends files that include each other. */
static bool
apply_file(Login *login, const MysqlUrl *given, const char *path)
{
	bool is_applied = true;
	bool in_group = false;
	char *rest;

	if (login->nfiles == MAX_OPTION_FILES)
		return fail_to_read(login, path, "too many files are included");
	if ((rest = login->texts[login->nfiles++] = read_file(path)) == NULL)
		return fail_to_read(login, path, strerror(errno));
	if (strncmp(rest, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		rest += strlen(BYTE_ORDER_MARK);
	while (rest != NULL && is_applied)
	{
		char *line = strsep(&rest, "\n");
		const char *refused;

		cut_comment(line);
		line = trim(line);
		if (*line == '[')
			in_group = strcasecmp(line, "[client]") == 0;
		else if (has_prefix(line, "!includedir"))
			is_applied = apply_directory(login, given, trim(line + strlen("!includedir")));
		else if (has_prefix(line, "!include"))
			is_applied = apply_file(login, given, trim(line + strlen("!include")));
		else if (in_group && (refused = apply_line(login, given, line)) && !url_forbids_tls(given))
		{
			(void) snprintf(login->error, sizeof(login->error),
							"cannot obey \"%.100s\" in option file \"%.300s\"", refused, path);
			is_applied = false;
		}
	}
	return is_applied;
}

bool
option_file_apply(Login *login)
{
	const MysqlUrl given = login->url;

	return apply_file(login, &given, given.option_file);
}

void
option_file_release(Login *login)
{
	while (login->nfiles > 0)
		free(login->texts[--login->nfiles]);
}
