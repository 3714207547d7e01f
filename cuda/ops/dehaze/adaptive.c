/* The adaptive method's plan for a frame, and its work on the grid on the CPU. */
#include "ops/dehaze/adaptive-cells.h"

#include <string.h>

#define ROWS_PER_TASK 8

static int
count_cells (int size, int longer, int groups)
{
  return CLAMP ((size * CF_GRID_SIZE + longer / 2) / longer, 1, groups);
}

/* Along one axis, the cells that depend on no pixel outside the span from @from to @to; or, if the
 * span is too short for that, the cell in its middle. */
static void
find_cells (int from, int to, int size, int shift, int cells, int *first, int *count)
{
  const int reach = CF_PATCH_RADIUS + 1;
  int groups = cf_shift_up (size, shift), begin = 0, end = cells;

  while (begin < cells && cf_cell_edge (MAX (begin - reach, 0), cells, groups) << shift < from)
    begin++;
  while (
      end > 0 && MIN (cf_cell_edge (MIN (end + reach, cells), cells, groups) << shift, size) > to)
    end--;
  *first = begin < end ? begin : (from + to) * cells / (2 * size);
  *count = MAX (end - begin, 1);
}

CfAdaptive
cf_adaptive (const CfDehazeJob *job)
{
  const CfFrame *src = &job->src;
  const CfFormat *format = &src->format;
  const CfRect *roi = &job->settings.roi;
  int longer = MAX (src->width, src->height);
  CfAdaptive adaptive = {
    .job = *job,
    .grid = (CfGrid *) job->scratch,
    .groups_across = cf_shift_up (src->width, format->x_shift),
    .groups_down = cf_shift_up (src->height, format->y_shift),
    .to_rgb = cf_format_to_rgb (format),
    .recovery = cf_recovery (job),
  };
  const CfRange *range = &adaptive.recovery.range;

  adaptive.columns = count_cells (src->width, longer, adaptive.groups_across);
  adaptive.rows = count_cells (src->height, longer, adaptive.groups_down);
  adaptive.x_scale = (float) adaptive.columns / (float) adaptive.groups_across;
  adaptive.y_scale = (float) adaptive.rows / (float) adaptive.groups_down;
  find_cells (roi->x, roi->x + roi->width, src->width, format->x_shift, adaptive.columns,
      &adaptive.region.x, &adaptive.region.width);
  find_cells (roi->y, roi->y + roi->height, src->height, format->y_shift, adaptive.rows,
      &adaptive.region.y, &adaptive.region.height);

  adaptive.luma_unit = range->high[0] - range->low[0];
  adaptive.neutral = adaptive.recovery.from_rgb.m[1][3];
  if (format->model == CF_MODEL_RGB) {
    adaptive.to_luma[0] = format->kr / adaptive.luma_unit;
    adaptive.to_luma[1] = (1 - format->kr - format->kb) / adaptive.luma_unit;
    adaptive.to_luma[2] = format->kb / adaptive.luma_unit;
  } else {
    adaptive.to_luma[0] = 1 / adaptive.luma_unit;
  }
  adaptive.to_luma[3] = -range->low[0] / adaptive.luma_unit;
  return adaptive;
}

gsize
cf_adaptive_scratch_size (const CfDehazeJob *job)
{
  return sizeof (CfGrid);
}

typedef struct {
  CfAdaptive adaptive;
  CfScene scene;
  CfOutcome *outcomes; /* one for each row */
} Pass;

CF_VECTORISED static void
shade_rows (const void *data, int begin, int end, int worker)
{
  const CfAdaptive *adaptive = &((const Pass *) data)->adaptive;

  for (int y = begin; y < end; y++) {
    for (int x = 0; x < adaptive->columns; x++)
      adaptive->grid->shades[y][x] = cf_cell_shade (adaptive, x, y);
  }
}

CF_VECTORISED static void
patch_rows (const void *data, int begin, int end, int worker)
{
  const CfAdaptive *adaptive = &((const Pass *) data)->adaptive;
  CfTermRow row = { 0 };

  for (int y = begin; y < end; y++) {
    for (int x = 0; x < adaptive->columns; x++) {
      CfShade shades[CF_PATCH_SIZE];

      for (int i = 0; i < CF_PATCH_SIZE; i++)
        shades[i] = adaptive->grid->shades[cf_nearest_row (adaptive, y - CF_PATCH_RADIUS + i)][x];
      cf_cell_patch_down (adaptive, x, y, shades, &row);
    }
    for (int x = 0; x < adaptive->columns; x++)
      cf_cell_patch (adaptive, x, y, &row);
  }
}

static void
judge_scene (const CfAdaptive *adaptive, CfScene *scene)
{
  CfRegionSums *tally = &adaptive->grid->tally;
  float zones[CF_DEHAZE_ZONES];
  CfBands bands = { 0 };
  uint32_t before = 0;

  memset (tally, 0, sizeof *tally);
  for (int y = 0; y < adaptive->rows; y++) {
    for (int x = 0; x < adaptive->columns; x++)
      cf_cell_tally (adaptive, x, y, tally);
  }
  for (int bin = 0; bin < CF_DARK_BINS; before += tally->bin_cells[bin++])
    cf_bands_add_bin (&bands, tally, bin, before);
  for (int zone = 0; zone < CF_DEHAZE_ZONES; zone++)
    zones[zone] = cf_zone_luma (tally, zone);
  scene->state = *adaptive->job.state;
  cf_scene_judge (scene, adaptive, tally, &bands, zones);
}

/* The guided filter sums a whole row of windows at a time, which makes long vectors. */
typedef struct {
  CfTerms terms[CF_GRID_SIZE];
  float weights[CF_GRID_SIZE];
} Windows;

CF_INLINE void
add_to_windows (Windows *restrict windows, const CfTerms *terms, const float *weights)
{
  for (int x = 0; x < CF_GRID_SIZE; x++) {
    for (int i = 0; i < 4; i++)
      windows->terms[x].term[i] += terms[x].term[i];
  }
  for (int x = 0; x < CF_GRID_SIZE; x++)
    windows->weights[x] += weights[x];
}

CF_INLINE void
sum_across (int y, const CfTermRow *row, CfRowSums *sums)
{
  Windows windows = { 0 };

  for (int i = 0; i <= 2 * CF_GUIDE_RADIUS; i++)
    add_to_windows (&windows, row->terms + i, row->weights + i);
  memcpy (sums->terms[y], windows.terms, sizeof windows.terms);
  memcpy (sums->weights[y], windows.weights, sizeof windows.weights);
}

CF_INLINE void
sum_down (const CfAdaptive *adaptive, int y, const CfRowSums *sums, Windows *windows)
{
  int last = cf_nearest_row (adaptive, y + CF_GUIDE_RADIUS);

  memset (windows, 0, sizeof *windows);
  for (int line = cf_nearest_row (adaptive, y - CF_GUIDE_RADIUS); line <= last; line++)
    add_to_windows (windows, sums->terms[line], sums->weights[line]);
}

CF_VECTORISED static void
estimate_rows (const void *data, int begin, int end, int worker)
{
  const Pass *pass = data;
  const CfAdaptive *adaptive = &pass->adaptive;
  CfTermRow row = { 0 };

  for (int y = begin; y < end; y++) {
    CfOutcome outcome = { 0 };

    for (int x = 0; x < adaptive->columns; x++)
      cf_cell_estimate (adaptive, &pass->scene, x, y, &row, &outcome);
    sum_across (y, &row, &adaptive->grid->moments);
    pass->outcomes[y] = outcome;
  }
}

CF_VECTORISED static void
fit_rows (const void *data, int begin, int end, int worker)
{
  const Pass *pass = data;
  const CfAdaptive *adaptive = &pass->adaptive;
  CfTermRow row = { 0 };

  for (int y = begin; y < end; y++) {
    Windows moments;

    sum_down (adaptive, y, &adaptive->grid->moments, &moments);
    for (int x = 0; x < adaptive->columns; x++)
      cf_cell_fit (adaptive, &pass->scene, x, y,
          cf_window_mean (moments.terms[x], moments.weights[x]), &row, &pass->outcomes[y]);
    sum_across (y, &row, &adaptive->grid->fits);
  }
}

CF_VECTORISED static void
map_rows (const void *data, int begin, int end, int worker)
{
  const Pass *pass = data;
  const CfAdaptive *adaptive = &pass->adaptive;

  for (int y = begin; y < end; y++) {
    Windows fits;

    sum_down (adaptive, y, &adaptive->grid->fits, &fits);
    for (int x = 0; x < adaptive->columns; x++)
      cf_cell_map (adaptive, &pass->scene, x, y, cf_window_mean (fits.terms[x], fits.weights[x]));
  }
}

static void
run_cpu (const void *data, CfWorkers *workers)
{
  const CfDehazeJob *job = data;
  CfOutcome outcomes[CF_GRID_SIZE];
  Pass pass = { .adaptive = cf_adaptive (job), .outcomes = outcomes };
  const CfAdaptive *adaptive = &pass.adaptive;
  CfGrid *grid = adaptive->grid;

  cf_adaptive_shrink_cpu (adaptive, workers);
  cf_workers_run (workers, adaptive->rows, ROWS_PER_TASK, shade_rows, &pass);
  cf_workers_run (workers, adaptive->rows, ROWS_PER_TASK, patch_rows, &pass);
  judge_scene (adaptive, &pass.scene);
  cf_workers_run (workers, adaptive->rows, ROWS_PER_TASK, estimate_rows, &pass);
  cf_workers_run (workers, adaptive->rows, ROWS_PER_TASK, fit_rows, &pass);
  cf_workers_run (workers, adaptive->rows, ROWS_PER_TASK, map_rows, &pass);

  grid->outcome = (CfOutcome){ 0 };
  for (int y = 0; y < adaptive->rows; y++) {
    grid->outcome.haze += outcomes[y].haze;
    grid->outcome.luma += outcomes[y].luma;
    grid->outcome.midtones += outcomes[y].midtones;
  }
  cf_scene_finish (&pass.scene, adaptive, &grid->tally);

  if (cf_dehaze_map_is_given (job))
    cf_dehaze_recover_cpu (job, &job->transmission, workers);
  else if (job->dst.width > 0)
    cf_adaptive_recover_cpu (adaptive, workers);
}

const CfOperation cf_adaptive_operation = { sizeof (CfDehazeJob), run_cpu,
  CF_IF_CUDA (cf_adaptive_run_cuda) };
