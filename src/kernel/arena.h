/*
 * arena.h
 *	  Room that a kernel's caller lends it for results that do not fit a cell.
 */
#ifndef KERNEL_ARENA_H
#define KERNEL_ARENA_H

#include "kernel/text.h"

/* A kernel leaves a larger result undone, so that a batch's take a bounded space. */
#define MAX_ARENA_VALUE 2048

#define VARLENA_HEADER_SIZE 4

typedef struct Arena
{
	char *next;
	char *end;

	/* The lender's way to give it a new stretch of at least this size. */
	void (*refill)(struct Arena *arena, size_t size);
} Arena;

/* Aligned to eight bytes. */
static inline char *
arena_take(Arena *arena, size_t size)
{
	size = (size + 7) & ~(size_t) 7;
	if (__builtin_expect(size > (size_t) (arena->end - arena->next), 0))
		arena->refill(arena, size);
	arena->next += size;
	return arena->next - size;
}

/*
 * Sets the cell of a new varlena, and returns where its contents go; NULL if it cannot.
 */
static inline char *
arena_take_varlena(Arena *arena, size_t length, Cell *cell)
{
	uint32_t header = (uint32_t) (VARLENA_HEADER_SIZE + length) << 2;
	char *varlena;

	if (arena == NULL || length > MAX_ARENA_VALUE)
		return NULL;
	varlena = arena_take(arena, VARLENA_HEADER_SIZE + length);
	memcpy(varlena, &header, sizeof(header));
	*cell = cell_from_pointer(varlena);
	return varlena + VARLENA_HEADER_SIZE;
}

static inline bool
text_make(Arena *arena, Text text, Cell *cell)
{
	char *bytes;

	if (text.length <= TEXT_INLINE_MAX)
	{
		*cell = text_inline(text);
		return true;
	}
	bytes = arena_take_varlena(arena, text.length, cell);
	if (bytes != NULL)
		memcpy(bytes, text.bytes, text.length);
	return bytes != NULL;
}

/* The same for a part of another string, which is not copied if it is all of that. */
static inline bool
text_make_part(Arena *arena, Text part, Cell whole, Cell *cell)
{
	*cell = whole;
	return part.length == text_of(&whole).length || text_make(arena, part, cell);
}

#endif
