/* Encodes a camera's results and its audio, once for all its outputs. */
#pragma once

#include "cameras/output.h"
#include "options.h"
#include "video/container.h"
#include "video/context.h"

typedef struct Broadcast Broadcast;

/* Takes over the outputs and their array, which ends in NULL. They get video that suits
 * @container. */
Broadcast *broadcast_new (VideoContext *context, const Options *options, Status *status,
    const Container *container, Output **outputs);
void broadcast_free (Broadcast *broadcast);

/* Each connection begins and ends. The camera's audio is NULL if it has none. */
void broadcast_begin (Broadcast *broadcast, const AVCodecParameters *audio);
void broadcast_end (Broadcast *broadcast);

/* Takes each of the camera's packets: audio to pass on, and video only to count its bytes. */
void broadcast_add_packet (Broadcast *broadcast, const AVPacket *packet);

/* FALSE while no output would take a frame. */
gboolean broadcast_is_wanted (Broadcast *broadcast);

/* A frame of another size starts a new stream. */
gboolean broadcast_add_frame (Broadcast *broadcast, const AVFrame *original, GError **error);

/* Of the encoder. NULL before the first frame. */
char *broadcast_describe (const Broadcast *broadcast);
