/* A photo in memory, and the kinds of file that it is read from and written to. */
#pragma once

#include <cudafilters/cudafilters.h>
#include <vips/vips.h>

#include "photos/metadata.h"

/* Code points of ITU-T H.273. */
#define BT601_MATRIX 6
#define SRGB_PRIMARIES 1
#define SRGB_TRANSFER 13

typedef struct PhotoKind PhotoKind;

typedef enum {
  COLORS_GRAY = 1 << 0,
  COLORS_RGB = 1 << 1,
  COLORS_CMYK = 1 << 2,
} Colors;

typedef struct {
  const PhotoKind *kind; /* that it was read from */
  Span file;
  Metadata metadata;

  int width, height;
  Colors colors;
  gboolean has_alpha;
  int depth; /* bits of a sample in the file. In memory they are stretched to 8 or 16 */

  /* How the pixels were stored, which a writer follows where it can. */
  gboolean is_lossy, is_interlaced;
  int chroma_step[2];
  gboolean ignores_exif_orientation, is_turned; /* HEIF has its own, which its decoder applies */

  /* The pixels are in one of these. Planes spare a JPEG the way to RGB and back. */
  VipsImage *image;
  CfPicture planes;
  gpointer planes_memory;
} Photo;

struct PhotoKind {
  const char *extensions; /* with commas between them */
  gboolean (*matches) (Span file);
  /* Fills in all but the pixels, or gives an image that decodes them when they are used. */
  gboolean (*read_header) (Photo *photo, GError **error);
  gboolean (*read_pixels) (Photo *photo, GError **error); /* NULL if nothing is left to do */
  /* The photo has been fitted to what follows. The quality is that of --quality. */
  GBytes *(*write) (const Photo *photo, int quality, GError **error);

  Colors colors;
  int most_depth;
  gboolean holds_alpha, holds_profile, holds_code_points;
  gboolean has_only_rgb_with_alpha;
  gboolean (*has_encoder) (void); /* NULL if it always has */
  gboolean is_memory_hungry, omits_tags;
};

extern const PhotoKind jpeg_kind, png_kind, tiff_kind, webp_kind, heic_kind, avif_kind, bmp_kind,
    ppm_kind, pgm_kind;

/* NULL if there is none. */
const PhotoKind *photo_kind_from_name (const char *path);
const PhotoKind *photo_kind_from_content (Span file, GError **error);

/* Reads the header. @file must outlive the photo. */
Photo *photo_open (Span file, GError **error);
Photo *photo_new (void);
void photo_free (Photo *photo);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Photo, photo_free)

/* Whether it has a profile, and one for its own channels. */
gboolean photo_profile_suits (const Photo *photo);

/* Gives @planes, which has a format and a size, memory of its own, for the caller to free. */
gpointer planes_allocate (CfPicture *planes, GError **error);

/* Instead of read_pixels(), if the header has given the planes a format. */
gboolean jpeg_read_planes (Photo *photo, GError **error);

static inline int
photo_color_channels (const Photo *photo)
{
  return photo->colors == COLORS_GRAY ? 1 : photo->colors == COLORS_RGB ? 3 : 4;
}

/* For WebP and for JPEG in a TIFF, to look as --quality does in a clip: 90 is 97, 50 is 75, and 1
 * is 31. */
static inline int
photo_codec_quality (int quality)
{
  int loss = 100 - quality;

  return 100 - loss * (75 + loss) / 250;
}
