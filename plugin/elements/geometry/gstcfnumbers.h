/* Lists and matrices of numbers as the values of properties, in GstValueArrays. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

void gst_cf_numbers_to_list (GValue *value, const double *numbers, int count);
void gst_cf_numbers_to_rows (GValue *value, const double *numbers, int rows, int columns);

G_END_DECLS
