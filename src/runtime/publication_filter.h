/*
 * publication_filter.h
 *		Takes the extension's tables out of the lists of published tables.
 */
#ifndef CDC_PUBLICATION_FILTER_H
#define CDC_PUBLICATION_FILTER_H

/* Call when the library is preloaded. */
extern void publication_filter_install(void);

#endif
