/* The image-orientation tag, which `video-direction=auto` follows. */
#pragma once

#include <gst/video/video.h>

G_BEGIN_DECLS

/* Starts as zeros. Only the streaming thread uses it. */
typedef struct {
  gboolean is_followed; /* so downstream is told that the picture is upright */
  gboolean stream_has_tag;
  GstVideoOrientationMethod of_stream, of_file;
} GstCfOrientation;

/* Takes an event that arrives at @sink_pad, and returns the one to send on. */
GstEvent *gst_cf_orientation_filter_event (
    GstCfOrientation *orientation, GstPad *sink_pad, GstEvent *event);
/* The stream's own tag outranks that of its file. */
GstVideoOrientationMethod gst_cf_orientation_get_direction (const GstCfOrientation *orientation);

/* If this is a change, sends the tags that @sink_pad holds from @src_pad again. */
void gst_cf_orientation_follow (
    GstCfOrientation *orientation, gboolean follow, GstPad *sink_pad, GstPad *src_pad);

G_END_DECLS
