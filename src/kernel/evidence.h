/*
 * evidence.h
 *	  What one vectorized pass learns about cells, so that a loop can do without checks.
 */
#ifndef KERNEL_EVIDENCE_H
#define KERNEL_EVIDENCE_H

#include "kernel/cell.h"

typedef struct Evidence
{
	Cell differences; /* the bits in which some cell differs from a model */
	Cell magnitudes;  /* no cell is above this, or below its complement */
} Evidence;

ALWAYS_INLINE void
gather_evidence(Evidence *evidence, Cell cell, Cell model)
{
	evidence->differences |= cell ^ model;
	evidence->magnitudes |= cell < 0 ? ~cell : cell;
}

extern Evidence survey_bits(const Cell *cells, int count, Cell model);

#endif
