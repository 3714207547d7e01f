#include "photos/ifd.h"

#define MOST_ENTRIES 4096
/* Entries may all point at the same bytes, so a small file could otherwise make a huge one. */
#define MOST_VALUE_BYTES (256 << 20)

/* 0 for an unknown type. A rational is two numbers of this size. */
static int
number_size (int type)
{
  static const guint8 sizes[] = { 0, 1, 1, 2, 4, 4, 1, 1, 2, 4, 4, 4, 8, 4, 0, 0, 8, 8, 8 };

  return type < (int) G_N_ELEMENTS (sizes) ? sizes[type] : 0;
}

static int
value_size (int type)
{
  const int signed_rational = 10;

  return number_size (type) * (type == IFD_RATIONAL || type == signed_rational ? 2 : 1);
}

gboolean
ifd_file_is_big (Span file)
{
  return span_starts_with (file, SPAN ("II+\0")) || span_starts_with (file, SPAN ("MM\0+"));
}

static guint64
entry_integer (const IfdEntry *entry, int index)
{
  int size = number_size (entry->type);

  return span_number (entry->value, (guint64) index * size, size, entry->is_big_endian);
}

static gboolean
leads_to_child (int parent, int tag)
{
  return parent == 0 ? tag == TAG_EXIF_IFD || tag == TAG_GPS_IFD
                     : parent == TAG_EXIF_IFD && tag == TAG_INTEROPERABILITY_IFD;
}

static Ifd *
read_directory (Span file, guint64 offset, int parent)
{
  gboolean is_big_endian = span_starts_with (file, SPAN ("MM"));
  int word = ifd_file_is_big (file) ? 8 : 4, count_size = word == 8 ? 8 : 2;
  guint64 entry_size = 4 + 2 * word, count = span_number (file, offset, count_size, is_big_endian);
  Span table = span_from (span_from (file, offset), count_size);
  Ifd *ifd = g_new0 (Ifd, 1);

  ifd->entries = g_array_new (FALSE, FALSE, sizeof (IfdEntry));
  count = MIN (count, MOST_ENTRIES);
  for (guint64 i = 0; i < count; i++) {
    Span row = span_part (table, i * entry_size, entry_size);
    IfdEntry entry = { span_number (row, 0, 2, is_big_endian),
      span_number (row, 2, 2, is_big_endian), .is_big_endian = is_big_endian };
    guint64 values = span_number (row, 4, word, is_big_endian);
    guint64 size = MIN (values, G_MAXUINT32) * value_size (entry.type);

    entry.value = size <= (guint64) word
        ? span_part (row, 4 + word, size)
        : span_part (file, span_number (row, 4 + word, word, is_big_endian), size);
    if (size == 0 || entry.value.size < size || ifd_find (ifd, entry.tag))
      continue;
    if (leads_to_child (parent, entry.tag))
      entry.child = read_directory (file, entry_integer (&entry, 0), entry.tag);
    g_array_append_val (ifd->entries, entry);
  }
  ifd->link = span_part (table, count * entry_size, word);
  ifd->next = span_number (ifd->link, 0, word, is_big_endian);
  return ifd;
}

Ifd *
ifd_read (Span file, guint64 offset)
{
  int word = ifd_file_is_big (file) ? 8 : 4;

  if (offset == 0)
    offset = span_number (file, word, word, span_starts_with (file, SPAN ("MM")));
  return read_directory (file, offset, 0);
}

void
ifd_free (Ifd *ifd)
{
  for (guint i = 0; i < ifd->entries->len; i++)
    g_clear_pointer (&ifd_entry (ifd, i)->child, ifd_free);
  g_array_unref (ifd->entries);
  g_free (ifd);
}

IfdEntry *
ifd_find (const Ifd *ifd, int tag)
{
  for (guint i = 0; ifd && i < ifd->entries->len; i++) {
    if (ifd_entry (ifd, i)->tag == tag)
      return ifd_entry (ifd, i);
  }
  return NULL;
}

Ifd *
ifd_child (const Ifd *ifd, int tag)
{
  const IfdEntry *entry = ifd_find (ifd, tag);

  return entry ? entry->child : NULL;
}

double
ifd_number (const Ifd *ifd, int tag)
{
  const IfdEntry *entry = ifd_find (ifd, tag);

  if (!entry)
    return 0;

  guint64 divisor = entry->type == IFD_RATIONAL ? entry_integer (entry, 1) : 1;

  return divisor > 0 ? (double) MIN (entry_integer (entry, 0), G_MAXINT64) / divisor : 0;
}

void
ifd_remove (Ifd *ifd, int tag)
{
  IfdEntry *entry = ifd_find (ifd, tag);

  if (entry) {
    g_clear_pointer (&entry->child, ifd_free);
    g_array_remove_index (ifd->entries, entry - ifd_entry (ifd, 0));
  }
}

void
ifd_add (Ifd *ifd, IfdEntry entry)
{
  if (entry.value.size > 0 && !ifd_find (ifd, entry.tag))
    g_array_append_val (ifd->entries, entry);
  else if (entry.child)
    ifd_free (entry.child);
}

void
ifd_overwrite (const Ifd *ifd, int tag, guint32 number)
{
  const IfdEntry *entry = ifd_find (ifd, tag);

  if (entry) {
    store_number (
        (guint8 *) entry->value.data, number, number_size (entry->type), entry->is_big_endian);
  }
}

static int
compare_tags (gconstpointer a, gconstpointer b)
{
  return ((const IfdEntry *) a)->tag - ((const IfdEntry *) b)->tag;
}

static void
append_value (GByteArray *to, const IfdEntry *entry)
{
  int size = number_size (entry->type);

  for (gsize at = 0; at < entry->value.size; at += size)
    append_number (to, span_number (entry->value, at, size, entry->is_big_endian), size, FALSE);
}

/* Returns its offset. */
static guint64
write_directory (const Ifd *ifd, GByteArray *file, int word, gsize limit)
{
  g_autoptr (GByteArray) table = g_byte_array_new ();
  guint count = 0;

  g_array_sort (ifd->entries, compare_tags);
  for (guint i = 0; i < ifd->entries->len; i++) {
    const IfdEntry *entry = ifd_entry (ifd, i);

    if (file->len + entry->value.size > limit)
      continue;
    count++;
    append_number (table, entry->tag, 2, FALSE);
    if (entry->child) {
      append_number (table, word == 8 ? IFD_OFFSET8 : IFD_LONG, 2, FALSE);
      append_number (table, 1, word, FALSE);
      append_number (table, write_directory (entry->child, file, word, limit), word, FALSE);
      continue;
    }
    append_number (table, entry->type, 2, FALSE);
    append_number (table, entry->value.size / value_size (entry->type), word, FALSE);
    if (entry->value.size <= (gsize) word) {
      append_value (table, entry);
      append_number (table, 0, word - entry->value.size, FALSE);
    } else {
      pad_to_even (file);
      append_number (table, file->len, word, FALSE);
      append_value (file, entry);
    }
  }
  pad_to_even (file);

  guint64 offset = file->len;

  append_number (file, count, word == 8 ? 8 : 2, FALSE);
  append_span (file, span_of_array (table));
  append_number (file, 0, word, FALSE);
  return offset;
}

void
ifd_write (const Ifd *ifd, GByteArray *file)
{
  int word = ifd_file_is_big (span_of_array (file)) ? 8 : 4;
  guint64 offset = write_directory (ifd, file, word, (gsize) file->len + MOST_VALUE_BYTES);

  store_number (file->data + word, offset, word, FALSE);
}
