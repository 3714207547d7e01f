/* Properties that are fields of an element's settings, so that no element writes accessors. */
#pragma once

#include "filter/device-settings.h"

#include <gst/gst.h>

G_BEGIN_DECLS

typedef struct {
  CfDeviceSettings device;
  gboolean profile;
  gboolean post_messages, attach_meta;
  guint64 interval;
} GstCfSettings;

#define GST_CF_PARAM (G_PARAM_READWRITE | G_PARAM_CONSTRUCT | G_PARAM_STATIC_STRINGS)
#define GST_CF_PARAM_PLAYING (GST_CF_PARAM | GST_PARAM_MUTABLE_PLAYING)
#define GST_CF_PARAM_ANIMATED (GST_CF_PARAM_PLAYING | GST_PARAM_CONTROLLABLE)

/* The property id of the field at @offset. */
#define GST_CF_SETTING_ID(offset) ((guint) (offset) + 1)

/* Installs a property for each row of @table, whose struct lies at @offset. */
void gst_cf_settings_install_table (gpointer klass, gsize offset, const CfSetting *table);
/* For what only the plugin has. Installs @pspec as the field at @offset: a gboolean, gint, guint,
 * guint64, gdouble or enum. */
void gst_cf_settings_install (gpointer klass, gsize offset, GParamSpec *pspec);

/* For an element whose own accessors handle a property of another type. */
void gst_cf_settings_set (GObject *object, guint id, const GValue *value, GParamSpec *pspec);
void gst_cf_settings_get (GObject *object, guint id, GValue *value, GParamSpec *pspec);

/* Registers an enum type, unless it exists. @values is static. */
GType gst_cf_enum_type (const gchar *name, const GEnumValue *values);

G_END_DECLS
