/*
 * spelling.h
 *		Words as people type them, and the word that they probably meant.
 */
#ifndef CDC_SPELLING_H
#define CDC_SPELLING_H

#include "nodes/pg_list.h"

/* A copy without the white space around it. */
extern char *spelling_trim(const char *text);

/* Trimmed, in lower case, and with one underscore for each run of spaces and dashes. */
extern char *spelling_keyword(const char *text);

/* The candidate (char *) that is nearest to the word, or NULL if none resembles it. */
extern const char *spelling_nearest(const char *word, List *candidates);

/* The text, cut short if it is too long to quote in a message. */
extern const char *spelling_excerpt(const char *text);

#endif
