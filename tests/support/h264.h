/* Lossless H.264 for decoders to play, made without an encoder, which some GPUs lack. */
#pragma once

#include "support/picture.h"

/* Writes @picture, which is I420 of an even size, and then @frames - 1 frames that only refer to
 * the one before. So a filter that writes to a reference frame spoils those that follow.
 * Returns the name of a temporary file, which the caller removes. */
gchar *cf_test_write_h264 (const Picture *picture, guint frames);
