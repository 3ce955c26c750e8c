/*
 * bucketing.h
 *	  Which paths can return their rows bucket by bucket, and by what key.
 */
#ifndef PLAN_PARTITION_BUCKETING_H
#define PLAN_PARTITION_BUCKETING_H

#include "plan/core/path.h"

/* An expression that is equal to one column of the partition key, or null. */
typedef struct BucketKey
{
	int column;
	Expr *expr;
	bool null_extended; /* its nulls may be in any bucket */
} BucketKey;

typedef struct Bucketing
{
	RelOptInfo *table; /* whose partition scheme and bounds apply */
	int nbuckets;
	List *keys; /* of BucketKey */

	/* All rows over those of the largest bucket: nbuckets, but for skew and pruning. */
	double spread;
} Bucketing;

extern bool has_partitioned_table(PlannerInfo *root, const RelOptInfo *rel);
extern bool has_foreign_partition(const RelOptInfo *rel);

/* NULL if the path has no buckets. */
extern const Bucketing *bucketing_of(Path *path);

/* The same for a table's nested buckets. */
extern const Bucketing *nested_bucketing_of(PlannerInfo *root, Path *path);

/* The greatest that divides both. */
extern int common_modulus(int a, int b);

/* Whether they are many and even enough for each worker to take whole buckets. */
extern bool buckets_occupy_workers(const Bucketing *bucketing, int workers);

/* Whether an expression is one of the keys for a column of the partition key. */
extern bool is_bucket_key(const Bucketing *bucketing, int column, Expr *expr,
						  bool may_be_null_extended);

/* Whether values that the operator finds equal belong in one partition. */
extern bool is_bucket_equality(const Bucketing *bucketing, int column, Oid operator);

/* Whether all rows of a GROUP BY's group are in one bucket. */
extern bool groups_within_buckets(const Bucketing *bucketing, List *keys,
								  List *operators);

/* While making a plan: fill in the partitions' buckets, if the node needs them. */
extern void plan_buckets(PlannerInfo *root, const AccelPath *path, List *children,
						 NodeSpec *spec);

#endif
