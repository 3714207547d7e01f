/* Mends the times of packets whose clock may start again: a camera's, or an MPEG stream's that
 * was joined from pieces. */
#pragma once

#define timeline_free old_timeline_free
#define timeline_new old_timeline_new
#define timeline_place old_timeline_place

#include "media/libav.h"

typedef struct Timeline Timeline;

/* A live one counts the microseconds since the program's first packet. */
Timeline *timeline_new (gboolean is_live);
void timeline_free (Timeline *timeline);

void timeline_place (
    Timeline *timeline, AVPacket *packet, AVRational time_base, gboolean is_sparse);

/* A live timeline's present. */
gint64 timeline_now (void);
