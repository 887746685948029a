/*
 * hooks.h
 *		What happens in every session as transactions end and objects are dropped.
 */
#ifndef CDC_HOOKS_H
#define CDC_HOOKS_H

extern void hooks_install(void);

#endif
