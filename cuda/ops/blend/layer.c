#include "ops/blend/layer.h"

#include "ops/blend/row.h"

#define ROWS_PER_TASK 64
/* Two for each input or output column of a strip, and room to pad them to one length. */
#define MAX_WEIGHTS (4 * CF_STRIP_WIDTH)

/* The four components of a pixel side by side, so that one instruction weights them all. */
typedef float Quad __attribute__ ((vector_size (4 * sizeof (float))));

/* Scales a span of output columns: down a strip of the input first, and then across it. Only a
 * span of one column can have taps in more than one strip. */
typedef struct {
  CfStrip strip;
  CfBlendRow rows[2]; /* the last even and odd input rows, which the next output row shares */
  CfBlendRow sum;
  Quad filtered[CF_STRIP_WIDTH], result[CF_STRIP_WIDTH];
  float weights[MAX_WEIGHTS];
  int first_tap[CF_STRIP_WIDTH], taps;

  const CfLayerJob *job;
  int left, columns; /* the span, in the scaled overlay */
  int strip_x, strip_y, strip_columns, row_y[2];
} Scaler;

CfLayerAxis
cf_layer_axis (int from_size, int to_size)
{
  return (CfLayerAxis){ from_size, to_size, 0.5f / (float) MAX (from_size, to_size) };
}

CfLayerJob
cf_layer_job (const CfFrame *overlay, int width, int height, CfRect window, const CfFormat *format,
    CfLayerPixel *layer)
{
  float steps = 1 / cf_layer_unit (format);
  CfMatrix to_steps = { { { steps }, { 0, steps }, { 0, 0, steps } } };
  CfMatrix matrix =
      cf_matrix_chain (cf_format_to_rgb (&overlay->format), cf_format_from_rgb (format));

  return (CfLayerJob){ *overlay, cf_layer_axis (overlay->width, width),
    cf_layer_axis (overlay->height, height), window, layer, cf_matrix_chain (matrix, to_steps),
    (float) cf_format_max_value (format) * steps };
}

/* Writes the columns of @row from @begin up to @end to the layer, from @x and @y on. */
CF_VECTORISED static void
pack_row (
    const CfLayerJob *shared, const CfBlendRow *restrict row, int begin, int end, int x, int y)
{
  CfLayerJob job = *shared;
  CfLayerPixel *restrict to = job.layer + (ptrdiff_t) y * job.window.width + x;

  for (int i = begin; i < end; i++) {
    CfLayerPixel packed = cf_layer_pack (&job, cf_blend_row_get (row, i));

    to[i - begin].first_and_second = packed.first_and_second;
    to[i - begin].third_and_alpha = packed.third_and_alpha;
  }
}

static void
convert_strip (const void *data, CfStrip *strip, int worker)
{
  const CfLayerJob *job = data;
  const CfRect *window = &job->window;
  int begin = MAX (window->x - strip->x, 0);
  int end = MIN (window->x + window->width - strip->x, strip->columns);
  CfBlendRow row;

  for (int r = 0; r < strip->rows; r++) {
    int y = strip->y + r - window->y;

    if (y < 0 || y >= window->height)
      continue;
    cf_blend_row_from_strip (&row, strip, r, &job->overlay.format);
    pack_row (job, &row, begin, end, strip->x + begin - window->x, y);
  }
}

float
cf_layer_total_weight (const CfLayerAxis *axis, int to)
{
  int end = cf_layer_end_tap (axis, to);
  float total = 0;

  for (int from = cf_layer_first_tap (axis, to); from < end; from++)
    total += cf_layer_weight (axis, from, to);
  return total;
}

static void
move_to_strip (Scaler *scaler, int x, int columns)
{
  const CfLayerAxis *axis = &scaler->job->across;
  int taps = MIN (MAX (cf_divide_up (2 * axis->from_size, axis->to_size), 2), columns);

  scaler->strip_x = x;
  scaler->strip_columns = columns;
  scaler->strip_y = scaler->row_y[0] = scaler->row_y[1] = -1;
  scaler->taps = taps;
  for (int i = 0; i < scaler->columns; i++) {
    int to = scaler->left + i, first = cf_layer_first_tap (axis, to) - x;
    float scale = 1 / cf_layer_total_weight (axis, to);

    first = scaler->first_tap[i] = CLAMP (first, 0, columns - taps);
    for (int k = 0; k < taps; k++)
      scaler->weights[i * taps + k] = cf_max (cf_layer_weight (axis, x + first + k, to), 0) * scale;
  }
}

static const CfBlendRow *
input_row (Scaler *scaler, int y)
{
  const CfFrame *overlay = &scaler->job->overlay;
  int strip_y = y >> overlay->format.y_shift << overlay->format.y_shift;

  if (scaler->strip_y != strip_y && scaler->row_y[y % 2] != y) {
    cf_strip_load (&scaler->strip, overlay, scaler->strip_x, strip_y);
    scaler->strip_y = strip_y;
  }
  if (scaler->row_y[y % 2] != y) {
    cf_blend_row_from_strip (&scaler->rows[y % 2], &scaler->strip, y - strip_y, &overlay->format);
    scaler->row_y[y % 2] = y;
  }
  return &scaler->rows[y % 2];
}

CF_INLINE void
add_row (CfBlendRow *restrict sum, const CfBlendRow *restrict row, int columns, float weight,
    bool is_first)
{
  for (int i = 0; i < columns; i++) {
    CfBlendPixel so_far = is_first ? (CfBlendPixel){ 0 } : cf_blend_row_get (sum, i);

    cf_blend_row_set (sum, i, cf_layer_add (so_far, cf_blend_row_get (row, i), weight));
  }
}

CF_VECTORISED static void
filter_down (Scaler *scaler, int to)
{
  const CfLayerAxis *axis = &scaler->job->down;
  int first = cf_layer_first_tap (axis, to), end = cf_layer_end_tap (axis, to);
  int columns = scaler->strip_columns;
  float scale = 1 / cf_layer_total_weight (axis, to);

  add_row (&scaler->sum, input_row (scaler, first), columns,
      cf_layer_weight (axis, first, to) * scale, true);
  for (int y = first + 1; y < end; y++)
    add_row (
        &scaler->sum, input_row (scaler, y), columns, cf_layer_weight (axis, y, to) * scale, false);
  for (int i = 0; i < columns; i++) {
    scaler->filtered[i][0] = scaler->sum.first[i];
    scaler->filtered[i][1] = scaler->sum.second[i];
    scaler->filtered[i][2] = scaler->sum.third[i];
    scaler->filtered[i][3] = scaler->sum.alpha[i];
  }
}

CF_INLINE void
add_taps (Scaler *scaler, int taps, bool is_first)
{
  const float *weight = scaler->weights;
  int columns = scaler->columns;

  for (int i = 0; i < columns; i++, weight += taps) {
    const Quad *from = &scaler->filtered[scaler->first_tap[i]];
    Quad sum = from[0] * weight[0];

    for (int k = 1; k < taps; k++)
      sum += from[k] * weight[k];
    scaler->result[i] = is_first ? sum : scaler->result[i] + sum;
  }
}

/* Enlarging, and shrinking by up to a half, get loops that are unrolled. */
CF_VECTORISED static void
filter_across (Scaler *scaler, bool is_first)
{
  if (is_first && scaler->taps == 2)
    add_taps (scaler, 2, true);
  else if (is_first && scaler->taps == 3)
    add_taps (scaler, 3, true);
  else if (is_first && scaler->taps == 4)
    add_taps (scaler, 4, true);
  else
    add_taps (scaler, scaler->taps, is_first);
}

CF_VECTORISED static void
take_means (Scaler *scaler)
{
  int columns = scaler->columns;

  for (int i = 0; i < columns; i++) {
    const float *sum = (const float *) scaler->result + (ptrdiff_t) i * 4;

    cf_blend_row_set (
        &scaler->sum, i, cf_layer_mean ((CfBlendPixel){ sum[0], sum[1], sum[2], sum[3] }, 1));
  }
}

static void
scale_span (Scaler *scaler, int begin, int end)
{
  const CfLayerJob *job = scaler->job;
  int first_x = cf_layer_first_tap (&job->across, scaler->left) & ~1;
  int end_x = cf_layer_end_tap (&job->across, scaler->left + scaler->columns - 1);

  scaler->strip_x = -1;
  for (int y = begin; y < end; y++) {
    for (int x = first_x; x < end_x; x += CF_STRIP_WIDTH) {
      if (x != scaler->strip_x)
        move_to_strip (scaler, x, MIN (CF_STRIP_WIDTH, end_x - x));
      filter_down (scaler, job->window.y + y);
      filter_across (scaler, x == first_x);
    }
    take_means (scaler);
    pack_row (job, &scaler->sum, 0, scaler->columns, scaler->left - job->window.x, y);
  }
}

static void
scale_rows (const void *data, int begin, int end, int worker)
{
  const CfLayerJob *job = data;
  int right = job->window.x + job->window.width;
  /* The most output columns whose taps fit in a strip that starts on an even column. */
  int span = (CF_STRIP_WIDTH - 4) * job->across.to_size / job->across.from_size - 1;
  Scaler scaler;

  span = CLAMP (span, 1, CF_STRIP_WIDTH);
  scaler.job = job;
  for (scaler.left = job->window.x; scaler.left < right; scaler.left += span) {
    scaler.columns = MIN (span, right - scaler.left);
    scale_span (&scaler, begin, end);
  }
}

static void
run_cpu (const void *data, CfWorkers *workers)
{
  const CfLayerJob *job = data;

  if (cf_layer_is_scaled (&job->across, &job->down))
    cf_workers_run (workers, job->window.height, ROWS_PER_TASK, scale_rows, job);
  else
    cf_strips_run (workers, &job->overlay, NULL, &job->window, convert_strip, job);
}

const CfOperation cf_layer_operation = { sizeof (CfLayerJob), run_cpu,
  CF_IF_CUDA (cf_layer_run_cuda) };
