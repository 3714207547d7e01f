#include "console.h"
#include "failure.h"
#include "files/draft.h"
#include "files/job.h"
#include "media/dehazer.h"
#include "media/encoder.h"
#include "media/metadata.h"
#include "options.h"

/* A phone appends a preview or a gain map to its JPEG, and one of them may be as large. */
#define MOST_PICTURES_IN_A_PHOTO 2

typedef struct {
  EncoderPlan encoding;
  PhotoLayout layout;
  GBytes *bytes;
} Picture;

static gboolean
on_encoded (AVPacket *packet, gpointer user_data, GError **error)
{
  Picture *picture = user_data;

  picture->bytes = g_bytes_new_with_free_func (
      packet->data, packet->size, (GDestroyNotify) packet_free, av_packet_clone (packet));
  return TRUE;
}

static gboolean
on_dehazed (AVFrame *frame, gpointer user_data, GError **error)
{
  Picture *picture = user_data;
  g_autoptr (Encoder) encoder = encoder_new (&picture->encoding, frame, error);

  picture->layout.width = frame->width;
  picture->layout.height = frame->height;
  return encoder && encoder_push (encoder, frame, error) && encoder_push (encoder, NULL, error);
}

/* Returns the bytes of a file, and completes the layout. */
static GBytes *
dehaze_and_encode (
    const Job *job, AVFrame *frame, gboolean compare, PhotoLayout *layout, GError **error)
{
  const Source *source = job->source;
  Picture picture = { { source, job->kind->codec, frame_direct_format (frame),
                          job->kind == source->kind, .deliver = on_encoded, .user_data = &picture,
                          .dpi = layout->dpi },
    *layout };
  DehazerPlan plan = { source->time_base, source_orientation (source, frame), !layout->is_upright,
    compare, .deliver = on_dehazed, .user_data = &picture };
  g_autoptr (Dehazer) dehazer = dehazer_new (&plan, frame, error);

  if (!dehazer || !dehazer_push (dehazer, frame, error) || !dehazer_push (dehazer, NULL, error))
    g_clear_pointer (&picture.bytes, g_bytes_unref);
  *layout = picture.layout;
  return picture.bytes;
}

static gboolean
save (GBytes *bytes, const char *path, mode_t mode, GError **error)
{
  g_autoptr (Draft) draft = draft_new (path, mode, error);

  return draft && draft_write (draft, bytes, error) && draft_publish (draft, error);
}

gboolean
photo_write_comparison (const Job *job, AVFrame *frame, GError **error)
{
  Job png = *job;
  PhotoLayout layout = { .is_upright = TRUE };

  png.kind = kind_from_name (job->comparison_path);
  g_autoptr (GBytes) bytes = dehaze_and_encode (&png, frame, TRUE, &layout, error);

  if (!bytes || !save (bytes, job->comparison_path, job->mode, error))
    return FALSE;
  console_say ("Before and after: %s", job->comparison_path);
  return TRUE;
}

static gboolean
check_photo (Source *source, const AVFrame *frame, GError **error)
{
  /* JPEG has no alpha: that is how FFmpeg gives a fourth ink. */
  if (source->kind->codec == AV_CODEC_ID_MJPEG && format_has_alpha (frame->format))
    return fail (error, "It is in CMYK: convert it to RGB");

  for (int pictures = 1; pictures <= MOST_PICTURES_IN_A_PHOTO;) {
    g_autoptr (AVFrame) next = source_read_frame (source, NULL);

    if (!next)
      return TRUE;
    pictures += next->width == frame->width && next->height == frame->height;
  }
  return fail (error, "It holds a sequence of pictures. If it is Motion JPEG, name it *.mjpeg");
}

static gboolean
holds_metadata (const Kind *kind)
{
  return kind->codec != AV_CODEC_ID_BMP && kind->codec != AV_CODEC_ID_PPM &&
      kind->codec != AV_CODEC_ID_PGM;
}

gboolean
photo_write (const Job *job, GError **error)
{
  Source *source = job->source;
  PhotoLayout layout = { .is_upright = !metadata_is_built || job->kind != source->kind ||
        options_change_layout () };
  g_autoptr (GError) read_error = NULL;
  g_autoptr (AVFrame) frame = source_read_frame (source, &read_error);

  /* The tags name a cause better than the decoder does. */
  if (source->photo && source->kind->codec == AV_CODEC_ID_TIFF &&
      !metadata_check_tiff (source->photo->data, source->photo->size, &layout.dpi, error))
    return FALSE;
  if (read_error)
    return fail (error, "%s", read_error->message);
  if (!frame || !check_photo (source, frame, error))
    return FALSE;

  g_autoptr (GBytes) bytes = dehaze_and_encode (job, frame, options.compare, &layout, error);

  if (bytes && holds_metadata (source->kind) && holds_metadata (job->kind)) {
    g_autoptr (GBytes) original = g_bytes_new_static (source->photo->data, source->photo->size);
    g_autoptr (GBytes) bare = bytes;

    bytes = metadata_copy (original, bare, &layout, error);
  }
  if (!bytes || !save (bytes, job->path, job->mode, error))
    return FALSE;
  console_say ("Wrote %s", job->path);
  return !job->comparison_path || photo_write_comparison (job, frame, error);
}
