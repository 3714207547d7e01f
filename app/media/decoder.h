/* Decodes video into system memory, with NVIDIA's decoder where it takes the stream. */
#pragma once

#define decoder_receive old_decoder_receive

#include "media/libav.h"

typedef enum {
  DECODE_PHOTO,
  DECODE_CLIP,
  DECODE_LIVE
} DecodeMode;

AVCodecContext *decoder_open (
    const AVStream *stream, AVRational time_base, DecodeMode mode, GError **error);

/* As avcodec_receive_frame(). */
int decoder_receive (AVCodecContext *decoder, AVFrame *frame);

gboolean decoder_is_on_gpu (const AVCodecContext *decoder);
