#include "base/gstcfsettings.h"

#include "base/gstcffilter.h"

static gpointer
find_field (GObject *object, guint id)
{
  return G_STRUCT_MEMBER_P (
      gst_cf_filter_get_settings (GST_CF_FILTER (object)), id - GST_CF_SETTING_ID (0));
}

void
gst_cf_settings_set (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  gpointer field = find_field (object, id);

  GST_OBJECT_LOCK (object);
  if (G_VALUE_HOLDS_BOOLEAN (value))
    *(gboolean *) field = g_value_get_boolean (value);
  else if (G_VALUE_HOLDS_INT (value))
    *(gint *) field = g_value_get_int (value);
  else if (G_VALUE_HOLDS_UINT (value))
    *(guint *) field = g_value_get_uint (value);
  else if (G_VALUE_HOLDS_UINT64 (value))
    *(guint64 *) field = g_value_get_uint64 (value);
  else if (G_VALUE_HOLDS_DOUBLE (value))
    *(gdouble *) field = g_value_get_double (value);
  else
    *(gint *) field = g_value_get_enum (value);
  GST_OBJECT_UNLOCK (object);
}

void
gst_cf_settings_get (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  gconstpointer field = find_field (object, id);

  GST_OBJECT_LOCK (object);
  if (G_VALUE_HOLDS_BOOLEAN (value))
    g_value_set_boolean (value, *(const gboolean *) field);
  else if (G_VALUE_HOLDS_INT (value))
    g_value_set_int (value, *(const gint *) field);
  else if (G_VALUE_HOLDS_UINT (value))
    g_value_set_uint (value, *(const guint *) field);
  else if (G_VALUE_HOLDS_UINT64 (value))
    g_value_set_uint64 (value, *(const guint64 *) field);
  else if (G_VALUE_HOLDS_DOUBLE (value))
    g_value_set_double (value, *(const gdouble *) field);
  else
    g_value_set_enum (value, *(const gint *) field);
  GST_OBJECT_UNLOCK (object);
}

void
gst_cf_settings_install (gpointer klass, gsize offset, GParamSpec *pspec)
{
  GObjectClass *object_class = klass;

  if (!object_class->set_property)
    object_class->set_property = gst_cf_settings_set;
  if (!object_class->get_property)
    object_class->get_property = gst_cf_settings_get;
  g_object_class_install_property (object_class, GST_CF_SETTING_ID (offset), pspec);
}

static GParamSpec *
roi_param (const gchar *name, const gchar *nick, const gchar *blurb)
{
  return g_param_spec_uint (name, nick, blurb, 0, CF_MAX_SIZE, 0, GST_CF_PARAM_ANIMATED);
}

void
gst_cf_settings_install_roi (gpointer klass, gsize offset)
{
  gst_cf_settings_install (klass, offset + G_STRUCT_OFFSET (CfRect, x),
      roi_param ("roi-x", "Region left", "Left edge of the region that is measured, in pixels"));
  gst_cf_settings_install (klass, offset + G_STRUCT_OFFSET (CfRect, y),
      roi_param ("roi-y", "Region top", "Top edge of the region that is measured, in pixels"));
  gst_cf_settings_install (klass, offset + G_STRUCT_OFFSET (CfRect, width),
      roi_param ("roi-width", "Region width",
          "Width of the region that is measured, in pixels; 0 reaches to the right edge"));
  gst_cf_settings_install (klass, offset + G_STRUCT_OFFSET (CfRect, height),
      roi_param ("roi-height", "Region height",
          "Height of the region that is measured, in pixels; 0 reaches to the bottom edge"));
}

GType
gst_cf_enum_type (const gchar *name, const GEnumValue *values)
{
  GType type = g_type_from_name (name);

  return type ? type : g_enum_register_static (name, values);
}
