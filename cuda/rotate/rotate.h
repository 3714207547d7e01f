/* Flipping, rotating and scaling in one pass.
 *
 * A frame is taken apart into layers: samples that lie side by side and share a position, such as
 * the UV pairs of NV12 or the four bytes of RGBA. Such a group is a texel, and fits 32 bits. */
#pragma once

#include "core/operation.h"
#include "rotate/geometry.h"

G_BEGIN_DECLS

#define CF_ROTATE_MAX_LAYERS 3

/* The value of a smooth filter is its radius. */
typedef enum {
  CF_INTERPOLATION_NEAREST,
  CF_INTERPOLATION_BILINEAR,
  CF_INTERPOLATION_BICUBIC,
  CF_INTERPOLATION_LANCZOS,
} CfInterpolation;

typedef enum {
  CF_ROTATE_MOVE,  /* each texel is a copy of one */
  CF_ROTATE_SCALE, /* rows and columns stay upright, so they are filtered one after the other */
  CF_ROTATE_WARP,
} CfRotateMethod;

typedef struct {
  uint8_t *data;
  ptrdiff_t stride;
  int width, height;
} CfTexels;

/* How one axis of the source is sampled. */
typedef struct {
  CfLinear position; /* from the index of an output texel to that of a source texel */
  int length;
  CfInterpolation filter;
  float narrowing; /* the filter's units for each texel: below 1 where the picture shrinks */
  float reach;     /* in texels, to either side */
  int taps;
} CfRotateAxis;

typedef struct {
  CfRotateMethod method;
  CfTexels src, dst;
  CfRotateAxis across, down;
  int x_shift, y_shift;

  int channels, sample_bytes;
  int step;   /* bytes from a texel to the next */
  bool whole; /* every texel can be read and written as one aligned integer */
  int shift, max_value;
  int alpha_channel; /* or -1 */
  uint32_t background;
} CfRotateLayer;

/* The space between two opposite edges of the picture, in output pixels. */
typedef struct {
  CfLinear distance; /* from the middle */
  double half_width;
} CfRotateBand;

typedef struct {
  CfRotateBand band[2];
  CfRect viewport;
  int width, height;
} CfRotateOutline;

typedef struct {
  int n_layers;
  CfRotateLayer layer[CF_ROTATE_MAX_LAYERS];
  CfRotateOutline outline;
} CfRotateJob;

extern const CfOperation cf_rotate_operation;

/* The frames have one format. @background is 0xAARRGGBB. */
CfRotateJob cf_rotate_job (const CfFrame *src, const CfFrame *dst, const CfPlacement *placement,
    CfInterpolation interpolation, uint32_t background);

gboolean cf_rotate_run_cuda (const void *data, CfStream *stream, GError **error);

G_END_DECLS
