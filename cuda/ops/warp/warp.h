/* Lens correction, views and perspective in one pass. No map is stored, so a view moves for free.
 */
#pragma once

#include "image/resample/texel.h"
#include "ops/warp/view.h"
#include "runtime/operation.h"

G_BEGIN_DECLS

typedef struct {
  CfWarpMap map;
  CfInterpolation interpolation;
  int width, height; /* of the output */
  int n_groups;
  CfTexelGroup group[CF_MAX_TEXEL_GROUPS]; /* the source's sites count from the picture's corner */
} CfWarpJob;

extern const CfOperation cf_warp_operation;

/* The frames have one format. @crop is the picture in @src, and @background is 0xAARRGGBB. */
CfWarpJob cf_warp_job (const CfFrame *src, CfRect crop, const CfFrame *dst, const CfWarpMap *map,
    CfInterpolation interpolation, uint32_t background);

gboolean cf_warp_run_cuda (const void *data, CfStream *stream, GError **error);

G_END_DECLS
