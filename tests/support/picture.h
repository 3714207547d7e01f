/* Frames as planes of doubles, for references. Shares no code with the engine. */
#pragma once

#include <gst/video/video.h>

#define CF_TEST_N_FORMATS 32
extern const GstVideoFormat cf_test_formats[CF_TEST_N_FORMATS];

/* At 30 frames a second, with GStreamer's default colorimetry for the size. */
GstVideoInfo cf_test_info (GstVideoFormat format, int width, int height);
/* Any size up to @max_size each way, any matrix, range and chroma siting that suits the format.
 * GST_VIDEO_FORMAT_UNKNOWN picks any format. */
GstVideoInfo cf_test_random_info (GRand *rand, GstVideoFormat format, int max_size);
/* With the layout that such caps imply: in 4:2:0, each field has its own rows of chroma. */
GstVideoInfo cf_test_interlaced (GstVideoInfo info, GstVideoInterlaceMode mode);

/* Components are Y; or Y, U, V; or R, G, B and, where a pixel has four samples, alpha or
 * padding. They hold sample values, such as 0 to 1023, and each has its own size. */
typedef struct {
  GstVideoInfo info;
  int n_components;
  int width[4], height[4];
  double *samples[4];
} Picture;

#define PICTURE_AT(picture, component, x, y) \
  ((picture)->samples[component][(gsize) (y) * (picture)->width[component] + (x)])

/* Gamma-encoded, from 0 to 1. */
typedef void (*PictureRgbFunc) (int x, int y, double rgb[3], gpointer data);

/* All zeros. */
Picture *picture_new (const GstVideoInfo *info);
/* Every value that a sample can hold, in alpha and padding too. */
Picture *picture_new_noise (const GstVideoInfo *info, guint32 seed);
/* Opaque and rounded. Chroma is the mean over its pixels. */
Picture *picture_new_from_rgb (const GstVideoInfo *info, PictureRgbFunc func, gpointer data);
/* Honours GstVideoMeta. */
Picture *picture_new_from_buffer (const GstVideoInfo *info, GstBuffer *buffer);
Picture *picture_copy (const Picture *picture);
void picture_free (Picture *picture);

/* Rounds, and clips to what a sample can hold. Touches no other byte. */
void picture_write (const Picture *picture, GstBuffer *buffer);
/* With the nearest chroma sample. Not clipped. */
void picture_get_rgb (const Picture *picture, int x, int y, double rgb[3]);

/* By the matrix and range of @info, without clipping. Gray uses only the first sample. */
void picture_samples_to_rgb (const GstVideoInfo *info, const double samples[3], double rgb[3]);
void picture_rgb_to_samples (const GstVideoInfo *info, const double rgb[3], double samples[3]);
/* BT.709's, if @info has no matrix. */
void picture_luma_weights (const GstVideoInfo *info, double *kr, double *kb);
/* Such as 16 and 235. */
void picture_nominal_range (const GstVideoInfo *info, int component, double *low, double *high);

/* The largest difference in any component, in 8-bit levels. */
double picture_difference (const Picture *a, const Picture *b);

/* On failure, names the worst sample, the caps and the caller's line. */
#define picture_assert_close(actual, expected, levels) \
  picture_assert_close_at (actual, expected, levels, __FILE__, __LINE__)
void picture_assert_close_at (
    const Picture *actual, const Picture *expected, double levels, const char *file, int line);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Picture, picture_free)
