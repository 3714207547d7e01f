/* Runs cudarotate on a picture, and holds the result against the reference. */
#pragma once

#include "reference/rotate.h"
#include "support/buffers.h"

#include <gst/check/gstharness.h>

/* In levels, for a slanted picture. */
#define ROTATE_TOLERANCE 2

void rotate_ask_for_size (GstHarness *harness, int width, int height);
Picture *rotate_noise (GstVideoFormat format, int width, int height);

/* A @width of 0 leaves the size to the element. */
Picture *rotate_run (const RotateSettings *settings, const Picture *input, CfTestLayout layout,
    int width, int height);
void rotate_check (const RotateSettings *settings, const Picture *input, CfTestLayout layout,
    int width, int height, double levels);
