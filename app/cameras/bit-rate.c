#include "cameras/bit-rate.h"

#include <math.h>

#define LONG_MEMORY 10.0
#define SHORT_MEMORY 1.5
/* A stream starts with a keyframe, which stands for about so many seconds. */
#define SHORTEST_SPAN 2.0
/* Below this nothing could be seen, and nothing would be saved. */
#define LEAST_CEILING 50000

static void
add (RateMeter *meter, int bytes, gint64 time, double memory)
{
  double passed = meter->time ? MAX (time - meter->time, 0) / 1e6 : 0;
  double kept = exp (-passed / memory);

  *meter = (RateMeter){ kept * meter->bits + 8.0 * bytes,
    kept * meter->seconds + memory * (1 - kept), MAX (time, meter->time) };
}

void
bit_rates_add_input (BitRates *rates, int bytes, gint64 time)
{
  add (&rates->input, bytes, time, LONG_MEMORY);
  add (&rates->recent_input, bytes, time, SHORT_MEMORY);
  add (&rates->output, 0, time, LONG_MEMORY);
}

void
bit_rates_add_output (BitRates *rates, int bytes, gint64 time)
{
  add (&rates->output, bytes, time, LONG_MEMORY);
}

double
rate_meter_get (const RateMeter *meter)
{
  return meter->bits / MAX (meter->seconds, SHORTEST_SPAN);
}

/* It follows a sudden rise, which is when something happens in the picture. An encoder may overrun
 * its ceiling for a while, so that is lowered when the result nears the limit. */
gint64
bit_rates_ceiling (const BitRates *rates)
{
  double input = rate_meter_get (&rates->input);
  double ceiling = rate_meter_get (&rates->output) > 1.75 * input
      ? 1.3 * input
      : 1.6 * MAX (input, rate_meter_get (&rates->recent_input));

  return MAX (ceiling, LEAST_CEILING);
}
