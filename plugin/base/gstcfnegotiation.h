/* Caps, and the choice between system memory and CUDAMemory. */
#pragma once

#include "base/gstcfformat.h"

G_BEGIN_DECLS

/* What negotiation settled for a pad. */
typedef struct {
  GstCaps *caps;
  GstVideoInfo info;
  gboolean is_video, is_cuda_memory;
} GstCfPadFormat;

gboolean gst_cf_caps_are_cuda_memory (const GstCaps *caps);

/* Fails for video caps that do not describe a frame. The formats keep references to their caps.
 * A part of the colours that one side leaves unknown is taken from the other. */
gboolean gst_cf_pad_formats_set (
    GstCfPadFormat *input, GstCaps *incaps, GstCfPadFormat *output, GstCaps *outcaps);
/* Whether pixels must be converted on the way from one to the other. */
gboolean gst_cf_video_needs_converting (const GstVideoInfo *from, const GstVideoInfo *to);

/* Whether a buffer of one could serve as a buffer of the other. */
gboolean gst_cf_pad_formats_share_buffers (const GstCfPadFormat *a, const GstCfPadFormat *b);

/* @caps, and then the same video in the other memory. */
GstCaps *gst_cf_caps_in_any_memory (GstCaps *caps);
/* These two take their first argument. The second keeps what is in the memory of @like or, if
 * nothing is, in the memory that comes first. */
GstCaps *gst_cf_caps_without_cuda_memory (GstCaps *caps);
GstCaps *gst_cf_caps_in_one_memory (GstCaps *caps, const GstCaps *like);

G_END_DECLS
