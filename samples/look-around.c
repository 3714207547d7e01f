/* Looks around in a fisheye's or a 360-degree camera's video. Drag to turn, and scroll to zoom.
 *
 *   cc look-around.c -o look-around $(pkg-config --cflags --libs gstreamer-video-1.0)
 *   ./look-around fisheye rtsp://camera/stream
 */

#include <gst/video/navigation.h>
#include <stdlib.h>

#define WIDTH 1280
#define ZOOM_STEP 1.1
#define PIPELINE \
  "uridecodebin name=source ! cudawarp name=warp" \
  " ! video/x-raw,height=720,width=" G_STRINGIFY (WIDTH) " ! queue ! videoscale ! autovideosink"

/* X11 gives the wheel as buttons. */
enum {
  LEFT_BUTTON = 1,
  WHEEL_UP = 4,
  WHEEL_DOWN = 5
};

typedef struct {
  GstElement *warp;
  double pan, tilt, fov;
  gboolean is_dragging;
  double x, y;
} View;

static void
steer (View *view, double right, double down, double zoom)
{
  double degrees_per_pixel = view->fov / WIDTH;

  /* The picture follows the mouse, so the camera turns the other way. */
  view->pan -= right * degrees_per_pixel;
  view->pan += view->pan > 180 ? -360 : view->pan < -180 ? 360 : 0;
  view->tilt = CLAMP (view->tilt + down * degrees_per_pixel, -90, 90);
  view->fov = CLAMP (view->fov / zoom, 10, 140);
  g_object_set (view->warp, "pan", view->pan, "tilt", view->tilt, "fov", view->fov, NULL);
  g_print ("pan=%.2f tilt=%.2f fov=%.2f\n", view->pan, view->tilt, view->fov);
}

/* At cudawarp's source pad the positions are still the view's. It maps them to the lens's. */
static GstPadProbeReturn
on_upstream_event (GstPad *pad, GstPadProbeInfo *info, gpointer user_data)
{
  GstEvent *event = GST_PAD_PROBE_INFO_EVENT (info);
  View *view = user_data;
  double x = view->x, y = view->y, wheel = 0;
  int button;

  switch (gst_navigation_event_get_type (event)) {
    case GST_NAVIGATION_EVENT_MOUSE_BUTTON_PRESS:
      gst_navigation_event_parse_mouse_button_event (event, &button, &view->x, &view->y);
      view->is_dragging |= button == LEFT_BUTTON;
      wheel = (button == WHEEL_UP) - (button == WHEEL_DOWN);
      break;
    case GST_NAVIGATION_EVENT_MOUSE_BUTTON_RELEASE:
      view->is_dragging = FALSE;
      break;
    case GST_NAVIGATION_EVENT_MOUSE_MOVE:
      gst_navigation_event_parse_mouse_move_event (event, &view->x, &view->y);
      if (view->is_dragging)
        steer (view, view->x - x, view->y - y, 1);
      break;
    case GST_NAVIGATION_EVENT_MOUSE_SCROLL:
      gst_navigation_event_parse_mouse_scroll_event (event, NULL, NULL, NULL, &wheel);
      break;
    default:
      break;
  }
  if (wheel != 0)
    steer (view, 0, 0, wheel > 0 ? ZOOM_STEP : 1 / ZOOM_STEP);
  return GST_PAD_PROBE_OK;
}

int
main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;

  gst_init (NULL, NULL);
  if (argc != 3 ||
      !(g_str_equal (argv[1], "fisheye") || g_str_equal (argv[1], "equirectangular"))) {
    g_printerr ("Usage: look-around fisheye|equirectangular FILE|URI\n");
    return EXIT_FAILURE;
  }

  g_autoptr (GstElement) pipeline =
      gst_parse_launch_full (PIPELINE, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &error);
  if (!pipeline) {
    g_printerr ("%s\n", error->message);
    return EXIT_FAILURE;
  }

  g_autofree char *uri =
      gst_uri_is_valid (argv[2]) ? g_strdup (argv[2]) : gst_filename_to_uri (argv[2], NULL);
  g_autoptr (GstElement) source = gst_bin_get_by_name (GST_BIN (pipeline), "source");
  g_autoptr (GstElement) warp = gst_bin_get_by_name (GST_BIN (pipeline), "warp");
  g_autoptr (GstPad) pad = gst_element_get_static_pad (warp, "src");
  View view = { warp, .fov = 90 };

  g_object_set (source, "uri", uri, NULL);
  g_object_set (warp, "fov", view.fov, NULL);
  gst_util_set_object_arg (G_OBJECT (warp), "lens", argv[1]);
  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_EVENT_UPSTREAM, on_upstream_event, &view, NULL);

  /* A failure here is posted on the bus too, with its reason. */
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  g_autoptr (GstMessage) end = gst_bus_timed_pop_filtered (
      GST_ELEMENT_BUS (pipeline), GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);

  if (GST_MESSAGE_TYPE (end) == GST_MESSAGE_ERROR) {
    gst_message_parse_error (end, &error, NULL);
    g_printerr ("%s\n", error->message);
  }
  gst_element_set_state (pipeline, GST_STATE_NULL);
  return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
