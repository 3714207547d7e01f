/* Runs of pixels as integers in registers, and the ways to walk them. */
#pragma once

#include "image/tile.cuh"
#include "ops/histogram/channels.h"

/* A run of a plane: by default sixteen bytes, or eight pixels of 24 bits. A pixel has Step
 * samples. */
template <typename Sample, int Step, int Width = Step == 3 ? 8 : 16 / (Step * sizeof (Sample))>
struct CfPixels {
  static constexpr int WIDTH = Width, STEP = Step, PIXEL_BYTES = Step * sizeof (Sample);
  static constexpr bool IS_RGB = Step >= 3, IS_WIDE = sizeof (Sample) == 2;
  using Run = CfRun<Sample, WIDTH * Step>;

  Run run;

  /* Of the run that starts at @x, only the pixels before @end are touched. */
  __device__ __forceinline__ void load (const CfPlane &plane, int x, int y, int end = Width)
  {
    run.load (address (plane, x, y), mask (0, end));
  }

  __device__ __forceinline__ void store (const CfPlane &plane, int x, int y, int begin, int end)
  {
    run.store (address (plane, x, y), mask (begin, end));
  }

  __device__ __forceinline__ int get (const CfFormat &format, int i, int component) const
  {
    int byte = i * PIXEL_BYTES, offset = Step == 1 ? 0 : format.component[component].offset;

    if constexpr (IS_WIDE)
      return run.word[byte / 4] >> ((byte % 4 + offset) * 8 + format.shift) &
          cf_format_max_value (&format);
    else if constexpr (Step == 3)
      return __byte_perm (run.word[byte / 4], run.word[(byte + 2) / 4], byte % 4 + offset) & 0xff;
    else
      return __byte_perm (run.word[byte / 4], 0, 0x4440 + byte % 4 + offset);
  }

  __device__ __forceinline__ void set (const CfFormat &format, int i, int component, int value)
  {
    int byte = i * PIXEL_BYTES, offset = Step == 1 ? 0 : format.component[component].offset;

    if constexpr (IS_WIDE)
      run.word[i / 2] =
          __byte_perm (run.word[i / 2], value << format.shift, i % 2 ? 0x5410 : 0x3254);
    else if (Step != 3 || byte % 4 + offset < 4)
      set_byte (run.word[byte / 4], byte % 4 + offset, value);
    else
      set_byte (run.word[(byte + 2) / 4], byte % 4 + offset - 4, value);
  }

  __device__ __forceinline__ int luma (const CfFormat &format, int i) const
  {
    if constexpr (IS_RGB)
      return cf_rgb_luma (get (format, i, 0), get (format, i, 1), get (format, i, 2));
    else
      return get (format, i, 0);
  }

private:
  static __device__ __forceinline__ uint8_t *address (const CfPlane &plane, int x, int y)
  {
    return plane.data + y * plane.stride + x * PIXEL_BYTES;
  }

  static __device__ __forceinline__ uint32_t mask (int begin, int end)
  {
    return Run::mask (end * Step) >> begin * PIXEL_BYTES << begin * PIXEL_BYTES;
  }

  static __device__ __forceinline__ void set_byte (uint32_t &word, int byte, int value)
  {
    word = __byte_perm (word, value, 0x3210 + ((4 - byte) << byte * 4));
  }
};

/* Calls @visit with a value of the pixel type for @format. */
template <typename Visitor>
static gboolean
cf_with_pixels (const CfFormat &format, Visitor visit)
{
  if (format.sample_bytes == 2)
    return visit (CfPixels<uint16_t, 1> ());
  switch (format.component[0].step) {
    case 1:
      return visit (CfPixels<uint8_t, 1> ());
    case 2:
      return visit (CfPixels<uint8_t, 2> ());
    case 3:
      return visit (CfPixels<uint8_t, 3> ());
    default:
      return visit (CfPixels<uint8_t, 4> ());
  }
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
