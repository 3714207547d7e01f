/* Writes the hazy landscape, its ground truth and its transmission as PNG files. */

#include <gst/video/video.h>
#include <locale.h>
#include <stdlib.h>

#include "landscape.h"
#include "save-png.h"

#define MAX_SIZE 16384

static GstSample *
quantise (const Landscape *landscape, const float *values, GstVideoFormat format)
{
  GstVideoInfo info;

  gst_video_info_set_format (&info, format, landscape->width, landscape->height);

  int row_length = landscape->width * GST_VIDEO_INFO_N_COMPONENTS (&info);
  guint8 *bytes = g_malloc0 (info.size);

  for (gsize y = 0; y < (gsize) landscape->height; y++) {
    for (int x = 0; x < row_length; x++)
      bytes[y * info.stride[0] + x] = 255 * values[y * row_length + x] + 0.5f;
  }

  g_autoptr (GstBuffer) buffer = gst_buffer_new_wrapped (bytes, info.size);
  g_autoptr (GstCaps) caps = gst_video_info_to_caps (&info);

  return gst_sample_new (buffer, caps, NULL, NULL);
}

static gboolean
write_png (const Landscape *landscape, const float *values, GstVideoFormat format,
    const char *folder, const char *name, GError **error)
{
  g_autofree char *path = g_build_filename (folder, name, NULL);
  g_autoptr (GstSample) frame = quantise (landscape, values, format);

  return save_png (frame, path, error);
}

static gboolean
write_pictures (int width, int height, float beta, const char *folder, GError **error)
{
  g_autoptr (Landscape) landscape = landscape_new (width, height);
  g_autofree float *hazy = landscape_haze (landscape, beta, LANDSCAPE_DEFAULT_AIRLIGHT);
  g_autofree float *transmission = landscape_transmission (landscape, beta);

  return write_png (landscape, hazy, GST_VIDEO_FORMAT_RGB, folder, "landscape.png", error) &&
      write_png (landscape, landscape->clear, GST_VIDEO_FORMAT_RGB, folder, "landscape-clear.png",
          error) &&
      write_png (landscape, transmission, GST_VIDEO_FORMAT_GRAY8, folder,
          "landscape-transmission.png", error);
}

static int
fail (const char *message)
{
  g_printerr ("hazy-landscape: %s\n", message);
  return EXIT_FAILURE;
}

int
main (int argc, char **argv)
{
  int width = 1280, height = 720;
  double beta = LANDSCAPE_DEFAULT_BETA;
  const GOptionEntry options[] = {
    { "width", 0, 0, G_OPTION_ARG_INT, &width, "Width (default 1280)", "PIXELS" },
    { "height", 0, 0, G_OPTION_ARG_INT, &height, "Height (default 720)", "PIXELS" },
    { "beta", 0, 0, G_OPTION_ARG_DOUBLE, &beta, "Density of the haze, per kilometre", "BETA" },
    G_OPTION_ENTRY_NULL,
  };
  g_autoptr (GOptionContext) context = g_option_context_new ("FOLDER");
  g_autoptr (GError) error = NULL;

  setlocale (LC_ALL, "");
  g_option_context_set_summary (
      context, "Writes landscape.png (hazy), landscape-clear.png and landscape-transmission.png.");
  g_option_context_add_main_entries (context, options, NULL);
  if (!g_option_context_parse (context, &argc, &argv, &error))
    return fail (error->message);
  if (argc != 2 || !g_file_test (argv[1], G_FILE_TEST_IS_DIR))
    return fail ("name one existing folder to write into");
  if (width < 1 || width > MAX_SIZE || height < 1 || height > MAX_SIZE)
    return fail ("the width and height must be from 1 to " G_STRINGIFY (MAX_SIZE));
  if (!(beta >= 0))
    return fail ("beta must be 0 or more");

  gst_init (NULL, NULL);
  if (!write_pictures (width, height, beta, argv[1], &error))
    return fail (error->message);
  return EXIT_SUCCESS;
}
