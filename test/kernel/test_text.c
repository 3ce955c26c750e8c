/*
 * test_text.c
 *	  Strings as cells, for every length around the inline and word boundaries.
 *
 * Strings are allocated to the byte, so a sanitizer sees a read past the end.
 */
#include "check.h"

#include "kernel/hash.h"
#include "kernel/text.h"

#define MAX_LENGTH 70

static char *
make_varlena(const char *bytes, uint32_t length, uint32_t header_size)
{
	char *varlena = malloc(header_size + length);
	uint32_t header = header_size == 1 ? (length + 1) << 1 | 1 : (length + 4) << 2;

	memcpy(varlena, &header, header_size);
	memcpy(varlena + header_size, bytes, length);
	return varlena;
}

static void
check_string(const char *bytes, uint32_t length)
{
	char *packed = make_varlena(bytes, length, 1);
	char *unpacked = make_varlena(bytes, length, 4);
	Cell cells[] = {text_cell(packed), text_cell(unpacked)};
	Text original = {bytes, length};
	char *tuple = memset(malloc(7 + 1 + length), 0xFF, 7);

	memcpy(tuple + 7, packed, 1 + length);
	CHECK(text_cell_in_tuple(tuple + 7) == text_cell(tuple + 7));
	free(tuple);

	for (int i = 0; i < lengthof(cells); i++)
	{
		Text text = text_of(&cells[i]);

		CHECK(!text_is_toasted(cells[i]));
		CHECK(cell_is_inline(cells[i]) == (length <= TEXT_INLINE_MAX));
		CHECK(text.length == length && memcmp(text.bytes, bytes, length) == 0);
		CHECK(text_equal(text, original));
		CHECK(hash_text(text) == hash_text(original));
	}
	CHECK((cells[0] == cells[1]) == (length <= TEXT_INLINE_MAX));
	CHECK(!text_equal(original, (Text){bytes, length + 1}));

	for (uint32_t at = 1; at <= length; at++)
	{
		packed[at] ^= (char) 0x80;
		CHECK_THAT(!text_equal(varlena_text(packed), original), "byte %u of %u", at,
				   length);
		packed[at] ^= (char) 0x80;
	}
	free(packed);
	free(unpacked);
}

static void
check_trim(uint32_t length, uint32_t blanks)
{
	char *bytes = malloc(length + blanks);

	/* Blanks inside the string stay. */
	memset(bytes, ' ', length + blanks);
	if (length > 0)
		bytes[length - 1] = random_chance(50) ? '!' : (char) 0xA0;
	CHECK_THAT(text_trim((Text){bytes, length + blanks}).length == length,
			   "%u bytes and %u blanks", length, blanks);
	free(bytes);
}

static void
test_toasted(void)
{
	static const char out_of_line[18] = {1, 18};
	static const char compressed[10] = {10 << 2 | 2};

	CHECK(text_is_toasted(text_cell(out_of_line)));
	CHECK(text_is_toasted(text_cell(compressed)));
	CHECK(cell_pointer(text_cell(compressed)) == compressed);
}

int
main(void)
{
	char bytes[MAX_LENGTH + 1];

	for (int i = 0; i <= MAX_LENGTH; i++)
		bytes[i] = (char) random_word();
	for (uint32_t length = 0; length <= MAX_LENGTH; length++)
	{
		check_string(bytes, length);
		for (uint32_t blanks = 0; blanks <= 25; blanks++)
			check_trim(length, blanks);
	}
	test_toasted();
	return check_summary();
}
