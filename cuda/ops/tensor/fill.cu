/* A block makes a run of pixels of one row. Its threads first sum a word of each plane down the
 * frame, into shared memory, and then each sums one pixel's samples across. */
#include "ops/tensor/fill.h"
#include "runtime/launch.cuh"

constexpr int THREADS = 128;
constexpr int WORD = sizeof (uint2);
/* The floats of a block, if its pixels allow: with these, a multiprocessor is full. */
constexpr int WANTED_SUMS = 3072;

/* The words of a plane's rows that a run needs. */
struct Window {
  int first, count;
};

static __device__ Window
find_window (const CfTensorFillJob &job, int plane, int left, int right)
{
  const CfFormat &format = job.src.format;
  int begin = INT_MAX, end = 0;

  for (int c = 0; c < cf_tensor_components (&format); c++) {
    const CfComponent &component = format.component[c];

    if (component.plane == plane) {
      begin = min (begin, cf_tensor_taps (&job.x[c > 0], left).first * component.step);
      end = max (end, cf_tensor_taps (&job.x[c > 0], right - 1).end * component.step);
    }
  }
  return { begin / WORD, (end + WORD - 1) / WORD - begin / WORD };
}

static __device__ uint2
load_bytes (const uint8_t *address, int count)
{
  uint64_t word = 0;

  for (int i = 0; i < count; i++)
    word |= (uint64_t) address[i] << 8 * i;
  return { (uint32_t) word, (uint32_t) (word >> 32) };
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
  float sums[WORD / Bytes] = {}, total = 0;

  for (int y = taps.first; y < taps.end; y += TAPS_AT_ONCE) {
    uint2 words[TAPS_AT_ONCE];
    float part[WORD / Bytes] = {}, part_total = 0;

#pragma unroll
    for (int i = 0; i < TAPS_AT_ONCE; i++) {
      const uint8_t *address = column + min (y + i, taps.end - 1) * plane.stride;

      words[i] = is_whole ? __ldg ((const uint2 *) address) : load_bytes (address, bytes);
    }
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

static __device__ float
sum_across (const float *sums, int step, CfTaps taps)
{
  float sum = 0, total = 0;

  for (int x = taps.first; x < taps.end; x++) {
    float weight = cf_tap_weight (&taps, x);

    sum += weight * sums[x * step];
    total += weight;
  }
  return sum * cf_reciprocal (total);
}

template <int Bytes>
static __global__ void
fill_run (const __grid_constant__ CfTensorFillJob job, int run)
{
  extern __shared__ float4 shared[];
  constexpr int SAMPLES = WORD / Bytes;
  const CfFormat &format = job.src.format;
  const CfRect &picture = job.picture;
  int start = (int) blockIdx.x * run - picture.x, x = start + (int) threadIdx.x,
      y = (int) blockIdx.y - picture.y;
  int left = max (start, 0), right = min (start + run, picture.width);
  CfRgb value = { job.border[0], job.border[1], job.border[2] };

  if (y >= 0 && y < picture.height && left < right) {
    int origin[CF_MAX_PLANES] = {}; /* where each plane's sample 0 would lie in shared memory */
    int words = 0;

#pragma unroll
    for (int p = 0; p < CF_MAX_PLANES; p++) {
      if (p >= format.n_planes)
        break;

      Window window = find_window (job, p, left, right);
      CfTaps taps = cf_tensor_taps (&job.y[p > 0], y);

      /* Each plane begins with the thread after the one that ended the plane before. */
      for (int i = ((int) threadIdx.x - words) & (THREADS - 1); i < window.count; i += THREADS)
        sum_down<Bytes> (job.src, p, taps, window.first + i, shared + (words + i) * (SAMPLES / 4));
      origin[p] = (words - window.first) * SAMPLES;
      words += window.count;
    }
    __syncthreads ();

    if (x >= left && x < right) {
      float samples[3] = {};

#pragma unroll
      for (int c = 0; c < 3; c++) {
        const CfComponent &component = format.component[c];
        int at = component.plane == 0 ? origin[0] : component.plane == 1 ? origin[1] : origin[2];

        if (c < cf_tensor_components (&format))
          samples[c] = sum_across ((const float *) shared + at + component.offset / Bytes,
              component.step / Bytes, cf_tensor_taps (&job.x[c > 0], x));
      }
      value = cf_matrix_apply (&job.to_rgb, { samples[0], samples[1], samples[2] });
      if (job.map.needed)
        value = cf_color_map_apply (&job.map, value);
      value = { cf_tensor_normalize (&job, 0, value.r), cf_tensor_normalize (&job, 1, value.g),
        cf_tensor_normalize (&job, 2, value.b) };
    }
  }

  if ((int) threadIdx.x < run && x + picture.x < job.dst.shape[CF_AXIS_COLUMN]) {
    uint8_t *address = cf_tensor_address (&job.dst, 0, 0, (int) blockIdx.y, x + picture.x);
    ptrdiff_t channel = job.dst.stride[CF_AXIS_CHANNEL];

    cf_sample_store (job.dst.type, address, value.r);
    cf_sample_store (job.dst.type, address + channel, value.g);
    cf_sample_store (job.dst.type, address + 2 * channel, value.b);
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
  int run = THREADS;

  while (run > 1 && count_sums (job, run) > WANTED_SUMS)
    run /= 2;

  CfLaunch shape = { dim3 (cf_divide_up (job.dst.shape[CF_AXIS_COLUMN], run),
                         job.dst.shape[CF_AXIS_ROW]),
    dim3 (THREADS), count_sums (job, run) * sizeof (float) };

  return job.src.format.sample_bytes == 1 ? cf_launch<fill_run<1>> (shape, stream, error, job, run)
                                          : cf_launch<fill_run<2>> (shape, stream, error, job, run);
}
