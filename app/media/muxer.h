/* Writes encoded video, and copies of the source's other tracks, into a container. */
#pragma once

#define muxer_copy old_muxer_copy
#define muxer_finish old_muxer_finish
#define muxer_free old_muxer_free
#define muxer_new old_muxer_new
#define muxer_write_video old_muxer_write_video

#include "media/hdr.h"
#include "media/source.h"

typedef struct {
  const Source *source;
  const Kind *kind;
  const char *path;  /* of a file that exists */
  const char *label; /* for a note on each track that is left out; NULL for none */
  gboolean keep_orientation;
  Hdr hdr;
  gboolean is_live; /* starts at its first packet, which must be video, and is written as it goes */
} MuxerPlan;

typedef struct Muxer Muxer;

/* Writes the header. */
Muxer *muxer_new (const MuxerPlan *plan, const AVCodecContext *encoder, GError **error);
void muxer_free (Muxer *muxer);

gboolean muxer_write_video (Muxer *muxer, const AVPacket *packet, GError **error);
gboolean muxer_copy (Muxer *muxer, const AVPacket *packet, GError **error);
gboolean muxer_finish (Muxer *muxer, GError **error);
