/*
 * adaptive.h
 *	  The choice between stock's index scan and a batch scan.
 */
#ifndef EXEC_SCAN_ADAPTIVE_H
#define EXEC_SCAN_ADAPTIVE_H

#include "exec/core/node.h"

typedef enum ScanMethod
{
	SCAN_UNDECIDED,
	SCAN_BY_INDEX,
	SCAN_FOUND_PAGES,
	SCAN_WHOLE_TABLE,
} ScanMethod;

/*
 * The quickest method for a scan whose child is stock's.  "agreed" is where the
 * workers of a parallel scan meet, or NULL.  Sets *pages for SCAN_FOUND_PAGES.
 */
extern ScanMethod choose_scan_method(AccelNode *node, pg_atomic_uint32 *agreed,
									 Bitmapset **pages);

#endif
