/* Where the picture lands in the output frame. */
#pragma once

#include "image/affine.h"
#include "image/frame.h"
#include "image/shape.h"

G_BEGIN_DECLS

/* The filters follow the input's axes. Where those are nearly parallel in the output, each pixel
 * takes in so much of the input that a frame would take minutes. */
#define CF_MAX_SQUEEZE 200

/* In the order of GstVideoOrientationMethod. */
typedef enum {
  CF_DIRECTION_IDENTITY,
  CF_DIRECTION_RIGHT,
  CF_DIRECTION_HALF_TURN,
  CF_DIRECTION_LEFT,
  CF_DIRECTION_FLIP_HORIZONTAL,
  CF_DIRECTION_FLIP_VERTICAL,
  CF_DIRECTION_TRANSPOSE,
  CF_DIRECTION_ANTI_TRANSPOSE,
  CF_DIRECTION_AUTO, /* these two turn nothing */
  CF_DIRECTION_CUSTOM,
} CfDirection;

typedef enum {
  CF_FIT_KEEP,
  CF_FIT_EXPAND,
  CF_FIT_CONTAIN,
  CF_FIT_COVER,
} CfFit;

typedef struct {
  guint left, right, top, bottom;
} CfMargins;

typedef struct {
  CfDirection direction;
  double angle; /* degrees, clockwise */
  double zoom;
  CfFit fit;
  gboolean add_borders;
  CfMargins crop;
} CfGeometry;

typedef struct {
  CfRect crop;     /* the picture, in the input */
  CfRect viewport; /* the output without its borders */
  CfAffine to_input;
} CfPlacement;

bool cf_direction_swaps_sides (CfDirection direction);

/* Takes the margins off @rect, unless they leave nothing. */
gboolean cf_geometry_crop (const CfGeometry *geometry, CfRect *rect, GError **error);

/* These two start from the cropped picture. The output that needs no scaling may be larger than
 * CF_MAX_SIZE. */
CfShape cf_geometry_natural_shape (
    const CfGeometry *geometry, CfShape cropped, const CfFormat *format);
CfPlacement cf_geometry_place (
    const CfGeometry *geometry, CfShape input, CfRect crop, CfShape output, const CfFormat *format);

bool cf_placement_is_identity (const CfPlacement *placement, CfShape input, CfShape output);
/* Never for a picture that is upright, or squeezed by less than CF_MAX_SQUEEZE. */
bool cf_placement_is_too_skewed (const CfPlacement *placement);

G_END_DECLS
