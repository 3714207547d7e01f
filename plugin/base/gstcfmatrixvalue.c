#include "base/gstcfmatrixvalue.h"

static const GValue *
find_entry (const GValue *value, guint row, guint column)
{
  if (gst_value_array_get_size (value) == 12)
    return gst_value_array_get_value (value, row * 4 + column);
  if (gst_value_array_get_size (value) != 3)
    return NULL;

  const GValue *entries = gst_value_array_get_value (value, row);
  if (!GST_VALUE_HOLDS_ARRAY (entries) || gst_value_array_get_size (entries) != 4)
    return NULL;
  return gst_value_array_get_value (entries, column);
}

void
gst_cf_matrix_from_value (CfMatrix *matrix, const GValue *value)
{
  *matrix = CF_MATRIX_IDENTITY;
  for (guint i = 0; gst_value_array_get_size (value) > 0 && i < 12; i++) {
    const GValue *entry = find_entry (value, i / 4, i % 4);
    GValue number = G_VALUE_INIT;

    g_value_init (&number, G_TYPE_FLOAT);
    matrix->m[i / 4][i % 4] =
        entry && g_value_transform (entry, &number) ? g_value_get_float (&number) : NAN;
  }
}

gboolean
gst_cf_matrix_is_valid (const CfMatrix *matrix)
{
  for (guint i = 0; i < 12; i++) {
    if (!isfinite (matrix->m[i / 4][i % 4]))
      return FALSE;
  }
  return TRUE;
}

void
gst_cf_matrix_to_value (const CfMatrix *matrix, GValue *value)
{
  for (int row = 0; row < 3; row++) {
    GValue entries = G_VALUE_INIT, number = G_VALUE_INIT;

    gst_value_array_init (&entries, 4);
    g_value_init (&number, G_TYPE_DOUBLE);
    for (int column = 0; column < 4; column++) {
      g_value_set_double (&number, matrix->m[row][column]);
      gst_value_array_append_value (&entries, &number);
    }
    gst_value_array_append_and_take_value (value, &entries);
  }
}
