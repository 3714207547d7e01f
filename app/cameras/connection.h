/* A URL or a V4L2 device, read as packets. What it is, is decided here and nowhere else. */
#pragma once

#include "address.h"
#include "options.h"
#include "video/libav.h"

typedef struct {
  gboolean is_live, is_photo; /* or neither, for a clip */
  gboolean is_playlist;       /* whose packets can be read long before their time */
  gboolean has_one_clock;     /* for all tracks, as a container has and RTSP need not */
  AVFormatContext *container; /* these two are not for a photo */
  AVStream *video;
  struct ConnectionState *state;
} Connection;

/* Waiting ends, with an error, on a request to stop or once the flag, if any, is set. */
Connection *connection_open (
    const Address *address, const Options *options, const gint *cancel, GError **error);
void connection_close (Connection *connection);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Connection, connection_close)

/* As av_read_frame(). It sets the error if no video has come for --timeout, and for a live one
 * whatever the cause. */
int connection_read (Connection *connection, AVPacket *packet, GError **error);

/* The file of a photo. */
GBytes *connection_read_all (Connection *connection, GError **error);
