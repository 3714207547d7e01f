#include "filter/settings.h"

#include "runtime/device.h"

#include <string.h>

const CfSetting *
cf_settings_find (const CfSetting *table, const char *name)
{
  for (; table && table->info.name; table++) {
    if (g_strcmp0 (table->info.name, name) == 0)
      return table;
  }
  return NULL;
}

static void
store (const CfSetting *setting, void *settings, double number)
{
  if (setting->info.type == CF_SETTING_NUMBER)
    G_STRUCT_MEMBER (double, settings, setting->offset) = number;
  else if (setting->is_unsigned)
    G_STRUCT_MEMBER (guint, settings, setting->offset) = (guint) number;
  else
    G_STRUCT_MEMBER (int, settings, setting->offset) = (int) number;
}

void
cf_settings_init (const CfSetting *table, void *settings)
{
  for (; table->info.name; table++) {
    if (table->info.type == CF_SETTING_LIST)
      G_STRUCT_MEMBER (CfNumbers, settings, table->offset).count = 0;
    else if (table->info.type == CF_SETTING_TEXT)
      G_STRUCT_MEMBER (const char *, settings, table->offset) = NULL;
    else
      store (table, settings, table->info.initial);
  }
}

static gboolean
refuse (const CfSettingInfo *info, GError **error)
{
  g_autoptr (GString) wanted = g_string_new (NULL);

  if (info->type == CF_SETTING_BOOLEAN) {
    g_string_assign (wanted, "true or false");
  } else if (info->type == CF_SETTING_CHOICE) {
    for (const CfChoice *choice = info->choices; choice->name; choice++)
      g_string_append_printf (wanted, "%s %s", wanted->len ? "," : "one of", choice->name);
  } else if (info->type == CF_SETTING_LIST) {
    g_string_printf (wanted, "a list of at most %d finite numbers", CF_MAX_NUMBERS);
  } else if (info->type == CF_SETTING_TEXT) {
    g_string_assign (wanted, "text");
  } else if (info->most >= G_MAXFLOAT) {
    g_string_assign (wanted, "a finite number");
  } else {
    g_string_printf (wanted, "a %s from %.10g to %.10g",
        info->type == CF_SETTING_INTEGER ? "whole number" : "number", info->least, info->most);
  }
  g_set_error (error, CF_ERROR, CF_ERROR_INPUT, "%s must be %s", info->name, wanted->str);
  return FALSE;
}

gboolean
cf_setting_set (
    const CfSetting *setting, void *settings, const double *numbers, int count, GError **error)
{
  const CfSettingInfo *info = &setting->info;
  gboolean is_list = info->type == CF_SETTING_LIST;
  gboolean suits =
      is_list ? count >= 0 && count <= CF_MAX_NUMBERS : count == 1 && info->type != CF_SETTING_TEXT;
  CfNumbers list = { count };

  for (int i = 0; suits && i < count; i++) {
    list.value[i] = numbers[i];
    suits = numbers[i] >= info->least && numbers[i] <= info->most &&
        (is_list || info->type == CF_SETTING_NUMBER || numbers[i] == floor (numbers[i]));
  }
  if (!suits)
    return refuse (info, error);
  if (is_list)
    G_STRUCT_MEMBER (CfNumbers, settings, setting->offset) = list;
  else
    store (setting, settings, list.value[0]);
  return TRUE;
}

/* NAN if it is none. */
static double
parse_number (const CfSettingInfo *info, const char *word)
{
  static const char *const truths[] = { "false", "true", "no", "yes" };
  char *end;

  for (int i = 0; info->choices && info->choices[i].name; i++) {
    if (g_str_equal (word, info->choices[i].name))
      return i;
  }
  for (guint i = 0; info->type == CF_SETTING_BOOLEAN && i < G_N_ELEMENTS (truths); i++) {
    if (g_ascii_strcasecmp (word, truths[i]) == 0)
      return i % 2;
  }

  double number = g_ascii_strtod (word, &end);
  return end > word && !*end ? number : NAN;
}

gboolean
cf_setting_parse (const CfSetting *setting, void *settings, const char *text, GError **error)
{
  if (setting->info.type == CF_SETTING_TEXT) {
    G_STRUCT_MEMBER (const char *, settings, setting->offset) =
        *text ? g_intern_string (text) : NULL;
    return TRUE;
  }

  g_auto (GStrv) words =
      g_strsplit_set (text, setting->info.type == CF_SETTING_LIST ? "<>[], \t" : " \t", -1);
  double numbers[CF_MAX_NUMBERS + 1] = { 0 };
  int count = 0;

  for (int i = 0; words[i] && count <= CF_MAX_NUMBERS; i++) {
    if (*words[i])
      numbers[count++] = parse_number (&setting->info, words[i]);
  }
  return cf_setting_set (setting, settings, numbers, count, error);
}

CfNumbers
cf_setting_get (const CfSetting *setting, const void *settings)
{
  switch (setting->info.type) {
    case CF_SETTING_LIST:
      if (setting->if_empty && G_STRUCT_MEMBER (CfNumbers, settings, setting->offset).count == 0)
        return *setting->if_empty;
      return G_STRUCT_MEMBER (CfNumbers, settings, setting->offset);
    case CF_SETTING_TEXT:
      return (CfNumbers){ 0 };
    case CF_SETTING_NUMBER:
      return (CfNumbers){ 1, { G_STRUCT_MEMBER (double, settings, setting->offset) } };
    default:
      if (setting->is_unsigned)
        return (CfNumbers){ 1, { G_STRUCT_MEMBER (guint, settings, setting->offset) } };
      return (CfNumbers){ 1, { G_STRUCT_MEMBER (int, settings, setting->offset) } };
  }
}
