#include "elements/geometry/gstcudarotatetags.h"

static GstTagList *
tags_of (GstEvent *event)
{
  GstTagList *tags;

  gst_event_parse_tag (event, &tags);
  return tags;
}

static GstEvent *
reset_if_followed (const GstCfOrientation *orientation, GstEvent *event)
{
  GstVideoOrientationMethod direction;

  if (!orientation->is_followed || !gst_video_orientation_from_tag (tags_of (event), &direction))
    return event;

  GstTagList *tags = gst_tag_list_copy (tags_of (event));

  gst_tag_list_add (tags, GST_TAG_MERGE_REPLACE, GST_TAG_IMAGE_ORIENTATION, "rotate-0", NULL);

  GstEvent *reset = gst_event_new_tag (tags);

  gst_event_set_seqnum (reset, gst_event_get_seqnum (event));
  gst_event_unref (event);
  return reset;
}

/* A demuxer may repeat the stream's start after a seek, without its tags. */
static gboolean
starts_another_stream (GstPad *sink_pad, GstEvent *event)
{
  g_autofree gchar *current = gst_pad_get_stream_id (sink_pad);
  const gchar *next;

  gst_event_parse_stream_start (event, &next);
  return g_strcmp0 (current, next) != 0;
}

GstEvent *
gst_cf_orientation_filter_event (GstCfOrientation *orientation, GstPad *sink_pad, GstEvent *event)
{
  if (GST_EVENT_TYPE (event) == GST_EVENT_STREAM_START && starts_another_stream (sink_pad, event))
    *orientation = (GstCfOrientation){ .is_followed = orientation->is_followed };
  if (GST_EVENT_TYPE (event) != GST_EVENT_TAG)
    return event;

  /* A list replaces the one before it in its scope. */
  GstVideoOrientationMethod direction = GST_VIDEO_ORIENTATION_IDENTITY;
  gboolean has_tag = gst_video_orientation_from_tag (tags_of (event), &direction);

  if (gst_tag_list_get_scope (tags_of (event)) == GST_TAG_SCOPE_STREAM) {
    orientation->stream_has_tag = has_tag;
    orientation->of_stream = direction;
  } else {
    orientation->of_file = direction;
  }
  return reset_if_followed (orientation, event);
}

GstVideoOrientationMethod
gst_cf_orientation_get_direction (const GstCfOrientation *orientation)
{
  return orientation->stream_has_tag ? orientation->of_stream : orientation->of_file;
}

void
gst_cf_orientation_follow (
    GstCfOrientation *orientation, gboolean follow, GstPad *sink_pad, GstPad *src_pad)
{
  GstEvent *event;

  if (orientation->is_followed == follow)
    return;
  orientation->is_followed = follow;
  for (guint i = 0; (event = gst_pad_get_sticky_event (sink_pad, GST_EVENT_TAG, i)); i++)
    gst_pad_push_event (src_pad, reset_if_followed (orientation, event));
}
