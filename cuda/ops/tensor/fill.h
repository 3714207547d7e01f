/* Fills one picture of a tensor from a frame, in one pass: scaled by a triangle filter that widens
 * as the frame shrinks, turned to RGB, mapped to SDR, normalised and given borders.
 *
 * Each row of the result first sums rows of each plane, whatever their samples mean. Only the sums
 * along that row then pick out components. */
#pragma once

#include "image/transfer.h"
#include "ops/tensor/samples.h"
#include "runtime/operation.h"

G_BEGIN_DECLS

/* The sums for one pixel of the result have to fit into a GPU's shared memory. */
#define CF_TENSOR_MAX_SHRINKING 1000

/* Where the result's pixels lie among a component's samples, along one axis. */
typedef struct {
  float origin, step; /* of the centres, with the first sample at 0 */
  float radius;
  int samples;
} CfTensorAxis;

typedef struct {
  CfFrame src;
  CfTensor dst;            /* one picture of three channels */
  CfRect picture;          /* the part of dst that is not border */
  CfTensorAxis x[2], y[2]; /* for the first component, and for the other two */
  CfMatrix to_rgb;
  CfColorMap map;
  float gain[3], offset[3], border[3];
} CfTensorFillJob;

extern const CfOperation cf_tensor_fill_operation;

gboolean cf_tensor_fill_cuda (const void *data, CfStream *stream, GError **error);

/* The samples from `first` up to `end`, which are never none. */
typedef struct {
  float center, slope;
  int first, end;
} CfTaps;

CF_INLINE CfTaps
cf_tensor_taps (const CfTensorAxis *axis, int pixel)
{
  float center =
      cf_clamp (axis->origin + axis->step * (float) pixel, 0, (float) (axis->samples - 1));
  CfTaps taps = { center, cf_reciprocal (axis->radius), (int) floorf (center - axis->radius) + 1,
    (int) ceilf (center + axis->radius) };

  taps.first = MAX (taps.first, 0);
  taps.end = MIN (taps.end, axis->samples);
  return taps;
}

/* It is yet to be divided by the sum of them all. */
CF_INLINE float
cf_tap_weight (const CfTaps *taps, int sample)
{
  return cf_max (1 - fabsf ((float) sample - taps->center) * taps->slope, 0);
}

CF_INLINE int
cf_tensor_components (const CfFormat *format)
{
  return format->model == CF_MODEL_GRAY ? 1 : 3;
}

CF_INLINE int
cf_tensor_sample_value (const CfFormat *format, int bits)
{
  return cf_format_order_bytes (format, bits) >> format->shift & cf_format_max_value (format);
}

CF_INLINE float
cf_tensor_normalize (const CfTensorFillJob *job, int channel, float value)
{
  return cf_clamp (value, 0, 1) * job->gain[channel] + job->offset[channel];
}

G_END_DECLS
