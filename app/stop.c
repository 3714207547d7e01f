#include "stop.h"

#include <signal.h>

#define LONGEST_NAP (G_USEC_PER_SEC / 10)

static gint requested;

void
stop_request (void)
{
  g_atomic_int_set (&requested, TRUE);
}

gboolean
stop_is_requested (void)
{
  return g_atomic_int_get (&requested);
}

gboolean
stop_is_requested_for (const gint *cancel)
{
  return stop_is_requested () || (cancel && g_atomic_int_get (cancel));
}

static void
on_signal (int number)
{
  stop_request ();
}

void
stop_on_signals (void)
{
  /* The same signal again ends the program at once. */
  struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESETHAND | SA_RESTART };

  sigaction (SIGINT, &action, NULL);
  sigaction (SIGTERM, &action, NULL);
  /* A closed terminal finishes the files too, unless nohup has said to go on. */
  if (signal (SIGHUP, SIG_IGN) != SIG_IGN)
    sigaction (SIGHUP, &action, NULL);
  /* These come as errors of the write instead. */
  signal (SIGPIPE, SIG_IGN);
  signal (SIGXFSZ, SIG_IGN);
}

void
stop_sleep_until (gint64 time, const gint *cancel)
{
  gint64 left;

  while (!stop_is_requested_for (cancel) && (left = time - g_get_monotonic_time ()) > 0)
    g_usleep (MIN (left, LONGEST_NAP));
}
