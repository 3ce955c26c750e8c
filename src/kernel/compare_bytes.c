/*
 * compare_bytes.c
 *	  Comparison kernels for strings and UUIDs.
 */
#include "kernel/compare.h"

#include "kernel/key.h"

#define MAX_PADDED_BYTES 64

int
compare_uuids(const KernelCall *call)
{
	for (int i = 0; i < call->count; i++)
	{
		const char *a = cell_pointer(*operand_at(call->args[0], i));
		const char *b = cell_pointer(*operand_at(call->args[1], i));
		int half = cell_load(a, 8) == cell_load(b, 8) ? UUID_SIZE / 2 : 0;
		uint64_t x = __builtin_bswap64(cell_load(a + half, 8));
		uint64_t y = __builtin_bswap64(cell_load(b + half, 8));

		call->flags[i] = comparison_holds(call->variant, (x > y) - (x < y));
	}
	return 0;
}

static inline int
text_order(Text a, Text b)
{
	int order = memcmp(a.bytes, b.bytes, a.length < b.length ? a.length : b.length);

	return order != 0 ? order : (a.length > b.length) - (a.length < b.length);
}

ALWAYS_INLINE int
test_texts(const KernelCall *call, bool padded, bool equality)
{
	Operand left = call->args[0];
	Operand right = call->args[1];
	Comparison comparison = call->variant;
	Text b = {0};
	int nundone = 0;

	if (right.is_scalar)
	{
		if (text_is_toasted(right.cells[0]))
			return leave_all_undone(call);
		b = padded ? text_trim(text_of(right.cells)) : text_of(right.cells);
	}
	for (int i = 0; i < call->count; i++)
	{
		Text a;

		if (text_is_toasted(left.cells[i]) ||
			(!right.is_scalar && text_is_toasted(right.cells[i])))
		{
			call->undone[nundone++] = (RowId) i;
			continue;
		}
		a = padded ? text_trim(text_of(&left.cells[i])) : text_of(&left.cells[i]);
		if (!right.is_scalar)
			b = padded ? text_trim(text_of(&right.cells[i])) : text_of(&right.cells[i]);
		call->flags[i] = equality ? text_equal(a, b) == (comparison == CMP_EQ)
								  : comparison_holds(comparison, text_order(a, b));
	}
	return nundone;
}

static bool
all_inline(Operand operand, int count)
{
	Cell common = operand.cells[0];

	for (int i = 1; !operand.is_scalar && i < count; i++)
		common &= operand.cells[i];
	return cell_is_inline(common);
}

int
compare_texts(const KernelCall *call)
{
	KernelCall ordered = with_scalar_last(call);

	if (call->variant != CMP_EQ && call->variant != CMP_NE)
		return test_texts(&ordered, false, false);

	/* A short string is always inline, so it equals no cell but its own. */
	if (all_inline(ordered.args[1], call->count))
		return compare_integers(&ordered);
	return test_texts(&ordered, false, true);
}

/* Are the first eight bytes the same, and the last eight? */
static inline bool
same_ends(Text text, const char *other)
{
	uint32_t last = text.length - 8;

	return ((cell_load(text.bytes, 8) ^ cell_load(other, 8)) |
			(cell_load(text.bytes + last, 8) ^ cell_load(other + last, 8))) == 0;
}

/*
 * Test char(n) values for equality with a scalar.  Rather than trim each value, we
 * pad the scalar with blanks once.  A value equals the scalar if it is a prefix of
 * the padded form and at least as long as the trimmed one.
 */
static int
test_against_padded(const KernelCall *call, Text trimmed)
{
	const Cell *cells = call->args[0].cells;
	bool negate = call->variant == CMP_NE;
	char padded[MAX_PADDED_BYTES];
	Cell inline_forms[TEXT_INLINE_MAX + 1] = {0};
	int nundone = 0;

	memset(padded, ' ', sizeof(padded));
	memcpy(padded, trimmed.bytes, trimmed.length);
	for (uint32_t length = trimmed.length; length <= TEXT_INLINE_MAX; length++)
		inline_forms[length] = text_inline((Text){padded, length});

	for (int i = 0; i < call->count; i++)
	{
		Cell cell = cells[i];
		bool equal = false;

		if (cell_is_inline(cell))
			equal = cell == inline_forms[((uint8_t) cell >> 1) - 1];
		else if (text_is_toasted(cell))
			call->undone[nundone++] = (RowId) i;
		else
		{
			Text text = varlena_text(cell_pointer(cell));

			if (text.length > sizeof(padded))
				equal = text_equal(text_trim(text), trimmed);
			else if (text.length <= 16)
				equal = (text.length >= trimmed.length) & same_ends(text, padded);
			else
				equal = same_ends(text, padded) && text.length >= trimmed.length &&
						memcmp(text.bytes, padded, text.length) == 0;
		}
		call->flags[i] = equal != negate;
	}
	return nundone;
}

int
compare_padded_texts(const KernelCall *call)
{
	KernelCall ordered = with_scalar_last(call);

	if (call->variant != CMP_EQ && call->variant != CMP_NE)
		return test_texts(&ordered, true, false);
	if (ordered.args[1].is_scalar && !text_is_toasted(ordered.args[1].cells[0]))
	{
		Text trimmed = text_trim(text_of(ordered.args[1].cells));

		if (trimmed.length <= MAX_PADDED_BYTES)
			return test_against_padded(&ordered, trimmed);
	}
	return test_texts(&ordered, true, true);
}
