/*
 * prefetch.h
 *	  Bringing memory into cache a little at a time, between other work.
 */
#ifndef KERNEL_PREFETCH_H
#define KERNEL_PREFETCH_H

#define LINE_SIZE 64

/* A guess at what is needed next.  It is never read, so it may be any address. */
typedef struct Prefetch
{
	const char *next;
	const char *end;
} Prefetch;

static inline void
prefetch_lines(Prefetch *prefetch, int nlines)
{
	for (; nlines > 0 && prefetch->next < prefetch->end; nlines--)
	{
		__builtin_prefetch(prefetch->next, 0, 2);
		prefetch->next += LINE_SIZE;
	}
}

#endif
