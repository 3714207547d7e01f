/* Any mode and mask, pixel by pixel. Subsampled chroma takes the mean of its pixels' results.
 * Where it is cosited, that mean lies half a pixel past its site, so an overlay with a colour for
 * every pixel is sampled half a pixel earlier for it. */
#pragma once

#include "ops/blend/pixel.h"
#include "runtime/operation.h"

G_BEGIN_DECLS

/* The overlay's weight at a pixel, before it is clipped to the range from 0 to 1. */
typedef struct {
  float per_column, per_row, offset;
} CfMask;

/* The overlays that can be read. All have the frame's primaries and transfer function. */
typedef enum {
  CF_FRONT_UNREADABLE,
  CF_FRONT_SAME,   /* in the frame's format */
  CF_FRONT_PLANES, /* the frame's components on its chroma sites, in planes of 16-bit words */
  CF_FRONT_PIXELS, /* RGB; for a kernel only RGBA64, and 32-bit RGB in the usual case of a logo */
} CfFrontKind;

typedef struct {
  CfFrame src, dst;
  CfRect covered;
  float max; /* of their samples */

  CfFrontKind front;
  CfFrame overlay;       /* starts where src does; or, for pixels, is what is covered */
  CfMatrix from_overlay; /* to the frame's samples, over max */

  float alpha;
  CfMask mask;
  CfBlendMode mode;
  CfBlendFormula formula;
  CfMatrix to_rgb, from_rgb;
} CfComposeJob;

extern const CfOperation cf_compose_operation;

CfFrontKind cf_compose_find_front (
    const CfFormat *format, const CfFrame *overlay, bool is_normal, bool is_on_gpu);

/* The CPU has quicker code for some jobs. Its items are the rows that share their chroma, and it
 * leaves to floats the @columns of a row in which the frame is not opaque. */
bool cf_compose_suits_bytes (const CfComposeJob *job);
void cf_compose_bytes (const void *data, int begin, int end, int worker);
void cf_compose_floats (const CfComposeJob *job, int x, int y, int columns);

gboolean cf_compose_run_cuda (const void *data, CfStream *stream, GError **error);

/* For two formats with the same subsampling. */
CF_INLINE bool
cf_blend_sites_match (const CfFormat *a, const CfFormat *b)
{
  return (!a->x_shift || a->x_cosited == b->x_cosited) &&
      (!a->y_shift || a->y_cosited == b->y_cosited);
}

CF_INLINE CfBlendPixel
cf_compose_from_overlay (const CfComposeJob *job, CfBlendPixel pixel)
{
  CfBlendPixel unit = cf_blend_clamp (cf_blend_transform (&job->from_overlay, pixel), 1);
  CfBlendPixel result = { unit.first * job->max, unit.second * job->max, unit.third * job->max,
    pixel.alpha };

  return result;
}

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
