#include "ops/dehaze/adaptive/hdr.h"

/* Four times SDR's white is rolled off to within a level or two of it. */
#define TOP_LIGHT 4.0f

/* sRGB's curve, continued beyond white. */
static float
encode_sdr (float light)
{
  return light <= 1 ? cf_transfer_encode (CF_TRANSFER_SDR, light)
                    : 1.055f * powf (light, 1 / 2.4f) - 0.055f;
}

static float
decode_sdr (float level)
{
  return level <= 1 ? cf_transfer_decode (CF_TRANSFER_SDR, level)
                    : powf ((level + 0.055f) / 1.055f, 2.4f);
}

static float
to_sdr (CfTransfer transfer, float signal)
{
  return encode_sdr (cf_rgb_to_light (transfer, (CfRgb){ signal, signal, signal }).g);
}

static float
from_root_of_sdr (CfTransfer transfer, float root)
{
  float light = decode_sdr (root * root);

  return cf_rgb_from_light (transfer, (CfRgb){ light, light, light }).g;
}

/* The polynomial through @function at Chebyshev's nodes from 0 to @end, by Newton's method. */
static CfCurve
fit (float (*function) (CfTransfer, float), CfTransfer transfer, float end)
{
  double x[CF_CURVE_TERMS], y[CF_CURVE_TERMS];
  CfCurve curve;

  for (int i = 0; i < CF_CURVE_TERMS; i++) {
    x[i] = end * (1 - cos (G_PI * (i + 0.5) / CF_CURVE_TERMS)) / 2;
    y[i] = function (transfer, (float) x[i]);
  }
  for (int order = 1; order < CF_CURVE_TERMS; order++) {
    for (int i = CF_CURVE_TERMS - 1; i >= order; i--)
      y[i] = (y[i] - y[i - 1]) / (x[i] - x[i - order]);
  }
  for (int node = CF_CURVE_TERMS - 2; node >= 0; node--) {
    for (int i = node; i < CF_CURVE_TERMS - 1; i++)
      y[i] -= x[node] * y[i + 1];
  }
  for (int i = 0; i < CF_CURVE_TERMS; i++)
    curve.term[i] = (float) y[i];
  return curve;
}

CfHdrCurves
cf_hdr_curves (CfTransfer transfer)
{
  float top_root = sqrtf (encode_sdr (TOP_LIGHT));
  CfHdrCurves curves = { from_root_of_sdr (transfer, top_root), encode_sdr (CF_HIGHLIGHT_KNEE) };

  curves.to_sdr = fit (to_sdr, transfer, curves.top);
  curves.from_sdr = fit (from_root_of_sdr, transfer, top_root);
  for (int i = 1; i < CF_CURVE_TERMS; i++)
    curves.slope.term[i - 1] = (float) i * curves.to_sdr.term[i];
  return curves;
}
