/* A photo's pixels as an image of libvips: 8 or 16 bits, interleaved, with any alpha last. */
#pragma once

#include "photos/codec.h"

#define CANNOT_DECODE "Cannot decode it, perhaps for damage"
#define CANNOT_CONVERT "Cannot convert its pixels"
#define CANNOT_ENCODE "Cannot encode it"

/* Under names of their own, since only some versions of libvips define these. */
typedef VipsImage Image;
typedef VipsArea Area;

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Image, g_object_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Area, vips_area_unref)

/* Starts libvips, which takes as long as a small JPEG does, and so waits until it is needed. */
void image_library_start (void);

/* For the result of a call of libvips. */
gboolean image_check (int result, const char *what, GError **error);

gboolean image_check_conversion (gboolean has_worked, GError **error);

/* Takes @next, and returns whether there is one. */
gboolean image_replace (VipsImage **image, VipsImage *next);

/* Replaces *image with the result of an operation on it. The caller has a variable `next`. */
#define APPLY(image, operation, ...) \
  (operation (*(image), &next, __VA_ARGS__) == 0 && image_replace (image, next))

int image_full_scale (const VipsImage *image);

/* Multiplies, and rounds to samples that go up to @most. */
gboolean image_rescale (VipsImage **image, double factor, int most);

/* Brings all its pixels into memory. */
gboolean image_decode (VipsImage **image, GError **error);

/* In memory, for the caller to fill. */
VipsImage *image_new (int width, int height, int bands, gboolean is_deep, GError **error);

/* Opens the photo's file with a loader such as "pngload_source", and describes its pixels. */
gboolean image_load (Photo *photo, const char *loader, GError **error);

/* For the result of a saver, whose buffer it takes. */
GBytes *image_saved (int result, void *const *buffer, const size_t *size, GError **error);

/* Gives the photo an image to fill, of the size, channels and depth that it states. */
guint8 *image_allocate (Photo *photo, GError **error);

/* Copies rows, in the photo's own depth rather than stretched. */
gboolean image_copy_rows (
    const Photo *photo, int first, int count, guint8 *to, gssize stride, GError **error);

/* Stretches samples that go up to @most. */
gboolean image_stretch (Photo *photo, int most, GError **error);

/* For 8-bit RGBA. */
gboolean image_drop_unused_alpha (Photo *photo, GError **error);

/* Converts to sRGB, if a file of that kind could not say what the photo's colors are. */
gboolean image_fit_colors (Photo *photo, const PhotoKind *kind, GError **error);

/* Gives up the alpha, color and depth that a file of that kind cannot hold. */
gboolean image_fit_channels (Photo *photo, const PhotoKind *kind, GError **error);

/* Decodes the image into a picture that the library takes, and that may be changed. It lies in
 * the returned image, which the caller frees. */
VipsImage *image_to_picture (Photo *photo, CfPicture *picture, GError **error);

/* For an image of 8-bit RGB or RGBA. The caller frees the plane with g_free(). */
gboolean image_to_upright_rgba (Photo *photo, int orientation, CfPicture *rgba, GError **error);

/* The way back, for a picture that outlives the photo's use of it. */
gboolean image_from_picture (
    Photo *photo, const CfPicture *picture, gboolean has_moved, GError **error);
