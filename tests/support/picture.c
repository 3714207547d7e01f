#include "support/picture.h"

#include <gst/check/gstcheck.h>
#include <math.h>

const GstVideoFormat cf_test_formats[CF_TEST_N_FORMATS] = { GST_VIDEO_FORMAT_NV12,
  GST_VIDEO_FORMAT_NV21, GST_VIDEO_FORMAT_I420, GST_VIDEO_FORMAT_YV12, GST_VIDEO_FORMAT_Y42B,
  GST_VIDEO_FORMAT_Y444, GST_VIDEO_FORMAT_YUY2, GST_VIDEO_FORMAT_UYVY, GST_VIDEO_FORMAT_P010_10LE,
  GST_VIDEO_FORMAT_I420_10LE, GST_VIDEO_FORMAT_RGBA, GST_VIDEO_FORMAT_BGRA, GST_VIDEO_FORMAT_ARGB,
  GST_VIDEO_FORMAT_ABGR, GST_VIDEO_FORMAT_RGBx, GST_VIDEO_FORMAT_BGRx, GST_VIDEO_FORMAT_xRGB,
  GST_VIDEO_FORMAT_xBGR, GST_VIDEO_FORMAT_RGB, GST_VIDEO_FORMAT_BGR, GST_VIDEO_FORMAT_GRAY8,
  GST_VIDEO_FORMAT_GRAY16_LE, GST_VIDEO_FORMAT_RGBP, GST_VIDEO_FORMAT_BGRP, GST_VIDEO_FORMAT_GBR,
  GST_VIDEO_FORMAT_I422_10LE, GST_VIDEO_FORMAT_Y444_10LE, GST_VIDEO_FORMAT_NV16,
  GST_VIDEO_FORMAT_YVYU, GST_VIDEO_FORMAT_GRAY16_BE, GST_VIDEO_FORMAT_RGBA64_LE,
  GST_VIDEO_FORMAT_ARGB64 };

#define PICK(rand, choices) (choices)[g_rand_int_range (rand, 0, G_N_ELEMENTS (choices))]

GstVideoInfo
cf_test_info (GstVideoFormat format, int width, int height)
{
  GstVideoInfo info;

  if (!gst_video_info_set_format (&info, format, width, height))
    g_error ("no frame has the size %dx%d", width, height);
  info.fps_n = 30;
  /* From 1.26, only caps give the default. */
  if (GST_VIDEO_INFO_IS_YUV (&info))
    info.chroma_site = height > 576 ? GST_VIDEO_CHROMA_SITE_MPEG2 : GST_VIDEO_CHROMA_SITE_JPEG;
  return info;
}

GstVideoInfo
cf_test_random_info (GRand *rand, GstVideoFormat format, int max_size)
{
  static const gchar *const colorimetries[] = { "bt601", "bt709", "bt2020" };
  static const GstVideoChromaSite sites[] = { GST_VIDEO_CHROMA_SITE_JPEG,
    GST_VIDEO_CHROMA_SITE_MPEG2, GST_VIDEO_CHROMA_SITE_COSITED };
  static const GstVideoColorRange ranges[] = { GST_VIDEO_COLOR_RANGE_0_255,
    GST_VIDEO_COLOR_RANGE_16_235 };
  int width = g_rand_int_range (rand, 1, max_size + 1);
  int height = g_rand_int_range (rand, 1, max_size + 1);
  GstVideoInfo info = cf_test_info (format ? format : PICK (rand, cf_test_formats), width, height);

  if (GST_VIDEO_INFO_IS_YUV (&info)) {
    gst_video_colorimetry_from_string (&info.colorimetry, PICK (rand, colorimetries));
    info.chroma_site = PICK (rand, sites);
  }
  info.colorimetry.range = PICK (rand, ranges);
  return info;
}

GstVideoInfo
cf_test_interlaced (GstVideoInfo info, GstVideoInterlaceMode mode)
{
  info.interlace_mode = mode;

  g_autoptr (GstCaps) caps = gst_video_info_to_caps (&info);
  fail_unless (gst_video_info_from_caps (&info, caps));
  return info;
}

static int
max_value (const GstVideoInfo *info)
{
  return (1 << GST_VIDEO_INFO_COMP_DEPTH (info, 0)) - 1;
}

static gsize
count_samples (const Picture *picture, int component)
{
  return (gsize) picture->width[component] * picture->height[component];
}

Picture *
picture_new (const GstVideoInfo *info)
{
  Picture *picture = g_new0 (Picture, 1);
  gboolean is_32_bit = GST_VIDEO_INFO_IS_RGB (info) && GST_VIDEO_INFO_COMP_PSTRIDE (info, 0) == 4;

  picture->info = *info;
  picture->n_components = is_32_bit ? 4 : (int) GST_VIDEO_INFO_N_COMPONENTS (info);
  for (int c = 0; c < picture->n_components; c++) {
    picture->width[c] = GST_VIDEO_INFO_COMP_WIDTH (info, c);
    picture->height[c] = GST_VIDEO_INFO_COMP_HEIGHT (info, c);
    picture->samples[c] = g_new0 (double, count_samples (picture, c));
  }
  return picture;
}

Picture *
picture_new_noise (const GstVideoInfo *info, guint32 seed)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (seed);
  Picture *picture = picture_new (info);

  for (int c = 0; c < picture->n_components; c++) {
    for (gsize i = 0; i < count_samples (picture, c); i++)
      picture->samples[c][i] = g_rand_int (rand) & max_value (info);
  }
  return picture;
}

Picture *
picture_new_from_rgb (const GstVideoInfo *info, PictureRgbFunc func, gpointer data)
{
  Picture *picture = picture_new (info);

  for (int y = 0; y < info->height; y++) {
    for (int x = 0; x < info->width; x++) {
      double rgb[3], samples[4] = { [3] = max_value (info) };

      func (x, y, rgb, data);
      picture_rgb_to_samples (info, rgb, samples);
      for (int c = 0; c < picture->n_components; c++) {
        int x_shift = (int) info->finfo->w_sub[c], y_shift = (int) info->finfo->h_sub[c];
        int columns = MIN (1 << x_shift, info->width - (x >> x_shift << x_shift));
        int rows = MIN (1 << y_shift, info->height - (y >> y_shift << y_shift));

        PICTURE_AT (picture, c, x >> x_shift, y >> y_shift) += samples[c] / (columns * rows);
      }
    }
  }
  for (int c = 0; c < picture->n_components; c++) {
    for (gsize i = 0; i < count_samples (picture, c); i++)
      picture->samples[c][i] = CLAMP (round (picture->samples[c][i]), 0, max_value (info));
  }
  return picture;
}

/* Where the samples of a component lie. */
typedef struct {
  guint8 *data;
  gssize stride, step;
} Grid;

static Grid
find_grid (const GstVideoFrame *frame, int component)
{
  const GstVideoFormatInfo *format = frame->info.finfo;

  if (component < (int) format->n_components) {
    /* GStreamer 1.22 gives 1 as the offset of P010's V. */
    guint offset = GST_ROUND_UP_N (format->poffset[component], format->depth[0] > 8 ? 2u : 1u);

    return (Grid){ (guint8 *) frame->data[format->plane[component]] + offset,
      GST_VIDEO_FRAME_COMP_STRIDE (frame, component), format->pixel_stride[component] };
  }

  guint unused_byte = 0 + 1 + 2 + 3 - format->poffset[0] - format->poffset[1] - format->poffset[2];
  return (Grid){ (guint8 *) frame->data[0] + unused_byte, frame->info.stride[0], 4 };
}

/* Which of a sample's bytes is the least significant. */
static int
find_low_byte (const GstVideoInfo *info)
{
  return GST_VIDEO_INFO_FORMAT (info) == GST_VIDEO_FORMAT_GRAY16_BE;
}

static GstVideoFrame
map_frame (const GstVideoInfo *info, GstBuffer *buffer, GstMapFlags flags)
{
  GstVideoFrame frame = { 0 }; /* unmapping reads flags that a meta's own map leaves unset */

  if (!gst_video_frame_map (&frame, info, buffer, flags))
    ck_abort_msg ("cannot map a frame");
  return frame;
}

Picture *
picture_new_from_buffer (const GstVideoInfo *info, GstBuffer *buffer)
{
  GstVideoFrame frame = map_frame (info, buffer, GST_MAP_READ);
  Picture *picture = picture_new (info);
  guint max = max_value (info), shift = info->finfo->shift[0];
  int low = find_low_byte (info);

  for (int c = 0; c < picture->n_components; c++) {
    Grid grid = find_grid (&frame, c);

    for (int y = 0; y < picture->height[c]; y++) {
      for (int x = 0; x < picture->width[c]; x++) {
        const guint8 *at = grid.data + y * grid.stride + x * grid.step;

        PICTURE_AT (picture, c, x, y) =
            max > 255 ? ((guint) (at[low] | at[1 - low] << 8) >> shift) & max : *at;
      }
    }
  }
  gst_video_frame_unmap (&frame);
  return picture;
}

void
picture_write (const Picture *picture, GstBuffer *buffer)
{
  GstVideoFrame frame = map_frame (&picture->info, buffer, GST_MAP_WRITE);
  guint max = max_value (&picture->info), shift = picture->info.finfo->shift[0];
  int low = find_low_byte (&picture->info);

  for (int c = 0; c < picture->n_components; c++) {
    Grid grid = find_grid (&frame, c);

    for (int y = 0; y < picture->height[c]; y++) {
      for (int x = 0; x < picture->width[c]; x++) {
        guint8 *at = grid.data + y * grid.stride + x * grid.step;
        guint value = (guint) (2 * CLAMP (PICTURE_AT (picture, c, x, y), 0, max) + 1) / 2;

        /* Byte by byte, since a sample need not be aligned. */
        at[low] = (guint8) (value << shift);
        if (max > 255)
          at[1 - low] = (guint8) (value << shift >> 8);
      }
    }
  }
  gst_video_frame_unmap (&frame);
}

Picture *
picture_copy (const Picture *picture)
{
  Picture *copy = g_memdup2 (picture, sizeof *picture);

  for (int c = 0; c < picture->n_components; c++)
    copy->samples[c] =
        g_memdup2 (picture->samples[c], count_samples (picture, c) * sizeof (double));
  return copy;
}

void
picture_free (Picture *picture)
{
  for (int c = 0; c < picture->n_components; c++)
    g_free (picture->samples[c]);
  g_free (picture);
}

void
picture_get_rgb (const Picture *picture, int x, int y, double rgb[3])
{
  const GstVideoFormatInfo *format = picture->info.finfo;
  double samples[3] = { 0 };

  for (int c = 0; c < MIN (picture->n_components, 3); c++)
    samples[c] = PICTURE_AT (picture, c, x >> format->w_sub[c], y >> format->h_sub[c]);
  picture_samples_to_rgb (&picture->info, samples, rgb);
}

void
picture_luma_weights (const GstVideoInfo *info, double *kr, double *kb)
{
  if (!gst_video_color_matrix_get_Kr_Kb (info->colorimetry.matrix, kr, kb))
    gst_video_color_matrix_get_Kr_Kb (GST_VIDEO_COLOR_MATRIX_BT709, kr, kb);
}

static gboolean
is_chroma (const GstVideoInfo *info, int component)
{
  return GST_VIDEO_INFO_IS_YUV (info) && component > 0;
}

void
picture_nominal_range (const GstVideoInfo *info, int component, double *low, double *high)
{
  gboolean is_full = info->colorimetry.range == GST_VIDEO_COLOR_RANGE_0_255 || component == 3;
  double step = (max_value (info) + 1) / 256.0;

  *low = is_full ? 0 : 16 * step;
  *high = is_full ? max_value (info) : (is_chroma (info, component) ? 240 : 235) * step;
}

/* The sample value of black or of neutral chroma, and the length of the nominal range. */
static void
get_scale (const GstVideoInfo *info, int component, double *zero, double *length)
{
  double low, high;

  picture_nominal_range (info, component, &low, &high);
  *zero = is_chroma (info, component) ? (max_value (info) + 1) / 2.0 : low;
  *length = high - low;
}

void
picture_samples_to_rgb (const GstVideoInfo *info, const double samples[3], double rgb[3])
{
  double value[3], zero, length, kr, kb;

  for (int c = 0; c < 3; c++) {
    get_scale (info, c, &zero, &length);
    rgb[c] = value[c] = (samples[GST_VIDEO_INFO_IS_GRAY (info) ? 0 : c] - zero) / length;
  }
  if (!GST_VIDEO_INFO_IS_YUV (info))
    return;
  picture_luma_weights (info, &kr, &kb);
  rgb[0] = value[0] + 2 * (1 - kr) * value[2];
  rgb[2] = value[0] + 2 * (1 - kb) * value[1];
  rgb[1] = (value[0] - kr * rgb[0] - kb * rgb[2]) / (1 - kr - kb);
}

void
picture_rgb_to_samples (const GstVideoInfo *info, const double rgb[3], double samples[3])
{
  double value[3] = { rgb[0], rgb[1], rgb[2] }, zero, length, kr, kb;

  if (!GST_VIDEO_INFO_IS_RGB (info)) {
    picture_luma_weights (info, &kr, &kb);
    value[0] = kr * rgb[0] + (1 - kr - kb) * rgb[1] + kb * rgb[2];
    value[1] = (rgb[2] - value[0]) / (2 * (1 - kb));
    value[2] = (rgb[0] - value[0]) / (2 * (1 - kr));
  }
  for (int c = 0; c < 3; c++) {
    get_scale (info, c, &zero, &length);
    samples[c] = c > 0 && GST_VIDEO_INFO_IS_GRAY (info) ? 0 : zero + value[c] * length;
  }
}

typedef struct {
  double levels;
  int component, x, y;
} Difference;

static Difference
find_worst (const Picture *a, const Picture *b)
{
  double level = max_value (&a->info) / 255.0;
  Difference worst = { 0 };

  if (a->info.finfo != b->info.finfo || a->info.width != b->info.width ||
      a->info.height != b->info.height)
    ck_abort_msg ("%s %dx%d is compared with %s %dx%d", a->info.finfo->name, a->info.width,
        a->info.height, b->info.finfo->name, b->info.width, b->info.height);

  for (int c = 0; c < a->n_components; c++) {
    for (int y = 0; y < a->height[c]; y++) {
      for (int x = 0; x < a->width[c]; x++) {
        double levels = fabs (PICTURE_AT (a, c, x, y) - PICTURE_AT (b, c, x, y)) / level;

        if (isnan (levels) || levels > worst.levels)
          worst = (Difference){ isnan (levels) ? INFINITY : levels, c, x, y };
      }
    }
  }
  return worst;
}

double
picture_difference (const Picture *a, const Picture *b)
{
  return find_worst (a, b).levels;
}

void
picture_assert_close_at (
    const Picture *actual, const Picture *expected, double levels, const char *file, int line)
{
  Difference worst = find_worst (actual, expected);

  if (worst.levels > levels)
    ck_abort_msg ("%s:%d: component %d at (%d, %d) is %g, not %g: %.2f levels off, in %s", file,
        line, worst.component, worst.x, worst.y,
        PICTURE_AT (actual, worst.component, worst.x, worst.y),
        PICTURE_AT (expected, worst.component, worst.x, worst.y), worst.levels,
        gst_caps_to_string (gst_video_info_to_caps (&actual->info)));
}
