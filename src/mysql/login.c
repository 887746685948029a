/*
 * login.c
 *		Connects, logs in and pins the session.  All that differs between libmysqlclient and MariaDB
 *		Connector/C is here.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <curl/curl.h>

#include "mysql/errors.h"
#include "mysql/option_file.h"
#include "mysql/session.h"

#define CONNECT_TIMEOUT_SECONDS 10
#define OLDEST_MYSQL 80017 /* the first with utf8mb4_0900_bin */
#define OLDEST_MARIADB 100502 /* the first with RENAME INDEX */

#ifdef MARIADB_PACKAGE_VERSION_ID

#if MARIADB_PACKAGE_VERSION_ID >= 30402

static _Thread_local MYSQL *connecting;

static int
accept_certificate(void *tls, unsigned int checks)
{
	connecting->net.tls_verify_status = 0;
	connecting->net.last_errno = 0;
	return 0;
}

static bool
waive_checks(MYSQL *mysql)
{
	connecting = mysql;
	return mysql_optionsv(mysql, MARIADB_OPT_TLS_VERIFICATION_CALLBACK, accept_certificate) == 0;
}

#else
#define waive_checks(mysql) true
#endif

/*
 * Connector/C has no modes.  Asked for TLS, it goes on in plaintext if the server offers none,
 * unless it is to check the host name or a fingerprint.  An empty fingerprint counts for that and
 * is then not compared, which gives the two modes between.  It checks the chain if it has a CA.
 *
 * From 3.4 on it checks either everything or nothing, so there VERIFY_CA checks the host name too,
 * and REQUIRED asks for every check and then waives them.
 */
static bool
set_library_options(MYSQL *mysql, TlsMode mode)
{
	my_bool use_tls = mode != TLS_DISABLED;
	my_bool check_all =
		mode == TLS_VERIFY_IDENTITY || (use_tls && mysql_get_client_version() >= 30400);

	return mysql_options(mysql, MYSQL_OPT_SSL_ENFORCE, &use_tls) == 0 &&
		   mysql_options(mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &check_all) == 0 &&
		   (!use_tls || check_all || mysql_options(mysql, MARIADB_OPT_TLS_PEER_FP, "") == 0) &&
		   (mode != TLS_REQUIRED || waive_checks(mysql)) &&
		   mysql_options(mysql, MARIADB_OPT_RESTRICTED_AUTH,
						 "mysql_native_password,caching_sha2_password,sha256_password,"
						 "client_ed25519,parsec") == 0;
}

#else

static bool
set_library_options(MYSQL *mysql, TlsMode mode)
{
	static const unsigned int modes[] = {[TLS_DISABLED] = SSL_MODE_DISABLED,
										 [TLS_REQUIRED] = SSL_MODE_REQUIRED,
										 [TLS_VERIFY_CA] = SSL_MODE_VERIFY_CA,
										 [TLS_VERIFY_IDENTITY] = SSL_MODE_VERIFY_IDENTITY};
	const bool yes = true;
	const bool no = false;

	return mysql_options(mysql, MYSQL_OPT_SSL_MODE, &modes[mode]) == 0 &&
		   mysql_options(mysql, MYSQL_OPT_GET_SERVER_PUBLIC_KEY, &yes) == 0 &&
		   mysql_options(mysql, MYSQL_ENABLE_CLEARTEXT_PLUGIN, &no) == 0;
}

#endif

/* Neither library turns to the system's store by itself in both verifying modes. */
static bool
set_authorities(MYSQL *mysql, const Login *login)
{
	const char *file = login->url.tls_ca;

	if (file == NULL && login->tls[TLS_CAPATH] != NULL)
		return true;
	if (file == NULL)
		file = getenv("SSL_CERT_FILE");
	if (file == NULL || *file == '\0')
		file = curl_version_info(CURLVERSION_NOW)->cainfo;
	if (file == NULL)
		return mysql_options(mysql, MYSQL_OPT_SSL_CAPATH, "/etc/ssl/certs") == 0;
	return mysql_options(mysql, MYSQL_OPT_SSL_CA, file) == 0;
}

static bool
set_tls_options(MYSQL *mysql, const Login *login, TlsMode mode)
{
	static const enum mysql_option codes[TLS_OPTIONS] = {[TLS_CAPATH] = MYSQL_OPT_SSL_CAPATH,
														 [TLS_CIPHER] = MYSQL_OPT_SSL_CIPHER,
														 [TLS_CRL] = MYSQL_OPT_SSL_CRL,
														 [TLS_CRLPATH] = MYSQL_OPT_SSL_CRLPATH,
														 [TLS_VERSION] = MYSQL_OPT_TLS_VERSION};
	const MysqlUrl *url = &login->url;

	if (mode == TLS_DISABLED)
		return true;
	for (int i = 0; i < TLS_OPTIONS; i++)
		if (login->tls[i] != NULL && mysql_options(mysql, codes[i], login->tls[i]) != 0)
			return false;
	return (mode < TLS_VERIFY_CA || set_authorities(mysql, login)) &&
		   (url->tls_cert == NULL ||
			mysql_options(mysql, MYSQL_OPT_SSL_CERT, url->tls_cert) == 0) &&
		   (url->tls_key == NULL || mysql_options(mysql, MYSQL_OPT_SSL_KEY, url->tls_key) == 0);
}

/* Neither library reconnects or reads an option file unless it is asked to. */
static bool
set_options(MYSQL *mysql, const Login *login, TlsMode mode)
{
	const MysqlUrl *url = &login->url;
	const unsigned int timeout = CONNECT_TIMEOUT_SECONDS;
	const unsigned int protocol = url->socket != NULL ? MYSQL_PROTOCOL_SOCKET : MYSQL_PROTOCOL_TCP;
	const unsigned long max_packet = 1024UL * 1024 * 1024;

	return mysql_options(mysql, MYSQL_OPT_CONNECT_TIMEOUT, &timeout) == 0 &&
		   mysql_options(mysql, MYSQL_OPT_PROTOCOL, &protocol) == 0 &&
		   mysql_options(mysql, MYSQL_OPT_MAX_ALLOWED_PACKET, &max_packet) == 0 &&
		   mysql_options(mysql, MYSQL_SET_CHARSET_NAME, "utf8mb4") == 0 &&
		   mysql_options4(mysql, MYSQL_OPT_CONNECT_ATTR_ADD, "program_name", "cdc_bridge") == 0 &&
		   set_library_options(mysql, mode);
}

/* The mode is never TLS_PREFERRED. */
static bool
connect_in_mode(Session *session, const Login *login, TlsMode mode)
{
	const MysqlUrl *url = &login->url;

	session->mysql = mysql_init(NULL);
	if (session->mysql == NULL)
		return session_fail(session, FAILURE_CONNECTION, ERROR_OUT_OF_MEMORY, "out of memory");
	if (!set_tls_options(session->mysql, login, mode))
		return session_fail(session, FAILURE_OTHER, 0, "the client library refused a TLS option");
	if (!session_serve_files(session) || !set_options(session->mysql, login, mode))
		return session_fail(session, FAILURE_OTHER, 0, "the client library refused an option");

	/* A null password would be looked up in the environment. */
	if (mysql_real_connect(session->mysql, url->socket != NULL ? "localhost" : url->host, url->user,
						   url->password != NULL ? url->password : "", NULL,
						   (unsigned int) url->port, url->socket,
						   CLIENT_FOUND_ROWS | CLIENT_MULTI_RESULTS) == NULL)
		return session_fail_as_told(session);
	if (mode != TLS_DISABLED && mysql_get_ssl_cipher(session->mysql) == NULL)
		return session_fail(session, FAILURE_OTHER, ERROR_TLS, "the connection is not encrypted");
	return true;
}

/* An authority or a revocation is named in order to be checked, and a certificate in order to be
 * shown. */
static TlsMode
mode_for_files(const Login *login)
{
	const MysqlUrl *url = &login->url;
	TlsMode least = TLS_DISABLED;

	if (url->tls_ca || login->tls[TLS_CAPATH] || login->tls[TLS_CRL] || login->tls[TLS_CRLPATH])
		least = TLS_VERIFY_CA;
	else if (url->tls_cert != NULL || url->tls_key != NULL)
		least = TLS_REQUIRED;
	return url_forbids_tls(url) || url->tls_mode > least ? url->tls_mode : least;
}

/*
 * PREFERRED is two attempts.  Left to fall back by itself, Connector/C still believes that it is
 * encrypting, and hands caching_sha2_password the bare password.
 */
static bool
connect_as_asked(Session *session, const Login *login)
{
	TlsMode mode = mode_for_files(login);

	if (mode != TLS_PREFERRED)
		return connect_in_mode(session, login, mode);
	if (connect_in_mode(session, login, TLS_REQUIRED))
		return true;
	if (session->failure.code != ERROR_TLS || strstr(session->failure.message, "required") == NULL)
		return false;
	mysql_close(session->mysql);
	session->broken = false;
	session_forget_job(session);
	return connect_in_mode(session, login, TLS_DISABLED);
}

bool
session_login(Session *session, const MysqlUrl *url)
{
	Login login = {.url = *url};
	bool connected;

	if (url->option_file != NULL && !option_file_apply(&login))
		connected = session_fail(session, FAILURE_OTHER, ERROR_OPTION_FILE, "%s", login.error);
	else
		connected = connect_as_asked(session, &login);
	option_file_release(&login);
	return connected;
}

/* From "10.11.19-MariaDB" to 101119. */
static int
version_number(const char *text)
{
	int number = 0;

	for (int part = 0; part < 3; part++)
	{
		char *end;

		number = number * 100 + (int) (strtoul(text, &end, 10) % 100);
		text = *end == '.' ? end + 1 : end;
	}
	return number;
}

static bool
learn_server(Session *session)
{
	ServerInfo *server = &session->server;

	if (!session_run_query(session, "SELECT VERSION(), @@max_allowed_packet, "
									"@@lower_case_table_names, CONNECTION_ID(), CURRENT_USER(), "
									"@@local_infile LIMIT 1"))
		return false;

	MYSQL_ROW row = session->rows != NULL && mysql_num_fields(session->rows) == 6
						? mysql_fetch_row(session->rows)
						: NULL;

	if (row == NULL || !row[0] || !row[1] || !row[2] || !row[3] || !row[4] || !row[5])
		return session_fail(session, FAILURE_OTHER, ERROR_OLD_SERVER,
							"the server does not tell its version");
	server->mariadb = strstr(row[0], "MariaDB") != NULL;
	server->version = version_number(row[0]);
	server->max_allowed_packet = strtoll(row[1], NULL, 10);
	server->folds_table_names = strcmp(row[2], "0") != 0;
	server->takes_files = strcmp(row[5], "1") == 0;
	server->collation = server->mariadb ? "utf8mb4_nopad_bin" : "utf8mb4_0900_bin";
	server->session_id = strtoull(row[3], NULL, 10);
	(void) snprintf(server->account, sizeof(server->account), "%s", row[4]);
	if (server->version < (server->mariadb ? OLDEST_MARIADB : OLDEST_MYSQL))
		return session_fail(session, FAILURE_OTHER, ERROR_OLD_SERVER,
							"server version %s is too old", row[0]);
	return true;
}

/* None of these needs a privilege. */
#define COMMON_SETTINGS                                                                            \
	"time_zone = '+00:00', foreign_key_checks = 0, unique_checks = 1, "                            \
	"sql_notes = 1, sql_safe_updates = 0, sql_auto_is_null = 0, completion_type = 'NO_CHAIN', "    \
	"sql_select_limit = 18446744073709551615, max_join_size = 18446744073709551615, "              \
	"group_concat_max_len = 16777216, lc_messages = 'en_US', wait_timeout = 31536000, "            \
	"net_read_timeout = 60, net_write_timeout = 600, innodb_lock_wait_timeout = 30, "              \
	"lock_wait_timeout = 120, sql_quote_show_create = 1, max_sort_length = 8192"

/* Past their optimizers' limits, both servers scan the table for a long list of keys. */
#define MYSQL_SETTINGS                                                                             \
	"sql_mode = '" SQL_MODE                                                                        \
	"', range_optimizer_max_mem_size = 0, max_execution_time = 0, information_schema_stats_expiry = 0"
#define MARIADB_SETTINGS                                                                            \
	"sql_mode = '" SQL_MODE_VERBATIM "', "                                                          \
	"in_predicate_conversion_threshold = 0, max_statement_time = 0, idle_transaction_timeout = 0, " \
	"idle_readonly_transaction_timeout = 0, idle_write_transaction_timeout = 0, "                   \
	"max_error_count = 64"                                                                          \
	"/*M!100509 , optimizer_max_sel_arg_weight = 0 */"

bool
session_pin(Session *session, const char *database, int flags)
{
	char sql[2048];

	if (!learn_server(session))
		return false;
	(void) snprintf(sql, sizeof(sql),
					"SET NAMES utf8mb4 COLLATE %s, autocommit = %d, " COMMON_SETTINGS ", %s",
					session->server.collation, (flags & CONNECT_NO_AUTOCOMMIT) == 0,
					session->server.mariadb ? MARIADB_SETTINGS : MYSQL_SETTINGS);
	if (!session_run_query(session, sql) ||
		!session_run_query(session, "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED"))
		return false;

	/* Only now is it certain that the server reads the name as UTF-8. */
	if ((flags & CONNECT_NO_DATABASE) == 0 && mysql_select_db(session->mysql, database) != 0)
		return session_fail_as_told(session);
	session->ready = true;
	return true;
}
