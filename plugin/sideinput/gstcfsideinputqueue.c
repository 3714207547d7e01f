#include "sideinput/gstcfsideinputqueue.h"

#include <string.h>

#define IS_KNOWN GST_CLOCK_TIME_IS_VALID

GstClockTime
gst_cf_frame_period (const GstVideoInfo *info)
{
  return info->fps_n > 0 ? gst_util_uint64_scale_int (GST_SECOND, info->fps_d, info->fps_n)
                         : GST_CLOCK_TIME_NONE;
}

static void
remove_waiting (GstCfSideQueue *queue, guint index)
{
  queue->length--;
  memmove (&queue->waiting[index], &queue->waiting[index + 1],
      (queue->length - index) * sizeof (GstCfSideEntry));
}

static void
drop_waiting (GstCfSideQueue *queue, guint index)
{
  gst_clear_buffer (&queue->waiting[index].frame.buffer);
  remove_waiting (queue, index);
}

static void
drop_current (GstCfSideQueue *queue)
{
  gst_clear_buffer (&queue->current.frame.buffer);
  queue->current = (GstCfSideEntry){ 0 };
}

/* Memory that we hold cannot have been written, so sharing it means showing the same. */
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
  return TRUE;
}

static void
promote_next (GstCfSideQueue *queue)
{
  GstCfSideEntry next = queue->waiting[0];

  if (!is_same_picture (&queue->current.frame, &next.frame))
    queue->serial++;
  next.frame.serial = queue->serial;
  drop_current (queue);
  queue->current = next;
  remove_waiting (queue, 0);
}

/* The main frame's time, nudged into the frame so that rounded timestamps do not pair it with the
 * neighbour of @entry. Containers round to the millisecond, which matters at equal rates. */
static GstClockTime
position_for (const GstCfSideQueue *queue, const GstCfSideEntry *entry)
{
  GstClockTime time = queue->main_time + queue->lead, slack = GST_USECOND;
  GstClockTime period = gst_cf_frame_period (&entry->frame.info);

  if (IS_KNOWN (period) && period == queue->main_period)
    slack = MIN (GST_MSECOND, period / 4);
  /* In reverse, a timestamp is at the end of its frame's running time. */
  return queue->main_is_reversed ? time - MIN (time, slack) : time + slack;
}

static void
promote_due (GstCfSideQueue *queue)
{
  while (IS_KNOWN (queue->main_time) && queue->length > 0 &&
      queue->waiting[0].start <= position_for (queue, &queue->waiting[0]))
    promote_next (queue);
}

void
gst_cf_side_queue_start_stream (GstCfSideQueue *queue)
{
  queue->has_ended = FALSE;
  queue->pictures = 0;
}

void
gst_cf_side_queue_cut_short (GstCfSideQueue *queue)
{
  queue->has_ended = TRUE;
  queue->pictures = 2;
}

void
gst_cf_side_queue_flush (GstCfSideQueue *queue)
{
  gboolean is_still = queue->pictures == 1 && (queue->has_ended || queue->current.is_lasting);

  while (queue->length > 0) {
    if (queue->pictures == 1)
      promote_next (queue);
    else
      drop_waiting (queue, 0);
  }
  /* After a seek a picture file sends nothing new, so there is nothing to wait for. */
  queue->current.is_lasting = is_still;
  queue->current.is_left_over = TRUE;
  queue->current.start = queue->current.end = 0;
  queue->has_ended = FALSE;
  queue->lead = queue->last_start = queue->last_end = 0;
}

void
gst_cf_side_queue_forget (GstCfSideQueue *queue)
{
  gst_cf_side_queue_flush (queue);
  gst_cf_side_queue_start_stream (queue);
  drop_current (queue);
  queue->reached = 0;
}

/* Returns FALSE if all of @entry lies outside @segment. */
static gboolean
find_running_time (
    GstCfSideEntry *entry, const GstSegment *segment, GstClockTime timestamp, GstClockTime duration)
{
  GstClockTime from, to = IS_KNOWN (duration) ? timestamp + duration : GST_CLOCK_TIME_NONE;

  if (!gst_segment_clip (segment, GST_FORMAT_TIME, timestamp, to, &from, &to))
    return FALSE;
  from = gst_segment_to_running_time (segment, GST_FORMAT_TIME, from);
  to = IS_KNOWN (duration) ? gst_segment_to_running_time (segment, GST_FORMAT_TIME, to)
                           : GST_CLOCK_TIME_NONE;
  /* A negative pad offset can leave either without a running time. */
  if (!IS_KNOWN (duration)) {
    entry->start = IS_KNOWN (from) ? from : 0;
    entry->end = GST_CLOCK_TIME_NONE;
    return TRUE;
  }
  entry->start = segment->rate > 0 ? from : to;
  entry->end = segment->rate > 0 ? to : from;
  if (!IS_KNOWN (entry->start))
    entry->start = 0;
  return IS_KNOWN (entry->end);
}

/* A live main frame does not wait, so a faster side stream must be let run up to it. */
static gboolean
make_room (GstCfSideQueue *queue, const GstCfSideEntry *entry)
{
  if (queue->length < GST_CF_SIDE_QUEUE_LENGTH)
    return TRUE;
  if (!queue->main_is_live || !IS_KNOWN (queue->main_time) ||
      entry->start > position_for (queue, entry) + queue->main_step)
    return FALSE;
  drop_waiting (queue, queue->length - 1);
  return TRUE;
}

gboolean
gst_cf_side_queue_push (GstCfSideQueue *queue, GstBuffer *buffer, const GstVideoInfo *info,
    const GstSegment *segment, GstClockTime timestamp, GstClockTime duration)
{
  GstCfSideEntry entry = { { buffer, *info } };

  if (!IS_KNOWN (duration) && buffer)
    duration = gst_cf_frame_period (info);

  if (!IS_KNOWN (timestamp)) {
    entry.start = queue->last_end;
    entry.end = IS_KNOWN (duration) ? entry.start + duration : GST_CLOCK_TIME_NONE;
    entry.is_lasting = !IS_KNOWN (duration);
  } else if (!find_running_time (&entry, segment, timestamp, duration)) {
    gst_clear_buffer (&buffer);
    return TRUE;
  }
  if (!make_room (queue, &entry))
    return FALSE;

  /* A live source starts again from zero after a seek, even one that it refused. */
  if (entry.start < queue->last_start)
    queue->lead = 0;
  /* A picture file sends its frame again after a seek to the start. */
  if (queue->pictures != 1 || !queue->current.is_left_over || queue->length > 0 ||
      timestamp != queue->last_timestamp)
    queue->pictures = MIN (queue->pictures + 1, 2);
  /* A video that is joined at its last frame is no still. */
  if (info->fps_n > 0 && IS_KNOWN (timestamp) && timestamp > 0)
    queue->pictures = 2;
  if (queue->current.is_left_over && !queue->current.is_lasting && !queue->main_is_live)
    drop_current (queue);

  queue->last_timestamp = timestamp;
  queue->last_start = entry.start;
  queue->last_end = IS_KNOWN (entry.end) ? entry.end : entry.start;
  queue->has_ended = FALSE;
  queue->waiting[queue->length++] = entry;
  promote_due (queue);
  return TRUE;
}

void
gst_cf_side_queue_play_on (GstCfSideQueue *queue)
{
  queue->lead = queue->reached;
  promote_due (queue);
}

void
gst_cf_side_queue_advance (GstCfSideQueue *queue, const GstSegment *segment, GstClockTime timestamp)
{
  GstClockTime before = queue->main_time;

  queue->main_is_reversed = segment->rate < 0;
  queue->main_time = GST_CLOCK_TIME_NONE;
  if (segment->format != GST_FORMAT_TIME || !IS_KNOWN (timestamp))
    return;
  /* A frame that straddles the start of its segment has no running time of its own. */
  queue->main_time = gst_segment_to_running_time (
      segment, GST_FORMAT_TIME, CLAMP (timestamp, segment->start, segment->stop));
  if (!IS_KNOWN (queue->main_time))
    queue->main_time = 0;
  if (IS_KNOWN (queue->main_period))
    queue->main_step = queue->main_period;
  else
    queue->main_step = before < queue->main_time ? queue->main_time - before : 0;
  promote_due (queue);
}

void
gst_cf_side_queue_flush_main (GstCfSideQueue *queue)
{
  if (IS_KNOWN (queue->main_time))
    queue->reached = queue->main_time + queue->lead;
  queue->main_time = GST_CLOCK_TIME_NONE;
}

static gboolean
current_covers_main (const GstCfSideQueue *queue)
{
  const GstCfSideEntry *current = &queue->current;

  if (!IS_KNOWN (queue->main_time))
    return FALSE;
  if (!IS_KNOWN (current->end))
    return current->start >= queue->main_time + queue->lead;
  return current->end > position_for (queue, current);
}

gboolean
gst_cf_side_queue_is_settled (const GstCfSideQueue *queue, gboolean will_resume)
{
  gboolean is_over = queue->has_ended && !(will_resume && queue->pictures > 1);

  return queue->length > 0 || is_over || queue->current.is_lasting || current_covers_main (queue);
}

const GstCfSideFrame *
gst_cf_side_queue_pick (GstCfSideQueue *queue, GstCfEosAction eos_action)
{
  gboolean is_over;

  /* Main frames without timestamps take one side frame each. */
  if (!IS_KNOWN (queue->main_time) && queue->length > 0) {
    promote_next (queue);
    is_over = FALSE;
  } else {
    is_over = queue->current.is_left_over ||
        (queue->has_ended && queue->length == 0 && !current_covers_main (queue));
  }
  if (!queue->current.frame.buffer || (is_over && eos_action == GST_CF_EOS_CLEAR))
    return NULL;
  return &queue->current.frame;
}
