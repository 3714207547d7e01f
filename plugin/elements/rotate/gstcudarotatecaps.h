/* The sizes that cudarotate negotiates. */
#pragma once

#include "ops/rotate/geometry.h"

#include <gst/gst.h>

G_BEGIN_DECLS

/* Of fixed caps. */
CfShape gst_cuda_rotate_caps_shape (const GstCaps *caps);

/* A copy of @caps that allows any size and pixel aspect ratio. */
GstCaps *gst_cuda_rotate_caps_any_shape (const GstCaps *caps);
/* A copy of @caps with width and height swapped, and the pixel aspect ratio inverted. */
GstCaps *gst_cuda_rotate_caps_turned (const GstCaps *caps);

/* Takes @allowed, and fixates it to @wanted, or else to what best keeps its proportions, and to
 * the colours of @other, the caps of the other pad. */
GstCaps *gst_cuda_rotate_caps_fixate (GstCaps *allowed, CfShape wanted, const GstCaps *other);

G_END_DECLS
