/*
 * bucketing.c
 *	  Which paths can return their rows bucket by bucket, and by what key.
 *
 * An Append of a table's partitions can.  Under hash partitioning a row's bucket is its
 * hash modulo the table's smallest modulus, which divides all the others.  Under range
 * and list partitioning it is the number of its partition.  Sub-partitions are in their
 * parent's bucket.  If all partitions are hashed again by one key, the table also has
 * nested buckets by that, each with a part of every partition.  A join of ours may keep
 * the buckets of its inputs, see distribution.c.
 *
 * The invariant: a row whose keys are not null is in the bucket that a table
 * row with those keys would be in.  So is a row with null keys, unless an outer
 * join made them null.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/pathnode.h"
#include "partitioning/partbounds.h"
#include "utils/lsyscache.h"

#include "expr/make_expr.h"
#include "plan/core/workers.h"
#include "plan/force.h"
#include "plan/partition/bucketing.h"

/* The datums of a hash partition's bound; the bounds are sorted by them. */
#define HASH_MODULUS 0
#define HASH_REMAINDER 1

bool
has_partitioned_table(PlannerInfo *root, const RelOptInfo *rel)
{
	if (root->part_schemes == NIL)
		return false;
	for (int i = -1; (i = bms_next_member(rel->relids, i)) >= 0;)
	{
		if (root->simple_rel_array[i] != NULL &&
			root->simple_rel_array[i]->part_scheme != NULL)
			return true;
	}
	return false;
}

static bool
is_hashed(const RelOptInfo *table)
{
	return table->part_scheme->strategy == PARTITION_STRATEGY_HASH;
}

static double
spread_of_table(const RelOptInfo *table)
{
	double total = 0;
	double largest = 1;

	for (int i = -1; (i = bms_next_member(table->live_parts, i)) >= 0;)
	{
		total += table->part_rels[i]->rows;
		largest = Max(largest, table->part_rels[i]->rows);
	}
	return Max(1, total / largest);
}

static Bucketing *
bucketing_of_table(RelOptInfo *table)
{
	Bucketing *bucketing = palloc0(sizeof(Bucketing));

	bucketing->table = table;
	bucketing->nbuckets = is_hashed(table)
							  ? DatumGetInt32(table->boundinfo->datums[0][HASH_MODULUS])
							  : table->nparts;
	bucketing->spread = Min(spread_of_table(table), bucketing->nbuckets);
	for (int column = 0; column < table->part_scheme->partnatts; column++)
	{
		BucketKey *key = palloc(sizeof(BucketKey));

		*key = (BucketKey){column, linitial(table->partexprs[column])};
		bucketing->keys = lappend(bucketing->keys, key);
	}
	return bucketing;
}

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
has_foreign_partition(const RelOptInfo *rel)
{
	return IS_SIMPLE_REL(rel) && rel->part_rels != NULL && has_foreign_member(rel);
}

const Bucketing *
bucketing_of(Path *path)
{
	AccelPath *ours = as_accel_path(path);
	RelOptInfo *rel = path->parent;

	if (path->parallel_workers > 0)
		return NULL;
	if (ours != NULL)
		return ours->bucketing;
	if (IsA(path, AppendPath) && IS_SIMPLE_REL(rel) && IS_PARTITIONED_REL(rel) &&
		!has_foreign_partition(rel))
		return bucketing_of_table(rel);
	return NULL;
}

int
common_modulus(int a, int b)
{
	return b == 0 ? a : common_modulus(b, a % b);
}

/* A partition's own buckets, with keys that read its parent; NULL if there are none. */
static Bucketing *
bucketing_of_partition(PlannerInfo *root, RelOptInfo *partition)
{
	const AppendRelInfo *link = root->append_rel_array[partition->relid];
	Bucketing *bucketing;
	ListCell *cell;

	if (!IS_PARTITIONED_REL(partition) || !is_hashed(partition))
		return NULL;
	bucketing = bucketing_of_table(partition);
	foreach(cell, bucketing->keys)
	{
		BucketKey *key = lfirst(cell);
		Var *var = (Var *) copyObject(without_relabeling(key->expr));

		if (!IsA(var, Var))
			return NULL;
		var->varno = (int) link->parent_relid;
		var->varattno = link->parent_colnos[var->varattno - 1];
		key->expr = (Expr *) var;
	}
	return bucketing;
}

static bool
have_same_keys(const Bucketing *a, const Bucketing *b)
{
	ListCell *cell;

	foreach(cell, b->keys)
	{
		const BucketKey *key = lfirst(cell);

		if (!is_bucket_key(a, key->column, key->expr, false))
			return false;
	}
	return a->table->part_scheme == b->table->part_scheme;
}

const Bucketing *
nested_bucketing_of(PlannerInfo *root, Path *path)
{
	RelOptInfo *table = path->parent;
	Bucketing *all = NULL;
	ListCell *cell;

	if (!IsA(path, AppendPath) || bucketing_of(path) == NULL)
		return NULL;

	/* To keep an order, it may merge the partitions of each partition. */
	foreach(cell, ((AppendPath *) path)->subpaths)
	{
		if (((Path *) lfirst(cell))->parent->part_scheme != NULL)
			return NULL;
	}
	for (int i = -1; (i = bms_next_member(table->live_parts, i)) >= 0;)
	{
		Bucketing *own;

		if (IS_DUMMY_REL(table->part_rels[i]))
			continue;
		own = bucketing_of_partition(root, table->part_rels[i]);
		if (own == NULL || (all != NULL && !have_same_keys(all, own)))
			return NULL;
		if (all == NULL)
			all = own;
		all->nbuckets = common_modulus(all->nbuckets, own->nbuckets);
		all->spread = Min(Min(all->spread, own->spread), all->nbuckets);
	}
	return all;
}

bool
buckets_occupy_workers(const Bucketing *bucketing, int workers)
{
	return pays_off(bucketing->spread >= parallel_divisor(workers));
}

/* From PostgreSQL 16 a Var is marked with the outer joins below it; ignore that. */
static bool
same_value(Expr *a, Expr *b)
{
	if (IsA(a, Var) && IsA(b, Var))
		return ((Var *) a)->varno == ((Var *) b)->varno &&
			   ((Var *) a)->varattno == ((Var *) b)->varattno;
	return equal(a, b);
}

bool
is_bucket_key(const Bucketing *bucketing, int column, Expr *expr,
			  bool may_be_null_extended)
{
	ListCell *cell;

	expr = without_relabeling(expr);
	foreach(cell, bucketing->keys)
	{
		BucketKey *key = lfirst(cell);
		Expr *value = without_relabeling(key->expr);

		/* An expression need not be null where its columns are. */
		if (key->null_extended && !(may_be_null_extended && IsA(value, Var)))
			continue;
		if (key->column == column && same_value(value, expr))
			return true;
	}

	/* This is what FULL JOIN ... USING makes of the two keys. */
	if (!IsA(expr, CoalesceExpr) || !may_be_null_extended)
		return false;
	foreach(cell, ((CoalesceExpr *) expr)->args)
	{
		if (!is_bucket_key(bucketing, column, lfirst(cell), true))
			return false;
	}
	return true;
}

bool
is_bucket_equality(const Bucketing *bucketing, int column, Oid operator)
{
	Oid family = bucketing->table->part_scheme->partopfamily[column];

	return get_op_opfamily_strategy(operator, family) == (is_hashed(bucketing->table)
															  ? HTEqualStrategyNumber
															  : BTEqualStrategyNumber);
}

static bool
groups_by_column(const Bucketing *bucketing, int column, List *keys, List *operators)
{
	Oid collation = bucketing->table->part_scheme->partcollation[column];
	ListCell *key;
	ListCell *operator;

	forboth(key, keys, operator, operators)
	{
		if (is_bucket_key(bucketing, column, lfirst(key), false) &&
			exprCollation(lfirst(key)) == collation &&
			is_bucket_equality(bucketing, column, lfirst_oid(operator)))
			return true;
	}
	return false;
}

bool
groups_within_buckets(const Bucketing *bucketing, List *keys, List *operators)
{
	for (int column = 0; column < bucketing->table->part_scheme->partnatts; column++)
	{
		if (!groups_by_column(bucketing, column, keys, operators))
			return false;
	}
	return true;
}

static void
number_partitions(const RelOptInfo *table, int *bucket_of_rel)
{
	for (int i = -1; (i = bms_next_member(table->live_parts, i)) >= 0;)
		bucket_of_rel[table->part_rels[i]->relid] =
			is_hashed(table)
				? DatumGetInt32(table->boundinfo->datums[i][HASH_REMAINDER])
				: i;
}

/* NIL for a join. */
static List *
partition_buckets(PlannerInfo *root, Path *path, bool are_nested)
{
	RelOptInfo *table = path->parent;
	Size size = sizeof(int) * root->simple_rel_array_size;
	List *buckets = NIL;
	int *bucket_of_rel;
	ListCell *cell;

	if (!IsA(path, AppendPath))
		return NIL;

	bucket_of_rel = memset(palloc(size), -1, size);
	if (!are_nested)
		number_partitions(table, bucket_of_rel);
	for (int i = -1; are_nested && (i = bms_next_member(table->live_parts, i)) >= 0;)
		number_partitions(table->part_rels[i], bucket_of_rel);
	foreach(cell, ((AppendPath *) path)->subpaths)
	{
		Index relid = ((Path *) lfirst(cell))->parent->relid;

		while (bucket_of_rel[relid] < 0)
			relid = root->append_rel_array[relid]->parent_relid;
		buckets = lappend_int(buckets, bucket_of_rel[relid]);
	}
	pfree(bucket_of_rel);
	return buckets;
}

/* A broadcast join selects groups only in its first child. */
static int
count_bucketed_children(const NodeSpec *spec, List *children)
{
	return spec->bucket_groups > 0 ? list_length(children) : 1;
}

/* Only parallel-aware nodes can pass their workers' figures to EXPLAIN. */
static void
make_joins_parallel_aware(const NodeSpec *spec, List *children)
{
	for (int i = 0; i < count_bucketed_children(spec, children); i++)
	{
		CustomScan *join = list_nth(children, i);

		if (spec->partition_buckets[i] != NIL)
			continue;
		join->scan.plan.parallel_aware = true;
		make_joins_parallel_aware(plan_spec(&join->scan.plan), join->custom_plans);
	}
}

void
plan_buckets(PlannerInfo *root, const AccelPath *path, List *children, NodeSpec *spec)
{
	if (spec->bucket_groups == 0 && path->bucketing == NULL)
		return;
	for (int i = 0; i < count_bucketed_children(spec, children); i++)
		spec->partition_buckets[i] = partition_buckets(
			root, list_nth(path->custom.custom_paths, i), path->nests_buckets[i]);
	if (spec->claims_buckets)
		make_joins_parallel_aware(spec, children);
}
