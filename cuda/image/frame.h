/* The frame descriptor: a format as data, and where the planes lie. */
#pragma once

#include "image/maths.h"

G_BEGIN_DECLS

#define CF_MAX_SIZE 16384
#define CF_MAX_PLANES 3

typedef enum {
  CF_MODEL_GRAY,
  CF_MODEL_YUV,
  CF_MODEL_RGB,
} CfModel;

typedef struct {
  int plane;
  int offset; /* bytes from the start of a row to the first sample */
  int step;   /* bytes from a sample to the next */
} CfComponent;

/* Components are Y; or Y, U, V; or R, G, B and, in 32-bit formats, alpha or padding. */
typedef struct {
  CfModel model;
  int n_planes;
  int n_components;
  CfComponent component[4];
  bool has_alpha;
  int sample_bytes;
  int depth;
  int shift;            /* unused bits below the value */
  int x_shift, y_shift; /* chroma subsampling */
  bool x_cosited, y_cosited;
  bool full_range;
  float kr, kb; /* luma weights of red and blue; BT.709's for RGB */
} CfFormat;

typedef struct {
  uint8_t *data;
  ptrdiff_t stride;
  int row_bytes;
  int rows;
} CfPlane;

/* Planes are in component order, whatever their order in memory. Operations may assume that
 * 16-bit samples are aligned to two bytes, and nothing more. */
typedef struct {
  CfFormat format;
  int width, height;
  CfPlane plane[CF_MAX_PLANES];
} CfFrame;

typedef struct {
  int x, y, width, height;
} CfRect;

CF_INLINE int
cf_format_max_value (const CfFormat *format)
{
  return (1 << format->depth) - 1;
}

/* @x and @y count the component's own samples: halve them for subsampled chroma. */
CF_INLINE uint8_t *
cf_frame_address (const CfFrame *frame, int component, int x, int y)
{
  const CfComponent *c = &frame->format.component[component];
  const CfPlane *plane = &frame->plane[c->plane];

  return plane->data + y * plane->stride + (x * c->step + c->offset);
}

CF_INLINE int
cf_frame_get (const CfFrame *frame, int component, int x, int y)
{
  const uint8_t *address = cf_frame_address (frame, component, x, y);

  if (frame->format.sample_bytes == 1)
    return *address;
  return (*(const uint16_t *) address >> frame->format.shift) &
      cf_format_max_value (&frame->format);
}

CF_INLINE void
cf_frame_set (const CfFrame *frame, int component, int x, int y, int value)
{
  uint8_t *address = cf_frame_address (frame, component, x, y);

  if (frame->format.sample_bytes == 1)
    *address = (uint8_t) value;
  else
    *(uint16_t *) address = (uint16_t) (value << frame->format.shift);
}

/* The part of @region inside the frame; a width or height of 0 reaches to the frame's edge.
 * The result is empty if the region lies outside. */
CF_INLINE CfRect
cf_rect_clip (CfRect region, int width, int height)
{
  CfRect rect = { MIN (region.x, width), MIN (region.y, height), 0, 0 };

  rect.width = region.width ? MIN (region.width, width - rect.x) : width - rect.x;
  rect.height = region.height ? MIN (region.height, height - rect.y) : height - rect.y;
  return rect;
}

G_END_DECLS
