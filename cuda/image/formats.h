/* The pixel formats, as a table. */
#pragma once

#include "image/frame.h"

#include <cudafilters/cudafilters.h>

G_BEGIN_DECLS

#define CF_LAST_FORMAT CF_FORMAT_ARGB64

/* GStreamer's name for it. */
const char *cf_pixel_format_name (CfPixelFormat name);
/* Its layout, in its usual range and with BT.709's weights. */
CfFormat cf_pixel_format_describe (CfPixelFormat name);
/* Where a plane of a CfFrame comes in the format's own order. */
int cf_pixel_format_plane (CfPixelFormat name, int plane);

/* With the sizes of the planes, and no strides or data. */
CfFrame cf_frame_describe (const CfFormat *format, int width, int height);
/* Gives @frame aligned strides, and planes in @memory unless that is NULL. Returns their size. */
gsize cf_frame_lay_out (CfFrame *frame, uint8_t *memory);

G_END_DECLS
