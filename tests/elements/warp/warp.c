/* cudawarp's pixels against a reference and against OpenCV, and its settings. */
#include "reference/warp.h"
#include "reference/opencv.h"
#include "support/subjects.h"
#include "support/support.h"

#include <gst/controller/controller.h>
#include <math.h>

#define WIDTH 202
#define HEIGHT 134

/* For WIDTH by HEIGHT. A size of 0 leaves the output's to the element. */
static const struct {
  WarpSettings settings;
  int width, height;
} cases[] = {
  { { WARP_PINHOLE, { 210, 207, 103.2, 64.1 }, { -0.28, 0.09, 0.001, -0.002, -0.01 }, 5 } },
  { { WARP_PINHOLE, { 190, 190, 99, 70 }, { 0.2, 0.05, 0, 0.003 }, 4, .roll = 17 }, 170, 150 },
  { { WARP_PINHOLE, { 150, 151, 100, 66 },
      { 0.4, -0.1, 0.002, 0.001, 0.01, 0.7, -0.05, 0.02, 0.003, -0.001, 0.002, 0.001 }, 12,
      .pan = 20, .tilt = -10 } },
  { { WARP_PINHOLE, .distortion = { -0.4 }, 4, .lens_fov = 70, .fov = 110 }, 120, 90 },
  { { WARP_PINHOLE, .panorama = TRUE, .pan = -30, .fov = 360 }, 128, 64 },
  { { WARP_PINHOLE, .homography = { 0.9, 0.2, 8, -0.05, 1.1, 3, 0.0004, 0.001, 1 } }, 230, 141 },
  { { WARP_PINHOLE, .homography = { 0.4, 1, -40, 0, 1.6, -70, 0, 0.011, -0.4 } }, 161, 171 },
  { { WARP_FISHEYE, { 95, 96, 98.5, 68 }, { -0.03, 0.01, -0.004, 0.0005 }, 4 } },
  { { WARP_FISHEYE, .lens_fov = 200, .pan = 60, .tilt = 15, .roll = -5, .fov = 80 }, 141, 77 },
  { { WARP_FISHEYE, .panorama = TRUE, .fov = 250 }, 150, 100 },
  { { WARP_EQUIRECTANGULAR, .pan = 172, .tilt = 10, .fov = 40 }, 190, 120 },
  { { WARP_EQUIRECTANGULAR, .pan = 20, .tilt = 75, .fov = 100 }, 65, 49 },
  { { WARP_EQUIRECTANGULAR, .panorama = TRUE, .pan = 100 } },
  { { WARP_EQUIRECTANGULAR, .lens_fov = 180, .panorama = TRUE, .roll = 30, .fov = 360 }, 96, 48 },
  { { WARP_FISHEYE, .tilt = -20, .homography = { 1.1, 0.1, -9, 0, 1, 4, 0, 0.001, 1 } } },
};

/* Colour beside little alpha is ill-defined, so alpha stays in its upper half. */
static Picture *
noise (const GstVideoInfo *info, guint seed)
{
  Picture *picture = picture_new_noise (info, seed);

  for (int i = 0; GST_VIDEO_INFO_HAS_ALPHA (info) && i < info->width * info->height; i++)
    picture->samples[3][i] = (int) picture->samples[3][i] | 1 << (info->finfo->depth[3] - 1);
  return picture;
}

static GstHarness *
start (const WarpSettings *settings, int width, int height)
{
  GstHarness *harness = cf_test_harness ("cudawarp");

  warp_settings_apply (settings, harness->element);
  if (width)
    gst_harness_set_sink_caps (harness,
        gst_caps_new_simple (
            "video/x-raw", "width", G_TYPE_INT, width, "height", G_TYPE_INT, height, NULL));
  return harness;
}

static void
expect_reference (
    GstHarness *harness, const WarpSettings *settings, const Picture *input, CfTestLayout layout)
{
  g_autoptr (Picture) actual = cf_test_filter (harness, input, layout);
  g_autoptr (Picture) expected = warp_reference (settings, input, actual);

  picture_assert_close (actual, expected, 2);
}

static void
check_case (int index, const GstVideoInfo *info, int filter, CfTestLayout layout)
{
  WarpSettings settings = cases[index].settings;

  settings.filter = filter;
  settings.background = 0xc0306090;

  g_autoptr (GstHarness) harness = start (&settings, cases[index].width, cases[index].height);
  g_autoptr (Picture) input = noise (info, index);

  expect_reference (harness, &settings, input, layout);
}

/* Each with bilinear, and with one of the other filters. */
GST_START_TEST (every_lens_matches_the_reference)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_NV12, WIDTH, HEIGHT);

  check_case (__i__ / 2, &info, __i__ % 2 ? 1 : (2 + __i__ / 2 % 3) % 4, CF_TEST_LAYOUT_DEFAULT);
}
GST_END_TEST

GST_START_TEST (every_format_matches_the_reference)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);
  GstVideoInfo any = cf_test_random_info (rand, cf_test_formats[__i__], 1);
  GstVideoInfo info = cf_test_info (cf_test_formats[__i__], WIDTH - 1, HEIGHT - 1);

  info.colorimetry = any.colorimetry;
  info.chroma_site = any.chroma_site;
  check_case (1, &info, 1, __i__ % CF_TEST_N_LAYOUTS);
  check_case (0, &info, 2, CF_TEST_LAYOUT_DEFAULT);
  check_case (11, &info, 1 + __i__ % 2, (__i__ + 1) % CF_TEST_N_LAYOUTS);
}
GST_END_TEST

/* Wide enough for a GPU to share a texel among threads. */
GST_START_TEST (the_poles_match_the_reference)
{
  static const GstVideoFormat formats[] = { GST_VIDEO_FORMAT_NV12, GST_VIDEO_FORMAT_RGBA,
    GST_VIDEO_FORMAT_I420_10LE };
  WarpSettings settings = { WARP_EQUIRECTANGULAR, .panorama = __i__ == 2, .pan = 10,
    .tilt = __i__ == 1 ? -88 : 80, .fov = __i__ == 2 ? 360 : 50, .filter = 1 + __i__ % 2 };
  GstVideoInfo info = cf_test_info (formats[__i__], __i__ == 2 ? 400 : 1000, 500);
  g_autoptr (GstHarness) harness = start (&settings, 150, 75);
  g_autoptr (Picture) input = noise (&info, 1);

  expect_reference (harness, &settings, input, CF_TEST_LAYOUT_DEFAULT);
}
GST_END_TEST

/* Where a GPU meets them as they are. */
GST_START_TEST (unaligned_rows_match_the_reference)
{
  static const GstVideoFormat formats[] = { GST_VIDEO_FORMAT_ARGB, GST_VIDEO_FORMAT_NV12,
    GST_VIDEO_FORMAT_RGB, GST_VIDEO_FORMAT_P010_10LE };
  GstVideoInfo info = cf_test_info (formats[__i__], WIDTH, HEIGHT);
  WarpSettings settings = cases[0].settings;

  settings.filter = 1;

  g_autoptr (GstHarness) harness = start (&settings, 0, 0);
  g_autoptr (Picture) input = noise (&info, 1);

  cf_test_harness_set_info (harness, &info);

  g_autoptr (Picture) actual = cf_subject_process (harness,
      cf_test_move_to_offered_memory (harness, cf_test_buffer (input, CF_TEST_LAYOUT_UNALIGNED)));
  g_autoptr (Picture) expected = warp_reference (&settings, input, actual);

  picture_assert_close (actual, expected, 2);
}
GST_END_TEST

GST_START_TEST (any_size_and_view_matches_the_reference)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);
  GstVideoInfo info = cf_test_random_info (rand, GST_VIDEO_FORMAT_UNKNOWN, __i__ % 2 ? 40 : 5);
  WarpSettings settings = { __i__ % 3, .panorama = g_rand_boolean (rand),
    .pan = g_rand_double_range (rand, -40, 40), .tilt = g_rand_double_range (rand, -40, 40),
    .roll = g_rand_double_range (rand, -400, 400), .fov = g_rand_double_range (rand, 20, 120),
    .filter = g_rand_int_range (rand, 0, 4), .background = g_rand_int (rand) };
  g_autoptr (GstHarness) harness =
      start (&settings, g_rand_int_range (rand, 1, 70), g_rand_int_range (rand, 1, 70));

  info.par_n = g_rand_int_range (rand, 1, 3);

  g_autoptr (Picture) input = noise (&info, __i__);

  expect_reference (harness, &settings, input, __i__ % CF_TEST_N_LAYOUTS);
}
GST_END_TEST

/* Floats have few digits to spare this far out. */
GST_START_TEST (the_widest_frame_matches_the_reference)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_GRAY8, 16384, 12);
  WarpSettings settings = { __i__, .distortion = { -0.1 }, 4, .lens_fov = 80, .filter = 1 };
  g_autoptr (GstHarness) harness = start (&settings, 0, 0);
  g_autoptr (Picture) input = noise (&info, 1);

  expect_reference (harness, &settings, input, CF_TEST_LAYOUT_DEFAULT);
}
GST_END_TEST

static void
waves (int x, int y, double rgb[3], gpointer data)
{
  for (int c = 0; c < 3; c++)
    rgb[c] = 0.5 + 0.4 * sin (x * G_PI / 40 + c) * cos (y / (11.0 + c));
}

#define CAMERA "camera=<260,257,163.2,117.5> "
#define OPENCV_CAMERA "K = numpy.array([[260, 0, 163.2], [0, 257, 117.5], [0, 0, 1]])\n"
#define UNDISTORT(coefficients) \
  { \
    CAMERA "distortion=<" coefficients ">", \
        OPENCV_CAMERA "result = cv2.undistort(image, K, numpy.array([" coefficients "]))" \
  }

GST_START_TEST (every_lens_matches_opencv)
{
  static const gchar *const peers[][2] = {
    UNDISTORT ("-0.3,0.1,0.002,-0.001"),
    UNDISTORT ("0.12,0.03,0.002,-0.001,-0.01"),
    UNDISTORT ("0.4,-0.1,0.002,0.001,0.01,0.7,-0.05,0.02,0.003,-0.001,0.002,0.001,0.03,-0.02"),
    { "lens=fisheye " CAMERA "distortion=<-0.04,0.02,-0.01,0.002>",
        OPENCV_CAMERA "D = numpy.array([-0.04, 0.02, -0.01, 0.002])\n"
                      "result = cv2.fisheye.undistortImage(image, K, D, Knew=K)" },
    { "homography=<<1.2,0.2,-50>,<-0.05,1.3,-20>,<0.0002,0.0005,1>>",
        "H = numpy.array([[1.2, 0.2, -50], [-0.05, 1.3, -20], [0.0002, 0.0005, 1]])\n"
        "result = cv2.warpPerspective(image, H, (320, 240))" },
    { "lens=equirectangular pan=150 fov=90",
        "y, x = (numpy.mgrid[:240, :320] - numpy.array([119.5, 159.5])[:, None, None]) / 160\n"
        "u = (numpy.arctan(x) / numpy.pi + 150 / 180) * 160 + 159.5\n"
        "v = numpy.arctan(y / numpy.hypot(x, 1)) / numpy.pi * 240 + 119.5\n"
        "result = cv2.remap(image, u.astype('f'), v.astype('f'), cv2.INTER_LINEAR,\n"
        "  borderMode=cv2.BORDER_WRAP)" },
  };

  CF_TEST_SKIP_UNLESS (opencv_is_present (), "OpenCV's Python module is not installed");

  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_RGBA, 320, 240);
  g_autoptr (GstHarness) harness = cf_test_harness ("cudawarp background=0 %s", peers[__i__][0]);
  g_autoptr (Picture) input = picture_new_from_rgb (&info, waves, NULL);
  g_autoptr (GstBuffer) buffer = cf_test_buffer (input, CF_TEST_LAYOUT_DEFAULT);
  g_autoptr (GBytes) answer = opencv_run (&info, buffer, peers[__i__][1]);
  g_autoptr (GstBuffer) theirs = gst_buffer_new_wrapped_bytes (answer);
  g_autoptr (Picture) expected = picture_new_from_buffer (&info, theirs);
  g_autoptr (Picture) actual = cf_test_filter (harness, input, CF_TEST_LAYOUT_DEFAULT);
  int edge = 0;

  /* OpenCV fades the picture's edge over an input pixel, and cudawarp over an output pixel. */
  for (int i = 0; i < info.width * info.height; i++) {
    gboolean is_edge =
        fmod (actual->samples[3][i], 255) > 0 || fmod (expected->samples[3][i], 255) > 0;

    edge += is_edge;
    for (int c = 0; is_edge && c < 4; c++)
      expected->samples[c][i] = actual->samples[c][i];
  }
  ck_assert_int_lt (edge, 3 * (info.width + info.height));
  picture_assert_close (actual, expected, 3);
}
GST_END_TEST

/* A substream is the main stream scaled, and often squeezed too. */
GST_START_TEST (a_calibration_is_scaled_from_its_size)
{
  WarpSettings settings = { __i__ ? WARP_FISHEYE : WARP_PINHOLE, { 100, 120, 50, 34 },
    { -0.2, 0.05 }, 4, .filter = 1 };
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_I420, 96, 72);
  g_autoptr (GstHarness) harness = start (&settings, 0, 0);
  g_autoptr (Picture) input = noise (&info, 1);

  gst_util_set_object_arg (G_OBJECT (harness->element), "camera", "<2000,1800,1009.5,517>");
  gst_util_set_object_arg (G_OBJECT (harness->element), "camera-size", "<1920,1080>");
  expect_reference (harness, &settings, input, CF_TEST_LAYOUT_DEFAULT);
}
GST_END_TEST

GST_START_TEST (a_controller_moves_the_view)
{
  static const gchar *const names[] = { "pan", "tilt", "roll", "fov" };
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_I420, 96, 48);
  WarpSettings settings = { WARP_EQUIRECTANGULAR, .filter = 1 };
  g_autoptr (GstHarness) harness = start (&settings, 48, 32);
  g_autoptr (Picture) input = noise (&info, 1);
  g_autoptr (GstControlSource) source = gst_interpolation_control_source_new ();
  GstObject *element = GST_OBJECT (harness->element);

  g_object_set (source, "mode", GST_INTERPOLATION_MODE_LINEAR, NULL);
  gst_timed_value_control_source_set (GST_TIMED_VALUE_CONTROL_SOURCE (source), 0, 30);
  gst_timed_value_control_source_set (GST_TIMED_VALUE_CONTROL_SOURCE (source), GST_SECOND / 10, 60);
  for (gsize i = 0; i < G_N_ELEMENTS (names); i++)
    ck_assert (gst_object_add_control_binding (
        element, gst_direct_control_binding_new_absolute (element, names[i], source)));
  for (int frame = 0; frame < 4; frame++) {
    settings.pan = settings.tilt = settings.roll = settings.fov = 30 + 10 * frame;
    expect_reference (harness, &settings, input, CF_TEST_LAYOUT_DEFAULT);
  }
}
GST_END_TEST

GST_START_TEST (a_frame_passes_when_there_is_nothing_to_do)
{
  static const gchar *const idle[] = { "", "lens-fov=50 interpolation=lanczos", "fov=90 pan=360",
    "camera=<26,25,16,11> distortion=<0,0,0,0,0>", "homography=<-2,0,0,0,-2,0,0,0,-2>",
    "lens=equirectangular projection=panorama" };
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_NV12, 33, 17);
  g_autoptr (GstHarness) harness = cf_test_harness ("cudawarp %s", idle[__i__]);
  g_autoptr (Picture) picture = noise (&info, 1);
  g_autoptr (GstBuffer) input = cf_test_buffer (picture, CF_TEST_LAYOUT_DEFAULT);

  cf_test_harness_set_info (harness, &info);

  g_autoptr (GstBuffer) output = cf_test_harness_process (harness, gst_buffer_ref (input));

  ck_assert_ptr_eq (output, input);
  ck_assert_int_eq (cf_test_stat (harness->element, "uploads"), 0);
}
GST_END_TEST

static const gchar *const mistakes[][2] = {
  { "homography=<1,2,3,2,4,6,0,0,1>", "homography property is a singular" },
  { "homography=<0.1,0.2,0.3,0.4,0.5,0.6,0.7,0.8,0.9>", "homography property is a singular" },
  { "homography=<0,0,0,0,0,0,0,0,0>", "homography property is a singular" },
  { "homography=<<1,0,0>,<0,1,0>>", "homography property takes" },
  { "homography=<<1,0>,<0,0,1,0>,<0,0,1>>", "homography" },
  { "homography=<1,0,0,0,1,0,0,0,(double)inf>", "homography property is not a finite" },
  { "camera=<100,100,50>", "camera property takes" },
  { "camera=<0,100,50,50>", "camera property's focal" },
  { "camera=<100,100,(double)nan,50>", "camera property is not a finite" },
  { "camera=<100,100,50,8>", "outside the frame of 32x16, so it was calibrated at another size" },
  { "camera=<100,100,16,16>", "Set camera-size" },
  { "camera-size=<640>", "camera-size property takes" },
  { "camera-size=<640,0>", "camera-size property's width" },
  { "distortion=<0.1,0,0,0,0,0>", "distortion property takes" },
  { "distortion=<0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0>", "but has 16" },
  { "distortion=<0.1,k2,0,0>", "distortion property is not a finite" },
  { "lens=fisheye distortion=<0.1,0,0,0,0>", "distortion property takes" },
  { "lens=equirectangular distortion=<0.1,0,0,0>", "distortion property takes" },
  { "lens-fov=180", "The lens-fov property" },
  { "lens=fisheye fov=180", "The fov property" },
};

GST_START_TEST (a_mistake_is_an_error_that_names_the_property)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_NV12, 32, 16);
  g_autoptr (GstHarness) harness = cf_test_harness ("cudawarp %s", mistakes[__i__][0]);
  g_autoptr (Picture) picture = noise (&info, 1);

  cf_test_harness_set_info (harness, &info);
  ck_assert_int_eq (
      gst_harness_push (harness, cf_test_buffer (picture, CF_TEST_LAYOUT_DEFAULT)), GST_FLOW_ERROR);
  cf_test_expect_error (harness->element, mistakes[__i__][1]);
}
GST_END_TEST

GST_START_TEST (lists_read_back)
{
  static const gchar *const lists[][3] = {
    { "camera", "<1,2.5,3,4>", "<1.0,2.5,3.0,4.0>" },
    { "distortion", "<<1.0>,<2.0>,<3.0>,<4.0>>", "<1.0,2.0,3.0,4.0>" },
    { "homography", "<1,2,3,4,5,6,7,8,9>", "<<1.0,2.0,3.0>,<4.0,5.0,6.0>,<7.0,8.0,9.0>>" },
  };
  g_autoptr (GstElement) element =
      cf_test_parse ("cudawarp %s=%s", lists[__i__][0], lists[__i__][1]);
  g_auto (GValue) actual = G_VALUE_INIT, expected = G_VALUE_INIT;

  g_object_get_property (G_OBJECT (element), lists[__i__][0], &actual);
  ck_assert (gst_value_deserialize (g_value_init (&expected, GST_TYPE_ARRAY), lists[__i__][2]));
  ck_assert_int_eq (gst_value_compare (&actual, &expected), GST_VALUE_EQUAL);
}
GST_END_TEST

static Suite *
warp_suite (void)
{
  Suite *suite = suite_create ("warp");
  TCase *pixels = cf_test_case (suite, "pixels"), *settings = cf_test_case (suite, "settings");

  tcase_add_loop_test (pixels, every_lens_matches_the_reference, 0, 2 * G_N_ELEMENTS (cases));
  tcase_add_loop_test (pixels, every_format_matches_the_reference, 0, CF_TEST_N_FORMATS);
  tcase_add_loop_test (pixels, the_poles_match_the_reference, 0, 3);
  tcase_add_loop_test (pixels, unaligned_rows_match_the_reference, 0, 4);
  tcase_add_loop_test (pixels, any_size_and_view_matches_the_reference, 0, 60);
  tcase_add_loop_test (pixels, the_widest_frame_matches_the_reference, 0, 2);
  tcase_add_loop_test (pixels, every_lens_matches_opencv, 0, 6);
  tcase_add_loop_test (settings, a_calibration_is_scaled_from_its_size, 0, 2);
  tcase_add_test (settings, a_controller_moves_the_view);
  tcase_add_loop_test (settings, a_frame_passes_when_there_is_nothing_to_do, 0, 6);
  tcase_add_loop_test (
      settings, a_mistake_is_an_error_that_names_the_property, 0, G_N_ELEMENTS (mistakes));
  tcase_add_loop_test (settings, lists_read_back, 0, 3);
  return suite;
}

CF_TEST_MAIN (warp)
