/*
 * exchange.h
 *	  Rows that the participants of a parallel node partition for each other.
 */
#ifndef EXEC_CORE_EXCHANGE_H
#define EXEC_CORE_EXCHANGE_H

#include "storage/sharedfileset.h"
#include "utils/dsa.h"

#include "exec/core/node.h"
#include "rows/spill.h"

typedef struct SharedPartition
{
	pg_atomic_uint64 nrows;
	pg_atomic_uint64 size;
	dsa_pointer_atomic chunks;
} SharedPartition;

/* Lies in the node's part of the segment.  It can hold the rows of two inputs. */
typedef struct Exchange
{
	SharedFileSet files;
	dsm_handle segment;
	int nshares; /* the leader and all workers that may start */
	int npartitions;
	int least_batch_size; /* the setting may change before the workers start */
	pg_atomic_uint32 next_partition;
	SharedPartition partitions[2][SPILL_MAX_PARTITIONS];
} Exchange;

static inline dsa_area *
query_area(const AccelNode *node)
{
	return node->css.ss.ps.state->es_query_dsa;
}

static inline int
own_share(void)
{
	return ParallelWorkerNumber + 1;
}

/* For the leader, before workers start or start again. */
extern void exchange_start(Exchange *exchange, AccelNode *node, ParallelContext *pcxt,
						   int npartitions);
extern void exchange_restart(Exchange *exchange, AccelNode *node);

/* For each participant, before it writes or reads. */
extern void exchange_attach(Exchange *exchange);

/* The rows go to shared memory as far as "memory" allows, and then to files. */
extern SpillWriter *exchange_create_writer(Exchange *exchange, AccelNode *node,
										   int input, RowType type, Size memory);

/* Frees the writer.  Returns the shared memory that it took. */
extern Size exchange_finish_writer(SpillWriter *writer);

/* Once all have written: the number of a partition that nobody else reads, or -1. */
extern int exchange_claim(Exchange *exchange);
extern SpillPartition exchange_open(Exchange *exchange, AccelNode *node, int input,
									int number);

#endif
