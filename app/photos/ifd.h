/* Image file directories: the tables of tags in a TIFF, a BigTIFF or a block of EXIF. */
#pragma once

#include "photos/bytes.h"

enum {
  TAG_ORIENTATION = 274,
  TAG_EXIF_IFD = 34665,
  TAG_GPS_IFD = 34853,
  TAG_INTEROPERABILITY_IFD = 40965,
};

enum {
  IFD_BYTE = 1,
  IFD_SHORT = 3,
  IFD_LONG = 4,
  IFD_RATIONAL = 5,
  IFD_UNDEFINED = 7,
  IFD_OFFSET = 13,
  IFD_LONG8 = 16,
  IFD_OFFSET8 = 18,
};

typedef struct Ifd Ifd;

typedef struct {
  int tag, type;
  Span value;
  gboolean is_big_endian;
  Ifd *child; /* of the three tags above that lead to one */
} IfdEntry;

/* It points into the file that it was read from. */
struct Ifd {
  GArray *entries;
  Span link;    /* where the file has the offset of the next directory */
  guint64 next; /* that offset, or 0 */
};

gboolean ifd_file_is_big (Span file);

/* The directory at @offset, or the first for 0. Entries that lead out of the file are skipped. */
Ifd *ifd_read (Span file, guint64 offset);
void ifd_free (Ifd *ifd);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Ifd, ifd_free)

static inline IfdEntry *
ifd_entry (const Ifd *ifd, guint index)
{
  return &g_array_index (ifd->entries, IfdEntry, index);
}

/* These take a NULL directory for an empty one. A number is the tag's first, or 0. */
IfdEntry *ifd_find (const Ifd *ifd, int tag);
Ifd *ifd_child (const Ifd *ifd, int tag);
double ifd_number (const Ifd *ifd, int tag);
void ifd_remove (Ifd *ifd, int tag);

/* Adds the entry and takes its child, unless the directory has that tag. */
void ifd_add (Ifd *ifd, IfdEntry entry);

/* Changes an integer in the file itself, which must be writable. */
void ifd_overwrite (const Ifd *ifd, int tag, guint32 number);

/* Appends the directory to a little-endian file, and makes it the first and only one. */
void ifd_write (const Ifd *ifd, GByteArray *file);
