/* From the frame to the thumbnail. Rows are summed down each column of pixels, and then the columns
 * across each cell. Unlike a resampling, this leaves out what is no scenery, takes its area from
 * device memory, and reads only some rows of a large frame. */
#pragma once

#include "ops/dehaze/adaptive/borders.h"

/* The most rows of groups that are read for a row of cells, unless it shares one more. */
#define CF_CELL_ROWS 4

/* Samples times their weight, and the weight. */
typedef struct {
  float term[4];
} __attribute__ ((aligned (16))) CfColumn;

/* The pixels that an estimate's thumbnail shows. */
CF_INLINE CfRect
cf_thumbnail_area (const CfAdaptive *adaptive, const CfBorders *borders, int estimate)
{
  const CfRect *roi = &adaptive->job.settings.roi, *picture = &borders->picture;
  int left = MAX (roi->x, picture->x), top = MAX (roi->y, picture->y);
  CfRect both = { left, top, MIN (roi->x + roi->width, picture->x + picture->width) - left,
    MIN (roi->y + roi->height, picture->y + picture->height) - top };

  return estimate > 0 ? *picture : both.width > 0 && both.height > 0 ? both : *roi;
}

/* Where cell @index begins, in pixels. Floats hold this exactly. */
CF_INLINE float
cf_cell_edge (int start, int length, int index)
{
  return (float) start + (float) (length * index) * (1.0f / CF_CELLS);
}

/* How much of the unit from @at lies between @from and @to. */
CF_INLINE float
cf_overlap (int at, float from, float to)
{
  return cf_clamp (cf_min ((float) (at + 1), to) - cf_max ((float) at, from), 0, 1);
}

/* A row of groups, and the share of a cell's height that each of its rows of pixels stands for. */
typedef struct {
  int y;
  float shares[2];
} CfCellRow;

/* @index is up to CF_CELL_ROWS. A row that is not needed has no shares, but can be read. */
CF_INLINE CfCellRow
cf_cell_row (const CfRect *area, int y_shift, int cell, int index)
{
  float top = cf_cell_edge (area->y, area->height, cell);
  float bottom = cf_cell_edge (area->y, area->height, cell + 1);
  int first = (int) top >> y_shift, last = ((int) ceilf (bottom) - 1) >> y_shift;
  bool skips = area->height > CF_CELLS * CF_CELL_ROWS << y_shift;
  int spread = (int) cf_mix (top, bottom, ((float) index + 0.5f) / CF_CELL_ROWS) >> y_shift;
  int row = skips ? spread : first + index;
  CfCellRow result = { MIN (row, last) << y_shift, { 0, 0 } };

  if (row > last || (skips && index == CF_CELL_ROWS))
    return result;
  for (int r = 0; r <= y_shift; r++)
    result.shares[r] = skips ? 1.0f / (float) (CF_CELL_ROWS << y_shift)
                             : cf_divide (cf_overlap (result.y + r, top, bottom), bottom - top);
  return result;
}

/* @x and @y may be in the margin. */
CF_INLINE void
cf_cell_set (CfThumbnail *thumbnail, int x, int y, CfRgb color, float weight)
{
  thumbnail->plane[0][y + 1][x + 1] = color.r;
  thumbnail->plane[1][y + 1][x + 1] = color.g;
  thumbnail->plane[2][y + 1][x + 1] = color.b;
  thumbnail->plane[CF_WEIGHT][y + 1][x + 1] = weight;
}

/* @i is below CF_CELLS + 2. */
CF_INLINE void
cf_thumbnail_clear_margin (CfThumbnail *thumbnail, int i)
{
  for (int c = 0; c < 4; c++)
    thumbnail->plane[c][0][i] = thumbnail->plane[c][CF_CELLS + 1][i] = 0;
}

CF_INLINE CfRgb
cf_rgb_clip (CfRgb color)
{
  CfRgb clipped = { cf_clamp (color.r, 0, 1), cf_clamp (color.g, 0, 1), cf_clamp (color.b, 0, 1) };

  return clipped;
}

/* In the frame's own colour space. */
CF_INLINE CfRgb
cf_cell_color (const CfAdaptive *adaptive, float white, const CfColumn *sum)
{
  float per_weight = cf_reciprocal (cf_max (sum->term[3], 1e-6f));

  return cf_rgb_clip (cf_samples_to_rgb (adaptive, white, sum->term[0] * per_weight,
      sum->term[1] * per_weight, sum->term[2] * per_weight));
}

CF_INLINE float
cf_cell_weight (const CfRect *area, const CfColumn *sum)
{
  return sum->term[3] * cf_divide (CF_CELLS, (float) area->width);
}

/* Over a square of cells, gives the mean of luma times weight, and returns the mean weight. */
CF_INLINE float
cf_thumbnail_pool (const CfThumbnail *thumbnail, int x, int y, int size, float *light)
{
  float sums[2] = { 0, 0 };

  CF_UNROLL (16)
  for (int i = 0; i < size * size; i++) {
    int row = y * size + i / size + 1, column = x * size + i % size + 1;
    float weight = thumbnail->plane[CF_WEIGHT][row][column];

    sums[0] += weight *
        cf_luma (thumbnail->plane[0][row][column], thumbnail->plane[1][row][column],
            thumbnail->plane[2][row][column]);
    sums[1] += weight;
  }
  *light = sums[0] * (1.0f / (float) (size * size));
  return sums[1] * (1.0f / (float) (size * size));
}

/* For the history: a cell of the report's luma. */
CF_INLINE uint16_t
cf_thumbnail_report_luma (const CfThumbnail *thumbnail, int x, int y)
{
  G_STATIC_ASSERT (CF_HISTORY_SIZE == CF_CELLS);
  float light, weight = cf_thumbnail_pool (thumbnail, x, y, 1, &light);

  return (uint16_t) (int) (weight < 0.99f ? 0 : cf_clamp (65535 * light + 0.5f, 1, 65535));
}

/* For the view of that name: the least channel over 5 x 5 cells, at a place in the whole frame. */
CF_INLINE void
cf_dark_channel_set (const CfAdaptive *adaptive, int x, int y)
{
  const CfThumbnail *thumbnail = &adaptive->scratch->estimates[adaptive->estimates - 1].thumbnail;
  const CfRect *area = &adaptive->scratch->before.borders.picture;
  int u = cf_middle_of_part (adaptive->job.src.width, x, CF_CELLS) - area->x;
  int v = cf_middle_of_part (adaptive->job.src.height, y, CF_CELLS) - area->y;
  float dark = u >= 0 && u < area->width && v >= 0 && v < area->height ? 1 : 0;

  for (int i = 0; i < 25; i++) {
    int column = CLAMP ((2 * u + 1) * CF_CELLS / (2 * area->width) + i % 5 - 1, 1, CF_CELLS);
    int row = CLAMP ((2 * v + 1) * CF_CELLS / (2 * area->height) + i / 5 - 1, 1, CF_CELLS);

    for (int c = 0; c < 3; c++)
      dark = cf_min (dark, thumbnail->plane[c][row][column]);
  }
  adaptive->scratch->dark_channel[y][x] = (uint8_t) (255 * dark + 0.5f);
}
