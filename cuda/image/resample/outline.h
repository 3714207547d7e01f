/* The edge of the picture, where it fades into the background. */
#pragma once

#include "image/resample/resample.h"

typedef enum {
  CF_COVERAGE_NONE,
  CF_COVERAGE_PARTIAL,
  CF_COVERAGE_FULL,
} CfCoverage;

/* Of a tile of texels, which may reach past the frame. When in doubt it is partial. */
CF_INLINE CfCoverage
cf_outline_classify (const CfOutline *outline, const CfTexelGroup *group, CfRect tile)
{
  const CfRect *view = &outline->viewport;
  int left = tile.x << group->x_shift, top = tile.y << group->y_shift;
  int right = MIN ((tile.x + tile.width) << group->x_shift, outline->width);
  int bottom = MIN ((tile.y + tile.height) << group->y_shift, outline->height);
  bool full = left >= view->x && top >= view->y && right <= view->x + view->width &&
      bottom <= view->y + view->height;

  if (right <= view->x || bottom <= view->y || left >= view->x + view->width ||
      top >= view->y + view->height)
    return CF_COVERAGE_NONE;
  for (int i = 0; i < 2; i++) {
    const CfOutlineBand *band = &outline->band[i];
    double middle =
        fabs (cf_linear_at (&band->distance, (left + right) / 2.0, (top + bottom) / 2.0));
    double spread = fabs (band->distance.per_x) * ((right - left - 1) / 2.0) +
        fabs (band->distance.per_y) * ((bottom - top - 1) / 2.0);

    if (middle - spread >= band->half_width + 0.5)
      return CF_COVERAGE_NONE;
    full = full && middle + spread <= band->half_width - 0.5 + 1e-6;
  }
  return full ? CF_COVERAGE_FULL : CF_COVERAGE_PARTIAL;
}

/* How much of a pixel the picture covers, from 0 to 1. */
CF_INLINE float
cf_outline_cover (const CfOutline *outline, int x, int y)
{
  const CfRect *view = &outline->viewport;
  float cover = 1;

  if (x < view->x || y < view->y || x >= view->x + view->width || y >= view->y + view->height)
    return 0;
  for (int i = 0; i < 2; i++) {
    const CfOutlineBand *band = &outline->band[i];
    double distance = cf_linear_at (&band->distance, x + 0.5, y + 0.5);
    double depth = band->half_width - fabs (distance + CF_TIE_BREAK);

    if (outline->is_sharp)
      cover *= depth > 0;
    else
      cover *= cf_clamp ((float) depth + 0.5f, 0, cf_min (2 * (float) band->half_width, 1));
  }
  return cover;
}

/* The mean over the pixels that share the texel. */
CF_INLINE float
cf_outline_cover_texel (const CfOutline *outline, const CfTexelGroup *group, int x, int y)
{
  int count = 1 << (group->x_shift + group->y_shift);
  float sum = 0;

  for (int i = 0; i < count; i++) {
    int column = (x << group->x_shift) + (i & group->x_shift);
    int row = (y << group->y_shift) + (i >> group->x_shift);

    sum += cf_outline_cover (
        outline, MIN (column, outline->width - 1), MIN (row, outline->height - 1));
  }
  return outline->is_sharp ? 2 * sum >= (float) count : cf_divide (sum, (float) count);
}

CF_INLINE CfTexel
cf_outline_blend (const CfOutline *outline, const CfTexelGroup *group, CfTexelKind kind, int x,
    int y, CfTexel texel)
{
  return cf_texel_over_background (
      group, kind, texel, cf_outline_cover_texel (outline, group, x, y));
}
