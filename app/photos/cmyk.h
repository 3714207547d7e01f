/* CMYK is dehazed as the light that its inks leave: red is (1 - cyan) (1 - black), and so on. What
 * the black alone leaves goes along as alpha, so that the result has the input's separation. */
#pragma once

#include "photos/codec.h"

/* Both are in memory, and of one size. @rgba has 16 bits. */
void cmyk_to_rgb (const VipsImage *inks, VipsImage *rgba);

/* With @has_inks, a pixel whose light is that of its old inks keeps them, as a rich black must. */
void cmyk_from_rgb (const CfPicture *rgba, VipsImage *inks, gboolean has_inks);
