/* Where one camera's frames go: through the dehazer to its window, recording, server and log.
 * It outlasts the camera's connections, and so does the alarm. */
#pragma once

#include "media/source.h"

typedef struct Feed Feed;

Feed *feed_new (const char *name, GError **error);
void feed_free (Feed *feed);

/* A failure of these is the program's or the disk's, and not the camera's. */
gboolean feed_connect (Feed *feed, Source *source, const AVFrame *first, GError **error);
gboolean feed_push (Feed *feed, AVFrame *frame, GError **error);
gboolean feed_disconnect (Feed *feed, GError **error);

/* FALSE once its window has been closed, if that was all that it had. */
gboolean feed_is_wanted (const Feed *feed);
