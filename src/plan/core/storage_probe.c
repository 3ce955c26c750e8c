/*
 * storage_probe.c
 *	  Statements that can tell how a value is stored.
 *
 * PostgreSQL gives a value a short header when it puts it into a tuple, and a long
 * one when it computes it.  A cell remembers neither, and our hash tables form no
 * tuples, so pg_column_size would answer differently anywhere above one of our
 * nodes.  Its kin that report on TOAST are treated alike.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_proc.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/syscache.h"

#include "compat.h"
#include "plan/core/storage_probe.h"

static const char *const probes[] = {"pg_column_size", "pg_column_compression",
									 "pg_column_toast_chunk_id"};

static bool find_probe(Node *node, List **seen);

static bool
names_probe(const char *source)
{
	/* Short statements pay for this, and one search rules out nearly every body. */
	if (strcasestr(source, "pg_column_") == NULL)
		return false;
	for (size_t i = 0; i < lengthof(probes); i++)
	{
		if (strcasestr(source, probes[i]) != NULL)
			return true;
	}
	return false;
}

/* NULL if the column is. */
static char *
function_text(HeapTuple function, AttrNumber column)
{
	bool is_null;
	Datum value = SysCacheGetAttr(PROCOID, function, column, &is_null);

	return is_null ? NULL : TextDatumGetCString(value);
}

/* Of a body that is kept as text, in whatever language, we know only the words. */
static bool
is_probe(Oid function, void *context)
{
	List **seen = context;
	HeapTuple tuple;
	char *source;
	char *parsed;

	if (function < FirstNormalObjectId)
		return function == F_PG_COLUMN_SIZE || function == F_PG_COLUMN_COMPRESSION ||
			   function == F_PG_COLUMN_TOAST_CHUNK_ID;
	if (list_member_oid(*seen, function))
		return false;
	*seen = lappend_oid(*seen, function);

	tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for function %u", function);
	source = function_text(tuple, Anum_pg_proc_prosrc);
	parsed = function_text(tuple, Anum_pg_proc_prosqlbody);
	ReleaseSysCache(tuple);
	return parsed ? find_probe(stringToNode(parsed), seen) : names_probe(source);
}

static bool
find_probe(Node *node, List **seen)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, find_probe, seen, 0);
	return check_functions_in_node(node, is_probe, seen) ||
		   expression_tree_walker(node, find_probe, seen);
}

bool
query_probes_storage(Query *query)
{
	List *seen = NIL;

	return find_probe((Node *) query, &seen);
}
