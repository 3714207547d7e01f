/* The library gives the elements' pictures, which other tests hold to the references. */
#include "reference/fog.h"
#include "support/library.h"

#define ROUNDS 24

static const struct {
  const char *kind, *settings, *second_pad;
  gboolean resizes;
} subjects[] = {
  { "color", "" },
  { "color", "saturation=0.3 red-gain=1.2 matrix=<<0,1,0,0>,<1,0,0,0.1>,<0,0,1,0>>" },
  { "dehaze", "strength=0" },
  { "dehaze", "strength=1.2 roi-x=3" },
  { "dehaze", "method=dcp view=split" },
  { "dehaze", "airlight=0xffc0c8d0", "transmission" },
  { "denoise", "noise=20" },
  { "blend", "alpha=0.6 xpos=3 ypos=5", "overlay" },
  { "blend", "mode=multiply relative-width=1 anchor=center", "overlay" },
  { "rotate", "", NULL, TRUE },
  { "rotate", "angle=20 video-direction=90r interpolation=bicubic background=0x80ff0000", NULL,
      TRUE },
  { "warp", "distortion=<-0.3,0.1,0,0> pan=5", NULL, TRUE },
};

static CfTestPicture *
place_anywhere (GRand *rand, CfContext *context, const Picture *picture)
{
  static const CfTestLayout layouts[] = { CF_TEST_LAYOUT_DEFAULT, CF_TEST_LAYOUT_PADDED,
    CF_TEST_LAYOUT_TIGHT, CF_TEST_LAYOUT_UNALIGNED };
  GstBuffer *buffer =
      cf_test_buffer (picture, layouts[g_rand_int_range (rand, 0, G_N_ELEMENTS (layouts))]);

  return cf_test_picture_new (
      context, &picture->info, buffer, g_rand_int_range (rand, 0, CF_TEST_N_PLACES));
}

static GstVideoInfo
at_size (GstVideoInfo info, const GstVideoInfo *size)
{
  GstVideoInfo sized = cf_test_info (GST_VIDEO_INFO_FORMAT (&info), size->width, size->height);

  sized.colorimetry = info.colorimetry;
  sized.chroma_site = info.chroma_site;
  return sized;
}

static GstBuffer *
run_element (int subject, const Picture *input, const Picture *second, const GstVideoInfo *output)
{
  g_autoptr (GstHarness) harness =
      cf_test_harness ("cuda%s %s", subjects[subject].kind, subjects[subject].settings);
  GstHarness *side = NULL;

  /* The library always measures. */
  if (g_object_class_find_property (G_OBJECT_GET_CLASS (harness->element), "post-messages"))
    g_object_set (harness->element, "post-messages", TRUE, NULL);
  gst_harness_set_sink_caps (harness, gst_video_info_to_caps (output));
  cf_test_harness_set_info (harness, &input->info);
  if (second) {
    side = gst_harness_new_with_element (harness->element, subjects[subject].second_pad, NULL);
    cf_test_harness_set_info (side, &second->info);
    fail_unless_equals_int (
        gst_harness_push (side, cf_test_buffer (second, CF_TEST_LAYOUT_DEFAULT)), GST_FLOW_OK);
  }

  GstBuffer *result =
      cf_test_harness_process (harness, cf_test_buffer (input, CF_TEST_LAYOUT_DEFAULT));
  g_clear_pointer (&side, gst_harness_teardown);
  return result;
}

GST_START_TEST (pictures_equal_the_elements_in_any_format_layout_and_place)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);
  g_autoptr (CfContext) context = cf_test_context_open ();
  const char *pad = subjects[__i__].second_pad;

  for (int round = 0; round < ROUNDS; round++) {
    GstVideoInfo from = cf_test_random_info (rand, GST_VIDEO_FORMAT_UNKNOWN, 70);
    GstVideoInfo other = cf_test_random_info (rand, GST_VIDEO_FORMAT_UNKNOWN, 70);
    GstVideoInfo to =
        at_size (round % 2 ? other : from, subjects[__i__].resizes && round % 3 ? &other : &from);
    GstVideoInfo beside = cf_test_random_info (
        rand, g_strcmp0 (pad, "overlay") ? GST_VIDEO_FORMAT_GRAY8 : GST_VIDEO_FORMAT_UNKNOWN, 40);
    gboolean is_in_place = round % 4 == 0 && !subjects[__i__].resizes;
    g_autoptr (Picture) input = picture_new_noise (&from, round), blank = picture_new (&to);
    g_autoptr (Picture) second = pad ? picture_new_noise (&beside, 7) : NULL;
    g_autoptr (CfTestPicture) src = place_anywhere (rand, context, input);
    g_autoptr (CfTestPicture) apart = place_anywhere (rand, context, blank);
    CfTestPicture *dst = is_in_place ? src : apart;
    g_autoptr (CfFilter) filter =
        cf_test_filter_open (context, subjects[__i__].kind, subjects[__i__].settings);

    if (second) {
      g_autoptr (CfTestPicture) given = place_anywhere (rand, context, second);

      cf_test_ok (cf_filter_set_second (filter, &given->picture));
    }
    cf_test_ok (cf_filter_process (filter, &src->picture, &dst->picture, 0));

    g_autoptr (GstBuffer) expected = run_element (__i__, input, second, &to);
    g_autoptr (Picture) wanted = picture_new_from_buffer (&to, expected);
    g_autoptr (Picture) result = picture_new_from_buffer (&to, cf_test_picture_fetch (dst));
    g_autoptr (Picture) after = picture_new_from_buffer (&from, cf_test_picture_fetch (src));

    /* A GPU has other kernels for rows that are not aligned, which may round the other way. */
    double last_place = 255.0 / ((1 << to.finfo->depth[0]) - 1);

    picture_assert_close (
        result, wanted, cf_test_backend () == CF_TEST_CUDA ? 1.001 * last_place : 0);
    picture_assert_close (after, is_in_place ? result : input, 0);
  }
}
GST_END_TEST

GST_START_TEST (a_stream_has_the_elements_pictures_and_readings)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_NV12, 160, 90);
  g_autoptr (CfContext) context = cf_test_context_open ();
  g_autoptr (CfFilter) filter = cf_test_filter_open (context, "dehaze", "smoothing=0.1");
  g_autoptr (GstHarness) harness = cf_test_harness ("cudadehaze smoothing=0.1 post-messages=true");

  cf_test_harness_set_info (harness, &info);
  for (guint i = 0; i < 8; i++) {
    FogScene scene = FOG_SCENE;

    scene.density = 1 - 0.03 * i;
    if (i == 5) {
      GstSegment segment;

      cf_filter_flush (filter);
      gst_segment_init (&segment, GST_FORMAT_TIME);
      gst_harness_push_event (harness, gst_event_new_flush_start ());
      gst_harness_push_event (harness, gst_event_new_flush_stop (TRUE));
      gst_harness_push_event (harness, gst_event_new_segment (&segment));
    }

    g_autoptr (Picture) input = fog_picture (&info, scene);
    GstBuffer *buffer = cf_test_stamp (cf_test_buffer (input, CF_TEST_LAYOUT_DEFAULT), i * i);
    g_autoptr (CfTestPicture) frame = cf_test_picture_new (
        context, &info, cf_test_buffer (input, CF_TEST_LAYOUT_PADDED), i % CF_TEST_N_PLACES);

    cf_test_ok (cf_filter_process (
        filter, &frame->picture, &frame->picture, (gint64) GST_BUFFER_PTS (buffer)));

    g_autoptr (GstBuffer) expected = cf_test_harness_process (harness, buffer);
    FogReport report = fog_next_report (harness);
    double airlight[3];

    cf_test_assert_same_samples (&info, cf_test_picture_fetch (frame), expected);
    fail_unless_equals_float (cf_test_filter_get (filter, "haze"), report.haze);
    fail_unless_equals_float (cf_test_filter_get (filter, "confidence"), report.confidence);
    fail_unless_equals_int (cf_filter_get (filter, "measured-airlight", airlight, 3), 3);
    fog_assert_between (airlight[2] * 255 - report.rgb[2], -0.5, 0.5);
  }
}
GST_END_TEST

GST_START_TEST (the_natural_output_keeps_its_colors)
{
  g_autoptr (CfContext) context = cf_test_context_open ();
  g_autoptr (CfFilter) filter = cf_test_filter_open (context, "rotate", "video-direction=90r");
  CfPicture src = { CF_FORMAT_NV12, 720, 480, .aspect_n = 8, .aspect_d = 9 }, dst;

  cf_test_ok (cf_filter_describe_output (filter, &src, &dst));
  fail_unless (dst.width == 480 && dst.height == 720 && dst.aspect_n == 9 && dst.aspect_d == 8);
  /* Unsaid, 720 rows would mean BT.709 and chroma on the left. */
  fail_unless (dst.color.matrix == 6 && dst.color.site == CF_SITE_CENTER);
}
GST_END_TEST

GST_START_TEST (a_picture_that_says_nothing_is_sdr_beside_hdr)
{
  /* In PQ, 0.58 is 203 nits, which is SDR's white. */
  guint16 white = (guint16) (0.58 * 65535);
  guint8 result = 0;
  CfPicture src = { CF_FORMAT_GRAY16_LE, 1, 1, { &white }, { 2 }, .color.transfer = 16 };
  CfPicture dst = { CF_FORMAT_GRAY8, 1, 1, { &result }, { 1 } };
  g_autoptr (CfContext) context = cf_test_context_open ();
  g_autoptr (CfFilter) filter = cf_filter_open (context, "color");

  cf_test_ok (cf_filter_process (filter, &src, &dst, CF_NO_TIME));
  fog_assert_between (result, 215, 255);
  dst.color.transfer = 16;
  cf_test_ok (cf_filter_process (filter, &src, &dst, CF_NO_TIME));
  fog_assert_between (result, 147, 149);
}
GST_END_TEST

GST_START_TEST (planes_are_laid_out_in_the_formats_order)
{
  CfPicture picture = { CF_FORMAT_YV12, 70, 5 };
  size_t size = cf_picture_lay_out (&picture, NULL);
  g_autofree guint8 *memory = g_malloc0 (size);
  guint8 rgb[5][70][3];
  g_autoptr (CfContext) context = cf_test_context_open ();
  g_autoptr (CfFilter) filter = cf_filter_open (context, "color");

  fail_unless (!picture.data[0] && cf_picture_lay_out (&picture, memory) == size);
  /* Red, in BT.601. YV12 has V before U. */
  memset (picture.data[0], 81, picture.stride[0] * 5);
  memset (picture.data[1], 240, picture.stride[1] * 3);
  memset (picture.data[2], 90, picture.stride[2] * 3);
  cf_test_ok (cf_filter_process (
      filter, &picture, &(CfPicture){ CF_FORMAT_RGB, 70, 5, { rgb }, { sizeof rgb[0] } }, 0));
  fail_unless (rgb[4][69][0] >= 253 && rgb[4][69][1] <= 2 && rgb[4][69][2] <= 2);
}
GST_END_TEST

static Suite *
pictures_suite (void)
{
  Suite *suite = suite_create ("library pictures");
  TCase *cases = cf_test_case (suite, "general");

  tcase_add_loop_test (cases, pictures_equal_the_elements_in_any_format_layout_and_place, 0,
      G_N_ELEMENTS (subjects));
  tcase_add_test (cases, a_stream_has_the_elements_pictures_and_readings);
  tcase_add_test (cases, the_natural_output_keeps_its_colors);
  tcase_add_test (cases, a_picture_that_says_nothing_is_sdr_beside_hdr);
  tcase_add_test (cases, planes_are_laid_out_in_the_formats_order);
  return suite;
}

CF_TEST_MAIN (pictures)
