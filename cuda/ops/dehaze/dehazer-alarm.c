#include "ops/dehaze/dehazer-alarm.h"

/* The alarm ends below this share of the threshold. */
#define HYSTERESIS 0.8
#define LEAST_CONFIDENCE 0.5
/* Frames' times are rounded, so their sum may fall just short of the delay. */
#define ROUNDING 0.001

gboolean
cf_fog_alarm_update (
    CfFogAlarm *alarm, const CfDehazeReport *report, gdouble threshold, gdouble delay)
{
  gboolean raised = g_atomic_int_get (&alarm->raised);
  gboolean is_foggy = report->haze >= (raised ? HYSTERESIS * threshold : threshold);
  gboolean disagrees = report->confidence >= LEAST_CONFIDENCE && is_foggy != raised;

  alarm->seconds = alarm->is_timing && disagrees ? alarm->seconds + report->elapsed : 0;

  gboolean changes = threshold > 0 ? disagrees && alarm->seconds + ROUNDING >= delay : raised;

  alarm->is_timing = threshold > 0 && disagrees && !changes;
  if (changes)
    g_atomic_int_set (&alarm->raised, !raised);
  return changes;
}
