/* The filter that takes noise out of any video. */
#pragma once

#include "filter/class.h"
#include "filter/denoise-stream.h"

G_BEGIN_DECLS

typedef struct {
  CfDenoiseStream stream;
  double noise_level, chroma_noise_level; /* of the last report */
} CfDenoiser;

extern const CfFilterClass cf_denoiser_class;

G_END_DECLS
