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

/* The curve from light to sample values; see transfer.h. */
typedef enum {
  CF_TRANSFER_UNKNOWN, /* matches any other */
  CF_TRANSFER_SDR,     /* sRGB, BT.601, BT.709 and BT.2020 count as one */
  CF_TRANSFER_PQ,
  CF_TRANSFER_HLG,
  CF_TRANSFER_LINEAR,
  CF_TRANSFER_GAMMA_18,
  CF_TRANSFER_GAMMA_20,
  CF_TRANSFER_GAMMA_22,
  CF_TRANSFER_GAMMA_28,
  CF_TRANSFER_LOG_100,
  CF_TRANSFER_LOG_316,
} CfTransfer;

/* CIE x and y. All zeros are unknown primaries, which match any others. */
typedef struct {
  float red[2], green[2], blue[2], white[2];
} CfPrimaries;

#define CF_PRIMARIES_BT709 \
  ((CfPrimaries){ { 0.64f, 0.33f }, { 0.3f, 0.6f }, { 0.15f, 0.06f }, { 0.3127f, 0.329f } })

/* Components are Y; or Y, U, V; or R, G, B and, where a pixel has four samples, alpha or
 * padding. */
typedef struct {
  CfModel model;
  int n_planes;
  int n_components;
  CfComponent component[4];
  bool has_alpha;
  bool big_endian; /* only gray is */
  int sample_bytes;
  int depth;
  int shift;            /* unused bits below the value */
  int x_shift, y_shift; /* chroma subsampling */
  bool x_cosited, y_cosited;
  bool interlaced; /* two fields are woven together; in 4:2:0, so are their rows of chroma */
  bool full_range;
  float kr, kb; /* luma weights of red and blue; BT.709's for RGB */
  CfTransfer transfer;
  CfPrimaries primaries;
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

/* Between the format's byte order and the machine's, in either direction. */
CF_INLINE int
cf_format_order_bytes (const CfFormat *format, int bits)
{
  return format->big_endian ? (bits >> 8 | bits << 8) & 0xffff : bits;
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
  return (cf_format_order_bytes (&frame->format, *(const uint16_t *) address) >>
             frame->format.shift) &
      cf_format_max_value (&frame->format);
}

CF_INLINE void
cf_frame_set (const CfFrame *frame, int component, int x, int y, int value)
{
  uint8_t *address = cf_frame_address (frame, component, x, y);

  if (frame->format.sample_bytes == 1)
    *address = (uint8_t) value;
  else
    *(uint16_t *) address =
        (uint16_t) cf_format_order_bytes (&frame->format, value << frame->format.shift);
}

/* The even or the odd rows of every plane, as a frame. It is empty if there are none. */
CF_INLINE CfFrame
cf_frame_field (const CfFrame *frame, int parity)
{
  CfFrame field = *frame;

  field.format.interlaced = false;
  field.height = (frame->height + 1 - parity) / 2;
  for (int p = 0; p < frame->format.n_planes; p++) {
    field.plane[p].data += parity * frame->plane[p].stride;
    field.plane[p].stride *= 2;
    field.plane[p].rows = (frame->plane[p].rows + 1 - parity) / 2;
  }
  return field;
}

/* Whether rows of chroma belong to one field or the other. Two rows of pixels have only one. */
CF_INLINE bool
cf_frame_has_chroma_fields (const CfFrame *frame)
{
  return frame->format.interlaced && frame->format.y_shift && frame->height > 2;
}

/* With a height such as 486, the odd field needs a row more than some layouts have room for. */
CF_INLINE int
cf_frame_chroma_rows (const CfFrame *frame)
{
  int rows = cf_shift_up (frame->height, frame->format.y_shift);

  return frame->format.y_shift ? MIN (frame->plane[1].rows, rows) : rows;
}

CF_INLINE bool
cf_frame_has_all_chroma (const CfFrame *frame)
{
  return cf_frame_chroma_rows (frame) == cf_shift_up (frame->height, frame->format.y_shift);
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
