/* Writes a camera's packets as they come. Results are FFmpeg's codes. */
#pragma once

#include "cameras/tracks.h"

typedef struct {
  const char *format, *url;
  Track audio;   /* TRACK_VIDEO for none */
  gint64 origin; /* the time of the first frame */
  AVIOInterruptCB interrupt;
  /* Packets come nearly in order, and sorting them makes video wait for audio. But FFmpeg's muxer
   * of WMV aborts without it. */
  gboolean interleaves;
} LiveMuxerPlan;

typedef struct LiveMuxer LiveMuxer;

/* The camera's own audio if the format takes it, or else AAC, or else TRACK_VIDEO. */
Track live_muxer_choose_audio (const Tracks *tracks, const char *format);

/* Leaves NULL if it fails. */
int live_muxer_open (LiveMuxer **muxer, const LiveMuxerPlan *plan, const Tracks *tracks,
    const AVDictionary *settings);

/* Passes over other tracks, and over what is older than the origin. */
int live_muxer_write (LiveMuxer *muxer, const AVPacket *original);

/* Hands all that has been written to the system. */
int live_muxer_flush (LiveMuxer *muxer);

/* Finishes and frees the muxer, if there is one, and leaves NULL. */
int live_muxer_close (LiveMuxer **muxer);
