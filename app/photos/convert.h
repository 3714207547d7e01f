/* From a photo whose header has been read to the bytes of its result. */
#pragma once

#include "effects/effects.h"
#include "photos/codec.h"

/* It changes the photo, which is then of no further use. */
GBytes *photo_convert (Photo *photo, const PhotoKind *kind, const EffectSettings *settings,
    int quality, GError **error);

/* Gives it an image, in colors that a file of that kind can describe. */
gboolean photo_read_image (Photo *photo, const PhotoKind *kind, GError **error);

/* From 1 to 8, as EXIF counts. */
int photo_orientation (const Photo *photo);
