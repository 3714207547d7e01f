#include "cameras/tracks.h"

Tracks *
tracks_new (void)
{
  return g_atomic_rc_box_new0 (Tracks);
}

Tracks *
tracks_ref (Tracks *tracks)
{
  return g_atomic_rc_box_acquire (tracks);
}

static void
clear (gpointer data)
{
  Tracks *tracks = data;

  for (int i = 0; i < N_TRACKS; i++)
    avcodec_parameters_free (&tracks->codecs[i]);
}

void
tracks_unref (Tracks *tracks)
{
  g_atomic_rc_box_release_full (tracks, clear);
}

GDateTime *
date_of_time (gint64 time)
{
  g_autoptr (GDateTime) now = g_date_time_new_now_utc ();

  return g_date_time_add (now, time - g_get_monotonic_time ());
}
