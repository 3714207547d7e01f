/* From a point to its pixel, and from a pixel's point to its value. Every rounding is spelt out
 * with fmaf(), and no library's arctangent is used, so that both backends give the same bytes. */
#pragma once

#include "image/angles.h"
#include "ops/rangeimage/rangeimage.h"

#include <float.h>
#include <string.h>

CF_INLINE float
cf_cloud_get (const CfCloud *cloud, size_t point, size_t field)
{
  const uint8_t *address = cloud->data + point * cloud->point_bytes + field * sizeof (float);
  float value;

#ifdef __CUDA_ARCH__
  /* A GPU copies byte by byte. */
  if ((uintptr_t) cloud->data % sizeof value == 0)
    return *(const float *) address;
#endif
  memcpy (&value, address, sizeof value);
  return value;
}

/* Returns the index of the point's pixel, or -1 if it has none. */
CF_INLINE int
cf_range_image_project (const CfRangeImageJob *job, float x, float y, float z, float *range)
{
  bool is_finite = (fabsf (x) <= FLT_MAX) & (fabsf (y) <= FLT_MAX) & (fabsf (z) <= FLT_MAX);
  float extent = cf_max (fabsf (x), cf_max (fabsf (y), fabsf (z)));
  /* A power of two that keeps the squares from overflowing or vanishing. */
  float scale = extent > 0x1p50f ? 0x1p-90f : extent < 0x1p-50f ? 0x1p90f : 1;
  float unscale = extent > 0x1p50f ? 0x1p90f : extent < 0x1p-50f ? 0x1p-90f : 1;
  float level = fmaf (x * scale, x * scale, (y * scale) * (y * scale)), up = z * scale;
  float elevation = cf_turns (up, sqrtf (level));
  float width = (float) job->dst.width, height = (float) job->dst.height;
  float around = fmaf (cf_turns (y, x), job->columns_per_turn, job->ahead);
  float u = around < width ? cf_max (around, 0) : 0;
  float v = cf_clamp (fmaf (-elevation, job->rows_per_turn, job->horizon), 0, height - 1);
  bool is_seen = is_finite & (extent > 0) & (elevation <= job->top) & (elevation >= job->bottom);

  *range = sqrtf (fmaf (up, up, level)) * unscale;
  return is_seen ? (int) v * job->dst.width + (int) u : -1;
}

/* Greater for a nearer point and, among equals, for an earlier one. Never 0. */
CF_INLINE unsigned long long
cf_range_image_key (float range, uint32_t point)
{
  uint32_t bits;

  memcpy (&bits, &range, sizeof bits);
  return ~((unsigned long long) bits << 32 | point);
}

CF_INLINE float
cf_range_image_key_range (unsigned long long key)
{
  uint32_t bits = (uint32_t) (~key >> 32);
  float range;

  memcpy (&range, &bits, sizeof range);
  return range;
}

CF_INLINE uint16_t
cf_range_image_gray (const CfRangeImageJob *job, unsigned long long key)
{
  float steps = fmaf (cf_range_image_key_range (key), job->range_scale, 0.5f);

  return (uint16_t) (key ? (int) cf_clamp (steps, 1, UINT16_MAX) : 0);
}

/* One channel of a scale through four evenly spaced colours. */
CF_INLINE uint32_t
cf_range_image_ramp (float position, float first, float second, float third, float fourth)
{
  float value = fmaf (cf_clamp (fmaf (position, 3, 0), 0, 1), second - first, first + 0.5f);

  value = fmaf (cf_clamp (fmaf (position, 3, -1), 0, 1), third - second, value);
  return (uint32_t) (int) fmaf (cf_clamp (fmaf (position, 3, -2), 0, 1), fourth - third, value);
}

/* R, G, B and A from the lowest byte up. Near or intense points are yellow; the scale darkens
 * through green and blue to violet. */
CF_INLINE uint32_t
cf_range_image_color (const CfRangeImageJob *job, unsigned long long key)
{
  if (!key)
    return 0;

  float position = job->coloring == CF_RANGE_IMAGE_BY_INTENSITY
      ? cf_cloud_get (&job->cloud, (uint32_t) ~key, 3) * job->color_scale
      : fmaf (-cf_range_image_key_range (key), job->color_scale, 1);

  return cf_range_image_ramp (position, 60, 30, 40, 255) |
      cf_range_image_ramp (position, 20, 100, 190, 230) << 8 |
      cf_range_image_ramp (position, 110, 200, 130, 60) << 16 | 0xff000000;
}

/* Writes a pixel from its key, and clears the key for the next cloud. */
CF_INLINE void
cf_range_image_resolve (const CfRangeImageJob *job, int x, int y)
{
  unsigned long long *nearest = &job->nearest[y * job->dst.width + x];
  uint8_t *row = job->dst.plane[0].data + y * job->dst.plane[0].stride;

  if (job->dst.format.model == CF_MODEL_GRAY) {
    ((uint16_t *) row)[x] = cf_range_image_gray (job, *nearest);
  } else {
    uint32_t color = cf_range_image_color (job, *nearest);

    memcpy (row + (size_t) x * sizeof color, &color, sizeof color);
  }
  *nearest = 0;
}
