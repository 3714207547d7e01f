/* Scaling in fixed point, and by picking bytes. As with floats, lines are filtered down and then
 * transposed, so that a vector holds the same sample of each. */
#pragma once

#include "image/resample/cpu/kernels.h"
#include "image/resample/cpu/simd.h"

#define CHUNK_VECTORS (CF_SCALE_CHUNK / CF_HALVES)
#define BLOCK CF_SCALE_BLOCK

CF_INLINE CfHalves
spread_weight (uint32_t both_halves)
{
  return (CfHalves) ((CfWords){ 0 } + both_halves);
}

/* A chunk of each row, from the sample @left on. Returns the bits that all words have. Of 8-bit
 * samples, a vector of the even ones is followed by one of the odd ones. */
CF_INLINE CfWords
unpack_rows (const CfTexelGroup *group, CfRect source, int left, CfHalves *to, int sample_bytes)
{
  const CfFixedFormat format = cf_fixed_format (group);
  const int bytes = CF_SCALE_CHUNK * sample_bytes;
  const int gap = group->step / group->channels; /* from one sample to the next */
  int left_over = ((group->src.width - source.x) * group->channels - left) * sample_bytes;
  const uint8_t *row = cf_texel_address (group, &group->src, source.x, source.y) + left * gap;
  CfWords common = ~(CfWords){ 0 };
  uint8_t last[2 * CF_SCALE_CHUNK];

  if (left_over < bytes)
    memset (last, 255, sizeof last);
  for (int y = 0; y < source.height; y++, row += group->src.stride) {
    const uint8_t *from = last;

    /* One more leaves the vectors a whole chunk. */
    if (gap > sample_bytes)
      cf_resample_compact (last, row, MIN (left_over, bytes + 1), gap);
    else
      from = left_over < bytes ? memcpy (last, row, left_over) : row;
    /* The hardware does not follow so many rows. */
    for (int i = 0; i < CF_SCALE_CHUNK * gap; i += 64)
      __builtin_prefetch (row + 256 + i, 0, 2);
#pragma GCC unroll 8
    for (int i = 0; i < bytes; i += CF_SIMD_BYTES) {
      CfWords words = cf_simd_load (from + i);

      common &= words;
      *to++ =
          sample_bytes == 2 ? cf_fixed_from_halves (words, format) : cf_fixed_from_bytes (words, 0);
      if (sample_bytes == 1)
        *to++ = cf_fixed_from_bytes (words, true);
    }
  }
  return common;
}

/* Filters the chunk down into @lines of the tile, and gives @band a vector for each sample. */
CF_INLINE void
filter_chunk_down (const CfScaleTile *tile, CfRect lines, int top, CfHalves *band, int sample_bytes)
{
  const CfFilters *down = tile->down;
  const int taps = down->count;
  CfHalves filtered[CF_HALVES][CHUNK_VECTORS];

#pragma GCC unroll 1
  for (int i = 0; i < CF_HALVES; i++) {
    int line = lines.y + MIN (i, lines.height - 1);
    const CfHalves *from =
        (const CfHalves *) tile->chunk + (down->first[line] - top) * CHUNK_VECTORS;
    const uint32_t *weights = down->fixed + line * taps;
    CfHalves sums[CHUNK_VECTORS] = { { 0 } };

    for (int tap = 0; tap < taps; tap++, from += CHUNK_VECTORS) {
#pragma GCC unroll 8
      for (int v = 0; v < CHUNK_VECTORS; v++)
        sums[v] += cf_simd_multiply (from[v], spread_weight (weights[tap]));
    }
#pragma GCC unroll 8
    for (int v = 0; v < CHUNK_VECTORS; v++)
      filtered[i][v] = sums[v];
  }
#pragma GCC unroll 1
  for (int x = 0; x < CF_SCALE_CHUNK; x += 8) {
    int v = x / CF_HALVES, within = x % CF_HALVES;
    CfHalves *to = band + (sample_bytes == 2 ? x : v / 2 * CF_SIMD_BYTES + 2 * within + v % 2);
    CfHalves square[8];

#pragma GCC unroll 8
    for (int i = 0; i < 8; i++)
      square[i] = (CfHalves) cf_simd_load_lanes (
          (int16_t *) filtered[i] + x, (int16_t *) filtered[(i + 8) % CF_HALVES] + x);
    cf_simd_transpose (square);
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++)
      to[i * 2 / sample_bytes] = square[i];
  }
}

/* Columns from @first on, of which those past @last repeat it. */
CF_INLINE void
filter_block_across (
    const CfScaleTile *tile, ptrdiff_t first, ptrdiff_t last, CfHalves block[BLOCK], int channels)
{
  const CfFilters *across = tile->across;
  const ptrdiff_t taps = across->count;
  const ptrdiff_t left = tile->source.x;
  const int together = 4 / channels;

  const ptrdiff_t pixels = BLOCK / channels;

#pragma GCC unroll 1
  for (ptrdiff_t x = 0; x < pixels; x += together) {
    const CfHalves *from[4];
    const uint32_t *weights[4];
    CfHalves sums[4] = { { 0 } };

#pragma GCC unroll 4
    for (int i = 0; i < together; i++) {
      ptrdiff_t column = MIN (first + x + i, last);

      from[i] = (const CfHalves *) tile->band + (across->first[column] - left) * channels;
      weights[i] = across->fixed + column * taps;
    }
    for (ptrdiff_t tap = 0; tap < taps; tap++) {
#pragma GCC unroll 4
      for (int i = 0; i < together * channels; i++)
        sums[i] += cf_simd_multiply (from[i / channels][tap * channels + i % channels],
            spread_weight (weights[i / channels][tap]));
    }
#pragma GCC unroll 4
    for (int i = 0; i < together * channels; i++)
      block[x * channels + i] = sums[i];
  }
}

CF_INLINE void
store_block (const CfHalves block[BLOCK], CfFixedFormat format, uint8_t *to, ptrdiff_t pitch,
    int sample_bytes)
{
#pragma GCC unroll 1
  for (int x = 0; x < BLOCK; x += 16 / sample_bytes, to += 16) {
    CfHalves square[8];

#pragma GCC unroll 8
    for (int i = 0; i < 8; i++)
      square[i] = (CfHalves) (sample_bytes == 2
              ? cf_fixed_to_halves (block[x + i], format)
              : cf_fixed_to_bytes (block[x + 2 * i], block[x + 2 * i + 1]));
    cf_simd_transpose (square);
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++)
      cf_simd_store_lanes (to + i * pitch, to + (i + 8) % CF_HALVES * pitch, (CfWords) square[i]);
  }
}

CF_INLINE void
scale_tile_as (const CfTexelGroup *group, const CfScaleTile *tile, bool *is_done, CfTexelKind kind)
{
  const CfRect output = tile->output;
  const int bytes = kind.channels * kind.sample_bytes;
  uint8_t rows[CF_HALVES][CF_SCALE_COLUMNS * 4 + 2 * BLOCK];
  CfHalves block[BLOCK];

  if (bytes > 4)
    return;
  for (int y = output.y; y < output.y + output.height; y += CF_HALVES) {
    CfRect lines = { 0, y, 0, MIN (output.y + output.height - y, CF_HALVES) };
    CfRect source = tile->source;

    cf_filters_span (tile->down, y, lines.height, &source.y, &source.height);
    for (int x = 0; x < source.width * kind.channels; x += CF_SCALE_CHUNK) {
      CfWords common = unpack_rows (group, source, x, tile->chunk, kind.sample_bytes);

      if (cf_texel_has_alpha (group, kind) && !cf_simd_is_opaque (common, group->alpha_channel))
        return;
      filter_chunk_down (tile, lines, source.y, (CfHalves *) tile->band + x, kind.sample_bytes);
    }
    for (int x = 0; x < output.width; x += BLOCK / kind.channels) {
      const uint8_t *to = cf_texel_address (group, &group->dst, output.x + x, y);

#pragma GCC unroll 16
      for (int i = 0; i < CF_HALVES; i++, to += group->dst.stride) {
        for (int k = 0; k < kind.sample_bytes; k++)
          __builtin_prefetch (to + BLOCK * k, 1, 2);
      }
      /* A constant that is never reached costs nothing. */
      if (x + BLOCK / kind.channels <= output.width)
        filter_block_across (tile, output.x + x, PTRDIFF_MAX, block, kind.channels);
      else
        filter_block_across (tile, output.x + x, output.x + output.width - 1, block, kind.channels);
      store_block (
          block, cf_fixed_format (group), rows[0] + x * bytes, sizeof rows[0], kind.sample_bytes);
    }
    for (int i = 0; i < lines.height; i++) {
      uint8_t *to = cf_texel_address (group, &group->dst, output.x, y + i);

      if (group->step > bytes)
        cf_resample_spread (to, rows[i], output.width, group->step);
      else
        memcpy (to, rows[i], (gsize) output.width * group->step);
    }
  }
  *is_done = true;
}

static bool
scale_tile (const CfTexelGroup *group, const CfScaleTile *tile)
{
  const CfTexelGroup own_group = *group; /* which no write can change */
  const CfFilters across = *tile->across, down = *tile->down;
  const CfScaleTile own_tile = { &across, &down, tile->output, tile->source, tile->chunk,
    tile->band };
  bool is_done = false;

  CF_WITH_TEXEL_KIND (group, scale_tile_as, &own_group, &own_tile, &is_done);
  return is_done;
}

CF_INLINE void
pick_row_as (CfPicker picker, const uint8_t *from, uint8_t *to, int pieces)
{
  for (int x = 0; x < picker.bytes; x += 32, picker.offsets += 2, picker.indices += 32 * pieces) {
    for (int part = 0; part < 32; part += CF_SIMD_BYTES) {
      const uint8_t *first = from + picker.offsets[part / 16], *second = from + picker.offsets[1];
      CfWords bytes = { 0 };

#pragma GCC unroll 2
      for (int i = 0; i < pieces; i++)
        bytes |= cf_simd_pick (cf_simd_load_lanes (first + 16 * i, second + 16 * i),
            cf_simd_load (picker.indices + 32 * i + part));
      memcpy (to + MIN (x, picker.bytes - 32) + part, &bytes, sizeof bytes);
    }
  }
}

static void
pick_row (const CfPicker *picker, const uint8_t *from, uint8_t *to)
{
  if (picker->pieces == 1)
    pick_row_as (*picker, from, to, 1);
  else if (picker->pieces == 2)
    pick_row_as (*picker, from, to, 2);
  else
    pick_row_as (*picker, from, to, picker->pieces);
}
