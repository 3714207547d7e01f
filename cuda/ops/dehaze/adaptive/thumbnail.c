#include "ops/dehaze/adaptive/fast-math.h"

#include "ops/dehaze/adaptive/thumbnail.h"

#include "image/strip.h"

#include <string.h>

#define TASK_ROWS 8

/* Sums down a strip. Chroma and the weight have one for each group. */
typedef struct {
  _Alignas(64) float first[CF_STRIP_WIDTH];
  float second[CF_STRIP_WIDTH], third[CF_STRIP_WIDTH], weight[CF_STRIP_WIDTH];
} Sums;

CF_INLINE void
weigh (const CfAdaptive *restrict adaptive, const CfBorders *restrict borders,
    const CfStrip *restrict strip, int width, float *restrict weights)
{
  const CfFormat *format = &adaptive->job.src.format;
  int groups = cf_divide_up (strip->columns, width);
  float per_alpha = 1 / (float) cf_format_max_value (format);

  for (int i = 0; i < groups; i++)
    weights[i] = 1;
  for (int i = 0; i < (format->has_alpha ? groups : 0); i++)
    weights[i] = strip->fourth[i] * per_alpha;
  for (int i = 0; i < (borders->has_surround ? groups : 0); i++) {
    CfRgb color = cf_samples_to_rgb (
        adaptive, borders->white, strip->first[0][i * width], strip->second[i], strip->third[i]);

    weights[i] = cf_is_surround (borders, strip->x + i * width, strip->y, color) ? 0 : weights[i];
  }
}

CF_INLINE void
add_strip (const CfStrip *restrict strip, const float *restrict weights, CfCellRow row, int width,
    bool is_first, Sums *restrict sums)
{
  const float *upper = strip->first[0], *lower = strip->first[row.shares[1] > 0];
  float above = row.shares[0], below = row.shares[1];
  size_t groups = cf_divide_up (strip->columns, width);

  for (size_t i = 0; i < groups; i++) {
    float weight = weights[i] * (above + below);

    CF_UNROLL (2)
    for (int j = 0; j < width; j++)
      sums->first[i * width + j] = (is_first ? 0 : sums->first[i * width + j]) +
          weights[i] * (upper[i * width + j] * above + lower[i * width + j] * below);
    sums->second[i] = (is_first ? 0 : sums->second[i]) + weight * strip->second[i];
    sums->third[i] = (is_first ? 0 : sums->third[i]) + weight * strip->third[i];
    sums->weight[i] = (is_first ? 0 : sums->weight[i]) + weight;
  }
}

/* The strip that was read last, which in a small frame also serves the next row of cells. */
typedef struct {
  CfStrip strip;
  float weights[CF_STRIP_WIDTH];
} Loaded;

/* The @columns begin at pixel @left. */
CF_INLINE void
sum_down (const CfAdaptive *adaptive, const CfRect *area, int left, int y, int width,
    Loaded *restrict loaded, CfColumn *restrict columns)
{
  const CfFrame *src = &adaptive->job.src;
  int count = MIN (CF_STRIP_WIDTH, src->width - left);
  Sums sums;

  for (int i = 0; i <= CF_CELL_ROWS; i++) {
    CfCellRow row = cf_cell_row (area, src->format.y_shift, y, i);

    if (i > 0 && row.shares[0] + row.shares[1] == 0)
      break;
    if (loaded->strip.x != left || loaded->strip.y != row.y) {
      cf_strip_load (&loaded->strip, src, left, row.y);
      weigh (adaptive, &adaptive->scratch->before.borders, &loaded->strip, width, loaded->weights);
    }
    if (i == 0)
      add_strip (&loaded->strip, loaded->weights, row, width, true, &sums);
    else
      add_strip (&loaded->strip, loaded->weights, row, width, false, &sums);
  }
  for (size_t i = 0; i < (size_t) cf_divide_up (count, width); i++) {
    CF_UNROLL (2)
    for (int j = 0; j < width; j++)
      columns[i * width + j] = (CfColumn){ { sums.first[i * width + j], sums.second[i],
          sums.third[i], sums.weight[i] } };
  }
}

CF_INLINE void
store_row (const CfAdaptive *adaptive, int estimate, const CfRect *area, int y,
    const CfColumn *restrict cells)
{
  CfThumbnail *thumbnail = &adaptive->scratch->estimates[estimate].thumbnail;
  float white = adaptive->scratch->before.borders.white;
  float *red = thumbnail->plane[0][y + 1] + 1, *green = thumbnail->plane[1][y + 1] + 1;
  float *blue = thumbnail->plane[2][y + 1] + 1, *weights = thumbnail->plane[CF_WEIGHT][y + 1] + 1;

#pragma GCC ivdep
  for (int x = 0; x < CF_CELLS; x++)
    cf_cell_set (thumbnail, x, y, cf_cell_color (adaptive, white, &cells[x]),
        cf_cell_weight (area, &cells[x]));
  if (adaptive->to_sdr.needed)
    cf_color_map_rows (&adaptive->to_sdr, red, green, blue, CF_CELLS);
  for (int x = 0; x < CF_CELLS; x += CF_CELLS - 1)
    cf_cell_set (thumbnail, x ? -1 : CF_CELLS, y, (CfRgb){ red[x], green[x], blue[x] },
        cf_adaptive_wraps (adaptive, estimate) ? weights[x] : 0);
  for (int first = 0; first < CF_CELLS; first += CF_PIECE_CELLS) {
    float *sums = thumbnail->piece_sums[(y * CF_CELLS + first) / CF_PIECE_CELLS];
    float light = 0, weight = 0;

    for (int x = first; x < first + CF_PIECE_CELLS; x++) {
      light += cf_luma (red[x], green[x], blue[x]) * weights[x];
      weight += weights[x];
    }
    sums[0] = light;
    sums[1] = weight;
  }
}

/* Some cells of a row that lie in one strip, and how much of each column they take. */
typedef struct {
  int first, count;
  int left, taps; /* where the strip begins; the columns of each cell, in fours */
  int starts[CF_CELLS];
  float shares[CF_STRIP_WIDTH + 5 * CF_CELLS];
} Cells;

CF_INLINE void
place_cells (const CfRect *area, int first, Cells *cells)
{
  cells->first = first;
  cells->count = MIN (CF_CELLS - first, (CF_STRIP_WIDTH - 2) * CF_CELLS / area->width);
  cells->left = (int) cf_cell_edge (area->x, area->width, first) & ~1;
  cells->taps = (cf_divide_up (area->width, CF_CELLS) + (area->width % CF_CELLS > 0) + 3) & ~3;
  for (int i = 0; i < cells->count; i++) {
    float from = cf_cell_edge (area->x - cells->left, area->width, first + i);
    float to = cf_cell_edge (area->x - cells->left, area->width, first + i + 1);

    cells->starts[i] = (int) from;
    for (int tap = 0; tap < cells->taps; tap++)
      cells->shares[i * cells->taps + tap] = cf_overlap ((int) from + tap, from, to);
  }
}

CF_INLINE void
sum_across (const Cells *cells, const CfColumn *columns, CfColumn *restrict sums)
{
  typedef float Terms __attribute__ ((vector_size (sizeof (CfColumn)), may_alias));
  const float *share = cells->shares;

  for (int i = 0; i < cells->count; i++) {
    const Terms *column = (const Terms *) columns + cells->starts[i];
    Terms sum = { 0 };

    for (int tap = 0; tap < cells->taps; tap += 4, column += 4, share += 4)
      sum +=
          column[0] * share[0] + column[1] * share[1] + column[2] * share[2] + column[3] * share[3];
    *(Terms *) &sums[cells->first + i] = sum;
  }
}

CF_VECTORISED static void
make_rows (const void *data, int begin, int end, int worker)
{
  const CfAdaptive *adaptive = data;
  int estimate = begin / CF_CELLS;
  CfRect area = cf_thumbnail_area (adaptive, &adaptive->scratch->before.borders, estimate);
  CfColumn sums[TASK_ROWS][CF_CELLS], columns[CF_STRIP_WIDTH + 5] = { 0 };
  Cells cells;
  Loaded loaded;

  loaded.strip.x = loaded.strip.y = -1;
  for (int first = 0; first < CF_CELLS; first += cells.count) {
    place_cells (&area, first, &cells);
    for (int row = begin; row < end; row++) {
      if (adaptive->job.src.format.x_shift)
        sum_down (adaptive, &area, cells.left, row % CF_CELLS, 2, &loaded, columns);
      else
        sum_down (adaptive, &area, cells.left, row % CF_CELLS, 1, &loaded, columns);
      sum_across (&cells, columns, sums[row - begin]);
    }
  }
  for (int row = begin; row < end; row++)
    store_row (adaptive, estimate, &area, row % CF_CELLS, sums[row - begin]);
}

void
cf_thumbnail_make_cpu (const CfAdaptive *adaptive, CfWorkers *workers)
{
  adaptive->scratch->before = adaptive->job.state->adaptive.summary;
  for (int estimate = 0; estimate < adaptive->estimates; estimate++) {
    for (int i = 0; i < CF_CELLS + 2; i++)
      cf_thumbnail_clear_margin (&adaptive->scratch->estimates[estimate].thumbnail, i);
  }
  cf_workers_run (workers, adaptive->estimates * CF_CELLS, TASK_ROWS, make_rows, adaptive);
}
