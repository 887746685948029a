/*
 * proposal.h
 *		The arguments of create_stream and check_stream, read into a definition and checked.
 */
#ifndef CDC_PROPOSAL_H
#define CDC_PROPOSAL_H

#include "fmgr.h"
#include "utils/jsonb.h"

#include "engine/direction.h"

typedef struct Proposal
{
	StreamConfig config;
	Jsonb *options; /* as they are stored */
	int64 default_max_retained_wal;
	bool start;
	bool is_complete; /* no argument was malformed */
	bool has_target; /* the URL and the direction are sound */
	List *problems;
} Proposal;

/* Reads the arguments from url on, which is at this position.  Malformed ones become problems. */
extern Proposal *proposal_read(FunctionCallInfo fcinfo, int position, const char *name);

/* Adds the problems of this server, the tables and the target. */
extern void proposal_check(Proposal *proposal);

/* The stored options with the given ones set; those that cannot be become problems. */
extern Jsonb *proposal_merge_options(const Direction *direction, Jsonb *stored, Jsonb *given,
									 List **problems);

#endif
