/* Writes a raw video frame as a PNG file. */

#include "save-png.h"

#include <gst/video/video.h>

gboolean
save_png (GstSample *frame, const char *path, GError **error)
{
  g_autoptr (GstCaps) caps = gst_caps_new_empty_simple ("image/png");
  g_autoptr (GstSample) png = gst_video_convert_sample (frame, caps, GST_CLOCK_TIME_NONE, error);
  g_autofree gpointer bytes = NULL;
  gsize size;

  if (!png)
    return FALSE;
  gst_buffer_extract_dup (gst_sample_get_buffer (png), 0, G_MAXSIZE, &bytes, &size);
  return g_file_set_contents (path, bytes, size, error);
}
