#include "cameras/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "failure.h"
#include "media/muxer.h"
#include "options.h"

#define FAILURE "Cannot record"

struct Recorder {
  const char *folder, *label;
  const Source *source;
  const AVCodecContext *encoder;
  Muxer *muxer;
  int fd;
  gint64 first_pts;
  GQueue sound; /* waits for the frame of its time, which decides its segment */
};

char *
recorder_make_folder (const char *camera, GError **error)
{
  g_autofree char *folder = g_build_filename (options.record, camera, NULL);

  if (g_mkdir_with_parents (folder, 0777) != 0 || access (folder, W_OK) != 0) {
    fail (error, "Cannot record in %s: %s", folder, g_strerror (errno));
    return NULL;
  }
  return g_steal_pointer (&folder);
}

Recorder *
recorder_new (
    const char *folder, const char *label, const Source *source, const AVCodecContext *encoder)
{
  Recorder *recorder = g_new (Recorder, 1);

  *recorder = (Recorder){ folder, label, source, encoder, .fd = -1 };
  return recorder;
}

/* In UTC, which never repeats an hour. A name that is taken gets a number, and still sorts. */
static char *
create_segment (Recorder *recorder, GError **error)
{
  g_autoptr (GDateTime) now = g_date_time_new_now_utc ();
  g_autofree char *time = g_date_time_format (now, "%Y-%m-%dT%H-%M-%SZ");

  for (int number = 1;; number++) {
    g_autofree char *path = number == 1
        ? g_strdup_printf ("%s/%s.mkv", recorder->folder, time)
        : g_strdup_printf ("%s/%s_%d.mkv", recorder->folder, time, number);

    recorder->fd = open (path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (recorder->fd >= 0)
      return g_steal_pointer (&path);
    if (errno != EEXIST) {
      fail_with_errno (error, FAILURE);
      return NULL;
    }
  }
}

static gboolean
start_segment (Recorder *recorder, GError **error)
{
  /* Whoever clears out old recordings may take an empty folder too. */
  g_mkdir_with_parents (recorder->folder, 0777);

  g_autofree char *path = create_segment (recorder, error);
  MuxerPlan plan = { recorder->source, kind_from_name ("segment.mkv"), path,
    g_steal_pointer (&recorder->label), .is_live = TRUE };

  if (path && !(recorder->muxer = muxer_new (&plan, recorder->encoder, error)))
    unlink (path);
  return recorder->muxer != NULL;
}

static gboolean
sync_segment (Recorder *recorder, GError **error)
{
  return fsync (recorder->fd) == 0 || fail_with_errno (error, FAILURE);
}

static gboolean
finish_segment (Recorder *recorder, GError **error)
{
  gboolean ok =
      !recorder->muxer || (muxer_finish (recorder->muxer, error) && sync_segment (recorder, error));

  g_clear_pointer (&recorder->muxer, muxer_free);
  if (recorder->fd >= 0)
    close (recorder->fd);
  recorder->fd = -1;
  return ok;
}

/* Writes the sound from before that video packet, or all of it. */
static gboolean
write_sound (Recorder *recorder, const AVPacket *video, GError **error)
{
  const AVPacket *oldest;

  while ((oldest = g_queue_peek_head (&recorder->sound))) {
    AVRational time_base = recorder->source->container->streams[oldest->stream_index]->time_base;

    if (video &&
        av_compare_ts (oldest->dts, time_base, video->dts, recorder->source->time_base) >= 0)
      break;

    g_autoptr (AVPacket) packet = g_queue_pop_head (&recorder->sound);
    if (recorder->muxer && !muxer_copy (recorder->muxer, packet, error))
      return FALSE;
  }
  return TRUE;
}

gboolean
recorder_close (Recorder *recorder, GError **error)
{
  gboolean ok = write_sound (recorder, NULL, error);

  ok = finish_segment (recorder, ok ? error : NULL) && ok;
  g_queue_clear_full (&recorder->sound, (GDestroyNotify) packet_free);
  g_free (recorder);
  return ok;
}

gboolean
recorder_write_video (Recorder *recorder, const AVPacket *packet, GError **error)
{
  gboolean is_keyframe = (packet->flags & AV_PKT_FLAG_KEY) != 0;
  double seconds = (packet->pts - recorder->first_pts) * av_q2d (recorder->source->time_base);

  if (!write_sound (recorder, packet, error))
    return FALSE;
  if (is_keyframe && (!recorder->muxer || seconds >= options.segment_seconds)) {
    recorder->first_pts = packet->pts;
    if (!finish_segment (recorder, error) || !start_segment (recorder, error))
      return FALSE;
  }
  /* Keyframes come every second, which is thus about what a power cut can take. */
  return muxer_write_video (recorder->muxer, packet, error) &&
      (!is_keyframe || sync_segment (recorder, error));
}

void
recorder_copy (Recorder *recorder, const AVPacket *packet)
{
  g_queue_push_tail (&recorder->sound, av_packet_clone (packet));
}
