/*
 * digest.h
 *		Hashes a row to the same value from our literals and from what MySQL returns for them.
 */
#ifndef CDC_DIGEST_H
#define CDC_DIGEST_H

#include "engine/comparison.h"
#include "mysql/binlog/bytes.h"
#include "to_mysql/values/binding.h"

typedef struct Digester
{
	const Binding *binding;
	struct DigestedColumn *columns;
	List *documents; /* positions of the columns that only MySQL can spell: its own JSON */
	ByteSpan *cells; /* as MySQL returns them */
	StringInfoData scratch;
} Digester;

/* In the current memory context. */
extern Digester *digester_create(const Binding *binding, const ServerInfo *server);

/* What to select for the cells that digest_cells takes. */
extern char *digester_select_list(const Digester *digester);

/* Sets digester->cells from a row's literals; they are valid until the next call. */
extern void digester_read(Digester *digester, const Row *row);

/* Of digester->cells.  The key's digest never depends on a document's spelling. */
extern RowDigest digest_cells(const Digester *digester);

/* Makes literals of digester->cells again, in the current memory context. */
extern Row *digester_write(const Digester *digester);

#endif
