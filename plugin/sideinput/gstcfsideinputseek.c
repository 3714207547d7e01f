/* Seeks: the side branch follows the main one to where that lands. */
#include "memory/gstcfdebug.h"
#include "sideinput/gstcfsideinputstate.h"

#define SNAP_FLAGS (GST_SEEK_FLAG_KEY_UNIT | GST_SEEK_FLAG_SNAP_NEAREST)

typedef struct {
  double rate;
  GstFormat format;
  GstSeekFlags flags;
  GstSeekType start_type, stop_type;
  gint64 start, stop;
  guint32 seqnum;
} Seek;

static Seek
parse_seek (GstEvent *event)
{
  Seek seek = { .seqnum = gst_event_get_seqnum (event) };

  gst_event_parse_seek (event, &seek.rate, &seek.format, &seek.flags, &seek.start_type, &seek.start,
      &seek.stop_type, &seek.stop);
  return seek;
}

static gboolean
push_seek (GstPad *pad, const Seek *seek)
{
  GstEvent *event = gst_event_new_seek (seek->rate, seek->format, seek->flags, seek->start_type,
      seek->start, seek->stop_type, seek->stop);

  gst_event_set_seqnum (event, seek->seqnum);
  GST_DEBUG_OBJECT (pad, "Sending %" GST_PTR_FORMAT, event);
  return gst_pad_push_event (pad, event);
}

static gboolean
starts_at_a_time (const Seek *seek)
{
  return seek->format == GST_FORMAT_TIME && seek->start_type == GST_SEEK_TYPE_SET;
}

/* The seek that gives @segment exactly. */
static void
aim_at_segment (Seek *seek, const GstSegment *segment)
{
  if (segment->format != GST_FORMAT_TIME)
    return;
  seek->format = GST_FORMAT_TIME;
  seek->flags &= ~SNAP_FLAGS;
  seek->start_type = seek->stop_type = GST_SEEK_TYPE_SET;
  seek->start = (gint64) segment->time;
  seek->stop = GST_CLOCK_TIME_IS_VALID (segment->stop) ? seek->start +
          (gint64) ((double) (segment->stop - segment->start) * ABS (segment->applied_rate))
                                                       : -1;
}

/* Under a pad offset, the frames that belong to the main stream's new place lie elsewhere. */
static void
allow_for_offset (Seek *seek, GstPad *pad)
{
  gint64 offset = (gint64) ((double) gst_pad_get_offset (pad) * seek->rate);

  seek->start = MAX (seek->start - offset, 0);
  if (seek->stop_type == GST_SEEK_TYPE_SET && seek->stop >= 0)
    seek->stop = MAX (seek->stop - offset, seek->start + 1);
}

/* Past its end a stream sends nothing, yet its last frame is the one to hold. Returns whether
 * @seek was past the end. */
static gboolean
keep_within_stream (Seek *seek, GstPad *pad, GstClockTime period)
{
  gint64 duration;

  if (!gst_pad_peer_query_duration (pad, GST_FORMAT_TIME, &duration) || duration <= 0 ||
      seek->start < duration)
    return FALSE;
  seek->start = duration - (gint64) MIN (MIN (period, GST_SECOND), (GstClockTime) duration);
  return TRUE;
}

static void
snap_to_key_frame_before (Seek *seek)
{
  seek->flags &= ~(SNAP_FLAGS | GST_SEEK_FLAG_ACCURATE);
  seek->flags |= GST_SEEK_FLAG_KEY_UNIT | GST_SEEK_FLAG_SNAP_BEFORE;
}

static void
seek_side (GstBaseTransform *self, Seek seek)
{
  g_autoptr (GstPad) pad = gst_cf_side_get_linked_pad (self);
  GstCfSideInputPrivate *priv = gst_cf_side_lock (self);
  GstClockTime period = gst_cf_timeline_period (&priv->pairing.side);
  gboolean is_flushing = (seek.flags & GST_SEEK_FLAG_FLUSH) != 0;
  guint flushes = priv->side.flushes;

  gst_cf_side_unlock (priv);
  if (pad && starts_at_a_time (&seek)) {
    if (!(seek.flags & SNAP_FLAGS))
      seek.flags |= GST_SEEK_FLAG_ACCURATE;
    allow_for_offset (&seek, pad);
    if (keep_within_stream (&seek, pad, period))
      snap_to_key_frame_before (&seek);
  }

  gboolean accepted = pad && push_seek (pad, &seek);
  gst_cf_side_lock (self);
  if (is_flushing)
    priv->may_seek_last_frame = accepted && seek.rate > 0;
  if (is_flushing || !accepted)
    priv->pairing.side_follows = priv->pairing.is_aligned = accepted;
  if (pad && !accepted) {
    GST_INFO_OBJECT (pad, "The branch refused the seek");
    if (priv->side.flushes != flushes)
      priv->pairing.side_has_ended = TRUE;
    else if (is_flushing)
      gst_cf_pairing_play_on (&priv->pairing);
  }
  gst_cf_side_unlock (priv);
}

static void
end_seek (GstBaseTransform *self)
{
  GstCfSideInputPrivate *priv = gst_cf_side_lock (self);

  priv->seeks_under_way--;
  gst_cf_side_unlock (priv);
}

/* Sends the deferred seek, if there is one: to @landed if the main stream has got there. */
static void
send_deferred (GstBaseTransform *self, const GstSegment *landed)
{
  GstCfSideInputPrivate *priv = gst_cf_side_lock (self);
  g_autoptr (GstEvent) event = NULL;

  if (priv->deferred_seek &&
      (!landed || priv->main.flushes != priv->deferred_flushes ||
          priv->main.flush_seqnum == gst_event_get_seqnum (priv->deferred_seek))) {
    event = g_steal_pointer (&priv->deferred_seek);
    priv->seeks_under_way++;
  }
  g_mutex_unlock (&priv->lock);
  if (!event)
    return;

  Seek seek = parse_seek (event);
  if (landed)
    aim_at_segment (&seek, landed);
  seek_side (self, seek);
  end_seek (self);
}

void
gst_cf_side_send_deferred_seek (GstBaseTransform *self)
{
  send_deferred (self, &self->segment);
}

/* A file's duration may be unknown, or be that of its longer sound. */
void
gst_cf_side_seek_last_frame (GstBaseTransform *self)
{
  GstCfSideInputPrivate *priv = gst_cf_side_lock (self);
  gboolean was_past_end = priv->may_seek_last_frame && priv->pairing.side_has_ended &&
      gst_cf_pairing_side_is_missing (&priv->pairing) && priv->is_linked;
  g_autoptr (GstPad) pad = was_past_end ? gst_object_ref (priv->pad) : NULL;
  Seek seek = { self->segment.rate, .flags = GST_SEEK_FLAG_FLUSH };

  priv->may_seek_last_frame = FALSE;
  g_mutex_unlock (&priv->lock);
  if (!pad)
    return;
  seek.seqnum = gst_util_seqnum_next ();
  aim_at_segment (&seek, &self->segment);
  allow_for_offset (&seek, pad);
  snap_to_key_frame_before (&seek);
  if (push_seek (pad, &seek))
    return;

  gst_cf_side_lock (self);
  priv->pairing.side_has_ended = TRUE;
  gst_cf_side_unlock (priv);
}

/* The main branch starts again first, and must not take frames from before the seek. */
static gboolean
seek_with_flush (
    GstBaseTransform *self, GstEvent *event, gboolean (*seek_main) (GstBaseTransform *, GstEvent *))
{
  GstCfSideInputPrivate *priv = gst_cf_side_lock (self);
  guint main_flushes = priv->main.flushes, side_flushes = priv->side.flushes;
  Seek seek = parse_seek (event);

  priv->seeks_under_way++;
  gst_cf_side_unlock (priv);
  if (!seek_main (self, gst_event_ref (event))) {
    end_seek (self);
    return FALSE;
  }

  gst_cf_side_lock (self);
  priv->were_flushed_together =
      priv->side.flushes != side_flushes && priv->side.flush_seqnum == priv->main.flush_seqnum;

  gboolean is_shared = gst_cf_side_shares_source (priv);
  /* Another sink may have passed it to the side stream's source already. */
  gboolean needs_seek = !is_shared && priv->side.flush_seqnum != seek.seqnum;
  gboolean is_exact = starts_at_a_time (&seek) && !(seek.flags & SNAP_FLAGS);

  priv->loops_asked = 0;
  priv->may_seek_last_frame = FALSE;
  priv->pairing.side_follows = !needs_seek;
  priv->pairing.is_aligned = !needs_seek && !is_shared;
  gst_event_replace (&priv->deferred_seek, needs_seek && !is_exact ? event : NULL);
  priv->deferred_flushes = main_flushes;
  gst_cf_side_unlock (priv);
  if (needs_seek && is_exact)
    seek_side (self, seek);
  end_seek (self);
  return TRUE;
}

/* Either branch may begin the new loop before the seek returns. */
static gboolean
seek_next_loop (
    GstBaseTransform *self, GstEvent *event, gboolean (*seek_main) (GstBaseTransform *, GstEvent *))
{
  send_deferred (self, NULL);

  GstCfSideInputPrivate *priv = gst_cf_side_lock (self);
  GstCfPairing *pairing = &priv->pairing;
  gboolean is_shared = gst_cf_side_shares_source (priv);

  /* Streams that no seek has moved yet are in step. */
  if (priv->main.flushes == 0 && priv->loops_asked == 0) {
    pairing->side_follows = TRUE;
    pairing->is_aligned = !is_shared;
  }
  priv->loops_asked++;
  priv->loop_seqnum = gst_event_get_seqnum (event);
  gst_cf_side_unlock (priv);

  if (!seek_main (self, gst_event_ref (event))) {
    gst_cf_side_lock (self);
    priv->loops_asked -= priv->loops_asked > 0;
    gst_cf_side_unlock (priv);
    return FALSE;
  }
  if (!is_shared)
    seek_side (self, parse_seek (event));
  return TRUE;
}

gboolean
gst_cf_side_seek_both (GstBaseTransform *self, GstEvent *seek,
    gboolean (*seek_main) (GstBaseTransform *self, GstEvent *seek))
{
  g_autoptr (GstEvent) event = seek;
  GstSeekFlags flags = parse_seek (event).flags;

  /* That changes the pace of the sinks, and no running time here. */
  if (flags & GST_SEEK_FLAG_INSTANT_RATE_CHANGE)
    return seek_main (self, g_steal_pointer (&event));
  if (flags & GST_SEEK_FLAG_FLUSH)
    return seek_with_flush (self, event, seek_main);
  return seek_next_loop (self, event, seek_main);
}
