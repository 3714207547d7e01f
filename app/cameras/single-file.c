#include "cameras/single-file.h"

#include "cameras/live-muxer.h"
#include "cameras/reader.h"
#include "console.h"
#include "failure.h"
#include "files/draft.h"
#include "video/container.h"

typedef struct {
  Output output;
  const char *label, *format;
  char *url;
  Tracks *tracks;
  LiveMuxer *muxer;
  int result;
  gint has_failed;
  gint64 frames;
} File;

static void
file_start (Output *output, Tracks *tracks)
{
  ((File *) output)->tracks = tracks_ref (tracks);
}

static int
open_file (File *file, gint64 time)
{
  LiveMuxerPlan plan = { file->format, file->url,
    live_muxer_choose_audio (file->tracks, file->format), time, .interleaves = TRUE };
  g_autoptr (AVDictionary) settings = NULL;

  if (plan.audio == TRACK_VIDEO && file->tracks->codecs[TRACK_AAC])
    console_warn ("%s: %s cannot hold its audio, which is left out", file->label, file->format);
  av_dict_set (&settings, "plays", "0", 0);
  return live_muxer_open (&file->muxer, &plan, file->tracks, settings);
}

static void
file_send (Output *output, const AVPacket *packet)
{
  File *file = (File *) output;

  if (file->result >= 0 && !file->muxer && packet->stream_index == TRACK_VIDEO)
    file->result = open_file (file, packet->pts);
  if (file->result >= 0 && file->muxer)
    file->result = live_muxer_write (file->muxer, packet);
  file->frames += packet->stream_index == TRACK_VIDEO;
  g_atomic_int_set (&file->has_failed, file->result < 0);
}

static void
file_stop (Output *output)
{
  File *file = (File *) output;
  int closed = live_muxer_close (&file->muxer);

  file->result = file->result < 0 ? file->result : closed;
  g_clear_pointer (&file->tracks, tracks_unref);
}

/* It is on the caller's stack. */
static void
file_free (Output *output)
{
}

typedef struct {
  Progress progress;
  Status *status;
} Counter;

static void
show_progress (gpointer data)
{
  Counter *counter = data;

  progress_show (&counter->progress, status_get (counter->status).frames, -1);
}

gboolean
camera_write_file (const FileJob *job, Connection *connection, GError **error)
{
  const char *label = job->address->label;
  const Container *container = container_from_name (job->path);

  if (!container)
    return fail (error, "A camera can be written only as a clip, such as clear.mkv");

  g_autoptr (Draft) draft = draft_open (job, job->path, error);

  if (!draft)
    return FALSE;

  g_autofree char *url = g_strconcat ("file:", draft->path, NULL);
  g_autoptr (Status) status = status_new (label);
  g_autoptr (GError) lost = NULL, comparison_error = NULL;
  File file = { { file_start, file_send, file_stop, file_free, .needs_aac = TRUE }, label,
    container->muxer, url };
  Counter counter = { progress_start (label, "frames"), status };
  Feed *feed = feed_new_for_file (job, status, container,
      output_on_thread (&file.output, "the disk", status, G_MAXINT64), error);

  if (!feed)
    return FALSE;
  console_say ("%s: recording; Ctrl-C finishes the file", label);
  reader_play_live (
      &(Reader){ feed, &file.has_failed, show_progress, &counter }, connection, &lost);
  feed_write_comparison (feed, &comparison_error);
  feed_free (feed);

  if (!libav_check (file.result, "Cannot write the result", error))
    return FALSE;
  if (file.frames == 0)
    return lost && fail (error, "%s", lost->message);
  if (!draft_publish (draft, error))
    return FALSE;
  console_say ("Wrote %s: %" G_GINT64_FORMAT " frames", job->path, file.frames);
  if (comparison_error)
    return fail (error, "%s", comparison_error->message);
  return !lost || fail (error, "The camera was lost: %s", lost->message);
}
