#include "video/header.h"

#include <libavutil/avstring.h>
#include <libavutil/intreadwrite.h>
#include <unistd.h>

#include "failure.h"

#define FAILURE "Cannot write the result"
#define LARGEST_USER_DATA (64 << 20)
#define XMP_UUID "\xbe\x7a\xcf\xcb"
#define C2PA_UUID "\xd8\xfe\xc3\xd6"

static GBytes *
read_bytes (AVIOContext *file, gint64 start, int most)
{
  guint8 *data = g_malloc (most);
  int size = avio_seek (file, start, SEEK_SET) < 0 ? 0 : avio_read (file, data, most);

  return g_bytes_new_take (data, MAX (size, 0));
}

/* The @size bytes that follow the first @mark in @bytes, or NULL. */
static const guint8 *
find_after (GBytes *bytes, const char *mark, gsize size)
{
  gsize length;
  const guint8 *data = g_bytes_get_data (bytes, &length);
  const guint8 *found = length > size ? memmem (data, length - size, mark, strlen (mark)) : NULL;

  return found ? found + strlen (mark) : NULL;
}

/* MP4 and QuickTime. */

typedef struct {
  gint64 start, payload, end;
  char type[4];
} Box;

/* Reads the box that follows this one. It may claim to end after @limit. */
static gboolean
next_box (AVIOContext *file, Box *box, gint64 limit)
{
  box->start = box->end;
  if (box->start > limit - 8 || avio_seek (file, box->start, SEEK_SET) < 0)
    return FALSE;

  guint64 size = avio_rb32 (file);

  if (avio_read (file, (guint8 *) box->type, 4) != 4)
    return FALSE;
  if (size == 1)
    size = avio_rb64 (file);
  box->payload = avio_tell (file);
  box->end = size == 0 ? limit : box->start + (gint64) MIN (size, (guint64) G_MAXINT64 / 2);
  return box->end >= box->payload;
}

static gboolean
box_is (const Box *box, const char *type)
{
  return memcmp (box->type, type, 4) == 0;
}

static gboolean
is_user_data (const Box *box)
{
  return box_is (box, "udta") || box_is (box, "meta") || box_is (box, "uuid");
}

static gboolean
is_structure (const Box *box)
{
  g_autofree char *type = g_strndup (box->type, 4);

  return av_match_name (type, "ftyp,moov,mdat,free,skip,wide,moof,mfra,sidx,ssix,styp,pdin,prft");
}

static void
keep_box (Header *header, AVIOContext *file, const Box *box, GByteArray *boxes)
{
  if (!is_user_data (box) || boxes->len + box->end - box->start > LARGEST_USER_DATA)
    return;

  g_autoptr (GBytes) bytes = read_bytes (file, box->start, box->end - box->start);
  gsize size, head = box->payload - box->start;
  const guint8 *data = g_bytes_get_data (bytes, &size);

  if (box_is (box, "uuid") && size >= head + 4 && memcmp (data + head, C2PA_UUID, 4) == 0)
    header->has_credentials = TRUE;
  else if ((gint64) size == box->end - box->start && AV_RB32 (data) != 0)
    g_byte_array_append (boxes, data, size);
}

/* Whether fragments are lost where the boxes end. Zeros may pad a file, and a trailer may end it.
 */
static gboolean
hides_fragments (AVIOContext *file, const Box *box)
{
  gboolean is_zeroed = AV_RN32 (box->type) == 0;
  guint32 last = 0;

  if (box_is (box, "moof") || box_is (box, "mdat"))
    return TRUE;
  avio_seek (file, box->start, SEEK_SET);
  while (!avio_feof (file) && (is_zeroed ? last == 0 : last != MKBETAG ('m', 'f', 'h', 'd')))
    last = last << 8 | avio_r8 (file);
  return !avio_feof (file);
}

static void
read_mp4 (Header *header, AVIOContext *file, gint64 size)
{
  gboolean has_fragments = FALSE;
  Box box = { 0 };

  while (next_box (file, &box, size) && box.end <= size && AV_RN32 (box.type) != 0) {
    for (Box inner = { .end = box.payload };
         box_is (&box, "moov") && next_box (file, &inner, box.end);)
      keep_box (header, file, &inner, header->movie_boxes);
    keep_box (header, file, &box, header->file_boxes);
    has_fragments |= box_is (&box, "moof");
    header->has_other_data |= !is_user_data (&box) && !is_structure (&box);
  }
  header->has_other_data |=
      box.start <= size - 8 && AV_RN32 (box.type) != 0 && !is_structure (&box);
  header->is_damaged = has_fragments && box.start <= size - 8 && hides_fragments (file, &box);
}

static gboolean
write_at (int fd, const guint8 *data, gsize size, gint64 at, GError **error)
{
  for (gssize written; size > 0; data += written, size -= written, at += written) {
    if ((written = pwrite (fd, data, size, at)) < 0)
      return fail_with_errno (error, FAILURE);
  }
  return TRUE;
}

static void
close_file (AVIOContext *file)
{
  avio_close (file);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (AVIOContext, close_file)

gboolean
header_write_boxes (const Header *header, const char *path, int fd, GError **error)
{
  g_autofree char *url = g_strconcat ("file:", path, NULL);
  g_autoptr (AVIOContext) file = NULL;
  Box movie = { 0 };

  if (!libav_check (avio_open (&file, url, AVIO_FLAG_READ), FAILURE, error))
    return FALSE;

  gint64 size = avio_size (file);

  while (next_box (file, &movie, size) && !box_is (&movie, "moov"))
    continue;
  if (!box_is (&movie, "moov") || movie.end != size)
    return fail (error, FAILURE ": its index does not come last");

  /* The muxer puts its user data after the tracks. */
  gint64 end = movie.payload;

  for (Box box = { .end = end }; next_box (file, &box, size);) {
    if (!is_user_data (&box))
      end = box.end;
  }
  if (header->movie_boxes->len == 0)
    end = size;

  guint8 length[4];
  gint64 new_end = end + header->movie_boxes->len;

  AV_WB32 (length, new_end - movie.start);
  return (ftruncate (fd, end) == 0 || fail_with_errno (error, FAILURE)) &&
      write_at (fd, length, sizeof length, movie.start, error) &&
      write_at (fd, header->movie_boxes->data, header->movie_boxes->len, end, error) &&
      write_at (fd, header->file_boxes->data, header->file_boxes->len, new_end, error);
}

static gboolean
boxes_hold (const Header *header, const char *mark)
{
  const GByteArray *movie = header->movie_boxes, *file = header->file_boxes;

  return (movie->len > 0 && memmem (movie->data, movie->len, mark, strlen (mark))) ||
      (file->len > 0 && memmem (file->data, file->len, mark, strlen (mark)));
}

const char *
header_describe_boxes (const Header *header)
{
  if (boxes_hold (header, "uuid" XMP_UUID) || boxes_hold (header, "XMP_"))
    return "XMP";
  return header->file_boxes->len > 0 || boxes_hold (header, "uuid") || boxes_hold (header, "GPMF")
      ? "the maker's own metadata"
      : NULL;
}

/* Matroska. */

enum {
  ID_SEGMENT = 0x18538067,
  ID_TRACKS = 0x1654ae6b,
  ID_TRACK = 0xae,
  ID_VIDEO = 0xe0,
  ID_CLUSTER = 0x1f43b675,
  ID_CROP_BOTTOM = 0x54aa,
  ID_CROP_TOP = 0x54bb,
  ID_CROP_LEFT = 0x54cc,
  ID_CROP_RIGHT = 0x54dd,
  ID_DISPLAY_WIDTH = 0x54b0,
  ID_DISPLAY_HEIGHT = 0x54ba,
};

static guint64
read_big_endian (AVIOContext *file, guint64 high_bytes, guint64 count)
{
  for (guint64 i = 0; i < MIN (count, 8); i++)
    high_bytes = high_bytes << 8 | avio_r8 (file);
  return high_bytes;
}

/* The first bit that is set gives the length, and is part of an ID but not of a size. */
static guint64
read_ebml_number (AVIOContext *file, gboolean is_id)
{
  int first = avio_r8 (file), marker = av_log2 (first);

  return first ? read_big_endian (file, is_id ? first : first ^ 1 << marker, 7 - marker) : 0;
}

static void
read_matroska (Header *header, AVIOContext *file, const AVCodecParameters *video)
{
  Crop *crop = &header->crop;
  int width = 0, height = 0;
  gint64 end = avio_size (file);

  for (gint64 at = 0; at < end && avio_seek (file, at, SEEK_SET) >= 0;) {
    guint64 id = read_ebml_number (file, TRUE), size = read_ebml_number (file, FALSE);
    int *field = id == ID_CROP_LEFT ? &crop->left
        : id == ID_CROP_RIGHT       ? &crop->right
        : id == ID_CROP_TOP         ? &crop->top
        : id == ID_CROP_BOTTOM      ? &crop->bottom
        : id == ID_DISPLAY_WIDTH    ? &width
        : id == ID_DISPLAY_HEIGHT   ? &height
                                    : NULL;

    if (id == 0 || id == ID_CLUSTER)
      break;
    at = avio_tell (file);
    if (id == ID_VIDEO)
      end = at + size;
    else if (id != ID_SEGMENT && id != ID_TRACKS && id != ID_TRACK)
      at += size;
    if (field)
      *field = read_big_endian (file, 0, size) & G_MAXUINT16;
  }

  int shown_width = video->width - crop->left - crop->right;
  int shown_height = video->height - crop->top - crop->bottom;

  if (shown_width == video->width && shown_height == video->height)
    return;
  /* Some tools leave the display's size as it was before the crop. */
  header->pixel_aspect = av_make_q (1, 1);
  if (width > 0 && height > 0 && (width != video->width || height != video->height)) {
    av_reduce (&header->pixel_aspect.num, &header->pixel_aspect.den, (gint64) width * shown_height,
        (gint64) height * shown_width, G_MAXUINT16);
  }
}

/* From FFmpeg 7.1, this has QuickTime's clean aperture. */
static void
read_crop_side_data (Header *header, const AVStream *video)
{
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(61, 10, 100)
  const guint8 *data = stream_get_side_data (video, AV_PKT_DATA_FRAME_CROPPING, NULL);

  if (data) {
    header->crop =
        (Crop){ AV_RL16 (data + 8), AV_RL16 (data + 12), AV_RL16 (data), AV_RL16 (data + 4) };
  }
#endif
}

/* The others. */

static void
read_plays (Header *header, AVIOContext *file, gboolean is_gif)
{
  g_autoptr (GBytes) start = read_bytes (file, 0, 1 << 20);
  const guint8 *field =
      is_gif ? find_after (start, "NETSCAPE2.0\3\1", 2) : find_after (start, "acTL", 8);

  if (!is_gif)
    header->plays = field ? MIN (AV_RB32 (field + 4), G_MAXUINT16) : 0;
  else if (!field)
    header->plays = 1;
  else if (AV_RL16 (field) > 0) /* GIF counts the repeats. */
    header->plays = AV_RL16 (field) + 1;
}

static gboolean
ends_with (AVIOContext *file, gint64 size, const char *mark)
{
  /* A camera may pad its last frame. */
  g_autoptr (GBytes) tail = read_bytes (file, MAX (size - 64, 0), 64);

  return find_after (tail, mark, 0) != NULL;
}

static void
skip_gif_palette (AVIOContext *file, int flags)
{
  if (flags & 0x80)
    avio_skip (file, 6 << (flags & 7));
}

/* FFmpeg ends a GIF at the first block that it does not know. Some lack only their last byte. */
static void
read_gif_blocks (Header *header, AVIOContext *file)
{
  int label;

  avio_seek (file, 10, SEEK_SET);
  skip_gif_palette (file, avio_rl24 (file));
  while ((label = avio_r8 (file)) == '!' || label == ',') {
    if (label == ',') {
      avio_skip (file, 8);
      skip_gif_palette (file, avio_r8 (file));
    }
    avio_skip (file, 1);
    for (int size; (size = avio_r8 (file)) > 0;)
      avio_skip (file, size);
    header->ends_abruptly = avio_feof (file);
  }
  header->is_damaged = label != ';' && !avio_feof (file);
}

static void
read_asf (Header *header, AVIOContext *file, gint64 size)
{
  g_autoptr (GBytes) start = read_bytes (file, 0, 1 << 20);
  /* The start of the GUID of the file's properties. */
  const guint8 *found = find_after (start, "\xa1\xdc\xab\x8c\x47\xa9\xcf\x11", 84);
  gboolean is_broadcast = found && AV_RL32 (found + 80) & 1;

  /* The stated size includes an index, which is of no use here. */
  header->is_damaged = found && !is_broadcast && AV_RL64 (found + 32) / 1.01 > size;
}

static gboolean
ends_with_last_ogg_page (AVIOContext *file, gint64 size)
{
  g_autoptr (GBytes) tail = read_bytes (file, MAX (size - (1 << 16), 0), 1 << 16);
  const guint8 *data = g_bytes_get_data (tail, NULL);

  for (gssize at = (gssize) g_bytes_get_size (tail) - 6; at >= 0; at--) {
    if (memcmp (data + at, "OggS", 5) == 0)
      return (data[at + 5] & 4) != 0;
  }
  return FALSE;
}

void
header_read (Header *header, const AVFormatContext *container, const AVStream *video)
{
  AVIOContext *file = container->pb;
  const char *demuxer = container->iformat->name;

  *header = (Header){ .movie_boxes = g_byte_array_new (), g_byte_array_new () };
  read_crop_side_data (header, video);
  if (!file || !(file->seekable & AVIO_SEEKABLE_NORMAL))
    return;

  gint64 position = avio_tell (file), size = avio_size (file);

  if (g_str_has_prefix (demuxer, "mov,"))
    read_mp4 (header, file, size);
  else if (g_str_has_prefix (demuxer, "matroska"))
    read_matroska (header, file, video->codecpar);
  else if (g_str_has_prefix (demuxer, "gif") || g_str_equal (demuxer, "apng"))
    read_plays (header, file, *demuxer == 'g');
  else if (g_str_equal (demuxer, "asf"))
    read_asf (header, file, size);
  else if (g_str_equal (demuxer, "ogg"))
    header->ends_abruptly = !ends_with_last_ogg_page (file, size);
  else if (g_str_equal (demuxer, "mpegts"))
    header->ends_abruptly = size % 188 != 0 && size % 192 != 0 && size % 204 != 0;
  else if (av_match_name (demuxer, "mjpeg,jpeg_pipe"))
    header->ends_abruptly = !ends_with (file, size, "\xff\xd9");
  if (g_str_has_prefix (demuxer, "gif"))
    read_gif_blocks (header, file);
  avio_seek (file, position, SEEK_SET);
}

void
header_clear (Header *header)
{
  g_clear_pointer (&header->movie_boxes, g_byte_array_unref);
  g_clear_pointer (&header->file_boxes, g_byte_array_unref);
}
