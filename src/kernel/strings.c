/*
 * strings.c
 *	  Functions of strings that need only look at bytes.
 *
 * They hold for UTF-8 and for single-byte encodings, where no character occurs inside
 * or across others.
 */
#include "kernel/strings.h"

#include "kernel/arena.h"
#include "kernel/like.h"

static inline bool
case_row(const KernelCall *call, int i, const void *unused)
{
	Cell cell = argument_at(call, 0, i);
	char *to;

	/* The header byte of an inline string is no letter. */
	if (cell_is_inline(cell))
	{
		call->results[i] = (Cell) word_in_case(cell, call->variant);
		return (cell & HIGH_BITS) == 0;
	}
	if (text_is_toasted(cell))
		return false;
	to = arena_take_varlena(call->arena, text_of(&cell).length, &call->results[i]);
	return to != NULL && copy_in_case(text_of(&cell), call->variant, to);
}

int
change_case(const KernelCall *call)
{
	return map_rows(call, case_row, NULL);
}

/* Sets the first so many arguments, whose bytes may lie in "cells". */
ALWAYS_INLINE bool
load_texts(const KernelCall *call, int i, int count, Cell *cells, Text *texts)
{
	for (int n = 0; n < count; n++)
	{
		cells[n] = argument_at(call, n, i);
		if (text_is_toasted(cells[n]))
			return false;
		texts[n] = text_of(&cells[n]);
	}
	return true;
}

static inline bool
trim_row(const KernelCall *call, int i, const void *context)
{
	const bool *is_trimmed = context;
	Cell cell;
	Text text;

	if (!load_texts(call, i, 1, &cell, &text))
		return false;
	while ((call->variant & TRIM_LEFT) && text.length > 0 &&
		   is_trimmed[(uint8_t) text.bytes[0]])
		text = (Text){text.bytes + 1, text.length - 1};
	while ((call->variant & TRIM_RIGHT) && text.length > 0 &&
		   is_trimmed[(uint8_t) text.bytes[text.length - 1]])
		text.length--;
	return text_make_part(call->arena, text, cell, &call->results[i]);
}

int
trim_blanks(const KernelCall *call)
{
	static const bool is_blank[UINT8_MAX + 1] = {[' '] = true};

	return map_rows(call, trim_row, is_blank);
}

int
trim_characters(const KernelCall *call)
{
	bool is_trimmed[UINT8_MAX + 1] = {false};
	Text characters;

	if (!call->args[1].is_scalar || text_is_toasted(call->args[1].cells[0]))
		return leave_all_undone(call);
	characters = text_of(call->args[1].cells);
	for (uint32_t at = 0; at < characters.length; at++)
	{
		if (characters.bytes[at] & 0x80)
			return leave_all_undone(call);
		is_trimmed[(uint8_t) characters.bytes[at]] = true;
	}
	return map_rows(call, trim_row, is_trimmed);
}

static inline bool
concatenation_row(const KernelCall *call, int i, const void *unused)
{
	Cell cells[2];
	Text texts[2];
	size_t length;
	char *to;

	if (!load_texts(call, i, 2, cells, texts))
		return false;
	length = (size_t) texts[0].length + texts[1].length;
	if (length <= TEXT_INLINE_MAX)
	{
		uint64_t second = (uint64_t) text_inline(texts[1]) & ~UINT64_C(0xFF);

		call->results[i] = (Cell) ((text_inline(texts[0]) + 2 * texts[1].length) |
								   second << 8 * texts[0].length);
		return true;
	}
	if ((to = arena_take_varlena(call->arena, length, &call->results[i])) == NULL)
		return false;
	memcpy(to, texts[0].bytes, texts[0].length);
	memcpy(to + texts[0].length, texts[1].bytes, texts[1].length);
	return true;
}

int
concatenate(const KernelCall *call)
{
	return map_rows(call, concatenation_row, NULL);
}

/* Fields that are counted from the end are left undone. */
static inline bool
field_row(const KernelCall *call, int i, const void *unused)
{
	Cell number = argument_at(call, 2, i);
	Cell cells[2];
	Text texts[2];
	Text rest;
	const char *found;

	if (number <= 0 || !load_texts(call, i, 2, cells, texts) || texts[1].length == 0)
		return false;
	for (rest = texts[0];
		 (found = find_substring(rest, texts[1])) != NULL && number > 1; number--)
	{
		rest.length -= (uint32_t) (found - rest.bytes) + texts[1].length;
		rest.bytes = found + texts[1].length;
	}
	if (found != NULL || number > 1)
		rest.length = found ? (uint32_t) (found - rest.bytes) : 0;
	return text_make_part(call->arena, rest, cells[0], &call->results[i]);
}

int
take_field(const KernelCall *call)
{
	return map_rows(call, field_row, NULL);
}

static inline bool
prefix_row(const KernelCall *call, int i, const void *unused)
{
	Cell cells[2];
	Text texts[2];

	if (!load_texts(call, i, 2, cells, texts))
		return false;
	call->flags[i] = texts[0].length >= texts[1].length &&
					 text_equal((Text){texts[0].bytes, texts[1].length}, texts[1]);
	return true;
}

int
test_prefix(const KernelCall *call)
{
	return map_rows(call, prefix_row, NULL);
}
