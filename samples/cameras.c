/* Dehazes several cameras in one process. Each has a pipeline of its own, so one that fails leaves
 * the others running. The pipelines share a CUDA context without being told to.
 *
 *   cc cameras.c -o cameras $(pkg-config --cflags --libs gstreamer-1.0)
 *   ./cameras v4l2:///dev/video0 rtsp://camera.example/stream fog.mp4
 */

#include <gst/gst.h>
#include <stdlib.h>

#define PIPELINE \
  "uridecodebin name=source ! " \
  "cudadehaze name=dehaze post-messages=true interval=1000000000 ! " \
  "queue ! videoscale ! autovideosink"

typedef struct {
  int number;
  GstElement *pipeline;
  gboolean has_failed;
} Camera;

static void
print_totals (const Camera *camera)
{
  g_autoptr (GstElement) dehaze = gst_bin_get_by_name (GST_BIN (camera->pipeline), "dehaze");
  g_autoptr (GstStructure) stats = NULL;
  guint64 frames = 0;

  g_object_get (dehaze, "stats", &stats, NULL);
  gst_structure_get_uint64 (stats, "frames", &frames);
  g_print ("camera %d: ended after %" G_GUINT64_FORMAT " frames, backend %s\n", camera->number,
      frames, gst_structure_get_string (stats, "backend"));
}

static void
stop (Camera *camera)
{
  gst_element_set_state (camera->pipeline, GST_STATE_NULL);
  gst_clear_object (&camera->pipeline);
}

static gboolean
on_message (GstBus *bus, GstMessage *message, gpointer data)
{
  Camera *camera = data;
  g_autoptr (GError) error = NULL;
  double haze;

  switch (GST_MESSAGE_TYPE (message)) {
    case GST_MESSAGE_ELEMENT:
      if (gst_message_has_name (message, "cudadehaze") &&
          gst_structure_get_double (gst_message_get_structure (message), "haze", &haze))
        g_print ("camera %d: haze %.2f\n", camera->number, haze);
      return G_SOURCE_CONTINUE;
    case GST_MESSAGE_ERROR:
      gst_message_parse_error (message, &error, NULL);
      g_printerr ("camera %d: %s\n", camera->number, error->message);
      camera->has_failed = TRUE;
      stop (camera);
      return G_SOURCE_REMOVE;
    case GST_MESSAGE_EOS:
      print_totals (camera);
      stop (camera);
      return G_SOURCE_REMOVE;
    default:
      return G_SOURCE_CONTINUE;
  }
}

static void
start (Camera *camera, const char *address)
{
  g_autoptr (GError) error = NULL;

  camera->pipeline = gst_parse_launch_full (PIPELINE, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &error);
  if (!camera->pipeline) {
    g_printerr ("camera %d: %s\n", camera->number, error->message);
    camera->has_failed = TRUE;
    return;
  }

  g_autoptr (GstElement) source = gst_bin_get_by_name (GST_BIN (camera->pipeline), "source");
  g_autoptr (GstBus) bus = gst_element_get_bus (camera->pipeline);
  g_autofree char *uri =
      gst_uri_is_valid (address) ? g_strdup (address) : gst_filename_to_uri (address, NULL);

  g_object_set (source, "uri", uri, NULL);
  gst_bus_add_watch (bus, on_message, camera);
  /* A failure here is posted on the bus too, with its reason. */
  gst_element_set_state (camera->pipeline, GST_STATE_PLAYING);
}

int
main (int argc, char **argv)
{
  int count = argc - 1, status = EXIT_SUCCESS;

  gst_init (NULL, NULL);
  if (count < 1) {
    g_printerr ("Usage: cameras FILE|URI...\n");
    return EXIT_FAILURE;
  }

  g_autofree Camera *cameras = g_new0 (Camera, count);

  for (int i = 0; i < count; i++) {
    cameras[i].number = i + 1;
    start (&cameras[i], argv[i + 1]);
  }
  /* An iteration serves all the cameras, whichever is waited for. */
  for (int i = 0; i < count; i++) {
    while (cameras[i].pipeline)
      g_main_context_iteration (NULL, TRUE);
    if (cameras[i].has_failed)
      status = EXIT_FAILURE;
  }
  return status;
}
