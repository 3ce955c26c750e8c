/*
 * jsonb.c
 *	  Looking into jsonb values where they lie.
 *
 * In a tuple a short jsonb is not aligned, so PostgreSQL copies it for every operator.
 * We read it with unaligned loads.  Its form is fixed by pg_upgrade's promise: a
 * container is a header with its kind and count, an entry for each child, and the
 * children's data.  An entry has the child's type and its length, or now and then its
 * end.  An object's children are its keys, ordered by length and then by bytes,
 * followed by their values.  A scalar at the top is wrapped in an array with a flag.
 */
#include "kernel/jsonb.h"

#include "kernel/arena.h"
#include "kernel/decimal.h"
#include "kernel/number_text.h"

#define WORD_SIZE 4

#define COUNT_MASK 0x0FFFFFFFU
#define IS_WRAPPED_SCALAR 0x10000000U
#define IS_OBJECT 0x20000000U
#define IS_ARRAY 0x40000000U

#define LENGTH_MASK 0x0FFFFFFFU
#define TYPE_SHIFT 28
#define TYPE_MASK 7
#define HAS_END 0x80000000U

/* More keys than this are narrowed down by halves. */
#define MAX_SCANNED_KEYS 16

/* Deeper objects are left undone, which bounds the stack. */
#define MAX_DEPTH 8

/*
 * Where the elements of a text[] of one dimension without NULLs start, after its
 * header.
 */
#define ARRAY_DATA_OFFSET 20

typedef enum JsonType
{
	JSON_STRING,
	JSON_NUMBER,
	JSON_FALSE,
	JSON_TRUE,
	JSON_NULL,
	JSON_CONTAINER,
	JSON_ABSENT,
} JsonType;

typedef struct JsonValue
{
	JsonType type;
	Text data;
} JsonValue;

/* Goes through the children of a container. */
typedef struct Cursor
{
	const char *entry;
	const char *data;
	uint32_t offset;
	uint32_t count; /* of elements or pairs */
} Cursor;

static inline uint32_t
load_word(const char *at)
{
	return (uint32_t) cell_load(at, WORD_SIZE);
}

static inline bool
is_kind(JsonValue value, uint32_t flag)
{
	return value.type == JSON_CONTAINER && (load_word(value.data.bytes) & flag) != 0;
}

static inline Cursor
open_container(JsonValue container)
{
	uint32_t count = load_word(container.data.bytes) & COUNT_MASK;
	const char *entries = container.data.bytes + WORD_SIZE;

	return (Cursor){entries,
					entries + (size_t) count * (is_kind(container, IS_OBJECT) ? 2 : 1) *
								  WORD_SIZE,
					0, count};
}

static inline JsonValue
next_child(Cursor *cursor)
{
	uint32_t entry = load_word(cursor->entry);
	JsonType type = entry >> TYPE_SHIFT & TYPE_MASK;
	uint32_t start = cursor->offset;

	cursor->entry += WORD_SIZE;
	cursor->offset = (entry & LENGTH_MASK) + (entry & HAS_END ? 0 : start);
	if (type == JSON_NUMBER || type == JSON_CONTAINER)
		start = (start + WORD_SIZE - 1) & ~(WORD_SIZE - 1U);
	return (JsonValue){type, {cursor->data + start, cursor->offset - start}};
}

/* Lengths are added up backwards, only as far as the nearest entry that has an end. */
static inline void
skip_children(Cursor *cursor, uint32_t count)
{
	uint32_t entry = 0;
	uint32_t sum = 0;

	for (size_t left = count; left > 0 && !(entry & HAS_END); left--)
	{
		entry = load_word(cursor->entry + (left - 1) * WORD_SIZE);
		sum += entry & LENGTH_MASK;
	}
	cursor->entry += (size_t) count * WORD_SIZE;
	cursor->offset = sum + (entry & HAS_END ? 0 : cursor->offset);
}

/*
 * Skip keys that come before this one.  Returns how many of the next it may be among.
 */
static uint32_t
approach_key(Cursor *cursor, Text key)
{
	uint32_t count = cursor->count;

	while (count > MAX_SCANNED_KEYS)
	{
		Cursor middle = *cursor;
		Cursor after;
		Text candidate;

		skip_children(&middle, count / 2);
		after = middle;
		candidate = next_child(&after).data;
		if (candidate.length != key.length
				? candidate.length > key.length
				: memcmp(candidate.bytes, key.bytes, key.length) > 0)
			count /= 2;
		else
		{
			*cursor = middle;
			count -= count / 2;
		}
	}
	return count;
}

static inline JsonValue
find_field(JsonValue object, Text key)
{
	Cursor cursor = is_kind(object, IS_OBJECT) ? open_container(object) : (Cursor){0};
	uint32_t count =
		cursor.count > MAX_SCANNED_KEYS ? approach_key(&cursor, key) : cursor.count;

	for (uint32_t i = 0; i < count; i++)
	{
		Text candidate = next_child(&cursor).data;

		if (candidate.length > key.length)
			break;
		if (text_equal(candidate, key))
		{
			skip_children(&cursor, cursor.count - 1);
			return next_child(&cursor);
		}
	}
	return (JsonValue){JSON_ABSENT};
}

static inline bool
load_root(const KernelCall *call, int number, int i, JsonValue *root)
{
	const char *varlena = cell_pointer(argument_at(call, number, i));

	if (varlena_is_toasted(varlena))
		return false;
	*root = (JsonValue){JSON_CONTAINER, varlena_text(varlena)};
	return true;
}

static inline bool
make_text(Arena *arena, JsonValue value, Cell *result)
{
	char digits[DECIMAL_TEXT_SIZE];
	Cell number;

	switch (value.type)
	{
		case JSON_STRING:
			return text_make(arena, value.data, result);
		case JSON_NUMBER:
			number = decimal_cell(value.data.bytes);
			return cell_is_inline(number) &&
				   text_make(arena, format_decimal(number, digits), result);
		case JSON_FALSE:
			return text_make(arena, (Text){"false", strlen("false")}, result);
		case JSON_TRUE:
			return text_make(arena, (Text){"true", strlen("true")}, result);
		default:
			return false;
	}
}

static inline bool
make_jsonb(Arena *arena, JsonValue value, Cell *result)
{
	uint32_t wrapping[] = {IS_ARRAY | IS_WRAPPED_SCALAR | 1,
						   HAS_END | (uint32_t) value.type << TYPE_SHIFT |
							   value.data.length};
	size_t lead = value.type == JSON_CONTAINER ? 0 : sizeof(wrapping);
	char *to = arena_take_varlena(arena, lead + value.data.length, result);

	if (to == NULL)
		return false;
	memcpy(to, wrapping, lead);
	memcpy(to + lead, value.data.bytes, value.data.length);
	return true;
}

static inline bool
set_result(const KernelCall *call, int i, JsonValue value)
{
	if (value.type == JSON_ABSENT ||
		(value.type == JSON_NULL && call->variant == AS_TEXT))
		return call->nulls[i] = true;
	return call->variant == AS_TEXT ? make_text(call->arena, value, &call->results[i])
									: make_jsonb(call->arena, value, &call->results[i]);
}

static inline bool
field_row(const KernelCall *call, int i, const void *unused)
{
	Cell key = argument_at(call, 1, i);
	JsonValue root;

	return load_root(call, 0, i, &root) && !text_is_toasted(key) &&
		   set_result(call, i, find_field(root, text_of(&key)));
}

int
jsonb_take_field(const KernelCall *call)
{
	return map_rows(call, field_row, NULL);
}

/* As in PostgreSQL, a wrapped scalar is its own first element. */
static inline bool
element_row(const KernelCall *call, int i, const void *unused)
{
	Cell number = argument_at(call, 1, i);
	JsonValue root;
	Cursor cursor;

	if (!load_root(call, 0, i, &root))
		return false;
	cursor = open_container(root);
	if (number < 0)
		number += cursor.count;
	if (!is_kind(root, IS_ARRAY) || number < 0 || number >= cursor.count)
		return set_result(call, i, (JsonValue){JSON_ABSENT});
	skip_children(&cursor, (uint32_t) number);
	return set_result(call, i, next_child(&cursor));
}

int
jsonb_take_element(const KernelCall *call)
{
	return map_rows(call, element_row, NULL);
}

typedef struct KeyPath
{
	uint32_t length;
	Text keys[MAX_DEPTH];
} KeyPath;

/* A step into an array, whose key would have to be read as a number, is left undone. */
static inline bool
path_row(const KernelCall *call, int i, const void *context)
{
	const KeyPath *path = context;
	JsonValue value;

	if (!load_root(call, 0, i, &value))
		return false;
	for (uint32_t step = 0; step < path->length; step++)
	{
		if (is_kind(value, IS_ARRAY))
			return false;
		value = find_field(value, path->keys[step]);
	}
	return set_result(call, i, value);
}

/*
 * An array has its dimensions, the offset of its data if it has NULLs, a type and
 * bounds.
 */
static bool
read_path(const char *varlena, KeyPath *path)
{
	const char *array =
		varlena_is_toasted(varlena) ? NULL : varlena_text(varlena).bytes;
	size_t offset = ARRAY_DATA_OFFSET;

	if (array == NULL || load_word(array) != 1 || load_word(array + WORD_SIZE) != 0)
		return false;
	path->length = load_word(array + 3 * WORD_SIZE);
	if (path->length == 0 || path->length > MAX_DEPTH)
		return false;
	for (uint32_t step = 0; step < path->length; step++)
	{
		Text key = path->keys[step] = varlena_text(array + offset);

		offset = (key.bytes + key.length - array + WORD_SIZE - 1) &
				 ~(size_t) (WORD_SIZE - 1);
	}
	return true;
}

int
jsonb_follow_path(const KernelCall *call)
{
	KeyPath path;

	return call->args[1].is_scalar &&
				   read_path(cell_pointer(call->args[1].cells[0]), &path)
			   ? map_rows(call, path_row, &path)
			   : leave_all_undone(call);
}

static inline bool
key_row(const KernelCall *call, int i, const void *unused)
{
	Cell key = argument_at(call, 1, i);
	bool is_found = false;
	JsonValue root;
	Cursor cursor;

	if (!load_root(call, 0, i, &root) || text_is_toasted(key))
		return false;
	if (is_kind(root, IS_OBJECT))
	{
		call->flags[i] = find_field(root, text_of(&key)).type != JSON_ABSENT;
		return true;
	}
	cursor = open_container(root);
	for (uint32_t child = 0; child < cursor.count && !is_found; child++)
	{
		JsonValue value = next_child(&cursor);

		is_found = value.type == JSON_STRING && text_equal(value.data, text_of(&key));
	}
	call->flags[i] = is_found;
	return true;
}

int
jsonb_test_key(const KernelCall *call)
{
	return map_rows(call, key_row, NULL);
}

typedef enum Answer
{
	NO,
	YES,
	UNDECIDED,
} Answer;

static Answer
scalars_are_equal(JsonValue a, JsonValue b)
{
	Cell x;
	Cell y;

	if (a.type != b.type || a.type != JSON_NUMBER)
		return a.type == b.type && text_equal(a.data, b.data) ? YES : NO;
	x = decimal_cell(a.data.bytes);
	y = decimal_cell(b.data.bytes);
	if (!cell_is_inline(x & y))
		return UNDECIDED;
	return decimal_canonical(x) == decimal_canonical(y) ? YES : NO;
}

static Answer
array_has_scalar(JsonValue array, JsonValue scalar)
{
	Cursor cursor = open_container(array);
	Answer answer = NO;

	for (uint32_t i = 0; i < cursor.count && answer == NO; i++)
		answer = scalars_are_equal(next_child(&cursor), scalar);
	return answer;
}

static Answer
contains(JsonValue whole, JsonValue part, int depth)
{
	bool is_object = is_kind(part, IS_OBJECT);
	Answer answer = YES;
	Cursor keys;
	Cursor values;

	if (part.type != JSON_CONTAINER)
		return scalars_are_equal(whole, part);
	if (!is_kind(whole, is_object ? IS_OBJECT : IS_ARRAY) ||
		(is_kind(whole, IS_WRAPPED_SCALAR) && !is_kind(part, IS_WRAPPED_SCALAR)))
		return NO;
	if (depth == MAX_DEPTH)
		return UNDECIDED;

	keys = values = open_container(part);
	skip_children(&values, is_object ? keys.count : 0);
	for (uint32_t i = 0; i < keys.count && answer == YES; i++)
	{
		JsonValue value = next_child(&values);

		if (is_object)
			answer =
				contains(find_field(whole, next_child(&keys).data), value, depth + 1);
		else
			answer = value.type == JSON_CONTAINER ? UNDECIDED
												  : array_has_scalar(whole, value);
	}
	return answer;
}

static inline bool
containment_row(const KernelCall *call, int i, const void *unused)
{
	JsonValue whole;
	JsonValue part;
	Answer answer = load_root(call, 0, i, &whole) && load_root(call, 1, i, &part)
						? contains(whole, part, 0)
						: UNDECIDED;

	call->flags[i] = answer == YES;
	return answer != UNDECIDED;
}

int
jsonb_test_containment(const KernelCall *call)
{
	return map_rows(call, containment_row, NULL);
}
