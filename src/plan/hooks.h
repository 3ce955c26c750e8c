/*
 * hooks.h
 *	  Where join_accel enters the planner.
 */
#ifndef PLAN_HOOKS_H
#define PLAN_HOOKS_H

extern void install_planner_hooks(void);

#endif
