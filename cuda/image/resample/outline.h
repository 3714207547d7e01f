/* The edge of the picture, where it fades into the background. */
#pragma once

#include "image/resample/resample.h"

typedef enum {
  CF_COVERAGE_NONE,
  CF_COVERAGE_PARTIAL,
  CF_COVERAGE_FULL,
} CfCoverage;

/* Of a tile of texels, which may reach past the frame. */
CF_INLINE CfRect
cf_outline_pixels (const CfOutline *outline, const CfTexelGroup *group, CfRect tile)
{
  int left = tile.x << group->x_shift, top = tile.y << group->y_shift;
  CfRect pixels = { left, top, MIN (tile.width << group->x_shift, outline->width - left),
    MIN (tile.height << group->y_shift, outline->height - top) };

  return pixels;
}

CF_INLINE bool
cf_outline_views_all (const CfOutline *outline, CfRect pixels)
{
  const CfRect *view = &outline->viewport;

  return pixels.x >= view->x && pixels.y >= view->y &&
      pixels.x + pixels.width <= view->x + view->width &&
      pixels.y + pixels.height <= view->y + view->height;
}

CF_INLINE bool
cf_outline_views_none (const CfOutline *outline, CfRect pixels)
{
  const CfRect *view = &outline->viewport;

  return pixels.x + pixels.width <= view->x || pixels.y + pixels.height <= view->y ||
      pixels.x >= view->x + view->width || pixels.y >= view->y + view->height;
}

/* When in doubt it is partial. */
CF_INLINE CfCoverage
cf_outline_classify (const CfOutline *outline, const CfTexelGroup *group, CfRect tile)
{
  CfRect pixels = cf_outline_pixels (outline, group, tile);
  int left = pixels.x, top = pixels.y, right = left + pixels.width, bottom = top + pixels.height;
  bool full = cf_outline_views_all (outline, pixels);

  if (cf_outline_views_none (outline, pixels))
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

/* The outline as a tile sees it. From the tile's own corner, floats are precise enough. */
typedef struct {
  int x, y; /* the first pixel */
  bool is_in_view;
  struct {
    float per_x, per_y;
    float to_edge[2]; /* inwards from each to the first pixel's centre */
    float most_cover;
  } band[2];
} CfEdges;

CF_INLINE CfEdges
cf_outline_edges (const CfOutline *outline, const CfTexelGroup *group, CfRect tile)
{
  CfRect pixels = cf_outline_pixels (outline, group, tile);
  CfEdges edges = { pixels.x, pixels.y, cf_outline_views_all (outline, pixels) };

  for (int i = 0; i < 2; i++) {
    const CfOutlineBand *band = &outline->band[i];
    double distance = cf_linear_at (&band->distance, pixels.x + 0.5, pixels.y + 0.5);

    edges.band[i].per_x = (float) band->distance.per_x;
    edges.band[i].per_y = (float) band->distance.per_y;
    edges.band[i].to_edge[0] = (float) (band->half_width - distance);
    edges.band[i].to_edge[1] = (float) (band->half_width + distance);
    edges.band[i].most_cover = cf_min (2 * (float) band->half_width, 1);
  }
  return edges;
}

/* How far inside a band a pixel of the tile lies. */
CF_INLINE float
cf_edges_depth (const CfEdges *edges, int band, int x, int y)
{
  float along = edges->band[band].per_x * (float) x + edges->band[band].per_y * (float) y;

  return cf_min (edges->band[band].to_edge[0] - along, edges->band[band].to_edge[1] + along);
}

CF_INLINE float
cf_edges_cover_pixel (const CfOutline *outline, const CfEdges *edges, int x, int y)
{
  CfRect pixel = { edges->x + x, edges->y + y, 1, 1 };
  float cover = edges->is_in_view || cf_outline_views_all (outline, pixel);

  for (int i = 0; i < 2; i++) {
    float depth = cf_edges_depth (edges, i, x, y);

    cover *= outline->is_sharp ? (float) (depth >= 0)
                               : cf_clamp (depth + 0.5f, 0, edges->band[i].most_cover);
  }
  return cover;
}

/* How much of a texel of the tile the picture covers, from 0 to 1: the mean over its pixels. */
CF_INLINE float
cf_edges_cover (
    const CfOutline *outline, const CfEdges *edges, const CfTexelGroup *group, int x, int y)
{
  const float clear = 2; /* more than from a texel's first pixel to its far corner */
  int left = x << group->x_shift, top = y << group->y_shift;
  float depth = cf_min (cf_edges_depth (edges, 0, left, top), cf_edges_depth (edges, 1, left, top));

  if (depth < -clear || (depth > clear && edges->is_in_view))
    return depth > 0;

  int count = 1 << (group->x_shift + group->y_shift);
  float sum = 0;

#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
  for (int i = 0; i < count; i++)
    sum += cf_edges_cover_pixel (outline, edges,
        MIN (left + (i & group->x_shift), outline->width - 1 - edges->x),
        MIN (top + (i >> group->x_shift), outline->height - 1 - edges->y));
  sum *= count == 1 ? 1 : count == 2 ? 0.5f : 0.25f;
  return outline->is_sharp ? (float) (sum >= 0.5f) : sum;
}
