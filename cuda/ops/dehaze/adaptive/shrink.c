#include "ops/dehaze/adaptive/shrink.h"

#include "image/strip.h"

#include <string.h>

/* Sums down a strip. Chroma and the weight have one for each group. */
typedef struct {
  _Alignas(64) float first[CF_STRIP_WIDTH];
  float second[CF_STRIP_WIDTH], third[CF_STRIP_WIDTH], weight[CF_STRIP_WIDTH];
} Sums;

CF_INLINE void
weigh (const CfAdaptive *restrict adaptive, const CfSurvey *restrict survey,
    const CfStrip *restrict strip, int width, float *restrict weights)
{
  const CfFormat *format = &adaptive->job.src.format;
  int groups = cf_divide_up (strip->columns, width);
  float per_alpha = 1 / (float) cf_format_max_value (format);

  for (int i = 0; i < groups; i++)
    weights[i] = 1;
  for (int i = 0; i < (format->has_alpha ? groups : 0); i++)
    weights[i] = strip->fourth[i] * per_alpha;
  for (int i = 0; i < (survey->lens.width > 0 ? groups : 0); i++) {
    CfRgb color = cf_samples_to_rgb (
        adaptive, survey->white, strip->first[0][i * width], strip->second[i], strip->third[i]);

    weights[i] = cf_is_surround (survey, strip->x + i * width, strip->y, color) ? 0 : weights[i];
  }
}

CF_INLINE void
add_strip (const CfStrip *restrict strip, const float *restrict weights, CfCellRow row, int width,
    Sums *restrict sums)
{
  const float *upper = strip->first[0], *lower = strip->first[row.shares[1] > 0];
  float above = row.shares[0], below = row.shares[1];
  size_t groups = cf_divide_up (strip->columns, width);

  for (size_t i = 0; i < groups; i++) {
    float weight = weights[i] * (above + below);

    CF_UNROLL (2)
    for (int j = 0; j < width; j++)
      sums->first[i * width + j] +=
          weights[i] * (upper[i * width + j] * above + lower[i * width + j] * below);
    sums->second[i] += weight * strip->second[i];
    sums->third[i] += weight * strip->third[i];
    sums->weight[i] += weight;
  }
}

/* Returns the number of @columns, which begin at pixel @left. */
CF_INLINE int
sum_down (const CfAdaptive *adaptive, const CfRect *area, int left, int y, int width,
    CfColumn *restrict columns)
{
  const CfFrame *src = &adaptive->job.src;
  int count = MIN (CF_STRIP_WIDTH, src->width - left);
  float weights[CF_STRIP_WIDTH];
  Sums sums = { 0 };
  CfStrip strip;

  for (int i = 0; i <= CF_CELL_ROWS; i++) {
    CfCellRow row = cf_cell_row (area, src->format.y_shift, y, i);

    if (row.shares[0] + row.shares[1] > 0) {
      cf_strip_load (&strip, src, left, row.y);
      weigh (adaptive, &adaptive->job.state->adaptive.survey, &strip, width, weights);
      add_strip (&strip, weights, row, width, &sums);
    }
  }
  for (size_t i = 0; i < (size_t) cf_divide_up (count, width); i++) {
    CF_UNROLL (2)
    for (int j = 0; j < width; j++)
      columns[i * width + j] = (CfColumn){ { sums.first[i * width + j], sums.second[i],
          sums.third[i], sums.weight[i] } };
  }
  return count;
}

CF_INLINE void
store_row (const CfAdaptive *adaptive, const CfRect *area, int y, const CfColumn *restrict cells)
{
  CfThumbnail *restrict thumbnail = &adaptive->scratch->thumbnail;
  float white = adaptive->job.state->adaptive.survey.white, rgb[3][CF_CELLS];

  for (int x = 0; x < CF_CELLS; x++) {
    CfRgb color = cf_cell_color (adaptive, white, &cells[x]);

    rgb[0][x] = color.r;
    rgb[1][x] = color.g;
    rgb[2][x] = color.b;
  }
  if (adaptive->to_look.needed)
    cf_color_map_rows (&adaptive->to_look, rgb[0], rgb[1], rgb[2], CF_CELLS);
  for (int x = 0; x < CF_CELLS; x++) {
    CfRgb color = { rgb[0][x], rgb[1][x], rgb[2][x] };

    cf_cell_set (thumbnail, x, y, color, cf_cell_weight (area, &cells[x], color));
  }
  for (int x = 0; x < CF_CELLS; x += CF_PIECE_CELLS) {
    float *sums = thumbnail->piece_sums[(y * CF_CELLS + x) / CF_PIECE_CELLS];
    float light = 0, weight = 0;

    for (int i = x; i < x + CF_PIECE_CELLS; i++) {
      light += thumbnail->light[y + 1][i + 1];
      weight += thumbnail->weight[y + 1][i + 1];
    }
    sums[0] = light;
    sums[1] = weight;
  }
}

CF_VECTORISED static void
shrink_rows (const void *data, int begin, int end, int worker)
{
  const CfAdaptive *adaptive = data;
  CfRect area = cf_adaptive_area (adaptive, &adaptive->job.state->adaptive.survey);

  for (int y = begin; y < end; y++) {
    CfColumn cells[CF_CELLS] = { 0 }, columns[CF_STRIP_WIDTH];

    for (int left = area.x & ~1; left < area.x + area.width; left += CF_STRIP_WIDTH) {
      int count = adaptive->job.src.format.x_shift
          ? sum_down (adaptive, &area, left, y, 2, columns)
          : sum_down (adaptive, &area, left, y, 1, columns);
      int last = MIN ((left + count - area.x) * CF_CELLS / area.width, CF_CELLS - 1);

      for (int x = MAX (left - area.x, 0) * CF_CELLS / area.width; x <= last; x++) {
        CfColumn sum = cells[x];

        cf_cell_gather (&area, x, columns, left, count, &sum);
        cells[x] = sum;
      }
    }
    store_row (adaptive, &area, y, cells);
  }
}

void
cf_adaptive_shrink_cpu (const CfAdaptive *adaptive, CfWorkers *workers)
{
  for (int i = 0; i < CF_CELLS + 2; i++)
    cf_thumbnail_clear_border (&adaptive->scratch->thumbnail, i);
  cf_workers_run (workers, CF_CELLS, 8, shrink_rows, adaptive);
}
