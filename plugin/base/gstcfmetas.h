/* Metas that name a place in the frame, when the picture moves. */
#pragma once

#include "image/affine.h"
#include "image/frame.h"

#include <gst/video/video.h>

G_BEGIN_DECLS

typedef struct {
  const GstVideoInfo *in, *out;
  CfRect shown;       /* the part of the input frame that the output can show */
  CfAffine to_output; /* from positions in the input frame */
} GstCfMetaMove;

gboolean gst_cf_meta_has_place (const GstMeta *meta);

/* Adds @meta of @input to @output, where the picture went. What cannot follow is left out: only
 * regions follow a slant, and before GStreamer 1.28 others' metas follow only a plain scale. */
void gst_cf_meta_follow (
    GstMeta *meta, GstBuffer *input, GstBuffer *output, const GstCfMetaMove *move);

/* For a map that is not affine. The first gives a region's box in the frame that @info describes,
 * whose corner is not always the buffer's. The second adds a copy at @box, unless that is empty. */
CfRect gst_cf_region_meta_get_box (
    const GstVideoRegionOfInterestMeta *region, GstBuffer *buffer, const GstVideoInfo *info);
void gst_cf_region_meta_copy (
    const GstVideoRegionOfInterestMeta *region, GstBuffer *output, CfRect box);

G_END_DECLS
