#include "ops/warp/wide-row.h"

#include "image/resample/cpu/tiles.h"

#define SIDE CF_WARP_SIDE
#define MOST_TAPS (2 * CF_INTERPOLATION_LANCZOS * CF_WARP_FULL_RATIO + 2)

/* The taps of a row's texels along one axis, side by side so that a vector takes the same tap of
 * each. A texel that has fewer repeats its last, with no weight. */
typedef struct {
  _Alignas(64) float weight[MOST_TAPS][SIDE];
  uint32_t offset[MOST_TAPS][SIDE];
  int count;
} Taps;

/* CfTexelSums, likewise. */
typedef struct {
  _Alignas(64) float channel[CF_TEXEL_CHANNELS][SIDE];
  float weight[SIDE], share[SIDE];
} Sums;

CF_INLINE void
find_taps_as (const CfWarpTile *restrict tile, const CfTileFit *restrict fit, int row, int length,
    uint32_t step, Taps *restrict taps, CfInterpolation filter)
{
  CfRowFit along = cf_row_fit (tile, fit, row);
  float centre[SIDE], narrowing[SIDE];
  int first[SIDE], last[SIDE], count = 0, last_column = tile->columns.count - 1;

  for (int x = 0; x < SIDE; x++) {
    CfSlope slope = cf_row_slope (tile, &along, MIN (x, last_column));
    CfTaps own = cf_taps (filter, slope.at, cf_slope_ratio (slope), length);

    first[x] = own.first;
    last[x] = own.last;
    centre[x] = own.centre;
    narrowing[x] = own.narrowing;
    count = MAX (count, own.last - own.first + 1);
  }
  taps->count = count;
  for (int i = 0; i < count; i++) {
    for (int x = 0; x < SIDE; x++) {
      CfTaps own = { first[x], last[x], centre[x], narrowing[x] };

      taps->weight[i][x] = cf_taps_weight (&own, filter, own.first + i);
      taps->offset[i][x] = MIN (own.first + i, own.last) * step;
    }
  }
}

static CF_VECTORISED void
find_taps (const CfWarpTile *tile, const CfTileFit *fit, int row, int length, uint32_t step,
    Taps *taps, CfInterpolation filter)
{
  if (filter == CF_INTERPOLATION_BILINEAR)
    find_taps_as (tile, fit, row, length, step, taps, CF_INTERPOLATION_BILINEAR);
  else if (filter == CF_INTERPOLATION_BICUBIC)
    find_taps_as (tile, fit, row, length, step, taps, CF_INTERPOLATION_BICUBIC);
  else
    find_taps_as (tile, fit, row, length, step, taps, CF_INTERPOLATION_LANCZOS);
}

CF_INLINE CfTexelSum
get_sum (const Sums *sums, int x)
{
  return (CfTexelSum){ { sums->channel[0][x], sums->channel[1][x], sums->channel[2][x],
                           sums->channel[3][x] },
    sums->weight[x], sums->share[x] };
}

/* @alpha_channel is the group's, as a constant. */
CF_INLINE void
filter_row (CfTexelGroup group, const Taps *across, const Taps *down, uint32_t *restrict texels,
    int alpha_channel, CfTexelKind kind)
{
  Sums sums = { 0 };

  group.alpha_channel = alpha_channel;
  for (int j = 0; j < down->count; j++) {
    for (int i = 0; i < across->count; i++) {
      for (int x = 0; x < SIDE; x++)
        texels[x] = cf_texel_get (group.src.data + (down->offset[j][x] + across->offset[i][x]),
            kind.channels * kind.sample_bytes);
      for (int x = 0; x < SIDE; x++) {
        CfTexelSum sum = get_sum (&sums, x);

        cf_sum_add (&sum, &group, kind, texels[x], down->weight[j][x] * across->weight[i][x]);
        for (int c = 0; c < kind.channels; c++)
          sums.channel[c][x] = sum.channel[c];
        sums.weight[x] = sum.weight;
        if (kind.channels == 4)
          sums.share[x] = sum.share;
      }
    }
  }
  for (int x = 0; x < SIDE; x++) {
    CfTexelSum sum = get_sum (&sums, x);

    texels[x] = (uint32_t) cf_sum_mean (&sum, &group, kind);
  }
}

CF_INLINE void
filter_row_as (const CfTexelGroup *group, const Taps *across, const Taps *down, uint32_t *texels,
    CfTexelKind kind)
{
  if (kind.channels * kind.sample_bytes > 4)
    g_assert_not_reached ();
  else if (!cf_texel_has_alpha (group, kind))
    filter_row (*group, across, down, texels, -1, kind);
  else if (group->alpha_channel == 0)
    filter_row (*group, across, down, texels, 0, kind);
  else
    filter_row (*group, across, down, texels, 3, kind);
}

CF_VECTORISED void
cf_warp_draw_wide_row (
    const CfTexelGroup *group, const CfWarpTile *tile, CfInterpolation filter, int row)
{
  _Alignas(64) uint32_t texels[SIDE];
  Taps across, down;

  find_taps (tile, &tile->x, row, group->src.width, group->step, &across, filter);
  find_taps (tile, &tile->y, row, group->src.height, group->src.stride, &down, filter);
  CF_WITH_TEXEL_KIND (group, filter_row_as, group, &across, &down, texels);
  cf_resample_store_row (
      group, tile->columns.first, tile->rows.first + row, tile->columns.count, texels);
}
