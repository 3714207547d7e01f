/* The filter that projects clouds. Its input is one row of bytes: a whole number of points. */
#pragma once

#include "filter/class.h"
#include "ops/rangeimage/rangeimage.h"

G_BEGIN_DECLS

#define CF_XYZ_BYTES 12
#define CF_XYZI_BYTES 16

typedef struct {
  int point_bytes; /* set by whoever runs the filter */
} CfRangeImageState;

extern const CfFilterClass cf_range_image_filter_class;

G_END_DECLS
