/*
 * test_decimal.c
 *	  Scaled integers against numerics spelled out from their decimal digits.
 */
#include "check.h"

#include "kernel/decimal.h"
#include "kernel/text.h"

#define MAX_PLACES 96 /* on each side of the point */
#define NGROUPS (2 * MAX_PLACES / 4)

typedef enum Spelling
{
	ON_PAGE,   /* one-byte header, short form */
	IN_MEMORY, /* four-byte header, short form */
	LONG_FORM, /* as written before PostgreSQL 9.1 */
} Spelling;

/* The numeric units x 10^exponent, shown with "scale" places. */
static const char *
spell(int64_t units, int exponent, int scale, Spelling spelling)
{
	static _Alignas(4) char space[DECIMAL_LEAD + 8 + 2 * NGROUPS];
	char *varlena = space + DECIMAL_LEAD;
	uint16_t groups[NGROUPS] = {0};
	uint16_t words[2 + NGROUPS];
	uint32_t header_size = spelling == IN_MEMORY ? 4 : 1;
	int low = 0;
	int high = NGROUPS - 1;
	int nwords = 0;
	int weight;
	uint32_t header;

	for (int64_t rest = units, place = MAX_PLACES + exponent; rest; rest /= 10, place++)
		groups[place / 4] += llabs(rest % 10) * powers_of_ten[place % 4];
	while (high >= 0 && groups[high] == 0)
		high--;
	while (low <= high && groups[low] == 0)
		low++;
	weight = units == 0 ? 0 : high - MAX_PLACES / 4;

	if (spelling == LONG_FORM)
	{
		words[nwords++] = (units < 0) << 14 | scale;
		words[nwords++] = weight;
	}
	else
		words[nwords++] = 0x8000 | (units < 0) << 13 | scale << 7 | (weight & 0x7F);
	while (high >= low)
		words[nwords++] = groups[high--];

	header =
		(header_size + 2 * nwords) << (header_size == 1 ? 1 : 2) | (header_size & 1);
	memcpy(varlena, &header, header_size);
	memcpy(varlena + header_size, words, 2 * nwords);
	return varlena;
}

static void
check_inline(int64_t units, int scale)
{
	Cell cell = decimal_make(units, scale);
	Cell canonical = decimal_canonical(cell);
	int dropped = scale - decimal_scale(canonical);
	char written[DECIMAL_VARLENA_SIZE];
	const char *varlena;

	CHECK(decimal_units(cell) == units && decimal_scale(cell) == scale);
	CHECK(decimal_units(canonical) * powers_of_ten[dropped] == units);
	CHECK(decimal_scale(canonical) == 0 || decimal_units(canonical) % 10 != 0);

	for (Spelling spelling = ON_PAGE; spelling <= LONG_FORM; spelling++)
	{
		Cell column = cell_from_pointer(spell(units, -scale, scale, spelling));

		CHECK_THAT(decimal_cell(cell_pointer(column)) == cell,
				   "%lld, scale %d, spelling %d", (long long) units, scale, spelling);

		FOR_EACH_SIMD_LEVEL
		{
			Cell five[5] = {column, column, column, column, column};

			decimal_decode(five, 5);
			for (int i = 0; i < 5; i++)
				CHECK(five[i] == cell);
		}
	}

	/* Too many places to be inline, yet equal to an inline value. */
	varlena = spell(units, -scale, 40, ON_PAGE);
	CHECK(decimal_cell(varlena) == cell_from_pointer(varlena));
	CHECK_THAT(decimal_canonical_of(varlena) == canonical, "%lld, scale %d",
			   (long long) units, scale);

	varlena = spell(units, -scale, scale, IN_MEMORY);
	decimal_to_varlena(cell, written);
	CHECK_THAT(memcmp(written, varlena, 4 + varlena_text(varlena).length) == 0,
			   "%lld, scale %d", (long long) units, scale);
}

static void
check_not_inline(const char *varlena)
{
	CHECK(decimal_cell(varlena) == cell_from_pointer(varlena));
	CHECK(decimal_canonical_of(varlena) == 0);
}

static void
test_not_inline(void)
{
	check_not_inline("\x07\x00\xC0"); /* NaN */
	check_not_inline("\x07\x00\xD0"); /* Infinity */
	check_not_inline("\x07\x00\xF0"); /* -Infinity */
	for (Spelling spelling = ON_PAGE; spelling <= LONG_FORM; spelling++)
	{
		check_not_inline(spell(DECIMAL_MAX_UNITS + 1, 0, 0, spelling));
		check_not_inline(spell(-DECIMAL_MAX_UNITS - 1, -3, 3, spelling));
		for (int exponent = DECIMAL_MAX_SCALE + 1; exponent < 60; exponent++)
		{
			check_not_inline(spell(1, exponent, 0, spelling));
			check_not_inline(spell(INT64_MAX, exponent, 0, spelling));
			check_not_inline(spell(1, -exponent, exponent, spelling));
		}
	}
}

/* Both forms of a value against one division, where the quotient is inline. */
static void
check_floor(int64_t units, int scale, int wanted)
{
	__int128 scaled = (__int128) units * powers_of_ten[wanted];
	int64_t rest = (int64_t) (scaled % powers_of_ten[scale]);
	__int128 floor = scaled / powers_of_ten[scale] - (rest < 0);
	bool fits = floor >= -DECIMAL_MAX_UNITS && floor <= DECIMAL_MAX_UNITS;
	Cell forms[] = {decimal_make(units, scale),
					cell_from_pointer(spell(units, -scale, 40, ON_PAGE))};

	for (int i = 0; i < lengthof(forms); i++)
	{
		bool exact = false;
		Cell cell = decimal_floor(forms[i], wanted, &exact);

		CHECK_THAT(
			fits ? cell == decimal_make((int64_t) floor, wanted) && exact == (rest == 0)
				 : cell == 0,
			"%lld, scale %d to %d, form %d", (long long) units, scale, wanted, i);
	}
}

static void
test_floor_of_extremes(void)
{
	bool exact = true;

	CHECK(decimal_floor(cell_from_pointer(spell(-1, -50, 50, ON_PAGE)), 2, &exact) ==
			  decimal_make(-1, 2) &&
		  !exact);
	CHECK(decimal_floor(cell_from_pointer(spell(1, 50, 0, ON_PAGE)), 2, &exact) == 0);
	CHECK(decimal_floor(cell_from_pointer("\x07\x00\xC0"), 2, &exact) == 0); /* NaN */
}

int
main(void)
{
	for (int scale = 0; scale <= DECIMAL_MAX_SCALE; scale++)
	{
		check_inline(0, scale);
		check_inline(DECIMAL_MAX_UNITS, scale);
		check_inline(-DECIMAL_MAX_UNITS, scale);
		for (int i = 0; i < 1000; i++)
		{
			int64_t units = (int64_t) random_below(powers_of_ten[random_below(18)]);

			units -= units % powers_of_ten[random_chance(50) ? random_below(12) : 0];
			units = random_chance(50) ? units : -units;
			check_inline(units, scale);
			check_floor(units, scale, (int) random_below(DECIMAL_MAX_SCALE + 1));
		}
	}
	test_not_inline();
	test_floor_of_extremes();
	return check_summary();
}
