#include "ops/warp/runs.h"

#define SIDE CF_WARP_SIDE
/* Tiles that are drawn together, a few rows at a time, which the hardware can prefetch. */
#define RUN 32

G_STATIC_ASSERT (SIDE == CF_CPU_TILE && CF_WARP_NODES <= SIDE);

typedef struct {
  _Alignas(64) float x[SIDE], y[SIDE];
} Points;

typedef struct {
  const CfWarpJob *job;
  const CfTexelGroup *group;
} Task;

CF_INLINE void
trace_as (
    const CfWarpMap *restrict map, Points *restrict points, CfProjection projection, CfLens lens)
{
  for (int i = 0; i < SIDE; i++) {
    CfWarpPoint point = cf_warp_trace (map, projection, lens, points->x[i], points->y[i]);

    points->x[i] = point.x;
    points->y[i] = point.y;
  }
}

CF_INLINE void
trace_through (const CfWarpMap *map, Points *points, CfLens lens)
{
  if (map->projection == CF_PROJECTION_PANORAMA)
    trace_as (map, points, CF_PROJECTION_PANORAMA, lens);
  else
    trace_as (map, points, CF_PROJECTION_RECTILINEAR, lens);
}

static CF_VECTORISED void
trace (const CfWarpMap *map, Points *points)
{
  if (map->lens == CF_LENS_PINHOLE)
    trace_through (map, points, CF_LENS_PINHOLE);
  else if (map->lens == CF_LENS_FISHEYE)
    trace_through (map, points, CF_LENS_FISHEYE);
  else
    trace_through (map, points, CF_LENS_EQUIRECTANGULAR);
}

static CF_VECTORISED void
fit_tile (const CfWarpJob *job, const CfTexelGroup *group, int column, int row, CfWarpTile *tile)
{
  CfTileSpan columns = cf_tile_span (column, group->dst.width);
  CfTileSpan rows = cf_tile_span (row, group->dst.height);
  Points nodes;

  for (int i = 0; i < SIDE; i++) {
    CfWarpPoint point = cf_tile_node_position (group, columns, rows, i);

    nodes.x[i] = point.x;
    nodes.y[i] = point.y;
  }
  trace (&job->map, &nodes);

  CfWarpPoint centre = { nodes.x[CF_WARP_CENTRE_NODE], nodes.y[CF_WARP_CENTRE_NODE] };

  for (int i = 0; i < SIDE; i++) {
    CfWarpPoint offset =
        cf_warp_offset (&job->map, group, centre, (CfWarpPoint){ nodes.x[i], nodes.y[i] });

    nodes.x[i] = offset.x;
    nodes.y[i] = offset.y;
  }
  *tile =
      (CfWarpTile){ columns, rows, cf_tile_fit (job, group, columns, rows, nodes.x, centre, false),
        cf_tile_fit (job, group, columns, rows, nodes.y, centre, true) };
}

CF_INLINE void
draw_spots_as (
    const Task *task, const CfSpot *spots, uint32_t chosen, int x, int y, CfTexelKind kind)
{
  for (; chosen; chosen &= chosen - 1) {
    int i = __builtin_ctz (chosen);
    CfSpot spot = spots[i];
    float cover = cf_spot_cover (task->job, task->group, &spot, x + i, y);

    cf_warp_texel (task->job, task->group, spot, cover, x + i, y, kind);
  }
}

/* @chosen has a bit for each of the texels from @x on that is to be drawn. */
static CF_VECTORISED void
draw_spots (const Task *task, const CfSpot *spots, uint32_t chosen, int x, int y)
{
  CF_WITH_TEXEL_KIND (task->group, draw_spots_as, task, spots, chosen, x, y);
}

CF_INLINE void
draw_background_as (const CfTexelGroup *group, CfTileSpan columns, int y, CfTexelKind kind)
{
  const CfTexelGroup copy = *group; /* which no write can change */

  for (int x = columns.first; x < columns.first + columns.count; x++)
    cf_texel_write (&copy, kind, x, y, copy.background);
}

static void
draw_background (const CfTexelGroup *group, CfTileSpan columns, int y)
{
  CF_WITH_TEXEL_KIND (group, draw_background_as, group, columns, y);
}

static uint32_t
all_of (CfTileSpan columns)
{
  return G_MAXUINT32 >> (SIDE - columns.count);
}

CF_INLINE void
trace_crosses (const Task *task, int x, int y, int index, Points *points)
{
  for (int i = 0; i < SIDE; i++) {
    CfWarpPoint point = cf_cross_point (task->group, x + i, y, index);

    points->x[i] = point.x;
    points->y[i] = point.y;
  }
  trace (&task->job->map, points);
}

/* Returns false if the lens sees none of the row. */
static CF_VECTORISED bool
trace_row (const Task *task, int x, int y, CfSpot *restrict spots)
{
  const CfWarpMap map = task->job->map;
  const CfTexelGroup group = *task->group;
  Points crosses[CF_CROSS_POINTS];
  int seen = 0;

  trace_crosses (task, x, y, 0, crosses);
  for (int i = 0; i < SIDE; i++)
    seen += !isnan (crosses[0].x[i]);
  if (!seen) {
    for (int i = 0; i < SIDE; i++)
      spots[i] = (CfSpot){ { NAN }, { NAN } };
    return false;
  }
  for (int k = 1; k < CF_CROSS_POINTS; k++)
    trace_crosses (task, x, y, k, &crosses[k]);
  for (int i = 0; i < SIDE; i++) {
    CfWarpPoint cross[CF_CROSS_POINTS];

    for (int k = 0; k < CF_CROSS_POINTS; k++)
      cross[k] = (CfWarpPoint){ crosses[k].x[i], crosses[k].y[i] };
    spots[i] = cf_spot_from_cross (&map, &group, cross);
  }
  return true;
}

static CF_VECTORISED void
find_smooth_spots (const CfWarpTile *tile, uint32_t chosen, int y, CfSpot *spots)
{
  for (; chosen; chosen &= chosen - 1)
    spots[__builtin_ctz (chosen)] =
        cf_tile_spot (tile, __builtin_ctz (chosen), y - tile->rows.first);
}

static void
draw_run (const Task *task, const CfWarpTile *tile, int top)
{
  CfRect area = { tile->columns.first, tile->rows.first + top, tile->columns.count,
    MIN (tile->rows.count - top, CF_RUN_ROWS) };
  bool is_smooth = cf_tile_is (tile, CF_TILE_SMOOTH);
  bool is_seen = is_smooth && cf_tile_is (tile, CF_TILE_SEEN);
  uint32_t left[CF_RUN_ROWS];
  CfSpot spots[CF_RUN];

  for (int i = 0; !is_smooth && cf_tile_is (tile, CF_TILE_SEEN) && i < CF_RUN_ROWS; i++)
    is_seen |= trace_row (task, area.x, area.y + MIN (i, area.height - 1), spots + i * SIDE);
  memset (left, 0xff, sizeof left);
  if (cf_tile_is (tile, CF_TILE_REGULAR))
    cf_warp_draw_regular_run (task->job, task->group, tile, area, left);
  else if (is_seen && !is_smooth && cf_warp_has_short_offsets (task->group))
    cf_warp_draw_spots_run (task->job, task->group, spots, area, left);
  for (int i = 0; i < area.height; i++) {
    uint32_t chosen = left[i] & all_of (tile->columns);

    if (!is_seen) {
      draw_background (task->group, tile->columns, area.y + i);
    } else if (chosen) {
      if (is_smooth)
        find_smooth_spots (tile, chosen, area.y + i, spots + i * SIDE);
      draw_spots (task, spots + i * SIDE, chosen, area.x, area.y + i);
    }
  }
}

static void
draw_tiles (const Task *task, const CfWarpTile *tiles, int count)
{
  for (int top = 0; top < tiles->rows.count; top += CF_RUN_ROWS) {
    for (int i = 0; i < count; i++)
      draw_run (task, &tiles[i], top);
  }
}

static void
draw_bands (const void *data, int begin, int end, int worker)
{
  const Task *task = data;
  int columns = cf_divide_up (task->group->dst.width, SIDE);
  CfWarpTile tiles[RUN];

  for (int row = begin; row < end; row++) {
    for (int first = 0; first < columns; first += RUN) {
      int count = MIN (columns - first, RUN);

      for (int i = 0; i < count; i++)
        fit_tile (task->job, task->group, first + i, row, &tiles[i]);
      draw_tiles (task, tiles, count);
    }
  }
}

static void
run_cpu (const void *data, CfWorkers *workers)
{
  const CfWarpJob *job = data;

  for (int i = 0; i < job->n_groups; i++) {
    Task task = { job, &job->group[i] };

    cf_workers_run (workers, cf_divide_up (task.group->dst.height, SIDE), 1, draw_bands, &task);
  }
}

const CfOperation cf_warp_operation = { sizeof (CfWarpJob), run_cpu,
  CF_IF_CUDA (cf_warp_run_cuda) };

CfWarpJob
cf_warp_job (const CfFrame *src, CfRect crop, const CfFrame *dst, const CfWarpMap *map,
    CfInterpolation interpolation, uint32_t background)
{
  CfWarpJob job = { *map, interpolation, dst->width, dst->height };

  job.n_groups = cf_texel_groups (src, crop, dst, background, job.group);
  for (int i = 0; i < job.n_groups; i++) {
    job.group[i].across.filter = job.group[i].down.filter = interpolation;
    job.group[i].src.x.first -= (float) crop.x;
    job.group[i].src.y.first -= (float) crop.y;
  }
  return job;
}
