/* All that a photo holds beside its pixels. It is carried over byte for byte, but for the parts
 * that describe the old pixels. */
#pragma once

#include "photos/ifd.h"

/* A segment, chunk or attachment, which only a file of the same kind can hold. */
typedef struct {
  char *name;   /* for the note, if the result lacks it */
  guint32 type; /* the container's code for it */
  GBytes *data; /* NULL if it would be wrong with other pixels */
} Block;

typedef struct {
  GBytes *exif;      /* from its byte order mark on */
  GBytes *xmp, *icc; /* each of these is NULL if there is none */
  GBytes *resources; /* Photoshop's, among which is IPTC */
  GArray *blocks;

  /* Pixels across and down, per unit. With a unit of 0 inches they only give a pixel's shape. */
  double density[2], unit_inches;
  int primaries, transfer; /* code points of ITU-T H.273, or 0 */
  double gamma;            /* as PNG states it, or 0 */
} Metadata;

#define INCHES_PER_CENTIMETER (1 / 2.54)
#define INCHES_PER_METER (100 * INCHES_PER_CENTIMETER)

void metadata_init (Metadata *metadata);
void metadata_clear (Metadata *metadata);

void metadata_add_block (Metadata *metadata, const char *name, guint32 type, Span data);
void metadata_add_unkept (Metadata *metadata, const char *name);

/* Sets one of the four parts. A second of its kind is not kept. */
void metadata_set_part (Metadata *metadata, GBytes **part, Span data);

/* Takes bare IPTC records too. */
void metadata_set_resources (Metadata *metadata, Span data);
Span metadata_iptc (const Metadata *metadata);

/* From 1 to 8, as EXIF counts. */
int metadata_exif_orientation (const Metadata *metadata);

/* Whether the colors differ from sRGB by their code points, with no profile that says how. */
gboolean metadata_needs_code_points (const Metadata *metadata);

/* The names of all that it holds, for a person to read. */
GPtrArray *metadata_list (const Metadata *metadata);

typedef struct {
  int width, height;
  gboolean is_upright; /* and so has lost the input's orientation */
  gboolean has_moved;  /* a pixel shows another place than in the input */
} PixelChange;

/* Corrects or removes what describes the input's pixels. */
void metadata_update (Metadata *metadata, const PixelChange *change);

/* Removes what would be wrong in a directory that is written anew. */
void metadata_prepare_to_move (Ifd *exif);

/* Makes these tags the EXIF. */
void metadata_set_exif_tags (Metadata *metadata, Ifd *tags);
