/* cudarotate, step by step in double precision. Shares no code with the engine. */
#pragma once

#include "support/picture.h"

typedef enum {
  ROTATE_KEEP,
  ROTATE_EXPAND,
  ROTATE_CONTAIN,
  ROTATE_COVER,
} RotateFit;

typedef enum {
  ROTATE_NEAREST,
  ROTATE_BILINEAR,
  ROTATE_BICUBIC,
  ROTATE_LANCZOS,
} RotateFilter;

typedef struct {
  GstVideoOrientationMethod direction;
  double angle, zoom;
  RotateFit fit;
  RotateFilter filter;
  guint32 background;
  gboolean add_borders;
  GstVideoRectangle crop; /* empty for none */
} RotateSettings;

#define ROTATE_DEFAULTS \
  ((RotateSettings){ \
      .zoom = 1, .filter = ROTATE_BILINEAR, .background = 0xff000000, .add_borders = TRUE })

/* Sets the properties of a cudarotate. */
void rotate_settings_apply (const RotateSettings *settings, GstElement *element);
void rotate_add_crop (GstBuffer *buffer, GstVideoRectangle area);

/* The output when downstream asks for nothing. */
GstVideoInfo rotate_reference_info (const RotateSettings *settings, const GstVideoInfo *input);
/* Where two source pixels are equally near, `nearest` takes the one that @actual has, if given. */
Picture *rotate_reference (const RotateSettings *settings, const Picture *input,
    const GstVideoInfo *output, const Picture *actual);
