/* A filter's settings, written once as a table. The elements' properties, the library, gst-dehaze
 * and Python all read it. */
#pragma once

#include "image/frame.h"

#include <cudafilters/cudafilters.h>
#include <stddef.h>

G_BEGIN_DECLS

#define CF_MAX_NUMBERS 14

typedef struct {
  int count; /* as given: it may exceed the array */
  double value[CF_MAX_NUMBERS];
} CfNumbers;

/* When a running element takes a new value. */
typedef enum {
  CF_CHANGES_ANIMATED, /* at any frame, and from a controller too */
  CF_CHANGES_PLAYING,
  CF_CHANGES_AT_START,
} CfChanges;

/* The field at `offset` is a gboolean, an int, an unsigned int, a double, an enum that counts from
 * 0, a CfNumbers, or an interned string or NULL. So a plain copy of the struct is a whole one. */
typedef struct {
  CfSettingInfo info;
  const char *title;
  gsize offset;
  CfChanges changes;
  gboolean is_unsigned;
  const char *type_name;     /* of a choice, as GObject knows it */
  int columns;               /* of a list that is a matrix of three rows, or 0 */
  const CfNumbers *if_empty; /* what an empty list stands for, or NULL */
} CfSetting;

/* Rows of a table, which ends with an empty one. CF_SETTINGS names the struct that has @field. What
 * follows the last argument sets further members of the row. */
#define CF_SETTING(kind, field, name, title, description, least, most, initial, choices, ...) \
  { \
    { name, description, kind, least, most, initial, choices }, title, \
        offsetof (CF_SETTINGS, field), __VA_ARGS__ \
  }
#define CF_BOOLEAN(field, name, title, description, initial, ...) \
  CF_SETTING (CF_SETTING_BOOLEAN, field, name, title, description, 0, 1, initial, NULL, __VA_ARGS__)
#define CF_INTEGER(field, name, title, description, least, most, initial, ...) \
  CF_SETTING (CF_SETTING_INTEGER, field, name, title, description, least, most, initial, NULL, \
      __VA_ARGS__)
#define CF_UNSIGNED(field, name, title, description, least, most, initial, ...) \
  CF_INTEGER ( \
      field, name, title, description, least, most, initial, .is_unsigned = TRUE, __VA_ARGS__)
#define CF_NUMBER(field, name, title, description, least, most, initial, ...) \
  CF_SETTING ( \
      CF_SETTING_NUMBER, field, name, title, description, least, most, initial, NULL, __VA_ARGS__)
#define CF_CHOICE(field, name, title, description, type, choices, initial, ...) \
  CF_SETTING (CF_SETTING_CHOICE, field, name, title, description, 0, \
      (int) (G_N_ELEMENTS (choices) - 2), initial, choices, .type_name = type, __VA_ARGS__)
#define CF_LIST(field, name, title, description, ...) \
  CF_SETTING (CF_SETTING_LIST, field, name, title, description, -G_MAXDOUBLE, G_MAXDOUBLE, 0, \
      NULL, .changes = CF_CHANGES_PLAYING, __VA_ARGS__)
#define CF_TEXT(field, name, title, description, ...) \
  CF_SETTING (CF_SETTING_TEXT, field, name, title, description, 0, 0, 0, NULL, __VA_ARGS__)

/* The region of the frame that is measured, in the CfRect @field. */
#define CF_ROI(field) \
  CF_UNSIGNED (field.x, "roi-x", "Region left", \
      "Left edge of the region that is measured, in pixels", 0, CF_MAX_SIZE, 0), \
      CF_UNSIGNED (field.y, "roi-y", "Region top", \
          "Top edge of the region that is measured, in pixels", 0, CF_MAX_SIZE, 0), \
      CF_UNSIGNED (field.width, "roi-width", "Region width", \
          "Width of the region that is measured, in pixels; 0 reaches to the right edge", 0, \
          CF_MAX_SIZE, 0), \
      CF_UNSIGNED (field.height, "roi-height", "Region height", \
          "Height of the region that is measured, in pixels; 0 reaches to the bottom edge", 0, \
          CF_MAX_SIZE, 0)

/* NULL if @table, which may be NULL, has none of that name. */
const CfSetting *cf_settings_find (const CfSetting *table, const char *name);
void cf_settings_init (const CfSetting *table, void *settings);

/* These leave @settings as they were if the value does not suit, and the error names the setting.
 */
gboolean cf_setting_set (
    const CfSetting *setting, void *settings, const double *numbers, int count, GError **error);
gboolean cf_setting_parse (
    const CfSetting *setting, void *settings, const char *text, GError **error);

/* Text gives no numbers. */
CfNumbers cf_setting_get (const CfSetting *setting, const void *settings);

G_END_DECLS
