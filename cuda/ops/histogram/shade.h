/* The colour of a graph's pixel, from the trace. Free of branches, so that it vectorises. */
#pragma once

#include "image/transfer.h"
#include "ops/histogram/graph.h"

#ifdef __CUDACC__
#define CF_UNROLL_CHANNELS
#else
#define CF_UNROLL_CHANNELS _Pragma ("GCC unroll 3")
#endif

/* Red, green and blue are multiplied by alpha. */
typedef struct {
  float r, g, b, a;
} CfPaint;

CF_INLINE CfPaint
cf_paint_over (CfPaint above, CfPaint below)
{
  float rest = 1 - above.a;
  CfPaint paint = { above.r + below.r * rest, above.g + below.g * rest, above.b + below.b * rest,
    above.a + below.a * rest };

  return paint;
}

CF_INLINE CfPaint
cf_paint_scale (CfPaint paint, float factor)
{
  CfPaint scaled = { paint.r * factor, paint.g * factor, paint.b * factor, paint.a * factor };

  return scaled;
}

CF_INLINE CfPaint
cf_paint_gray (float tone, float alpha)
{
  CfPaint paint = { tone * alpha, tone * alpha, tone * alpha, alpha };

  return paint;
}

/* Adds a channel's colour as light adds, so that red, green and blue overlap in white. */
CF_INLINE CfPaint
cf_paint_light (CfPaint paint, const float color[3], float amount)
{
  CfPaint lit = { cf_mix (paint.r, 1, color[0] * amount), cf_mix (paint.g, 1, color[1] * amount),
    cf_mix (paint.b, 1, color[2] * amount), cf_mix (paint.a, 1, amount) };

  return lit;
}

CF_INLINE float
cf_shade_within (float position, int begin, int length)
{
  return cf_saturate (
      cf_min (position - (float) begin, (float) (begin + length) - position) + 0.5f);
}

CF_INLINE float
cf_shade_panel (const CfGraphJob *job, float x, float y)
{
  float half_width = (float) job->panel.width / 2, half_height = (float) job->panel.height / 2;
  float dx = cf_max (fabsf (x - half_width) - half_width + job->corner_radius, 0);
  float dy = cf_max (fabsf (y - half_height) - half_height + job->corner_radius, 0);

  return cf_saturate (job->corner_radius + 0.5f - sqrtf (dx * dx + dy * dy));
}

CF_INLINE float
cf_shade_edge (const CfGraphJob *job, int row, int column, float height)
{
  return cf_saturate (
      (cf_trace_row (job, row)[column] - height) * cf_trace_row (job, row + 1)[column]);
}

CF_INLINE CfPaint
cf_shade_plot (const CfGraphJob *job, int n_channels, int column, float y)
{
  float height = (float) (job->plot.y + job->plot.height) - y;
  float fill = 0.3f + 0.36f * height / (float) job->plot.height;
  CfPaint paint = { 0, 0, 0, 0 };

  CF_UNROLL_CHANNELS
  for (int c = 0; c < n_channels; c++) {
    float outer = cf_shade_edge (job, CF_TRACE_EDGES + 4 * c, column, height);
    float inner = cf_min (cf_shade_edge (job, CF_TRACE_EDGES + 4 * c + 2, column, height), outer);

    paint = cf_paint_light (paint, job->color[c], outer - inner + inner * fill);
  }
  paint = cf_paint_over (paint, cf_paint_gray (1, cf_trace_row (job, CF_TRACE_BACKDROP)[column]));
  return cf_paint_scale (paint, cf_shade_within (y, job->plot.y, job->plot.height));
}

/* A triangle above each end of the plot, in the colours of the channels that clip there. */
CF_INLINE CfPaint
cf_shade_lamps (const CfGraphJob *job, int n_channels, float x, float y)
{
  const float *lamps = cf_trace_row (job, CF_TRACE_LAMPS);
  float left = x - (float) job->plot.x, right = (float) job->plot.width - left;
  float inwards = cf_min (left, right), is_high = right < left ? 1.0f : 0.0f;
  float off_axis = fabsf (y - (float) job->plot.y / 2);
  float cover =
      cf_saturate (cf_min (0.5f * inwards - 0.87f * off_axis, job->lamp_size - inwards) + 0.5f);
  CfPaint paint = cf_paint_gray (1, 0.14f);

  CF_UNROLL_CHANNELS
  for (int c = 0; c < n_channels; c++)
    paint = cf_paint_light (paint, job->color[c], cf_mix (lamps[c], lamps[3 + c], is_high));
  return cf_paint_scale (paint, cover);
}

CF_INLINE CfPaint
cf_shade_backdrop (const CfGraphJob *job)
{
  CfPaint opaque = { 0.07f, 0.075f, 0.085f, 1 };

  return cf_paint_scale (opaque, job->opacity);
}

/* @column and @row are within the panel. @n_channels is the job's. */
CF_INLINE CfPaint
cf_shade (const CfGraphJob *job, int n_channels, int column, int row)
{
  float x = (float) column + 0.5f, y = (float) row + 0.5f;
  float on_ramp = cf_shade_within (x, job->ramp.x, job->ramp.width) *
      cf_shade_within (y, job->ramp.y, job->ramp.height);
  CfPaint paint = cf_paint_scale (cf_shade_backdrop (job), cf_shade_panel (job, x, y));

  paint = cf_paint_over (cf_shade_plot (job, n_channels, column, y), paint);
  paint = cf_paint_over (cf_shade_lamps (job, n_channels, x, y), paint);
  return cf_paint_over (cf_paint_gray (cf_trace_row (job, CF_TRACE_TONE)[column], on_ramp), paint);
}

/* Subsampled chroma takes the mean paint of its pixels. */
CF_INLINE float
cf_paint_sample (const CfGraphJob *job, int component, CfPaint paint, float sample)
{
  const float *m = job->from_rgb.m[component];

  return m[0] * paint.r + m[1] * paint.g + m[2] * paint.b + cf_mix (sample, m[3], paint.a);
}

CF_INLINE CfPaint
cf_paint_add (CfPaint a, CfPaint b)
{
  CfPaint sum = { a.r + b.r, a.g + b.g, a.b + b.b, a.a + b.a };

  return sum;
}
