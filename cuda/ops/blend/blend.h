/* Blending an overlay into a frame. This plans it; the other headers here do it. */
#pragma once

#include "ops/blend/placement.h"
#include "ops/blend/prepare.h"

G_BEGIN_DECLS

typedef enum {
  CF_MASK_NONE,
  CF_MASK_GRADIENT,
  CF_MASK_WIPE,
} CfMaskKind;

typedef struct {
  double alpha;
  CfBlendMode mode;
  CfMaskKind mask;
  double mask_angle; /* degrees clockwise */
  double position, softness;
  CfRect place; /* from cf_blend_place() */
} CfBlendSettings;

/* The part of the frame that the overlay covers, which is empty if nothing shows. */
CfRect cf_blend_find_visible (const CfBlendSettings *settings, CfRect frame_crop);

typedef struct {
  CfBlendSettings settings;
  CfRect visible;
  CfFormat format; /* the frame's, with its colour space settled */
  CfPreparation preparation;
} CfBlendPlan;

/* @visible is not empty. The preparation is yet to be laid out. */
CfBlendPlan cf_blend_plan (const CfBlendSettings *settings, const CfFrame *frame, CfRect visible,
    const CfFrame *overlay, CfRect overlay_crop, bool is_on_gpu);

/* What follows the steps of the preparation. It writes at least the visible part of @dst, and no
 * row outside its chroma rows. */
CfBlendStep cf_blend_last_step (const CfBlendPlan *plan, const CfFrame *src, const CfFrame *dst);

/* Where an opaque overlay is only scaled, one step can take the place of all. It keeps nothing for
 * the next frame. False if there is none. */
bool cf_blend_find_shortcut (const CfBlendPlan *plan, const CfFrame *dst, CfBlendStep *step);

G_END_DECLS
