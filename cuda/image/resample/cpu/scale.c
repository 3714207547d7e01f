/* Scaling on the CPU. Columns and lines are the output's, named as they lie in the source: a
 * quarter turn swaps them only as they are stored.
 *
 * A band of lines is filtered down, a chunk of the source's rows at a time, each channel by itself.
 * It is then transposed, so that the filter across also runs on whole vectors, one texel of every
 * line in each. This file does so in floats, which serve every case. */
#include "image/resample/cpu/filters.h"

#define LINES CF_SCALE_LINES
#define MAX_COLUMNS CF_SCALE_COLUMNS
/* Samples of a row for each tile, so that they stay near the first cache. */
#define SPAN 1024
#define CHUNK CF_SCALE_CHUNK /* texels */
#define LANES 8
#define CACHE_LINE 64

typedef float Vector __attribute__ ((vector_size (LANES * sizeof (float))));
typedef float ShortVector __attribute__ ((vector_size (sizeof (Vector) / 2)));
typedef float LongVector __attribute__ ((vector_size (2 * sizeof (Vector))));
typedef int Indices __attribute__ ((vector_size (sizeof (Vector))));

typedef struct {
  const CfTexelGroup *group;
  const CfOutline *outline;
  bool turned;
  int columns, tile_columns;
  int max_span, max_rows; /* source texels that a tile reads */
  CfFilters across, down;
  bool is_fixed; /* tiles that are all opaque picture go in fixed point */
  CfPicker picker;
} Scaler;

/* One thread's. */
typedef struct {
  float *chunk; /* by channel, row and texel */
  float *band;  /* by texel, channel and line */
  uint32_t by_column[2][MAX_COLUMNS][LINES], by_line[2][LINES][MAX_COLUMNS];
} Scratch;

/* A chunk of one row. Where @alpha is a channel, the others are multiplied by it. */
CF_INLINE void
unpack_row (const CfTexelGroup *restrict group, const uint8_t *restrict from, float *restrict to,
    ptrdiff_t pitch, CfTexelKind kind, int step, int alpha)
{
#pragma GCC ivdep
#pragma GCC unroll 1
  for (ptrdiff_t i = 0; i < CHUNK; i++) {
    uint32_t words[2] = { cf_texel_get (from + i * step, MIN (step, 4)),
      step > 4 ? cf_texel_get (from + i * step + 4, 4) : 0 };
    float share = alpha < 0 ? 1 : cf_words_sample (group, kind, alpha, words) + CF_LEAST_ALPHA;

#pragma GCC unroll 4
    for (int c = 0; c < kind.channels; c++) {
      /* Three bytes would only be put together to be taken apart. */
      float sample =
          step == 3 ? (float) from[i * step + c] : cf_words_sample (group, kind, c, words);

      to[c * pitch + i] = c == alpha ? share : share * sample;
    }
  }
}

/* @area is a chunk wide, and may reach past the picture. */
CF_INLINE void
unpack_chunk (
    const CfTexelGroup *group, CfRect area, float *chunk, CfTexelKind kind, int step, int alpha)
{
  int width = CHUNK, left_over = group->src.width - area.x;
  uint8_t last[CHUNK * sizeof (CfTexel)];

  if (left_over <= width)
    memset (last, 0, sizeof last);
  for (int y = 0; y < area.height; y++) {
    const uint8_t *from = cf_texel_address (group, &group->src, area.x, area.y + y);

    /* The hardware does not follow so many rows. */
    for (int i = 0; i < width * step; i += CACHE_LINE)
      __builtin_prefetch (from + 2 * width * step + i, 0, 2);
    if (left_over <= width)
      from = memcpy (last, from, (gsize) (left_over - 1) * step + cf_texel_bytes (group));
    unpack_row (group, from, chunk + (ptrdiff_t) y * width, (ptrdiff_t) area.height * width, kind,
        step, alpha);
  }
}

CF_INLINE void
unpack_any_chunk (const CfTexelGroup *group, CfRect area, float *chunk, CfTexelKind kind)
{
  int bytes = kind.channels * kind.sample_bytes;

  if (kind.channels == 4 && cf_weighs_by_alpha (group)) {
    if (group->alpha_channel == 0)
      unpack_chunk (group, area, chunk, kind, bytes, 0);
    else
      unpack_chunk (group, area, chunk, kind, bytes, 3);
  } else if (bytes > 1 || group->step == 1) {
    unpack_chunk (group, area, chunk, kind, bytes, -1);
  } else if (group->step == 2) {
    unpack_chunk (group, area, chunk, kind, 2, -1);
  } else {
    unpack_chunk (group, area, chunk, kind, 4, -1);
  }
}

/* Spelt out in vectors, the sums stay in registers. */
#define FILTER_AS(Type) \
  do { \
    const int vectors = count * (int) sizeof (float) / (int) sizeof (Type); \
    const Type *values = (const Type *) from; \
    Type sums[CHUNK * sizeof (float) / sizeof (Type)]; \
    _Pragma ("GCC unroll 16") for (int i = 0; i < vectors; i++) sums[i] = weights[0] * values[i]; \
    for (ptrdiff_t tap = 1; tap < taps; tap++) { \
      _Pragma ("GCC unroll 16") for (int i = 0; i < vectors; i++) sums[i] += \
          weights[tap] * values[tap * vectors + i]; \
    } \
    _Pragma ("GCC unroll 16") for (int i = 0; i < vectors; i++) ((Type *) to)[i] = sums[i]; \
  } while (0)

/* @count values at once. Each tap's follow the last's. */
CF_INLINE void
filter_values (float *to, const float *from, const float *weights, int taps, int count)
{
  if (CF_LANES > LANES)
    FILTER_AS (LongVector);
  else if (CF_LANES == LANES)
    FILTER_AS (Vector);
  else
    FILTER_AS (ShortVector);
}

/* LANES by LANES. The pitches are in vectors. */
CF_INLINE void
transpose_vectors (Vector *to, ptrdiff_t to_pitch, const Vector *from, ptrdiff_t from_pitch)
{
  Vector pairs[LANES], fours[LANES];

#pragma GCC unroll 4
  for (int i = 0; i < LANES; i += 2) {
    Vector a = from[i * from_pitch], b = from[(i + 1) * from_pitch];

    pairs[i] = CF_SHUFFLE (Indices, a, b, 0, 8, 1, 9, 4, 12, 5, 13);
    pairs[i + 1] = CF_SHUFFLE (Indices, a, b, 2, 10, 3, 11, 6, 14, 7, 15);
  }
#pragma GCC unroll 4
  for (int i = 0; i < LANES; i += 2) {
    Vector a = pairs[(i & 4) + i % 4 / 2], b = pairs[(i & 4) + i % 4 / 2 + 2];

    fours[i] = CF_SHUFFLE (Indices, a, b, 0, 1, 8, 9, 4, 5, 12, 13);
    fours[i + 1] = CF_SHUFFLE (Indices, a, b, 2, 3, 10, 11, 6, 7, 14, 15);
  }
#pragma GCC unroll 4
  for (int i = 0; i < LANES / 2; i++) {
    Vector a = fours[i], b = fours[i + 4];

    to[i * to_pitch] = CF_SHUFFLE (Indices, a, b, 0, 1, 2, 3, 8, 9, 10, 11);
    to[(i + 4) * to_pitch] = CF_SHUFFLE (Indices, a, b, 4, 5, 6, 7, 12, 13, 14, 15);
  }
}

/* One channel of a chunk, whose first row is @top, into its place in the band. */
CF_INLINE void
filter_down (
    const CfFilters *down, CfRect area, const float *chunk, int top, float *band, int channels)
{
  const int vectors = CHUNK / LANES, pitch = channels * LINES / LANES;
  _Alignas(CACHE_LINE) Vector lines[LINES][CHUNK / LANES];

  for (int i = 0; i < LINES; i++) {
    int line = area.y + MIN (i, area.height - 1);

    filter_values ((float *) lines[i], chunk + (ptrdiff_t) (down->first[line] - top) * CHUNK,
        down->weights + (gsize) line * down->count, down->count, CHUNK);
  }
  if (CF_LANES < LANES) {
    for (int x = 0; x < CHUNK; x += 4) {
      for (int i = 0; i < LINES; i += 4)
        cf_transpose_square (band + x * channels * LINES + i, pitch * (int) sizeof (Vector),
            (float *) lines[i] + x, sizeof lines[0], sizeof (float));
    }
    return;
  }
  for (int x = 0; x < vectors; x++) {
    for (int i = 0; i < LINES; i += LANES)
      transpose_vectors (
          (Vector *) band + x * LANES * pitch + i / LANES, pitch, &lines[i][x], CHUNK / LANES);
  }
}

/* @band starts at the column's first tap. */
CF_INLINE void
filter_across (const CfTexelGroup *restrict group, const float *band, const float *weights,
    int taps, uint32_t *restrict low, uint32_t *restrict high, CfTexelKind kind)
{
  _Alignas(CACHE_LINE) float sums[CF_TEXEL_CHANNELS * LINES];

  filter_values (sums, band, weights, taps, kind.channels * LINES);
  cf_pack_sums (group, sums, LINES, low, high, kind);
}

CF_INLINE void
filter_tile (const Scaler *scaler, const CfTexelGroup *group, CfRect area, Scratch *scratch,
    CfTexelKind kind)
{
  const CfFilters *across = &scaler->across;
  const ptrdiff_t width = CHUNK, pitch = (ptrdiff_t) kind.channels * LINES;
  CfRect source;

  cf_filters_span (across, area.x, area.width, &source.x, &source.width);
  cf_filters_span (&scaler->down, area.y, area.height, &source.y, &source.height);
  for (int x = 0; x < source.width; x += (int) width) {
    unpack_any_chunk (
        group, (CfRect){ source.x + x, source.y, 0, source.height }, scratch->chunk, kind);
    for (ptrdiff_t c = 0; c < kind.channels; c++)
      filter_down (&scaler->down, area, scratch->chunk + c * source.height * width, source.y,
          scratch->band + x * pitch + c * LINES, kind.channels);
  }
  for (int i = 0; i < area.width; i++)
    filter_across (group, scratch->band + (across->first[area.x + i] - source.x) * pitch,
        across->weights + (gsize) (area.x + i) * across->count, across->count,
        scratch->by_column[0][i], scratch->by_column[1][i], kind);
}

/* The number of columns is rounded up to a multiple of four. */
CF_INLINE void
turn_into_lines (Scratch *scratch, int word, int columns)
{
  for (int x = 0; x < columns; x += 4) {
    for (int y = 0; y < LINES; y += 4)
      cf_transpose_square (&scratch->by_line[word][y][x], sizeof scratch->by_line[0][0],
          &scratch->by_column[word][x][y], sizeof scratch->by_column[0][0], 4);
  }
}

static CfRect
find_tile (const Scaler *scaler, CfRect area)
{
  return scaler->turned ? (CfRect){ area.y, area.x, area.height, area.width } : area;
}

static CfCoverage
classify (const Scaler *scaler, CfRect area)
{
  return cf_outline_classify (scaler->outline, scaler->group, find_tile (scaler, area));
}

CF_VECTORISED static void
scale_in_floats (const Scaler *scaler, CfRect area, CfCoverage coverage, Scratch *scratch)
{
  const CfTexelGroup group = *scaler->group;

  if (coverage != CF_COVERAGE_NONE) {
    CF_WITH_TEXEL_KIND (&group, filter_tile, scaler, &group, area, scratch);
    for (int word = 0; !scaler->turned && word < cf_texel_words (&group); word++)
      turn_into_lines (scratch, word, area.width);
  }
  cf_resample_store_tile (&group, scaler->outline, find_tile (scaler, area), coverage,
      scaler->turned
          ? (CfTileWords){ { *scratch->by_column[0], *scratch->by_column[1] }, LINES }
          : (CfTileWords){ { *scratch->by_line[0], *scratch->by_line[1] }, MAX_COLUMNS });
}

static bool
scale_in_fixed_point (const Scaler *scaler, CfRect area, const Scratch *scratch)
{
  CfScaleTile tile = { &scaler->across, &scaler->down, area, { 0 }, scratch->chunk, scratch->band };

  cf_filters_span (&scaler->across, area.x, area.width, &tile.source.x, &tile.source.width);
  return scaler->is_fixed && cf_cpu_kernels ()->scale_tile (scaler->group, &tile);
}

static void
scale_area (const Scaler *scaler, CfRect area, Scratch *scratch)
{
  CfCoverage coverage = classify (scaler, area);
  CfRect left = { area.x, area.y, area.width / 2, area.height };
  CfRect right = { area.x + left.width, area.y, area.width - left.width, area.height };

  if (coverage == CF_COVERAGE_FULL &&
      (scaler->picker.pieces || scale_in_fixed_point (scaler, area, scratch)))
    return;
  /* Only a narrow strip need take the slow way for a border at the side. */
  if (coverage == CF_COVERAGE_PARTIAL && area.width >= 32 &&
      (classify (scaler, left) != coverage || classify (scaler, right) != coverage)) {
    scale_area (scaler, left, scratch);
    scale_area (scaler, right, scratch);
  } else {
    scale_in_floats (scaler, area, coverage, scratch);
  }
}

static void
pick_band (const Scaler *scaler, int begin, int end)
{
  const CfTexelGroup *group = scaler->group;
  const int *rows = scaler->down.first;

  for (int y = begin; y < end; y++) {
    const uint8_t *from = cf_texel_address (group, &group->src, 0, rows[y]);
    uint8_t *to = cf_texel_address (group, &group->dst, 0, y);

    if (group->step > cf_texel_bytes (group)) {
      uint8_t source[CF_MAX_SIZE], picked[CF_MAX_SIZE];

      cf_resample_compact (source, from, group->src.width, group->step);
      cf_cpu_kernels ()->pick_row (&scaler->picker, source, picked);
      cf_resample_spread (to, picked, group->dst.width, group->step);
    } else if (y > begin && rows[y] == rows[y - 1]) {
      memcpy (to, to - group->dst.stride, scaler->picker.bytes);
    } else {
      cf_cpu_kernels ()->pick_row (&scaler->picker, from, to);
    }
  }
}

static void
scale_band (const void *data, int begin, int end, int worker)
{
  const Scaler *scaler = data;
  CfCoverage coverage = classify (scaler, (CfRect){ 0, begin, scaler->columns, end - begin });

  if (scaler->picker.pieces && coverage != CF_COVERAGE_NONE)
    pick_band (scaler, begin, end);
  if (scaler->picker.pieces && coverage == CF_COVERAGE_FULL)
    return;

  gsize chunk_size = (gsize) scaler->max_rows * scaler->group->channels * CHUNK;
  gsize band_size = (gsize) (scaler->max_span + CHUNK) * scaler->group->channels * LINES;
  g_autofree float *memory = g_new (float, chunk_size + band_size + CACHE_LINE / sizeof (float));
  Scratch scratch;

  scratch.chunk = memory + -(uintptr_t) memory % CACHE_LINE / sizeof (float);
  scratch.band = scratch.chunk + chunk_size;
  for (int x = 0; x < scaler->columns; x += scaler->tile_columns)
    scale_area (scaler,
        (CfRect){ x, begin, MIN (scaler->tile_columns, scaler->columns - x), end - begin },
        &scratch);
}

void
cf_resample_scale_cpu (const CfTexelGroup *group, const CfOutline *outline, CfWorkers *workers)
{
  const CfFilterAxis *across = &group->across, *down = &group->down;
  bool turned = across->position.per_x == 0;
  int columns = turned ? group->dst.height : group->dst.width;
  int lines = turned ? group->dst.width : group->dst.height;
  double ratio = fabs (across->position.per_x + across->position.per_y);
  /* Its span just fills whole chunks. */
  double fitting = ((double) SPAN / MAX (group->channels, 2) - across->taps) / ratio;
  int tile_columns = (int) CLAMP (fitting, 4, MAX_COLUMNS) & ~3;
  int block = CF_SCALE_BLOCK / group->channels;

  if (tile_columns > block)
    tile_columns -= tile_columns % block;

  Scaler scaler = { group, outline, turned, columns, tile_columns,
    (int) MIN (cf_footprint_limit (across, tile_columns), across->length),
    (int) MIN (cf_footprint_limit (down, LINES), down->length), cf_filters_new (across, columns),
    cf_filters_new (down, lines) };

  if (!turned) {
    if (across->filter == CF_INTERPOLATION_NEAREST)
      scaler.picker = cf_picker_new (group, &scaler.across);
    scaler.is_fixed = MAX (scaler.across.count, scaler.down.count) <= cf_most_fixed_terms (group);
  }
  cf_workers_run (workers, lines, LINES, scale_band, &scaler);
  cf_picker_free (&scaler.picker);
  cf_filters_free (&scaler.across);
  cf_filters_free (&scaler.down);
}
