/* A block makes a run of pixels in a few rows. Its threads first sum words of each plane down the
 * frame, into shared memory, and then each sums the samples of a column of pixels across. */
#include "image/unaligned.cuh"
#include "ops/tensor/fill.h"
#include "runtime/launch.cuh"

constexpr int THREADS = 256, MOST_PIXELS = 128, MOST_ROWS = 4;
constexpr int ROWS_PER_THREAD = MOST_ROWS * MOST_PIXELS / THREADS;
constexpr int WORD = sizeof (uint2);
/* The floats of a block, if its pixels allow. */
constexpr int WANTED_SUMS = 8192;

struct Tile {
  int pixels, rows;
  int sums; /* for each row */
};

/* The words of a plane's rows that a run needs. */
struct Window {
  int first, count;
};

static __device__ __forceinline__ void
find_windows (const CfTensorFillJob &job, int left, int right, Window windows[CF_MAX_PLANES])
{
  const CfFormat &format = job.src.format;
  int first[2], end[2];

#pragma unroll
  for (int i = 0; i < 2; i++) {
    first[i] = cf_tensor_taps (&job.x[i], left).first;
    end[i] = cf_tensor_taps (&job.x[i], right - 1).end;
  }
#pragma unroll
  for (int p = 0; p < CF_MAX_PLANES; p++) {
    unsigned from = first[p > 0] * format.component[p].step,
             to = end[p > 0] * format.component[p].step;

    /* Packed YUV has both kinds of component in its one plane. */
    if (p == 0 && format.n_planes == 1 && format.x_shift) {
      from = min (from, first[1] * format.component[1].step);
      to = max (to, end[1] * format.component[1].step);
    }
    windows[p] = { (int) (from / WORD),
      p < format.n_planes ? (int) ((to + WORD - 1) / WORD - from / WORD) : 0 };
  }
}

/* A byte set into the mantissa of this number is its float, plus this number, in one instruction.
 */
constexpr float BYTE_BIAS = 32768;

template <int Bytes>
static __device__ __forceinline__ void
add_word (const CfFormat &format, uint2 word, float weight, float *sums)
{
#pragma unroll
  for (int i = 0; i < WORD / Bytes; i++) {
    uint32_t half = i * Bytes < 4 ? word.x : word.y;

    if constexpr (Bytes == 1)
      sums[i] += weight *
          __uint_as_float (__byte_perm (half, __float_as_uint (BYTE_BIAS), 0x7404 | (i & 3) << 4));
    else
      sums[i] +=
          weight * (float) cf_tensor_sample_value (&format, (int) (half >> 16 * (i & 1) & 0xffff));
  }
}

/* Beside the bias, a longer sum would lose its last places. */
constexpr int TAPS_AT_ONCE = 6;

template <int Bytes>
static __device__ void
sum_down (const CfFrame &frame, int p, CfTaps taps, int word, float4 *to)
{
  const CfPlane &plane = frame.plane[p];
  const uint8_t *column = plane.data + word * WORD;
  int bytes = min (plane.row_bytes - word * WORD, WORD);
  bool is_whole = bytes == WORD && ((uintptr_t) plane.data | plane.stride) % WORD == 0;
  bool is_inner = word > 0 && (word + 2) * WORD <= plane.row_bytes;
  float sums[WORD / Bytes] = {}, total = 0;

  for (int y = taps.first; y < taps.end; y += TAPS_AT_ONCE) {
    uint2 words[TAPS_AT_ONCE];
    float part[WORD / Bytes] = {}, part_total = 0;

    auto load_words = [&] (auto load) {
#pragma unroll
      for (int i = 0; i < TAPS_AT_ONCE; i++)
        words[i] = load (column + (size_t) min (y + i, taps.end - 1) * (unsigned) plane.stride);
    };

    if (is_whole)
      load_words ([] (const uint8_t *address) { return __ldg ((const uint2 *) address); });
    else if (is_inner)
      load_words (cf_load_unaligned);
    else
      load_words ([=] (const uint8_t *address) { return cf_load_bytes (address, bytes); });
#pragma unroll
    for (int i = 0; i < TAPS_AT_ONCE; i++) {
      float weight = y + i < taps.end ? cf_tap_weight (&taps, y + i) : 0;

      add_word<Bytes> (frame.format, words[i], weight, part);
      part_total += weight;
    }
#pragma unroll
    for (int i = 0; i < WORD / Bytes; i++)
      sums[i] += Bytes == 1 ? fmaf (-BYTE_BIAS, part_total, part[i]) : part[i];
    total += part_total;
  }

  float scale = cf_reciprocal (total);
#pragma unroll
  for (int i = 0; i < WORD / Bytes; i += 4)
    to[i / 4] = { sums[i] * scale, sums[i + 1] * scale, sums[i + 2] * scale, sums[i + 3] * scale };
}

/* For @Count components that share their taps, each from its own place in @sums. */
template <int Count>
static __device__ __forceinline__ void
sum_across (const float *sums, const int *origins, int step, int next_row, CfTaps taps,
    float (*values)[ROWS_PER_THREAD])
{
  float total = 0;

  for (int x = taps.first; x < taps.end; x++) {
    float weight = cf_tap_weight (&taps, x);

#pragma unroll
    for (int i = 0; i < Count * ROWS_PER_THREAD; i++)
      values[i % Count][i / Count] +=
          weight * sums[origins[i % Count] + x * step + i / Count * next_row];
    total += weight;
  }

  float scale = cf_reciprocal (total);
#pragma unroll
  for (int i = 0; i < Count * ROWS_PER_THREAD; i++)
    values[i % Count][i / Count] *= scale;
}

static __device__ void
store_pixel (const CfTensorFillJob &job, int x, int y, bool is_inside, CfRgb samples)
{
  uint8_t *address = cf_tensor_address (&job.dst, 0, 0, y, x);
  ptrdiff_t channel = job.dst.stride[CF_AXIS_CHANNEL];
  CfRgb value = { job.border[0], job.border[1], job.border[2] };

  if (is_inside) {
    value = cf_matrix_apply (&job.to_rgb, samples);
    if (job.map.needed)
      value = cf_color_map_apply (&job.map, value);
    value = { cf_tensor_normalize (&job, 0, value.r), cf_tensor_normalize (&job, 1, value.g),
      cf_tensor_normalize (&job, 2, value.b) };
  }
  cf_sample_store (job.dst.type, address, value.r);
  cf_sample_store (job.dst.type, address + channel, value.g);
  cf_sample_store (job.dst.type, address + 2 * channel, value.b);
}

template <int Bytes>
static __global__ void
__launch_bounds__ (THREADS, cf_resident_blocks (THREADS, 4))
    fill_tile (const __grid_constant__ CfTensorFillJob job, Tile tile)
{
  extern __shared__ float4 shared[];
  constexpr int SAMPLES = WORD / Bytes;
  const CfFormat &format = job.src.format;
  const CfRect &picture = job.picture;
  /* These count from the picture's corner. */
  int corner_x = (int) blockIdx.x * tile.pixels - picture.x,
      corner_y = (int) blockIdx.y * tile.rows - picture.y;
  int left = max (corner_x, 0), right = min (corner_x + tile.pixels, picture.width);
  int top = max (corner_y, 0), bottom = min (corner_y + tile.rows, picture.height);
  int column = (int) threadIdx.x % MOST_PIXELS,
      row = (int) threadIdx.x / MOST_PIXELS * ROWS_PER_THREAD;
  int x = corner_x + column;
  float samples[3][ROWS_PER_THREAD] = {};

  /* The next picture of a batch may then be launched while this one is at work. */
  cf_admit_next_kernel ();
  cf_await_kernel_before ();
  if (top < bottom && left < right) {
    Window windows[CF_MAX_PLANES];

    find_windows (job, left, right, windows);

    int second = windows[0].count, third = second + windows[1].count,
        words = third + windows[2].count;
    /* Where each plane's word 0 would lie in a row of sums. */
    int origin[CF_MAX_PLANES] = { -windows[0].first, second - windows[1].first,
      third - windows[2].first };

    for (int i = (int) threadIdx.x, y = top;; i += THREADS) {
      for (; i >= words; i -= words)
        y++;
      if (y >= bottom)
        break;

      int p = (i >= second) + (i >= third);
      sum_down<Bytes> (job.src, p, cf_tensor_taps (&job.y[p > 0], y),
          i -
              (p == 0          ? origin[0]
                      : p == 1 ? origin[1]
                               : origin[2]),
          shared + ((y - corner_y) * tile.sums + i * SAMPLES) / 4);
    }
    __syncthreads ();

    if (x >= left && x < right && row < tile.rows) {
      const float *sums = (const float *) shared + row * tile.sums;
      int next_row = tile.rows > 1 ? tile.sums : 0, origins[3];

#pragma unroll
      for (int c = 0; c < 3; c++) {
        int p = format.component[c].plane;

        origins[c] = (p == 0          ? origin[0]
                             : p == 1 ? origin[1]
                                      : origin[2]) *
                SAMPLES +
            format.component[c].offset / Bytes;
      }
      sum_across<1> (sums, origins, format.component[0].step / Bytes, next_row,
          cf_tensor_taps (&job.x[0], x), samples);
      if (format.model != CF_MODEL_GRAY)
        sum_across<2> (sums, origins + 1, format.component[1].step / Bytes, next_row,
            cf_tensor_taps (&job.x[1], x), samples + 1);
    }
  }

  if (column >= tile.pixels || x + picture.x >= job.dst.shape[CF_AXIS_COLUMN])
    return;
#pragma unroll
  for (int i = 0; i < ROWS_PER_THREAD; i++) {
    int y = corner_y + row + i;

    if (row + i < tile.rows && y + picture.y < job.dst.shape[CF_AXIS_ROW])
      store_pixel (job, x + picture.x, y + picture.y,
          x >= left && x < right && y >= top && y < bottom,
          { samples[0][i], samples[1][i], samples[2][i] });
  }
}

/* No fewer than a run of @pixels needs. */
static int
count_sums (const CfTensorFillJob &job, int pixels)
{
  const CfFormat &format = job.src.format;
  int bytes[CF_MAX_PLANES] = {};

  for (int c = 0; c < cf_tensor_components (&format); c++) {
    const CfTensorAxis &axis = job.x[c > 0];
    int samples = (int) (axis.step * (float) (pixels - 1) + 2 * axis.radius) + 3;
    int &most = bytes[format.component[c].plane];

    most = MAX (most, (samples * format.component[c].step / WORD + 3) * WORD);
  }
  return (bytes[0] + bytes[1] + bytes[2]) / format.sample_bytes;
}

gboolean
cf_tensor_fill_cuda (const void *data, CfStream *stream, GError **error)
{
  const auto &job = *static_cast<const CfTensorFillJob *> (data);
  const int *size = job.dst.shape;
  Tile tile = { MOST_PIXELS, MOST_ROWS };

  while ((tile.sums = count_sums (job, tile.pixels)) * tile.rows > WANTED_SUMS && tile.pixels > 1)
    tile.pixels /= 2;
  if (tile.sums * tile.rows > WANTED_SUMS)
    tile.rows = 1;

  CfLaunch shape = { dim3 (cf_divide_up (size[CF_AXIS_COLUMN], tile.pixels),
                         cf_divide_up (size[CF_AXIS_ROW], tile.rows)),
    dim3 (THREADS), sizeof (float) * tile.sums * tile.rows };

  shape.starts_early = true;
  return job.src.format.sample_bytes == 1
      ? cf_launch<fill_tile<1>> (shape, stream, error, job, tile)
      : cf_launch<fill_tile<2>> (shape, stream, error, job, tile);
}
