/* The settings of every filter that moves pixels. */
#pragma once

#include "filter/class.h"
#include "image/resample/filter.h"

typedef struct {
  CfInterpolation interpolation;
  guint background; /* 0xAARRGGBB */
} CfSampling;

static const CfChoice cf_interpolations[] = {
  [CF_INTERPOLATION_NEAREST] = { "nearest", "The nearest pixel, with no filter" },
  [CF_INTERPOLATION_BILINEAR] = { "bilinear", "Bilinear" },
  [CF_INTERPOLATION_BICUBIC] = { "bicubic", "Bicubic (Catmull-Rom)" },
  [CF_INTERPOLATION_LANCZOS] = { "lanczos", "Lanczos, with three lobes" },
  { 0 },
};

/* The rows for the CfSampling @field. */
#define CF_SAMPLING(field) \
  CF_CHOICE (field.interpolation, "interpolation", "Interpolation", \
      "The filter that resamples the picture", "GstCudaRotateInterpolation", cf_interpolations, \
      CF_INTERPOLATION_BILINEAR, .changes = CF_CHANGES_PLAYING), \
      CF_UNSIGNED (field.background, "background", "Background", \
          "Colour of what the picture does not cover, as 0xAARRGGBB", 0, G_MAXUINT32, 0xff000000)

/* adds(), for settings that begin with a CfSampling. */
static inline CfAdds
cf_sampling_adds (const void *settings)
{
  guint argb = ((const CfSampling *) settings)->background;
  gboolean is_gray = (argb & 0xffffff) == (argb & 0xff) * 0x010101;

  return CF_ADDS_LEVELS | (is_gray ? 0 : CF_ADDS_COLOR) | (argb >> 24 == 0xff ? 0 : CF_ADDS_ALPHA);
}
