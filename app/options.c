#include "options.h"

#include <math.h>
#include <stdlib.h>

#include "cameras/server.h"
#include "failure.h"
#include "media/metadata.h"
#include "media/pixels.h"

Options options = { .quality = 90, .port = -1, .segment_seconds = 300, .timeout_seconds = 10 };

static gboolean
set_property (const char *name, const char *text, GError **error)
{
  g_autoptr (GstElement) dehaze =
      gst_object_ref_sink (gst_element_factory_make ("cudadehaze", NULL));
  GParamSpec *spec = g_object_class_find_property (G_OBJECT_GET_CLASS (dehaze), name);
  g_auto (GValue) value = G_VALUE_INIT;

  if (!spec || !(spec->flags & G_PARAM_WRITABLE) || spec->owner_type == GST_TYPE_OBJECT)
    return fail (error, "cudadehaze has no property \"%s\" to set", name);

  g_value_init (&value, spec->value_type);
  if (!*text || !gst_value_deserialize (&value, text) || g_param_value_validate (spec, &value)) {
    return fail (
        error, "%s cannot be \"%s\". It is: %s", name, text, g_param_spec_get_blurb (spec));
  }
  gst_structure_set_value (options.properties, spec->name, &value);
  return TRUE;
}

static gboolean
on_property (const char *option, const char *text, gpointer data, GError **error)
{
  return set_property (option + strlen ("--"), text, error);
}

static gboolean
on_alarm (const char *option, const char *text, gpointer data, GError **error)
{
  options.alarm = TRUE;
  return set_property ("alarm-threshold", text, error);
}

static gboolean
on_set (const char *option, const char *text, gpointer data, GError **error)
{
  g_auto (GStrv) parts = g_strsplit (text, "=", 2);

  if (g_strv_length (parts) != 2)
    return fail (error, "--set takes NAME=VALUE");
  return set_property (parts[0], parts[1], error);
}

static gboolean
on_size (const char *option, const char *text, gpointer data, GError **error)
{
  g_auto (GStrv) parts = g_strsplit_set (text, "xX", -1);
  guint64 width, height;

  if (g_strv_length (parts) != 2 ||
      !g_ascii_string_to_unsigned (parts[0], 10, 2, LARGEST_SIDE, &width, NULL) ||
      !g_ascii_string_to_unsigned (parts[1], 10, 2, LARGEST_SIDE, &height, NULL))
    return fail (error, "--size takes WIDTHxHEIGHT, each from 2 to %d", LARGEST_SIDE);
  options.box_width = width;
  options.box_height = height;
  return TRUE;
}

static gboolean
on_serve (const char *option, const char *text, gpointer data, GError **error)
{
  guint64 port;

  if (!g_ascii_string_to_unsigned (text, 10, 0, G_MAXUINT16, &port, NULL))
    return fail (error, "--serve takes a port, from 0 to %d", G_MAXUINT16);
  options.port = port;
  return TRUE;
}

static gboolean
on_version (const char *option, const char *text, gpointer data, GError **error)
{
  g_autofree char *gstreamer = gst_version_string ();

  g_print ("gst-dehaze " VERSION "\n%s, FFmpeg %s\nEXIF: %s\n--serve: %s\n", gstreamer,
      av_version_info (), metadata_is_built ? "yes" : "no, built without Exiv2",
      server_is_built ? "yes" : "no, built without gst-rtsp-server");
  exit (EXIT_SUCCESS);
}

/* clang-format off */
static const GOptionEntry entries[] = {
  { "output", 'o', 0, G_OPTION_ARG_FILENAME, &options.output,
    "The result's name, or a folder for the results", "PATH" },
  { "overwrite", 0, 0, G_OPTION_ARG_NONE, &options.overwrite, "Replace results that exist" },
  { "strength", 0, 0, G_OPTION_ARG_CALLBACK, on_property,
    "How much of the haze is removed, from 0 to 2 (1)", "FACTOR" },
  { "relight", 0, 0, G_OPTION_ARG_CALLBACK, on_property,
    "How much of the haze's light is given back, from 0 to 1", "SHARE" },
  { "angle", 0, 0, G_OPTION_ARG_DOUBLE, &options.angle,
    "Turn clockwise, with no empty corners", "DEGREES" },
  { "size", 0, 0, G_OPTION_ARG_CALLBACK, on_size, "Scale to fit this size", "WxH" },
  { "logo", 0, 0, G_OPTION_ARG_FILENAME, &options.logo,
    "Put this picture in the bottom right corner", "FILE" },
  { "compare", 0, 0, G_OPTION_ARG_NONE, &options.compare, "Put before and after side by side" },
  { "before-after", 0, 0, G_OPTION_ARG_NONE, &options.before_after,
    "Also write one such frame, as NAME-before-after.png" },
  { "quality", 0, 0, G_OPTION_ARG_INT, &options.quality,
    "Quality of lossy codecs, from 1 to 100 (90)", "N" },
  { "backend", 0, 0, G_OPTION_ARG_CALLBACK, on_property, "auto, cuda or cpu (auto)", "NAME" },
  { "set", 0, 0, G_OPTION_ARG_CALLBACK, on_set, "Set any property of cudadehaze", "NAME=VALUE" },
  { "show", 0, 0, G_OPTION_ARG_NONE, &options.show, "Show each camera in a window" },
  { "record", 0, 0, G_OPTION_ARG_FILENAME, &options.record,
    "Record each camera, as DIR/CAMERA/TIME.mkv", "DIR" },
  { "segment", 0, 0, G_OPTION_ARG_INT, &options.segment_seconds,
    "Length of each recorded file (300)", "SECONDS" },
  { "serve", 0, 0, G_OPTION_ARG_CALLBACK, on_serve,
    "Serve each camera, as rtsp://ADDRESS:PORT/CAMERA", "PORT" },
  { "listen", 0, 0, G_OPTION_ARG_STRING, &options.listen,
    "The address to serve on (127.0.0.1)", "ADDRESS" },
  { "log", 0, 0, G_OPTION_ARG_FILENAME, &options.log,
    "Append each camera's haze to this CSV file, every second", "FILE" },
  { "alarm", 0, 0, G_OPTION_ARG_CALLBACK, on_alarm,
    "Raise an alarm above this haze, from 0 to 1", "THRESHOLD" },
  { "cameras", 0, 0, G_OPTION_ARG_FILENAME, &options.camera_list,
    "Read cameras and their passwords from lines of NAME URL", "FILE" },
  { "timeout", 0, 0, G_OPTION_ARG_INT, &options.timeout_seconds,
    "A camera that sends no video for so long is lost (10)", "SECONDS" },
  { "version", 0, G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK, on_version,
    "Show the version, and what this build can do" },
  { G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options.inputs, NULL, "INPUT..." },
  { NULL },
};
/* clang-format on */

static gboolean
check (GError **error)
{
  if (!options.inputs && !options.camera_list)
    return fail (error, "Name a photo, a clip, a folder or a camera");
  if (options.quality < 1 || options.quality > 100)
    return fail (error, "--quality is from 1 to 100");
  if (!isfinite (options.angle))
    return fail (error, "--angle must be finite");
  if (options.segment_seconds < 1 || options.timeout_seconds < 1)
    return fail (error, "--segment and --timeout are at least 1 second");
  if (options.listen && options.port < 0)
    return fail (error, "--listen needs --serve");
  if ((options.output && !*options.output) || (options.record && !*options.record))
    return fail (error, "--output and --record cannot be empty");
  if (options_ask_to_watch () && (options.output || options.before_after)) {
    return fail (error,
        "--output and --before-after do not go with --show, --record, --serve, --log or --alarm");
  }
  if (options.camera_list && !options_ask_to_watch ())
    return fail (error, "--cameras needs --show, --record, --serve, --log or --alarm");
  return TRUE;
}

gboolean
options_parse (char **argv, GError **error)
{
  g_autoptr (GOptionContext) context = g_option_context_new (NULL);
  g_auto (GStrv) arguments = g_strdupv (argv);

  options.properties = gst_structure_new_empty ("properties");
  g_option_context_set_summary (context,
      "Removes haze and fog from photos, clips, folders and cameras.\n\n"
      "  gst-dehaze fog.mp4                  writes fog-dehazed.mp4\n"
      "  gst-dehaze DCIM/ -o clear/ --strength 0.8\n"
      "  gst-dehaze /dev/video0 --show\n"
      "  gst-dehaze rtsp://camera/stream --record archive/ --serve 8554 --log haze.csv");
  g_option_context_add_main_entries (context, entries, NULL);
  return g_option_context_parse_strv (context, &arguments, error) && check (error);
}

gboolean
options_ask_to_watch (void)
{
  return options.show || options.record || options.port >= 0 || options.log || options.alarm;
}

gboolean
options_change_layout (void)
{
  return options.angle != 0 || options.box_width > 0 || options.logo || options.compare;
}
