/*
 * marks.c
 *	  The three-valued results of IN, and the patterns of NULLs that they depend on.
 *
 * Each loop over all rows of a batch is simple enough for compilers to vectorize.
 */
#include "kernel/marks.h"

static inline Mark
raised(Mark old, RowId found, Mark mark)
{
	Mark earned = found != NO_ROW ? mark : MARK_FALSE;

	return earned > old ? earned : old;
}

void
raise_marks(const RowId *found, Rows rows, Mark mark, Mark *marks)
{
	if (rows.ids == NULL)
	{
		for (int i = 0; i < rows.count; i++)
			marks[i] = raised(marks[i], found[i], mark);
		return;
	}
	for (int i = 0; i < rows.count; i++)
		marks[rows.ids[i]] = raised(marks[rows.ids[i]], found[i], mark);
}

void
add_to_patterns(const bool *nulls, int count, int column, Pattern *patterns)
{
	Pattern bit = (Pattern) (1 << column);

	KERNEL_ASSERT(column >= 0 && column < 8 * (int) sizeof(Pattern));
	for (int i = 0; i < count; i++)
		patterns[i] |= ((const uint8_t *) nulls)[i] ? bit : 0;
}

void
flag_bytes(const uint8_t *bytes, Rows rows, uint8_t wanted, bool *flags)
{
	if (rows.ids == NULL)
	{
		for (int i = 0; i < rows.count; i++)
			flags[i] = bytes[i] == wanted;
		return;
	}
	for (int i = 0; i < rows.count; i++)
		flags[i] = bytes[rows.ids[i]] == wanted;
}
