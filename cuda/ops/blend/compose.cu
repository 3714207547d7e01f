#include "image/tile.cuh"
#include "ops/blend/compose.h"

constexpr int BLOCK_WIDTH = 32, BLOCK_HEIGHT = 4;

template <typename Tile>
static __device__ __forceinline__ bool
has_alpha (const CfComposeJob &job)
{
  return Tile::MODEL == CF_MODEL_RGB && job.src.format.has_alpha;
}

template <typename Tile>
static __device__ __forceinline__ CfBlendPixel
get_pixel (const CfComposeJob &job, const Tile &tile, int column, int row)
{
  return { tile.first[row][column], tile.second[column >> Tile::X_SHIFT],
    tile.third[column >> Tile::X_SHIFT],
    has_alpha<Tile> (job) ? tile.fourth[column] * (1.0f / 255) : 1 };
}

/* The two kinds of overlay. Each loads all that lies over a tile before any of it is needed. */

template <typename Tile>
struct FrameFront {
  Tile overlay = {};

  __device__ __forceinline__ FrameFront (const CfComposeJob &job, const Tile &tile)
  {
    overlay.place (job.overlay, tile.x, tile.y);
    overlay.load (job.overlay);
  }

  __device__ __forceinline__ CfBlendPixel get (const CfComposeJob &job, int column, int row) const
  {
    return get_pixel (job, overlay, column, row);
  }
};

template <typename Tile>
struct LayerFront {
  uint2 packed[Tile::HEIGHT][Tile::WIDTH];

  __device__ __forceinline__ LayerFront (const CfComposeJob &job, const Tile &tile)
  {
    const CfRect &covered = job.covered;
    int left = tile.x - covered.x;

#pragma unroll
    for (int r = 0; r < Tile::HEIGHT; r++) {
      int y = min (max (tile.y + r - covered.y, 0), covered.height - 1);
      const auto *row = (const uint2 *) job.layer + y * covered.width;

      if (left >= 0 && left + Tile::WIDTH <= covered.width && (uintptr_t) (row + left) % 16 == 0) {
#pragma unroll
        for (int i = 0; i < Tile::WIDTH; i += 2) {
          uint4 pair = __ldg ((const uint4 *) (row + left + i));

          packed[r][i] = { pair.x, pair.y };
          packed[r][i + 1] = { pair.z, pair.w };
        }
      } else {
#pragma unroll
        for (int i = 0; i < Tile::WIDTH; i++)
          packed[r][i] = __ldg (row + min (max (left + i, 0), covered.width - 1));
      }
    }
  }

  __device__ __forceinline__ CfBlendPixel get (const CfComposeJob &job, int column, int row) const
  {
    return cf_layer_unpack (
        { packed[row][column].x, packed[row][column].y }, cf_layer_unit (&job.src.format));
  }
};

/* Past the frame's edge the last row or column counts again, in the mean of the chroma. */
template <typename Tile>
static __device__ __forceinline__ float
weight_at (const CfComposeJob &job, const Tile &tile, int column, int row)
{
  const CfRect &covered = job.covered;
  int y = tile.y + min (row, tile.rows - 1);
  float x = cf_min ((float) tile.x + (float) column, (float) (job.src.width - 1));
  bool is_covered = x >= (float) covered.x && x < (float) (covered.x + covered.width) &&
      y >= covered.y && y < covered.y + covered.height;

  return is_covered ? cf_compose_weight (&job, x, (float) y) : 0;
}

template <typename Tile, typename Front>
static __global__ void
compose (const __grid_constant__ CfComposeJob job)
{
  constexpr int WIDTH = 1 << Tile::X_SHIFT, PIXELS = WIDTH * Tile::HEIGHT;
  Tile tile = {};

  if (!tile.claim (job.src))
    return;
  Front front (job, tile);

  tile.load (job.src);
#pragma unroll
  for (int group = 0; group < Tile::CHROMA_WIDTH; group++) {
    CfBlendPixel below[PIXELS], above[PIXELS];
    float second = 0, third = 0;

#pragma unroll
    for (int j = 0; j < PIXELS; j++) {
      below[j] = get_pixel (job, tile, group * WIDTH + j % WIDTH, j / WIDTH);
      above[j] = front.get (job, group * WIDTH + j % WIDTH, j / WIDTH);
    }
    if (!job.is_normal) {
#pragma unroll
      for (int j = 0; j < PIXELS; j++)
        above[j] = cf_compose_apply_mode (&job, below[j], above[j], has_alpha<Tile> (job));
    }
#pragma unroll
    for (int j = 0; j < PIXELS; j++) {
      int column = group * WIDTH + j % WIDTH, row = j / WIDTH;

      above[j].alpha *= weight_at (job, tile, column, row);
      CfBlendPixel result = cf_blend_over (below[j], above[j], has_alpha<Tile> (job));

      tile.first[row][column] = result.first;
      second += result.second;
      third += result.third;
      if (has_alpha<Tile> (job))
        tile.fourth[column] = result.alpha * 255;
    }
    tile.second[group] = second / PIXELS;
    tile.third[group] = third / PIXELS;
  }
  tile.store (job.dst);
}

gboolean
cf_compose_run_cuda (const void *data, CfStream *stream, GError **error)
{
  const auto &job = *static_cast<const CfComposeJob *> (data);

  return cf_with_tile (job.src.format, [&] (auto tile) {
    using Tile = decltype (tile);
    CfLaunch shape = { dim3 (cf_divide_up (job.src.width, Tile::WIDTH * BLOCK_WIDTH),
                           cf_divide_up (job.src.height, Tile::HEIGHT * BLOCK_HEIGHT)),
      dim3 (BLOCK_WIDTH, BLOCK_HEIGHT) };

    return job.layer ? cf_launch<compose<Tile, LayerFront<Tile>>> (shape, stream, error, job)
                     : cf_launch<compose<Tile, FrameFront<Tile>>> (shape, stream, error, job);
  });
}
