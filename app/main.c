/* gst-dehaze. FFmpeg's libraries read and write video, since they keep all that a file holds, and
 * libcudafilters does the work on each picture. */

#include <locale.h>

#include "cameras/service.h"
#include "console.h"
#include "files/batch.h"
#include "options.h"
#include "stop.h"
#include "video/libav.h"

int
main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;

  /* Numbers have a point in every language, as they do in pipelines and in the log. */
  setlocale (LC_CTYPE, "");
  /* SVT-AV1 prints its settings unless it is told this. */
  g_setenv ("SVT_LOG", "1", FALSE);
  libav_init ();

  if (!options_parse (argv, &error)) {
    console_warn ("%s. See gst-dehaze --help", error->message);
    return EXIT_USAGE;
  }
  stop_on_signals ();
  /* A batch forks, so no thread may have started and no GPU be open. */
  return options_ask_to_watch () ? cameras_watch () : batch_run ();
}
