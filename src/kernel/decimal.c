/*
 * decimal.c
 *	  Conversion between scaled integers and numeric's on-disk form.
 *
 * That form is fixed by pg_upgrade's promise.  After the varlena header comes a
 * 16-bit word, then digits in base 10000, without leading or trailing zeros.
 * In the short form the word holds sign, display scale and weight; in the long
 * form it holds sign and display scale, and the weight follows.
 */
#include "kernel/decimal.h"

#include "kernel/arena.h"
#include "kernel/intrinsics.h"

#define BASE 10000
#define BASE_DIGITS 4

#define FORM_MASK 0xC000
#define FORM_LONG_NEGATIVE 0x4000
#define FORM_SHORT 0x8000
#define FORM_SPECIAL 0xC000
#define LONG_SCALE_MASK 0x3FFF
#define SHORT_NEGATIVE 0x2000
#define SHORT_SCALE_SHIFT 7
#define SHORT_SCALE_MASK 0x3F
#define SHORT_WEIGHT_MASK 0x7F

/* No more are sure to fit 128 bits.  A long decimal may be spread over two more. */
#define MAX_DIGITS 9
#define MAX_WRITTEN_DIGITS 11

const int64_t powers_of_ten[DECIMAL_MAX_SCALE + 1] = {
	1,
	10,
	100,
	1000,
	10000,
	100000,
	1000000,
	10000000,
	100000000,
	1000000000,
	10000000000,
	100000000000,
	1000000000000,
	10000000000000,
	100000000000000,
	1000000000000000,
	10000000000000000,
	100000000000000000,
	1000000000000000000,
};

static inline int
short_weight(unsigned word)
{
	return (int8_t) (word << 1) >> 1;
}

static bool
unpack(const char *varlena, WideDecimal *value)
{
	Text body = varlena_text(varlena);
	unsigned word = (uint16_t) cell_load(body.bytes, 2);
	bool is_short = (word & FORM_MASK) == FORM_SHORT;
	int header = is_short ? 2 : 4;
	int ndigits = ((int) body.length - header) / 2;
	int weight;

	if ((word & FORM_MASK) == FORM_SPECIAL || ndigits > MAX_DIGITS)
		return false;

	value->digits = 0;
	for (int i = 0; i < ndigits; i++)
		value->digits =
			value->digits * BASE + cell_load(&body.bytes[header + 2 * i], 2);
	if (word & (is_short ? SHORT_NEGATIVE : FORM_LONG_NEGATIVE))
		value->digits = -value->digits;

	weight = is_short ? short_weight(word) : (int) cell_load(body.bytes + 2, 2);
	value->exponent = ndigits ? (weight + 1 - ndigits) * BASE_DIGITS : 0;
	value->scale = (int) (is_short ? word >> SHORT_SCALE_SHIFT & SHORT_SCALE_MASK
								   : word & LONG_SCALE_MASK);
	return true;
}

/* The inline cell of a value, or 0 if it does not fit. */
static Cell
pack(WideDecimal value)
{
	int shift = value.exponent + value.scale;
	__int128 units = value.digits;

	if (shift > DECIMAL_MAX_SCALE || shift <= -BASE_DIGITS)
		return 0;
	if (shift < 0)
		units /= powers_of_ten[-shift];
	else if (units == (int64_t) units)
		units *= powers_of_ten[shift];

	if (units != (int64_t) units || !decimal_fits((int64_t) units, value.scale))
		return 0;
	return decimal_make((int64_t) units, value.scale);
}

static __attribute__((noinline)) Cell
decode_any(const char *varlena)
{
	WideDecimal value;
	Cell cell = 0;

	if (!varlena_is_toasted(varlena) && unpack(varlena, &value))
		cell = pack(value);
	return cell ? cell : cell_from_pointer(varlena);
}

/*
 * Decode the common case without branching on the number of digits: a one-byte
 * varlena header, the short form, at most three digits and at most four decimal
 * places.
 */
ALWAYS_INLINE Cell
decode(const char *varlena)
{
	/* Dividing by 10^(4 - scale) is exact, so multiply by the modular inverse. */
	static const uint64_t inverse_of_five[BASE_DIGITS + 1] = {
		UINT64_C(0xD288CE703AFB7E91), UINT64_C(0x1CAC083126E978D5),
		UINT64_C(0x8F5C28F5C28F5C29), UINT64_C(0xCCCCCCCCCCCCCCCD), 1};
	static const uint64_t base_power[] = {1, BASE, (uint64_t) BASE * BASE,
										  (uint64_t) BASE * BASE * BASE};
	unsigned header = (uint8_t) varlena[0];
	size_t ndigits = (header - 7) / 4;
	const char *last;
	unsigned word;
	unsigned scale;
	unsigned zeros;
	uint64_t units;

	if (((header - 7) & ~12U) != 0)
		return decode_any(varlena);

	word = (uint16_t) cell_load(varlena + 1, 2);
	scale = word >> SHORT_SCALE_SHIFT & SHORT_SCALE_MASK;
	zeros = (unsigned) (short_weight(word) + 2) - ndigits;
	if ((word & FORM_MASK) != FORM_SHORT || scale > BASE_DIGITS ||
		zeros + ndigits > 4 || zeros > 3)
		return decode_any(varlena);

	/* A digit that is not there is read from the header word, and counts zero. */
	last = varlena + 1 + 2 * ndigits;
	units = (uint64_t) cell_load(last, 2) * (ndigits > 0) +
			(uint64_t) cell_load(last - 2 * (size_t) (ndigits > 1), 2) * BASE *
				(ndigits > 1) +
			(uint64_t) cell_load(last - 4 * (size_t) (ndigits > 2), 2) * BASE * BASE *
				(ndigits > 2);
	units =
		(units * base_power[zeros] >> (BASE_DIGITS - scale)) * inverse_of_five[scale];
	return decimal_make(word & SHORT_NEGATIVE ? -(int64_t) units : (int64_t) units,
						(int) scale);
}

Cell
decimal_cell(const char *varlena)
{
	return decode(varlena);
}

ALWAYS_INLINE void
decode_from(Cell *cells, int start, int end)
{
	for (int i = start; i < end; i++)
		cells[i] = decode(varlena_after_padding(cell_pointer(cells[i])));
}

#ifdef HAVE_X86_SIMD
/* Load the header word, lowest, and up to three digits.  Any other value gives 0. */
TARGET_AVX2 ALWAYS_INLINE int64_t
load_short(Cell cell)
{
	const char *varlena = cell_pointer(cell);
	uint64_t digits_size = (uint64_t) ((uint8_t) varlena[0] - 7);

	if (__builtin_expect((digits_size & ~UINT64_C(12)) != 0, 0))
		return 0;
	return (int64_t) ((uint64_t) cell_load(varlena + digits_size / 2 - 5, 8) >>
					  (48 - digits_size * 4));
}

/*
 * Decode four values at a time.  That works if all four have the scale of the first
 * cell and lie below 10^12; otherwise those four go to the scalar code.
 */
TARGET_AVX2 static void
decode_avx2(Cell *cells, int count)
{
	int64_t scale = load_short(cells[0]) >> SHORT_SCALE_SHIFT & SHORT_SCALE_MASK;
	int64_t places = scale <= BASE_DIGITS ? scale : 0;
	__m256i form = _mm256_set1_epi64x(FORM_SHORT | places << SHORT_SCALE_SHIFT);
	__m256i one = _mm256_set1_epi64x(powers_of_ten[places]);
	__m256i base = _mm256_set1_epi64x(powers_of_ten[places] * BASE);
	__m256i fraction =
		_mm256_set1_epi64x((1 << 20) / powers_of_ten[BASE_DIGITS - places] + 1);
	__m256i tag = _mm256_set1_epi64x(decimal_make(0, (int) places));
	int i = 0;

	for (; i + 4 <= count; i += 4)
	{
		__m256i raw =
			_mm256_set_epi64x(load_short(cells[i + 3]), load_short(cells[i + 2]),
							  load_short(cells[i + 1]), load_short(cells[i]));
		__m256i lead = _mm256_sub_epi64(_mm256_set1_epi64x(2), raw) &
					   _mm256_set1_epi64x(SHORT_WEIGHT_MASK);
		__m256i usual = _mm256_cmpeq_epi64(
			(raw & _mm256_set1_epi64x(0xFFFF & ~SHORT_NEGATIVE & ~SHORT_WEIGHT_MASK)) |
				(lead & _mm256_set1_epi64x(~3)),
			form);
		__m256i negative = _mm256_cmpgt_epi64(raw & _mm256_set1_epi64x(SHORT_NEGATIVE),
											  _mm256_setzero_si256());
		__m256i digits;
		__m256i units;

		if (_mm256_movemask_epi8(usual) != -1)
		{
			decode_from(cells, i, i + 4);
			continue;
		}

		/* Line the digits up by weight: 2, 1, 0 and the fraction. */
		digits =
			_mm256_sllv_epi64(_mm256_srli_epi64(raw, 16), _mm256_slli_epi64(lead, 4));
		units =
			_mm256_mul_epu32(
				_mm256_madd_epi16(digits, _mm256_set1_epi64x(1 << 16 | BASE)), base) +
			_mm256_mul_epu32(_mm256_srli_epi64(digits, 32) & _mm256_set1_epi64x(0xFFFF),
							 one) +
			_mm256_srli_epi64(_mm256_mul_epu32(_mm256_srli_epi64(digits, 48), fraction),
							  20);
		units = (units ^ negative) - negative;
		_mm256_storeu_si256((void *) (cells + i),
							_mm256_slli_epi64(units, DECIMAL_TAG_BITS) | tag);
	}
	decode_from(cells, i, count);
}
#endif

void
decimal_decode(Cell *cells, int count)
{
	KERNEL_ASSERT(count > 0);

#ifdef HAVE_X86_SIMD
	if (simd_level >= SIMD_AVX2)
	{
		decode_avx2(cells, count);
		return;
	}
#endif
	decode_from(cells, 0, count);
}

Cell
decimal_canonical_of(const char *varlena)
{
	WideDecimal value;

	if (!unpack(varlena, &value))
		return 0;
	for (; value.exponent < 0 && value.digits % 10 == 0; value.exponent++)
		value.digits /= 10;
	value.scale = value.exponent < 0 ? -value.exponent : 0;
	return pack(value);
}

ALWAYS_INLINE void
write_varlena(bool is_negative, unsigned __int128 magnitude, int scale, char *varlena)
{
	const uint64_t word_of_digits = (uint64_t) BASE * BASE * BASE * BASE;
	int partial = scale % BASE_DIGITS;
	int weight = -(scale + BASE_DIGITS - 1) / BASE_DIGITS - 1;
	uint16_t digits[MAX_WRITTEN_DIGITS];
	int first = MAX_WRITTEN_DIGITS;
	int end = MAX_WRITTEN_DIGITS;
	uint16_t word;
	uint32_t size;
	uint32_t header;

	if (partial > 0 && magnitude > 0)
	{
		unsigned __int128 whole = long_quotient(magnitude, powers_of_ten[partial]);

		digits[--first] = (uint16_t) ((magnitude - whole * powers_of_ten[partial]) *
									  powers_of_ten[BASE_DIGITS - partial]);
		magnitude = whole;
	}
	while (magnitude > UINT64_MAX)
	{
		unsigned __int128 high = magnitude / word_of_digits;
		uint64_t low = (uint64_t) (magnitude - high * word_of_digits);

		for (int i = 0; i < 4; i++, low /= BASE)
			digits[--first] = (uint16_t) (low % BASE);
		magnitude = high;
	}
	for (uint64_t rest = (uint64_t) magnitude; rest > 0; rest /= BASE)
		digits[--first] = (uint16_t) (rest % BASE);
	weight = first == end ? 0 : weight + end - first;
	while (end > first && digits[end - 1] == 0)
		end--;

	word = (uint16_t) (FORM_SHORT | (is_negative ? SHORT_NEGATIVE : 0) |
					   scale << SHORT_SCALE_SHIFT | (weight & SHORT_WEIGHT_MASK));
	size = (uint32_t) (sizeof(header) + sizeof(word) + sizeof(*digits) * (end - first));
	header = size << 2;
	memcpy(varlena, &header, sizeof(header));
	memcpy(varlena + sizeof(header), &word, sizeof(word));
	memcpy(varlena + sizeof(header) + sizeof(word), digits + first,
		   sizeof(*digits) * (end - first));
}

void
decimal_to_varlena(Cell cell, char *varlena)
{
	int64_t units = decimal_units(cell);

	KERNEL_ASSERT(cell_is_inline(cell) && decimal_fits(units, decimal_scale(cell)));
	write_varlena(units < 0, units < 0 ? -(uint64_t) units : (uint64_t) units,
				  decimal_scale(cell), varlena);
}

bool
long_decimal_load(Cell cell, LongDecimal *value)
{
	WideDecimal wide;
	int shift;

	*value = (LongDecimal){decimal_units(cell), decimal_scale(cell)};
	if (cell_is_inline(cell))
		return true;
	if (varlena_is_toasted(cell_pointer(cell)) || !unpack(cell_pointer(cell), &wide) ||
		wide.scale > LONG_DECIMAL_DIGITS)
		return false;
	*value = (LongDecimal){wide.digits, wide.scale};
	shift = wide.exponent + wide.scale;
	if (shift < 0 && shift > -BASE_DIGITS)
		value->units /= powers_of_ten[-shift];
	return shift > -BASE_DIGITS &&
		   (shift <= 0 || long_units_shift(&value->units, shift));
}

bool
long_decimal_store(LongDecimal value, Arena *arena, Cell *cell)
{
	char *varlena;

	if (value.units == (int64_t) value.units &&
		decimal_fits((int64_t) value.units, value.scale))
	{
		*cell = decimal_make((int64_t) value.units, value.scale);
		return true;
	}
	if (arena == NULL || value.scale > LONG_DECIMAL_DIGITS)
		return false;
	varlena = arena_take(arena, VARLENA_HEADER_SIZE +
									sizeof(uint16_t) * (1 + MAX_WRITTEN_DIGITS));
	write_varlena(value.units < 0, value.units < 0 ? -value.units : value.units,
				  value.scale, varlena);
	*cell = cell_from_pointer(varlena);
	return true;
}

/* Restate a value with an exponent that is no greater.  False on overflow. */
static bool
lower_exponent(WideDecimal *value, int exponent)
{
	int shift = value->exponent - exponent;
	__int128 limit = (__int128) 1 << 126;

	value->exponent = exponent;
	for (; shift > 0 && value->digits != 0; shift--)
	{
		if (value->digits >= limit / 10 || value->digits <= -limit / 10)
			return false;
		value->digits *= 10;
	}
	return true;
}

Cell
decimal_floor(Cell cell, int scale, bool *exact)
{
	WideDecimal value = {0};

	if (!wide_decimal_add(&value, cell))
		return 0;
	for (*exact = true; value.exponent < -scale; value.exponent++)
	{
		int rest = (int) (value.digits % 10);

		*exact &= rest == 0;
		value.digits = value.digits / 10 - (rest < 0);
	}
	value.scale = scale;
	return pack(value);
}

bool
wide_decimal_add(WideDecimal *sum, Cell cell)
{
	WideDecimal value = {decimal_units(cell), -decimal_scale(cell),
						 decimal_scale(cell)};
	WideDecimal result = *sum;
	__int128 digits;
	int exponent;

	if (!cell_is_inline(cell) &&
		(varlena_is_toasted(cell_pointer(cell)) || !unpack(cell_pointer(cell), &value)))
		return false;
	exponent = value.exponent < result.exponent ? value.exponent : result.exponent;
	if (value.scale > WIDE_DECIMAL_MAX_SCALE || !lower_exponent(&value, exponent) ||
		!lower_exponent(&result, exponent) ||
		__builtin_add_overflow(result.digits, value.digits, &digits))
		return false;
	*sum = (WideDecimal){digits, exponent,
						 value.scale > sum->scale ? value.scale : sum->scale};
	return true;
}
