/* A lens and a view through it: what the user sets, and the map that follows from it. */
#pragma once

#include "filter/settings.h"
#include "image/affine.h"
#include "image/frame.h"
#include "image/shape.h"
#include "ops/warp/map.h"

G_BEGIN_DECLS

/* Angles are degrees, and a field of view of 0 is the default. Coefficients are OpenCV's, so the
 * centre of their first pixel is at 0. */
typedef struct {
  CfLens lens;
  CfProjection projection;
  double lens_fov, pan, tilt, roll, fov;
  CfNumbers camera, camera_size, distortion, homography;
} CfWarpSettings;

typedef struct {
  CfWarpMap map;
  CfRayMatrix from_pixels, from_view; /* undo the map's */
  int width, height;                  /* of the output */
  bool is_affine, is_identity;
  CfAffine to_output; /* if it is affine */
} CfView;

/* The error names the setting. */
gboolean cf_warp_settings_check (const CfWarpSettings *settings, CfShape picture, GError **error);

/* For settings that passed. */
CfView cf_view_new (const CfWarpSettings *settings, CfShape picture, CfShape output);

/* The map from a picture of @width by @height, which @to_picture lays over that of @map, to one
 * that
 * @to_output lays over its output. Both only scale and shift. */
CfWarpMap cf_warp_map_between_parts (
    const CfWarpMap *map, CfAffine to_picture, int width, int height, CfAffine to_output);

/* Where a point of the output comes from. False if the lens does not see it. */
bool cf_view_trace_back (const CfView *view, CfWarpPoint *point);
/* Where a ray of the lens lands in the output, if in front of it. */
bool cf_view_project (const CfView *view, CfRay ray, CfWarpPoint *point);
/* The box around the place where a rectangle of the picture lands. Empty if it is out of view. */
CfRect cf_view_follow (const CfView *view, CfRect region);

G_END_DECLS
