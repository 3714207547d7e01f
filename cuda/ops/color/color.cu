#include "image/tile.cuh"
#include "ops/color/words.cuh"

/* Many small blocks keep loads, arithmetic and stores going side by side. Only tiles of two
 * planes fit the registers that so many leave. */
constexpr int WARPS = 4, BLOCKS_PER_PROCESSOR = 12;

/* Storing clips too, which is all that full-range RGB needs. */
template <typename Tile, bool IsFullRgb>
static __global__ void __launch_bounds__ (
    32 * WARPS, Tile::PLANES == 2 ? cf_resident_blocks (32 * WARPS, BLOCKS_PER_PROCESSOR) : 1)
    recolor (const __grid_constant__ CfColorJob job)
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
  if constexpr (Tile::Y_SHIFT) {
    tile.store_luma (job.dst);
    if (!job.luma_only)
      tile.store_chroma (job.dst);
  } else {
    tile.store (job.dst);
  }
}

static gboolean
run_part (const CfColorJob &job, CfStream *stream, GError **error)
{
  if (suits_words (job))
    return run_words (job, stream, error);
  return cf_with_tile (job.src.format, [&] (auto tile) {
    using Tile = decltype (tile);
    CfLaunch shape = Tile::cover (job.src.width, job.src.height, WARPS);

    if (job.src.format.full_range)
      return cf_launch<recolor<Tile, Tile::MODEL == CF_MODEL_RGB>> (shape, stream, error, job);
    return cf_launch<recolor<Tile, false>> (shape, stream, error, job);
  });
}

gboolean
cf_color_run_cuda (const void *data, CfStream *stream, GError **error)
{
  CfColorJob parts[3];
  int count = cf_color_split (static_cast<const CfColorJob *> (data), parts);

  for (int i = 0; i < count; i++) {
    if (!run_part (parts[i], stream, error))
      return FALSE;
  }
  return TRUE;
}
