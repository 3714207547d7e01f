#include "cameras/clock.h"

#include <math.h>

#define MS G_TIME_SPAN_MILLISECOND
#define USUAL_PERIOD (40 * MS)
#define LEAST_PERIOD MS

#define MOST_JITTER (500 * MS)
/* A backlog has ended when no frame has come in a burst for so long. */
#define BURST_PAUSE (250 * MS)
#define LONGEST_HOLD (2000 * MS)

/* Audio may wait to fill a packet, and in a container to be interleaved. */
#define LONGEST_AUDIO_WAIT (1000 * MS)
#define LONGEST_INTERLEAVE (2000 * MS)
#define AUDIO_WINDOW (1000 * MS)
#define AUDIO_MARGIN (200 * MS)
/* Less than this is not worth a click. */
#define LIP_SYNC (100 * MS)

/* B-frames come after a later frame. */
#define MOST_REORDERING (1000 * MS)
#define MOST_REORDERED_FRAMES 16

/* The camera's rate is a mean over about so long. It counts as true up to this error. */
#define RATE_MEMORY (10000 * MS)
#define RATE_TOLERANCE (300 * MS)
/* What lateness all frames of a window share, beyond the margin, is drift. */
#define DRIFT_WINDOW (500 * MS)
#define DRIFT_MARGIN (20 * MS)

typedef struct {
  AVPacket *packet;
  gint64 arrival;
  gint64 step; /* from the latest stamp: 0 if it says nothing, and negative for a B-frame */
} Held;

typedef struct {
  gint64 start, least;
} Window;

typedef struct {
  double amount, count;
} Mean;

struct CameraClock {
  gboolean has_one_clock;
  GQueue held, placed;

  /* Of the video that has arrived. */
  gint64 stamp, step, arrival, interval;
  int reordered;
  Mean speed, period;

  gboolean is_holding, is_in_backlog;
  gint64 hold_start, last_burst, held_time;

  /* Of the video that has been placed. */
  gboolean has_begun;
  gint64 time, time_stamp;
  Window lateness, audio_lateness;
  gint64 drift;

  gint64 audio_stamp, audio_time, audio_duration, audio_end;
};

CameraClock *
camera_clock_new (gint64 earliest, gboolean has_one_clock)
{
  CameraClock *clock = g_new (CameraClock, 1);

  *clock = (CameraClock){ has_one_clock, .stamp = AV_NOPTS_VALUE, .arrival = AV_NOPTS_VALUE,
    .time = earliest, .audio_time = AV_NOPTS_VALUE, .audio_end = earliest };
  return clock;
}

void
camera_clock_free (CameraClock *clock)
{
  Held *held;

  while ((held = g_queue_pop_head (&clock->held))) {
    packet_free (held->packet);
    g_free (held);
  }
  g_queue_clear_full (&clock->placed, (GDestroyNotify) packet_free);
  g_free (clock);
}

AVPacket *
camera_clock_pop (CameraClock *clock)
{
  return g_queue_pop_head (&clock->placed);
}

static void
mean_add (Mean *mean, double amount, double count)
{
  double kept = exp (-amount / RATE_MEMORY);

  *mean = (Mean){ kept * mean->amount + amount, kept * mean->count + count };
}

static gboolean
runs_true (const CameraClock *clock)
{
  return fabs (clock->speed.amount - clock->speed.count) < RATE_TOLERANCE;
}

static gint64
usual_period (const CameraClock *clock)
{
  return clock->period.count > 0 ? MAX (clock->period.amount / clock->period.count, LEAST_PERIOD)
                                 : USUAL_PERIOD;
}

/* How long after the one before it a frame was taken. */
static gint64
true_step (const CameraClock *clock, gint64 step)
{
  if (step == 0)
    return usual_period (clock);
  /* The limit keeps a wild stamp from overflowing. */
  return runs_true (clock) ? step
                           : MIN (step * clock->speed.amount / clock->speed.count, G_TIME_SPAN_DAY);
}

/* At the end of each window, gives the lateness that all in it have shared. Otherwise 0. */
static gint64
shared_lateness (Window *window, gint64 lateness, gint64 now, gint64 length)
{
  gint64 least = window->least = MIN (window->least, lateness);

  if (now - window->start < length)
    return 0;
  *window = (Window){ now, G_MAXINT64 };
  return least;
}

static gboolean
is_near (gint64 time, gint64 other, gint64 slack)
{
  return time != AV_NOPTS_VALUE && ABS (time - other) <= slack;
}

/* Audio runs on by its own stamps for as long as they agree with its arrival among the frames. */
static void
place_audio (CameraClock *clock, const Held *audio, gint64 before, gint64 video_arrival)
{
  AVPacket *packet = audio->packet;
  gint64 stamp = packet->pts, after = clock->time, time = clock->audio_time;
  gint64 by_arrival = CLAMP (after - (video_arrival - audio->arrival), before, after);
  gint64 period = MIN (after - before, usual_period (clock));
  gint64 by_video =
      stamp != AV_NOPTS_VALUE && clock->time_stamp != AV_NOPTS_VALUE && runs_true (clock)
      ? after + (stamp - clock->time_stamp)
      : AV_NOPTS_VALUE;

  if (time != AV_NOPTS_VALUE) {
    time += clock->audio_stamp != AV_NOPTS_VALUE && stamp > clock->audio_stamp
        ? stamp - clock->audio_stamp
        : clock->audio_duration;
  }
  if (is_near (by_video, by_arrival,
          period + (clock->has_one_clock ? LONGEST_INTERLEAVE : AUDIO_MARGIN))) {
    if (!is_near (time, by_video, LIP_SYNC))
      time = by_video;
  } else if (time < by_arrival - period - LONGEST_AUDIO_WAIT ||
      time > by_arrival + period + AUDIO_MARGIN) {
    time = by_arrival;
  }

  gint64 drift =
      shared_lateness (&clock->audio_lateness, by_arrival - time, by_arrival, AUDIO_WINDOW);

  if (drift > period + AUDIO_MARGIN && !is_near (time, by_video, LIP_SYNC))
    time += drift;
  clock->audio_stamp = stamp;
  clock->audio_time = packet->pts = packet->dts = time;
  clock->audio_duration = packet->duration;

  if (time < clock->audio_end - packet->duration / 2) {
    packet_free (packet);
  } else {
    clock->audio_end = time + packet->duration;
    g_queue_push_tail (&clock->placed, packet);
  }
}

static gint64
correct_drift (CameraClock *clock, gint64 time, gint64 step, gint64 arrival)
{
  gint64 correction = MIN (clock->drift, step / 4);

  gint64 shared =
      shared_lateness (&clock->lateness, arrival - time - correction, arrival, DRIFT_WINDOW);

  clock->drift = shared > DRIFT_MARGIN ? shared - DRIFT_MARGIN : clock->drift - correction;
  return time + correction;
}

/* Places all that is held, from that time on. */
static void
place (CameraClock *clock, gint64 time, gboolean corrects_drift)
{
  g_auto (GQueue) audio = G_QUEUE_INIT;
  Held *held;

  while ((held = g_queue_pop_head (&clock->held))) {
    AVPacket *packet = held->packet;

    if (packet->stream_index != TRACK_VIDEO) {
      g_queue_push_tail (&audio, held);
      continue;
    }

    gint64 before = clock->time, step = true_step (clock, held->step);

    if (held->step >= 0) {
      time = corrects_drift ? correct_drift (clock, time + step, step, held->arrival) : time + step;
      clock->time = MAX (MIN (time, held->arrival), clock->time + LEAST_PERIOD);
      clock->time_stamp = held->step > 0 || !clock->has_begun ? packet->pts : AV_NOPTS_VALUE;
    }
    while (audio.length > 0) {
      g_autofree Held *earlier = g_queue_pop_head (&audio);

      place_audio (clock, earlier, clock->has_begun ? before : clock->time, held->arrival);
    }
    packet->pts = packet->dts = clock->time + MIN (step, 0);
    packet->duration = usual_period (clock);
    g_queue_push_tail (&clock->placed, packet);
    clock->has_begun = TRUE;
    g_free (held);
  }
  while (audio.length > 0)
    g_queue_push_tail (&clock->held, g_queue_pop_head (&audio));
}

/* The held frames never caught up. So the least late of them was in fact on time. */
static void
place_by_least_late (CameraClock *clock)
{
  gint64 elapsed = 0, start = G_MAXINT64;

  for (GList *link = clock->held.head; link; link = link->next) {
    const Held *held = link->data;

    if (held->packet->stream_index == TRACK_VIDEO && held->step >= 0) {
      elapsed += true_step (clock, held->step);
      start = MIN (start, held->arrival - elapsed);
    }
  }
  place (clock, start, FALSE);
  clock->is_holding = FALSE;
  clock->drift = clock->lateness.least = 0;
}

static gint64
measure_step (CameraClock *clock, gint64 stamp)
{
  gint64 step = stamp == AV_NOPTS_VALUE || clock->stamp == AV_NOPTS_VALUE
      ? 0
      : CLAMP ((double) stamp - clock->stamp, -G_TIME_SPAN_DAY, G_TIME_SPAN_DAY);

  if (step < 0 && step > -MOST_REORDERING && clock->reordered++ < MOST_REORDERED_FRAMES)
    return step;
  clock->reordered = 0;
  clock->stamp = stamp;
  return MAX (step, 0);
}

/* Returns whether the frame came in a burst. Stalls, leaps and backlogs say nothing of the rate. */
static gboolean
learn_rate (CameraClock *clock, gint64 step, gint64 arrival, int frames)
{
  gint64 interval = clock->arrival == AV_NOPTS_VALUE ? 0 : arrival - clock->arrival;
  gboolean is_burst = interval < true_step (clock, step) / 4;
  gboolean is_leap = step > MOST_JITTER + 2 * clock->step;
  gboolean is_typical = clock->arrival != AV_NOPTS_VALUE && !is_leap &&
      interval <= MOST_JITTER + 2 * clock->interval && !(is_burst && clock->is_in_backlog);

  if (step > 0 && is_typical)
    mean_add (&clock->speed, interval, step);
  if (step > 0 ? !is_leap : is_typical)
    mean_add (&clock->period, step > 0 ? true_step (clock, step) : interval, frames);
  clock->is_in_backlog &= is_burst || clock->is_holding;
  clock->arrival = arrival;
  clock->interval = interval;
  clock->step = step;
  return is_burst;
}

static void
hold (CameraClock *clock, AVPacket *packet, gint64 arrival, gint64 step)
{
  g_queue_push_tail (&clock->held, g_memdup2 (&(Held){ packet, arrival, step }, sizeof (Held)));
}

static void
push_video (CameraClock *clock, AVPacket *packet, gint64 arrival)
{
  int frames = 1 + clock->reordered;
  gint64 step = measure_step (clock, packet->pts);

  if (step >= 0 && learn_rate (clock, step, arrival, frames))
    clock->last_burst = arrival;
  if (clock->is_holding && step >= 0 && arrival - clock->last_burst >= BURST_PAUSE) {
    place_by_least_late (clock);
  } else if (clock->is_holding && step >= 0 && arrival - clock->hold_start >= LONGEST_HOLD) {
    /* No backlog takes so long. It is the stamps that race. */
    place (clock, arrival, FALSE);
    clock->is_holding = clock->is_in_backlog = FALSE;
  }

  hold (clock, packet, arrival, step);
  if (step >= 0) {
    clock->held_time =
        (clock->is_holding ? clock->held_time : clock->time) + true_step (clock, step);
    if (clock->has_begun && arrival - clock->held_time <= MOST_JITTER) {
      clock->is_holding = FALSE;
    } else if (!clock->is_holding) {
      clock->is_holding = clock->is_in_backlog = TRUE;
      clock->hold_start = clock->last_burst = arrival;
    }
  }
  if (!clock->is_holding)
    place (clock, clock->time, !clock->is_in_backlog);
}

void
camera_clock_push (CameraClock *clock, AVPacket *packet, gint64 arrival)
{
  if (packet && packet->stream_index == TRACK_VIDEO)
    push_video (clock, packet, arrival);
  else if (packet)
    hold (clock, packet, arrival, 0);
  else if (clock->is_holding && !clock->has_begun)
    place_by_least_late (clock);
  else /* A parser gives up its last frame only at the end, which makes that seem late. */
    place (clock, clock->time, FALSE);
}
