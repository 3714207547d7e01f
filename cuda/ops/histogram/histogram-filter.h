/* The filter that measures, draws and equalizes. Its report is a CfHistogramReport. */
#pragma once

#include "filter/class.h"
#include "ops/histogram/equalize.h"
#include "ops/histogram/graph.h"

G_BEGIN_DECLS

typedef struct {
  CfChannelSet channels;
  guint bins;
  CfRect roi;
  CfGraphSettings graph;
  CfEqualizeSettings equalize;
  double smoothing;
} CfHistogramSettings;

extern const CfFilterClass cf_histogram_filter_class;

G_END_DECLS
