/*
 * foreign.c
 *	  Leaving to foreign servers what they can do.
 *
 * A foreign path is costed as if the remote server ran stock nodes, so a local
 * node of ours could underbid it and pull whole tables over the network.  We
 * offer none where the work might be pushed down, whole or by partitions.
 */
#include "postgres.h"

#include "foreign/fdwapi.h"
#include "optimizer/cost.h"

#include "plan/partition/foreign.h"

#define FOREIGN_REFUSAL "a foreign server may be able to run it"

static bool
has_foreign_member(const RelOptInfo *table)
{
	if (table->part_rels == NULL)
		return table->fdwroutine != NULL;
	for (int i = -1; (i = bms_next_member(table->live_parts, i)) >= 0;)
	{
		if (has_foreign_member(table->part_rels[i]))
			return true;
	}
	return false;
}

bool
has_foreign_partition(PlannerInfo *root, const RelOptInfo *rel)
{
	for (int i = -1; (i = bms_next_member(rel->relids, i)) >= 0;)
	{
		RelOptInfo *table = root->simple_rel_array[i];

		if (table != NULL && table->part_rels != NULL && has_foreign_member(table))
			return true;
	}
	return false;
}

/* A join relation has a partition scheme only if it may be joined partitionwise. */
Refusal
refuse_foreign_join(PlannerInfo *root, const RelOptInfo *rel)
{
	if ((rel->fdwroutine != NULL && rel->fdwroutine->GetForeignJoinPaths != NULL) ||
		(rel->part_scheme != NULL && has_foreign_partition(root, rel)))
		return FOREIGN_REFUSAL;
	return NULL;
}

Refusal
refuse_foreign_aggregate(PlannerInfo *root, const RelOptInfo *input)
{
	if ((input->fdwroutine != NULL &&
		 input->fdwroutine->GetForeignUpperPaths != NULL) ||
		(enable_partitionwise_aggregate && input->part_scheme != NULL &&
		 has_foreign_partition(root, input)))
		return FOREIGN_REFUSAL;
	return NULL;
}
