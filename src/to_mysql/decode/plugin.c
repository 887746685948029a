/*
 * plugin.c
 *		The cdc_bridge output plugin.
 *
 * A stream worker gives it callbacks of its own.  Anyone else who reads a slot through it gets one
 * JSON object for each change, and with the option include-transactions one for each BEGIN and
 * COMMIT.  The extension's own tables, which hold passwords, are never printed.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "common/jsonapi.h"
#include "replication/logical.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "compat.h"
#include "core/json.h"
#include "to_mysql/decode/plugin.h"

extern PGDLLEXPORT void _PG_output_plugin_init(OutputPluginCallbacks *callbacks);

typedef struct Printer
{
	MemoryContext change_context;
	bool include_transactions;
	bool begun; /* this transaction's BEGIN is printed */
} Printer;

static const OutputPluginCallbacks *in_process;

void
plugin_decode_in_process(const OutputPluginCallbacks *callbacks)
{
	in_process = callbacks;
}

static void
print_startup(LogicalDecodingContext *decoding, OutputPluginOptions *options, bool is_init)
{
	Printer *printer = palloc0(sizeof(Printer));
	ListCell *cell;

	foreach(cell, decoding->output_plugin_options)
	{
		DefElem *option = lfirst(cell);

		if (strcmp(option->defname, "include-transactions") != 0)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("the cdc_bridge output plugin has no option \"%s\"", option->defname),
					errhint("Its only option is \"include-transactions\"."));
		printer->include_transactions = defGetBoolean(option);
	}
	printer->change_context =
		AllocSetContextCreate(decoding->context, "cdc_bridge change", ALLOCSET_DEFAULT_SIZES);
	decoding->output_plugin_private = printer;
	options->output_type = OUTPUT_PLUGIN_TEXTUAL_OUTPUT;
}

static StringInfo
open_line(const char *action)
{
	StringInfo line = makeStringInfo();

	json_open(line, NULL, '{');
	json_put_string(line, "action", action);
	return line;
}

static void
print_line(LogicalDecodingContext *decoding, StringInfo line)
{
	json_close(line, '}');
	OutputPluginPrepareWrite(decoding, true);
	appendBinaryStringInfo(decoding->out, line->data, line->len);
	OutputPluginWrite(decoding, true);
}

static void
print_boundary(LogicalDecodingContext *decoding, const ReorderBufferTXN *txn, const char *action)
{
	StringInfo line = open_line(action);

	json_put_int(line, "xid", txn->xid);
	json_put_lsn(line, "commit_lsn", txn->final_lsn);
	print_line(decoding, line);
}

static void
put_value(StringInfo line, Form_pg_attribute attribute, Datum value)
{
	Oid type = getBaseType(attribute->atttypid);
	const char *name = NameStr(attribute->attname);
	bool is_number = type == INT2OID || type == INT4OID || type == INT8OID || type == FLOAT4OID ||
					 type == FLOAT8OID || type == NUMERICOID;
	const char *text;
	Oid output;
	bool is_varlena;

	getTypeOutputInfo(type, &output, &is_varlena);
	text = OidOutputFunctionCall(output, value);
	if (type == BOOLOID)
		json_put_bool(line, name, DatumGetBool(value));
	else if (is_number && IsValidJsonNumber(text, (int) strlen(text)))
		json_put_raw(line, name, text);
	else
		json_put_string(line, name, text);
}

/* Leaves out unchanged TOAST values, and the columns that an old key lacks. */
static void
put_tuple(StringInfo line, const char *key, Relation relation, HeapTuple tuple, bool key_only)
{
	TupleDesc descriptor = RelationGetDescr(relation);
	Datum *values = palloc(descriptor->natts * sizeof(Datum));
	bool *nulls = palloc(descriptor->natts * sizeof(bool));

	if (tuple == NULL)
		return;
	heap_deform_tuple(tuple, descriptor, values, nulls);
	json_open(line, key, '{');
	for (int i = 0; i < descriptor->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(descriptor, i);

		if (attribute->attisdropped || (nulls[i] && key_only))
			continue;
		if (nulls[i])
			json_put_string(line, NameStr(attribute->attname), NULL);
		else if (attribute->attlen != -1 || !VARATT_IS_EXTERNAL_ONDISK(DatumGetPointer(values[i])))
			put_value(line, attribute, values[i]);
	}
	json_close(line, '}');
}

static void
print_relation_change(LogicalDecodingContext *decoding, const ReorderBufferTXN *txn,
					  Relation relation, const char *action, HeapTuple old, HeapTuple new)
{
	Printer *printer = decoding->output_plugin_private;
	MemoryContext caller = MemoryContextSwitchTo(printer->change_context);
	const char *schema = get_namespace_name(RelationGetNamespace(relation));

	if (strcmp(schema, "cdc_bridge") != 0)
	{
		StringInfo line = open_line(action);

		if (printer->include_transactions && !printer->begun)
			print_boundary(decoding, txn, "begin");
		printer->begun = true;
		json_put_string(line, "schema", schema);
		json_put_string(line, "table", RelationGetRelationName(relation));
		put_tuple(line, "old", relation, old,
				  relation->rd_rel->relreplident != REPLICA_IDENTITY_FULL);
		put_tuple(line, "new", relation, new, false);
		print_line(decoding, line);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextReset(printer->change_context);
}

static void
print_begin(LogicalDecodingContext *decoding, ReorderBufferTXN *txn)
{
	((Printer *) decoding->output_plugin_private)->begun = false;
}

static void
print_change(LogicalDecodingContext *decoding, ReorderBufferTXN *txn, Relation relation,
			 ReorderBufferChange *change)
{
	const char *action = change->action == REORDER_BUFFER_CHANGE_INSERT   ? "insert"
						 : change->action == REORDER_BUFFER_CHANGE_UPDATE ? "update"
																		  : "delete";

	print_relation_change(decoding, txn, relation, action,
						  compat_change_tuple(change->data.tp.oldtuple),
						  compat_change_tuple(change->data.tp.newtuple));
}

static void
print_truncate(LogicalDecodingContext *decoding, ReorderBufferTXN *txn, int count,
			   Relation relations[], ReorderBufferChange *change)
{
	for (int i = 0; i < count; i++)
		print_relation_change(decoding, txn, relations[i], "truncate", NULL, NULL);
}

static void
print_commit(LogicalDecodingContext *decoding, ReorderBufferTXN *txn, XLogRecPtr commit_lsn)
{
	const Printer *printer = decoding->output_plugin_private;

	if (printer->include_transactions && printer->begun)
		print_boundary(decoding, txn, "commit");
}

void
_PG_output_plugin_init(OutputPluginCallbacks *callbacks)
{
	static const OutputPluginCallbacks printing = {.startup_cb = print_startup,
												   .begin_cb = print_begin,
												   .change_cb = print_change,
												   .truncate_cb = print_truncate,
												   .commit_cb = print_commit};

	*callbacks = in_process ? *in_process : printing;
}
