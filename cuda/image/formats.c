#include "image/formats.h"

#define ROW_ALIGNMENT 64

typedef struct {
  const char *name;
  CfFormat format;
  int plane[CF_MAX_PLANES];
} Entry;

/* clang-format off */
#define SAMPLES(bits) .sample_bytes = ((bits) + 7) / 8, .depth = (bits)
#define IN_ORDER { 0, 1, 2 }

#define GRAY(bits, swapped) \
  { CF_MODEL_GRAY, 1, 1, { { 0, 0, (bits) / 8 } }, .big_endian = (swapped), SAMPLES (bits) }
#define PLANAR(model, bits, across, down) \
  { model, 3, 3, { { 0, 0, ((bits) + 7) / 8 }, { 1, 0, ((bits) + 7) / 8 }, { 2, 0, ((bits) + 7) / 8 } }, \
    SAMPLES (bits), .x_shift = (across), .y_shift = (down) }
/* The arguments that name components are their places in a pixel, or in a pair of them. */
#define SEMIPLANAR(u, v, down) \
  { CF_MODEL_YUV, 2, 3, { { 0, 0, 1 }, { 1, u, 2 }, { 1, v, 2 } }, SAMPLES (8), .x_shift = 1, .y_shift = (down) }
#define PACKED_YUV(y, u, v) \
  { CF_MODEL_YUV, 1, 3, { { 0, y, 2 }, { 0, u, 4 }, { 0, v, 4 } }, SAMPLES (8), .x_shift = 1 }
#define RGB3(r, g, b) { CF_MODEL_RGB, 1, 3, { { 0, r, 3 }, { 0, g, 3 }, { 0, b, 3 } }, SAMPLES (8) }
#define RGB4(bytes, r, g, b, fourth, alpha) \
  { CF_MODEL_RGB, 1, 4, { { 0, (r) * (bytes), 4 * (bytes) }, { 0, (g) * (bytes), 4 * (bytes) }, \
    { 0, (b) * (bytes), 4 * (bytes) }, { 0, (fourth) * (bytes), 4 * (bytes) } }, alpha, SAMPLES (8 * (bytes)) }

static const Entry formats[CF_LAST_FORMAT + 1] = {
  [CF_FORMAT_NV12] = { "NV12", SEMIPLANAR (0, 1, 1), IN_ORDER },
  [CF_FORMAT_NV21] = { "NV21", SEMIPLANAR (1, 0, 1), IN_ORDER },
  [CF_FORMAT_NV16] = { "NV16", SEMIPLANAR (0, 1, 0), IN_ORDER },
  [CF_FORMAT_P010_10LE] = { "P010_10LE", { CF_MODEL_YUV, 2, 3, { { 0, 0, 2 }, { 1, 0, 4 }, { 1, 2, 4 } },
    SAMPLES (10), .shift = 6, .x_shift = 1, .y_shift = 1 }, IN_ORDER },
  [CF_FORMAT_I420] = { "I420", PLANAR (CF_MODEL_YUV, 8, 1, 1), IN_ORDER },
  [CF_FORMAT_YV12] = { "YV12", PLANAR (CF_MODEL_YUV, 8, 1, 1), { 0, 2, 1 } },
  [CF_FORMAT_Y42B] = { "Y42B", PLANAR (CF_MODEL_YUV, 8, 1, 0), IN_ORDER },
  [CF_FORMAT_Y444] = { "Y444", PLANAR (CF_MODEL_YUV, 8, 0, 0), IN_ORDER },
  [CF_FORMAT_I420_10LE] = { "I420_10LE", PLANAR (CF_MODEL_YUV, 10, 1, 1), IN_ORDER },
  [CF_FORMAT_I422_10LE] = { "I422_10LE", PLANAR (CF_MODEL_YUV, 10, 1, 0), IN_ORDER },
  [CF_FORMAT_Y444_10LE] = { "Y444_10LE", PLANAR (CF_MODEL_YUV, 10, 0, 0), IN_ORDER },
  [CF_FORMAT_YUY2] = { "YUY2", PACKED_YUV (0, 1, 3) },
  [CF_FORMAT_YVYU] = { "YVYU", PACKED_YUV (0, 3, 1) },
  [CF_FORMAT_UYVY] = { "UYVY", PACKED_YUV (1, 0, 2) },
  [CF_FORMAT_RGB] = { "RGB", RGB3 (0, 1, 2) },
  [CF_FORMAT_BGR] = { "BGR", RGB3 (2, 1, 0) },
  [CF_FORMAT_RGBA] = { "RGBA", RGB4 (1, 0, 1, 2, 3, true) },
  [CF_FORMAT_BGRA] = { "BGRA", RGB4 (1, 2, 1, 0, 3, true) },
  [CF_FORMAT_ARGB] = { "ARGB", RGB4 (1, 1, 2, 3, 0, true) },
  [CF_FORMAT_ABGR] = { "ABGR", RGB4 (1, 3, 2, 1, 0, true) },
  [CF_FORMAT_RGBX] = { "RGBx", RGB4 (1, 0, 1, 2, 3, false) },
  [CF_FORMAT_BGRX] = { "BGRx", RGB4 (1, 2, 1, 0, 3, false) },
  [CF_FORMAT_XRGB] = { "xRGB", RGB4 (1, 1, 2, 3, 0, false) },
  [CF_FORMAT_XBGR] = { "xBGR", RGB4 (1, 3, 2, 1, 0, false) },
  [CF_FORMAT_RGBA64_LE] = { "RGBA64_LE", RGB4 (2, 0, 1, 2, 3, true) },
  [CF_FORMAT_ARGB64] = { "ARGB64", RGB4 (2, 1, 2, 3, 0, true) },
  [CF_FORMAT_RGBP] = { "RGBP", PLANAR (CF_MODEL_RGB, 8, 0, 0), IN_ORDER },
  [CF_FORMAT_BGRP] = { "BGRP", PLANAR (CF_MODEL_RGB, 8, 0, 0), { 2, 1, 0 } },
  [CF_FORMAT_GBR] = { "GBR", PLANAR (CF_MODEL_RGB, 8, 0, 0), { 2, 0, 1 } },
  [CF_FORMAT_GRAY8] = { "GRAY8", GRAY (8, false) },
  [CF_FORMAT_GRAY16_LE] = { "GRAY16_LE", GRAY (16, false) },
  [CF_FORMAT_GRAY16_BE] = { "GRAY16_BE", GRAY (16, true) },
};
/* clang-format on */

const char *
cf_pixel_format_name (CfPixelFormat name)
{
  return formats[name].name;
}

CfFormat
cf_pixel_format_describe (CfPixelFormat name)
{
  CfFormat format = formats[name].format;

  format.full_range = format.model != CF_MODEL_YUV;
  format.kr = 0.2126f;
  format.kb = 0.0722f;
  return format;
}

int
cf_pixel_format_plane (CfPixelFormat name, int plane)
{
  return formats[name].plane[plane];
}

CfFrame
cf_frame_describe (const CfFormat *format, int width, int height)
{
  CfFrame frame = { *format, width, height };

  for (int p = 0; p < format->n_planes; p++) {
    /* In packed 4:2:2, chroma has the longer step, and rounds an odd width up. */
    int component = format->n_planes == 1 && format->x_shift ? 1 : p;

    frame.plane[p].row_bytes =
        cf_shift_up (width, component ? format->x_shift : 0) * format->component[component].step;
    frame.plane[p].rows = cf_shift_up (height, p ? format->y_shift : 0);
  }
  return frame;
}

gsize
cf_frame_lay_out (CfFrame *frame, uint8_t *memory)
{
  gsize size = 0;

  for (int p = 0; p < frame->format.n_planes; p++) {
    CfPlane *plane = &frame->plane[p];

    plane->data = memory ? memory + size : NULL;
    plane->stride = (ptrdiff_t) cf_divide_up (plane->row_bytes, ROW_ALIGNMENT) * ROW_ALIGNMENT;
    /* In interlaced 4:2:0, each field has whole rows of chroma. */
    size += (gsize) plane->stride * (plane->rows + plane->rows % 2);
  }
  return size;
}
