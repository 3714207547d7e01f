/* The denoiser's method, for each channel by itself, and the maths that both backends share.
 *
 * 1. Over time. Each sample has a running mean of 16 bits, and each cell of 2 x 2 samples the gain
 *    of a Kalman filter. The gain falls as 1/n while the cell stands still, and returns to 1 where
 *    the differences in the 3 x 3 cells around it are more than noise.
 * 2. Across flat tiles of 8 x 8. A cell moves, by less than a level, towards the interpolated means
 *    of the flat tiles around it in the frame before. That takes out a codec's blocks and bands.
 * 3. Over space. Every window of 2 x 2 samples loses those of its three Haar details that are small
 *    beside the noise which step 1 has left.
 *
 * A channel is padded to whole tiles by repeating its last row and column. Cells and windows
 * beyond that add nothing. */
#pragma once

#include "image/denoise/denoise.h"

G_BEGIN_DECLS

#define CF_DENOISE_TILE 8
#define CF_DENOISE_TILE_CELLS 4
#define CF_DENOISE_LEAST_GAIN (1.0f / 32)
/* A sample's level picks its entry of the noise table. */
#define CF_DENOISE_TABLE_SHIFT 11

typedef struct __attribute__ ((aligned (8))) {
  float flatness; /* 0 to 1 */
  float weighted_mean;
} CfDenoiseTile;

/* A channel's history. Rows have no gaps. */
typedef struct {
  uint16_t *means;
  uint8_t *gains; /* 255 is 1 */
  CfDenoiseTile *tiles;
} CfDenoiseHistory;

typedef struct {
  int width, height;
  int columns, rows; /* padded */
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
  bool forgets;   /* the means and gains before are not to be used */
  bool has_tiles; /* the tiles before are */
  float step;     /* of a band */
  /* dst = kept * src + offset + amount * (result - src), in 16 bits. */
  float kept, offset, amount;
} CfDenoisePass;

/* An estimate takes effect on the next frame, so that a GPU can make it beside the filter. Only a
 * first frame waits for its own. That one is also filtered twice, the first time for its tiles. */
typedef struct {
  CfNoiseJob estimate;
  int n_passes;
  CfDenoisePass pass[2];
} CfDenoisePlan;

/* Returns how many @plans it has filled: one, or one for each field. */
int cf_denoise_plan (const CfDenoiseJob *job, CfDenoisePlan plans[2]);
void cf_denoise_filter_cpu (const CfDenoisePass *pass, CfWorkers *workers);
gboolean cf_denoise_run_cuda (const void *job, CfStream *stream, GError **error);

CF_INLINE float
cf_denoise_saturate (float value)
{
#ifdef __CUDA_ARCH__
  return __saturatef (value);
#else
  return cf_clamp (value, 0, 1);
#endif
}

CF_INLINE float
cf_denoise_variance (const CfDenoisePass *pass, int channel, int entry)
{
  float given = pass->channel[channel].given_variance;

  return (given > 0 ? given : pass->noise->variance[channel][entry]) * pass->variance_factor;
}

CF_INLINE float
cf_denoise_least_gain (const CfDenoisePass *pass, int channel)
{
  if (pass->forgets || pass->noise->view_changes)
    return 1;
  /* A mean of 16 bits would not follow smaller steps. */
  return cf_clamp (1 / sqrtf (cf_denoise_variance (pass, channel, CF_NOISE_TABLE_SIZE / 2)),
      CF_DENOISE_LEAST_GAIN, 1);
}

/* The share of the variance that no averaging over time takes away. */
CF_INLINE float
cf_denoise_lasting_share (const CfDenoisePass *pass, int channel)
{
  return 0.02f +
      (pass->channel[channel].given_variance > 0 ? 0 : 0.3f * pass->noise->frozen[channel]);
}

/* @sum and @squares are of the differences from the means, over 3 x 3 cells weighted 1, 2, 1 each
 * way. The first finds what is faint but broad, and the second what is small or has texture. */
CF_INLINE float
cf_denoise_gain (float before, float sum, float squares, float variance, float least)
{
  float scale = cf_reciprocal (variance * before + variance);
  float excess = cf_max (squares * scale * (1.0f / 64) - 1.4f, 0) +
      cf_max (sum * sum * scale * (0.35f / 144) - 1.5f, 0);

  return cf_max (1 - cf_reciprocal (1 + before + excess * excess), least);
}

/* All of a small @value, and none of one whose square is 1 / @scale or more. */
CF_INLINE float
cf_denoise_small_part (float value, float scale)
{
  return value * cf_denoise_saturate (1 - value * value * scale);
}

/* What step 2 adds to a cell. @residual is the variance left in one of its samples. */
CF_INLINE float
cf_denoise_flatten (
    CfDenoiseTile around, float mean, float residual, float blotch_limit, float step)
{
  return cf_denoise_small_part (around.weighted_mean - around.flatness * mean,
      cf_reciprocal (blotch_limit * residual + 6 * step * step));
}

/* From the means of a tile's cells: their @sum and @range, and the sum of their residuals. */
CF_INLINE CfDenoiseTile
cf_denoise_tile (float sum, float range, float residuals, float step)
{
  float flatness = cf_denoise_saturate (
      1.5f - 0.5f * range * range * cf_reciprocal (residuals * (3.0f / 16) + step * step));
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

/* The noise in a window. Its left column has 1/16 of across + left in the top row, and of
 * across - left in the bottom one. Its right column has the same of -across and right. */
typedef struct {
  float across, left, right;
} CfDenoiseWindow;

CF_INLINE float
cf_denoise_window_scale (float residual)
{
  return cf_reciprocal (residual * (4 * 12));
}

/* From the sum, and the top less the bottom, of each column. */
CF_INLINE CfDenoiseWindow
cf_denoise_window (float left_sum, float left_step, float right_sum, float right_step, float scale)
{
  float down = cf_denoise_small_part (left_step + right_step, scale);
  float diagonal = cf_denoise_small_part (left_step - right_step, scale * 0.3f);
  CfDenoiseWindow window = { cf_denoise_small_part (left_sum - right_sum, scale), down + diagonal,
    down - diagonal };

  return window;
}

G_END_DECLS
