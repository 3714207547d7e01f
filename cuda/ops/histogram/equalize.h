/* Histogram equalization of luma: one tone curve for the picture, or one for each tile (CLAHE).
 * At 8 bits the curves are those that OpenCV makes, fitted to the nominal range and eased over
 * time. */
#pragma once

#include "ops/histogram/count.h"

G_BEGIN_DECLS

#define CF_MAX_TILES 64
/* A tile's curve has a point for each level, up to this depth; see clahe.h for deeper samples. */
#define CF_MAX_TILE_DEPTH 10

typedef enum {
  CF_EQUALIZE_NONE,
  CF_EQUALIZE_GLOBAL,
  CF_EQUALIZE_CLAHE,
} CfEqualizeMethod;

typedef struct {
  CfEqualizeMethod method;
  double clip_limit;
  guint tiles;
} CfEqualizeSettings;

/* One level of the curves of four neighbouring tiles, scaled to 16 bits, so that a pixel needs a
 * single load. Each row has the left tile in its low half. */
typedef struct __attribute__ ((aligned (8))) {
  uint32_t upper, lower;
} CfCorners;

/* Which 16-bit levels the points of the tiles' curves stand for. */
typedef struct {
  uint32_t last_level[1 << CF_MAX_TILE_DEPTH];
  uint32_t old_place[1 << CF_MAX_TILE_DEPTH]; /* that level's, in the frame before */
  /* For each level: in the high half the next point at or above it, and in the low half how far it
   * is from the one before, in 32768ths. */
  uint32_t places[1 << 16];
} CfCurvePoints;

typedef struct {
  CfFrame frame;
  CfRect picture;
  CfChannels luma;
  CfEqualizeMethod method;

  int tiles; /* along each side */
  int tile_width, tile_height;
  float tiles_per_column, tiles_per_row;
  int curve_depth;
  double clip_limit;

  float weight; /* of this frame's curves against the earlier ones; 1 replaces them */
  const CfCumulativeCounts *tally; /* of the picture's visible luma */
  float *curves;                   /* in sample values; kept between frames */
  void *table;           /* the curves as pixels read them: uint16_t, or CfCorners for CLAHE */
  CfCurvePoints *points; /* kept between frames, if the job needs them */
} CfEqualizeJob;

extern const CfOperation cf_equalize_operation;

/* Fills in all but the weight and the pointers. @picture is not empty. */
CfEqualizeJob cf_equalize_job (
    const CfFrame *frame, CfRect picture, const CfEqualizeSettings *settings);
gsize cf_equalize_curves_size (const CfEqualizeJob *job);
gsize cf_equalize_table_size (const CfEqualizeJob *job);

gboolean cf_equalize_run_cuda (const void *data, CfStream *stream, GError **error);

CF_INLINE bool
cf_equalize_needs_points (const CfEqualizeJob *job)
{
  return job->curve_depth < job->luma.depth;
}

/* The pixels at or below @level, with those outside the nominal range moved to its ends. */
CF_INLINE uint32_t
cf_equalize_up_to (const CfEqualizeJob *job, int level)
{
  if (level < job->luma.low[0])
    return 0;
  return level < job->luma.high[0] ? job->tally->up_to[level] : job->tally->total;
}

CF_INLINE bool
cf_equalize_jumps (const CfEqualizeJob *job)
{
  return job->weight >= 1 || job->tally->is_scene_cut;
}

CF_INLINE float
cf_equalize_ease (const CfEqualizeJob *job, int index, float old, float target)
{
  return job->curves[index] = cf_equalize_jumps (job) ? target : cf_mix (old, target, job->weight);
}

/* How many pixels have the darkest level that occurs. */
CF_INLINE uint32_t
cf_global_darkest_count (const CfEqualizeJob *job)
{
  int first = job->luma.low[0], last = job->luma.high[0];

  while (first < last) {
    int middle = (first + last) / 2;

    if (job->tally->up_to[middle] > 0)
      last = middle;
    else
      first = middle + 1;
  }
  return cf_equalize_up_to (job, first);
}

CF_INLINE void
cf_global_set_level (const CfEqualizeJob *job, int level, uint32_t darkest_count)
{
  float low = (float) job->luma.low[0], high = (float) job->luma.high[0];
  uint32_t up_to = cf_equalize_up_to (job, level);
  uint32_t spread = job->tally->total - darkest_count;
  float target = spread == 0
      ? cf_clamp ((float) level, low, high)
      : cf_mix (low, high, (float) (MAX (up_to, darkest_count) - darkest_count) / (float) spread);

  ((uint16_t *) job->table)[level] =
      (uint16_t) (cf_equalize_ease (job, level, job->curves[level], target) + 0.5f);
}

/* Red, green and blue all move by the change in luma, which keeps the chroma. */
CF_INLINE int
cf_equalize_rgb (const CfEqualizeJob *job, int sample, int change)
{
  return MIN (MAX (sample + change, job->luma.low[0]), job->luma.high[0]);
}

G_END_DECLS
