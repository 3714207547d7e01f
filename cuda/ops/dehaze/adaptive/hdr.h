/* PQ and HLG are recovered as their tone-mapped SDR. Fog is nearly gray, so one curve takes luma
 * there and another takes the change back, and chroma follows their slopes. The curves are
 * polynomials, which vectorise as a table would not. */
#pragma once

#include "image/transfer.h"
#include "ops/dehaze/recovery.h"

#define CF_CURVE_TERMS 8

typedef struct {
  float term[CF_CURVE_TERMS];
} CfCurve;

typedef struct {
  float top;             /* the signal beyond which all is one highlight */
  float knee;            /* the SDR level at which highlights begin to be rolled off */
  CfCurve to_sdr, slope; /* of the signal; not yet rolled off */
  CfCurve from_sdr;      /* of the square root of that */
} CfHdrCurves;

G_BEGIN_DECLS
CfHdrCurves cf_hdr_curves (CfTransfer transfer);
G_END_DECLS

CF_INLINE float
cf_curve_at (const CfCurve *curve, float x)
{
  float y = curve->term[CF_CURVE_TERMS - 1];

  CF_UNROLL (8)
  for (int i = CF_CURVE_TERMS - 2; i >= 0; i--)
    y = y * x + curve->term[i];
  return y;
}

CF_INLINE float
cf_hdr_to_sdr (const CfHdrCurves *curves, float signal)
{
  return cf_curve_at (&curves->to_sdr, cf_clamp (signal, 0, curves->top));
}

CF_INLINE float
cf_hdr_slope (const CfHdrCurves *curves, float signal)
{
  return cf_max (cf_curve_at (&curves->slope, cf_clamp (signal, 0, curves->top)), 0.1f);
}

CF_INLINE float
cf_hdr_from_sdr (const CfHdrCurves *curves, float level)
{
  return cf_curve_at (&curves->from_sdr, cf_square_root (cf_max (level, 0)));
}

/* As cf_roll_off() does for light. */
CF_INLINE float
cf_hdr_roll_off (const CfHdrCurves *curves, float level)
{
  float headroom = 1 - curves->knee;

  return cf_min (
      level, 1 - headroom * headroom * cf_reciprocal (cf_max (level - curves->knee, 0) + headroom));
}
