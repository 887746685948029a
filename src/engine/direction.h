/*
 * direction.h
 *		What the runtime and the SQL functions ask of a stream's direction.
 *
 * A direction pairs a source with a sink.  A library registers its directions from _PG_init, and a
 * stream names one of them.  The methods that say so may be NULL.
 */
#ifndef CDC_ENGINE_DIRECTION_H
#define CDC_ENGINE_DIRECTION_H

#include "engine/rules.h"
#include "engine/sink.h"
#include "engine/source.h"
#include "model/config.h"

/* For the URL of the server at the other end.  No error may quote a password. */
typedef struct UrlMethods
{
	/* Such as "mysql://", up to a NULL.  A statement that holds one is kept out of the log. */
	const char *const *schemes;

	/* Throws if a URL that the user has just given is malformed; or, with log_in, does not work. */
	void (*check)(const char *url, bool log_in);
	char *(*without_password)(const char *url);
} UrlMethods;

typedef enum SlotState
{
	SLOT_MISSING,
	SLOT_FOREIGN, /* another database's, as after CREATE DATABASE ... TEMPLATE */
	SLOT_LOST, /* the server has invalidated it */
	SLOT_USABLE
} SlotState;

/* For a source that has this server keep its log, in a slot that must not outlive the stream. */
typedef struct SlotMethods
{
	/* Appends a Problem for each setting or free resource that one more slot would lack. */
	void (*check_server)(List **problems);
	SlotState (*inspect)(const char *slot_name);

	/*
	 * Makes sure of a usable slot, replacing one that is lost.  Returns false, having done nothing,
	 * in a transaction that has written; the worker of a generation not yet begun then does it.
	 */
	bool (*ensure)(const char *slot_name);

	/* Drops this database's slot of that name, if there is one.  Throws if it is active. */
	void (*drop)(const char *slot_name);

	/* The names of this database's slots that a stream may have made. */
	List *(*list)(void);
} SlotMethods;

typedef struct Direction
{
	const char *name;
	const UrlMethods *url;
	const RuleMethods *rules;
	const SlotMethods *slot; /* may be NULL */
	const struct SupervisorMethods *supervisor; /* see runtime/stream.h; may be NULL */

	/* Throws if the option, which has just been set, does not suit this database.  May be NULL. */
	void (*check_option)(const char *name, const StreamOptions *options);

	/* Adds to a definition what the direction looks up in this database.  May be NULL. */
	void (*complete_config)(StreamConfig *config);

	/* Every Problem on either server; changes nothing.  Not reaching one is one more Problem. */
	List *(*check)(const StreamConfig *config);

	/* A TableReport for each table that the stream would take now. */
	List *(*plan)(const StreamConfig *config);

	/* Takes the notes of withheld.h on what a draft's rules match now.  May be NULL. */
	void (*note_withheld)(const StreamConfig *config);

	/* In the transaction that first starts the stream, once its definition is saved; or NULL. */
	void (*begin)(const StreamConfig *config);

	/*
	 * In the worker of a server that is to replace the owner, before its slot is looked at: returns
	 * when it may.  NULL where this server is the target, and so needs nobody's leave.
	 */
	void (*await_turn)(const StreamConfig *config);

	/* What the worker's loop runs between. */
	const Source *source;
	const Sink *sink;

	/*
	 * Claims the sink, starts the tables and the pipeline from what that has stored, and has the
	 * source read from there.  Called outside a transaction, with no statement or lock timeout.
	 */
	void (*start)(void);

	/*
	 * Removes the stream's bookkeeping, as the transaction that dropped it commits.  Takes a few
	 * seconds at most, and only warns if the other server cannot be reached.  May be NULL.
	 */
	void (*forget)(const StreamConfig *config);

	/* Without these, the SQL functions cutover and verify refuse. */
	const struct CutoverMethods *cutover; /* see cutover.h */
	const struct VerifyMethods *verify; /* see verify.h */
	const struct ObserverMethods *observer; /* see observer.h */
} Direction;

extern void direction_register(const Direction *direction);

/* Of Direction, in the order of their registration.  The first is the default. */
extern List *direction_list(void);

/* Both take the name in any spelling.  If there is none, the first gives NULL; the second throws.
 */
extern const Direction *direction_lookup(const char *text);
extern const Direction *direction_find(const char *text);

#endif
