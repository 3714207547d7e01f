/* What is known of each camera, for --http. Any thread may use it. */
#pragma once

#include <glib.h>

#define DAY_POINTS 288

typedef struct {
  gboolean is_up, is_recording, is_publishing, alarm;
  gint64 frames, frames_left_out, connections;
  int width, height;
  gint64 time;                      /* of the latest frame, or 0 */
  double haze, confidence;          /* NAN before the first reading */
  double bit_rate, output_bit_rate; /* a second */
  /* Why it is down, and why an output fails. Empty if there is none. */
  char problem[200], recording_problem[200], publishing_problem[200];
} Figures;

typedef struct {
  gint64 number;
  float sum;
  int count;
} DayPoint;

typedef struct {
  char *name;

  GMutex lock;
  Figures figures;
  DayPoint day[DAY_POINTS];

  GMutex feed_lock; /* keeps the feed alive */
  struct Feed *feed;
} Status;

Status *status_new (const char *name);
Status *status_ref (Status *status);
void status_unref (Status *status);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Status, status_unref)

/* Runs a statement in which `figures` points to the status's own. */
#define STATUS_UPDATE(status, ...) \
  G_STMT_START \
  { \
    Figures *figures = &(status)->figures; \
    g_mutex_lock (&(status)->lock); \
    __VA_ARGS__; \
    g_mutex_unlock (&(status)->lock); \
  } \
  G_STMT_END

/* For one of the status's own texts. NULL empties it. */
void status_set_problem (Status *status, char *problem, const GError *error);

/* For a time of the last 24 hours. */
void status_add_to_day (Status *status, gint64 time, double haze);

Figures status_get (Status *status);

/* The age of the latest frame in seconds, or NAN. */
double figures_lag (const Figures *figures);

/* The mean haze of each part of the last 24 hours, from the oldest. NAN where there is none. */
void status_get_day (Status *status, double haze[DAY_POINTS]);

/* The statuses of all cameras, in their order. The first takes over the array. */
void status_set_all (GPtrArray *all);
GPtrArray *status_get_all (void);

/* A new reference, or NULL. */
Status *status_find (const char *name);
