/* Decodes one connection's packets into a feed, on a thread of its own, so that reading never waits
 * for it. If it falls behind a live camera it leaves frames out, and counts them. */
#pragma once

#include "cameras/feed.h"

typedef struct Relay Relay;

/* The audio may be NULL. A clip's frames are never left out: pushing waits instead. */
Relay *relay_new (Feed *feed, const AVStream *video, const AVStream *audio, gboolean is_live);

/* Takes over a packet that has its time. FALSE once the relay has failed, or is not wanted. */
gboolean relay_push (Relay *relay, AVPacket *packet);

/* Waits for the packets that are left, and frees the relay. */
gboolean relay_finish (Relay *relay, GError **error);
