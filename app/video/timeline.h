/* Closes up the times of an MPEG stream, whose clock may leap where pieces were joined. */
#pragma once

#include "video/libav.h"

typedef struct Timeline Timeline;

Timeline *timeline_new (void);
void timeline_free (Timeline *timeline);

/* Returns whether the packet's track has leapt. */
gboolean timeline_place (Timeline *timeline, AVPacket *packet, const AVStream *stream);
