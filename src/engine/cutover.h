/*
 * cutover.h
 *		What a cutover asks of a stream's direction.
 *
 * The work at the target cannot be rolled back, so it has two parts.  The first leaves a target
 * that the stream can still feed.  The second begins by sealing the target, after which no worker
 * runs until a resync.  Both can be repeated.
 */
#ifndef CDC_ENGINE_CUTOVER_H
#define CDC_ENGINE_CUTOVER_H

#include "access/xlogdefs.h"

#include "model/config.h"

typedef enum CutoverOutcome
{
	CUTOVER_PLANNED,
	CUTOVER_DONE,
	CUTOVER_MANUAL, /* the detail is a statement for the user to run */
	CUTOVER_NOT_CARRIED_OVER
} CutoverOutcome;

/* A row of the result. */
typedef struct CutoverItem
{
	const char *object;
	CutoverOutcome outcome;
	const char *detail;
	Oid table; /* whose owner runs its statement, if that is on this server */
} CutoverItem;

/* A direction's own state begins with this. */
typedef struct Cutover
{
	const StreamConfig *config;
	List *items; /* of CutoverItem; the direction keeps their outcomes current */
} Cutover;

typedef struct CutoverMethods
{
	/* Throws if the source could not show that the application has stopped writing.  May be NULL.
	 */
	void (*check_source)(const StreamConfig *config);

	/* Whether an earlier cutover has sealed the target. */
	bool (*is_sealed)(const StreamConfig *config);

	/*
	 * Whether someone has changed the target in a way that the worker has yet to notice.  A worker
	 * that starts does notice it.  May be NULL.
	 */
	bool (*target_was_changed)(const StreamConfig *config);

	/* Words for an unfinished transaction that writes to a streamed table; or NULL. */
	const char *(*find_writer)(const StreamConfig *config);

	/* Lists all that is to do, and changes nothing.  Unless dry_run, the worker has ended. */
	Cutover *(*plan)(const StreamConfig *config, bool dry_run);

	/*
	 * Words for a committed change that the target lacks; or NULL.  called_at is this server's WAL
	 * position when the user asked, and a direction may count any change after that.
	 */
	const char *(*find_change)(Cutover *cutover, XLogRecPtr called_at);

	/* The first part; the second; and the removal of the bridge's marks from the tables. */
	void (*prepare)(Cutover *cutover);
	void (*seal_and_complete)(Cutover *cutover);
	void (*release)(Cutover *cutover);
} CutoverMethods;

static inline CutoverItem *
cutover_add_item(Cutover *cutover, const char *object, CutoverOutcome outcome, const char *detail)
{
	CutoverItem *item = palloc(sizeof(CutoverItem));

	*item = (CutoverItem){object, outcome, detail, InvalidOid};
	cutover->items = lappend(cutover->items, item);
	return item;
}

#endif
