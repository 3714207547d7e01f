/* The filter that blends its second input into the frame. */
#pragma once

#include "filter/class.h"
#include "ops/blend/blend.h"

G_BEGIN_DECLS

typedef struct {
  CfBlendSettings blend;
  CfBlendPlacement placement;
} CfBlenderSettings;

extern const CfFilterClass cf_blender_class;

G_END_DECLS
