/* The image-orientation tag, which `video-direction=auto` follows. */
#pragma once

#include <gst/video/video.h>

G_BEGIN_DECLS

/* Starts as zeros. Only the streaming thread uses it. */
typedef struct {
  gboolean is_followed; /* so downstream is told that the picture is upright */
  gboolean stream_has_tag;
  GstVideoOrientationMethod direction;
} GstCfOrientation;

/* Takes an event on its way downstream, and returns the one to send on. */
GstEvent *gst_cf_orientation_filter_event (GstCfOrientation *orientation, GstEvent *event);

/* If this is a change, sends the tags that @sink_pad holds from @src_pad again. */
void gst_cf_orientation_follow (
    GstCfOrientation *orientation, gboolean follow, GstPad *sink_pad, GstPad *src_pad);

G_END_DECLS
