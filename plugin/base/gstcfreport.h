/* What kernels measured, as a message on the bus or a meta on the frame. */
#pragma once

#include "base/gstcffilter.h"

G_BEGIN_DECLS

/* Whether a frame gets a message. @period is the state: GST_CLOCK_TIME_NONE at first. */
gboolean gst_cf_report_is_due (
    const GstCfSettings *settings, GstClockTime running_time, guint64 *period);

/* Delivers the report of the frame in hand. A message comes later; a meta makes the frame wait. The
 * output is still mapped, so the meta comes back in @fields, for gst_cf_report_attach(). */
gboolean gst_cf_report_deliver (GstCfFilter *filter, GstStructure **fields);
void gst_cf_report_attach (GstCfFilter *filter, GstBuffer *buffer, const GstStructure *fields);

G_END_DECLS
