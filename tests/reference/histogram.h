/* Histograms and equalization as plain loops, and a reader for the element's messages. */
#pragma once

#include "support/picture.h"

typedef struct {
  const gchar *channels; /* "luma", "rgb" or "yuv" */
  int bins;
  int x, y, width, height; /* as the roi properties */
} HistogramRequest;

/* The fields that the element's message must have for @picture. */
GstStructure *histogram_reference (const Picture *picture, const HistogramRequest *request);

/* The first field of @expected that @actual lacks or differs in, as text; NULL if there is none. */
gchar *histogram_difference (const GstStructure *actual, const GstStructure *expected);

Picture *histogram_reference_global (const Picture *picture);
Picture *histogram_reference_clahe (const Picture *picture, double clip_limit, int tiles);

/* Soft shapes with grain, in a narrow band of tones. */
Picture *histogram_dull_picture (const GstVideoInfo *info, guint32 seed);
/* Every sample of every component is @value. */
Picture *histogram_flat_picture (const GstVideoInfo *info, double value);
