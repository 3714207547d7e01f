/* Metas that name a place in the frame, when the picture moves. */
#pragma once

#include "image/affine.h"
#include "image/frame.h"
#include "image/resample/filter.h"

#include <gst/video/video.h>

G_BEGIN_DECLS

/* A picture in host memory that lies over a part of a frame, such as a subtitle or a mask. */
typedef struct {
  CfFrame pixels;
  CfAffine to_frame; /* only scales and shifts */
} GstCfLayer;

/* A map that no matrix describes. */
typedef struct {
  /* The box around the place where a rectangle of the input lands. Empty if it is out of view. */
  CfRect (*follow) (gconstpointer data, CfRect box);
  /* Fills a layer of the output from one of the input, and with zeros around that. */
  void (*redraw) (
      gconstpointer data, const GstCfLayer *from, const GstCfLayer *to, CfInterpolation filter);
  gconstpointer data;
  gsize size; /* of the data, which points to nothing else */
} GstCfCurvedMap;

typedef struct {
  const GstVideoInfo *in, *out;
  CfRect shown;       /* the part of the input frame that the output can show */
  CfAffine to_output; /* from positions in the input frame */

  /* Optional. */
  GstCfCurvedMap curved; /* instead of `to_output` */
  CfRect viewport;       /* the output without its borders */
  GHashTable **redrawn;  /* starts as NULL, and keeps overlays for the next frame */
} GstCfMetaMove;

gboolean gst_cf_meta_has_place (const GstMeta *meta);

/* Adds @meta of @input to @output, where the picture went. Regions, detections and overlays follow
 * any map. Any other meta goes as far as its own transform function takes it, or is left out. */
void gst_cf_meta_follow (
    GstMeta *meta, GstBuffer *input, GstBuffer *output, const GstCfMetaMove *move);

/* GstCudaRotateMeta, a custom meta with the matrix that led to a buffer's pixels. */
void gst_cf_transform_meta_register (void);
/* Replaces an earlier one. */
void gst_cf_transform_meta_set (GstBuffer *buffer, const CfAffine *to_output);
/* Appends the two rows to a GstValueArray. */
void gst_cf_transform_to_value (const CfAffine *map, GValue *value);

G_END_DECLS
