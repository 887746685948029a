/*
 * launcher.h
 *		The one process that starts the supervisors.
 */
#ifndef CDC_LAUNCHER_H
#define CDC_LAUNCHER_H

extern void launcher_register(void);

#endif
