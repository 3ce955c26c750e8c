/*
 * intrinsics.h
 *	  The compiler's vector intrinsics, apart because they are slow to compile.
 */
#ifndef KERNEL_INTRINSICS_H
#define KERNEL_INTRINSICS_H

#include "kernel/simd.h"

#ifdef HAVE_X86_SIMD
#include <immintrin.h>
#endif

#ifdef HAVE_NEON_SIMD
#include <arm_neon.h>
#endif

#endif
