/* From the frame to the thumbnail. Rows are summed down each column of pixels, and then the columns
 * across each cell. Unlike a resampling, this leaves out what is no scenery, takes its area from
 * device memory, and reads only some rows of a large frame. */
#pragma once

#include "ops/dehaze/adaptive/survey.h"

/* The most rows of groups that are read for a row of cells, unless it shares one more. */
#define CF_CELL_ROWS 4

/* Levels of the least channel; or of red, with such a luma, as the sun and lamps are yellow. */
#define CF_BURNT_OUT 0.975f, 0.995f
#define CF_GLOWING 0.85f, 0.9f

/* Samples times their weight, and the weight. */
typedef struct {
  float term[4];
} __attribute__ ((aligned (16))) CfColumn;

/* Where a column lies in its array. A GPU's threads each write eight, and gaps keep them off each
 * other's banks. */
#ifdef __CUDACC__
#define CF_COLUMN(x) ((x) + (x) / 8u)
#else
#define CF_COLUMN(x) (x)
#endif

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

/* The part of cell @x in the @count columns that begin at pixel @left. */
CF_INLINE void
cf_cell_gather (
    const CfRect *area, int x, const CfColumn *columns, int left, int count, CfColumn *sum)
{
  float from = cf_cell_edge (area->x, area->width, x) - (float) left;
  float to = cf_cell_edge (area->x, area->width, x + 1) - (float) left;
  int first = MAX ((int) floorf (from), 0), last = MIN ((int) ceilf (to), count) - 1;

  if (first > last)
    return;

  float head = cf_overlap (first, from, to), tail = last > first ? cf_overlap (last, from, to) : 0;

  for (int c = 0; c < 4; c++)
    sum->term[c] +=
        columns[CF_COLUMN (first)].term[c] * head + columns[CF_COLUMN (last)].term[c] * tail;
  for (int i = first + 1; i < last; i++) {
    for (int c = 0; c < 4; c++)
      sum->term[c] += columns[CF_COLUMN (i)].term[c];
  }
}

CF_INLINE void
cf_cell_set (CfThumbnail *thumbnail, int x, int y, CfRgb color, float weight)
{
  thumbnail->rgb[0][y + 1][x + 1] = color.r;
  thumbnail->rgb[1][y + 1][x + 1] = color.g;
  thumbnail->rgb[2][y + 1][x + 1] = color.b;
  thumbnail->weight[y + 1][x + 1] = weight;
  thumbnail->light[y + 1][x + 1] = cf_luma (color.r, color.g, color.b) * weight;
}

/* @i is below CF_CELLS + 2. */
CF_INLINE void
cf_thumbnail_clear_border (CfThumbnail *thumbnail, int i)
{
  const CfRgb black = { 0, 0, 0 };

  cf_cell_set (thumbnail, i - 1, -1, black, 0);
  cf_cell_set (thumbnail, i - 1, CF_CELLS, black, 0);
  cf_cell_set (thumbnail, -1, i - 1, black, 0);
  cf_cell_set (thumbnail, CF_CELLS, i - 1, black, 0);
}

/* In the frame's own colour space. */
CF_INLINE CfRgb
cf_cell_color (const CfAdaptive *adaptive, float white, const CfColumn *sum)
{
  float per_weight = cf_reciprocal (cf_max (sum->term[3], 1e-6f));

  return cf_rgb_clip (cf_samples_to_rgb (adaptive, white, sum->term[0] * per_weight,
      sum->term[1] * per_weight, sum->term[2] * per_weight));
}

/* The sun, a lamp or a caption that is burnt out says nothing about the haze. */
CF_INLINE float
cf_cell_weight (const CfRect *area, const CfColumn *sum, CfRgb color)
{
  return sum->term[3] * cf_divide (CF_CELLS, (float) area->width) *
      (1 -
          cf_max (cf_ramp (cf_least_of (color.r, color.g, color.b), CF_BURNT_OUT),
              cf_ramp (color.r, CF_BURNT_OUT) *
                  cf_ramp (cf_luma (color.r, color.g, color.b), CF_GLOWING)));
}

/* For the view of that name: the least channel over 5 x 5 cells, at a place in the whole frame. */
CF_INLINE void
cf_dark_channel_set (const CfAdaptive *adaptive, int x, int y)
{
  const CfThumbnail *thumbnail = &adaptive->scratch->thumbnail;
  const CfRect *area = &adaptive->scratch->survey.picture;
  int u = cf_middle_of_part (adaptive->job.src.width, x, CF_CELLS) - area->x;
  int v = cf_middle_of_part (adaptive->job.src.height, y, CF_CELLS) - area->y;
  float dark = u >= 0 && u < area->width && v >= 0 && v < area->height ? 1 : 0;

  for (int i = 0; i < 25; i++) {
    int column = CLAMP ((2 * u + 1) * CF_CELLS / (2 * area->width) + i % 5 - 1, 1, CF_CELLS);
    int row = CLAMP ((2 * v + 1) * CF_CELLS / (2 * area->height) + i / 5 - 1, 1, CF_CELLS);

    for (int c = 0; c < 3; c++)
      dark = cf_min (dark, thumbnail->rgb[c][row][column]);
  }
  adaptive->scratch->dark_channel[y][x] = (uint8_t) (255 * dark + 0.5f);
}
