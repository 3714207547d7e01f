/* The denoiser over a stream of frames, for the filters that use it. */
#pragma once

#include "filter/work.h"
#include "image/denoise/denoise.h"

G_BEGIN_DECLS

/* Begins as zeros. Set it so again after a frame that it has not seen. */
typedef struct {
  guint64 frames;
  int width, height; /* of the last dst */
  bool is_photo;     /* cf_denoise_stream_correct() is to keep no history */
} CfDenoiseStream;

/* Runs @job, whose `state` and `frame` it fills in. The history is in the scratch memory @slot. */
gboolean cf_denoise_stream_run (
    CfDenoiseStream *stream, CfWork *work, guint slot, CfDenoiseJob *job);

/* Gives the @correction (image/denoise/correction.h) of @src, with the noise estimated. It uses the
 * scratch memory @slot and the one after it. @is_unused is the job's. */
gboolean cf_denoise_stream_correct (CfDenoiseStream *stream, CfWork *work, guint slot,
    const CfFrame *src, double strength, const bool *is_unused, CfFrame *correction);

G_END_DECLS
