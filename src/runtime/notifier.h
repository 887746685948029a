/*
 * notifier.h
 *		The process that delivers a database's webhooks, as its supervisor tends it.
 */
#ifndef CDC_NOTIFIER_H
#define CDC_NOTIFIER_H

typedef struct Notifier Notifier;

/* Starts no process yet.  One that is started later ends with this one. */
extern Notifier *notifier_create(void);

/*
 * Outside a transaction: starts the notifier if a webhook is due and none runs.  Returns whether
 * the database may have webhooks, and so needs its supervisor.  Does not throw.
 */
extern bool notifier_tend(Notifier *notifier);

#endif
