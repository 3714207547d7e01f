/* How an affine map is cut into tiles. The host works out all that takes doubles, which are slow on
 * most GPUs, so that a block finds its patch in a few instructions. */
#pragma once

#include "image/resample/cuda/affine-filters.cuh"
#include "image/resample/cuda/patch.cuh"

/* Its patch always fits if the filter is a CfFixedFilter. Single bytes may take twice this. */
constexpr int CF_TILE_SIDE = 32;
constexpr int CF_MAX_PATCH_SIDE = 96;

/* One axis of a tile's patch. */
struct CfSpan {
  int first, count;
  int corner; /* for the tile's first texel: its first tap in the patch, plus the fraction */
};

/* One axis of all patches. Within one, positions have a CfPhase's bits of fraction. */
struct CfSpans {
  static constexpr int POINT = 32;
  int64_t origin, per_column, per_row; /* the lowest position of each tile */
  int per_x, per_y, corner, extent;    /* within a tile */
  int taps;
  int inner_margin,
      outer_margin; /* texels from the picture's edge to a patch that is clear of it */

  CfSpans () = default;

  CfSpans (const CfFilterAxis &axis, int side, bool is_endless) : taps (axis.taps)
  {
    const double slack = 0.001; /* for the rounding of the steps */
    const CfLinear &position = axis.position;
    double ratio = fabs (position.per_x) + fabs (position.per_y);
    double back = slack - (MIN (position.per_x, 0) + MIN (position.per_y, 0)) * (side - 1);
    auto fixed = [] (double value, int point) { return llround (ldexp (value, point)); };

    origin = fixed (position.origin - back - axis.reach + 1, POINT);
    per_column = fixed (position.per_x * side, POINT);
    per_row = fixed (position.per_y * side, POINT);
    per_x = (int) fixed (position.per_x, CfPhase::BITS);
    per_y = (int) fixed (position.per_y, CfPhase::BITS);
    corner = (int) fixed (back, CfPhase::BITS);
    extent = (int) fixed (ratio * (side - 1) + 2 * slack, CfPhase::BITS);
    /* A texel's pixels lie within a step of its site, and the edge fades over half a pixel. */
    inner_margin = (int) ceil (1.5 * ratio) + 1;
    outer_margin = is_endless ? INT_MAX / 2 : inner_margin;
  }

  __device__ __forceinline__ CfSpan of_tile (unsigned column, unsigned row) const
  {
    int64_t lowest = origin + per_column * column + per_row * row;
    int fraction = (int) ((uint32_t) lowest >> (POINT - CfPhase::BITS));

    return { (int) (lowest >> POINT), ((fraction + extent) >> CfPhase::BITS) + taps,
      fraction + corner };
  }

  __device__ __forceinline__ bool is_inside (CfSpan span, int length) const
  {
    return span.first >= inner_margin && span.first + span.count + inner_margin <= length;
  }

  __device__ __forceinline__ bool is_outside (CfSpan span, int length) const
  {
    return span.first + span.count + outer_margin <= 0 || span.first - outer_margin >= length;
  }
};

/* The padding keeps the rows of a warp in different banks. */
static constexpr __host__ __device__ int
cf_stage_pitch (int side, int word_bytes)
{
  return MAX (side * word_bytes, CF_VECTOR_BYTES) +
      MAX (CF_WARP_WIDTH * word_bytes, CF_VECTOR_BYTES);
}

/* The largest square tile whose patch fits, or 0. */
static inline int
cf_choose_tile_side (const CfTexelGroup &group)
{
  int side = cf_texel_bytes (&group) == 1 ? 2 * CF_TILE_SIDE : CF_TILE_SIDE;

  for (; side >= CF_WARP_WIDTH; side /= 2) {
    if (MAX (cf_footprint_limit (&group.across, side), cf_footprint_limit (&group.down, side)) <=
        CF_MAX_PATCH_SIDE)
      return side;
  }
  return 0;
}

struct CfAffineTiling {
  int side;
  int patch_pitch, shared_bytes; /* for the stage, and then the patch */
  bool reads_vectors;
  bool has_borders;
  CfSpans across, down;

  CfAffineTiling () = default;

  CfAffineTiling (const CfTexelGroup &group, const CfOutline &outline)
      : side (cf_choose_tile_side (group)), reads_vectors (cf_reads_vectors (group)),
        has_borders (!cf_outline_views_all (&outline, { 0, 0, outline.width, outline.height })),
        across (group.across, side, outline.is_endless), down (group.down, side, outline.is_endless)
  {
    int bytes = group.channels == 3 ? 4 : cf_texel_bytes (&group);

    patch_pitch = cf_patch_pitch ((int) cf_footprint_limit (&group.across, side), bytes);
    /* CfAnyFilter reads past the last row's end. */
    shared_bytes = side * cf_stage_pitch (side, bytes) +
        (int) cf_footprint_limit (&group.down, side) * patch_pitch + CF_VECTOR_BYTES;
  }

  /* As cf_outline_classify(), but more often in doubt. */
  __device__ __forceinline__ CfCoverage classify (
      const CfOutline &outline, const CfTexelGroup &group, CfRect tile, CfSpan x, CfSpan y) const
  {
    bool is_full = across.is_inside (x, group.src.width) && down.is_inside (y, group.src.height);

    if (has_borders) {
      CfRect pixels = cf_outline_pixels (&outline, &group, tile);

      if (cf_outline_views_none (&outline, pixels))
        return CF_COVERAGE_NONE;
      is_full = is_full && cf_outline_views_all (&outline, pixels);
    }
    if (is_full)
      return CF_COVERAGE_FULL;
    return across.is_outside (x, group.src.width) || down.is_outside (y, group.src.height)
        ? CF_COVERAGE_NONE
        : CF_COVERAGE_PARTIAL;
  }
};
