/* The GPU's way through any format: each thread unpacks a tile of pixels to floats, with vector
 * loads where the address allows. strip.h is the same for the CPU. */
#pragma once

#include "image/frame.h"
#include "runtime/launch.cuh"

#include <type_traits>

constexpr int CF_TILE_WIDTH = 8;

/* Floats from 2^23 on hold a small integer in their low bits, so conversion is a byte shuffle
 * and an addition. The GPU's conversion instructions run at an eighth of that rate. */
constexpr float CF_INTEGER_BIAS = 8388608.0f;
constexpr uint32_t CF_INTEGER_BIAS_BITS = 0x4b000000;

/* Consecutive samples of one row, in registers. Bit i of a mask says that byte i exists.
 * An Aligned run is whole, and lies where vectors can reach it. */
template <typename Sample, int Count, bool Aligned = false>
struct CfRun {
  static constexpr int BYTES = Count * sizeof (Sample);
  static constexpr int VECTOR = BYTES % 16 == 0 ? 16 : BYTES % 8 == 0 ? 8 : 4;
  static constexpr uint32_t ALL = 0xffffffffu >> (32 - BYTES);
  using Vector =
      std::conditional_t<VECTOR == 16, uint4, std::conditional_t<VECTOR == 8, uint2, uint32_t>>;

  union {
    uint32_t word[BYTES / 4];
    Vector vector[BYTES / VECTOR];
  };

  static __device__ __forceinline__ uint32_t mask (int samples)
  {
    return 0xffffffffu >> (32 - samples * sizeof (Sample));
  }

  __device__ __forceinline__ void load (const uint8_t *from, uint32_t mask)
  {
    if (Aligned || (mask == ALL && (uintptr_t) from % VECTOR == 0)) {
#pragma unroll
      for (int i = 0; i < BYTES / VECTOR; i++)
        vector[i] = ((const Vector *) from)[i];
    } else {
#pragma unroll
      for (int i = 0; i < BYTES; i++)
        word[i / 4] = (i % 4 ? word[i / 4] : 0) | (mask >> i & 1 ? from[i] << i % 4 * 8 : 0);
    }
  }

  __device__ __forceinline__ void store (uint8_t *to, uint32_t mask) const
  {
    if (Aligned || (mask == ALL && (uintptr_t) to % VECTOR == 0)) {
#pragma unroll
      for (int i = 0; i < BYTES / VECTOR; i++)
        ((Vector *) to)[i] = vector[i];
    } else {
#pragma unroll
      for (int i = 0; i < BYTES; i++) {
        if (mask >> i & 1)
          to[i] = word[i / 4] >> i % 4 * 8;
      }
    }
  }

  __device__ __forceinline__ void shuffle (uint32_t selector)
  {
#pragma unroll
    for (int i = 0; i < BYTES / 4; i++)
      word[i] = __byte_perm (word[i], 0, selector);
  }

  __device__ __forceinline__ float get (int i, const CfFormat &format) const
  {
    uint32_t bits;

    if constexpr (sizeof (Sample) == 1)
      bits = __byte_perm (word[i / 4], CF_INTEGER_BIAS_BITS, 0x7440 + i % 4);
    else
      bits = (word[i / 2] >> (i % 2 * 16 + format.shift) & cf_format_max_value (&format)) |
          CF_INTEGER_BIAS_BITS;
    return __uint_as_float (bits) - CF_INTEGER_BIAS;
  }

  /* Rounds, and clips to what a sample can hold. A product saturates to 0..1 for free, while
   * minimum and maximum run at half rate. */
  __device__ __forceinline__ void set (int i, float value, const CfFormat &format, bool is_clipped)
  {
    float max = sizeof (Sample) == 1 ? 255.0f : (float) cf_format_max_value (&format);
    float scale = sizeof (Sample) == 1 ? 1 / 255.0f : cf_divide (1, max);
    uint32_t bits =
        __float_as_uint (is_clipped ? value + CF_INTEGER_BIAS
                                    : fmaf (__saturatef (value * scale), max, CF_INTEGER_BIAS));

    if constexpr (sizeof (Sample) == 1)
      word[i / 4] = __byte_perm (word[i / 4], bits, 0x3210 + ((4 - i % 4) << i % 4 * 4));
    else
      word[i / 2] = __byte_perm (word[i / 2], bits << format.shift, i % 2 ? 0x5410 : 0x3254);
  }
};

/* The pixels that share one row of chroma, as sample values. Where the frame ends within the
 * tile, `first` repeats its last row or column. */
template <CfModel Model, typename Sample, int Planes, int Components, int XShift, int YShift,
    bool IsAligned = false>
struct CfTile {
  /* Far less code, for whole tiles of a frame that passes is_aligned(). */
  using Aligned = CfTile<Model, Sample, Planes, Components, XShift, YShift, true>;

  static constexpr CfModel MODEL = Model;
  static constexpr int SAMPLE_BYTES = sizeof (Sample), COMPONENTS = Components;
  static constexpr int PLANES = Planes, X_SHIFT = XShift, Y_SHIFT = YShift;
  static constexpr int WIDTH = CF_TILE_WIDTH, HEIGHT = 1 << YShift, CHROMA_WIDTH = WIDTH >> XShift;

  int x, y, columns, rows;
  float first[HEIGHT][WIDTH];                      /* Y or R */
  float second[CHROMA_WIDTH], third[CHROMA_WIDTH]; /* U and V, or G and B; 0 for gray */
  float fourth[WIDTH];                             /* alpha or padding */
  bool is_clipped = false; /* all values fit a sample, so that storing need not clip them */

  /* One thread for each tile of an area that starts on a tile. */
  static CfLaunch cover (int width, int height, int warps = 8)
  {
    dim3 block (32, warps);

    return { dim3 (cf_divide_up (width, WIDTH * block.x), cf_divide_up (height, HEIGHT * block.y)),
      block };
  }

  static bool holds (const CfFormat &format)
  {
    return format.model == Model && format.sample_bytes == sizeof (Sample) &&
        format.n_planes == Planes && format.n_components == Components &&
        format.x_shift == XShift && format.y_shift == YShift;
  }

  static bool is_aligned (const CfFrame &frame)
  {
    for (int p = 0; p < Planes; p++) {
      int vector = p ? ChromaRun::VECTOR : PACKED ? PackedRun::VECTOR : LumaRun::VECTOR;

      if (((uintptr_t) frame.plane[p].data | frame.plane[p].stride) % vector)
        return false;
    }
    return true;
  }

  /* Takes this thread's tile in a launch from cover(); false if it is outside the frame. */
  __device__ __forceinline__ bool claim (const CfFrame &frame, int left = 0, int top = 0)
  {
    return place (frame, left + (int) (blockIdx.x * blockDim.x + threadIdx.x) * WIDTH,
        top + (int) (blockIdx.y * blockDim.y + threadIdx.y) * HEIGHT);
  }

  __device__ __forceinline__ bool place (const CfFrame &frame, int left, int top)
  {
    x = left;
    y = top;
    columns = min (WIDTH, frame.width - x);
    rows = min (HEIGHT, frame.height - y);
    return columns > (IsAligned ? WIDTH - 1 : 0) && rows > 0;
  }

  __device__ __forceinline__ void load (const CfFrame &frame)
  {
    if constexpr (PACKED && sizeof (Sample) == 2)
      load_wide_pixels (frame);
    else if constexpr (PACKED)
      load_packed (frame);
    else
      load_planes (frame);

    if (!IsAligned && columns < WIDTH) {
#pragma unroll
      for (auto &row : first) {
#pragma unroll
        for (int i = 1; i < WIDTH; i++)
          row[i] = i < columns ? row[i] : row[i - 1];
      }
    }
  }

  __device__ __forceinline__ void store (const CfFrame &frame) const
  {
    if constexpr (PACKED && sizeof (Sample) == 2) {
      store_wide_pixels (frame);
    } else if constexpr (PACKED) {
      store_packed (frame);
    } else {
      store_luma (frame);
      store_chroma (frame);
    }
  }

  /* The two halves of store(), for a format that is not packed. */
  __device__ __forceinline__ void store_luma (const CfFrame &frame) const
  {
#pragma unroll
    for (int r = 0; r < HEIGHT; r++) {
      LumaRun luma = {};

#pragma unroll
      for (int i = 0; i < WIDTH; i++)
        luma.set (i, first[r][i], frame.format, is_clipped);
      order_bytes (luma, frame.format);
      if (r < rows)
        luma.store (at (frame.plane[0], y + r, LumaRun::BYTES), LumaRun::mask (columns));
    }
  }

  __device__ __forceinline__ void store_chroma (const CfFrame &frame) const
  {
    const CfFormat &format = frame.format;
    ChromaRun chroma[2] = {};

#pragma unroll
    for (int i = 0; i < CHROMA_WIDTH; i++) {
      chroma[0].set (Planes == 2 ? 2 * i : i, second[i], format, is_clipped);
      chroma[Planes == 2 ? 0 : 1].set (Planes == 2 ? 2 * i + 1 : i, third[i], format, is_clipped);
    }
    order_chroma (chroma[0], format);
#pragma unroll
    for (int p = 1; p < Planes; p++)
      chroma[p - 1].store (at (frame.plane[p], y >> YShift, ChromaRun::BYTES), chroma_mask ());
  }

private:
  static constexpr bool PACKED = Planes == 1 && Components > 1;
  static constexpr int PIXEL_BYTES = XShift ? 2 : Components;
  using PackedRun = CfRun<uint8_t, WIDTH * PIXEL_BYTES, IsAligned>;
  using WidePair = CfRun<uint16_t, 8, IsAligned>;
  using LumaRun = CfRun<Sample, WIDTH, IsAligned>;
  using ChromaRun = CfRun<Sample, CHROMA_WIDTH *(Planes == 2 ? 2 : 1), IsAligned>;

  __device__ __forceinline__ uint8_t *at (const CfPlane &plane, int row, int tile_bytes) const
  {
    return plane.data + row * plane.stride + (unsigned) x / WIDTH * tile_bytes;
  }

  /* Where the bytes of a word lie, in the order R, G, B, A or Y, U, Y, V. */
  static __device__ __forceinline__ int word_offset (const CfFormat &format, int i)
  {
    if (XShift)
      return i == 2 ? format.component[0].offset + 2 : format.component[i == 3 ? 2 : i].offset;
    return format.component[i].offset;
  }

  __device__ __forceinline__ uint32_t packed_mask (const CfFormat &format) const
  {
    /* After an odd width, the last pair has its chroma, and padding for a second luma. */
    if (XShift && columns % 2)
      return PackedRun::mask (columns * 2 + 2) &
          ~(1u << (columns * 2 + format.component[0].offset));
    return PackedRun::mask (columns * PIXEL_BYTES);
  }

  __device__ __forceinline__ uint32_t chroma_mask () const
  {
    return ChromaRun::mask (cf_shift_up (columns, XShift) * (Planes == 2 ? 2 : 1));
  }

  __device__ __forceinline__ void load_packed (const CfFrame &frame)
  {
    const CfFormat &format = frame.format;
    bool reversed = PIXEL_BYTES == 3 && format.component[0].offset > 0;
    PackedRun run;

    run.load (at (frame.plane[0], y, PackedRun::BYTES), packed_mask (format));
    if constexpr (PIXEL_BYTES != 3)
      run.shuffle (word_offset (format, 0) | word_offset (format, 1) << 4 |
          word_offset (format, 2) << 8 | word_offset (format, 3) << 12);
#pragma unroll
    for (int i = 0; i < WIDTH; i++) {
      first[0][i] = run.get (i * PIXEL_BYTES, format);
      if constexpr (XShift) {
        (i % 2 ? third : second)[i / 2] = run.get (i * 2 + 1, format);
      } else {
        float last = run.get (i * PIXEL_BYTES + 2, format);

        second[i] = run.get (i * PIXEL_BYTES + 1, format);
        third[i] = reversed ? first[0][i] : last;
        first[0][i] = reversed ? last : first[0][i];
      }
      if constexpr (Components == 4)
        fourth[i] = run.get (i * 4 + 3, format);
    }
  }

  __device__ __forceinline__ void store_packed (const CfFrame &frame) const
  {
    const CfFormat &format = frame.format;
    bool reversed = PIXEL_BYTES == 3 && format.component[0].offset > 0;
    PackedRun run = {};

#pragma unroll
    for (int i = 0; i < WIDTH; i++) {
      if constexpr (XShift) {
        run.set (i * 2, first[0][i], format, is_clipped);
        run.set (i * 2 + 1, (i % 2 ? third : second)[i / 2], format, is_clipped);
      } else {
        run.set (i * PIXEL_BYTES, reversed ? third[i] : first[0][i], format, is_clipped);
        run.set (i * PIXEL_BYTES + 1, second[i], format, is_clipped);
        run.set (i * PIXEL_BYTES + 2, reversed ? first[0][i] : third[i], format, is_clipped);
      }
      if constexpr (Components == 4)
        run.set (i * 4 + 3, fourth[i], format, is_clipped);
    }
    if constexpr (PIXEL_BYTES != 3)
      run.shuffle (1 << word_offset (format, 1) * 4 | 2 << word_offset (format, 2) * 4 |
          3 << word_offset (format, 3) * 4);
    run.store (at (frame.plane[0], y, PackedRun::BYTES), packed_mask (format));
  }

  /* Turns two 64-bit pixels from ARGB to RGBA, or back, if their alpha comes first. */
  static __device__ __forceinline__ void order_wide_pixels (
      WidePair &pair, const CfFormat &format, bool back)
  {
    uint32_t low = !format.component[0].offset ? 0x3210 : back ? 0x1076 : 0x5432;

#pragma unroll
    for (int i = 0; i < 4; i += 2) {
      uint32_t a = pair.word[i], b = pair.word[i + 1];

      pair.word[i] = __byte_perm (a, b, low);
      pair.word[i + 1] = __byte_perm (b, a, low);
    }
  }

  __device__ __forceinline__ uint32_t wide_pair_mask (int i) const
  {
    return i + 1 < columns ? WidePair::ALL : i < columns ? WidePair::mask (4) : 0;
  }

  __device__ __forceinline__ void load_wide_pixels (const CfFrame &frame)
  {
    WidePair pairs[WIDTH / 2];

#pragma unroll
    for (int i = 0; i < WIDTH; i += 2)
      pairs[i / 2].load (at (frame.plane[0], y, WIDTH * 8) + i * 8, wide_pair_mask (i));
#pragma unroll
    for (int i = 0; i < WIDTH; i++) {
      if (i % 2 == 0)
        order_wide_pixels (pairs[i / 2], frame.format, false);
      first[0][i] = pairs[i / 2].get (i % 2 * 4, frame.format);
      second[i] = pairs[i / 2].get (i % 2 * 4 + 1, frame.format);
      third[i] = pairs[i / 2].get (i % 2 * 4 + 2, frame.format);
      fourth[i] = pairs[i / 2].get (i % 2 * 4 + 3, frame.format);
    }
  }

  __device__ __forceinline__ void store_wide_pixels (const CfFrame &frame) const
  {
#pragma unroll
    for (int i = 0; i < WIDTH; i += 2) {
      WidePair pair = {};

#pragma unroll
      for (int j = 0; j < 2; j++) {
        pair.set (j * 4, first[0][i + j], frame.format, is_clipped);
        pair.set (j * 4 + 1, second[i + j], frame.format, is_clipped);
        pair.set (j * 4 + 2, third[i + j], frame.format, is_clipped);
        pair.set (j * 4 + 3, fourth[i + j], frame.format, is_clipped);
      }
      order_wide_pixels (pair, frame.format, true);
      pair.store (at (frame.plane[0], y, WIDTH * 8) + i * 8, wide_pair_mask (i));
    }
  }

  /* Swaps the bytes of big-endian gray, in either direction. */
  static __device__ __forceinline__ void order_bytes (LumaRun &run, const CfFormat &format)
  {
    if constexpr (Model == CF_MODEL_GRAY && sizeof (Sample) == 2)
      run.shuffle (format.big_endian ? 0x2301 : 0x3210);
  }

  /* Swaps the chroma of NV21, in either direction. */
  static __device__ __forceinline__ void order_chroma (ChromaRun &run, const CfFormat &format)
  {
    if constexpr (Planes == 2 && sizeof (Sample) == 1)
      run.shuffle (format.component[1].offset ? 0x2301 : 0x3210);
  }

  __device__ __forceinline__ void load_planes (const CfFrame &frame)
  {
    const CfFormat &format = frame.format;
    LumaRun luma[HEIGHT];
    ChromaRun chroma[2] = {};

#pragma unroll
    for (int r = 0; r < HEIGHT; r++)
      luma[r].load (
          at (frame.plane[0], y + min (r, rows - 1), LumaRun::BYTES), LumaRun::mask (columns));
#pragma unroll
    for (int p = 1; p < Planes; p++)
      chroma[p - 1].load (at (frame.plane[p], y >> YShift, ChromaRun::BYTES), chroma_mask ());
    order_bytes (luma[0], format);
    order_chroma (chroma[0], format);

#pragma unroll
    for (int i = 0; i < HEIGHT * WIDTH; i++)
      first[i / WIDTH][i % WIDTH] = luma[i / WIDTH].get (i % WIDTH, format);
#pragma unroll
    for (int i = 0; i < CHROMA_WIDTH; i++) {
      second[i] = chroma[0].get (Planes == 2 ? 2 * i : i, format);
      third[i] = Planes == 2 ? chroma[0].get (2 * i + 1, format) : chroma[1].get (i, format);
    }
  }
};

/* Calls @visit with a value of the tile type for @format. */
template <typename Visitor>
static gboolean
cf_with_tile (const CfFormat &format, Visitor visit)
{
  bool wide = format.sample_bytes == 2;

  if (format.model == CF_MODEL_GRAY)
    return wide ? visit (CfTile<CF_MODEL_GRAY, uint16_t, 1, 1, 0, 0> ())
                : visit (CfTile<CF_MODEL_GRAY, uint8_t, 1, 1, 0, 0> ());
  if (format.model == CF_MODEL_RGB && format.n_planes == 3)
    return visit (CfTile<CF_MODEL_RGB, uint8_t, 3, 3, 0, 0> ());
  if (format.model == CF_MODEL_RGB && wide)
    return visit (CfTile<CF_MODEL_RGB, uint16_t, 1, 4, 0, 0> ());
  if (format.model == CF_MODEL_RGB)
    return format.n_components == 4 ? visit (CfTile<CF_MODEL_RGB, uint8_t, 1, 4, 0, 0> ())
                                    : visit (CfTile<CF_MODEL_RGB, uint8_t, 1, 3, 0, 0> ());
  if (format.n_planes == 1)
    return visit (CfTile<CF_MODEL_YUV, uint8_t, 1, 3, 1, 0> ());
  if (format.n_planes == 2 && !format.y_shift)
    return visit (CfTile<CF_MODEL_YUV, uint8_t, 2, 3, 1, 0> ());
  if (format.n_planes == 2)
    return wide ? visit (CfTile<CF_MODEL_YUV, uint16_t, 2, 3, 1, 1> ())
                : visit (CfTile<CF_MODEL_YUV, uint8_t, 2, 3, 1, 1> ());
  if (format.y_shift)
    return wide ? visit (CfTile<CF_MODEL_YUV, uint16_t, 3, 3, 1, 1> ())
                : visit (CfTile<CF_MODEL_YUV, uint8_t, 3, 3, 1, 1> ());
  if (format.x_shift)
    return wide ? visit (CfTile<CF_MODEL_YUV, uint16_t, 3, 3, 1, 0> ())
                : visit (CfTile<CF_MODEL_YUV, uint8_t, 3, 3, 1, 0> ());
  return wide ? visit (CfTile<CF_MODEL_YUV, uint16_t, 3, 3, 0, 0> ())
              : visit (CfTile<CF_MODEL_YUV, uint8_t, 3, 3, 0, 0> ());
}
