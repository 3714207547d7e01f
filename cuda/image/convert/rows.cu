/* Any conversion on the GPU. A thread works its way down a column of tiles, a row at a time, and
 * takes the samples beside its own from the next lanes. Formats are data, and every branch on them
 * is the same for all threads, so one kernel serves all. It is also built with the formats of
 * common HDR and wide-gamut video as constants, which spares it every branch. */
#include "image/convert/layouts.cuh"
#include "image/convert/pass.h"

constexpr int WARPS = 4, WIDTH = CF_TILE_WIDTH, HALF = WIDTH / 2;
/* The first and the last lane of a warp only lend their samples. */
constexpr int STORING_LANES = 30;

struct Plan {
  int left, rows;    /* the first column, and the rows that a thread makes */
  float across[3];   /* subsampled chroma's weights on the samples before, at and after its own */
  CfChromaTaps down; /* its first row's weights on rows of pixels */
  float dither[WIDTH][WIDTH];
};

/* The columns of a thread. Aligned ones are a whole tile, in frames that vectors can reach. */
template <bool IsAligned>
struct Columns {
  int x, count;
  bool is_first, is_last;
};

struct Pixels {
  float at[4][WIDTH];

  template <typename Function>
  __device__ __forceinline__ void map (Function function)
  {
#pragma unroll
    for (int i = 0; i < WIDTH; i++) {
      CfRgb result = function (CfRgb{ at[0][i], at[1][i], at[2][i] });

      at[0][i] = result.r;
      at[1][i] = result.g;
      at[2][i] = result.b;
    }
  }
};

template <bool Store, bool IsAligned, typename Sample, int Count>
static __device__ __forceinline__ void
move_run (
    float (&values)[Count], const CfFormat &format, uint8_t *row, int x, int count, bool swaps)
{
  CfRun<Sample, Count, IsAligned> run = {};
  uint8_t *address = row + x * sizeof (Sample);

  if (!Store)
    run.load (address, run.mask (count));
#pragma unroll
  for (int i = 0; Store && i < Count; i++)
    run.set (i, values[i], format, false);
  if (swaps)
    run.shuffle (0x2301);
  if (Store)
    run.store (address, run.mask (count));
#pragma unroll
  for (int i = 0; !Store && i < Count; i++)
    values[i] = run.get (i, format);
}

/* @count samples from (@x, @y) of a plane that is not packed. */
template <bool Store, bool IsAligned, int Count>
static __device__ __forceinline__ void
move_samples (float (&values)[Count], const CfFrame &frame, int plane, int x, int y, int count)
{
  const CfFormat &format = frame.format;
  uint8_t *row = frame.plane[plane].data + y * frame.plane[plane].stride;

  if (format.sample_bytes == 2)
    move_run<Store, IsAligned, uint16_t> (
        values, format, row, x, count, plane == 0 && format.big_endian);
  else
    move_run<Store, IsAligned, uint8_t> (
        values, format, row, x, count, plane == 1 && format.component[1].offset);
}

/* Of packed 4:2:2, chroma is in the first half of its lanes. */
template <bool Store, CfModel Model, typename Sample, int Components, int XShift = 0,
    bool IsAligned>
static __device__ __forceinline__ void
move_tile (Pixels &pixels, const CfFrame &frame, Columns<IsAligned> columns, int y)
{
  CfTile<Model, Sample, 1, Components, XShift, 0, IsAligned> tile;
  float *lanes[4] = { tile.first[0], tile.second, tile.third, tile.fourth };

  tile.place (frame, columns.x, y);
  if (!Store)
    tile.load (frame);
#pragma unroll
  for (int c = 0; c < Components; c++) {
#pragma unroll
    for (int i = 0; i < (c ? WIDTH >> XShift : WIDTH); i++) {
      if (Store)
        lanes[c][i] = pixels.at[c][i];
      else
        pixels.at[c][i] = lanes[c][i];
    }
  }
  if (Store)
    tile.store (frame);
}

/* All but subsampled chroma in planes of its own. */
template <bool Store, bool IsAligned>
static __device__ __forceinline__ void
move_pixels (Pixels &pixels, const CfFrame &frame, Columns<IsAligned> columns, int y)
{
  const CfFormat &format = frame.format;

  if (format.n_planes > 1 || format.n_components == 1) {
    move_samples<Store, IsAligned> (pixels.at[0], frame, 0, columns.x, y, columns.count);
#pragma unroll
    for (int p = 1; p < 3; p++) {
      if (format.n_planes == 3 && !format.x_shift)
        move_samples<Store, IsAligned> (pixels.at[p], frame, p, columns.x, y, columns.count);
    }
  } else if (format.x_shift) {
    move_tile<Store, CF_MODEL_YUV, uint8_t, 3, 1> (pixels, frame, columns, y);
  } else if (format.n_components == 3) {
    move_tile<Store, CF_MODEL_RGB, uint8_t, 3> (pixels, frame, columns, y);
  } else if (format.sample_bytes == 1) {
    move_tile<Store, CF_MODEL_RGB, uint8_t, 4> (pixels, frame, columns, y);
  } else {
    move_tile<Store, CF_MODEL_RGB, uint16_t, 4> (pixels, frame, columns, y);
  }
}

/* Subsampled chroma in planes of its own. U and V are at even and odd places. */
template <bool Store, bool IsAligned>
static __device__ __forceinline__ void
move_chroma (float (&pairs)[WIDTH], const CfFrame &frame, Columns<IsAligned> columns, int y)
{
  int count = (columns.count + 1) / 2;

  if (frame.format.n_planes == 2) {
    move_samples<Store, IsAligned> (pairs, frame, 1, columns.x, y, 2 * count);
    return;
  }
#pragma unroll
  for (int c = 0; c < 2; c++) {
    float values[HALF];

#pragma unroll
    for (int i = 0; i < HALF; i++)
      values[i] = Store ? pairs[2 * i + c] : 0;
    move_samples<Store, IsAligned> (values, frame, 1 + c, columns.x / 2, y, count);
#pragma unroll
    for (int i = 0; i < HALF; i++)
      pairs[2 * i + c] = values[i];
  }
}

/* Gives the samples from 1 to Count one more on either side. Past the edge the last repeats. */
template <int Count, bool IsAligned>
static __device__ __forceinline__ void
extend (float (&line)[Count + 2], Columns<IsAligned> columns, int valid)
{
  if (valid < Count) {
#pragma unroll
    for (int i = 1; i < Count; i++)
      line[i + 1] = i < valid ? line[i + 1] : line[i];
  }

  float before = __shfl_up_sync (~0u, line[Count], 1), after = __shfl_down_sync (~0u, line[1], 1);
  line[0] = columns.is_first ? line[1] : before;
  line[Count + 1] = columns.is_last ? line[Count] : after;
}

/* The source's subsampled chroma, filtered down for row @y of @grid. */
template <bool IsAligned>
static __device__ __forceinline__ void
gather_chroma (float (&lines)[2][HALF + 2], const CfConvertPass &pass, Columns<IsAligned> columns,
    CfSampleGrid grid, int y)
{
  CfChromaTaps down = cf_chroma_taps (pass.src_chroma.y, grid, y);
  int last_row = cf_frame_chroma_rows (&pass.src) - 1;
  float weight = down.weight[0], next = down.weight[1], last = down.weight[2];

#pragma unroll
  for (int i = 0; i < WIDTH; i++)
    lines[i % 2][i / 2 + 1] = 0;
    /* Known formats have two taps, whose loads can then wait together. */
#pragma unroll IsAligned ? 2 : 1
  for (int tap = 0; IsAligned ? tap < 2 : weight > 0; tap++, weight = next, next = last, last = 0) {
    int row = min (max (down.first + tap, 0), last_row);
    float pairs[WIDTH];

    if (pass.src.format.n_planes > 1) {
      move_chroma<false> (pairs, pass.src, columns, row);
    } else {
      Pixels packed;

      move_tile<false, CF_MODEL_YUV, uint8_t, 3, 1> (packed, pass.src, columns, row);
#pragma unroll
      for (int i = 0; i < WIDTH; i++)
        pairs[i] = packed.at[1 + i % 2][i / 2];
    }
#pragma unroll
    for (int i = 0; i < WIDTH; i++)
      lines[i % 2][i / 2 + 1] += weight * pairs[i];
  }
  extend<HALF> (lines[0], columns, (columns.count + 1) / 2);
  extend<HALF> (lines[1], columns, (columns.count + 1) / 2);
}

/* Constant arguments give each common curve its own code. */
template <typename Function>
static __device__ __forceinline__ void
follow_curve (Pixels &pixels, CfTransfer transfer, Function function)
{
  if (transfer <= CF_TRANSFER_SDR)
    pixels.map ([&] (CfRgb rgb) { return function (CF_TRANSFER_SDR, rgb); });
  else if (transfer == CF_TRANSFER_PQ)
    pixels.map ([&] (CfRgb rgb) { return function (CF_TRANSFER_PQ, rgb); });
  else if (transfer == CF_TRANSFER_HLG)
    pixels.map ([&] (CfRgb rgb) { return function (CF_TRANSFER_HLG, rgb); });
  else
    pixels.map ([&] (CfRgb rgb) { return function (transfer, rgb); });
}

template <bool IsAligned>
static __device__ __forceinline__ void
convert_pixels (Pixels &pixels, const CfConvertPass &pass, Columns<IsAligned> columns, int y)
{
  move_pixels<false> (pixels, pass.src, columns, y);
  if (pass.luma_is_direct && pass.src.format.x_shift) {
#pragma unroll
    for (int i = 0; i < WIDTH; i++)
      pixels.at[0][i] = pass.matrix.m[0][0] * pixels.at[0][i] + pass.matrix.m[0][3];
    return;
  }
  if (pass.src.format.x_shift) {
    float lines[2][HALF + 2];

    gather_chroma (lines, pass, columns, cf_pixel_grid (), y);
#pragma unroll
    for (int i = 0; i < 2 * WIDTH; i++) {
      const float *near = &lines[i / WIDTH][i % WIDTH / 2 + 1];

      pixels.at[1 + i / WIDTH][i % WIDTH] =
          cf_mix (*near, near[i % 2 ? 1 : -1], cf_chroma_lean (pass.src_chroma.x, i % 2));
    }
  }
  pixels.map ([&] (CfRgb samples) { return cf_matrix_apply (&pass.matrix, samples); });
  if (!pass.map.needed)
    return;
  follow_curve (pixels, pass.map.from, cf_rgb_to_light);
  pixels.map ([&] (CfRgb light) { return cf_matrix_apply (&pass.map.primaries, light); });
  if (cf_color_map_rolls_off (&pass.map))
    pixels.map (cf_roll_off_highlights);
  follow_curve (pixels, pass.map.to, cf_rgb_from_light);
  pixels.map ([&] (CfRgb rgb) { return cf_matrix_apply (&pass.after_map, rgb); });
}

static __device__ __forceinline__ float
filter_across (const Plan &plan, const float *line)
{
  return plan.across[0] * line[0] + plan.across[1] * line[1] + plan.across[2] * line[2];
}

/* Sums of U, V and, with alpha, of its weights, over the pixels of subsampled chroma. */
template <bool HasAlpha>
struct ChromaSums {
  float partial[2 + HasAlpha][HALF] = {};

  /* Takes row @index of a thread's taps. @pairs is whole if that was a sample's last row. */
  template <bool IsAligned>
  __device__ __forceinline__ void add (float (&pairs)[WIDTH], const Pixels &pixels,
      const Plan &plan, Columns<IsAligned> columns, int index)
  {
    float total[2 + HasAlpha][HALF];
    float weight = index % 2 ? plan.down.weight[1] : plan.down.weight[2];

#pragma unroll
    for (int c = 0; c < 2 + HasAlpha; c++) {
      float line[WIDTH + 2];

#pragma unroll
      for (int i = 0; i < WIDTH; i++)
        line[i + 1] =
            (c < 2 ? pixels.at[c + 1][i] : 1) * (HasAlpha ? cf_alpha_weight (pixels.at[3][i]) : 1);
      extend<WIDTH> (line, columns, columns.count);
#pragma unroll
      for (int i = 0; i < HALF; i++) {
        float row = filter_across (plan, line + 2 * i);

        total[c][i] = partial[c][i] + weight * row;
        partial[c][i] = index % 2 ? total[c][i] : plan.down.weight[0] * row;
      }
    }
#pragma unroll
    for (int i = 0; i < WIDTH; i++)
      pairs[i] = total[i % 2][i / 2] * (HasAlpha ? cf_reciprocal (total[2 * HasAlpha][i / 2]) : 1);
  }
};

template <bool IsAligned>
static __device__ __forceinline__ void
resite_chroma (float (&pairs)[WIDTH], const CfConvertPass &pass, const Plan &plan,
    Columns<IsAligned> columns, int y)
{
  float lines[2][HALF + 2];

  gather_chroma (lines, pass, columns, pass.dst_chroma.y, y);
#pragma unroll
  for (int i = 0; i < WIDTH; i++)
    pairs[i] = cf_matrix_row (&pass.matrix, 1 + i % 2, 0, filter_across (plan, lines[0] + i / 2),
        filter_across (plan, lines[1] + i / 2));
}

template <bool HasAlpha>
struct AnyFormats {
  static constexpr bool HAS_ALPHA = HasAlpha, IS_ALIGNED = false;
  static constexpr int BLOCKS = 5;

  static bool suits (const CfConvertPass &pass)
  {
    return pass.src.format.has_alpha == HasAlpha;
  }

  static __device__ __forceinline__ void set_constants (CfConvertPass &pass)
  {
  }
};

/* From 4:2:0 with the curve From to 8-bit SDR. */
template <typename Src, CfTransfer From, typename Dst>
struct KnownFormats {
  static constexpr bool HAS_ALPHA = false, IS_ALIGNED = true;
  static constexpr int BLOCKS = 6;

  static bool suits (const CfConvertPass &pass)
  {
    return Src::holds (pass.src.format) && Dst::holds (pass.dst.format) &&
        Src::is_aligned (pass.src) && Dst::is_aligned (pass.dst) && pass.src.width % WIDTH == 0 &&
        pass.map.needed && pass.map.from == From && pass.map.to == CF_TRANSFER_SDR;
  }

  template <typename Tile>
  static __device__ __forceinline__ void set_layout (CfFormat &format)
  {
    format.n_planes = Tile::PLANES;
    format.n_components = Tile::COMPONENTS;
    format.sample_bytes = Tile::SAMPLE_BYTES;
    format.x_shift = Tile::X_SHIFT;
    format.y_shift = Tile::Y_SHIFT;
    format.big_endian = false;
    if (Tile::PLANES == 3)
      format.component[1].offset = 0;
  }

  static __device__ __forceinline__ void set_constants (CfConvertPass &pass)
  {
    set_layout<Src> (pass.src.format);
    set_layout<Dst> (pass.dst.format);
    pass.luma_is_direct = pass.chroma_is_direct = false;
    pass.map.needed = true;
    pass.map.from = From;
    pass.map.to = CF_TRANSFER_SDR;
  }
};

/* Whether subsampled chroma is made of converted pixels. */
CF_INLINE bool
averages (const CfConvertPass &pass)
{
  return pass.dst.format.x_shift && !(pass.chroma_is_direct && pass.src.format.x_shift);
}

template <typename Formats>
static __global__ void __launch_bounds__ (
    32 * WARPS, cf_resident_blocks (32 * WARPS, Formats::BLOCKS))
    convert (const __grid_constant__ CfConvertPass given, const __grid_constant__ Plan plan)
{
  constexpr bool HasAlpha = Formats::HAS_ALPHA, IsAligned = Formats::IS_ALIGNED;
  CfConvertPass pass = given;

  Formats::set_constants (pass);

  const CfFormat &to = pass.dst.format;
  int lane = (int) threadIdx.x, width = pass.src.width, height = pass.src.height;
  int wanted = plan.left + ((int) blockIdx.x * STORING_LANES + lane - 1) * WIDTH;
  int x = min (max (wanted, 0), (width - 1) / WIDTH * WIDTH);
  Columns<IsAligned> columns = { x, IsAligned ? WIDTH : min (width - x, WIDTH), x == 0,
    x + WIDTH >= width };
  bool stores = x == wanted && lane > 0 && lane <= STORING_LANES;
  int top = (int) (blockIdx.y * WARPS + threadIdx.y) * plan.rows;
  int bottom = min (top + plan.rows, height);
  bool has_third_tap = to.y_shift && plan.down.weight[2] > 0;
  int taps = ((bottom - top + to.y_shift) & ~to.y_shift) + has_third_tap;
  ChromaSums<HasAlpha> sums;

#pragma unroll 1
  for (int index = 0; top < height && index < taps; index++) {
    int y = top + plan.down.first + index, chroma_y = to.y_shift ? (top + index - 1) / 2 : y;
    bool has_chroma = to.x_shift && (!to.y_shift || (index > 0 && index % 2 != has_third_tap));
    Pixels pixels = {};
    float pairs[WIDTH];

    convert_pixels (pixels, pass, columns, min (max (y, 0), height - 1));
    if (averages (pass))
      sums.add (pairs, pixels, plan, columns, to.y_shift ? index : 0);
    else if (has_chroma)
      resite_chroma (pairs, pass, plan, columns, chroma_y);
    if (!stores)
      continue;

    if (has_chroma) {
#pragma unroll
      for (int i = 0; i < WIDTH; i++) {
        pairs[i] += plan.dither[chroma_y % WIDTH][(x & WIDTH) / 2 + i / 2];
        pixels.at[1 + i % 2][i / 2] = pairs[i];
      }
      if (to.n_planes > 1 && chroma_y < cf_frame_chroma_rows (&pass.dst))
        move_chroma<true> (pairs, pass.dst, columns, chroma_y);
    }
    if (y < top || y >= bottom)
      continue;
#pragma unroll
    for (int i = 0; i < WIDTH; i++) {
      pixels.at[0][i] += plan.dither[y % WIDTH][i];
      if (!to.x_shift) {
        pixels.at[1][i] += plan.dither[y % WIDTH][i];
        pixels.at[2][i] += plan.dither[y % WIDTH][i];
      }
      pixels.at[3][i] = HasAlpha && to.has_alpha ? pixels.at[3][i] * pass.alpha_scale : 65535;
    }
    move_pixels<true> (pixels, pass.dst, columns, y);
  }
}

static Plan
make_plan (const CfConvertPass &pass, int left)
{
  const CfFormat &to = pass.dst.format;
  Plan plan = { left };

  plan.down = { 0, { 0.5f, 0.5f, 0 } };
  if (averages (pass) && to.y_shift)
    plan.down = cf_chroma_taps (cf_pixel_grid (), pass.dst_chroma.y, 0);
  else if (averages (pass))
    plan.down = { 0, { 0, 0, 1 } }; /* each row ends a sample, and begins none */
  /* A third tap makes a thread convert one row more than it stores. */
  plan.rows = to.y_shift && plan.down.weight[2] > 0 ? 8 : 2;

  CfChromaTaps across =
      cf_chroma_taps (averages (pass) ? cf_pixel_grid () : pass.src_chroma.x, pass.dst_chroma.x, 0);
  for (int i = 0; i + across.first < 2; i++)
    plan.across[i + across.first + 1] = across.weight[i];
  for (int i = 0; pass.dithers && i < WIDTH * WIDTH; i++)
    plan.dither[i / WIDTH][i % WIDTH] = cf_dither (i % WIDTH, i / WIDTH);
  return plan;
}

template <typename Formats, typename... Others>
static gboolean
launch_first_that_suits (const CfConvertPass &pass, int left, CfStream *stream, GError **error)
{
  if constexpr (sizeof...(Others) > 0) {
    if (!Formats::suits (pass))
      return launch_first_that_suits<Others...> (pass, left, stream, error);
  }

  Plan plan = make_plan (pass, left);
  CfLaunch shape = { dim3 (cf_divide_up (pass.src.width - left, STORING_LANES * WIDTH),
                         cf_divide_up (pass.src.height, WARPS * plan.rows)),
    dim3 (32, WARPS) };
  return cf_launch<convert<Formats>> (shape, stream, error, pass, plan);
}

gboolean
cf_convert_rows (const CfConvertPass *pass, int left, CfStream *stream, GError **error)
{
  constexpr CfTransfer PQ = CF_TRANSFER_PQ, HLG = CF_TRANSFER_HLG, SDR = CF_TRANSFER_SDR;

  return launch_first_that_suits<KnownFormats<P010, PQ, Nv12>, KnownFormats<P010, HLG, Nv12>,
      KnownFormats<P010, PQ, Rgb32>, KnownFormats<P010, HLG, Rgb32>,
      KnownFormats<WideI420, PQ, I420>, KnownFormats<WideI420, HLG, I420>,
      KnownFormats<Nv12, SDR, Nv12>, KnownFormats<I420, SDR, I420>, AnyFormats<true>,
      AnyFormats<false>> (*pass, left, stream, error);
}
