/* The kinds of file that can be written. */
#pragma once

#define path_extension old_path_extension

#include "media/libav.h"

typedef struct {
  const char *extensions, *demuxers; /* with commas between them */
  const char *muxer;                 /* NULL for a photo, which is one packet */
  enum AVCodecID codec;              /* for video whose own codec does not fit */
  gboolean has_one_codec;
} Kind;

/* With its dot. Empty if there is none. */
const char *path_extension (const char *path);

/* NULL if the extension is unknown. */
const Kind *kind_from_name (const char *path);

/* The content decides, and the name only chooses among kinds that share a demuxer. */
const Kind *kind_from_content (const AVInputFormat *demuxer, const char *path);

/* Fails for pictures that FFmpeg would read only a preview or a tile of. */
gboolean kind_check_readable (const char *path, GError **error);

/* Whether the name is that of a photo or a clip, even one that will be refused. */
gboolean kind_is_media (const char *path);
