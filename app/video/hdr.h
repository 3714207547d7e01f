/* HDR10's static metadata, which a source may have in its container or in its frames. */
#pragma once

#include <libavutil/mastering_display_metadata.h>

#include "video/libav.h"

typedef struct {
  const AVMasteringDisplayMetadata *display;
  const AVContentLightMetadata *light;
} Hdr;

/* It points into the two arguments. The stream may be NULL. */
Hdr hdr_find (const AVStream *stream, const AVFrame *frame);

/* As "NAME=VALUE:" for x264 or x265, under the names that each has for them. */
char *hdr_to_parameters (const Hdr *hdr, const char *display_name, const char *light_name);

void hdr_set_on_stream (const Hdr *hdr, AVStream *stream);
