/* Adaptive dehazing of one picture, written plainly in double precision from the manual. */
#pragma once

#include "support/picture.h"

typedef struct {
  double strength, min_transmission, far_strength;
  guint32 airlight;
} AdaptiveSettings;

#define ADAPTIVE_DEFAULTS ((AdaptiveSettings){ 1, 0.1, 0.85, 0 })

typedef struct {
  Picture *result, *transmission, *dark_channel; /* the views */
  double airlight[3], haze;
} AdaptiveResult;

AdaptiveResult adaptive_reference (const Picture *picture, AdaptiveSettings settings);
void adaptive_result_clear (AdaptiveResult *result);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (AdaptiveResult, adaptive_result_clear)
