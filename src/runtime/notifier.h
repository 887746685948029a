/*
 * notifier.h
 *		The process that delivers a database's webhooks, as its supervisor tends it.
 */
#ifndef CDC_NOTIFIER_H
#define CDC_NOTIFIER_H

/*
 * Outside a transaction: starts the notifier if a webhook is due and none runs.  Returns whether
 * the database may have webhooks, and so needs its supervisor.  Does not throw.
 */
extern bool notifier_tend(void);

#endif
