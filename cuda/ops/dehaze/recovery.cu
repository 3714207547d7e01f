#include "image/tile.cuh"
#include "ops/dehaze/recovery.h"

struct MapPass {
  CfFrame src, dst;
  CfRecovery recovery;
  CfScaledMap map;
  const CfDehazeState *state;
};

struct MapRow {
  float sample[CF_TILE_WIDTH];
};

template <typename Sample>
static __device__ __forceinline__ MapRow
load_row (const CfFrame &map, int x, int y)
{
  CfTile<CF_MODEL_GRAY, Sample, 1, 1, 0, 0> tile;
  MapRow row;

  tile.place (map, x, y);
  tile.load (map);
#pragma unroll
  for (int i = 0; i < CF_TILE_WIDTH; i++)
    row.sample[i] = tile.first[0][i];
  return row;
}

/* Not inlined: one copy serves the kernels of all formats. */
static __device__ __noinline__ MapRow
scale_row (const MapPass &pass, int x, int y)
{
  const CfScaledMap &map = pass.map;
  CfNeighbours down = cf_between (y, map.y_scale, map.frame.height);
  MapRow row;

#pragma unroll
  for (int i = 0; i < CF_TILE_WIDTH; i++)
    row.sample[i] = cf_scaled_map_sample (
        &map, cf_between (min (x + i, pass.src.width - 1), map.x_scale, map.frame.width), down);
  return row;
}

static __device__ __forceinline__ MapRow
sample_row (const MapPass &pass, int x, int y)
{
  const CfFrame &map = pass.map.frame;

  if (map.width != pass.src.width || map.height != pass.src.height)
    return scale_row (pass, x, y);
  return map.format.sample_bytes == 2 ? load_row<uint16_t> (map, x, y)
                                      : load_row<uint8_t> (map, x, y);
}

template <typename Tile>
static __global__ void
recover_from_map (const __grid_constant__ MapPass pass)
{
  constexpr int WIDTH = 1 << Tile::X_SHIFT, PIXELS = WIDTH * Tile::HEIGHT;
  MapRow rows[Tile::HEIGHT];
  float airlight[3];
  Tile tile;

  if (!tile.claim (pass.src))
    return;
#pragma unroll
  for (int r = 0; r < Tile::HEIGHT; r++)
    rows[r] = sample_row (pass, tile.x, tile.y + min (r, tile.rows - 1));
  tile.load (pass.src);
  cf_recovery_airlight (&pass.recovery, pass.state, airlight);

#pragma unroll
  for (int i = 0; i < Tile::CHROMA_WIDTH; i++) {
    float t[PIXELS];
    CfGroup group;

    CF_GROUP_LOAD (group, tile, i, WIDTH, Tile::HEIGHT);
#pragma unroll
    for (int j = 0; j < PIXELS; j++)
      t[j] = cf_recovery_transmission (
          &pass.recovery, &pass.map, rows[j / WIDTH].sample[i * WIDTH + j % WIDTH]);
    if (pass.recovery.paints)
      cf_group_paint (&group, PIXELS, &pass.recovery, t);
    else if (tile.x + i * WIDTH >= pass.recovery.left)
      cf_group_recover (&group, PIXELS, &pass.recovery, airlight, t);
    CF_GROUP_STORE (group, tile, i, WIDTH, Tile::HEIGHT);
  }
  tile.store (pass.dst);
}

gboolean
cf_dehaze_recover_cuda (
    const CfDehazeJob *job, const CfFrame *map, CfStream *stream, GError **error)
{
  if (job->dst.width == 0)
    return TRUE;

  MapPass pass = { job->src, job->dst, cf_recovery (job), cf_scaled_map (map, &job->src),
    job->state };

  return cf_with_tile (job->src.format, [&] (auto tile) {
    using Tile = decltype (tile);
    return cf_launch<recover_from_map<Tile>> (
        Tile::cover (job->src.width, job->src.height), stream, error, pass);
  });
}
