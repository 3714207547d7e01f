/* Builds the pipeline around the streams that the decoder finds. */

#include "job.h"

/* Late enough for a camera's exposure to have settled. Shorter inputs keep their first frame. */
#define KEPT_FRAME 30

/* Only these constants are parsed as launch lines. What the user typed is set as properties. */
#define DEHAZE_UPRIGHT "videoflip video-direction=auto ! videoconvert ! cudadehaze name=dehaze"

/* A phone's photo may be followed by previews and gain maps, so only the first frame is taken. */
static const char picture_branch[] =
    "videoconvert name=video ! video/x-raw, format={ RGB, RGBA } ! " DEHAZE_UPRIGHT
    " ! fakesink num-buffers=1 async=false";

/* WebM takes any frame size, and its encoders come with the base and good plugins. */
static const char video_branch[] =
    "queue name=video ! videoconvert ! " DEHAZE_UPRIGHT " ! queue ! videoconvert"
    " ! video/x-raw, format=I420, colorimetry=bt601"
    " ! vp8enc deadline=1 cpu-used=8 lag-in-frames=0"
    "     target-bitrate=100000000 min-quantizer=8 max-quantizer=20"
    " ! webmmux name=mux offset-to-zero=true ! filesink name=file async=false";

/* Sound is small, and an unlimited queue cannot stall the demuxer however it is interleaved. */
static const char audio_branch[] =
    "queue name=audio max-size-buffers=0 max-size-bytes=0 max-size-time=0"
    " ! audioconvert ! audioresample ! opusenc bitrate=160000 ! mux.";

static GstPadProbeReturn
tap_frame (GstPad *pad, GstPadProbeInfo *info, gpointer user_data)
{
  Tap *tap = user_data;
  int frame = g_atomic_int_add (&tap->frames, 1);

  if (frame == 0 || frame == KEPT_FRAME) {
    /* A reference would take one of a camera's few buffers for good. */
    g_autoptr (GstBuffer) copy = gst_buffer_copy_deep (GST_PAD_PROBE_INFO_BUFFER (info));
    g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);

    g_clear_pointer (&tap->kept, gst_sample_unref);
    tap->kept = gst_sample_new (copy, caps, NULL, NULL);
  }
  return GST_PAD_PROBE_OK;
}

static void
tap_attach (Tap *tap, GstElement *element, const char *pad_name)
{
  g_autoptr (GstPad) pad = gst_element_get_static_pad (element, pad_name);

  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER, tap_frame, tap, NULL);
}

/* The first caps are those of the whole input. A camera's JPEG frames have a frame rate. */
static gboolean
on_autoplug_continue (
    GstElement *decoder G_GNUC_UNUSED, GstPad *pad G_GNUC_UNUSED, GstCaps *caps, Job *job)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&job->lock);

  if (!job->type_is_known && gst_caps_get_size (caps) > 0) {
    const GstStructure *type = gst_caps_get_structure (caps, 0);
    int rate = 0, rate_denominator;

    gst_structure_get_fraction (type, "framerate", &rate, &rate_denominator);
    job->is_picture = g_str_has_prefix (gst_structure_get_name (type), "image/") && rate == 0;
    job->type_is_known = TRUE;
  }
  return TRUE;
}

static gboolean
pad_carries (GstPad *pad, const char *media_type)
{
  g_autoptr (GstCaps) caps = gst_pad_query_caps (pad, NULL);

  return gst_caps_get_size (caps) > 0 &&
      gst_structure_has_name (gst_caps_get_structure (caps, 0), media_type);
}

static GstPadProbeReturn
track_end (GstPad *pad G_GNUC_UNUSED, GstPadProbeInfo *info, gpointer user_data)
{
  Stream *stream = user_data;
  GstBuffer *buffer = GST_PAD_PROBE_INFO_BUFFER (info);

  if (GST_BUFFER_PTS_IS_VALID (buffer) && GST_BUFFER_DURATION_IS_VALID (buffer))
    stream->end = GST_BUFFER_PTS (buffer) + GST_BUFFER_DURATION (buffer);
  return GST_PAD_PROBE_OK;
}

static void
on_pad_added (GstElement *decoder G_GNUC_UNUSED, GstPad *pad, Job *job)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&job->lock);
  Stream *stream = NULL;

  if (pad_carries (pad, "video/x-raw"))
    stream = &job->video;
  else if (pad_carries (pad, "audio/x-raw"))
    stream = &job->audio;

  if (stream && !stream->pad && !job->started) {
    stream->pad = gst_object_ref (pad);
    gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER, track_end, stream, NULL);
    stream->block = gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BLOCK_DOWNSTREAM, NULL, NULL, NULL);
  }
}

static gboolean
stream_link (const Stream *stream, GstElement *branches, const char *element_name)
{
  if (!stream->pad)
    return TRUE;

  g_autoptr (GstElement) first = gst_bin_get_by_name (GST_BIN (branches), element_name);
  g_autoptr (GstPad) sink = gst_element_get_static_pad (first, "sink");

  return gst_pad_link_maybe_ghosting (stream->pad, sink);
}

static void
stream_release (const Stream *stream)
{
  if (stream->pad)
    gst_pad_remove_probe (stream->pad, stream->block);
}

static gboolean
add_branches (Job *job, GError **error)
{
  if (!job->video.pad) {
    g_set_error_literal (error, GST_STREAM_ERROR, GST_STREAM_ERROR_WRONG_TYPE,
        "It has no picture or video that can be decoded.");
    return FALSE;
  }

  g_autofree char *description = g_strjoin (" ", job->is_picture ? picture_branch : video_branch,
      job->audio.pad ? audio_branch : NULL, NULL);
  GstElement *branches = gst_parse_bin_from_description_full (
      description, FALSE, NULL, GST_PARSE_FLAG_FATAL_ERRORS, error);

  if (!branches)
    return FALSE;

  g_autoptr (GstElement) file = gst_bin_get_by_name (GST_BIN (branches), "file");

  if (file)
    g_object_set (file, "location", job->video_path, NULL);
  job->dehaze = gst_bin_get_by_name (GST_BIN (branches), "dehaze");
  tap_attach (&job->before, job->dehaze, "sink");
  tap_attach (&job->after, job->dehaze, "src");

  gst_bin_add (GST_BIN (job->pipeline), branches);
  if (!stream_link (&job->video, branches, "video") ||
      !stream_link (&job->audio, branches, "audio") ||
      !gst_element_sync_state_with_parent (branches)) {
    g_set_error_literal (
        error, GST_CORE_ERROR, GST_CORE_ERROR_FAILED, "The pipeline could not start.");
    return FALSE;
  }
  return TRUE;
}

/* The muxer must know all its streams before the first buffer, so they are linked together. */
static void
on_no_more_pads (GstElement *decoder, Job *job)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&job->lock);
  g_autoptr (GError) error = NULL;

  if (job->started)
    return;
  if (!add_branches (job, &error)) {
    gst_element_post_message (decoder, gst_message_new_error (GST_OBJECT (decoder), error, NULL));
    return;
  }
  job->started = TRUE;
  stream_release (&job->video);
  stream_release (&job->audio);
}

/* Only jpegparse reads a photo's EXIF orientation, and its rank is too low to be autoplugged. */
static void
enable_jpeg_parser (void)
{
  g_autoptr (GstElementFactory) parser = gst_element_factory_find ("jpegparse");

  if (parser)
    gst_plugin_feature_set_rank (GST_PLUGIN_FEATURE (parser), GST_RANK_PRIMARY + 1);
}

Job *
job_new (const char *uri, const char *video_path, GError **error)
{
  GstElement *decoder = gst_parse_launch ("uridecodebin", error);

  if (!decoder)
    return NULL;

  Job *job = g_new0 (Job, 1);

  g_mutex_init (&job->lock);
  job->video_path = g_strdup (video_path);
  job->pipeline = gst_pipeline_new (NULL);
  gst_bin_add (GST_BIN (job->pipeline), decoder);

  enable_jpeg_parser ();
  g_object_set (decoder, "uri", uri, NULL);
  g_signal_connect (decoder, "autoplug-continue", G_CALLBACK (on_autoplug_continue), job);
  g_signal_connect (decoder, "pad-added", G_CALLBACK (on_pad_added), job);
  g_signal_connect (decoder, "no-more-pads", G_CALLBACK (on_no_more_pads), job);
  return job;
}

void
job_free (Job *job)
{
  gst_element_set_state (job->pipeline, GST_STATE_NULL);
  gst_clear_object (&job->video.pad);
  gst_clear_object (&job->audio.pad);
  gst_clear_object (&job->dehaze);
  gst_object_unref (job->pipeline);
  g_clear_pointer (&job->before.kept, gst_sample_unref);
  g_clear_pointer (&job->after.kept, gst_sample_unref);
  g_mutex_clear (&job->lock);
  g_free (job->video_path);
  g_free (job);
}

gboolean
job_has_started (Job *job)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&job->lock);

  return job->started;
}

/* Demuxers take the end of a truncated file for the end of the stream. The margin is wide, since
 * some of them only estimate the duration. */
gboolean
job_was_cut_short (const Job *job)
{
  GstClockTime end = MAX (job->video.end, job->audio.end);
  gint64 duration;

  return !job->is_picture && !job->finished_early && end > 0 &&
      gst_pad_query_duration (job->video.pad, GST_FORMAT_TIME, &duration) &&
      end < 0.9 * duration - GST_SECOND;
}

static gpointer
send_eos (gpointer user_data)
{
  g_autoptr (GstPad) pad = user_data;

  gst_pad_send_event (pad, gst_event_new_eos ());
  return NULL;
}

/* EOS waits behind the stream's data, which may itself wait for the other stream to end. */
static void
stream_end (const Stream *stream)
{
  GstPad *peer = stream->pad ? gst_pad_get_peer (stream->pad) : NULL;

  if (peer)
    g_thread_unref (g_thread_new ("eos", send_eos, peer));
}

/* EOS sent to the pipeline would be lost on a demuxer that pulls from a file. */
void
job_finish (Job *job)
{
  job->finished_early = TRUE;
  stream_end (&job->video);
  stream_end (&job->audio);
}
