/*
 * packing.c
 *	  Cells in few bits each: a frame of reference, a common step, and runs.
 *
 * Numbers lie one after the other, lowest bit first.  Eight of them take exactly
 * "width" bytes, so the vector loops unpack a stride of eight with a permutation and
 * shifts that are the same for every stride.
 */
#include "kernel/packing.h"

#include "kernel/intrinsics.h"

/* A wider number could span nine bytes, so it is stored in all 64 bits. */
#define MAX_NARROW_WIDTH 57

/* Shorter runs are slower to expand than their numbers are to unpack. */
#define MIN_AVERAGE_RUN 16

/* What fits a lane that starts at the 32-bit or 16-bit word of its first bit. */
#define MAX_AVX2_WIDTH 32
#define MAX_AVX512_WIDTH 49

#define MIN_DENSE_ROWS (MAX_PACKED_CELLS / 3)

typedef uint16_t RunEnd;

/* Multiplying by this divides a multiple of the odd number exactly. */
static uint64_t
inverse_of(uint64_t odd)
{
	uint64_t inverse = odd;

	for (int bits = 3; bits < 64; bits *= 2)
		inverse *= 2 - odd * inverse;
	return inverse;
}

static uint64_t
greatest_common_divisor(uint64_t a, uint64_t b)
{
	while (b != 0)
	{
		uint64_t rest = a % b;

		a = b;
		b = rest;
	}
	return a;
}

/* Narrow an odd number down to one that divides every distance from the base. */
static uint64_t
common_odd_factor(const Cell *cells, int count, Cell base, uint64_t odd)
{
	for (int i = 0; odd > 1 && i < count;)
	{
		uint64_t inverse = inverse_of(odd);
		uint64_t greatest_quotient = UINT64_MAX / odd;

		while (i < count &&
			   ((uint64_t) cells[i] - (uint64_t) base) * inverse <= greatest_quotient)
			i++;
		if (i < count)
			odd = greatest_common_divisor((uint64_t) cells[i] - (uint64_t) base, odd);
	}
	return odd;
}

ALWAYS_INLINE Packing
survey_cells(const Cell *cells, int count, Cell *greatest)
{
	Cell low = cells[0];
	Cell high = cells[0];
	uint64_t changed_bits = 0;
	uint64_t nruns = 1;
	uint64_t span;
	Packing packing;

	for (int i = 1; i < count; i++)
	{
		low = cells[i] < low ? cells[i] : low;
		high = cells[i] > high ? cells[i] : high;
		changed_bits |= (uint64_t) (cells[i] ^ cells[i - 1]);
		nruns += cells[i] != cells[i - 1];
	}
	*greatest = high;
	span = (uint64_t) high - (uint64_t) low;
	if (span == 0)
		return (Packing){low, 1};

	packing.base = low;
	packing.step = common_odd_factor(cells, count, low, span >> __builtin_ctzll(span))
				   << __builtin_ctzll(changed_bits);
	packing.width = 64 - __builtin_clzll(span / packing.step);
	if (packing.width > MAX_NARROW_WIDTH)
		packing.width = 64;
	packing.nruns = nruns * MIN_AVERAGE_RUN <= (uint64_t) count ? (uint32_t) nruns : 0;
	return packing;
}

#ifdef HAVE_X86_SIMD
TARGET_AVX2 static Packing
survey_cells_avx2(const Cell *cells, int count, Cell *greatest)
{
	return survey_cells(cells, count, greatest);
}
#endif

Packing
choose_packing(const Cell *cells, int count, Cell *greatest)
{
	KERNEL_ASSERT(count > 0 && count <= MAX_PACKED_CELLS);

#ifdef HAVE_X86_SIMD
	if (simd_level >= SIMD_AVX2)
		return survey_cells_avx2(cells, count, greatest);
#endif
	return survey_cells(cells, count, greatest);
}

size_t
packed_size(Packing packing, int count)
{
	size_t nnumbers = packing.nruns > 0 ? packing.nruns : (size_t) count;

	return packing.nruns * sizeof(RunEnd) + (nnumbers * packing.width + 7) / 8;
}

ALWAYS_INLINE void
pack_numbers(Packing packing, const Cell *cells, int count, char *packed)
{
	int shift = __builtin_ctzll(packing.step);
	uint64_t inverse = inverse_of(packing.step >> shift);
	uint64_t pending = 0;
	uint32_t npending = 0; /* bits, fewer than eight */

	for (int i = 0; packing.width > 0 && i < count; i++)
	{
		uint64_t distance = (uint64_t) cells[i] - (uint64_t) packing.base;

		pending |= (distance >> shift) * inverse << npending;
		memcpy(packed, &pending, sizeof(pending));
		npending += packing.width;
		packed += npending / 8;
		pending = npending < 64 ? pending >> (npending & ~7U) : 0;
		npending %= 8;
	}
}

#ifdef HAVE_X86_SIMD
TARGET_AVX2 static void
pack_numbers_avx2(Packing packing, const Cell *cells, int count, char *packed)
{
	pack_numbers(packing, cells, count, packed);
}
#endif

void
pack_bits(Packing packing, const Cell *cells, int count, char *packed)
{
	Cell of_runs[MAX_PACKED_CELLS / MIN_AVERAGE_RUN];
	int nruns = 0;

	for (int i = 0; packing.nruns > 0 && i < count; i++)
	{
		RunEnd end = (RunEnd) (i + 1);

		if (end < count && cells[end] == cells[i])
			continue;
		memcpy(packed, &end, sizeof(end));
		packed += sizeof(end);
		of_runs[nruns++] = cells[i];
	}
	KERNEL_ASSERT((uint32_t) nruns == packing.nruns);
	if (nruns > 0)
	{
		cells = of_runs;
		count = nruns;
	}

#ifdef HAVE_X86_SIMD
	if (simd_level >= SIMD_AVX2)
	{
		pack_numbers_avx2(packing, cells, count, packed);
		return;
	}
#endif
	pack_numbers(packing, cells, count, packed);
}

static inline uint64_t
number_mask(Packing packing)
{
	return packing.width < 64 ? (UINT64_C(1) << packing.width) - 1 : UINT64_MAX;
}

ALWAYS_INLINE Cell
unpack_one(Packing packing, uint64_t mask, const char *packed, size_t position)
{
	size_t bit = position * packing.width;
	uint64_t number = (uint64_t) cell_load(packed + bit / 8, 8) >> bit % 8 & mask;

	return (Cell) ((uint64_t) packing.base + number * packing.step);
}

ALWAYS_INLINE void
unpack_each(Packing packing, const char *packed, size_t first, Rows rows,
			Cell *restrict out)
{
	uint64_t mask = number_mask(packing);

	if (rows.ids == NULL)
	{
		for (int i = 0; i < rows.count; i++)
			out[i] = unpack_one(packing, mask, packed, first + i);
		return;
	}
#pragma GCC unroll 4
	for (int i = 0; i < rows.count; i++)
		out[i] = unpack_one(packing, mask, packed, first + rows.ids[i]);
}

ALWAYS_INLINE void
unpack_runs(Packing packing, const char *packed, int first, Rows rows,
			Cell *restrict out)
{
	const char *numbers = packed + packing.nruns * sizeof(RunEnd);
	uint64_t mask = number_mask(packing);
	Cell all[MAX_PACKED_CELLS + MIN_AVERAGE_RUN];
	int at = 0;

	/* Whole strides may pass a run's end, where the next run overwrites them. */
	for (uint32_t run = 0; run < packing.nruns; run++)
	{
		Cell cell = unpack_one(packing, mask, numbers, run);
		int end = (int) cell_load(packed + run * sizeof(RunEnd), sizeof(RunEnd));

		for (; at < end; at += MIN_AVERAGE_RUN)
		{
			for (int lane = 0; lane < MIN_AVERAGE_RUN; lane++)
				all[at + lane] = cell;
		}
		at = end;
	}
	if (rows.ids == NULL)
		memcpy(out, all + first, sizeof(Cell) * rows.count);
	for (int i = 0; rows.ids != NULL && i < rows.count; i++)
		/* NOLINTNEXTLINE(clang-analyzer-core.*): the runs cover every row */
		out[i] = all[first + rows.ids[i]];
}

ALWAYS_INLINE void
unpack_scalar(Packing packing, const char *packed, int first, Rows rows, Cell *out)
{
	if (packing.nruns > 0)
		unpack_runs(packing, packed, first, rows, out);
	else
		unpack_each(packing, packed, first, rows, out);
}

#ifdef HAVE_X86_SIMD
TARGET_AVX2 static void
unpack_strides_avx2(Packing packing, const char *packed, int count, Cell *out)
{
	__m256i mask = _mm256_set1_epi64x((int64_t) number_mask(packing));
	__m256i base = _mm256_set1_epi64x(packing.base);
	__m256i step = _mm256_set1_epi64x((int64_t) packing.step);
	__m256i words[2];
	__m256i shifts[2];

	for (int half = 0; half < 2; half++)
	{
		__m256i lanes = _mm256_add_epi64(_mm256_setr_epi64x(0, 1, 2, 3),
										 _mm256_set1_epi64x(4 * half));
		__m256i bits = _mm256_mul_epu32(lanes, _mm256_set1_epi64x(packing.width));
		__m256i word = _mm256_srli_epi64(bits, 5);

		words[half] =
			_mm256_add_epi64(_mm256_or_si256(word, _mm256_slli_epi64(word, 32)),
							 _mm256_set1_epi64x(INT64_C(1) << 32));
		shifts[half] = _mm256_and_si256(bits, _mm256_set1_epi64x(31));
	}
	for (int i = 0; i < count; i += 8, packed += packing.width)
	{
		__m256i stride = _mm256_loadu_si256((const void *) packed);

		for (int half = 0; half < 2; half++)
		{
			__m256i numbers = _mm256_and_si256(
				_mm256_srlv_epi64(_mm256_permutevar8x32_epi32(stride, words[half]),
								  shifts[half]),
				mask);

			_mm256_storeu_si256(
				(void *) (out + i + 4 * half),
				_mm256_add_epi64(base, _mm256_mul_epu32(numbers, step)));
		}
	}
}

TARGET_AVX512 static void
unpack_strides_avx512(Packing packing, const char *packed, int count, Cell *out)
{
	__m512i mask = _mm512_set1_epi64((int64_t) number_mask(packing));
	__m512i base = _mm512_set1_epi64(packing.base);
	__m512i step = _mm512_set1_epi64((int64_t) packing.step);
	__m512i bits = _mm512_mul_epu32(_mm512_setr_epi64(0, 1, 2, 3, 4, 5, 6, 7),
									_mm512_set1_epi64(packing.width));
	__m512i shifts = _mm512_and_si512(bits, _mm512_set1_epi64(15));
	__m512i words = _mm512_add_epi64(
		_mm512_mullo_epi64(_mm512_srli_epi64(bits, 4),
						   _mm512_set1_epi64(INT64_C(0x0001000100010001))),
		_mm512_set1_epi64(INT64_C(0x0003000200010000)));

	for (int i = 0; i < count; i += 8, packed += packing.width)
	{
		__m512i lanes = _mm512_permutexvar_epi16(words, _mm512_loadu_si512(packed));
		__m512i numbers = _mm512_and_si512(_mm512_srlv_epi64(lanes, shifts), mask);

		_mm512_storeu_si512(out + i,
							_mm512_add_epi64(base, _mm512_mullo_epi64(numbers, step)));
	}
}

TARGET_AVX2 static void
unpack_avx2(Packing packing, const char *packed, int first, Rows rows, Cell *out)
{
	bool has_avx512 = simd_level >= SIMD_AVX512;
	int lead = -first & 7; /* the rows before the first whole stride */

	if (rows.ids != NULL || packing.nruns > 0 || rows.count <= lead ||
		(has_avx512 ? packing.width > MAX_AVX512_WIDTH
					: packing.width > MAX_AVX2_WIDTH || packing.step > UINT32_MAX))
	{
		unpack_scalar(packing, packed, first, rows, out);
		return;
	}
	unpack_each(packing, packed, first, first_rows(lead), out);
	(has_avx512 ? unpack_strides_avx512 : unpack_strides_avx2)(
		packing, packed + (size_t) (first + lead) / 8 * packing.width,
		rows.count - lead, out + lead);
}

/* Many rows are quicker to pick from whole strides than to unpack one by one. */
TARGET_AVX2 static void
unpack_dense_avx2(Packing packing, const char *packed, int first, Rows rows,
				  Cell *restrict out)
{
	Cell all[MAX_PACKED_CELLS + KERNEL_PADDING];
	RowId last = 0;

	for (int i = 0; i < rows.count; i++)
		last = rows.ids[i] > last ? rows.ids[i] : last;
	unpack_avx2(packing, packed, first, first_rows((int) last + 1), all);
#pragma GCC unroll 4
	for (int i = 0; i < rows.count; i++)
		/* NOLINTNEXTLINE(clang-analyzer-core.*): all rows up to the last are set */
		out[i] = all[rows.ids[i]];
}
#endif

void
unpack_bits(Packing packing, const char *packed, int first, Rows rows, Cell *out)
{
	KERNEL_ASSERT(first >= 0 && rows_are_below(rows, MAX_PACKED_CELLS - first));

#ifdef HAVE_X86_SIMD
	if (simd_level >= SIMD_AVX2)
	{
		(rows.ids != NULL && rows.count >= MIN_DENSE_ROWS && packing.nruns == 0
			 ? unpack_dense_avx2
			 : unpack_avx2)(packing, packed, first, rows, out);
		return;
	}
#endif
	unpack_scalar(packing, packed, first, rows, out);
}

void
pack_flags(const bool *flags, int count, char *packed)
{
	memset(packed, 0, packed_flags_size(count));
	for (int i = 0; i < count; i++)
		packed[i / 8] = (char) (packed[i / 8] | flags[i] << i % 8);
}

bool
unpack_flags(const char *packed, int first, Rows rows, bool *out)
{
	for (int i = 0; rows.ids == NULL && i < rows.count; i += 8)
	{
		uint64_t eight =
			(uint8_t) (cell_load(packed + (first + i) / 8, 2) >> (first + i) % 8);

		/* Give each byte its own bit, and carry that into the byte's top bit. */
		eight = eight * UINT64_C(0x0101010101010101) & UINT64_C(0x8040201008040201);
		eight =
			(eight + UINT64_C(0x7F7F7F7F7F7F7F7F)) >> 7 & UINT64_C(0x0101010101010101);
		memcpy(out + i, &eight, sizeof(eight));
	}
	for (int i = 0; rows.ids != NULL && i < rows.count; i++)
	{
		RowId row = first + rows.ids[i];

		out[i] = packed[row / 8] >> row % 8 & 1;
	}
	return memchr(out, true, rows.count) != NULL;
}
