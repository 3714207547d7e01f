/* Brings frames of any format and size to one format and size. */
#pragma once

#define converter_free old_converter_free
#define converter_new old_converter_new

#include "media/libav.h"

typedef struct {
  enum AVPixelFormat format; /* PAL8 makes a palette for each frame */
  int width, height;
  enum AVColorSpace matrix;
  enum AVColorRange range;
  gboolean deinterlace;
} Shape;

/* The frame's size and, as far as the format allows, its colours. */
Shape shape_of (const AVFrame *frame, enum AVPixelFormat format);

typedef struct Converter Converter;

Converter *converter_new (
    const Shape *shape, AVRational time_base, FrameFunc deliver, gpointer user_data);
void converter_free (Converter *converter);

/* NULL delivers what is held back. */
gboolean converter_push (Converter *converter, AVFrame *frame, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Converter, converter_free)
