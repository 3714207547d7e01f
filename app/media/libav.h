#pragma once

#include "video/libav.h"

/* A stage hands its results to one of these, which may change them but does not own them. */
typedef gboolean (*FrameFunc) (AVFrame *frame, gpointer user_data, GError **error);
typedef gboolean (*PacketFunc) (AVPacket *packet, gpointer user_data, GError **error);
