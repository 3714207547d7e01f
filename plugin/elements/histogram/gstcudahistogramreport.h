/* A histogram as the fields of a message or a meta. */
#pragma once

#include "ops/histogram/count.h"

#include <gst/gst.h>

G_BEGIN_DECLS

void gst_cuda_histogram_describe (
    const CfHistogramReport *report, CfChannelSet channels, guint bins, GstStructure *structure);

G_END_DECLS
