/* A camera's audio: copied where Matroska holds it as it is, and converted to AAC where not, or
 * where an output needs that. */
#pragma once

#include "cameras/tracks.h"

typedef struct Audio Audio;

/* Fails if it can be neither copied nor converted. */
Audio *audio_new (const AVCodecParameters *source, gboolean needs_aac, GError **error);
void audio_free (Audio *audio);

void audio_describe (const Audio *audio, Tracks *tracks);

/* Damaged packets are passed over. */
void audio_send (Audio *audio, const AVPacket *packet);

/* The video has reached this time. Audio that is overdue by then becomes silence in the AAC,
 * since players and servers wait for every track. */
void audio_keep_up (Audio *audio, gint64 time);

/* NULL if there is none. */
AVPacket *audio_receive (Audio *audio);
