/*
 * applier.h
 *		A background process that runs the jobs that the worker sends it.
 */
#ifndef CDC_FROM_MYSQL_APPLIER_H
#define CDC_FROM_MYSQL_APPLIER_H

#include "core/queue_pair.h"
#include "from_mysql/apply/job.h"

/* NULL if no process is free.  It answers each job with a JobResult. */
extern QueuePair *applier_start(RepOriginId origin);
extern void applier_send(QueuePair *applier, const Job *job);

#endif
