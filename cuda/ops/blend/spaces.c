#include "ops/blend/spaces.h"

#include "image/transfer.h"

/* Of BT.709's area. BT.601's two gamuts are within 7% of it, and P3 is 36% larger. */
#define WIDE_GAMUT 1.15f
#define BT2020_KR 0.2627f

static const CfPrimaries bt2020 = { { 0.708f, 0.292f }, { 0.17f, 0.797f }, { 0.131f, 0.046f },
  { 0.3127f, 0.329f } };

static float
gamut_area (const CfPrimaries *primaries)
{
  const float *r = primaries->red, *g = primaries->green, *b = primaries->blue;

  return fabsf ((r[0] - b[0]) * (g[1] - b[1]) - (g[0] - b[0]) * (r[1] - b[1])) / 2;
}

static void
assume_the_usual (CfFormat *format)
{
  bool has_bt2020_matrix = format->model == CF_MODEL_YUV && fabsf (format->kr - BT2020_KR) < 1e-3f;

  if (format->transfer == CF_TRANSFER_UNKNOWN)
    format->transfer = CF_TRANSFER_SDR;
  if (!cf_primaries_are_known (&format->primaries))
    format->primaries =
        has_bt2020_matrix || cf_transfer_is_hdr (format->transfer) ? bt2020 : CF_PRIMARIES_BT709;
}

static bool
has_sdr_curve (const CfFormat *format)
{
  return format->transfer == CF_TRANSFER_SDR ||
      (format->transfer >= CF_TRANSFER_GAMMA_18 && format->transfer <= CF_TRANSFER_GAMMA_28);
}

static bool
is_ordinary (const CfFormat *format)
{
  return has_sdr_curve (format) &&
      gamut_area (&format->primaries) < WIDE_GAMUT * gamut_area (&CF_PRIMARIES_BT709);
}

void
cf_blend_settle_spaces (CfFormat *frame, CfFormat *overlay)
{
  assume_the_usual (frame);
  assume_the_usual (overlay);

  bool are_alike = is_ordinary (frame) && is_ordinary (overlay);
  if (are_alike)
    overlay->transfer = frame->transfer;
  if (are_alike || frame->model == CF_MODEL_GRAY)
    overlay->primaries = frame->primaries;
}
