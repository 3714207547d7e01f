/* Flipping, rotating and scaling in one pass.
 *
 * A frame is taken apart into groups of components whose samples lie side by side, such as the UV
 * of NV12 or the four of RGBA. A group's samples at one position are a texel, and fit 32 bits. */
#pragma once

#include "image/filter.h"
#include "ops/rotate/geometry.h"
#include "runtime/operation.h"

G_BEGIN_DECLS

#define CF_ROTATE_MAX_GROUPS 3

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

typedef struct {
  CfRotateMethod method;
  CfTexels src, dst;
  CfFilterAxis across, down;
  int x_shift, y_shift;

  int channels, sample_bytes;
  int step;   /* bytes from a texel to the next */
  bool whole; /* every texel can be read and written as one aligned integer */
  int shift, max_value;
  int alpha_channel; /* or -1 */
  uint32_t background;
} CfRotateGroup;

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
  int n_groups;
  CfRotateGroup group[CF_ROTATE_MAX_GROUPS];
  CfRotateOutline outline;
} CfRotateJob;

extern const CfOperation cf_rotate_operation;

/* The frames have one format. @background is 0xAARRGGBB. */
CfRotateJob cf_rotate_job (const CfFrame *src, const CfFrame *dst, const CfPlacement *placement,
    CfInterpolation interpolation, uint32_t background);

gboolean cf_rotate_run_cuda (const void *data, CfStream *stream, GError **error);

G_END_DECLS
