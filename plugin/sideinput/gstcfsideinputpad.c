/* The request pad, and its streaming thread. */
#include "memory/gstcfdebug.h"
#include "sideinput/gstcfdemand.h"
#include "sideinput/gstcfsideinputstate.h"

/* Those that wait, one that waits for room, the latest that is due, the one that the main frame
 * has taken, and the one before it, which the base class keeps until then. */
#define MOST_FRAMES_HELD (GST_CF_PAIRING_QUEUE_LENGTH + 4)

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

/* The end of a loop of our own seek is passed on, since the next begins when every source has
 * finished this one. */
static GstFlowReturn
side_flow (const GstCfSideInputPrivate *priv, GstPad *pad)
{
  const GstCfPairing *pairing = &priv->pairing;

  if (pad != priv->pad)
    return flow_after_release (pad);
  if (priv->side.is_flushing || !priv->is_running)
    return GST_FLOW_FLUSHING;
  if (pairing->is_aligned && pairing->main.is_done && pairing->main.loop == priv->loops_asked &&
      pairing->side.loop == priv->loops_asked &&
      (pairing->side.segment.flags & GST_SEGMENT_FLAG_SEGMENT) && priv->seeks_under_way == 0)
    return GST_FLOW_EOS;
  return GST_FLOW_OK;
}

static GstFlowReturn
enqueue (GstPad *pad, GstObject *self, GstBuffer *buffer, GstClockTime time, GstClockTime duration)
{
  GstCfSideInputPrivate *priv = gst_cf_side_lock (self);
  GstFlowReturn flow = side_flow (priv, pad);
  /* A video that was stopped at its first frame would pass for a still picture. */
  gboolean is_unneeded = priv->pairing.main_has_ended && priv->seeks_under_way == 0 &&
      priv->pairing.side_kind == GST_CF_SIDE_VIDEO;

  priv->is_renegotiating &= pad != priv->pad;
  if (flow == GST_FLOW_OK && buffer && GST_VIDEO_INFO_WIDTH (&priv->info) == 0) {
    flow = GST_FLOW_NOT_NEGOTIATED;
    priv->pairing.side_has_ended = TRUE;
  }
  /* What a frame's time means is not known until a seek has returned. */
  while (flow == GST_FLOW_OK &&
      (priv->seeks_under_way > 0 ||
          !gst_cf_pairing_push_side (&priv->pairing, buffer, &priv->info, time, duration))) {
    g_cond_wait (&priv->changed, &priv->lock);
    flow = side_flow (priv, pad);
  }
  if (flow == GST_FLOW_OK)
    gst_cf_side_note_step (priv);
  gst_cf_side_unlock (priv);
  /* A queue would keep this flow to itself until its next frame, which may never come. */
  if (flow == GST_FLOW_NOT_NEGOTIATED)
    GST_ELEMENT_ERROR (self, CORE, NEGOTIATION,
        ("A frame reached the %s pad before any caps.", GST_PAD_NAME (pad)), (NULL));
  if (flow != GST_FLOW_OK)
    gst_clear_buffer (&buffer);
  return flow == GST_FLOW_OK && is_unneeded && gst_cf_upstream_may_stop (pad) ? GST_FLOW_EOS : flow;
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
  GstCfPairing *pairing = &priv->pairing;
  GstCaps *caps;

  gst_cf_side_note_event (priv, &priv->side, &pairing->side, event);
  switch (GST_EVENT_TYPE (event)) {
    case GST_EVENT_STREAM_START:
      gst_cf_pairing_start_side (pairing);
      if (priv->joined == GST_CF_JOINED_SILENT)
        priv->joined = GST_CF_JOINED_STARTED;
      break;
    case GST_EVENT_CAPS:
      gst_event_parse_caps (event, &caps);
      priv->is_renegotiating = GST_VIDEO_INFO_WIDTH (&priv->info) > 0;
      return gst_cf_video_info_from_caps (&priv->info, caps);
    case GST_EVENT_SEGMENT:
      pairing->side_has_ended = FALSE;
      break;
    case GST_EVENT_EOS:
      pairing->side_has_ended = TRUE;
      break;
    case GST_EVENT_FLUSH_STOP:
      priv->joined = GST_CF_JOINED_NEVER;
      gst_cf_pairing_flush_side (pairing);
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

static void
complete_allocation (GstObject *self, GstPad *pad, GstQuery *query)
{
  GstCfSideInputPrivate *priv = gst_cf_side_lock (self);
  gboolean needs_pool;

  /* A tee with several branches asks none of them for a pool. */
  gst_query_parse_allocation (query, NULL, &needs_pool);
  if (pad == priv->pad)
    priv->is_branch = !needs_pool;
  gst_cf_side_unlock (priv);

  for (guint i = 0; i < gst_query_get_n_allocation_pools (query); i++) {
    g_autoptr (GstBufferPool) pool = NULL;
    guint size, least, most;

    gst_query_parse_nth_allocation_pool (query, i, &pool, &size, &least, &most);
    gst_query_set_nth_allocation_pool (query, i, pool, size, MAX (least, MOST_FRAMES_HELD), most);
  }
  if (!gst_query_find_allocation_meta (query, GST_VIDEO_CROP_META_API_TYPE, NULL))
    gst_query_add_allocation_meta (query, GST_VIDEO_CROP_META_API_TYPE, NULL);
}

static gboolean
side_query (GstPad *pad, GstObject *self, GstQuery *query)
{
  if (!self)
    return gst_pad_query_default (pad, NULL, query);
  if (!gst_cf_filter_answer_side_query (GST_CF_FILTER (self), pad, query))
    return FALSE;
  if (GST_QUERY_TYPE (query) == GST_QUERY_ALLOCATION)
    complete_allocation (self, pad, query);
  return TRUE;
}

static gboolean
side_activate (GstPad *pad, GstObject *self, GstPadMode mode, gboolean active)
{
  if (self) {
    GstCfSideInputPrivate *priv = gst_cf_side_lock (self);

    if (pad == priv->pad)
      priv->side.is_flushing = !active;
    gst_cf_side_unlock (priv);
  }
  return mode == GST_PAD_MODE_PUSH;
}

static void
side_linked (GstPad *pad, GstPad *peer, gpointer self)
{
  GstCfSideInputPrivate *priv = gst_cf_side_lock (self);

  if (pad == priv->pad) {
    priv->is_linked = priv->keeps_step = TRUE;
    priv->expects_link = priv->pairing.side_has_ended = FALSE;
    priv->joined = priv->is_running ? GST_CF_JOINED_SILENT : GST_CF_JOINED_NEVER;
  }
  gst_cf_side_unlock (priv);
}

static void
side_unlinked (GstPad *pad, GstPad *peer, gpointer self)
{
  GstCfSideInputPrivate *priv = gst_cf_side_lock (self);

  if (pad == priv->pad) {
    priv->is_linked = FALSE;
    priv->pairing.side_has_ended = TRUE;
  }
  gst_cf_side_unlock (priv);
}

void
gst_cf_side_forget_stream (GstCfSideInputPrivate *priv)
{
  gst_cf_pairing_forget_side (&priv->pairing);
  gst_video_info_init (&priv->info);
  gst_clear_event (&priv->deferred_seek);
  priv->side = (GstCfStreamState){ 0 };
  priv->is_renegotiating = priv->is_branch = priv->were_flushed_together =
      priv->may_seek_last_frame = FALSE;
  priv->joined = GST_CF_JOINED_NEVER;
  priv->keeps_step = TRUE;
}

GstPad *
gst_cf_side_request_pad (
    GstElement *self, GstPadTemplate *template, const gchar *name, const GstCaps *caps)
{
  g_autoptr (GstPad) pad =
      gst_object_ref_sink (gst_pad_new_from_template (template, template->name_template));
  GstCfSideInputPrivate *priv = gst_cf_side_lock (self);
  gboolean is_first = !priv->pad;

  /* For `decodebin ! element.pad`, a launch line asks for the pad, finds nothing to link yet, and
   * gives it back. It asks again once the stream is found. So the release leaves this set. */
  if (is_first) {
    priv->pad = pad;
    priv->expects_link = TRUE;
  }
  gst_cf_side_unlock (priv);
  if (!is_first) {
    GST_WARNING_OBJECT (self, "There is only one %s pad", GST_PAD_NAME (pad));
    return NULL;
  }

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
  GstCfSideInputPrivate *priv = gst_cf_side_lock (self);
  gboolean has_own_source = priv->main.start_seqnum != GST_SEQNUM_INVALID &&
      priv->side.start_seqnum != GST_SEQNUM_INVALID && !priv->is_branch &&
      !gst_cf_side_shares_source (priv);

  /* A source of its own stops quietly on FLUSHING, but a tee or a demuxer would stop its other
   * streams with it. */
  set_flow_after_release (pad, has_own_source ? GST_FLOW_FLUSHING : GST_FLOW_NOT_LINKED);
  /* In one step: woken by the unlinking alone, a waiting frame would repeat the last picture. */
  priv->pad = NULL;
  priv->is_linked = FALSE;
  priv->expects_link &= !priv->is_running;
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
