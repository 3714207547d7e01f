#include "support/h264.h"

#include <glib/gstdio.h>

#define MACROBLOCK 16

typedef struct {
  GByteArray *bytes;
  guint pending, n_pending, zeros;
} Writer;

static void
put_byte (Writer *writer, guint8 byte)
{
  static const guint8 escape = 3;

  if (writer->zeros >= 2 && byte <= escape) {
    g_byte_array_append (writer->bytes, &escape, 1);
    writer->zeros = 0;
  }
  g_byte_array_append (writer->bytes, &byte, 1);
  writer->zeros = byte ? 0 : writer->zeros + 1;
}

static void
put_bits (Writer *writer, guint value, guint count)
{
  while (count-- > 0) {
    writer->pending = writer->pending << 1 | (value >> count & 1);
    if (++writer->n_pending % 8 == 0)
      put_byte (writer, (guint8) writer->pending);
  }
}

/* Exponential Golomb code. */
static void
put_number (Writer *writer, guint value)
{
  put_bits (writer, value + 1, 2 * g_bit_storage (value + 1) - 1);
}

static void
align (Writer *writer)
{
  put_bits (writer, 0, -writer->n_pending % 8);
}

static void
begin_unit (Writer *writer, guint type)
{
  const guint8 start[] = { 0, 0, 0, 1, (guint8) (0x60 | type) };

  g_byte_array_append (writer->bytes, start, sizeof start);
  writer->zeros = 0;
}

static void
end_unit (Writer *writer)
{
  put_bits (writer, 1, 1);
  align (writer);
}

/* Unless told that no frame is reordered, a decoder holds sixteen back until the stream ends. */
static void
put_usability_information (Writer *writer)
{
  put_bits (writer, 0x201, 10); /* present, with nothing but restrictions */
  put_bits (writer, 1, 1);      /* motion vectors may leave the picture */
  put_number (writer, 0);       /* any size of a picture */
  put_number (writer, 0);       /* and of a macroblock */
  put_number (writer, 15);      /* any length of a vector, across */
  put_number (writer, 15);      /* and down */
  put_number (writer, 0);       /* reordered frames */
  put_number (writer, 1);       /* buffered frames */
}

static void
put_parameter_sets (Writer *writer, int width, int height)
{
  begin_unit (writer, 7);
  put_bits (writer, 0x42c028, 24); /* constrained baseline, level 4 */
  put_number (writer, 0);          /* id */
  put_number (writer, 4);          /* frame numbers have 8 bits */
  put_number (writer, 2);          /* frames come in display order */
  put_number (writer, 1);          /* reference frames */
  put_bits (writer, 0, 1);         /* no gaps */
  put_number (writer, (width - 1) / MACROBLOCK);
  put_number (writer, (height - 1) / MACROBLOCK);
  put_bits (writer, 7, 3); /* progressive, direct inference, cropped */
  put_number (writer, 0);
  put_number (writer, (GST_ROUND_UP_16 (width) - width) / 2);
  put_number (writer, 0);
  put_number (writer, (GST_ROUND_UP_16 (height) - height) / 2);
  put_usability_information (writer);
  end_unit (writer);

  begin_unit (writer, 8);
  put_bits (writer, 0xce3c, 16); /* every field is 0, but slices may turn off deblocking */
  end_unit (writer);
}

static void
put_samples (Writer *writer, const Picture *picture, int component, int column, int row)
{
  int size = component ? MACROBLOCK / 2 : MACROBLOCK;

  for (int i = 0; i < size * size; i++) {
    int x = MIN (column * size + i % size, picture->width[component] - 1);
    int y = MIN (row * size + i / size, picture->height[component] - 1);

    put_byte (writer, (guint8) PICTURE_AT (picture, component, x, y));
  }
}

static void
put_frame (Writer *writer, const Picture *picture, guint number)
{
  int columns = GST_ROUND_UP_16 (picture->width[0]) / MACROBLOCK;
  int count = columns * (GST_ROUND_UP_16 (picture->height[0]) / MACROBLOCK);

  begin_unit (writer, number ? 1 : 5);
  put_number (writer, 0);              /* first macroblock */
  put_number (writer, number ? 5 : 7); /* predicted, or intra */
  put_number (writer, 0);              /* parameter set */
  put_bits (writer, number, 8);
  put_bits (writer, number ? 0 : 4, 3); /* the usual references; or picture id 0, and no flags */
  put_number (writer, 0);               /* quantiser */
  put_number (writer, 1);               /* no deblocking */
  if (number)
    put_number (writer, count); /* skipped macroblocks */
  for (int i = 0; !number && i < count; i++) {
    put_number (writer, 25); /* raw samples follow */
    align (writer);
    for (int component = 0; component < 3; component++)
      put_samples (writer, picture, component, i % columns, i / columns);
  }
  end_unit (writer);
}

gchar *
cf_test_write_h264 (const Picture *picture, guint frames)
{
  g_autoptr (GByteArray) bytes = g_byte_array_new ();
  Writer writer = { bytes };
  gchar *name = NULL;

  put_parameter_sets (&writer, picture->width[0], picture->height[0]);
  for (guint number = 0; number < frames; number++)
    put_frame (&writer, picture, number);
  g_assert_true (g_close (g_file_open_tmp ("cudafilters-XXXXXX.h264", &name, NULL), NULL));
  g_assert_true (g_file_set_contents (name, (const gchar *) bytes->data, bytes->len, NULL));
  return name;
}
