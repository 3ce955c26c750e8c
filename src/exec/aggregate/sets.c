/*
 * sets.c
 *	  An aggregate's input, once for each of its grouping sets.
 *
 * The groups of all sets share one table.  Their first key is the number of their set,
 * and the keys that are not in it are NULL, just as they are returned.  So each batch
 * is shown once for every set, and spilling needs to know nothing of them.
 *
 * Where the aggregates allow, the planner has put a phase below that groups by all
 * keys.  Only its groups are then repeated, and not the rows.
 */
#include "postgres.h"

#include "exec/aggregate/sets.h"

static Vector
fetch_for_set(Batch *batch, int column, Rows rows, VectorBuffer *out)
{
	SetExpansion *expansion = (SetExpansion *) batch;

	if (column == 0)
	{
		for (int i = 0; i < rows.count; i++)
			out->cells[i] = expansion->set;
		return (Vector){out->cells};
	}
	if (expansion->source == NULL ||
		(column < expansion->nkeys &&
		 !list_member_int(list_nth(expansion->sets, expansion->set), column)))
		return vector_of_nulls(rows.count, out);
	return batch_fetch(expansion->source, column, rows, out);
}

SetExpansion
set_expansion_create(const AggregateSpec *spec)
{
	return (SetExpansion){
		{.fetch = fetch_for_set}, spec->sets, list_length(spec->keys)};
}

Batch *
set_expansion_next(SetExpansion *expansion, Input *input)
{
	if (expansion->source == NULL || ++expansion->set == list_length(expansion->sets))
	{
		expansion->set = 0;
		if ((expansion->source = input_next(input)) == NULL)
			return NULL;
	}
	expansion->batch.nrows = expansion->source->nrows;
	return &expansion->batch;
}

void
add_groups_of_empty_sets(SetExpansion *expansion, Groups *groups, Size limit)
{
	VectorBuffer *numbers = buffer_borrow(groups->pool);

	expansion->source = NULL;
	expansion->batch.nrows = 1;
	for (expansion->set = 0; expansion->set < list_length(expansion->sets);
		 expansion->set++)
	{
		if (list_nth(expansion->sets, expansion->set) != NIL)
			continue;
		while (!groups_make_room(groups, limit))
			limit *= 2;
		groups_number(groups, &expansion->batch, numbers->ids);
	}
	buffer_return(groups->pool, numbers);
}
