/* A photo, a clip or a camera, read as decoded frames and the packets of its other tracks. */
#pragma once

#include <gst/video/video.h>

#include "address.h"
#include "media/kind.h"
#include "media/timeline.h"
#include "media/v4l2.h"

typedef struct {
  AVFormatContext *container; /* for V4L2, one with an empty video track */
  AVStream *video;
  AVCodecContext *decoder; /* NULL for V4L2 */
  const Kind *kind;        /* NULL if its kind cannot be written */
  gboolean is_live;
  AVRational time_base, frame_rate; /* of the frames */
  AVPacket *photo;                  /* a photo's bytes, once its frame has been read */
  gint64 frames;
  gint64 waited; /* for the last video packet, in microseconds */

  /* Gets the other tracks' packets, while a frame is being read. */
  PacketFunc on_packet;
  gpointer user_data;

  /* private */
  AVIOContext *file;
  V4l2 *v4l2;
  Timeline *timeline;
  gint64 deadline, patience; /* of a camera's or a server's silence */
  gint64 last_pts, end_time;
  int undecoded_packets;
  gboolean ends_in_broken_packet;
} Source;

Source *source_open (const Address *address, GError **error);
void source_close (Source *source);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Source, source_close)

gboolean source_is_photo (const Source *source);

/* Frames have rising times. Gives NULL with no error at the end of a whole file, and on a request
 * to stop. A camera's end is an error. */
AVFrame *source_read_frame (Source *source, GError **error);

/* The share that has been read, or -1. */
double source_position (const Source *source);

/* The turn that makes this frame of the source upright. */
GstVideoOrientationMethod source_orientation (const Source *source, const AVFrame *frame);
