#include "elements/geometry/gstcfnumbers.h"

void
gst_cf_numbers_to_list (GValue *value, const double *numbers, int count)
{
  for (int i = 0; i < count; i++) {
    GValue number = G_VALUE_INIT;

    /* The sum turns a negative zero into a plain one. */
    g_value_set_double (g_value_init (&number, G_TYPE_DOUBLE), numbers[i] + 0.0);
    gst_value_array_append_and_take_value (value, &number);
  }
}

void
gst_cf_numbers_to_rows (GValue *value, const double *numbers, int rows, int columns)
{
  for (int i = 0; i < rows; i++, numbers += columns) {
    GValue row = G_VALUE_INIT;

    gst_cf_numbers_to_list (gst_value_array_init (&row, columns), numbers, columns);
    gst_value_array_append_and_take_value (value, &row);
  }
}
