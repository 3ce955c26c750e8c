/*
 * subscript.c
 *	  One element of an array: array[index].
 *
 * PostgreSQL copies an array that has a one-byte header, as small ones in a table
 * do, before it reads it.  This reads a plain array without NULLs where it lies,
 * perhaps unaligned, and copies at most the element.
 */
#include "postgres.h"

#include "access/tupmacs.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "expr/step.h"

typedef struct SubscriptStep
{
	VecExpr base;
	VecExpr *array;
	VecExpr *index;
	char alignment; /* of an element */
} SubscriptStep;

/* What follows the varlena header in an array of one dimension. */
typedef struct ListHeader
{
	int32 ndim;
	int32 dataoffset; /* 0 unless there is a bitmap of NULLs */
	Oid elemtype;
	int32 length;
	int32 lower_bound;
} ListHeader;

/* An unaligned value that is not inline is copied, for those who will read it. */
static Cell
element_cell(SubscriptStep *step, const char *element, Size size)
{
	ValueType type = step->base.type;

	if (type.form == FORM_WORD)
		return cell_load(element, type.length);
	if (type.form == FORM_TEXT && size <= VARHDRSZ + TEXT_INLINE_MAX)
		return text_cell(element);
	if (att_align_nominal((uintptr_t) element, step->alignment) != (uintptr_t) element)
		element =
			memcpy(MemoryContextAlloc(step->base.context->values, size), element, size);
	return cell_from_datum(type, PointerGetDatum(element));
}

/* Elements of variable length always have four-byte headers. */
static inline Size
element_size(ValueType type, const char *element)
{
	return type.length > 0 ? (Size) type.length
						   : VARHDRSZ + varlena_text(element).length;
}

/* Returns false if the array is not of the simple kind. */
static bool
read_in_place(SubscriptStep *step, const char *array, int64 index, Cell *cell,
			  bool *is_null)
{
	ValueType type = step->base.type;
	ListHeader header;
	Text body;
	const char *element;

	if (varlena_is_toasted(array))
		return false;
	body = varlena_text(array);
	if (body.length < sizeof(header))
		return false;
	memcpy(&header, body.bytes, sizeof(header));
	if (header.ndim != 1 || header.dataoffset != 0)
		return false;

	index -= header.lower_bound;
	*is_null = index < 0 || index >= header.length;
	if (*is_null)
		return true;

	element = body.bytes + ARR_OVERHEAD_NONULLS(1) - VARHDRSZ;
	if (type.length > 0)
		element += index * att_align_nominal(type.length, step->alignment);
	for (; type.length < 0 && index > 0; index--)
		element += att_align_nominal(element_size(type, element), step->alignment);
	*cell = element_cell(step, element, element_size(type, element));
	return true;
}

static void
read_by_postgres(SubscriptStep *step, const char *array, int index, Cell *cell,
				 bool *is_null)
{
	ExprContext *econtext = step->base.context->econtext;
	MemoryContext caller = MemoryContextSwitchTo(econtext->ecxt_per_tuple_memory);
	ValueType type = step->base.type;
	Datum element =
		array_get_element(PointerGetDatum(array), 1, &index, -1, type.length,
						  type.form == FORM_WORD, step->alignment, is_null);

	if (!*is_null)
		*cell = step_keep_datum(&step->base, element);
	MemoryContextSwitchTo(caller);
	ResetExprContext(econtext);
	CHECK_FOR_INTERRUPTS();
}

static Vector
eval_subscript(VecExpr *base, Batch *batch, Rows rows, VectorBuffer *out)
{
	SubscriptStep *step = (SubscriptStep *) base;
	VecContext *context = base->context;
	VectorBuffer *array_buffer = buffer_borrow(context->pool);
	VectorBuffer *index_buffer = buffer_borrow(context->pool);
	Vector arrays = vexpr_eval(step->array, batch, rows, array_buffer);
	Vector indexes =
		context->gave_up ? arrays : vexpr_eval(step->index, batch, rows, index_buffer);
	bool any_null = false;

	for (int i = 0; i < rows.count && !context->gave_up; i++)
	{
		const char *array = cell_pointer(arrays.cells[i]);
		int index = (int) indexes.cells[i];

		if (vector_is_null(arrays, i) || vector_is_null(indexes, i))
			out->nulls[i] = true;
		else if (!read_in_place(step, array, index, &out->cells[i], &out->nulls[i]))
			read_by_postgres(step, array, index, &out->cells[i], &out->nulls[i]);
		any_null |= out->nulls[i];
	}
	buffer_return(context->pool, index_buffer);
	buffer_return(context->pool, array_buffer);
	return (Vector){out->cells, any_null ? out->nulls : NULL};
}

/* PostgreSQL skips the index of a null array; we do not, so it must be harmless. */
bool
accepts_subscript(Expr *expr)
{
	SubscriptingRef *ref = castNode(SubscriptingRef, expr);

	return ref->refassgnexpr == NULL && ref->reflowerindexpr == NIL &&
		   list_length(ref->refupperindexpr) == 1 &&
		   get_typsubscript(ref->refcontainertype, NULL) == F_ARRAY_SUBSCRIPT_HANDLER &&
		   get_typlen(ref->refelemtype) >= -1 &&
		   !expr_can_raise((Node *) ref->refupperindexpr);
}

VecExpr *
compile_subscript(Expr *expr, VecContext *context)
{
	SubscriptingRef *ref = castNode(SubscriptingRef, expr);
	SubscriptStep *step;
	int16 length;
	bool by_value;

	if (reads_risky_column((Node *) ref->refupperindexpr, context))
		return compile_for_evaluator(expr, context);

	step = step_create(sizeof(SubscriptStep), expr, context);
	get_typlenbyvalalign(ref->refelemtype, &length, &by_value, &step->alignment);
	step->base.eval = eval_subscript;
	step->array = vexpr_compile(ref->refexpr, context);
	step->index = vexpr_compile(linitial(ref->refupperindexpr), context);
	return &step->base;
}
