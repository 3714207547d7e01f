#include "image/denoise/steps.h"

#include <string.h>

CF_INLINE gsize
round_cells (const Strip *strip)
{
  return (gsize) cf_divide_up (strip->cells, VECTOR) * VECTOR;
}

CF_INLINE int
take_half (uint32_t pair, int column)
{
  return (int) (column ? pair >> 16 : pair & 0xffff);
}

CF_VECTORISED static void
compare (Strip *strip, int row)
{
  const MeanPair *means[2] = { find_means (strip, &strip->channel->before, 2 * row),
    find_means (strip, &strip->channel->before, 2 * row + 1) };
  const CfLineIn *lines = &strip->lines[2 * row % 4];
  Differences *differences = &strip->differences[(row + 3) % 3];
  gsize cells = round_cells (strip);

#pragma GCC ivdep
  for (gsize i = 0; i < cells; i++) {
    float d[4];

#pragma GCC unroll 4
    for (int n = 0; n < 4; n++)
      d[n] =
          (float) (take_half (lines[n / 2].pairs[i], n % 2) - take_half (means[n / 2][i], n % 2));
    differences->sum.at[i] = (d[0] + d[1]) + (d[2] + d[3]);
    differences->squares.at[i] = (d[0] * d[0] + d[1] * d[1]) + (d[2] * d[2] + d[3] * d[3]);
  }
}

/* Interpolates a row of the tiles before to the strip's cells. */
CF_VECTORISED static void
spread_tiles (Strip *strip, int tile_row)
{
  const CfDenoiseChannel *channel = strip->channel;
  int across = channel->columns / CF_DENOISE_TILE, first = strip->left / CF_DENOISE_TILE;
  int count = strip->cells / CF_DENOISE_TILE_CELLS;
  const CfDenoiseTile *tiles = channel->before.tiles +
      (gsize) CLAMP (tile_row, 0, channel->rows / CF_DENOISE_TILE - 1) * across;
  TileRow *row = &strip->tiles[tile_row & 1];
  CfDenoiseTile near[CELLS / CF_DENOISE_TILE_CELLS + 2];

  near[0] = tiles[MAX (first - 1, 0)];
  memcpy (near + 1, tiles + first, count * sizeof *tiles);
  near[count + 1] = tiles[MIN (first + count, across - 1)];
  for (gsize t = 0; t < (gsize) count; t++) {
#pragma GCC unroll 4
    for (int i = 0; i < CF_DENOISE_TILE_CELLS; i++) {
      const CfDenoiseTile *left = &near[t + i / 2];
      float weight = cf_denoise_tile_weight (i);

      row->flatness.at[t * CF_DENOISE_TILE_CELLS + i] =
          cf_mix (left[0].flatness, left[1].flatness, weight);
      row->weighted_mean.at[t * CF_DENOISE_TILE_CELLS + i] =
          cf_mix (left[0].weighted_mean, left[1].weighted_mean, weight);
    }
  }
}

/* Adds a row of cells to its tiles, and stores them after their last. */
CF_INLINE void
gather_tiles (Strip *strip, int row, const float *means, const float *residuals)
{
  float *restrict sum = strip->tile_sum.at, *restrict noise = strip->tile_residuals.at;
  float *restrict low = strip->tile_low.at, *restrict high = strip->tile_high.at;
  gsize cells = round_cells (strip);

  if (row % CF_DENOISE_TILE_CELLS == 0) {
    for (gsize i = 0; i < cells; i++) {
      sum[i] = low[i] = high[i] = means[i];
      noise[i] = residuals[i];
    }
    return;
  }
  for (gsize i = 0; i < cells; i++) {
    sum[i] += means[i];
    low[i] = cf_min (low[i], means[i]);
    high[i] = cf_max (high[i], means[i]);
    noise[i] += residuals[i];
  }
  if (row % CF_DENOISE_TILE_CELLS < CF_DENOISE_TILE_CELLS - 1)
    return;

  CfDenoiseTile tiles[CELLS / CF_DENOISE_TILE_CELLS];
  float step = strip->pass->step;

  for (gsize t = 0; t < cells / CF_DENOISE_TILE_CELLS; t++) {
    gsize i = t * CF_DENOISE_TILE_CELLS;
    CfDenoiseTile tile = cf_denoise_tile (sum[i] + sum[i + 1] + sum[i + 2] + sum[i + 3],
        cf_max (cf_max (high[i], high[i + 1]), cf_max (high[i + 2], high[i + 3])) -
            cf_min (cf_min (low[i], low[i + 1]), cf_min (low[i + 2], low[i + 3])),
        noise[i] + noise[i + 1] + noise[i + 2] + noise[i + 3], step);

    tiles[t].flatness = tile.flatness;
    tiles[t].weighted_mean = tile.weighted_mean;
  }
  memcpy (strip->channel->after.tiles +
          ((gsize) row / CF_DENOISE_TILE_CELLS * strip->channel->columns + strip->left +
              2 * (gsize) strip->first) /
              CF_DENOISE_TILE,
      tiles + strip->first / CF_DENOISE_TILE_CELLS,
      strip->owned / CF_DENOISE_TILE_CELLS * sizeof *tiles);
}

CF_INLINE void
look_up_variances (const Strip *strip, int row, float *restrict variances)
{
  const uint16_t *levels = strip->lines[2 * row % 4].samples;
  gsize cells = round_cells (strip);

#pragma GCC unroll 8
  for (gsize i = 0; i < cells; i += 2)
    memcpy (variances + i, strip->variance[levels[2 * i] >> CF_DENOISE_TABLE_SHIFT],
        sizeof strip->variance[0]);
}

/* Finds the gains of a row of cells, and turns its variances into the @residuals that they leave.
 */
CF_INLINE void
weigh (const Strip *strip, int row, float *restrict gains, float *restrict residuals)
{
  const Differences *above = &strip->differences[(row + 2) % 3];
  const Differences *own = &strip->differences[row % 3];
  const Differences *below = &strip->differences[(row + 1) % 3];
  const uint8_t *before = find_gains (strip, &strip->channel->before, row);
  const CfDenoiseTuning tuning = strip->tuning;
  _Alignas(64) float sum[CELLS + 2 * VECTOR], squares[CELLS + 2 * VECTOR];
  gsize cells = round_cells (strip);

  if (tuning.least_gain == 1) {
    for (gsize i = 0; i < cells; i++) {
      gains[i] = 1;
      residuals[i] *= 1 + tuning.lasting;
    }
    return;
  }
  for (gsize i = 0; i < cells; i++) {
    sum[VECTOR + i] = above->sum.at[i] + 2 * own->sum.at[i] + below->sum.at[i];
    squares[VECTOR + i] = above->squares.at[i] + 2 * own->squares.at[i] + below->squares.at[i];
  }
  sum[VECTOR - 1] = sum[VECTOR + strip->cells] = sum[VECTOR + cells] = 0;
  squares[VECTOR - 1] = squares[VECTOR + strip->cells] = squares[VECTOR + cells] = 0;
  for (gsize i = 0; i < cells; i++)
    gains[i] = before[i];
  for (gsize i = 0; i < cells; i++) {
    const float *s = sum + VECTOR + i, *q = squares + VECTOR + i;

    gains[i] = cf_denoise_gain (&tuning, gains[i] * (1.0f / 255), s[-1] + 2 * s[0] + s[1],
        q[-1] + 2 * q[0] + q[1], residuals[i]);
    residuals[i] *= gains[i] + tuning.lasting;
  }
}

/* Step 1 for a row of cells. */
CF_INLINE void
average (Strip *strip, int row, const float *gains)
{
  const CfLineIn *lines = &strip->lines[2 * row % 4];
  gsize cells = round_cells (strip);

  for (int r = 0; r < 2; r++) {
    const MeanPair *before = find_means (strip, &strip->channel->before, 2 * row + r);
    Row *out = &strip->rows[(2 * row + r) % 3];
    float unit = cf_channel_unit (&strip->pass->dst.format), amount = strip->tuning.amount / unit;
    float kept = strip->pass->kept / unit - amount, offset = strip->pass->offset / unit;

#pragma GCC ivdep
    for (gsize i = 0; i < cells; i++) {
#pragma GCC unroll 2
      for (int n = 0; n < 2; n++) {
        float sample = (float) take_half (lines[r].pairs[i], n);

        out->samples[n].at[i] = cf_mix ((float) take_half (before[i], n), sample, gains[i]);
        out->results[n].at[i] = kept * sample + offset;
      }
    }
  }
}

/* Keeps the means and the gains of step 1 as history, but for the margins. */
CF_INLINE void
remember (const Strip *strip, int row, const float *gains)
{
  uint8_t *restrict bytes = find_gains (strip, &strip->channel->after, row);
  gsize first = strip->first, end = first + strip->owned;

  for (gsize i = first; i < end; i++)
    bytes[i] = (uint8_t) (int) (gains[i] * 255);
  for (int y = 2 * row; y < 2 * row + 2; y++) {
    MeanPair *after = find_means (strip, &strip->channel->after, y);
    const Cells *means = strip->rows[y % 3].samples;

#pragma GCC ivdep
    for (gsize i = first; i < end; i++) {
      /* This leaves the rounded value in the low bits. */
      CfFloatBits even = { means[0].at[i] + 0x1p23f }, odd = { means[1].at[i] + 0x1p23f };

      after[i] = (even.bits & 0xffff) | (uint32_t) odd.bits << 16;
    }
  }
}

/* Step 2, and step 3 for the windows that are cells. */
CF_INLINE void
smooth_cells (Strip *strip, int row, const float *residuals, float *restrict cell_means)
{
  const TileRow *above = &strip->tiles[((row + 2) / 4 - 1) & 1];
  const TileRow *below = &strip->tiles[(row + 2) / 4 & 1];
  Row *rows[2] = { &strip->rows[2 * row % 3], &strip->rows[(2 * row + 1) % 3] };
  const CfDenoiseTuning tuning = strip->tuning;
  float weight = cf_denoise_tile_weight (row), limit = strip->channel->blotch_limit;
  float amount = strip->tuning.amount / cf_channel_unit (&strip->pass->dst.format);
  gsize cells = round_cells (strip);

#pragma GCC ivdep
  for (gsize i = 0; i < cells; i++) {
    float samples[4], results[4];

#pragma GCC unroll 4
    for (int n = 0; n < 4; n++)
      samples[n] = rows[n / 2]->samples[n % 2].at[i];

    CfDenoiseTile around = { cf_mix (above->flatness.at[i], below->flatness.at[i], weight),
      cf_mix (above->weighted_mean.at[i], below->weighted_mean.at[i], weight) };
    float mean = cell_means[i] = cf_denoise_mean (samples);
    float change = cf_denoise_flatten (around, mean, residuals[i], limit, tuning.band_limit);
    float scale = strip->scale.at[i] = cf_denoise_window_scale (&tuning, residuals[i]);

#pragma GCC unroll 4
    for (int n = 0; n < 4; n++) {
      float flat = rows[n / 2]->samples[n % 2].at[i] = samples[n] + change;

      results[n] = rows[n / 2]->results[n % 2].at[i] + amount * flat;
    }
    cf_denoise_window (samples, mean, scale, amount, results);
#pragma GCC unroll 4
    for (int n = 0; n < 4; n++)
      rows[n / 2]->results[n % 2].at[i] = results[n];
  }
}

/* Of the samples as they came in. */
CF_INLINE void
find_cell_means (const Strip *strip, int row, float *restrict means)
{
  const uint32_t *top = strip->lines[2 * row % 4].pairs,
                 *bottom = strip->lines[(2 * row + 1) % 4].pairs;
  gsize cells = round_cells (strip);

  for (gsize i = 0; i < cells; i++)
    means[i] = (float) (take_half (top[i], 0) + take_half (top[i], 1) + take_half (bottom[i], 0) +
                   take_half (bottom[i], 1)) /
        4;
}

CF_VECTORISED static void
update (Strip *strip, int row, bool is_owned)
{
  Cells gains, residuals, cell_means;

  look_up_variances (strip, row, residuals.at);
  weigh (strip, row, gains.at, residuals.at);
  if (strip->pass->only_tiles) {
    find_cell_means (strip, row, cell_means.at);
  } else {
    average (strip, row, gains.at);
    if (is_owned && strip->pass->remembers)
      remember (strip, row, gains.at);
    smooth_cells (strip, row, residuals.at, cell_means.at);
  }
  if (is_owned)
    gather_tiles (strip, row, cell_means.at, residuals.at);
}

/* From the cell before the first. */
CF_INLINE float *
shift_right (Cells *cells)
{
  return (float *) cells + VECTOR - 1;
}

/* Step 3 for the windows between a row of cells and the one above it. */
CF_VECTORISED static void
smooth_corners (Strip *strip, int row)
{
  Row *top = &strip->rows[(2 * row + 2) % 3], *bottom = &strip->rows[2 * row % 3];
  const float *from[4] = { shift_right (&top->samples[1]), top->samples[0].at,
    shift_right (&bottom->samples[1]), bottom->samples[0].at };
  float *to[4] = { shift_right (&top->results[1]), top->results[0].at,
    shift_right (&bottom->results[1]), bottom->results[0].at };
  float amount = strip->tuning.amount / cf_channel_unit (&strip->pass->dst.format);
  gsize cells = round_cells (strip);

  strip->scale.at[0] = CF_DENOISE_NO_WINDOW;
  if (strip->cells < CELLS)
    strip->scale.at[strip->cells] = CF_DENOISE_NO_WINDOW;
#pragma GCC ivdep
  for (gsize i = 0; i < cells; i++) {
    float samples[4] = { from[0][i], from[1][i], from[2][i], from[3][i] };
    float results[4] = { to[0][i], to[1][i], to[2][i], to[3][i] };

    cf_denoise_window (samples, cf_denoise_mean (samples), strip->scale.at[i], amount, results);
#pragma GCC unroll 4
    for (int n = 0; n < 4; n++)
      to[n][i] = results[n];
  }
}

void
cf_denoise_strip_compare (Strip *strip, int row)
{
  compare (strip, row);
}

void
cf_denoise_strip_filter (Strip *strip, int row, bool is_first, bool is_owned)
{
  bool smooths = !strip->pass->only_tiles;

  if (smooths && is_first)
    spread_tiles (strip, (row + 2) / 4 - 1);
  if (smooths && (is_first || row % 4 == 2))
    spread_tiles (strip, (row + 2) / 4);
  update (strip, row, is_owned);
  if (smooths && !is_first)
    smooth_corners (strip, row);
}
