/*
 * statement.c
 *	  Planning a statement so that its IN, NOT IN and EXISTS subqueries become joins.
 *
 * PostgreSQL first plans the statement as it is written.  Its uncorrelated
 * SubPlans are then replaced in the finished plan, like for like.
 *
 * If correlated ones are left that may be called often, the statement is planned
 * again with those decorrelated.  The joins keep PostgreSQL's SubPlans and start
 * with them, see exec/mark/rent.c, so nothing is staked on an estimate but the
 * time of planning.  A decorrelated sublink for which no join can be placed is
 * left alone in a further attempt.
 *
 * A subquery is recognized during planning by a tag in its otherwise unused queryId.
 */
#include "postgres.h"

#include "commands/extension.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"

#include "plan/core/declined.h"
#include "plan/force.h"
#include "plan/subquery/statement.h"
#include "plan/subquery/subquery.h"
#include "settings.h"

#define FIRST_TAG UINT64CONST(0x4A41535542000000)

/*
 * In units of cpu_operator_cost.  Without a stock call, a test is priced so that the
 * planner still orders it after ordinary conditions, as it does a SubPlan.
 */
#define CALL_COST 20

/* What planning takes for each entry of the range table, in the same units. */
#define PLANNING_COST 4000

/* A sublink, over all attempts. */
typedef struct Candidate
{
	bool correlated;
	Refusal refusal; /* why it is not decorrelated */
	bool keeps_stock_call;
} Candidate;

typedef struct Attempt
{
	const PlanRequest *request;
	int ncandidates;
	Candidate *candidates;
	bool decorrelates;

	PlannerGlobal *global;
	PlannedStmt *statement;
	SubplanFate *fates; /* NULL if the statement has no SubPlan */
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

static Candidate *
candidate_of_subplan(const Attempt *attempt, int number)
{
	if (attempt->global == NULL || number >= list_length(attempt->global->subroots))
		return NULL;
	return candidate_of(attempt, list_nth(attempt->global->subroots, number));
}

static bool
is_decorrelated(const Attempt *attempt, const Candidate *candidate)
{
	return candidate != NULL && attempt->decorrelates && candidate->correlated &&
		   candidate->refusal == NULL;
}

/* Only the hashed alternative of a correlated EXISTS is planned for all of its rows. */
bool
subquery_is_read_whole(PlannerInfo *root)
{
	Candidate *candidate = candidate_of(current_attempt, root);

	return candidate != NULL && (!candidate->correlated || root->tuple_fraction == 0 ||
								 is_decorrelated(current_attempt, candidate));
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

/* A Gather in the subquery would keep the outer query from having one. */
static Path *
choose_path(const Candidate *candidate, RelOptInfo *rel)
{
	Path *safe = get_cheapest_parallel_safe_total_inner(rel->pathlist);

	set_cheapest(rel);
	return safe != NULL && !candidate->keeps_stock_call ? safe
														: rel->cheapest_total_path;
}

/*
 * The rest of the statement must get the plan that PostgreSQL gave it.  The stock call
 * in the test has its old cost, so the decorrelated subquery must add nothing to that.
 * PostgreSQL would put a Material on top; we do so first, and choose its costs.
 * cost_subplan charges for each call half of the plan's cost, plus half an operator
 * for each row.
 */
void
price_subquery(PlannerInfo *root, RelOptInfo *final_rel)
{
	Candidate *candidate = candidate_of(current_attempt, root);
	Path *best;
	Path *priced;

	if (candidate == NULL)
		return;
	current_attempt->global = root->glob;
	if (!is_decorrelated(current_attempt, candidate))
	{
		if (candidate->correlated && candidate->refusal == NULL &&
			has_false_where((Node *) root->parse->jointree, NULL))
			candidate->refusal = "its WHERE clause is never true";
		return;
	}

	best = choose_path(candidate, final_rel);
	priced = (Path *) material_path(best->parent, best);
	priced->pathtarget = best->pathtarget;
	priced->parallel_safe &= final_rel->consider_parallel;
	priced->startup_cost = 0;
	priced->total_cost =
		((candidate->keeps_stock_call ? 0 : 2 * CALL_COST) - best->rows) *
		cpu_operator_cost;
	final_rel->pathlist = list_make1(priced);
}

static void
tag_subqueries(List *sublinks)
{
	ListCell *cell;

	foreach(cell, sublinks)
		castNode(Query, lfirst_node(SubLink, cell)->subselect)->queryId =
			FIRST_TAG + foreach_current_index(cell);
}

/* A copy of the tagged query, for one attempt. */
static Query *
prepared_query(const Attempt *attempt, Query *tagged)
{
	Query *query = copyObject(tagged);
	List *sublinks = find_sublinks(query);
	List *chosen = NIL;
	ListCell *cell;

	foreach(cell, sublinks)
	{
		if (is_decorrelated(attempt, &attempt->candidates[foreach_current_index(cell)]))
			chosen = lappend(chosen, lfirst(cell));
	}
	prevent_pull_up(query, chosen);
	foreach(cell, sublinks)
	{
		Candidate *candidate = &attempt->candidates[foreach_current_index(cell)];

		CHECK_FOR_INTERRUPTS();
		if (is_decorrelated(attempt, candidate))
			decorrelate(lfirst(cell), candidate->keeps_stock_call);
	}
	return query;
}

/* The planner may run functions, whose statements are planned in turn. */
static void
run_planner(Attempt *attempt, Query *query, bool log_declined)
{
	const PlanRequest *request = attempt->request;
	Attempt *outer_attempt = current_attempt;
	bool outer_log_declined = accel_settings.log_declined;

	attempt->global = NULL;
	attempt->fates = NULL;
	current_attempt = attempt;
	accel_settings.log_declined = log_declined;
	PG_TRY();
	{
		attempt->statement = call_next_planner(request, query);
	}
	PG_FINALLY();
	{
		current_attempt = outer_attempt;
		accel_settings.log_declined = outer_log_declined;
	}
	PG_END_TRY();
}

static Refusal
refuse_statement(void)
{
	if (!accel_settings.enable_null_aware)
		return "join_accel.enable_null_aware" IS_OFF;
	return NULL;
}

/* Citus makes text of the query for its workers, so it must stay as written. */
static bool
query_may_be_changed(void)
{
	return !OidIsValid(get_extension_oid("citus", true));
}

static bool
is_too_cheap(const Attempt *attempt)
{
	return !attempt->decorrelates &&
		   is_below_min_cost(attempt->statement->planTree->total_cost);
}

/* Make the joins, unless there is a refusal for all, and see which SubPlans stay. */
static void
settle_subplans(Attempt *attempt)
{
	PlannedStmt *statement = attempt->statement;
	int nsubplans = list_length(statement->subplans);
	Refusal refusal;
	ListCell *cell;

	if (nsubplans == 0 || (is_too_cheap(attempt) && !accel_settings.log_declined) ||
		statement_subplans(statement) == NIL)
		return;

	refusal = refuse_statement();
	weigh_refusal(refusal);
	if (is_too_cheap(attempt))
		refusal = COST_REFUSAL;
	attempt->fates = palloc0(sizeof(SubplanFate) * nsubplans);
	for (int i = 0; i < nsubplans; i++)
	{
		attempt->fates[i].refusal = refusal;
		attempt->fates[i].decorrelated =
			is_decorrelated(attempt, candidate_of_subplan(attempt, i));
	}

	if (refusal == NULL)
		place_mark_joins(statement, attempt->request->cursor_options, attempt->fates);
	foreach(cell, statement_subplans(statement))
		attempt->fates[lfirst_node(SubPlan, cell)->plan_id - 1].stock_call =
			lfirst(cell);
}

static int
count_fates(const Attempt *attempt)
{
	return attempt->fates != NULL ? list_length(attempt->statement->subplans) : 0;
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

static Refusal
refuse_candidate(const Candidate *candidate, SubLink *sublink, const Prospect *prospect)
{
	Refusal refusal = candidate->refusal;

	if (!accel_settings.enable_decorrelation)
		return "join_accel.enable_decorrelation" IS_OFF;
	if (refusal == NULL)
		refusal = refuse_decorrelation(sublink);
	if (refusal != NULL)
		return refusal;
	if (risks_time(prospect->uses_index && !is_correlated_by_equalities(sublink)))
		return "an index may serve conditions that a hash table cannot";
	return pays_off(prospect->gain > 0) ? NULL : COST_REFUSAL;
}

/*
 * Refuse all sublinks but those that are worth decorrelating; false if none is.
 * One that left no call in PostgreSQL's plan may have been folded away unread, and
 * conditions that are moved out of it could then fail to fold.
 */
static bool
choose_candidates(const Attempt *stock, Query *tagged)
{
	Prospect *prospects = palloc0(sizeof(Prospect) * stock->ncandidates);
	Cost gain = 0;
	bool any = false;
	ListCell *cell;

	for (int i = 0; i < count_fates(stock); i++)
	{
		Candidate *candidate = candidate_of_subplan(stock, i);

		if (candidate != NULL && stock->fates[i].expected_calls > 0 &&
			stock->fates[i].stock_call != NULL)
			add_prospect(&prospects[candidate - stock->candidates], stock->statement,
						 &stock->fates[i]);
	}
	foreach(cell, find_sublinks(tagged))
	{
		Candidate *candidate = &stock->candidates[foreach_current_index(cell)];
		Prospect *prospect = &prospects[foreach_current_index(cell)];

		CHECK_FOR_INTERRUPTS();
		if (!candidate->correlated)
			continue;
		candidate->refusal = prospect->is_called
								 ? refuse_candidate(candidate, lfirst(cell), prospect)
								 : "no join can be put where it is evaluated";
		candidate->keeps_stock_call = keeps_stock_way() || prospect->uses_index;
		if (candidate->refusal == NULL)
		{
			any = true;
			gain += prospect->gain;
		}
	}
	return any && pays_off(gain > PLANNING_COST * cpu_operator_cost *
									  list_length(stock->statement->rtable));
}

/* Refuse the decorrelated sublinks that got no join; false if there are none. */
static bool
give_up_stranded(Attempt *attempt)
{
	bool any = false;

	for (int i = 0; i < count_fates(attempt); i++)
	{
		SubplanFate *fate = &attempt->fates[i];

		if (fate->decorrelated && fate->stock_call != NULL)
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
		if (is_decorrelated(attempt, &attempt->candidates[i]))
			return true;
	}
	return false;
}

static bool
has_decorrelated_join(const Attempt *attempt)
{
	for (int i = 0; i < count_fates(attempt); i++)
	{
		if (attempt->fates[i].decorrelated && attempt->fates[i].joined)
			return true;
	}
	return false;
}

/* The attempt that takes the place of PostgreSQL's own, which may be that one. */
static Attempt
try_decorrelation(Attempt stock, Query *tagged)
{
	Attempt attempt = stock;

	if (stock.fates == NULL || is_too_cheap(&stock) ||
		!choose_candidates(&stock, tagged))
		return stock;

	attempt.decorrelates = true;
	while (can_decorrelate(&attempt))
	{
		run_planner(&attempt, prepared_query(&attempt, tagged), false);
		settle_subplans(&attempt);
		if (!give_up_stranded(&attempt))
			return has_decorrelated_join(&attempt) ? attempt : stock;
	}
	return stock;
}

static void
report_subplans(const Attempt *attempt)
{
	for (int i = 0; i < count_fates(attempt); i++)
	{
		const SubplanFate *fate = &attempt->fates[i];
		Candidate *candidate = candidate_of_subplan(attempt, i);
		SubPlan *call = fate->stock_call;
		Refusal refusal = refusal_of(fate);

		if (call == NULL || fate->rented ||
			(call->testexpr == NULL && call->subLinkType != EXISTS_SUBLINK &&
			 !is_too_cheap(attempt)))
			continue;
		if (fate->refusal == NULL && candidate != NULL && call->parParam != NIL &&
			candidate->correlated)
			refusal = candidate->refusal;
		notice_declined_with(
			psprintf("the subquery of %s", call->plan_name), refusal,
			psprintf(
				"It costs %.0f to start and %.2f for each call, in a statement that costs %.0f, and join_accel.min_cost is %.0f.",
				call->startup_cost, call->per_call_cost,
				attempt->statement->planTree->total_cost, accel_settings.min_cost));
	}
}

/* A join needs no Material unless it may read its subquery many times. */
static Bitmapset *
connect_subqueries(const Attempt *attempt)
{
	PlannedStmt *statement = attempt->statement;
	Bitmapset *joined = NULL;

	for (int i = 0; i < count_fates(attempt); i++)
	{
		const SubplanFate *fate = &attempt->fates[i];
		ListCell *cell = list_nth_cell(statement->subplans, i);
		Plan *top = lfirst(cell);

		if (!fate->joined || fate->read_repeatedly || fate->stock_call != NULL)
			continue;

		joined = bms_add_member(joined, i + 1);
		statement->rewindPlanIDs = bms_del_member(statement->rewindPlanIDs, i + 1);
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

/* Returns a tagged copy of the query if it may have to be planned again. */
static Query *
find_candidates(Attempt *attempt, Query *query)
{
	List *sublinks = find_sublinks(query);
	bool any_correlated = false;
	ListCell *cell;

	if (sublinks == NIL || refuse_statement() != NULL || !query_may_be_changed())
		return NULL;

	attempt->ncandidates = list_length(sublinks);
	attempt->candidates = palloc0(sizeof(Candidate) * list_length(sublinks));
	foreach(cell, sublinks)
		any_correlated |= attempt->candidates[foreach_current_index(cell)].correlated =
			sublink_is_correlated(lfirst(cell));
	tag_subqueries(sublinks);
	return any_correlated ? copyObject(query) : NULL;
}

PlannedStmt *
plan_with_subquery_joins(const PlanRequest *request, Bitmapset **joined)
{
	Attempt attempt = {request};
	Query *tagged = find_candidates(&attempt, request->query);

	/* Even without candidates, an inlined function may bring a subquery. */
	run_planner(&attempt, request->query,
				accel_settings.log_declined && tagged == NULL);
	settle_subplans(&attempt);
	if (tagged != NULL)
		attempt = try_decorrelation(attempt, tagged);

	if (accel_settings.log_declined)
	{
		Attempt echo = attempt;

		/* Once more, only for the notices of the plan that won. */
		if (tagged != NULL)
			run_planner(&echo, prepared_query(&echo, tagged), true);
		report_subplans(&attempt);
	}
	*joined = connect_subqueries(&attempt);
	if (accel_settings.enable_subquery_memo &&
		attempt.statement->paramExecTypes != NIL && !is_too_cheap(&attempt))
		place_applies(attempt.statement, request->cursor_options);
	if (attempt.fates != NULL)
		divide_subqueries(attempt.statement);
	return attempt.statement;
}
