/* cudarotate's caps, and how they follow its properties. */
#include "reference/rotate.h"
#include "support/support.h"

#include <gst/controller/controller.h>
#include <math.h>

#define GRAY "video/x-raw,format=GRAY8,framerate=30/1,"
#define PAR "pixel-aspect-ratio"

static GstBuffer *
blank_frame (GstHarness *harness)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (harness->srcpad);
  GstVideoInfo info;

  ck_assert (gst_video_info_from_caps (&info, caps));

  GstBuffer *frame = gst_buffer_new_wrapped (g_malloc0 (info.size), info.size);

  return cf_test_stamp (frame, 0);
}

/* The output's format after a frame with the caps @input, where downstream takes @allowed. */
static GstVideoInfo
negotiate (const gchar *element, const gchar *input, const gchar *allowed)
{
  g_autoptr (GstHarness) harness = cf_test_harness ("%s", element);

  gst_harness_set_sink_caps_str (harness, allowed);
  gst_harness_set_src_caps_str (harness, input);
  gst_buffer_unref (cf_test_harness_process (harness, blank_frame (harness)));
  return cf_test_harness_output_info (harness);
}

static void
assert_shape (const GstVideoInfo *info, const gchar *expected)
{
  g_autofree gchar *shape =
      g_strdup_printf ("%dx%d %d/%d", info->width, info->height, info->par_n, info->par_d);

  ck_assert_str_eq (shape, expected);
}

static const struct {
  const gchar *properties, *par, *allowed, *expected;
} shapes[] = {
  { "", "1/1", "", "160x90 1/1" },
  { "angle=30 zoom=2", "4/3", "", "160x90 4/3" },
  { "angle=90", "1/1", "", "160x90 1/1" },
  { "angle=30 fit=contain", "1/1", "", "160x90 1/1" },
  { "angle=30 fit=cover", "1/1", "", "160x90 1/1" },
  { "angle=90 fit=expand", "1/1", "", "90x160 1/1" },
  { "angle=90 fit=expand", "2/1", "", "45x320 2/1" },
  { "angle=30 fit=expand", "1/1", "", "184x158 1/1" },
  { "zoom=0.5 fit=expand", "1/1", "", "80x45 1/1" },
  { "", "1/1", ",width=320", "320x180 1/1" },
  { "", "1/1", ",height=45", "80x45 1/1" },
  { "", "1/1", ",width=[1,80],height=[1,80]", "80x45 1/1" },
  { "", "1/1", ",width={64,160,320}", "160x90 1/1" },
  { "", "1/1", ",width=64,height=64;video/x-raw", "160x90 1/1" },
  { "", "1/1",
      ",width=16,height=9;video/x-raw,width=176,height=99;video/x-raw,width=640,height=360",
      "176x99 1/1" },
  { "", "1/1", ",width=[16,4096,16],height=[16,4096,16]," PAR "=1/1", "160x96 1/1" },
  { "", "1/1", ",width=[7,700,7],height=[7,700,7]," PAR "=1/1", "161x91 1/1" },
  { "", "1/1", ",width=[4,100,4],height=[4,100,4]," PAR "=1/1", "100x56 1/1" },
  { "crop-left=3 crop-bottom=7", "1/1", "", "157x83 1/1" },
  { "crop-left=3 crop-bottom=7", "1/1", ",width=[2,4096,2],height=[2,4096,2]," PAR "=1/1",
      "158x84 1/1" },
  { "crop-right=60 video-direction=90r", "1/1", "", "90x100 1/1" },
  { "crop-top=10", "1/1", ",width=320", "320x160 1/1" },
  { "", "1/1", ",width=90,height=90", "90x90 16/9" },
  { "", "1/1", ",width=90,height=90," PAR "=1/1", "90x90 1/1" },
  { "", "3/2", "," PAR "=1/1", "240x90 1/1" },
  { "", "3/2", ",width=120," PAR "=1/1", "120x45 1/1" },
  { "video-direction=90r", "1/1", ",height=80", "45x80 1/1" },
  { "video-direction=90l", "3/2", "," PAR "=1/1", "60x160 1/1" },
};

GST_START_TEST (the_output_keeps_the_proportions)
{
  g_autofree gchar *element = g_strconcat ("cudarotate ", shapes[__i__].properties, NULL);
  g_autofree gchar *input =
      g_strconcat (GRAY "width=160,height=90," PAR "=", shapes[__i__].par, NULL);
  g_autofree gchar *allowed = g_strconcat ("video/x-raw", shapes[__i__].allowed, NULL);
  GstVideoInfo info = negotiate (element, input, allowed);

  assert_shape (&info, shapes[__i__].expected);
}
GST_END_TEST

static const struct {
  const gchar *element, *input, *allowed, *expected;
} encodable[] = {
  { "cudarotate", "I420,width=1280,height=720", "height=480", "854x480 1/1" },
  { "cudawarp", "NV12,width=1280,height=720", "height=480", "854x480 1/1" },
  { "cudarotate", "YUY2,width=160,height=90", "width=80", "80x46 1/1" },
  { "cudawarp", "I420,width=72,height=128", "height=80", "46x80 1/1" },
  { "cudarotate video-direction=90r", "NV12,width=160,height=90", "height=80", "46x80 1/1" },
  { "cudarotate", "RGB,width=160,height=90", "format=I420,height=48", "86x48 1/1" },
  { "cudarotate", "I420,width=160,height=90", "width=[1,80],height=[1,45]", "80x44 1/1" },
  { "cudarotate", "I420,width=72,height=48," PAR "=32/27", PAR "=1/1", "86x48 1/1" },
  { "cudarotate fit=expand zoom=0.5", "I420,width=160,height=90", PAR "=1/1", "80x46 1/1" },
  /* These are not ours to choose, or need not be even. */
  { "cudarotate", "I420,width=161,height=91", "height=91", "161x91 1/1" },
  { "cudarotate", "I420,width=160,height=90", "height=45", "80x45 1/1" },
  { "cudarotate", "RGB,width=160,height=90", "height=48", "85x48 1/1" },
};

GST_START_TEST (a_size_that_we_choose_suits_an_encoder_and_has_no_border)
{
  g_autoptr (GstHarness) harness =
      cf_test_harness ("%s background=0xffffffff", encodable[__i__].element);
  g_autofree gchar *input = g_strconcat ("video/x-raw,format=", encodable[__i__].input, NULL);
  g_autofree gchar *allowed = g_strconcat ("video/x-raw,", encodable[__i__].allowed, NULL);

  gst_harness_set_sink_caps_str (harness, allowed);
  gst_harness_set_src_caps_str (harness, input);

  g_autoptr (GstBuffer) output = cf_test_harness_process (harness, blank_frame (harness));
  GstVideoInfo info = cf_test_harness_output_info (harness);
  g_autoptr (Picture) picture = picture_new_from_buffer (&info, output);

  assert_shape (&info, encodable[__i__].expected);
  for (int i = 0; i < info.width * info.height; i++)
    fail_if (picture->samples[0][i] > 16, "Pixel %d has some of the background", i);
}
GST_END_TEST

GST_START_TEST (a_white_background_is_as_bright_in_hdr_as_sdr_white)
{
  /* ITU-R BT.2408 puts it at 58% of PQ and 75% of HLG. */
  g_autoptr (GstHarness) harness = cf_test_harness ("cudarotate zoom=0.5 background=0xffffffff");
  g_autofree gchar *input =
      g_strconcat ("video/x-raw,format=I420_10LE,width=16,height=16,colorimetry=bt2100-",
          __i__ ? "hlg" : "pq", NULL);

  gst_harness_set_src_caps_str (harness, input);

  g_autoptr (GstBuffer) output = cf_test_harness_process (harness, blank_frame (harness));
  GstVideoInfo info = cf_test_harness_output_info (harness);
  g_autoptr (Picture) picture = picture_new_from_buffer (&info, output);

  ck_assert (fabs (picture->samples[0][0] - (64 + 876 * (__i__ ? 0.75 : 0.58))) < 2);
  ck_assert (picture->samples[1][0] == 512 && picture->samples[2][0] == 512);
}
GST_END_TEST

GST_START_TEST (directions_swap_the_shape_as_videoflip_does)
{
  const gchar *input = GRAY "width=72,height=48," PAR "=16/11";

  CF_TEST_SKIP_UNLESS (cf_test_has_element ("videoflip"), "videoflip is not installed");
  for (int direction = 0; direction < GST_VIDEO_ORIENTATION_AUTO; direction++) {
    g_autofree gchar *ours = g_strdup_printf ("cudarotate video-direction=%d", direction);
    g_autofree gchar *stock = g_strdup_printf ("videoflip video-direction=%d", direction);
    GstVideoInfo actual = negotiate (ours, input, "video/x-raw");
    GstVideoInfo expected = negotiate (stock, input, "video/x-raw");

    ck_assert_msg (gst_video_info_is_equal (&actual, &expected), "%s differs", ours);
  }
}
GST_END_TEST

GST_START_TEST (downstream_may_bring_a_size_within_the_limit)
{
  GstVideoInfo info = negotiate (
      "cudarotate fit=expand zoom=4", GRAY "width=8192,height=2", "video/x-raw,width=[1,8192]");

  assert_shape (&info, "8192x2 1/1");
}
GST_END_TEST

GST_START_TEST (a_size_that_cannot_be_is_refused)
{
  static const gchar *const cases[][3] = {
    { "fit=expand zoom=2", "video/x-raw", "20000x16" },
    { "fit=expand zoom=2", "video/x-raw,width=[2,32768,2]", "20000x16" },
    { "", "video/x-raw,height=16", "20000x16" },
    { "", "video/x-raw," PAR "=1/2", "20000x8" },
    { "crop-left=4000 crop-right=6000", "video/x-raw", "crop-left" },
    { "crop-bottom=9", "video/x-raw,width=8,height=8", "crop-bottom" },
  };
  g_autoptr (GstHarness) harness = cf_test_harness ("cudarotate %s", cases[__i__][0]);

  gst_harness_set_sink_caps_str (harness, cases[__i__][1]);
  gst_harness_set_src_caps_str (harness, GRAY "width=10000,height=8");
  ck_assert_int_eq (gst_harness_push (harness, blank_frame (harness)), GST_FLOW_NOT_NEGOTIATED);
  cf_test_expect_error (harness->element, cases[__i__][2]);
}
GST_END_TEST

/* Caps without colorimetry mean BT.601 up to 576 lines, and BT.709 above. */
GST_START_TEST (a_new_height_keeps_the_colors)
{
  static const gchar *const allowed[] = { "video/x-raw",
    "video/x-raw,colorimetry={bt709,bt601},chroma-site={mpeg2,jpeg}" };
  const gchar *input = "video/x-raw,format=NV12,width=640,height=16,framerate=30/1";
  g_autoptr (GstCaps) caps = gst_caps_from_string (input);
  GstVideoInfo before, after = negotiate ("cudarotate video-direction=90r", input, allowed[__i__]);

  ck_assert (gst_video_info_from_caps (&before, caps));
  ck_assert (gst_video_colorimetry_is_equal (&after.colorimetry, &before.colorimetry));
  ck_assert_int_eq (after.chroma_site, before.chroma_site);
}
GST_END_TEST

GST_START_TEST (a_flexible_source_makes_what_needs_no_scaling)
{
  CF_TEST_SKIP_UNLESS (cf_test_has_element ("videotestsrc"), "videotestsrc is not installed");

  GstElement *pipeline =
      cf_test_parse ("videotestsrc num-buffers=1 ! cudarotate name=rotate "
                     "video-direction=%s ! " GRAY "width=48,height=80 ! fakesink",
          __i__ ? "90r" : "horiz");

  cf_test_run_to_eos (pipeline);

  g_autoptr (GstPad) pad = gst_element_get_static_pad (cf_test_child (pipeline, "rotate"), "sink");
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);
  GstVideoInfo info;

  ck_assert (gst_video_info_from_caps (&info, caps));
  assert_shape (&info, __i__ ? "80x48 1/1" : "48x80 1/1");
  cf_test_stop (pipeline);
}
GST_END_TEST

GST_START_TEST (a_frame_passes_when_there_is_nothing_to_do)
{
  static const gchar *const idle[] = { "", "angle=-720 fit=cover interpolation=lanczos",
    "video-direction=auto fit=expand", "video-direction=180 angle=180" };

  for (gsize i = 0; i < G_N_ELEMENTS (idle); i++) {
    g_autoptr (GstHarness) harness = cf_test_harness ("cudarotate %s", idle[i]);

    gst_harness_set_src_caps_str (harness, GRAY "width=33,height=17");

    g_autoptr (GstBuffer) input = blank_frame (harness);
    g_autoptr (GstBuffer) output = cf_test_harness_process (harness, gst_buffer_ref (input));

    /* A buffer that is shared cannot take the matrix's meta, so another carries its memory. */
    ck_assert_ptr_eq (gst_buffer_peek_memory (output, 0), gst_buffer_peek_memory (input, 0));

    GstBuffer *unshared = blank_frame (harness);
    g_autoptr (GstBuffer) same = cf_test_harness_process (harness, unshared);

    ck_assert_ptr_eq (same, unshared);
    ck_assert_int_eq (cf_test_stat (harness->element, "uploads"), 0);
  }
}
GST_END_TEST

static Picture *
noise (void)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_NV12, 48, 30);

  return picture_new_noise (&info, 1);
}

/* The next frame must be @input under @settings, in the shape @shape. */
static void
expect_frame (
    GstHarness *harness, const Picture *input, const RotateSettings *settings, const gchar *shape)
{
  g_autoptr (Picture) actual = cf_test_filter (harness, input, CF_TEST_LAYOUT_DEFAULT);
  g_autoptr (Picture) expected = rotate_reference (settings, input, &actual->info, actual);

  assert_shape (&actual->info, shape);
  picture_assert_close (actual, expected, 2);
}

static int
count_new_caps (GstHarness *harness)
{
  int count = 0;

  for (GstEvent *event; (event = gst_harness_try_pull_event (harness)); gst_event_unref (event))
    count += GST_EVENT_TYPE (event) == GST_EVENT_CAPS;
  return count;
}

GST_START_TEST (only_a_change_of_size_renegotiates)
{
  static const struct {
    GstVideoOrientationMethod direction;
    double angle;
    RotateFit fit;
    int new_caps;
    const gchar *shape;
  } steps[] = {
    { GST_VIDEO_ORIENTATION_IDENTITY, 0, ROTATE_KEEP, 1, "48x30 1/1" },
    { GST_VIDEO_ORIENTATION_90R, 0, ROTATE_KEEP, 1, "30x48 1/1" },
    { GST_VIDEO_ORIENTATION_90L, 0, ROTATE_KEEP, 0, "30x48 1/1" },
    { GST_VIDEO_ORIENTATION_90L, 45, ROTATE_COVER, 0, "30x48 1/1" },
    { GST_VIDEO_ORIENTATION_90L, 45, ROTATE_EXPAND, 1, "56x56 1/1" },
    { GST_VIDEO_ORIENTATION_VERT, 45, ROTATE_EXPAND, 0, "56x56 1/1" },
    { GST_VIDEO_ORIENTATION_IDENTITY, 0, ROTATE_EXPAND, 1, "48x30 1/1" },
  };
  g_autoptr (GstHarness) harness = cf_test_harness ("cudarotate");
  g_autoptr (Picture) input = noise ();
  RotateSettings settings = ROTATE_DEFAULTS;

  for (gsize i = 0; i < G_N_ELEMENTS (steps); i++) {
    settings.direction = steps[i].direction;
    settings.angle = steps[i].angle;
    settings.fit = steps[i].fit;
    rotate_settings_apply (&settings, harness->element);
    expect_frame (harness, input, &settings, steps[i].shape);
    ck_assert_int_eq (count_new_caps (harness), steps[i].new_caps);
  }
}
GST_END_TEST

GST_START_TEST (downstream_decides_the_size_while_playing)
{
  g_autoptr (GstHarness) harness = cf_test_harness ("cudarotate");
  g_autoptr (Picture) input = noise ();
  RotateSettings settings = ROTATE_DEFAULTS;

  expect_frame (harness, input, &settings, "48x30 1/1");
  gst_harness_set_sink_caps_str (harness, "video/x-raw,width=64,height=40," PAR "=1/1");
  expect_frame (harness, input, &settings, "64x40 1/1");

  settings.direction = GST_VIDEO_ORIENTATION_90R;
  rotate_settings_apply (&settings, harness->element);
  expect_frame (harness, input, &settings, "64x40 1/1");
  gst_harness_set_sink_caps_str (harness, "video/x-raw");
  expect_frame (harness, input, &settings, "30x48 1/1");
}
GST_END_TEST

/* From @from at the first frame to @to at the fourth. */
static void
animate (GstElement *element, const gchar *property, double from, double to)
{
  g_autoptr (GstControlSource) source = gst_interpolation_control_source_new ();

  g_object_set (source, "mode", GST_INTERPOLATION_MODE_LINEAR, NULL);
  gst_timed_value_control_source_set (GST_TIMED_VALUE_CONTROL_SOURCE (source), 0, from);
  gst_timed_value_control_source_set (GST_TIMED_VALUE_CONTROL_SOURCE (source), GST_SECOND / 10, to);
  ck_assert (gst_object_add_control_binding (GST_OBJECT (element),
      gst_direct_control_binding_new_absolute (GST_OBJECT (element), property, source)));
}

GST_START_TEST (a_controller_animates_angle_and_zoom)
{
  static const gchar *const expanded[] = { "48x30 1/1", "72x64 1/1", "76x86 1/1", "54x84 1/1" };
  g_autoptr (GstHarness) harness = cf_test_harness ("cudarotate");
  g_autoptr (Picture) input = noise ();
  RotateSettings settings = ROTATE_DEFAULTS;

  settings.fit = __i__ ? ROTATE_EXPAND : ROTATE_KEEP;
  rotate_settings_apply (&settings, harness->element);
  animate (harness->element, "angle", 0, 90);
  animate (harness->element, "zoom", 1, 1.75);
  for (int frame = 0; frame < 4; frame++) {
    settings.angle = 30 * frame;
    settings.zoom = 1 + 0.25 * frame;
    expect_frame (harness, input, &settings, __i__ ? expanded[frame] : "48x30 1/1");
  }
}
GST_END_TEST

static void
set_crop (GstElement *element, const GstVideoInfo *info, GstVideoRectangle crop)
{
  g_object_set (element, "crop-left", crop.x, "crop-top", crop.y, "crop-right",
      info->width - crop.x - crop.w, "crop-bottom", info->height - crop.y - crop.h, NULL);
}

GST_START_TEST (the_crop_comes_first)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);
  g_autoptr (GstHarness) harness = cf_test_harness ("cudarotate");
  GstVideoInfo info = cf_test_random_info (rand, cf_test_formats[__i__], 60);
  g_autoptr (Picture) input = picture_new_noise (&info, __i__);
  RotateSettings settings = ROTATE_DEFAULTS;

  for (int frame = 0; frame < 4; frame++) {
    GstVideoRectangle *crop = &settings.crop;

    crop->x = g_rand_int_range (rand, 0, info.width);
    crop->y = g_rand_int_range (rand, 0, info.height);
    crop->w = g_rand_int_range (rand, 0, info.width - crop->x) + 1;
    crop->h = g_rand_int_range (rand, 0, info.height - crop->y) + 1;
    settings.angle = frame == 3 ? 20 : 0;
    rotate_settings_apply (&settings, harness->element);
    set_crop (harness->element, &info, *crop);

    g_autoptr (Picture) actual = cf_test_filter (harness, input, frame);
    g_autoptr (Picture) expected = rotate_reference (&settings, input, &actual->info, actual);

    ck_assert_int_eq (actual->info.width, crop->w);
    ck_assert_int_eq (actual->info.height, crop->h);
    picture_assert_close (actual, expected, 2);
  }
}
GST_END_TEST

static GstPadProbeReturn
count_allocation_queries (GstPad *pad, GstPadProbeInfo *info, gpointer count)
{
  *(int *) count += GST_QUERY_TYPE (GST_PAD_PROBE_INFO_QUERY (info)) == GST_QUERY_ALLOCATION;
  return GST_PAD_PROBE_OK;
}

GST_START_TEST (a_crop_pans_and_zooms_in_a_fixed_size)
{
  g_autoptr (GstHarness) harness = cf_test_harness ("cudarotate");
  g_autoptr (Picture) input = noise ();
  RotateSettings settings = ROTATE_DEFAULTS;
  int queries = 0;

  gst_harness_set_sink_caps_str (harness, "video/x-raw,width=48,height=30," PAR "=1/1");
  animate (harness->element, "crop-left", 0, 15);
  animate (harness->element, "crop-bottom", 0, 9);
  for (int frame = 0; frame < 4; frame++) {
    settings.crop = (GstVideoRectangle){ 5 * frame, 0, 48 - 5 * frame, 30 - 3 * frame };
    expect_frame (harness, input, &settings, "48x30 1/1");
    if (frame == 0)
      gst_pad_add_probe (harness->sinkpad, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM,
          count_allocation_queries, &queries, NULL);
  }
  ck_assert_int_eq (queries, 0);
}
GST_END_TEST

GST_START_TEST (only_the_cropped_rows_are_uploaded)
{
  CF_TEST_SKIP_UNLESS (cf_test_backend () != CF_TEST_CPU, "the CPU uploads nothing");

  g_autoptr (GstHarness) harness = cf_test_harness ("cudarotate crop-top=100 crop-bottom=136");

  gst_harness_set_src_caps_str (harness, GRAY "width=256,height=256");
  gst_buffer_unref (cf_test_harness_process (harness, blank_frame (harness)));
  ck_assert_int_eq (cf_test_stat (harness->element, "bytes-uploaded"), 20 * 256);
}
GST_END_TEST

GST_START_TEST (what_it_cannot_do_is_an_error)
{
  static const gchar *const cases[][3] = {
    { "video-direction=custom", "video/x-raw", "set the angle property" },
    { "angle=45 add-borders=false", "video/x-raw,width=400,height=1", "squeezed" },
    { "angle=45", "video/x-raw", "squeezed" },
  };
  g_autoptr (GstHarness) harness = cf_test_harness ("cudarotate %s", cases[__i__][0]);

  gst_harness_set_sink_caps_str (harness, cases[__i__][1]);
  gst_harness_set_src_caps_str (
      harness, __i__ < 2 ? GRAY "width=64,height=64" : GRAY "width=64,height=64," PAR "=1000/1");
  ck_assert_int_eq (gst_harness_push (harness, blank_frame (harness)), GST_FLOW_ERROR);
  cf_test_expect_error (harness->element, cases[__i__][2]);
}
GST_END_TEST

static Suite *
rotate_caps_suite (void)
{
  Suite *suite = suite_create ("rotate-caps");
  TCase *cases = cf_test_case (suite, "caps");

  tcase_add_loop_test (cases, the_output_keeps_the_proportions, 0, G_N_ELEMENTS (shapes));
  tcase_add_loop_test (
      cases, a_size_that_we_choose_suits_an_encoder_and_has_no_border, 0, G_N_ELEMENTS (encodable));
  tcase_add_loop_test (cases, a_white_background_is_as_bright_in_hdr_as_sdr_white, 0, 2);
  tcase_add_test (cases, directions_swap_the_shape_as_videoflip_does);
  tcase_add_test (cases, downstream_may_bring_a_size_within_the_limit);
  tcase_add_loop_test (cases, a_size_that_cannot_be_is_refused, 0, 6);
  tcase_add_loop_test (cases, a_new_height_keeps_the_colors, 0, 2);
  tcase_add_loop_test (cases, a_flexible_source_makes_what_needs_no_scaling, 0, 2);
  tcase_add_test (cases, a_frame_passes_when_there_is_nothing_to_do);
  tcase_add_test (cases, only_a_change_of_size_renegotiates);
  tcase_add_test (cases, downstream_decides_the_size_while_playing);
  tcase_add_loop_test (cases, a_controller_animates_angle_and_zoom, 0, 2);
  tcase_add_loop_test (cases, the_crop_comes_first, 0, CF_TEST_N_FORMATS);
  tcase_add_test (cases, a_crop_pans_and_zooms_in_a_fixed_size);
  tcase_add_test (cases, only_the_cropped_rows_are_uploaded);
  tcase_add_loop_test (cases, what_it_cannot_do_is_an_error, 0, 3);
  return suite;
}

CF_TEST_MAIN (rotate_caps)
