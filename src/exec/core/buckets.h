/*
 * buckets.h
 *	  Running a node over partitioned tables one bucket group at a time.
 */
#ifndef EXEC_CORE_BUCKETS_H
#define EXEC_CORE_BUCKETS_H

#include "exec/core/node.h"

typedef struct PartitionReader PartitionReader;

/* The next group for a node that has spec.bucket_groups; false if none is left. */
extern bool next_bucket_group(AccelNode *node, BucketGroup *group);

/* Start a node anew, for the rows of one of its parent's groups. */
extern void node_select_buckets(AccelNode *node, BucketGroup group);

/* "buckets" has a number for each partition that "child" was planned to read. */
extern PartitionReader *partition_reader_create(PlanState *child, List *buckets);

/* The modulus must be the same in every call.  Returns the estimated rows. */
extern double partition_reader_select(PartitionReader *reader, BucketGroup group);

/* Whether the group has no partition left to read. */
extern bool partition_reader_is_done(PartitionReader *reader);

/* What ExecProcNode would return if the group were all there is. */
extern TupleTableSlot *partition_reader_next(PartitionReader *reader);

/* The child is being rescanned. */
extern void partition_reader_reset(PartitionReader *reader);

#endif
