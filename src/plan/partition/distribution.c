/*
 * distribution.c
 *	  How a join's sides meet when tables are partitioned.
 *
 * The rules, in their order:
 *
 * 1. Colocated.  Both sides have buckets, alike in kind, and the join equates
 *	  their whole keys.  A hash leaves the same remainder by the greatest common
 *	  divisor of two moduli whichever of them it was first divided by, so that
 *	  many bucket groups meet only themselves.  Range and list partitions
 *	  must have equal bounds, and each is a group.  A table's nested buckets
 *	  serve if its own do not.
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

#include "plan/core/cost.h"
#include "plan/partition/distribution.h"
#include "settings.h"

typedef struct BucketedPath
{
	Path *path;
	const Bucketing *bucketing;
} BucketedPath;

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

static int
count_bucket_groups(const BucketedPath *sides)
{
	return common_modulus(sides[PROBE_SIDE].bucketing->nbuckets,
						  sides[BUILD_SIDE].bucketing->nbuckets);
}

static Refusal
refuse_colocation(const JoinRequest *request, const BucketedPath *sides)
{
	Refusal refusal;

	if (!accel_settings.enable_colocation)
		return "join_accel.enable_colocation" IS_OFF;
	for (int side = 0; side < 2; side++)
	{
		if (has_foreign_partition(sides[side].path->parent))
			return "a partition is a foreign table";
		if (sides[side].bucketing == NULL)
			return "the rows of one side do not come partition by partition";
	}
	if ((refusal = refuse_layouts(request, sides)) != NULL ||
		count_bucket_groups(sides) > 1)
		return refusal;
	return sides[PROBE_SIDE].bucketing->table->part_scheme->strategy ==
				   PARTITION_STRATEGY_HASH
			   ? "the moduli have no common divisor"
			   : "there is only one partition";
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
add_output_keys(List *output, List *keys, const HashJoinSpec *spec, int side)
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
output_bucketing(const JoinRequest *request, const HashJoinSpec *spec, Bucketing probe,
				 List *build_keys)
{
	Bucketing *output;
	ListCell *cell;

	/* Such a condition puts a Result between the join and its parent. */
	foreach(cell, request->stock->joinrestrictinfo)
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

static void
colocate(const JoinRequest *request, AccelPath *path, const BucketedPath *sides)
{
	Bucketing groups = *sides[PROBE_SIDE].bucketing;

	groups.nbuckets = count_bucket_groups(sides);
	groups.spread =
		Min(groups.nbuckets, Min(groups.spread, sides[BUILD_SIDE].bucketing->spread));
	hash_join_spec(path->spec)->distribution = DISTRIBUTION_COLOCATED;
	path->spec->bucket_groups = groups.nbuckets;
	path->bucketing = output_bucketing(request, hash_join_spec(path->spec), groups,
									   sides[BUILD_SIDE].bucketing->keys);
}

/* Tries the nested buckets of either side, and of both. */
static bool
colocate_nested(const JoinRequest *request, AccelPath *path, const BucketedPath *sides)
{
	const Bucketing *nested[2] = {nested_bucketing_of(request->root, sides[0].path),
								  nested_bucketing_of(request->root, sides[1].path)};

	for (int choice = 1; choice < 4; choice++)
	{
		bool nests[2] = {choice & 1, choice & 2};
		BucketedPath chosen[2];

		for (int side = 0; side < 2; side++)
			chosen[side] = (BucketedPath){
				sides[side].path, nests[side] ? nested[side] : sides[side].bucketing};
		if (refuse_colocation(request, chosen) == NULL)
		{
			memcpy(path->nests_buckets, nests, sizeof(nests));
			colocate(request, path, chosen);
			return true;
		}
	}
	return false;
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

/* The buckets that a broadcast join keeps of its probe side's, or NULL. */
static const Bucketing *
broadcast_bucketing(const JoinRequest *request, const AccelPath *path,
					const Bucketing *probe)
{
	Path *build = lsecond(path->custom.custom_paths);
	List *build_keys = NIL;
	ListCell *cell;

	/* Build rows on their own are in no bucket, and spilled ones would be reread. */
	if (hash_join_spec(path->spec)->side_rows[BUILD_SIDE] != SIDE_NO_ROWS ||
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
	return output_bucketing(request, hash_join_spec(path->spec), *probe, build_keys);
}

bool
both_are_partitioned(const JoinRequest *request)
{
	return has_partitioned_table(request->root, request->sides[OUTER_SIDE]->parent) &&
		   has_partitioned_table(request->root, request->sides[INNER_SIDE]->parent);
}

Refusal
distribute_join(const JoinRequest *request, AccelPath *path)
{
	BucketedPath sides[2];
	Refusal refusal = NULL;

	for (int side = 0; side < 2; side++)
	{
		sides[side].path = list_nth(path->custom.custom_paths, side);
		sides[side].bucketing = bucketing_of(sides[side].path);
	}
	if (both_are_partitioned(request) &&
		(refusal = refuse_colocation(request, sides)) == NULL)
		colocate(request, path, sides);
	else if (refusal != NULL && colocate_nested(request, path, sides))
		refusal = NULL;
	else if (hash_join_spec(path->spec)->distribution == DISTRIBUTION_BROADCAST &&
			 sides[PROBE_SIDE].bucketing != NULL)
		path->bucketing =
			broadcast_bucketing(request, path, sides[PROBE_SIDE].bucketing);
	return refusal;
}

bool
share_bucket_groups(Path *serial, const Path *partial)
{
	AccelPath *path = (AccelPath *) serial;

	if (path->spec->bucket_groups == 0 || path->bucketing == NULL ||
		!buckets_occupy_workers(path->bucketing, partial->parallel_workers))
		return false;
	path->spec->claims_buckets = true;
	path->bucketing = NULL;
	serial->parallel_aware = true;
	serial->parallel_workers = partial->parallel_workers;
	take_estimates(serial, partial);
	return true;
}
