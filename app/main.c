/* gst-dehaze. FFmpeg's libraries read and write, since they keep all that a file holds, and a
 * pipeline of our elements does the work on each frame. */

#include <locale.h>
#include <stdlib.h>

#include "cameras/camera.h"
#include "console.h"
#include "files/batch.h"
#include "media/device.h"
#include "media/effects.h"
#include "options.h"
#include "stop.h"

GST_PLUGIN_STATIC_DECLARE (cudafilters);

int
main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;

  /* Numbers have a point in every language, as they do in pipelines and in the log. */
  setlocale (LC_CTYPE, "");
  /* SVT-AV1 prints its settings unless it is told this. */
  g_setenv ("SVT_LOG", "1", FALSE);
  /* GStreamer is not shown the arguments: a file's name may look like one of its options. */
  gst_init (NULL, NULL);
  /* The program is linked to the plugin that was built with it, wherever that is installed. */
  GST_PLUGIN_STATIC_REGISTER (cudafilters);
  libav_init ();

  if (!options_parse (argv, &error)) {
    console_warn ("%s. See gst-dehaze --help", error->message);
    return EXIT_USAGE;
  }
  stop_on_signals ();

  int status = EXIT_FAILURE;

  if ((options.logo && !effects_load_logo (&error)) || !device_open (&error))
    console_warn ("%s", error ? error->message : "Interrupted");
  else
    status = options_ask_to_watch () ? cameras_watch () : batch_run ();
  device_close ();
  return status;
}
