/* The converter, between every pair of formats and colour spaces. */
#include "reference/convert.h"
#include "base/gstcfformat.h"
#include "image/convert.h"
#include "support/support.h"

#include <math.h>

#define PICK(rand, choices) (choices)[g_rand_int_range (rand, 0, G_N_ELEMENTS (choices))]

static CfDevice *device;
static CfWorkers *workers;

static void
open_device (void)
{
  device = cf_test_device_open ();
  workers = cf_workers_new (2);
}

static void
close_device (void)
{
  cf_workers_free (workers);
  cf_device_unref (device);
}

static void
copy (uint8_t *to, const uint8_t *from, gsize size)
{
  CfCopy bytes = { .to = to, .from = from, .row_bytes = size, .rows = 1 };

  fail_unless (device->ops->copy (device, device->service, &bytes, NULL));
}

/* A buffer's twin on the device, of exactly its size, so that sanitizers see any overrun. */
typedef struct {
  GstBuffer *buffer;
  GstMapInfo map;
  uint8_t *data;
  CfFrame frame;
} Twin;

static Twin
twin_new (const Picture *picture, CfTestLayout layout)
{
  const GstVideoInfo *info = &picture->info;
  Twin twin = { cf_test_buffer (picture, layout) };
  const GstVideoMeta *meta = gst_buffer_get_video_meta (twin.buffer);

  twin.frame = gst_cf_frame_describe_buffer (info, twin.buffer);
  fail_unless (gst_buffer_map (twin.buffer, &twin.map, GST_MAP_READWRITE));
  twin.data = cf_device_alloc (device, CF_MEMORY_DEVICE, twin.map.size, NULL);
  fail_unless (twin.data != NULL);
  copy (twin.data, twin.map.data, twin.map.size);
  for (int p = 0; p < twin.frame.format.n_planes; p++) {
    int plane = gst_cf_format_plane (info->finfo, p);

    twin.frame.plane[p].data = twin.data + (meta ? meta->offset : info->offset)[plane];
    twin.frame.plane[p].stride = (meta ? meta->stride : info->stride)[plane];
  }
  return twin;
}

static GstBuffer *
twin_finish (Twin *twin)
{
  copy (twin->map.data, twin->data, twin->map.size);
  fail_unless (device->ops->finish (device, device->service, NULL));
  cf_device_free (device, CF_MEMORY_DEVICE, twin->data, twin->map.size);
  gst_buffer_unmap (twin->buffer, &twin->map);
  return twin->buffer;
}

static GstBuffer *
convert_to_buffer (
    const Picture *input, CfTestLayout from_layout, const GstVideoInfo *to, CfTestLayout to_layout)
{
  g_autoptr (Picture) stale = picture_new_noise (to, 99);
  Twin src = twin_new (input, from_layout), dst = twin_new (stale, to_layout);
  CfConvertJob job = cf_convert_job (&src.frame, &dst.frame);
  g_autoptr (GError) error = NULL;

  if (!device->ops->run (device, device->service, &cf_convert_operation, &job, workers, &error))
    ck_abort_msg ("%s", error->message);

  gst_buffer_unref (twin_finish (&src));
  return twin_finish (&dst);
}

static Picture *
convert_laid_out (
    const Picture *input, CfTestLayout from_layout, const GstVideoInfo *to, CfTestLayout to_layout)
{
  g_autoptr (GstBuffer) output = convert_to_buffer (input, from_layout, to, to_layout);

  cf_test_assert_padding_intact (to, output);
  return picture_new_from_buffer (to, output);
}

static Picture *
convert (const Picture *input, const GstVideoInfo *to)
{
  return convert_laid_out (input, CF_TEST_LAYOUT_PADDED, to, CF_TEST_LAYOUT_PADDED);
}

static GstVideoInfo
make_info (GstVideoFormat format, int width, int height, const gchar *colorimetry)
{
  GstVideoInfo info = cf_test_info (format, width, height);

  fail_unless (gst_video_colorimetry_from_string (&info.colorimetry, colorimetry));
  if (GST_VIDEO_INFO_IS_RGB (&info))
    info.colorimetry.matrix = GST_VIDEO_COLOR_MATRIX_RGB;
  return info;
}

/* Any matrix, range and siting; the transfer function and primaries are unknown. */
static GstVideoInfo
random_info (GRand *rand, GstVideoFormat format, int width, int height)
{
  static const gchar *const colorimetries[] = { "1:3:0:0", "2:3:0:0", "1:4:0:0", "2:4:0:0",
    "2:6:0:0" };
  static const GstVideoChromaSite sites[] = { GST_VIDEO_CHROMA_SITE_JPEG,
    GST_VIDEO_CHROMA_SITE_MPEG2, GST_VIDEO_CHROMA_SITE_COSITED, GST_VIDEO_CHROMA_SITE_V_COSITED };
  GstVideoInfo info = make_info (format, width, height, PICK (rand, colorimetries));

  info.chroma_site = PICK (rand, sites);
  return info;
}

/* One level of the output's own depth, but no finer than floats hold. */
static double
one_level (const GstVideoInfo *info)
{
  return 255.0 / ((1 << GST_VIDEO_INFO_COMP_DEPTH (info, 0)) - 1) + 1e-3;
}

static void
check_noise (GRand *rand, GstVideoInfo from, GstVideoInfo to, gboolean is_aligned, double levels)
{
  static const CfTestLayout layouts[] = { CF_TEST_LAYOUT_DEFAULT, CF_TEST_LAYOUT_PADDED,
    CF_TEST_LAYOUT_TIGHT, CF_TEST_LAYOUT_UNALIGNED };
  g_autoptr (Picture) input = picture_new_noise (&from, g_rand_int (rand));

  /* Whole areas are transparent in real pictures. */
  for (int i = 0; GST_VIDEO_INFO_HAS_ALPHA (&from) && i < from.width * from.height; i++)
    input->samples[3][i] *= i % from.width % 11 > 3;

  g_autoptr (Picture) expected = convert_reference (input, &to);
  g_autoptr (Picture) output = is_aligned
      ? convert (input, &to)
      : convert_laid_out (input, PICK (rand, layouts), &to, PICK (rand, layouts));
  if (picture_difference (output, expected) > levels)
    g_printerr ("from %s\n", gst_caps_to_string (gst_video_info_to_caps (&from)));
  picture_assert_close (output, expected, levels);
}

GST_START_TEST (every_pair_matches_the_reference)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);

  for (int i = 0; i < 4 * CF_TEST_N_FORMATS; i++) {
    int width = g_rand_int_range (rand, 1, 80), height = g_rand_int_range (rand, 1, 22);
    GstVideoInfo from = random_info (rand, cf_test_formats[__i__], width, height);
    GstVideoInfo to = random_info (rand, cf_test_formats[i / 4], width, height);

    if (i % 4 == 3)
      from.interlace_mode = GST_VIDEO_INTERLACE_MODE_INTERLEAVED;
    check_noise (rand, from, to, i % 2, MIN (one_level (&to), 1));
  }
}
GST_END_TEST

/* As most pipelines have it, and the tuned code expects: only the format changes. */
GST_START_TEST (every_pair_matches_the_reference_in_one_color_space)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);

  for (int i = 0; i < 2 * CF_TEST_N_FORMATS; i++) {
    int width = g_rand_int_range (rand, 16, 40), height = g_rand_int_range (rand, 3, 12);
    GstVideoInfo from = cf_test_info (cf_test_formats[__i__], width, height);
    GstVideoInfo to = cf_test_info (cf_test_formats[i / 2], width, height);

    from.colorimetry.primaries = GST_VIDEO_COLOR_PRIMARIES_UNKNOWN;
    from.chroma_site = to.chroma_site =
        i % 2 ? GST_VIDEO_CHROMA_SITE_MPEG2 : GST_VIDEO_CHROMA_SITE_JPEG;
    check_noise (rand, from, to, TRUE, MIN (one_level (&to), 1));
  }
}
GST_END_TEST

/* Wider than a span or a block, and taller than a task. */
GST_START_TEST (large_frames_have_no_seams)
{
  static const int sizes[][2] = { { 4101, 3 }, { 2049, 2 }, { 484, 37 }, { 1, 700 } };
  static const GstVideoFormat targets[] = { GST_VIDEO_FORMAT_NV12, GST_VIDEO_FORMAT_BGRx,
    GST_VIDEO_FORMAT_YUY2, GST_VIDEO_FORMAT_I420_10LE };
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);

  for (int i = 0; i < 8; i++) {
    const int *size = sizes[(i + i / 4 + __i__) % 4];
    GstVideoInfo from = random_info (rand, cf_test_formats[__i__], size[0], size[1]);
    GstVideoInfo to = random_info (rand, targets[i % 4], size[0], size[1]);

    if (i < 4 && GST_VIDEO_INFO_IS_YUV (&from) && GST_VIDEO_INFO_IS_YUV (&to)) {
      to.colorimetry = from.colorimetry;
      to.chroma_site = from.chroma_site = GST_VIDEO_CHROMA_SITE_MPEG2;
    }
    check_noise (rand, from, to, i < 4, 1);
  }
}
GST_END_TEST

/* The last four have a linear, a gamma 2.8 and a logarithmic curve, and cinema's primaries. */
static const gchar *const spaces[] = { "sRGB", "bt601", "bt709", "bt2020", "bt2100-pq",
  "bt2100-hlg", "2:3:0:0", "1:3:1:1", "2:4:8:3", "1:3:9:1", "1:3:7:10" };

GST_START_TEST (every_pair_of_color_spaces_matches_the_reference)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);

  for (gsize i = 0; i < 6 * G_N_ELEMENTS (spaces); i++) {
    int width = g_rand_int_range (rand, 1, 72), height = g_rand_int_range (rand, 1, 20);
    GstVideoInfo from = random_info (rand, PICK (rand, cf_test_formats), width, height);
    GstVideoInfo to = random_info (rand, PICK (rand, cf_test_formats), width, height);
    GstVideoColorimetry before, after;

    fail_unless (gst_video_colorimetry_from_string (&before, spaces[__i__]));
    fail_unless (gst_video_colorimetry_from_string (&after, spaces[i / 6]));
    from.colorimetry.transfer = before.transfer;
    from.colorimetry.primaries = before.primaries;
    to.colorimetry.transfer = after.transfer;
    to.colorimetry.primaries = after.primaries;
    if (i % 6 == 5)
      from.interlace_mode = GST_VIDEO_INTERLACE_MODE_INTERLEAVED;
    check_noise (rand, from, to, FALSE, 1);
  }
}
GST_END_TEST

static const struct {
  GstVideoFormat from, to;
  const gchar *colorimetry;
} usual_maps[] = {
  { GST_VIDEO_FORMAT_P010_10LE, GST_VIDEO_FORMAT_NV12, "bt2100-pq" },
  { GST_VIDEO_FORMAT_P010_10LE, GST_VIDEO_FORMAT_NV21, "bt2100-hlg" },
  { GST_VIDEO_FORMAT_P010_10LE, GST_VIDEO_FORMAT_BGRx, "bt2100-pq" },
  { GST_VIDEO_FORMAT_P010_10LE, GST_VIDEO_FORMAT_ARGB, "bt2100-hlg" },
  { GST_VIDEO_FORMAT_I420_10LE, GST_VIDEO_FORMAT_I420, "bt2100-pq" },
  { GST_VIDEO_FORMAT_I420_10LE, GST_VIDEO_FORMAT_YV12, "bt2100-hlg" },
  { GST_VIDEO_FORMAT_NV21, GST_VIDEO_FORMAT_NV12, "bt601" },
  { GST_VIDEO_FORMAT_I420, GST_VIDEO_FORMAT_I420, "bt601" },
};

/* In sizes that the tuned code takes, with every siting. */
GST_START_TEST (usual_video_reaches_bt709_as_in_the_reference)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);

  for (int i = 0; i < 8; i++) {
    GstVideoInfo from =
        make_info (usual_maps[__i__].from, 256, 11 + i, usual_maps[__i__].colorimetry);
    GstVideoInfo to = make_info (usual_maps[__i__].to, 256, 11 + i, "bt709");

    from.chroma_site = random_info (rand, usual_maps[__i__].from, 1, 1).chroma_site;
    to.chroma_site = random_info (rand, usual_maps[__i__].from, 1, 1).chroma_site;
    if (i % 4 == 3)
      from.interlace_mode = GST_VIDEO_INTERLACE_MODE_INTERLEAVED;
    check_noise (rand, from, to, TRUE, 1);
  }
}
GST_END_TEST

static void
flat (int x, int y, double rgb[3], gpointer data)
{
  memcpy (rgb, data, 3 * sizeof (double));
}

/* From ITU-R BT.709, BT.2087 and BT.2408. They check the reference too. */
GST_START_TEST (gives_the_figures_of_the_standards)
{
  static const struct {
    double rgb[3];
    GstVideoFormat format;
    const gchar *colorimetry;
    double samples[3];
  } rows[] = {
    { { 1, 0, 0 }, GST_VIDEO_FORMAT_I420, "bt709", { 63, 102, 240 } },
    { { 0, 0, 1 }, GST_VIDEO_FORMAT_YUY2, "2:4:0:0", { 41, 240, 110 } },
    { { 1, 1, 1 }, GST_VIDEO_FORMAT_P010_10LE, "bt2100-pq", { 573, 512, 512 } },
    { { 1, 1, 1 }, GST_VIDEO_FORMAT_P010_10LE, "bt2100-hlg", { 721, 512, 512 } },
    /* Linear light, in BT.2020's primaries. */
    { { 1, 0, 0 }, GST_VIDEO_FORMAT_RGB, "1:1:1:7", { 0.6274 * 255, 0.0691 * 255, 0.0164 * 255 } },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (rows); i++) {
    GstVideoInfo from = make_info (GST_VIDEO_FORMAT_RGB, 16, 4, "sRGB");
    GstVideoInfo to = make_info (rows[i].format, 16, 4, rows[i].colorimetry);
    g_autoptr (Picture) input = picture_new_from_rgb (&from, flat, (gpointer) rows[i].rgb);
    g_autoptr (Picture) output = convert (input, &to);
    g_autoptr (Picture) expected = convert_reference (input, &to);

    for (int c = 0; c < 3; c++) {
      fail_unless_equals_int (PICTURE_AT (output, c, 1, 1), round (rows[i].samples[c]));
      fail_unless_equals_int (round (PICTURE_AT (expected, c, 1, 1)), round (rows[i].samples[c]));
    }
  }
}
GST_END_TEST

/* In turns. */
static double
hue_in_sdr (const double color[3], double nits)
{
  GstVideoInfo from = make_info (GST_VIDEO_FORMAT_RGBA64_LE, 16, 4, "bt2100-pq");
  GstVideoInfo to = make_info (GST_VIDEO_FORMAT_RGBA64_LE, 16, 4, "sRGB");
  double rgb[3];

  from.colorimetry.range = GST_VIDEO_COLOR_RANGE_0_255;
  from.colorimetry.primaries = GST_VIDEO_COLOR_PRIMARIES_BT709;
  for (int c = 0; c < 3; c++)
    rgb[c] = gst_video_transfer_function_encode (from.colorimetry.transfer, color[c] * nits / 1e4);

  g_autoptr (Picture) input = picture_new_from_rgb (&from, flat, rgb);
  g_autoptr (Picture) output = convert (input, &to);
  picture_get_rgb (output, 1, 1, rgb);
  return atan2 (sqrt (3) * (rgb[1] - rgb[2]), 2 * rgb[0] - rgb[1] - rgb[2]) / (2 * G_PI);
}

GST_START_TEST (bright_colors_keep_their_hue_in_sdr)
{
  static const double colors[][3] = { { 1, 0.25, 0 }, { 1, 0.3, 0.05 }, { 0.1, 0.4, 1 },
    { 0.5, 1, 0.1 }, { 1, 0.1, 0.5 } };

  for (int nits = 250; nits <= 8000; nits *= 2) {
    double shift = hue_in_sdr (colors[__i__], nits) - hue_in_sdr (colors[__i__], 100);

    fail_unless (fabs (shift) * 360 < 2, "%.1f degrees at %d nits", shift * 360, nits);
  }
}
GST_END_TEST

static const GstVideoFormat round_trips[][2] = {
  { GST_VIDEO_FORMAT_I420, GST_VIDEO_FORMAT_NV12 },
  { GST_VIDEO_FORMAT_NV12, GST_VIDEO_FORMAT_P010_10LE },
  { GST_VIDEO_FORMAT_P010_10LE, GST_VIDEO_FORMAT_I420_10LE },
  { GST_VIDEO_FORMAT_YUY2, GST_VIDEO_FORMAT_NV16 },
  { GST_VIDEO_FORMAT_UYVY, GST_VIDEO_FORMAT_I422_10LE },
  { GST_VIDEO_FORMAT_RGB, GST_VIDEO_FORMAT_GBR },
  { GST_VIDEO_FORMAT_BGRA, GST_VIDEO_FORMAT_ARGB64 },
  { GST_VIDEO_FORMAT_RGBA64_LE, GST_VIDEO_FORMAT_ARGB64 },
  { GST_VIDEO_FORMAT_GRAY16_LE, GST_VIDEO_FORMAT_GRAY16_BE },
};

GST_START_TEST (a_format_that_holds_all_loses_nothing)
{
  GstVideoInfo from = cf_test_info (round_trips[__i__][0], 45, 23);
  GstVideoInfo by = cf_test_info (round_trips[__i__][1], 45, 23);
  g_autoptr (Picture) input = picture_new_noise (&from, 1);
  g_autoptr (Picture) between = convert (input, &by);
  g_autoptr (Picture) output = convert (between, &from);

  picture_assert_close (output, input, 0);
}
GST_END_TEST

static void
dusk (int x, int y, double rgb[3], gpointer data)
{
  rgb[0] = rgb[1] = rgb[2] = 0.4 + (x >> 3) / 876.0;
}

/* Rounding would be off by up to half a level, in bands. */
GST_START_TEST (dither_keeps_the_levels_between)
{
  static const GstVideoFormat targets[] = { GST_VIDEO_FORMAT_NV12, GST_VIDEO_FORMAT_RGB,
    GST_VIDEO_FORMAT_GRAY8 };
  GstVideoInfo from = make_info (GST_VIDEO_FORMAT_P010_10LE, 128, 8, "bt709");
  GstVideoInfo to = make_info (targets[__i__], 128, 8, "bt709");
  g_autoptr (Picture) input = picture_new_from_rgb (&from, dusk, NULL);
  g_autoptr (Picture) expected = convert_reference (input, &to);
  g_autoptr (Picture) output = convert (input, &to);
  g_autoptr (Picture) again = convert_laid_out (input, CF_TEST_LAYOUT_UNALIGNED, &to, 0);

  for (int x = 0; x < from.width; x += 8) {
    double mean = 0;

    for (int i = 0; i < 64; i++)
      mean += PICTURE_AT (output, 0, x + i % 8, i / 8) / 64;
    fail_unless (fabs (mean - PICTURE_AT (expected, 0, x, 0)) < 0.02);
  }
  picture_assert_close (again, output, 0);
}
GST_END_TEST

static void
red_and_blue_fields (int x, int y, double rgb[3], gpointer data)
{
  rgb[0] = 1 - y % 2;
  rgb[1] = 0;
  rgb[2] = y % 2;
}

GST_START_TEST (fields_keep_their_own_colors)
{
  GstVideoInfo from = make_info (GST_VIDEO_FORMAT_RGB, 24, 12 + __i__, "1:1:0:0");
  GstVideoInfo by = cf_test_info (GST_VIDEO_FORMAT_NV12, 24, 12 + __i__);

  from.interlace_mode = by.interlace_mode = GST_VIDEO_INTERLACE_MODE_INTERLEAVED;

  g_autoptr (Picture) input = picture_new_from_rgb (&from, red_and_blue_fields, NULL);
  g_autoptr (Picture) between = convert (input, &by);
  g_autoptr (Picture) output = convert (between, &from);
  picture_assert_close (output, input, 1);
}
GST_END_TEST

/* With 14 rows, the last has a row of chroma to itself, which GStreamer's own unpacker reads. */
GST_START_TEST (the_last_row_of_a_field_has_its_chroma)
{
  GstVideoInfo from = make_info (GST_VIDEO_FORMAT_RGB, 24, 14, "sRGB");
  GstVideoInfo to =
      make_info (__i__ ? GST_VIDEO_FORMAT_I420 : GST_VIDEO_FORMAT_NV12, 24, 14, "bt709");

  from = cf_test_interlaced (from, GST_VIDEO_INTERLACE_MODE_INTERLEAVED);
  to = cf_test_interlaced (to, GST_VIDEO_INTERLACE_MODE_INTERLEAVED);

  g_autoptr (Picture) input = picture_new_from_rgb (&from, red_and_blue_fields, NULL);
  g_autoptr (GstBuffer) output =
      convert_to_buffer (input, CF_TEST_LAYOUT_DEFAULT, &to, CF_TEST_LAYOUT_DEFAULT);
  GstVideoFrame frame;
  guint8 ayuv[24][4];

  fail_unless (gst_video_frame_map (&frame, &to, output, GST_MAP_READ));
  to.finfo->unpack_func (
      to.finfo, GST_VIDEO_PACK_FLAG_INTERLACED, ayuv, frame.data, to.stride, 0, 13, 24);
  gst_video_frame_unmap (&frame);
  for (int x = 0; x < 24; x++)
    fail_unless (ayuv[x][1] == 32 && ayuv[x][2] == 240 && ayuv[x][3] == 118);
}
GST_END_TEST

GST_START_TEST (transparent_pixels_lend_no_color)
{
  GstVideoInfo from = make_info (GST_VIDEO_FORMAT_RGBA, 20, 4, "sRGB");
  GstVideoInfo to = make_info (GST_VIDEO_FORMAT_I420, 20, 4, "bt709");
  g_autoptr (Picture) input = picture_new_from_rgb (&from, red_and_blue_fields, NULL);

  memcpy (input->samples[3], input->samples[0], sizeof (double) * 20 * 4);

  g_autoptr (Picture) output = convert (input, &to);
  for (int i = 0; i < 10 * 2; i++)
    fail_unless (output->samples[1][i] == 102 && output->samples[2][i] == 240);
}
GST_END_TEST

static CfFormat
describe (const gchar *fields)
{
  g_autofree gchar *text = g_strconcat ("video/x-raw,width=64,height=64,format=", fields, NULL);
  g_autoptr (GstCaps) caps = gst_caps_from_string (text);
  GstVideoInfo info;

  fail_unless (gst_cf_video_info_from_caps (&info, caps));
  return gst_cf_frame_describe (&info).format;
}

GST_START_TEST (each_part_of_the_caps_is_trusted)
{
  fail_unless (describe ("I420,colorimetry=1:0:0:0").full_range);
  fail_unless (describe ("I420,colorimetry=1:0:0:0").kr == 0.299f);
  fail_if (describe ("I420,colorimetry=0:3:0:0").full_range);
  fail_unless (describe ("I420,colorimetry=0:3:0:0").kr == 0.2126f);
  fail_unless (describe ("P010_10LE,colorimetry=0:0:14:0").transfer == CF_TRANSFER_PQ);
  fail_unless (describe ("I420,chroma-site=mpeg2").x_cosited);
  fail_if (describe ("I420,chroma-site=jpeg,height=720").x_cosited);
  fail_unless (describe ("I420,colorimetry=bt709,height=720").x_cosited);
  fail_if (describe ("I420,colorimetry=bt709").x_cosited);
  fail_if (describe ("RGB,colorimetry=2:0:0:0").full_range);
}
GST_END_TEST

GST_START_TEST (only_a_real_difference_needs_converting)
{
  static const struct {
    const gchar *from, *to;
    bool differ;
  } rows[] = {
    { "NV12", "NV21", true },
    { "RGBA", "RGBx", true },
    { "GRAY16_LE", "GRAY16_BE", true },
    { "I420,colorimetry=2:3:0:0", "I420,colorimetry=bt709", false },
    { "I420,colorimetry=2:3:7:1", "I420,colorimetry=bt709", false },
    { "I420,colorimetry=2:4:0:0", "I420,colorimetry=bt709", true },
    { "I420,colorimetry=1:3:0:0", "I420,colorimetry=bt709", true },
    { "I420,colorimetry=2:3:5:7", "I420,colorimetry=bt709", true },
    { "I420,colorimetry=bt2020", "I420,colorimetry=bt2100-hlg", true },
    { "I420,chroma-site=jpeg", "I420,chroma-site=mpeg2", true },
    { "YUY2,chroma-site=cosited", "YUY2,chroma-site=mpeg2", false },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (rows); i++) {
    CfFormat from = describe (rows[i].from), to = describe (rows[i].to);

    fail_unless (cf_format_needs_converting (&from, &to) == rows[i].differ, "%s to %s",
        rows[i].from, rows[i].to);
  }
}
GST_END_TEST

static Suite *
convert_suite (void)
{
  Suite *suite = suite_create ("convert");
  TCase *pixels = cf_test_case (suite, "pixels"), *caps = cf_test_case (suite, "caps");

  tcase_add_checked_fixture (pixels, open_device, close_device);
  tcase_add_loop_test (pixels, every_pair_matches_the_reference, 0, CF_TEST_N_FORMATS);
  tcase_add_loop_test (
      pixels, every_pair_matches_the_reference_in_one_color_space, 0, CF_TEST_N_FORMATS);
  tcase_add_loop_test (pixels, large_frames_have_no_seams, 0, CF_TEST_N_FORMATS);
  tcase_add_loop_test (
      pixels, every_pair_of_color_spaces_matches_the_reference, 0, G_N_ELEMENTS (spaces));
  tcase_add_loop_test (
      pixels, usual_video_reaches_bt709_as_in_the_reference, 0, G_N_ELEMENTS (usual_maps));
  tcase_add_test (pixels, gives_the_figures_of_the_standards);
  tcase_add_loop_test (pixels, bright_colors_keep_their_hue_in_sdr, 0, 5);
  tcase_add_loop_test (
      pixels, a_format_that_holds_all_loses_nothing, 0, G_N_ELEMENTS (round_trips));
  tcase_add_loop_test (pixels, dither_keeps_the_levels_between, 0, 3);
  tcase_add_loop_test (pixels, fields_keep_their_own_colors, 0, 4);
  tcase_add_loop_test (pixels, the_last_row_of_a_field_has_its_chroma, 0, 2);
  tcase_add_test (pixels, transparent_pixels_lend_no_color);
  tcase_add_test (caps, each_part_of_the_caps_is_trusted);
  tcase_add_test (caps, only_a_real_difference_needs_converting);
  return suite;
}

CF_TEST_MAIN (convert)
