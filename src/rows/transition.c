/*
 * transition.c
 *	  Running an aggregate through its functions in the catalog.
 *
 * This keeps the contract of nodeAgg.c with those functions: strictness, who owns a
 * state, and the AggState that they may ask for their memory or their Aggref.  Ours has
 * only the fields that AggCheckCallContext and its kin read.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "executor/nodeAgg.h"
#include "parser/parse_agg.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/expandeddatum.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "compat.h"
#include "rows/transition.h"

#define MAX_SMALL_STATE 1024

static HeapTuple
look_up(int cache, Oid function)
{
	HeapTuple tuple = SearchSysCache1(cache, ObjectIdGetDatum(function));

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for aggregate %u", function);
	return tuple;
}

static FormData_pg_aggregate
catalog_row(const Aggref *aggref)
{
	HeapTuple tuple = look_up(AGGFNOID, aggref->aggfnoid);
	FormData_pg_aggregate row = *(Form_pg_aggregate) GETSTRUCT(tuple);

	ReleaseSysCache(tuple);
	return row;
}

bool
has_small_state(const Aggref *aggref)
{
	FormData_pg_aggregate row = catalog_row(aggref);

	if (row.aggtransspace > 0 || aggref->aggtranstype == INTERNALOID)
		return row.aggtransspace > 0 && row.aggtransspace <= MAX_SMALL_STATE;

	/* The built-in aggregates use an array of a fixed type as a few numbers. */
	if (aggref->aggfnoid < FirstGenbkiObjectId)
		return get_typlen(aggref->aggtranstype) > 0 || OidIsValid(row.aggsortop) ||
			   type_is_array(row.aggtranstype);

	/* A state that is copied for each row would be too slow if it grew. */
	return !type_is_array(aggref->aggtranstype);
}

bool
has_combine_function(const Aggref *aggref)
{
	FormData_pg_aggregate row = catalog_row(aggref);

	return OidIsValid(row.aggcombinefn) && aggref->aggorder == NIL &&
		   aggref->aggdistinct == NIL &&
		   (aggref->aggtranstype != INTERNALOID ||
			(OidIsValid(row.aggserialfn) && OidIsValid(row.aggdeserialfn)));
}

Oid
partial_state_type(const Aggref *aggref)
{
	return aggref->aggtranstype == INTERNALOID ? BYTEAOID : aggref->aggtranstype;
}

/* It is the aggregate's owner who must be allowed to call its functions. */
static FunctionCallInfo
prepare_call(AggState *context, const Aggref *aggref, Expr *expr, int nargs)
{
	Oid function = castNode(FuncExpr, expr)->funcid;
	HeapTuple tuple = look_up(PROCOID, aggref->aggfnoid);
	AclResult result = function_aclcheck(
		function, ((Form_pg_proc) GETSTRUCT(tuple))->proowner, ACL_EXECUTE);
	FmgrInfo *info = palloc(sizeof(FmgrInfo));
	FunctionCallInfo call = palloc0(SizeForFunctionCallInfo(nargs));

	ReleaseSysCache(tuple);
	if (result != ACLCHECK_OK)
		aclcheck_error(result, OBJECT_FUNCTION, get_func_name(function));
	InvokeFunctionExecuteHook(function);
	fmgr_info(function, info);
	fmgr_info_set_expr((Node *) expr, info);
	InitFunctionCallInfoData(*call, info, nargs, ((FuncExpr *) expr)->inputcollid,
							 (Node *) context, NULL);
	return call;
}

static NullableDatum
initial_value(const Aggref *aggref)
{
	HeapTuple tuple = look_up(AGGFNOID, aggref->aggfnoid);
	NullableDatum initial;
	Oid input;
	Oid parameter;

	initial.value =
		SysCacheGetAttr(AGGFNOID, tuple, Anum_pg_aggregate_agginitval, &initial.isnull);
	if (!initial.isnull)
	{
		getTypeInputInfo(aggref->aggtranstype, &input, &parameter);
		initial.value = OidInputFunctionCall(input, TextDatumGetCString(initial.value),
											 parameter, -1);
	}
	ReleaseSysCache(tuple);
	return initial;
}

static AggState *
make_context(Aggref *aggref, EState *estate)
{
	AggState *context = makeNode(AggState);

	context->ss.ps.state = estate;
	context->curaggcontext = CreateExprContext(estate);
	context->tmpcontext = CreateExprContext(estate);
	context->curpertrans = context->pertrans = palloc0(sizeof(AggStatePerTransData));
	context->pertrans->aggref = aggref;
	return context;
}

Transition *
transition_create(Aggref *aggref, bool combines, EState *estate)
{
	Transition *transition = palloc0(sizeof(Transition));
	FormData_pg_aggregate row = catalog_row(aggref);
	Oid types[FUNC_MAX_ARGS] = {aggref->aggtranstype};
	int ntypes = combines ? 1 : get_aggregate_argtypes(aggref, types);
	int ndirect = combines ? 0 : list_length(aggref->aggdirectargs);
	Expr *expr;

	transition->context = make_context(aggref, estate);
	transition->ninputs = ntypes - ndirect;
	build_aggregate_transfn_expr(types, ntypes, ndirect, aggref->aggvariadic,
								 aggref->aggtranstype, aggref->inputcollid,
								 combines ? row.aggcombinefn : row.aggtransfn,
								 InvalidOid, &expr, NULL);
	transition->call =
		prepare_call(transition->context, aggref, expr, 1 + transition->ninputs);
	transition->is_strict = transition->call->flinfo->fn_strict;
	if (combines && aggref->aggtranstype == INTERNALOID)
	{
		build_aggregate_deserialfn_expr(row.aggdeserialfn, &expr);
		transition->deserialize = prepare_call(transition->context, aggref, expr, 2);
	}
	get_typlenbyval(aggref->aggtranstype, &transition->state_length,
					&transition->state_by_value);
	transition->initial = initial_value(aggref);
	return transition;
}

Finisher
transition_add_finisher(Transition *transition, Aggref *aggref)
{
	AggState *context = transition->context;
	FormData_pg_aggregate row = catalog_row(aggref);
	Finisher finisher = {.aggregate = palloc0(sizeof(AggStatePerAggData))};
	Oid types[FUNC_MAX_ARGS];
	int nargs = 1;
	Expr *expr = NULL;

	finisher.aggregate->aggref = aggref;
	context->pertrans->aggshared = context->numaggs++ > 0;
	if (DO_AGGSPLIT_SKIPFINAL(aggref->aggsplit))
	{
		if (aggref->aggtranstype == INTERNALOID)
			build_aggregate_serialfn_expr(row.aggserialfn, &expr);
	}
	else if (OidIsValid(row.aggfinalfn))
	{
		int ntypes = get_aggregate_argtypes(aggref, types);

		finisher.ndirect_args = list_length(aggref->aggdirectargs);
		nargs += row.aggfinalextra ? ntypes : finisher.ndirect_args;
		build_aggregate_finalfn_expr(types, nargs, aggref->aggtranstype,
									 aggref->aggtype, aggref->inputcollid,
									 row.aggfinalfn, &expr);
	}
	if (expr != NULL)
		finisher.call = prepare_call(context, aggref, expr, nargs);
	return finisher;
}

MemoryContext
transition_memory(const Transition *transition)
{
	return transition->context->curaggcontext->ecxt_per_tuple_memory;
}

MemoryContext
transition_row_memory(const Transition *transition)
{
	return transition->context->tmpcontext->ecxt_per_tuple_memory;
}

/* This also runs the callbacks that the functions have registered. */
void
transition_reset(Transition *transition)
{
	ReScanExprContext(transition->context->curaggcontext);
}

static Datum
copy_state(const Transition *transition, Datum value)
{
	MemoryContext previous = MemoryContextSwitchTo(transition_memory(transition));

	value = datumCopy(value, transition->state_by_value, transition->state_length);
	MemoryContextSwitchTo(previous);
	return value;
}

void
transition_start(Transition *transition, TransitionState *state)
{
	NullableDatum initial = transition->initial;

	*state =
		(TransitionState){initial.isnull ? 0 : copy_state(transition, initial.value),
						  initial.isnull, initial.isnull};
}

/* False if a strict function could not take them. */
static inline bool
has_all_arguments(FunctionCallInfo call, int first)
{
	for (int i = first; i < call->nargs; i++)
	{
		if (call->args[i].isnull)
			return false;
	}
	return true;
}

static inline NullableDatum
invoke(FunctionCallInfo call)
{
	Datum value;

	call->isnull = false;
	value = FunctionCallInvoke(call);
	return (NullableDatum){value, call->isnull};
}

static NullableDatum
invoke_unless_strict(FunctionCallInfo call)
{
	if (call->flinfo->fn_strict && !has_all_arguments(call, 0))
		return (NullableDatum){.isnull = true};
	return invoke(call);
}

/* An expanded object that the function has put into our memory needs no copy. */
static Datum
replace_state(const Transition *transition, const TransitionState *old,
			  NullableDatum new)
{
	int16 length = transition->state_length;

	if (!new.isnull && !(DatumIsReadWriteExpandedObject(new.value, false, length) &&
						 MemoryContextGetParent(DatumGetEOHP(new.value)->eoh_context) ==
							 transition_memory(transition)))
		new.value = copy_state(transition, new.value);
	if (DatumIsReadWriteExpandedObject(old->value, old->is_null, length))
		DeleteExpandedObject(old->value);
	else if (!old->is_null)
		pfree(DatumGetPointer(old->value));
	return new.isnull ? 0 : new.value;
}

void
transition_advance(Transition *transition, TransitionState *state)
{
	FunctionCallInfo call = transition->call;
	NullableDatum new;

	if (transition->deserialize != NULL)
	{
		transition->deserialize->args[0] = call->args[1];
		call->args[1] = invoke_unless_strict(transition->deserialize);
	}
	if (transition->is_strict)
	{
		if (!has_all_arguments(call, 1) || (state->is_null && !state->is_unset))
			return;
		if (state->is_unset)
		{
			*state = (TransitionState){copy_state(transition, call->args[1].value)};
			return;
		}
	}
	call->args[0] = (NullableDatum){state->value, state->is_null};
	new = invoke(call);
	if (!transition->state_by_value &&
		(new.value != state->value || new.isnull != state->is_null))
		new.value = replace_state(transition, state, new);
	state->value = new.value;
	state->is_null = new.isnull;
}

NullableDatum
transition_finish(Transition *transition, const Finisher *finisher,
				  const TransitionState *state)
{
	FunctionCallInfo call = finisher->call;
	NullableDatum result = {MakeExpandedObjectReadOnly(state->value, state->is_null,
													   transition->state_length),
							state->is_null};

	if (call == NULL)
		return result;
	call->args[0] = result;
	for (int i = 1 + finisher->ndirect_args; i < call->nargs; i++)
		call->args[i] = (NullableDatum){.isnull = true};
	transition->context->curperagg = finisher->aggregate;
	result = invoke_unless_strict(call);
	transition->context->curperagg = NULL;
	return result;
}
