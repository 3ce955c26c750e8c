/*
 * settings.h
 *	  The values of the join_accel.* settings.
 */
#ifndef JOIN_ACCEL_SETTINGS_H
#define JOIN_ACCEL_SETTINGS_H

#define MAX_BATCH_SIZE 8192

typedef struct AccelSettings
{
	bool enabled;
	bool enable_scan;
	bool enable_hash_join;
	bool enable_or_join;
	bool enable_range_join;
	bool enable_nested_loop;
	bool enable_adaptive_join;
	bool enable_adaptive_scan;
	bool enable_aggregate;
	bool enable_grouping_sets;
	bool enable_set_op;
	bool enable_sort;
	bool enable_sort_quota;
	bool enable_window;
	bool enable_in_list;
	bool enable_lazy_filter;
	bool enable_null_aware;
	bool enable_decorrelation;
	bool enable_subquery_memo;
	bool enable_cte;
	bool enable_writes;
	bool enable_runtime_filter;
	bool enable_colocation;
	bool enable_broadcast;
	bool enable_memo;
	bool enable_cache;
	bool verify_cache;
	bool force;
	bool log_declined;
	double min_cost;
	int broadcast_threshold; /* kB */
	int cache_size;			 /* kB */
	int batch_size;
	int simd;
} AccelSettings;

extern AccelSettings accel_settings;

extern void define_settings(void);

/* Turn join_accel.enabled off until AtEOXact_GUC gets the result, or an error. */
extern int disable_for_now(void);

#endif
