/* The adaptive method's steps for one cell, in their order. Each may read what the steps before it
 * left in any cell. */
#pragma once

#include "ops/dehaze/adaptive-scene.h"

/* One row of terms, to be summed across. It starts as zeros, which stay on both sides. */
typedef struct {
  CfTerms terms[CF_GUIDE_RADIUS + CF_GRID_SIZE + CF_GUIDE_RADIUS];
  float weights[CF_GUIDE_RADIUS + CF_GRID_SIZE + CF_GUIDE_RADIUS];
} CfTermRow;

CF_INLINE void
cf_row_set (CfTermRow *row, int x, CfTerms terms, float weight)
{
  row->terms[CF_GUIDE_RADIUS + x] = terms;
  row->weights[CF_GUIDE_RADIUS + x] = weight;
}

CF_INLINE int
cf_nearest_row (const CfAdaptive *adaptive, int y)
{
  return CLAMP (y, 0, adaptive->rows - 1);
}

/* 1 for a row of the grid, and 0 for one beyond it. */
CF_INLINE float
cf_row_share (const CfAdaptive *adaptive, int y)
{
  return (float) ((unsigned) y < (unsigned) adaptive->rows);
}

/* The number of a component's samples in a cell, along one axis. */
CF_INLINE int
cf_cell_span (int index, int cells, int groups, int shift, int size)
{
  return MIN (cf_cell_edge (index + 1, cells, groups) << shift, size) -
      (cf_cell_edge (index, cells, groups) << shift);
}

/* Makes a cell from the sums of its samples. Doubles round to the same floats on every device, so
 * that all of them rank the cells alike. */
CF_INLINE void
cf_cell_average (const CfAdaptive *adaptive, int x, int y, const uint32_t *sums)
{
  const CfFrame *src = &adaptive->job.src;
  double mean[3], values[4];

  for (int c = 0; c < 3; c++) {
    int x_shift = c ? 0 : src->format.x_shift, y_shift = c ? 0 : src->format.y_shift;

    mean[c] = (double) sums[c] /
        (cf_cell_span (x, adaptive->columns, adaptive->groups_across, x_shift, src->width) *
            cf_cell_span (y, adaptive->rows, adaptive->groups_down, y_shift, src->height));
  }
  for (int i = 0; i < 4; i++) {
    const float *row = i < 3 ? adaptive->to_rgb.m[i] : adaptive->to_luma;

    values[i] = row[0] * mean[0] + row[1] * mean[1] + row[2] * mean[2] + row[3];
  }

  CfCell cell = { { cf_clamp ((float) values[0], 0, 1), cf_clamp ((float) values[1], 0, 1),
                      cf_clamp ((float) values[2], 0, 1) },
    cf_clamp ((float) values[3], 0, 1) };

  adaptive->grid->cells[y][x] = cell;
}

/* A cell beside a black one is left out too, as part of it may be black. */
CF_INLINE CfShade
cf_cell_shade (const CfAdaptive *adaptive, int x, int y)
{
  const CfGrid *grid = adaptive->grid;
  CfCell own = grid->cells[cf_nearest_row (adaptive, y)][x];
  float sum = 0, dimmest = 1;

  for (int down = -1; down <= 1; down++) {
    for (int across = -1; across <= 1; across++) {
      CfCell cell = grid->cells[cf_nearest_row (adaptive, y + down)]
                               [CLAMP (x + across, 0, adaptive->columns - 1)];

      sum += cell.luma;
      dimmest = cf_min (dimmest, cf_most_of (cell.rgb[0], cell.rgb[1], cell.rgb[2]));
    }
  }

  float base = sum * (1.0f / 9);
  CfShade scenery = { 1, cf_least_of (own.rgb[0], own.rgb[1], own.rgb[2]), base,
    fabsf (own.luma - base) };
  CfShade black = { 0, 1, base, 0 };

  return dimmest > CF_DEHAZE_BLACK ? scenery : black;
}

/* Leaves one column of the cell's patch in @row. @shades are that column's, from the top. */
CF_INLINE void
cf_cell_patch_down (const CfAdaptive *adaptive, int x, int y, const CfShade *shades, CfTermRow *row)
{
  float dark = 1, detail = 0, weight = 0;

  for (int i = 0; i < CF_PATCH_SIZE; i++) {
    float share = cf_row_share (adaptive, y - CF_PATCH_RADIUS + i);

    dark = cf_min (dark, share > 0 ? shades[i].least : 1);
    detail += share * shades[i].detail;
    weight += share * shades[i].weight;
  }

  CfTerms column = { { dark, detail, 0, 0 } };

  cf_row_set (row, x, column, weight);
}

CF_INLINE void
cf_cell_patch (const CfAdaptive *adaptive, int x, int y, const CfTermRow *row)
{
  float dark = 1, detail = 0, weight = 0;

  for (int i = -CF_PATCH_RADIUS; i <= CF_PATCH_RADIUS; i++) {
    CfTerms column = row->terms[CF_GUIDE_RADIUS + x + i];
    float cells = row->weights[CF_GUIDE_RADIUS + x + i];

    dark = cf_min (dark, cells > 0 ? column.term[0] : 1);
    detail += column.term[1];
    weight += cells;
  }

  CfPatch patch = { weight > 0 ? dark : 0, detail * cf_reciprocal (cf_max (weight, 1)) };

  adaptive->grid->patches[y][x] = patch;
}

CF_INLINE bool
cf_cell_is_in_region (const CfAdaptive *adaptive, int x, int y)
{
  const CfRect *region = &adaptive->region;

  return x >= region->x && x < region->x + region->width && y >= region->y &&
      y < region->y + region->height;
}

CF_INLINE void
cf_cell_tally (const CfAdaptive *adaptive, int x, int y, CfRegionSums *tally)
{
  if (!cf_cell_is_in_region (adaptive, x, y))
    return;

  const CfRect *region = &adaptive->region;
  CfCell cell = adaptive->grid->cells[y][x];
  CfPatch patch = adaptive->grid->patches[y][x];
  bool counts = adaptive->grid->shades[y][x].weight > 0;
  uint32_t luma = cf_to_fixed (cell.luma), dark = cf_to_fixed (patch.dark);
  int zone = (y - region->y) * CF_DEHAZE_ZONES_ACROSS / region->height * CF_DEHAZE_ZONES_ACROSS +
      (x - region->x) * CF_DEHAZE_ZONES_ACROSS / region->width;
  uint32_t bin = dark * CF_DARK_BINS >> 16;

  cf_tally_add (&tally->zone_cells[zone], 1);
  cf_tally_add (&tally->zone_luma[zone], luma);
  if (!counts)
    return;
  cf_tally_add (&tally->cells, 1);
  cf_tally_add (&tally->luma, luma);
  cf_tally_add (&tally->roughness, cf_to_fixed (patch.roughness));
  cf_tally_add (&tally->bin_cells[bin], 1);
  for (int c = 0; c < 3; c++)
    cf_tally_add (&tally->bin_sums[CF_BIN_RED + c][bin], cf_to_fixed (cell.rgb[c]));
  cf_tally_add (&tally->bin_sums[CF_BIN_LUMA][bin], luma);
  cf_tally_add (&tally->bin_sums[CF_BIN_DARK][bin], dark);
}

/* How much a cell looks like sky, from 0 to 1. */
CF_INLINE float
cf_cell_sky (const CfGrid *grid, const CfTone *tone, int x, int y)
{
  return cf_ramp (grid->shades[y][x].base * tone->per_level, CF_SKY_LEVELS) *
      (1 - cf_ramp (grid->patches[y][x].roughness * tone->per_level, CF_SKY_ROUGHNESS));
}

/* Estimates t, and leaves the guided filter's terms for it in @row. */
CF_INLINE void
cf_cell_estimate (const CfAdaptive *adaptive, const CfScene *scene, int x, int y, CfTermRow *row,
    CfOutcome *outcome)
{
  const CfDehazeSettings *settings = &adaptive->job.settings;
  const CfTone *tone = &scene->tone;
  const float *figures = scene->state.figures;
  CfCell cell = adaptive->grid->cells[y][x];
  CfShade shade = adaptive->grid->shades[y][x];
  float dark = cf_min (adaptive->grid->patches[y][x].dark * tone->per_level, 1);
  float colour =
      (cf_most_of (cell.rgb[0], cell.rgb[1], cell.rgb[2]) - shade.least) * tone->per_level;
  float near = cf_min (dark, CF_NEAR_REACH * figures[CF_FIGURE_FLOOR]);
  float far = (dark - near) * (1 - cf_ramp (colour, CF_COLOURFUL));
  float veil = figures[CF_FIGURE_GATE] *
      (near * cf_mix (CF_NEAR_STRENGTH, 1, near) + settings->far_strength * far);
  float sky = cf_cell_sky (adaptive->grid, tone, x, y);
  float t = cf_max (1 - veil, cf_max (CF_SKY_TRANSMISSION * sky, settings->min_transmission));
  float luma = shade.weight * cell.luma;
  CfTerms terms = { { luma, shade.weight * t, luma * luma, luma * t } };

  cf_row_set (row, x, terms, shade.weight);
  if (shade.weight > 0 && cf_cell_is_in_region (adaptive, x, y))
    cf_tally_add (&outcome->haze, cf_to_fixed (figures[CF_FIGURE_GATE] * (near + far)));
}

/* Zeros if nothing in the window has weight. */
CF_INLINE CfTerms
cf_window_mean (CfTerms sum, float weight)
{
  for (int i = 0; i < 4; i++)
    sum.term[i] *= cf_reciprocal (cf_max (weight, 1));
  return sum;
}

/* Adds what the recovery makes of a cell. */
CF_INLINE void
cf_outcome_add (CfOutcome *outcome, const CfTone *tone, float luma, float t)
{
  float gain = cf_reciprocal (cf_adaptive_guard (tone, luma, t));
  float clear = luma + (gain - 1) * (luma - tone->level);

  cf_tally_add (&outcome->luma, cf_to_fixed (clear));
  cf_tally_add (&outcome->midtones, cf_to_fixed (clear * (1 - clear)));
}

/* Fits t to luma with a line, from the @mean of the moments over the cell's window. */
CF_INLINE void
cf_cell_fit (const CfAdaptive *adaptive, const CfScene *scene, int x, int y, CfTerms mean,
    CfTermRow *row, CfOutcome *outcome)
{
  const CfGrid *grid = adaptive->grid;
  float weight = grid->shades[y][x].weight, own = grid->cells[y][x].luma;
  float luma = mean.term[0], t = mean.term[1];
  float slope =
      (mean.term[3] - luma * t) * cf_reciprocal (mean.term[2] - luma * luma + CF_GUIDE_EPSILON);
  CfTerms fit = { { weight * slope, weight * (1 - t + slope * luma), 0, 0 } };

  cf_row_set (row, x, fit, weight);
  if (weight > 0 && cf_cell_is_in_region (adaptive, x, y))
    cf_outcome_add (outcome, &scene->tone, own,
        cf_clamp (t + slope * (own - luma), adaptive->job.settings.min_transmission, 1));
}

/* Folds the strength and the view into @fit, the mean line of all windows that hold the cell. */
CF_INLINE void
cf_cell_map (const CfAdaptive *adaptive, const CfScene *scene, int x, int y, CfTerms fit)
{
  const CfDehazeSettings *settings = &adaptive->job.settings;
  CfGrid *grid = adaptive->grid;
  CfPatch patch = grid->patches[y][x];
  float base = grid->shades[y][x].base;
  float sky = cf_cell_sky (grid, &scene->tone, x, y);
  CfMaps maps = { settings->strength * fit.term[0], 1 - settings->strength * fit.term[1], sky,
    sky * base };
  CfMaps dark = { 0, patch.dark, 0, 0 };

  grid->maps[y][x] = settings->view == CF_DEHAZE_VIEW_DARK_CHANNEL ? dark : maps;
}
