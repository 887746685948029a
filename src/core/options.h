/*
 * options.h
 *		A stream's options: their names, defaults and spellings.
 */
#ifndef CDC_OPTIONS_H
#define CDC_OPTIONS_H

#include "utils/jsonb.h"

#include "core/config.h"

/* Fills in defaults for all that the object leaves out.  Throws on a bad name or value. */
extern void options_parse(Jsonb *given, int64 default_max_retained_wal, StreamOptions *options);

/* Throws on a bad spelling. */
extern UnfitPolicy options_parse_unfit(const char *text);

#endif
