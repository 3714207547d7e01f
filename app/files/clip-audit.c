#include "files/clip-audit.h"

#include <libavutil/avstring.h>
#include <math.h>

#include "console.h"
#include "failure.h"
#include "video/decoder.h"
#include "video/pixels.h"

#define BIT(type) (G_GUINT64_CONSTANT (1) << (type))
#define UUID_SIZE 16

/* These describe the coding or the container, and not what was filmed. */
static const char technical_tags[] =
    "encoder,major_brand,minor_version,compatible_brands,handler_name,vendor_id,duration,rotate,"
    "alpha_mode,stereo_mode,software,filesize,service_provider,wmfsdkversion,wmfsdkneeded,isvbr,"
    "deviceconformancetemplate,operational_pattern_ul,uid,generation_uid,product_uid,company_name,"
    "product_name,product_version,product_version_num,toolkit_version_num,application_platform,"
    "material_package_umid,file_package_umid,modification_date,variant_bitrate";
static const char *const technical_prefixes[] = { "BPS", "NUMBER_OF_", "_STATISTICS_",
  "DURATION-" };

/* An encoder's name and settings. */
static gboolean
is_encoder_banner (const AVFrameSideData *data)
{
  const char *text = (const char *) data->data + UUID_SIZE;

  return data->type == AV_FRAME_DATA_SEI_UNREGISTERED &&
      (data->size < UUID_SIZE + 4 || memcmp (text, "x26", 3) == 0 || memcmp (text, "Lavc", 4) == 0);
}

void
frame_traits_add (FrameTraits *traits, const AVFrame *frame)
{
  if (!traits->has_begun) {
    *traits = (FrameTraits){ 0, frame_format_of (frame, frame_direct_format (frame)),
      frame->color_trc, frame->color_primaries, frame->colorspace, frame->sample_aspect_ratio,
      FRAME_IS_INTERLACED (frame), TRUE };
  }
  for (int i = 0; i < frame->nb_side_data; i++) {
    if (frame->side_data[i]->type < 64 && !is_encoder_banner (frame->side_data[i]))
      traits->side_data |= BIT (frame->side_data[i]->type);
  }
}

static gboolean
read_first_frame (Input *result, VideoContext *context, FrameTraits *traits, GError **error)
{
  g_autoptr (Decoder) decoder = decoder_new (context, result->video, result->time_base, 1, error);

  for (gboolean has_ended = FALSE; decoder && !has_ended && !*error;) {
    g_autoptr (AVPacket) packet = input_read (result, error);

    has_ended = !packet;
    if (*error || (packet && packet->stream_index != result->video->index))
      continue;
    decoder_send (decoder, packet);

    g_autoptr (AVFrame) frame = decoder_receive (decoder, error);

    if (frame) {
      input_finish_frame (result, frame);
      frame_traits_add (traits, frame);
      return TRUE;
    }
  }
  return !*error && fail (error, "No frame of it can be decoded");
}

static void G_GNUC_PRINTF (2, 3) add_loss (GPtrArray *losses, const char *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  char *loss = g_strdup_vprintf (format, arguments);
  va_end (arguments);

  if (g_ptr_array_find_with_equal_func (losses, loss, g_str_equal, NULL))
    g_free (loss);
  else
    g_ptr_array_add (losses, loss);
}

/* Containers have their own names for a tag, and their own ways to write its value. */
static gboolean
holds_tag (const AVDictionary *tags, const AVDictionaryEntry *wanted)
{
  for (const AVDictionaryEntry *tag = NULL;
       (tag = av_dict_get (tags, "", tag, AV_DICT_IGNORE_SUFFIX));) {
    if (g_ascii_strcasecmp (tag->key, wanted->key) == 0 || g_str_equal (tag->value, wanted->value))
      return TRUE;
  }
  return FALSE;
}

static gboolean
is_technical (const AVDictionaryEntry *tag)
{
  for (gsize i = 0; i < G_N_ELEMENTS (technical_prefixes); i++) {
    if (g_str_has_prefix (tag->key, technical_prefixes[i]))
      return TRUE;
  }
  return av_match_name (tag->key, technical_tags) || !*tag->value ||
      g_str_equal (tag->value, "und");
}

static void
compare_tags (GPtrArray *losses, const AVDictionary *tags, const AVFormatContext *result)
{
  for (const AVDictionaryEntry *tag = NULL;
       (tag = av_dict_get (tags, "", tag, AV_DICT_IGNORE_SUFFIX));) {
    gboolean is_kept = is_technical (tag) || holds_tag (result->metadata, tag);

    for (guint i = 0; i < result->nb_streams && !is_kept; i++)
      is_kept = holds_tag (result->streams[i]->metadata, tag);
    if (!is_kept)
      add_loss (losses, "the tag %s", tag->key);
  }
}

static void
compare_containers (GPtrArray *losses, const Input *input, const Input *result)
{
  const AVFormatContext *from = input->container, *to = result->container;
  const char *boxes = header_describe_boxes (&input->header);

  compare_tags (losses, from->metadata, to);
  for (guint i = 0; i < from->nb_streams; i++)
    compare_tags (losses, from->streams[i]->metadata, to);
  if (to->nb_chapters < from->nb_chapters)
    add_loss (losses, "chapters");
  if (to->iformat->flags & AVFMT_NOTIMESTAMPS && !(from->iformat->flags & AVFMT_NOTIMESTAMPS))
    add_loss (losses, "frame times");
  if (boxes && !header_describe_boxes (&result->header))
    add_loss (losses, "%s", boxes);
  if (input->header.has_credentials)
    add_loss (losses, "Content Credentials");
  if (input->header.has_other_data)
    add_loss (losses, "data of an unknown kind beside the tracks");
}

/* Data may move between the stream and its frames. FFmpeg's names for the two are mostly alike. */
static gboolean
holds_side_data (const Input *result, const FrameTraits *frames, const char *name)
{
  for (int type = 0; type < 64; type++) {
    const char *in_frames = frames->side_data & BIT (type) ? av_frame_side_data_name (type) : NULL;
    const char *in_stream =
        stream_get_side_data (result->video, type, NULL) ? av_packet_side_data_name (type) : NULL;

    if ((in_frames && g_ascii_strcasecmp (in_frames, name) == 0) ||
        (in_stream && g_ascii_strcasecmp (in_stream, name) == 0))
      return TRUE;
  }
  return FALSE;
}

/* What is applied to the pixels, or only describes how they were coded. */
static gboolean
needs_no_copy (const char *name)
{
  return av_match_name (name,
      "Display Matrix,3x3 displaymatrix,CPB properties,Frame Cropping,AVPanScan,GOP timecode,"
      "Film grain parameters,View ID,Palette");
}

static void
compare_side_data (GPtrArray *losses, const Input *input, const FrameTraits *before,
    const Input *result, const FrameTraits *after)
{
  /* Captions may begin after the first frame. */
  gboolean has_captions =
      av_match_name (avcodec_get_name (result->video->codecpar->codec_id), "h264,hevc,mpeg2video");
  guint64 in_frames = before->side_data & ~(has_captions ? BIT (AV_FRAME_DATA_A53_CC) : 0);

  for (int type = 0; type < 64; type++) {
    const char *names[] = { in_frames & BIT (type) ? av_frame_side_data_name (type) : NULL,
      stream_get_side_data (input->video, type, NULL) ? av_packet_side_data_name (type) : NULL };

    for (int i = 0; i < 2; i++) {
      if (names[i] && !needs_no_copy (names[i]) && !holds_side_data (result, after, names[i]))
        add_loss (
            losses, "%s", g_str_has_prefix (names[i], "DOVI") ? "Dolby Vision Metadata" : names[i]);
    }
  }
}

static double
aspect_or_square (AVRational aspect)
{
  return aspect.num > 0 ? av_q2d (aspect) : 1;
}

static void
compare_pixels (GPtrArray *losses, const FrameTraits *before, const FrameTraits *after)
{
  const AVPixFmtDescriptor *from = av_pix_fmt_desc_get (before->stored.format);
  const AVPixFmtDescriptor *to = av_pix_fmt_desc_get (after->stored.format);
  gboolean was_hdr = transfer_is_hdr (before->transfer);

  if (format_depth (after->stored.format) < format_depth (before->stored.format))
    add_loss (losses, "%d bits a sample", format_depth (before->stored.format));
  if (format_has_alpha (before->stored.format) && !format_has_alpha (after->stored.format))
    add_loss (losses, "alpha");
  if (format_is_yuv (before->stored.format) &&
      (to->log2_chroma_w > from->log2_chroma_w || to->log2_chroma_h > from->log2_chroma_h))
    add_loss (losses, "the chroma resolution of %s", from->name);
  if (was_hdr && after->transfer != before->transfer) {
    add_loss (losses, "HDR, which is tone-mapped");
  } else if ((before->transfer != AVCOL_TRC_UNSPECIFIED && after->transfer != before->transfer) ||
      (before->primaries != AVCOL_PRI_UNSPECIFIED && after->primaries != before->primaries) ||
      (before->matrix != AVCOL_SPC_UNSPECIFIED && after->matrix == AVCOL_SPC_UNSPECIFIED &&
          format_is_yuv (before->stored.format) && format_is_yuv (after->stored.format))) {
    add_loss (losses, "colour tags");
  }
}

static void
compare_layouts (GPtrArray *losses, const FrameTraits *before, const FrameTraits *after)
{
  if (fabs (aspect_or_square (before->pixel_aspect) / aspect_or_square (after->pixel_aspect) - 1) >
      0.01)
    add_loss (losses, "the pixel aspect ratio");
  if (before->is_interlaced && !after->is_interlaced)
    add_loss (losses, "the tag for interlacing");
}

gboolean
clip_audit (const char *label, const Input *input, const FrameTraits *frames,
    gboolean has_new_layout, const char *result_path, VideoContext *context, GError **error)
{
  g_autoptr (GError) cause = NULL;
  g_autoptr (Input) result = input_open (result_path, &cause);
  g_autoptr (GPtrArray) losses = g_ptr_array_new_with_free_func (g_free);
  FrameTraits written = { 0 };

  if (!result || !read_first_frame (result, context, &written, &cause))
    return fail (error, "The result cannot be read back: %s", cause->message);
  compare_pixels (losses, frames, &written);
  if (!has_new_layout)
    compare_layouts (losses, frames, &written);
  compare_side_data (losses, input, frames, result, &written);
  compare_containers (losses, input, result);
  if (losses->len > 0) {
    g_ptr_array_add (losses, NULL);

    g_autofree char *list = g_strjoinv ("; ", (char **) losses->pdata);

    console_warn ("%s: the result cannot keep: %s", label, list);
  }
  return TRUE;
}
