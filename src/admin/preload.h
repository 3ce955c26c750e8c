/*
 * preload.h
 *	  Which libraries new sessions of this database load.
 *
 * A list of libraries is a List of C strings.
 */
#ifndef ADMIN_PRELOAD_H
#define ADMIN_PRELOAD_H

#include "nodes/pg_list.h"

#define PRELOAD_SETTING "session_preload_libraries"

extern bool names_join_accel(List *libraries);
extern List *without_join_accel(List *libraries);
extern bool same_libraries(List *a, List *b);

extern bool stored_libraries(Oid database, Oid role, List **libraries);
extern List *inherited_libraries(void);
extern void store_database_libraries(List *libraries);

extern bool preloaded_for(Oid role);
extern List *roles_with_own_libraries(void);

#endif
