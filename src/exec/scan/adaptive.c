/*
 * adaptive.c
 *	  The choice between stock's index scan and a batch scan.
 *
 * Before it reads a row, an adaptive scan asks the index how many rows there are
 * and where.  It uses the search keys of stock's own scan, and reads only the index,
 * which takes a small part of the time that fetching the rows would.  Then:
 *
 * - If the rows are few or far apart, stock's scan runs, and we pass its rows on.
 * - If they lie close together, we read just their pages in batches.
 * - Once fetching those found so far would cost clearly more than reading the whole
 *	 table in batches, we stop counting and do that.
 *
 * A batch scan tests every row against all conditions, so any superset of the pages
 * will do.  An entry points to the root of a HOT chain, which never leaves its page.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/xact.h"
#include "executor/executor.h"

#include "compat.h"
#include "exec/core/rent.h"
#include "exec/scan/adaptive.h"

/* The rent must exceed the price by what the counting has added to it. */
#define COUNTING_MARGIN 1.3

/* Taking a row from stock's scan, and putting it into a batch. */
#define PASSED_ROW_NS 50.0

/* Starting a batch scan, and passing over a page that it does not read. */
#define STARTUP_NS 20000.0
#define SKIPPED_PAGE_NS 4.0

typedef struct Survey
{
	Relation table;
	Snapshot snapshot;
	bool in_page_order; /* stock visits each page once, as a bitmap scan does */
	bool is_index_only;
	double budget;
	double rent;
	int npages;
	Bitmapset *pages;
} Survey;

/* False once the budget is spent. */
static bool
count_entries(Survey *survey, Relation index, ScanKey keys, int nkeys)
{
	IndexScanDesc search =
		begin_index_scan(survey->table, index, survey->snapshot, nkeys);
	BlockNumber last = InvalidBlockNumber;
	ItemPointer entry;

	index_rescan(search, keys, nkeys, NULL, 0);
	while (survey->rent <= survey->budget &&
		   (entry = index_getnext_tid(search, ForwardScanDirection)) != NULL)
	{
		BlockNumber block = ItemPointerGetBlockNumber(entry);
		bool is_new;

		survey->rent += RENT_OF_ROW + PASSED_ROW_NS;
		if (block == last)
			continue;
		CHECK_FOR_INTERRUPTS();

		/* The scan reads all blocks whose numbers a set cannot hold. */
		is_new = block <= PG_INT32_MAX && !bms_is_member((int) block, survey->pages);
		if (is_new)
			survey->pages = bms_add_member(survey->pages, (int) block);
		survey->npages += is_new;
		if ((is_new || !survey->in_page_order) && !survey->is_index_only)
			survey->rent +=
				block == last + 1 || (!is_new && survey->npages < WARM_PAGES)
					? RENT_OF_WARM_PAGE
					: RENT_OF_COLD_PAGE;
		last = block;
	}
	index_endscan(search);
	return survey->rent <= survey->budget;
}

/* A rescan is what makes an index scan compute its search values. */
static bool
survey_search(Survey *survey, PlanState *state)
{
	IndexScanState *plain = (IndexScanState *) state;
	IndexOnlyScanState *only = (IndexOnlyScanState *) state;
	BitmapIndexScanState *bitmap = (BitmapIndexScanState *) state;
	BitmapOrState *any = (BitmapOrState *) state;

	if (state->chgParam != NULL ||
		(IsA(state, IndexScanState) && !plain->iss_RuntimeKeysReady) ||
		(IsA(state, IndexOnlyScanState) && !only->ioss_RuntimeKeysReady) ||
		(IsA(state, BitmapIndexScanState) && !bitmap->biss_RuntimeKeysReady))
		ExecReScan(state);
	if (IsA(state, IndexScanState))
		return count_entries(survey, plain->iss_RelationDesc, plain->iss_ScanKeys,
							 plain->iss_NumScanKeys);
	if (IsA(state, IndexOnlyScanState))
		return count_entries(survey, only->ioss_RelationDesc, only->ioss_ScanKeys,
							 only->ioss_NumScanKeys);
	if (IsA(state, BitmapIndexScanState))
	{
		/* A B-tree goes through the values of an array by itself. */
		Assert(bitmap->biss_NumArrayKeys == 0);
		return count_entries(survey, bitmap->biss_RelationDesc, bitmap->biss_ScanKeys,
							 bitmap->biss_NumScanKeys);
	}
	if (IsA(state, BitmapHeapScanState))
		return survey_search(survey, outerPlanState(state));
	Assert(IsA(state, BitmapOrState));
	for (int i = 0; i < any->nplans; i++)
	{
		if (!survey_search(survey, any->bitmapplans[i]))
			return false;
	}
	return true;
}

static ScanMethod
ask_index(AccelNode *node, Bitmapset **pages)
{
	PlanState *stock = node_child(node, 0);
	Relation table = node->css.ss.ss_currentRelation;
	double price = 1000.0 * node->spec->batch_price;
	Survey survey = {table, node->css.ss.ps.state->es_snapshot,
					 IsA(stock, BitmapHeapScanState), IsA(stock, IndexOnlyScanState),
					 COUNTING_MARGIN * price};
	int64 pages_before = pages_visited();
	double nblocks;

	if (!survey_search(&survey, stock))
		return SCAN_WHOLE_TABLE;

	/* Stock's scan would go through the index once more. */
	survey.rent += RENT_OF_WARM_PAGE * (double) (pages_visited() - pages_before);
	if (survey.rent < STARTUP_NS)
		return SCAN_BY_INDEX;
	nblocks = Max(1, RelationGetNumberOfBlocks(table));

	/* A block past the end keeps the set from being NULL. */
	*pages = bms_add_member(survey.pages, (int) Min(nblocks, PG_INT32_MAX));
	return STARTUP_NS + nblocks * SKIPPED_PAGE_NS + price * survey.npages / nblocks <
				   survey.rent
			   ? SCAN_FOUND_PAGES
			   : SCAN_BY_INDEX;
}

ScanMethod
choose_scan_method(AccelNode *node, pg_atomic_uint32 *agreed, Bitmapset **pages)
{
	uint32 theirs = agreed ? pg_atomic_read_u32(agreed) : SCAN_UNDECIDED;
	ScanMethod own = SCAN_BY_INDEX;

	*pages = NULL;
	if (theirs == SCAN_BY_INDEX || theirs == SCAN_WHOLE_TABLE)
		return theirs;

	/* A serializable scan would lock the table, and so make more transactions fail. */
	if ((node->stage.drained || scan_spec(node->spec)->always_asks_index) &&
		!IsolationIsSerializable())
		own = ask_index(node, pages);
	if (agreed == NULL || (theirs == SCAN_UNDECIDED &&
						   pg_atomic_compare_exchange_u32(agreed, &theirs, own)))
		return own;
	return theirs == SCAN_FOUND_PAGES && *pages == NULL ? SCAN_WHOLE_TABLE : theirs;
}
