#include "base/gstcfnumbers.h"

#include <math.h>

static double
to_number (const GValue *entry)
{
  GValue number = G_VALUE_INIT;

  return g_value_transform (entry, g_value_init (&number, G_TYPE_DOUBLE))
      ? g_value_get_double (&number)
      : NAN;
}

static guint
count_entries (const GValue *row)
{
  return GST_VALUE_HOLDS_ARRAY (row) ? gst_value_array_get_size (row) : 1;
}

int
gst_cf_numbers_from_value (double *numbers, int room, const GValue *value)
{
  int count = 0;

  for (guint i = 0; i < gst_value_array_get_size (value); i++) {
    const GValue *row = gst_value_array_get_value (value, i);
    gboolean is_even = count_entries (row) == count_entries (gst_value_array_get_value (value, 0));

    for (guint j = 0; j < count_entries (row); j++, count++) {
      const GValue *entry = GST_VALUE_HOLDS_ARRAY (row) ? gst_value_array_get_value (row, j) : row;

      if (count < room)
        numbers[count] = is_even ? to_number (entry) : NAN;
    }
  }
  return count;
}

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
