/* The denoiser over a stream of frames, for the filters that use it. */
#pragma once

#include "filter/work.h"
#include "image/denoise/denoise.h"

G_BEGIN_DECLS

/* Begins as zeros. Set it so again after a frame that it has not seen. */
typedef struct {
  guint64 frames;
  int width, height; /* of the last dst */
  bool is_temporal;
} CfDenoiseStream;

/* Readies @job for cf_denoise_operation, and fills in its `state` and `frame`. The history is in
 * the scratch memory @slot. */
gboolean cf_denoise_stream_prepare (
    CfDenoiseStream *stream, CfWork *work, guint slot, CfDenoiseJob *job);

G_END_DECLS
