#include "sideinput/gstcfpairing.h"

#include <string.h>

#define IS_KNOWN GST_CLOCK_TIME_IS_VALID
/* Exact times still differ by what their arithmetic dropped. */
#define EXACT_SLACK (3 * GST_NSECOND)

#define NO_TIME GST_CLOCK_STIME_NONE /* before every other */

/* Comparing times */

static GstClockTimeDiff
main_time (const GstCfPairing *pairing)
{
  return pairing->main_span.start + pairing->lead;
}

/* Times this near count as equal. On the grids of two frame rates there is no rounding left, and
 * frames may truly be that near. */
static GstClockTimeDiff
slack_for (const GstCfPairing *pairing, const GstCfSpan *side)
{
  const GstCfSpan *main = &pairing->main_span;
  GstClockTimeDiff rounding = MIN (main->slack, side->slack);
  gboolean are_exact = main->period && side->period && main->period != side->period;

  /* The slack grows in slow playback, and so does a nanosecond that a timestamp dropped. */
  return MAX (are_exact ? rounding / 10000 : rounding, EXACT_SLACK);
}

/* Whether the main stream will never come to the time of @entry. */
static gboolean
is_passed (const GstCfPairing *pairing, const GstCfSideEntry *entry)
{
  return pairing->main_has_ended ||
      (pairing->side_follows && entry->loop < pairing->main.loop + pairing->main.is_done);
}

static gboolean
pairs_by_number (const GstCfPairing *pairing, const GstCfSideEntry *entry)
{
  return pairing->main_span.place == GST_CF_SPAN_UNTIMED ||
      (entry->span.place == GST_CF_SPAN_UNTIMED && !entry->is_lasting);
}

static gboolean
current_covers_main (const GstCfPairing *pairing)
{
  const GstCfSideEntry *current = &pairing->current;
  const GstCfSpan *span = &current->span;
  GstClockTimeDiff time = main_time (pairing), slack = slack_for (pairing, span);

  if (pairing->current_is_left_over || is_passed (pairing, current))
    return FALSE;
  if (pairs_by_number (pairing, current))
    return pairing->current_number >= pairing->main_number;
  if (span->is_reversed)
    return span->start >= time - slack;
  /* Waiting for the next frame instead would block a shared tee at a change of caps. */
  if (span->straddles_start && pairing->main_span.straddles_start)
    return TRUE;
  if (span->place != GST_CF_SPAN_IN_SEGMENT || span->is_mostly_clipped)
    return FALSE;
  return span->start >= time - slack || (span->end > time + slack && !pairing->current_is_consumed);
}

/* A frame that covers the main frame keeps it, even if the next begins sooner than it ends:
 * whether that one has arrived is a race. Only a live stream takes the newest. */
static gboolean
is_due (const GstCfPairing *pairing, const GstCfSideEntry *next)
{
  if (is_passed (pairing, next))
    return TRUE;
  if (!pairing->has_main_frame)
    return FALSE;
  if (pairs_by_number (pairing, next))
    return pairing->current_number < pairing->main_number && !current_covers_main (pairing);
  if (next->is_lasting)
    return TRUE;
  if (next->span.is_reversed)
    return !current_covers_main (pairing);
  return next->span.start <= main_time (pairing) + slack_for (pairing, &next->span) &&
      (pairing->main_is_live || !current_covers_main (pairing));
}

/* The queue */

static gboolean
has_same_crop (GstBuffer *a, GstBuffer *b)
{
  const GstVideoCropMeta *p = gst_buffer_get_video_crop_meta (a);
  const GstVideoCropMeta *q = gst_buffer_get_video_crop_meta (b);

  return p && q ? p->x == q->x && p->y == q->y && p->width == q->width && p->height == q->height
                : p == q;
}

static gboolean
has_same_layout (GstBuffer *a, GstBuffer *b)
{
  const GstVideoMeta *p = gst_buffer_get_video_meta (a), *q = gst_buffer_get_video_meta (b);

  return p && q ? memcmp (p->offset, q->offset, p->n_planes * sizeof *p->offset) == 0 &&
          memcmp (p->stride, q->stride, p->n_planes * sizeof *p->stride) == 0
                : p == q;
}

/* Memory that we hold cannot have been written, so the same part of it shows the same. */
static gboolean
is_same_picture (const GstCfSideFrame *a, const GstCfSideFrame *b)
{
  if (!a->buffer || !b->buffer || !gst_video_info_is_equal (&a->info, &b->info) ||
      gst_buffer_n_memory (a->buffer) != gst_buffer_n_memory (b->buffer))
    return FALSE;
  for (guint i = 0; i < gst_buffer_n_memory (a->buffer); i++) {
    if (gst_buffer_peek_memory (a->buffer, i) != gst_buffer_peek_memory (b->buffer, i))
      return FALSE;
  }
  return has_same_crop (a->buffer, b->buffer) && has_same_layout (a->buffer, b->buffer);
}

static void
set_current (GstCfPairing *pairing, GstCfSideEntry entry)
{
  if (!is_same_picture (&pairing->current.frame, &entry.frame))
    pairing->serial++;
  entry.frame.serial = pairing->serial;
  gst_clear_buffer (&pairing->current.frame.buffer);
  pairing->current = entry;
  pairing->current_is_left_over = pairing->current_is_consumed = FALSE;
}

static void
promote_next (GstCfPairing *pairing)
{
  set_current (pairing, pairing->waiting[0]);
  pairing->n_waiting--;
  memmove (pairing->waiting, pairing->waiting + 1, pairing->n_waiting * sizeof (GstCfSideEntry));
}

static void
drop_newest (GstCfPairing *pairing)
{
  gst_clear_buffer (&pairing->waiting[--pairing->n_waiting].frame.buffer);
}

void
gst_cf_pairing_update (GstCfPairing *pairing)
{
  while (pairing->n_waiting > 0 && is_due (pairing, &pairing->waiting[0])) {
    promote_next (pairing);
    if (is_passed (pairing, &pairing->current) ||
        (pairing->current.span.is_mostly_clipped && pairs_by_number (pairing, &pairing->current)))
      continue;
    pairing->current_number = pairs_by_number (pairing, &pairing->current)
        ? pairing->current_number + 1
        : pairing->main_number;
  }
}

static gboolean
make_room (GstCfPairing *pairing, const GstCfSpan *span)
{
  const GstCfSpan *newest =
      pairing->n_waiting > 0 ? &pairing->waiting[pairing->n_waiting - 1].span : NULL;

  /* A parser may send any number of frames from before a seek's place. Only the last can show. */
  if (newest && newest->is_mostly_clipped && !newest->straddles_start &&
      span->place != GST_CF_SPAN_UNTIMED && newest->start == span->start)
    drop_newest (pairing);
  if (pairing->n_waiting < GST_CF_PAIRING_QUEUE_LENGTH)
    return TRUE;
  /* A live main frame hardly waits, so a faster side stream must be let run up to the next one. */
  if (!pairing->main_is_live || !pairing->has_main_frame || span->place == GST_CF_SPAN_UNTIMED ||
      pairing->main_span.place == GST_CF_SPAN_UNTIMED ||
      span->start > main_time (pairing) + pairing->main_step + slack_for (pairing, span))
    return FALSE;
  drop_newest (pairing);
  return TRUE;
}

/* The side stream */

void
gst_cf_pairing_init (GstCfPairing *pairing)
{
  *pairing = (GstCfPairing){ 0 };
  gst_cf_timeline_reset (&pairing->main);
  gst_cf_pairing_forget_side (pairing);
}

void
gst_cf_pairing_start_side (GstCfPairing *pairing)
{
  pairing->side_has_ended = FALSE;
  pairing->side_kind = GST_CF_SIDE_EMPTY;
}

/* Each branch lands where it can after a seek, and adds its own loops up to its own running time.
 * This undoes both, and keeps the offsets of their pads. */
static GstClockTimeDiff
alignment (const GstCfPairing *pairing)
{
  const GstCfTimeline *main = &pairing->main, *side = &pairing->side;
  double rate = main->segment.rate * main->segment.applied_rate;

  if (!pairing->is_aligned)
    return 0;
  return (main->origin.running_time - main->first_running_time) -
      (side->origin.running_time - side->first_running_time) +
      (GstClockTimeDiff) ((double) (side->origin.stream_time - main->origin.stream_time) / rate);
}

static gboolean
side_is_a_loop_ahead (const GstCfPairing *pairing)
{
  return pairing->side_follows && !pairing->main_has_ended &&
      (!pairing->main.has_segment || pairing->side.loop > pairing->main.loop);
}

static void
learn_side_kind (GstCfPairing *pairing, GstClockTime timestamp)
{
  /* A picture file sends its frame again after a seek. */
  gboolean is_repeat = timestamp == pairing->first_timestamp && pairing->n_waiting == 0 &&
      pairing->current_is_left_over;
  /* A video that is joined at its last frame, or whose segment holds only its first, is no still.
   */
  gboolean is_in_video = pairing->side.fps_n > 0 && IS_KNOWN (timestamp) &&
      (timestamp > 0 || IS_KNOWN (pairing->side.segment.stop));

  if (pairing->side_kind == GST_CF_SIDE_EMPTY && !is_in_video) {
    pairing->side_kind = GST_CF_SIDE_ONE_PICTURE;
    pairing->first_timestamp = timestamp;
  } else if (is_in_video || !is_repeat) {
    pairing->side_kind = GST_CF_SIDE_VIDEO;
  }
}

gboolean
gst_cf_pairing_push_side (GstCfPairing *pairing, GstBuffer *buffer, const GstVideoInfo *info,
    GstClockTime timestamp, GstClockTime duration)
{
  GstCfSideEntry entry = { { buffer, *info },
    gst_cf_timeline_place (&pairing->side, timestamp, duration), pairing->side.loop };
  GstCfSpan *span = &entry.span;

  span->start += alignment (pairing);
  span->end += alignment (pairing);

  /* In reverse, the first frame from before the segment is the last that can show. */
  gboolean is_unwanted = span->place == GST_CF_SPAN_AFTER_SEGMENT ||
      (span->is_reversed && span->start == pairing->last_start);

  if (side_is_a_loop_ahead (pairing) || (!is_unwanted && !make_room (pairing, span)))
    return FALSE;
  gst_cf_timeline_step (&pairing->side, timestamp, duration);
  if (is_unwanted) {
    pairing->side_horizon = span->is_reversed ? NO_TIME : span->start;
    pairing->horizon_loop = entry.loop;
    gst_clear_buffer (&buffer);
    return TRUE;
  }

  learn_side_kind (pairing, timestamp);
  /* No source's stream begins without a timestamp: a program sets these pictures by hand. */
  entry.is_lasting = span->place == GST_CF_SPAN_UNTIMED && !IS_KNOWN (pairing->first_timestamp);
  /* A live source starts again from zero after a seek, even one that it refused. */
  if (span->start < pairing->last_start)
    pairing->lead = 0;
  if (pairing->current_is_left_over && !pairing->current.is_lasting && !pairing->main_is_live)
    gst_clear_buffer (&pairing->current.frame.buffer);

  pairing->last_start = span->start;
  pairing->side_horizon = NO_TIME;
  pairing->side_has_ended = FALSE;
  pairing->waiting[pairing->n_waiting++] = entry;
  gst_cf_pairing_update (pairing);
  return TRUE;
}

void
gst_cf_pairing_flush_side (GstCfPairing *pairing)
{
  gboolean is_one_picture = pairing->side_kind == GST_CF_SIDE_ONE_PICTURE;

  if (is_one_picture && pairing->n_waiting > 0)
    promote_next (pairing);
  while (pairing->n_waiting > 0)
    drop_newest (pairing);
  /* After a seek a picture file may send nothing new, so there is nothing to wait for. */
  pairing->current.is_lasting =
      is_one_picture && (pairing->side_has_ended || pairing->current.is_lasting);
  pairing->current_is_left_over = TRUE;
  pairing->current_number = pairing->picked_number;
  pairing->side_has_ended = FALSE;
  pairing->lead = 0;
  pairing->side_horizon = pairing->last_start = NO_TIME;
  gst_cf_timeline_reset (&pairing->side);
}

void
gst_cf_pairing_forget_side (GstCfPairing *pairing)
{
  gst_cf_pairing_start_side (pairing);
  gst_cf_pairing_flush_side (pairing);
  gst_clear_buffer (&pairing->current.frame.buffer);
  pairing->side_follows = pairing->is_aligned = FALSE;
  pairing->reached = 0;
}

void
gst_cf_pairing_play_on (GstCfPairing *pairing)
{
  pairing->lead = MAX (pairing->reached, pairing->current.span.start);
  gst_cf_pairing_update (pairing);
}

gboolean
gst_cf_pairing_side_is_missing (const GstCfPairing *pairing)
{
  return pairing->current_is_left_over && !pairing->current.is_lasting && pairing->n_waiting == 0;
}

/* The main stream */

static void
move_main (GstCfPairing *pairing, GstCfSpan span)
{
  GstClockTime period = gst_cf_timeline_period (&pairing->main);

  if (IS_KNOWN (period))
    pairing->main_step = (GstClockTimeDiff) period;
  else
    pairing->main_step = pairing->has_main_frame ? span.start - pairing->main_span.start : 0;
  pairing->main_span = span;
  pairing->has_main_frame = TRUE;
  gst_cf_pairing_update (pairing);
}

void
gst_cf_pairing_advance (GstCfPairing *pairing, GstClockTime timestamp, GstClockTime duration)
{
  GstCfSpan span = { GST_CF_SPAN_UNTIMED };

  if (IS_KNOWN (timestamp) || gst_cf_timeline_has_timestamps (&pairing->main))
    span = gst_cf_timeline_place (&pairing->main, timestamp, duration);
  gst_cf_timeline_step (&pairing->main, timestamp, duration);

  gboolean is_early =
      span.place == (span.is_reversed ? GST_CF_SPAN_AFTER_SEGMENT : GST_CF_SPAN_BEFORE_SEGMENT);
  if (is_early) {
    pairing->has_main_frame = FALSE;
    pairing->main_span = span;
  } else {
    pairing->main_number++;
    move_main (pairing, span);
  }
}

void
gst_cf_pairing_skip_gap (GstCfPairing *pairing, GstClockTime timestamp, GstClockTime duration)
{
  GstCfSpan span = gst_cf_timeline_place (&pairing->main, timestamp, duration);

  /* Up to the gap's last moment. */
  span.start = MAX (span.start, span.end - 2 * span.slack - EXACT_SLACK);
  span.period = 0;
  if (span.place == GST_CF_SPAN_IN_SEGMENT)
    move_main (pairing, span);
}

void
gst_cf_pairing_flush_main (GstCfPairing *pairing)
{
  if (pairing->has_main_frame)
    pairing->reached = main_time (pairing);
  pairing->has_main_frame = pairing->main_has_ended = FALSE;
  pairing->main_number = MAX (pairing->picked_number, pairing->current_number);
  pairing->picked_number = pairing->current_number = pairing->main_number;
  gst_cf_timeline_reset (&pairing->main);
}

/* Sinks and encoders drop such a frame. Waiting for its partner could block a shared tee. */
static gboolean
main_is_clipped (const GstCfPairing *pairing)
{
  return pairing->main_span.place == GST_CF_SPAN_BEFORE_SEGMENT ||
      pairing->main_span.place == GST_CF_SPAN_AFTER_SEGMENT;
}

/* Whether the side stream has nothing more for the main stream's loop. */
static gboolean
side_is_over (const GstCfPairing *pairing)
{
  gboolean owes_loop = pairing->side_follows && pairing->side.loop < pairing->main.loop;

  return pairing->side_has_ended || side_is_a_loop_ahead (pairing) ||
      (pairing->side.is_done && !owes_loop);
}

/* How far the side stream got in one loop says nothing of the next. */
static GstClockTimeDiff
side_horizon (const GstCfPairing *pairing)
{
  return pairing->side_follows && pairing->horizon_loop < pairing->main.loop
      ? NO_TIME
      : pairing->side_horizon;
}

gboolean
gst_cf_pairing_is_settled (const GstCfPairing *pairing)
{
  const GstCfSideEntry *current = &pairing->current;

  if (main_is_clipped (pairing) || pairing->n_waiting > 0 || side_is_over (pairing) ||
      current_covers_main (pairing))
    return TRUE;
  if (pairs_by_number (pairing, current) && !pairing->current_is_left_over)
    return FALSE;
  return current->is_lasting ||
      side_horizon (pairing) > main_time (pairing) + slack_for (pairing, &current->span);
}

/* Two streams that a jittery clock stamped alike go on frame by frame, though a frame's duration
 * may reach past the start of the next. */
static gboolean
current_is_twin_of_main (const GstCfPairing *pairing)
{
  const GstCfSpan *main = &pairing->main_span, *side = &pairing->current.span;
  GstClockTimeDiff slack = slack_for (pairing, side);

  return ABS (side->start - main_time (pairing)) <= slack &&
      ABS ((side->end - side->start) - (main->end - main->start)) <= slack;
}

const GstCfSideFrame *
gst_cf_pairing_pick (GstCfPairing *pairing, GstCfEosAction eos_action)
{
  const GstCfSideEntry *current = &pairing->current;
  const GstCfSpan *span = &current->span;
  gboolean is_covered = current_covers_main (pairing);
  gboolean is_past_end = pairing->current_is_left_over ||
      (!is_covered && pairing->n_waiting == 0 &&
          (side_is_over (pairing) || side_horizon (pairing) != NO_TIME));

  if (main_is_clipped (pairing))
    return NULL;
  pairing->picked_number = pairing->main_number;
  if (!pairs_by_number (pairing, current) || (!current->frame.buffer && pairing->main_is_live))
    pairing->current_number = pairing->main_number;
  pairing->current_is_consumed |= current_is_twin_of_main (pairing);

  /* In reverse a stream's end comes first, and what follows its last frame precedes its start. */
  if (span->is_reversed && !pairing->current_is_left_over) {
    if (!is_covered)
      return NULL;
    is_past_end = span->end < span->start &&
        span->end <= pairing->side.origin.running_time + alignment (pairing) + span->slack &&
        main_time (pairing) <= span->end + slack_for (pairing, span);
  }
  if (!current->frame.buffer || (is_past_end && eos_action == GST_CF_EOS_CLEAR))
    return NULL;
  return &current->frame;
}
