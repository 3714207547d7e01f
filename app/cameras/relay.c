#include "cameras/relay.h"

#include "console.h"
#include "failure.h"
#include "video/decoder.h"
#include "video/filter.h"

/* By how long a packet has waited: its frame is only decoded; it gives way to a keyframe that is
 * waiting too; it gives way to the next keyframe that comes. */
#define SKIP_EFFECTS_AFTER (750 * G_TIME_SPAN_MILLISECOND)
#define SKIP_TO_KEYFRAME_AFTER (1200 * G_TIME_SPAN_MILLISECOND)
#define SKIP_AFTER (1800 * G_TIME_SPAN_MILLISECOND)
/* However late, frames that are decoded are dehazed this often. */
#define LONGEST_PAUSE (400 * G_TIME_SPAN_MILLISECOND)

#define MOST_WAITING_BYTES (128 << 20)
#define MOST_WAITING_IN_CLIP 16
#define LONGEST_UNDECODED (30 * G_TIME_SPAN_SECOND)
/* Some streams mark no keyframes. */
#define MOST_PACKETS_BEFORE_KEYFRAME 100

/* Each decoding thread beyond the first delays the picture by a frame. */
#define FEW_THREADS 3
#define MOST_PIXELS_FOR_ONE_THREAD (2560 * 1440)

#define LONGEST_WAIT_FOR_OTHERS (20 * G_TIME_SPAN_SECOND)

static gint cameras_opening;

typedef struct {
  AVPacket *packet;
  gint64 since;
  gboolean follows_gap;
} Waiting;

struct Relay {
  Feed *feed;
  gboolean is_live;
  GThread *thread;

  GMutex lock;
  GCond changed;
  GQueue waiting;
  gint64 waiting_bytes;
  int waiting_keyframes;
  gboolean has_gap, is_finishing, has_stopped;

  /* The thread's own. */
  AVFormatContext *description; /* holds a copy of the video's stream */
  AVCodecParameters *audio;
  Direction upright;
  Decoder *decoder;
  gboolean has_threads, wants_threads;
  gboolean needs_keyframe, has_seen_keyframe;
  int packets_before_keyframe;
  gint64 undecoded;           /* the time that the decoder has been given since its last frame */
  gint64 started, last_shown; /* when the first and the latest frame were through */
  gint64 earliest;            /* frames before it belong to the opening */
  gint64 time, period;
  GError *error;
};

static void
count_left_out (Relay *relay)
{
  Status *status = feed_status (relay->feed);
  gint64 count;

  STATUS_UPDATE (status, count = ++figures->frames_left_out);
  if (count == 1)
    console_warn ("%s: this machine cannot keep up, and leaves frames out", status->name);
}

static Direction
upright_of (const Relay *relay, const AVFrame *frame)
{
  return relay->upright ? relay->upright : filter_direction (NULL, frame);
}

static gboolean
take_frame (Relay *relay, AVFrame *frame, gint64 waited, GError **error)
{
  if (frame->pts != AV_NOPTS_VALUE && frame->pts < relay->earliest)
    return TRUE;

  AVRational aspect = relay->description->streams[0]->sample_aspect_ratio;
  gint64 time = frame->pts != AV_NOPTS_VALUE ? frame->pts : relay->time + relay->period;

  frame->pts = relay->time = MAX (time, relay->time + G_TIME_SPAN_MILLISECOND);
  FRAME_DURATION (frame) = relay->period;
  if (aspect.num > 0)
    frame->sample_aspect_ratio = aspect;
  relay->undecoded = 0;
  relay->wants_threads |= frame->width * frame->height > MOST_PIXELS_FOR_ONE_THREAD;
  relay->wants_threads &= !frame->hw_frames_ctx;

  if (waited > SKIP_EFFECTS_AFTER && g_get_monotonic_time () - relay->last_shown < LONGEST_PAUSE) {
    count_left_out (relay);
    return TRUE;
  }
  if (!feed_add_frame (relay->feed, frame, upright_of (relay, frame), error))
    return FALSE;
  relay->last_shown = g_get_monotonic_time ();
  if (!relay->started) {
    g_autofree char *decoder = decoder_describe (relay->decoder);

    relay->started = relay->last_shown;
    feed_announce (relay->feed, decoder);
  }
  return TRUE;
}

static gboolean
take_frames (Relay *relay, gint64 waited, GError **error)
{
  for (;;) {
    g_autoptr (AVFrame) frame = decoder_receive (relay->decoder, error);

    if (!frame)
      return !*error;
    if (!take_frame (relay, frame, waited, error))
      return FALSE;
  }
}

/* NULL takes the frames that the decoder holds back. */
static gboolean
decode (Relay *relay, const AVPacket *packet, gint64 waited, GError **error)
{
  decoder_send (relay->decoder, packet);
  return take_frames (relay, waited, error);
}

static gboolean
open_decoder (Relay *relay, GError **error)
{
  if (relay->decoder && !decode (relay, NULL, 0, error))
    return FALSE;
  g_clear_pointer (&relay->decoder, decoder_free);
  relay->has_threads = relay->wants_threads;
  relay->decoder = decoder_new (feed_context (relay->feed), relay->description->streams[0],
      AV_TIME_BASE_Q, relay->has_threads ? FEW_THREADS : 1, error);
  return relay->decoder != NULL;
}

/* The GPU's decoders open one at a time, with their first packet, and hold up those that run. So
 * live cameras that open together wait until all have. What they have sent meanwhile could not be
 * caught up, and they begin at their next keyframe. */
static gboolean
start_nvdec (Relay *relay, const Waiting *first, GError **error)
{
  gboolean has_waited = g_atomic_int_add (&cameras_opening, 1) > 0;

  decoder_send (relay->decoder, first->packet);

  g_autoptr (AVFrame) frame = decoder_receive (relay->decoder, error);

  if (frame && relay->is_live)
    feed_prepare (relay->feed, frame, upright_of (relay, frame), error);
  g_atomic_int_add (&cameras_opening, -1);
  if (*error)
    return FALSE;

  while (relay->is_live && g_atomic_int_get (&cameras_opening) > 0 &&
      g_get_monotonic_time () - first->since < LONGEST_WAIT_FOR_OTHERS) {
    g_usleep (20 * G_TIME_SPAN_MILLISECOND);
    has_waited = TRUE;
  }
  if (relay->is_live && has_waited && g_get_monotonic_time () - first->since > SKIP_AFTER)
    relay->earliest = g_get_monotonic_time ();
  return (!frame || take_frame (relay, frame, 0, error)) && take_frames (relay, 0, error);
}

static gboolean
take_video (Relay *relay, const Waiting *video, gboolean keyframe_is_waiting, GError **error)
{
  gboolean is_key = packet_is_keyframe (video->packet);
  /* Opening a decoder and an encoder takes long, but only once. */
  gint64 waited = relay->is_live && relay->started
      ? g_get_monotonic_time () - MAX (video->since, relay->started)
      : 0;
  gboolean is_late = waited > (keyframe_is_waiting ? SKIP_TO_KEYFRAME_AFTER : SKIP_AFTER);

  if (video->packet->pts < relay->earliest) {
    relay->needs_keyframe = TRUE;
    return TRUE;
  }
  relay->has_seen_keyframe |= is_key;
  relay->needs_keyframe = is_late || (!is_key && (relay->needs_keyframe || video->follows_gap));
  if (!relay->has_seen_keyframe && ++relay->packets_before_keyframe > MOST_PACKETS_BEFORE_KEYFRAME)
    relay->needs_keyframe = is_late;
  if (relay->needs_keyframe) {
    relay->wants_threads |= is_late && g_get_num_processors () > FEW_THREADS;
    if (relay->started)
      count_left_out (relay);
    return TRUE;
  }
  if (video->packet->duration > 0)
    relay->period = video->packet->duration;
  if ((relay->undecoded += MIN (relay->period, G_TIME_SPAN_SECOND)) > LONGEST_UNDECODED)
    return fail (error, "Its video cannot be decoded");

  gboolean is_first = !relay->decoder;

  if ((is_first || (is_key && relay->wants_threads && !relay->has_threads)) &&
      !open_decoder (relay, error))
    return FALSE;
  return is_first && decoder_context (relay->decoder)->hw_device_ctx
      ? start_nvdec (relay, video, error)
      : decode (relay, video->packet, waited, error);
}

/* NULL at the end. */
static Waiting *
pop (Relay *relay, gboolean *keyframe_is_waiting)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&relay->lock);

  while (relay->waiting.length == 0 && !relay->is_finishing)
    g_cond_wait (&relay->changed, &relay->lock);

  Waiting *next = g_queue_pop_head (&relay->waiting);

  if (next) {
    relay->waiting_bytes -= next->packet->size;
    relay->waiting_keyframes -= packet_is_keyframe (next->packet);
  }
  if (relay->waiting.length == MOST_WAITING_IN_CLIP - 1)
    g_cond_broadcast (&relay->changed);
  *keyframe_is_waiting = relay->waiting_keyframes > 0;
  return next;
}

static void
waiting_free (gpointer waiting)
{
  packet_free (((Waiting *) waiting)->packet);
  g_free (waiting);
}

static gpointer
run (gpointer data)
{
  Relay *relay = data;
  gboolean ok = TRUE, keyframe_is_waiting;
  Waiting *next;

  feed_begin (relay->feed, relay->audio);
  while (ok && feed_is_wanted (relay->feed) && (next = pop (relay, &keyframe_is_waiting))) {
    feed_add_packet (relay->feed, next->packet);
    if (next->packet->stream_index == TRACK_VIDEO)
      ok = take_video (relay, next, keyframe_is_waiting, &relay->error);
    waiting_free (next);
  }
  if (ok && relay->decoder)
    decode (relay, NULL, 0, &relay->error);
  feed_end (relay->feed);
  g_clear_pointer (&relay->decoder, decoder_free);

  g_mutex_lock (&relay->lock);
  relay->has_stopped = TRUE;
  g_cond_broadcast (&relay->changed);
  g_mutex_unlock (&relay->lock);
  return NULL;
}

Relay *
relay_new (Feed *feed, const AVStream *video, const AVStream *audio, gboolean is_live)
{
  Relay *relay = g_new (Relay, 1);
  g_autoptr (AVFrame) untagged = av_frame_alloc ();

  *relay = (Relay){ feed, is_live, .description = avformat_alloc_context (),
    .upright = filter_direction (video, untagged), .needs_keyframe = is_live,
    .time = status_get (feed_status (feed)).time, .period = G_TIME_SPAN_SECOND / 25 };

  AVStream *copy = avformat_new_stream (relay->description, NULL);

  avcodec_parameters_copy (copy->codecpar, video->codecpar);
  copy->sample_aspect_ratio = video->sample_aspect_ratio;
  if (audio)
    avcodec_parameters_copy (relay->audio = avcodec_parameters_alloc (), audio->codecpar);
  relay->thread = g_thread_new ("relay", run, relay);
  return relay;
}

gboolean
relay_push (Relay *relay, AVPacket *packet)
{
  g_mutex_lock (&relay->lock);
  while (!relay->is_live && relay->waiting.length >= MOST_WAITING_IN_CLIP && !relay->has_stopped)
    g_cond_wait (&relay->changed, &relay->lock);

  gboolean is_video = packet->stream_index == TRACK_VIDEO, runs = !relay->has_stopped;
  gboolean is_full = relay->is_live && relay->waiting_bytes > MOST_WAITING_BYTES;
  Waiting waiting = { packet, g_get_monotonic_time (), relay->has_gap };

  if (is_video)
    relay->has_gap = is_full;
  if (!is_full) {
    relay->waiting_bytes += packet->size;
    relay->waiting_keyframes += packet_is_keyframe (packet);
    g_queue_push_tail (&relay->waiting, g_memdup2 (&waiting, sizeof waiting));
  }
  g_mutex_unlock (&relay->lock);
  g_cond_broadcast (&relay->changed);

  if (is_full && is_video)
    count_left_out (relay);
  if (is_full)
    packet_free (packet);
  return runs;
}

gboolean
relay_finish (Relay *relay, GError **error)
{
  g_mutex_lock (&relay->lock);
  relay->is_finishing = TRUE;
  g_cond_broadcast (&relay->changed);
  g_mutex_unlock (&relay->lock);
  g_thread_join (relay->thread);

  GError *cause = relay->error;

  g_queue_clear_full (&relay->waiting, waiting_free);
  avformat_free_context (relay->description);
  avcodec_parameters_free (&relay->audio);
  g_free (relay);
  if (cause)
    g_propagate_error (error, cause);
  return !cause;
}
