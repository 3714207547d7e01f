#include "ops/histogram/graph.h"

#include "image/transfer.h"
#include "ops/histogram/trace.h"

#include <string.h>

#define COLUMNS_PER_TASK 256

static int
share_of (double share, int size)
{
  return (int) lround (share * size);
}

CfRect
cf_graph_panel (const CfGraphSettings *settings, CfRect picture)
{
  if (settings->mode == CF_DRAW_GRAPH)
    return picture;

  int width = MAX (share_of (settings->width, picture.width), 1);
  int height = MAX (share_of (settings->height, picture.height), 1);

  return (CfRect){ picture.x + share_of (settings->x, picture.width - width),
    picture.y + share_of (settings->y, picture.height - height), width, height };
}

/* Details grow more slowly than the panel, so that a small one is legible and a large one fine. */
static void
lay_out (CfGraphJob *job)
{
  int width = job->panel.width, height = job->panel.height;
  float side = (float) MIN (width, height), unit = cf_min (powf (side, 0.75f) / 6, side / 16);
  int margin = (int) unit, gap = (int) (0.4f * unit), ramp = (int) (0.65f * unit);
  int top = (int) (2 * unit);

  job->plot = (CfRect){ margin, top, width - 2 * margin, height - top - gap - ramp - margin };
  job->ramp = (CfRect){ margin, height - margin - ramp, job->plot.width, ramp };
  job->half_line = cf_max (unit / 14, 0.6f);
  job->corner_radius = cf_max (0.8f * unit, 0.5f);
  job->lamp_size = 0.9f * unit;
  job->trace_pitch = MAX (width, 2 * 3);
}

/* On HDR video the graph's white is that of SDR, not the brightest that the curve can hold. */
static CfMatrix
paint_matrix (const CfFormat *format)
{
  CfMatrix matrix = cf_format_from_rgb (format);
  float white = cf_transfer_is_hdr (format->transfer)
      ? cf_rgb_from_light (format->transfer, (CfRgb){ 1, 1, 1 }).g
      : 1;

  for (int i = 0; i < 9; i++)
    matrix.m[i / 3][i % 3] *= white;
  return matrix;
}

CfGraphJob
cf_graph_job (const CfFrame *frame, CfRect picture, const CfChannels *channels, int bins,
    const CfGraphSettings *settings)
{
  static const float colors[][3][3] = {
    [CF_CHANNELS_LUMA] = { { 0.96f, 0.96f, 0.96f } },
    [CF_CHANNELS_RGB] = { { 1, 0.2f, 0.18f }, { 0.15f, 0.92f, 0.28f }, { 0.2f, 0.42f, 1 } },
    [CF_CHANNELS_YUV] = { { 0.9f, 0.9f, 0.9f }, { 0.2f, 0.55f, 1 }, { 1, 0.3f, 0.35f } },
  };
  CfGraphJob job = { *frame, paint_matrix (&frame->format), *channels, .scale = settings->scale,
    .points = MIN (bins, cf_channels_levels (channels)),
    .panel = cf_graph_panel (settings, picture),
    .replaces_picture = settings->mode == CF_DRAW_GRAPH };

  memcpy (job.color, colors[channels->set], sizeof job.color);
  lay_out (&job);
  job.opacity = job.replaces_picture ? 1 : (float) settings->opacity;
  if (job.replaces_picture)
    job.corner_radius = 0.5f;
  return job;
}

gsize
cf_graph_trace_size (const CfGraphJob *job)
{
  return sizeof (float) * CF_TRACE_ROWS * job->trace_pitch;
}

typedef struct {
  const CfGraphJob *job;
  CfPoints heights;
} Curves;

static void
measure_curves (Curves *curves)
{
  const CfGraphJob *job = curves->job;
  float densities[CF_MAX_BINS], peak = 0;

  for (int c = 0; c < job->channels.count; c++) {
    for (int point = 0; point < job->points; point++)
      densities[point] = cf_trace_density (job, c, point);
    for (int point = 0; point < job->points; point++) {
      curves->heights[c][point] = cf_trace_smooth (job, densities, c, point);
      peak = cf_max (peak, cf_trace_claim (job, c, point, curves->heights[c][point]));
    }
  }
  for (int c = 0; c < job->channels.count; c++) {
    for (int point = 0; point < job->points; point++)
      curves->heights[c][point] = cf_trace_height (job, curves->heights[c][point], peak);
    cf_trace_lamps (job, c);
  }
}

static void
trace_columns (const void *data, int begin, int end, int worker)
{
  const Curves *curves = data;

  for (int column = begin; column < end; column++) {
    cf_trace_scale (curves->job, column);
    for (int c = 0; c < curves->job->channels.count; c++)
      cf_trace_channel (curves->job, curves->heights[c], c, column);
  }
}

static void
run_cpu (const void *data, CfWorkers *workers)
{
  const CfGraphJob *job = data;
  Curves curves = { job };

  measure_curves (&curves);
  cf_workers_run (workers, job->panel.width, COLUMNS_PER_TASK, trace_columns, &curves);
  cf_graph_paint (job, workers);
}

const CfOperation cf_graph_operation = { sizeof (CfGraphJob), run_cpu,
  CF_IF_CUDA (cf_graph_run_cuda) };
