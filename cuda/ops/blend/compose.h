/* Any mode and mask, pixel by pixel. Subsampled chroma takes the mean of its pixels' results. */
#pragma once

#include "ops/blend/layer.h"

G_BEGIN_DECLS

/* The overlay's weight at a pixel, before it is clipped to the range from 0 to 1. */
typedef struct {
  float per_column, per_row, offset;
} CfMask;

typedef struct {
  CfFrame src, dst;
  CfRect covered;
  /* What covers it: the layer, or else a frame in the format of src that starts where src does. */
  const CfLayerPixel *layer;
  CfFrame overlay;

  float alpha;
  CfMask mask;
  bool is_normal;
  CfBlendFormula formula;
  CfMatrix to_rgb, from_rgb;
} CfComposeJob;

extern const CfOperation cf_compose_operation;

gboolean cf_compose_run_cuda (const void *data, CfStream *stream, GError **error);

CF_INLINE float
cf_compose_weight (const CfComposeJob *job, float x, float y)
{
  const CfMask *mask = &job->mask;

  return job->alpha * cf_clamp (mask->per_column * x + (mask->per_row * y + mask->offset), 0, 1);
}

/* What @front turns into under the mode. Where @back is transparent it stays as it is. */
CF_INLINE CfBlendPixel
cf_compose_apply_mode (
    const CfComposeJob *job, CfBlendPixel back, CfBlendPixel front, bool back_has_alpha)
{
  CfBlendPixel below = cf_blend_clamp (cf_blend_transform (&job->to_rgb, back), 1);
  CfBlendPixel above = cf_blend_clamp (cf_blend_transform (&job->to_rgb, front), 1);
  CfBlendPixel blended = { cf_blend_channel (&job->formula, below.first, above.first),
    cf_blend_channel (&job->formula, below.second, above.second),
    cf_blend_channel (&job->formula, below.third, above.third), front.alpha };

  blended = cf_blend_transform (&job->from_rgb, blended);
  return back_has_alpha ? cf_blend_towards (front, blended, back.alpha) : blended;
}

G_END_DECLS
