#include "sideinput/gstcfsideinput.h"

#include "memory/gstcfdebug.h"
#include "sideinput/gstcfsideinputlinks.h"
#include "sideinput/gstcfsideinputstate.h"

#define LATE_LINK_TIMEOUT (5 * G_TIME_SPAN_SECOND)
#define LINK_POLL (2 * G_TIME_SPAN_MILLISECOND)

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE (GstCfSideInput, gst_cf_side_input, GST_TYPE_CF_FILTER)

#define PARENT_ELEMENT GST_ELEMENT_CLASS (gst_cf_side_input_parent_class)
#define PARENT_TRANSFORM GST_BASE_TRANSFORM_CLASS (gst_cf_side_input_parent_class)

GstCfSideInputPrivate *
gst_cf_side_lock (gpointer self)
{
  GstCfSideInputPrivate *priv = gst_cf_side_input_get_instance_private (self);

  g_mutex_lock (&priv->lock);
  return priv;
}

void
gst_cf_side_unlock (GstCfSideInputPrivate *priv)
{
  g_cond_broadcast (&priv->changed);
  g_mutex_unlock (&priv->lock);
}

/* The side pad, unless it is not linked. */
static GstPad *
get_linked_pad (gpointer self)
{
  GstCfSideInputPrivate *priv = gst_cf_side_lock (self);
  GstPad *pad = priv->is_linked ? gst_object_ref (priv->pad) : NULL;

  gst_cf_side_unlock (priv);
  return pad;
}

static gboolean
shares_source (gpointer self)
{
  g_autoptr (GstPad) pad = get_linked_pad (self);
  g_autoptr (GstPad) peer = pad ? gst_pad_get_peer (pad) : NULL;

  return peer && gst_cf_side_shares_source (self, peer);
}

/* The main stream */

static void
advance (GstBaseTransform *self, GstClockTime time)
{
  GstCfSideInputPrivate *priv = gst_cf_side_lock (self);

  gst_cf_side_queue_advance (&priv->queue, &self->segment, time);
  gst_cf_side_unlock (priv);
}

static void
learn_liveness (GstBaseTransform *self)
{
  g_autoptr (GstQuery) query = gst_query_new_latency ();
  GstCfSideInputPrivate *priv;
  gboolean is_live = FALSE;

  if (gst_pad_peer_query (self->sinkpad, query))
    gst_query_parse_latency (query, &is_live, NULL, NULL);
  priv = gst_cf_side_lock (self);
  priv->queue.main_is_live = is_live;
  priv->knows_liveness = TRUE;
  gst_cf_side_unlock (priv);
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
      gst_cf_side_link_may_come (GST_BASE_TRANSFORM (self))) {
    GstCfSideInputPrivate *priv = gst_cf_side_lock (self);

    waits = main_may_wait (priv) && !priv->is_linked;
    if (waits)
      g_cond_wait_until (&priv->changed, &priv->lock, g_get_monotonic_time () + LINK_POLL);
    gst_cf_side_unlock (priv);
  }
}

/* Segment seeks loop without a flush, and the main stream may begin a lap first. */
static gboolean
side_owes_lap (const GstCfSideInputPrivate *priv)
{
  guint32 lap = priv->main_segment_seqnum;

  return priv->lap_seqnum != GST_SEQNUM_INVALID && priv->asked_seqnum != GST_SEQNUM_INVALID &&
      gst_util_seqnum_compare (priv->lap_seqnum, lap) < 0 &&
      (lap == priv->asked_seqnum || gst_util_seqnum_compare (lap, priv->seek_seqnum) <= 0);
}

static gboolean
side_is_settled (const GstCfSideInputPrivate *priv)
{
  return gst_cf_side_queue_is_settled (&priv->queue, side_owes_lap (priv));
}

static gboolean
main_must_wait (const GstCfSideInputPrivate *priv)
{
  return main_may_wait (priv) && priv->is_linked &&
      (priv->seeks_under_way > 0 || !side_is_settled (priv));
}

/* Call with the lock. A branch that joins the main stream's own tee has missed the frames that are
 * queued already, and gets no more until those have gone on without it. One that comes back may
 * first send what its own queue has kept, and so seem level before the gap. */
static void
await_side_frame (GstCfSideInput *self, GstCfSideInputPrivate *priv)
{
  gboolean is_behind = priv->is_joining && priv->has_taken;
  gint64 deadline = g_get_monotonic_time () + (is_behind ? 0 : LATE_LINK_TIMEOUT);

  while (main_must_wait (priv)) {
    if (!(priv->is_joining || priv->may_have_gap) || priv->seeks_under_way > 0) {
      g_cond_wait (&priv->changed, &priv->lock);
      continue;
    }
    gst_cf_side_unlock (priv);
    gboolean has_missed_frame = g_get_monotonic_time () >= deadline && shares_source (self);
    gst_cf_side_lock (self);
    if (has_missed_frame) {
      priv->is_joining = TRUE;
      return;
    }
    /* Nothing tells us of links further upstream. */
    if (main_must_wait (priv))
      g_cond_wait_until (&priv->changed, &priv->lock, g_get_monotonic_time () + LINK_POLL);
  }
  if (side_is_settled (priv))
    priv->is_joining = FALSE;
}

GstFlowReturn
gst_cf_side_input_take (GstCfSideInput *self, GstCfEosAction eos_action)
{
  GstCfSideInputPrivate *priv = gst_cf_side_input_get_instance_private (self);
  GstFlowReturn flow = GST_FLOW_FLUSHING;

  if (!priv->has_taken)
    await_late_link (self);
  gst_clear_buffer (&priv->taken.buffer);

  gst_cf_side_lock (self);
  await_side_frame (self, priv);

  guint waiting = priv->queue.length;
  if (!main_is_interrupted (priv)) {
    const GstCfSideFrame *frame = gst_cf_side_queue_pick (&priv->queue, eos_action);

    if (frame) {
      priv->taken = *frame;
      gst_buffer_ref (frame->buffer);
    }
    priv->has_taken = TRUE;
    flow = GST_FLOW_OK;
  }
  /* Waking the side thread for nothing would take as long as a small blend. */
  if (priv->queue.length < waiting)
    g_cond_broadcast (&priv->changed);
  g_mutex_unlock (&priv->lock);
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
      priv->main_has_ended = priv->knows_liveness = FALSE;
      break;
    case GST_EVENT_SEGMENT:
      priv->main_segment_seqnum = gst_event_get_seqnum (event);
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
  GstCfSideInputPrivate *priv = gst_cf_side_lock (self);

  apply_main_event (priv, event);
  gst_cf_side_unlock (priv);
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
  g_autoptr (GstPad) pad = get_linked_pad (self);
  GstCfSideInputPrivate *priv = gst_cf_side_lock (self);
  gboolean was_flushed = priv->side_flushes != flushes;

  gst_cf_side_unlock (priv);
  /* A tee or a demuxer that feeds both inputs has had the seek already. */
  if (!pad || (is_flushing ? was_flushed : shares_source (self)))
    return;
  if (gst_pad_push_event (pad, gst_event_ref (seek)))
    return;

  GST_INFO_OBJECT (pad, "The branch refused the seek");
  gst_cf_side_lock (self);
  priv->asked_seqnum = GST_SEQNUM_INVALID;
  if (priv->side_flushes != flushes)
    priv->queue.has_ended = TRUE;
  else if (is_flushing)
    gst_cf_side_queue_play_on (&priv->queue);
  gst_cf_side_unlock (priv);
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
  priv = gst_cf_side_lock (self);
  priv->seeks_under_way += is_flushing;
  priv->asked_seqnum = gst_event_get_seqnum (seek);
  flushes = priv->side_flushes;
  gst_cf_side_unlock (priv);

  accepted = PARENT_TRANSFORM->src_event (self, gst_event_ref (seek));
  if (accepted) {
    gst_cf_side_lock (self);
    priv->seek_seqnum = gst_event_get_seqnum (seek);
    priv->main_has_ended = priv->main_has_ended && is_flushing;
    gst_cf_side_unlock (priv);
    seek_side (self, seek, is_flushing, flushes);
  }

  gst_cf_side_lock (self);
  priv->seeks_under_way -= is_flushing;
  if (!accepted)
    priv->asked_seqnum = GST_SEQNUM_INVALID;
  gst_cf_side_unlock (priv);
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

/* A main stream that waits for a live side stream is as late as that is. */
static gboolean
gst_cf_side_input_query (GstBaseTransform *self, GstPadDirection direction, GstQuery *query)
{
  gboolean is_live;

  if (!PARENT_TRANSFORM->query (self, direction, query))
    return FALSE;
  if (direction != GST_PAD_SRC || GST_QUERY_TYPE (query) != GST_QUERY_LATENCY)
    return TRUE;
  gst_query_parse_latency (query, &is_live, NULL, NULL);

  g_autoptr (GstPad) pad = is_live ? NULL : get_linked_pad (self);
  if (pad)
    gst_pad_peer_query (pad, query);
  return TRUE;
}

static GstStateChangeReturn
gst_cf_side_input_change_state (GstElement *self, GstStateChange transition)
{
  GstCfSideInputPrivate *priv = gst_cf_side_lock (self);
  GstStateChangeReturn result;

  /* Pads stop only once their threads have left, so those are woken first. */
  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED ||
      transition == GST_STATE_CHANGE_PAUSED_TO_READY)
    priv->is_running = transition == GST_STATE_CHANGE_READY_TO_PAUSED;
  gst_cf_side_unlock (priv);

  result = PARENT_ELEMENT->change_state (self, transition);

  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY) {
    gst_cf_side_lock (self);
    gst_cf_side_queue_flush_main (&priv->queue);
    gst_cf_side_forget_stream (priv);
    gst_clear_buffer (&priv->taken.buffer);
    priv->main_is_flushing = priv->main_has_ended = FALSE;
    priv->has_taken = priv->knows_liveness = priv->is_joining = priv->may_have_gap = FALSE;
    priv->asked_seqnum = priv->seek_seqnum = GST_SEQNUM_INVALID;
    gst_cf_side_unlock (priv);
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
  element_class->request_new_pad = gst_cf_side_request_pad;
  element_class->release_pad = gst_cf_side_release_pad;
  element_class->change_state = gst_cf_side_input_change_state;
  transform_class->submit_input_buffer = gst_cf_side_input_submit_input_buffer;
  transform_class->sink_event = gst_cf_side_input_sink_event;
  transform_class->src_event = gst_cf_side_input_src_event;
  transform_class->query = gst_cf_side_input_query;
}

static void
gst_cf_side_input_init (GstCfSideInput *self)
{
  GstCfSideInputPrivate *priv = gst_cf_side_input_get_instance_private (self);

  g_mutex_init (&priv->lock);
  g_cond_init (&priv->changed);
  priv->queue = GST_CF_SIDE_QUEUE_INIT;
  gst_cf_side_forget_stream (priv);
}
