#include "gstcfsideinput.h"

#include "gstcfdebug.h"
#include "gstcfsideinputlinks.h"
#include "gstcfsideinputqueue.h"

#define LATE_LINK_TIMEOUT (5 * G_TIME_SPAN_SECOND)
#define LATE_LINK_POLL (2 * G_TIME_SPAN_MILLISECOND)

typedef struct {
  /* Taken last: nothing that locks a pad or an element is called under it. */
  GMutex lock;
  GCond changed;
  GstCfSideQueue queue;

  GstPad *pad;
  gboolean is_linked, side_is_flushing;
  guint side_flushes;
  GstSegment segment;
  GstVideoInfo info;

  gboolean is_running, main_is_flushing, main_has_ended;
  guint seeks_under_way;
  guint32 seek_seqnum;

  /* The main streaming thread's own. */
  GstCfSideFrame taken;
  gboolean has_taken, knows_liveness;
} GstCfSideInputPrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE (GstCfSideInput, gst_cf_side_input, GST_TYPE_CF_FILTER)

#define PARENT_ELEMENT GST_ELEMENT_CLASS (gst_cf_side_input_parent_class)
#define PARENT_TRANSFORM GST_BASE_TRANSFORM_CLASS (gst_cf_side_input_parent_class)

static GstCfSideInputPrivate *
lock (gpointer self)
{
  GstCfSideInputPrivate *priv = gst_cf_side_input_get_instance_private (self);

  g_mutex_lock (&priv->lock);
  return priv;
}

/* Has both streaming threads look again at what they wait for. */
static void
unlock (GstCfSideInputPrivate *priv)
{
  g_cond_broadcast (&priv->changed);
  g_mutex_unlock (&priv->lock);
}

/* The side stream */

static gboolean
shares_source_with_main (GstPad *pad, GstObject *self)
{
  GstPad *pads[] = { pad, GST_BASE_TRANSFORM_SINK_PAD (self) };
  guint group[2];

  for (int i = 0; i < 2; i++) {
    g_autoptr (GstEvent) start = gst_pad_get_sticky_event (pads[i], GST_EVENT_STREAM_START, 0);

    if (!start || !gst_event_parse_group_id (start, &group[i]))
      return FALSE;
  }
  return group[0] == group[1];
}

static GstFlowReturn
side_flow (const GstCfSideInputPrivate *priv, const GstPad *pad)
{
  if (pad != priv->pad)
    return GST_FLOW_NOT_LINKED;
  if (priv->side_is_flushing || !priv->is_running)
    return GST_FLOW_FLUSHING;
  return priv->main_has_ended ? GST_FLOW_EOS : GST_FLOW_OK;
}

static GstFlowReturn
enqueue (GstPad *pad, GstObject *self, GstBuffer *buffer, GstClockTime time, GstClockTime duration)
{
  GstCfSideInputPrivate *priv = lock (self);
  GstFlowReturn flow = side_flow (priv, pad);

  if (flow == GST_FLOW_OK && buffer && GST_VIDEO_INFO_WIDTH (&priv->info) == 0)
    flow = GST_FLOW_NOT_NEGOTIATED;
  while (flow == GST_FLOW_OK &&
      !gst_cf_side_queue_push (&priv->queue, buffer, &priv->info, &priv->segment, time, duration)) {
    g_cond_wait (&priv->changed, &priv->lock);
    flow = side_flow (priv, pad);
  }
  if (flow == GST_FLOW_EOS)
    priv->queue.has_ended = TRUE;
  unlock (priv);
  if (flow != GST_FLOW_OK)
    gst_clear_buffer (&buffer);

  /* The pad was released. A source of its own stops quietly on FLUSHING, but a tee or a demuxer
   * would stop the main stream with it. */
  if (flow == GST_FLOW_NOT_LINKED && !shares_source_with_main (pad, self))
    return GST_FLOW_FLUSHING;
  return flow;
}

static GstFlowReturn
side_chain (GstPad *pad, GstObject *self, GstBuffer *buffer)
{
  GstClockTime time = GST_BUFFER_PTS (buffer), duration = GST_BUFFER_DURATION (buffer);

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
      priv->queue.has_ended = FALSE;
      break;
    case GST_EVENT_EOS:
    case GST_EVENT_SEGMENT_DONE:
      priv->queue.has_ended = TRUE;
      break;
    case GST_EVENT_FLUSH_START:
      priv->side_is_flushing = TRUE;
      break;
    case GST_EVENT_FLUSH_STOP:
      priv->side_is_flushing = FALSE;
      priv->side_flushes++;
      gst_cf_side_queue_flush (&priv->queue);
      gst_segment_init (&priv->segment, GST_FORMAT_TIME);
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

  if (GST_EVENT_TYPE (event) == GST_EVENT_GAP) {
    GstClockTime time, duration;

    gst_event_parse_gap (event, &time, &duration);
    enqueue (pad, self, NULL, time, duration);
  } else {
    GstCfSideInputPrivate *priv = lock (self);

    if (pad == priv->pad)
      handled = apply_side_event (priv, event);
    unlock (priv);
  }
  gst_event_unref (event);
  return handled;
}

static gboolean
side_query (GstPad *pad, GstObject *self, GstQuery *query)
{
  return gst_cf_filter_answer_side_query (GST_CF_FILTER (self), pad, query);
}

static gboolean
side_activate (GstPad *pad, GstObject *self, GstPadMode mode, gboolean active)
{
  if (self) {
    GstCfSideInputPrivate *priv = lock (self);

    if (pad == priv->pad)
      priv->side_is_flushing = !active;
    unlock (priv);
  }
  return mode == GST_PAD_MODE_PUSH;
}

static void
set_linked (GstCfSideInput *self, GstPad *pad, gboolean is_linked)
{
  GstCfSideInputPrivate *priv = lock (self);

  if (pad == priv->pad) {
    priv->is_linked = is_linked;
    priv->queue.has_ended = !is_linked;
  }
  unlock (priv);
}

static void
side_linked (GstPad *pad, GstPad *peer, gpointer self)
{
  set_linked (self, pad, TRUE);
}

static void
side_unlinked (GstPad *pad, GstPad *peer, gpointer self)
{
  set_linked (self, pad, FALSE);
}

/* Call with the lock. */
static void
forget_side_stream (GstCfSideInputPrivate *priv)
{
  gst_cf_side_queue_forget (&priv->queue);
  gst_segment_init (&priv->segment, GST_FORMAT_TIME);
  gst_video_info_init (&priv->info);
}

static GstPad *
gst_cf_side_input_request_new_pad (
    GstElement *self, GstPadTemplate *template, const gchar *name, const GstCaps *caps)
{
  g_autoptr (GstPad) pad =
      gst_object_ref_sink (gst_pad_new_from_template (template, template->name_template));
  GstCfSideInputPrivate *priv = lock (self);
  gboolean is_first = !priv->pad;

  if (is_first)
    priv->pad = pad;
  unlock (priv);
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

static void
gst_cf_side_input_release_pad (GstElement *self, GstPad *pad)
{
  g_autoptr (GstPad) kept = gst_object_ref (pad);
  GstCfSideInputPrivate *priv = lock (self);

  priv->pad = NULL;
  priv->is_linked = priv->side_is_flushing = FALSE;
  forget_side_stream (priv);
  unlock (priv);
  gst_element_remove_pad (self, kept);

  /* Deactivating would turn the streaming thread's answer into FLUSHING: let it leave first. */
  GST_PAD_STREAM_LOCK (kept);
  GST_PAD_STREAM_UNLOCK (kept);
  gst_pad_set_active (kept, FALSE);
}

/* The main stream */

static void
advance (GstBaseTransform *self, GstClockTime time)
{
  GstCfSideInputPrivate *priv = lock (self);

  gst_cf_side_queue_advance (&priv->queue, &self->segment, time);
  unlock (priv);
}

static void
learn_liveness (GstBaseTransform *self)
{
  g_autoptr (GstQuery) query = gst_query_new_latency ();
  GstCfSideInputPrivate *priv;
  gboolean is_live = FALSE;

  if (gst_pad_peer_query (self->sinkpad, query))
    gst_query_parse_latency (query, &is_live, NULL, NULL);
  priv = lock (self);
  priv->queue.main_is_live = is_live;
  priv->knows_liveness = TRUE;
  unlock (priv);
}

/* Frames that QoS drops move the side stream on too: stalled, it would block a shared tee. */
static GstFlowReturn
gst_cf_side_input_submit_input_buffer (GstBaseTransform *self, gboolean discont, GstBuffer *input)
{
  GstCfSideInputPrivate *priv = gst_cf_side_input_get_instance_private (GST_CF_SIDE_INPUT (self));

  if (!priv->knows_liveness)
    learn_liveness (self);
  gst_clear_buffer (&priv->taken.buffer);
  advance (self, GST_BUFFER_PTS (input));
  return PARENT_TRANSFORM->submit_input_buffer (self, discont, input);
}

static gboolean
main_is_interrupted (const GstCfSideInputPrivate *priv)
{
  return priv->main_is_flushing || !priv->is_running;
}

static gboolean
main_may_wait (const GstCfSideInputPrivate *priv)
{
  return !main_is_interrupted (priv) && !priv->queue.main_is_live;
}

/* Without this, whether the first frames of `decodebin ! element.pad` get it would be a race. */
static void
await_late_link (GstCfSideInput *self)
{
  gint64 deadline = g_get_monotonic_time () + LATE_LINK_TIMEOUT;
  gboolean waits = TRUE;

  while (waits && g_get_monotonic_time () < deadline &&
      gst_cf_side_link_may_come (GST_ELEMENT (self))) {
    GstCfSideInputPrivate *priv = lock (self);

    waits = main_may_wait (priv) && !priv->is_linked;
    if (waits)
      g_cond_wait_until (&priv->changed, &priv->lock, g_get_monotonic_time () + LATE_LINK_POLL);
    unlock (priv);
  }
}

GstFlowReturn
gst_cf_side_input_take (GstCfSideInput *self, GstCfEosAction eos_action)
{
  GstCfSideInputPrivate *priv = gst_cf_side_input_get_instance_private (self);
  GstFlowReturn flow = GST_FLOW_FLUSHING;

  if (!priv->has_taken)
    await_late_link (self);
  gst_clear_buffer (&priv->taken.buffer);

  lock (self);
  while (main_may_wait (priv) && priv->is_linked &&
      (priv->seeks_under_way > 0 || !gst_cf_side_queue_is_settled (&priv->queue)))
    g_cond_wait (&priv->changed, &priv->lock);
  if (!main_is_interrupted (priv)) {
    const GstCfSideFrame *frame = gst_cf_side_queue_pick (&priv->queue, eos_action);

    if (frame) {
      priv->taken = *frame;
      gst_buffer_ref (frame->buffer);
    }
    priv->has_taken = TRUE;
    flow = GST_FLOW_OK;
  }
  unlock (priv);
  return flow;
}

const GstCfSideFrame *
gst_cf_side_input_get_frame (GstCfSideInput *self)
{
  const GstCfSideInputPrivate *priv = gst_cf_side_input_get_instance_private (self);

  return priv->taken.buffer ? &priv->taken : NULL;
}

static void
apply_main_event (GstCfSideInputPrivate *priv, GstEvent *event)
{
  GstVideoInfo info;
  GstCaps *caps;

  switch (GST_EVENT_TYPE (event)) {
    case GST_EVENT_STREAM_START:
    case GST_EVENT_SEGMENT:
      priv->main_has_ended = priv->knows_liveness = FALSE;
      break;
    case GST_EVENT_CAPS:
      gst_event_parse_caps (event, &caps);
      if (gst_video_info_from_caps (&info, caps))
        priv->queue.main_period = gst_cf_frame_period (&info);
      break;
    case GST_EVENT_EOS:
      priv->main_has_ended = TRUE;
      break;
    case GST_EVENT_SEGMENT_DONE:
      /* A looping application may already have asked both branches for the next segment. */
      if (priv->seek_seqnum == GST_SEQNUM_INVALID ||
          priv->seek_seqnum == gst_event_get_seqnum (event))
        priv->main_has_ended = TRUE;
      break;
    case GST_EVENT_FLUSH_START:
      priv->main_is_flushing = TRUE;
      break;
    case GST_EVENT_FLUSH_STOP:
      priv->main_is_flushing = priv->main_has_ended = FALSE;
      gst_cf_side_queue_flush_main (&priv->queue);
      break;
    default:
      break;
  }
}

static gboolean
gst_cf_side_input_sink_event (GstBaseTransform *self, GstEvent *event)
{
  GstCfSideInputPrivate *priv = lock (self);

  apply_main_event (priv, event);
  unlock (priv);
  if (GST_EVENT_TYPE (event) == GST_EVENT_GAP) {
    GstClockTime time, duration;

    gst_event_parse_gap (event, &time, &duration);
    /* Up to the gap's last moment. */
    if (GST_CLOCK_TIME_IS_VALID (duration) && self->segment.rate > 0)
      time += duration - MIN (duration, 2 * GST_MSECOND);
    advance (self, time);
  }
  return PARENT_TRANSFORM->sink_event (self, event);
}

/* Seeks */

/* Called once the main branch has accepted. @flushes is the side pad's count from before that. */
static void
seek_side (GstBaseTransform *self, GstEvent *seek, gboolean is_flushing, guint flushes)
{
  GstCfSideInputPrivate *priv = lock (self);
  /* A tee or a demuxer that feeds both inputs has flushed this one already. */
  g_autoptr (GstPad) pad =
      priv->is_linked && priv->side_flushes == flushes ? gst_object_ref (priv->pad) : NULL;

  unlock (priv);
  if (!pad || gst_pad_push_event (pad, gst_event_ref (seek)) || !is_flushing)
    return;

  GST_INFO_OBJECT (pad, "The branch refused the seek");
  lock (self);
  if (priv->side_flushes == flushes)
    gst_cf_side_queue_play_on (&priv->queue);
  else
    priv->queue.has_ended = TRUE;
  unlock (priv);
}

static gboolean
seek_both (GstBaseTransform *self, GstEvent *seek)
{
  GstCfSideInputPrivate *priv;
  gboolean is_flushing, accepted;
  GstSeekFlags flags;
  guint flushes;

  gst_event_parse_seek (seek, NULL, NULL, &flags, NULL, NULL, NULL, NULL);
  is_flushing = (flags & GST_SEEK_FLAG_FLUSH) != 0;

  /* The main branch starts again first, and must not take frames from before the seek. */
  priv = lock (self);
  priv->seeks_under_way += is_flushing;
  flushes = priv->side_flushes;
  unlock (priv);

  accepted = PARENT_TRANSFORM->src_event (self, gst_event_ref (seek));
  if (accepted) {
    lock (self);
    priv->seek_seqnum = gst_event_get_seqnum (seek);
    priv->main_has_ended = priv->main_has_ended && is_flushing;
    unlock (priv);
    seek_side (self, seek, is_flushing, flushes);
  }

  lock (self);
  priv->seeks_under_way -= is_flushing;
  unlock (priv);
  gst_event_unref (seek);
  return accepted;
}

static gboolean
gst_cf_side_input_src_event (GstBaseTransform *self, GstEvent *event)
{
  if (GST_EVENT_TYPE (event) == GST_EVENT_SEEK)
    return seek_both (self, event);
  return PARENT_TRANSFORM->src_event (self, event);
}

/* The element */

static GstStateChangeReturn
gst_cf_side_input_change_state (GstElement *self, GstStateChange transition)
{
  GstCfSideInputPrivate *priv = lock (self);
  GstStateChangeReturn result;

  /* Pads stop only once their threads have left, so those are woken first. */
  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED ||
      transition == GST_STATE_CHANGE_PAUSED_TO_READY)
    priv->is_running = transition == GST_STATE_CHANGE_READY_TO_PAUSED;
  unlock (priv);

  result = PARENT_ELEMENT->change_state (self, transition);

  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY) {
    lock (self);
    gst_cf_side_queue_flush_main (&priv->queue);
    forget_side_stream (priv);
    gst_clear_buffer (&priv->taken.buffer);
    priv->main_is_flushing = priv->main_has_ended = FALSE;
    priv->has_taken = priv->knows_liveness = FALSE;
    priv->seek_seqnum = GST_SEQNUM_INVALID;
    unlock (priv);
  }
  return result;
}

static void
gst_cf_side_input_finalize (GObject *object)
{
  GstCfSideInputPrivate *priv = gst_cf_side_input_get_instance_private (GST_CF_SIDE_INPUT (object));

  g_mutex_clear (&priv->lock);
  g_cond_clear (&priv->changed);
  G_OBJECT_CLASS (gst_cf_side_input_parent_class)->finalize (object);
}

void
gst_cf_side_input_class_add_pad (GstCfSideInputClass *klass, const gchar *name, GstCaps *caps)
{
  gst_element_class_add_pad_template (
      GST_ELEMENT_CLASS (klass), gst_pad_template_new (name, GST_PAD_SINK, GST_PAD_REQUEST, caps));
  gst_caps_unref (caps);
}

static void
gst_cf_side_input_class_init (GstCfSideInputClass *klass)
{
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  GstBaseTransformClass *transform_class = GST_BASE_TRANSFORM_CLASS (klass);

  G_OBJECT_CLASS (klass)->finalize = gst_cf_side_input_finalize;
  element_class->request_new_pad = gst_cf_side_input_request_new_pad;
  element_class->release_pad = gst_cf_side_input_release_pad;
  element_class->change_state = gst_cf_side_input_change_state;
  transform_class->submit_input_buffer = gst_cf_side_input_submit_input_buffer;
  transform_class->sink_event = gst_cf_side_input_sink_event;
  transform_class->src_event = gst_cf_side_input_src_event;
}

static void
gst_cf_side_input_init (GstCfSideInput *self)
{
  GstCfSideInputPrivate *priv = gst_cf_side_input_get_instance_private (self);

  g_mutex_init (&priv->lock);
  g_cond_init (&priv->changed);
  priv->queue = GST_CF_SIDE_QUEUE_INIT;
  forget_side_stream (priv);
}
