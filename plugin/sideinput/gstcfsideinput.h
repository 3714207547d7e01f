/* The base class of an element with a second video input. It owns the request pad, with its events,
 * seeks and state changes, and pairs each main frame with a side frame by running time.
 *
 * An element adds the pad in class_init(), and its engine's filter finds the side frame in the
 * work. */
#pragma once

#include "base/gstcffilter.h"

G_BEGIN_DECLS

#define GST_TYPE_CF_SIDE_INPUT (gst_cf_side_input_get_type ())
G_DECLARE_DERIVABLE_TYPE (GstCfSideInput, gst_cf_side_input, GST, CF_SIDE_INPUT, GstCfFilter)

/* What follows the last frame of the side stream. */
typedef enum {
  GST_CF_EOS_HOLD,
  GST_CF_EOS_CLEAR,
} GstCfEosAction;

struct _GstCfSideInputClass {
  GstCfFilterClass parent_class;

  /* Optional: without it, the last frame is held. */
  GstCfEosAction (*get_eos_action) (const void *settings);
};

typedef struct {
  GstBuffer *buffer;
  GstVideoInfo info;
  guint64 serial; /* never 0; the same for as long as the picture is */
} GstCfSideFrame;

/* Adds the request pad, and takes @caps. */
void gst_cf_side_input_class_add_pad (GstCfSideInputClass *klass, const gchar *name, GstCaps *caps);

G_END_DECLS
