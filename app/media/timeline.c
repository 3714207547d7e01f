#include "media/timeline.h"

#define LONGEST_STEP_BACK (AV_TIME_BASE / 2)
#define LONGEST_LIVE_LEAP (10 * AV_TIME_BASE)

/* In microseconds. */
typedef struct {
  gboolean has_begun;
  gint64 offset, next, arrival;
} Track;

struct Timeline {
  gboolean is_live, has_begun;
  gint64 latest_offset;
  GArray *tracks;
};

gint64
timeline_now (void)
{
  static gsize once;
  static gint64 origin;

  if (g_once_init_enter (&once)) {
    origin = g_get_monotonic_time ();
    g_once_init_leave (&once, 1);
  }
  return g_get_monotonic_time () - origin;
}

Timeline *
timeline_new (gboolean is_live)
{
  Timeline *timeline = g_new (Timeline, 1);

  *timeline = (Timeline){ is_live, .tracks = g_array_new (FALSE, TRUE, sizeof (Track)) };
  return timeline;
}

void
timeline_free (Timeline *timeline)
{
  g_array_unref (timeline->tracks);
  g_free (timeline);
}

/* A file keeps its gaps. A camera's may be as long as it was silent. */
static gboolean
follows (const Timeline *timeline, const Track *track, gint64 time, gint64 now)
{
  return time >= track->next - LONGEST_STEP_BACK &&
      (!timeline->is_live || time <= track->next + now - track->arrival + LONGEST_LIVE_LEAP);
}

void
timeline_place (Timeline *timeline, AVPacket *packet, AVRational time_base, gboolean is_sparse)
{
  gint64 now = timeline_now (), stamp = packet->dts != AV_NOPTS_VALUE ? packet->dts : packet->pts;

  if (stamp == AV_NOPTS_VALUE)
    return;
  if ((guint) packet->stream_index >= timeline->tracks->len)
    g_array_set_size (timeline->tracks, packet->stream_index + 1);

  Track *track = &g_array_index (timeline->tracks, Track, packet->stream_index);
  gint64 time = av_rescale_q (stamp, time_base, AV_TIME_BASE_Q);

  if (timeline->is_live && !timeline->has_begun)
    timeline->latest_offset = now - time;
  timeline->has_begun = TRUE;
  if (!track->has_begun || is_sparse) {
    gint64 placed = time + timeline->latest_offset;

    *track = (Track){ TRUE, timeline->latest_offset,
      timeline->is_live ? now - LONGEST_LIVE_LEAP : placed, now - LONGEST_LIVE_LEAP };
  }

  /* Tracks that jump together take the same step, and so stay in time with each other. */
  if (!follows (timeline, track, time + track->offset, now)) {
    if (!follows (timeline, track, time + timeline->latest_offset, now))
      timeline->latest_offset = (timeline->is_live ? MAX (now, track->next) : track->next) - time;
    track->offset = timeline->latest_offset;
  }
  track->next = time + track->offset + av_rescale_q (packet->duration, time_base, AV_TIME_BASE_Q);
  track->arrival = now;

  gint64 shift = av_rescale_q (track->offset, AV_TIME_BASE_Q, time_base);
  if (packet->pts != AV_NOPTS_VALUE)
    packet->pts += shift;
  if (packet->dts != AV_NOPTS_VALUE)
    packet->dts += shift;
}
