#include "image/tile.cuh"
#include "ops/blend/compose.h"

constexpr int BLOCK_WIDTH = 32, BLOCK_HEIGHT = 4;
constexpr int USUAL_BLOCKS = 6; /* on a multiprocessor; worth the few registers that spill */

template <typename Tile>
static __device__ __forceinline__ bool
has_alpha (const CfComposeJob &job)
{
  return Tile::COMPONENTS == 4 && job.src.format.has_alpha;
}

template <typename Tile>
static __device__ __forceinline__ CfBlendPixel
get_pixel (const CfComposeJob &job, const Tile &tile, int column, int row)
{
  constexpr float UNIT = Tile::SAMPLE_BYTES == 1 ? 1.0f / 255 : 1.0f / 65535;

  return { tile.first[row][column], tile.second[column >> Tile::X_SHIFT],
    tile.third[column >> Tile::X_SHIFT], has_alpha<Tile> (job) ? tile.fourth[column] * UNIT : 1 };
}

/* The kinds of overlay. Each loads all that lies over a tile before any of it is needed. */

template <typename Tile>
struct SameFront {
  static constexpr bool IS_SITED = true, IS_USUAL = false;
  Tile overlay = {};

  __device__ __forceinline__ SameFront (const CfComposeJob &job, int x, int y)
  {
    overlay.place (job.overlay, x, y);
    overlay.load (job.overlay);
  }

  __device__ __forceinline__ CfBlendPixel get (const CfComposeJob &job, int column, int row) const
  {
    return get_pixel (job, overlay, column, row);
  }
};

template <typename Tile>
using PlanesOf =
    CfTile<Tile::MODEL, uint16_t, Tile::COMPONENTS, Tile::COMPONENTS, Tile::X_SHIFT, Tile::Y_SHIFT>;

template <typename Planes>
struct PlanesFront : SameFront<Planes> {
  using SameFront<Planes>::SameFront;

  /* Only depth and range differ, so no component depends on another. */
  static __device__ __forceinline__ float rescale (const CfComposeJob &job, int c, float sample)
  {
    return __saturatef (sample * job.from_overlay.m[c][c] + job.from_overlay.m[c][3]) * job.max;
  }

  __device__ __forceinline__ CfBlendPixel get (const CfComposeJob &job, int column, int row) const
  {
    CfBlendPixel pixel = SameFront<Planes>::get (job, column, row);

    return { rescale (job, 0, pixel.first), rescale (job, 1, pixel.second),
      rescale (job, 2, pixel.third), 1 };
  }
};

/* Columns and rows start at -1. Beyond the overlay, its edge repeats. */
template <typename Tile, typename Sample>
struct PixelsFront {
  static constexpr bool IS_SITED = !Tile::X_SHIFT;
  /* Leaving out the modes and vertical cositing saves registers where speed matters most. */
  static constexpr bool IS_USUAL = sizeof (Sample) == 1;
  using Pixel = CfRun<Sample, 4>;
  using Vector = typename Pixel::Vector;

  int left, top;
  union {
    Vector pixel[Tile::WIDTH];
    uint4 chunk[Tile::WIDTH * sizeof (Vector) / sizeof (uint4)];
  } rows[Tile::HEIGHT];
  Vector before[Tile::HEIGHT];

  __device__ __forceinline__ const Vector *find_row (const CfComposeJob &job, int row) const
  {
    const CfPlane &plane = job.overlay.plane[0];

    return (const Vector *) (plane.data + min (max (top + row, 0), plane.rows - 1) * plane.stride);
  }

  __device__ __forceinline__ Vector load (
      const CfComposeJob &job, const Vector *row, int column) const
  {
    return __ldg (row + min (max (left + column, 0), job.overlay.width - 1));
  }

  __device__ __forceinline__ PixelsFront (const CfComposeJob &job, int x, int y)
      : left (x - job.covered.x), top (y - job.covered.y)
  {
#pragma unroll
    for (int r = 0; r < Tile::HEIGHT; r++) {
      const Vector *row = find_row (job, r);

      if (left >= 0 && left + Tile::WIDTH <= job.overlay.width &&
          (uintptr_t) (row + left) % sizeof (uint4) == 0) {
#pragma unroll
        for (int i = 0; i < (int) (sizeof rows[r] / sizeof (uint4)); i++)
          rows[r].chunk[i] = __ldg ((const uint4 *) (row + left) + i);
      } else {
#pragma unroll
        for (int i = 0; i < Tile::WIDTH; i++)
          rows[r].pixel[i] = load (job, row, i);
      }
      if constexpr (!IS_SITED)
        before[r] = load (job, row, -1);
    }
  }

  __device__ __forceinline__ CfBlendPixel get (const CfComposeJob &job, int column, int row) const
  {
    constexpr float UNIT = sizeof (Sample) == 1 ? 1.0f / 255 : 1.0f / 65535;
    const CfFormat &format = job.overlay.format;
    Pixel run;

    run.vector[0] = row < 0 ? load (job, find_row (job, row), column)
        : column < 0        ? before[row]
                            : rows[row].pixel[column];
    if constexpr (sizeof (Sample) == 1)
      run.shuffle (cf_blend_to_rgba_order (&format));
    return cf_compose_from_overlay (&job,
        { run.get (0, format), run.get (1, format), run.get (2, format),
            run.get (3, format) * (format.has_alpha ? UNIT : 0) + (format.has_alpha ? 0.0f : 1) });
  }

  __device__ __forceinline__ CfBlendPixel get_across (
      const CfComposeJob &job, int column, int row) const
  {
    CfBlendPixel own = get (job, column, row);

    return job.src.format.x_cosited ? cf_blend_halfway (own, get (job, column - 1, row)) : own;
  }

  /* What the chroma of the pixels of one chroma sample takes. */
  __device__ __forceinline__ void get_sited (
      const CfComposeJob &job, int column, CfBlendPixel *sited) const
  {
#pragma unroll
    for (int j = 0; j < 2 * Tile::HEIGHT; j++)
      sited[j] = get_across (job, column + j % 2, j / 2);
    if constexpr (Tile::Y_SHIFT && !IS_USUAL) {
      if (!job.src.format.y_cosited)
        return;
#pragma unroll
      for (int i = 0; i < 2; i++) {
        sited[2 + i] = cf_blend_halfway (sited[2 + i], sited[i]);
        sited[i] = cf_blend_halfway (sited[i], get_across (job, column + i, -1));
      }
    }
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

/* The pixels that share chroma sample @group. */
template <typename Tile, typename Front>
static __device__ __forceinline__ void
compose_group (const CfComposeJob &job, Tile &tile, const Front &front, int group)
{
  constexpr int WIDTH = 1 << Tile::X_SHIFT, PIXELS = WIDTH * Tile::HEIGHT;
  CfBlendPixel below[PIXELS], above[PIXELS], sited[PIXELS];
  float second = 0, third = 0;

#pragma unroll
  for (int j = 0; j < PIXELS; j++) {
    below[j] = get_pixel (job, tile, group * WIDTH + j % WIDTH, j / WIDTH);
    above[j] = front.get (job, group * WIDTH + j % WIDTH, j / WIDTH);
  }
  if constexpr (!Front::IS_SITED)
    front.get_sited (job, group * WIDTH, sited);
  if (!Front::IS_USUAL && job.mode != CF_BLEND_NORMAL) {
#pragma unroll
    for (int j = 0; j < PIXELS; j++) {
      above[j] = cf_compose_apply_mode (&job, below[j], above[j], has_alpha<Tile> (job));
      if constexpr (!Front::IS_SITED)
        sited[j] = cf_compose_apply_mode (&job, below[j], sited[j], false);
    }
  }
#pragma unroll
  for (int j = 0; j < PIXELS; j++) {
    int column = group * WIDTH + j % WIDTH, row = j / WIDTH;
    float weight = weight_at (job, tile, column, row);

    above[j].alpha *= weight;
    CfBlendPixel result = cf_blend_over (below[j], above[j], has_alpha<Tile> (job));

    tile.first[row][column] = result.first;
    if (has_alpha<Tile> (job))
      tile.fourth[column] = result.alpha * job.max;
    if constexpr (!Front::IS_SITED)
      result = cf_blend_towards (below[j], sited[j], sited[j].alpha * weight);
    second += result.second;
    third += result.third;
  }
  tile.second[group] = second / PIXELS;
  tile.third[group] = third / PIXELS;
}

template <typename Tile, typename Front>
static __global__ void
__launch_bounds__ (BLOCK_WIDTH *BLOCK_HEIGHT, Front::IS_USUAL ? USUAL_BLOCKS : 0)
    compose (const __grid_constant__ CfComposeJob job)
{
  Tile tile = {};

  if (!tile.claim (job.src))
    return;
  Front front (job, tile.x, tile.y);

  tile.load (job.src);
#pragma unroll
  for (int group = 0; group < Tile::CHROMA_WIDTH; group++)
    compose_group (job, tile, front, group);
  tile.store (job.dst);
}

template <typename Tile, typename Front>
static gboolean
launch (const CfComposeJob &job, CfStream *stream, GError **error)
{
  CfLaunch shape = { dim3 (cf_divide_up (job.src.width, Tile::WIDTH * BLOCK_WIDTH),
                         cf_divide_up (job.src.height, Tile::HEIGHT * BLOCK_HEIGHT)),
    dim3 (BLOCK_WIDTH, BLOCK_HEIGHT) };

  return cf_launch<compose<Tile, Front>> (shape, stream, error, job);
}

/* Only what cf_compose_find_front() allows has a kernel. */
gboolean
cf_compose_run_cuda (const void *data, CfStream *stream, GError **error)
{
  const auto &job = *static_cast<const CfComposeJob *> (data);

  return cf_with_tile (job.src.format, [&] (auto tile) {
    using Tile = decltype (tile);

    if constexpr (Tile::Y_SHIFT && Tile::SAMPLE_BYTES == 1) {
      if (job.front == CF_FRONT_PIXELS && job.overlay.format.depth == 8)
        return launch<Tile, PixelsFront<Tile, uint8_t>> (job, stream, error);
    }
    if (job.front == CF_FRONT_PIXELS)
      return launch<Tile, PixelsFront<Tile, uint16_t>> (job, stream, error);
    if constexpr (std::is_same_v<Tile, PlanesOf<Tile>>) {
      return launch<Tile, PlanesFront<Tile>> (job, stream, error);
    } else {
      if constexpr (Tile::MODEL != CF_MODEL_RGB) {
        if (job.front == CF_FRONT_PLANES)
          return launch<Tile, PlanesFront<PlanesOf<Tile>>> (job, stream, error);
      }
      return launch<Tile, SameFront<Tile>> (job, stream, error);
    }
  });
}
