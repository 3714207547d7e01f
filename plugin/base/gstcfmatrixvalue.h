/* A 3x4 matrix as the value of a property. */
#pragma once

#include "image/colour.h"

#include <gst/gst.h>

G_BEGIN_DECLS

/* @value is a GstValueArray of three rows or of twelve numbers, or empty for the identity.
 * Anything else gives a matrix that is not valid. */
void gst_cf_matrix_from_value (CfMatrix *matrix, const GValue *value);
gboolean gst_cf_matrix_is_valid (const CfMatrix *matrix);
void gst_cf_matrix_to_value (const CfMatrix *matrix, GValue *value);

G_END_DECLS
