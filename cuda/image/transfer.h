/* Transfer functions and primaries: from one colour space's RGB to another's, by way of light. */
#pragma once

#include "image/color.h"

G_BEGIN_DECLS

/* Light is linear, and 1 at SDR's white, which in HDR is this bright (ITU-R BT.2408). */
#define CF_SDR_WHITE_NITS 203.0f
#define CF_PQ_PEAK (10000 / CF_SDR_WHITE_NITS)
#define CF_HLG_PEAK (1000 / CF_SDR_WHITE_NITS)
/* From HDR to SDR, light up to here is kept, and all above it shares the rest of the range. */
#define CF_HIGHLIGHT_KNEE 0.8f

typedef struct {
  float r, g, b;
} CfRgb;

typedef struct {
  bool needed; /* if not, the two spaces count as one, and the map is to be skipped */
  CfTransfer from, to;
  CfMatrix primaries; /* from light to light */
} CfColorMap;

CfColorMap cf_color_map (const CfFormat *from, const CfFormat *to);
/* For linear RGB; white stays white. The identity if either side is unknown. */
CfMatrix cf_primaries_matrix (const CfPrimaries *from, const CfPrimaries *to);

CF_INLINE bool
cf_primaries_are_known (const CfPrimaries *primaries)
{
  return primaries->white[1] > 0;
}

CF_INLINE bool
cf_transfer_is_hdr (CfTransfer transfer)
{
  return transfer == CF_TRANSFER_PQ || transfer == CF_TRANSFER_HLG;
}

CF_INLINE CfRgb
cf_matrix_apply (const CfMatrix *matrix, CfRgb in)
{
  CfRgb out = { cf_matrix_row (matrix, 0, in.r, in.g, in.b),
    cf_matrix_row (matrix, 1, in.r, in.g, in.b), cf_matrix_row (matrix, 2, in.r, in.g, in.b) };

  return out;
}

CF_INLINE CfRgb
cf_rgb_scale (CfRgb in, float factor)
{
  CfRgb out = { in.r * factor, in.g * factor, in.b * factor };

  return out;
}

/* The curve of a power law has an exponent, and a logarithmic one spans some octaves. */
CF_INLINE float
cf_transfer_constant (CfTransfer transfer)
{
  /* Of a chain of choices, gcc 13 makes a table that it reads out of bounds. */
  static const float from_linear_on[] = { 1, 1.8f, 2, 2.2f, 2.8f, 6.6438562f, 8.3048202f };

  G_STATIC_ASSERT (G_N_ELEMENTS (from_linear_on) == CF_TRANSFER_LOG_316 - CF_TRANSFER_LINEAR + 1);
  return from_linear_on[MAX ((int) transfer - CF_TRANSFER_LINEAR, 0)];
}

/* To 0..1, which a GPU does for free with the operation before. Positive floats compare as their
 * bits do, and gcc turns no chain of integer clamps into branches. */
CF_INLINE float
cf_saturate (float value)
{
#ifdef __CUDA_ARCH__
  return __saturatef (value);
#else
  CfFloatBits x = { value }, one = { 1 };

  x.bits = MIN (MAX (x.bits, 0), one.bits);
  return x.value;
#endif
}

CF_INLINE float
cf_square_root (float value)
{
#ifdef __CUDA_ARCH__
  asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
#else
  return sqrtf (value);
#endif
}

/* The common curves are minimax fits of rational functions, each within 7e-6. On a CPU one takes a
 * third of the time of a power, and a GPU has too few units for PQ's logarithms. */

CF_INLINE float
cf_pq_decode (float value)
{
  float x = cf_square_root (value);
  float tail = -0.873111346f + x * (0.246938566f - x * 0.21646443f);
  float root = (0.000426625199f + x * (0.286784318f + x * (2.2158677f + x * tail))) *
      cf_reciprocal (1 + x * (15.1451824f + x * (-22.3818369f + x * 7.89709741f)));

  return (root * root) * (root * root);
}

CF_INLINE float
cf_pq_encode (float light)
{
  float x = cf_square_root (cf_square_root (light));
  float tail = 2070.86968f + x * (2971.38526f + x * 40.2325838f);

  return (-1.44979373e-6f + x * (0.0107551087f + x * (4.17346702f + x * tail))) *
      cf_reciprocal (
          1 + x * (49.8359553f + x * (738.239613f + x * (2538.63333f + x * 1758.96847f))));
}

/* These two hold above the straight part of the curve. */
CF_INLINE float
cf_srgb_decode (float x)
{
#ifdef __CUDA_ARCH__
  return cf_pow ((x + 0.055f) * (1 / 1.055f), 2.4f);
#else
  float tail = 3.02657938f + x * (3.16901572f + x * 0.261007012f);

  return (0.000835312916f + x * (0.0396736661f + x * (0.616414686f + x * tail))) /
      (1 + x * (4.07663057f + x * 2.03688393f));
#endif
}

CF_INLINE float
cf_srgb_encode (float light)
{
#ifdef __CUDA_ARCH__
  asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(light));
  return 1.055f * cf_exp2 (light * (1 / 2.4f)) - 0.055f;
#else
  float x = sqrtf (light), tail = 28.2363623f + x * (63.0998733f + x * 13.2844703f);

  return (-0.0502738428f + x * (0.877415239f + x * tail)) /
      (1 + x * (22.0667434f + x * (62.1315884f + x * 20.24946f)));
#endif
}

/* One channel, from and to 0..1, where 1 is the curve's own peak. SDR has the curve of sRGB, which
 * lies between a BT.709 camera's and its display's. HLG gives the light of the scene. */
CF_INLINE float
cf_transfer_decode (CfTransfer transfer, float value)
{
  value = cf_saturate (value);
  if (transfer <= CF_TRANSFER_SDR) {
    float curved = cf_srgb_decode (value);

    return value <= 0.04045f ? value * (1 / 12.92f) : curved;
  }
  if (transfer == CF_TRANSFER_PQ)
    return cf_pq_decode (value);
  if (transfer == CF_TRANSFER_HLG) {
    float curved = cf_exp2 ((value - 0.55991073f) * (1.44269504f / 0.17883277f)) + 0.28466892f;

    return value <= 0.5f ? value * value * (1 / 3.0f) : curved * (1 / 12.0f);
  }
  if (transfer < CF_TRANSFER_LOG_100)
    return cf_pow (value, cf_transfer_constant (transfer));
  return cf_exp2 ((value - 1) * cf_transfer_constant (transfer)) * (value > 0 ? 1.0f : 0.0f);
}

CF_INLINE float
cf_transfer_encode (CfTransfer transfer, float light)
{
  light = cf_saturate (light);
  if (transfer <= CF_TRANSFER_SDR) {
    float curved = cf_srgb_encode (light);

    return light <= 0.0031308f ? light * 12.92f : curved;
  }
  if (transfer == CF_TRANSFER_PQ)
    return cf_pq_encode (light);
  if (transfer == CF_TRANSFER_HLG) {
    float octaves = cf_log2 (cf_max (12 * light - 0.28466892f, 0.5f)),
          root = cf_square_root (3 * light);

    return light <= 1 / 12.0f ? root : 0.17883277f * 0.69314718f * octaves + 0.55991073f;
  }
  if (transfer < CF_TRANSFER_LOG_100)
    return cf_pow (light, 1 / cf_transfer_constant (transfer));
  return cf_max (1 + cf_log2 (cf_max (light, 1e-6f)) / cf_transfer_constant (transfer), 0);
}

CF_INLINE float
cf_hlg_luminance (CfRgb light)
{
  return cf_max (0.2627f * light.r + 0.678f * light.g + 0.0593f * light.b, 1e-12f);
}

/* The light that a display gives for @value; for HLG, a display of 1000 nits. */
CF_INLINE CfRgb
cf_rgb_to_light (CfTransfer transfer, CfRgb value)
{
  CfRgb light = { cf_transfer_decode (transfer, value.r), cf_transfer_decode (transfer, value.g),
    cf_transfer_decode (transfer, value.b) };

  if (transfer == CF_TRANSFER_HLG)
    return cf_rgb_scale (light, CF_HLG_PEAK * cf_pow (cf_hlg_luminance (light), 0.2f));
  return transfer == CF_TRANSFER_PQ ? cf_rgb_scale (light, CF_PQ_PEAK) : light;
}

/* Clips what the curve cannot hold. */
CF_INLINE CfRgb
cf_rgb_from_light (CfTransfer transfer, CfRgb light)
{
  if (transfer == CF_TRANSFER_PQ)
    light = cf_rgb_scale (light, 1 / CF_PQ_PEAK);
  if (transfer == CF_TRANSFER_HLG) {
    CfRgb shown = { cf_clamp (light.r * (1 / CF_HLG_PEAK), 0, 1),
      cf_clamp (light.g * (1 / CF_HLG_PEAK), 0, 1), cf_clamp (light.b * (1 / CF_HLG_PEAK), 0, 1) };

    light = cf_rgb_scale (shown, cf_pow (cf_hlg_luminance (shown), -0.2f / 1.2f));
  }

  CfRgb value = { cf_transfer_encode (transfer, light.r), cf_transfer_encode (transfer, light.g),
    cf_transfer_encode (transfer, light.b) };
  return value;
}

/* Fits HDR's light below 1. All channels are dimmed alike, which keeps the hue. */
CF_INLINE CfRgb
cf_roll_off_highlights (CfRgb light)
{
  const float headroom = 1 - CF_HIGHLIGHT_KNEE;
  float peak = cf_max (cf_max (light.r, light.g), cf_max (light.b, CF_HIGHLIGHT_KNEE));
  float excess = peak - (CF_HIGHLIGHT_KNEE - headroom);

  /* The peak becomes 1 - headroom * headroom / excess. */
  return cf_rgb_scale (light, (excess - headroom * headroom) * cf_reciprocal (excess * peak));
}

CF_INLINE bool
cf_color_map_rolls_off (const CfColorMap *map)
{
  return cf_transfer_is_hdr (map->from) && !cf_transfer_is_hdr (map->to);
}

/* From and to encoded RGB, 0 to 1. Colours outside the new gamut are clipped. */
CF_INLINE CfRgb
cf_color_map_apply (const CfColorMap *map, CfRgb value)
{
  CfRgb light = cf_matrix_apply (&map->primaries, cf_rgb_to_light (map->from, value));

  if (cf_color_map_rolls_off (map))
    light = cf_roll_off_highlights (light);
  return cf_rgb_from_light (map->to, light);
}

/* The same for rows of @count pixels, in place, with the CPU's vectors. */
void cf_color_map_rows (const CfColorMap *map, float *red, float *green, float *blue, int count);

G_END_DECLS
