/* The metadata of a JPEG: its application segments, and whatever follows the picture. */
#pragma once

#include "photos/metadata.h"

/* Fails if the file is a sequence of pictures. */
gboolean jpeg_segments_read (Span file, Metadata *metadata, GError **error);

/* Returns all the segments but JFIF's and Adobe's, which libjpeg writes. */
GByteArray *jpeg_segments_write (const Metadata *metadata);
