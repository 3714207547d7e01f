/* How the base class runs one of the engine's filters. */
#include "base/gstcffilterprivate.h"
#include "memory/gstcfdebug.h"

void
gst_cf_filter_class_set_engine (GstCfFilterClass *klass, const CfFilterClass *engine)
{
  klass->engine = engine;
  klass->settings_offset = sizeof (GstCfSettings);
  klass->settings_size = engine->settings_size;
  gst_cf_settings_install_table (klass, klass->settings_offset, engine->settings);
}

gpointer
gst_cf_filter_get_settings (GstCfFilter *filter)
{
  return gst_cf_filter_get_private (filter)->settings.bytes +
      GST_CF_FILTER_GET_CLASS (filter)->settings_offset;
}

gpointer
gst_cf_filter_get_state (GstCfFilter *filter)
{
  return gst_cf_filter_get_private (filter)->state;
}

GstBuffer *
gst_cf_filter_get_input (GstCfFilter *filter)
{
  return gst_cf_filter_get_private (filter)->transit.input.buffer;
}

CfAdds
gst_cf_filter_get_adds (gpointer filter, const GstCfAnySettings *all)
{
  const GstCfFilterClass *klass = GST_CF_FILTER_GET_CLASS (filter);
  const void *settings = all->bytes + klass->settings_offset;

  if (klass->adds)
    return klass->adds (filter, settings);
  return klass->engine ? cf_filter_class_adds (klass->engine, settings) : CF_ADDS_LEVELS;
}

GstFlowReturn
gst_cf_filter_plan (GstCfFilter *filter, CfWork *work)
{
  g_autoptr (GError) error = NULL;

  if (GST_CF_FILTER_GET_CLASS (filter)->engine->plan (
          gst_cf_filter_get_state (filter), work, &error))
    return GST_FLOW_OK;
  GST_ELEMENT_ERROR (filter, LIBRARY, SETTINGS, ("%s", error->message), (NULL));
  return GST_FLOW_ERROR;
}

gboolean
gst_cf_filter_process (GstCfFilter *filter, CfWork *work)
{
  return GST_CF_FILTER_GET_CLASS (filter)->engine->process (gst_cf_filter_get_state (filter), work);
}

void
gst_cf_filter_post_warnings (GstCfFilter *filter)
{
  const CfFilterClass *engine = GST_CF_FILTER_GET_CLASS (filter)->engine;
  gpointer state = gst_cf_filter_get_state (filter);
  g_autofree gchar *text = state && engine->take_warning ? engine->take_warning (state) : NULL;

  if (text)
    GST_ELEMENT_WARNING (filter, RESOURCE, FAILED, ("%s", text), (NULL));
}
