/* Histogram equalization of luma: one tone curve for the picture, or one for each tile (CLAHE).
 * The curves are those that OpenCV makes, fitted to the nominal range and eased over time. */
#pragma once

#include "ops/histogram/count.h"

G_BEGIN_DECLS

#define CF_MAX_TILES 64
/* Deeper samples are interpolated between the levels of a tile's curve. */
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

typedef struct {
  CfFrame frame;
  CfRect picture;
  CfChannels luma;
  CfEqualizeMethod method;

  int tiles; /* along each side */
  int tile_width, tile_height;
  float tiles_per_column, tiles_per_row;
  int curve_depth, curve_low, curve_high;
  uint32_t clip_count; /* the most pixels that a level of a tile may keep */

  float weight; /* of this frame's curves against the earlier ones; 1 replaces them */
  const CfCumulativeCounts *tally; /* of the picture's luma */
  float *curves;                   /* in sample values; kept between frames */
  void *table; /* the curves as pixels read them: uint16_t, or CfCorners for CLAHE */
} CfEqualizeJob;

extern const CfOperation cf_equalize_operation;

/* Fills in all but the weight and the pointers. @picture is not empty. */
CfEqualizeJob cf_equalize_job (
    const CfFrame *frame, CfRect picture, const CfEqualizeSettings *settings);
gsize cf_equalize_curves_size (const CfEqualizeJob *job);
gsize cf_equalize_table_size (const CfEqualizeJob *job);

gboolean cf_equalize_run_cuda (const void *data, CfStream *stream, GError **error);

/* The pixels at or below @level, with those outside the nominal range moved to its ends. */
CF_INLINE uint32_t
cf_equalize_up_to (const CfEqualizeJob *job, const uint32_t *up_to, int level)
{
  if (level < job->curve_low)
    return 0;
  return up_to[level < job->curve_high ? level : (1 << job->curve_depth) - 1];
}

CF_INLINE float
cf_equalize_ease (const CfEqualizeJob *job, int index, float target)
{
  bool jumps = job->weight >= 1 || job->tally->is_scene_cut;

  return job->curves[index] = jumps ? target : cf_mix (job->curves[index], target, job->weight);
}

/* How many pixels have the darkest level that occurs. */
CF_INLINE uint32_t
cf_global_darkest_count (const CfEqualizeJob *job)
{
  int first = job->curve_low, last = job->curve_high;

  while (first < last) {
    int middle = (first + last) / 2;

    if (job->tally->up_to[middle] > 0)
      last = middle;
    else
      first = middle + 1;
  }
  return cf_equalize_up_to (job, job->tally->up_to, first);
}

CF_INLINE void
cf_global_set_level (const CfEqualizeJob *job, int level, uint32_t darkest_count)
{
  float low = (float) job->luma.low[0], high = (float) job->luma.high[0];
  uint32_t up_to = cf_equalize_up_to (job, job->tally->up_to, level);
  uint32_t spread = cf_rect_area (job->picture) - darkest_count;
  float target = spread == 0
      ? cf_clamp ((float) level, low, high)
      : cf_mix (low, high, (float) (MAX (up_to, darkest_count) - darkest_count) / (float) spread);

  ((uint16_t *) job->table)[level] = (uint16_t) (cf_equalize_ease (job, level, target) + 0.5f);
}

/* The part of a tile that lies in the picture. The last tiles may overhang it. */
CF_INLINE CfRect
cf_tile_inside (const CfEqualizeJob *job, int column, int row)
{
  CfRect tile = { column * job->tile_width, row * job->tile_height, job->tile_width,
    job->tile_height };
  CfRect inside = cf_rect_clip (tile, job->picture.width, job->picture.height);

  inside.x += job->picture.x;
  inside.y += job->picture.y;
  return inside;
}

CF_INLINE int
cf_tile_area (const CfEqualizeJob *job)
{
  return job->tile_width * job->tile_height;
}

CF_INLINE int
cf_mirror (int position, int size)
{
  int period = MAX (2 * size - 2, 1), folded = position % period;

  return folded < size ? folded : period - folded;
}

/* The level of overhanging pixel @i of a tile, which mirrors the picture. */
CF_INLINE int
cf_tile_overhang_level (const CfEqualizeJob *job, int column, int row, CfRect inside, int i)
{
  int beside = (job->tile_width - inside.width) * job->tile_height;
  int x = i < beside ? inside.width + i / job->tile_height : (i - beside) % inside.width;
  int y = i < beside ? i % job->tile_height : inside.height + (i - beside) / inside.width;

  x = job->picture.x + cf_mirror (column * job->tile_width + x, job->picture.width);
  y = job->picture.y + cf_mirror (row * job->tile_height + y, job->picture.height);
  return cf_frame_luma (&job->frame, x, y) >> (job->luma.depth - job->curve_depth);
}

CF_INLINE uint32_t
cf_tile_clipped_count (const CfEqualizeJob *job, const uint32_t *up_to, int level)
{
  uint32_t count =
      cf_equalize_up_to (job, up_to, level) - cf_equalize_up_to (job, up_to, level - 1);

  return MIN (count, job->clip_count);
}

/* @kept_up_to and @kept are sums of clipped counts: up to @level, and in all. What was clipped is
 * dealt out evenly over the levels. */
CF_INLINE void
cf_tile_set_level (
    const CfEqualizeJob *job, int column, int row, int level, uint32_t kept_up_to, uint32_t kept)
{
  int levels = job->curve_high - job->curve_low + 1;
  int passed = CLAMP (level - job->curve_low + 1, 0, levels);
  int excess = cf_tile_area (job) - (int) kept, odd = excess % levels;
  int dealt = excess / levels * passed + (odd ? MIN (odd, cf_divide_up (passed, levels / odd)) : 0);
  float share = (float) (kept_up_to + dealt) / (float) cf_tile_area (job);
  float value = cf_equalize_ease (job, ((row * job->tiles + column) << job->curve_depth) + level,
      cf_mix ((float) job->luma.low[0], (float) job->luma.high[0], share));
  uint16_t scaled = (uint16_t) (value * (float) (1 << (16 - job->luma.depth)) + 0.5f);

  for (int corner = 0; corner < 4; corner++) {
    int x = column - corner % 2, y = row - corner / 2;

    if (x >= 0 && y >= 0)
      ((uint16_t *) job->table)[(((y * job->tiles + x) << job->curve_depth) + level) * 4 + corner] =
          scaled;
  }
}

/* A pixel's place between the centres of two tiles. */
typedef struct {
  int tile;
  float towards_next;
} CfTilePlace;

/* Floats convert slowly on a GPU; adding 2^23 leaves a small integer in the low bits instead. */
CF_INLINE int
cf_floor_small (float value)
{
#ifdef __CUDA_ARCH__
  return __float_as_int (__fadd_rd (value, 0x1p23f)) - 0x4b000000;
#else
  return (int) value;
#endif
}

CF_INLINE float
cf_small_to_float (uint32_t value)
{
#ifdef __CUDA_ARCH__
  return __uint_as_float (value | 0x4b000000) - 0x1p23f;
#else
  return (float) (int) value;
#endif
}

CF_INLINE CfTilePlace
cf_tile_place (float position, float tiles_per_pixel, int tiles)
{
  float place = cf_clamp (position * tiles_per_pixel - 0.5f, 0, (float) (tiles - 1));
  int tile = cf_floor_small (place);
  CfTilePlace result = { tile, place - cf_small_to_float (tile) };

  return result;
}

CF_INLINE float
cf_clahe_blend (const CfEqualizeJob *job, CfTilePlace across, CfTilePlace down, int level)
{
  int index = ((down.tile * job->tiles + across.tile) << job->curve_depth) + level;
  CfCorners corners = ((const CfCorners *) job->table)[index];
  float upper = cf_mix (cf_small_to_float (corners.upper & 0xffff),
      cf_small_to_float (corners.upper >> 16), across.towards_next);
  float lower = cf_mix (cf_small_to_float (corners.lower & 0xffff),
      cf_small_to_float (corners.lower >> 16), across.towards_next);

  return cf_mix (upper, lower, down.towards_next);
}

/* @x counts from the picture's edge. @depth is the job's, for callers that have it as a constant.
 */
CF_INLINE int
cf_clahe_luma (const CfEqualizeJob *job, int depth, float x, CfTilePlace down, int luma)
{
  CfTilePlace across = cf_tile_place (x, job->tiles_per_column, job->tiles);
  int fine_bits = MAX (depth - CF_MAX_TILE_DEPTH, 0), level = luma >> fine_bits;
  float value = cf_clahe_blend (job, across, down, level);

  if (fine_bits > 0) {
    float below =
        level > 0 ? cf_clahe_blend (job, across, down, level - 1) : (float) job->luma.low[0];

    value = cf_mix (below, value,
        cf_divide ((float) (luma - (level << fine_bits) + 1), (float) (1 << fine_bits)));
  }
  return cf_floor_small (value * ((float) (1 << depth) / 65536) + 0.5f);
}

/* Red, green and blue all move by the change in luma, which keeps the chroma. */
CF_INLINE int
cf_equalize_rgb (const CfEqualizeJob *job, int sample, int change)
{
  return MIN (MAX (sample + change, job->luma.low[0]), job->luma.high[0]);
}

G_END_DECLS
