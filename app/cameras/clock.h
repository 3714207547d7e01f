/* A camera's time is its frames' arrival, smoothed by their stamps while those are sane.
 *
 * No frame is put after its arrival. One that is very late may be the first of a backlog, or the
 * camera's clock may have stood. So it is held until the frames behind it have shown which. */
#pragma once

#include "cameras/tracks.h"

typedef struct CameraClock CameraClock;

/* No time will be before @earliest. With @has_one_clock, stamps say how audio and video align. */
CameraClock *camera_clock_new (gint64 earliest, gboolean has_one_clock);
void camera_clock_free (CameraClock *clock);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CameraClock, camera_clock_free)

/* Takes over a packet whose pts is the camera's stamp in microseconds, or AV_NOPTS_VALUE. NULL
 * releases all that is held. */
void camera_clock_push (CameraClock *clock, AVPacket *packet, gint64 arrival);

/* The next packet with its true time, or NULL. Video has the usual period as its duration. */
AVPacket *camera_clock_pop (CameraClock *clock);
