/* JPEG, with libjpeg itself: libvips gives only RGB, which is twice the samples of a camera's
 * 4:2:0, and it cannot write 4:2:2. */

#include <math.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

#include <jerror.h>
#include <jpeglib.h>

#include "failure.h"
#include "photos/image.h"
#include "photos/jpeg-segments.h"
#include "photos/names.h"

/* Some builds of libvips define it, as an old name of theirs. */
#undef error_exit

#define MOST_STRIP_ROWS (MAX_SAMP_FACTOR * DCTSIZE)

/* libjpeg leaves a failing call by a jump, so all that must be freed is here or in its pools. */
typedef struct {
  struct jpeg_error_mgr errors;
  jmp_buf on_error;
  struct jpeg_decompress_struct decoder;
  struct jpeg_compress_struct encoder;
  struct jpeg_destination_mgr destination;
  GByteArray *file, *segments;
  Photo *photo;
  int quality;
  GError **error;
} Jpeg;

static void
on_error (j_common_ptr codec)
{
  Jpeg *jpeg = (Jpeg *) codec->err;
  char message[JMSG_LENGTH_MAX];

  codec->err->format_message (codec, message);
  fail (jpeg->error, "%s: %s", codec->is_decompressor ? CANNOT_DECODE : CANNOT_ENCODE, message);
  longjmp (jpeg->on_error, 1);
}

/* Then the decoder of Huffman codes complains by itself if the last is cut short. */
static gboolean
has_begun_all_scans (const struct jpeg_decompress_struct *decoder)
{
  if (!decoder->comp_info || decoder->arith_code)
    return FALSE;
  for (int c = 0; c < decoder->num_components; c++) {
    if (!decoder->comp_info[c].quant_table)
      return FALSE;
    for (int i = 0; decoder->progressive_mode && i < DCTSIZE2; i++) {
      if (!decoder->coef_bits || decoder->coef_bits[c][i] != 0)
        return FALSE;
    }
  }
  return TRUE;
}

/* libjpeg only warns of pixels that it has made up. A lost end marker alone costs none. */
static void
on_message (j_common_ptr codec, int level)
{
  int code = codec->err->msg_code;

  if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR &&
      code != JWRN_NOT_SEQUENTIAL && code != JWRN_ADOBE_XFORM &&
      (code != JWRN_JPEG_EOF || !has_begun_all_scans (&((Jpeg *) codec->err)->decoder)))
    on_error (codec);
}

static gboolean
run (Jpeg *jpeg, gboolean (*work) (Jpeg *jpeg))
{
  volatile gboolean has_worked = FALSE;

  jpeg->decoder.err = jpeg->encoder.err = jpeg_std_error (&jpeg->errors);
  jpeg->errors.error_exit = on_error;
  jpeg->errors.emit_message = on_message;
  if (setjmp (jpeg->on_error) == 0)
    has_worked = work (jpeg);
  jpeg_destroy_decompress (&jpeg->decoder);
  jpeg_destroy_compress (&jpeg->encoder);
  return has_worked;
}

static struct jpeg_decompress_struct *
open_decoder (Jpeg *jpeg)
{
  jpeg_create_decompress (&jpeg->decoder);
  jpeg_mem_src (&jpeg->decoder, jpeg->photo->file.data, jpeg->photo->file.size);
  jpeg_read_header (&jpeg->decoder, TRUE);
  return &jpeg->decoder;
}

static void
invert (guint8 *samples, gsize count)
{
  for (gsize i = 0; i < count; i++)
    samples[i] = ~samples[i];
}

/* Reading. */

static gboolean
describe (Jpeg *jpeg)
{
  const struct jpeg_decompress_struct *decoder = open_decoder (jpeg);
  const jpeg_component_info *parts = decoder->comp_info;
  Photo *photo = jpeg->photo;
  int count = decoder->num_components;

  if (count == 2 || count > 4)
    return fail (jpeg->error, "It has %d channels, which are neither gray, RGB nor CMYK", count);
  photo->width = decoder->image_width;
  photo->height = decoder->image_height;
  photo->colors = count == 1 ? COLORS_GRAY : count == 3 ? COLORS_RGB : COLORS_CMYK;
  photo->is_lossy = TRUE;
  photo->is_interlaced = decoder->progressive_mode;
  if (decoder->saw_JFIF_marker && decoder->X_density > 0 && decoder->Y_density > 0) {
    photo->metadata.density[0] = decoder->X_density;
    photo->metadata.density[1] = decoder->Y_density;
    photo->metadata.unit_inches =
        decoder->density_unit == 2 ? INCHES_PER_CENTIMETER : decoder->density_unit == 1;
  }

  gboolean has_planes = count == 1;

  if (decoder->jpeg_color_space == JCS_YCbCr && parts[1].h_samp_factor == parts[2].h_samp_factor &&
      parts[1].v_samp_factor == parts[2].v_samp_factor &&
      parts[0].h_samp_factor % parts[1].h_samp_factor == 0 &&
      parts[0].v_samp_factor % parts[1].v_samp_factor == 0) {
    photo->chroma_step[0] = parts[0].h_samp_factor / parts[1].h_samp_factor;
    photo->chroma_step[1] = parts[0].v_samp_factor / parts[1].v_samp_factor;
    has_planes = photo->chroma_step[0] <= 2 && photo->chroma_step[1] <= photo->chroma_step[0];
  }
  if (has_planes) {
    photo->planes = (CfPicture){ count == 1 ? CF_FORMAT_GRAY8
          : photo->chroma_step[1] == 2      ? CF_FORMAT_I420
          : photo->chroma_step[0] == 2      ? CF_FORMAT_Y42B
                                            : CF_FORMAT_Y444,
      photo->width, photo->height,
      .color = { BT601_MATRIX, .range = CF_RANGE_FULL, .site = CF_SITE_CENTER } };
  }
  return TRUE;
}

static gboolean
read_header (Photo *photo, GError **error)
{
  return run (&(Jpeg){ .photo = photo, .error = error }, describe) &&
      jpeg_segments_read (photo->file, &photo->metadata, error);
}

static gboolean
decode_rows (Jpeg *jpeg)
{
  struct jpeg_decompress_struct *decoder = open_decoder (jpeg);
  gsize stride = VIPS_IMAGE_SIZEOF_LINE (jpeg->photo->image);

  jpeg_start_decompress (decoder);
  while (decoder->output_scanline < decoder->output_height) {
    JSAMPROW row = jpeg->photo->image->data + decoder->output_scanline * stride;

    jpeg_read_scanlines (decoder, &row, 1);
    /* Adobe stores no ink as 255. */
    if (decoder->out_color_space == JCS_CMYK && decoder->saw_Adobe_marker)
      invert (row, stride);
  }
  return TRUE;
}

static gboolean
read_pixels (Photo *photo, GError **error)
{
  return image_allocate (photo, error) &&
      run (&(Jpeg){ .photo = photo, .error = error }, decode_rows);
}

/* One row of whole blocks, which may reach past the picture. */
static void
allocate_strips (j_common_ptr codec, const jpeg_component_info *parts, int count, JSAMPIMAGE strips)
{
  for (int c = 0; c < count; c++) {
    strips[c] = codec->mem->alloc_sarray (
        codec, JPOOL_IMAGE, parts[c].width_in_blocks * DCTSIZE, MOST_STRIP_ROWS);
  }
}

static guint8 *
plane_row (const CfPicture *planes, int plane, int y)
{
  return (guint8 *) planes->data[plane] + y * planes->stride[plane];
}

static gboolean
decode_planes (Jpeg *jpeg)
{
  struct jpeg_decompress_struct *decoder = open_decoder (jpeg);
  JSAMPARRAY strips[3];

  decoder->raw_data_out = TRUE;
  jpeg_start_decompress (decoder);
  allocate_strips ((j_common_ptr) decoder, decoder->comp_info, decoder->num_components, strips);
  for (int strip = 0; decoder->output_scanline < decoder->output_height; strip++) {
    jpeg_read_raw_data (decoder, strips, MOST_STRIP_ROWS);
    for (int c = 0; c < decoder->num_components; c++) {
      const jpeg_component_info *part = &decoder->comp_info[c];
      int rows = part->v_samp_factor * DCTSIZE, top = strip * rows;

      for (int y = top; y < MIN (top + rows, (int) part->downsampled_height); y++)
        memcpy (
            plane_row (&jpeg->photo->planes, c, y), strips[c][y - top], part->downsampled_width);
    }
  }
  return TRUE;
}

gboolean
jpeg_read_planes (Photo *photo, GError **error)
{
  photo->planes_memory = planes_allocate (&photo->planes, error);
  return photo->planes_memory && run (&(Jpeg){ .photo = photo, .error = error }, decode_planes);
}

/* Writing. */

static void
encode_planes (struct jpeg_compress_struct *encoder, const CfPicture *planes)
{
  JSAMPARRAY strips[3];

  allocate_strips ((j_common_ptr) encoder, encoder->comp_info, encoder->num_components, strips);
  for (int strip = 0; encoder->next_scanline < encoder->image_height; strip++) {
    for (int c = 0; c < encoder->num_components; c++) {
      const jpeg_component_info *part = &encoder->comp_info[c];
      int rows = part->v_samp_factor * DCTSIZE;
      gsize width = part->downsampled_width;

      for (int y = 0; y < rows; y++) {
        guint8 *row = strips[c][y];

        memcpy (row,
            plane_row (planes, c, MIN (strip * rows + y, (int) part->downsampled_height - 1)),
            width);
        memset (row + width, row[width - 1], (gsize) part->width_in_blocks * DCTSIZE - width);
      }
    }
    jpeg_write_raw_data (encoder, strips, MOST_STRIP_ROWS);
  }
}

static gboolean
encode_rows (struct jpeg_compress_struct *encoder, const Photo *photo, GError **error)
{
  gsize stride = VIPS_IMAGE_SIZEOF_LINE (photo->image);
  guint8 *strip =
      encoder->mem->alloc_large ((j_common_ptr) encoder, JPOOL_IMAGE, stride * MOST_STRIP_ROWS);

  for (int top = 0; top < photo->height; top += MOST_STRIP_ROWS) {
    int rows = MIN (MOST_STRIP_ROWS, photo->height - top);

    if (!image_copy_rows (photo, top, rows, strip, stride, error))
      return FALSE;
    if (photo->colors == COLORS_CMYK)
      invert (strip, stride * rows);
    for (JSAMPROW row = strip; row < strip + stride * rows; row += stride)
      jpeg_write_scanlines (encoder, &row, 1);
  }
  return TRUE;
}

static boolean
grow_file (j_compress_ptr encoder)
{
  const guint step = 1 << 16;
  Jpeg *jpeg = (Jpeg *) encoder->err;

  g_byte_array_set_size (jpeg->file, jpeg->file->len + step);
  jpeg->destination.next_output_byte = jpeg->file->data + jpeg->file->len - step;
  jpeg->destination.free_in_buffer = step;
  return TRUE;
}

static void
start_file (j_compress_ptr encoder)
{
  grow_file (encoder);
}

static void
trim_file (j_compress_ptr encoder)
{
  Jpeg *jpeg = (Jpeg *) encoder->err;

  g_byte_array_set_size (jpeg->file, jpeg->file->len - jpeg->destination.free_in_buffer);
}

static void
set_density (struct jpeg_compress_struct *encoder, const Metadata *metadata)
{
  gboolean is_metric = metadata->unit_inches == INCHES_PER_CENTIMETER &&
      metadata->density[0] == round (metadata->density[0]);
  double factor = metadata->unit_inches > 0 && !is_metric ? 1 / metadata->unit_inches : 1;

  /* Beside EXIF, JFIF has nothing else to say. */
  encoder->write_JFIF_header =
      metadata->density[0] > 0 || (encoder->write_JFIF_header && !metadata->exif);
  if (metadata->density[0] > 0) {
    encoder->density_unit = is_metric ? 2 : metadata->unit_inches > 0;
    encoder->X_density = CLAMP (round (metadata->density[0] * factor), 1, G_MAXUINT16);
    encoder->Y_density = CLAMP (round (metadata->density[1] * factor), 1, G_MAXUINT16);
  }
}

/* Steps that rise more gently than the standard's keep more of the detail that dehazing brings out,
 * for the same size. At the default they go from 2 to 7. */
static void
set_quality (struct jpeg_compress_struct *encoder, int quality)
{
  guint steps[DCTSIZE2];

  for (int i = 0; i < DCTSIZE2; i++)
    steps[i] = 12 + 3 * (i / DCTSIZE + i % DCTSIZE);
  for (int table = 0; table < 2; table++)
    jpeg_add_quant_table (encoder, table, steps, MAX (7 * (100 - quality) / 4 - 4, 1), TRUE);
}

/* The blocks' means, and then each channel's detail. libjpeg's own ten scans take twice as long. */
static void
set_progression (struct jpeg_compress_struct *encoder)
{
  int count = encoder->num_components;
  jpeg_scan_info *scans =
      encoder->mem->alloc_small ((j_common_ptr) encoder, JPOOL_IMAGE, (1 + count) * sizeof *scans);

  scans[0] = (jpeg_scan_info){ count, { 0, 1, 2, 3 } };
  for (int c = 0; c < count; c++)
    scans[1 + c] = (jpeg_scan_info){ 1, { c }, .Ss = 1, .Se = DCTSIZE2 - 1 };
  encoder->scan_info = scans;
  encoder->num_scans = 1 + count;
}

static gboolean
encode (Jpeg *jpeg)
{
  struct jpeg_compress_struct *encoder = &jpeg->encoder;
  const Photo *photo = jpeg->photo;

  jpeg_create_compress (encoder);
  jpeg->destination = (struct jpeg_destination_mgr){
    .init_destination = start_file, .empty_output_buffer = grow_file, .term_destination = trim_file
  };
  encoder->dest = &jpeg->destination;
  encoder->image_width = photo->width;
  encoder->image_height = photo->height;
  encoder->input_components = photo_color_channels (photo);
  encoder->in_color_space = photo->colors == COLORS_GRAY ? JCS_GRAYSCALE
      : photo->colors == COLORS_RGB                      ? JCS_RGB
                                                         : JCS_CMYK;
  jpeg_set_defaults (encoder);
  set_quality (encoder, jpeg->quality);
  if (photo->is_interlaced && photo->kind == &jpeg_kind)
    set_progression (encoder);
  encoder->comp_info[0].h_samp_factor = photo->chroma_step[0];
  encoder->comp_info[0].v_samp_factor = photo->chroma_step[1];
  encoder->raw_data_in = !photo->image;
  set_density (encoder, &photo->metadata);

  jpeg_start_compress (encoder, TRUE);
  trim_file (encoder);
  append_span (jpeg->file, span_of_array (jpeg->segments));
  grow_file (encoder);
  if (!photo->image)
    encode_planes (encoder, &photo->planes);
  else if (!encode_rows (encoder, photo, jpeg->error))
    return FALSE;
  jpeg_finish_compress (encoder);
  return TRUE;
}

static GBytes *
write_file (const Photo *photo, int quality, GError **error)
{
  g_autoptr (GByteArray) file = g_byte_array_new ();
  g_autoptr (GByteArray) segments = jpeg_segments_write (&photo->metadata);
  Jpeg jpeg = {
    .file = file, .segments = segments, .photo = (Photo *) photo, .quality = quality, .error = error
  };

  return run (&jpeg, encode) ? g_byte_array_free_to_bytes (g_steal_pointer (&file)) : NULL;
}

static gboolean
matches (Span file)
{
  return span_starts_with (file, SPAN ("\xff\xd8\xff"));
}

const PhotoKind jpeg_kind = { JPEG_EXTENSIONS, matches, read_header, read_pixels, write_file,
  COLORS_GRAY | COLORS_RGB | COLORS_CMYK, 8, .holds_profile = TRUE };
