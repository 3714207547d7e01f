#include "files/origin.h"

#include <fcntl.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

/* Users keep these with their results. Its value is "1 " and the SHA-256, in hexadecimal, of the
 * input's size in decimal and of the samples below. Another method needs another number. */
#define ATTRIBUTE "user.gst-dehaze.input"
#define VERSION_PREFIX "1 "
/* They are spread evenly, so that a second run need not read a whole card again. */
#define SAMPLES 16
#define SAMPLE_BYTES 16384

#define NANOSECONDS G_GINT64_CONSTANT (1000000000)

static void
take_fingerprint (Origin *origin, int fd, gint64 size)
{
  g_autoptr (GChecksum) sum = g_checksum_new (G_CHECKSUM_SHA256);
  g_autofree char *digits = g_strdup_printf ("%" G_GINT64_FORMAT, size);
  gint64 last = MAX (size - SAMPLE_BYTES, 0);
  guint8 sample[SAMPLE_BYTES];

  g_checksum_update (sum, (const guint8 *) digits, -1);
  for (int i = 0; i < (last > 0 ? SAMPLES : 1); i++) {
    gssize count = pread (fd, sample, sizeof sample, last * i / (SAMPLES - 1));

    g_checksum_update (sum, sample, MAX (count, 0));
  }
  g_snprintf (origin->fingerprint, sizeof origin->fingerprint, VERSION_PREFIX "%s",
      g_checksum_get_string (sum));
}

Origin
origin_of (const char *path)
{
  Origin origin = { 0666 };
  struct stat status;
  int fd = path && stat (path, &status) == 0 && S_ISREG (status.st_mode)
      ? open (path, O_RDONLY | O_CLOEXEC)
      : -1;

  if (fd >= 0) {
    origin.mode = (status.st_mode & 0666) | 0600;
    origin.modified = status.st_mtim;
    take_fingerprint (&origin, fd, status.st_size);
    close (fd);
  }
  return origin;
}

/* If neither can be set, a later run takes the result for another file's, and says so. */
void
origin_stamp (const Origin *origin, int fd)
{
  if (*origin->fingerprint) {
    fsetxattr (fd, ATTRIBUTE, origin->fingerprint, strlen (origin->fingerprint), 0);
    futimens (fd, (struct timespec[]){ { .tv_nsec = UTIME_OMIT }, origin->modified });
  }
}

/* NTFS counts in 100 ns, exFAT in 10 ms and FAT in 2 s. The last digits of a time show which. */
static gboolean
is_same_time (struct timespec input, struct timespec result)
{
  gint64 tick = 1;

  while (tick < NANOSECONDS && result.tv_nsec % (10 * tick) == 0)
    tick *= 10;
  if (tick == NANOSECONDS && result.tv_sec % 2 == 0)
    return ABS (input.tv_sec - result.tv_sec) < 2;
  return input.tv_sec == result.tv_sec && input.tv_nsec / tick == result.tv_nsec / tick;
}

gboolean
origin_has_made (const Origin *origin, const char *result)
{
  char fingerprint[sizeof origin->fingerprint] = "";
  struct stat status;

  if (getxattr (result, ATTRIBUTE, fingerprint, sizeof fingerprint - 1) > 0 &&
      g_str_has_prefix (fingerprint, VERSION_PREFIX))
    return g_str_equal (fingerprint, origin->fingerprint);
  return *origin->fingerprint && stat (result, &status) == 0 && S_ISREG (status.st_mode) &&
      is_same_time (origin->modified, status.st_mtim);
}
