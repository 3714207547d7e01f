/* Any conversion on the GPU, a sample at a time. Formats are data, so one kernel serves all. */
#include "image/convert/pass.h"
#include "runtime/launch.cuh"

constexpr int WIDTH = 64, HEIGHT = 16, THREADS = 256;

/* One component of a frame. */
struct Samples {
  uint8_t *data;
  ptrdiff_t stride;
  int step, last_x, last_y;
};

struct Access {
  Samples src[4], dst[4];
};

static Samples
find_samples (const CfFrame &frame, int c)
{
  const CfComponent &component = frame.format.component[c];
  bool is_chroma = c == 1 || c == 2;

  return { cf_frame_address (&frame, c, 0, 0), frame.plane[component.plane].stride, component.step,
    cf_shift_up (frame.width, is_chroma ? frame.format.x_shift : 0) - 1,
    (is_chroma ? cf_frame_chroma_rows (&frame) : frame.height) - 1 };
}

template <typename Sample>
struct Converter {
  const CfConvertPass &pass;
  const Access &access;

  __device__ __forceinline__ float get (int c, int x, int y) const
  {
    const Samples &from = access.src[c];
    const CfFormat &format = pass.src.format;
    int bits = __ldg ((const Sample *) (from.data + y * from.stride + x * from.step));

    if constexpr (sizeof (Sample) == 2)
      bits = (c ? bits : cf_format_order_bytes (&format, bits)) >> format.shift &
          cf_format_max_value (&format);
    return (float) bits;
  }

  __device__ __forceinline__ void put (int c, int x, int y, float value) const
  {
    const Samples &to = access.dst[c];
    const CfFormat &format = pass.dst.format;
    uint8_t *address = to.data + y * to.stride + x * to.step;

    if (c < 3 && pass.dithers)
      value += cf_dither (x, y);

    int bits = (int) min (__float2uint_rn (value), cf_format_max_value (&format));
    if (format.sample_bytes == 1)
      *address = bits;
    else
      *(uint16_t *) address = cf_format_order_bytes (&format, bits << format.shift);
  }

  /* The source's chroma at a sample of the siting @to, with Taps taps each way. */
  template <int Taps>
  __device__ __forceinline__ CfRgb gather_chroma (CfSiting to, int x, int y) const
  {
    CfChromaTaps across = cf_chroma_taps (pass.src_chroma.x, to.x, x);
    CfChromaTaps down = cf_chroma_taps (pass.src_chroma.y, to.y, y);
    CfRgb sum = {};

#pragma unroll
    for (int i = 0; i < Taps * Taps; i++) {
      int column = min (max (across.first + i % Taps, 0), access.src[1].last_x);
      int row = min (max (down.first + i / Taps, 0), access.src[1].last_y);
      float weight = across.weight[i % Taps] * down.weight[i / Taps];

      sum.g += weight * get (1, column, row);
      sum.b += weight * get (2, column, row);
    }
    return sum;
  }

  __device__ __forceinline__ CfRgb pixel (int x, int y) const
  {
    float first = get (0, x, y);
    CfRgb value = {};

    if (pass.src.format.model != CF_MODEL_GRAY && !pass.src.format.x_shift)
      value = { 0, get (1, x, y), get (2, x, y) };
    else if (pass.src.format.x_shift && !pass.luma_is_direct)
      value = gather_chroma<2> ({}, x, y);
    value.r = first;
    value = cf_matrix_apply (&pass.matrix, value);
    if (pass.map.needed)
      value = cf_matrix_apply (&pass.after_map, cf_color_map_apply (&pass.map, value));
    return value;
  }
};

/* A block converts its pixels, and with them a ring of others if it is to average their chroma. */
template <typename Sample>
static __global__ void
__launch_bounds__ (THREADS) convert (
    const __grid_constant__ CfConvertPass pass, const __grid_constant__ Access access, int start)
{
  __shared__ float3 weighted[HEIGHT + 2][WIDTH + 2];
  const CfFormat &to = pass.dst.format;
  const Converter<Sample> converter = { pass, access };
  int left = start + (int) blockIdx.x * WIDTH, top = (int) blockIdx.y * HEIGHT;
  bool averages = to.x_shift && !pass.chroma_is_direct;

#pragma unroll 1
  for (int i = (int) threadIdx.x; i < (averages ? (WIDTH + 2) * (HEIGHT + 2) : WIDTH * HEIGHT);
       i += THREADS) {
    int column = averages ? i % (WIDTH + 2) - 1 : i % WIDTH;
    int row = averages ? i / (WIDTH + 2) - 1 : i / WIDTH;
    int x = min (max (left + column, 0), pass.src.width - 1);
    int y = min (max (top + row, 0), pass.src.height - 1);
    float alpha = pass.src.format.has_alpha ? converter.get (3, x, y) : 1;
    CfRgb value = converter.pixel (x, y);

    if (averages) {
      float weight = cf_alpha_weight (alpha);

      weighted[row + 1][column + 1] = { weight, value.g * weight, value.b * weight };
    }
    if (x != left + column || y != top + row || (unsigned) column >= WIDTH ||
        (unsigned) row >= HEIGHT)
      continue;
    converter.put (0, x, y, value.r);
    if (to.n_components > 1 && !to.x_shift) {
      converter.put (1, x, y, value.g);
      converter.put (2, x, y, value.b);
    }
    if (to.n_components == 4)
      converter.put (
          3, x, y, to.has_alpha && pass.src.format.has_alpha ? alpha * pass.alpha_scale : 65535);
  }
  if (!to.x_shift)
    return;
  __syncthreads ();

#pragma unroll 1
  for (int i = (int) threadIdx.x; i < WIDTH / 2 * HEIGHT >> to.y_shift; i += THREADS) {
    int column = i % (WIDTH / 2), row = i / (WIDTH / 2);
    int x = left / 2 + column, y = (top >> to.y_shift) + row;
    CfRgb value;

    if (x > access.dst[1].last_x || y > access.dst[1].last_y)
      continue;
    if (averages) {
      CfChromaTaps across = cf_chroma_taps (cf_pixel_grid (), pass.dst_chroma.x, column);
      CfChromaTaps down = cf_chroma_taps (cf_pixel_grid (), pass.dst_chroma.y, row);
      CfRgb sum = {};

#pragma unroll
      for (int j = 0; j < 9; j++) {
        float weight = across.weight[j % 3] * down.weight[j / 3];
        float3 tap = weighted[min (down.first + j / 3, HEIGHT) + 1][across.first + j % 3 + 1];

        sum = { sum.r + weight * tap.x, sum.g + weight * tap.y, sum.b + weight * tap.z };
      }
      value = cf_rgb_scale (sum, cf_reciprocal (sum.r));
    } else {
      value = cf_matrix_apply (
          &pass.matrix, converter.template gather_chroma<3> (pass.dst_chroma, x, y));
    }
    converter.put (1, x, y, value.g);
    converter.put (2, x, y, value.b);
  }
}

gboolean
cf_convert_samples (const CfConvertPass *pass, int left, CfStream *stream, GError **error)
{
  CfLaunch shape = { dim3 (cf_divide_up (pass->src.width - left, WIDTH),
                         cf_divide_up (pass->src.height, HEIGHT)),
    THREADS };
  Access access;

  for (int c = 0; c < 4; c++) {
    access.src[c] = find_samples (pass->src, c);
    access.dst[c] = find_samples (pass->dst, c);
  }
  if (pass->src.format.sample_bytes == 2)
    return cf_launch<convert<uint16_t>> (shape, stream, error, *pass, access, left);
  return cf_launch<convert<uint8_t>> (shape, stream, error, *pass, access, left);
}
