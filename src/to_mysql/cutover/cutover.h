/*
 * cutover.h
 *		Cutover to a MySQL target.
 */
#ifndef CDC_TO_MYSQL_CUTOVER_H
#define CDC_TO_MYSQL_CUTOVER_H

#include "engine/cutover.h"

extern const CutoverMethods to_mysql_cutover;

#endif
