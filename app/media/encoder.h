/* Encodes video or a photo at the user's quality, with NVIDIA's encoder where it opens. */
#pragma once

#define encoder_context old_encoder_context
#define encoder_free old_encoder_free
#define encoder_new old_encoder_new

#include "media/source.h"

typedef struct {
  const Source *source;
  enum AVCodecID codec;
  enum AVPixelFormat stored_format; /* the source's */
  gboolean is_same_kind;            /* and so must keep the source's depth and alpha */
  gboolean is_live;                 /* holds no frame back, and has a keyframe every second */
  gboolean wants_global_header;
  gboolean counts_frames; /* the container has no times but the frames' numbers */
  PacketFunc deliver;     /* gets packets in the source's time base */
  gpointer user_data;
  int dpi; /* for a TIFF, or 0 */
} EncoderPlan;

typedef struct Encoder Encoder;

gboolean encoder_exists (enum AVCodecID codec);

/* All frames must have the format and size of the first, which is not pushed by this. */
Encoder *encoder_new (const EncoderPlan *plan, const AVFrame *first, GError **error);
void encoder_free (Encoder *encoder);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Encoder, encoder_free)

const AVCodecContext *encoder_context (const Encoder *encoder);

/* NULL delivers the rest. */
gboolean encoder_push (Encoder *encoder, AVFrame *frame, GError **error);
