/*
 * rent.c
 *	  Adding up what the lookups of a nested loop cost.
 *
 * A lookup costs mostly the pages that it visits, which PostgreSQL counts.  But it
 * takes four times as long if they are not in the CPU's caches, as they are when the
 * keys come in order or repeat.  We tell by whether a recent lookup ended on the
 * same page of the table.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/relscan.h"
#include "executor/tuptable.h"
#include "nodes/nodeFuncs.h"

#include "exec/core/rent.h"

/* Of a table with more partitions, these stand for all. */
#define MAX_WATCHED_SCANS 32

static bool
find_scans(PlanState *state, List **scans)
{
	if (!IsA(state, IndexScanState) && !IsA(state, IndexOnlyScanState) &&
		!IsA(state, BitmapHeapScanState))
		return planstate_tree_walker(state, find_scans, scans);
	*scans = lappend(*scans, state);
	return list_length(*scans) == MAX_WATCHED_SCANS;
}

void
meter_init(RentMeter *meter, PlanState *lookup)
{
	*meter = (RentMeter){0};
	find_scans(lookup, &meter->scans);
}

/* Or 0.  A search's own address is not initialized until it has found a row. */
static BlockNumber
last_page_found(PlanState *scan)
{
	TupleTableSlot *slot = ((ScanState *) scan)->ss_ScanTupleSlot;
	IndexScanDesc search = IsA(scan, IndexOnlyScanState)
							   ? ((IndexOnlyScanState *) scan)->ioss_ScanDesc
							   : NULL;

	if (search != NULL && search->xs_itup != NULL)
		return ItemPointerGetBlockNumberNoCheck(&search->xs_heaptid);
	if (TTS_IS_BUFFERTUPLE(slot))
		return ItemPointerGetBlockNumberNoCheck(
			&((BufferHeapTupleTableSlot *) slot)->base.tupdata.t_self);
	return 0;
}

/* A bitmap scan leaves no trace, but is chosen for rows that lie scattered. */
static bool
ended_on_warm_page(RentMeter *meter)
{
	uint32 place = 0;
	uint32 *recent;
	bool is_warm;
	ListCell *cell;

	foreach(cell, meter->scans)
	{
		PlanState *scan = lfirst(cell);

		if (IsA(scan, BitmapHeapScanState))
			return false;
		place += last_page_found(scan);
	}
	recent = &meter->recent_places[place % WARM_PAGES];
	is_warm = *recent == place;
	*recent = place;
	return is_warm;
}

void
meter_end_lookup(RentMeter *meter)
{
	if (meter->nhits > 0)
		meter->rent +=
			(double) meter->nhits *
			(ended_on_warm_page(meter) ? RENT_OF_WARM_PAGE : RENT_OF_COLD_PAGE);
	meter->rent += RENT_OF_READ * (double) meter->nreads;
	meter->nhits = meter->nreads = 0;
}
