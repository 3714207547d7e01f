/* The adaptive method's two passes over the whole frame, on the CPU. */

/* No sample is NaN. Told so, gcc clamps with two instructions, not six. */
#ifndef __clang__
#pragma GCC optimize("finite-math-only", "no-signed-zeros")
#endif

#include "image/strip.h"
#include "ops/dehaze/adaptive-cells.h"

#include <string.h>

/* Columns of samples that are summed at a time: they stay in the first cache. */
#define COLUMN_SUMS 4096
/* Maps are expanded a whole vector at a time. */
#define LANES 16

CF_VECTORISED static void
sum_columns (uint32_t *restrict sums, int count, const uint8_t *top, ptrdiff_t stride, int rows,
    const CfFormat *format)
{
  int shift = format->shift, max = cf_format_max_value (format);

  memset (sums, 0, count * sizeof *sums);
  for (int r = 0; r < rows; r++) {
    const uint8_t *restrict narrow = top + r * stride;
    const uint16_t *restrict wide = (const uint16_t *) narrow;

    if (format->sample_bytes == 1) {
      for (int i = 0; i < count; i++)
        sums[i] += narrow[i];
    } else {
      for (int i = 0; i < count; i++)
        sums[i] += wide[i] >> shift & max;
    }
  }
}

/* Sums the samples of one plane, for the cells of row @y from @first to below @last. */
static void
sum_plane (const CfAdaptive *adaptive, int p, int y, int first, int last, uint32_t (*sums)[3])
{
  const CfFrame *src = &adaptive->job.src;
  const CfFormat *format = &src->format;
  const CfPlane *plane = &src->plane[p];
  int bytes = format->sample_bytes, y_shift = p ? 0 : format->y_shift;
  int group_bytes = format->component[p].step << (p ? 0 : format->x_shift);
  int begin = cf_cell_edge (first, adaptive->columns, adaptive->groups_across) * group_bytes;
  int end = cf_cell_edge (last, adaptive->columns, adaptive->groups_across) * group_bytes;
  int top = cf_cell_edge (y, adaptive->rows, adaptive->groups_down) << y_shift;
  uint32_t columns[COLUMN_SUMS];

  sum_columns (columns, (MIN (end, plane->row_bytes) - begin) / bytes,
      plane->data + top * plane->stride + begin, plane->stride,
      cf_cell_span (y, adaptive->rows, adaptive->groups_down, y_shift, src->height), format);

  for (int c = 0; c < MIN (format->n_components, 3); c++) {
    const CfComponent *component = &format->component[c];
    int x_shift = c ? 0 : format->x_shift, step = component->step / bytes;
    int index = component->offset / bytes;

    for (int x = first; x < last && component->plane == p; x++) {
      int span = cf_cell_span (x, adaptive->columns, adaptive->groups_across, x_shift, src->width);
      uint32_t sum = 0;

      for (int i = 0; i < span; i++, index += step)
        sum += columns[index];
      sums[x][c] = sum;
    }
  }
}

static void
shrink_rows (const void *data, int begin, int end, int worker)
{
  const CfAdaptive *adaptive = data;
  /* A group has at most four samples in a row of a plane. */
  int batch = COLUMN_SUMS / (4 * cf_divide_up (adaptive->groups_across, adaptive->columns));

  for (int y = begin; y < end; y++) {
    uint32_t sums[CF_GRID_SIZE][3] = { 0 };

    for (int p = 0; p < adaptive->job.src.format.n_planes; p++) {
      for (int x = 0; x < adaptive->columns; x += batch)
        sum_plane (adaptive, p, y, x, MIN (x + batch, adaptive->columns), sums);
    }
    for (int x = 0; x < adaptive->columns; x++)
      cf_cell_average (adaptive, x, y, sums[x]);
  }
}

void
cf_adaptive_shrink_cpu (const CfAdaptive *adaptive, CfWorkers *workers)
{
  cf_workers_run (workers, adaptive->rows, 4, shrink_rows, adaptive);
}

/* The maps for each group of a strip. */
typedef struct {
  float slope[CF_STRIP_WIDTH + LANES], offset[CF_STRIP_WIDTH + LANES];
  float sky[CF_STRIP_WIDTH + LANES], sky_base[CF_STRIP_WIDTH + LANES];
} StripMaps;

typedef struct {
  const CfAdaptive *adaptive;
  /* For each cell, the first group that lies past the centre of the next. */
  int ends[CF_GRID_SIZE];
} Pass;

/* Between two cells' centres the maps are straight lines. Each is drawn past its end, where the
 * next one overwrites it. */
CF_INLINE void
expand_maps (const Pass *pass, int first, int groups, int y, StripMaps *restrict maps)
{
  const CfAdaptive *adaptive = pass->adaptive;
  CfBetween rows = cf_between (y, adaptive->y_scale, adaptive->rows);
  int columns = adaptive->columns;
  float scale = adaptive->x_scale;
  int column = cf_between (first, scale, columns).before;
  CfMaps right = cf_maps_between_rows (adaptive->grid, column, rows);

  for (int at = 0; at < groups; column++) {
    int end = MIN (pass->ends[column] - first, groups);
    CfMaps left = right;

    right = cf_maps_between_rows (adaptive->grid, MIN (column + 1, columns - 1), rows);
    for (; at < end; at += LANES) {
#pragma GCC unroll 1
      for (int i = 0; i < LANES; i++) {
        CfMaps mixed = cf_maps_mix (
            left, right, cf_centre_among (first + at + i, scale, columns) - (float) column);

        maps->slope[(size_t) at + i] = mixed.slope;
        maps->offset[(size_t) at + i] = mixed.offset;
        maps->sky[(size_t) at + i] = mixed.sky;
        maps->sky_base[(size_t) at + i] = mixed.sky_base;
      }
    }
    at = MAX (end, 0);
  }
}

CF_INLINE void
recover (const CfAdaptive *restrict adaptive, CfStrip *restrict strip,
    const StripMaps *restrict maps, CfModel model, int width, int height, bool paints)
{
  int groups = cf_divide_up (strip->columns, width);
  CfTone tone = adaptive->grid->tone;

  for (int i = MAX (adaptive->recovery.left - strip->x, 0) / width; i < groups; i++) {
    CfMaps here = { maps->slope[i], maps->offset[i], maps->sky[i], maps->sky_base[i] };
    CfGroup group;

    CF_GROUP_LOAD (group, *strip, i, width, height);
    if (paints)
      cf_adaptive_paint (&group, width * height, model, adaptive, here);
    else
      cf_adaptive_recover (&group, width * height, model, adaptive, &tone, here);
    CF_GROUP_STORE (group, *strip, i, width, height);
  }
}

CF_INLINE void
recover_format (const CfAdaptive *adaptive, CfStrip *strip, const StripMaps *maps, bool paints)
{
  const CfFormat *format = &adaptive->job.src.format;

  if (format->model == CF_MODEL_GRAY)
    recover (adaptive, strip, maps, CF_MODEL_GRAY, 1, 1, paints);
  else if (format->model == CF_MODEL_RGB)
    recover (adaptive, strip, maps, CF_MODEL_RGB, 1, 1, paints);
  else if (format->y_shift)
    recover (adaptive, strip, maps, CF_MODEL_YUV, 2, 2, paints);
  else if (format->x_shift)
    recover (adaptive, strip, maps, CF_MODEL_YUV, 2, 1, paints);
  else
    recover (adaptive, strip, maps, CF_MODEL_YUV, 1, 1, paints);
}

CF_VECTORISED static void
recover_strip (const void *data, CfStrip *strip, int worker)
{
  const Pass *pass = data;
  const CfFormat *format = &pass->adaptive->job.src.format;
  StripMaps maps;

  expand_maps (pass, strip->x >> format->x_shift, cf_shift_up (strip->columns, format->x_shift),
      strip->y >> format->y_shift, &maps);
  if (pass->adaptive->recovery.paints)
    recover_format (pass->adaptive, strip, &maps, true);
  else
    recover_format (pass->adaptive, strip, &maps, false);
}

void
cf_adaptive_recover_cpu (const CfAdaptive *adaptive, CfWorkers *workers)
{
  Pass pass = { adaptive };

  for (int column = 0; column < adaptive->columns; column++)
    pass.ends[column] = cf_divide_up (
        (2 * column + 3) * adaptive->groups_across - adaptive->columns, 2 * adaptive->columns);
  cf_strips_run (workers, &adaptive->job.src, &adaptive->job.dst, NULL, recover_strip, &pass);
}
