#include "cameras/v4l2.h"

#include <gst/app/app.h>
#include <gst/video/video.h>
#include <libavutil/imgutils.h>

#include "cameras/pipeline.h"
#include "effects/effects.h"
#include "failure.h"

#define SMOOTH_RATE 24
#define WANTED_RATE 30

/* videoconvert brings any other to one of these. */
static const struct {
  GstVideoFormat gst;
  enum AVPixelFormat av;
} raw_formats[] = {
  { GST_VIDEO_FORMAT_I420, AV_PIX_FMT_YUV420P },
  { GST_VIDEO_FORMAT_NV12, AV_PIX_FMT_NV12 },
  { GST_VIDEO_FORMAT_YUY2, AV_PIX_FMT_YUYV422 },
  { GST_VIDEO_FORMAT_UYVY, AV_PIX_FMT_UYVY422 },
  { GST_VIDEO_FORMAT_RGB, AV_PIX_FMT_RGB24 },
  { GST_VIDEO_FORMAT_BGR, AV_PIX_FMT_BGR24 },
  { GST_VIDEO_FORMAT_GRAY8, AV_PIX_FMT_GRAY8 },
  { GST_VIDEO_FORMAT_GRAY16_LE, AV_PIX_FMT_GRAY16LE },
};

struct V4l2Camera {
  GstElement *pipeline;
  GstAppSink *output;
  enum AVCodecID codec;
  GstSample *sample; /* the next to be read */
  GstVideoInfo info; /* these two are for raw video */
  enum AVPixelFormat format;
};

typedef struct {
  GstStructure *caps;
  double rate;
  gint64 pixels;
  enum AVCodecID codec;
} Mode;

static enum AVCodecID
find_codec (const GstStructure *caps)
{
  if (gst_structure_has_name (caps, "video/x-raw")) {
    const char *name = gst_structure_get_string (caps, "format");
    GstVideoFormat format = gst_video_format_from_string (name ? name : "");

    return format > GST_VIDEO_FORMAT_ENCODED && !g_str_equal (name, "DMA_DRM")
        ? AV_CODEC_ID_RAWVIDEO
        : AV_CODEC_ID_NONE;
  }
  if (gst_structure_has_name (caps, "image/jpeg"))
    return AV_CODEC_ID_MJPEG;
  return gst_structure_has_name (caps, "video/x-h264") &&
          g_strcmp0 (gst_structure_get_string (caps, "stream-format"), "avc") != 0
      ? AV_CODEC_ID_H264
      : AV_CODEC_ID_NONE;
}

static Mode
largest_mode (const GstStructure *range)
{
  Mode mode = { gst_structure_copy (range), .codec = find_codec (range) };
  int width = 0, height = 0, frames = 0, seconds = 1;

  gst_structure_fixate_field_nearest_int (mode.caps, "width", LARGEST_SIDE);
  gst_structure_fixate_field_nearest_int (mode.caps, "height", LARGEST_SIDE);
  gst_structure_fixate_field_nearest_fraction (mode.caps, "framerate", WANTED_RATE, 1);
  gst_structure_get_int (mode.caps, "width", &width);
  gst_structure_get_int (mode.caps, "height", &height);
  gst_structure_get_fraction (mode.caps, "framerate", &frames, &seconds);
  mode.rate = (double) frames / seconds;
  mode.pixels = (gint64) width * height;
  return mode;
}

static int
fidelity (const Mode *mode)
{
  return mode->codec == AV_CODEC_ID_RAWVIDEO ? 2 : mode->codec == AV_CODEC_ID_MJPEG;
}

static gboolean
is_better (const Mode *a, const Mode *b)
{
  double error_a = ABS (a->rate - WANTED_RATE), error_b = ABS (b->rate - WANTED_RATE);

  if (MIN (a->rate, SMOOTH_RATE) != MIN (b->rate, SMOOTH_RATE))
    return a->rate > b->rate;
  if (a->pixels != b->pixels)
    return a->pixels > b->pixels;
  /* Twice the frames are twice the work, with less light for each. */
  if ((a->rate > WANTED_RATE + 1) != (b->rate > WANTED_RATE + 1) || fidelity (a) == fidelity (b))
    return error_a < error_b;
  return fidelity (a) > fidelity (b);
}

static gboolean
link_output (V4l2Camera *camera, GError **error)
{
  GstElement *mode = pipeline_get (camera->pipeline, "mode");
  GstElement *convert = pipeline_get (camera->pipeline, "convert");
  GstElement *output = GST_ELEMENT (camera->output);
  GstVideoFormat formats[G_N_ELEMENTS (raw_formats)];

  for (gsize i = 0; i < G_N_ELEMENTS (formats); i++)
    formats[i] = raw_formats[i].gst;

  g_autoptr (GstCaps) raw = gst_video_make_raw_caps (formats, G_N_ELEMENTS (formats));

  return (camera->codec == AV_CODEC_ID_RAWVIDEO ? gst_element_link (mode, convert) &&
                     gst_element_link_filtered (convert, output, raw)
                                                : gst_element_link (mode, output)) ||
      fail (error, "Its pixels cannot be converted");
}

static gboolean
choose_mode (V4l2Camera *camera, GError **error)
{
  g_autoptr (GstPad) pad =
      gst_element_get_static_pad (pipeline_get (camera->pipeline, "camera"), "src");
  g_autoptr (GstCaps) offered = gst_caps_normalize (gst_pad_query_caps (pad, NULL));
  Mode best = { 0 };

  for (guint i = 0; i < gst_caps_get_size (offered); i++) {
    Mode mode = largest_mode (gst_caps_get_structure (offered, i));

    if (mode.codec != AV_CODEC_ID_NONE && (!best.caps || is_better (&mode, &best))) {
      Mode worse = best;

      best = mode;
      mode = worse;
    }
    g_clear_pointer (&mode.caps, gst_structure_free);
  }
  if (!best.caps)
    return fail (error, "It offers neither raw video, nor Motion JPEG, nor H.264");

  g_autoptr (GstCaps) caps = gst_caps_new_full (best.caps, NULL);

  g_object_set (pipeline_get (camera->pipeline, "mode"), "caps", caps, NULL);
  camera->codec = best.codec;
  return link_output (camera, error);
}

V4l2Camera *
v4l2_camera_open (const char *device, GError **error)
{
  GstElement *pipeline =
      pipeline_new ("v4l2src name=camera ! capsfilter name=mode  videoconvert name=convert"
                    "  appsink name=output sync=false max-buffers=1 enable-last-sample=false",
          error);

  if (!pipeline)
    return NULL;

  V4l2Camera *camera = g_new (V4l2Camera, 1);

  *camera = (V4l2Camera){ pipeline, pipeline_get (pipeline, "output") };
  g_object_set (pipeline_get (pipeline, "camera"), "device", device, NULL);
  if (!pipeline_set_state (pipeline, GST_STATE_READY, error) || !choose_mode (camera, error) ||
      !pipeline_set_state (pipeline, GST_STATE_PLAYING, error))
    g_clear_pointer (&camera, v4l2_camera_close);
  return camera;
}

void
v4l2_camera_close (V4l2Camera *camera)
{
  g_clear_pointer (&camera->sample, gst_sample_unref);
  pipeline_free (camera->pipeline);
  g_free (camera);
}

static int
wait_for_sample (V4l2Camera *camera, GError **error)
{
  if (!camera->sample)
    camera->sample = gst_app_sink_try_pull_sample (camera->output, GST_SECOND / 10);
  if (!pipeline_check (camera->pipeline, error))
    return AVERROR (EIO);
  if (camera->sample)
    return 0;
  if (!gst_app_sink_is_eos (camera->output))
    return AVERROR (EAGAIN);
  fail (error, "Its stream has ended");
  return AVERROR_EOF;
}

int
v4l2_camera_describe (V4l2Camera *camera, AVStream *stream, GError **error)
{
  AVCodecParameters *video = stream->codecpar;
  const GstVideoInfo *info = &camera->info;
  int result = wait_for_sample (camera, error);

  video->codec_id = camera->codec;
  if (result < 0 || camera->codec != AV_CODEC_ID_RAWVIDEO)
    return result;

  gst_video_info_from_caps (&camera->info, gst_sample_get_caps (camera->sample));
  for (gsize i = 0; i < G_N_ELEMENTS (raw_formats); i++) {
    if (raw_formats[i].gst == GST_VIDEO_INFO_FORMAT (info))
      video->format = camera->format = raw_formats[i].av;
  }
  video->width = info->width;
  video->height = info->height;
  video->color_space = gst_video_color_matrix_to_iso (info->colorimetry.matrix);
  video->color_trc = gst_video_transfer_function_to_iso (info->colorimetry.transfer);
  video->color_primaries = gst_video_color_primaries_to_iso (info->colorimetry.primaries);
  video->color_range =
      info->colorimetry.range == GST_VIDEO_COLOR_RANGE_0_255 ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
  stream->sample_aspect_ratio = av_make_q (info->par_n, info->par_d);
  return 0;
}

static int
copy_raw (V4l2Camera *camera, GstBuffer *buffer, AVPacket *packet)
{
  int width = camera->info.width, height = camera->info.height;
  GstVideoFrame frame;

  if (!gst_video_frame_map (&frame, &camera->info, buffer, GST_MAP_READ))
    return AVERROR_INVALIDDATA;

  int result = av_new_packet (packet, av_image_get_buffer_size (camera->format, width, height, 1));

  if (result >= 0) {
    result = av_image_copy_to_buffer (packet->data, packet->size, (const guint8 **) frame.data,
        frame.info.stride, camera->format, width, height, 1);
  }
  gst_video_frame_unmap (&frame);
  return result;
}

/* USB cameras do not mark their keyframes, but send parameter sets with each. */
static gboolean
has_h264_keyframe (const AVPacket *packet)
{
  const guint8 *at = packet->data, *end = at + packet->size;

  while ((at = memmem (at, end - at, "\0\0\1", 3)) && (at += 3) < end) {
    if ((*at & 0x1f) == 5 || (*at & 0x1f) == 7)
      return TRUE;
  }
  return FALSE;
}

int
v4l2_camera_read (V4l2Camera *camera, AVPacket *packet, GError **error)
{
  int result = wait_for_sample (camera, error);

  if (result < 0)
    return result;

  g_autoptr (GstSample) sample = g_steal_pointer (&camera->sample);
  GstBuffer *buffer = gst_sample_get_buffer (sample);

  if (camera->codec == AV_CODEC_ID_RAWVIDEO)
    result = copy_raw (camera, buffer, packet);
  else if ((result = av_new_packet (packet, gst_buffer_get_size (buffer))) >= 0)
    gst_buffer_extract (buffer, 0, packet->data, packet->size);
  if (!libav_check (result, "Cannot read it", error))
    return result;
  if (GST_BUFFER_PTS_IS_VALID (buffer))
    packet->pts = GST_BUFFER_PTS (buffer) / GST_USECOND;
  if (camera->codec != AV_CODEC_ID_H264 || has_h264_keyframe (packet))
    packet->flags = AV_PKT_FLAG_KEY;
  return 0;
}
