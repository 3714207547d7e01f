/* The arithmetic of the dark channel prior, for both backends. */
#pragma once

#include "ops/dehaze/dcp.h"

CF_INLINE float
cf_dcp_channel (const CfMatrix *to_rgb, int channel, float first, float second, float third)
{
  return cf_clamp (cf_matrix_row (to_rgb, channel, first, second, third), 0, 1);
}

/* Some 10-bit grays lie exactly between two levels. The excess rounds those up on every machine. */
CF_INLINE uint16_t
cf_dcp_round (float value)
{
  return (uint16_t) (int) (value + 0.5005f);
}

CF_INLINE float
cf_dcp_gain (const CfDcpPass *pass, int channel)
{
  return pass->balance ? pass->white * pass->balance[channel] : pass->white;
}

CF_INLINE void
cf_dcp_reduce_pixel (const CfDcpPass *pass, const float *gain, float first, float second,
    float third, uint16_t *darkest, uint16_t *brightness)
{
  float r = cf_dcp_channel (&pass->to_rgb, 0, first, second, third);
  float g = cf_dcp_channel (&pass->to_rgb, 1, first, second, third);
  float b = cf_dcp_channel (&pass->to_rgb, 2, first, second, third);

  *darkest = cf_dcp_round (cf_min (r * gain[0], cf_min (g * gain[1], b * gain[2])));
  *brightness = cf_dcp_round (r * pass->weight[0] + g * pass->weight[1] + b * pass->weight[2]);
}

CF_INLINE uint32_t
cf_dcp_level (const CfDcpPass *pass, uint32_t dark)
{
  return (dark * pass->level_factor + 0x8000) >> 16;
}

CF_INLINE void
cf_dcp_read_pixel (const CfFrame *frame, const CfMatrix *to_rgb, int x, int y, float *rgb)
{
  const CfFormat *format = &frame->format;
  float sample[3] = { (float) cf_frame_get (frame, 0, x, y), 0, 0 };

  for (int c = 1; c < 3 && format->model != CF_MODEL_GRAY; c++)
    sample[c] = (float) cf_frame_get (frame, c, x >> format->x_shift, y >> format->y_shift);
  for (int c = 0; c < 3; c++)
    rgb[c] = cf_dcp_channel (to_rgb, c, sample[0], sample[1], sample[2]);
}

/* What the grid's @point adds to the mean luma of @zone. */
CF_INLINE float
cf_dcp_zone_share (const CfDehazeJob *job, const CfMatrix *to_rgb, int zone, int point)
{
  const int across = CF_SCENE_ZONES_ACROSS * CF_DCP_ZONE_GRID;
  const CfRect *roi = &job->settings.roi;
  int column = zone % CF_SCENE_ZONES_ACROSS * CF_DCP_ZONE_GRID + point % CF_DCP_ZONE_GRID;
  int row = zone / CF_SCENE_ZONES_ACROSS * CF_DCP_ZONE_GRID + point / CF_DCP_ZONE_GRID;
  float kr = job->src.format.kr, kb = job->src.format.kb, rgb[3];

  cf_dcp_read_pixel (&job->src, to_rgb, roi->x + (2 * column + 1) * roi->width / (2 * across),
      roi->y + (2 * row + 1) * roi->height / (2 * across), rgb);
  return (kr * rgb[0] + (1 - kr - kb) * rgb[1] + kb * rgb[2]) /
      (CF_DCP_ZONE_GRID * CF_DCP_ZONE_GRID);
}

/* The highest level that at least @candidates pixels reach. */
CF_INLINE int
cf_dcp_threshold (const uint32_t *levels, uint32_t candidates)
{
  uint32_t reached = 0;
  int threshold = -1;

  for (int level = CF_DCP_LEVELS - 1; level >= 0; level--) {
    reached += levels[level];
    threshold += reached >= candidates;
  }
  return threshold;
}

/* Greater for a brighter pixel and, among equals, for an earlier one. */
CF_INLINE unsigned long long
cf_dcp_key (uint32_t brightness, int x, int y)
{
  return (unsigned long long) brightness << 32 | ~(uint32_t) (y * CF_MAX_SIZE + x);
}

/* From the zones and the brightest candidate to the state's airlight. */
CF_INLINE void
cf_dcp_settle_airlight (const CfDehazeJob *job, const CfDcpPlan *plan)
{
  const float least_divisor = 1.0f / 255;
  CfDcpFindings *findings = plan->planes.findings;
  float weight = cf_dehaze_frame_weight (job, findings->zones);
  float light[3], peak = least_divisor;

  if (job->settings.airlight) {
    for (int c = 0; c < 3; c++)
      light[c] = cf_dehaze_given_airlight (&job->settings, c);
  } else {
    int index = (int) ~(uint32_t) findings->brightest;

    cf_dcp_read_pixel (
        &job->src, &plan->airlight_pass.to_rgb, index % CF_MAX_SIZE, index / CF_MAX_SIZE, light);
    for (int c = 0; c < 3; c++)
      light[c] = cf_dehaze_smooth (job->state->airlight[c], light[c], weight);
  }

  for (int c = 0; c < 3; c++) {
    job->state->airlight[c] = light[c];
    peak = cf_max (peak, light[c]);
  }
  for (int c = 0; c < 3; c++)
    findings->balance[c] = peak / cf_max (light[c], least_divisor);
  findings->peak = peak;
  findings->frame_weight = weight;
}

/* What the pixels at @level add to the haze, which is the region's mean of dark (I / A). */
CF_INLINE float
cf_dcp_haze_share (const CfDehazeJob *job, const CfDcpFindings *findings, int level)
{
  const CfRect *roi = &job->settings.roi;

  return (float) findings->haze_levels[level] / (float) (roi->width * roi->height) *
      cf_min ((float) level / (255 * findings->peak), 1);
}

CF_INLINE void
cf_dcp_conclude (const CfDehazeJob *job, const CfDcpFindings *findings, float haze)
{
  float darkest = 1, brightest = 0;

  for (int i = 0; i < CF_SCENE_LEVELS; i++) {
    darkest = cf_min (darkest, findings->zones[i]);
    brightest = cf_max (brightest, findings->zones[i]);
  }
  job->state->haze = cf_dehaze_smooth (job->state->haze, cf_min (haze, 1), findings->frame_weight);
  /* A frame that is black, or the same all over, shows nothing. */
  cf_dehaze_report (
      job, cf_ramp (brightest - darkest, 0.01f, 0.04f) * cf_ramp (brightest, 0.03f, 0.08f));
}

/* How many of a window's columns, or rows, lie in the frame. */
CF_INLINE int
cf_dcp_window_span (int centre, int radius, int size)
{
  return MIN (centre + radius, size - 1) - MAX (centre - radius, 0) + 1;
}

CF_INLINE CfDcpMoments
cf_dcp_moments (uint32_t guide, uint32_t dark)
{
  CfDcpMoments moments = { guide, dark, (uint64_t) guide * guide, (uint64_t) guide * dark };

  return moments;
}

/* The least-squares line through a window of @count pixels. */
CF_INLINE CfDcpLine
cf_dcp_fit_line (const CfDcpGuide *guide, CfDcpMoments sums, int count)
{
  float one = (float) count * guide->white;
  int64_t variance =
      (int64_t) (sums.guide_guide * (uint32_t) count - (uint64_t) sums.guide * sums.guide);
  int64_t covariance =
      (int64_t) (sums.guide_dark * (uint32_t) count - (uint64_t) sums.guide * sums.dark);
  float slope = cf_divide ((float) covariance, (float) variance + guide->epsilon * one * one);
  float offset = cf_divide ((float) sums.dark - slope * (float) sums.guide, one);
  CfDcpLine line = { (int32_t) (slope * CF_DCP_LINE_ONE), (int32_t) (offset * CF_DCP_LINE_ONE) };

  return line;
}

/* From the lines of the @count windows that hold a pixel. @depth is omega / max (A). */
CF_INLINE uint16_t
cf_dcp_transmission (
    const CfDcpGuide *guide, CfDcpLineSums sums, int count, uint32_t brightness, float depth)
{
  float dark = cf_divide ((float) (int64_t) sums.slope * (float) brightness +
          (float) (int64_t) sums.offset * guide->white,
      (float) count * (guide->white * CF_DCP_LINE_ONE));

  return cf_dcp_round (cf_clamp (1 - depth * dark, 0, 1) * UINT16_MAX);
}
