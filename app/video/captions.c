#include "video/captions.h"

#define START_CODE "\0\0\1"
#define FIRST_TYPE_AFTER_SLICES 32
#define BYTES_A_CAPTION 3
#define MOST_CAPTIONS 31

/* A prefix SEI unit with user data, as ATSC A/53 part 4 lays it out. */
static GByteArray *
make_unit (GBytes *captions)
{
  guint8 count = MIN (g_bytes_get_size (captions) / BYTES_A_CAPTION, MOST_CAPTIONS);
  const guint8 head[] = { 39 << 1, 1, 4, 11 + count * BYTES_A_CAPTION, 0xb5, 0, 0x31, 'G', 'A', '9',
    '4', 3, 0x40 | count, 0xff };
  const guint8 *data = g_bytes_get_data (captions, NULL);
  GByteArray *unit = g_byte_array_new ();

  g_byte_array_append (unit, (const guint8 *) "\0" START_CODE, 4);
  g_byte_array_append (unit, head, sizeof head);
  for (int i = 0; i < count * BYTES_A_CAPTION; i++) {
    /* No start code may appear inside a unit. */
    if (data[i] <= 3 && memcmp (unit->data + unit->len - 2, "\0\0", 2) == 0)
      g_byte_array_append (unit, (const guint8 *) "\3", 1);
    g_byte_array_append (unit, data + i, 1);
  }
  return g_byte_array_append (unit, (const guint8 *) "\xff\x80", 2);
}

static int
find_first_slice (const AVPacket *packet)
{
  for (int at = 0; at + 3 < packet->size; at++) {
    if (memcmp (packet->data + at, START_CODE, 3) == 0 &&
        packet->data[at + 3] >> 1 < FIRST_TYPE_AFTER_SLICES)
      return at - (at > 0 && packet->data[at - 1] == 0);
  }
  return AVERROR_INVALIDDATA;
}

int
captions_add_to_hevc (AVPacket *packet, GBytes *captions)
{
  g_autoptr (GByteArray) unit = make_unit (captions);
  int at = find_first_slice (packet), rest = packet->size - at;
  int result = at < 0 ? at : av_grow_packet (packet, unit->len);

  if (result >= 0) {
    memmove (packet->data + at + unit->len, packet->data + at, rest);
    memcpy (packet->data + at, unit->data, unit->len);
  }
  return result;
}
