/*
 * cdc_bridge.c
 *		The library's entry point.
 *
 * Loaded on demand, it serves check_stream and the output plugin.  Streams need it preloaded.
 */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"

#include "control/secrecy.h"
#include "runtime/hooks.h"
#include "runtime/launcher.h"
#include "runtime/publication_filter.h"
#include "runtime/shared.h"
#include "from_mysql/from_mysql.h"
#include "to_mysql/to_mysql.h"
#include "from_mysql/tables/target_log.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void); /* NOLINT(bugprone-reserved-identifier) */

void
_PG_init(void)
{
	direction_register(&to_mysql);
	direction_register(&from_mysql);
	secrecy_init();
	if (!process_shared_preload_libraries_in_progress)
		return;
	shared_request();
	hooks_install();
	publication_filter_install();
	target_log_install();
	if (!IsBinaryUpgrade)
		launcher_register();
}
