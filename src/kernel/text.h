/*
 * text.h
 *	  Strings as cells.
 *
 * A string of up to seven bytes is always inline: the cell holds a varlena with
 * a one-byte header, padded with zeros.  Such strings compare and hash as
 * integers, and are never copied.  Any other cell points to a varlena as
 * PostgreSQL stores it.  If that is compressed or out of line ("toasted"), a
 * kernel leaves the value to its caller.
 */
#ifndef KERNEL_TEXT_H
#define KERNEL_TEXT_H

#include "kernel/cell.h"

#define TEXT_INLINE_MAX 7

typedef struct Text
{
	const char *bytes;
	uint32_t length;
} Text;

static inline bool
varlena_is_toasted(const char *varlena)
{
	uint8_t header = (uint8_t) varlena[0];

	return header == 1 || (header & 3) == 2;
}

/* In a tuple, a varlena with a long header follows zeros up to a multiple of four. */
static inline const char *
varlena_after_padding(const char *at)
{
	return __builtin_expect(at[0] != 0, 1) ? at : at + (-(uintptr_t) at & 3);
}

/* The contents of a varlena that is not toasted. */
static inline Text
varlena_text(const char *varlena)
{
	uint8_t header = (uint8_t) varlena[0];

	if (__builtin_expect(header & 1, 1))
		return (Text){varlena + 1, (header >> 1) - 1U};
	return (Text){varlena + 4, ((uint32_t) cell_load(varlena, 4) >> 2) - 4};
}

static inline bool
text_is_toasted(Cell cell)
{
	return !cell_is_inline(cell) && varlena_is_toasted(cell_pointer(cell));
}

/* The contents of a cell that is not toasted; they may lie inside *cell. */
static inline Text
text_of(const Cell *cell)
{
	return varlena_text(cell_is_inline(*cell) ? (const char *) cell
											  : cell_pointer(*cell));
}

/* The cell of a string of at most TEXT_INLINE_MAX bytes. */
static inline Cell
text_inline(Text text)
{
	const uint8_t *bytes = (const uint8_t *) text.bytes;
	uint32_t length = text.length;
	uint64_t word = 0;

	/* Overlapping loads cover each length without reading past the end. */
	if (length >= 4)
		word = (uint32_t) cell_load(bytes, 4) |
			   (uint64_t) (uint32_t) cell_load(bytes + length - 4, 4)
				   << (length - 4) * 8;
	else if (length > 0)
		/* NOLINTNEXTLINE(clang-analyzer-core.*): it cannot follow bytes of a cell */
		word = bytes[0] | (uint64_t) bytes[length / 2] << length / 2 * 8 |
			   (uint64_t) bytes[length - 1] << (length - 1) * 8;
	return (Cell) (word << 8 | (length + 1) << 1 | 1);
}

static inline Cell
text_cell(const char *varlena)
{
	uint8_t header = (uint8_t) varlena[0];

	if ((header & 1) && header >> 1 > TEXT_INLINE_MAX + 1)
		return cell_from_pointer(varlena);
	if (!varlena_is_toasted(varlena))
	{
		Text text = varlena_text(varlena);

		if (text.length <= TEXT_INLINE_MAX)
			return text_inline(text);
	}
	return cell_from_pointer(varlena);
}

/*
 * The same for a value in a tuple, usually in one load.  The pointer may be to the
 * padding before the value, and the seven bytes before it must be readable.
 */
static inline Cell
text_cell_in_tuple(const char *varlena)
{
	uint8_t header = (uint8_t) varlena[0];
	size_t size = header >> 1;

	if (__builtin_expect(!(header & 1) || header == 1, 0))
		return text_cell(varlena_after_padding(varlena));
	if (size > sizeof(Cell))
		return cell_from_pointer(varlena);
	return (Cell) ((uint64_t) cell_load(varlena + size - sizeof(Cell), sizeof(Cell)) >>
				   (sizeof(Cell) - size) * 8);
}

/* Drop the trailing blanks that char(n) ignores. */
static inline Text
text_trim(Text text)
{
	while (text.length >= 8)
	{
		uint64_t other = (uint64_t) cell_load(text.bytes + text.length - 8, 8) ^
						 UINT64_C(0x2020202020202020);

		if (other != 0)
		{
			text.length -= __builtin_clzll(other) / 8;
			return text;
		}
		text.length -= 8;
	}
	while (text.length > 0 && text.bytes[text.length - 1] == ' ')
		text.length--;
	return text;
}

/* The same for an inline cell, which stays one. */
static inline Cell
text_trim_inline(Cell cell)
{
	uint64_t used = UINT64_MAX >> (64 - (cell & 0x1E) * 4);
	uint64_t other = (((uint64_t) cell ^ UINT64_C(0x2020202020202020)) & used) | 1;
	int unused_bits = __builtin_clzll(other) & ~7;

	return (Cell) (((uint64_t) cell & UINT64_MAX >> unused_bits & ~UINT64_C(0xFF)) |
				   (uint64_t) (64 - unused_bits) / 4 | 1);
}

static inline bool
text_equal(Text a, Text b)
{
	uint32_t length = a.length;

	if (length != b.length)
		return false;
	if (length <= TEXT_INLINE_MAX)
		return text_inline(a) == text_inline(b);
	if (length > 32)
		return memcmp(a.bytes, b.bytes, length) == 0;
	for (uint32_t at = 0; at + 8 < length; at += 8)
	{
		if (cell_load(a.bytes + at, 8) != cell_load(b.bytes + at, 8))
			return false;
	}
	return cell_load(a.bytes + length - 8, 8) == cell_load(b.bytes + length - 8, 8);
}

#endif
