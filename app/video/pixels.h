/* FFmpeg's pixel formats and colour tags. */
#pragma once

#include <cudafilters/cudafilters.h>

#include "video/libav.h"

int format_depth (enum AVPixelFormat format);
gboolean format_has_alpha (enum AVPixelFormat format);
gboolean format_is_yuv (enum AVPixelFormat format);

/* The one in a list, ended by AV_PIX_FMT_NONE, that loses least of this format. */
enum AVPixelFormat format_nearest (enum AVPixelFormat format, const enum AVPixelFormat *list);

/* 0 if the library has no such format. It does not see the alpha plane of planar YUV. */
CfPixelFormat format_to_library (enum AVPixelFormat format);

typedef enum {
  PIXELS_STAY,
  PIXELS_MOVE,      /* so alpha must move with them */
  PIXELS_TRANSPOSE, /* and a quarter turn must keep all the chroma */
} PixelMotion;

/* The nearest that the library takes. */
enum AVPixelFormat format_for_library (enum AVPixelFormat format, PixelMotion motion);

/* FFmpeg's old way to say that YUV has the full range. */
enum AVPixelFormat format_jpeg_variant (enum AVPixelFormat format);

/* Says the range in the frame's tag, and not in its format. */
void frame_normalize_range (AVFrame *frame);

/* The layout of its samples, on the GPU too. */
enum AVPixelFormat frame_pixel_format (const AVFrame *frame);

/* The same, but for a palette the format that its colours need. */
enum AVPixelFormat frame_direct_format (const AVFrame *frame);

/* The frame's tags, or what players assume without them. */
enum AVColorSpace frame_matrix (const AVFrame *frame);
enum AVColorRange frame_range (const AVFrame *frame);

gboolean transfer_is_hdr (enum AVColorTransferCharacteristic transfer);
