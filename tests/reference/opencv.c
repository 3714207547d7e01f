#include "reference/opencv.h"

#include <glib/gstdio.h>

static gboolean
run (const gchar *const *argv, GSpawnFlags flags)
{
  int status;

  return g_spawn_sync (NULL, (gchar **) argv, NULL, G_SPAWN_SEARCH_PATH | flags, NULL, NULL, NULL,
             NULL, &status, NULL) &&
      g_spawn_check_wait_status (status, NULL);
}

/* A distribution's OpenCV is for its own Python, which need not be first in the path. */
static const gchar *
find_python (void)
{
  static const gchar *const candidates[] = { "/usr/bin/python3", "python3" };
  static const gchar *found;

  for (gsize i = 0; !found && i < G_N_ELEMENTS (candidates); i++) {
    if (run ((const gchar *[]){ candidates[i], "-c", "import cv2", NULL },
            G_SPAWN_STDERR_TO_DEV_NULL))
      found = candidates[i];
  }
  return found;
}

gboolean
opencv_is_present (void)
{
  return find_python () != NULL;
}

GBytes *
opencv_run (const GstVideoInfo *info, GstBuffer *buffer, const gchar *statements)
{
  g_autofree gchar *program = g_strdup_printf (
      "import cv2, numpy, sys\n"
      "cv2.setNumThreads(1)\n"
      "image = numpy.fromfile(sys.argv[1], numpy.uint8).reshape(%d, -1, %d)[:, :%d].copy()\n"
      "%s\n"
      "numpy.asarray(result).tofile(sys.argv[1])\n",
      info->height, GST_VIDEO_INFO_COMP_PSTRIDE (info, 0), info->width, statements);
  g_autoptr (GError) error = NULL;
  g_autofree gchar *path = NULL;
  g_autofree gpointer pixels = NULL;
  gchar *answer = NULL;
  gsize size;
  int file = g_file_open_tmp ("histogram-XXXXXX", &path, &error);

  gst_buffer_extract_dup (buffer, 0, info->size, &pixels, &size);
  if (file < 0 || !g_close (file, &error) ||
      !g_file_set_contents (path, pixels, (gssize) size, &error) ||
      !run ((const gchar *[]){ find_python (), "-c", program, path, NULL }, 0) ||
      !g_file_get_contents (path, &answer, &size, &error))
    g_error ("Cannot run OpenCV: %s", error ? error->message : "Python failed");
  g_unlink (path);
  return g_bytes_new_take (answer, size);
}
