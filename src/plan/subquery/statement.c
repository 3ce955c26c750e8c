/*
 * statement.c
 *	  Planning a statement so that its IN, NOT IN and EXISTS subqueries become joins.
 *
 * They are planned as SubPlans, and replaced in the finished plan.  Two things
 * are done ahead.  A SubPlan that PostgreSQL would not hash is priced as the join
 * that it will be, so that its quadratic cost does not shape the plan.  And a
 * correlated subquery is made uncorrelated.
 *
 * Both are bets.  If such a SubPlan is still there in the end, the statement is
 * planned again with its sublink left alone.  The plan with decorrelated
 * subqueries must also beat the one without, which may have found an index.
 *
 * A subquery is recognized during planning by a tag in its otherwise unused queryId.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"

#include "pg/settings.h"
#include "plan/cost.h"
#include "plan/declined.h"
#include "plan/subquery/statement.h"
#include "plan/subquery/subquery.h"

#define FIRST_TAG UINT64CONST(0x4A41535542000000)

/*
 * In units of cpu_operator_cost.  A call is priced above its worth, so that the
 * planner still orders it after ordinary conditions, as it does a SubPlan.
 */
#define STORED_ROW_COST 3
#define CALL_COST 20
#define UNKEYED_PAIR_COST 0.05

/* A plan that costs less than so many of our nodes is not worth a second one. */
#define MIN_COST_IN_NODES 10

/* A subquery runs in parallel only if that saves as much as so many. */
#define MIN_GATHER_GAIN_IN_NODES 100

/* A sublink, over all attempts. */
typedef struct Candidate
{
	bool correlated;
	Refusal refusal; /* why it is left alone */

	/* In the current attempt. */
	bool prepared;
	bool never_hashed;
	bool unkeyed; /* correlated, but by no equality */
} Candidate;

typedef struct Attempt
{
	const PlanRequest *request;
	int ncandidates;
	Candidate *candidates;
	bool decorrelates;

	PlannerGlobal *global;
	List *priced; /* the PlannerInfos of such subqueries */
	PlannedStmt *statement;
	SubplanFate *fates;
} Attempt;

static Attempt *current_attempt;

static Candidate *
candidate_of(const Attempt *attempt, const PlannerInfo *root)
{
	uint64 number = (uint64) root->parse->queryId - FIRST_TAG;

	if (attempt == NULL || root->parent_root == NULL ||
		number >= (uint64) attempt->ncandidates)
		return NULL;
	return &attempt->candidates[number];
}

/* The rule of subplan_is_hashable, which is not exported. */
static bool
fits_hashed_subplan(Path *path)
{
	return path->rows *
			   (MAXALIGN(path->pathtarget->width) + MAXALIGN(SizeofHeapTupleHeader)) <=
		   (double) get_hash_memory_limit();
}

/* A Gather in the subquery keeps the outer query from having one. */
static Path *
choose_path(RelOptInfo *rel, double tuple_fraction)
{
	Path *safe = get_cheapest_parallel_safe_total_inner(rel->pathlist);
	Path *best;

	set_cheapest(rel);
	best = get_cheapest_fractional_path(rel, tuple_fraction);
	if (best->parallel_safe || safe == NULL)
		return best;
	return accel_settings.force || safe->total_cost - best->total_cost <
									   MIN_GATHER_GAIN_IN_NODES * least_node_cost()
			   ? safe
			   : best;
}

/*
 * Constant folding stops at a false conjunct.  Those after it may fail to fold,
 * as in "$1 <> 0 AND y > 100 / $1", and so must not be moved away from it.
 */
static bool
has_false_where(Node *node, void *unused)
{
	ListCell *cell;

	if (node != NULL && IsA(node, FromExpr))
	{
		/* True ones are gone by now. */
		foreach(cell, (List *) ((FromExpr *) node)->quals)
		{
			if (IsA(lfirst(cell), Const))
				return true;
		}
	}
	return expression_tree_walker(node, has_false_where, unused);
}

/*
 * PostgreSQL would put a Material on top; we do so first, and choose its costs.
 * cost_subplan charges its startup once, and for each call half of the rest plus
 * half an operator for each row.
 */
void
price_subquery(PlannerInfo *root, RelOptInfo *final_rel)
{
	Candidate *candidate = candidate_of(current_attempt, root);
	Path *best;
	Path *priced;
	double call_cost = CALL_COST;

	if (candidate == NULL)
		return;
	current_attempt->global = root->glob;
	if (!candidate->prepared)
	{
		if (candidate->refusal == NULL &&
			has_false_where((Node *) root->parse->jointree, NULL))
			candidate->refusal = "its WHERE clause is never true";
		return;
	}

	best = choose_path(final_rel, candidate->correlated ? 0 : root->tuple_fraction);
	final_rel->pathlist = list_make1(best);
	if (!candidate->never_hashed && fits_hashed_subplan(best))
		return;

	if (candidate->unkeyed)
		call_cost += UNKEYED_PAIR_COST * best->rows;
	priced = (Path *) create_material_path(best->parent, best);
	priced->pathtarget = best->pathtarget;
	priced->parallel_safe &= final_rel->consider_parallel;
	priced->startup_cost = best->total_cost + least_node_cost() +
						   STORED_ROW_COST * cpu_operator_cost * best->rows;
	priced->total_cost =
		priced->startup_cost + (2 * call_cost - best->rows) * cpu_operator_cost;
	final_rel->pathlist = list_make1(priced);
	current_attempt->priced = lappend(current_attempt->priced, root);
}

static Query *
prepared_query(Attempt *attempt)
{
	Query *query = copyObject(attempt->request->query);
	ListCell *cell;

	foreach(cell, find_sublinks(query))
	{
		Candidate *candidate = &attempt->candidates[foreach_current_index(cell)];
		SubLink *sublink = lfirst(cell);

		candidate->prepared = candidate->refusal == NULL &&
							  (attempt->decorrelates || !candidate->correlated);
		candidate->never_hashed =
			candidate->correlated || sublink->subLinkType == ALL_SUBLINK;
		if (candidate->prepared && candidate->correlated)
			candidate->unkeyed = !decorrelate(sublink);
		castNode(Query, sublink->subselect)->queryId =
			FIRST_TAG + foreach_current_index(cell);
	}
	return query;
}

/* The planner may run functions, whose statements are planned in turn. */
static void
run_planner(Attempt *attempt, bool log_declined)
{
	const PlanRequest *request = attempt->request;
	Query *query = prepared_query(attempt);
	Attempt *outer_attempt = current_attempt;
	bool outer_log_declined = accel_settings.log_declined;

	attempt->global = NULL;
	attempt->priced = NIL;
	current_attempt = attempt;
	accel_settings.log_declined = log_declined;
	PG_TRY();
	{
		attempt->statement = request->planner(query, request->text,
											  request->cursor_options, request->params);
	}
	PG_FINALLY();
	{
		current_attempt = outer_attempt;
		accel_settings.log_declined = outer_log_declined;
	}
	PG_END_TRY();
}

static Candidate *
candidate_of_subplan(const Attempt *attempt, int number)
{
	if (attempt->global == NULL || number >= list_length(attempt->global->subroots))
		return NULL;
	return candidate_of(attempt, list_nth(attempt->global->subroots, number));
}

/* Make the joins, unless there is a refusal for all, and see which SubPlans stay. */
static void
settle_subplans(Attempt *attempt, Refusal refusal)
{
	PlannedStmt *statement = attempt->statement;
	int nsubplans = list_length(statement->subplans);
	ListCell *cell;

	attempt->fates = palloc0(sizeof(SubplanFate) * nsubplans);
	for (int i = 0; i < nsubplans; i++)
	{
		Candidate *candidate = candidate_of_subplan(attempt, i);
		SubplanFate *fate = &attempt->fates[i];

		fate->refusal = refusal;
		fate->priced =
			candidate != NULL &&
			list_member_ptr(attempt->priced, list_nth(attempt->global->subroots, i));
		fate->decorrelated = fate->priced && candidate->correlated;
	}

	if (refusal == NULL)
		place_joins(statement, attempt->request->cursor_options, attempt->fates);
	foreach(cell, statement_subplans(statement))
		attempt->fates[lfirst_node(SubPlan, cell)->plan_id - 1].stock_call =
			lfirst(cell);
}

static Refusal
refusal_of(const SubplanFate *fate)
{
	if (fate->refusal != NULL)
		return fate->refusal;
	if (fate->stock_call != NULL && fate->stock_call->parParam != NIL)
		return "it is correlated";
	return "no join can be put where it is evaluated";
}

/* Leave alone the sublinks whose bet was lost; false if there are none. */
static bool
give_up_stranded(Attempt *attempt)
{
	bool any = false;

	for (int i = 0; i < list_length(attempt->statement->subplans); i++)
	{
		SubplanFate *fate = &attempt->fates[i];

		if (fate->priced && (fate->stock_call != NULL || !fate->joined))
		{
			candidate_of_subplan(attempt, i)->refusal = refusal_of(fate);
			any = true;
		}
	}
	return any;
}

static bool
can_decorrelate(const Attempt *attempt)
{
	for (int i = 0; i < attempt->ncandidates; i++)
	{
		if (attempt->candidates[i].correlated && attempt->candidates[i].refusal == NULL)
			return true;
	}
	return false;
}

/* False if it was to decorrelate, and nothing is left for that. */
static bool
make_attempt(Attempt *attempt, bool log_declined)
{
	do
	{
		if (attempt->decorrelates && !can_decorrelate(attempt))
			return false;
		run_planner(attempt, log_declined);
		settle_subplans(attempt, NULL);
	} while (give_up_stranded(attempt));
	return true;
}

static Attempt
best_attempt(const PlanRequest *request, List *sublinks)
{
	Attempt plain = {request, list_length(sublinks),
					 palloc0(sizeof(Candidate) * list_length(sublinks))};
	Attempt decorrelated = plain;
	Cost cost;
	ListCell *cell;

	foreach(cell, sublinks)
	{
		Candidate *candidate = &plain.candidates[foreach_current_index(cell)];

		candidate->correlated = sublink_is_correlated(lfirst(cell));
		if (candidate->correlated)
			candidate->refusal = refuse_decorrelation(lfirst(cell));
	}
	make_attempt(&plain, false);

	cost = plain.statement->planTree->total_cost;
	decorrelated.decorrelates = true;
	if ((accel_settings.force || cost > MIN_COST_IN_NODES * least_node_cost()) &&
		make_attempt(&decorrelated, false) &&
		(accel_settings.force || decorrelated.statement->planTree->total_cost < cost))
		return decorrelated;
	return plain;
}

static void
report_subplans(const Attempt *attempt)
{
	for (int i = 0; i < list_length(attempt->statement->subplans); i++)
	{
		const SubplanFate *fate = &attempt->fates[i];
		Candidate *candidate = candidate_of_subplan(attempt, i);
		SubPlan *call = fate->stock_call;
		Refusal refusal = refusal_of(fate);

		if (call == NULL ||
			(call->testexpr == NULL && call->subLinkType != EXISTS_SUBLINK))
			continue;
		if (candidate != NULL && !candidate->prepared)
			refusal = candidate->refusal;
		notice_declined(psprintf("the subquery of %s", call->plan_name), refusal);
	}
}

/* A join reads its subquery once, and needs no Material unless it does so sparingly. */
static Bitmapset *
connect_subqueries(const Attempt *attempt)
{
	PlannedStmt *statement = attempt->statement;
	Bitmapset *joined = NULL;
	ListCell *cell;

	foreach(cell, statement->subplans)
	{
		int id = foreach_current_index(cell) + 1;
		const SubplanFate *fate = &attempt->fates[id - 1];
		Plan *top = lfirst(cell);

		if (fate->priced)
			top->total_cost = top->startup_cost;
		if (!fate->joined || fate->joined_sparingly || fate->stock_call != NULL)
			continue;

		joined = bms_add_member(joined, id);
		statement->rewindPlanIDs = bms_del_member(statement->rewindPlanIDs, id);
		if (IsA(top, Material))
		{
			Plan *child = lfirst(cell) = top->lefttree;

			child->initPlan = list_concat(child->initPlan, top->initPlan);
			child->extParam = top->extParam;
			child->allParam = top->allParam;
			child->parallel_safe = top->parallel_safe;
		}
	}
	return joined;
}

static Refusal
refuse_statement(void)
{
	if (!accel_settings.enable_null_aware)
		return "join_accel.enable_null_aware is off";
	if (OidIsValid(get_extension_oid("citus", true)))
		return "Citus is installed in this database";
	return NULL;
}

PlannedStmt *
plan_with_subquery_joins(const PlanRequest *request, Bitmapset **joined)
{
	List *sublinks = find_sublinks(request->query);
	Refusal refusal = sublinks != NIL ? refuse_statement() : NULL;
	Attempt attempt = {request};

	*joined = NULL;
	if (sublinks != NIL && refusal == NULL)
	{
		attempt = best_attempt(request, sublinks);

		/* Once more, for the notices of just the plan that won. */
		if (accel_settings.log_declined)
			make_attempt(&attempt, true);
	}
	else
	{
		/* An inlined function may still bring a subquery. */
		attempt.statement = request->planner(request->query, request->text,
											 request->cursor_options, request->params);
		if (attempt.statement->subplans == NIL ||
			statement_subplans(attempt.statement) == NIL)
			return attempt.statement;
		settle_subplans(&attempt, refuse_statement());
	}

	if (accel_settings.log_declined)
		report_subplans(&attempt);
	*joined = connect_subqueries(&attempt);
	return attempt.statement;
}
