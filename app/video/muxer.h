/* Writes encoded video, and copies of a clip's other tracks, into a file. */
#pragma once

#include "video/encoder.h"
#include "video/hdr.h"
#include "video/input.h"

typedef struct {
  const Input *input; /* must outlive the muxer */
  const Container *format;
  const char *path;  /* of a file that exists */
  const char *label; /* for a note on each track that is left out */
  gboolean keeps_orientation;
  gboolean keeps_projection; /* of 360-degree and stereo video */
  Hdr hdr;
} MuxerSettings;

typedef struct Muxer Muxer;

/* Writes the header. */
Muxer *muxer_new (const MuxerSettings *settings, const Encoder *encoder, GError **error);
void muxer_free (Muxer *muxer);

/* Both take packets in the time base of the input's track. */
gboolean muxer_write_video (Muxer *muxer, const AVPacket *packet, GError **error);
gboolean muxer_copy (Muxer *muxer, const AVPacket *packet, GError **error);

/* Closes the file. */
gboolean muxer_finish (Muxer *muxer, GError **error);

/* Packets that had to be moved by more than rounding, to keep their order. */
gint64 muxer_count_retimed (const Muxer *muxer);
