/* cudawarp, step by step in double precision. Shares no code with the engine. */
#pragma once

#include "support/picture.h"

typedef enum {
  WARP_PINHOLE,
  WARP_FISHEYE,
  WARP_EQUIRECTANGULAR,
} WarpLens;

typedef struct {
  WarpLens lens;
  double camera[4]; /* zeros for none */
  double distortion[14];
  int n_coefficients;
  double lens_fov;
  gboolean panorama;
  double pan, tilt, roll, fov;
  double homography[9]; /* zeros for none; its last row is positive in front */
  int filter;           /* its radius, and the value of `interpolation` */
  guint32 background;
} WarpSettings;

/* Sets the properties of a cudawarp. */
void warp_settings_apply (const WarpSettings *settings, GstElement *element);

/* Moves @point from the output to the input. FALSE if the lens does not see it. */
gboolean warp_reference_trace (const WarpSettings *settings, const GstVideoInfo *input,
    const GstVideoInfo *output, double point[2]);

/* What @actual should be. Where rounding decides, at the rim of what the lens sees or between two
 * nearest pixels, it takes the side of @actual. */
Picture *warp_reference (const WarpSettings *settings, const Picture *input, const Picture *actual);
