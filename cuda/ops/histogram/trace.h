/* From counts to the outline of the graph. Heights are in pixels above the plot's floor. */
#pragma once

#include "ops/histogram/graph.h"

/* Up to this many bins are drawn as bars. */
#define CF_MAX_BARS 64
/* A lamp lights when this share of the pixels clips. */
#define CF_LAMP_SHARE 0.005f

/* A value for each channel and point. */
typedef float CfPoints[3][CF_MAX_BINS];

CF_INLINE const uint32_t *
cf_trace_up_to (const CfGraphJob *job, int channel)
{
  return job->tally->up_to + (channel << job->channels.depth);
}

/* A bin's count, corrected for the level that some bins have more than others. */
CF_INLINE float
cf_trace_density (const CfGraphJob *job, int channel, int point)
{
  int depth = job->channels.depth;
  int levels = cf_bin_first_level (point + 1, job->points, depth) -
      cf_bin_first_level (point, job->points, depth);

  return (float) cf_bin_count (cf_trace_up_to (job, channel), point, job->points, depth) *
      (float) (1 << depth) / (float) (levels * job->points);
}

/* Clipped pixels pile up in a spike, which is neither smoothed nor allowed to set the scale. */
CF_INLINE bool
cf_trace_is_spike (const CfGraphJob *job, int channel, int point)
{
  const CfChannels *channels = &job->channels;

  return job->points > CF_MAX_BARS &&
      (point <= (channels->low[channel] * job->points) >> channels->depth ||
          point >= (channels->high[channel] * job->points) >> channels->depth);
}

/* Takes out the comb that a change of range leaves, and detail finer than a pixel. */
CF_INLINE float
cf_trace_smooth (const CfGraphJob *job, const float *densities, int channel, int point)
{
  float sigma = (float) job->points / cf_clamp (2.0f * (float) job->plot.width, 64, 180);
  int reach = (int) (2.5f * sigma) + 1;
  float sum = 0, weights = 0;

  if (job->points <= CF_MAX_BARS || cf_trace_is_spike (job, channel, point))
    return densities[point];
  for (int i = -reach; i <= reach; i++) {
    if (cf_trace_is_spike (job, channel, point + i))
      continue;

    float weight = expf ((float) (i * i) / (-2 * sigma * sigma));

    sum += weight * densities[point + i];
    weights += weight;
  }
  return sum / weights;
}

/* The largest of these is drawn at full height. */
CF_INLINE float
cf_trace_claim (const CfGraphJob *job, int channel, int point, float smoothed)
{
  return cf_trace_is_spike (job, channel, point) ? smoothed / 200 : smoothed;
}

CF_INLINE float
cf_trace_height (const CfGraphJob *job, float smoothed, float peak)
{
  float share = peak <= 0                  ? 0
      : job->scale == CF_GRAPH_LOGARITHMIC ? log1pf (smoothed) / log1pf (peak)
                                           : smoothed / peak;

  return cf_min (share, 1) * cf_max ((float) job->plot.height - job->half_line, 0);
}

CF_INLINE float
cf_trace_curve (const CfGraphJob *job, const float *heights, float x)
{
  float place = cf_clamp (
      x * ((float) job->points / (float) job->plot.width) - 0.5f, 0, (float) (job->points - 1));
  int point = MIN ((int) place, job->points - 2);

  return cf_mix (heights[point], heights[point + 1], place - (float) point);
}

typedef struct {
  float outer, inner;
} CfLineEdges;

/* The edges of the line that a round pen draws along the curve. */
CF_INLINE CfLineEdges
cf_trace_line (const CfGraphJob *job, const float *heights, float x)
{
  CfLineEdges edges = { 0, (float) job->plot.height };

  for (int i = -4; i <= 4; i++) {
    float along = (float) i / 4, pen = job->half_line * sqrtf (1 - along * along);
    float height = cf_trace_curve (job, heights, x + along * job->half_line);

    edges.outer = cf_max (edges.outer, height + pen);
    edges.inner = cf_min (edges.inner, height - pen);
  }
  return edges;
}

CF_INLINE CfLineEdges
cf_trace_bar (const CfGraphJob *job, const float *heights, int x)
{
  int width = job->plot.width, gap = width >= 5 * job->points ? (int) (2 * job->half_line) : 0;
  int bar = x * job->points / width;
  float top = (x + gap) * job->points / width == bar ? heights[bar] + job->half_line : 0;
  CfLineEdges edges = { top, top - 2 * job->half_line };

  return edges;
}

/* An edge that runs from @left to @right across a column fades in over that many pixels. */
CF_INLINE void
cf_trace_set_edge (const CfGraphJob *job, int row, int column, float left, float right)
{
  cf_trace_row (job, row)[column] = cf_max (left, right) + 0.5f;
  cf_trace_row (job, row + 1)[column] = 1 / (fabsf (left - right) + 1);
}

CF_INLINE void
cf_trace_channel (const CfGraphJob *job, const float *heights, int channel, int column)
{
  int x = column - job->plot.x, row = CF_TRACE_EDGES + 4 * channel;
  CfLineEdges left = { 0, 0 }, right = { 0, 0 };

  if (x >= 0 && x < job->plot.width) {
    bool has_bars = job->points <= CF_MAX_BARS;

    left = has_bars ? cf_trace_bar (job, heights, x) : cf_trace_line (job, heights, (float) x);
    right = has_bars ? left : cf_trace_line (job, heights, (float) (x + 1));
  }
  cf_trace_set_edge (job, row, column, left.outer, right.outer);
  cf_trace_set_edge (job, row + 2, column, left.inner, right.inner);
}

/* Grid lines stand at black, at white and at the quarters between. */
CF_INLINE void
cf_trace_scale (const CfGraphJob *job, int column)
{
  float per_level = (float) job->plot.width / (float) cf_channels_levels (&job->channels);
  float black = (float) job->channels.low[0] * per_level;
  float span = (float) (job->channels.high[0] + 1) * per_level - black;
  float x = (float) (column - job->plot.x) + 0.5f, tone = (x - black) / span;
  float line = floorf (black + cf_clamp (roundf (tone * 4), 0, 4) / 4 * span + 0.01f) + 0.5f;
  bool on_plot = x > 0 && x < (float) job->plot.width;
  bool on_line = fabsf (x - cf_min (line, (float) job->plot.width - 0.5f)) < 0.6f * job->half_line;

  cf_trace_row (job, CF_TRACE_BACKDROP)[column] = !on_plot ? 0
      : on_line                                            ? 0.16f
      : tone > 0 && tone < 1                               ? 0.04f
                                                           : 0;
  cf_trace_row (job, CF_TRACE_TONE)[column] = cf_clamp (tone, 0, 1);
}

CF_INLINE void
cf_trace_lamps (const CfGraphJob *job, int channel)
{
  const uint32_t *up_to = cf_trace_up_to (job, channel);
  uint32_t total = job->tally->total, low = up_to[job->channels.low[channel]];
  uint32_t high = total - cf_count_below (up_to, job->channels.high[channel]);
  float *lamps = cf_trace_row (job, CF_TRACE_LAMPS);

  lamps[channel] = (float) low > CF_LAMP_SHARE * (float) total ? 1.0f : 0.0f;
  lamps[3 + channel] = (float) high > CF_LAMP_SHARE * (float) total ? 1.0f : 0.0f;
}
