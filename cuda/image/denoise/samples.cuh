/* A thread's piece of a row, for the denoiser's kernel. It stays packed until a sample is asked
 * for. */
#pragma once

#include "image/denoise/channels.h"
#include "image/tile.cuh"

#include <cuda_pipeline_primitives.h>

/* Starts to copy an aligned run to shared memory. It holds no register while it is on its way. */
template <typename Run>
static __device__ __forceinline__ void
cf_run_fetch (Run &to, const void *from)
{
#pragma unroll
  for (int i = 0; i < Run::BYTES / Run::VECTOR; i++)
    __pipeline_memcpy_async (&to.vector[i], (const typename Run::Vector *) from + i, Run::VECTOR);
}

/* The samples of Channels channels, which are Step samples apart in each of Planes planes. Channels
 * come in the order of their bytes: red and blue may change places, which only negates Co.
 * A Plain run is whole, and lies where vectors can reach it, which takes far less code. */
template <typename Sample, int Channels, int Step, int Planes = 1, bool Plain = false>
struct CfChannelRun {
  static constexpr int CHANNELS = Channels, WIDTH = Channels == 1 ? 8 : 4;
  static constexpr bool IS_RGB = Channels == 3, IS_WIDE = sizeof (Sample) == 2, IS_PLAIN = Plain;
  /* Packed 4:2:2 has another thread's bytes between ours. */
  static constexpr bool SHARES_WORDS = !IS_RGB && Step > Channels;
  using Run = CfRun<Sample, WIDTH * Step, Plain>;

  /* Where the run lies in a frame's rows, and how its words are put in order. */
  struct Place {
    int plane, bytes_before, columns;
    uint32_t mask, to_order, from_order, value_bits;
    int lead;

    /* Beyond the last column, it takes the last run that has any. */
    __device__ __forceinline__ Place (const CfFormat &format, int channel, int x, int width)
    {
      int start = min (x, (width - 1) / WIDTH * WIDTH);

      plane = IS_RGB ? 0 : format.component[channel].plane;
      bytes_before = start * Step * (int) sizeof (Sample);
      columns = width - x;
      mask = Run::mask (min (width - start, WIDTH) * Step);
      lead = IS_RGB ? min (format.component[0].offset, format.component[2].offset)
                    : format.component[channel].offset;
      to_order = from_order = format.big_endian ? 0x2301 : 0x3210;
      if (Step > Channels && lead) {
        to_order = IS_WIDE ? 0x5432 : 0x0321;
        from_order = IS_WIDE ? 0x1076 : 0x2103;
      }
      value_bits = (cf_format_max_value (&format) << format.shift) * 0x10001u;
    }
  };

  Run runs[Planes];

  __device__ __forceinline__ void load (const CfFrame &frame, const Place &place, int y)
  {
#pragma unroll
    for (int p = 0; p < Planes; p++)
      runs[p].load (address (frame, place, p, y), place.mask);
  }

  /* The same for a run in shared memory, which has arrived once the pipeline has been awaited. */
  __device__ __forceinline__ void fetch (const CfFrame &frame, const Place &place, int y)
  {
#pragma unroll
    for (int p = 0; p < Planes; p++) {
      const uint8_t *from = address (frame, place, p, y);

      if (Plain || (place.mask == Run::ALL && (uintptr_t) from % Run::VECTOR == 0))
        cf_run_fetch (runs[p], from);
      else
        runs[p].load (from, place.mask);
    }
  }

  /* Comes before get(). */
  __device__ __forceinline__ void prepare (const CfFormat &format, const Place &place)
  {
    order (place.to_order);
    if constexpr (IS_WIDE && !IS_RGB) {
#pragma unroll
      for (int i = 0; i < Run::BYTES / 4; i++)
        runs[0].word[i] = (runs[0].word[i] & place.value_bits)
            << (16 - format.depth - format.shift);
    }
    if (!Plain && place.columns < WIDTH)
      repeat_last_column (place);
  }

  /* With CF_INTEGER_BIAS added. */
  __device__ __forceinline__ float get (int channel, int i) const
  {
    if constexpr (IS_RGB) {
      float value = cf_channel_from_rgb (channel, component (0, i) - CF_INTEGER_BIAS,
          component (1, i) - CF_INTEGER_BIAS, component (2, i) - CF_INTEGER_BIAS);

      return (IS_WIDE ? cf_min (value, CF_CHANNEL_MAX) : value) + CF_INTEGER_BIAS;
    } else {
      return component (channel, i);
    }
  }

  /* Rounds and clips @values, and writes them with the alpha of @src. */
  static __device__ __forceinline__ void store (const CfFrame &src, const CfFrame &dst,
      const Place &place, int y, const float (&values)[Channels][WIDTH])
  {
    float max = IS_WIDE ? (float) cf_format_max_value (&dst.format) : 255.0f;
    float scale = 1 / (IS_WIDE ? max * cf_channel_unit (&dst.format) : 255 * CF_CHANNEL_LEVEL);
    CfChannelRun run = {};

    if constexpr (IS_RGB && Step == 4) {
      run.load (src, place, y);
      run.order (place.to_order);
    }
#pragma unroll
    for (int n = 0; n < WIDTH * Channels; n++) {
      int i = n / Channels, c = n % Channels;
      float value = values[c][i];

      if constexpr (IS_RGB)
        value = cf_channel_to_rgb (c, values[0][i], values[1][i], values[2][i], CF_CHANNEL_MIDDLE);
      run.insert (c, i, __float_as_uint (fmaf (__saturatef (value * scale), max, CF_INTEGER_BIAS)));
    }
    if constexpr (IS_WIDE && !IS_RGB) {
#pragma unroll
      for (int i = 0; i < Run::BYTES / 4; i++)
        run.runs[0].word[i] <<= dst.format.shift;
    }
    run.order (place.from_order);
#pragma unroll
    for (int p = 0; p < Planes; p++) {
      if (Plain || place.columns > 0)
        run.runs[p].store (address (dst, place, p, y),
            SHARES_WORDS ? place.mask & 0x5555u << place.lead : place.mask);
    }
  }

private:
  static __device__ __forceinline__ uint8_t *address (
      const CfFrame &frame, const Place &place, int p, int y)
  {
    const CfPlane &plane = frame.plane[place.plane + p];

    return plane.data + y * plane.stride + place.bytes_before;
  }

  static __device__ __forceinline__ constexpr int byte_of (int c, int i)
  {
    return (i * Step + (Planes > 1 ? 0 : SHARES_WORDS ? 2 * c : c)) * (int) sizeof (Sample);
  }

  __device__ __forceinline__ void order (uint32_t selector)
  {
    uint32_t *word = runs[0].word;

    if constexpr (IS_WIDE && IS_RGB) {
#pragma unroll
      for (int i = 0; i < 2 * WIDTH; i += 2) {
        uint32_t low = word[i], high = word[i + 1];

        word[i] = __byte_perm (low, high, selector);
        word[i + 1] = __byte_perm (high, low, selector);
      }
    } else if constexpr (Step > Channels || (IS_WIDE && Step == 1)) {
      runs[0].shuffle (selector);
    }
  }

  __device__ __forceinline__ float component (int c, int i) const
  {
    int byte = byte_of (c, i);

    return __uint_as_float (__byte_perm (runs[c % Planes].word[byte / 4], CF_INTEGER_BIAS_BITS,
        IS_WIDE ? 0x7410 + byte % 4 * 0x11 : 0x7404 + byte % 4 * 0x10));
  }

  __device__ __forceinline__ void insert (int c, int i, uint32_t bits)
  {
    int byte = byte_of (c, i);
    uint32_t &word = runs[c % Planes].word[byte / 4];

    word =
        __byte_perm (word, bits, 0x3210 + ((4 - byte % 4) * (IS_WIDE ? 0x11 : 1) << byte % 4 * 4));
  }

  __device__ __forceinline__ void repeat_last_column (const Place &place)
  {
    int last = (place.columns - 1) & (WIDTH - 1);

#pragma unroll
    for (int c = 0; c < Channels; c++) {
      uint32_t bits = 0;

#pragma unroll
      for (int i = 0; i < WIDTH; i++)
        bits |= __float_as_uint (component (c, i)) >> (IS_WIDE ? 0 : 8) & (i == last ? ~0u : 0);
#pragma unroll
      for (int i = 0; i < WIDTH; i++) {
        if (i >= place.columns)
          insert (c, i, bits);
      }
    }
  }
};

/* Whether every run of a frame of 8-bit YUV or gray is plain. */
static inline bool
cf_has_plain_runs (const CfFrame &frame)
{
  uintptr_t bits = cf_channel_width (&frame, 0) | cf_channel_width (&frame, 1);

  for (int p = 0; p < frame.format.n_planes; p++)
    bits |= (uintptr_t) frame.plane[p].data | frame.plane[p].stride;
  return bits % 8 == 0;
}

/* Calls @visit with values of the types for the luma and the chroma of two frames. RGB has one. */
template <typename Visitor>
static gboolean
cf_with_channel_runs (const CfFrame &src, const CfFrame &dst, Visitor visit)
{

  const CfFormat &format = src.format;
  auto visit_one = [&] (auto run) { return visit (run, run); };
  bool wide = format.sample_bytes == 2, plain = cf_has_plain_runs (src) && cf_has_plain_runs (dst);

  if (format.model == CF_MODEL_RGB && format.n_planes == 3)
    return visit_one (CfChannelRun<uint8_t, 3, 1, 3> ());
  if (format.model == CF_MODEL_RGB && wide)
    return visit_one (CfChannelRun<uint16_t, 3, 4> ());
  if (format.model == CF_MODEL_RGB)
    return format.n_components == 4 ? visit_one (CfChannelRun<uint8_t, 3, 4> ())
                                    : visit_one (CfChannelRun<uint8_t, 3, 3> ());
  if (format.model == CF_MODEL_YUV && format.n_planes == 1)
    return visit (CfChannelRun<uint8_t, 1, 2> (), CfChannelRun<uint8_t, 2, 4> ());
  if (wide)
    return format.n_planes == 2
        ? visit (CfChannelRun<uint16_t, 1, 1> (), CfChannelRun<uint16_t, 2, 2> ())
        : visit_one (CfChannelRun<uint16_t, 1, 1> ());
  if (format.n_planes == 2)
    return plain
        ? visit (CfChannelRun<uint8_t, 1, 1, 1, true> (), CfChannelRun<uint8_t, 2, 2, 1, true> ())
        : visit (CfChannelRun<uint8_t, 1, 1> (), CfChannelRun<uint8_t, 2, 2> ());
  return plain ? visit_one (CfChannelRun<uint8_t, 1, 1, 1, true> ())
               : visit_one (CfChannelRun<uint8_t, 1, 1> ());
}
