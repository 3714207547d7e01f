/* Serves each camera's H.264 over RTSP. */
#pragma once

#include "media/libav.h"

extern const gboolean server_is_built;

typedef struct Channel Channel;

/* Listens where --serve and --listen say, from GLib's default main context. */
gboolean server_start (GError **error);

/* Prints its URL. It lasts as long as the program. */
Channel *server_add_channel (const char *name);

/* Never waits: a slow client loses frames. */
void channel_send (Channel *channel, const AVCodecContext *encoder, const AVPacket *packet);
