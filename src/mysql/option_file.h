/*
 * option_file.h
 *		Takes a login from a MySQL option file.  No PostgreSQL header.
 */
#ifndef CDC_MYSQL_OPTION_FILE_H
#define CDC_MYSQL_OPTION_FILE_H

#include "mysql/url.h"

/* The options that only a file can give, and that the client library gets as they are. */
typedef enum TlsOption
{
	TLS_CAPATH,
	TLS_CIPHER,
	TLS_CRL,
	TLS_CRLPATH,
	TLS_VERSION,
	TLS_OPTIONS
} TlsOption;

#define MAX_OPTION_FILES 64

typedef struct Login
{
	MysqlUrl url;
	const char *tls[TLS_OPTIONS]; /* each NULL unless it is given */

	char *texts[MAX_OPTION_FILES]; /* the files that were read; the new strings point into them */
	int nfiles;
	char error[512];
} Login;

/*
 * Fills in what the URL lacks of user, password, ssl-ca, ssl-cert and ssl-key, and raises a default
 * TLS mode to the file's.  Returns false, with the error set, if a file cannot be read, or has an
 * option that may concern TLS and cannot be obeyed.  Call option_file_release in any case.
 */
extern bool option_file_apply(Login *login);
extern void option_file_release(Login *login);

#endif
