/* Where one camera's frames go: through the effects to its log, window and outputs. It outlasts the
 * camera's connections, and so does the alarm. */
#pragma once

#include "cameras/output.h"
#include "files/file-job.h"
#include "video/container.h"
#include "video/context.h"

typedef struct Feed Feed;

/* With the outputs that the options name. They stop waiting once the flag is set. */
Feed *feed_new (const Options *options, Status *status, const gint *cancel, GError **error);

/* With this one output, which it takes over. All results have the size of the first. */
Feed *feed_new_for_file (
    const FileJob *job, Status *status, const Container *container, Output *file, GError **error);

void feed_free (Feed *feed);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Feed, feed_free)

VideoContext *feed_context (const Feed *feed);
Status *feed_status (const Feed *feed);

/* FALSE once its window has been closed, if that was all that it had. */
gboolean feed_is_wanted (const Feed *feed);

/* Each connection begins and ends. The camera's audio is NULL if it has none. */
void feed_begin (Feed *feed, const AVCodecParameters *audio);
void feed_end (Feed *feed);

/* Every packet that the camera sends, whether or not it is decoded. */
void feed_add_packet (Feed *feed, const AVPacket *packet);

/* Lets the effects take their memory for frames like this one. */
gboolean feed_prepare (Feed *feed, const AVFrame *frame, Direction upright, GError **error);

/* Times rise, and durations are the camera's period. */
gboolean feed_add_frame (Feed *feed, const AVFrame *frame, Direction upright, GError **error);

/* Says that the camera is connected, after its first frame. */
void feed_announce (Feed *feed, const char *decoder);

/* For a file: writes its --before-after. */
gboolean feed_write_comparison (Feed *feed, GError **error);

/* The latest picture as a JPEG of at most that width. Any thread may call it. NULL with no error
 * if there has been none. */
AVPacket *feed_snapshot (Feed *feed, gboolean is_before, int width, GError **error);
