/*
 * regex.c
 *	  A filter ahead of PostgreSQL's regular expressions.
 *
 * We look for the longest stretch of ASCII characters that stands outside all
 * parentheses and brackets, and under no quantifier.  Unless the expression has
 * alternatives at its top, every match contains that.  At anything that changes the
 * syntax, or whose end is not plain to see, we give up.
 *
 * Only PostgreSQL can tell whether the rest is valid.  So it always gets the first row,
 * and raises its error there.
 */
#include "kernel/regex.h"

#include "kernel/like.h"

#define MIN_LITERAL_BYTES 2

/* Escapes of one letter that stand for a class of characters, or for none. */
#define CLASS_ESCAPES "dswDSWmMyYAZ"

typedef struct Literal
{
	uint32_t length;
	char bytes[MAX_PATTERN_BYTES / 2 - 1];
} Literal;

static bool
is_one_of(char byte, const char *set)
{
	return byte != '\0' && strchr(set, byte) != NULL;
}

static bool
is_alphanumeric(char byte)
{
	return (byte >= '0' && byte <= '9') ||
		   ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

/*
 * Returns where the bracket expression at "at" ends, or the length if that is unclear.
 */
static uint32_t
end_of_brackets(Text regex, uint32_t at)
{
	at += 1 + (at + 1 < regex.length && regex.bytes[at + 1] == '^');
	for (uint32_t first = at; at < regex.length && !is_one_of(regex.bytes[at], "[\\");
		 at++)
	{
		if (regex.bytes[at] == ']' && at > first)
			return at;
	}
	return regex.length;
}

static uint32_t
end_of_bound(Text regex, uint32_t at)
{
	while (++at < regex.length && is_one_of(regex.bytes[at], "0123456789,"))
		;
	return at < regex.length && regex.bytes[at] == '}' ? at : regex.length;
}

/* Sets *is_all if the expression is nothing else. */
static bool
find_literal(Text regex, Literal *longest, bool *is_all)
{
	Literal current = {0};
	int depth = 0;

	*is_all = true;
	for (uint32_t at = 0; at <= regex.length; at++)
	{
		char byte = at < regex.length ? regex.bytes[at] : '$';
		char following = at + 1 < regex.length ? regex.bytes[at + 1] : '\0';
		bool is_literal = !is_one_of(byte, "\\.^$|?*+()[]{}") && !(byte & 0x80);

		if (byte == '\\')
		{
			is_literal =
				following != '\0' && !is_alphanumeric(following) && !(following & 0x80);
			if (!is_literal && !is_one_of(following, CLASS_ESCAPES))
				return false;
			byte = regex.bytes[++at];
		}
		else if ((byte == '|' && depth == 0) || (byte == '*' && at == 0) ||
				 (byte == '(' && following == '?' &&
				  (at + 2 == regex.length || regex.bytes[at + 2] != ':')) ||
				 (byte == '[' && (at = end_of_brackets(regex, at)) == regex.length) ||
				 (byte == '{' && (at = end_of_bound(regex, at)) == regex.length))
			return false;
		else
			depth += (byte == '(') - (byte == ')');

		if (is_literal && depth == 0 && current.length < sizeof(current.bytes))
		{
			current.bytes[current.length++] = byte;
			continue;
		}
		current.length -= !is_literal && current.length > 0 && is_one_of(byte, "?*{");
		if (current.length > longest->length)
			*longest = current;
		current.length = 0;
		*is_all &= at == regex.length;
	}
	return longest->length >= MIN_LITERAL_BYTES;
}

/* Writes the varlena of a LIKE pattern for the strings that contain the literal. */
static Cell
pattern_around(const Literal *literal, char *varlena)
{
	uint32_t size = sizeof(size);

	varlena[size++] = '%';
	for (uint32_t i = 0; i < literal->length; i++)
	{
		varlena[size++] = '\\';
		varlena[size++] = literal->bytes[i];
	}
	varlena[size++] = '%';
	size <<= 2;
	memcpy(varlena, &size, sizeof(size));
	return cell_from_pointer(varlena);
}

int
filter_regex(const KernelCall *call)
{
	bool differs = call->variant & LIKE_DIFFERS;
	char varlena[sizeof(uint32_t) + MAX_PATTERN_BYTES];
	KernelCall like = *call;
	Literal literal = {0};
	bool is_all;
	Cell pattern;
	int nundone;

	if (!call->args[1].is_scalar || text_is_toasted(call->args[1].cells[0]) ||
		!find_literal(text_of(call->args[1].cells), &literal, &is_all))
		return leave_all_undone(call);
	pattern = pattern_around(&literal, varlena);
	like.args[1].cells = &pattern;
	nundone = match_like(&like);
	if (is_all && !(call->variant & LIKE_FOLDS_CASE))
		return nundone;

	for (int k = 0; k < nundone; k++)
		call->flags[call->undone[k]] = !differs;
	nundone = 0;
	for (int i = 0; i < call->count; i++)
	{
		call->undone[nundone] = (RowId) i;
		nundone += i == 0 || call->flags[i] != differs;
	}
	return nundone;
}
