/*
 * json.c
 *		Short forms for writing JSON text and for reading jsonb.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/json.h"

#include "core/json.h"

static void
put_key(StringInfo out, const char *key)
{
	if (out->len > 0 && strchr("{[", out->data[out->len - 1]) == NULL)
		appendStringInfoChar(out, ',');
	if (key != NULL)
	{
		escape_json(out, key);
		appendStringInfoChar(out, ':');
	}
}

void
json_open(StringInfo out, const char *key, char bracket)
{
	put_key(out, key);
	appendStringInfoChar(out, bracket);
}

void
json_close(StringInfo out, char bracket)
{
	appendStringInfoChar(out, bracket);
}

void
json_put_raw(StringInfo out, const char *key, const char *json)
{
	put_key(out, key);
	appendStringInfoString(out, json);
}

void
json_put_string(StringInfo out, const char *key, const char *value)
{
	put_key(out, key);
	if (value == NULL)
		appendStringInfoString(out, "null");
	else
		escape_json(out, value);
}

void
json_put_strings(StringInfo out, const char *key, List *values)
{
	ListCell *cell;

	json_open(out, key, '[');
	foreach(cell, values)
		json_put_string(out, NULL, lfirst(cell));
	json_close(out, ']');
}

void
json_put_int(StringInfo out, const char *key, int64 value)
{
	put_key(out, key);
	appendStringInfo(out, INT64_FORMAT, value);
}

void
json_put_bool(StringInfo out, const char *key, bool value)
{
	json_put_raw(out, key, value ? "true" : "false");
}

void
json_put_lsn(StringInfo out, const char *key, XLogRecPtr value)
{
	put_key(out, key);
	appendStringInfo(out, "\"%X/%X\"", LSN_FORMAT_ARGS(value));
}

Jsonb *
json_to_jsonb(const char *text)
{
	return DatumGetJsonbP(DirectFunctionCall1(jsonb_in, CStringGetDatum(text)));
}

JsonbContainer *
json_parse(const char *text)
{
	return &json_to_jsonb(text)->root;
}

static void
require(bool holds, const char *key)
{
	if (!holds)
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("stored state has a value of the wrong type at \"%s\"", key));
}

static JsonbValue *
get_value(JsonbContainer *object, const char *key, enum jbvType type)
{
	JsonbValue *value;

	require(JsonContainerIsObject(object), key);
	value = getKeyJsonValueFromContainer(object, key, (int) strlen(key), NULL);
	if (value == NULL || value->type == jbvNull)
		return NULL;
	require(value->type == type, key);
	return value;
}

JsonbContainer *
json_get_object(JsonbContainer *object, const char *key)
{
	JsonbValue *value = get_value(object, key, jbvBinary);

	return value ? value->val.binary.data : NULL;
}

char *
json_get_string(JsonbContainer *object, const char *key)
{
	const JsonbValue *value = get_value(object, key, jbvString);

	return value ? pnstrdup(value->val.string.val, value->val.string.len) : NULL;
}

int64
json_get_int(JsonbContainer *object, const char *key)
{
	JsonbValue *value = get_value(object, key, jbvNumeric);

	if (value == NULL)
		return 0;
	return DatumGetInt64(DirectFunctionCall1(numeric_int8, NumericGetDatum(value->val.numeric)));
}

bool
json_get_bool(JsonbContainer *object, const char *key)
{
	const JsonbValue *value = get_value(object, key, jbvBool);

	return value != NULL && value->val.boolean;
}

static List *
get_elements(JsonbContainer *object, const char *key, enum jbvType type)
{
	JsonbContainer *array = json_get_object(object, key);
	List *elements = NIL;

	if (array == NULL)
		return NIL;
	require(JsonContainerIsArray(array), key);
	for (uint32 i = 0; i < JsonContainerSize(array); i++)
	{
		JsonbValue *value = getIthJsonbValueFromContainer(array, i);

		require(value->type == type, key);
		if (type == jbvString)
			elements = lappend(elements, pnstrdup(value->val.string.val, value->val.string.len));
		else
			elements = lappend(elements, value->val.binary.data);
	}
	return elements;
}

List *
json_get_objects(JsonbContainer *object, const char *key)
{
	return get_elements(object, key, jbvBinary);
}

List *
json_get_strings(JsonbContainer *object, const char *key)
{
	return get_elements(object, key, jbvString);
}
