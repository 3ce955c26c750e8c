/*
 * stats.c
 *	  The SQL functions behind the view join_accel_stats.
 */
#include "postgres.h"

#include "funcapi.h"
#include "utils/tuplestore.h"
#include "utils/timestamp.h"

#include "admin/sql_function.h"
#include "tree/stats.h"

SQL_FUNCTION(join_accel_counters);
SQL_FUNCTION(join_accel_counting_since);
SQL_FUNCTION(join_accel_stats_reset);

Datum
join_accel_counters(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;

	InitMaterializedSRF(fcinfo, 0);
	stats_flush();
	for (int place = 0; place < STATS_DATABASES; place++)
	{
		int64 figures[STATS];
		Datum values[1 + STATS] = {ObjectIdGetDatum(stats_read(place, figures))};
		bool nulls[1 + STATS] = {false};

		if (!OidIsValid(DatumGetObjectId(values[0])))
			continue;
		for (int i = 0; i < STATS; i++)
			values[1 + i] = Int64GetDatum(figures[i]);
		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
	return (Datum) 0;
}

Datum
join_accel_counting_since(PG_FUNCTION_ARGS)
{
	if (stats_start_time() == 0)
		PG_RETURN_NULL();
	PG_RETURN_TIMESTAMPTZ(stats_start_time());
}

Datum
join_accel_stats_reset(PG_FUNCTION_ARGS)
{
	stats_reset();
	PG_RETURN_VOID();
}
