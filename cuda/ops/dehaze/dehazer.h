/* The dehazing filter: a stream's settings, time, restarts, reading and alarm. */
#pragma once

#include "filter/class.h"
#include "filter/denoise-stream.h"
#include "ops/dehaze/dehaze.h"
#include "ops/dehaze/dehazer-alarm.h"

G_BEGIN_DECLS

typedef struct {
  CfDehazeMethod method;
  CfDehazeView view;
  double strength, min_transmission, smoothing, far_strength, relight, denoise;
  double alarm_threshold, alarm_delay;
  const char *history_location;
  gboolean wrap;
  guint airlight;
  CfRect roi;
  int patch_radius, guide_radius;
  double omega, airlight_fraction, guide_epsilon;
} CfDehazerSettings;

extern const CfSetting cf_dehazer_settings[];

/* Of the latest report. */
typedef struct {
  double haze, confidence;
  CfNumbers airlight; /* R, G, B from 0 to 1 */
  CfFogAlarm alarm;
  gboolean alarm_has_changed;
} CfDehazerReading;

typedef struct {
  /* These two belong to the thread that reads reports. */
  CfDehazerReading reading;
  CfHistory *history;

  /* Seconds since a frame was measured, since one was reported, and until the history wants one. */
  double unmeasured, unreported, until_history;
  gboolean wants_luma; /* of this frame, for the history */

  /* These describe the frame before. */
  gboolean was_measured;
  CfDehazeSettings last_settings;
  guint64 last_time;
  CfDenoiseStream denoise;
} CfDehazer;

extern const CfFilterClass cf_dehazer_class;

G_END_DECLS
