#include "cameras/feed.h"

#include "cameras/haze-log.h"
#include "cameras/recorder.h"
#include "cameras/server.h"
#include "cameras/window.h"
#include "console.h"
#include "media/dehazer.h"
#include "media/encoder.h"
#include "options.h"

struct Feed {
  const char *name;
  char *folder;
  Window *window;
  Channel *channel;
  gboolean alarm;

  Dehazer *dehazer;
  int width, height; /* of the frames that it was made for */
  enum AVPixelFormat stored_format;

  Source *source;
  Encoder *encoder;
  Recorder *recorder;
};

Feed *
feed_new (const char *name, GError **error)
{
  Feed *feed = g_new0 (Feed, 1);

  feed->name = name;
  if ((options.record && !(feed->folder = recorder_make_folder (name, error))) ||
      (options.show && !(feed->window = window_open (name, error))))
    g_clear_pointer (&feed, feed_free);
  else if (options.port >= 0)
    feed->channel = server_add_channel (name);
  return feed;
}

void
feed_free (Feed *feed)
{
  g_clear_pointer (&feed->dehazer, dehazer_free);
  g_clear_pointer (&feed->window, window_close);
  g_free (feed->folder);
  g_free (feed);
}

gboolean
feed_is_wanted (const Feed *feed)
{
  return feed->window || feed->folder || feed->channel || options.log || options.alarm;
}

static void
set_alarm (Feed *feed, gboolean raised)
{
  if (raised != feed->alarm)
    console_say ("%s: fog alarm %s", feed->name, raised ? "raised" : "cleared");
  feed->alarm = raised;
}

static gboolean
on_report (const GstStructure *report, gpointer user_data, GError **error)
{
  Feed *feed = user_data;
  double haze = 0, confidence = 0;
  gboolean raised;

  if (gst_structure_has_name (report, "cudadehaze-alarm") &&
      gst_structure_get_boolean (report, "raised", &raised))
    set_alarm (feed, raised);
  if (!options.log || !gst_structure_has_name (report, "cudadehaze"))
    return TRUE;
  gst_structure_get (
      report, "haze", G_TYPE_DOUBLE, &haze, "confidence", G_TYPE_DOUBLE, &confidence, NULL);
  return haze_log_append (feed->name, haze, confidence, feed->alarm, error);
}

static gboolean
on_other_track (AVPacket *packet, gpointer user_data, GError **error)
{
  Feed *feed = user_data;

  if (feed->recorder)
    recorder_copy (feed->recorder, packet);
  return TRUE;
}

static gboolean
on_encoded (AVPacket *packet, gpointer user_data, GError **error)
{
  Feed *feed = user_data;

  if (feed->channel)
    channel_send (feed->channel, encoder_context (feed->encoder), packet);
  return !feed->recorder || recorder_write_video (feed->recorder, packet, error);
}

static gboolean
start_encoding (Feed *feed, const AVFrame *first, GError **error)
{
  EncoderPlan plan = { feed->source, AV_CODEC_ID_H264, feed->stored_format, .is_live = TRUE,
    .wants_global_header = TRUE, .deliver = on_encoded, .user_data = feed };

  if (!(feed->encoder = encoder_new (&plan, first, error)))
    return FALSE;
  if (feed->folder)
    feed->recorder =
        recorder_new (feed->folder, feed->name, feed->source, encoder_context (feed->encoder));
  return TRUE;
}

static gboolean
on_dehazed (AVFrame *frame, gpointer user_data, GError **error)
{
  Feed *feed = user_data;
  g_autoptr (GError) cause = NULL;

  if (feed->window && !window_show (feed->window, frame, &cause)) {
    console_say ("%s: no longer shown: %s", feed->name, cause->message);
    g_clear_pointer (&feed->window, window_close);
  }
  if (!feed->folder && !feed->channel)
    return TRUE;
  return (feed->encoder || start_encoding (feed, frame, error)) &&
      encoder_push (feed->encoder, frame, error);
}

gboolean
feed_connect (Feed *feed, Source *source, const AVFrame *first, GError **error)
{
  DehazerPlan plan = { source->time_base, source_orientation (source, first),
    .compare = options.compare, .deliver = on_dehazed, .on_report = on_report, .user_data = feed };
  enum AVPixelFormat format = frame_direct_format (first);

  feed->source = source;
  source->on_packet = on_other_track;
  source->user_data = feed;
  if (feed->dehazer && first->width == feed->width && first->height == feed->height &&
      format == feed->stored_format)
    return TRUE;

  /* A new element starts with its alarm down. */
  g_clear_pointer (&feed->dehazer, dehazer_free);
  set_alarm (feed, FALSE);
  feed->width = first->width;
  feed->height = first->height;
  feed->stored_format = format;
  feed->dehazer = dehazer_new (&plan, first, error);
  return feed->dehazer != NULL;
}

gboolean
feed_push (Feed *feed, AVFrame *frame, GError **error)
{
  return dehazer_push (feed->dehazer, frame, error);
}

gboolean
feed_disconnect (Feed *feed, GError **error)
{
  gboolean ok = (!feed->dehazer || dehazer_push (feed->dehazer, NULL, error)) &&
      (!feed->encoder || encoder_push (feed->encoder, NULL, error));

  if (feed->recorder)
    ok = recorder_close (g_steal_pointer (&feed->recorder), ok ? error : NULL) && ok;
  g_clear_pointer (&feed->encoder, encoder_free);
  feed->source = NULL;
  return ok;
}
