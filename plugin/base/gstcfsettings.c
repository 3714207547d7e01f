#include "base/gstcfsettings.h"

#include "base/gstcffilterprivate.h"
#include "base/gstcfnumbers.h"

#define MATRIX_ROWS 3

static GQuark
setting_quark (void)
{
  return g_quark_from_static_string ("cf-setting");
}

static gpointer
find_field (GObject *object, guint id)
{
  return gst_cf_filter_get_private (object)->settings.bytes + id - GST_CF_SETTING_ID (0);
}

/* A list that does not suit is kept as numbers that the filter refuses. */
static void
set_list (CfNumbers *list, const GValue *value, GParamSpec *pspec)
{
  const CfSetting *setting = g_param_spec_get_qdata (pspec, setting_quark ());
  int rows = (int) gst_value_array_get_size (value);

  list->count = gst_cf_numbers_from_value (list->value, CF_MAX_NUMBERS, value);
  if (setting->columns && rows > 1 && list->count != rows && list->count != rows * setting->columns)
    list->value[0] = NAN;
}

static void
get_list (const CfNumbers *list, GValue *value, GParamSpec *pspec)
{
  const CfSetting *setting = g_param_spec_get_qdata (pspec, setting_quark ());

  if (list->count == 0 && setting->if_empty)
    list = setting->if_empty;
  if (setting->columns && list->count == MATRIX_ROWS * setting->columns)
    gst_cf_numbers_to_rows (value, list->value, MATRIX_ROWS, setting->columns);
  else
    gst_cf_numbers_to_list (value, list->value, MIN (list->count, CF_MAX_NUMBERS));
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
  else if (G_VALUE_HOLDS_STRING (value))
    *(const gchar **) field = g_strcmp0 (g_value_get_string (value), "") > 0
        ? g_intern_string (g_value_get_string (value))
        : NULL;
  else if (GST_VALUE_HOLDS_ARRAY (value))
    set_list (field, value, pspec);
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
  else if (G_VALUE_HOLDS_STRING (value))
    g_value_set_string (value, *(const gchar *const *) field);
  else if (GST_VALUE_HOLDS_ARRAY (value))
    get_list (field, value, pspec);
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

static GType
find_choice_type (const CfSetting *setting)
{
  GType type = g_type_from_name (setting->type_name);
  const CfChoice *choices = setting->info.choices;

  if (type)
    return type;

  GEnumValue *values = g_new0 (GEnumValue, (gsize) setting->info.most + 2);
  for (int i = 0; choices[i].name; i++)
    values[i] = (GEnumValue){ i, choices[i].description, choices[i].name };
  return g_enum_register_static (setting->type_name, values);
}

static GParamSpec *
describe (const CfSetting *setting)
{
  static const GParamFlags all_flags[] = {
    [CF_CHANGES_ANIMATED] = GST_CF_PARAM_ANIMATED,
    [CF_CHANGES_PLAYING] = GST_CF_PARAM_PLAYING,
    [CF_CHANGES_AT_START] = GST_CF_PARAM | GST_PARAM_MUTABLE_READY,
  };
  const CfSettingInfo *info = &setting->info;
  const gchar *name = info->name, *nick = setting->title, *blurb = info->description;
  GParamFlags flags = all_flags[setting->changes];

  switch (info->type) {
    case CF_SETTING_BOOLEAN:
      return g_param_spec_boolean (name, nick, blurb, info->initial != 0, flags);
    case CF_SETTING_NUMBER:
      return g_param_spec_double (name, nick, blurb, info->least, info->most, info->initial, flags);
    case CF_SETTING_CHOICE:
      return g_param_spec_enum (
          name, nick, blurb, find_choice_type (setting), (gint) info->initial, flags);
    case CF_SETTING_LIST:
      return gst_param_spec_array (name, nick, blurb, NULL, flags);
    case CF_SETTING_TEXT:
      return g_param_spec_string (name, nick, blurb, NULL, flags);
    default:
      if (setting->is_unsigned)
        return g_param_spec_uint (name, nick, blurb, (guint) info->least, (guint) info->most,
            (guint) info->initial, flags);
      return g_param_spec_int (
          name, nick, blurb, (gint) info->least, (gint) info->most, (gint) info->initial, flags);
  }
}

void
gst_cf_settings_install_table (gpointer klass, gsize offset, const CfSetting *table)
{
  for (; table->info.name; table++) {
    GParamSpec *pspec = describe (table);

    g_param_spec_set_qdata (pspec, setting_quark (), (gpointer) table);
    gst_cf_settings_install (klass, offset + table->offset, pspec);
  }
}

GType
gst_cf_enum_type (const gchar *name, const GEnumValue *values)
{
  GType type = g_type_from_name (name);

  return type ? type : g_enum_register_static (name, values);
}
