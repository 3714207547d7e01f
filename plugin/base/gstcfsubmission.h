/* What one frame has put on the device. The gst_cf_work_ functions add to it. */
#pragma once

#include "base/gstcfinput.h"

G_BEGIN_DECLS

struct GstCfSubmission {
  GstCfBackend *backend;
  CfStream *stream; /* NULL while there is nothing to do */
  CfFence *kernel_start;
  GstCfInput side;
  gsize report_size;
  gpointer report;
  GError *error;
};

G_END_DECLS
