/* A run of pixels as exact integers. Unlike a tile it stays packed until a sample is asked for, so
 * that a kernel can have several loads on their way. */
#pragma once

#include "image/tile.cuh"

/* By default sixteen bytes of each plane, or eight pixels of 24 bits. In a plane, a pixel has Step
 * samples. */
template <typename Sample, int Step, int Planes = 1,
    int Width = Step == 3 || Planes == 3 ? 8 : 16 / (Step * sizeof (Sample))>
struct CfPixels {
  static constexpr int WIDTH = Width, STEP = Step, PIXEL_BYTES = Step * sizeof (Sample);
  static constexpr bool IS_RGB = Step * Planes >= 3, IS_WIDE = sizeof (Sample) == 2;
  using Run = CfRun<Sample, WIDTH * Step>;

  Run runs[Planes];

  /* Of the run that starts at @x, only the pixels before @end are touched. */
  __device__ __forceinline__ void load (const CfPlane *planes, int x, int y, int end = Width)
  {
#pragma unroll
    for (int p = 0; p < Planes; p++)
      runs[p].load (address (planes[p], x, y), mask (0, end));
  }

  __device__ __forceinline__ void store (const CfPlane *planes, int x, int y, int begin, int end)
  {
#pragma unroll
    for (int p = 0; p < Planes; p++)
      runs[p].store (address (planes[p], x, y), mask (begin, end));
  }

  __device__ __forceinline__ int get (const CfFormat &format, int i, int component) const
  {
    const uint32_t *word = runs[component % Planes].word;
    int byte = i * PIXEL_BYTES, offset = Step == 1 ? 0 : format.component[component].offset;

    if constexpr (IS_WIDE && Step == 4)
      return __byte_perm (word[2 * i], word[2 * i + 1], 0x10 + 0x11 * offset) & 0xffff;
    else if constexpr (IS_WIDE)
      return order_bytes (word[byte / 4], format) >> ((byte % 4 + offset) * 8 + format.shift) &
          cf_format_max_value (&format);
    else if constexpr (Step == 3)
      return __byte_perm (word[byte / 4], word[(byte + 2) / 4], byte % 4 + offset) & 0xff;
    else
      return __byte_perm (word[byte / 4], 0, 0x4440 + byte % 4 + offset);
  }

  __device__ __forceinline__ void set (const CfFormat &format, int i, int component, int value)
  {
    uint32_t *word = runs[component % Planes].word;
    int byte = i * PIXEL_BYTES, offset = Step == 1 ? 0 : format.component[component].offset;
    int first = byte / 4, last = (byte + PIXEL_BYTES - 1) / 4;

    if constexpr (IS_WIDE)
      value = order_bytes (value << format.shift, format);
    if (first == last || byte % 4 + offset < 4)
      insert (word[first], byte % 4 + offset, value);
    else
      insert (word[last], byte % 4 + offset - 4, value);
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

  static __device__ __forceinline__ uint32_t order_bytes (uint32_t word, const CfFormat &format)
  {
    return Step == 1 ? __byte_perm (word, 0, format.big_endian ? 0x2301 : 0x3210) : word;
  }

  static __device__ __forceinline__ void insert (uint32_t &word, int byte, int value)
  {
    word = __byte_perm (word, value, 0x3210 + ((4 - byte) * (IS_WIDE ? 0x11 : 1) << byte * 4));
  }
};

/* Calls @visit with a value of the type for the luma of @format, or for its red, green and blue. */
template <typename Visitor>
static gboolean
cf_with_pixels (const CfFormat &format, Visitor visit)
{
  if (format.sample_bytes == 2)
    return format.model == CF_MODEL_RGB ? visit (CfPixels<uint16_t, 4> ())
                                        : visit (CfPixels<uint16_t, 1> ());
  switch (format.component[0].step) {
    case 1:
      return format.model == CF_MODEL_RGB ? visit (CfPixels<uint8_t, 1, 3> ())
                                          : visit (CfPixels<uint8_t, 1> ());
    case 2:
      return visit (CfPixels<uint8_t, 2> ());
    case 3:
      return visit (CfPixels<uint8_t, 3> ());
    default:
      return visit (CfPixels<uint8_t, 4> ());
  }
}
