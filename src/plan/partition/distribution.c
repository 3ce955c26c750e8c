/*
 * distribution.c
 *	  How a join's sides meet when tables are partitioned.
 *
 * The rules, in their order:
 *
 * 1. Colocated.  Both sides have buckets, alike in kind, and the join equates
 *	  their whole keys.  A hash leaves the same remainder by the greatest common
 *	  divisor of two moduli whichever of them it was first divided by, so that
 *	  many groups of buckets meet only themselves.  Range and list partitions
 *	  must have equal bounds, and each is a group.
 *
 * 2. Broadcast.  The probe side is partitioned and the build side is small.  One
 *	  table serves all partitions, and lasts while a parent goes through groups.
 *
 * 3. Otherwise the partitions are read as if they were one table.
 *
 * The output of the first two has buckets again.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/pathnode.h"
#include "partitioning/partbounds.h"

#include "pg/settings.h"
#include "plan/partition/distribution.h"
#include "plan/partition/foreign.h"

/* What starting a group costs, as a share of starting a node. */
#define GROUP_STARTUP_SHARE 0.1

/* More than the costs of two ways to do one join usually differ by. */
#define FORCED_RANK_FACTOR 16

static int
greatest_common_divisor(int a, int b)
{
	return b == 0 ? a : greatest_common_divisor(b, a % b);
}

/* The operand of a hash clause that reads the relation, or the other one. */
static Expr *
operand_of(const RestrictInfo *info, const RelOptInfo *rel, bool other)
{
	List *operands = castNode(OpExpr, info->clause)->args;

	return bms_is_subset(info->left_relids, rel->relids) != other ? linitial(operands)
																  : lsecond(operands);
}

static Refusal
refuse_equality(const Bucketing *bucketing, int column, const RestrictInfo *info)
{
	OpExpr *clause = castNode(OpExpr, info->clause);

	if (clause->inputcollid != bucketing->table->part_scheme->partcollation[column])
		return "the join and the partition key have different collations";
	if (!is_bucket_equality(bucketing, column, clause->opno))
		return "the join's operator is not in the partition key's operator class";
	return NULL;
}

static Refusal
refuse_key_column(const JoinRequest *request, const BucketedPath *sides, int column)
{
	PartitionScheme probe = sides[PROBE_SIDE].bucketing->table->part_scheme;
	PartitionScheme build = sides[BUILD_SIDE].bucketing->table->part_scheme;
	Refusal refusal = "the join does not equate the whole partition keys";
	ListCell *cell;

	foreach(cell, request->hash_clauses)
	{
		RestrictInfo *info = lfirst(cell);
		bool equates_keys = true;

		for (int side = 0; side < 2; side++)
			equates_keys &=
				is_bucket_key(sides[side].bucketing, column,
							  operand_of(info, sides[side].path->parent, false), true);
		if (!equates_keys)
			continue;
		if (probe->partcollation[column] != build->partcollation[column])
			return "the partition keys have different collations";
		if (probe->partopfamily[column] != build->partopfamily[column])
			return "the partition keys have different operator classes";
		refusal = refuse_equality(sides[PROBE_SIDE].bucketing, column, info);
		if (refusal == NULL)
			break;
	}
	return refusal;
}

static Refusal
refuse_layouts(const JoinRequest *request, const BucketedPath *sides)
{
	RelOptInfo *probe = sides[PROBE_SIDE].bucketing->table;
	RelOptInfo *build = sides[BUILD_SIDE].bucketing->table;
	PartitionScheme scheme = probe->part_scheme;
	Refusal refusal;

	if (scheme->strategy != build->part_scheme->strategy)
		return "the tables are partitioned by different methods";
	if (scheme->partnatts != build->part_scheme->partnatts)
		return "the partition keys have different numbers of columns";
	for (int column = 0; column < scheme->partnatts; column++)
	{
		if ((refusal = refuse_key_column(request, sides, column)) != NULL)
			return refusal;
	}

	if (scheme->strategy == PARTITION_STRATEGY_HASH)
		return NULL;
	if (scheme != build->part_scheme)
		return "the partition keys have different types";
	if (!partition_bounds_equal(scheme->partnatts, scheme->parttyplen,
								scheme->parttypbyval, probe->boundinfo,
								build->boundinfo))
		return "the partitions have different bounds";
	return NULL;
}

Refusal
refuse_colocation(const JoinRequest *request, RelOptInfo *probe, RelOptInfo *build,
				  bool parallel_safe, Colocation *colocation)
{
	BucketedPath *sides = colocation->sides;
	Refusal refusal;

	if (!accel_settings.enable_colocation)
		return "join_accel.enable_colocation is off";
	for (int side = 0; side < 2; side++)
	{
		RelOptInfo *rel = side == PROBE_SIDE ? probe : build;

		sides[side] = bucketed_input(request->root, rel, parallel_safe);
		if (sides[side].bucketing == NULL)
			return has_foreign_partition(request->root, rel)
					   ? "a partition is a foreign table"
					   : "the rows of one side do not come partition by partition";
	}
	if ((refusal = refuse_layouts(request, sides)) != NULL)
		return refusal;

	colocation->ngroups = greatest_common_divisor(
		sides[PROBE_SIDE].bucketing->nbuckets, sides[BUILD_SIDE].bucketing->nbuckets);
	colocation->spread =
		Min(colocation->ngroups, Min(sides[PROBE_SIDE].bucketing->spread,
									 sides[BUILD_SIDE].bucketing->spread));
	if (colocation->ngroups > 1)
		return NULL;
	return sides[PROBE_SIDE].bucketing->table->part_scheme->strategy ==
				   PARTITION_STRATEGY_HASH
			   ? "the moduli have no common divisor"
			   : "there is only one partition";
}

/* Cost the largest group, and take as many of those as make up a process's share. */
WorkCost
cost_of_colocated_join(const JoinWork *work, const Colocation *colocation)
{
	Path probe = *colocation->sides[PROBE_SIDE].path;
	Path build = *colocation->sides[BUILD_SIDE].path;
	double divisor = parallel_divisor(work->probe->parallel_workers);
	double ngroups = Max(1, colocation->spread / divisor);
	JoinWork group = *work;
	WorkCost cost;

	probe.rows /= colocation->spread;
	build.rows /= colocation->spread;
	group.probe = &probe;
	group.build = &build;
	group.npairs /= ngroups;
	group.nsharing = 1;
	cost = cost_of_join(&group);
	cost.run =
		ngroups * cost.run +
		(ngroups - 1) * (cost.startup - (1 - GROUP_STARTUP_SHARE) * least_node_cost());

	/* With too few groups for the workers, one reads more than its share. */
	if (colocation->spread < divisor)
		cost.run += (probe.total_cost + build.total_cost) *
					(1 / colocation->spread - 1 / divisor);
	return cost;
}

static List *
add_key(List *keys, BucketKey key)
{
	BucketKey *copy = palloc(sizeof(BucketKey));

	*copy = key;
	return lappend(keys, copy);
}

/* Add those of one side's keys that reach the join's output. */
static List *
add_output_keys(List *output, List *keys, const NodeSpec *spec, int side)
{
	bool null_extended =
		spec->returns_pairs && spec->side_rows[1 - side] == SIDE_UNMATCHED_ROWS;
	ListCell *cell;

	if (!spec->returns_pairs && spec->side_rows[side] == SIDE_NO_ROWS)
		return output;
	foreach(cell, keys)
	{
		BucketKey key = *(BucketKey *) lfirst(cell);

		key.null_extended |= null_extended;
		output = add_key(output, key);
	}
	return output;
}

static const Bucketing *
output_bucketing(const JoinRequest *request, const NodeSpec *spec, Bucketing probe,
				 List *build_keys)
{
	Bucketing *output;
	ListCell *cell;

	/* Such a condition puts a Result between the join and its parent. */
	foreach(cell, request->restrictions)
	{
		if (lfirst_node(RestrictInfo, cell)->pseudoconstant)
			return NULL;
	}
	output = palloc(sizeof(Bucketing));
	*output = probe;
	output->keys = add_output_keys(add_output_keys(NIL, probe.keys, spec, PROBE_SIDE),
								   build_keys, spec, BUILD_SIDE);
	return output;
}

void
colocate_path(const JoinRequest *request, AccelPath *path, const Colocation *colocation)
{
	const BucketedPath *sides = colocation->sides;
	Bucketing groups = *sides[PROBE_SIDE].bucketing;

	path->custom.custom_paths =
		list_make2(sides[PROBE_SIDE].path, sides[BUILD_SIDE].path);
	path->spec.bucket_groups = colocation->ngroups;
	path->spec.claims_groups = path->custom.path.parallel_aware;
	path->spec.shares_build = false;
	if (path->spec.claims_groups)
		return;

	groups.nbuckets = colocation->ngroups;
	groups.spread = colocation->spread;
	path->bucketing = output_bucketing(request, &path->spec, groups,
									   sides[BUILD_SIDE].bucketing->keys);
}

static double
whole_table_size(Path *build)
{
	return join_table_size(build, build->parent->rows);
}

bool
can_broadcast(PlannerInfo *root, Path *probe, Path *build)
{
	return accel_settings.enable_broadcast &&
		   has_partitioned_table(root, probe->parent) &&
		   whole_table_size(build) <= 1024.0 * accel_settings.broadcast_threshold;
}

const Bucketing *
broadcast_bucketing(const JoinRequest *request, const AccelPath *path,
					const Bucketing *probe)
{
	Path *build = lsecond(path->custom.custom_paths);
	List *build_keys = NIL;
	ListCell *cell;

	/* Build rows on their own are in no bucket, and spilled ones would be reread. */
	if (path->spec.side_rows[BUILD_SIDE] != SIDE_NO_ROWS ||
		whole_table_size(build) > (double) get_hash_memory_limit())
		return NULL;

	/* The planner may name either of two equal columns in the next join. */
	foreach(cell, request->hash_clauses)
	{
		RestrictInfo *info = lfirst(cell);

		for (int column = 0; column < probe->table->part_scheme->partnatts; column++)
		{
			if (is_bucket_key(probe, column, operand_of(info, build->parent, true),
							  true) &&
				refuse_equality(probe, column, info) == NULL)
				build_keys = add_key(
					build_keys,
					(BucketKey){column, operand_of(info, build->parent, false)});
		}
	}
	return output_bucketing(request, &path->spec, *probe, build_keys);
}

double
forced_handicap(const JoinRequest *request, Distribution distribution)
{
	if (!accel_settings.force || distribution == DISTRIBUTION_COLOCATED ||
		!has_partitioned_table(request->root, request->rel))
		return 1;
	return FORCED_RANK_FACTOR *
		   (distribution == DISTRIBUTION_BROADCAST ? 1 : FORCED_RANK_FACTOR);
}

/*
 * With enable_partitionwise_join the planner goes on to plan a join for each
 * partition, and at the top of the query keeps nothing else.  A colocated join
 * does the same in one node.  So if it is the best path, mark the relation as
 * not partitioned, the way the planner does when it gives up on that.
 */
void
supersede_partitionwise_join(RelOptInfo *rel)
{
	Path *best = cheapest_input(rel->pathlist, false);
	AccelPath *ours = best ? as_accel_path(best) : NULL;

	if (rel->part_scheme != NULL && ours != NULL &&
		ours->spec.distribution == DISTRIBUTION_COLOCATED)
		rel->nparts = 0;
}
