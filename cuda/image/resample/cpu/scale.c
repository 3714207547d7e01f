/* Scaling on the CPU. Columns and lines are the output's, named as they lie in the source: a
 * quarter turn swaps them only as they are stored.
 *
 * A band of lines is filtered down, a chunk of the source's rows at a time, each channel by itself.
 * It is then transposed, so that the filter across also runs on whole vectors, one texel of every
 * line in each. */
#include "image/resample/cpu/tiles.h"

#define LINES 16
#define MAX_COLUMNS 256
/* Samples of a row for each tile, so that they stay near the first cache. */
#define SPAN 1024
#define CHUNK 64 /* texels */
#define LANES 8
#define CACHE_LINE 64

typedef float Vector __attribute__ ((vector_size (LANES * sizeof (float))));
typedef float ShortVector __attribute__ ((vector_size (sizeof (Vector) / 2)));
typedef float LongVector __attribute__ ((vector_size (2 * sizeof (Vector))));
typedef int Indices __attribute__ ((vector_size (sizeof (Vector))));

typedef struct {
  int count;  /* weights for each */
  int *first; /* source texel of each */
  float *weights;
} Filters;

typedef struct {
  const CfTexelGroup *group;
  const CfOutline *outline;
  bool turned;
  int columns, tile_columns;
  int max_span, max_rows; /* source texels that a tile reads */
  Filters across, down;
} Scaler;

/* One thread's. */
typedef struct {
  float *chunk; /* by channel, row and texel */
  float *band;  /* by texel, channel and line */
  uint32_t by_column[2][MAX_COLUMNS][LINES], by_line[2][LINES][MAX_COLUMNS];
} Scratch;

static Filters
filters_new (const CfFilterAxis *axis, int length)
{
  int count = MIN (axis->taps, axis->length);
  Filters filters = { count, g_new (int, length), g_new (float, (gsize) length *count) };

  for (int i = 0; i < length; i++) {
    CfWindow window = cf_window_of_line (axis, i);
    float *weights = filters.weights + (gsize) i * count;
    float scale = cf_window_weights (axis, &window, weights);

    filters.first[i] = window.first;
    for (int tap = 0; tap < count; tap++)
      weights[tap] *= scale;
  }
  return filters;
}

static void
filters_free (Filters *filters)
{
  g_free (filters->first);
  g_free (filters->weights);
}

/* The source texels that @count filters from @index span. They may run backwards. */
CF_INLINE void
filters_span (const Filters *filters, int index, int count, int *first, int *length)
{
  int one_end = filters->first[index], other_end = filters->first[index + count - 1];

  *first = MIN (one_end, other_end);
  *length = ABS (one_end - other_end) + filters->count;
}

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
    const Filters *down, CfRect area, const float *chunk, int top, float *band, int channels)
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
  cf_pack_sums (group, sums, NULL, LINES, low, high, kind);
}

CF_INLINE void
scale_tile (const Scaler *scaler, const CfTexelGroup *group, CfRect area, Scratch *scratch,
    CfTexelKind kind)
{
  const Filters *across = &scaler->across;
  const ptrdiff_t width = CHUNK, pitch = (ptrdiff_t) kind.channels * LINES;
  CfRect source;

  filters_span (across, area.x, area.width, &source.x, &source.width);
  filters_span (&scaler->down, area.y, area.height, &source.y, &source.height);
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

CF_VECTORISED static void
scale_band (const void *data, int begin, int end, int worker)
{
  const Scaler *scaler = data;
  const CfTexelGroup group = *scaler->group;
  gsize chunk_size = (gsize) scaler->max_rows * group.channels * CHUNK;
  gsize band_size = (gsize) (scaler->max_span + CHUNK) * group.channels * LINES;
  g_autofree float *memory = g_new (float, chunk_size + band_size + CACHE_LINE / sizeof (float));
  Scratch scratch;

  scratch.chunk = memory + -(uintptr_t) memory % CACHE_LINE / sizeof (float);
  scratch.band = scratch.chunk + chunk_size;
  for (int x = 0; x < scaler->columns; x += scaler->tile_columns) {
    CfRect area = { x, begin, MIN (scaler->tile_columns, scaler->columns - x), end - begin };
    CfRect tile = scaler->turned ? (CfRect){ area.y, area.x, area.height, area.width } : area;
    CfCoverage coverage = cf_outline_classify (scaler->outline, &group, tile);

    if (coverage != CF_COVERAGE_NONE) {
      CF_WITH_TEXEL_KIND (&group, scale_tile, scaler, &group, area, &scratch);
      for (int word = 0; !scaler->turned && word < cf_texel_words (&group); word++)
        turn_into_lines (&scratch, word, area.width);
    }
    cf_resample_store_tile (&group, scaler->outline, tile, coverage,
        scaler->turned
            ? (CfTileWords){ { *scratch.by_column[0], *scratch.by_column[1] }, LINES }
            : (CfTileWords){ { *scratch.by_line[0], *scratch.by_line[1] }, MAX_COLUMNS });
  }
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
  Scaler scaler = { group, outline, turned, columns, tile_columns,
    (int) MIN (cf_footprint_limit (across, tile_columns), across->length),
    (int) MIN (cf_footprint_limit (down, LINES), down->length), filters_new (across, columns),
    filters_new (down, lines) };

  cf_workers_run (workers, lines, LINES, scale_band, &scaler);
  filters_free (&scaler.across);
  filters_free (&scaler.down);
}
