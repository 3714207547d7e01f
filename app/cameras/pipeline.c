#include "cameras/pipeline.h"

#include "failure.h"

GstElement *
pipeline_new (const char *description, GError **error)
{
  /* Few runs need GStreamer. It is not shown the arguments, where a name may look like an option.
   */
  gst_init (NULL, NULL);

  GstElement *pipeline =
      gst_parse_launch_full (description, NULL, GST_PARSE_FLAG_FATAL_ERRORS, error);

  return pipeline ? gst_object_ref_sink (pipeline) : NULL;
}

void
pipeline_free (GstElement *pipeline)
{
  gst_element_set_state (pipeline, GST_STATE_NULL);
  gst_object_unref (pipeline);
}

gpointer
pipeline_get (GstElement *pipeline, const char *name)
{
  g_autoptr (GstElement) element = gst_bin_get_by_name (GST_BIN (pipeline), name);

  return element;
}

gboolean
pipeline_set_state (GstElement *pipeline, GstState state, GError **error)
{
  if (gst_element_set_state (pipeline, state) != GST_STATE_CHANGE_FAILURE)
    return TRUE;
  return pipeline_check (pipeline, error) && fail (error, "A pipeline did not start");
}

gboolean
pipeline_check (GstElement *pipeline, GError **error)
{
  g_autoptr (GstMessage) message =
      gst_bus_pop_filtered (GST_ELEMENT_BUS (pipeline), GST_MESSAGE_ERROR);

  if (message)
    gst_message_parse_error (message, error, NULL);
  return !message;
}
