/* Where an overlay lies on the frame, and how large it is there. */
#pragma once

#include "image/frame.h"

G_BEGIN_DECLS

/* In reading order. */
typedef enum {
  CF_ANCHOR_TOP_LEFT,
  CF_ANCHOR_TOP,
  CF_ANCHOR_TOP_RIGHT,
  CF_ANCHOR_LEFT,
  CF_ANCHOR_CENTER,
  CF_ANCHOR_RIGHT,
  CF_ANCHOR_BOTTOM_LEFT,
  CF_ANCHOR_BOTTOM,
  CF_ANCHOR_BOTTOM_RIGHT,
} CfAnchor;

typedef struct {
  CfAnchor anchor;
  int x, y;              /* inwards from the anchor */
  int width, height;     /* 0 keeps the overlay's own */
  double relative_width; /* unless 0, it sets both */
} CfBlendPlacement;

/* The part of an input that is meant to be seen. */
typedef struct {
  CfRect crop;
  double pixel_aspect; /* width over height */
} CfBlendView;

/* The whole overlay, in the frame's pixels. It may reach far outside the frame. */
CfRect cf_blend_place (
    const CfBlendPlacement *placement, const CfBlendView *frame, const CfBlendView *overlay);

G_END_DECLS
