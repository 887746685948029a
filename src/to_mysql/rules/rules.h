/*
 * rules.h
 *		This database's tables and columns, named as SQL names them and known by OID and attnum.
 */
#ifndef CDC_TO_MYSQL_RULES_H
#define CDC_TO_MYSQL_RULES_H

#include "engine/rules.h"

extern const RuleMethods to_mysql_rules;

#endif
