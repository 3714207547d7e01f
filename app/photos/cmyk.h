/* CMYK is dehazed as RGB. A pixel that this leaves alone keeps its inks, as a rich black must. */
#pragma once

#include "photos/image.h"

/* Returns 16-bit RGBA in memory, for the caller to free. The photo keeps its inks. */
VipsImage *cmyk_to_rgb (Photo *photo, GError **error);

/* Gives the photo, which has the size of @rgba, the inks for it. */
gboolean cmyk_from_rgb (Photo *photo, VipsImage *rgba, gboolean has_moved, GError **error);
