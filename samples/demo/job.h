/* The pipeline that decodes one input, dehazes it and encodes the result. */

#pragma once

#include <gst/gst.h>

/* A decoded stream. It is held back until all streams are known. */
typedef struct {
  GstPad *pad;
  gulong block;
  GstClockTime end; /* of the latest buffer, or 0 when that is unknown */
} Stream;

/* Watches the frames that pass a pad, and keeps a copy of one. */
typedef struct {
  int frames; /* atomic */
  GstSample *kept;
} Tap;

typedef struct {
  GstElement *pipeline;
  char *video_path;
  gboolean finished_early;

  /* Streaming threads write these. Read them once job_has_started(). */
  GMutex lock;
  gboolean type_is_known, is_picture, started;
  Stream video, audio;
  GstElement *dehaze;

  /* Read the kept frames once the pipeline has stopped. */
  Tap before, after;
} Job;

/* A video is written to @video_path as WebM. A picture is only left in the taps. */
Job *job_new (const char *uri, const char *video_path, GError **error);
void job_free (Job *job);

gboolean job_has_started (Job *job);

/* Ends a started job early. EOS follows on the bus when the file is complete. */
void job_finish (Job *job);

/* At EOS, whether the input ended well before the length that it declares. */
gboolean job_was_cut_short (const Job *job);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Job, job_free)
