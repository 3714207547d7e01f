#include "video/hdr.h"

static const void *
find (const AVStream *stream, enum AVPacketSideDataType stream_type, const AVFrame *frame,
    enum AVFrameSideDataType frame_type)
{
  const AVFrameSideData *own = av_frame_get_side_data (frame, frame_type);

  return own ? own->data : stream ? stream_get_side_data (stream, stream_type, NULL) : NULL;
}

Hdr
hdr_find (const AVStream *stream, const AVFrame *frame)
{
  return (Hdr){
    find (stream, AV_PKT_DATA_MASTERING_DISPLAY_METADATA, frame,
        AV_FRAME_DATA_MASTERING_DISPLAY_METADATA),
    find (stream, AV_PKT_DATA_CONTENT_LIGHT_LEVEL, frame, AV_FRAME_DATA_CONTENT_LIGHT_LEVEL),
  };
}

static void
append_pair (GString *text, const char *name, AVRational a, AVRational b, int units)
{
  g_string_append_printf (text, "%s(%.0f,%.0f)", name, av_q2d (a) * units, av_q2d (b) * units);
}

char *
hdr_to_parameters (const Hdr *hdr, const char *display_name, const char *light_name)
{
  const AVMasteringDisplayMetadata *display = hdr->display;
  GString *text = g_string_new (NULL);

  if (display && display->has_primaries && display->has_luminance) {
    const AVRational (*rgb)[2] = display->display_primaries;

    g_string_append_printf (text, "%s=", display_name);
    append_pair (text, "G", rgb[1][0], rgb[1][1], 50000);
    append_pair (text, "B", rgb[2][0], rgb[2][1], 50000);
    append_pair (text, "R", rgb[0][0], rgb[0][1], 50000);
    append_pair (text, "WP", display->white_point[0], display->white_point[1], 50000);
    append_pair (text, "L", display->max_luminance, display->min_luminance, 10000);
    g_string_append_c (text, ':');
  }
  if (hdr->light)
    g_string_append_printf (text, "%s=%u,%u:", light_name, hdr->light->MaxCLL, hdr->light->MaxFALL);
  return g_string_free (text, FALSE);
}

void
hdr_set_on_stream (const Hdr *hdr, AVStream *stream)
{
  if (hdr->display)
    stream_set_side_data (
        stream, AV_PKT_DATA_MASTERING_DISPLAY_METADATA, hdr->display, sizeof *hdr->display);
  if (hdr->light)
    stream_set_side_data (stream, AV_PKT_DATA_CONTENT_LIGHT_LEVEL, hdr->light, sizeof *hdr->light);
}
