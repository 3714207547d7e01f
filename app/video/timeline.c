#include "video/timeline.h"

#define LONGEST_STEP_BACK (AV_TIME_BASE / 2)
/* A shorter gap is kept, as ffmpeg keeps it. */
#define LONGEST_GAP (10 * AV_TIME_BASE)

/* In microseconds. */
typedef struct {
  gboolean has_begun;
  gint64 offset, next;
} Track;

struct Timeline {
  gint64 latest_offset, end;
  GArray *tracks;
};

Timeline *
timeline_new (void)
{
  Timeline *timeline = g_new (Timeline, 1);

  *timeline = (Timeline){ 0, G_MININT64, g_array_new (FALSE, TRUE, sizeof (Track)) };
  return timeline;
}

void
timeline_free (Timeline *timeline)
{
  g_array_unref (timeline->tracks);
  g_free (timeline);
}

/* A track may pause for as long as another goes on. */
static gboolean
follows (const Timeline *timeline, const Track *track, gint64 time)
{
  return time >= track->next - LONGEST_STEP_BACK && time <= timeline->end + LONGEST_GAP;
}

gboolean
timeline_place (Timeline *timeline, AVPacket *packet, const AVStream *stream)
{
  enum AVMediaType type = stream->codecpar->codec_type;
  gboolean is_sparse = type != AVMEDIA_TYPE_VIDEO && type != AVMEDIA_TYPE_AUDIO;
  gint64 stamp = packet->dts != AV_NOPTS_VALUE ? packet->dts : packet->pts;

  if (stamp == AV_NOPTS_VALUE)
    return FALSE;
  if ((guint) stream->index >= timeline->tracks->len)
    g_array_set_size (timeline->tracks, stream->index + 1);

  Track *track = &g_array_index (timeline->tracks, Track, stream->index);
  gint64 time = av_rescale_q (stamp, stream->time_base, AV_TIME_BASE_Q);
  gboolean leaps =
      track->has_begun && !is_sparse && !follows (timeline, track, time + track->offset);

  /* Tracks that leap together take the same step, and so stay in time with each other. */
  if (leaps && !follows (timeline, track, time + timeline->latest_offset))
    timeline->latest_offset = track->next - time;
  if (leaps || is_sparse || !track->has_begun)
    track->offset = timeline->latest_offset;
  track->has_begun = TRUE;
  track->next =
      time + track->offset + av_rescale_q (packet->duration, stream->time_base, AV_TIME_BASE_Q);
  if (!is_sparse)
    timeline->end = MAX (timeline->end, track->next);

  gint64 shift = av_rescale_q (track->offset, AV_TIME_BASE_Q, stream->time_base);

  if (packet->pts != AV_NOPTS_VALUE)
    packet->pts += shift;
  if (packet->dts != AV_NOPTS_VALUE)
    packet->dts += shift;
  return leaps;
}
