#include "ops/blend/conform.h"

#include <string.h>

#define ROWS_PER_TASK 128
#define SPAN 256
#define QUAD 4
/* A triangle, widened by the mean of two pixels for chroma, in whole quads. */
#define MAX_TAPS (2 * CF_CONFORM_MAX_SHRINK + QUAD)

typedef float Quad __attribute__ ((vector_size (QUAD * sizeof (float)), aligned (sizeof (float))));

/* The input samples that make one output sample. */
typedef struct {
  float weight[MAX_TAPS];
  int first, count;
} Taps;

/* A run of columns of one component. */
typedef struct {
  Taps taps[SPAN];
  float line[SPAN * CF_CONFORM_MAX_SHRINK + 2 * MAX_TAPS];
  int component, left, columns;
  int line_start, line_length, quads;
} Span;

/* Lays the planes out without padding, and returns where they end. */
static gsize
lay_out (CfFrame *frame, uint8_t *memory)
{
  const CfFormat *format = &frame->format;
  gsize size = 0;

  for (int p = 0; p < format->n_planes; p++) {
    int row_bytes = cf_shift_up (frame->width, p ? format->x_shift : 0) * format->component[p].step;
    int rows = cf_shift_up (frame->height, p ? format->y_shift : 0);

    frame->plane[p] = (CfPlane){ memory ? memory + size : NULL, row_bytes, row_bytes, rows };
    size += (gsize) row_bytes * rows;
  }
  return size;
}

gsize
cf_conform_size (CfRect window, const CfFormat *format)
{
  return lay_out (&(CfFrame){ *format, window.width, window.height }, NULL);
}

CfConformJob
cf_conform_job (const CfFrame *overlay, int width, int height, CfRect window,
    const CfFormat *format, uint8_t *memory)
{
  CfConformJob job = { *overlay, { *format, window.width, window.height },
    cf_layer_axis (overlay->width, width), cf_layer_axis (overlay->height, height), window };

  lay_out (&job.result, memory);
  return job;
}

/* What a layer does in three steps: chroma spread to its pixels, the triangle, and the mean. */
static Taps
find_taps (const CfLayerAxis *axis, int window_start, int window_size, int sample, int shift)
{
  int begin = window_start + (sample << shift);
  int end = MIN (begin + (1 << shift), window_start + window_size);
  Taps taps = { .first = cf_layer_first_tap (axis, begin) >> shift };

  for (int to = begin; to < end; to++) {
    int end_tap = cf_layer_end_tap (axis, to);
    float scale = 1 / (cf_layer_total_weight (axis, to) * (float) (end - begin));

    for (int from = cf_layer_first_tap (axis, to); from < end_tap; from++)
      taps.weight[(from >> shift) - taps.first] += cf_layer_weight (axis, from, to) * scale;
    taps.count = cf_shift_up (end_tap, shift) - taps.first;
  }
  return taps;
}

CF_INLINE void
add_two_rows (float *restrict line, const uint8_t *restrict upper, const uint8_t *restrict lower,
    const float *weight, size_t length, size_t step)
{
  float upper_weight = weight[0], lower_weight = weight[1];

  for (size_t i = 0; i < length; i++)
    line[i] += (float) upper[i * step] * upper_weight + (float) lower[i * step] * lower_weight;
}

CF_VECTORISED static void
filter_down (Span *span, const CfFrame *overlay, const Taps *rows)
{
  int c = span->component, last = rows->first + rows->count - 1;

  memset (span->line, 0, (span->line_length + MAX_TAPS) * sizeof (float));
  for (int k = 0; k < rows->count; k += 2) {
    const uint8_t *upper = cf_frame_address (overlay, c, span->line_start, rows->first + k);
    const uint8_t *lower =
        cf_frame_address (overlay, c, span->line_start, MIN (rows->first + k + 1, last));

    if (overlay->format.component[c].step == 1)
      add_two_rows (span->line, upper, lower, &rows->weight[k], span->line_length, 1);
    else
      add_two_rows (span->line, upper, lower, &rows->weight[k], span->line_length, 2);
  }
}

CF_INLINE void
weigh_taps (const Span *span, float *restrict products, int quads)
{
  for (ptrdiff_t i = 0; i < span->columns; i++) {
    const Quad *weight = (const Quad *) span->taps[i].weight;
    const Quad *from = (const Quad *) &span->line[span->taps[i].first];
    Quad sum = from[0] * weight[0];

    for (int k = 1; k < quads; k++)
      sum += from[k] * weight[k];
    memcpy (&products[i * QUAD], &sum, sizeof sum);
  }
}

CF_VECTORISED static void
filter_across (const Span *span, uint8_t *restrict samples)
{
  float products[SPAN * QUAD];

  if (span->quads == 1)
    weigh_taps (span, products, 1);
  else
    weigh_taps (span, products, span->quads);
  for (ptrdiff_t i = 0; i < span->columns; i++) {
    const float *part = &products[i * QUAD];

    samples[i] = (uint8_t) (int) (part[0] + part[1] + (part[2] + part[3]) + 0.5f);
  }
}

CF_INLINE void
copy_as (uint8_t *restrict to, size_t to_step, const uint8_t *restrict from, size_t from_step,
    size_t count)
{
  for (size_t i = 0; i < count; i++)
    to[i * to_step] = from[i * from_step];
}

CF_VECTORISED static void
copy_samples (uint8_t *to, int to_step, const uint8_t *from, int from_step, int count)
{
  if (to_step == 1 && from_step == 1)
    memcpy (to, from, count);
  else if (to_step == 1)
    copy_as (to, 1, from, 2, count);
  else
    copy_as (to, 2, from, from_step, count);
}

static void
scale_span (const CfConformJob *job, Span *span, int begin, int end, int x_shift, int y_shift)
{
  const CfRect *window = &job->window;
  int c = span->component;
  uint8_t samples[SPAN];

  span->quads = 1;
  for (int i = 0; i < span->columns; i++) {
    Taps *taps = &span->taps[i];

    *taps = find_taps (&job->across, window->x, window->width, span->left + i, x_shift);
    if (i == 0)
      span->line_start = taps->first;
    taps->first -= span->line_start;
    span->line_length = taps->first + taps->count;
    span->quads = MAX (span->quads, cf_divide_up (taps->count, QUAD));
  }
  for (int y = begin; y < end; y++) {
    Taps rows = find_taps (&job->down, window->y, window->height, y, y_shift);

    filter_down (span, &job->overlay, &rows);
    filter_across (span, samples);
    copy_samples (cf_frame_address (&job->result, c, span->left, y),
        job->result.format.component[c].step, samples, 1, span->columns);
  }
}

static void
conform_rows (const void *data, int first_row, int end_row, int worker)
{
  const CfConformJob *job = data;
  const CfFormat *format = &job->result.format;
  bool is_scaled = cf_layer_is_scaled (&job->across, &job->down);
  Span span;

  for (int c = 0; c < format->n_components; c++) {
    int x_shift = c ? format->x_shift : 0, y_shift = c ? format->y_shift : 0;
    int begin = cf_shift_up (first_row, y_shift), end = cf_shift_up (end_row, y_shift);
    int columns = cf_shift_up (job->window.width, x_shift);

    for (int y = begin; !is_scaled && y < end; y++)
      copy_samples (cf_frame_address (&job->result, c, 0, y), format->component[c].step,
          cf_frame_address (
              &job->overlay, c, job->window.x >> x_shift, (job->window.y >> y_shift) + y),
          job->overlay.format.component[c].step, columns);
    span.component = c;
    for (span.left = 0; is_scaled && span.left < columns; span.left += SPAN) {
      span.columns = MIN (SPAN, columns - span.left);
      scale_span (job, &span, begin, end, x_shift, y_shift);
    }
  }
}

static void
run_cpu (const void *data, CfWorkers *workers)
{
  const CfConformJob *job = data;

  cf_workers_run (workers, job->window.height, ROWS_PER_TASK, conform_rows, job);
}

const CfOperation cf_conform_operation = { sizeof (CfConformJob), run_cpu, NULL };
