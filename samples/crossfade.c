/* Fades from one video to another, with a GstController ramp on cudablend's alpha. The first
 * video drives, so playback ends when it does.
 *
 *   cc crossfade.c -o crossfade $(pkg-config --cflags --libs gstreamer-controller-1.0)
 *   ./crossfade first.mp4 second.mp4
 */

#include <gst/controller/controller.h>
#include <gst/gst.h>
#include <stdlib.h>

#define FADE_START (1 * GST_SECOND)
#define FADE_END (3 * GST_SECOND)

/* Borders give both videos the same size, whatever their own. */
#define INPUT(name) \
  "uridecodebin name=" name " ! videoconvert ! " \
  "cudarotate ! video/x-raw,width=1280,height=720,pixel-aspect-ratio=1/1"
#define FIRST INPUT ("first") " ! cudablend name=blend ! queue ! autovideosink"
#define SECOND INPUT ("second") " ! blend.overlay"

static void
set_source (GstElement *pipeline, const char *name, const char *address)
{
  g_autoptr (GstElement) source = gst_bin_get_by_name (GST_BIN (pipeline), name);
  g_autofree char *uri =
      gst_uri_is_valid (address) ? g_strdup (address) : gst_filename_to_uri (address, NULL);

  g_object_set (source, "uri", uri, NULL);
}

static void
schedule_fade (GstElement *pipeline)
{
  g_autoptr (GstElement) blend = gst_bin_get_by_name (GST_BIN (pipeline), "blend");
  g_autoptr (GstPad) overlay = gst_element_get_static_pad (blend, "overlay");
  g_autoptr (GstControlSource) ramp = gst_interpolation_control_source_new ();
  GstTimedValueControlSource *points = GST_TIMED_VALUE_CONTROL_SOURCE (ramp);

  g_object_set (ramp, "mode", GST_INTERPOLATION_MODE_LINEAR, NULL);
  gst_timed_value_control_source_set (points, 0, 0);
  gst_timed_value_control_source_set (points, FADE_START, 0);
  gst_timed_value_control_source_set (points, FADE_END, 1);
  gst_object_add_control_binding (
      GST_OBJECT (blend), gst_direct_control_binding_new (GST_OBJECT (blend), "alpha", ramp));

  /* The second video begins when the fade does. */
  gst_pad_set_offset (overlay, FADE_START);
}

int
main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;

  gst_init (NULL, NULL);
  if (argc != 3) {
    g_printerr ("Usage: crossfade FILE|URI FILE|URI\n");
    return EXIT_FAILURE;
  }

  g_autoptr (GstElement) pipeline =
      gst_parse_launch_full (FIRST " " SECOND, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &error);
  if (!pipeline) {
    g_printerr ("%s\n", error->message);
    return EXIT_FAILURE;
  }
  set_source (pipeline, "first", argv[1]);
  set_source (pipeline, "second", argv[2]);
  schedule_fade (pipeline);
  /* A failure here is posted on the bus too, with its reason. */
  gst_element_set_state (pipeline, GST_STATE_PLAYING);

  g_autoptr (GstBus) bus = gst_element_get_bus (pipeline);
  g_autoptr (GstMessage) end =
      gst_bus_timed_pop_filtered (bus, GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);

  if (GST_MESSAGE_TYPE (end) == GST_MESSAGE_ERROR) {
    gst_message_parse_error (end, &error, NULL);
    g_printerr ("%s\n", error->message);
  }
  gst_element_set_state (pipeline, GST_STATE_NULL);
  return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
