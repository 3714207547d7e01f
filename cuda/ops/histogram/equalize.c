#include "image/convert/lanes.h"
#include "ops/histogram/clahe.h"
#include "ops/histogram/counters.h"

#define PIXELS_PER_TASK 65536

static void
lay_out_tiles (CfEqualizeJob *job, const CfEqualizeSettings *settings)
{
  int tiles = (int) settings->tiles;
  /* As in OpenCV, both sides grow if either does not divide. */
  int growth = job->picture.width % tiles || job->picture.height % tiles;

  job->tiles = tiles;
  job->tile_width = job->picture.width / tiles + growth;
  job->tile_height = job->picture.height / tiles + growth;
  job->tiles_per_column = 1.0f / (float) job->tile_width;
  job->tiles_per_row = 1.0f / (float) job->tile_height;
  job->clip_limit = settings->clip_limit;
}

CfEqualizeJob
cf_equalize_job (const CfFrame *frame, CfRect picture, const CfEqualizeSettings *settings)
{
  CfEqualizeJob job = { *frame, picture, cf_channels_new_visible_luma (&frame->format),
    settings->method, .tiles = 1 };
  bool is_tiled = settings->method == CF_EQUALIZE_CLAHE;

  job.curve_depth = is_tiled ? MIN (job.luma.depth, CF_MAX_TILE_DEPTH) : job.luma.depth;
  if (is_tiled)
    lay_out_tiles (&job, settings);
  return job;
}

static gsize
count_curve_points (const CfEqualizeJob *job)
{
  return (gsize) job->tiles * job->tiles << job->curve_depth;
}

gsize
cf_equalize_curves_size (const CfEqualizeJob *job)
{
  return count_curve_points (job) * sizeof (float);
}

gsize
cf_equalize_table_size (const CfEqualizeJob *job)
{
  return count_curve_points (job) *
      (job->method == CF_EQUALIZE_CLAHE ? sizeof (CfCorners) : sizeof (uint16_t));
}

static void
make_global_curve (const CfEqualizeJob *job)
{
  uint32_t darkest_count = cf_global_darkest_count (job);

  for (int level = 0; level < 1 << job->curve_depth; level++)
    cf_global_set_level (job, level, darkest_count);
}

static void
make_tile_curve (const CfEqualizeJob *job, const CfCounters *counters, int column, int row)
{
  uint32_t up_to[CF_MAX_POINTS] = { 0 }, kept_up_to[CF_CLIP_BINS];
  float old_values[CF_MAX_POINTS];
  CfRect inside = cf_tile_inside (job, column, row);
  int points = 1 << job->curve_depth;

  cf_counters_add (counters, &job->luma, &job->frame, false, inside);
  cf_counters_drain (counters, 0, up_to);
  for (int i = 0; i < cf_tile_area (job) - (int) cf_rect_area (inside); i++) {
    int point = cf_tile_overhang_point (job, column, row, inside, i);

    if (point >= 0)
      up_to[point]++;
  }

  for (int point = 0; point < points; point++) {
    up_to[point] += cf_count_below (up_to, point);
    old_values[point] = cf_tile_old_value (job, column, row, point);
  }
  for (int bin = 0; bin < CF_CLIP_BINS; bin++)
    kept_up_to[bin] = cf_count_below (kept_up_to, bin) + cf_tile_clipped_count (job, up_to, bin);
  for (int point = 0; point < points; point++)
    cf_tile_set_point (
        job, column, row, point, old_values[point], cf_tile_share (job, up_to, kept_up_to, point));
}

static void
place_points (const CfEqualizeJob *job)
{
  for (int point = 0; point < CF_MAX_POINTS; point++)
    cf_deep_set_point (job, point);
  for (int level = 0; level < cf_channels_levels (&job->luma); level++)
    cf_deep_set_place (job, level);
}

static void
make_tile_curves (const void *data, int begin, int end, int worker)
{
  const CfEqualizeJob *job = data;
  uint32_t words[CF_COUNTERS_SMALL_SIZE] = { 0 };
  CfCounters counters = { words, job->curve_depth,
    cf_equalize_needs_points (job) ? job->points->places : NULL };

  for (int tile = begin; tile < end; tile++)
    make_tile_curve (job, &counters, tile % job->tiles, tile / job->tiles);
}

CF_INLINE void
map_tiled (CfEqualizeJob job, int depth, int x, int y, int count, const uint16_t *restrict luma,
    uint16_t *restrict mapped)
{
  CfTilePlace down = cf_tile_place ((float) y, job.tiles_per_row, job.tiles);

  for (int i = 0; i < count; i++)
    mapped[i] = (uint16_t) cf_clahe_luma (&job, depth, (float) (x + i), down, luma[i]);
}

CF_INLINE void
store_samples (
    uint8_t *restrict to, int step, int bytes, CfFormat format, int count, const uint16_t *values)
{
  for (ptrdiff_t i = 0; i < count; i++) {
    if (bytes == 1)
      to[i * step] = (uint8_t) values[i];
    else
      *(uint16_t *) (to + i * step) =
          (uint16_t) cf_format_order_bytes (&format, values[i] << format.shift);
  }
}

/* @x and @y count from the frame's corner. */
CF_INLINE void
store_rgb (CfEqualizeJob job, int x, int y, int count, const uint16_t *luma, const uint16_t *mapped)
{
  const CfFormat *format = &job.frame.format;
  bool is_wide = format->depth == 16;
  int16_t low = (int16_t) job.luma.low[0], high = (int16_t) job.luma.high[0];
  uint16_t unpacked[4][CF_CHANNEL_SPAN];
  uint8_t *lanes[4];

  for (int c = 0; c < format->n_components; c++)
    lanes[c] =
        format->n_planes > 1 ? cf_frame_address (&job.frame, c, x, y) : (uint8_t *) unpacked[c];
  if (format->n_planes == 1)
    cf_lanes_move_plane (&job.frame, 0, x, y, count, lanes, false);
  for (int c = 0; c < 3; c++) {
    uint8_t *restrict bytes = lanes[c];

    if (is_wide) {
      for (int i = 0; i < count; i++)
        unpacked[c][i] = (uint16_t) cf_equalize_rgb (&job, unpacked[c][i], mapped[i] - luma[i]);
      continue;
    }
    for (int i = 0; i < count; i++) {
      int16_t moved = (int16_t) (bytes[i] + mapped[i] - luma[i]);

      moved = moved > low ? moved : low;
      bytes[i] = (uint8_t) (moved < high ? moved : high);
    }
  }
  if (format->n_planes == 1)
    cf_lanes_move_plane (&job.frame, 0, x, y, count, lanes, true);
}

/* Constant arguments give each packing a vector loop of its own. */
CF_VECTORISED static void
equalize_span (const CfEqualizeJob *job, int x, int y, int count)
{
  const CfFormat *format = &job->frame.format;
  uint8_t *samples = cf_frame_address (&job->frame, 0, job->picture.x + x, job->picture.y + y);
  uint16_t luma[1][CF_CHANNEL_SPAN], mapped[CF_CHANNEL_SPAN];
  int step = format->component[0].step;

  cf_channels_read (
      &job->luma, &job->frame, false, job->picture.x + x, job->picture.y + y, count, luma);
  if (job->method == CF_EQUALIZE_GLOBAL) {
    for (int i = 0; i < count; i++)
      mapped[i] = ((const uint16_t *) job->table)[luma[0][i]];
  } else if (format->depth == 16) {
    map_tiled (*job, 16, x, y, count, luma[0], mapped);
  } else {
    map_tiled (*job, MIN (format->depth, CF_MAX_TILE_DEPTH), x, y, count, luma[0], mapped);
  }

  if (format->model == CF_MODEL_RGB)
    store_rgb (*job, job->picture.x + x, job->picture.y + y, count, luma[0], mapped);
  else if (format->sample_bytes == 2)
    store_samples (samples, 2, 2, *format, count, mapped);
  else if (step == 1)
    store_samples (samples, 1, 1, *format, count, mapped);
  else
    store_samples (samples, 2, 1, *format, count, mapped);
}

static void
equalize_rows (const void *data, int begin, int end, int worker)
{
  const CfEqualizeJob *job = data;

  for (int y = begin; y < end; y++) {
    for (int x = 0; x < job->picture.width; x += CF_CHANNEL_SPAN)
      equalize_span (job, x, y, MIN (CF_CHANNEL_SPAN, job->picture.width - x));
  }
}

static void
run_cpu (const void *data, CfWorkers *workers)
{
  const CfEqualizeJob *job = data;

  if (cf_equalize_needs_points (job))
    place_points (job);
  if (job->method == CF_EQUALIZE_GLOBAL)
    make_global_curve (job);
  else
    cf_workers_run (workers, job->tiles * job->tiles,
        cf_divide_up (PIXELS_PER_TASK, cf_tile_area (job)), make_tile_curves, job);
  cf_workers_run (workers, job->picture.height, cf_divide_up (PIXELS_PER_TASK, job->picture.width),
      equalize_rows, job);
}

const CfOperation cf_equalize_operation = { sizeof (CfEqualizeJob), run_cpu,
  CF_IF_CUDA (cf_equalize_run_cuda) };
