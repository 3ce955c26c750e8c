/*
 * exchange.c
 *	  Rows that the participants of a parallel node partition for each other.
 *
 * Each participant spills its share of the rows, by the same hash.  When all have
 * finished, which the node must wait for, each takes whole partitions.  A partition
 * is a chain of chunks in shared memory, and a file from each participant whose
 * memory ran out.
 */
#include "postgres.h"

#include "port/pg_bitutils.h"

#include "exec/core/exchange.h"
#include "rows/shared_memory.h"
#include "settings.h"

#define MIN_CHUNK_SIZE ((Size) 2048)
#define MAX_CHUNK_SIZE ((Size) 64 * 1024)

typedef struct SharedChunk
{
	dsa_pointer next;
	FrameChunk chunk;
} SharedChunk;

/* What a participant may still take of shared memory, for one input. */
typedef struct SharedChunks
{
	ChunkSource source;
	SharedPartition *partitions;
	int npartitions;
	dsa_area *area;
	Size limit;
	Size size;
} SharedChunks;

static void
clear_exchange(Exchange *exchange)
{
	pg_atomic_init_u32(&exchange->next_partition, 0);
	for (int i = 0; i < 2 * exchange->npartitions; i++)
	{
		SharedPartition *partition = &exchange->partitions[i % 2][i / 2];

		pg_atomic_init_u64(&partition->nrows, 0);
		pg_atomic_init_u64(&partition->size, 0);
		dsa_pointer_atomic_init(&partition->chunks, InvalidDsaPointer);
	}
}

void
exchange_start(Exchange *exchange, AccelNode *node, ParallelContext *pcxt,
			   int npartitions)
{
	SharedFileSetInit(&exchange->files, pcxt->seg);
	exchange->segment = dsm_segment_handle(pcxt->seg);
	exchange->nshares = pcxt->nworkers + 1;
	exchange->npartitions = npartitions;
	exchange->least_batch_size = Min(node->pool->batch_size, accel_settings.batch_size);
	clear_exchange(exchange);
}

static void
free_chunks(dsa_area *area, SharedPartition *partition)
{
	dsa_pointer chunk = dsa_pointer_atomic_read(&partition->chunks);

	while (DsaPointerIsValid(chunk))
	{
		dsa_pointer next = ((SharedChunk *) dsa_get_address(area, chunk))->next;

		dsa_free(area, chunk);
		chunk = next;
	}
}

void
exchange_restart(Exchange *exchange, AccelNode *node)
{
	for (int i = 0; i < 2 * exchange->npartitions; i++)
		free_chunks(query_area(node), &exchange->partitions[i % 2][i / 2]);
	SharedFileSetDeleteAll(&exchange->files);
	clear_exchange(exchange);
}

/* After an error a worker may outlast the leader; the last removes the files. */
void
exchange_attach(Exchange *exchange)
{
	if (IsParallelWorker())
		SharedFileSetAttach(&exchange->files, dsm_find_mapping(exchange->segment));
}

/* Chunks grow with the rows, so that little of the last ones is wasted. */
static FrameChunk *
add_chunk(ChunkSource *source, int partition, Size room)
{
	SharedChunks *chunks = (SharedChunks *) source;
	dsa_pointer_atomic *chain = &chunks->partitions[partition].chunks;
	Size usual = Min(chunks->size / chunks->npartitions / 2, MAX_CHUNK_SIZE);
	Size size = pg_nextpower2_size_t(Max(usual, MIN_CHUNK_SIZE));
	dsa_pointer pointer;
	SharedChunk *added;

	size = Max(size, sizeof(SharedChunk) + room);
	if (chunks->size + size > chunks->limit)
		return NULL;
	pointer = shared_try_allocate(chunks->area, size);
	if (!DsaPointerIsValid(pointer))
	{
		chunks->limit = 0;
		return NULL;
	}
	chunks->size += size;
	added = dsa_get_address(chunks->area, pointer);
	*added = (SharedChunk){dsa_pointer_atomic_read(chain),
						   {.room = size - sizeof(SharedChunk)}};
	while (!dsa_pointer_atomic_compare_exchange(chain, &added->next, pointer))
		continue;
	return &added->chunk;
}

static int
file_tag(int share, int input)
{
	return 2 * share + input;
}

SpillWriter *
exchange_create_writer(Exchange *exchange, AccelNode *node, int input, RowType type,
					   Size memory)
{
	SpillWriter *writer = spill_create(type, node->pool, exchange->npartitions, 1);
	SharedChunks *chunks = palloc(sizeof(SharedChunks));

	*chunks = (SharedChunks){{add_chunk},
							 exchange->partitions[input],
							 exchange->npartitions,
							 query_area(node),
							 memory};
	writer->chunk_source = &chunks->source;
	writer->max_frame_rows = exchange->least_batch_size;
	writer->fileset = &exchange->files.fs;
	writer->file_tag = file_tag(own_share(), input);
	return writer;
}

Size
exchange_finish_writer(SpillWriter *writer)
{
	SharedChunks *chunks = (SharedChunks *) writer->chunk_source;
	Size size = chunks->size;

	for (int i = 0; i < writer->npartitions; i++)
	{
		pg_atomic_add_fetch_u64(&chunks->partitions[i].nrows,
								writer->partitions[i].nrows);
		pg_atomic_add_fetch_u64(&chunks->partitions[i].size,
								writer->partitions[i].size);
	}
	pfree(chunks);
	spill_free(writer);
	return size;
}

int
exchange_claim(Exchange *exchange)
{
	int number = (int) pg_atomic_fetch_add_u32(&exchange->next_partition, 1);

	return number < exchange->npartitions ? number : -1;
}

SpillPartition
exchange_open(Exchange *exchange, AccelNode *node, int input, int number)
{
	SharedPartition *shared = &exchange->partitions[input][number];
	SpillPartition partition = {.nrows = (int64) pg_atomic_read_u64(&shared->nrows),
								.size = (int64) pg_atomic_read_u64(&shared->size)};
	dsa_pointer pointer = dsa_pointer_atomic_read(&shared->chunks);

	while (DsaPointerIsValid(pointer))
	{
		SharedChunk *chunk = dsa_get_address(query_area(node), pointer);

		partition.chunks = lappend(partition.chunks, &chunk->chunk);
		pointer = chunk->next;
	}
	for (int share = 0; share < exchange->nshares; share++)
	{
		char name[MAXPGPATH];
		BufFile *file;

		spill_file_name(file_tag(share, input), number, name);
		file = BufFileOpenFileSet(&exchange->files.fs, name, O_RDONLY, true);
		if (file != NULL)
			partition.files = lappend(partition.files, file);
	}
	return partition;
}
