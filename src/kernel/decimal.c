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

#include "kernel/text.h"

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

/* No inline value needs more digits. */
#define MAX_DIGITS 6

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

/* The value is digits x 10^exponent. */
typedef struct Unpacked
{
	__int128 digits;
	int exponent;
	int scale;
} Unpacked;

static inline int
short_weight(unsigned word)
{
	return (int8_t) (word << 1) >> 1;
}

static bool
unpack(const char *varlena, Unpacked *value)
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
pack(Unpacked value)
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
	Unpacked value;
	Cell cell = 0;

	if (!varlena_is_toasted(varlena) && unpack(varlena, &value))
		cell = pack(value);
	return cell ? cell : cell_from_pointer(varlena);
}

/*
 * The common case, without a branch on the number of digits: short headers, at
 * most three digits, and at most four decimal places.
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

void
decimal_decode(Cell *cells, int count)
{
	for (int i = 0; i < count; i++)
		cells[i] = decode(cell_pointer(cells[i]));
}

Cell
decimal_canonical_of(const char *varlena)
{
	Unpacked value;

	if (!unpack(varlena, &value))
		return 0;
	for (; value.exponent < 0 && value.digits % 10 == 0; value.exponent++)
		value.digits /= 10;
	value.scale = value.exponent < 0 ? -value.exponent : 0;
	return pack(value);
}

void
decimal_to_varlena(Cell cell, char *varlena)
{
	int64_t units = decimal_units(cell);
	int scale = decimal_scale(cell);
	uint64_t rest = units < 0 ? -(uint64_t) units : (uint64_t) units;
	int partial = scale % BASE_DIGITS;
	int weight = -(scale + BASE_DIGITS - 1) / BASE_DIGITS - 1;
	uint16_t digits[MAX_DIGITS];
	int first = MAX_DIGITS;
	int end = MAX_DIGITS;
	uint16_t word;
	uint32_t header;

	if (partial > 0 && rest > 0)
	{
		digits[--first] = (uint16_t) (rest % powers_of_ten[partial] *
									  powers_of_ten[BASE_DIGITS - partial]);
		rest /= powers_of_ten[partial];
	}
	for (; rest > 0; rest /= BASE)
		digits[--first] = (uint16_t) (rest % BASE);
	weight = units == 0 ? 0 : weight + end - first;
	while (end > first && digits[end - 1] == 0)
		end--;

	word = (uint16_t) (FORM_SHORT | (units < 0 ? SHORT_NEGATIVE : 0) |
					   scale << SHORT_SCALE_SHIFT | (weight & SHORT_WEIGHT_MASK));
	header =
		(uint32_t) (sizeof(header) + sizeof(word) + sizeof(*digits) * (end - first))
		<< 2;
	memcpy(varlena, &header, sizeof(header));
	memcpy(varlena + sizeof(header), &word, sizeof(word));
	memcpy(varlena + sizeof(header) + sizeof(word), digits + first,
		   sizeof(*digits) * (end - first));
}
