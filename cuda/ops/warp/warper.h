/* The filter that corrects lenses and perspective, and shows views. */
#pragma once

#include "filter/sampling.h"
#include "ops/warp/view.h"

G_BEGIN_DECLS

typedef struct {
  CfSampling sampling;
  CfWarpSettings view;
} CfWarperSettings;

/* Of the latest frame. */
typedef struct {
  CfRect crop; /* the picture, in the input; empty if the frame passed */
  CfView view;
} CfWarper;

extern const CfFilterClass cf_warper_class;

G_END_DECLS
