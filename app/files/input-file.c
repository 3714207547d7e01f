#include "files/input-file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "failure.h"

GBytes *
input_file_map (const char *path, GError **error)
{
  /* Opening a pipe would otherwise wait for its writer. */
  int fd = open (path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  g_autoptr (GMappedFile) file = NULL;
  struct stat status;

  if (fd < 0 || fstat (fd, &status) != 0)
    fail (error, "%s", g_strerror (errno));
  else if (!S_ISREG (status.st_mode))
    fail (error, "It is neither a regular file nor a camera");
  else if (status.st_size == 0)
    fail (error, "It is empty");
  else
    file = g_mapped_file_new_from_fd (fd, FALSE, error);
  if (fd >= 0)
    close (fd);
  return file ? g_mapped_file_get_bytes (file) : NULL;
}
