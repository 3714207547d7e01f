#include "options.h"

#include <gst/gst.h>
#include <math.h>
#include <stdlib.h>

#include "cameras/http.h"
#include "cameras/server.h"
#include "failure.h"
#include "photos/photo.h"

#define WATCHING "--show, --record, --serve, --publish, --http, --log or --alarm"
#define HOUR (60 * 60)

Options options = { .rtsp_port = -1,
  .http_port = -1,
  .quality = 90,
  .segment_seconds = 300,
  .timeout_seconds = 10,
  .log_interval = G_USEC_PER_SEC };

void
settings_append (char ***settings, const char *name, const char *value)
{
  guint count = *settings ? g_strv_length (*settings) : 0;

  *settings = g_renew (char *, *settings, count + 2);
  (*settings)[count] = g_strconcat (name, "=", value, NULL);
  (*settings)[count + 1] = NULL;
}

static gboolean
has_setting (const char *kind, const char *name)
{
  const CfSettingInfo *info;

  for (int i = 0; (info = cf_describe_setting (kind, i)); i++) {
    if (g_str_equal (info->name, name))
      return TRUE;
  }
  return FALSE;
}

/* The library judges a value, on a context that costs nothing to open. */
static gboolean
library_takes (const char *kind, const char *name, const char *value)
{
  gboolean is_for_context = g_str_equal (kind, "context");
  g_autofree char *setting = g_strconcat (name, "=", value, NULL);
  const char *settings[] = { setting, "backend=cpu", "n-threads=1", NULL };
  CfContext *context = cf_context_open (settings + !is_for_context, NULL);
  g_autoptr (CfFilter) filter = is_for_context ? NULL : cf_filter_open (context, kind);
  gboolean takes = is_for_context ? context != NULL : cf_filter_set (filter, name, value) == CF_OK;

  cf_context_close (context);
  return takes;
}

/* Takes any property of the element of that kind. */
static gboolean
set_property (Options *into, const char *kind, const char *name, const char *value, GError **error)
{
  static const char *const for_pipelines[] = { "post-messages", "profile", "qos", NULL };
  gboolean is_warp = g_str_equal (kind, "warp");
  char ***settings = is_warp ? &into->effects.warp : &into->effects.dehaze;
  guint64 nanoseconds;

  if (g_strv_contains (for_pipelines, name))
    return TRUE;
  if (!is_warp && g_str_equal (name, "interval")) {
    if (!g_ascii_string_to_unsigned (value, 10, 0, G_MAXINT64, &nanoseconds, NULL))
      return fail (error, "interval cannot be \"%s\": it is a count of nanoseconds", value);
    into->log_interval = nanoseconds / 1000;
    return TRUE;
  }
  if (has_setting ("context", name)) {
    if (into != &options)
      return fail (error, "%s holds for all cameras, and belongs on the command line", name);
    kind = "context";
    settings = &into->context;
  } else if (!has_setting (kind, name)) {
    return fail (error, "cuda%s has no property \"%s\" to set", kind, name);
  }
  if (!library_takes (kind, name, value))
    return fail (error, "%s cannot be \"%s\": %s", name, value, cf_error_message ());
  settings_append (settings, name, value);
  return TRUE;
}

static gboolean
on_property (const char *option, const char *text, gpointer into, GError **error)
{
  return set_property (into, "dehaze", option + strlen ("--"), text, error);
}

static gboolean
on_alarm (const char *option, const char *text, gpointer into, GError **error)
{
  ((Options *) into)->alarm = TRUE;
  return set_property (into, "dehaze", "alarm-threshold", text, error);
}

static gboolean
on_set (const char *option, const char *text, gpointer into, GError **error)
{
  g_auto (GStrv) parts = g_strsplit (text, "=", 2);

  if (g_strv_length (parts) != 2)
    return fail (error, "%s takes NAME=VALUE", option);
  return set_property (into, g_str_equal (option, "--warp") ? "warp" : "dehaze",
      g_strdelimit (parts[0], "_", '-'), parts[1], error);
}

static gboolean
on_size (const char *option, const char *text, gpointer data, GError **error)
{
  Options *into = data;
  g_auto (GStrv) parts = g_strsplit_set (text, "xX", -1);
  guint64 width, height;

  if (g_strv_length (parts) != 2 ||
      !g_ascii_string_to_unsigned (parts[0], 10, 2, LARGEST_SIDE, &width, NULL) ||
      !g_ascii_string_to_unsigned (parts[1], 10, 2, LARGEST_SIDE, &height, NULL))
    return fail (error, "--size takes WIDTHxHEIGHT, each from 2 to %d", LARGEST_SIDE);
  into->effects.box_width = width;
  into->effects.box_height = height;
  return TRUE;
}

static gboolean
on_port (const char *option, const char *text, gpointer data, GError **error)
{
  guint64 port;

  if (!g_ascii_string_to_unsigned (text, 10, 0, G_MAXUINT16, &port, NULL))
    return fail (error, "%s takes a port, from 0 to %d", option, G_MAXUINT16);
  *(g_str_equal (option, "--http") ? &options.http_port : &options.rtsp_port) = port;
  return TRUE;
}

typedef struct {
  const char *names; /* with spaces between them */
  double factor;
} Unit;

/* 0 unless the text is a positive number and one of the units. */
static gint64
parse_quantity (const char *text, const Unit *units)
{
  char *end;
  double number = g_ascii_strtod (text, &end);

  for (; units->names && number > 0; units++) {
    g_auto (GStrv) names = g_strsplit (units->names, " ", -1);

    if (g_strv_contains ((const char *const *) names, end) && number * units->factor < 1e18)
      return llround (number * units->factor);
  }
  return 0;
}

static gboolean
on_bit_rate (const char *option, const char *text, gpointer data, GError **error)
{
  static const Unit units[] = { { "k K ", 1e3 }, { "M m", 1e6 }, { NULL } };
  Options *into = data;

  into->bit_rate = parse_quantity (text, units);
  /* GStreamer counts kbit/s and FFmpeg bit/s. No video is meant to have 100,000 kbit/s. */
  if (into->bit_rate >= 100000000 && g_ascii_isdigit (text[strlen (text) - 1]))
    into->bit_rate /= 1000;
  if (into->bit_rate < 10000 || into->bit_rate > 1000000000)
    return fail (error, "--bitrate takes bits a second from 10k to 1000M, such as 2M");
  return TRUE;
}

static gboolean
on_keep (const char *option, const char *text, gpointer data, GError **error)
{
  /* "m" is left out, since it could be minutes, months or megabytes. */
  static const Unit times[] = { { "s", 1 }, { "min", 60 }, { "h H", HOUR }, { "d D", 24 * HOUR },
    { "w W", 7 * 24 * HOUR }, { NULL } };
  static const Unit sizes[] = { { "k K kB KB", 1e3 }, { "M MB", 1e6 }, { "g G GB", 1e9 },
    { "t T TB", 1e12 }, { NULL } };
  Options *into = data;
  gint64 amount;

  if ((amount = parse_quantity (text, times))) {
    into->keep.seconds = amount;
  } else if ((amount = parse_quantity (text, sizes))) {
    into->keep.bytes = amount;
    into->has_own_size_limit = into != &options;
  } else {
    return fail (error, "--keep takes a time, such as 36h or 14d, or a size, such as 500G");
  }
  return TRUE;
}

static gboolean
on_version (const char *option, const char *text, gpointer data, GError **error)
{
  g_autofree char *gstreamer = gst_version_string ();

  g_print ("gst-dehaze " VERSION "\n%s, FFmpeg %s\n%s\n--serve: %s\n--http: %s\n", gstreamer,
      av_version_info (), photo_describe_build (),
      server_is_built ? "yes" : "no, built without gst-rtsp-server",
      http_is_built ? "yes" : "no, built without libmicrohttpd and JSON-GLib");
  exit (EXIT_SUCCESS);
}

/* clang-format off */
static const GOptionEntry program_entries[] = {
  { "output", 'o', 0, G_OPTION_ARG_FILENAME, &options.output,
    "The result's name, or a folder for the results", "PATH" },
  { "overwrite", 0, 0, G_OPTION_ARG_NONE, &options.overwrite, "Replace results that exist" },
  { "before-after", 0, 0, G_OPTION_ARG_NONE, &options.before_after,
    "Also write one frame before and after, as NAME-before-after.png" },
  { "backend", 0, 0, G_OPTION_ARG_CALLBACK, on_property, "auto, cuda or cpu (auto)", "NAME" },
  { "cameras", 0, 0, G_OPTION_ARG_FILENAME, &options.camera_list,
    "Read cameras from lines of NAME URL [OPTION...]; SIGHUP reloads them", "FILE" },
  { "serve", 0, 0, G_OPTION_ARG_CALLBACK, on_port,
    "Serve each camera, as rtsp://ADDRESS:PORT/CAMERA", "PORT" },
  { "http", 0, 0, G_OPTION_ARG_CALLBACK, on_port,
    "Serve a page, /metrics, /status.json and /CAMERA.jpg", "PORT" },
  { "listen", 0, 0, G_OPTION_ARG_STRING, &options.listen,
    "The address to serve on (127.0.0.1)", "ADDRESS" },
  { "log", 0, 0, G_OPTION_ARG_FILENAME, &options.log,
    "Append each camera's haze to this CSV file, every second", "FILE" },
  { "state", 0, 0, G_OPTION_ARG_FILENAME, &options.state,
    "Keep each camera's history for the alarm in this folder", "DIR" },
  { "version", 0, G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK, on_version,
    "Show the version, and what this build can do" },
  { G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options.inputs, NULL, "INPUT..." },
  { NULL },
};

/* With the options that a camera may have too. */
static GOptionContext *
new_parser (Options *into)
{
  const GOptionEntry entries[] = {
    { "strength", 0, 0, G_OPTION_ARG_CALLBACK, on_property,
      "How much of the haze is removed, from 0 to 2 (1)", "FACTOR" },
    { "relight", 0, 0, G_OPTION_ARG_CALLBACK, on_property,
      "How much of the haze's light is given back, from 0 to 1", "SHARE" },
    { "denoise", 0, 0, G_OPTION_ARG_CALLBACK, on_property,
      "Take out noise before it is amplified, from 0 to 2 (1)", "FACTOR" },
    { "set", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, on_set,
      "Set any property of cudadehaze", "NAME=VALUE" },
    { "warp", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, on_set,
      "Correct the lens first, with any property of cudawarp", "NAME=VALUE" },
    { "angle", 0, 0, G_OPTION_ARG_DOUBLE, &into->effects.angle,
      "Rotate clockwise, with no empty corners", "DEGREES" },
    { "size", 0, 0, G_OPTION_ARG_CALLBACK, on_size, "Scale to fit this size", "WxH" },
    { "logo", 0, 0, G_OPTION_ARG_FILENAME, &into->logo,
      "Put this picture in the bottom right corner", "FILE" },
    { "compare", 0, 0, G_OPTION_ARG_NONE, &into->effects.compare,
      "Put before and after side by side" },
    { "quality", 0, 0, G_OPTION_ARG_INT, &into->quality,
      "Quality of lossy codecs, from 1 to 100 (90)", "N" },
    { "bitrate", 0, 0, G_OPTION_ARG_CALLBACK, on_bit_rate,
      "Ceiling of a camera's bit rate, such as 2M (twice its own)", "RATE" },
    { "show", 0, 0, G_OPTION_ARG_NONE, &into->show, "Show each camera in a window" },
    { "record", 0, 0, G_OPTION_ARG_FILENAME, &into->record,
      "Record each camera, as DIR/CAMERA/TIME.mkv", "DIR" },
    { "segment", 0, 0, G_OPTION_ARG_INT, &into->segment_seconds,
      "Length of each recorded file (300)", "SECONDS" },
    { "keep", 0, 0, G_OPTION_ARG_CALLBACK, on_keep,
      "Delete the oldest recordings beyond a time or size, such as 14d or 500G", "LIMIT" },
    { "publish", 0, 0, G_OPTION_ARG_FILENAME, &into->publish,
      "Push each camera by RTSP, SRT or RTMP; {camera} stands for its name", "URL" },
    { "alarm", 0, 0, G_OPTION_ARG_CALLBACK, on_alarm,
      "Raise an alarm above this haze, from 0 to 1", "THRESHOLD" },
    { "timeout", 0, 0, G_OPTION_ARG_INT, &into->timeout_seconds,
      "A camera that sends no video for so long is lost (10)", "SECONDS" },
    { "ca", 0, 0, G_OPTION_ARG_FILENAME, &into->ca_file,
      "Trust the certificates in this PEM file", "FILE" },
    { "insecure", 0, 0, G_OPTION_ARG_NONE, &into->insecure, "Do not verify certificates" },
    { NULL },
  };
  GOptionContext *parser = g_option_context_new (NULL);
  GOptionGroup *group = g_option_group_new (NULL, NULL, NULL, into, NULL);

  g_option_group_add_entries (group, entries);
  g_option_context_set_main_group (parser, group);
  return parser;
}
/* clang-format on */

gboolean
options_have_output (const Options *camera)
{
  return camera->show || camera->record || camera->publish || camera->rtsp_port >= 0 ||
      camera->http_port >= 0 || camera->log || camera->alarm;
}

gboolean
options_ask_to_watch (void)
{
  return options_have_output (&options) || options.camera_list;
}

static gboolean
check_values (const Options *given, GError **error)
{
  static const char *const schemes[] = { "rtsp", "rtsps", "srt", "rtmp", "rtmps", NULL };
  const char *scheme = given->publish ? g_uri_peek_scheme (given->publish) : NULL;

  if (given->quality < 1 || given->quality > 100)
    return fail (error, "--quality is from 1 to 100");
  if (!isfinite (given->effects.angle))
    return fail (error, "--angle must be finite");
  if (given->segment_seconds < 1 || given->timeout_seconds < 1)
    return fail (error, "--segment and --timeout are at least 1 second");
  if ((given->output && !*given->output) || (given->record && !*given->record) ||
      (given->state && !*given->state))
    return fail (error, "--output, --record and --state cannot be empty");
  if (given->publish &&
      (!scheme || !g_strv_contains (schemes, scheme) ||
          !g_str_has_prefix (given->publish + strlen (scheme), "://")))
    return fail (error, "--publish takes a URL that starts with rtsp://, srt:// or rtmp://");
  if (given->ca_file && !g_file_test (given->ca_file, G_FILE_TEST_IS_REGULAR))
    return fail (error, "--ca: there is no file %s", given->ca_file);
  return TRUE;
}

static gboolean
check_program (GError **error)
{
  if (!options.inputs && !options.camera_list)
    return fail (error, "Name a photo, a clip, a folder or a camera");
  if (options.listen && options.rtsp_port < 0 && options.http_port < 0)
    return fail (error, "--listen needs --serve or --http");
  if ((options.keep.seconds || options.keep.bytes) && !options.record && !options.camera_list)
    return fail (error, "--keep needs --record");
  if (options.state && !options_ask_to_watch ())
    return fail (error, "--state needs " WATCHING);
  if (options_ask_to_watch () && (options.output || options.before_after))
    return fail (error, "--output and --before-after do not go with --cameras, " WATCHING);
  return TRUE;
}

gboolean
options_parse (char **argv, GError **error)
{
  g_autoptr (GOptionContext) parser = new_parser (&options);
  g_auto (GStrv) arguments = g_strdupv (argv);

  g_option_context_set_summary (parser,
      "Removes haze and fog from photos, clips, folders and cameras.\n\n"
      "  gst-dehaze fog.mp4                  writes fog-dehazed.mp4\n"
      "  gst-dehaze DCIM/ -o clear/ --strength 0.8\n"
      "  gst-dehaze /dev/video0 --show\n"
      "  gst-dehaze rtsp://camera/stream --record archive/ --serve 8554 --log haze.csv");
  g_option_context_add_main_entries (parser, program_entries, NULL);
  return g_option_context_parse_strv (parser, &arguments, error) &&
      check_values (&options, error) && check_program (error);
}

/* The word is not quoted unless it is an option, since it may be part of a password. */
static gboolean
refuse_word (const char *word, GError **error)
{
  g_autofree char *option = g_strndup (word, strcspn (word, "="));

  if (!g_str_has_prefix (option, "--"))
    return fail (error, "There is a stray word. In a URL, a space is written %%20");
  for (const GOptionEntry *entry = program_entries; entry->long_name; entry++) {
    if (g_str_equal (option + strlen ("--"), entry->long_name))
      return fail (error, "%s holds for all cameras, and belongs on the command line", option);
  }
  return fail (error, "Unknown option %s", option);
}

Options *
options_for_camera (char **words, GError **error)
{
  g_autoptr (Options) camera = g_memdup2 (&options, sizeof options);
  g_autoptr (GOptionContext) parser = new_parser (camera);
  g_autoptr (GStrvBuilder) builder = g_strv_builder_new ();

  camera->effects.dehaze = g_strdupv (options.effects.dehaze);
  camera->effects.warp = g_strdupv (options.effects.warp);
  g_strv_builder_add (builder, "gst-dehaze");
  if (words)
    g_strv_builder_addv (builder, (const char **) words);

  g_auto (GStrv) rest = g_strv_builder_end (builder);

  g_option_context_set_help_enabled (parser, FALSE);
  g_option_context_set_ignore_unknown_options (parser, TRUE);
  if (!g_option_context_parse_strv (parser, &rest, error) ||
      (rest[1] && !refuse_word (rest[1], error)) || !check_values (camera, error))
    return NULL;
  if (!options_have_output (camera)) {
    fail (error, "A camera needs " WATCHING);
    return NULL;
  }
  return g_steal_pointer (&camera);
}

static void
free_own (char *text, const char *shared)
{
  if (text != shared)
    g_free (text);
}

void
options_free (Options *camera)
{
  g_strfreev (camera->effects.dehaze);
  g_strfreev (camera->effects.warp);
  free_own (camera->logo, options.logo);
  free_own (camera->record, options.record);
  free_own (camera->publish, options.publish);
  free_own (camera->ca_file, options.ca_file);
  g_free (camera);
}
