/* Keeps the result within twice the camera's bit rate. Zeroed memory is a fresh one. */
#pragma once

#include <glib.h>

/* A mean that fades. */
typedef struct {
  double bits, seconds;
  gint64 time;
} RateMeter;

typedef struct {
  RateMeter input, recent_input, output;
} BitRates;

void bit_rates_add_input (BitRates *rates, int bytes, gint64 time);
void bit_rates_add_output (BitRates *rates, int bytes, gint64 time);

/* In bits a second. */
double rate_meter_get (const RateMeter *meter);
gint64 bit_rates_ceiling (const BitRates *rates);
