/* The base class of every element. It owns the device, the memory, the transfers, the errors and
 * the statistics; an element gives it properties, caps rules and calls into the engine. */
#pragma once

#include "base/gstcfformat.h"
#include "base/gstcfsettings.h"
#include "filter/class.h"

#include <gst/base/gstbasetransform.h>

G_BEGIN_DECLS

#define GST_TYPE_CF_FILTER (gst_cf_filter_get_type ())
G_DECLARE_DERIVABLE_TYPE (GstCfFilter, gst_cf_filter, GST, CF_FILTER, GstBaseTransform)

/* Adds the fields of @report, which kernels wrote under @settings, to @structure. It may run on
 * another thread, after later frames. If the filter has a read_report(), @report is the state that
 * it has left, here and in watch(). */
typedef void (*GstCfDescribeFunc) (
    const void *report, const void *settings, GstStructure *structure);

typedef struct {
  const gchar *message_name, *meta_name;
  gboolean post_by_default;
  GstCfDescribeFunc describe;
  /* Optional: sees every report in the order of the frames, on the same thread as describe().
   * @times has the frame's timestamp, stream-time, running-time and duration. */
  void (*watch) (
      GstCfFilter *filter, const void *report, const void *settings, const GstStructure *times);
} GstCfReportInfo;

/* An element that changes caps overrides transform_caps(), and passes its result to the parent's,
 * which adds the choice of format and memory. It chains up from any other method that it overrides.
 */
struct _GstCfFilterClass {
  GstBaseTransformClass parent_class;

  /* Without an engine's filter, the settings are a plain struct that begins with a GstCfSettings.
   */
  gsize settings_size;

  /* The result is seldom the input buffer, so any layout and crop is welcome from upstream. */
  gboolean takes_any_layout;

  /* These three are as in CfFilterClass, and by default call the engine's filter. plan() may block.
   */
  CfAdds (*adds) (GstCfFilter *filter, const void *settings);
  GstFlowReturn (*plan) (GstCfFilter *filter, CfWork *work);
  gboolean (*process) (GstCfFilter *filter, CfWork *work);
  /* Optional: fixate_caps(), for @othercaps that are already narrowed to one format and memory. */
  GstCaps *(*fixate) (
      GstCfFilter *filter, GstPadDirection direction, GstCaps *caps, GstCaps *othercaps);

  /*< private >*/
  const CfFilterClass *engine;
  gsize settings_offset, report_size;
  const GstCfReportInfo *report;
};

/* Makes the element run @engine, and adds its settings as properties. It comes first. */
void gst_cf_filter_class_set_engine (GstCfFilterClass *klass, const CfFilterClass *engine);
/* Adds `sink` and `src`, which take @caps. */
void gst_cf_filter_class_add_pads (GstCfFilterClass *klass, GstCaps *caps);
/* Adds `post-messages`, `interval` and `attach-meta`. @info is static. */
void gst_cf_filter_class_add_reports (GstCfFilterClass *klass, const GstCfReportInfo *info);

/* The live settings, guarded by the object lock. A frame's work has a copy of its own. */
gpointer gst_cf_filter_get_settings (GstCfFilter *filter);
/* The state of the engine's filter, from start() to stop(). It is the streaming thread's. */
gpointer gst_cf_filter_get_state (GstCfFilter *filter);

/* For plan() and process(): the buffer in hand. */
GstBuffer *gst_cf_filter_get_input (GstCfFilter *filter);
/* For process(): makes a second frame, in any memory, readable by this frame's operations. Once for
 * each frame. */
gboolean gst_cf_filter_import (
    GstCfFilter *filter, GstBuffer *buffer, const GstVideoInfo *info, CfFrame *frame);

/* Answers the caps, accept-caps, allocation and context queries of a second sink pad, from the
 * pad's template. Returns FALSE for any other. */
gboolean gst_cf_filter_answer_side_query (GstCfFilter *filter, GstPad *pad, GstQuery *query);

G_END_DECLS
