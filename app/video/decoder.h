/* Decodes video. NVDEC's frames stay on the GPU, and a software decoder's are in pinned memory. */
#pragma once

#include "video/context.h"

typedef struct Decoder Decoder;

/* Packets have that time base. Software gets so many threads, or for 0 one for each core; each
 * beyond the first holds a frame back. */
Decoder *decoder_new (VideoContext *context, const AVStream *stream, AVRational time_base,
    int threads, GError **error);
void decoder_free (Decoder *decoder);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Decoder, decoder_free)

/* Only queues the packet. NULL ends the stream. */
void decoder_send (Decoder *decoder, const AVPacket *packet);

/* NULL with no error if more packets are needed. Damaged data is no error, but is counted.
 * NVDEC has few frames: do not keep more than two. */
AVFrame *decoder_receive (Decoder *decoder, GError **error);

/* Forgets all packets. The next should be a keyframe. */
void decoder_flush (Decoder *decoder);

/* Packets that were refused, and frames with errors, since the first whole frame. */
gint64 decoder_count_damage (const Decoder *decoder);

/* For skip_frame. It may be another after decoder_receive(). */
AVCodecContext *decoder_context (const Decoder *decoder);

/* Its name, and why NVDEC was refused, if it was. That is known after the first frame. */
char *decoder_describe (const Decoder *decoder);
