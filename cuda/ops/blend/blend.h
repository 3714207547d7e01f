/* Blending an overlay into a frame. This plans it; the other headers here do it. */
#pragma once

#include "ops/blend/compose.h"
#include "ops/blend/conform.h"
#include "ops/blend/layer.h"
#include "ops/blend/mix.h"
#include "ops/blend/placement.h"

G_BEGIN_DECLS

typedef enum {
  CF_BLEND_NORMAL,
  CF_BLEND_ADD,
  CF_BLEND_MULTIPLY,
  CF_BLEND_SCREEN,
  CF_BLEND_OVERLAY,
  CF_BLEND_DIFFERENCE,
  CF_BLEND_LIGHTEN,
  CF_BLEND_DARKEN,
} CfBlendMode;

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

typedef enum {
  CF_BLEND_PATH_NONE,    /* nothing shows */
  CF_BLEND_PATH_MIX,     /* the frames' words line up, and the blend is a plain one */
  CF_BLEND_PATH_COMPOSE, /* their samples line up */
  CF_BLEND_PATH_LAYER,   /* the overlay is converted to a layer, which is composed */
} CfBlendPath;

typedef struct {
  CfBlendSettings settings;
  CfBlendPath path;
  CfRect visible; /* the part of the frame that the overlay covers */
} CfBlendPlan;

/* Reads only the formats and sizes of the frames. Nothing shows outside @crop. */
CfBlendPlan cf_blend_plan (
    const CfBlendSettings *settings, const CfFrame *frame, CfRect crop, const CfFrame *overlay);

/* The chroma sample at the corner of @rect starts there. */
CfFrame cf_blend_crop (const CfFrame *frame, CfRect rect);

/* The part of the scaled overlay that a layer must hold. */
CfRect cf_blend_layer_window (const CfBlendPlan *plan);

/* Whether the CPU may conform the overlay in place of a layer, and how to blend that result. */
bool cf_blend_can_conform (const CfBlendPlan *plan, const CfFrame *frame, const CfFrame *overlay);
CfBlendPlan cf_blend_plan_conformed (const CfBlendPlan *plan, const CfFrame *overlay);

/* These write at least the visible part of @dst, and no row outside its chroma rows. */
CfMixJob cf_blend_mix_job (
    const CfBlendPlan *plan, const CfFrame *src, const CfFrame *dst, const CfFrame *overlay);
CfComposeJob cf_blend_compose_job (
    const CfBlendPlan *plan, const CfFrame *src, const CfFrame *dst, const CfFrame *overlay);
CfComposeJob cf_blend_compose_layer_job (
    const CfBlendPlan *plan, const CfFrame *src, const CfFrame *dst, const CfLayerPixel *layer);

G_END_DECLS
