/*
 * function_checks.h
 *	  What a call's collation and constant arguments mean for its kernel.
 */
#ifndef EXPR_FUNCTION_CHECKS_H
#define EXPR_FUNCTION_CHECKS_H

#include "expr/functions.h"

/* Returns false if the kernel cannot serve the call.  May amend the choice. */
typedef bool (*KernelCheck)(const CallSite *site, KernelChoice *choice);

extern bool check_bytewise_equality(const CallSite *site, KernelChoice *choice);
extern bool check_bytewise_order(const CallSite *site, KernelChoice *choice);
extern bool check_divisor(const CallSite *site, KernelChoice *choice);
extern bool check_date_field(const CallSite *site, KernelChoice *choice);
extern bool check_timestamp_field(const CallSite *site, KernelChoice *choice);
extern bool check_encoding(const CallSite *site, KernelChoice *choice);
extern bool check_substring(const CallSite *site, KernelChoice *choice);
extern bool check_pattern(const CallSite *site, KernelChoice *choice);
extern bool check_regex(const CallSite *site, KernelChoice *choice);
extern bool check_search(const CallSite *site, KernelChoice *choice);
extern bool check_ascii_case(const CallSite *site, KernelChoice *choice);
extern bool check_epoch(const CallSite *site, KernelChoice *choice);
extern bool check_time_unit(const CallSite *site, KernelChoice *choice);
extern bool allow_null_results(const CallSite *site, KernelChoice *choice);

#endif
