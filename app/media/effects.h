/* The pipeline of our elements: turns a frame upright, dehazes it, frames it and adds the logo. */
#pragma once

#define effects_free old_effects_free
#define effects_new old_effects_new

#include "media/pipeline.h"
#include "media/pixels.h"

typedef struct {
  GstVideoOrientationMethod orientation; /* the turn that makes a frame upright */
  gboolean turn_back;                    /* gives the result the input's orientation */
  gboolean leave_hazy;                   /* for the left half of a comparison */
  ReportFunc on_report;                  /* gets cudadehaze's messages */
  gpointer user_data;
} EffectsPlan;

typedef struct Effects Effects;

/* Reads the picture of --logo, once for all pipelines. */
gboolean effects_load_logo (GError **error);

gboolean orientation_transposes (GstVideoOrientationMethod orientation);

/* All frames must have the format and size of the first. */
Effects *effects_new (const EffectsPlan *plan, const AVFrame *first, GError **error);
void effects_free (Effects *effects);

AVRational effects_pixel_aspect (const Effects *effects);

/* Each frame that is pushed can be pulled, in order. Pulling waits for it. */
void effects_push (
    Effects *effects, const AVFrame *frame, GstClockTime time, GstClockTime duration);
GstSample *effects_pull (Effects *effects, GError **error);
