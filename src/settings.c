/*
 * settings.c
 *	  The join_accel.* settings.
 */
#include "postgres.h"

#include <float.h>
#include <limits.h>

#include "utils/guc.h"
#include "utils/plancache.h"

#include "kernel/simd.h"
#include "settings.h"

#define SIMD_AUTO (-1)

/* With assertions on, PostgreSQL wants an enum to start at its default. */
AccelSettings accel_settings = {.simd = SIMD_AUTO};

/* A cached plan was chosen under the old value. */
static void
replan_on_switch(bool value, void *extra)
{
	ResetPlanCache();
}

static void
replan_on_number(int value, void *extra)
{
	ResetPlanCache();
}

static void
replan_on_cost(double value, void *extra)
{
	ResetPlanCache();
}

static bool
check_simd(int *value, void **extra, GucSource source)
{
	if (*value == SIMD_AUTO || simd_supported(*value))
		return true;
	GUC_check_errdetail("This CPU does not support %s.", simd_name(*value));
	GUC_check_errhint("Use \"auto\" to take the best one that it has.");
	return false;
}

static void
assign_simd(int value, void *extra)
{
	simd_level = value == SIMD_AUTO ? simd_best() : (SimdLevel) value;
}

static void
define_switch(const char *name, bool *variable, bool initial, const char *description)
{
	DefineCustomBoolVariable(name, description, NULL, variable, initial, PGC_USERSET,
							 GUC_EXPLAIN, NULL, replan_on_switch, NULL);
}

void
define_settings(void)
{
	static const struct config_enum_entry simd_options[] = {
		{"auto", SIMD_AUTO, false}, {"scalar", SIMD_SCALAR, false},
		{"avx2", SIMD_AVX2, false}, {"avx512", SIMD_AVX512, false},
		{"neon", SIMD_NEON, false}, {NULL, 0, false}};
	AccelSettings *settings = &accel_settings;

	define_switch("join_accel.enabled", &settings->enabled, true,
				  "Lets the planner use join_accel's nodes.");
	define_switch("join_accel.enable_scan", &settings->enable_scan, true,
				  "Enables batch scans of heap tables.");
	define_switch("join_accel.enable_hash_join", &settings->enable_hash_join, true,
				  "Enables batch hash joins.");
	define_switch("join_accel.enable_or_join", &settings->enable_or_join, true,
				  "Enables hashing each arm of an OR of equalities in a join.");
	define_switch("join_accel.enable_range_join", &settings->enable_range_join, true,
				  "Enables searching sorted rows for the inequalities of a join.");
	define_switch("join_accel.enable_nested_loop", &settings->enable_nested_loop, true,
				  "Enables batch joins that must test every pair of rows.");
	define_switch("join_accel.enable_adaptive_join", &settings->enable_adaptive_join,
				  true, "Lets a loop over an index become a hash join at run time.");
	define_switch("join_accel.enable_adaptive_scan", &settings->enable_adaptive_scan,
				  true, "Lets an index scan become a batch scan at run time.");
	define_switch("join_accel.enable_aggregate", &settings->enable_aggregate, true,
				  "Enables batch aggregation.");
	define_switch("join_accel.enable_grouping_sets", &settings->enable_grouping_sets,
				  true, "Enables batch aggregation by GROUPING SETS, ROLLUP and CUBE.");
	define_switch("join_accel.enable_set_op", &settings->enable_set_op, true,
				  "Enables batch UNION, INTERSECT and EXCEPT.");
	define_switch("join_accel.enable_sort", &settings->enable_sort, true,
				  "Enables batch sorts.");
	define_switch("join_accel.enable_sort_quota", &settings->enable_sort_quota, true,
				  "Lets a batch sort keep only the first rows of each group.");
	define_switch("join_accel.enable_window", &settings->enable_window, true,
				  "Enables batch window functions.");
	define_switch("join_accel.enable_in_list", &settings->enable_in_list, true,
				  "Enables the kernels for IN lists and arrays.");
	define_switch("join_accel.enable_lazy_filter", &settings->enable_lazy_filter, true,
				  "Computes one-sided parts of a join filter per row, not per pair.");
	define_switch("join_accel.enable_null_aware", &settings->enable_null_aware, true,
				  "Enables null-aware joins for IN and NOT IN over subqueries.");
	define_switch("join_accel.enable_decorrelation", &settings->enable_decorrelation,
				  true, "Enables running a correlated subquery as a join.");
	define_switch(
		"join_accel.enable_subquery_memo", &settings->enable_subquery_memo, true,
		"Runs a correlated subquery once for each distinct set of arguments, or unnested.");
	define_switch("join_accel.enable_cte", &settings->enable_cte, true,
				  "Enables storing and reading a CTE in batches.");
	define_switch("join_accel.enable_writes", &settings->enable_writes, true,
				  "Enables batch nodes in statements that change or lock rows.");
	define_switch("join_accel.enable_runtime_filter", &settings->enable_runtime_filter,
				  true, "Lets a join's build side filter the scans of its probe side.");
	define_switch("join_accel.enable_colocation", &settings->enable_colocation, true,
				  "Enables joining partitioned tables one bucket group at a time.");
	define_switch("join_accel.enable_broadcast", &settings->enable_broadcast, true,
				  "Enables building a small side once for all partitions.");
	define_switch("join_accel.enable_memo", &settings->enable_memo, true,
				  "Computes a costly expression once for each distinct value.");
	define_switch("join_accel.enable_cache", &settings->enable_cache, true,
				  "Lets scans read and fill the column cache.");
	define_switch(
		"join_accel.verify_cache", &settings->verify_cache, false,
		"Compares all that a scan takes from the column cache with the table.");
	define_switch(
		"join_accel.force", &settings->force, false,
		"Takes an accelerated path wherever one is legal, whatever it costs.");
	define_switch("join_accel.log_declined", &settings->log_declined, false,
				  "Reports why a join or subquery is left to PostgreSQL.");

	DefineCustomRealVariable(
		"join_accel.min_cost",
		"Sets the estimated cost below which a statement keeps PostgreSQL's plan.",
		NULL, &settings->min_cost, 500, 0, DBL_MAX, PGC_USERSET, GUC_EXPLAIN, NULL,
		replan_on_cost, NULL);
	DefineCustomIntVariable(
		"join_accel.broadcast_threshold",
		"Sets the largest estimated side that is broadcast.",
		"Zero turns broadcast joins off.", &settings->broadcast_threshold, 10 * 1024, 0,
		INT_MAX, PGC_USERSET, GUC_UNIT_KB | GUC_EXPLAIN, NULL, replan_on_number, NULL);
	DefineCustomIntVariable(
		"join_accel.cache_size", "Sets the disk space for the column cache.",
		"Zero turns the cache off.", &settings->cache_size, 0, 0, INT_MAX, PGC_SIGHUP,
		GUC_UNIT_KB, NULL, replan_on_number, NULL);
	DefineCustomIntVariable("join_accel.batch_size", "Sets the most rows in a batch.",
							NULL, &settings->batch_size, 1024, 1, MAX_BATCH_SIZE,
							PGC_USERSET, GUC_EXPLAIN, NULL, NULL, NULL);
	DefineCustomEnumVariable("join_accel.simd", "Sets the kernels' instruction set.",
							 NULL, &settings->simd, SIMD_AUTO, simd_options,
							 PGC_USERSET, GUC_EXPLAIN, check_simd, assign_simd, NULL);

	MarkGUCPrefixReserved("join_accel");
}

int
disable_for_now(void)
{
	int level = NewGUCNestLevel();

	(void) set_config_option("join_accel.enabled", "off", PGC_USERSET, PGC_S_SESSION,
							 GUC_ACTION_SAVE, true, 0, false);
	return level;
}
