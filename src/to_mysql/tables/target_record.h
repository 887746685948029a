/*
 * target_record.h
 *		Remembers what each target table was like, so that a change by someone else shows.
 */
#ifndef CDC_TARGET_RECORD_H
#define CDC_TARGET_RECORD_H

#include "to_mysql/tables/table.h"

/* The first three are hashes. */
typedef struct TargetRecord
{
	uint64 home; /* of the server and its files */
	uint64 created;
	uint64 digest; /* inspect_digest */
	bool is_refuted; /* while the table was in doubt, a change did not fit its rows */
} TargetRecord;

/* Once the tables are loaded: reads their records, and their doubts. */
extern void target_records_load(void);

/* Records the tables that have no record and are not about to be altered.  Between transactions. */
extern void target_records_step(void);

/* Records the table as it is now.  target_records_flush stores the records that were written. */
extern void target_record_write(Table *table, const TargetTable *now);
extern void target_records_flush(void);

/* Whether the table is as recorded; and the same for a record as the target stores it. */
extern bool target_record_matches(const TargetRecord *record, const TargetTable *now);
extern bool target_summary_matches(const char *summary, const TargetTable *now);

/* Whether the record was written on these files, so that its creation time means something. */
extern bool target_record_is_at_home(const TargetRecord *record);

/* The name of a streamed column that is gone or narrower than its record says, or NULL. */
extern const char *target_record_find_damage(const Table *table, const TargetTable *now);

/* Notes that the table's rows must be compared.  The next record that is written says so. */
extern void target_record_doubt(Table *table);

/* The OIDs of the tables that are in doubt. */
extern List *target_records_in_doubt(void);

/* Sets is_refuted in the stored record.  The connection's transaction is rolled back first. */
extern void target_record_refute(Connection *connection, const Table *table);

/*
 * Before the table is altered by us, or by the user at our request.  Throws if someone else has
 * changed it since it was recorded.
 */
extern void target_record_suspend(Table *table);

/* For a table that joins. */
extern void target_record_request(Table *table);

/* For a table that leaves the stream. */
extern void target_record_forget(Table *table);

#endif
