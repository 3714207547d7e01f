/* Chooses one of FFmpeg's encoders, its pixel format and its settings. */
#pragma once

#include "video/encoder.h"

typedef struct {
  AVCodecContext *codec;
  FrameFormat format; /* that frames must be brought to */
  gboolean tone_maps;
  char *refusal; /* why NVENC is not used */
} EncoderSetup;

gboolean encoder_setup_init (EncoderSetup *setup, VideoContext *context,
    const EncoderSettings *settings, const AVFrame *first, GError **error);
void encoder_setup_clear (EncoderSetup *setup);

void encoder_setup_limit_rate (AVCodecContext *codec, gint64 bits_a_second);
