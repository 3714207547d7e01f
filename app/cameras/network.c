#include "cameras/network.h"

#include <libavutil/opt.h>

#include "console.h"
#include "failure.h"

#define FIRST_DELAY (G_TIME_SPAN_SECOND / 2)
#define LONGEST_DELAY (30 * G_TIME_SPAN_SECOND)
/* Cameras lock an address out for half an hour after a few failed logins. */
#define FIRST_LOGIN_DELAY (2 * G_TIME_SPAN_MINUTE)
#define LONGEST_LOGIN_DELAY (32 * G_TIME_SPAN_MINUTE)

static gboolean
rtsp_can_verify (void)
{
  const AVInputFormat *rtsp = av_find_input_format ("rtsp");

  return rtsp &&
      av_opt_find ((void *) &rtsp->priv_class, "tls_verify", NULL, 0, AV_OPT_SEARCH_FAKE_OBJ);
}

gboolean
network_check_url (const char *url, const Options *options, GError **error)
{
  if (options->insecure || !g_str_has_prefix (url, "rtsps:") || rtsp_can_verify ())
    return TRUE;
  return fail (error,
      "FFmpeg %s cannot verify the certificate of an rtsps URL, even with --ca. Use a newer one, "
      "or --insecure",
      av_version_info ());
}

void
network_add_settings (AVDictionary **settings, const Options *options)
{
  av_dict_set_int (settings, "tls_verify", !options->insecure, 0);
  av_dict_set (settings, "ca_file", options->ca_file, 0);
}

gboolean
network_check (int result, const char *url, const Options *options, GError **error)
{
  static const char *const secure[] = { "https", "rtsps", "rtmps", "tls", NULL };

  if (result == AVERROR_HTTP_UNAUTHORIZED || result == AVERROR_HTTP_FORBIDDEN) {
    g_set_error (error, LOGIN_ERROR, 0, "The login was refused (%s)",
        result == AVERROR_HTTP_FORBIDDEN ? "403 Forbidden" : "401 Unauthorized");
    return FALSE;
  }
  /* FFmpeg has one code for all that goes wrong in a handshake. */
  if (result == AVERROR (EIO) && !options->insecure &&
      g_strv_contains (secure, g_uri_peek_scheme (url))) {
    return fail (error,
        "Cannot connect securely: its certificate is not trusted, or is for another name. "
        "--ca FILE trusts one, and --insecure any");
  }
  return libav_check (result, "Cannot connect", error);
}

gint64
backoff_fail (Backoff *backoff, const char *name, const char *what, const GError *cause)
{
  gint64 delay = backoff->delay = CLAMP (2 * backoff->delay, FIRST_DELAY, LONGEST_DELAY);

  if (cause->domain == LOGIN_ERROR) {
    delay = backoff->login_delay =
        CLAMP (2 * backoff->login_delay, FIRST_LOGIN_DELAY, LONGEST_LOGIN_DELAY);
    console_warn ("%s: %s, and will be tried again in %d minutes: %s", name, what,
        (int) (delay / G_TIME_SPAN_MINUTE), cause->message);
  } else if (g_strcmp0 (backoff->complaint, cause->message) != 0) {
    console_warn ("%s: %s, and will be tried again: %s", name, what, cause->message);
  }
  g_free (backoff->complaint);
  backoff->complaint = g_strdup (cause->message);
  return g_get_monotonic_time () + delay;
}

void
backoff_reset (Backoff *backoff)
{
  g_free (backoff->complaint);
  *backoff = (Backoff){ 0 };
}
