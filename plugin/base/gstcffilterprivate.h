/* What the files of the base class share. */
#pragma once

#include "base/gstcfallocation.h"
#include "base/gstcfdevicechoice.h"
#include "base/gstcffilter.h"
#include "base/gstcfnegotiation.h"
#include "base/gstcfroute.h"

G_BEGIN_DECLS

typedef union {
  GstCfSettings base;
  guint8 bytes[1024];
} GstCfAnySettings;

typedef struct {
  GstCfAnySettings settings;
  GstCfDeviceChoice device_choice;

  /* The streaming thread's. */
  gpointer state;
  GstCfPadFormat input_format, output_format;
  gboolean converts;
  CfAdds negotiated_adds;
  GstCfDownstream downstream;
  guint64 message_period;
  GstCfAnySettings frame_settings;
  GstCfTransit transit;
  GstCfRoute logged_route;
} GstCfFilterPrivate;

GstCfFilterPrivate *gst_cf_filter_get_private (gpointer filter);
CfAdds gst_cf_filter_get_adds (gpointer filter, const GstCfAnySettings *all);

/* These call the engine's filter. */
GstFlowReturn gst_cf_filter_plan (GstCfFilter *filter, CfWork *work);
gboolean gst_cf_filter_process (GstCfFilter *filter, CfWork *work);
void gst_cf_filter_post_warnings (GstCfFilter *filter);

G_END_DECLS
