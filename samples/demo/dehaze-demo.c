/* Dehazes a picture, a video or a camera with cudadehaze, and reports on it. */

#include <glib-unix.h>
#include <locale.h>
#include <stdlib.h>
#include <unistd.h>

#include "comparison.h"
#include "input.h"
#include "job.h"
#include "save-png.h"

typedef struct {
  Job *job;
  GMainLoop *loop;
  GError *error;
  gboolean on_terminal, progress_shown;
} Run;

static void
stop_with_error (Run *run, GError *error)
{
  /* Later errors are only consequences of the first. */
  if (run->error)
    g_error_free (error);
  else
    run->error = error;
  g_main_loop_quit (run->loop);
}

static gboolean
on_message (GstBus *bus G_GNUC_UNUSED, GstMessage *message, gpointer user_data)
{
  Run *run = user_data;
  g_autoptr (GError) report = NULL;

  switch (GST_MESSAGE_TYPE (message)) {
    case GST_MESSAGE_INFO:
      gst_message_parse_info (message, &report, NULL);
      g_print ("%s\n", report->message);
      break;
    case GST_MESSAGE_WARNING:
      gst_message_parse_warning (message, &report, NULL);
      /* Such as sound that has no decoder, and will be missing from the result. */
      if (g_error_matches (report, GST_STREAM_ERROR, GST_STREAM_ERROR_CODEC_NOT_FOUND))
        g_printerr ("%s\n", report->message);
      break;
    case GST_MESSAGE_ERROR:
      gst_message_parse_error (message, &report, NULL);
      stop_with_error (run, g_steal_pointer (&report));
      break;
    case GST_MESSAGE_EOS:
      g_main_loop_quit (run->loop);
      break;
    default:
      break;
  }
  return G_SOURCE_CONTINUE;
}

/* Removing the handler lets a second signal end the program at once. */
static gboolean
on_interrupt (gpointer user_data)
{
  Run *run = user_data;

  if (job_has_started (run->job))
    job_finish (run->job);
  else
    stop_with_error (
        run, g_error_new_literal (GST_CORE_ERROR, GST_CORE_ERROR_FAILED, "Interrupted."));
  return G_SOURCE_REMOVE;
}

static gboolean
show_progress (gpointer user_data)
{
  Run *run = user_data;
  Job *job = run->job;
  gint64 position, duration;

  if (!job_has_started (job) || job->is_picture)
    return G_SOURCE_CONTINUE;

  g_print (
      "%s%d frames", run->on_terminal ? "\r\033[K" : "", g_atomic_int_get (&job->after.frames));
  if (gst_element_query_position (job->dehaze, GST_FORMAT_TIME, &position) &&
      gst_element_query_duration (job->dehaze, GST_FORMAT_TIME, &duration) && duration > 0)
    g_print (", %.0f%%", CLAMP (100.0 * position / duration, 0, 100));
  g_print (" (Ctrl-C finishes the file)%s", run->on_terminal ? "" : "\n");
  run->progress_shown = TRUE;
  return G_SOURCE_CONTINUE;
}

static gboolean
run_to_end (Job *job, GError **error)
{
  g_autoptr (GMainLoop) loop = g_main_loop_new (NULL, FALSE);
  g_autoptr (GstBus) bus = gst_element_get_bus (job->pipeline);
  Run run = { .job = job, .loop = loop, .on_terminal = isatty (STDOUT_FILENO) };

  gst_bus_add_watch (bus, on_message, &run);
  g_unix_signal_add (SIGINT, on_interrupt, &run);
  g_unix_signal_add (SIGTERM, on_interrupt, &run);
  g_timeout_add (run.on_terminal ? 200 : 2000, show_progress, &run);

  /* A failure here is posted on the bus too, with its reason. */
  gst_element_set_state (job->pipeline, GST_STATE_PLAYING);
  g_main_loop_run (loop);

  while (g_source_remove_by_user_data (&run))
    continue;
  if (run.on_terminal && run.progress_shown)
    g_print ("\r\033[K");

  if (!run.error && g_atomic_int_get (&job->after.frames) == 0)
    run.error = g_error_new_literal (
        GST_STREAM_ERROR, GST_STREAM_ERROR_DECODE, "No frame could be decoded.");
  if (run.error)
    g_propagate_error (error, run.error);
  return !run.error;
}

static void
print_backend (const Job *job)
{
  g_autoptr (GstStructure) stats = NULL;
  guint64 frames = 0;

  g_object_get (job->dehaze, "stats", &stats, NULL);
  gst_structure_get_uint64 (stats, "frames", &frames);
  g_print ("Dehazed %" G_GUINT64_FORMAT " frame%s on the %s backend (%s)\n", frames,
      frames == 1 ? "" : "s", gst_structure_get_string (stats, "backend"),
      gst_structure_get_string (stats, "device"));
}

static gboolean
dehaze (const char *input, const char *folder, GError **error)
{
  g_autofree char *uri = input_to_uri (input, error);

  if (!uri)
    return FALSE;

  g_autofree char *name = input_short_name (uri);
  g_autofree char *stem = g_build_filename (folder, name, NULL);
  g_autofree char *video_path = g_strconcat (stem, "-dehazed.webm", NULL);
  g_autofree char *picture_path = g_strconcat (stem, "-dehazed.png", NULL);
  g_autofree char *comparison_path = g_strconcat (stem, "-before-after.png", NULL);
  g_autoptr (Job) job = job_new (uri, video_path, error);

  if (!job)
    return FALSE;
  if (!run_to_end (job, error)) {
    if (job_has_started (job) && g_file_test (video_path, G_FILE_TEST_IS_REGULAR) &&
        !job->is_picture)
      g_printerr ("%s is incomplete.\n", video_path);
    return FALSE;
  }

  gboolean cut_short = job_was_cut_short (job);

  print_backend (job);
  gst_element_set_state (job->pipeline, GST_STATE_NULL);

  if (job->is_picture && !save_png (job->after.kept, picture_path, error))
    return FALSE;
  g_print ("Result:           %s\n", job->is_picture ? picture_path : video_path);

  if (!comparison_save (job->before.kept, job->after.kept, comparison_path, error))
    return FALSE;
  g_print ("Before and after: %s\n", comparison_path);

  if (cut_short) {
    g_set_error_literal (error, GST_STREAM_ERROR, GST_STREAM_ERROR_DECODE,
        "It ends early and may be damaged. The result has the part that could be read.");
  }
  return !cut_short;
}

int
main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;

  setlocale (LC_ALL, "");
  if (argc != 3) {
    g_printerr ("Usage: dehaze-demo FILE|URI|/dev/videoN OUTPUT-FOLDER\n");
    return EXIT_FAILURE;
  }

  /* GStreamer is not shown the arguments: a file's name may look like one of its options. */
  gst_init (NULL, NULL);
  if (!dehaze (argv[1], argv[2], &error)) {
    g_autofree char *input = g_filename_display_name (argv[1]);

    g_printerr ("Cannot dehaze %s: %s\n", input, error->message);
    return EXIT_FAILURE;
  }
  return EXIT_SUCCESS;
}
