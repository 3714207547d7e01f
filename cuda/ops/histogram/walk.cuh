/* Sharing a rectangle's pixels among the threads that count them. */
#pragma once

#include "image/pixels.cuh"
#include "ops/histogram/channels.h"

template <typename Pixels>
static __device__ __forceinline__ int
cf_pixels_luma (const Pixels &pixels, const CfFormat &format, int i)
{
  if constexpr (Pixels::IS_RGB)
    return cf_rgb_luma (
        pixels.get (format, i, 0), pixels.get (format, i, 1), pixels.get (format, i, 2));
  else
    return pixels.get (format, i, 0);
}

/* cf_channels_skip() for pixel @i of a run. */
template <typename Pixels>
static __device__ __forceinline__ bool
cf_pixels_skip (const Pixels &pixels, const CfChannels &channels, const CfFormat &format, int i)
{
  return Pixels::STEP == 4 && channels.skips_transparent && pixels.get (format, i, 3) == 0;
}

/* Runs start at multiples of their width, so that they are aligned if the rows are. */
CF_INLINE int
cf_runs_across (CfRect rect, int width)
{
  return rect.width > 0 ? cf_divide_up (rect.x % width + rect.width, width) : 0;
}

/* The widest part of @rect that is made of whole runs. */
CF_INLINE CfRect
cf_whole_runs (CfRect rect, int width)
{
  int left = MIN (cf_divide_up (rect.x, width) * width, rect.x + rect.width);

  return { left, rect.y, (rect.x + rect.width - left) / width * width, rect.height };
}

/* Shares the whole runs of @rect among @threads. Each loads Batch of them before it visits any,
 * which keeps the memory busy, and calls @prepare once while the first are on their way. The pixels
 * left over on either side go to @visit_edge. */
template <typename Pixels, int Batch, typename Load, typename Prepare, typename Visit,
    typename VisitEdge>
static __device__ __forceinline__ void
cf_walk (CfRect rect, unsigned thread, unsigned threads, Load load, Prepare prepare, Visit visit,
    VisitEdge visit_edge)
{
  constexpr int WIDTH = Pixels::WIDTH;
  CfRect whole = cf_whole_runs (rect, WIDTH);
  unsigned across = whole.width / WIDTH, edge_width = rect.width - whole.width;
  unsigned rows = across ? rect.height : 0, divisor = max (across, 1u);
  unsigned column = thread % divisor, row = thread / divisor;
  unsigned column_step = threads % divisor, row_step = threads / divisor;

  for (bool is_first = true; is_first || row < rows; is_first = false) {
    Pixels pixels[Batch];
    bool exists[Batch];

#pragma unroll
    for (int b = 0; b < Batch; b++) {
      exists[b] = row < rows;
      if (exists[b])
        load (pixels[b], whole.x + column * WIDTH, rect.y + row);
      column += column_step;
      row += row_step + (column >= across);
      column -= column >= across ? across : 0;
    }
    if (is_first)
      prepare ();
#pragma unroll
    for (int b = 0; b < Batch && exists[b]; b++) {
#pragma unroll
      for (int i = 0; i < WIDTH; i++)
        visit (pixels[b], i);
    }
  }

#pragma unroll 1
  for (unsigned i = thread; i < edge_width * rect.height; i += threads) {
    int x = rect.x + i % edge_width;

    visit_edge (x < whole.x ? x : x + whole.width, rect.y + i / edge_width);
  }
}
