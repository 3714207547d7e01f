/* What reading from a URL and publishing to one share. */
#pragma once

#include "options.h"
#include "video/libav.h"

/* The domain of the error for a refused login. */
#define LOGIN_ERROR g_quark_from_static_string ("gst-dehaze-login")

/* Fails for a URL whose certificate this FFmpeg cannot verify. */
gboolean network_check_url (const char *url, const Options *options, GError **error);

/* Adds the settings for certificates. */
void network_add_settings (AVDictionary **settings, const Options *options);

/* For a negative result of connecting, sets an error that says what to do. */
gboolean network_check (int result, const char *url, const Options *options, GError **error);

/* How long to wait before the next try. Zeroed memory is a fresh one. */
typedef struct {
  gint64 delay, login_delay;
  char *complaint; /* the latest */
} Backoff;

/* Says "NAME: WHAT, and will be tried again: CAUSE", unless it has just said so. Returns the
 * monotonic time of the next try. */
gint64 backoff_fail (Backoff *backoff, const char *name, const char *what, const GError *cause);
void backoff_reset (Backoff *backoff);
