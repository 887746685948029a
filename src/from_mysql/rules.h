/*
 * rules.h
 *		MySQL's tables and columns, which are known by their names.
 */
#ifndef CDC_FROM_MYSQL_RULES_H
#define CDC_FROM_MYSQL_RULES_H

#include "engine/rules.h"

extern const RuleMethods from_mysql_rules;

#endif
