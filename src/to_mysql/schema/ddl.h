/*
 * ddl.h
 *		The statements, in UTF-8, that make and change a target table.
 */
#ifndef CDC_DDL_H
#define CDC_DDL_H

#include "core/origin_filter.h"
#include "mysql/inspect.h"
#include "to_mysql/schema/printed_sql.h"
#include "to_mysql/schema/shape.h"

/* How the comment of each table that the bridge created begins. */
#define TABLE_COMMENT_PREFIX ORIGIN_COMMENT_PREFIX

/* With the primary key or the index that stands in for one, and no other. */
extern char *ddl_create_table(const Shape *shape, const ServerInfo *server, const char *name,
							  const char *comment);

/*
 * Whether the rows of a table with the old shape, altered by ddl_alter_table, are the rows of the
 * new.  If not, returns why, as words that follow "because".  Looks at the key, the row filter,
 * changed types and type marks; added columns and leaves are the caller's to judge.
 */
extern const char *ddl_needs_copy(const Shape *old, const Shape *new);

/*
 * One atomic ALTER TABLE that takes the columns from old to new, matched by attnum, and drops the
 * bridge's indexes that would be in its way.  defaults has an entry for each column of new: a
 * literal that fills an added column, or NULL.  comment may be NULL.  NULL if no column changes.
 * A column keeps the attributes that target has for it.
 */
extern char *ddl_alter_table(const Shape *old, const Shape *new, const TargetTable *target,
							 const ServerInfo *server, const char *const *defaults,
							 const char *comment);

/*
 * The same change for the user to run.  Each column keeps its attributes, which target must have,
 * its collation, and a type that is wide enough.
 */
extern char *ddl_alter_by_hand(const Shape *old, const Shape *new, const TargetTable *target,
							   const ServerInfo *server, const char *const *defaults);

/*
 * MySQL, unlike MariaDB, rebuilds the table if a statement that changes columns also sets the
 * comment.  This is the change without it, to be tried first.  Run a second time it does no harm,
 * or fails, and one that would fail then is refused unless it is instant.  NULL on MariaDB, and
 * where columns trade names.
 */
extern char *ddl_alter_lightly(const Shape *old, const Shape *new, const TargetTable *target,
							   const ServerInfo *server, const char *const *defaults);

/* Here and in ddl_alter_table, the target's remark stays after the comment. */
extern char *ddl_set_comment(const TargetTable *target, const char *comment);

/* Whether a column of this type takes a literal DEFAULT on every server. */
extern bool ddl_takes_default(const ShapeColumn *column);

/*
 * One ALTER TABLE that adds the shape's missing indexes and drops those that the bridge made and
 * the shape no longer has; it leaves the user's own.  NULL if there is nothing to do.
 */
extern char *ddl_sync_indexes(const Shape *shape, const TargetTable *target);

#endif
