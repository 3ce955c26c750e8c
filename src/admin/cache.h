/*
 * cache.h
 *	  The SQL functions of the column cache, and its answer to DROP and TRUNCATE.
 */
#ifndef ADMIN_CACHE_H
#define ADMIN_CACHE_H

extern void install_cache_hook(void);

#endif
