/*
 * like.c
 *	  LIKE and ILIKE, for UTF-8 and for single-byte encodings.
 *
 * The pattern is cut at each "%" into literal segments.  The first must start the
 * string and the last must end it; each of the others is taken at its first occurrence
 * after the one before, which never spoils a match.  Bytes can be compared because no
 * UTF-8 character occurs inside or across others.
 *
 * A "_" cuts the pattern as "%" does.  The few strings that match that looser pattern
 * are then matched with the real one, character by character.
 */
#include "kernel/like.h"

#include "kernel/intrinsics.h"
#include "kernel/letter_case.h"

#define MAX_FOLDED_BYTES 2048
#define MAX_SEGMENTS 16

typedef struct Pattern
{
	int nsegments; /* the first and the last may be empty */
	Text segments[MAX_SEGMENTS];
	char literals[MAX_PATTERN_BYTES];
	Text source;
	bool is_loosened;
} Pattern;

/* Where a needle first occurs, or NULL.  It is not empty, nor longer than the text. */
typedef const char *(*Search)(Text text, Text needle);

static bool
parse_pattern(Text source, Pattern *pattern)
{
	Text *segment = pattern->segments;
	char *next = pattern->literals;

	pattern->source = source;
	pattern->is_loosened = false;
	*segment = (Text){next, 0};
	for (uint32_t at = 0; at < source.length; at++)
	{
		char byte = source.bytes[at];

		if (byte == '\\' && ++at == source.length)
			return false;
		pattern->is_loosened |= byte == '_';
		if (byte != '%' && byte != '_')
		{
			*next++ = source.bytes[at];
			segment->length++;
		}
		else if (segment == pattern->segments || segment->length > 0)
		{
			if (++segment == pattern->segments + MAX_SEGMENTS)
				return false;
			*segment = (Text){next, 0};
		}
	}
	pattern->nsegments = (int) (segment - pattern->segments) + 1;
	return true;
}

static inline bool
occurs_at(const char *bytes, Text needle)
{
	return text_equal((Text){bytes, needle.length}, needle);
}

static inline const char *
search_scalar(Text text, Text needle)
{
	const char *end = text.bytes + text.length - needle.length + 1;

	for (const char *at = text.bytes; (at = memchr(at, needle.bytes[0], end - at));
		 at++)
	{
		if (occurs_at(at, needle))
			return at;
	}
	return NULL;
}

ALWAYS_INLINE bool
matches(Text text, const Pattern *pattern, Search search)
{
	int last = pattern->nsegments - 1;
	Text prefix = pattern->segments[0];
	Text suffix = pattern->segments[last];

	if (last == 0)
		return text_equal(text, prefix);
	if (text.length < prefix.length + suffix.length ||
		(prefix.length > 0 && !occurs_at(text.bytes, prefix)) ||
		(suffix.length > 0 &&
		 !occurs_at(text.bytes + text.length - suffix.length, suffix)))
		return false;

	text.bytes += prefix.length;
	text.length -= prefix.length + suffix.length;
	for (int n = 1; n < last; n++)
	{
		Text needle = pattern->segments[n];
		const char *found = needle.length <= text.length ? search(text, needle) : NULL;

		if (found == NULL)
			return false;
		text.length -= (uint32_t) (found - text.bytes) + needle.length;
		text.bytes = found + needle.length;
	}
	return true;
}

static inline uint32_t
next_character(Text text, uint32_t at, bool is_utf8)
{
	do
		at++;
	while (is_utf8 && at < text.length && (text.bytes[at] & 0xC0) == 0x80);
	return at;
}

/* After a mismatch the last "%" takes one more character; no earlier one need. */
static bool
matches_exactly(Text text, Text pattern, bool is_utf8)
{
	uint32_t at = 0;
	uint32_t next = 0;	 /* in the pattern */
	uint32_t resume = 0; /* likewise, after the last "%"; 0 if there was none */
	uint32_t taken = 0;	 /* where that ends in the text */

	while (at < text.length)
	{
		bool is_left = next < pattern.length;
		uint32_t literal = next + (is_left && pattern.bytes[next] == '\\');

		if (is_left && pattern.bytes[next] == '%')
		{
			resume = ++next;
			taken = at;
			if (next == pattern.length)
				return true;
		}
		else if (is_left && pattern.bytes[next] == '_')
		{
			at = next_character(text, at, is_utf8);
			next++;
		}
		else if (is_left && pattern.bytes[literal] == text.bytes[at])
		{
			at++;
			next = literal + 1;
		}
		else if (resume == 0)
			return false;
		else
		{
			at = taken = next_character(text, taken, is_utf8);
			next = resume;
		}
	}
	while (next < pattern.length && pattern.bytes[next] == '%')
		next++;
	return next == pattern.length;
}

static inline bool
fold_text(Text *text, char *room)
{
	bool is_ascii = copy_in_case(*text, CASE_LOWER, room);

	text->bytes = room;
	return is_ascii;
}

ALWAYS_INLINE int
match_all(const KernelCall *call, const Pattern *pattern, Search search)
{
	const Cell *cells = call->args[0].cells;
	int variant = call->variant;
	char folded[MAX_FOLDED_BYTES];
	int nundone = 0;

	for (int i = 0; i < call->count; i++)
	{
		bool is_plain = !text_is_toasted(cells[i]);
		Text text = is_plain ? text_of(&cells[i]) : (Text){0};

		if (!is_plain ||
			((variant & LIKE_FOLDS_CASE) &&
			 (text.length > MAX_FOLDED_BYTES || !fold_text(&text, folded))))
			call->undone[nundone++] = (RowId) i;
		else
			call->flags[i] =
				(matches(text, pattern, search) &&
				 (!pattern->is_loosened ||
				  matches_exactly(text, pattern->source, variant & LIKE_IN_UTF8))) !=
				(variant & LIKE_DIFFERS);
	}
	return nundone;
}

#ifdef HAVE_X86_SIMD
/* A bit for each of "width" bytes, set where it is the one wanted. */
TARGET_AVX2 ALWAYS_INLINE uint32_t
equal_bytes(const char *bytes, char wanted, uint32_t width)
{
	if (width == 32)
		return (uint32_t) _mm256_movemask_epi8(_mm256_cmpeq_epi8(
			_mm256_loadu_si256((const void *) bytes), _mm256_set1_epi8(wanted)));
	return (uint32_t) _mm_movemask_epi8(
			   _mm_cmpeq_epi8(width == 16 ? _mm_loadu_si128((const void *) bytes)
										  : _mm_loadl_epi64((const void *) bytes),
							  _mm_set1_epi8(wanted))) &
		   ((1U << width) - 1);
}

/*
 * Try the places where both the needle's first and its last byte fit, a stride of
 * them at a time.  The last stride overlaps, so nothing past the text is read.
 */
TARGET_AVX2 ALWAYS_INLINE const char *
search_strides(Text text, Text needle, uint32_t width)
{
	uint32_t tail = needle.length - 1;
	const char *last = text.bytes + text.length - tail - width;

	for (const char *at = text.bytes;; at = last - at > width ? at + width : last)
	{
		uint32_t places = equal_bytes(at, needle.bytes[0], width) &
						  equal_bytes(at + tail, needle.bytes[tail], width);

		for (; places != 0; places &= places - 1)
		{
			if (occurs_at(at + __builtin_ctz(places), needle))
				return at + __builtin_ctz(places);
		}
		if (at == last)
			return NULL;
	}
}

TARGET_AVX2 static inline const char *
search_avx2(Text text, Text needle)
{
	uint32_t nplaces = text.length - needle.length + 1;

	if (nplaces >= 32)
		return search_strides(text, needle, 32);
	if (nplaces >= 16)
		return search_strides(text, needle, 16);
	if (nplaces >= 8)
		return search_strides(text, needle, 8);
	return search_scalar(text, needle);
}

TARGET_AVX2 static int
match_all_avx2(const KernelCall *call, const Pattern *pattern)
{
	return match_all(call, pattern, search_avx2);
}
#endif

int
match_like(const KernelCall *call)
{
	Operand source = call->args[1];
	char folded[MAX_PATTERN_BYTES];
	Pattern pattern;
	Text text;

	if (!source.is_scalar || text_is_toasted(source.cells[0]))
		return leave_all_undone(call);
	text = text_of(source.cells);
	if (text.length > MAX_PATTERN_BYTES ||
		((call->variant & LIKE_FOLDS_CASE) && !fold_text(&text, folded)) ||
		!parse_pattern(text, &pattern))
		return leave_all_undone(call);
#ifdef HAVE_X86_SIMD
	if (simd_level >= SIMD_AVX2)
		return match_all_avx2(call, &pattern);
#endif
	return match_all(call, &pattern, search_scalar);
}

const char *
find_substring(Text text, Text needle)
{
	if (needle.length == 0 || needle.length > text.length)
		return needle.length == 0 ? text.bytes : NULL;
#ifdef HAVE_X86_SIMD
	if (simd_level >= SIMD_AVX2)
		return search_avx2(text, needle);
#endif
	return search_scalar(text, needle);
}
