#include "sideinput/gstcftimeline.h"

#define IS_KNOWN GST_CLOCK_TIME_IS_VALID
/* Matroska and FLV count in milliseconds. */
#define ROUNDING GST_MSECOND

void
gst_cf_timeline_reset (GstCfTimeline *timeline)
{
  *timeline = (GstCfTimeline){ .fps_n = timeline->fps_n, .fps_d = timeline->fps_d };
  gst_segment_init (&timeline->segment, GST_FORMAT_TIME);
}

static GstClockTimeDiff
running_time (const GstSegment *segment, GstClockTime position)
{
  guint64 time = 0;
  int sign = gst_segment_to_running_time_full (segment, GST_FORMAT_TIME, position, &time);

  return sign * (GstClockTimeDiff) time;
}

void
gst_cf_timeline_set_segment (GstCfTimeline *timeline, const GstSegment *segment, guint loop)
{
  if (segment->format == GST_FORMAT_TIME)
    timeline->segment = *segment;
  else
    gst_segment_init (&timeline->segment, GST_FORMAT_TIME);
  segment = &timeline->segment;
  /* A segment that is played in reverse may leave its end to the duration. */
  if (segment->rate < 0 && !IS_KNOWN (segment->stop) && IS_KNOWN (segment->duration))
    timeline->segment.stop = segment->start + segment->duration;

  timeline->loop_has_frames &= loop == timeline->loop;
  if (!timeline->has_segment || (loop > 0 && !timeline->loop_has_frames)) {
    GstClockTime first =
        segment->rate < 0 && IS_KNOWN (segment->stop) ? segment->stop : segment->start;

    timeline->origin = (GstCfOrigin){ running_time (segment, first),
      (GstClockTimeDiff) gst_segment_to_stream_time (segment, GST_FORMAT_TIME, first) };
  }
  if (!timeline->has_segment)
    timeline->first_running_time = timeline->origin.running_time;
  timeline->has_segment = TRUE;
  timeline->is_done = FALSE;
  timeline->loop = loop;
  timeline->next_timestamp = segment->start;
}

GstClockTime
gst_cf_timeline_period (const GstCfTimeline *timeline)
{
  return timeline->fps_n > 0
      ? gst_util_uint64_scale_int (GST_SECOND, timeline->fps_d, timeline->fps_n)
      : GST_CLOCK_TIME_NONE;
}

gboolean
gst_cf_timeline_has_timestamps (const GstCfTimeline *timeline)
{
  return timeline->n_timestamps > 1;
}

/* Moves @position to the nearest whole frame of stream time, if rounding explains the way. */
static gboolean
snap_to_grid (const GstCfTimeline *timeline, GstClockTime *position, GstClockTimeDiff slack)
{
  const GstSegment *segment = &timeline->segment;
  guint64 per_frames = GST_SECOND * timeline->fps_d, time;

  if (timeline->fps_n <= 0 || segment->applied_rate != 1 ||
      gst_segment_to_stream_time_full (segment, GST_FORMAT_TIME, *position, &time) <= 0)
    return FALSE;

  guint64 frame = gst_util_uint64_scale_round (time, timeline->fps_n, per_frames);
  GstClockTimeDiff way =
      GST_CLOCK_DIFF (time, gst_util_uint64_scale (frame, per_frames, timeline->fps_n));
  if (ABS (way) >= slack || -way > (GstClockTimeDiff) *position)
    return FALSE;
  *position += way;
  return TRUE;
}

GstCfSpan
gst_cf_timeline_place (const GstCfTimeline *timeline, GstClockTime timestamp, GstClockTime duration)
{
  const GstSegment *segment = &timeline->segment;
  GstClockTime period = gst_cf_timeline_period (timeline), start = timestamp;
  GstClockTime told_duration = duration;
  GstCfSpan span = { .is_reversed = segment->rate < 0 };

  if (!IS_KNOWN (timestamp)) {
    if (!IS_KNOWN (duration))
      duration = period;
    if (!IS_KNOWN (duration) && !gst_cf_timeline_has_timestamps (timeline))
      return span;
    timestamp = start = timeline->next_timestamp;
  }

  /* The first frame's duration may have been clipped, and then says nothing of its stream. */
  GstClockTime length = IS_KNOWN (period) || timestamp <= segment->start ? period : duration;
  GstClockTimeDiff slack = (GstClockTimeDiff) MIN (ROUNDING - !IS_KNOWN (period), length / 4);
  gboolean is_on_grid = snap_to_grid (timeline, &start, slack);
  /* Off the grid, the frame rate is no promise of when the next frame comes. */
  if (IS_KNOWN (duration) ? IS_KNOWN (period) && ABS (GST_CLOCK_DIFF (period, duration)) <= slack
                          : is_on_grid)
    duration = period;

  GstClockTime end = start + (IS_KNOWN (duration) ? duration : 0);
  snap_to_grid (timeline, &end, is_on_grid ? slack : 0);

  /* A sink judges by the times as they stand. */
  if (!IS_KNOWN (told_duration))
    told_duration = period;
  if (timestamp >= segment->stop && timestamp > segment->start)
    span.place = GST_CF_SPAN_AFTER_SEGMENT;
  else if (timestamp < segment->start && told_duration <= segment->start - timestamp)
    span.place = GST_CF_SPAN_BEFORE_SEGMENT;
  else
    span.place = GST_CF_SPAN_IN_SEGMENT;
  span.is_mostly_clipped =
      timestamp < segment->start + IS_KNOWN (duration) && end <= segment->start + slack;
  span.straddles_start =
      span.is_mostly_clipped && span.place == GST_CF_SPAN_IN_SEGMENT && IS_KNOWN (told_duration);
  /* A frame that was clipped to the segment is not where the grid would put it. */
  if (start < segment->start || (timestamp == segment->start && start != timestamp)) {
    start = segment->start;
    is_on_grid = FALSE;
  }

  span.start = running_time (segment, CLAMP (start, segment->start, segment->stop));
  span.end = running_time (segment, CLAMP (MAX (end, start), segment->start, segment->stop));
  span.slack = (GstClockTimeDiff) ((double) slack / ABS (segment->rate));
  span.period = is_on_grid ? (GstClockTimeDiff) ((double) period / ABS (segment->rate)) : 0;
  return span;
}

void
gst_cf_timeline_step (GstCfTimeline *timeline, GstClockTime timestamp, GstClockTime duration)
{
  timeline->loop_has_frames = TRUE;
  if (!IS_KNOWN (duration))
    duration = gst_cf_timeline_period (timeline);
  if (IS_KNOWN (timestamp)) {
    timeline->next_timestamp = timestamp;
    timeline->n_timestamps = MIN (timeline->n_timestamps + 1, 2);
  }
  if (IS_KNOWN (duration))
    timeline->next_timestamp += duration;
}
