/* The denoiser's method, for each channel by itself, and the maths that both backends share.
 *
 * 1. Over time. Each sample has a running mean of 16 bits, and each cell of 2 x 2 samples the gain
 *    of a Kalman filter. The gain falls as 1/n while the cell stands still, and returns to 1 where
 *    the differences in the 3 x 3 cells around it are more than noise.
 * 2. Across flat tiles of 8 x 8. A cell moves, by less than a level, towards the interpolated means
 *    of the flat tiles around it in the frame before. That takes out a codec's blocks and bands.
 * 3. Over space. Each sample lies in two windows of 2 x 2: its cell, and one that has a corner of
 *    four cells. It moves towards the mean of each, by half the way at most, and not at all if the
 *    window varies by much more than the noise which step 1 has left.
 *
 * A channel is padded to whole tiles by repeating its last row and column. Cells and windows
 * beyond that add nothing. While there is nothing to take out, or no use for the result, a
 * backend may let the means grow stale, which step 1 then finds; it leaves the tiles empty. */
#pragma once

#include "image/denoise/denoise.h"

G_BEGIN_DECLS

#define CF_DENOISE_TILE 8
#define CF_DENOISE_TILE_CELLS 4
#define CF_DENOISE_PROBES 32
#define CF_DENOISE_LEAST_GAIN (1.0f / 32)
/* The first sample of two cells picks their entry of the noise table. */
#define CF_DENOISE_TABLE_SHIFT 11

typedef struct __attribute__ ((aligned (8))) {
  float flatness; /* 0 to 1 */
  float weighted_mean;
} CfDenoiseTile;

/* A channel's history. */
typedef struct {
  uint16_t *means;
  uint8_t *gains; /* 255 is 1 */
  CfDenoiseTile *tiles;
} CfDenoiseHistory;

typedef struct {
  int width, height;
  int columns, rows; /* padded */
  int stride;        /* of the means, and twice that of the gains; 0 if one row stands in for all */
  CfDenoiseHistory before, after;
  float given_variance; /* or 0 */
  float blotch_limit;   /* how far step 2 reaches into the noise, in variances of a sample */
} CfDenoiseChannel;

/* One run of the filter over a frame or a field. */
typedef struct {
  CfFrame src, dst;
  CfDenoiseChannel channel[3];
  const CfNoise *noise;
  float variance_factor;
  bool forgets;    /* the means and gains before are not to be used */
  bool remembers;  /* those after are to be written */
  bool only_tiles; /* there are none before, and nothing else is wanted */
  float step;      /* of a band */
  /* dst = kept * src + offset + amount * (result - src), in 16 bits. */
  float kept, offset, amount;
} CfDenoisePass;

/* An estimate takes effect on the next frame, so that a GPU can make it beside the filter. Only a
 * first frame waits for its own. It also takes a pass of its own for its tiles. */
typedef struct {
  CfNoiseJob estimate;
  int n_passes;
  CfDenoisePass pass[2];
} CfDenoisePlan;

/* Returns how many @plans it has filled: one, or one for each field. */
int cf_denoise_plan (const CfDenoiseJob *job, CfDenoisePlan plans[2]);
void cf_denoise_filter_cpu (const CfDenoisePass *pass, CfWorkers *workers);
gboolean cf_denoise_clear_cuda (const void *data, CfStream *stream, GError **error);
gboolean cf_denoise_run_cuda (const void *data, CfStream *stream, GError **error);

/* For a @bound that is not negative. gcc makes one instruction of an integer maximum, but a chain
 * of comparisons and blends of a float's whose bound is constant. */
CF_INLINE float
cf_denoise_at_least (float value, float bound)
{
#ifdef __CUDA_ARCH__
  return fmaxf (value, bound);
#else
  CfFloatBits a = { value }, b = { bound };

  a.bits = MAX (a.bits, b.bits);
  return a.value;
#endif
}

CF_INLINE float
cf_denoise_variance (const CfDenoisePass *pass, int channel, int entry)
{
  float given = pass->channel[channel].given_variance,
        found = pass->noise->variance[channel][entry];

  return (given > 0 ? given : found) * pass->variance_factor;
}

/* Whether one of a few cells, spread over the frame, differs from its mean by more than noise. */
CF_INLINE bool
cf_denoise_probe (const CfDenoisePass *pass, int probe)
{
  const CfDenoiseChannel *luma = &pass->channel[0];
  int left = (2 * probe + 1) * (luma->width - 1) / (2 * CF_DENOISE_PROBES);
  int top =
      (2 * (probe * 13 % CF_DENOISE_PROBES) + 1) * (luma->height - 1) / (2 * CF_DENOISE_PROBES);
  int right = MIN (left + 1, luma->width - 1), bottom = MIN (top + 1, luma->height - 1);
  int x[4] = { left, right, left, right }, y[4] = { top, top, bottom, bottom };
  float samples = 0, means = 0;

  for (int i = 0; i < 4; i++)
    means += (float) luma->before.means[y[i] * luma->stride + x[i]];
  /* With no branch between them, a GPU waits for these loads only once. */
  if (pass->src.format.sample_bytes == 1 && pass->src.format.model != CF_MODEL_RGB) {
    for (int i = 0; i < 4; i++)
      samples += (float) *cf_frame_address (&pass->src, 0, x[i], y[i]) * CF_CHANNEL_LEVEL;
  } else {
    for (int i = 0; i < 4; i++)
      samples += cf_channel_get_luma (&pass->src, x[i], y[i]);
  }
  return (samples - means) * (samples - means) >
      4 * 7 * cf_denoise_variance (pass, 0, (int) (samples / 4) >> CF_DENOISE_TABLE_SHIFT);
}

/* What follows from the kind of noise, and is the same all over a channel. */
typedef struct {
  float least_gain;
  float lasting; /* the share of the variance that no averaging over time takes away */
  float sum_weight, squares_weight, window_weight;
  float band_limit; /* how far step 2 reaches, squared */
  float amount;     /* the pass's, as far as there is anything to take out */
} CfDenoiseTuning;

/* A cut cannot wait for the estimate, so the filter counts the @changed_probes itself. */
CF_INLINE CfDenoiseTuning
cf_denoise_tuning (const CfDenoisePass *pass, bool is_chroma, int changed_probes)
{
  CfNoiseKind given = { pass->channel[is_chroma].given_variance, 0, 1, 1 };
  CfNoiseKind found = pass->noise->kind[is_chroma], kind = given.live > 0 ? given : found;
  /* A mean of 16 bits would not follow smaller steps. */
  float least = cf_max (pass->noise->view_change,
      cf_pow (cf_denoise_variance (pass, is_chroma, CF_NOISE_TABLE_SIZE / 2), -0.5f));
  bool starts_afresh = pass->forgets || 2 * changed_probes > CF_DENOISE_PROBES;
  CfDenoiseTuning tuning = {
    starts_afresh ? 1 : cf_clamp (least, CF_DENOISE_LEAST_GAIN, 1),
    0.02f + 0.3f * kind.frozen,
    /* Coarse grain is stronger in a wide sum than in a cell, and weaker in samples and windows. */
    0.28f / 144 * cf_pow (kind.fineness, 0.5f),
    0.62f / 64 * cf_reciprocal (kind.fineness),
    26 * (1.2f * kind.fineness - 0.2f),
    /* Where noise has survived there are no bands, and what looks like one may be real. */
    6 * cf_clamp (1.4f * pass->step * pass->step - 2 * kind.live, 0.01f, pass->step * pass->step),
    pass->amount * kind.presence,
  };

  return tuning;
}

/* @sum and @squares are of the differences from the means, over 3 x 3 cells weighted 1, 2, 1 each
 * way. The first finds what is faint but broad, and the second what is small or has texture. */
CF_INLINE float
cf_denoise_gain (
    const CfDenoiseTuning *tuning, float before, float sum, float squares, float variance)
{
  float scale = cf_reciprocal (variance * before + variance);
  float excess = cf_denoise_at_least (squares * tuning->squares_weight * scale - 0.75f, 0) +
      cf_denoise_at_least (sum * sum * tuning->sum_weight * scale - 1.0f, 0);

  return cf_denoise_at_least (1 - cf_reciprocal (1 + before + excess * excess), tuning->least_gain);
}

/* 1 for a @square of 0, and 0 for one of 1 / @scale or more. */
CF_INLINE float
cf_denoise_smallness (float square, float scale)
{
#ifdef __CUDA_ARCH__
  return __saturatef (1 - square * scale);
#else
  return cf_denoise_at_least (1 - square * scale, 0);
#endif
}

/* What step 2 adds to a cell. @residual is the variance left in one of its samples. */
CF_INLINE float
cf_denoise_flatten (
    CfDenoiseTile around, float mean, float residual, float blotch_limit, float band_limit)
{
  float pull = around.weighted_mean - around.flatness * mean;

  return pull *
      cf_denoise_smallness (pull * pull, cf_reciprocal (blotch_limit * residual + band_limit));
}

/* From the means of a tile's cells: their @sum and @range, and the sum of their residuals. */
CF_INLINE CfDenoiseTile
cf_denoise_tile (float sum, float range, float residuals, float step)
{
  float flatness = cf_clamp (
      1.5f - 0.5f * range * range * cf_reciprocal (residuals * (3.0f / 16) + 4 * step * step), 0,
      1);
  CfDenoiseTile tile = { flatness, flatness * sum * (1.0f / 16) };

  return tile;
}

CF_INLINE CfDenoiseTile
cf_denoise_mix_tiles (CfDenoiseTile from, CfDenoiseTile to, float weight)
{
  CfDenoiseTile tile = { cf_mix (from.flatness, to.flatness, weight),
    cf_mix (from.weighted_mean, to.weighted_mean, weight) };

  return tile;
}

/* The weight of the second of the two tiles whose centres @cell lies between. */
CF_INLINE float
cf_denoise_tile_weight (int cell)
{
  return (float) ((cell + 2) & 3) * 0.25f + 0.125f;
}

/* Under this scale, a window is left alone. */
#define CF_DENOISE_NO_WINDOW 1e30f

CF_INLINE float
cf_denoise_window_scale (const CfDenoiseTuning *tuning, float residual)
{
  return cf_reciprocal (residual * tuning->window_weight);
}

/* Step 3 for one window of @samples: adds @amount times their changes to their @results. */
CF_INLINE void
cf_denoise_window (const float samples[4], float mean, float scale, float amount, float results[4])
{
  float a = samples[0] - mean, b = samples[1] - mean, c = samples[2] - mean, d = samples[3] - mean;
  float weight = cf_denoise_smallness (a * a + b * b + c * c + d * d, scale) * (amount * -0.5f);

  results[0] += weight * a;
  results[1] += weight * b;
  results[2] += weight * c;
  results[3] += weight * d;
}

CF_INLINE float
cf_denoise_mean (const float samples[4])
{
  return ((samples[0] + samples[1]) + (samples[2] + samples[3])) * 0.25f;
}

G_END_DECLS
