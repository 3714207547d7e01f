/* Reads a camera, or a clip that stands in for one, into a feed. Both calls succeed on a request to
 * stop, and when the feed is no longer wanted. */
#pragma once

#include "cameras/connection.h"
#include "cameras/feed.h"
#include "video/input.h"

typedef struct {
  Feed *feed;
  const gint *cancel;
  void (*on_packet) (gpointer user_data); /* or NULL */
  gpointer user_data;
  gint64 playlist_position; /* where the last connection ended, or 0 */
} Reader;

/* A camera's end is an error. */
gboolean reader_play_live (Reader *reader, Connection *connection, GError **error);

/* At its own speed, to its end. */
gboolean reader_play_clip (Reader *reader, Input *input, GError **error);
