#include "gstcudarotatetags.h"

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

GstEvent *
gst_cf_orientation_filter_event (GstCfOrientation *orientation, GstEvent *event)
{
  GstVideoOrientationMethod direction;

  if (GST_EVENT_TYPE (event) == GST_EVENT_STREAM_START)
    *orientation = (GstCfOrientation){ .is_followed = orientation->is_followed };
  if (GST_EVENT_TYPE (event) != GST_EVENT_TAG ||
      !gst_video_orientation_from_tag (tags_of (event), &direction))
    return event;

  /* The stream's own tag outranks that of its file. */
  gboolean of_stream = gst_tag_list_get_scope (tags_of (event)) == GST_TAG_SCOPE_STREAM;

  if (of_stream || !orientation->stream_has_tag)
    orientation->direction = direction;
  orientation->stream_has_tag |= of_stream;
  return reset_if_followed (orientation, event);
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
