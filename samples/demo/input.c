/* Makes sense of the input that the user named. */

#include "input.h"

#include <string.h>

char *
input_to_uri (const char *input, GError **error)
{
  /* A file comes first, since "fog:1.png" is a valid URI too. */
  if (g_file_test (input, G_FILE_TEST_IS_REGULAR))
    return gst_filename_to_uri (input, error);
  if (g_str_has_prefix (input, "/dev/video") || g_str_has_prefix (input, "/dev/v4l/"))
    return g_strconcat ("v4l2://", input, NULL);
  if (gst_uri_is_valid (input))
    return g_strdup (input);

  g_set_error_literal (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND,
      g_file_test (input, G_FILE_TEST_EXISTS) ? "This is neither a regular file nor a camera."
                                              : "There is no such file.");
  return NULL;
}

char *
input_short_name (const char *uri)
{
  g_autoptr (GstUri) parsed = gst_uri_from_string (uri);
  g_autofree char *path = parsed ? gst_uri_get_path (parsed) : NULL;

  if (!path || path[strspn (path, "/")] == '\0')
    return g_strdup ("stream");

  char *name = g_path_get_basename (path);
  char *extension = strrchr (name, '.');

  if (extension && extension != name)
    *extension = '\0';
  return name;
}
