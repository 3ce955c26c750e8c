/*
 * custom_scan.h
 *	  Where PostgreSQL's executor enters ours.
 */
#ifndef EXEC_CUSTOM_SCAN_H
#define EXEC_CUSTOM_SCAN_H

extern void register_nodes(void);
extern void install_executor_hook(void);

#endif
