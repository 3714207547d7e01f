/* What the denoiser would change in a frame, for an operation that goes on to amplify it. A
 * correction is a frame of the source's format and size. Its samples count quarters of the
 * source's, from the middle of their range, so the result has two bits more than the source. */
#pragma once

#include "image/frame.h"

#define CF_DENOISE_CORRECTION_STEPS 4

/* What to add to Y, U and V, or to R, G and B, from the correction's @sample. */
CF_INLINE float
cf_denoise_correction (float sample, const CfFormat *format)
{
  const float step = 1.0f / CF_DENOISE_CORRECTION_STEPS;

  return sample * step - (float) (1 << (format->depth - 1)) * step;
}

/* The share of the correction for a pixel whose contrast is about to be multiplied by @gain.
 * Up to a gain of 2, that leaves about as much noise as the camera gave. */
CF_INLINE float
cf_denoise_amount (float gain)
{
  return cf_clamp (gain - 1.05f, 0, 1);
}
