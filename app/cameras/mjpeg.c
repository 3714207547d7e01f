#include "cameras/mjpeg.h"

#define LARGEST_JPEG (64 << 20)

enum {
  FIRST_FRAME_HEADER = 0xc0,
  FIRST_RESTART = 0xd0,
  LAST_RESTART = 0xd7,
  START_OF_IMAGE = 0xd8,
  END_OF_IMAGE = 0xd9,
  MARKER = 0xff,
};

/* Copies up to and with the next marker, and returns its code, or else an error. */
static int
copy_to_marker (AVIOContext *bytes, GString *jpeg)
{
  int previous = 0;

  while (jpeg->len < LARGEST_JPEG) {
    int byte = avio_r8 (bytes);

    /* Which is what a failure gives. */
    if (byte == 0 && bytes->eof_reached)
      return bytes->error < 0 ? bytes->error : AVERROR_EOF;
    g_string_append_c (jpeg, byte);
    if (previous == MARKER && byte != MARKER && byte >= FIRST_FRAME_HEADER &&
        (byte < FIRST_RESTART || byte > LAST_RESTART))
      return byte;
    previous = byte;
  }
  return AVERROR_INVALIDDATA;
}

/* A segment may hold anything, such as a thumbnail's markers. */
static void
copy_segment (AVIOContext *bytes, GString *jpeg)
{
  guint length = avio_rb16 (bytes);
  gsize start = jpeg->len;

  g_string_set_size (jpeg, start + MAX (length, 2));
  jpeg->str[start] = length >> 8;
  jpeg->str[start + 1] = length;
  if (length > 2)
    avio_read (bytes, (guint8 *) jpeg->str + start + 2, length - 2);
}

int
mjpeg_read (AVIOContext *bytes, AVPacket *packet)
{
  g_autoptr (GString) jpeg = g_string_new (NULL);
  gboolean has_begun = FALSE;
  int code;

  while ((code = copy_to_marker (bytes, jpeg)) != END_OF_IMAGE || !has_begun) {
    if (code < 0)
      return code;
    /* A picture that was cut short gives way to the next. */
    if (code == START_OF_IMAGE) {
      g_string_assign (jpeg, "\xff\xd8");
      has_begun = TRUE;
    } else if (has_begun) {
      copy_segment (bytes, jpeg);
    }
  }

  int result = av_new_packet (packet, jpeg->len);

  if (result >= 0) {
    memcpy (packet->data, jpeg->str, jpeg->len);
    packet->flags = AV_PKT_FLAG_KEY;
  }
  return result;
}
