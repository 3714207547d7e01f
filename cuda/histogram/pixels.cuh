/* Runs of pixels as integers in registers, and the ways to walk them. */
#pragma once

#include "core/tile.cuh"
#include "histogram/channels.h"

/* Sixteen bytes of the first plane, or eight pixels of 24 bits. A pixel has Step samples. */
template <typename Sample, int Step>
struct CfPixels {
  static constexpr int PIXEL_BYTES = Step * sizeof (Sample);
  static constexpr int WIDTH = Step == 3 ? 8 : 16 / PIXEL_BYTES;
  static constexpr bool IS_RGB = Step >= 3, IS_WIDE = sizeof (Sample) == 2;
  using Run = CfRun<Sample, WIDTH * Step>;

  Run run;

  /* Of the run that starts at @x, only the pixels from @begin up to @end are touched. */
  __device__ __forceinline__ void load (const CfFrame &frame, int x, int y, int begin, int end)
  {
    run.load (address (frame, x, y), mask (begin, end));
  }

  __device__ __forceinline__ void store (const CfFrame &frame, int x, int y, int begin, int end)
  {
    run.store (address (frame, x, y), mask (begin, end));
  }

  __device__ __forceinline__ int get (const CfFormat &format, int i, int component) const
  {
    int byte = i * PIXEL_BYTES, offset = Step == 1 ? 0 : format.component[component].offset;

    if constexpr (IS_WIDE)
      return run.word[i / 2] >> (i % 2 * 16 + format.shift) & cf_format_max_value (&format);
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
  static __device__ __forceinline__ uint8_t *address (const CfFrame &frame, int x, int y)
  {
    return frame.plane[0].data + y * frame.plane[0].stride + x * PIXEL_BYTES;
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

/* Shares @rect among @threads. Each loads Batch runs before it uses any, which keeps the memory
 * busy; then it calls @visit with each pixel's run and index. */
template <typename Pixels, int Batch, typename Load, typename Visit>
static __device__ __forceinline__ void
cf_walk (CfRect rect, unsigned thread, unsigned threads, Load load, Visit visit)
{
  constexpr int WIDTH = Pixels::WIDTH;
  unsigned across = cf_runs_across (rect, WIDTH);

  if (across == 0)
    return;

  int left = rect.x / WIDTH * WIDTH, right = rect.x + rect.width, bottom = rect.y + rect.height;
  int x = left + thread % across * WIDTH, y = rect.y + thread / across;
  int x_step = threads % across * WIDTH, y_step = threads / across;

  while (y < bottom) {
    Pixels pixels[Batch];
    int begin[Batch], end[Batch];

#pragma unroll
    for (int b = 0; b < Batch; b++) {
      begin[b] = max (rect.x - x, 0);
      end[b] = y < bottom ? min (right - x, WIDTH) : 0;
      if (y < bottom)
        load (pixels[b], x, y, begin[b], end[b]);
      x += x_step;
      y += y_step;
      if (x >= right) {
        x -= across * WIDTH;
        y++;
      }
    }
#pragma unroll
    for (int b = 0; b < Batch; b++) {
      if (end[b] - begin[b] == WIDTH) {
#pragma unroll
        for (int i = 0; i < WIDTH; i++)
          visit (pixels[b], i);
      } else if (end[b] > 0) {
#pragma unroll
        for (int i = 0; i < WIDTH; i++) {
          if (i >= begin[b] && i < end[b])
            visit (pixels[b], i);
        }
      }
    }
  }
}
