/* Brings frames on the host to one format and size, with FFmpeg's filters. It serves the formats
 * that the library lacks, palettes and deinterlacing. */
#pragma once

#include "video/libav.h"

typedef struct {
  enum AVPixelFormat format; /* PAL8 makes a palette for each frame */
  int width, height;
  enum AVColorSpace matrix;
  enum AVColorRange range;
  gboolean deinterlace; /* which holds one frame back */
} FrameFormat;

/* The frame's size and, as far as the pixel format allows, its colours. */
FrameFormat frame_format_of (const AVFrame *frame, enum AVPixelFormat format);
gboolean frame_formats_match (const FrameFormat *a, const FrameFormat *b);

typedef struct Converter Converter;

Converter *converter_new (AVRational time_base);
void converter_free (Converter *converter);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Converter, converter_free)

/* A frame that has the format already passes untouched. NULL releases what is held back. */
gboolean converter_send (
    Converter *converter, const AVFrame *frame, const FrameFormat *to, GError **error);

/* NULL if there is none. */
AVFrame *converter_receive (Converter *converter);
