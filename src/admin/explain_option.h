/*
 * explain_option.h
 *	  EXPLAIN (ACCEL), where PostgreSQL lets extensions add options.
 */
#ifndef ADMIN_EXPLAIN_OPTION_H
#define ADMIN_EXPLAIN_OPTION_H

extern void install_explain_option(void);

#endif
