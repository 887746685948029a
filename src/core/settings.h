/*
 * settings.h
 *		The settings of our background processes.
 */
#ifndef CDC_SETTINGS_H
#define CDC_SETTINGS_H

/* Overrides what the database's or the role's settings would make of the process. */
extern void settings_pin_background(void);

#endif
