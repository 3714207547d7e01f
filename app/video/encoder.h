/* Encodes video, with NVENC where it opens. Frames that are on the GPU reach it there. */
#pragma once

#include "video/context.h"
#include "video/converter.h"

typedef struct {
  enum AVCodecID codec;
  AVRational time_base; /* of frames and packets */
  AVRational frame_rate;
  int quality; /* from 1 to 100 */
  gboolean wants_global_header;
  int width;   /* to scale to, or 0 */
  int threads; /* of a software encoder, or 0 for one a core */

  /* Holds no frame back, gives 8-bit 4:2:0, and has keyframes where pict_type asks for them. */
  gboolean is_live;
  gint64 max_bit_rate; /* if live: over two seconds at frame_rate, or 0 */

  /* For a clip. */
  const AVStream *source;
  FrameFormat stored;        /* the source's, which frames may have left to be filtered */
  gboolean must_keep_pixels; /* their depth and alpha */
  gboolean container_has_color, container_has_range;
} EncoderSettings;

typedef struct Encoder Encoder;

/* All frames must have the size of the first, which is not sent by this. HDR is tone-mapped if the
 * result could not hold it. */
Encoder *encoder_new (
    VideoContext *context, const EncoderSettings *settings, const AVFrame *first, GError **error);
void encoder_free (Encoder *encoder);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Encoder, encoder_free)

/* Times must rise. NULL ends the stream. */
gboolean encoder_send (Encoder *encoder, const AVFrame *frame, GError **error);

/* NULL if more frames are needed. */
AVPacket *encoder_receive (Encoder *encoder);

void encoder_set_max_bit_rate (Encoder *encoder, gint64 bits_a_second);

/* Describes the stream. Its time_base is the codec's own, and not that of the packets. */
const AVCodecContext *encoder_context (const Encoder *encoder);

/* The format of the pixels that are encoded, on the GPU too. */
enum AVPixelFormat encoder_pixel_format (const Encoder *encoder);

/* As avcodec_parameters_from_context(), but never with the format AV_PIX_FMT_CUDA. */
int encoder_get_parameters (const Encoder *encoder, AVCodecParameters *parameters);

/* Its name, and why NVENC was refused, if it was. */
char *encoder_describe (const Encoder *encoder);
