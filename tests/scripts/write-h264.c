/* write-h264 FILE WIDTH HEIGHT: turns the I420 frame in FILE into five of H.264, where there may be
 * no encoder, and prints the name of the new file. */
#include "support/h264.h"

#include <stdlib.h>

int
main (int argc, char **argv)
{
  gchar *bytes;
  gsize size;

  gst_init (NULL, NULL);
  g_assert_cmpint (argc, ==, 4);
  g_assert_true (g_file_get_contents (argv[1], &bytes, &size, NULL));

  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_I420, atoi (argv[2]), atoi (argv[3]));
  g_autoptr (GstBuffer) buffer = gst_buffer_new_wrapped (bytes, size);
  g_autoptr (Picture) picture = picture_new_from_buffer (&info, buffer);
  g_autofree gchar *name = cf_test_write_h264 (picture, 5);

  g_print ("%s", name);
  return EXIT_SUCCESS;
}
