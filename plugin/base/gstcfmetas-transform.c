#include "base/gstcfmetas.h"

#define NAME "GstCudaRotateMeta"
#define FIELD "transform"

void
gst_cf_transform_to_value (const CfAffine *map, GValue *value)
{
  const double numbers[2][3] = { { map->x.per_x, map->x.per_y, map->x.origin },
    { map->y.per_x, map->y.per_y, map->y.origin } };

  for (int i = 0; i < 2; i++) {
    GValue row = G_VALUE_INIT;

    gst_value_array_init (&row, 3);
    for (int j = 0; j < 3; j++) {
      GValue number = G_VALUE_INIT;

      /* The sum turns a negative zero into a plain one. */
      g_value_set_double (g_value_init (&number, G_TYPE_DOUBLE), numbers[i][j] + 0.0);
      gst_value_array_append_and_take_value (&row, &number);
    }
    gst_value_array_append_and_take_value (value, &row);
  }
}

void
gst_cf_transform_meta_set (GstBuffer *buffer, const CfAffine *to_output)
{
  GstCustomMeta *meta = gst_buffer_get_custom_meta (buffer, NAME);
  GValue rows = G_VALUE_INIT;

  if (!meta)
    meta = gst_buffer_add_custom_meta (buffer, NAME);
  gst_cf_transform_to_value (to_output, gst_value_array_init (&rows, 2));
  gst_structure_take_value (gst_custom_meta_get_structure (meta), FIELD, &rows);
}

static CfLinear
read_row (const GValue *rows, guint index)
{
  const GValue *row = gst_value_array_get_value (rows, index);

  return (CfLinear){ g_value_get_double (gst_value_array_get_value (row, 0)),
    g_value_get_double (gst_value_array_get_value (row, 1)),
    g_value_get_double (gst_value_array_get_value (row, 2)) };
}

/* A later scaler's work joins the matrix, which so stays true of the buffer that has it. */
static gboolean
transform (GstBuffer *output, GstCustomMeta *meta, GstBuffer *input, GQuark kind, gpointer data,
    gpointer user_data)
{
  const GValue *rows = gst_structure_get_value (gst_custom_meta_get_structure (meta), FIELD);
  CfAffine step = cf_affine_shift (0, 0);

  if (GST_VIDEO_META_TRANSFORM_IS_SCALE (kind)) {
    const GstVideoMetaTransform *scale = data;

    step.x.per_x = (double) scale->out_info->width / scale->in_info->width;
    step.y.per_y = (double) scale->out_info->height / scale->in_info->height;
  } else if (!GST_META_TRANSFORM_IS_COPY (kind)) {
    return FALSE;
  }
  if (!rows)
    return FALSE;

  CfAffine map = cf_affine_after (step, (CfAffine){ read_row (rows, 0), read_row (rows, 1) });

  gst_cf_transform_meta_set (output, &map);
  return TRUE;
}

void
gst_cf_transform_meta_register (void)
{
  static const gchar *tags[] = { GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_SIZE_STR,
    GST_META_TAG_VIDEO_ORIENTATION_STR, NULL };
  static gsize is_registered;

  if (g_once_init_enter (&is_registered)) {
    gst_meta_register_custom (NAME, tags, transform, NULL, NULL);
    g_once_init_leave (&is_registered, TRUE);
  }
}
