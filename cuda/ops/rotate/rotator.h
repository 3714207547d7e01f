/* The filter that crops, flips, rotates and scales. */
#pragma once

#include "filter/sampling.h"
#include "ops/rotate/geometry.h"

G_BEGIN_DECLS

typedef struct {
  CfSampling sampling;
  CfGeometry geometry;
} CfRotatorSettings;

/* Of the latest frame. */
typedef struct {
  CfPlacement placement;
  CfNumbers transform;
} CfRotator;

extern const CfFilterClass cf_rotator_class;

G_END_DECLS
