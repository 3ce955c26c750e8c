/*
 * compare.c
 *	  join_accel_compare(): one query, with join_accel on and off.
 *
 * Both runs use the caller's snapshot.  Each is a read-only subtransaction that is
 * rolled back, which also undoes a function's writes to a temporary table.  One more
 * surrounds them and the parser, which may run the CHECK of a domain.
 * The rows are not kept: we add up a hash of each one's text, which ignores their
 * order.
 *
 * Stock runs second.  If the first run has to fill the buffers, that counts against us.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "funcapi.h"
#include "portability/instr_time.h"
#include "tcop/tcopprot.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "admin/caveats.h"
#include "admin/sql_function.h"
#include "compat.h"
#include "kernel/hash.h"
#include "tree/stats.h"
#include "vector/memory.h"

SQL_FUNCTION(join_accel_compare);

typedef struct Run
{
	DestReceiver receiver;
	FmgrInfo *outputs;
	MemoryContext row_memory;

	int64 nrows;
	uint64 digest;
	float8 milliseconds;
	bool is_accelerated;
} Run;

typedef struct Comparison
{
	const char *text;
	Query *query;
	const char *caveat;
	Run ours;
	Run stock;
} Comparison;

static void
start_digest(DestReceiver *receiver, int operation, TupleDesc columns)
{
	Run *run = (Run *) receiver;

	run->row_memory = create_context("join_accel compared row");
	run->outputs = palloc(sizeof(FmgrInfo) * columns->natts);
	for (int i = 0; i < columns->natts; i++)
	{
		Oid function;
		bool is_varlena;

		getTypeOutputInfo(TupleDescAttr(columns, i)->atttypid, &function, &is_varlena);
		fmgr_info(function, &run->outputs[i]);
	}
}

static bool
digest_row(TupleTableSlot *row, DestReceiver *receiver)
{
	Run *run = (Run *) receiver;
	MemoryContext previous = MemoryContextSwitchTo(run->row_memory);
	uint64 hash = 0;

	slot_getallattrs(row);
	for (int i = 0; i < row->tts_nvalid; i++)
	{
		const char *text = row->tts_isnull[i] ? NULL
											  : OutputFunctionCall(&run->outputs[i],
																   row->tts_values[i]);

		hash = text ? checksum_of(text, strlen(text), hash) : hash_word(hash);
	}
	run->digest += hash;
	run->nrows++;
	MemoryContextSwitchTo(previous);
	MemoryContextReset(run->row_memory);
	return true;
}

static void
do_nothing(DestReceiver *receiver)
{
}

static void
plan_and_run(Run *run, Query *query, const char *text)
{
	uint64 runs_before = stats_accelerated_runs;
	instr_time start;
	instr_time end;
	PlannedStmt *statement;
	QueryDesc *desc;

	*run = (Run){{digest_row, start_digest, do_nothing, do_nothing, DestNone}};
	INSTR_TIME_SET_CURRENT(start);
	statement = call_planner(pg_plan_query, copyObject(query), text,
							 CURSOR_OPT_PARALLEL_OK, NULL, NULL);
	desc = CreateQueryDesc(statement, text, GetActiveSnapshot(), InvalidSnapshot,
						   &run->receiver, NULL, NULL, 0);
	ExecutorStart(desc, 0);
	run_to_end(desc);
	ExecutorFinish(desc);
	ExecutorEnd(desc);
	FreeQueryDesc(desc);
	INSTR_TIME_SET_CURRENT(end);
	INSTR_TIME_SUBTRACT(end, start);
	run->milliseconds = INSTR_TIME_GET_MILLISEC(end);
	run->is_accelerated = stats_accelerated_runs > runs_before;
}

static void
set_for_now(const char *name, const char *value)
{
	(void) set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_LOCAL,
							 true, 0, false);
}

static void
do_and_roll_back(void (*work)(Comparison *comparison), Comparison *comparison)
{
	MemoryContext memory = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	const char *clients_text = debug_query_string;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(memory);
	PG_TRY();
	{
		set_for_now("transaction_read_only", "on");

		/* It is to be planned as if the client had sent it. */
		debug_query_string = comparison->text;
		work(comparison);
	}
	PG_CATCH();
	{
		ErrorData *error;

		/* A caller that catches it expects to find its own subtransaction. */
		debug_query_string = clients_text;
		MemoryContextSwitchTo(memory);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
		MemoryContextSwitchTo(memory);
		CurrentResourceOwner = owner;
		ReThrowError(error);
	}
	PG_END_TRY();
	debug_query_string = clients_text;
	RollbackAndReleaseCurrentSubTransaction();
	MemoryContextSwitchTo(memory);
	CurrentResourceOwner = owner;
}

static void
run_ours(Comparison *comparison)
{
	set_for_now("join_accel.enabled", "on");
	plan_and_run(&comparison->ours, comparison->query, comparison->text);
}

static void
run_stock(Comparison *comparison)
{
	set_for_now("join_accel.enabled", "off");
	plan_and_run(&comparison->stock, comparison->query, comparison->text);
}

/* Positions in errors are those in the statement, not in the call. */
static void
point_into_statement(void *text)
{
	int position = geterrposition();

	if (position > 0)
	{
		errposition(0);
		internalerrposition(position);
		internalerrquery(text);
	}
}

static Query *
read_only_query(const char *text)
{
	ErrorContextCallback context = {error_context_stack, point_into_statement,
									unconstify(char *, text)};
	List *statements;
	List *queries = NIL;
	Query *query;

	error_context_stack = &context;
	statements = pg_parse_query(text);
	if (list_length(statements) != 1)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("join_accel_compare() takes exactly one statement"),
				errhint("Call it once for each."));
	if (IsA(linitial_node(RawStmt, statements)->stmt, SelectStmt))
		queries = pg_analyze_and_rewrite_fixedparams(linitial(statements), text, NULL,
													 0, NULL);
	error_context_stack = context.previous;

	query = list_length(queries) == 1 ? linitial(queries) : NULL;
	if (query == NULL || query->commandType != CMD_SELECT || query->hasModifyingCTE ||
		query->rowMarks != NIL)
		ereport(
			ERROR, errcode(ERRCODE_READ_ONLY_SQL_TRANSACTION),
			errmsg(
				"join_accel_compare() runs only a query that neither writes nor locks"),
			errhint("Compare a SELECT of the rows that the statement would change."));
	return query;
}

static void
parse_and_run_both(Comparison *comparison)
{
	comparison->query = read_only_query(comparison->text);
	comparison->caveat = find_caveat(comparison->query);
	do_and_roll_back(run_ours, comparison);
	do_and_roll_back(run_stock, comparison);
}

static Comparison
compare(const char *text)
{
	Comparison comparison = {text};

	do_and_roll_back(parse_and_run_both, &comparison);
	return comparison;
}

Datum
join_accel_compare(PG_FUNCTION_ARGS)
{
	Comparison comparison = compare(text_to_cstring(PG_GETARG_TEXT_PP(0)));
	const char *caveat = comparison.caveat;
	Run ours = comparison.ours;
	Run stock = comparison.stock;
	bool agree = ours.nrows == stock.nrows && ours.digest == stock.digest;
	Datum values[] = {
		Float8GetDatum(stock.milliseconds),
		Float8GetDatum(ours.milliseconds),
		BoolGetDatum(agree),
		Int64GetDatum(stock.nrows),
		CStringGetTextDatum(ours.is_accelerated ? "accelerated" : "stock"),
		caveat ? CStringGetTextDatum(caveat) : 0};
	bool nulls[lengthof(values)] = {
		[2] = !agree && caveat != NULL, [5] = caveat == NULL};
	TupleDesc columns;

	if (get_call_result_type(fcinfo, NULL, &columns) != TYPEFUNC_COMPOSITE)
		elog(ERROR, "return type must be a row type");
	PG_RETURN_DATUM(
		HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(columns), values, nulls)));
}
