#include "cameras/publisher.h"

#include "cameras/live-muxer.h"
#include "cameras/network.h"
#include "console.h"
#include "stop.h"

#define LONGEST_WAIT (2 * G_TIME_SPAN_SECOND)

typedef struct {
  Output output;
  const Options *options;
  Status *status;
  const gint *cancel;
  Address *address;
  Tracks *tracks;
  LiveMuxer *muxer;
  Backoff backoff;
  gint64 connected, next_try, deadline;
} Publisher;

Address *
publisher_address (const Options *options, const char *camera)
{
  g_autoptr (GString) url = g_string_new (options->publish);
  g_autofree char *escaped = g_uri_escape_string (camera, NULL, FALSE);

  g_string_replace (url, "{camera}", escaped, 0);
  return address_new (url->str);
}

static int
should_give_up (void *user_data)
{
  const Publisher *self = user_data;

  return stop_is_requested_for (self->cancel) || g_get_monotonic_time () > self->deadline;
}

static void
be_patient (Publisher *self)
{
  self->deadline = g_get_monotonic_time () + self->options->timeout_seconds * G_TIME_SPAN_SECOND;
}

static int
connect_to_server (Publisher *self, gint64 time)
{
  const char *url = self->address->location;
  const char *format = g_str_has_prefix (url, "rtsp") ? "rtsp"
      : g_str_has_prefix (url, "rtmp")                ? "flv"
                                                      : "mpegts";
  LiveMuxerPlan plan = { format, url, self->tracks->codecs[TRACK_AAC] ? TRACK_AAC : TRACK_VIDEO,
    time, { should_give_up, self } };
  g_autoptr (AVDictionary) settings = NULL;

  network_add_settings (&settings, self->options);
  av_dict_parse_string (
      &settings, "rtsp_transport=tcp:flvflags=no_duration_filesize:tcp_nodelay=1", "=", ":", 0);
  /* With their lengths, the server need not wait for the next frame to see the end of one. */
  av_dict_set (&settings, "omit_video_pes_length", "0", 0);
  return live_muxer_open (&self->muxer, &plan, self->tracks, settings);
}

static void
disconnect (Publisher *self, const GError *error)
{
  self->deadline = g_get_monotonic_time () + G_TIME_SPAN_SECOND;
  live_muxer_close (&self->muxer);
  STATUS_UPDATE (self->status, figures->is_publishing = FALSE);
  if (error && !stop_is_requested_for (self->cancel)) {
    self->next_try = backoff_fail (&self->backoff, self->status->name, "not published", error);
    status_set_problem (self->status, self->status->figures.publishing_problem, error);
  }
}

/* The muxer's own words are not quoted, since they may hold the URL. */
static int
plain_cause (const Publisher *self, int result)
{
  libav_check (0, NULL, NULL);
  return result < 0 && g_get_monotonic_time () > self->deadline ? AVERROR (ETIMEDOUT) : result;
}

static void
publisher_send (Output *output, const AVPacket *packet)
{
  Publisher *self = (Publisher *) output;
  const char *url = self->address->location;
  g_autoptr (GError) error = NULL;

  be_patient (self);
  if (!self->muxer && packet_is_keyframe (packet) && g_get_monotonic_time () >= self->next_try &&
      network_check_url (url, self->options, &error) &&
      network_check (
          plain_cause (self, connect_to_server (self, packet->pts)), url, self->options, &error)) {
    console_say ("%s: published as %s", self->status->name, self->address->label);
    STATUS_UPDATE (self->status, figures->is_publishing = TRUE);
    status_set_problem (self->status, self->status->figures.publishing_problem, NULL);
    self->connected = g_get_monotonic_time ();
  }
  if (self->muxer) {
    libav_check (plain_cause (self, live_muxer_write (self->muxer, packet)), "Cannot send", &error);
    /* RTMP and SRT servers may accept a stream, and close it a moment later. */
    if (g_get_monotonic_time () - self->connected > 2 * LONGEST_WAIT)
      backoff_reset (&self->backoff);
  }
  if (error)
    disconnect (self, error);
}

static void
publisher_start (Output *output, Tracks *tracks)
{
  ((Publisher *) output)->tracks = tracks_ref (tracks);
}

static void
publisher_stop (Output *output)
{
  Publisher *self = (Publisher *) output;

  disconnect (self, NULL);
  g_clear_pointer (&self->tracks, tracks_unref);
}

static void
publisher_free (Output *output)
{
  Publisher *self = (Publisher *) output;

  backoff_reset (&self->backoff);
  address_free (self->address);
  g_free (self);
}

Output *
publisher_new (const Options *options, Status *status, const gint *cancel)
{
  Publisher *self = g_new (Publisher, 1);

  *self = (Publisher){ { publisher_start, publisher_send, publisher_stop, publisher_free,
                           .needs_aac = TRUE },
    options, status, cancel, publisher_address (options, status->name) };
  return output_on_thread (&self->output, "the server of --publish", status, LONGEST_WAIT);
}
