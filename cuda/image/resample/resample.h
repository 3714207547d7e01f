/* Cropping, flipping, rotating and scaling in one pass. Chroma stays on its sites, and colour
 * counts by its alpha. */
#pragma once

#include "image/resample/texel.h"
#include "runtime/operation.h"

G_BEGIN_DECLS

typedef struct {
  CfRect crop;     /* the picture, in the input; no row outside it is read */
  CfRect viewport; /* the output without its borders */
  CfAffine to_input;
  CfInterpolation interpolation;
  uint32_t background; /* 0xAARRGGBB */
  bool repeats_edge;   /* the picture's edge fills the viewport, and not the background */
} CfResampling;

/* The space between two opposite edges of the picture, in output pixels. */
typedef struct {
  CfLinear distance; /* from the middle */
  double half_width;
} CfOutlineBand;

typedef struct {
  CfOutlineBand band[2];
  CfRect viewport;
  int width, height;
  bool is_endless; /* only the viewport limits the picture */
  bool is_sharp;   /* a texel is all picture or all background */
} CfOutline;

typedef struct {
  int n_groups;
  CfTexelGroup group[CF_MAX_TEXEL_GROUPS];
  CfOutline outline;
} CfResampleJob;

extern const CfOperation cf_resample_operation;

/* The frames have one format, but for the siting of chroma. */
CfResampleJob cf_resample_job (const CfFrame *src, const CfFrame *dst, const CfResampling *how);

gboolean cf_resample_run_cuda (const void *data, CfStream *stream, GError **error);

G_END_DECLS
