/*
 * config.h
 *		A stream's definition, as the user gave it.
 *
 * A worker reads it once, before it starts decoding; any change restarts the worker.  All strings
 * are in the database's encoding.
 */
#ifndef CDC_MODEL_CONFIG_H
#define CDC_MODEL_CONFIG_H

#include "access/attnum.h"
#include "nodes/pg_list.h"

#include "core/server.h"

#include "engine/schedule.h"

#define UUID_TEXT_SIZE 37

typedef enum UnfitPolicy
{
	UNFIT_INHERIT, /* in a ColumnRule only: as the stream's option says */
	UNFIT_STOP,
	UNFIT_NEAREST,
	UNFIT_NULL
} UnfitPolicy;

/* Durations are in microseconds and sizes in bytes. */
typedef struct StreamOptions
{
	bool copy;
	bool replace_existing;
	int64 copy_rate_limit; /* per second; 0 for none */
	List *exclude_columns; /* of Pattern */
	bool stop_on_ddl;
	bool keep_dropped_partitions;
	int64 max_retained_wal;
	int workers;
	int64 memory_limit;
	int batch_rows; /* changes at which a batch or a chunk is full */
	UnfitPolicy unfit_values;
	bool skip_rejected;
	int transaction_retries;
	int64 heartbeat_interval;
	char *heartbeat_table;
	char *target_schema; /* NULL for the name of MySQL's database */
	bool tinyint1_as_boolean;
	bool allow_replica_filters;
	int64 checkin_interval;
	int64 stall_threshold;
	int64 stall_warning_interval;
	SyncpointRules syncpoints;
} StreamOptions;

/* What add_table, remove_table and resync said of one table. */
typedef struct TableRule
{
	const char *table_id;
	bool added;
	bool removed;
	char *target; /* NULL for the usual name */
	int64 resync; /* rises with each resync of this table, and when it is added again */
} TableRule;

/* What set_column said of one column. */
typedef struct ColumnRule
{
	const char *table_id;
	const char *column_id;
	char *target_name; /* or NULL */
	char *target_type; /* or NULL */
	UnfitPolicy unfit_values;
} ColumnRule;

/* This server's right to the stream, by its own record: a row of cdc_bridge.owners. */
typedef struct Ownership
{
	Kinship kinship; /* to the last owner that it knows of */
	char claim[UUID_TEXT_SIZE];
	char former_claim[UUID_TEXT_SIZE]; /* or empty */
	bool seizing;
	XLogRecPtr forked_lsn;
	XLogRecPtr drained_lsn;
	XLogRecPtr resumed_lsn;
	XLogRecPtr wal_at_start; /* where the WAL ended when the server came up */
} Ownership;

typedef struct StreamConfig
{
	char *name;
	char *id; /* 16 random hex digits, which name the stream at the target */
	const struct Direction *direction;
	char *url; /* with the password */
	char *signing_key; /* the target never learns it; NULL in a draft from a dump */
	char *slot_name;
	List *tables; /* of Pattern */
	List *exclude; /* of Pattern */
	char *publication; /* replaces the patterns; or NULL */
	StreamOptions options;
	Ownership ownership;
	Oid heartbeat_relid; /* never streamed; InvalidOid while it does not exist */
	List *table_rules; /* of TableRule, sorted by table_id */
	List *column_rules; /* of ColumnRule, sorted by table_id and column_id */
	struct Withheld *withheld; /* see withheld.h; NULL in a proposal */
	List *skipped_transactions; /* of XLogRecPtr *: where their commit records start */

	/*
	 * A stream's first start is generation 1, and each resync of all tables begins the next.  The
	 * worker may set the target's watermark anew only while the generation is not yet begun.
	 */
	int64 generation;
	bool generation_begun;
	bool is_proposal; /* it is only being checked, and no function can change it yet */
	bool is_cut_over; /* for a direction's forget */
} StreamConfig;

/* In a sorted list of TableRule; NULL where the user said nothing. */
extern const TableRule *config_find_table_rule(List *rules, const char *table_id);

/* The same for a table or column of this database. */
extern const TableRule *config_table_rule(const StreamConfig *config, Oid relid);
extern const ColumnRule *config_column_rule(const StreamConfig *config, Oid relid,
											AttrNumber attnum);

#endif
