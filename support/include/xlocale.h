/*
 * xlocale.h
 *	  Lets a current C library compile against a PostgreSQL that was configured
 *	  with glibc before 2.26, as conda-forge's is.  Searched last.
 */
#include <locale.h>
