/*
 * json.h
 *		Short forms for writing JSON text and for reading jsonb.
 */
#ifndef CDC_JSON_H
#define CDC_JSON_H

#include "access/xlogdefs.h"
#include "lib/stringinfo.h"
#include "nodes/pg_list.h"
#include "utils/jsonb.h"

/*
 * Each writer adds a comma where one is needed, then the key, which is NULL inside an array and at
 * the top.  A NULL string is written as null.
 */
extern void json_open(StringInfo out, const char *key, char bracket);
extern void json_close(StringInfo out, char bracket);
extern void json_put_raw(StringInfo out, const char *key, const char *json);
extern void json_put_string(StringInfo out, const char *key, const char *value);
extern void json_put_strings(StringInfo out, const char *key, List *values); /* of char * */
extern void json_put_int(StringInfo out, const char *key, int64 value);
extern void json_put_bool(StringInfo out, const char *key, bool value);
extern void json_put_lsn(StringInfo out, const char *key, XLogRecPtr value);

extern Jsonb *json_to_jsonb(const char *text);

/* A missing key and a null read as NULL, 0, false or NIL.  A value of another type throws. */
extern JsonbContainer *json_parse(const char *text);
extern JsonbContainer *json_get_object(JsonbContainer *object, const char *key);
extern char *json_get_string(JsonbContainer *object, const char *key);
extern int64 json_get_int(JsonbContainer *object, const char *key);
extern bool json_get_bool(JsonbContainer *object, const char *key);
extern List *json_get_objects(JsonbContainer *object, const char *key); /* of JsonbContainer */
extern List *json_get_strings(JsonbContainer *object, const char *key); /* of char * */

#endif
