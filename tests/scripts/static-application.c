/* Has the plugin linked in, and dehazes landscape.png into dehazed.png. */
#include <gst/gst.h>

GST_PLUGIN_STATIC_DECLARE (cudafilters);

int
main (void)
{
  GError *error = NULL;

  gst_init (NULL, NULL);
  g_assert_null (gst_element_factory_find ("cudadehaze"));
  GST_PLUGIN_STATIC_REGISTER (cudafilters);

  g_autoptr (GstElement) pipeline =
      gst_parse_launch ("filesrc location=landscape.png ! pngdec ! cudadehaze ! pngenc ! filesink "
                        "location=dehazed.png",
          &error);
  g_assert_no_error (error);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);

  g_autoptr (GstMessage) end = gst_bus_timed_pop_filtered (
      GST_ELEMENT_BUS (pipeline), GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  return GST_MESSAGE_TYPE (end) != GST_MESSAGE_EOS;
}
