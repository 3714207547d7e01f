#include "sideinput/gstcfsideinput.h"

#include "base/gstcfmapping.h"
#include "memory/gstcfdebug.h"
#include "sideinput/gstcfsideinputstate.h"

/* How long a main frame that is not live waits for a link, or for frames that may never come. */
#define LONG_WAIT (5 * G_TIME_SPAN_SECOND)
/* The same, for a branch that was linked while playing to say where its stream comes from. */
#define SHORT_WAIT (200 * G_TIME_SPAN_MILLISECOND)
#define ENDLESS_WAIT (-1)
/* For a live frame whose stream tells neither its rate nor its duration. */
#define USUAL_PERIOD (GST_SECOND / 30)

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

GstPad *
gst_cf_side_get_linked_pad (gpointer self)
{
  GstCfSideInputPrivate *priv = gst_cf_side_lock (self);
  GstPad *pad = priv->is_linked ? gst_object_ref (priv->pad) : NULL;

  gst_cf_side_unlock (priv);
  return pad;
}

/* Either input's events */

/* A tee passes the same event to each branch, and a demuxer gives its streams one group. */
gboolean
gst_cf_side_shares_source (const GstCfSideInputPrivate *priv)
{
  const GstCfStreamState *main = &priv->main, *side = &priv->side;

  return priv->were_flushed_together ||
      (side->start_seqnum != GST_SEQNUM_INVALID && side->start_seqnum == main->start_seqnum) ||
      (side->group_id != GST_GROUP_ID_INVALID && side->group_id == main->group_id);
}

/* The segments of one seek share its seqnum, but not every element, nor a pad offset, keeps it. */
static guint
loop_of_segment (const GstCfSideInputPrivate *priv, const GstCfStreamState *input,
    const GstCfTimeline *timeline, guint32 seqnum)
{
  if (seqnum == priv->loop_seqnum)
    return priv->loops_asked;
  return timeline->loop +
      (timeline->has_segment && seqnum != input->segment_seqnum &&
          timeline->loop < priv->loops_asked);
}

void
gst_cf_side_note_event (
    GstCfSideInputPrivate *priv, GstCfStreamState *input, GstCfTimeline *timeline, GstEvent *event)
{
  guint32 seqnum = gst_event_get_seqnum (event);
  const GstSegment *segment;
  GstCaps *caps;

  switch (GST_EVENT_TYPE (event)) {
    case GST_EVENT_STREAM_START:
      input->start_seqnum = seqnum;
      if (!gst_event_parse_group_id (event, &input->group_id))
        input->group_id = GST_GROUP_ID_INVALID;
      break;
    case GST_EVENT_CAPS:
      gst_event_parse_caps (event, &caps);
      if (!gst_structure_get_fraction (
              gst_caps_get_structure (caps, 0), "framerate", &timeline->fps_n, &timeline->fps_d))
        timeline->fps_n = 0;
      break;
    case GST_EVENT_SEGMENT:
      gst_event_parse_segment (event, &segment);
      gst_cf_timeline_set_segment (
          timeline, segment, loop_of_segment (priv, input, timeline, seqnum));
      input->segment_seqnum = seqnum;
      break;
    case GST_EVENT_SEGMENT_DONE:
      /* A decoder keeps back the segment of a loop that has no frame. */
      timeline->loop += timeline->is_done && timeline->loop < priv->loops_asked;
      timeline->is_done = TRUE;
      input->segment_seqnum = seqnum;
      break;
    case GST_EVENT_FLUSH_START:
      input->is_flushing = TRUE;
      break;
    case GST_EVENT_FLUSH_STOP:
      input->is_flushing = FALSE;
      input->flushes++;
      input->flush_seqnum = seqnum;
      break;
    default:
      break;
  }
}

/* The main stream */

static void
learn_liveness (GstBaseTransform *self)
{
  g_autoptr (GstQuery) query = gst_query_new_latency ();
  GstCfSideInputPrivate *priv;
  gboolean is_live = FALSE;

  if (gst_pad_peer_query (self->sinkpad, query))
    gst_query_parse_latency (query, &is_live, NULL, NULL);
  priv = gst_cf_side_lock (self);
  priv->pairing.main_is_live = is_live;
  priv->knows_liveness = TRUE;
  gst_cf_side_unlock (priv);
}

static GTimeSpan
half_period (const GstCfTimeline *timeline, GstBuffer *frame)
{
  GstClockTime period = gst_cf_timeline_period (timeline);

  if (!GST_CLOCK_TIME_IS_VALID (period))
    period = GST_BUFFER_DURATION_IS_VALID (frame) ? GST_BUFFER_DURATION (frame) : USUAL_PERIOD;
  return (GTimeSpan) GST_TIME_AS_USECONDS (period / 2);
}

/* Frames that QoS drops move the side stream on too: stalled, it would block a shared tee. */
static GstFlowReturn
gst_cf_side_input_submit_input_buffer (GstBaseTransform *self, gboolean discont, GstBuffer *input)
{
  GstCfSideInputPrivate *priv = gst_cf_side_input_get_instance_private (GST_CF_SIDE_INPUT (self));

  if (!priv->knows_liveness)
    learn_liveness (self);
  gst_clear_buffer (&priv->taken.buffer);
  gst_cf_side_lock (self);
  gst_cf_pairing_advance (&priv->pairing, GST_BUFFER_PTS (input), GST_BUFFER_DURATION (input));
  priv->live_deadline = g_get_monotonic_time () + half_period (&priv->pairing.main, input);
  gst_cf_side_unlock (priv);
  return PARENT_TRANSFORM->submit_input_buffer (self, discont, input);
}

void
gst_cf_side_note_step (GstCfSideInputPrivate *priv)
{
  if (!gst_cf_pairing_is_settled (&priv->pairing))
    return;
  if (!priv->pairing.main_is_live || g_get_monotonic_time () <= priv->live_deadline)
    priv->keeps_step = TRUE;
  if (priv->joined != GST_CF_JOINED_NEVER && priv->keeps_step &&
      (priv->joined == GST_CF_JOINED_LEVEL || gst_cf_side_shares_source (priv)))
    priv->joined = GST_CF_JOINED_LEVEL;
}

static gboolean
main_is_interrupted (const GstCfSideInputPrivate *priv)
{
  return priv->main.is_flushing || !priv->is_running;
}

static gboolean
main_must_wait (const GstCfSideInputPrivate *priv)
{
  if (main_is_interrupted (priv))
    return FALSE;
  if (!priv->is_linked)
    return priv->expects_link && !priv->has_taken;
  return priv->seeks_under_way > 0 || !gst_cf_pairing_is_settled (&priv->pairing);
}

/* Until when the main frame, which began to wait at @since, may do so. */
static gint64
get_deadline (const GstCfSideInputPrivate *priv, gint64 since)
{
  if (priv->pairing.main_is_live)
    return priv->keeps_step ? priv->live_deadline : since;
  if (!priv->is_linked)
    return since + LONG_WAIT;
  /* After new caps, a tee's allocation query waits in the main branch's queue for this frame. */
  if (priv->is_renegotiating && priv->seeks_under_way == 0 && gst_cf_side_shares_source (priv))
    return priv->keeps_step ? since + LONG_WAIT : since;
  if (priv->joined == GST_CF_JOINED_NEVER || priv->seeks_under_way > 0 ||
      (priv->joined == GST_CF_JOINED_STARTED && !gst_cf_side_shares_source (priv)))
    return ENDLESS_WAIT;

  /* A branch that joins the main stream's own tee has missed the frames that are queued already,
   * and gets no more until those have gone on without it. One that comes back may first send what
   * its own queue has kept, and so seem level before the gap. */
  if (!priv->keeps_step)
    return since;
  if (!priv->has_taken || priv->joined == GST_CF_JOINED_LEVEL)
    return since + LONG_WAIT;
  return priv->joined == GST_CF_JOINED_SILENT ? since + SHORT_WAIT : since;
}

/* Call with the lock. */
static void
await_partner (GstBaseTransform *self, GstCfSideInputPrivate *priv)
{
  gint64 since = g_get_monotonic_time ();

  while (TRUE) {
    if (priv->deferred_seek && !main_is_interrupted (priv)) {
      g_mutex_unlock (&priv->lock);
      gst_cf_side_send_deferred_seek (self);
      g_mutex_lock (&priv->lock);
    }
    if (!main_must_wait (priv))
      break;

    gint64 deadline = get_deadline (priv, since);
    if (deadline == ENDLESS_WAIT) {
      g_cond_wait (&priv->changed, &priv->lock);
    } else if (g_get_monotonic_time () < deadline) {
      g_cond_wait_until (&priv->changed, &priv->lock, deadline);
    } else {
      GST_LOG_OBJECT (self, "The frame goes on before its partner is settled");
      priv->keeps_step = FALSE;
      return;
    }
  }
  gst_cf_side_note_step (priv);
}

static GstFlowReturn
take_side_frame (GstCfSideInput *self, GstCfEosAction eos_action)
{
  GstBaseTransform *transform = GST_BASE_TRANSFORM (self);
  GstCfSideInputPrivate *priv = gst_cf_side_input_get_instance_private (self);
  GstFlowReturn flow = GST_FLOW_FLUSHING;

  gst_clear_buffer (&priv->taken.buffer);
  g_mutex_lock (&priv->lock);
  await_partner (transform, priv);
  if (priv->may_seek_last_frame && !main_is_interrupted (priv)) {
    g_mutex_unlock (&priv->lock);
    gst_cf_side_seek_last_frame (transform);
    g_mutex_lock (&priv->lock);
    await_partner (transform, priv);
  }

  if (!main_is_interrupted (priv)) {
    const GstCfSideFrame *frame = gst_cf_pairing_pick (&priv->pairing, eos_action);

    if (frame) {
      priv->taken = *frame;
      gst_buffer_ref (frame->buffer);
    }
    priv->has_taken = TRUE;
    flow = GST_FLOW_OK;
  }
  /* Nothing that the side thread waits for has changed, and waking it takes as long as a blend. */
  g_mutex_unlock (&priv->lock);
  if (priv->taken.buffer)
    GST_LOG_OBJECT (self, "Paired with %" GST_PTR_FORMAT, priv->taken.buffer);
  return flow;
}

static GstFlowReturn
gst_cf_side_input_plan (GstCfFilter *filter, CfWork *work)
{
  GstCfSideInput *self = GST_CF_SIDE_INPUT (filter);
  const GstCfSideInputClass *klass = GST_CF_SIDE_INPUT_GET_CLASS (self);
  const GstCfSideInputPrivate *priv = gst_cf_side_input_get_instance_private (self);
  const GstVideoInfo *info = &priv->taken.info;
  GstFlowReturn flow = take_side_frame (
      self, klass->get_eos_action ? klass->get_eos_action (work->settings) : GST_CF_EOS_HOLD);

  if (flow != GST_FLOW_OK)
    return flow;
  if (priv->taken.buffer) {
    work->second.serial = priv->taken.serial;
    work->second.pixel_aspect =
        info->par_n > 0 && info->par_d > 0 ? (double) info->par_n / info->par_d : 1;
    /* A bad crop is refused when the frame is imported. */
    gst_cf_buffer_check (priv->taken.buffer, info, &work->second.crop, NULL);
  }
  return GST_CF_FILTER_CLASS (gst_cf_side_input_parent_class)->plan (filter, work);
}

static gboolean
gst_cf_side_input_process (GstCfFilter *filter, CfWork *work)
{
  const GstCfSideInputPrivate *priv =
      gst_cf_side_input_get_instance_private (GST_CF_SIDE_INPUT (filter));

  if (work->second.serial && work->access != CF_ACCESS_READ &&
      !gst_cf_filter_import (filter, priv->taken.buffer, &priv->taken.info, &work->second.frame))
    return FALSE;
  return GST_CF_FILTER_CLASS (gst_cf_side_input_parent_class)->process (filter, work);
}

static gboolean
gst_cf_side_input_sink_event (GstBaseTransform *self, GstEvent *event)
{
  GstCfSideInputPrivate *priv = gst_cf_side_lock (self);
  GstCfPairing *pairing = &priv->pairing;
  GstClockTime time, duration;

  gst_cf_side_note_event (priv, &priv->main, &pairing->main, event);
  switch (GST_EVENT_TYPE (event)) {
    case GST_EVENT_STREAM_START:
    case GST_EVENT_SEGMENT:
      pairing->main_has_ended = priv->knows_liveness = FALSE;
      break;
    case GST_EVENT_GAP:
      gst_event_parse_gap (event, &time, &duration);
      gst_cf_pairing_skip_gap (pairing, time, duration);
      break;
    case GST_EVENT_EOS:
      pairing->main_has_ended = TRUE;
      break;
    case GST_EVENT_FLUSH_STOP:
      gst_cf_pairing_flush_main (pairing);
      priv->keeps_step = TRUE;
      break;
    default:
      break;
  }
  gst_cf_pairing_update (pairing);
  gst_cf_side_unlock (priv);
  return PARENT_TRANSFORM->sink_event (self, event);
}

static gboolean
gst_cf_side_input_src_event (GstBaseTransform *self, GstEvent *event)
{
  if (GST_EVENT_TYPE (event) == GST_EVENT_SEEK)
    return gst_cf_side_seek_both (self, event, PARENT_TRANSFORM->src_event);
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

  g_autoptr (GstPad) pad = is_live ? NULL : gst_cf_side_get_linked_pad (self);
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
    gst_cf_pairing_flush_main (&priv->pairing);
    gst_cf_side_forget_stream (priv);
    gst_clear_buffer (&priv->taken.buffer);
    priv->main = (GstCfStreamState){ 0 };
    priv->has_taken = priv->knows_liveness = FALSE;
    priv->loops_asked = 0;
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
  GST_CF_FILTER_CLASS (klass)->plan = gst_cf_side_input_plan;
  GST_CF_FILTER_CLASS (klass)->process = gst_cf_side_input_process;
}

static void
gst_cf_side_input_init (GstCfSideInput *self)
{
  GstCfSideInputPrivate *priv = gst_cf_side_input_get_instance_private (self);

  g_mutex_init (&priv->lock);
  g_cond_init (&priv->changed);
  gst_cf_pairing_init (&priv->pairing);
  gst_cf_side_forget_stream (priv);
}
