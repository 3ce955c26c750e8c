/*
 * test_strings.c
 *	  Comparison, LIKE, lengths and parts of strings.
 */
#include "check_call.h"
#include "kernel/compare.h"
#include "kernel/like.h"
#include "kernel/substring.h"
#include "kernel/text.h"

#define POOL_SIZE 400
#define MAX_PIECES 90

/* Each varlena is an allocation of its own, so that a sanitizer guards its end. */
typedef struct Pool
{
	char *varlenas[POOL_SIZE];
} Pool;

static Pool strings;
static Pool padded_words;
static Pool patterns;

static char *
make_varlena(const char *bytes, size_t length)
{
	size_t header_size = length < 127 && random_chance(70) ? 1 : 4;
	size_t header = header_size == 1 ? (length + 1) << 1 | 1 : (length + 4) << 2;
	char *varlena = malloc(header_size + length);

	memcpy(varlena, &header, header_size);
	memcpy(varlena + header_size, bytes, length);
	return varlena;
}

static void
fill_pool(Pool *pool, const char *const *pieces, int npieces, int max_length)
{
	for (int i = 0; i < POOL_SIZE; i++)
	{
		char bytes[4 * MAX_PIECES + 1];
		char *end = bytes;

		for (int n = (int) random_below(i % 2 ? max_length : 6); n > 0; n--)
			end = stpcpy(end, pieces[random_below(npieces)]);
		pool->varlenas[i] = make_varlena(bytes, end - bytes);
	}
}

static Cell
any_string(uint64_t mood)
{
	static const char toast_pointer[18] = {1, 18};

	if (mood % 4 == 0 && random_chance(5))
		return text_cell(toast_pointer);
	return text_cell(strings.varlenas[random_below(mood % 3 ? POOL_SIZE : 8)]);
}

/* A few words, with any number of blanks after them. */
static Cell
any_padded_word(uint64_t mood)
{
	return text_cell(RANDOM_OF(padded_words.varlenas));
}

static void
fill_padded_words(void)
{
	static const char *const words[] = {"",
										"R",
										"AIR",
										"REG AIR",
										"AIR    X",
										"AIR                 X",
										"DELIVER IN PERSON",
										"DELIVER ON PERSON"};

	for (int i = 0; i < POOL_SIZE; i++)
	{
		char bytes[MAX_PIECES];

		snprintf(bytes, sizeof(bytes), "%-*s", (int) random_below(i % 2 ? 20 : 80),
				 RANDOM_OF(words));
		padded_words.varlenas[i] = make_varlena(bytes, strlen(bytes));
	}
}

static Cell
any_pattern(uint64_t mood)
{
	return text_cell(RANDOM_OF(patterns.varlenas));
}

static Cell
any_position(uint64_t mood)
{
	return random_chance(90) ? (Cell) random_below(16) - 3 : random_integer(32);
}

static Text
rest(Text text, uint32_t skipped)
{
	return (Text){text.bytes + skipped, text.length - skipped};
}

static Duty
compared(const Cell *args, bool padded, int comparison, Cell *result)
{
	Text texts[2];
	int order;

	for (int n = 0; n < 2; n++)
	{
		if (text_is_toasted(args[n]))
			return MUST_LEAVE;
		texts[n] = text_of(&args[n]);
		while (padded && texts[n].length > 0 &&
			   texts[n].bytes[texts[n].length - 1] == ' ')
			texts[n].length--;
	}
	order = memcmp(texts[0].bytes, texts[1].bytes,
				   texts[texts[1].length < texts[0].length].length);
	if (order == 0)
		order = (int) texts[0].length - (int) texts[1].length;
	*result = (comparison & (order < 0 ? CMP_LT : order > 0 ? CMP_GT : CMP_EQ)) != 0;
	return MUST_COMPUTE;
}

static Duty
texts(const Cell *args, int comparison, Cell *result)
{
	/* A toasted string is too long to equal an inline one. */
	if ((comparison == CMP_EQ || comparison == CMP_NE) &&
		cell_is_inline(args[0] | args[1]) &&
		(text_is_toasted(args[0]) || text_is_toasted(args[1])))
	{
		*result = comparison == CMP_NE;
		return MAY_LEAVE;
	}
	return compared(args, false, comparison, result);
}

static Duty
padded_texts(const Cell *args, int comparison, Cell *result)
{
	return compared(args, true, comparison, result);
}

/* reached[n]: the pattern so far can match the first n bytes. */
static bool
is_like(Text text, Text pattern)
{
	bool reached[4 * MAX_PIECES + 1] = {true};

	for (uint32_t at = 0; at < pattern.length; at++)
	{
		if (pattern.bytes[at] == '%')
		{
			for (uint32_t n = 1; n <= text.length; n++)
				reached[n] |= reached[n - 1];
			continue;
		}
		at += pattern.bytes[at] == '\\';
		for (uint32_t n = text.length; n > 0; n--)
			reached[n] = reached[n - 1] && text.bytes[n - 1] == pattern.bytes[at];
		reached[0] = false;
	}
	return reached[text.length];
}

static Duty
like(const Cell *args, int sense, Cell *result)
{
	if (text_is_toasted(args[0]))
		return MUST_LEAVE;
	*result = is_like(text_of(&args[0]), text_of(&args[1])) == (sense == LIKE_MATCHES);
	return MUST_COMPUTE;
}

static uint32_t
first_character_bytes(Text text, Encoding encoding)
{
	uint8_t lead = (uint8_t) text.bytes[0];

	return encoding == ENCODING_BYTES
			   ? 1
			   : 1 + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0);
}

static Duty
length(const Cell *args, int encoding, Cell *result)
{
	if (text_is_toasted(args[0]))
		return MUST_LEAVE;
	for (Text text = text_of(args); text.length > 0; ++*result)
		text = rest(text, first_character_bytes(text, encoding));
	return MUST_COMPUTE;
}

static Duty
middle(const Cell *args, int encoding, Cell *result)
{
	Text part = {"", 0};
	Cell position = 1;

	if (text_is_toasted(args[0]) || args[2] < 0)
		return MUST_LEAVE;
	for (Text text = text_of(args); text.length > 0; position++)
	{
		uint32_t size = first_character_bytes(text, encoding);

		if (position >= args[1] && position < args[1] + args[2])
			part =
				(Text){part.length > 0 ? part.bytes : text.bytes, part.length + size};
		text = rest(text, size);
	}
	*result = part.length <= TEXT_INLINE_MAX ? text_inline(part) : args[0];
	return part.length <= TEXT_INLINE_MAX || part.length == text_of(args).length
			   ? MUST_COMPUTE
			   : MUST_LEAVE;
}

int
main(void)
{
	static const char *const letters[] = {"a", "a", "a", "b", "b", " ",
										  " ", "%", "é", "€", "😀"};
	static const char *const symbols[] = {"%", "%", "%",  "%", "a",
										  "a", "b", "ab", "é", "\\%"};
	const Subject matcher = {NAMED(match_like), like, {any_string, any_pattern}, true};

	fill_pool(&strings, letters, lengthof(letters), MAX_PIECES);
	fill_padded_words();
	fill_pool(&patterns, symbols, lengthof(symbols), 14);

	for (int comparison = CMP_LT; comparison <= CMP_GE; comparison++)
	{
		check_kernel(
			(Subject){NAMED(compare_texts), texts, {any_string, any_string}, true},
			comparison);
		check_kernel((Subject){NAMED(compare_padded_texts),
							   padded_texts,
							   {any_string, any_string},
							   true},
					 comparison);
		check_kernel((Subject){NAMED(compare_padded_texts),
							   padded_texts,
							   {any_padded_word, any_padded_word},
							   true},
					 comparison);
	}
	for (int round = 0; round < 40; round++)
		check_shape(&matcher, round % 2 ? LIKE_MATCHES : LIKE_DIFFERS, 1 << 1);
	for (int encoding = ENCODING_BYTES; encoding <= ENCODING_UTF8; encoding++)
	{
		check_kernel((Subject){NAMED(count_characters), length, {any_string}},
					 encoding);
		check_kernel((Subject){NAMED(take_middle),
							   middle,
							   {any_string, any_position, any_position}},
					 encoding);
	}
	return check_summary();
}
