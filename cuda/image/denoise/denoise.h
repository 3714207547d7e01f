/* The temporal denoiser, which cudadenoise and cudadehaze share. filter.h gives the method. */
#pragma once

#include "image/denoise/correction.h"
#include "image/denoise/noise.h"
#include "runtime/operation.h"

G_BEGIN_DECLS

typedef struct {
  /* They have one format and size, and do not overlap. A dst of width 0 only measures. */
  CfFrame src, dst;
  /* To dst, as correction.h defines it, in place of the result. On a GPU the job then starts beside
   * the kernel before it, which must not write src. */
  bool writes_correction;
  /* Unless NULL, a flag in device memory that says that nothing will read dst. Only the CPU spares
   * itself the work, since on a GPU the flag is not ready in time. */
  const bool *is_unused;
  float strength; /* above 0 */
  float noise;    /* in levels of 8 bits; 0 estimates it */
  bool temporal;  /* without it, the state has no history but the tiles */

  /* Device memory of cf_denoise_state_size() bytes, and the count of the frames that it has seen.
   * 0 starts afresh. */
  void *state;
  guint64 frame;
  CfNoiseReport *report; /* may be NULL */
} CfDenoiseJob;

gsize cf_denoise_state_size (const CfDenoiseJob *job);

/* The first comes before frame 0, with that frame's job. */
extern const CfOperation cf_denoise_clear_operation, cf_denoise_operation;

G_END_DECLS
