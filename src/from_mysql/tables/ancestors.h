/*
 * ancestors.h
 *		The tables outside the stream from which, or through which, a cascade can reach it.
 */
#ifndef CDC_FROM_MYSQL_ANCESTORS_H
#define CDC_FROM_MYSQL_ANCESTORS_H

/*
 * Makes them the registry's TABLE_OUTSIDE tables, in whatever database they are.  Call outside
 * state_transaction_begin, before the next event is read.  Throws if their cascades could not be
 * seen.
 */
extern void ancestors_update(void);

#endif
