/*
 * loop.h
 *		The stream worker's main loop.
 */
#ifndef CDC_ENGINE_LOOP_H
#define CDC_ENGINE_LOOP_H

#include "engine/direction.h"

/* Called outside a transaction.  Ends only by throwing, or by exiting. */
extern void loop_run(const StreamConfig *config) __attribute__((noreturn));

#endif
