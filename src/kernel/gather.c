/*
 * gather.c
 *	  Moving values by row number.
 *
 * Plain loads beat the gather instructions on most CPUs, so the AVX2 variants
 * are the same loops with wider widening and narrowing.
 */
#include "kernel/gather.h"

#include "kernel/simd.h"

ALWAYS_INLINE void
gather_width(const char *restrict column, size_t width, Rows rows, Cell *restrict out)
{
	if (rows.ids == NULL)
	{
		for (int i = 0; i < rows.count; i++)
			out[i] = cell_load(column + i * width, (int) width);
		return;
	}
#pragma GCC unroll 4
	for (int i = 0; i < rows.count; i++)
		out[i] = cell_load(column + rows.ids[i] * width, (int) width);
}

ALWAYS_INLINE void
gather_any(const void *column, int width, Rows rows, Cell *out)
{
	if (width == 8)
		gather_width(column, 8, rows, out);
	else if (width == 4)
		gather_width(column, 4, rows, out);
	else if (width == 2)
		gather_width(column, 2, rows, out);
	else
		gather_width(column, 1, rows, out);
}

#ifdef HAVE_X86_SIMD
TARGET_AVX2 static void
gather_avx2(const void *column, int width, Rows rows, Cell *out)
{
	gather_any(column, width, rows, out);
}
#endif

void
gather_cells(const void *column, int width, Rows rows, Cell *out)
{
	KERNEL_ASSERT(is_cell_width(width) && column != out);

#ifdef HAVE_X86_SIMD
	if (simd_level >= SIMD_AVX2)
	{
		gather_avx2(column, width, rows, out);
		return;
	}
#endif
	gather_any(column, width, rows, out);
}

void
gather_ids(const RowId *ids, Rows rows, RowId *out)
{
	for (int i = 0; i < rows.count; i++)
		out[i] = ids[row_at(rows, i)];
}

bool
recall_numbers(const RowId *restrict by_place, const Cell *restrict places, int count,
			   RowId *restrict numbers)
{
	RowId all = 0;

#pragma GCC unroll 4
	for (int i = 0; i < count; i++)
		all |= numbers[i] = by_place[places[i]] - 1;

	/* No row's number has the top bit. */
	return (int32_t) all >= 0;
}

bool
gather_flags(const bool *flags, Rows rows, bool *out)
{
	bool any = false;

	if (rows.ids == NULL)
		return memchr(memmove(out, flags, rows.count), true, rows.count) != NULL;
	for (int i = 0; i < rows.count; i++)
	{
		out[i] = flags[rows.ids[i]];
		any |= out[i];
	}
	return any;
}

ALWAYS_INLINE void
scatter_width(const Cell *restrict cells, Rows rows, char *restrict column,
			  size_t width)
{
	for (int i = 0; i < rows.count; i++)
	{
		size_t row = rows.ids ? rows.ids[i] : (size_t) i;

		memcpy(column + row * width, &cells[i], width);
	}
}

void
scatter_cells(const Cell *cells, Rows rows, void *column, int width)
{
	KERNEL_ASSERT(is_cell_width(width) && column != cells);
	if (width == 8)
		scatter_width(cells, rows, column, 8);
	else if (width == 4)
		scatter_width(cells, rows, column, 4);
	else if (width == 2)
		scatter_width(cells, rows, column, 2);
	else
		scatter_width(cells, rows, column, 1);
}

void
scatter_flags(const bool *flags, Rows rows, bool *out)
{
	for (int i = 0; i < rows.count; i++)
		out[row_at(rows, i)] = flags[i];
}

ALWAYS_INLINE void
pack_width(const Cell *restrict cells, Rows rows, char *restrict column, size_t width)
{
	for (int i = 0; i < rows.count; i++)
	{
		Cell cell = rows.ids ? cells[rows.ids[i]] : cells[i];

		memcpy(column + i * width, &cell, width);
	}
}

void
pack_cells(const Cell *cells, Rows rows, void *column, int width)
{
	KERNEL_ASSERT(is_cell_width(width));
	if (width == 8)
		pack_width(cells, rows, column, 8);
	else if (width == 4)
		pack_width(cells, rows, column, 4);
	else if (width == 2)
		pack_width(cells, rows, column, 2);
	else
		pack_width(cells, rows, column, 1);
}

void
rebase_cells(Cell *cells, int count, const char *base)
{
	for (int i = 0; i < count; i++)
		cells[i] += cell_from_pointer(base) & ((cells[i] & 1) - 1);
}
