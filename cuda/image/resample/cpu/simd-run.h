/* Filtering a run, with one texel in each word of a vector. A texel's taps lie side by side in a
 * row of the source, so up to four of them come with one load. */
#pragma once

#include "image/resample/cpu/kernels.h"
#include "image/resample/cpu/simd.h"

#define SIDE CF_CPU_TILE

/* Normalised, and followed by zeros up to a whole number of loads. */
typedef struct {
  _Alignas(CF_SIMD_BYTES) float of[CF_RUN_MOST_TAPS + 3][CF_RUN];
} Weights;

/* What the code wants as constants. */
typedef struct {
  int step;
  CfTexelKind kind;
  int taps; /* for each load */
} Layout;

/* Taps of the widest filter. */
typedef struct {
  int columns, rows;
} Window;

CF_INLINE void
weigh_any (const CfRunAxis *restrict axis, Weights *restrict weights, CfInterpolation filter)
{
  float narrowing[CF_RUN], total[CF_RUN];

  for (int i = 0; i < CF_RUN; i++) {
    narrowing[i] = 1 / axis->stretch[i];
    total[i] = 0;
  }
  for (int tap = 0; tap < axis->taps; tap++) {
    for (int i = 0; i < CF_RUN; i++)
      total[i] += weights->of[tap][i] =
          cf_filter_weight (filter, ((float) tap - axis->lead[i]) * narrowing[i]);
  }
  for (int i = 0; i < CF_RUN; i++)
    total[i] = 1 / total[i];
  for (int tap = 0; tap < axis->taps; tap++) {
    for (int i = 0; i < CF_RUN; i++)
      weights->of[tap][i] *= total[i];
  }
}

/* Of a triangle's three or four taps, few can lie outside it. */
CF_INLINE void
weigh_triangle (const CfRunAxis *restrict axis, Weights *restrict weights, int taps)
{
  for (int i = 0; i < CF_RUN; i++) {
    float lead = axis->lead[i], reach = axis->stretch[i];
    float a = reach - lead, b = reach - fabsf (lead - 1), c = cf_max (reach + lead - 2, 0);
    float d = taps > 3 ? cf_max (reach + lead - 3, 0) : 0;
    float scale = 1 / (taps > 3 ? (a + b) + (c + d) : a + b + c);

    weights->of[0][i] = a * scale;
    weights->of[1][i] = b * scale;
    weights->of[2][i] = c * scale;
    if (taps > 3)
      weights->of[3][i] = d * scale;
  }
}

static void
find_weights (const CfRunAxis *restrict axis, CfInterpolation filter, Weights *restrict weights)
{
  if (axis->taps == 2) {
    for (int i = 0; i < CF_RUN; i++) {
      weights->of[0][i] = 1 - axis->lead[i];
      weights->of[1][i] = axis->lead[i];
    }
  } else if (axis->taps == 4 && filter == CF_INTERPOLATION_BICUBIC) {
    for (int i = 0; i < CF_RUN; i++) {
      float four[4];

      cf_cubic_weights (axis->lead[i] - 1, 2 - axis->lead[i], 1, four);
      for (int tap = 0; tap < 4; tap++)
        weights->of[tap][i] = four[tap];
    }
  } else if (axis->taps == 6 && filter == CF_INTERPOLATION_LANCZOS) {
    for (int i = 0; i < CF_RUN; i++) {
      float six[6];

      cf_lanczos_weights (axis->lead[i] - 2.5f, 1, six);
      for (int tap = 0; tap < 6; tap++)
        weights->of[tap][i] = six[tap];
    }
  } else if (axis->taps == 3) {
    weigh_triangle (axis, weights, 3);
  } else if (axis->taps == 4) {
    weigh_triangle (axis, weights, 4);
  } else if (filter == CF_INTERPOLATION_BILINEAR) {
    weigh_any (axis, weights, CF_INTERPOLATION_BILINEAR);
  } else if (filter == CF_INTERPOLATION_BICUBIC) {
    weigh_any (axis, weights, CF_INTERPOLATION_BICUBIC);
  } else {
    weigh_any (axis, weights, CF_INTERPOLATION_LANCZOS);
  }
}

/* Three bytes get a word each. */
CF_INLINE void
fetch_taps (const uint8_t *row, const uint32_t *offsets, Layout layout, CfWords words[8])
{
  int bytes = layout.taps * layout.step;

  cf_simd_gather (row, offsets, bytes <= 4 ? 1 : bytes <= 8 ? 2 : 4, words);
  if (bytes > 16)
    cf_simd_gather (row + 16, offsets, bytes <= 24 ? 2 : 4, words + 4);
  if (layout.step == 3 && layout.taps > 3)
    words[3] = words[2] >> 8;
  if (layout.step == 3 && layout.taps > 2)
    words[2] = words[1] >> 16 | words[2] << 16;
  if (layout.step == 3)
    words[1] = words[0] >> 24 | words[1] << 8;
}

CF_INLINE CfFloats
load_weights (const Weights *weights, size_t tap, size_t texel)
{
  return *(const CfFloats *) &weights->of[tap][texel];
}

/* In a sum with 768, a weight out of 2^14 is the low half. */
CF_INLINE CfHalves
pair_weights (CfFloats low, CfFloats high)
{
#define EVEN(a, b) (a), (b), (a) + 2, (b) + 2, (a) + 4, (b) + 4, (a) + 6, (b) + 6
  return CF_SHUFFLE (
      CfHalves, (CfHalves) (low + 768), (CfHalves) (high + 768), CF_EACH_LANE (EVEN, 8));
#undef EVEN
}

CF_INLINE CfHalves
double_weight (CfFloats weight)
{
#define TWICE(a, b) (a), (a), (a) + 2, (a) + 2, (a) + 4, (a) + 4, (a) + 6, (a) + 6
  CfHalves halves = (CfHalves) (weight + 768);

  return CF_SHUFFLE (CfHalves, halves, halves, CF_EACH_LANE (TWICE, 8));
#undef TWICE
}

CF_INLINE void
store_texels (CfTileWords texels, int word, size_t texel, CfWords words)
{
  memcpy (texels.word[word] + texel / SIDE * texels.pitch + texel % SIDE, &words, sizeof words);
}

/* For a step of 1 or 2, where the halves of a word are two taps of one channel. */
CF_INLINE void
filter_narrow (const CfTexelGroup *group, const CfRun *run, const Weights *across,
    const Weights *down, CfTileWords texels, Layout layout, Window window)
{
  const uint8_t *const source = run->source;
  const size_t stride = run->stride;
  const uint16_t most = layout.kind.sample_bytes == 1 ? 255 : (uint16_t) group->max_value;
  const int shift = layout.kind.sample_bytes == 1 ? 0 : group->shift;

#pragma GCC unroll 1
  for (size_t texel = 0; texel < CF_RUN; texel += CF_WORDS) {
    CfFloats sums[2] = { { 0 } };

    for (int left = 0; left < window.columns; left += layout.taps) {
      const uint8_t *from = source + left * layout.step;
      CfFloats taps[4] = { { 0 } };

#pragma GCC unroll 4
      for (int i = 0; i < layout.taps; i++)
        taps[i] = load_weights (across, left + i, texel);

      const CfHalves pairs[] = { pair_weights (taps[0], taps[layout.step == 1 ? 2 : 1]),
        pair_weights (taps[layout.step == 1 ? 1 : 2], taps[3]) };

      for (int row = 0; row < window.rows; row++, from += stride) {
        CfInts line[2] = { { 0 } };
        CfWords words[8];

        fetch_taps (from, run->offset + texel, layout, words);
#pragma GCC unroll 2
        for (int i = 0; i < (layout.taps * layout.step + 3) / 4; i++) {
          CfBits bits = (CfBits) words[i];

          line[0] += cf_simd_multiply_pairs ((CfHalves) (bits >> shift & most), pairs[i]);
          if (layout.step == 1)
            line[0] += cf_simd_multiply_pairs ((CfHalves) (bits >> 8), pairs[1]);
          else
            line[1] += cf_simd_multiply_pairs ((CfHalves) (bits >> 8), pairs[i]);
        }
        sums[0] += __builtin_convertvector(line[0], CfFloats) * load_weights (down, row, texel);
        sums[1] += __builtin_convertvector(line[1], CfFloats) * load_weights (down, row, texel);
      }
    }

    /* In a sum with 3 times 2^22, the nearest whole number is the low half. */
    CfBits first = cf_simd_clamp ((CfHalves) (sums[0] * 0x1p-14f + 0x3p22f), (int16_t) most);
    CfBits second = cf_simd_clamp ((CfHalves) (sums[1] * 0x1p-14f + 0x3p22f), (int16_t) most);

    store_texels (texels, 0, texel,
        (CfWords) (layout.kind.channels == 2 ? first | second << 8 : first << shift));
  }
}

/* For a step of 3 or 4, where a word is one tap. Returns false if it meets alpha. */
CF_INLINE bool
filter_words (const CfTexelGroup *group, const CfRun *run, const Weights *across,
    const Weights *down, CfTileWords texels, Layout layout, Window window)
{
  const CfFixedFormat format = cf_fixed_format (group);
  const uint8_t *const source = run->source;
  const size_t stride = run->stride;
  CfWords common = ~(CfWords){ 0 };

#pragma GCC unroll 1
  for (size_t texel = 0; texel < CF_RUN; texel += CF_WORDS) {
    CfHalves sums[2] = { { 0 } };

    for (int left = 0; left < window.columns; left += layout.taps) {
      const uint8_t *from = source + left * layout.step;
      CfHalves weights[4];

#pragma GCC unroll 4
      for (int i = 0; i < layout.taps; i++)
        weights[i] = double_weight (load_weights (across, left + i, texel));
      for (int row = 0; row < window.rows; row++, from += stride) {
        CfHalves weight = double_weight (load_weights (down, row, texel)), line[2] = { { 0 } };
        CfWords words[8];

        fetch_taps (from, run->offset + texel, layout, words);
#pragma GCC unroll 4
        for (int i = 0; i < layout.taps; i++) {
          line[0] += cf_simd_multiply (layout.kind.sample_bytes == 2
                  ? cf_fixed_from_halves (words[i], format)
                  : cf_fixed_from_bytes (words[i], false),
              weights[i]);
          if (layout.kind.channels > 2)
            line[1] += cf_simd_multiply (cf_fixed_from_bytes (words[i], true), weights[i]);
          common &= words[i];
        }
        sums[0] += cf_simd_multiply (line[0], weight);
        if (layout.kind.channels > 2)
          sums[1] += cf_simd_multiply (line[1], weight);
      }
    }
    store_texels (texels, 0, texel,
        layout.kind.sample_bytes == 2 ? cf_fixed_to_halves (sums[0], format)
                                      : cf_fixed_to_bytes (sums[0], sums[1]));
  }
  return !cf_texel_has_alpha (group, layout.kind) ||
      cf_simd_is_opaque (common, group->alpha_channel);
}

CF_INLINE CfFloats
get_sample (const CfTexelGroup *group, const CfWords *words, int tap, int channel, Layout layout)
{
  int byte = tap * (layout.step == 3 ? 4 : layout.step) + channel * layout.kind.sample_bytes;
  CfWords bits = words[byte / 4] >> byte % 4 * 8;

  if (layout.kind.sample_bytes == 1)
    bits &= 255;
  else if (layout.kind.channels == 1 && group->big_endian)
    bits = (bits >> 8 & 255) | (bits & 255) << 8;
  else if (layout.kind.channels == 4)
    bits &= 0xffff;
  else
    bits = bits >> group->shift & (uint32_t) group->max_value;
  return __builtin_convertvector((CfInts) bits, CfFloats);
}

/* Where @alpha is a channel, its sum is of the others' weights. */
CF_INLINE void
filter_floats (const CfTexelGroup *group, const CfRun *run, const Weights *across,
    const Weights *down, float *all_sums, Layout layout, Window window, int alpha)
{
#pragma GCC unroll 1
  for (size_t texel = 0; texel < CF_RUN; texel += CF_WORDS) {
    CfFloats sums[CF_TEXEL_CHANNELS] = { { 0 } };

    for (int left = 0; left < window.columns; left += layout.taps) {
      const uint8_t *from = run->source + left * layout.step;

      for (int row = 0; row < window.rows; row++, from += run->stride) {
        CfWords words[8];

        fetch_taps (from, run->offset + texel, layout, words);
#pragma GCC unroll 4
        for (int i = 0; i < layout.taps; i++) {
          CfFloats weight =
              load_weights (across, left + i, texel) * load_weights (down, row, texel);

          if (alpha >= 0)
            weight *= get_sample (group, words, i, alpha, layout) + CF_LEAST_ALPHA;
#pragma GCC unroll 4
          for (int c = 0; c < layout.kind.channels; c++)
            sums[c] += c == alpha ? weight : weight * get_sample (group, words, i, c, layout);
        }
      }
    }
#pragma GCC unroll 4
    for (int c = 0; c < layout.kind.channels; c++)
      *(CfFloats *) &all_sums[(texel / SIDE * CF_TEXEL_CHANNELS + c) * SIDE + texel % SIDE] =
          sums[c];
  }
}

/* One look spares most runs with alpha a vain attempt. */
CF_INLINE bool
may_be_opaque (const CfTexelGroup *group, const CfRun *run)
{
  return group->alpha_channel < 0 || run->source[run->offset[0] + group->alpha_channel] == 255;
}

/* Returns false if the run needs floats. Bytes of a word that a texel lacks are left undefined. */
CF_INLINE bool
filter_integers (const CfTexelGroup *group, const CfRun *run, const Weights *across,
    const Weights *down, CfTileWords texels, Layout layout, Window window)
{
  int terms = cf_divide_up (window.columns, layout.taps) * window.rows;

  if (layout.step > 4 || terms > cf_most_fixed_terms (group) || !may_be_opaque (group, run))
    return false;
  if (layout.step > 2)
    return filter_words (group, run, across, down, texels, layout, window);
  filter_narrow (group, run, across, down, texels, layout, window);
  return true;
}

CF_INLINE void
filter_with_layout (const CfTexelGroup *group, const CfRun *run, const Weights *across,
    const Weights *down, CfTileWords texels, Layout layout)
{
  _Alignas(CF_SIMD_BYTES) float sums[CF_TEXEL_CHANNELS * CF_RUN];
  /* Constants leave no loops. Two taps are for plain bilinear alone. */
  const Window square = { layout.taps, layout.taps };
  const Window window = layout.taps == 2 ? square : (Window){ run->x.taps, run->y.taps };

  if (window.columns <= layout.taps && window.rows == layout.taps
          ? filter_integers (group, run, across, down, texels, layout, square)
          : filter_integers (group, run, across, down, texels, layout, window))
    return;
  if (layout.kind.channels < 4 || group->alpha_channel < 0)
    filter_floats (group, run, across, down, sums, layout, window, -1);
  else if (group->alpha_channel == 0)
    filter_floats (group, run, across, down, sums, layout, window, 0);
  else
    filter_floats (group, run, across, down, sums, layout, window, 3);
#pragma GCC unroll 1
  for (int y = 0; y < CF_RUN_ROWS; y++)
    cf_pack_sums (group, sums + y * CF_TEXEL_CHANNELS * SIDE, SIDE,
        texels.word[0] + y * texels.pitch, texels.word[1] + y * texels.pitch, layout.kind);
}

CF_INLINE void
pick_nearest (const CfRun *run, CfTileWords texels, int count)
{
#pragma GCC unroll 1
  for (size_t texel = 0; texel < CF_RUN; texel += CF_WORDS) {
    CfWords words[2];

    cf_simd_gather (run->source, run->offset + texel, count, words);
    for (int i = 0; i < count; i++)
      store_texels (texels, i, texel, words[i]);
  }
}

/* For each load: as few as need no more loads than four would. */
CF_INLINE int
choose_taps (const CfRun *run)
{
  if (run->x.taps == 2 && run->y.taps == 2)
    return 2;
  return cf_divide_up (run->x.taps, 3) == cf_divide_up (run->x.taps, 4) ? 3 : 4;
}

CF_INLINE void
filter_with_step (const CfTexelGroup *group, const CfRun *run, const Weights *across,
    const Weights *down, CfTileWords texels, int step, CfTexelKind kind)
{
  int taps = choose_taps (run);

  if (taps == 2)
    filter_with_layout (group, run, across, down, texels, (Layout){ step, kind, 2 });
  else if (taps == 3)
    filter_with_layout (group, run, across, down, texels, (Layout){ step, kind, 3 });
  else
    filter_with_layout (group, run, across, down, texels, (Layout){ step, kind, 4 });
}

CF_INLINE void
filter_with_kind (const CfTexelGroup *group, const CfRun *run, const Weights *across,
    const Weights *down, CfTileWords texels, CfTexelKind kind)
{
  int bytes = kind.channels * kind.sample_bytes;

  if (bytes > 1 || group->step == 1)
    filter_with_step (group, run, across, down, texels, bytes, kind);
  else if (group->step == 2)
    filter_with_step (group, run, across, down, texels, 2, kind);
  else
    filter_with_step (group, run, across, down, texels, 4, kind);
}

static void
filter_run (const CfTexelGroup *group, const CfRun *run, CfTileWords texels)
{
  const CfInterpolation filter = group->across.filter;
  Weights across, down;

  if (filter == CF_INTERPOLATION_NEAREST) {
    if (group->step > 4)
      pick_nearest (run, texels, 2);
    else
      pick_nearest (run, texels, 1);
    return;
  }
  find_weights (&run->x, filter, &across);
  find_weights (&run->y, filter, &down);
  for (int tap = run->x.taps; tap % choose_taps (run) > 0; tap++)
    memset (across.of[tap], 0, sizeof across.of[tap]);
  CF_WITH_TEXEL_KIND (group, filter_with_kind, group, run, &across, &down, texels);
}
