/*
 * url_methods.c
 *		MySQL's URLs, as the SQL functions see them.
 */
#include "postgres.h"

#include "mysql/connection.h"
#include "mysql/url_methods.h"

#define CONNECT_TIMEOUT_MS 10000

static void
check(const char *text, bool log_in)
{
	const MysqlUrl *url = url_parse_strictly(text);

	if (log_in)
		connection_close(connection_open(url, CONNECT_NO_DATABASE, CONNECT_TIMEOUT_MS));
}

const UrlMethods mysql_url_methods = {.schemes =
										  (const char *const[]){"mysql://", "mariadb://", NULL},
									  .check = check,
									  .without_password = url_without_password};
