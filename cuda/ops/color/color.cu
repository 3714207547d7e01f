#include "image/tile.cuh"
#include "ops/color/color.h"

/* Many small blocks keep loads, arithmetic and stores going side by side. Only tiles of two
 * planes fit the registers that so many leave. */
constexpr int WARPS = 4, BLOCKS_PER_PROCESSOR = 12;

/* Storing clips too, which is all that full-range RGB needs. */
template <typename Tile, bool IsFullRgb>
static __global__ void __launch_bounds__ (32 * WARPS, Tile::PLANES == 2 ? BLOCKS_PER_PROCESSOR : 1)
    recolour (const __grid_constant__ CfColorJob job)
{
  constexpr int WIDTH = 1 << Tile::X_SHIFT, PIXELS = WIDTH * Tile::HEIGHT;
  auto component = [&] (int c, float first, float second, float third) {
    return IsFullRgb ? cf_matrix_row (&job.matrix, c, first, second, third)
                     : cf_color_component (&job, c, first, second, third);
  };
  Tile tile;

  if (!tile.claim (job.src))
    return;
  tile.load (job.src);
#pragma unroll
  for (int i = 0; i < Tile::CHROMA_WIDTH; i++) {
    float second = tile.second[i], third = tile.third[i], mean = 0;

#pragma unroll
    for (int j = 0; j < PIXELS; j++) {
      float &first = tile.first[j / WIDTH][i * WIDTH + j % WIDTH];

      mean += first / PIXELS;
      first = component (0, first, second, third);
    }
    tile.second[i] = component (1, mean, second, third);
    tile.third[i] = component (2, mean, second, third);
  }
  tile.store (job.dst);
}

gboolean
cf_color_run_cuda (const void *data, CfStream *stream, GError **error)
{
  const auto &job = *static_cast<const CfColorJob *> (data);

  return cf_with_tile (job.src.format, [&] (auto tile) {
    using Tile = decltype (tile);
    CfLaunch shape = Tile::cover (job.src.width, job.src.height, WARPS);

    if (job.src.format.full_range)
      return cf_launch<recolour<Tile, Tile::MODEL == CF_MODEL_RGB>> (shape, stream, error, job);
    return cf_launch<recolour<Tile, false>> (shape, stream, error, job);
  });
}
