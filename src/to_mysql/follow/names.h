/*
 * names.h
 *		Gives the target tables the names that their shapes ask for.
 */
#ifndef CDC_FOLLOW_NAMES_H
#define CDC_FOLLOW_NAMES_H

#include "to_mysql/follow/permission.h"

/* Whether two tables ask for one name. */
extern bool names_clash(void);

/* Throws if two tables ask for one name. */
extern void names_reconcile(ReshapeCause cause);

#endif
