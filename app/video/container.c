#include "video/container.h"

#include <libavutil/avstring.h>

static const Container containers[] = {
  { "mp4,m4v", "mov", "mp4", AV_CODEC_ID_H264 },
  { "mov,qt", "mov", "mov", AV_CODEC_ID_H264 },
  { "3gp", "mov", "3gp", AV_CODEC_ID_H264 },
  { "mkv", "matroska", "matroska", AV_CODEC_ID_H264 },
  { "webm", "matroska", "webm", AV_CODEC_ID_VP9 },
  { "avi", "avi", "avi", AV_CODEC_ID_H264 },
  { "ts,m2t", "mpegts", "mpegts", AV_CODEC_ID_H264 },
  { "mts,m2ts", "mpegts", "mpegts", AV_CODEC_ID_H264 },
  { "mpg,mpeg,vob", "mpeg", "vob", AV_CODEC_ID_MPEG2VIDEO },
  { "flv", "flv", "flv", AV_CODEC_ID_H264 },
  { "wmv,asf", "asf", "asf", AV_CODEC_ID_WMV2 },
  { "ogv", "ogg", "ogv", AV_CODEC_ID_THEORA },
  { "mxf", "mxf", "mxf", AV_CODEC_ID_MPEG2VIDEO },
  { "gif", "gif,gif_pipe", "gif", AV_CODEC_ID_GIF, TRUE },
  { "apng", "apng", "apng", AV_CODEC_ID_APNG, TRUE },
  { "mjpeg,mjpg", "jpeg_pipe,mjpeg", "mjpeg", AV_CODEC_ID_MJPEG, TRUE },
  { "h264,264", "h264", "h264", AV_CODEC_ID_H264, TRUE },
  { "h265,265,hevc", "hevc", "hevc", AV_CODEC_ID_HEVC, TRUE },
};

static const char read_only_extensions[] = "y4m,dv,dav,rm,rmvb";

const char *
path_extension (const char *path)
{
  const char *slash = strrchr (path, '/');
  const char *base = slash ? slash + 1 : path;
  const char *dot = strrchr (base, '.');

  return dot && dot != base ? dot : base + strlen (base);
}

static gboolean
has_extension (const char *path, const char *extensions)
{
  const char *extension = path_extension (path);

  return *extension && av_match_name (extension + 1, extensions);
}

const Container *
container_from_name (const char *path)
{
  for (const Container *container = containers; container < containers + G_N_ELEMENTS (containers);
       container++) {
    if (has_extension (path, container->extensions))
      return container;
  }
  return NULL;
}

const Container *
container_from_content (const AVInputFormat *demuxer, const char *path)
{
  const Container *named = container_from_name (path);

  if (named && av_match_list (demuxer->name, named->demuxers, ','))
    return named;
  for (const Container *container = containers; container < containers + G_N_ELEMENTS (containers);
       container++) {
    if (av_match_list (demuxer->name, container->demuxers, ','))
      return container;
  }
  return NULL;
}

gboolean
container_is_clip_name (const char *path)
{
  return container_from_name (path) || has_extension (path, read_only_extensions);
}

gboolean
container_is_mp4_family (const Container *container)
{
  return container && g_str_equal (container->demuxers, "mov");
}

gboolean
container_has_global_header (const Container *container)
{
  return (av_guess_format (container->muxer, NULL, NULL)->flags & AVFMT_GLOBALHEADER) != 0;
}

int
container_new_muxer (AVFormatContext **context, const char *muxer, const char *url)
{
  int result = avformat_alloc_output_context2 (context, NULL, muxer, url);

  /* FFmpeg would otherwise refuse FLAC in MP4 and leave out its tags of 360-degree and stereo
   * video, and refuse MXF at any frame rate but television's. */
  if (result >= 0 && av_match_name (muxer, "mp4,mov,3gp,mxf"))
    (*context)->strict_std_compliance = FF_COMPLIANCE_EXPERIMENTAL;
  return result;
}
