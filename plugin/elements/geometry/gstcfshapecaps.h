/* The sizes that an element negotiates if it can scale. */
#pragma once

#include "image/shape.h"

#include <gst/gst.h>

G_BEGIN_DECLS

/* Of fixed caps. */
CfShape gst_cf_caps_get_shape (const GstCaps *caps);
/* Whether it has one format, whose chroma is subsampled. Encoders take that only in even sizes. */
gboolean gst_cf_structure_is_subsampled (const GstStructure *structure);

/* A copy of @caps that allows any size and pixel aspect ratio. */
GstCaps *gst_cf_caps_in_any_shape (const GstCaps *caps);
/* A copy of @caps with width and height swapped, and the pixel aspect ratio inverted. */
GstCaps *gst_cf_caps_turned (const GstCaps *caps);

/* Takes @allowed, and fixes each pixel aspect ratio to the nearest to that of @wanted. */
GstCaps *gst_cf_caps_fixate_pixels (GstCaps *allowed, CfShape wanted);
/* What @allowed has that is nearest to @wanted and best keeps its proportions. CF_MAX_SIZE is no
 * reason to settle for less: where only that bounds the size, the result may be larger. @index,
 * unless NULL, gets the structure that has it. */
CfShape gst_cf_caps_nearest_shape (const GstCaps *allowed, CfShape wanted, guint *index);
/* That structure, fixed to that shape. */
GstCaps *gst_cf_caps_fixate_shape (const GstCaps *allowed, CfShape wanted);

G_END_DECLS
