/* Lists and matrices of numbers as the values of properties, in GstValueArrays. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* Reads a list, or equally long rows one after the other, and returns the count. Only the first
 * @room are kept. An entry that is no number, or is in a row of another length, gives NAN. */
int gst_cf_numbers_from_value (double *numbers, int room, const GValue *value);

void gst_cf_numbers_to_list (GValue *value, const double *numbers, int count);
void gst_cf_numbers_to_rows (GValue *value, const double *numbers, int rows, int columns);

G_END_DECLS
