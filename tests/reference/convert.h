/* Conversion between formats and colour spaces, in double precision. */
#pragma once

#include "support/picture.h"

/* @input as @info, which has its size. Clipped to what a sample can hold, but not rounded. */
Picture *convert_reference (const Picture *input, const GstVideoInfo *info);

/* Changes encoded RGB, 0 to 1, from one transfer function and set of primaries to another. */
void convert_reference_rgb (
    const GstVideoColorimetry *from, const GstVideoColorimetry *to, double rgb[3]);
