/* Flips and quarter turns. A tile passes through shared memory, so that both sides of it are read
 * and written along their rows. */
#include "image/resample/cuda/patch.cuh"

constexpr int TILE = 64, THREADS = 128;

/* An odd number of banks, with room for a tile that does not start on a vector. */
static constexpr __host__ __device__ int
pitch (int word_bytes)
{
  return TILE * word_bytes + CF_VECTOR_BYTES + 4;
}

/* As cf_load_patch(), whose copies cannot fill rows that are an odd number of banks apart. */
template <typename Word>
static __device__ __forceinline__ int
load_tile (uint8_t *patch, const CfTexelGroup &group, CfRect area)
{
  constexpr int PER_VECTOR = CF_VECTOR_BYTES / sizeof (Word), VECTORS = TILE / PER_VECTOR + 1;
  constexpr int ROWS = THREADS / VECTORS, ROUNDS = (TILE + ROWS - 1) / ROWS;
  int lead = cf_vector_lead<Word> (group, area.x), top = threadIdx.x / VECTORS;
  int along = threadIdx.x % VECTORS * PER_VECTOR, x = area.x - lead + along;
  auto put = [&] (int y, uint4 vector) {
    auto *to = (uint32_t *) (patch + y * pitch (sizeof (Word)) + along * sizeof (Word));

    to[0] = vector.x;
    to[1] = vector.y;
    to[2] = vector.z;
    to[3] = vector.w;
  };

  if (along >= lead + area.width || top >= ROWS)
    return lead * sizeof (Word);
  if (cf_reads_vectors (group) && cf_vector_is_inside<Word> (group, x)) {
    /* All loads are in flight before the first is used. */
    const uint8_t *corner = group.src.data + area.y * group.src.stride + x * sizeof (Word);
    uint4 held[ROUNDS];

#pragma unroll
    for (int round = 0, y = top; round < ROUNDS; round++, y += ROWS) {
      if (y < area.height)
        held[round] = __ldg ((const uint4 *) (corner + y * group.src.stride));
    }
#pragma unroll
    for (int round = 0, y = top; round < ROUNDS && y < area.height; round++, y += ROWS)
      put (y, held[round]);
  } else {
#pragma unroll 1
    for (int y = top; y < area.height; y += ROWS)
      put (y, cf_assemble_vector<Word> (group, x, area.y + y));
  }
  return lead * sizeof (Word);
}

template <typename Word>
static __device__ __forceinline__ void
move_tile (const CfTexelGroup &group, CfRect tile, uint8_t *patch)
{
  constexpr int PITCH = pitch (sizeof (Word));
  const CfLinear &across = group.across.position, &down = group.down.position;
  bool turned = across.per_x == 0;
  bool backwards = across.per_x + across.per_y < 0, upwards = down.per_x + down.per_y < 0;
  CfRect area = turned ? CfRect{ tile.y, tile.x, tile.height, tile.width } : tile;

  if (backwards)
    area.x = group.src.width - area.x - area.width;
  if (upwards)
    area.y = group.src.height - area.y - area.height;

  const uint8_t *corner = patch + load_tile<Word> (patch, group, area) +
      (backwards ? (area.width - 1) * sizeof (Word) : 0) +
      (upwards ? (area.height - 1) * PITCH : 0);
  int column_step = (backwards ? -1 : 1) * (int) sizeof (Word), row_step = upwards ? -PITCH : PITCH;
  int per_x = turned ? row_step : column_step, per_y = turned ? column_step : row_step;

  __syncthreads ();
  cf_store_tile<Word, THREADS> (
      group, tile, [&] (int x, int y) { return *(const Word *) (corner + x * per_x + y * per_y); });
}

/* Word holds the widest texel of the batch. */
template <typename Word>
static __global__ void
__launch_bounds__ (THREADS) move (const __grid_constant__ CfResampleBatch batch)
{
  __shared__ __align__ (16) uint8_t patch[TILE * pitch (sizeof (Word))];
  using Half = std::conditional_t<sizeof (Word) == 4, uint16_t, uint8_t>;
  const CfTexelGroup &group = batch.group ();
  int x = blockIdx.x * TILE, y = batch.block_row () * TILE;
  CfRect tile = { x, y, min (TILE, group.dst.width - x), min (TILE, group.dst.height - y) };

  if (tile.width <= 0)
    return;
  if (cf_texel_bytes (&group) > (int) sizeof (Half))
    move_tile<Word> (group, tile, patch);
  else
    move_tile<Half> (group, tile, patch);
}

gboolean
cf_resample_move_cuda (
    const CfResampleJob &job, unsigned &pending, CfStream *stream, GError **error)
{
  CfResampleBatch batch (job.outline);
  int widest = 0;

  for (int i = 0; i < job.n_groups; i++) {
    if (job.group[i].method == CF_RESAMPLE_MOVE && cf_texel_bytes (&job.group[i]) <= 4) {
      batch.add_tiles (job.group[i], TILE, TILE);
      widest = MAX (widest, cf_texel_bytes (&job.group[i]));
      pending &= ~(1u << i);
    }
  }
  if (widest > 2)
    return cf_launch<move<uint32_t>> ({ batch.grid, THREADS }, stream, error, batch);
  return widest == 0 || cf_launch<move<uint16_t>> ({ batch.grid, THREADS }, stream, error, batch);
}
