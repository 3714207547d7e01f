/* A point cloud projected onto a spherical image, in which the nearest point wins each pixel. */
#pragma once

#include "image/frame.h"
#include "runtime/operation.h"

G_BEGIN_DECLS

#define CF_RANGE_IMAGE_MAX_POINTS 64000000

typedef enum {
  CF_RANGE_IMAGE_BY_RANGE,
  CF_RANGE_IMAGE_BY_INTENSITY,
} CfRangeImageColoring;

typedef struct {
  double fov_up, fov_down; /* degrees above the horizon; the first is the greater */
  gboolean mirror;
  double range_scale;
  CfRangeImageColoring coloring;
  double max_range, max_intensity; /* the ends of the colour scale */
} CfRangeImageSettings;

/* Points are X, Y, Z and, if they are long enough, intensity, as floats. */
typedef struct {
  const uint8_t *data; /* need not be aligned */
  int count, point_bytes;
} CfCloud;

typedef struct {
  CfCloud cloud;
  CfFrame dst;                 /* GRAY16_LE or RGBA */
  unsigned long long *nearest; /* a key for each pixel; zeros before the job, and after it */
  float top, bottom;           /* elevations in turns */
  float ahead, horizon;        /* the column and the row of the x axis */
  float columns_per_turn;      /* negative, unless the view is mirrored */
  float rows_per_turn;
  float range_scale;
  CfRangeImageColoring coloring;
  float color_scale;
} CfRangeImageJob;

extern const CfOperation cf_range_image_operation;

gsize cf_range_image_scratch_size (const CfFrame *dst);
CfRangeImageJob cf_range_image_job (
    CfCloud cloud, const CfFrame *dst, const CfRangeImageSettings *settings, gpointer scratch);

gboolean cf_range_image_run_cuda (const void *data, CfStream *stream, GError **error);

G_END_DECLS
