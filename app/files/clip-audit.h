/* Compares what a clip has with what its result has, so that nothing goes in silence. */
#pragma once

#include "video/context.h"
#include "video/converter.h"
#include "video/input.h"

/* What only the frames tell. */
typedef struct {
  guint64 side_data; /* a bit for each AVFrameSideDataType that some frame has */
  FrameFormat stored;
  enum AVColorTransferCharacteristic transfer;
  enum AVColorPrimaries primaries;
  enum AVColorSpace matrix;
  AVRational pixel_aspect;
  gboolean is_interlaced, has_begun;
} FrameTraits;

void frame_traits_add (FrameTraits *traits, const AVFrame *frame);

/* Reads the result back, and prints a note of what it lacks. Fails if it cannot be read. With
 * has_new_layout, the pixels' shape and the fields are not expected to stay. */
gboolean clip_audit (const char *label, const Input *input, const FrameTraits *frames,
    gboolean has_new_layout, const char *result_path, VideoContext *context, GError **error);
