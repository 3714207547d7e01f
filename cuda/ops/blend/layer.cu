#include "image/tile.cuh"
#include "ops/blend/layer.h"

constexpr int BLOCK = 256, ROWS_PER_BLOCK = 4;
constexpr int SHARED_COLUMNS = 1024;

/* One column of the overlay, whatever its format. */
template <typename Sample>
struct Column {
  const CfFrame &frame;
  const uint8_t *top[4];

  __device__ __forceinline__ Column (const CfFrame &overlay, int x) : frame (overlay)
  {
#pragma unroll
    for (int c = 0; c < 4; c++)
      top[c] = cf_frame_address (&frame, c, c ? x >> frame.format.x_shift : x, 0);
  }

  __device__ __forceinline__ float sample (int c, int y) const
  {
    const CfFormat &format = frame.format;
    uint32_t bits =
        __ldg ((const Sample *) (top[c] + y * frame.plane[format.component[c].plane].stride));

    if constexpr (sizeof (Sample) == 2)
      bits = bits >> format.shift & cf_format_max_value (&format);
    return __uint_as_float (bits | CF_INTEGER_BIAS_BITS) - CF_INTEGER_BIAS;
  }

  /* Gray reads its one sample three times; the matrix ignores two. */
  __device__ __forceinline__ CfBlendPixel pixel (int y) const
  {
    int chroma_y = y >> frame.format.y_shift;

    return { sample (0, y), sample (1, chroma_y), sample (2, chroma_y),
      frame.format.has_alpha ? sample (3, y) * (1.0f / 255) : 1 };
  }
};

static __device__ __forceinline__ void
store (const CfLayerJob &job, int x, int y, CfBlendPixel pixel)
{
  CfLayerPixel packed = cf_layer_pack (&job, pixel);

  ((uint2 *) job.layer)[y * job.window.width + x] = { packed.first_and_second,
    packed.third_and_alpha };
}

template <typename Sample>
static __global__ void
convert (const __grid_constant__ CfLayerJob job)
{
  int x = (int) (blockIdx.x * BLOCK + threadIdx.x), top = (int) blockIdx.y * ROWS_PER_BLOCK;
  CfBlendPixel pixels[ROWS_PER_BLOCK];

  if (x >= job.window.width)
    return;
  Column<Sample> column (job.overlay, job.window.x + x);

#pragma unroll
  for (int r = 0; r < ROWS_PER_BLOCK; r++)
    pixels[r] = column.pixel (job.window.y + min (top + r, job.window.height - 1));
#pragma unroll
  for (int r = 0; r < ROWS_PER_BLOCK; r++) {
    if (top + r < job.window.height)
      store (job, x, top + r, pixels[r]);
  }
}

/* A block makes part of one row. It filters the columns under it downwards into shared memory, a
 * batch at a time, and then across; so no thread has more than a row and a column of taps. */
template <typename Sample>
static __global__ void
scale (const __grid_constant__ CfLayerJob job)
{
  __shared__ float4 filtered[SHARED_COLUMNS];
  int left = (int) blockIdx.x * BLOCK, right = min (left + BLOCK, job.window.width);
  int x = left + (int) threadIdx.x, to_x = job.window.x + min (x, right - 1);
  int to_y = job.window.y + (int) blockIdx.y;
  int first_row = cf_layer_first_tap (&job.down, to_y);
  int end_row = cf_layer_end_tap (&job.down, to_y);
  int first_tap = cf_layer_first_tap (&job.across, to_x);
  int end_tap = cf_layer_end_tap (&job.across, to_x);
  int end_column = cf_layer_end_tap (&job.across, job.window.x + right - 1);
  float row_weights = 0, column_weights = 0;
  CfBlendPixel sum = {};

  for (int y = first_row; y < end_row; y++)
    row_weights += cf_layer_weight (&job.down, y, to_y);

  for (int batch = cf_layer_first_tap (&job.across, job.window.x + left); batch < end_column;
       batch += SHARED_COLUMNS) {
    int end = min (batch + SHARED_COLUMNS, end_column);

    for (int from = batch + (int) threadIdx.x; from < end; from += BLOCK) {
      Column<Sample> column (job.overlay, from);
      CfBlendPixel down = {};

      for (int y = first_row; y < end_row; y++)
        down = cf_layer_add (down, column.pixel (y), cf_layer_weight (&job.down, y, to_y));
      filtered[from - batch] = { down.first, down.second, down.third, down.alpha };
    }
    __syncthreads ();
    for (int from = max (first_tap, batch); from < min (end_tap, end); from++) {
      float weight = cf_layer_weight (&job.across, from, to_x);
      float4 down = filtered[from - batch];

      sum = { sum.first + down.x * weight, sum.second + down.y * weight,
        sum.third + down.z * weight, sum.alpha + down.w * weight };
      column_weights += weight;
    }
    __syncthreads ();
  }
  if (x < right)
    store (job, x, (int) blockIdx.y, cf_layer_mean (sum, row_weights * column_weights));
}

template <typename Sample>
static gboolean
launch (const CfLayerJob &job, CfStream *stream, GError **error)
{
  int columns = cf_divide_up (job.window.width, BLOCK);

  if (cf_layer_is_scaled (&job.across, &job.down))
    return cf_launch<scale<Sample>> (
        { dim3 (columns, job.window.height), BLOCK }, stream, error, job);
  return cf_launch<convert<Sample>> (
      { dim3 (columns, cf_divide_up (job.window.height, ROWS_PER_BLOCK)), BLOCK }, stream, error,
      job);
}

gboolean
cf_layer_run_cuda (const void *data, CfStream *stream, GError **error)
{
  const auto &job = *static_cast<const CfLayerJob *> (data);

  return job.overlay.format.sample_bytes == 2 ? launch<uint16_t> (job, stream, error)
                                              : launch<uint8_t> (job, stream, error);
}
