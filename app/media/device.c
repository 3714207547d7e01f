#include "media/device.h"

#include <libavutil/hwcontext.h>

#include "console.h"
#include "media/pipeline.h"
#include "options.h"

/* The plugin closes a device with its last element, so one idles here. */
static GstElement *keeper;
static AVBufferRef *codec_device;

void
device_assign (GstElement *element)
{
  static const char *const names[] = { "backend", "cuda-device-id", "n-threads" };

  for (gsize i = 0; i < G_N_ELEMENTS (names); i++) {
    const GValue *value = gst_structure_get_value (options.properties, names[i]);

    if (value)
      g_object_set_property (G_OBJECT (element), names[i], value);
  }
}

/* FFmpeg shares the plugin's context, but only if it is the first to ask for it. Without a GPU
 * this fails, and the software codecs are used. */
static void
open_codec_device (GstElement *element)
{
  const GValue *backend = gst_structure_get_value (options.properties, "backend");
  g_autofree char *nick = backend ? gst_value_serialize (backend) : NULL;
  g_autoptr (AVDictionary) settings = NULL;
  char number[16];
  int id;

  if (g_strcmp0 (nick, "cpu") == 0)
    return;
  g_object_get (element, "cuda-device-id", &id, NULL);
  g_snprintf (number, sizeof number, "%d", MAX (id, 0));
  av_dict_set (&settings, "primary_ctx", "1", 0);
  av_hwdevice_ctx_create (&codec_device, AV_HWDEVICE_TYPE_CUDA, number, settings, 0);
}

gboolean
device_open (GError **error)
{
  g_autoptr (GstStructure) stats = NULL;
  GstElement *element = gst_element_factory_make ("cudadehaze", NULL);

  keeper = gst_object_ref_sink (gst_pipeline_new (NULL));
  gst_bin_add (GST_BIN (keeper), element);
  device_assign (element);
  open_codec_device (element);
  if (!pipeline_set_state (keeper, GST_STATE_PAUSED, error))
    return FALSE;

  g_object_get (element, "stats", &stats, NULL);
  const char *backend = gst_structure_get_string (stats, "backend");
  console_say (
      "Dehazing on the %s backend (%s)", backend, gst_structure_get_string (stats, "device"));

  /* The other elements need not look for a GPU again. */
  if (g_str_equal (backend, "cpu")) {
    g_auto (GValue) value = G_VALUE_INIT;

    gst_util_set_object_arg (G_OBJECT (element), "backend", "cpu");
    g_object_get_property (G_OBJECT (element), "backend", &value);
    gst_structure_set_value (options.properties, "backend", &value);
  }
  return TRUE;
}

void
device_close (void)
{
  g_clear_pointer (&keeper, pipeline_free);
  av_buffer_unref (&codec_device);
}

AVBufferRef *
device_for_codecs (void)
{
  return codec_device;
}
