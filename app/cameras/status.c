#include "cameras/status.h"

#include <math.h>

G_LOCK_DEFINE_STATIC (listed);
static GPtrArray *listed;

Status *
status_new (const char *name)
{
  Status *status = g_atomic_rc_box_new0 (Status);

  status->name = g_strdup (name);
  status->figures.haze = status->figures.confidence = NAN;
  return status;
}

Status *
status_ref (Status *status)
{
  return g_atomic_rc_box_acquire (status);
}

static void
clear (gpointer status)
{
  g_free (((Status *) status)->name);
}

void
status_unref (Status *status)
{
  g_atomic_rc_box_release_full (status, clear);
}

void
status_set_problem (Status *status, char *problem, const GError *error)
{
  g_mutex_lock (&status->lock);
  g_strlcpy (problem, error ? error->message : "", sizeof status->figures.problem);
  /* A path may hold any bytes, and the last letter may have been cut. */
  for (char *bad = problem; !g_utf8_validate (bad, -1, (const char **) &bad);)
    *bad = '?';
  g_mutex_unlock (&status->lock);
}

static gint64
present_point (void)
{
  return g_get_monotonic_time () / (G_TIME_SPAN_DAY / DAY_POINTS) + DAY_POINTS;
}

void
status_add_reading (Status *status, double haze, double confidence, gboolean alarm)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&status->lock);
  gint64 number = present_point ();
  int index = number % DAY_POINTS;

  status->figures.haze = haze;
  status->figures.confidence = confidence;
  status->figures.alarm = alarm;
  if (status->day[index].number != number) {
    status->day[index].number = number;
    status->day[index].sum = status->day[index].count = 0;
  }
  status->day[index].sum += haze;
  status->day[index].count++;
}

Figures
status_get (Status *status)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&status->lock);

  return status->figures;
}

double
figures_lag (const Figures *figures)
{
  return figures->time ? MAX (g_get_monotonic_time () - figures->time, 0) / 1e6 : NAN;
}

void
status_get_day (Status *status, double haze[DAY_POINTS])
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&status->lock);
  gint64 number = present_point () - DAY_POINTS + 1;

  for (int i = 0; i < DAY_POINTS; i++, number++) {
    int index = number % DAY_POINTS;

    haze[i] = status->day[index].number == number
        ? status->day[index].sum / status->day[index].count
        : NAN;
  }
}

void
status_set_all (GPtrArray *all)
{
  G_LOCK (listed);
  g_clear_pointer (&listed, g_ptr_array_unref);
  listed = all;
  G_UNLOCK (listed);
}

GPtrArray *
status_get_all (void)
{
  G_LOCK (listed);
  GPtrArray *all = listed ? g_ptr_array_ref (listed) : g_ptr_array_new ();
  G_UNLOCK (listed);
  return all;
}

Status *
status_find (const char *name)
{
  g_autoptr (GPtrArray) all = status_get_all ();

  for (guint i = 0; i < all->len; i++) {
    if (g_str_equal (((Status *) all->pdata[i])->name, name))
      return status_ref (all->pdata[i]);
  }
  return NULL;
}
