/*
 * plan.h
 *		What a cutover from MySQL does to the tables here, and what it leaves out.
 */
#ifndef CDC_FROM_MYSQL_PLAN_H
#define CDC_FROM_MYSQL_PLAN_H

#include "engine/cutover.h"
#include "from_mysql/tables/registry.h"
#include "from_mysql/tables/scope.h"
#include "mysql/connection.h"

typedef struct Handover
{
	Cutover cutover;
	const Scope *scope;
	Connection *connection;
} Handover;

/* Adds the items for the registry's tables.  A planned one has its statement as its detail. */
extern void handover_plan(Handover *handover);

#endif
