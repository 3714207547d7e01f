/* Buffers in the layouts that real producers make. */
#pragma once

#include "support/picture.h"

#include <gst/check/gstharness.h>

typedef enum {
  CF_TEST_LAYOUT_DEFAULT,
  CF_TEST_LAYOUT_READ_ONLY, /* the default layout, in memory that cannot be written */
  /* The rest have a GstVideoMeta. */
  CF_TEST_LAYOUT_PADDED,    /* longer rows, and a multiple of 16 of them, as from a decoder */
  CF_TEST_LAYOUT_TIGHT,     /* no byte between rows or planes */
  CF_TEST_LAYOUT_UNALIGNED, /* planes and strides are aligned to one sample and no more */
  CF_TEST_LAYOUT_SPLIT,     /* a GstMemory for each plane */
  CF_TEST_N_LAYOUTS,
} CfTestLayout;

/* Every byte that is no sample is poisoned. The timestamp is 0, and the duration one frame. */
GstBuffer *cf_test_buffer (const Picture *picture, CfTestLayout layout);
/* Moves the bytes into memory from the allocator that the harness's element offers, where a GPU
 * meets the layout as it is, and returns @buffer. */
GstBuffer *cf_test_move_to_offered_memory (GstHarness *harness, GstBuffer *buffer);
/* Gives @buffer the timestamp and duration of frame @number at 30 a second, and returns it. */
GstBuffer *cf_test_stamp (GstBuffer *buffer, guint number);

/* Fails if the poison has changed. A buffer whose memory is not from cf_test_buffer() has none. */
void cf_test_assert_padding_intact (const GstVideoInfo *info, GstBuffer *buffer);
/* Whatever their layouts. Quick enough for large frames. */
void cf_test_assert_same_samples (const GstVideoInfo *info, GstBuffer *actual, GstBuffer *expected);

/* An overlay composition of one blank rectangle. */
void cf_test_add_subtitle (GstBuffer *buffer, GstVideoRectangle place);

/* Sends @picture through @harness as the next frame, with new caps if it needs them, checks the
 * padding, and returns what comes out. The harness accepts GstVideoMeta. */
Picture *cf_test_filter (GstHarness *harness, const Picture *picture, CfTestLayout layout);
