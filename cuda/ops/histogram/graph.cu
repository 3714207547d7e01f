#include "ops/histogram/shade.h"
#include "ops/histogram/trace.h"
#include "runtime/launch.cuh"

constexpr int TRACE_THREADS = 256;

/* Each block works out every point for itself, which is quicker than another launch. A row of
 * blocks traces one channel. */
static __global__ void
trace (const __grid_constant__ CfGraphJob job)
{
  __shared__ CfPoints densities, heights;
  __shared__ int peak_bits; /* floats that are not negative sort as their bits do */
  int channel = blockIdx.y, column = blockIdx.x * TRACE_THREADS + threadIdx.x;
  float peak = 0;

  if (threadIdx.x == 0)
    peak_bits = 0;
  for (int point = threadIdx.x; point < job.points; point += TRACE_THREADS) {
    for (int c = 0; c < job.channels.count; c++)
      densities[c][point] = cf_trace_density (&job, c, point);
  }
  __syncthreads ();
  for (int point = threadIdx.x; point < job.points; point += TRACE_THREADS) {
    for (int c = 0; c < job.channels.count; c++) {
      heights[c][point] = cf_trace_smooth (&job, densities[c], c, point);
      peak = cf_max (peak, cf_trace_claim (&job, c, point, heights[c][point]));
    }
  }
  atomicMax (&peak_bits, __float_as_int (peak));
  __syncthreads ();
  for (int point = threadIdx.x; point < job.points; point += TRACE_THREADS)
    heights[channel][point] =
        cf_trace_height (&job, heights[channel][point], __int_as_float (peak_bits));
  __syncthreads ();

  if (column >= job.panel.width)
    return;
  cf_trace_channel (&job, heights[channel], channel, column);
  if (channel == 0)
    cf_trace_scale (&job, column);
  if (column == 0)
    cf_trace_lamps (&job, channel);
}

static __device__ __forceinline__ void
paint_sample (const CfGraphJob &job, int component, int x, int y, CfPaint paint)
{
  float sample =
      cf_paint_sample (&job, component, paint, cf_frame_get (&job.frame, component, x, y));

  cf_frame_set (&job.frame, component, x, y,
      cf_clamp (sample, 0, cf_format_max_value (&job.frame.format)) + 0.5f);
}

/* A thread takes the pixels that share a chroma sample. */
template <int Channels>
static __global__ void
paint (const __grid_constant__ CfGraphJob job)
{
  const CfFrame &frame = job.frame;
  const CfFormat &format = frame.format;
  int chroma_x = (job.panel.x >> format.x_shift) + blockIdx.x * blockDim.x + threadIdx.x;
  int chroma_y = (job.panel.y >> format.y_shift) + blockIdx.y * blockDim.y + threadIdx.y;
  int left = chroma_x << format.x_shift, right = min (left + (1 << format.x_shift), frame.width);
  int top = chroma_y << format.y_shift, bottom = min (top + (1 << format.y_shift), frame.height);
  int panel_right = job.panel.x + job.panel.width, panel_bottom = job.panel.y + job.panel.height;
  CfPaint sum = {};

  if (left >= panel_right || top >= panel_bottom)
    return;
  for (int y = max (top, job.panel.y); y < min (bottom, panel_bottom); y++) {
    for (int x = max (left, job.panel.x); x < min (right, panel_right); x++) {
      CfPaint pixel = cf_shade (&job, Channels, x - job.panel.x, y - job.panel.y);

      paint_sample (job, 0, x, y, pixel);
      sum = cf_paint_add (sum, pixel);
    }
  }
  if (format.model == CF_MODEL_GRAY)
    return;

  CfPaint mean = cf_paint_scale (sum, cf_divide (1, (right - left) * (bottom - top)));

  paint_sample (job, 1, chroma_x, chroma_y, mean);
  paint_sample (job, 2, chroma_x, chroma_y, mean);
  if (job.replaces_picture && format.has_alpha)
    cf_frame_set (&frame, 3, left, top, cf_format_max_value (&format));
}

gboolean
cf_graph_run_cuda (const void *data, CfStream *stream, GError **error)
{
  const auto &job = *static_cast<const CfGraphJob *> (data);
  const CfFormat &format = job.frame.format;
  dim3 block (32, 8);
  CfLaunch columns = { dim3 (cf_divide_up (job.panel.width, TRACE_THREADS), job.channels.count),
    dim3 (TRACE_THREADS) };
  /* A panel that starts within a chroma sample reaches into one more. */
  CfLaunch samples = { dim3 (cf_divide_up ((job.panel.width >> format.x_shift) + 1, block.x),
                           cf_divide_up ((job.panel.height >> format.y_shift) + 1, block.y)),
    block };

  return cf_launch<trace> (columns, stream, error, job) &&
      (job.channels.count == 1 ? cf_launch<paint<1>> (samples, stream, error, job)
                               : cf_launch<paint<3>> (samples, stream, error, job));
}
