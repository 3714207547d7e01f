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

/* The monotonic clock may have started less than a day ago. */
static gint64
point_of (gint64 time)
{
  return (time + 2 * G_TIME_SPAN_DAY) / (G_TIME_SPAN_DAY / DAY_POINTS);
}

void
status_add_to_day (Status *status, gint64 time, double haze)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&status->lock);
  gint64 number = point_of (time);
  DayPoint *point = &status->day[number % DAY_POINTS];

  if (point->number < number)
    *point = (DayPoint){ number };
  if (point->number == number) {
    point->sum += haze;
    point->count++;
  }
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
  gint64 number = point_of (g_get_monotonic_time ()) - DAY_POINTS + 1;

  for (int i = 0; i < DAY_POINTS; i++, number++) {
    const DayPoint *point = &status->day[number % DAY_POINTS];

    haze[i] = point->number == number ? point->sum / point->count : NAN;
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
