#include "cameras/haze-log.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "failure.h"

#define HEADER "time,camera,haze,confidence,alarm"
#define FAILURE "Cannot write the log"

static int fd = -1;

/* One write for a line, so that those of several cameras or programs do not mix. */
static gboolean
append (const char *text, GError **error)
{
  while (*text) {
    gssize written = write (fd, text, strlen (text));

    if (written < 0)
      return fail_with_errno (error, FAILURE);
    text += written;
  }
  return TRUE;
}

gboolean
haze_log_open (const char *path, GError **error)
{
  char start[sizeof HEADER] = "", last = '\n';
  struct stat status;

  fd = open (path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (fd < 0 || fstat (fd, &status) != 0)
    return fail (error, "Cannot open %s: %s", path, g_strerror (errno));
  if (status.st_size == 0)
    return append (HEADER "\n", error);

  if (pread (fd, start, strlen (HEADER), 0) < 0 || pread (fd, &last, 1, status.st_size - 1) < 0)
    return fail_with_errno (error, FAILURE);
  /* A log that was emptied while it was open starts with a row. */
  if (!g_str_equal (start, HEADER) && !g_pattern_match_simple ("2?\?\?-?\?-??T*", start))
    return fail (error, "%s is not a log of haze, and so is not appended to", path);
  /* A power cut may have left half a line. */
  return last == '\n' || append ("\n", error);
}

gboolean
haze_log_append (const char *camera, double haze, double confidence, gboolean alarm, GError **error)
{
  g_autoptr (GDateTime) now = g_date_time_new_now_utc ();
  g_autofree char *time = g_date_time_format (now, "%Y-%m-%dT%H:%M:%SZ");
  g_autofree char *row =
      g_strdup_printf ("%s,%s,%.3f,%.3f,%d\n", time, camera, haze, confidence, alarm);

  return append (row, error);
}
