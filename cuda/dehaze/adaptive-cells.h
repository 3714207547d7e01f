/* The adaptive method's steps for one cell, in their order. Each may read what the steps before it
 * left in any cell. */
#pragma once

#include "dehaze/adaptive-scene.h"

/* Goes through the indices within @radius of @centre that are from 0 to below @size. The kernels'
 * form has a fixed length, so that all its loads are in flight at once. */
#ifdef __CUDA_ARCH__
#define CF_FOR_WINDOW(i, centre, radius, size) \
  _Pragma ("unroll") for (int i##_step = -(radius), i = (centre) - (radius); i##_step <= (radius); \
                          i##_step++, i++) if ((unsigned) i < (unsigned) (size))
#else
#define CF_FOR_WINDOW(i, centre, radius, size) \
  for (int i = MAX ((centre) - (radius), 0), i##_end = MIN ((centre) + (radius) + 1, size); \
       i < i##_end; i++)
#endif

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
CF_INLINE void
cf_cell_shade (const CfAdaptive *adaptive, int x, int y)
{
  CfGrid *grid = adaptive->grid;
  CfCell own = grid->cells[y][x];
  float sum = 0, dimmest = 1;

  for (int down = -1; down <= 1; down++) {
    for (int across = -1; across <= 1; across++) {
      CfCell cell = grid->cells[CLAMP (y + down, 0, adaptive->rows - 1)]
                               [CLAMP (x + across, 0, adaptive->columns - 1)];

      sum += cell.luma;
      dimmest = cf_min (dimmest, cf_most_of (cell.rgb[0], cell.rgb[1], cell.rgb[2]));
    }
  }

  float base = sum * (1.0f / 9);
  CfShade scenery = { 1, cf_least_of (own.rgb[0], own.rgb[1], own.rgb[2]), base,
    fabsf (own.luma - base) };
  CfShade black = { 0, 1, base, 0 };

  grid->shades[y][x] = dimmest > CF_DEHAZE_BLACK ? scenery : black;
}

CF_INLINE void
cf_cell_patch (const CfAdaptive *adaptive, int x, int y)
{
  CfGrid *grid = adaptive->grid;
  float dark = 1, detail = 0, weight = 0;

  CF_FOR_WINDOW (row, y, CF_PATCH_RADIUS, adaptive->rows)
  {
    CF_FOR_WINDOW (column, x, CF_PATCH_RADIUS, adaptive->columns)
    {
      CfShade shade = grid->shades[row][column];

      dark = cf_min (dark, shade.least);
      detail += shade.detail;
      weight += shade.weight;
    }
  }

  CfPatch patch = { weight > 0 ? dark : 0, cf_divide (detail, cf_max (weight, 1)) };

  grid->patches[y][x] = patch;
}

CF_INLINE bool
cf_cell_is_in_region (const CfAdaptive *adaptive, int x, int y)
{
  const CfRect *region = &adaptive->region;

  return x >= region->x && x < region->x + region->width && y >= region->y &&
      y < region->y + region->height;
}

CF_INLINE void
cf_cell_tally (const CfAdaptive *adaptive, int x, int y, CfTally *tally)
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

/* One row of what the guided filter sums. */
typedef struct {
  CfTerms terms[CF_GRID_SIZE];
  float weights[CF_GRID_SIZE];
} CfTermRow;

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

  row->terms[x] = terms;
  row->weights[x] = shade.weight;
  if (shade.weight > 0 && cf_cell_is_in_region (adaptive, x, y))
    cf_tally_add (&outcome->haze, cf_to_fixed (figures[CF_FIGURE_GATE] * (near + far)));
}

CF_INLINE void
cf_terms_add (CfTerms *sum, CfTerms terms)
{
  for (int i = 0; i < 4; i++)
    sum->term[i] += terms.term[i];
}

CF_INLINE void
cf_cell_sum_moments (const CfAdaptive *adaptive, int x, int y, const CfTermRow *row)
{
  CfTerms sum = { { 0 } };
  float weight = 0;

  CF_FOR_WINDOW (column, x, CF_GUIDE_RADIUS, adaptive->columns)
  {
    cf_terms_add (&sum, row->terms[column]);
    weight += row->weights[column];
  }
  adaptive->grid->moments[y][x] = sum;
  adaptive->grid->weights[y][x] = weight;
}

/* Adds what the recovery makes of a cell. */
CF_INLINE void
cf_outcome_add (CfOutcome *outcome, const CfTone *tone, float luma, float t)
{
  float gain = cf_divide (1, cf_adaptive_guard (tone, luma, t));
  float clear = luma + (gain - 1) * (luma - tone->level);

  cf_tally_add (&outcome->luma, cf_to_fixed (clear));
  cf_tally_add (&outcome->midtones, cf_to_fixed (clear * (1 - clear)));
}

/* Fits t to luma with a line, over the cell's window. */
CF_INLINE void
cf_cell_fit (const CfAdaptive *adaptive, const CfScene *scene, int x, int y, CfTermRow *row,
    CfOutcome *outcome)
{
  const CfGrid *grid = adaptive->grid;
  CfTerms sum = { { 0 } };
  float count = 0, weight = grid->shades[y][x].weight, own = grid->cells[y][x].luma;

  CF_FOR_WINDOW (line, y, CF_GUIDE_RADIUS, adaptive->rows)
  {
    cf_terms_add (&sum, grid->moments[line][x]);
    count += grid->weights[line][x];
  }

  float share = cf_divide (1, cf_max (count, 1));
  float luma = sum.term[0] * share, t = sum.term[1] * share;
  float slope = cf_divide (
      sum.term[3] * share - luma * t, sum.term[2] * share - luma * luma + CF_GUIDE_EPSILON);
  CfTerms fit = { { weight * slope, weight * (t - slope * luma), weight, 0 } };

  row->terms[x] = fit;
  if (weight > 0 && cf_cell_is_in_region (adaptive, x, y))
    cf_outcome_add (outcome, &scene->tone, own,
        cf_clamp (t + slope * (own - luma), adaptive->job.settings.min_transmission, 1));
}

CF_INLINE void
cf_cell_sum_fits (const CfAdaptive *adaptive, int x, int y, const CfTermRow *row)
{
  CfTerms sum = { { 0 } };

  CF_FOR_WINDOW (column, x, CF_GUIDE_RADIUS, adaptive->columns)
  cf_terms_add (&sum, row->terms[column]);
  adaptive->grid->fits[y][x] = sum;
}

/* Averages the lines of all windows that hold the cell, and folds in the strength and the view. */
CF_INLINE void
cf_cell_map (const CfAdaptive *adaptive, const CfScene *scene, int x, int y)
{
  const CfDehazeSettings *settings = &adaptive->job.settings;
  CfGrid *grid = adaptive->grid;
  CfPatch patch = grid->patches[y][x];
  float base = grid->shades[y][x].base;
  CfTerms sum = { { 0 } };

  CF_FOR_WINDOW (line, y, CF_GUIDE_RADIUS, adaptive->rows)
  cf_terms_add (&sum, grid->fits[line][x]);

  float scale = cf_divide (settings->strength, cf_max (sum.term[2], 1));
  float sky = cf_cell_sky (grid, &scene->tone, x, y);
  CfMaps maps = { sum.term[0] * scale, 1 - (sum.term[2] - sum.term[1]) * scale, sky, sky * base };
  CfMaps dark = { 0, patch.dark, 0, 0 };

  grid->maps[y][x] = settings->view == CF_DEHAZE_VIEW_DARK_CHANNEL ? dark : maps;
}
