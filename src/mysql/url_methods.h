/*
 * url_methods.h
 *		MySQL's URLs, as the SQL functions see them.
 */
#ifndef CDC_MYSQL_URL_METHODS_H
#define CDC_MYSQL_URL_METHODS_H

#include "engine/direction.h"

extern const UrlMethods mysql_url_methods;

#endif
