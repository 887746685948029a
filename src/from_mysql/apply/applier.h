/*
 * applier.h
 *		A background process that runs the jobs that the worker sends it.
 */
#ifndef CDC_FROM_MYSQL_APPLIER_H
#define CDC_FROM_MYSQL_APPLIER_H

#include "from_mysql/apply/job.h"

typedef struct Applier Applier;

/* NULL if no process is free.  It ends with the worker at the latest. */
extern Applier *applier_start(RepOriginId origin);
extern void applier_stop(Applier *applier);

/* Its pid once it takes jobs; 0 until then, and -1 if it could not start. */
extern pid_t applier_pid(Applier *applier);

/* Whether a long job has got on since the last call. */
extern bool applier_has_got_on(Applier *applier);

/* Both throw if it has ended.  It sets the worker's latch when it has a result. */
extern void applier_send(Applier *applier, const Job *job);
extern bool applier_receive(Applier *applier, JobResult *result);

#endif
