#include "image/resample/cpu/filters.h"

#define MOST_PIECES 8
/* Usual ratios, such as 3 to 2, repeat their weights after a few texels. */
#define LONGEST_PERIOD 64

/* Each takes up the rounding error of those before, so that they add up to 1 exactly. */
static void
fix_weights (const float *weights, int count, uint32_t *fixed)
{
  float sum = 0;
  int given = 0;

  for (int i = 0; i < count; i++) {
    int due = (int) lrintf ((sum += weights[i]) * (1 << 14));

    fixed[i] = (uint16_t) (due - given) * 0x10001u;
    given = due;
  }
}

static int
find_period (const CfFilterAxis *axis)
{
  double step = axis->position.per_x + axis->position.per_y;

  for (int period = 1; period <= LONGEST_PERIOD; period++) {
    if (fabs (step * period - rint (step * period)) < 1e-9)
      return period;
  }
  return 1;
}

CfFilters
cf_filters_new (const CfFilterAxis *axis, int length)
{
  int count = MIN (axis->taps, axis->length), period = find_period (axis);
  gsize all = (gsize) length * count;
  CfFilters filters = { count, g_new (int, length), g_new (float, all), g_new (uint32_t, all) };
  float offsets[LONGEST_PERIOD]; /* of the last period's windows; not a number at an edge */

  for (int i = 0, phase = 0; i < length; i++, phase = phase + 1 < period ? phase + 1 : 0) {
    CfWindow window = cf_window_of_line (axis, i);
    float offset = window.first == window.start && count == axis->taps ? window.offset : NAN;
    float *weights = filters.weights + (gsize) i * count;
    uint32_t *fixed = filters.fixed + (gsize) i * count;

    filters.first[i] = window.first;
    if (i >= period && fabsf (offset - offsets[phase]) < 1e-6f) {
      for (int tap = 0; tap < count; tap++) {
        weights[tap] = weights[tap - period * count];
        fixed[tap] = fixed[tap - period * count];
      }
      continue;
    }

    float scale = cf_window_weights (axis, &window, weights);

    for (int tap = 0; tap < count; tap++)
      weights[tap] *= scale;
    fix_weights (weights, count, fixed);
    offsets[phase] = offset;
  }
  return filters;
}

void
cf_filters_free (CfFilters *filters)
{
  g_free (filters->first);
  g_free (filters->weights);
  g_free (filters->fixed);
}

CfPicker
cf_picker_new (const CfTexelGroup *group, const CfFilters *across)
{
  int step = cf_texel_bytes (group), bytes = group->dst.width * step,
      source_bytes = group->src.width * step;
  int halves = 2 * cf_divide_up (bytes, 32), span = 0;
  g_autofree int *sources = g_new (int, bytes);

  if (bytes < 32)
    return (CfPicker){ 0 };
  for (int x = 0; x < group->dst.width; x++) {
    for (int i = 0; i < step; i++)
      sources[x * step + i] = across->first[x] * step + i;
  }

  CfPicker picker = { bytes, 0, g_new (uint32_t, halves) };

  for (int half = 0; half < halves; half++) {
    const int *own = sources + MIN (half / 2 * 32, bytes - 32) + half % 2 * 16;
    int least = G_MAXINT, most = 0;

    for (int i = 0; i < 16; i++) {
      least = MIN (least, own[i]);
      most = MAX (most, own[i]);
    }
    picker.offsets[half] = least;
    span = MAX (span, most - least + 1);
  }
  if (span > MIN (16 * MOST_PIECES, source_bytes / 16 * 16))
    return picker;
  picker.pieces = cf_divide_up (span, 16);

  gsize size = (gsize) halves * 16 * picker.pieces;

  picker.indices = memset (g_malloc (size), CF_NO_BYTE, size);
  for (int half = 0; half < halves; half++) {
    const int *own = sources + MIN (half / 2 * 32, bytes - 32) + half % 2 * 16;
    uint8_t *indices = picker.indices + half / 2 * 32 * picker.pieces + half % 2 * 16;
    int offset = MIN ((int) picker.offsets[half], source_bytes - 16 * picker.pieces);

    picker.offsets[half] = offset;
    for (unsigned i = 0; i < 16; i++) {
      unsigned byte = own[i] - offset;

      indices[byte / 16 * 32 + i] = byte % 16;
    }
  }
  return picker;
}

void
cf_picker_free (CfPicker *picker)
{
  g_free (picker->offsets);
  g_free (picker->indices);
}
