/* A camera and a screen for tests of whole programs. Each is a bin around the launch line in an
 * environment variable. The plugin has the file name of the real v4l2src's, and so hides that. */
#include <gst/gst.h>

#define PACKAGE "cudafilters"
#define CAMERA_DEVICE "/dev/video-stand-in"

static void
fill_from_environment (GstBin *bin, const gchar *variable, const gchar *pad_name)
{
  g_autoptr (GError) error = NULL;
  GstElement *inner = gst_parse_bin_from_description (g_getenv (variable), TRUE, &error);

  g_assert_no_error (error);
  gst_bin_add (bin, inner);

  g_autoptr (GstPad) pad = gst_element_get_static_pad (inner, pad_name);
  gst_element_add_pad (GST_ELEMENT (bin), gst_ghost_pad_new (pad_name, pad));
}

typedef GstBin StandInScreen;
typedef GstBinClass StandInScreenClass;

G_DEFINE_TYPE (StandInScreen, stand_in_screen, GST_TYPE_BIN)

/* After the first frame, does what CF_TEST_MOUSE says, such as "press 1 2,move 3 4,release 3 4". */
static GstPadProbeReturn
use_mouse (GstPad *pad, GstPadProbeInfo *info, gpointer user_data)
{
  g_auto (GStrv) steps = g_strsplit (g_getenv ("CF_TEST_MOUSE"), ",", -1);

  for (char **step = steps; *step; step++) {
    g_auto (GStrv) words = g_strsplit (*step, " ", 3);
    g_autofree char *name =
        g_strconcat (g_str_equal (words[0], "move") ? "mouse-" : "mouse-button-", words[0], NULL);

    gst_pad_push_event (pad,
        gst_event_new_navigation (gst_structure_new ("application/x-gst-navigation", "event",
            G_TYPE_STRING, name, "button", G_TYPE_INT, 1, "pointer_x", G_TYPE_DOUBLE,
            g_ascii_strtod (words[1], NULL), "pointer_y", G_TYPE_DOUBLE,
            g_ascii_strtod (words[2], NULL), NULL)));
  }
  return GST_PAD_PROBE_REMOVE;
}

static void
stand_in_screen_constructed (GObject *object)
{
  G_OBJECT_CLASS (stand_in_screen_parent_class)->constructed (object);
  if (g_getenv ("CF_TEST_SCREEN"))
    fill_from_environment (GST_BIN (object), "CF_TEST_SCREEN", "sink");
  if (g_getenv ("CF_TEST_MOUSE"))
    gst_pad_add_probe (
        GST_ELEMENT (object)->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER, use_mouse, NULL, NULL);
}

static void
ignore_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
}

static void
stand_in_screen_class_init (StandInScreenClass *klass)
{
  static GstStaticPadTemplate sink = GST_STATIC_PAD_TEMPLATE (
      "sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS ("video/x-raw"));

  G_OBJECT_CLASS (klass)->constructed = stand_in_screen_constructed;
  G_OBJECT_CLASS (klass)->set_property = ignore_property;
  g_object_class_install_property (G_OBJECT_CLASS (klass), 1,
      g_param_spec_int64 (
          "ts-offset", "Offset", "Set by autovideosink", 0, 0, 0, G_PARAM_WRITABLE));
  gst_element_class_add_static_pad_template (GST_ELEMENT_CLASS (klass), &sink);
  gst_element_class_set_static_metadata (
      GST_ELEMENT_CLASS (klass), "Screen", "Sink/Video", "Stands in for a screen", PACKAGE);
}

static void
stand_in_screen_init (StandInScreen *self)
{
}

typedef GstBin StandInCamera;
typedef GstBinClass StandInCameraClass;

static GstURIType
get_uri_type (GType type)
{
  return GST_URI_SRC;
}

static const gchar *const *
get_protocols (GType type)
{
  static const gchar *const protocols[] = { "v4l2", NULL };

  return protocols;
}

static gchar *
get_uri (GstURIHandler *handler)
{
  return g_strdup ("v4l2://" CAMERA_DEVICE);
}

static gboolean
set_uri (GstURIHandler *handler, const gchar *uri, GError **error)
{
  g_assert_cmpstr (uri, ==, "v4l2://" CAMERA_DEVICE);
  return TRUE;
}

static void
uri_handler_init (GstURIHandlerInterface *handler)
{
  handler->get_type = get_uri_type;
  handler->get_protocols = get_protocols;
  handler->get_uri = get_uri;
  handler->set_uri = set_uri;
}

G_DEFINE_TYPE_WITH_CODE (StandInCamera, stand_in_camera, GST_TYPE_BIN,
    G_IMPLEMENT_INTERFACE (GST_TYPE_URI_HANDLER, uri_handler_init))

static void
set_device (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  g_assert_cmpstr (g_value_get_string (value), ==, CAMERA_DEVICE);
}

static void
stand_in_camera_constructed (GObject *object)
{
  G_OBJECT_CLASS (stand_in_camera_parent_class)->constructed (object);
  if (g_getenv ("CF_TEST_CAMERA"))
    fill_from_environment (GST_BIN (object), "CF_TEST_CAMERA", "src");
}

/* A bin would give EOS to the source of the still picture, which has long ended. */
static gboolean
stand_in_camera_send_event (GstElement *element, GstEvent *event)
{
  if (GST_EVENT_TYPE (event) == GST_EVENT_EOS)
    return gst_pad_push_event (element->srcpads->data, event);
  return GST_ELEMENT_CLASS (stand_in_camera_parent_class)->send_event (element, event);
}

static void
stand_in_camera_class_init (StandInCameraClass *klass)
{
  GST_ELEMENT_CLASS (klass)->send_event = stand_in_camera_send_event;
  G_OBJECT_CLASS (klass)->constructed = stand_in_camera_constructed;
  G_OBJECT_CLASS (klass)->set_property = set_device;
  g_object_class_install_property (G_OBJECT_CLASS (klass), 1,
      g_param_spec_string ("device", "Device", "Must be " CAMERA_DEVICE, NULL, G_PARAM_WRITABLE));
  gst_element_class_set_static_metadata (
      GST_ELEMENT_CLASS (klass), "Camera", "Source/Video", "Stands in for a camera", PACKAGE);
}

static void
stand_in_camera_init (StandInCamera *self)
{
}

static gboolean
plugin_init (GstPlugin *plugin)
{
  return gst_element_register (plugin, "v4l2src", GST_RANK_PRIMARY, stand_in_camera_get_type ()) &&
      gst_element_register (plugin, "screen", 2 * GST_RANK_PRIMARY, stand_in_screen_get_type ());
}

GST_PLUGIN_DEFINE (GST_VERSION_MAJOR, GST_VERSION_MINOR, video4linux2, "Stand-ins for hardware",
    plugin_init, "1", "MIT/X11", PACKAGE, "Unknown package origin")
