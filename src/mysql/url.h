/*
 * url.h
 *		A mysql:// URL, taken apart.  No PostgreSQL header.
 */
#ifndef CDC_MYSQL_URL_H
#define CDC_MYSQL_URL_H

#include "mysql/url_words.h"

/* Strings are UTF-8, and NULL where not given. */
typedef struct MysqlUrl
{
	char *user;
	char *password;
	char *host;
	int port;
	char *database; /* never NULL */
	char *socket;
	char *option_file;
	TlsMode tls_mode;
	bool tls_mode_given; /* the URL names the mode; otherwise it is the default for the host */
	char *tls_ca;
	char *tls_cert;
	char *tls_key;
	char
		*server; /* not of the URL's text: the connection_identity that each connection must find */
} MysqlUrl;

/* These take the database's encoding, palloc, and throw errors that never quote the password. */
extern MysqlUrl *url_parse(const char *text);

/* For a URL that the user has just given: also refuses parameters that would have no effect. */
extern MysqlUrl *url_parse_strictly(const char *text);

/* The URL as it may be shown or dumped: still valid, but without the password. */
extern char *url_without_password(const char *text);

static inline bool
url_forbids_tls(const MysqlUrl *url)
{
	return url->tls_mode_given && url->tls_mode == TLS_DISABLED;
}

#endif
