#include "cameras/feed.h"

#include "cameras/bit-rate.h"
#include "cameras/broadcast.h"
#include "cameras/haze-log.h"
#include "cameras/publisher.h"
#include "cameras/recorder.h"
#include "cameras/server.h"
#include "cameras/window.h"
#include "console.h"
#include "files/clip-comparison.h"
#include "video/encoder.h"
#include "video/filter.h"

#define READING_PERIOD (G_TIME_SPAN_SECOND / 4)
#define SNAPSHOT_QUALITY 80

struct Feed {
  const Options *options;
  Status *status;
  VideoContext *context;
  Window *window;
  Broadcast *broadcast;
  BitRates rates;

  const FileJob *job;
  AVFrame *compared;
  gint64 frames;

  GMutex lock; /* for all below, which a snapshot uses too */
  Filter *filter;
  AVFrame *before, *after; /* the latest, for --http. The latter is NULL if it was only measured */
  gint64 unread_time;      /* of the latest frame, until its reading has been taken */
  gint64 next_reading, next_row;
  gboolean alarm;
};

static Feed *
allocate (const Options *options, Status *status, GError **error)
{
  VideoContext *context = video_context_new (device_get (), error);

  return context ? g_memdup2 (&(Feed){ options, status, context }, sizeof (Feed)) : NULL;
}

static void
show_to_others (Status *status, Feed *feed)
{
  g_mutex_lock (&status->feed_lock);
  status->feed = feed;
  g_mutex_unlock (&status->feed_lock);
}

Feed *
feed_new (const Options *options, Status *status, const gint *cancel, GError **error)
{
  g_autoptr (Feed) feed = allocate (options, status, error);
  Output *outputs[4] = { NULL }, **next = outputs;

  if (!feed || (options->show && !(feed->window = window_open (status->name, error))))
    return NULL;
  if (options->rtsp_port >= 0)
    *next++ = server_add_camera (status);
  if (options->publish)
    *next++ = publisher_new (options, status, cancel);
  if (options->record)
    *next++ = recorder_new (options, status);
  if (next > outputs) {
    feed->broadcast = broadcast_new (feed->context, options, status,
        container_from_name ("segment.mkv"), g_memdup2 (outputs, sizeof outputs));
  }
  show_to_others (status, feed);
  return g_steal_pointer (&feed);
}

Feed *
feed_new_for_file (
    const FileJob *job, Status *status, const Container *container, Output *file, GError **error)
{
  Feed *feed = allocate (job->options, status, error);
  Output *outputs[] = { file, NULL };

  if (!feed) {
    file->free (file);
    return NULL;
  }
  feed->job = job;
  feed->broadcast = broadcast_new (
      feed->context, job->options, status, container, g_memdup2 (outputs, sizeof outputs));
  return feed;
}

void
feed_free (Feed *feed)
{
  show_to_others (feed->status, NULL);
  g_clear_pointer (&feed->broadcast, broadcast_free);
  g_clear_pointer (&feed->window, window_close);
  g_clear_pointer (&feed->filter, filter_free);
  av_frame_free (&feed->before);
  av_frame_free (&feed->after);
  av_frame_free (&feed->compared);
  video_context_free (feed->context);
  g_free (feed);
}

VideoContext *
feed_context (const Feed *feed)
{
  return feed->context;
}

Status *
feed_status (const Feed *feed)
{
  return feed->status;
}

gboolean
feed_is_wanted (const Feed *feed)
{
  Options others = *feed->options;

  others.show = feed->window != NULL;
  return feed->job || options_have_output (&others);
}

void
feed_begin (Feed *feed, const AVCodecParameters *audio)
{
  feed->rates = (BitRates){ 0 };
  if (feed->broadcast)
    broadcast_begin (feed->broadcast, audio);
}

/* Deinterlacing holds a frame back, which NULL releases. */
static gboolean
recover (Feed *feed, const AVFrame *frame, AVFrame **result, GError **error)
{
  GError *cause = NULL;

  if (filter_send (feed->filter, frame, &cause)) {
    for (AVFrame *next; (next = filter_receive (feed->filter, &cause)); *result = next)
      av_frame_free (result);
  }
  if (cause)
    g_propagate_error (error, cause);
  return !cause;
}

/* It is taken just before the next frame, when the GPU has long finished. */
static gboolean
take_reading (Feed *feed, GError **error)
{
  gint64 time = feed->unread_time, interval = feed->options->log_interval;
  gboolean is_for_log = feed->options->log && time >= feed->next_row;
  const char *name = feed->status->name, *warning;
  double haze = 0, confidence = 0, alarm = 0;

  if (!time || (time < feed->next_reading && !is_for_log))
    return TRUE;

  CfFilter *dehazer = filter_dehazer (feed->filter);

  feed->unread_time = 0;
  feed->next_reading = time + READING_PERIOD;
  if (!library_check (cf_filter_get (dehazer, "haze", &haze, 1), error) ||
      !library_check (cf_filter_get (dehazer, "confidence", &confidence, 1), error) ||
      !library_check (cf_filter_get (dehazer, "alarm", &alarm, 1), error))
    return FALSE;
  while ((warning = cf_filter_take_warning (dehazer)))
    console_warn ("%s: %s", name, warning);
  if ((alarm != 0) != feed->alarm)
    console_say ("%s: fog alarm %s", name, alarm != 0 ? "raised" : "cleared");
  feed->alarm = alarm != 0;
  STATUS_UPDATE (feed->status, figures->haze = haze; figures->confidence = confidence;
                 figures->alarm = feed->alarm);
  status_add_to_day (feed->status, time, haze);
  if (is_for_log) {
    haze_log_append (time, name, haze, confidence, feed->alarm);
    feed->next_row = (time - feed->next_row < interval ? feed->next_row : time) + interval;
  }
  return TRUE;
}

void
feed_end (Feed *feed)
{
  g_autoptr (AVFrame) last = NULL;

  g_mutex_lock (&feed->lock);
  if (feed->filter && filter_has_deinterlaced (feed->filter))
    recover (feed, NULL, &last, NULL);
  take_reading (feed, NULL);
  /* A frame on the GPU would keep its whole decoder alive. */
  if (feed->before) {
    g_autoptr (AVFrame) decoded = feed->before;

    feed->before = frame_to_host (feed->context, decoded, NULL);
  }
  g_mutex_unlock (&feed->lock);
  if (feed->broadcast && last)
    broadcast_add_frame (feed->broadcast, last, NULL);
  if (feed->broadcast)
    broadcast_end (feed->broadcast);
  STATUS_UPDATE (feed->status, figures->is_up = FALSE; figures->bit_rate = 0);
}

void
feed_add_packet (Feed *feed, const AVPacket *packet)
{
  if (packet->stream_index == TRACK_VIDEO) {
    bit_rates_add_input (&feed->rates, packet->size, packet->dts);
    STATUS_UPDATE (feed->status, figures->bit_rate = rate_meter_get (&feed->rates.input));
  }
  if (feed->broadcast)
    broadcast_add_packet (feed->broadcast, packet);
}

static gboolean
open_filter (Feed *feed, Direction upright, GError **error)
{
  FilterSettings settings = { AV_TIME_BASE_Q, upright, .keep_size = feed->job != NULL,
    .allow_10_bits = TRUE };

  feed->filter = filter_new (feed->context, &feed->options->effects, &settings, error);
  return feed->filter != NULL;
}

static void
replace (AVFrame **kept, const AVFrame *frame)
{
  av_frame_free (kept);
  *kept = frame ? av_frame_clone (frame) : NULL;
}

/* With NULL for the result, it only measures. */
static gboolean
filter_frame (Feed *feed, const AVFrame *frame, Direction upright, AVFrame **result, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&feed->lock);

  if (!(feed->filter ? take_reading (feed, error) : open_filter (feed, upright, error)) ||
      !(result ? recover (feed, frame, result, error)
               : filter_measure (feed->filter, frame, error)))
    return FALSE;
  feed->unread_time = !result || *result ? frame->pts : 0;
  if (feed->options->http_port >= 0) {
    replace (&feed->before, frame);
    replace (&feed->after, result ? *result : NULL);
  }
  return TRUE;
}

gboolean
feed_prepare (Feed *feed, const AVFrame *frame, Direction upright, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&feed->lock);

  return feed->filter ||
      (open_filter (feed, upright, error) && filter_measure (feed->filter, frame, error));
}

static void
show (Feed *feed, const AVFrame *result)
{
  g_autoptr (GError) error = NULL;

  if (!window_show (feed->window, feed->context, result, &error)) {
    console_say ("%s: no longer shown: %s", feed->status->name, error->message);
    g_clear_pointer (&feed->window, window_close);
  }
}

gboolean
feed_add_frame (Feed *feed, const AVFrame *frame, Direction upright, GError **error)
{
  gboolean is_encoded = feed->broadcast && broadcast_is_wanted (feed->broadcast);
  g_autoptr (AVFrame) result = NULL;

  if (!filter_frame (feed, frame, upright, is_encoded || feed->window ? &result : NULL, error))
    return FALSE;
  if (result && feed->window)
    show (feed, result);
  if (result && is_encoded && !broadcast_add_frame (feed->broadcast, result, error))
    return FALSE;

  feed->frames++;
  if (feed->job && feed->job->comparison_path &&
      (feed->frames == 1 || feed->frames == COMPARED_FRAME)) {
    av_frame_free (&feed->compared);
    if (!(feed->compared = frame_to_host (feed->context, frame, error)))
      return FALSE;
  }
  STATUS_UPDATE (feed->status, figures->frames++; figures->time = frame->pts;
                 figures->width = frame->width; figures->height = frame->height);
  return TRUE;
}

void
feed_announce (Feed *feed, const char *decoder)
{
  Status *status = feed->status;
  g_autofree char *encoder = feed->broadcast ? broadcast_describe (feed->broadcast) : NULL;

  STATUS_UPDATE (status, figures->is_up = TRUE; figures->connections++; *figures->problem = '\0');

  Figures figures = status_get (status);

  console_say ("%s: connected, %dx%d, decoded by %s%s%s", status->name, figures.width,
      figures.height, decoder, encoder ? ", encoded by " : "", encoder ? encoder : "");
}

gboolean
feed_write_comparison (Feed *feed, GError **error)
{
  return !feed->compared ||
      clip_write_comparison (feed->job, feed->context, NULL, feed->compared, error);
}

static AVFrame *
get_picture (Feed *feed, gboolean is_before, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&feed->lock);

  /* The same frame again, at the same time, leaves the dehazer's estimates as they are. */
  for (int tries = 0; feed->before && !is_before && !feed->after && tries < 2; tries++) {
    if (!recover (feed, feed->before, &feed->after, error))
      return NULL;
  }

  const AVFrame *picture = is_before ? feed->before : feed->after;

  return picture ? frame_to_host (feed->context, picture, error) : NULL;
}

AVPacket *
feed_snapshot (Feed *feed, gboolean is_before, int width, GError **error)
{
  g_autoptr (AVFrame) picture = get_picture (feed, is_before, error);

  if (!picture)
    return NULL;

  EncoderSettings settings = { AV_CODEC_ID_MJPEG, AV_TIME_BASE_Q, av_make_q (1, 1),
    SNAPSHOT_QUALITY, .width = width < picture->width ? width : 0 };
  g_autoptr (Encoder) encoder = encoder_new (feed->context, &settings, picture, error);

  return encoder && encoder_send (encoder, picture, error) && encoder_send (encoder, NULL, error)
      ? encoder_receive (encoder)
      : NULL;
}
