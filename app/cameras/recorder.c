#include "cameras/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "cameras/live-muxer.h"
#include "console.h"
#include "failure.h"

#define FORMAT "matroska"
/* In UTC, which never repeats an hour. A name that is taken gets a number, and still sorts. */
#define NAME "%Y-%m-%dT%H-%M-%SZ"
#define NAME_PATTERN "^(\\d{4}-\\d\\d-\\d\\dT\\d\\d)-(\\d\\d)-(\\d\\dZ)(?:_\\d+)?\\.mkv\\z"
/* This is about what a power cut can take. */
#define SYNC_PERIOD G_TIME_SPAN_SECOND
/* The keyframe that is meant to end a segment may be a frame early. */
#define LENGTH_TOLERANCE (G_TIME_SPAN_SECOND / 4)

typedef struct {
  Output output;
  const Options *options;
  Status *status;
  char *folder;
  Tracks *tracks;
  Track audio;
  gboolean has_failed;

  LiveMuxer *muxer;
  char *path;
  int fd;
  gint64 start, synced;
  gboolean has_picture;
} Recorder;

gboolean
recorder_check_folder (const Options *options, const char *camera, GError **error)
{
  g_autofree char *folder = g_build_filename (options->record, camera, NULL);

  /* A disk that is full now may have room later. */
  return (g_mkdir_with_parents (folder, 0777) == 0 && access (folder, W_OK) == 0) ||
      errno == ENOSPC || errno == EDQUOT ||
      fail (error, "Cannot record in %s: %s", folder, g_strerror (errno));
}

GDateTime *
recorder_parse_name (const char *name)
{
  static GRegex *pattern;
  g_autoptr (GMatchInfo) match = NULL;

  if (g_once_init_enter (&pattern))
    g_once_init_leave (&pattern, g_regex_new (NAME_PATTERN, G_REGEX_RAW, 0, NULL));
  if (!g_regex_match (pattern, name, 0, &match))
    return NULL;

  g_autofree char *text = g_match_info_expand_references (match, "\\1:\\2:\\3", NULL);

  return g_date_time_new_from_iso8601 (text, NULL);
}

static int
create_file (Recorder *self)
{
  g_autoptr (GDateTime) date = date_of_time (self->start);
  g_autofree char *time = g_date_time_format (date, NAME);

  /* Whoever clears out old recordings may take an empty folder too. */
  if (g_mkdir_with_parents (self->folder, 0777) != 0)
    return AVERROR (errno);
  for (int number = 1;; number++) {
    g_autofree char *path = number == 1
        ? g_strdup_printf ("%s/%s.mkv", self->folder, time)
        : g_strdup_printf ("%s/%s_%d.mkv", self->folder, time, number);

    if ((self->fd = open (path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) >= 0) {
      self->path = g_steal_pointer (&path);
      flock (self->fd, LOCK_EX | LOCK_NB);
      return 0;
    }
    if (errno != EEXIST)
      return AVERROR (errno);
  }
}

static int
open_segment (Recorder *self, gint64 time)
{
  self->start = time;
  self->has_picture = FALSE;

  int result = create_file (self);

  if (result < 0)
    return result;

  g_autofree char *url = g_strconcat ("file:", self->path, NULL);
  LiveMuxerPlan plan = { FORMAT, url, self->audio, time };

  result = live_muxer_open (&self->muxer, &plan, self->tracks, NULL);
  /* It may be the audio's description that the muxer refuses. */
  if (plan.audio != TRACK_VIDEO &&
      (result == AVERROR_INVALIDDATA || result == AVERROR (EINVAL) ||
          result == AVERROR_PATCHWELCOME)) {
    console_warn ("%s: its audio cannot be recorded, and is left out", self->status->name);
    plan.audio = self->audio = TRACK_VIDEO;
    result = live_muxer_open (&self->muxer, &plan, self->tracks, NULL);
  }
  return result;
}

static int
close_segment (Recorder *self)
{
  int result = live_muxer_close (&self->muxer);

  if (!self->path)
    return 0;
  if (!self->has_picture)
    unlink (self->path);
  else if (fdatasync (self->fd) != 0 && result >= 0)
    result = AVERROR (errno);
  close (self->fd);
  g_clear_pointer (&self->path, g_free);
  return result;
}

static void
set_state (Recorder *self, gboolean is_recording, int result)
{
  g_autoptr (GError) error = NULL;

  libav_check (0, NULL, NULL);
  libav_check (result, "Cannot record", &error);
  if (error && !self->has_failed) {
    console_warn ("%s: %s. Recording resumes once it can", self->status->name, error->message);
  } else if (is_recording && self->has_failed) {
    console_say ("%s: recording has resumed", self->status->name);
  }
  if (error || is_recording) {
    self->has_failed = error != NULL;
    status_set_problem (self->status, self->status->figures.recording_problem, error);
  }
  STATUS_UPDATE (self->status, figures->is_recording = is_recording);
}

static int
write_packet (Recorder *self, const AVPacket *packet)
{
  int result = live_muxer_write (self->muxer, packet);

  if (result < 0 || packet->stream_index != TRACK_VIDEO ||
      (self->has_picture && packet->pts - self->synced < SYNC_PERIOD))
    return result;
  if ((result = live_muxer_flush (self->muxer)) < 0)
    return result;
  if (fdatasync (self->fd) != 0)
    return AVERROR (errno);
  /* A disk with room for one picture has not recovered. */
  if (self->has_picture || !self->has_failed)
    set_state (self, TRUE, 0);
  self->has_picture = TRUE;
  self->synced = packet->pts;
  return 0;
}

static void
recorder_send (Output *output, const AVPacket *packet)
{
  Recorder *self = (Recorder *) output;
  gint64 length = self->options->segment_seconds * G_TIME_SPAN_SECOND - LENGTH_TOLERANCE;
  int result = 0;

  if (packet_is_keyframe (packet) && self->muxer && packet->pts - self->start >= length &&
      (result = close_segment (self)) >= 0)
    set_state (self, TRUE, 0);
  if (packet_is_keyframe (packet) && !self->muxer && result >= 0)
    result = open_segment (self, packet->pts);
  if (self->muxer)
    result = write_packet (self, packet);
  if (result < 0) {
    close_segment (self);
    set_state (self, FALSE, result);
  }
}

static void
recorder_start (Output *output, Tracks *tracks)
{
  Recorder *self = (Recorder *) output;

  self->tracks = tracks_ref (tracks);
  self->audio = tracks->codecs[TRACK_AUDIO] ? TRACK_AUDIO
      : tracks->codecs[TRACK_AAC]           ? TRACK_AAC
                                            : TRACK_VIDEO;
}

static void
recorder_stop (Output *output)
{
  Recorder *self = (Recorder *) output;

  set_state (self, FALSE, close_segment (self));
  g_clear_pointer (&self->tracks, tracks_unref);
}

static void
recorder_free (Output *output)
{
  g_free (((Recorder *) output)->folder);
  g_free (output);
}

Output *
recorder_new (const Options *options, Status *status)
{
  Recorder *self = g_new (Recorder, 1);

  *self = (Recorder){ { recorder_start, recorder_send, recorder_stop, recorder_free }, options,
    status, g_build_filename (options->record, status->name, NULL) };
  return output_on_thread (&self->output, "the disk", status, G_MAXINT64);
}
