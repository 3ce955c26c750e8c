/*
 * number_text.c
 *	  Numbers in their plainest spelling: digits, a minus sign and a point.
 */
#include "kernel/number_text.h"

#include "kernel/decimal.h"

/* So many characters cannot overflow a word. */
#define MAX_NUMBER_LENGTH 18

#define MAX_EXACT_FLOAT (INT64_C(1) << 53)

Text
format_decimal(Cell cell, char room[DECIMAL_TEXT_SIZE])
{
	int64_t units = decimal_units(cell);
	uint64_t rest = units < 0 ? -(uint64_t) units : (uint64_t) units;
	char *first = room + DECIMAL_TEXT_SIZE;

	for (int places = decimal_scale(cell); places >= 0 || rest > 0;
		 places--, rest /= 10)
	{
		*--first = (char) ('0' + rest % 10);
		if (places == 1)
			*--first = '.';
	}
	if (units < 0)
		*--first = '-';
	return (Text){first, (uint32_t) (room + DECIMAL_TEXT_SIZE - first)};
}

/* A point needs a digit on either side.  A negative zero is left to PostgreSQL. */
static inline bool
parse_number(Cell cell, int64_t *units, int *scale)
{
	Text text = text_is_toasted(cell) ? (Text){0} : text_of(&cell);
	uint32_t first = text.length > 0 && text.bytes[0] == '-';

	if (text.length == first || text.length > MAX_NUMBER_LENGTH)
		return false;
	*units = *scale = 0;
	for (uint32_t at = first; at < text.length; at++)
	{
		unsigned digit = (unsigned) (text.bytes[at] - '0');

		if (digit <= 9)
			*units = *units * 10 + digit;
		else if (text.bytes[at] == '.' && *scale == 0 && at > first &&
				 at + 1 < text.length)
			*scale = (int) (text.length - at - 1);
		else
			return false;
	}
	*units = first ? -*units : *units;
	return *units != 0 || !first;
}

static inline bool
integer_row(const KernelCall *call, int i, const void *unused)
{
	int scale;

	return parse_number(argument_at(call, 0, i), &call->results[i], &scale) &&
		   scale == 0 &&
		   (uint64_t) ((call->results[i] >> (call->variant - 1)) + 1) <= 1;
}

int
parse_integers(const KernelCall *call)
{
	return map_rows(call, integer_row, NULL);
}

static inline bool
decimal_row(const KernelCall *call, int i, const void *unused)
{
	int64_t units;
	int scale;

	if (!parse_number(argument_at(call, 0, i), &units, &scale))
		return false;
	call->results[i] = decimal_make(units, scale);
	return decimal_fits(units, scale);
}

int
parse_decimals(const KernelCall *call)
{
	return map_rows(call, decimal_row, NULL);
}

/* The quotient of two exact floats is rounded once, as strtod rounds. */
static inline bool
float_row(const KernelCall *call, int i, const void *unused)
{
	int64_t units;
	int scale;

	if (!parse_number(argument_at(call, 0, i), &units, &scale))
		return false;
	call->results[i] = cell_from_float8((double) units / (double) powers_of_ten[scale]);
	return units < MAX_EXACT_FLOAT && units > -MAX_EXACT_FLOAT;
}

int
parse_floats(const KernelCall *call)
{
	return map_rows(call, float_row, NULL);
}
