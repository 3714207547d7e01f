#include "failure.h"

#include <errno.h>

gboolean
fail (GError **error, const char *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  g_propagate_error (
      error, g_error_new_valist (g_quark_from_static_string ("gst-dehaze"), 0, format, arguments));
  va_end (arguments);
  return FALSE;
}

gboolean
fail_with_errno (GError **error, const char *what)
{
  return fail (error, "%s: %s", what, g_strerror (errno));
}
