/*
 * key_text.c
 *		A key as text that can be stored at the target.
 *
 * Text, because what comes back from the target must be checked before it is taken for a value.
 */
#include "postgres.h"

#include "fmgr.h"
#include "utils/lsyscache.h"

#include "core/json.h"
#include "to_mysql/copy/key_text.h"
#include "to_mysql/schema/type_marks.h"

char *
key_text_write(const Datum *values, const Oid *types, int count, Oid index)
{
	StringInfoData out;

	initStringInfo(&out);
	json_open(&out, NULL, '{');
	json_put_int(&out, "index", index);
	json_open(&out, "key", '[');
	for (int i = 0; i < count; i++)
	{
		Oid output;
		bool is_varlena;

		getTypeOutputInfo(types[i], &output, &is_varlena);
		json_put_string(&out, NULL, OidOutputFunctionCall(output, values[i]));
	}
	json_close(&out, ']');
	json_close(&out, '}');
	return out.data;
}

char *
key_text_of_slot(TupleTableSlot *slot, List *attnums, Oid index)
{
	Datum values[INDEX_MAX_KEYS];
	Oid types[INDEX_MAX_KEYS];

	for (int i = 0; i < list_length(attnums); i++)
	{
		bool is_null;

		values[i] = slot_getattr(slot, list_nth_int(attnums, i), &is_null);
		types[i] = TupleDescAttr(slot->tts_tupleDescriptor, list_nth_int(attnums, i) - 1)->atttypid;
		if (is_null)
			elog(ERROR, "a key is null");
	}
	return key_text_write(values, types, list_length(attnums), index);
}

Datum *
key_text_read(JsonbContainer *text, TupleDesc descriptor, List *attnums)
{
	Datum *values = palloc0(descriptor->natts * sizeof(Datum));
	List *parts = json_get_strings(text, "key");
	ListCell *part;
	ListCell *attnum;

	if (list_length(parts) != list_length(attnums))
		elog(ERROR, "a stored key has %d columns", list_length(parts));
	forboth(part, parts, attnum, attnums)
	{
		const FormData_pg_attribute *attribute = TupleDescAttr(descriptor, lfirst_int(attnum) - 1);
		Oid type = getBaseType(attribute->atttypid);
		Oid input;
		Oid parameter;

		/* The type may have been altered further on in the WAL than the worker has read. */
		if (!type_reads_back(type))
			ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
					errmsg("the type of key column \"%s\" was altered during the copy",
						   NameStr(attribute->attname)));
		getTypeInputInfo(type, &input, &parameter);
		values[lfirst_int(attnum) - 1] = OidInputFunctionCall(input, lfirst(part), parameter, -1);
	}
	return values;
}
