/*
 * path_tree.h
 *	  Walking and copying the paths that PostgreSQL has chosen.
 */
#ifndef PLAN_CORE_PATH_TREE_H
#define PLAN_CORE_PATH_TREE_H

#include "nodes/pathnodes.h"

/* The places, each a Path **, that hold a path's children. */
extern List *subpath_places(Path *path);

/* The children themselves, also those of a custom path. */
extern List *subpaths_of(Path *path);

static inline Path *
first_subpath(Path *path)
{
	return *(Path **) linitial(subpath_places(path));
}

/* A copy of one stock node, whose children may then be replaced. */
extern Path *copy_path_node(const Path *path);

/* The scans of indexes that a scan of a table is made of, as IndexPaths. */
extern List *index_paths_of(Path *scan);

/* Whether it reads all of an index and its table, only for their order or columns. */
extern bool reads_whole_index(const Path *scan);

static inline bool
reads_whole_table(const Path *scan)
{
	return scan->pathtype == T_SeqScan || reads_whole_index(scan);
}

/* Whether it does so, or is expected to find over half of all rows in a full index. */
extern bool expects_most_of_table(const Path *scan);

static inline bool
stops_at_first_match(const JoinPath *join)
{
	return join->inner_unique || join->jointype == JOIN_SEMI ||
		   join->jointype == JOIN_ANTI;
}

/* Whether a merge join sorts all of one side itself, before it takes a row of it. */
extern bool merge_join_sorts(const MergePath *join, bool is_inner);

/* Whether it is an aggregate without groups, or passes the row of one on. */
extern bool returns_one_row(Path *path);

/* The least that reading a path to its end costs, even if it has no rows. */
extern Cost certain_cost(Path *path);

/* The part of a path's cost that does not rest on a guessed number of rows. */
extern Cost evident_cost(PlannerInfo *root, Path *path);

#endif
