/* The common conversions on the GPU, a tile at a time, with a kernel for each pair of layouts.
 * They take aligned frames and a matrix; all else, and a ragged right edge, goes to rows.cu. */
#include "image/convert/layouts.cuh"
#include "image/convert/pass.h"

constexpr int WARPS = 4;

/* One sample beside a tile. Its place in the plane is known when compiling. */
template <typename Tile>
static __device__ __forceinline__ float
get_neighbour (const CfFrame &frame, int c, int x, int y)
{
  constexpr int STEP = Tile::PLANES > 1 ? 4 - Tile::PLANES : Tile::X_SHIFT ? 4 : Tile::COMPONENTS;
  const CfPlane &plane = frame.plane[min (c, Tile::PLANES - 1)];
  const uint8_t *address = plane.data + y * plane.stride +
      (x * STEP * Tile::SAMPLE_BYTES + frame.format.component[c].offset);
  uint32_t bits = Tile::SAMPLE_BYTES == 1
      ? *address
      : *(const uint16_t *) address >> frame.format.shift & cf_format_max_value (&frame.format);

  return __uint_as_float (bits | CF_INTEGER_BIAS_BITS) - CF_INTEGER_BIAS;
}

template <typename Src, typename Dst>
static __device__ __forceinline__ float
add_dither (float value, int x, int y)
{
  return Src::SAMPLE_BYTES > Dst::SAMPLE_BYTES ? value + cf_dither (x, y) : value;
}

/* A tile's U and V, with one sample more on either side. */
struct ChromaRow {
  float at[2][CF_TILE_WIDTH / 2 + 2];

  template <typename Tile>
  __device__ __forceinline__ void take (const Tile &tile, const CfConvertPass &pass)
  {
    int x = tile.x / 2, y = tile.y >> Tile::Y_SHIFT, last = (pass.src.width - 1) / 2;

#pragma unroll
    for (int c = 0; c < 2; c++) {
      at[c][0] = get_neighbour<Tile> (pass.src, c + 1, max (x - 1, 0), y);
      at[c][Tile::CHROMA_WIDTH + 1] =
          get_neighbour<Tile> (pass.src, c + 1, min (x + Tile::CHROMA_WIDTH, last), y);
#pragma unroll
      for (int i = 0; i < Tile::CHROMA_WIDTH; i++)
        at[c][i + 1] = (c ? tile.third : tile.second)[i];
    }
  }
};

template <typename Src, typename Dst>
static __device__ __forceinline__ void
yuv_to_rgb (const CfConvertPass &pass, int x, int y)
{
  const auto &m = pass.matrix.m;
  ChromaRow own, beside[Src::HEIGHT];
  Src src, other;

  src.place (pass.src, x, y);
  src.load (pass.src);
  own.take (src, pass);
#pragma unroll
  for (int r = 0; Src::Y_SHIFT && r < 2; r++) {
    other.place (pass.src, x, r ? min (y + 2, (pass.src.height - 1) & ~1) : max (y - 2, 0));
    other.load (pass.src);
    beside[r].take (other, pass);
  }

#pragma unroll
  for (int r = 0; r < Src::HEIGHT; r++) {
    ChromaRow row = own;
    Dst dst;

#pragma unroll
    for (int i = 0; Src::Y_SHIFT && i < 2 * (Src::CHROMA_WIDTH + 2); i++)
      row.at[i % 2][i / 2] = cf_mix (
          own.at[i % 2][i / 2], beside[r].at[i % 2][i / 2], cf_chroma_lean (pass.src_chroma.y, r));
#pragma unroll
    for (int i = 0; i < Dst::WIDTH; i++) {
      int near = i / 2 + 1, far = i % 2 ? near + 1 : near - 1;
      float lean = cf_chroma_lean (pass.src_chroma.x, i % 2), luma = src.first[r][i];
      float u = cf_mix (row.at[0][near], row.at[0][far], lean);
      float v = cf_mix (row.at[1][near], row.at[1][far], lean);
      auto offset = [&] (int c) { return add_dither<Src, Dst> (m[c][3], i, y + r); };

      dst.first[0][i] = m[0][0] * luma + (m[0][2] * v + offset (0));
      dst.second[i] = m[1][0] * luma + (m[1][1] * u + (m[1][2] * v + offset (1)));
      dst.third[i] = m[2][0] * luma + (m[2][1] * u + offset (2));
      dst.fourth[i] = 255;
    }
    if (dst.place (pass.dst, x, y + r))
      dst.store (pass.dst);
  }
}

/* The tiles that cover one of Dst; where the frame ends, its last row repeats. */
template <typename Src, int Count>
static __device__ __forceinline__ void
load_tiles (Src (&tiles)[Count], const CfFrame &frame, int x, int y)
{
#pragma unroll
  for (int r = 0; r < Count; r++) {
    tiles[r].place (frame, x, min (y + r, frame.height - 1));
    tiles[r].load (frame);
  }
}

template <typename Src, typename Dst>
static __device__ __forceinline__ void
yuv_to_yuv (const CfConvertPass &pass, int x, int y)
{
  constexpr int TILES = Dst::HEIGHT / Src::HEIGHT;
  auto convert = [&] (int c, float value, int column, int row) {
    return pass.matrix.m[c][c] * value + add_dither<Src, Dst> (pass.matrix.m[c][3], column, row);
  };
  Src src[TILES];
  Dst dst;

  load_tiles (src, pass.src, x, y);
#pragma unroll
  for (int r = 0; r < Dst::HEIGHT; r++) {
#pragma unroll
    for (int i = 0; i < Dst::WIDTH; i++)
      dst.first[r][i] = convert (0, src[r / Src::HEIGHT].first[r % Src::HEIGHT][i], i, y + r);
  }
#pragma unroll
  for (int i = 0; i < Dst::CHROMA_WIDTH; i++) {
    dst.second[i] =
        convert (1, (src[0].second[i] + src[TILES - 1].second[i]) / 2, x / 2 + i, y / 2);
    dst.third[i] = convert (2, (src[0].third[i] + src[TILES - 1].third[i]) / 2, x / 2 + i, y / 2);
  }
  dst.place (pass.dst, x, y);
  dst.store (pass.dst);
}

template <typename Src, typename Dst>
static __device__ __forceinline__ void
rgb_to_yuv (const CfConvertPass &pass, int x, int y)
{
  bool has_alpha = Src::COMPONENTS == 4 && pass.src.format.has_alpha;
  /* Of both rows, weighted, from the column before the tile on. */
  float4 sums[Src::WIDTH + 1] = {};
  auto add = [&] (int i, float red, float green, float blue, float alpha) {
    float weight = has_alpha ? cf_alpha_weight (alpha) : 1;

    sums[i] = { sums[i].x + red * weight, sums[i].y + green * weight, sums[i].z + blue * weight,
      sums[i].w + weight };
  };
  Src src[2];
  Dst dst;

  load_tiles (src, pass.src, x, y);
#pragma unroll
  for (int r = 0; r < 2; r++) {
    auto before = [&] (int c) {
      return c < Src::COMPONENTS ? get_neighbour<Src> (pass.src, c, max (x - 1, 0), src[r].y) : 0;
    };

    add (0, before (0), before (1), before (2), before (3));
#pragma unroll
    for (int i = 0; i < Src::WIDTH; i++) {
      float red = src[r].first[0][i], green = src[r].second[i], blue = src[r].third[i];

      dst.first[r][i] = cf_matrix_row (&pass.matrix, 0, red, green, blue);
      add (i + 1, red, green, blue, Src::COMPONENTS == 4 ? src[r].fourth[i] : 0);
    }
  }
#pragma unroll
  for (int i = 0; i < Dst::CHROMA_WIDTH; i++) {
    float left = 0.5f - pass.dst_chroma.x.offset, right = 1 - left;
    float4 a = sums[2 * i], b = sums[2 * i + 1], c = sums[2 * i + 2];
    CfRgb sum = { b.x + left * a.x + right * c.x, b.y + left * a.y + right * c.y,
      b.z + left * a.z + right * c.z };
    CfRgb yuv = cf_matrix_apply (
        &pass.matrix, cf_rgb_scale (sum, cf_reciprocal (b.w + left * a.w + right * c.w)));

    dst.second[i] = yuv.g;
    dst.third[i] = yuv.b;
  }
  dst.place (pass.dst, x, y);
  dst.store (pass.dst);
}

template <typename Src, typename Dst>
static __device__ __forceinline__ void
rgb_to_rgb (const CfConvertPass &pass, int x, int y)
{
  bool keeps_alpha = Src::COMPONENTS == 4 && pass.src.format.has_alpha && pass.dst.format.has_alpha;
  const auto &m = pass.matrix.m;
  Src src[1];
  Dst dst;

  load_tiles (src, pass.src, x, y);
#pragma unroll
  for (int i = 0; i < Dst::WIDTH; i++) {
    dst.first[0][i] = m[0][0] * src[0].first[0][i] + m[0][3];
    dst.second[i] = m[0][0] * src[0].second[i] + m[0][3];
    dst.third[i] = m[0][0] * src[0].third[i] + m[0][3];
    dst.fourth[i] = keeps_alpha ? src[0].fourth[i] * pass.alpha_scale : 65535;
  }
  dst.place (pass.dst, x, y);
  dst.store (pass.dst);
}

template <typename Src, typename Dst>
static __global__ void __launch_bounds__ (32 * WARPS)
    convert (const __grid_constant__ CfConvertPass pass)
{
  int x = (int) (blockIdx.x * 32 + threadIdx.x) * CF_TILE_WIDTH;
  int y = (int) (blockIdx.y * WARPS + threadIdx.y) * max (Src::HEIGHT, Dst::HEIGHT);

  if (x + CF_TILE_WIDTH > pass.src.width || y >= pass.src.height)
    return;
  if constexpr (Src::MODEL == CF_MODEL_YUV && Dst::MODEL == CF_MODEL_YUV)
    yuv_to_yuv<Src, Dst> (pass, x, y);
  else if constexpr (Src::MODEL == CF_MODEL_YUV)
    yuv_to_rgb<Src, Dst> (pass, x, y);
  else if constexpr (Dst::MODEL == CF_MODEL_YUV)
    rgb_to_yuv<Src, Dst> (pass, x, y);
  else
    rgb_to_rgb<Src, Dst> (pass, x, y);
}

template <typename Src, typename Dst>
static bool
suits (const CfConvertPass &pass)
{
  if (!Src::holds (pass.src.format) || !Dst::holds (pass.dst.format) ||
      !Src::is_aligned (pass.src) || !Dst::is_aligned (pass.dst))
    return false;
  if (Dst::MODEL == CF_MODEL_RGB)
    return cf_frame_has_all_chroma (&pass.src);
  if (Src::MODEL == CF_MODEL_RGB)
    return pass.dst_chroma.y.offset == 0.5f && cf_frame_has_all_chroma (&pass.dst);
  return pass.luma_is_direct && cf_convert_keeps_chroma_simple (&pass);
}

template <typename Src, typename Dst>
static gboolean
launch (const CfConvertPass &pass, CfStream *stream, GError **error)
{
  using Taller = std::conditional_t<(Src::HEIGHT > Dst::HEIGHT), Src, Dst>;

  return cf_launch<convert<Src, Dst>> (
      Taller::cover (pass.src.width, pass.src.height, WARPS), stream, error, pass);
}

struct Case {
  bool (*suits) (const CfConvertPass &pass);
  gboolean (*launch) (const CfConvertPass &pass, CfStream *stream, GError **error);
};

template <typename Src, typename Dst>
constexpr Case CASE = { suits<Src, Dst>, launch<Src, Dst> };

/* From what cameras and decoders give, to what windows, detectors and encoders take, and the
 * deep formats that overlays are prepared in. Each is loaded when a device opens. */
static const Case cases[] = {
  CASE<Nv12, Rgb24>,
  CASE<Nv12, Rgb32>,
  CASE<Nv12, RgbPlanes>,
  CASE<Nv12, I420>,
  CASE<Nv12, WideI420>,
  CASE<I420, Rgb24>,
  CASE<I420, Rgb32>,
  CASE<I420, RgbPlanes>,
  CASE<I420, Nv12>,
  CASE<Yuy2, Rgb24>,
  CASE<Yuy2, Rgb32>,
  CASE<Yuy2, Nv12>,
  CASE<Yuy2, I420>,
  CASE<Y42b, Nv12>,
  CASE<P010, Nv12>,
  CASE<P010, Rgb32>,
  CASE<WideI420, I420>,
  CASE<WideI422, Nv12>,
  CASE<WideI422, I420>,
  CASE<Rgb32, Nv12>,
  CASE<Rgb32, I420>,
  CASE<Rgb32, Rgb32>,
  CASE<Rgb32, Rgb64>,
  CASE<Rgb32, RgbPlanes>,
  CASE<Rgb24, Nv12>,
  CASE<Rgb24, Rgb32>,
};

static gboolean
run_pass (const CfConvertPass &pass, CfStream *stream, GError **error)
{
  int tiled = pass.map.needed ? 0 : pass.src.width / CF_TILE_WIDTH * CF_TILE_WIDTH;

  for (const Case &tuned : cases) {
    if (tiled > 0 && tuned.suits (pass))
      return tuned.launch (pass, stream, error) &&
          (tiled == pass.src.width || cf_convert_rows (&pass, tiled, stream, error));
  }
  return cf_convert_rows (&pass, 0, stream, error);
}

gboolean
cf_convert_run_cuda (const void *data, CfStream *stream, GError **error)
{
  CfConvertPass passes[2];
  int count = cf_convert_plan (static_cast<const CfConvertJob *> (data), passes);

  for (int i = 0; i < count; i++) {
    if (!run_pass (passes[i], stream, error))
      return FALSE;
  }
  return TRUE;
}
