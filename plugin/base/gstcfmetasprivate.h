/* What the files on metas share. Boxes of the input count from its buffer's corner, as in metas. */
#pragma once

#include "base/gstcfmetas.h"

typedef struct {
  GstCfMetaMove move;
  CfRect frame; /* in the input buffer */
} GstCfFollower;

/* Far outside any frame, and safe to add. */
#define GST_CF_FAR_AWAY (1 << 28)

/* The whole pixels of the output that show any of @rect. Empty if it is out of view. */
CfRect gst_cf_follow_box (const GstCfFollower *follower, CfRect rect);
/* If the picture is only stretched and shifted: where all of @rect goes, in view or not. */
gboolean gst_cf_follow_upright (const GstCfFollower *follower, CfRect *rect);
/* Returns what becomes of a picture with a video meta that covers @box, and moves @box. Returns
 * NULL if it is out of view. A mask keeps its values, and about its resolution. */
GstBuffer *gst_cf_follow_pixels (
    const GstCfFollower *follower, GstBuffer *pixels, CfRect *box, gboolean is_mask);

void gst_cf_follow_overlay (
    const GstCfFollower *follower, GstVideoOverlayComposition *composition, GstBuffer *output);
/* Returns FALSE if @meta is not GStreamer's analytics meta. */
gboolean gst_cf_follow_analytics (
    const GstCfFollower *follower, GstMeta *meta, GstBuffer *input, GstBuffer *output);
