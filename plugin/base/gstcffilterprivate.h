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
  guint8 room[1024];
} GstCfAnySettings;

typedef struct {
  GstCfAnySettings settings;
  GstCfDeviceChoice device_choice;

  /* The streaming thread's. */
  GstCfPadFormat input_format, output_format;
  gboolean converts;
  GstCfAdds negotiated_adds;
  GstCfDownstream downstream;
  guint64 message_period;
  GstCfAnySettings frame_settings;
  GstCfTransit transit;
  GstCfRoute logged_route;
} GstCfFilterPrivate;

GstCfFilterPrivate *gst_cf_filter_get_private (gpointer filter);
GstCfAdds gst_cf_filter_get_adds (gpointer filter, const GstCfAnySettings *settings);

G_END_DECLS
