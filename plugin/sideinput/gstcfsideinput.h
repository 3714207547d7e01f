/* The base class of an element with a second video input. It owns the request pad, with its events,
 * seeks and state changes, and pairs each main frame with a side frame by running time.
 *
 * An element adds the pad in class_init(), calls gst_cf_side_input_take() in plan(), and imports
 * gst_cf_side_input_get_frame() in process(). */
#pragma once

#include "base/gstcffilter.h"

G_BEGIN_DECLS

#define GST_TYPE_CF_SIDE_INPUT (gst_cf_side_input_get_type ())
G_DECLARE_DERIVABLE_TYPE (GstCfSideInput, gst_cf_side_input, GST, CF_SIDE_INPUT, GstCfFilter)

struct _GstCfSideInputClass {
  GstCfFilterClass parent_class;
};

/* What follows the last frame of the side stream. */
typedef enum {
  GST_CF_EOS_HOLD,
  GST_CF_EOS_CLEAR,
} GstCfEosAction;

typedef struct {
  GstBuffer *buffer;
  GstVideoInfo info;
  guint64 serial; /* never 0; the same for as long as the picture is */
} GstCfSideFrame;

/* Adds the request pad, and takes @caps. */
void gst_cf_side_input_class_add_pad (GstCfSideInputClass *klass, const gchar *name, GstCaps *caps);

/* For plan(): picks the side frame for the main frame in hand, and waits for it; briefly, if the
 * main stream is live. Returns GST_FLOW_OK or GST_FLOW_FLUSHING. */
GstFlowReturn gst_cf_side_input_take (GstCfSideInput *self, GstCfEosAction eos_action);

/* For plan() and process(): the frame that was picked, or NULL if there is none. */
const GstCfSideFrame *gst_cf_side_input_get_frame (GstCfSideInput *self);

G_END_DECLS
