/* The containers that a clip can be written in. */
#pragma once

#include "video/libav.h"

typedef struct {
  const char *extensions, *demuxers; /* with commas between them */
  const char *muxer;
  enum AVCodecID codec; /* for video whose own codec does not fit */
  gboolean has_one_codec;
} Container;

/* With its dot. Empty if there is none. */
const char *path_extension (const char *path);

/* NULL if the extension is not that of a clip that can be written. */
const Container *container_from_name (const char *path);

/* The content decides, and the name only chooses among containers that share a demuxer. */
const Container *container_from_content (const AVInputFormat *demuxer, const char *path);

/* Whether the name is that of a clip, even one that must be written as another kind. */
gboolean container_is_clip_name (const char *path);

/* MP4, QuickTime and 3GP. */
gboolean container_is_mp4_family (const Container *container);

/* Whether the encoder is to give its parameter sets to the muxer, and leave them out of the frames.
 */
gboolean container_has_global_header (const Container *container);

/* avformat_alloc_output_context2(), for a muxer that takes all that it is able to write. */
int container_new_muxer (AVFormatContext **context, const char *muxer, const char *url);
