/* Shows a camera or a video dehazed, and prints the frame rate and the haze. Keys, in the terminal
 * or in the window, change the picture.
 *
 *   cc viewer.c -o viewer $(pkg-config --cflags --libs gstreamer-video-1.0)
 *   ./viewer v4l2:///dev/video0
 */

#include <glib-unix.h>
#include <gst/video/navigation.h>
#include <stdlib.h>
#include <termios.h>
#include <unistd.h>

#define STRENGTH_STEP 0.1

typedef struct {
  GMainLoop *loop;
  GstElement *dehaze;
  int status;
  double haze;
  guint64 frames_at_last_report;
  gint64 time_of_last_report;
} Viewer;

static void
change_strength (Viewer *viewer, double step)
{
  double strength;

  g_object_get (viewer->dehaze, "strength", &strength, NULL);
  strength = CLAMP (strength + step, 0, 2);
  g_object_set (viewer->dehaze, "strength", strength, NULL);
  g_print ("strength %.1f\n", strength);
}

static void
show_next_view (Viewer *viewer)
{
  GParamSpec *property = g_object_class_find_property (G_OBJECT_GET_CLASS (viewer->dehaze), "view");
  GEnumClass *views = G_PARAM_SPEC_ENUM (property)->enum_class;
  int view;

  g_object_get (viewer->dehaze, "view", &view, NULL);
  view = view < views->maximum ? view + 1 : views->minimum;
  g_object_set (viewer->dehaze, "view", view, NULL);
  g_print ("view %s\n", g_enum_get_value (views, view)->value_nick);
}

/* Some windows give the name of a sign, where a terminal gives the sign. */
static void
press (Viewer *viewer, const char *key)
{
  if (g_str_equal (key, "+") || g_str_equal (key, "plus"))
    change_strength (viewer, STRENGTH_STEP);
  else if (g_str_equal (key, "-") || g_str_equal (key, "minus"))
    change_strength (viewer, -STRENGTH_STEP);
  else if (g_str_equal (key, "v"))
    show_next_view (viewer);
  else if (g_str_equal (key, "q"))
    g_main_loop_quit (viewer->loop);
}

static gboolean
on_terminal_input (int fd, GIOCondition condition, gpointer viewer)
{
  char key[2] = "";

  if (read (fd, key, 1) != 1)
    return G_SOURCE_REMOVE;
  press (viewer, key);
  return G_SOURCE_CONTINUE;
}

static void
on_element_message (GstBus *bus, GstMessage *message, Viewer *viewer)
{
  g_autoptr (GstEvent) event = NULL;
  const char *key;

  if (gst_message_has_name (message, "cudadehaze"))
    gst_structure_get_double (gst_message_get_structure (message), "haze", &viewer->haze);
  else if (gst_navigation_message_get_type (message) == GST_NAVIGATION_MESSAGE_EVENT &&
      gst_navigation_message_parse_event (message, &event) &&
      gst_navigation_event_get_type (event) == GST_NAVIGATION_EVENT_KEY_PRESS &&
      gst_navigation_event_parse_key_event (event, &key))
    press (viewer, key);
}

static void
on_error (GstBus *bus, GstMessage *message, Viewer *viewer)
{
  g_autoptr (GError) error = NULL;

  gst_message_parse_error (message, &error, NULL);
  g_printerr ("%s\n", error->message);
  viewer->status = EXIT_FAILURE;
  g_main_loop_quit (viewer->loop);
}

static gboolean
report (gpointer data)
{
  Viewer *viewer = data;
  g_autoptr (GstStructure) stats = NULL;
  gint64 now = g_get_monotonic_time ();
  double seconds = (double) (now - viewer->time_of_last_report) / G_USEC_PER_SEC;
  guint64 frames = 0;

  g_object_get (viewer->dehaze, "stats", &stats, NULL);
  gst_structure_get_uint64 (stats, "frames", &frames);
  if (frames > 0)
    g_print ("%.1f fps, haze %.2f, backend %s\n",
        (double) (frames - viewer->frames_at_last_report) / seconds, viewer->haze,
        gst_structure_get_string (stats, "backend"));
  viewer->frames_at_last_report = frames;
  viewer->time_of_last_report = now;
  return G_SOURCE_CONTINUE;
}

static gboolean
quit (gpointer loop)
{
  g_main_loop_quit (loop);
  return G_SOURCE_CONTINUE;
}

/* Keys count at once, without Enter, for as long as the loop runs. */
static void
run_with_keys (Viewer *viewer)
{
  struct termios usual;
  gboolean is_terminal = tcgetattr (STDIN_FILENO, &usual) == 0;

  if (is_terminal) {
    struct termios direct = usual;

    direct.c_lflag &= ~(tcflag_t) (ICANON | ECHO);
    tcsetattr (STDIN_FILENO, TCSANOW, &direct);
  }
  g_print ("Keys: + and - change the strength, v changes the view, q quits\n");
  g_unix_fd_add (STDIN_FILENO, G_IO_IN | G_IO_HUP, on_terminal_input, viewer);
  g_unix_signal_add (SIGINT, quit, viewer->loop);
  g_unix_signal_add (SIGTERM, quit, viewer->loop);
  g_main_loop_run (viewer->loop);
  if (is_terminal)
    tcsetattr (STDIN_FILENO, TCSANOW, &usual);
}

int
main (int argc, char **argv)
{
  gst_init (NULL, NULL);
  if (argc != 2) {
    g_printerr ("Usage: viewer FILE | v4l2:///dev/videoN | rtsp://...\n");
    return EXIT_FAILURE;
  }

  g_autofree char *uri =
      gst_uri_is_valid (argv[1]) ? g_strdup (argv[1]) : gst_filename_to_uri (argv[1], NULL);
  g_autoptr (GstElement) player = gst_element_factory_make_full ("playbin", "uri", uri, NULL);
  GstElement *dehaze = gst_element_factory_make_full ("cudadehaze", "post-messages", TRUE, NULL);

  if (!player || !dehaze) {
    g_printerr ("The element %s is not installed.\n", player ? "cudadehaze" : "playbin");
    return EXIT_FAILURE;
  }
  g_object_set (player, "video-filter", dehaze, NULL);
  gst_util_set_object_arg (G_OBJECT (player), "flags", "video");

  g_autoptr (GMainLoop) loop = g_main_loop_new (NULL, FALSE);
  g_autoptr (GstBus) bus = gst_element_get_bus (player);
  Viewer viewer = {
    .loop = loop, .dehaze = dehaze, .time_of_last_report = g_get_monotonic_time ()
  };

  gst_bus_add_signal_watch (bus);
  g_signal_connect (bus, "message::element", G_CALLBACK (on_element_message), &viewer);
  g_signal_connect (bus, "message::error", G_CALLBACK (on_error), &viewer);
  g_signal_connect_swapped (bus, "message::eos", G_CALLBACK (g_main_loop_quit), loop);
  g_timeout_add (1000, report, &viewer);

  /* A failure here is posted on the bus too, with its reason. */
  gst_element_set_state (player, GST_STATE_PLAYING);
  run_with_keys (&viewer);
  gst_element_set_state (player, GST_STATE_NULL);
  gst_bus_remove_signal_watch (bus);
  return viewer.status;
}
