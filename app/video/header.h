/* What a clip's container says that FFmpeg's demuxers do not tell, or not in every version. */
#pragma once

#include "video/libav.h"

typedef struct {
  int left, right, top, bottom;
} Crop;

typedef struct {
  Crop crop;
  AVRational pixel_aspect; /* if there is a crop, and otherwise 0 */
  int plays;               /* of an animation; 0 is for ever */
  gboolean is_damaged;     /* data that it promises is missing */
  gboolean ends_abruptly;  /* as a recording of a broadcast may */

  /* MP4's boxes of user data, such as a camera's name or XMP: those in "moov", and beside it. */
  GByteArray *movie_boxes, *file_boxes;
  gboolean has_credentials; /* C2PA, which sign the old pixels */
  gboolean has_other_data;  /* such as a maker's trailer */
} Header;

/* Finds nothing in a stream that cannot seek. The demuxer's position is kept. */
void header_read (Header *header, const AVFormatContext *container, const AVStream *video);
void header_clear (Header *header);

/* Puts the boxes in an MP4 that FFmpeg has written, in place of its own user data. */
gboolean header_write_boxes (const Header *header, const char *path, int fd, GError **error);

/* What they hold that FFmpeg does not read as tags, such as "XMP"; or NULL. */
const char *header_describe_boxes (const Header *header);
