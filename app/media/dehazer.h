/* Takes decoded frames of any format, and delivers them with all that the options ask for. */
#pragma once

#include "media/effects.h"

typedef struct {
  AVRational time_base;
  GstVideoOrientationMethod orientation;
  gboolean keep_orientation; /* otherwise the result is upright */
  gboolean compare;
  guint lag; /* frames that may be under way when a push returns */
  FrameFunc deliver;
  ReportFunc on_report;
  gpointer user_data;
} DehazerPlan;

typedef struct Dehazer Dehazer;

/* Later frames are brought to the format and size of the first, which is not pushed by this. */
Dehazer *dehazer_new (const DehazerPlan *plan, const AVFrame *first, GError **error);
void dehazer_free (Dehazer *dehazer);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Dehazer, dehazer_free)

/* Interlaced frames cannot be turned, scaled or drawn on. */
gboolean dehazer_deinterlaces (const Dehazer *dehazer);

/* NULL delivers the frames that are under way. */
gboolean dehazer_push (Dehazer *dehazer, AVFrame *frame, GError **error);
