/* The request pad, and its streaming thread. */
#include "memory/gstcfdebug.h"
#include "sideinput/gstcfsideinputlinks.h"
#include "sideinput/gstcfsideinputstate.h"

/* For a frame that is on its way at the release. The pad keeps it, since it may lose its parent. */
static void
set_flow_after_release (GstPad *pad, GstFlowReturn flow)
{
  gst_pad_set_element_private (pad, GINT_TO_POINTER (flow));
}

static GstFlowReturn
flow_after_release (GstPad *pad)
{
  return GPOINTER_TO_INT (gst_pad_get_element_private (pad));
}

static GstFlowReturn
side_flow (const GstCfSideInputPrivate *priv, GstPad *pad)
{
  if (pad != priv->pad)
    return flow_after_release (pad);
  if (priv->side_is_flushing || !priv->is_running)
    return GST_FLOW_FLUSHING;
  /* A first frame may be a still, which would not come again after a seek. */
  return priv->main_has_ended && priv->queue.pictures > 0 ? GST_FLOW_EOS : GST_FLOW_OK;
}

static GstFlowReturn
enqueue (GstPad *pad, GstObject *self, GstBuffer *buffer, GstClockTime time, GstClockTime duration)
{
  GstCfSideInputPrivate *priv = gst_cf_side_lock (self);
  GstFlowReturn flow = side_flow (priv, pad);

  if (flow == GST_FLOW_OK && buffer && GST_VIDEO_INFO_WIDTH (&priv->info) == 0)
    flow = GST_FLOW_NOT_NEGOTIATED;
  while (flow == GST_FLOW_OK &&
      !gst_cf_side_queue_push (&priv->queue, buffer, &priv->info, &priv->segment, time, duration)) {
    g_cond_wait (&priv->changed, &priv->lock);
    flow = side_flow (priv, pad);
  }
  if (flow == GST_FLOW_EOS || flow == GST_FLOW_NOT_NEGOTIATED)
    gst_cf_side_queue_cut_short (&priv->queue);
  gst_cf_side_unlock (priv);
  /* A queue would keep this flow to itself until its next frame, which may never come. */
  if (flow == GST_FLOW_NOT_NEGOTIATED)
    GST_ELEMENT_ERROR (self, CORE, NEGOTIATION,
        ("A frame reached the %s pad before any caps.", GST_PAD_NAME (pad)), (NULL));
  if (flow != GST_FLOW_OK)
    gst_clear_buffer (&buffer);
  return flow;
}

static GstFlowReturn
side_chain (GstPad *pad, GstObject *self, GstBuffer *buffer)
{
  GstClockTime time = GST_BUFFER_PTS (buffer), duration = GST_BUFFER_DURATION (buffer);

  if (!self) {
    gst_buffer_unref (buffer);
    return flow_after_release (pad);
  }
  if (GST_BUFFER_FLAG_IS_SET (buffer, GST_BUFFER_FLAG_GAP) && gst_buffer_get_size (buffer) == 0)
    gst_clear_buffer (&buffer);
  return enqueue (pad, self, buffer, time, duration);
}

static gboolean
apply_side_event (GstCfSideInputPrivate *priv, GstEvent *event)
{
  GstCaps *caps;

  switch (GST_EVENT_TYPE (event)) {
    case GST_EVENT_STREAM_START:
      gst_cf_side_queue_start_stream (&priv->queue);
      break;
    case GST_EVENT_CAPS:
      gst_event_parse_caps (event, &caps);
      return gst_video_info_from_caps (&priv->info, caps);
    case GST_EVENT_SEGMENT:
      gst_event_copy_segment (event, &priv->segment);
      if (priv->segment.format != GST_FORMAT_TIME)
        gst_segment_init (&priv->segment, GST_FORMAT_TIME);
      priv->lap_seqnum = priv->segment.flags & GST_SEGMENT_FLAG_SEGMENT
          ? gst_event_get_seqnum (event)
          : GST_SEQNUM_INVALID;
      priv->queue.has_ended = FALSE;
      break;
    case GST_EVENT_EOS:
      priv->lap_seqnum = GST_SEQNUM_INVALID;
      priv->queue.has_ended = TRUE;
      break;
    case GST_EVENT_SEGMENT_DONE:
      priv->queue.has_ended = TRUE;
      break;
    case GST_EVENT_FLUSH_START:
      priv->side_is_flushing = TRUE;
      break;
    case GST_EVENT_FLUSH_STOP:
      priv->side_is_flushing = priv->is_joining = priv->may_have_gap = FALSE;
      priv->side_flushes++;
      gst_cf_side_queue_flush (&priv->queue);
      gst_segment_init (&priv->segment, GST_FORMAT_TIME);
      priv->lap_seqnum = GST_SEQNUM_INVALID;
      break;
    default:
      break;
  }
  return TRUE;
}

/* No event of the side stream goes downstream. */
static gboolean
side_event (GstPad *pad, GstObject *self, GstEvent *event)
{
  gboolean handled = TRUE;

  if (self && GST_EVENT_TYPE (event) == GST_EVENT_GAP) {
    GstClockTime time, duration;

    gst_event_parse_gap (event, &time, &duration);
    enqueue (pad, self, NULL, time, duration);
  } else if (self) {
    GstCfSideInputPrivate *priv = gst_cf_side_lock (self);

    if (pad == priv->pad)
      handled = apply_side_event (priv, event);
    gst_cf_side_unlock (priv);
  }
  gst_event_unref (event);
  return handled;
}

static gboolean
side_query (GstPad *pad, GstObject *self, GstQuery *query)
{
  if (!self)
    return gst_pad_query_default (pad, NULL, query);
  return gst_cf_filter_answer_side_query (GST_CF_FILTER (self), pad, query);
}

static gboolean
side_activate (GstPad *pad, GstObject *self, GstPadMode mode, gboolean active)
{
  if (self) {
    GstCfSideInputPrivate *priv = gst_cf_side_lock (self);

    if (pad == priv->pad)
      priv->side_is_flushing = !active;
    gst_cf_side_unlock (priv);
  }
  return mode == GST_PAD_MODE_PUSH;
}

static void
side_linked (GstPad *pad, GstPad *peer, gpointer self)
{
  GstCfSideInputPrivate *priv = gst_cf_side_lock (self);

  if (pad == priv->pad) {
    priv->is_linked = TRUE;
    priv->is_joining = priv->is_running;
    priv->queue.has_ended = FALSE;
  }
  gst_cf_side_unlock (priv);
}

/* Call with the lock. */
static void
lose_peer (GstCfSideInputPrivate *priv, gboolean was_shared)
{
  priv->is_linked = FALSE;
  priv->may_have_gap |= was_shared && priv->is_running;
  priv->queue.has_ended = TRUE;
  /* A source of its own stops quietly on FLUSHING, but a tee or a demuxer would stop the main
   * stream with it. */
  set_flow_after_release (priv->pad, was_shared ? GST_FLOW_NOT_LINKED : GST_FLOW_FLUSHING);
}

static void
side_unlinked (GstPad *pad, GstPad *peer, gpointer self)
{
  gboolean was_shared = gst_cf_side_shares_source (self, peer);
  GstCfSideInputPrivate *priv = gst_cf_side_lock (self);

  if (pad == priv->pad)
    lose_peer (priv, was_shared);
  gst_cf_side_unlock (priv);
}

void
gst_cf_side_forget_stream (GstCfSideInputPrivate *priv)
{
  gst_cf_side_queue_forget (&priv->queue);
  gst_segment_init (&priv->segment, GST_FORMAT_TIME);
  priv->lap_seqnum = GST_SEQNUM_INVALID;
  gst_video_info_init (&priv->info);
}

GstPad *
gst_cf_side_request_pad (
    GstElement *self, GstPadTemplate *template, const gchar *name, const GstCaps *caps)
{
  g_autoptr (GstPad) pad =
      gst_object_ref_sink (gst_pad_new_from_template (template, template->name_template));
  GstCfSideInputPrivate *priv = gst_cf_side_lock (self);
  gboolean is_first = !priv->pad;

  if (is_first)
    priv->pad = pad;
  gst_cf_side_unlock (priv);
  if (!is_first) {
    GST_WARNING_OBJECT (self, "There is only one %s pad", GST_PAD_NAME (pad));
    return NULL;
  }

  set_flow_after_release (pad, GST_FLOW_FLUSHING);
  gst_pad_set_chain_function (pad, side_chain);
  gst_pad_set_event_function (pad, side_event);
  gst_pad_set_query_function (pad, side_query);
  gst_pad_set_activatemode_function (pad, side_activate);
  g_signal_connect_object (pad, "linked", G_CALLBACK (side_linked), self, 0);
  g_signal_connect_object (pad, "unlinked", G_CALLBACK (side_unlinked), self, 0);
  gst_element_add_pad (self, pad);
  return pad;
}

void
gst_cf_side_release_pad (GstElement *self, GstPad *pad)
{
  g_autoptr (GstPad) kept = gst_object_ref (pad);
  g_autoptr (GstPad) peer = gst_pad_get_peer (pad);
  gboolean was_shared = peer && gst_cf_side_shares_source (GST_BASE_TRANSFORM (self), peer);
  GstCfSideInputPrivate *priv = gst_cf_side_lock (self);

  /* In one step: woken by the unlinking alone, a waiting frame would repeat the last picture. */
  if (priv->is_linked)
    lose_peer (priv, was_shared);
  priv->pad = NULL;
  priv->side_is_flushing = FALSE;
  gst_cf_side_forget_stream (priv);
  gst_cf_side_unlock (priv);

  /* A thread that has looked up its peer already may yet arrive. A pad that is inactive, or misses
   * its parent, would answer it with FLUSHING. */
  GST_OBJECT_LOCK (kept);
  GST_OBJECT_FLAG_UNSET (kept, GST_PAD_FLAG_NEED_PARENT);
  GST_OBJECT_UNLOCK (kept);
  gst_element_remove_pad (self, kept);

  /* One that is inside has its answer before the branch can be linked again. */
  GST_PAD_STREAM_LOCK (kept);
  GST_PAD_STREAM_UNLOCK (kept);
}
