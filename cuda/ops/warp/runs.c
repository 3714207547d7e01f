#include "ops/warp/runs.h"

#define SIDE CF_WARP_SIDE

G_STATIC_ASSERT (2 * CF_INTERPOLATION_LANCZOS * CF_WARP_FULL_RATIO <= CF_RUN_MOST_TAPS);

/* Each texel's indices of the source, and the most that they change to the next texel. */
typedef struct {
  _Alignas(32) float x[CF_RUN], y[CF_RUN], ratio[CF_RUN];
} Places;

/* A tap that only rounding brings into reach has no weight to speak of. */
CF_INLINE int
count_taps (CfInterpolation filter, float stretch)
{
  return MAX ((int) (2 * (float) filter * stretch + 0.998f), 1);
}

/* Finds one index of the source for each texel. Those past the tile's last repeat it. */
CF_INLINE void
find_axis (const CfWarpTile *restrict tile, const CfTileFit *restrict fit, int top,
    CfInterpolation filter, float *restrict at, CfRunAxis *restrict axis)
{
  const int last = tile->columns.count - 1;

  axis->taps = count_taps (filter, cf_warp_stretch (fit->ratio));
  if (filter != CF_INTERPOLATION_NEAREST && fit->ratio > CF_WARP_PLAIN_RATIO) {
    for (int y = 0; y < CF_RUN_ROWS; y++) {
      CfRowFit along = cf_row_fit (tile, fit, MIN (top + y, tile->rows.count - 1));

      for (int x = 0; x < SIDE; x++) {
        CfSlope slope = cf_row_slope (tile, &along, MIN (x, last));

        at[y * SIDE + x] = slope.at;
        axis->stretch[y * SIDE + x] = cf_slope_stretch (slope);
      }
    }
    return;
  }
  for (int y = 0; y < CF_RUN_ROWS; y++) {
    CfCubic along =
        cf_fit_row (fit, cf_tile_span_at (&tile->rows, MIN (top + y, tile->rows.count - 1)));

    for (int x = 0; x < SIDE; x++) {
      at[y * SIDE + x] = cf_cubic_at (along, cf_tile_span_at (&tile->columns, MIN (x, last)));
      axis->stretch[y * SIDE + x] = 1;
    }
  }
}

/* Whether no texel of the tile needs a look at the edge. Each reads as many taps as the widest. */
CF_INLINE bool
is_clear (const CfWarpTile *tile, const CfRun *run)
{
  return cf_tile_is (tile, CF_TILE_INSIDE) &&
      tile->x.clearance >= (float) (run->x.taps + CF_RUN_SPARE_COLUMNS) &&
      tile->y.clearance >= (float) run->y.taps;
}

/* Places the texels that are clear of the edge, and the others in the picture's corner. Returns
 * whether any is clear, which shows that a filter fits there. */
CF_INLINE bool
place_near_edge (const CfWarpJob *restrict job, const CfTexelGroup *restrict group,
    const float *restrict ratios, const float *restrict x, const float *restrict y,
    CfRun *restrict run, int *restrict coverage)
{
  float radius = cf_max ((float) job->interpolation, 0.5f);
  int right = group->src.width - run->x.taps - CF_RUN_SPARE_COLUMNS;
  int bottom = group->src.height - run->y.taps, any = 0;

  for (int i = 0; i < CF_RUN; i++) {
    float across = x[i];
    int own = (int) cf_tile_classify (job, group, ratios[i], 0, &across, y[i]);
    int column =
        cf_run_place (&run->x, i, cf_clamp (across, 0, CF_MAX_SIZE), radius * run->x.stretch[i]);
    int row =
        cf_run_place (&run->y, i, cf_clamp (y[i], 0, CF_MAX_SIZE), radius * run->y.stretch[i]);
    int is_full = (own == CF_COVERAGE_FULL) & (column <= right) & (row <= bottom) &
        (ratios[i] <= CF_WARP_FULL_RATIO);

    coverage[i] = MIN (own, CF_COVERAGE_PARTIAL) + is_full;
    run->offset[i] = (row * run->stride + column * (uint32_t) group->step) & -is_full;
    any |= is_full;
  }
  return any;
}

CF_INLINE void
place_all (const CfTexelGroup *restrict group, const float *restrict x, const float *restrict y,
    CfRun *restrict run)
{
  float radius = cf_max ((float) group->across.filter, 0.5f);

  for (int i = 0; i < CF_RUN; i++)
    run->offset[i] = cf_run_place (&run->y, i, y[i], radius * run->y.stretch[i]) * run->stride +
        cf_run_place (&run->x, i, x[i], radius * run->x.stretch[i]) * (uint32_t) group->step;
}

static CF_VECTORISED void
draw_near_edge (const CfWarpJob *job, const CfTexelGroup *group, const Places *places, CfRun *run,
    CfRect area, uint32_t near_edge[CF_RUN_ROWS])
{
  _Alignas(32) uint32_t words[2][CF_RUN];
  CfTileWords texels = { { words[0], words[1] }, SIDE };
  int coverage[CF_RUN];

  if (place_near_edge (job, group, places->ratio, places->x, places->y, run, coverage))
    cf_cpu_kernels ()->filter_run (group, run, texels);
  for (int word = 0; word < cf_texel_words (group); word++) {
    uint32_t background = (uint32_t) (group->background >> 32 * word);

    for (int i = 0; i < CF_RUN; i++)
      words[word][i] = coverage[i] == CF_COVERAGE_FULL ? words[word][i] : background;
  }
  for (int row = 0; row < CF_RUN_ROWS; row++) {
    uint32_t bits = 0;

    for (int i = 0; i < SIDE; i++)
      bits |= (uint32_t) (coverage[row * SIDE + i] == CF_COVERAGE_PARTIAL) << i;
    near_edge[row] = bits;
  }
  cf_resample_store (group, area, texels);
}

CF_VECTORISED void
cf_warp_draw_regular_run (const CfWarpJob *job, const CfTexelGroup *group, const CfWarpTile *tile,
    CfRect area, uint32_t near_edge[CF_RUN_ROWS])
{
  _Alignas(32) uint32_t words[2][CF_RUN];
  CfTileWords texels = { { words[0], words[1] }, SIDE };
  int top = area.y - tile->rows.first;
  Places places;
  CfRun run;

  run.source = group->src.data;
  run.stride = group->src.stride;
  find_axis (tile, &tile->x, top, job->interpolation, places.x, &run.x);
  find_axis (tile, &tile->y, top, job->interpolation, places.y, &run.y);
  if (is_clear (tile, &run)) {
    place_all (group, places.x, places.y, &run);
    cf_cpu_kernels ()->filter_run (group, &run, texels);
    cf_resample_store (group, area, texels);
    memset (near_edge, 0, CF_RUN_ROWS * sizeof *near_edge);
    return;
  }
  for (int i = 0; i < CF_RUN; i++)
    places.ratio[i] = cf_tile_ratio (tile);
  draw_near_edge (job, group, &places, &run, area, near_edge);
}

CF_VECTORISED void
cf_warp_draw_spots_run (const CfWarpJob *job, const CfTexelGroup *group, const CfSpot spots[CF_RUN],
    CfRect area, uint32_t near_edge[CF_RUN_ROWS])
{
  const float most_ratio = job->interpolation == CF_INTERPOLATION_NEAREST ? 0 : CF_WARP_FULL_RATIO;
  const CfInterpolation filter = job->interpolation;
  int columns = 1, rows = 1;
  Places places;
  CfRun run;

  for (int i = 0; i < CF_RUN; i++) {
    CfSlope x = spots[i].x, y = spots[i].y;
    float across = cf_length (x.across, x.down), down = cf_length (y.across, y.down);
    float ratio = cf_max (across, down);

    /* Not a number compares as neither inside nor outside. */
    places.x[i] = x.at;
    places.y[i] = y.at;
    places.ratio[i] = ratio;
    run.x.stretch[i] = ratio <= most_ratio ? cf_warp_stretch (across) : 1;
    run.y.stretch[i] = ratio <= most_ratio ? cf_warp_stretch (down) : 1;
    columns = MAX (columns, count_taps (filter, run.x.stretch[i]));
    rows = MAX (rows, count_taps (filter, run.y.stretch[i]));
  }
  run.source = group->src.data;
  run.stride = group->src.stride;
  run.x.taps = columns;
  run.y.taps = rows;
  draw_near_edge (job, group, &places, &run, area, near_edge);
}
