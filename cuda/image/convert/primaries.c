/* Between near primaries in 8-bit SDR on the CPU, as from BT.601 to BT.709. */
#include "image/convert/lanes.h"

/* Subtracting one channel from another would magnify the errors of the curves below. */
bool
cf_lanes_can_map (const CfConvertPass *pass)
{
  bool can = pass->map.from <= CF_TRANSFER_SDR && pass->map.to <= CF_TRANSFER_SDR &&
      pass->src.format.depth == 8 && pass->dst.format.depth == 8 && !pass->is_precise;

  for (int i = 0; i < 9; i++)
    can &= pass->map.primaries.m[i / 3][i % 3] > -0.06f;
  return can;
}

/* Positive floats compare as their bits do, and more of a CPU's units compare integers. */
CF_INLINE float
clamp_positive (float value, int32_t low, int32_t high)
{
  CfFloatBits x = { value };

  x.bits = MIN (MAX (x.bits, low), high);
  return x.value;
}

/* The sRGB curve as its straight part plus a polynomial, within 0.05 and 0.19 of an 8-bit level. */
#define SIGNAL_KNEE 0.04045f
#define LIGHT_KNEE 0.0031308f

typedef struct {
  CfFloatBits zero, signal_knee, light_knee, one;
} Bounds;

CF_INLINE float
decode (float value, Bounds bounds)
{
  float x = clamp_positive (value, bounds.signal_knee.bits, bounds.one.bits);

  return (0.00104972167f - LIGHT_KNEE) +
      clamp_positive (value, bounds.zero.bits, bounds.signal_knee.bits) * (1 / 12.92f) +
      x * (0.0283386163f + x * (0.560698032f + x * (0.525957601f - x * 0.11649623f)));
}

CF_INLINE float
encode (float light, Bounds bounds)
{
  float x = sqrtf (clamp_positive (light, bounds.light_knee.bits, bounds.one.bits));

  return (-0.0369591563f - SIGNAL_KNEE) +
      clamp_positive (light, bounds.zero.bits, bounds.light_knee.bits) * 12.92f +
      x * (1.44734822f + x * (-0.942903315f + x * (0.840160018f - x * 0.308385354f)));
}

CF_VECTORISED void
cf_lanes_map (const CfLane out[3], const CfLane in[3], const CfConvertPass *pass, int count)
{
  CfMatrix before = pass->matrix, primaries = pass->map.primaries, after = pass->after_map;
  const uint8_t *first = in[0].data;
  const uint16_t *second = (uint16_t *) in[1].data, *third = (uint16_t *) in[2].data;
  uint8_t *bytes = out[0].data;
  uint16_t *sums[2] = { (uint16_t *) out[1].data, (uint16_t *) out[2].data };
  Bounds bounds = { { 0 }, { SIGNAL_KNEE }, { LIGHT_KNEE }, { 1 } };
  _Alignas(64) float light[3][256];

  for (int i = 0; i < 12; i++) {
    before.m[i / 4][i % 4] /= i % 4 == 1 || i % 4 == 2 ? (float) in[1].unit : 1;
    after.m[i / 4][i % 4] = after.m[i / 4][i % 4] * (i < 4 ? 1.0f : 8.0f) + (i % 4 == 3 ? 0.5f : 0);
  }
  /* Short loops let the CPU overlap more of their iterations. */
  for (int start = 0; start < count; start += 256) {
    int length = MIN (count - start, 256);

    for (int i = 0; i < length; i++) {
      CfRgb rgb = cf_matrix_apply (
          &before, (CfRgb){ first[start + i], second[start + i], third[start + i] });

      light[0][i] = rgb.r;
      light[1][i] = rgb.g;
      light[2][i] = rgb.b;
    }
    for (int i = 0; i < length; i++) {
      CfRgb rgb = cf_matrix_apply (&primaries,
          (CfRgb){ decode (light[0][i], bounds), decode (light[1][i], bounds),
              decode (light[2][i], bounds) });

      light[0][i] = rgb.r;
      light[1][i] = rgb.g;
      light[2][i] = rgb.b;
    }
    for (int c = 0; c < 3; c++) {
      for (int i = 0; i < length; i++)
        light[c][i] = encode (light[c][i], bounds);
    }
#pragma GCC ivdep
    for (int i = 0; i < length; i++) {
      CfRgb samples = cf_matrix_apply (&after, (CfRgb){ light[0][i], light[1][i], light[2][i] });

      bytes[start + i] = (uint8_t) (int) samples.r;
      sums[0][start + i] = (uint16_t) (int) samples.g;
      sums[1][start + i] = (uint16_t) (int) samples.b;
    }
  }
}
