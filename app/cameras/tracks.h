/* A camera's packets have times in microseconds of the monotonic clock, and one of these as their
 * stream_index. */
#pragma once

#include "video/libav.h"

typedef enum {
  TRACK_VIDEO,
  TRACK_AUDIO, /* as the camera sends it */
  TRACK_AAC,   /* converted, and with no gaps */
  N_TRACKS,
} Track;

/* It does not change once it is shared. */
typedef struct {
  AVCodecParameters *codecs[N_TRACKS]; /* NULL for a track that is absent */
  AVRational frame_rate;
} Tracks;

Tracks *tracks_new (void);
Tracks *tracks_ref (Tracks *tracks);
void tracks_unref (Tracks *tracks);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Tracks, tracks_unref)

static inline gboolean
packet_is_keyframe (const AVPacket *packet)
{
  return packet->stream_index == TRACK_VIDEO && packet->flags & AV_PKT_FLAG_KEY;
}

/* The date of a packet's time, in UTC. */
GDateTime *date_of_time (gint64 time);
