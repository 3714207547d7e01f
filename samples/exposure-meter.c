/* Prints an exposure meter twice a second, from cudahistogram's messages: how many stops the
 * median pixel is from middle gray, and how much of the picture is clipped.
 *
 *   cc exposure-meter.c -o exposure-meter $(pkg-config --cflags --libs gstreamer-1.0) -lm
 *   ./exposure-meter v4l2:///dev/video0
 */

#include <gst/gst.h>
#include <math.h>
#include <stdlib.h>

#define PIPELINE \
  "uridecodebin name=source ! videoconvert ! " \
  "cudahistogram interval=500000000 ! fakesink"

#define MIDDLE_GRAY 0.18
#define GAMMA 2.2
#define MAX_STOPS 3
#define MARKS_PER_STOP 3

static double
get_number (const GstStructure *fields, const char *name)
{
  return g_value_get_uint (gst_structure_get_value (fields, name));
}

static void
print_meter (const GstStructure *fields)
{
  double black = get_number (fields, "black-level"), white = get_number (fields, "white-level");
  double median = (get_number (fields, "luma-median") - black) / (white - black);
  double stops = log2 (pow (MAX (median, 0), GAMMA) / MIDDLE_GRAY);
  double percent = 100 / get_number (fields, "total");
  char scale[] = "-..:..:..0..:..:..+";
  GstClockTime time = 0;

  scale[lround ((CLAMP (stops, -MAX_STOPS, MAX_STOPS) + MAX_STOPS) * MARKS_PER_STOP)] = '#';
  gst_structure_get_clock_time (fields, "running-time", &time);
  g_print ("%6.1f s  [%s] %+5.1f EV  clipped: %5.1f%% black, %5.1f%% white\n",
      GST_CLOCK_TIME_IS_VALID (time) ? (double) time / GST_SECOND : 0, scale, stops,
      get_number (fields, "luma-clipped-low") * percent,
      get_number (fields, "luma-clipped-high") * percent);
}

/* Returns the message that ends the stream. */
static GstMessage *
watch (GstElement *pipeline)
{
  g_autoptr (GstBus) bus = gst_element_get_bus (pipeline);

  for (;;) {
    g_autoptr (GstMessage) message = gst_bus_timed_pop_filtered (
        bus, GST_CLOCK_TIME_NONE, GST_MESSAGE_ELEMENT | GST_MESSAGE_EOS | GST_MESSAGE_ERROR);

    if (GST_MESSAGE_TYPE (message) != GST_MESSAGE_ELEMENT)
      return g_steal_pointer (&message);
    if (gst_message_has_name (message, "cudahistogram"))
      print_meter (gst_message_get_structure (message));
  }
}

int
main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;

  gst_init (NULL, NULL);
  if (argc != 2) {
    g_printerr ("Usage: exposure-meter FILE|URI\n");
    return EXIT_FAILURE;
  }

  g_autoptr (GstElement) pipeline =
      gst_parse_launch_full (PIPELINE, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &error);
  if (!pipeline) {
    g_printerr ("%s\n", error->message);
    return EXIT_FAILURE;
  }

  g_autoptr (GstElement) source = gst_bin_get_by_name (GST_BIN (pipeline), "source");
  g_autofree char *uri =
      gst_uri_is_valid (argv[1]) ? g_strdup (argv[1]) : gst_filename_to_uri (argv[1], NULL);

  g_object_set (source, "uri", uri, NULL);
  /* A failure here is posted on the bus too, with its reason. */
  gst_element_set_state (pipeline, GST_STATE_PLAYING);

  g_autoptr (GstMessage) end = watch (pipeline);

  if (GST_MESSAGE_TYPE (end) == GST_MESSAGE_ERROR) {
    gst_message_parse_error (end, &error, NULL);
    g_printerr ("%s\n", error->message);
  }
  gst_element_set_state (pipeline, GST_STATE_NULL);
  return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
