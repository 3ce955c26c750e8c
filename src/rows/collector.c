/*
 * collector.c
 *	  The arguments of an aggregate, kept until they can be read group by group.
 *
 * One sort serves all groups: its first key is the group's number, and the others are
 * those of the aggregate's ORDER BY or DISTINCT.  For DISTINCT it has a quota of one
 * row for each set of keys, so that duplicates do not pile up.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/memutils.h"

#include "expr/equality.h"
#include "rows/collector.h"

static Vector
fetch_numbered(Batch *batch, int column, Rows rows, VectorBuffer *out)
{
	Collector *collector = (Collector *) batch;

	if (column > 0)
		return vector_gather(collector->added[collector->sources[column]], rows, out);
	for (int i = 0; i < rows.count; i++)
		out->cells[i] = collector->groups ? collector->groups[row_at(rows, i)] : 0;
	return (Vector){out->cells};
}

static void
add_column(Collector *collector, const TargetEntry *argument)
{
	RowType *type = &collector->request.type;

	collector->places[argument->resno - 1] = type->ncolumns;
	collector->sources[type->ncolumns] = argument->resno - 1;
	type->types[type->ncolumns++] = value_type(exprType((Node *) argument->expr));
}

Collector *
collector_create(BufferPool *pool, List *arguments, List *clauses,
				 bool drops_duplicates, int64 *spilled_bytes)
{
	Collector *collector = palloc(sizeof(Collector));
	int most = 1 + list_length(clauses) + list_length(arguments);
	ListCell *cell;

	*collector = (Collector){
		.numbered.fetch = fetch_numbered,
		.request = {pool,
					{1, palloc(sizeof(ValueType) * most)},
					.quota = {drops_duplicates, QUOTA_ROWS,
							  drops_duplicates ? 1 + list_length(clauses) : 0},
					.spilled_bytes = spilled_bytes},
		.clauses = clauses,
		.needs_order = true,
		.arguments = arguments,
		.places = palloc0(sizeof(int) * most),
		.sources = palloc(sizeof(int) * most)};
	collector->request.type.types[0] = value_type(INT4OID);
	foreach(cell, clauses)
		add_column(collector, get_sortgroupclause_tle(lfirst(cell), arguments));
	foreach(cell, arguments)
	{
		if (collector->places[foreach_current_index(cell)] == 0)
			add_column(collector, lfirst(cell));
	}
	collector->columns = columns_create(pool, collector->request.type.ncolumns);
	return collector;
}

/* Under a deterministic collation, strings are equal only if their bytes are. */
static Oid
collation_of(const Collector *collector, SortGroupClause *clause)
{
	Oid collation =
		exprCollation(get_sortgroupclause_expr(clause, collector->arguments));
	KeyKind kind = key_kind(clause->eqop, collation);

	return !collector->needs_order && (kind == KEY_TEXT || kind == KEY_PADDED_TEXT)
			   ? C_COLLATION_OID
			   : collation;
}

static SortOrder
order_of(const Collector *collector)
{
	List *operators = list_make1_oid(Int4LessOperator);
	List *collations = list_make1_oid(InvalidOid);
	List *nulls_first = list_make1_int(false);
	ListCell *cell;

	foreach(cell, collector->clauses)
	{
		SortGroupClause *clause = lfirst(cell);

		operators = lappend_oid(operators, clause->sortop);
		collations = lappend_oid(collations, collation_of(collector, clause));
		nulls_first = lappend_int(nulls_first, clause->nulls_first);
	}
	return sort_order_create(operators, collations, nulls_first,
							 collector->request.type.types);
}

void
collector_add(Collector *collector, const Vector *arguments, const RowId *groups,
			  Rows rows)
{
	Assert(!collector->is_reading && rows.count > 0);
	if (collector->sorter == NULL)
	{
		MemoryContext previous =
			MemoryContextSwitchTo(GetMemoryChunkContext(collector));

		if (collector->request.order.keys == NULL)
			collector->request.order = order_of(collector);
		collector->sorter = sorter_create(&collector->request);
		MemoryContextSwitchTo(previous);
	}
	collector->added = arguments;
	collector->groups = groups;
	collector->numbered.nrows = (int) row_at(rows, rows.count - 1) + 1;
	sorter_add(collector->sorter, &collector->numbered, rows);
}

static void
read_batch(Collector *collector)
{
	MemoryContext previous = MemoryContextSwitchTo(GetMemoryChunkContext(collector));
	Batch *batch;

	if (!collector->is_reading)
		sorter_rewind(collector->sorter);
	collector->is_reading = true;
	batch = sorter_next(collector->sorter);
	collector->position = 0;
	collector->nrows = batch ? batch->nrows : 0;
	if (batch != NULL)
		columns_fetch(&collector->columns, batch, collector->columns.count,
					  first_rows(batch->nrows));
	MemoryContextSwitchTo(previous);
}

int
collector_next(Collector *collector, RowId group, int *first)
{
	const Cell *groups;
	int end;

	if (collector->sorter != NULL && collector->position == collector->nrows)
		read_batch(collector);
	groups = collector->columns.vectors[0].cells;
	*first = end = collector->position;
	Assert(end == collector->nrows || groups[end] >= group);
	while (end < collector->nrows && groups[end] == group)
		end++;
	collector->position = end;
	return end - *first;
}

void
collector_clear(Collector *collector)
{
	if (collector->sorter != NULL)
		sorter_free(collector->sorter);
	columns_release(&collector->columns);
	collector->sorter = NULL;
	collector->is_reading = false;
	collector->position = collector->nrows = 0;
}
