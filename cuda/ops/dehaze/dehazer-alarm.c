#include "ops/dehaze/dehazer-alarm.h"

#include "ops/dehaze/reading/history.h"

/* The alarm ends below this share of the threshold. */
#define HYSTERESIS 0.8
/* Frames' times are rounded, so their sum may fall just short of the delay. */
#define ROUNDING 0.001

gboolean
cf_fog_alarm_update (CfFogAlarm *alarm, gdouble haze, gdouble confidence, gdouble elapsed,
    gdouble threshold, gdouble delay)
{
  gboolean raised = g_atomic_int_get (&alarm->raised);
  gboolean is_foggy = haze >= (raised ? HYSTERESIS * threshold : threshold);
  gboolean disagrees = confidence >= CF_LEAST_CONFIDENCE && is_foggy != raised;

  alarm->seconds = alarm->is_timing && disagrees ? alarm->seconds + elapsed : 0;

  gboolean changes = threshold > 0 ? disagrees && alarm->seconds + ROUNDING >= delay : raised;

  alarm->is_timing = threshold > 0 && disagrees && !changes;
  if (changes)
    g_atomic_int_set (&alarm->raised, !raised);
  return changes;
}
