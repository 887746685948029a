/*
 * option_file.h
 *		Takes a login from a MySQL option file.  No PostgreSQL header.
 */
#ifndef CDC_MYSQL_OPTION_FILE_H
#define CDC_MYSQL_OPTION_FILE_H

#include "mysql/url.h"

/*
 * Fills in what the URL lacks of user, password, ssl-ca, ssl-cert and ssl-key, and raises a default
 * TLS mode to the file's.  Sets *unsupported to the name of an option that may concern TLS and
 * cannot be obeyed, if there is one.  The new strings point into the result, which the caller
 * frees.  Returns NULL and sets errno on failure.
 */
extern char *option_file_apply(MysqlUrl *url, const char **unsupported);

#endif
