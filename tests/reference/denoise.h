/* The denoiser for a given level of noise, on whole pictures of doubles. */
#pragma once

#include "support/picture.h"

typedef struct DenoiseReference DenoiseReference;

DenoiseReference *denoise_reference_new (double noise, double strength, gboolean temporal);
void denoise_reference_free (DenoiseReference *reference);

/* For the next frame of a progressive stream. The result is clipped, but not rounded. */
Picture *denoise_reference_filter (DenoiseReference *reference, const Picture *input);

/* A copy with Gaussian noise of @deviation levels of 8 bits, rounded and clipped. Alpha has none.
 */
Picture *picture_add_noise (const Picture *clean, double deviation, GRand *rand);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (DenoiseReference, denoise_reference_free)
