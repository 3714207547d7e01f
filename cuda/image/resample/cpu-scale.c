/* Scaling on the CPU. Columns and lines are the output's, named as they lie in the source: a
 * quarter turn swaps them only as they are stored.
 *
 * A band of lines is filtered down, along the source's rows. It is then transposed, so that the
 * filter across also runs on whole vectors, one texel of every line in each. */
#include "image/resample/cpu.h"

#define LINES 16
#define MAX_COLUMNS 256
/* Samples of a row for each tile, so that both copies of it stay in the first cache. */
#define SPAN 512

typedef struct {
  int count;  /* weights for each */
  int *first; /* source texel of each */
  float *weights;
} Filters;

typedef struct {
  const CfTexelGroup *group;
  const CfOutline *outline;
  bool turned;
  int columns, tile_columns, max_span;
  Filters across, down;
} Scaler;

typedef float Lines __attribute__ ((vector_size (LINES / 2 * sizeof (float)), aligned (4)));

static Filters
filters_new (const CfFilterAxis *axis, int length)
{
  int count = MIN (axis->taps, axis->length);
  Filters filters = { count, g_new (int, length), g_new (float, (gsize) length *count) };

  for (int i = 0; i < length; i++) {
    CfWindow window = cf_window_of_line (axis, i);
    float *weights = filters.weights + (gsize) i * count;
    float scale = cf_window_weights (axis, &window, weights);

    filters.first[i] = window.first;
    for (int tap = 0; tap < count; tap++)
      weights[tap] *= scale;
  }
  return filters;
}

static void
filters_free (Filters *filters)
{
  g_free (filters->first);
  g_free (filters->weights);
}

/* Two rows at a time halve the passes over @sums. */
CF_INLINE void
add_rows (float *restrict sums, bool is_first, const uint8_t *upper, const uint8_t *lower,
    float upper_weight, float lower_weight, int samples, int bytes, int shift, int mask)
{
  for (ptrdiff_t i = 0; i < samples; i++) {
    int a = (int) cf_texel_get (upper + i * bytes, bytes) >> shift & mask;
    int b = (int) cf_texel_get (lower + i * bytes, bytes) >> shift & mask;

    sums[i] = (is_first ? 0 : sums[i]) + upper_weight * (float) a + lower_weight * (float) b;
  }
}

CF_INLINE void
filter_down (const Scaler *scaler, int line, int left, int samples, float *sums)
{
  const CfTexelGroup *group = scaler->group;
  int count = scaler->down.count;
  const float *weights = scaler->down.weights + (gsize) line * count;

  for (int tap = 0; tap < count; tap += 2) {
    const uint8_t *upper =
        cf_texel_address (group, &group->src, left, scaler->down.first[line] + tap);
    const uint8_t *lower = tap + 1 < count ? upper + group->src.stride : upper;
    float lower_weight = tap + 1 < count ? weights[tap + 1] : 0;

    if (group->sample_bytes == 1)
      add_rows (sums, tap == 0, upper, lower, weights[tap], lower_weight, samples, 1, 0, 255);
    else
      add_rows (sums, tap == 0, upper, lower, weights[tap], lower_weight, samples, 2, group->shift,
          group->max_value);
  }
}

/* Of 32-bit elements. Both sizes are rounded up to a multiple of four. */
CF_INLINE void
transpose (
    void *to, ptrdiff_t to_pitch, const void *from, ptrdiff_t from_pitch, int width, int height)
{
  for (int x = 0; x < width; x += 4) {
    for (int y = 0; y < height; y += 4)
      cf_transpose_square ((uint32_t *) to + x * to_pitch + y, to_pitch * 4,
          (const uint32_t *) from + y * from_pitch + x, from_pitch * 4, 4);
  }
}

/* @samples holds LINES values for each sample, from the column's first tap on. */
CF_INLINE void
filter_across (const CfTexelGroup *group, const float *samples, const float *weights, int count,
    uint32_t *restrict texels)
{
  ptrdiff_t pitch = (ptrdiff_t) (group->step / group->sample_bytes) * LINES;

  memset (texels, 0, LINES * sizeof *texels);
  for (int c = 0; c < group->channels; c++) {
    Lines halves[2] = { 0 };
    float sums[LINES];

    for (int tap = 0; tap < count; tap++) {
      const Lines *values = (const Lines *) (samples + tap * pitch + c * LINES);

      halves[0] += weights[tap] * values[0];
      halves[1] += weights[tap] * values[1];
    }
    memcpy (sums, halves, sizeof sums);
#pragma GCC unroll 1
    for (int i = 0; i < LINES; i++)
      texels[i] |= cf_texel_from_sample (group, cf_texel_kind_of (group), c, sums[i]);
  }
}

/* @rows and @transposed each have room for LINES times the longest span. */
CF_INLINE void
scale_tile (const Scaler *scaler, CfRect area, float *rows, float *transposed,
    uint32_t texels[MAX_COLUMNS][LINES])
{
  const CfTexelGroup group = *scaler->group;
  const Filters *across = &scaler->across;
  int one_end = across->first[area.x], other_end = across->first[area.x + area.width - 1];
  int left = MIN (one_end, other_end), step = group.step / group.sample_bytes;
  int samples = (ABS (one_end - other_end) + across->count - 1) * step + group.channels;

  for (int line = 0; line < area.height; line++)
    filter_down (scaler, area.y + line, left, samples, rows + (gsize) line * scaler->max_span);
  transpose (transposed, LINES, rows, scaler->max_span, samples, LINES);
  for (int i = 0; i < area.width; i++)
    filter_across (&group, transposed + (gsize) (across->first[area.x + i] - left) * step * LINES,
        across->weights + (gsize) (area.x + i) * across->count, across->count, texels[i]);
}

CF_VECTORISED static void
scale_band (const void *data, int begin, int end, int worker)
{
  const Scaler *scaler = data;
  const CfTexelGroup *group = scaler->group;
  g_autofree float *rows = g_new0 (float, (gsize) 2 * LINES * scaler->max_span);
  uint32_t by_column[MAX_COLUMNS][LINES], by_line[LINES][MAX_COLUMNS];

  for (int x = 0; x < scaler->columns; x += scaler->tile_columns) {
    CfRect area = { x, begin, MIN (scaler->tile_columns, scaler->columns - x), end - begin };
    CfRect tile = scaler->turned ? (CfRect){ area.y, area.x, area.height, area.width } : area;
    CfCoverage coverage = cf_outline_classify (scaler->outline, group, tile);

    if (coverage != CF_COVERAGE_NONE) {
      scale_tile (scaler, area, rows, rows + (gsize) LINES * scaler->max_span, by_column);
      if (!scaler->turned)
        transpose (by_line, MAX_COLUMNS, by_column, LINES, LINES, area.width);
    }
    if (scaler->turned)
      cf_resample_store_tile (group, scaler->outline, tile, coverage, &by_column[0][0], LINES);
    else
      cf_resample_store_tile (group, scaler->outline, tile, coverage, &by_line[0][0], MAX_COLUMNS);
  }
}

void
cf_resample_scale_cpu (const CfTexelGroup *group, const CfOutline *outline, CfWorkers *workers)
{
  const CfFilterAxis *axis = &group->across;
  bool turned = axis->position.per_x == 0;
  int columns = turned ? group->dst.height : group->dst.width;
  int lines = turned ? group->dst.width : group->dst.height;
  int step = group->step / group->sample_bytes;
  double pace = fabs (axis->position.per_x + axis->position.per_y);
  int tile_columns = (int) CLAMP (SPAN / (pace * step), 4, MAX_COLUMNS) & ~3;
  int span = (int) MIN (cf_footprint_limit (axis, tile_columns), axis->length) * step;
  /* An odd number of cache lines keeps the rows out of each other's cache sets. */
  Scaler scaler = { group, outline, turned, columns, tile_columns,
    (cf_divide_up (span, 16) | 1) * 16, filters_new (axis, columns),
    filters_new (&group->down, lines) };

  cf_workers_run (workers, lines, LINES, scale_band, &scaler);
  filters_free (&scaler.across);
  filters_free (&scaler.down);
}
