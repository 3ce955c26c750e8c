/*
 * substring.c
 *	  Lengths and parts of strings, counted in characters.
 */
#include "kernel/substring.h"

#include "kernel/arena.h"
#include "kernel/like.h"

#define HIGH_BITS UINT64_C(0x8080808080808080)
#define LOW_BITS UINT64_C(0x0101010101010101)

/* How many of a word's bytes, being 10xxxxxx, continue a UTF-8 character? */
static inline uint32_t
count_continuations(uint64_t word)
{
	return (uint32_t) (((word & ~(word << 1) & HIGH_BITS) >> 7) * LOW_BITS >> 56);
}

static inline uint32_t
character_count(Text text, Encoding encoding)
{
	uint32_t count = text.length;
	uint32_t at = 0;

	if (encoding == ENCODING_BYTES)
		return count;
	for (; at + 8 <= text.length; at += 8)
		count -= count_continuations(cell_load(text.bytes + at, 8));
	/* The last word overlaps the one before; shift out what was counted. */
	if (at > 0)
		return count - count_continuations(
						   (uint64_t) cell_load(text.bytes + text.length - 8, 8) >> 8 >>
						   (at + 7 - text.length) * 8);
	return count - count_continuations((uint64_t) text_inline(text) >> 8);
}

static inline bool
length_of(Cell cell, Cell unused, int encoding, Cell *result)
{
	if (cell_is_inline(cell) && !(cell & HIGH_BITS))
		*result = text_of(&cell).length;
	else if (text_is_toasted(cell))
		return false;
	else
		*result = character_count(text_of(&cell), encoding);
	return true;
}

int
count_characters(const KernelCall *call)
{
	return map_cells(call, 1, length_of, call->variant);
}

static inline bool
unpadded_length_of(Cell cell, Cell unused, int encoding, Cell *result)
{
	if (text_is_toasted(cell))
		return false;
	*result = character_count(text_trim(text_of(&cell)), encoding);
	return true;
}

int
count_unpadded_characters(const KernelCall *call)
{
	return map_cells(call, 1, unpadded_length_of, call->variant);
}

/* The bytes that the first characters of a string take; all, if it is shorter. */
static inline uint32_t
prefix_bytes(Text text, int64_t characters, Encoding encoding)
{
	uint32_t at = 0;

	if (characters >= text.length)
		return text.length;
	if (characters <= 0 || encoding == ENCODING_BYTES)
		return characters > 0 ? (uint32_t) characters : 0;
	if (characters <= 8 && text.length >= 8 && !(cell_load(text.bytes, 8) & HIGH_BITS))
		return (uint32_t) characters;
	for (; at < text.length; at++)
	{
		if ((text.bytes[at] & 0xC0) != 0x80 && characters-- == 0)
			break;
	}
	return at;
}

/* Positions count from 1, but "start" may lie before that. */
static inline bool
middle_of(const KernelCall *call, int i, int64_t start, int64_t length)
{
	Cell cell = argument_at(call, 0, i);
	Encoding encoding = call->variant;
	Text whole;
	Text part;
	uint32_t skipped;

	if (length < 0 || text_is_toasted(cell))
		return false;
	whole = text_of(&cell);
	skipped = prefix_bytes(whole, start - 1, encoding);
	part = (Text){whole.bytes + skipped, whole.length - skipped};
	part.length = prefix_bytes(part, start < 1 ? length + start - 1 : length, encoding);
	return text_make_part(call->arena, part, cell, &call->results[i]);
}

static inline bool
middle_row(const KernelCall *call, int i, const void *unused)
{
	return middle_of(call, i, argument_at(call, 1, i), argument_at(call, 2, i));
}

int
take_middle(const KernelCall *call)
{
	return map_rows(call, middle_row, NULL);
}

static inline bool
rest_row(const KernelCall *call, int i, const void *unused)
{
	return middle_of(call, i, argument_at(call, 1, i), INT64_MAX / 2);
}

int
take_rest(const KernelCall *call)
{
	return map_rows(call, rest_row, NULL);
}

static inline bool
left_row(const KernelCall *call, int i, const void *unused)
{
	return middle_of(call, i, 1, argument_at(call, 1, i));
}

int
take_left(const KernelCall *call)
{
	return map_rows(call, left_row, NULL);
}

static inline bool
unpadded_row(const KernelCall *call, int i, const void *unused)
{
	Cell cell = argument_at(call, 0, i);

	return !text_is_toasted(cell) &&
		   text_make_part(call->arena, text_trim(text_of(&cell)), cell,
						  &call->results[i]);
}

int
strip_padding(const KernelCall *call)
{
	return map_rows(call, unpadded_row, NULL);
}

static inline bool
position_row(const KernelCall *call, int i, const void *unused)
{
	Cell cells[2] = {argument_at(call, 0, i), argument_at(call, 1, i)};
	const char *found;
	Text text;

	if (text_is_toasted(cells[0]) || text_is_toasted(cells[1]))
		return false;
	text = text_of(&cells[0]);
	found = find_substring(text, text_of(&cells[1]));
	text.length = found ? (uint32_t) (found - text.bytes) : 0;
	call->results[i] = found ? character_count(text, call->variant) + 1 : 0;
	return true;
}

int
find_position(const KernelCall *call)
{
	return map_rows(call, position_row, NULL);
}
