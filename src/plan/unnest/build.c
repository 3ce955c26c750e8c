/*
 * build.c
 *	  Making the joins and aggregates of an unnested plan.
 *
 * The rows start as the domain, and are joined with one leaf after another.  The next
 * leaf is the first, in stock's order, that has a key in common with the rows so far.
 * So each table is filtered at once by what the arguments select, as it is in a call.
 *
 * That is another order than stock's, and without its indexes.  So a condition that can
 * raise an error waits until all others have been applied, where it sees no row that
 * stock would not bring to it.  Only where a lone scan is read to its end do we know
 * that stock computes such a condition's operands for all rows, and can use it as a
 * key.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "expr/expr.h"
#include "expr/make_expr.h"
#include "expr/ordering.h"
#include "plan/aggregate/call.h"
#include "plan/core/cost.h"
#include "plan/core/path.h"
#include "plan/join/condition.h"
#include "plan/subquery/plan_tree.h"
#include "plan/unnest/block.h"
#include "rows/range_index.h"
#include "tree/risk.h"

/* A plan, and the flat expressions that its outputs stand for. */
typedef struct Stream
{
	Plan *plan;
	List *columns;
} Stream;

/* A join of a stream with a leaf, while its conjuncts are chosen. */
typedef struct LeafJoin
{
	const Leaf *leaf;
	List *varnos; /* of the stream */
	int leaf_side;
	List *computed; /* operands that stock computes for every row */
	List *own;		/* conjuncts for the leaf's scan */
	List *conjuncts;
} LeafJoin;

typedef struct Binding
{
	Unnesting *unnesting;
	List *columns;
} Binding;

static Node *
bind_columns(Node *node, Binding *binding)
{
	ListCell *cell;

	if (node == NULL)
		return NULL;
	foreach(cell, IsA(node, Const) ? NIL : binding->columns)
	{
		if (equal(lfirst(cell), node))
			return (Node *) column_var(foreach_current_index(cell), (Expr *) node);
	}
	if (IsA(node, Var) || IsA(node, Aggref) || IsA(node, GroupingFunc))
		refuse_unnesting(binding->unnesting, SHAPE_REFUSAL);
	return expression_tree_mutator(node, bind_columns, binding);
}

/* A node of ours over a scan tuple of these columns. */
static Stream
make_node(Unnesting *unnesting, const NodeSpec *spec, List *children, List *columns,
		  List *qual, List *outputs, double nrows)
{
	Binding binding = {unnesting, columns};
	CustomScan *plan =
		make_plan(spec, tlist_of((List *) bind_columns((Node *) outputs, &binding)),
				  (List *) bind_columns((Node *) qual, &binding),
				  (List *) displayed((Node *) columns, unnesting), children);

	plan->custom_exprs = (List *) bind_columns((Node *) plan->custom_exprs, &binding);
	fix_opfuncids((Node *) list_make3(plan->custom_exprs, plan->scan.plan.qual,
									  plan->scan.plan.targetlist));
	return (Stream){finish_node(unnesting, &plan->scan.plan, nrows), outputs};
}

static Stream
domain_stream(Unnesting *unnesting)
{
	OuterRowsSpec *spec = make_spec(NODE_OUTER_ROWS);

	spec->lender = unnesting->request->apply_id;
	return make_node(unnesting, &spec->node, NIL, unnesting->domain, NIL,
					 unnesting->domain, unnesting->request->call->expected_calls);
}

static bool
find_columns(Node *node, List **columns)
{
	if (node == NULL || (!IsA(node, Var) && !IsA(node, Aggref)))
		return expression_tree_walker(node, find_columns, columns);
	*columns = list_append_unique(*columns, node);
	return false;
}

/* The Vars and aggregates that some expressions read. */
static List *
columns_of(List *exprs)
{
	List *columns = NIL;

	find_columns((Node *) exprs, &columns);
	return columns;
}

static int
side_in_join(Node *expr, const void *context)
{
	const LeafJoin *join = context;
	List *varnos = varnos_of(expr);

	if (varnos == NIL)
		return NEITHER_SIDE;
	if (!list_member_int(varnos, join->leaf->varno))
		return 1 - join->leaf_side;
	return list_length(varnos) == 1 ? join->leaf_side : NEITHER_SIDE;
}

/* The equality, if the conjunct can be a key. */
static OpExpr *
key_of(const LeafJoin *join, Node *conjunct, bool *is_null_safe)
{
	JoinSides sides = {side_in_join, join};
	OpExpr *key = as_equality(conjunct, sides);

	*is_null_safe = key == NULL;
	if (key == NULL)
		key = as_null_safe_equality(conjunct, sides);
	return key != NULL &&
				   !expr_can_raise((Node *) list_difference(key->args, join->computed))
			   ? key
			   : NULL;
}

static bool
has_key(const LeafJoin *join)
{
	bool is_null_safe;
	ListCell *cell;

	foreach(cell, join->conjuncts)
	{
		if (key_of(join, lfirst(cell), &is_null_safe) != NULL)
			return true;
	}
	return false;
}

static bool
reads_only(Node *conjunct, List *varnos)
{
	return list_difference_int(varnos_of(conjunct), varnos) == NIL;
}

/* An index holds its expressions for all rows, unless it is partial. */
static void
note_indexed_operands(LeafJoin *join)
{
	ListCell *cell;

	foreach(cell, join->leaf->has_partial_index ? NIL : join->leaf->always_searched)
	{
		if (is_opclause(lfirst(cell)))
			join->computed = lappend(join->computed, get_leftop(lfirst(cell)));
	}
}

/* A scan tests every row against its first conditions. */
static void
note_scanned_operands(LeafJoin *join)
{
	ListCell *cell;

	foreach(cell, join->leaf->conjuncts)
	{
		if (!reads_only(lfirst(cell), list_make1_int(join->leaf->varno)))
		{
			join->computed =
				is_opclause(lfirst(cell)) ? lfirst_node(OpExpr, cell)->args : NIL;
			return;
		}
		join->own = lappend(join->own, lfirst(cell));
	}
}

/* Chooses those of the pending conjuncts that are safe to apply with this leaf. */
static LeafJoin
describe_leaf_join(const QueryBlock *block, const Leaf *leaf, List *varnos,
				   List *pending)
{
	LeafJoin join = {leaf, varnos, PROBE_SIDE};
	List *all = lappend_int(list_copy(varnos), leaf->varno);
	bool is_null_safe;
	ListCell *cell;

	if (leaf->uses_index)
		note_indexed_operands(&join);
	else if (list_length(block->leaves) == 1 && !block->stops_early &&
			 list_length(leaf->scans) <= 1)
		note_scanned_operands(&join);

	foreach(cell, list_difference_ptr(pending, join.own))
	{
		Node *conjunct = lfirst(cell);
		bool is_safe = !expr_can_raise(conjunct);

		if (is_safe && leaf->varno > 0 &&
			reads_only(conjunct, list_make1_int(leaf->varno)))
			join.own = lappend(join.own, conjunct);
		else if (reads_only(conjunct, all) &&
				 (is_safe || key_of(&join, conjunct, &is_null_safe) != NULL))
			join.conjuncts = lappend(join.conjuncts, conjunct);
	}
	return join;
}

static HashJoinSpec *
spec_of_join(const LeafJoin *join, bool only_existence)
{
	HashJoinSpec *spec = make_spec(NODE_HASH_JOIN);
	int stream_side = 1 - join->leaf_side;
	ListCell *cell;

	foreach(cell, join->conjuncts)
	{
		bool is_null_safe;
		OpExpr *key = key_of(join, lfirst(cell), &is_null_safe);

		if (key != NULL)
			add_join_key(&spec->on, key, is_null_safe);
		else
			spec->on.filter = lappend(spec->on.filter, lfirst(cell));
	}
	choose_search(
		&spec->search, spec->on.filter, (JoinSides){side_in_join, join},
		(SearchRules){join->computed, only_existence ? stream_side : NEITHER_SIDE});
	spec->returns_pairs = !only_existence;
	if (only_existence)
		spec->side_rows[stream_side] = SIDE_MATCHED_ROWS;

	/* Stock computes nothing from the arguments if its scan has no row. */
	if (stream_side == BUILD_SIDE && expr_can_raise((Node *) spec->on.keys[BUILD_SIDE]))
		spec->peeks = PEEK_PROBE_ROW;
	return spec;
}

/*
 * The rows of "ORDER BY x DESC LIMIT n" under "x <= argument" are the n nearest to
 * that.
 */
static bool
wants_nearest(const HashJoinSpec *spec, WantedRows wanted)
{
	OpExpr *bound =
		list_length(spec->search.bounds) == 1 ? linitial(spec->search.bounds) : NULL;
	Oid type = wanted.nearest_by ? getBaseType(exprType((Node *) wanted.nearest_by))
								 : InvalidOid;
	Ordering of_bound;
	Ordering of_sort;

	return bound != NULL && IsA(bound, OpExpr) && list_length(spec->on.filter) == 1 &&
		   OidIsValid(type) && equal(lsecond(bound->args), wanted.nearest_by) &&
		   bound->inputcollid == wanted.nearest_collation &&
		   ordering_of(bound, &of_bound) &&
		   ordering_of((OpExpr *) make_opclause(wanted.nearest_order, BOOLOID, false,
												wanted.nearest_by, wanted.nearest_by,
												InvalidOid, wanted.nearest_collation),
					   &of_sort) &&
		   of_bound.left_is_less == of_sort.left_is_less &&
		   of_bound.local_types[1] != TIMESTAMPOID;
}

/* Whether the spec finds no more pairs than an index does that searches by this. */
static bool
searches_by(const LeafJoin *join, const HashJoinSpec *spec, Node *conjunct)
{
	bool is_null_safe;
	OpExpr *inequality = as_inequality(conjunct, (JoinSides){side_in_join, join});
	ListCell *arm;

	if (key_of(join, conjunct, &is_null_safe) != NULL)
		return true;
	if (count_certain_comparisons(&spec->search) < list_length(spec->search.certain))
		return false;
	if (inequality != NULL)
		return list_member(spec->search.bounds, inequality);
	if (!is_orclause(conjunct) ||
		list_length(((BoolExpr *) conjunct)->args) != list_length(spec->search.arms))
		return false;
	foreach(arm, ((BoolExpr *) conjunct)->args)
	{
		if (list_length(make_ands_implicit(lfirst(arm))) !=
			list_length(list_nth(spec->search.arms, foreach_current_index(arm))))
			return false;
	}
	return true;
}

/* Else the join would make far more pairs than stock's calls come to. */
static bool
narrows_like_stock(const QueryBlock *block, const LeafJoin *join,
				   const HashJoinSpec *spec)
{
	ListCell *cell;

	foreach(cell, join->leaf->searched)
	{
		if (side_in_join(lfirst(cell), join) != join->leaf_side &&
			!(list_member(join->conjuncts, lfirst(cell)) &&
			  searches_by(join, spec, lfirst(cell))))
			return false;
	}
	if (spec->on.operators == NIL && count_certain_comparisons(&spec->search) == 0 &&
		(join->leaf->uses_index || list_length(block->leaves) > 1))
		return false;

	/* A call would stop at a range's first rows, or the first to pass a filter. */
	return !block->stops_early || !spec->returns_pairs || spec->search.nearest > 0 ||
		   spec->on.filter == NIL;
}

static bool
searches_beyond_keys(const LeafJoin *join)
{
	bool is_null_safe;
	ListCell *cell;

	foreach(cell, join->leaf->searched)
	{
		if (key_of(join, lfirst(cell), &is_null_safe) == NULL)
			return true;
	}
	return false;
}

/* Beside reading the leaf.  With a search, each chunk of it sees every entry. */
static void
add_price_of_join(Unnesting *unnesting, const HashJoinSpec *spec, const Plan *leaf,
				  int leaf_side)
{
	double nrows = leaf->plan_rows;
	double spilling = nrows * spill_time(leaf->plan_width);
	double nchunks = nrows *
					 (leaf->plan_width + JOIN_ROW_OVERHEAD +
					  (spec->search.certain ? RANGE_BYTES_PER_ROW : 0)) /
					 (double) get_hash_memory_limit();

	if (leaf_side == PROBE_SIDE)
	{
		unnesting->spill_price += spilling;
		return;
	}
	unnesting->price +=
		join_time(nrows, spec->on.keys[BUILD_SIDE], true) +
		search_time(nrows, list_length(spec->search.arms), spec->search.bounds != NIL);
	if (nchunks <= 1)
		return;
	unnesting->price += spilling;
	unnesting->entry_price += spill_time(0) * (spec->search.certain ? 2 * nchunks : 1);
}

static List *
columns_of_leaf(const Leaf *leaf, List *needed)
{
	List *columns = NIL;
	ListCell *cell;

	if (leaf->varno < DOMAIN_VAR)
		return vars_like(leaf->varno, output_of(leaf->plan));
	foreach(cell, columns_of(needed))
	{
		if (IsA(lfirst(cell), Var) &&
			(int) lfirst_node(Var, cell)->varno == leaf->varno)
			columns = lappend(columns, lfirst(cell));
	}
	return columns;
}

/* Before the last join, all expressions still to come are wanted outputs. */
static Stream
join_leaf(Unnesting *unnesting, const QueryBlock *block, Stream stream, LeafJoin join,
		  WantedRows wanted, bool is_last)
{
	List *columns =
		columns_of_leaf(join.leaf, list_concat_copy(join.conjuncts, wanted.outputs));
	Stream leaf = {whole_leaf(unnesting, join.leaf, join.own, columns), columns};
	bool only_existence = wanted.only_existence && is_last;
	double nrows = Max(
		stream.plan->plan_rows,
		Min(stream.plan->plan_rows * join.leaf->plan->plan_rows, leaf.plan->plan_rows));
	HashJoinSpec *spec = spec_of_join(&join, only_existence);
	Stream sides[2];

	/* The domain is built, for its runtime filters, unless a search needs the leaf. */
	if (spec->on.operators == NIL || (only_existence && spec->on.filter != NIL) ||
		(spec->search.certain != NIL &&
		 (wanted.nearest > 0 || searches_beyond_keys(&join))) ||
		(list_length(join.varnos) > 1 && leaf.plan->plan_rows < stream.plan->plan_rows))
	{
		join.leaf_side = BUILD_SIDE;
		spec = spec_of_join(&join, only_existence);
	}
	if (is_last && join.leaf_side == BUILD_SIDE && wants_nearest(spec, wanted))
		spec->search.nearest = wanted.nearest;
	if (!narrows_like_stock(block, &join, spec) ||
		(wanted.in_table_order && spec->search.certain != NIL))
		refuse_unnesting(unnesting, "a join would see more rows than its calls do");

	add_price_of_join(unnesting, spec, leaf.plan, join.leaf_side);
	sides[join.leaf_side] = leaf;
	sides[1 - join.leaf_side] = stream;
	columns = list_concat_copy(sides[0].columns, sides[1].columns);
	return make_node(unnesting, &spec->node, list_make2(sides[0].plan, sides[1].plan),
					 columns, NIL,
					 is_last ? wanted.outputs
							 : list_intersection(columns, columns_of(wanted.outputs)),
					 nrows);
}

/* Whether reading all of it raises no error that some call would not. */
static bool
can_read_whole(Unnesting *unnesting, const QueryBlock *block, const Leaf *leaf)
{
	Plan *plan = leaf->plan;

	if (leaf->scans != NIL || (list_length(block->leaves) == 1 && !block->stops_early))
		return true;
	return !plan_can_raise(
		IsA(plan, CteScan)
			? subplan_plan(unnesting->statement, ((CteScan *) plan)->ctePlanId)
			: plan);
}

static Stream
join_leaves(Unnesting *unnesting, const QueryBlock *block, WantedRows wanted)
{
	Stream stream = domain_stream(unnesting);
	List *varnos = list_make1_int(DOMAIN_VAR);
	List *leaves = list_copy(block->leaves);
	List *pending = block->conjuncts;

	while (leaves != NIL)
	{
		LeafJoin join = describe_leaf_join(block, linitial(leaves), varnos, pending);
		WantedRows needed = wanted;

		for (int i = 1;
			 i < list_length(leaves) && !has_key(&join) && join.leaf->searched == NIL;
			 i++)
		{
			LeafJoin other =
				describe_leaf_join(block, list_nth(leaves, i), varnos, pending);

			if (list_difference(other.leaf->searched, other.conjuncts) == NIL &&
				(has_key(&other) || (join.conjuncts == NIL && other.conjuncts != NIL)))
				join = other;
		}
		leaves = list_delete_ptr(leaves, unconstify(Leaf *, join.leaf));
		pending =
			list_difference_ptr(list_difference_ptr(pending, join.own), join.conjuncts);
		if (!can_read_whole(unnesting, block, join.leaf) ||
			(leaves == NIL && pending != NIL && block->stops_early))
			refuse_unnesting(unnesting, RISK_REFUSAL);

		if (leaves == NIL)
			join.conjuncts = list_concat(join.conjuncts, pending);
		else
			needed.outputs = list_concat_copy(pending, wanted.outputs);
		stream = join_leaf(unnesting, block, stream, join, needed, leaves == NIL);
		varnos = lappend_int(list_copy(varnos), join.leaf->varno);
	}
	return stream;
}

static List *
inputs_of_calls(List *calls)
{
	List *inputs = NIL;
	ListCell *cell;

	foreach(cell, calls)
		inputs = list_concat(inputs, ((AggCall *) lfirst(cell))->args);
	return inputs;
}

static bool
may_be_long(Node *value)
{
	Oid type = getBaseType(exprType(value));

	return !IsA(value, Var) && !IsA(value, Const) && type != NUMERICOID &&
		   get_typlen(type) < 0 && type_maximum_size(type, exprTypmod(value)) < 0;
}

/*
 * A call has each value in the CPU's cache for a moment.  Here whole batches of them go
 * through memory, and those that are kept may be spilled.  Nothing tells how long a
 * computed string is.  So we take it to fill a page, and to cost each row as much as
 * doing without an index saves.
 */
void
add_price_of_keeping(Unnesting *unnesting, Expr *value, double nkept, double nrows)
{
	Node *node = (Node *) without_relabeling(value);
	double nentries = Max(1, unnesting->request->call->expected_calls);
	int width = may_be_long(node) ? BLCKSZ : width_of(unnesting, node);

	unnesting->entry_price +=
		Max(1, nkept / nentries) * (spill_time(width) - spill_time(0));
	if (may_be_long(node))
		unnesting->entry_price += lookup_time(0, nrows / nentries);
}

static void
add_price_of_groups(Unnesting *unnesting, const AggregateSpec *spec, double nrows)
{
	ListCell *cell;

	for_each_from(cell, spec->keys, 1)
		add_price_of_keeping(unnesting, lfirst(cell), spec->expected_groups, nrows);
	foreach(cell, spec->arguments)
	{
		AggKind kind = list_nth_int(spec->kinds, foreach_current_index(cell));

		if (kind == AGG_MIN || kind == AGG_MAX)
			add_price_of_keeping(unnesting, linitial(lfirst(cell)),
								 spec->expected_groups, nrows);
	}
}

/* One phase of an aggregate; its first key is the entry's number. */
static Stream
group_stream(Unnesting *unnesting, Stream input, const QueryBlock *phase, List *outputs)
{
	AggregateSpec *spec = make_spec(NODE_AGGREGATE);
	double nentries = unnesting->request->call->expected_calls;
	List *columns = list_copy(input.columns);
	ListCell *cell;

	spec->keys = lcons(linitial(unnesting->domain), list_copy(phase->keys));
	spec->operators = lcons_oid(lookup_type_cache(INT8OID, TYPECACHE_EQ_OPR)->eq_opr,
								list_copy(phase->operators));
	spec->expected_groups =
		(int) Min(phase->keys ? input.plan->plan_rows : nentries, PG_INT32_MAX);
	foreach(cell, spec->keys)
		spec->collations = lappend_oid(spec->collations, exprCollation(lfirst(cell)));
	foreach(cell, phase->calls)
	{
		const AggCall *call = lfirst(cell);

		spec->kinds = lappend_int(spec->kinds, call->kind);
		spec->arguments = lappend(spec->arguments, call->args);
		columns = lappend(columns, call->label);
	}
	add_price_of_groups(unnesting, spec, input.plan->plan_rows);
	return make_node(unnesting, &spec->node, list_make1(input.plan), columns,
					 phase->conjuncts, outputs, spec->expected_groups);
}

static List *
labels_of_calls(List *calls)
{
	List *labels = NIL;
	ListCell *cell;

	foreach(cell, calls)
		labels = lappend(labels, ((AggCall *) lfirst(cell))->label);
	return labels;
}

/* Columns read beside the keys and aggregates are the same in a whole group. */
static Stream
aggregate_block(Unnesting *unnesting, QueryBlock block, List *outputs)
{
	const AggCall *distinct = distinct_call(block.calls);
	List *carried =
		list_difference(columns_of(list_concat_copy(outputs, block.conjuncts)),
						labels_of_calls(block.calls));
	List *needed = list_concat(list_make3(linitial(unnesting->domain), block.keys,
										  inputs_of_calls(block.calls)),
							   carried);
	Stream input = {
		plan_block(unnesting, block.grouped, (WantedRows){columns_of(needed)}),
		columns_of(needed)};

	if (block.grouped->stops_early && expr_can_raise((Node *) needed))
		refuse_unnesting(unnesting, RISK_REFUSAL);
	if (distinct != NULL)
	{
		QueryBlock lower = {
			.keys = lappend(list_copy(block.keys), linitial(distinct->args)),
			.operators =
				lappend_oid(list_copy(block.operators), distinct->distinct->eqop),
			.calls = split_agg_calls(&block.calls, (AggSplit) AGGSPLITOP_SKIPFINAL)};
		List *results = list_concat_unique(
			list_concat_unique(list_make1(linitial(unnesting->domain)), lower.keys),
			carried);

		input = group_stream(unnesting, input, &lower,
							 list_concat(results, labels_of_calls(lower.calls)));
	}
	return group_stream(unnesting, input, &block, outputs);
}

/* A count is 0, and not NULL, for an entry that the left join finds no group for. */
static Node *
with_empty_counts(Node *node, List *calls)
{
	ListCell *cell;

	foreach(cell, node != NULL && IsA(node, Aggref) ? calls : NIL)
	{
		const AggCall *call = lfirst(cell);
		CoalesceExpr *count = makeNode(CoalesceExpr);

		if (!equal(call->label, node))
			continue;
		if (call->kind != AGG_COUNT && call->kind != AGG_SUM_OF_COUNTS)
			return node;
		count->coalescetype = INT8OID;
		count->args = list_make2(node, makeConst(INT8OID, -1, InvalidOid, sizeof(int64),
												 Int64GetDatum(0), false, true));
		count->location = -1;
		return (Node *) count;
	}
	return expression_tree_mutator(node, with_empty_counts, calls);
}

/* An aggregate without keys has a row for every entry, even without input. */
static Stream
aggregate_for_every_entry(Unnesting *unnesting, QueryBlock block, List *outputs)
{
	Expr *number = linitial(unnesting->domain);
	List *labels = labels_of_calls(block.calls);
	List *having = block.conjuncts;
	HashJoinSpec *spec = make_spec(NODE_HASH_JOIN);
	Stream domain = domain_stream(unnesting);
	Expr *grouped_number =
		var_like(DOMAIN_VAR, list_length(unnesting->domain), (Node *) number);
	Stream groups;

	block.conjuncts = NIL;
	groups = aggregate_block(unnesting, block, lcons(number, list_copy(labels)));
	add_join_key(&spec->on,
				 (OpExpr *) make_opclause(
					 lookup_type_cache(INT8OID, TYPECACHE_EQ_OPR)->eq_opr, BOOLOID,
					 false, number, grouped_number, InvalidOid, InvalidOid),
				 false);
	spec->returns_pairs = true;
	spec->side_rows[PROBE_SIDE] = SIDE_UNMATCHED_ROWS;
	return make_node(
		unnesting, &spec->node, list_make2(domain.plan, groups.plan),
		list_concat(lappend(list_copy(domain.columns), grouped_number), labels),
		(List *) with_empty_counts((Node *) having, block.calls),
		(List *) with_empty_counts((Node *) outputs, block.calls),
		domain.plan->plan_rows);
}

Plan *
plan_block(Unnesting *unnesting, const QueryBlock *block, WantedRows wanted)
{
	if (block->grouped == NULL)
		return join_leaves(unnesting, block, wanted).plan;
	if (block->leaves != NIL)
		refuse_unnesting(unnesting, "it joins an aggregate that reads the outer row");
	if (block->stops_early && block->has_group_by &&
		expr_can_raise((Node *) block->conjuncts))
		refuse_unnesting(unnesting, RISK_REFUSAL);
	return (block->has_group_by ? aggregate_block : aggregate_for_every_entry)(
			   unnesting, *block, wanted.outputs)
		.plan;
}
