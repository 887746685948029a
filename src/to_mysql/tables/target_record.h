/*
 * target_record.h
 *		Remembers what each target table was like, to tell whether it still has its rows.
 */
#ifndef CDC_TARGET_RECORD_H
#define CDC_TARGET_RECORD_H

#include "to_mysql/tables/table.h"

/*
 * Once the tables are located and resync has been obeyed: compares each target table with its
 * record.  One that may have lost rows or values is copied again, or else this throws.
 */
extern void target_records_start(void);

/* Records the tables that have no record and are not about to be altered.  Between transactions. */
extern void target_records_step(void);

/*
 * Before the table is altered by us, or by the user at our request.  Throws if someone else has
 * changed it since it was recorded.
 */
extern void target_record_suspend(Table *table);

/* For a table that joins. */
extern void target_record_request(Table *table);

/* For a table that leaves the stream. */
extern void target_record_forget(Table *table);

/* A GuardTest. */
extern bool target_record_holds(Connection *connection, const BoundTable *target,
								const TargetTable *now);

#endif
