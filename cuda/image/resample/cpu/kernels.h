/* The CPU's innermost loops, which are compiled for each instruction set. */
#pragma once

#include "image/resample/cpu/tiles.h"

/* A run is some rows of a tile: texels that each have their own place in the source. */
#define CF_RUN_ROWS 4
#define CF_RUN (CF_RUN_ROWS * CF_CPU_TILE)
#define CF_RUN_MOST_TAPS 96
/* Columns past a filter's last that may be read. */
#define CF_RUN_SPARE_COLUMNS 5

typedef struct {
  _Alignas(32) float lead[CF_RUN]; /* from the first tap to the filter's centre, in texels */
  float stretch[CF_RUN];           /* of the filter, from 1 up */
  int taps;                        /* of the widest */
} CfRunAxis;

typedef struct {
  const uint8_t *source; /* laid out as the group's */
  uint32_t stride;
  _Alignas(32) uint32_t offset[CF_RUN]; /* of the first tap, in bytes */
  CfRunAxis x, y;
} CfRun;

/* Centres a texel's filter on the index @at, and returns its first tap, if that is not negative. */
CF_INLINE int
cf_run_place (CfRunAxis *axis, int texel, float at, float reach)
{
  int first = (int) (at + (1 - reach));

  axis->lead[texel] = at - (float) first;
  return first;
}

/* A filter for each column or line of a scaled picture. */
typedef struct {
  int count;  /* weights for each */
  int *first; /* source texel of each */
  float *weights;
  uint32_t *fixed; /* the same out of 2^14, in both halves */
} CfFilters;

/* The source texels that @count filters from @index span. They may run backwards. */
CF_INLINE void
cf_filters_span (const CfFilters *filters, int index, int count, int *first, int *length)
{
  int one_end = filters->first[index], other_end = filters->first[index + count - 1];

  *first = MIN (one_end, other_end);
  *length = ABS (one_end - other_end) + filters->count;
}

#define CF_SCALE_LINES 16
#define CF_SCALE_COLUMNS 256
#define CF_SCALE_CHUNK 64
/* Samples that are filtered across and stored together: whole texels of any kind. */
#define CF_SCALE_BLOCK 48

typedef struct {
  const CfFilters *across, *down;
  CfRect output, source;
  /* Aligned memory for halves: a chunk of each row, and all lines of each sample and a chunk more.
   */
  void *chunk, *band;
} CfScaleTile;

/* Rounding errors add up. This many terms in fixed point keep them below half of the last bit. */
CF_INLINE int
cf_most_fixed_terms (const CfTexelGroup *group)
{
  return (48 << 8) / (group->max_value + 1);
}

#define CF_NO_BYTE 0x80

/* Makes a row of the output from bytes of a row of the source. Each 16 of them come from `pieces`
 * times 16 that lie together. */
typedef struct {
  int bytes, pieces;
  uint32_t *offsets; /* for each 16 bytes; the last 32 end with the row */
  uint8_t *indices;  /* by 32 bytes, piece and byte */
} CfPicker;

typedef struct {
  /* The group's filter applies. */
  void (*filter_run) (const CfTexelGroup *group, const CfRun *run, CfTileWords texels);
  /* Writes the output, unless it meets alpha and returns false.
   */
  bool (*scale_tile) (const CfTexelGroup *group, const CfScaleTile *tile);
  void (*pick_row) (const CfPicker *picker, const uint8_t *from, uint8_t *to);
} CfCpuKernels;

#if defined(__x86_64__) && !defined(__clang__) && \
    (!defined(CF_BASELINE_ONLY) || defined(__SANITIZE_ADDRESS__))
#define CF_HAVE_AVX2_KERNELS
#endif

extern const CfCpuKernels cf_baseline_kernels, cf_avx2_kernels;

CF_INLINE const CfCpuKernels *
cf_cpu_kernels (void)
{
#ifdef CF_HAVE_AVX2_KERNELS
  if (CF_LANES >= 8 && __builtin_cpu_supports ("avx2") && __builtin_cpu_supports ("fma"))
    return &cf_avx2_kernels;
#endif
  return &cf_baseline_kernels;
}
