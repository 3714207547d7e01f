/* The fog alarm: a threshold on the haze, with hysteresis and a delay. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* All zeros at first. */
typedef struct {
  gint raised;        /* atomic: any thread may read it */
  gboolean is_timing; /* readings have been calling for the other state */
  gdouble seconds;    /* for this long */
} CfFogAlarm;

/* Takes each reading in turn, with the seconds since the one before. Returns TRUE if `raised` has
 * changed. */
gboolean cf_fog_alarm_update (CfFogAlarm *alarm, gdouble haze, gdouble confidence, gdouble elapsed,
    gdouble threshold, gdouble delay);

G_END_DECLS
