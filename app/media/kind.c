#include "media/kind.h"

#include <libavutil/avstring.h>

#include "failure.h"

static const Kind kinds[] = {
  { "jpg,jpeg,jpe,jfif", "jpeg_pipe,mjpeg", NULL, AV_CODEC_ID_MJPEG, TRUE },
  { "png", "png_pipe", NULL, AV_CODEC_ID_PNG, TRUE },
  { "tif,tiff", "tiff_pipe", NULL, AV_CODEC_ID_TIFF, TRUE },
  { "bmp", "bmp_pipe", NULL, AV_CODEC_ID_BMP, TRUE },
  { "webp", "webp_pipe", NULL, AV_CODEC_ID_WEBP, TRUE },
  { "ppm", "ppm_pipe", NULL, AV_CODEC_ID_PPM, TRUE },
  { "pgm", "pgm_pipe", NULL, AV_CODEC_ID_PGM, TRUE },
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

static const char heif_extensions[] = "heic,heif,hif,avif";
static const char raw_extensions[] = "dng,cr2,cr3,nef,nrw,arw,orf,raf,rw2,pef,srw,gpr";
static const char other_extensions[] = "jxl,jp2,exr,tga,y4m,dv,dav,rm,rmvb";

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

const Kind *
kind_from_name (const char *path)
{
  for (const Kind *kind = kinds; kind < kinds + G_N_ELEMENTS (kinds); kind++) {
    if (has_extension (path, kind->extensions))
      return kind;
  }
  return NULL;
}

const Kind *
kind_from_content (const AVInputFormat *demuxer, const char *path)
{
  const Kind *named = kind_from_name (path);

  if (named && av_match_list (demuxer->name, named->demuxers, ','))
    return named;
  for (const Kind *kind = kinds; kind < kinds + G_N_ELEMENTS (kinds); kind++) {
    if (av_match_list (demuxer->name, kind->demuxers, ','))
      return kind;
  }
  return NULL;
}

gboolean
kind_check_readable (const char *path, GError **error)
{
  if (has_extension (path, heif_extensions))
    return fail (error, "HEIF and AVIF photos are not supported: export it as JPEG or PNG");
  if (has_extension (path, raw_extensions))
    return fail (error, "A camera's raw file is not supported: develop it to a 16-bit TIFF");
  return TRUE;
}

gboolean
kind_is_media (const char *path)
{
  return kind_from_name (path) || !kind_check_readable (path, NULL) ||
      has_extension (path, other_extensions);
}
