/*
 * url.c
 *		Takes a mysql:// URL apart.
 *
 * People paste passwords without escaping them, so the login is cut out first, and libcurl parses
 * the rest.  Any part of a mistyped URL may be a piece of the password: errors quote no value, and
 * keep the statement out of the log.
 */
#include "postgres.h"

#include <arpa/inet.h>
#include <ctype.h>

#include <curl/curl.h>

#include "mb/pg_wchar.h"

#include "core/spelling.h"
#include "core/utf8.h"
#include "mysql/url.h"

#define MAX_URL_BYTES 8192
#define DEFAULT_PORT 3306
#define URL_FORM "Write it as mysql://user:password@host:port/database."
#define ESCAPES "Inside a part, write @ as %40, / as %2F, ? as %3F, # as %23 and % as %25."
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_"

typedef enum Parameter
{
	PARAMETER_TLS_MODE,
	PARAMETER_TLS_CA,
	PARAMETER_TLS_CERT,
	PARAMETER_TLS_KEY,
	PARAMETER_SOCKET,
	PARAMETER_OPTION_FILE,
	PARAMETER_UNKNOWN
} Parameter;

static const char *const parameter_names[] = {"ssl-mode", "ssl-ca", "ssl-cert",
											  "ssl-key",  "socket", "option-file"};

/* As typed, with nothing decoded. */
typedef struct Pieces
{
	char *scheme; /* with its "://" */
	char *user; /* or NULL */
	char *password; /* or NULL */
	char *address; /* all that follows the login */
} Pieces;

static void refuse(const char *hint, const char *format, ...) pg_attribute_printf(2, 3)
	__attribute__((noreturn));

static void
refuse(const char *hint, const char *format, ...)
{
	char message[256];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("%s", message),
			errhint("%s", hint), errhidestmt(true));
}

/* The parameter that text, such as "ssl-ca=...", begins with. */
static Parameter
parameter_at(const char *text)
{
	size_t length = strspn(text, NAME_CHARACTERS);

	for (int i = 0; text[length] == '=' && i < PARAMETER_UNKNOWN; i++)
		if (url_is_word(text, length, parameter_names[i]))
			return (Parameter) i;
	return PARAMETER_UNKNOWN;
}

/* The login ends at the last @ before the parameters.  NULL if there is none. */
static char *
end_of_login(char *text)
{
	char *at = NULL;

	for (char *c = text; *c != '\0' && (*c != '?' || parameter_at(c + 1) == PARAMETER_UNKNOWN); c++)
		if (*c == '@')
			at = c;

	/* In "a@b/c?d=e@f/g", either b or f may be the host, and the wrong one would get a password. */
	const char *mark = text;

	for (const char *sign = "@/?="; *sign != '\0' && mark != NULL; sign++)
		mark = strchr(mark, *sign);
	if (mark != NULL && at != NULL && mark < at)
		refuse(ESCAPES, "the URL can be read in more than one way");
	return at;
}

static Pieces
cut_into_pieces(const char *typed)
{
	if (strlen(typed) > MAX_URL_BYTES)
		refuse(URL_FORM, "the URL is longer than %d bytes", MAX_URL_BYTES);

	char *text = spelling_trim(typed);

	if (pg_strncasecmp(text, "mysql://", 8) != 0 && pg_strncasecmp(text, "mariadb://", 10) != 0)
		refuse(URL_FORM, "the URL must begin with mysql:// or mariadb://");

	char *rest = strstr(text, "://") + 3;
	char *at = end_of_login(rest);
	Pieces pieces = {.scheme = pnstrdup(text, rest - text), .address = at != NULL ? at + 1 : rest};

	if (at != NULL)
	{
		*at = '\0';
		pieces.user = strsep(&rest, ":");
		pieces.password = rest;
	}
	return pieces;
}

/* Undoes percent-encoding.  NULL for an empty part. */
static char *
decode(const char *part, const char *what)
{
	char buffer[MAX_URL_BYTES + 1];
	int length = 0;

	if (part == NULL || *part == '\0')
		return NULL;

	char *decoded = curl_easy_unescape(NULL, part, 0, &length);
	bool valid = decoded != NULL && length <= MAX_URL_BYTES &&
				 pg_encoding_verifymbstr(PG_UTF8, decoded, length) == length;

	if (valid)
		strlcpy(buffer, decoded, sizeof(buffer));
	curl_free(decoded);
	if (!valid)
		refuse(ESCAPES, "the URL's %s is not UTF-8 text once its %% escapes are decoded", what);
	return pstrdup(buffer);
}

static char *
get_part(CURLU *handle, CURLUPart which)
{
	char *part = NULL;
	char *copy = NULL;

	if (curl_url_get(handle, which, &part, 0) == CURLUE_OK)
		copy = pstrdup(part);
	curl_free(part);
	return copy;
}

static void
set_host(MysqlUrl *url, char *host, const char *zone)
{
	for (char *c = host; *c != '\0'; c++)
		*c = (char) pg_ascii_tolower(*c);
	if (*host == '[')
		host = pnstrdup(host + 1, strlen(host) - 2);
	url->host = zone != NULL ? psprintf("%s%%%s", host, zone) : host;

	/* Connector/C would take these for a list of hosts or of options. */
	if (strpbrk(url->host, ",;= ") != NULL)
		refuse(URL_FORM, "the URL's host is not valid");
}

static void
set_database(MysqlUrl *url, char *path)
{
	char *slash = strchr(++path, '/');

	if (slash != NULL && slash[1] != '\0')
		refuse(URL_FORM "  " ESCAPES, "the URL has more than a database after the host");
	if (slash != NULL)
		*slash = '\0';
	url->database = decode(path, "database");
	if (url->database == NULL)
		refuse(URL_FORM "  " ESCAPES, "the URL names no database");
}

/* Sets host, port and database, and returns the parameters or NULL. */
static char *
parse_address(MysqlUrl *url, const char *address)
{
	char *whole = psprintf("mysql://%s%s", strchr("/:?", *address) ? "localhost" : "", address);

	if (strchr(address, '#') != NULL)
		refuse(ESCAPES, "the URL has a # after the host");

	CURLU *handle = curl_url();
	CURLUcode code = curl_url_set(handle, CURLUPART_URL, whole,
								  CURLU_NON_SUPPORT_SCHEME | CURLU_ALLOW_SPACE | CURLU_PATH_AS_IS);
	char *host = get_part(handle, CURLUPART_HOST);
	const char *zone = get_part(handle, CURLUPART_ZONEID);
	const char *port = get_part(handle, CURLUPART_PORT);
	char *path = get_part(handle, CURLUPART_PATH);
	char *query = get_part(handle, CURLUPART_QUERY);

	curl_url_cleanup(handle);
	url->port = port != NULL ? (int) strtol(port, NULL, 10) : DEFAULT_PORT;
	if (code == CURLUE_BAD_PORT_NUMBER || url->port == 0)
		refuse(URL_FORM "  An IPv6 address goes in brackets: [::1].",
			   "the URL's port is not a number from 1 to 65535");
	if (code != CURLUE_OK || host == NULL || path == NULL)
		refuse(URL_FORM, "the URL is not valid: %s", curl_url_strerror(code));
	set_host(url, host, zone);
	set_database(url, path);
	return query;
}

static void
refuse_parameter(const char *setting)
{
	const char *hint = "The parameters are ssl-mode, ssl-ca, ssl-cert, ssl-key, socket and "
					   "option-file, each written as name=value.  The user and the password go "
					   "before the host.";
	int length = (int) strspn(setting, NAME_CHARACTERS);

	if (setting[length] == '=')
		refuse(hint, "the URL has an unknown parameter \"%.*s\"", length, setting);
	refuse(hint, "the URL has a parameter that is not of the form name=value");
}

static void
parse_parameters(char *query, char **values)
{
	while (query != NULL)
	{
		const char *setting = spelling_trim(strsep(&query, "&"));
		Parameter parameter = parameter_at(setting);

		if (*setting == '\0')
			continue;
		if (parameter == PARAMETER_UNKNOWN)
			refuse_parameter(setting);
		else
		{
			const char *name = parameter_names[parameter];
			char *value = decode(spelling_trim(strchr(setting, '=') + 1), name);

			if (value == NULL)
				refuse("Give it a value, or leave it out.", "the URL's %s is empty", name);
			if (values[parameter] != NULL && strcmp(values[parameter], value) != 0)
				refuse("Leave one of them out.", "the URL gives %s twice", name);
			values[parameter] = value;
		}
	}
}

static bool
is_loopback(const char *host)
{
	struct in_addr v4;
	struct in6_addr v6;

	if (inet_pton(AF_INET, host, &v4) == 1)
		return ntohl(v4.s_addr) >> 24 == 127;
	if (inet_pton(AF_INET6, host, &v6) == 1)
		return IN6_IS_ADDR_LOOPBACK(&v6) || (IN6_IS_ADDR_V4MAPPED(&v6) && v6.s6_addr[12] == 127);
	return strcmp(host, "localhost") == 0;
}

MysqlUrl *
url_parse(const char *text)
{
	const char *utf8 = string_to_utf8(text);

	if (utf8 == NULL)
		refuse("Percent-encode the UTF-8 bytes of such characters.",
			   "the URL has characters with no UTF-8 form");

	Pieces pieces = cut_into_pieces(utf8);
	MysqlUrl *url = palloc0(sizeof(MysqlUrl));
	char *values[PARAMETER_UNKNOWN] = {0};

	parse_parameters(parse_address(url, pieces.address), values);
	url->user = decode(pieces.user, "user");
	url->password = decode(pieces.password, "password");
	url->socket = values[PARAMETER_SOCKET];
	url->option_file = values[PARAMETER_OPTION_FILE];
	url->tls_ca = values[PARAMETER_TLS_CA];
	url->tls_cert = values[PARAMETER_TLS_CERT];
	url->tls_key = values[PARAMETER_TLS_KEY];
	if (url->socket != NULL && !is_loopback(url->host))
		refuse("Write localhost for the host, or leave the socket out.",
			   "the URL names both a socket and another machine");
	url->tls_mode_given = values[PARAMETER_TLS_MODE] != NULL;
	if (!url->tls_mode_given)
		url->tls_mode = is_loopback(url->host) ? TLS_DISABLED : TLS_VERIFY_IDENTITY;
	else if (!url_find_tls_mode(values[PARAMETER_TLS_MODE], &url->tls_mode))
		refuse("Use DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY.",
			   "the URL's ssl-mode is not valid");
	return url;
}

MysqlUrl *
url_parse_strictly(const char *text)
{
	MysqlUrl *url = url_parse(text);

	if (url_forbids_tls(url) &&
		(url->tls_ca != NULL || url->tls_cert != NULL || url->tls_key != NULL))
		refuse("Leave out either ssl-mode, or ssl-ca, ssl-cert and ssl-key.",
			   "the URL names a file for TLS, but its ssl-mode is DISABLED");
	return url;
}

char *
url_without_password(const char *text)
{
	/* Only in a valid URL is it certain where the password is. */
	url_parse(text);

	Pieces pieces = cut_into_pieces(text);

	if (pieces.user == NULL)
		return psprintf("%s%s", pieces.scheme, pieces.address);
	return psprintf("%s%s@%s", pieces.scheme, pieces.user, pieces.address);
}
