/* What cudablend should make, in double precision and one pixel at a time. */
#pragma once

#include "support/picture.h"

#define BLEND_N_MODES 8
#define BLEND_N_MASKS 3
extern const gchar *const blend_modes[BLEND_N_MODES], *const blend_masks[BLEND_N_MASKS];

/* The element's properties. */
typedef struct {
  double alpha;
  int mode, mask; /* indices into the names above */
  double mask_angle, position, softness;
  int xpos, ypos, width, height;
  GstVideoRectangle frame_crop, overlay_crop; /* the buffers' metas; empty for none */
} BlendReference;

void blend_reference_apply (const BlendReference *settings, GstElement *element);
Picture *blend_reference (
    const BlendReference *settings, const Picture *frame, const Picture *overlay);
