/* The base class of every element. It owns the device, the memory, the transfers, the errors and
 * the statistics; an element gives it properties, caps rules and calls into the engine. */
#pragma once

#include "base/gstcfsettings.h"
#include "base/gstcfwork.h"

#include <gst/base/gstbasetransform.h>

G_BEGIN_DECLS

#define GST_TYPE_CF_FILTER (gst_cf_filter_get_type ())
G_DECLARE_DERIVABLE_TYPE (GstCfFilter, gst_cf_filter, GST, CF_FILTER, GstBaseTransform)

/* Adds the fields of @report, which kernels wrote under @settings, to @structure. It may run on
 * another thread, after later frames. */
typedef void (*GstCfDescribeFunc) (
    const void *report, const void *settings, GstStructure *structure);

typedef struct {
  const gchar *message_name, *meta_name;
  gboolean post_by_default;
  gsize size;
  GstCfDescribeFunc describe;
  /* Optional: sees every report in the order of the frames, on the same thread as describe().
   * @times has the frame's timestamp, stream-time, running-time and duration. */
  void (*watch) (
      GstCfFilter *filter, const void *report, const void *settings, const GstStructure *times);
} GstCfReportInfo;

/* What an element may put into a frame that the input's format need not hold. If the output's
 * format does, the element works in one that does too. Each of the others implies the first. */
typedef enum {
  GST_CF_ADDS_LEVELS = 1 << 0,  /* values between the input's */
  GST_CF_ADDS_COLOR = 1 << 1,   /* colour, to gray */
  GST_CF_ADDS_DRAWING = 1 << 2, /* colour that may change from one pixel to the next */
  GST_CF_ADDS_ALPHA = 1 << 3,
} GstCfAdds;

/* An element that changes caps overrides transform_caps(), and passes its result to the parent's,
 * which adds the choice of format and memory. It chains up from any other method that it overrides.
 */
struct _GstCfFilterClass {
  GstBaseTransformClass parent_class;

  /* The element's settings are a plain struct that begins with a GstCfSettings. */
  gsize settings_size;

  /* The result is seldom the input buffer, so any layout and crop is welcome from upstream. */
  gboolean takes_any_layout;

  /* Optional, for negotiation and for each frame. Without it, the element adds levels. */
  GstCfAdds (*adds) (GstCfFilter *filter, const void *settings);
  /* Says what the frame needs, in the fields of @work that are marked for it. It may block. */
  GstFlowReturn (*plan) (GstCfFilter *filter, GstCfWork *work);
  /* Queues the work. Not called for GST_CF_ACCESS_NONE. Returns FALSE once a gst_cf_work_
   * function has failed. */
  gboolean (*process) (GstCfFilter *filter, GstCfWork *work);
  /* Optional: fixate_caps(), for @othercaps that are already narrowed to one format and memory. */
  GstCaps *(*fixate) (
      GstCfFilter *filter, GstPadDirection direction, GstCaps *caps, GstCaps *othercaps);

  /*< private >*/
  const GstCfReportInfo *report;
};

/* Adds `sink` and `src`, which take @caps. */
void gst_cf_filter_class_add_pads (GstCfFilterClass *klass, GstCaps *caps);
/* Adds `post-messages`, `interval` and `attach-meta`. @info is static. */
void gst_cf_filter_class_add_reports (GstCfFilterClass *klass, const GstCfReportInfo *info);

/* The live settings, guarded by the object lock. A frame's work has a copy of its own. */
gpointer gst_cf_filter_get_settings (GstCfFilter *filter);

/* Answers the caps, accept-caps, allocation and context queries of a second sink pad, from the
 * pad's template. Returns FALSE for any other. */
gboolean gst_cf_filter_answer_side_query (GstCfFilter *filter, GstPad *pad, GstQuery *query);

G_END_DECLS
