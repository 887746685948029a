/*
 * catalog.c
 *		Reads tables, their relatives and their indexes from the catalogs.
 *
 * The server's own helpers open the table, or consult the active snapshot, so they are not used.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/transam.h"
#include "catalog/pg_am.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_class.h"
#include "catalog/pg_index.h"
#include "catalog/pg_inherits.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "to_mysql/schema/catalog.h"

/* Without an index it reads all rows, and without a snapshot it uses the catalogs' own. */
static List *
scan_under(Snapshot snapshot, Oid catalog, Oid index, AttrNumber column, Oid value)
{
	Relation relation = table_open(catalog, AccessShareLock);
	List *tuples = NIL;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, column, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(value));
	scan = systable_beginscan(relation, index, OidIsValid(index), snapshot,
							  OidIsValid(index) ? 1 : 0, &key);
	while ((tuple = systable_getnext(scan)) != NULL)
		tuples = lappend(tuples, heap_copytuple(tuple));
	systable_endscan(scan);
	table_close(relation, AccessShareLock);
	return tuples;
}

List *
catalog_scan(Oid catalog, Oid index, AttrNumber column, Oid value)
{
	return scan_under(NULL, catalog, index, column, value);
}

List *
catalog_scan_all(Oid catalog)
{
	return scan_under(NULL, catalog, InvalidOid, InvalidAttrNumber, InvalidOid);
}

Node *
catalog_default(Oid relid, AttrNumber attnum)
{
	Relation catalog = table_open(AttrDefaultRelationId, AccessShareLock);
	Node *expression = NULL;
	ListCell *cell;

	foreach(cell,
			catalog_scan(AttrDefaultRelationId, AttrDefaultIndexId, Anum_pg_attrdef_adrelid, relid))
	{
		HeapTuple tuple = lfirst(cell);
		bool isnull;

		if (((Form_pg_attrdef) GETSTRUCT(tuple))->adnum == attnum)
			expression = stringToNode(TextDatumGetCString(
				heap_getattr(tuple, Anum_pg_attrdef_adbin, RelationGetDescr(catalog), &isnull)));
	}
	table_close(catalog, AccessShareLock);
	return expression;
}

static CatalogTable *
table_from_tuple(HeapTuple tuple)
{
	const FormData_pg_class *form = (Form_pg_class) GETSTRUCT(tuple);
	CatalogTable *table = palloc(sizeof(CatalogTable));

	*table = (CatalogTable){.relid = form->oid,
							.schema_oid = form->relnamespace,
							.schema = get_namespace_name(form->relnamespace),
							.name = pstrdup(NameStr(form->relname)),
							.kind = form->relkind,
							.persistence = form->relpersistence,
							.identity = form->relreplident,
							.is_partition = form->relispartition,
							.is_transient = OidIsValid(form->relrewrite),
							.natts = form->relnatts,
							.filenode = form->relfilenode,
							.access_method = form->relam};
	return table->schema != NULL ? table : NULL;
}

CatalogTable *
catalog_table(Oid relid)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	CatalogTable *table;

	if (tuple == NULL)
		return NULL;
	table = table_from_tuple(tuple);
	ReleaseSysCache(tuple);
	return table;
}

/* An access method may be the heap under another name, or change only how the heap is read. */
bool
catalog_am_writes_heap(Oid access_method)
{
	const TableAmRoutine *heap = GetHeapamTableAmRoutine();
	const TableAmRoutine *routine;
	HeapTuple tuple;

	if (access_method == HEAP_TABLE_AM_OID)
		return true;
	tuple = SearchSysCacheCopy1(AMOID, ObjectIdGetDatum(access_method));
	if (tuple == NULL)
		return false;
	routine = GetTableAmRoutine(((Form_pg_am) GETSTRUCT(tuple))->amhandler);
	heap_freetuple(tuple);
	return routine->slot_callbacks == heap->slot_callbacks &&
		   routine->tuple_insert == heap->tuple_insert &&
		   routine->tuple_insert_speculative == heap->tuple_insert_speculative &&
		   routine->tuple_complete_speculative == heap->tuple_complete_speculative &&
		   routine->multi_insert == heap->multi_insert &&
		   routine->tuple_update == heap->tuple_update &&
		   routine->tuple_delete == heap->tuple_delete;
}

/* In a historic snapshot, subxip lists the decoded transaction and its committed subtransactions.
 */
static bool
is_written_by_decoded_transaction(HeapTuple tuple)
{
	Snapshot snapshot = GetCatalogSnapshot(RelationRelationId);

	for (int i = 0; i < snapshot->subxcnt; i++)
		if (snapshot->subxip[i] == HeapTupleHeaderGetRawXmin(tuple->t_data))
			return true;
	return false;
}

/* The slot keeps each version of the table's pg_class row that the transaction wrote. */
bool
catalog_was_undecodable(Oid relid)
{
	List *versions =
		scan_under(SnapshotAny, RelationRelationId, ClassOidIndexId, Anum_pg_class_oid, relid);
	bool undecodable = false;
	ListCell *cell;

	Assert(HistoricSnapshotActive());
	foreach(cell, versions)
	{
		const FormData_pg_class *form = (Form_pg_class) GETSTRUCT((HeapTuple) lfirst(cell));

		if (is_written_by_decoded_transaction(lfirst(cell)))
			undecodable |= form->relpersistence != RELPERSISTENCE_PERMANENT ||
						   !catalog_am_writes_heap(form->relam);
	}
	list_free_deep(versions);
	return undecodable;
}

static bool
kind_has_rows(char kind)
{
	return kind == RELKIND_RELATION || kind == RELKIND_PARTITIONED_TABLE || kind == RELKIND_VIEW ||
		   kind == RELKIND_MATVIEW || kind == RELKIND_FOREIGN_TABLE;
}

bool
catalog_is_user_relation(const CatalogTable *table)
{
	return table->relid >= FirstNormalObjectId && kind_has_rows(table->kind) &&
		   !table->is_transient && strncmp(table->schema, "pg_", 3) != 0 &&
		   strcmp(table->schema, "information_schema") != 0 &&
		   strcmp(table->schema, "cdc_bridge") != 0;
}

static int
compare_relids(const ListCell *a, const ListCell *b)
{
	return oid_cmp(&((CatalogTable *) lfirst(a))->relid, &((CatalogTable *) lfirst(b))->relid);
}

List *
catalog_user_relations(void)
{
	Relation relation = table_open(RelationRelationId, AccessShareLock);
	SysScanDesc scan = systable_beginscan(relation, InvalidOid, false, NULL, 0, NULL);
	List *tables = NIL;
	HeapTuple tuple;

	while ((tuple = systable_getnext(scan)) != NULL)
	{
		CatalogTable *table;

		CHECK_FOR_INTERRUPTS();
		if (!kind_has_rows(((Form_pg_class) GETSTRUCT(tuple))->relkind))
			continue;
		table = table_from_tuple(tuple);
		if (table != NULL && catalog_is_user_relation(table))
			tables = lappend(tables, table);
	}
	systable_endscan(scan);
	table_close(relation, AccessShareLock);
	list_sort(tables, compare_relids);
	return tables;
}

char *
catalog_qualified_name(const CatalogTable *table)
{
	return quote_qualified_identifier(table->schema, table->name);
}

/* The other ends of the given rows of pg_inherits. */
static List *
relatives(List *tuples, Oid relid)
{
	List *relids = NIL;
	ListCell *cell;

	foreach(cell, tuples)
	{
		const FormData_pg_inherits *form = (Form_pg_inherits) GETSTRUCT((HeapTuple) lfirst(cell));

		if (!form->inhdetachpending)
			relids =
				lappend_oid(relids, form->inhrelid == relid ? form->inhparent : form->inhrelid);
	}
	list_free_deep(tuples);
	list_sort(relids, list_oid_cmp);
	return relids;
}

List *
catalog_children(Oid relid)
{
	return relatives(
		catalog_scan(InheritsRelationId, InheritsParentIndexId, Anum_pg_inherits_inhparent, relid),
		relid);
}

static List *
links_to_parents(Oid relid)
{
	return catalog_scan(InheritsRelationId, InheritsRelidSeqnoIndexId, Anum_pg_inherits_inhrelid,
						relid);
}

List *
catalog_parents(Oid relid)
{
	return relatives(links_to_parents(relid), relid);
}

uint32
catalog_attachment(Oid partition, Oid table)
{
	uint32 hash = 0;
	List *links;

	while (partition != table && (links = links_to_parents(partition)) != NIL)
	{
		HeapTuple link = linitial(links);

		hash = hash_combine(hash, HeapTupleHeaderGetRawXmin(link->t_data));
		partition = ((Form_pg_inherits) GETSTRUCT(link))->inhparent;
		list_free_deep(links);
	}
	return hash;
}

static void
read_index_columns(CatalogIndex *index, HeapTuple tuple)
{
	const FormData_pg_index *form = (Form_pg_index) GETSTRUCT(tuple);
	bool isnull;
	const int2vector *options = (int2vector *) DatumGetPointer(
		SysCacheGetAttr(INDEXRELID, tuple, Anum_pg_index_indoption, &isnull));
	Bitmapset *seen = NULL;

	for (int i = 0; i < form->indnkeyatts; i++)
	{
		AttrNumber attnum = form->indkey.values[i];

		if (attnum <= 0)
			index->plain = false;
		else if (!bms_is_member(attnum, seen))
		{
			seen = bms_add_member(seen, attnum);
			index->columns[index->ncolumns] = attnum;
			index->descending[index->ncolumns++] = (options->values[i] & INDOPTION_DESC) != 0;
		}
	}
}

/* NULL if the index is gone. */
static CatalogIndex *
index_from_tuple(HeapTuple tuple)
{
	const FormData_pg_index *form = (Form_pg_index) GETSTRUCT(tuple);
	HeapTuple relation = SearchSysCache1(RELOID, ObjectIdGetDatum(form->indexrelid));
	CatalogIndex *index;

	if (relation == NULL)
		return NULL;
	index = palloc0(sizeof(CatalogIndex));
	index->name = pstrdup(NameStr(((Form_pg_class) GETSTRUCT(relation))->relname));
	index->btree = ((Form_pg_class) GETSTRUCT(relation))->relam == BTREE_AM_OID;
	index->plain = index->btree && heap_attisnull(tuple, Anum_pg_index_indpred, NULL);
	ReleaseSysCache(relation);
	index->primary = form->indisprimary;
	index->identity = form->indisreplident;
	index->unique = form->indisunique;
	index->deferrable = !form->indimmediate;
	read_index_columns(index, tuple);
	return index;
}

static int
compare_index_names(const ListCell *a, const ListCell *b)
{
	return strcmp(((const CatalogIndex *) lfirst(a))->name,
				  ((const CatalogIndex *) lfirst(b))->name);
}

List *
catalog_indexes(Oid relid)
{
	List *tuples =
		catalog_scan(IndexRelationId, IndexIndrelidIndexId, Anum_pg_index_indrelid, relid);
	List *indexes = NIL;
	ListCell *cell;

	foreach(cell, tuples)
	{
		HeapTuple tuple = lfirst(cell);
		const FormData_pg_index *form = (Form_pg_index) GETSTRUCT(tuple);
		CatalogIndex *index = form->indisvalid && form->indislive ? index_from_tuple(tuple) : NULL;

		if (index != NULL)
			indexes = lappend(indexes, index);
	}
	list_free_deep(tuples);
	list_sort(indexes, compare_index_names);
	return indexes;
}

const CatalogIndex *
catalog_key(const CatalogTable *table, List *indexes)
{
	const CatalogIndex *primary = NULL;
	ListCell *cell;

	foreach(cell, indexes)
	{
		const CatalogIndex *index = lfirst(cell);

		if (index->identity && table->identity == REPLICA_IDENTITY_INDEX)
			return index;
		if (index->primary && !index->deferrable)
			primary = index;
	}
	return primary;
}

CatalogTable *
catalog_parent_table(const CatalogTable *table)
{
	List *parents = table->is_partition ? catalog_parents(table->relid) : NIL;

	return parents != NIL ? catalog_table(linitial_oid(parents)) : NULL;
}

Oid
catalog_parent(Oid relid)
{
	const CatalogTable *table = catalog_table(relid);
	const CatalogTable *parent = table != NULL ? catalog_parent_table(table) : NULL;

	return parent != NULL ? parent->relid : InvalidOid;
}
