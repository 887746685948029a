/*
 * url.h
 *		A mysql:// URL, taken apart.  No PostgreSQL header.
 */
#ifndef CDC_MYSQL_URL_H
#define CDC_MYSQL_URL_H

typedef enum TlsMode
{
	TLS_DISABLED,
	TLS_PREFERRED,
	TLS_REQUIRED,
	TLS_VERIFY_CA,
	TLS_VERIFY_IDENTITY
} TlsMode;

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
	char *tls_ca;
	char *tls_cert;
	char *tls_key;
} MysqlUrl;

/* Both take the database's encoding, palloc, and throw errors that never quote the password. */
extern MysqlUrl *url_parse(const char *text);

/* The URL as it may be shown or dumped: still valid, but without the password. */
extern char *url_without_password(const char *text);

#endif
