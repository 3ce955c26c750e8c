/*
 * check_call.h
 *	  Holds a kernel of kernel/call.h against a reference that does one value.
 *
 * The kernel runs at each SIMD level, for every tail length, with each operand as
 * a vector and as a scalar.  Arrays are exactly as long as the call says, so that
 * a sanitizer sees an access beyond them.
 */
#ifndef TEST_CHECK_CALL_H
#define TEST_CHECK_CALL_H

#include <inttypes.h>

#include "check.h"
#include "kernel/call.h"
#include "kernel/decimal.h"

#define LONGEST_TAIL 70
#define LONG_CALL 1000

typedef enum Duty
{
	MUST_COMPUTE,
	MAY_LEAVE,
	MUST_LEAVE,
} Duty;

/* "mood" is random, but the same for all values of an operand. */
typedef Cell (*Generator)(uint64_t mood);
typedef Duty (*Reference)(const Cell *args, int variant, Cell *result);

typedef struct Subject
{
	const char *name;
	Kernel kernel;
	Reference reference;
	Generator generators[KERNEL_MAX_ARGS];
	bool returns_flags;
} Subject;

#define NAMED(kernel) #kernel, kernel
#define RANDOM_OF(array) ((array)[random_below(lengthof(array))])

static inline void
check_results(const Subject *subject, const KernelCall *call, int nargs, int nundone)
{
	int next = 0;

	for (int i = 0; i < call->count; i++)
	{
		bool left = next < nundone && call->undone[next] == (RowId) i;
		Cell args[KERNEL_MAX_ARGS] = {0};
		Cell expected = 0;
		Cell actual = 0;
		Duty duty;

		next += left;
		for (int n = 0; n < nargs; n++)
			args[n] = *operand_at(call->args[n], i);
		duty = subject->reference(args, call->variant, &expected);
		if (!left)
			actual = subject->returns_flags ? call->flags[i] : call->results[i];
		CHECK_THAT(left ? duty != MUST_COMPUTE
						: duty != MUST_LEAVE && actual == expected,
				   "%s/%d of %" PRIx64 ", %" PRIx64 ": %s %" PRIx64 ", not %" PRIx64,
				   subject->name, call->variant, args[0], args[1],
				   left ? "left" : "gave", actual, expected);
	}
	CHECK(next == nundone);
}

/* Bit n of "scalars" makes operand n a scalar. */
static inline void
check_one_call(const Subject *subject, int variant, int nargs, int count, int scalars)
{
	KernelCall call = {.variant = variant, .count = count};
	Cell *cells[KERNEL_MAX_ARGS];

	for (int n = 0; n < nargs; n++)
	{
		bool is_scalar = scalars >> n & 1;
		int length = is_scalar ? 1 : count;
		uint64_t mood = random_word();

		cells[n] = malloc(length * sizeof(Cell));
		for (int i = 0; i < length; i++)
			cells[n][i] = subject->generators[n](mood);
		call.args[n] = (Operand){cells[n], is_scalar};
	}
	FOR_EACH_SIMD_LEVEL
	{
		call.results =
			calloc(count, subject->returns_flags ? sizeof(bool) : sizeof(Cell));
		call.undone = malloc(count * sizeof(RowId));
		check_results(subject, &call, nargs, subject->kernel(&call));
		free(call.results);
		free(call.undone);
	}
	for (int n = 0; n < nargs; n++)
		free(cells[n]);
}

static inline int
operand_count(const Subject *subject)
{
	int nargs = 0;

	while (nargs < KERNEL_MAX_ARGS && subject->generators[nargs] != NULL)
		nargs++;
	return nargs;
}

static inline void
check_shape(const Subject *subject, int variant, int scalars)
{
	for (int count = 1; count <= LONGEST_TAIL; count++)
		check_one_call(subject, variant, operand_count(subject), count, scalars);
	check_one_call(subject, variant, operand_count(subject), LONG_CALL, scalars);
}

static inline void
check_kernel(Subject subject, int variant)
{
	for (int scalars = 0; scalars < (1 << operand_count(&subject)) - 1; scalars++)
		check_shape(&subject, variant, scalars);
}

/* Of any magnitude, and often beside a power of two. */
static inline Cell
random_integer(int bits)
{
	int shift = 64 - bits;
	uint64_t word = random_word();

	if (random_chance(40))
		word = (UINT64_C(1) << random_below(bits) << random_chance(10)) +
			   random_below(3) - 1;
	else
		word >>= shift + random_below(bits);
	return (Cell) ((random_chance(50) ? word : 0 - word) << shift) >> shift;
}

static inline Cell
any_int2(uint64_t mood)
{
	return random_integer(16);
}

static inline Cell
any_int4(uint64_t mood)
{
	return random_integer(32);
}

static inline Cell
any_int8(uint64_t mood)
{
	return random_integer(64);
}

static inline Cell
any_float8(uint64_t mood)
{
	static const double edges[] = {0,
								   1,
								   0.5,
								   1.5,
								   2.5,
								   32767.5,
								   2147483647.5,
								   0x1p63,
								   1e-308,
								   0x1p-1074,
								   0x1p-149,
								   1e-30,
								   1e30,
								   3.4e38,
								   1e308,
								   0x1p51,
								   0.1,
								   __builtin_inf(),
								   __builtin_nan("")};
	double value =
		random_chance(60) ? RANDOM_OF(edges) : (double) random_integer(40) / 64;

	return cell_from_float8(value) ^ (random_chance(50) ? INT64_MIN : 0);
}

static inline Cell
any_float4(uint64_t mood)
{
	return cell_from_float4((float) cell_float8(any_float8(mood)));
}

/* Most operands keep to one scale and size, as columns do. */
static inline Cell
any_decimal(uint64_t mood)
{
	int scale = (int) (mood >> 8 & 1 ? (mood >> 16) % 4 : (mood >> 16) % 19);
	int64_t units = random_integer(2 + (int) ((mood >> 32) % 57));

	if (mood % 4 == 0 && random_chance(3))
		return cell_from_pointer("never followed");
	if (mood % 4 == 1 && random_chance(5))
		scale = (int) random_below(DECIMAL_MAX_SCALE + 1);
	return decimal_make(decimal_fits(units, scale) ? units : 0, scale);
}

static inline __int128
units_at_scale(Cell decimal, int scale)
{
	return (__int128) decimal_units(decimal) *
		   powers_of_ten[scale - decimal_scale(decimal)];
}

#endif
