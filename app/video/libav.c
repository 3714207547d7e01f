#include "video/libav.h"

#include "failure.h"

/* An error code says little. The cause is the first error that was logged since the last check. */
static _Thread_local char logged_cause[200];
static _Thread_local guint complaints;

static void
on_log (void *object, int level, const char *format, va_list arguments)
{
  const AVClass *class = object ? *(const AVClass **) object : NULL;

  if (level > AV_LOG_WARNING || !class)
    return;

  AVClassCategory category = class->get_category ? class->get_category (object) : class->category;

  /* Most warnings are about a header's oddities, and do not mean a loss. */
  complaints += category == AV_CLASS_CATEGORY_DEMUXER &&
      (level <= AV_LOG_ERROR || g_str_has_prefix (format, "Packet corrupt"));
  if (level > AV_LOG_ERROR || logged_cause[0])
    return;
  /* Demuxers and protocols are not quoted: they print URLs, with their passwords. */
  if (category == AV_CLASS_CATEGORY_DECODER || category == AV_CLASS_CATEGORY_ENCODER ||
      category == AV_CLASS_CATEGORY_MUXER || category == AV_CLASS_CATEGORY_FILTER) {
    g_vsnprintf (logged_cause, sizeof logged_cause, format, arguments);
    g_strstrip (logged_cause);
  }
}

void
libav_init (void)
{
  av_log_set_callback (on_log);
  avformat_network_init ();
}

gboolean
libav_check (int result, const char *what, GError **error)
{
  if (result < 0)
    fail (error, "%s: %s", what, logged_cause[0] ? logged_cause : av_err2str (result));
  logged_cause[0] = '\0';
  return result >= 0;
}

guint
libav_count_complaints (void)
{
  return complaints;
}

void
frame_free (AVFrame *frame)
{
  av_frame_free (&frame);
}

void
packet_free (AVPacket *packet)
{
  av_packet_free (&packet);
}

void
dictionary_free (AVDictionary *dictionary)
{
  av_dict_free (&dictionary);
}

const enum AVPixelFormat *
encoder_pixel_formats (const AVCodec *codec)
{
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(61, 13, 100)
  const void *formats = NULL;

  avcodec_get_supported_config (NULL, codec, AV_CODEC_CONFIG_PIX_FORMAT, 0, &formats, NULL);
  return formats;
#else
  return codec->pix_fmts;
#endif
}

#define SIDE_DATA_IS_IN_PARAMETERS (LIBAVCODEC_VERSION_INT >= AV_VERSION_INT (60, 30, 100))

const void *
stream_get_side_data (const AVStream *stream, enum AVPacketSideDataType type, gsize *size)
{
#if SIDE_DATA_IS_IN_PARAMETERS
  const AVPacketSideData *all = stream->codecpar->coded_side_data;
  int count = stream->codecpar->nb_coded_side_data;
#else
  const AVPacketSideData *all = stream->side_data;
  int count = stream->nb_side_data;
#endif

  for (int i = 0; i < count; i++) {
    if (all[i].type == type) {
      if (size)
        *size = all[i].size;
      return all[i].data;
    }
  }
  return NULL;
}

void
stream_set_side_data (
    AVStream *stream, enum AVPacketSideDataType type, const void *data, gsize size)
{
#if SIDE_DATA_IS_IN_PARAMETERS
  AVCodecParameters *parameters = stream->codecpar;

  av_packet_side_data_add (&parameters->coded_side_data, &parameters->nb_coded_side_data, type,
      av_memdup (data, size), size, 0);
#else
  av_stream_add_side_data (stream, type, av_memdup (data, size), size);
#endif
}

int
stream_count_index_entries (const AVStream *stream)
{
#if LIBAVFORMAT_VERSION_MAJOR >= 59
  return avformat_index_get_entries_count (stream);
#else
  return stream->nb_index_entries;
#endif
}
