/* Rotation by any angle on the CPU. Each tile of the output copies the source under it to a patch
 * in the cache, edges repeated, and filters a run of texels at a time, one in each vector lane. */
#include "image/resample/cpu.h"
#include "image/resample/gather.h"

#define TILE CF_WARP_TILE
#define RUN (2 * TILE)
/* A picture that shrinks so much that it needs more is filtered without a patch. */
#define MAX_PATCH_SIDE 512
#define MAX_TAPS 64

typedef struct {
  const CfTexelGroup *group;
  const CfOutline *outline;
  int patch_width, patch_height; /* 0 without a patch */
} Warp;

/* The filters of a run along one axis. */
typedef struct {
  _Alignas(64) int first[RUN];
  float total[RUN];
  float weight[MAX_TAPS][RUN];
} Taps;

CF_INLINE void
find_taps (Taps *restrict taps, const CfFilterAxis *axis, float corner, int top,
    CfInterpolation filter, int count)
{
  float per_x = (float) axis->position.per_x, per_y = (float) axis->position.per_y;
  float start = corner - axis->reach + 1, lead = 1 - axis->reach, narrowing = axis->narrowing;
  float offset[RUN];

  for (int i = 0; i < RUN; i++) {
    int x = i % TILE, y = top + i / TILE;
    float position = start + per_x * (float) x + per_y * (float) y;

    taps->first[i] = (int) position;
    offset[i] = (float) taps->first[i] - position + lead;
    taps->total[i] = 0;
  }
  for (int tap = 0; tap < count; tap++) {
    for (int i = 0; i < RUN; i++) {
      taps->weight[tap][i] = cf_filter_weight (filter, (offset[i] + (float) tap) * narrowing);
      taps->total[i] += taps->weight[tap][i];
    }
  }
}

CF_INLINE void
find_any_taps (Taps *taps, const CfFilterAxis *axis, float corner, int top)
{
  switch (axis->filter) {
    case CF_INTERPOLATION_NEAREST:
      find_taps (taps, axis, corner, top, CF_INTERPOLATION_NEAREST, 1);
      break;
    case CF_INTERPOLATION_BILINEAR:
      find_taps (taps, axis, corner, top, CF_INTERPOLATION_BILINEAR, axis->taps);
      break;
    case CF_INTERPOLATION_BICUBIC:
      find_taps (taps, axis, corner, top, CF_INTERPOLATION_BICUBIC, axis->taps);
      break;
    case CF_INTERPOLATION_LANCZOS:
      find_taps (taps, axis, corner, top, CF_INTERPOLATION_LANCZOS, axis->taps);
      break;
  }
}

/* Taps are fetched two at a time with plain loads: gather instructions are slow on most CPUs. */
CF_INLINE void
filter_run (const CfTexelGroup *restrict group, const uint32_t *patch, int pitch,
    const Taps *across, const Taps *down, uint32_t *restrict texels, CfTexelKind kind)
{
  static const float no_weight[RUN];
  _Alignas(64) float sums[CF_TEXEL_CHANNELS][RUN];
  _Alignas(64) uint32_t pairs[RUN][2];
  int corner[RUN];

  for (int i = 0; i < RUN; i++) {
    corner[i] = down->first[i] * pitch + across->first[i];
    for (int c = 0; c < kind.channels; c++)
      sums[c][i] = 0;
  }
  for (int row = 0; row < group->down.taps; row++) {
    for (int tap = 0; tap < group->across.taps; tap += 2) {
      const uint32_t *from = patch + (ptrdiff_t) row * pitch + tap;
      const float *right = tap + 1 < group->across.taps ? across->weight[tap + 1] : no_weight;

#pragma GCC unroll 8
      for (int i = 0; i < RUN; i++)
        memcpy (pairs[i], from + corner[i], sizeof pairs[i]);
      for (int i = 0; i < RUN; i++) {
        for (int c = 0; c < kind.channels; c++)
          sums[c][i] += down->weight[row][i] *
              (across->weight[tap][i] * cf_texel_sample (group, kind, c, pairs[i][0]) +
                  right[i] * cf_texel_sample (group, kind, c, pairs[i][1]));
      }
    }
  }
  for (int i = 0; i < RUN; i++) {
    float scale = 1 / (across->total[i] * down->total[i]);
    uint32_t texel = 0;

    for (int c = 0; c < kind.channels; c++)
      texel |= cf_texel_from_sample (group, kind, c, sums[c][i] * scale);
    texels[i] = texel;
  }
}

CF_VECTORISED static void
warp_through_patch (const Warp *warp, CfRect tile, uint32_t *patch, uint32_t *texels)
{
  const CfTexelGroup group = *warp->group;
  CfFootprint x = cf_footprint (&group.across, tile.x, tile.y, TILE);
  CfFootprint y = cf_footprint (&group.down, tile.x, tile.y, TILE);
  int pitch = warp->patch_width;
  Taps across, down;

  for (int row = 0; row < y.count; row++)
    cf_resample_load_row (&group, x.first, y.first + row, pitch, patch + (ptrdiff_t) row * pitch);
  for (int top = 0; top < tile.height; top += RUN / TILE, texels += RUN) {
    find_any_taps (&across, &group.across, x.corner, top);
    find_any_taps (&down, &group.down, y.corner, top);
    CF_WITH_TEXEL_KIND (&group, filter_run, &group, patch, pitch, &across, &down, texels);
  }
}

static void
warp_from_source (const Warp *warp, CfRect tile, uint32_t *texels)
{
  const CfTexelGroup *group = warp->group;

  for (int y = 0; y < tile.height; y++) {
    for (int x = 0; x < tile.width; x++) {
      CfTexelSum sum = { .weight = 1 };

      if (cf_outline_cover_texel (warp->outline, group, tile.x + x, tile.y + y) > 0)
        sum = cf_gather (group, cf_texel_kind_of (group), tile.x + x, tile.y + y, 0, 1);
      texels[y * TILE + x] = cf_sum_mean (&sum, group, cf_texel_kind_of (group));
    }
  }
}

static void
warp_band (const void *data, int begin, int end, int worker)
{
  const Warp *warp = data;
  const CfTexelGroup *group = warp->group;
  g_autofree uint32_t *patch = g_new (uint32_t, (gsize) warp->patch_width * warp->patch_height);
  _Alignas(64) uint32_t texels[TILE * TILE];

  for (int x = 0; x < group->dst.width; x += TILE) {
    CfRect tile = { x, begin, MIN (TILE, group->dst.width - x), end - begin };
    CfCoverage coverage = cf_outline_classify (warp->outline, group, tile);

    if (coverage != CF_COVERAGE_NONE && !cf_resample_bilinear_tile (group, tile, texels)) {
      if (patch)
        warp_through_patch (warp, tile, patch, texels);
      else
        warp_from_source (warp, tile, texels);
    }
    cf_resample_store_tile (group, warp->outline, tile, coverage, texels, TILE);
  }
}

void
cf_resample_warp_cpu (const CfTexelGroup *group, const CfOutline *outline, CfWorkers *workers)
{
  double width = cf_footprint_limit (&group->across, TILE);
  double height = cf_footprint_limit (&group->down, TILE);
  Warp warp = { group, outline };

  if (group->method != CF_RESAMPLE_GATHER && MAX (width, height) <= MAX_PATCH_SIDE &&
      MAX (group->across.taps, group->down.taps) <= MAX_TAPS) {
    /* Whole vectors, with room for the second of a last pair. */
    warp.patch_width = cf_divide_up ((int) width + 1, 16) * 16;
    warp.patch_height = (int) height;
  }
  cf_workers_run (workers, group->dst.height, TILE, warp_band, &warp);
}
