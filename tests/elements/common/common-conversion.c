/* Every video element gives the format that downstream asks for. The converter's own suite holds
 * its pixels to the reference. */
#include "support/recording.h"
#include "support/subjects.h"
#include "support/support.h"

#define SIZE "width=64,height=48,framerate=30/1"

static GstHarness *
start (const gchar *line, const gchar *input, const gchar *output)
{
  GstHarness *harness = cf_test_harness ("%s", line);
  g_autofree gchar *from = g_strdup_printf ("video/x-raw," SIZE ",%s", input);
  g_autofree gchar *to = g_strdup_printf ("video/x-raw,%s", output);

  gst_harness_set_sink_caps_str (harness, to);
  gst_harness_set_src_caps_str (harness, from);
  return harness;
}

static GstVideoInfo
input_info (GstHarness *harness)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (harness->srcpad);
  GstVideoInfo info;

  fail_unless (gst_video_info_from_caps (&info, caps));
  return info;
}

static gchar *
output_field (GstHarness *harness, const gchar *field)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (harness->sinkpad);

  fail_unless (caps, "nothing was negotiated");
  return g_strdup (gst_structure_get_string (gst_caps_get_structure (caps, 0), field));
}

static void
ask_for (GstHarness *harness, GstVideoFormat format)
{
  gst_harness_set_sink_caps (harness,
      gst_caps_new_simple (
          "video/x-raw", "format", G_TYPE_STRING, gst_video_format_to_string (format), NULL));
}

static gboolean
holds_no_more (GstVideoFormat output, GstVideoFormat input)
{
  const GstVideoFormatInfo *to = gst_video_format_get_info (output),
                           *from = gst_video_format_get_info (input);

  return to->depth[0] <= from->depth[0] && !GST_VIDEO_FORMAT_INFO_IS_GRAY (from) &&
      to->w_sub[1] + to->h_sub[1] >= from->w_sub[1] + from->h_sub[1];
}

/* With nothing to gain from the output's format, converting is a last step like any other. */
GST_START_TEST (the_result_is_converted_last)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);

  for (int round = 0; round < 6;) {
    GstVideoInfo info = cf_test_random_info (rand, GST_VIDEO_FORMAT_UNKNOWN, 70);
    GstVideoFormat format = cf_test_formats[g_rand_int_range (rand, 0, CF_TEST_N_FORMATS)];

    if (!holds_no_more (format, GST_VIDEO_INFO_FORMAT (&info)))
      continue;

    g_autoptr (GstHarness) plain = cf_subject_harness (&cf_subjects[__i__], "");
    g_autoptr (GstHarness) converter = cf_test_harness ("cudacolor");
    g_autoptr (GstHarness) both = cf_subject_harness (&cf_subjects[__i__], "");
    g_autoptr (Picture) scene = cf_subject_scene (&info, round);

    ask_for (converter, format);
    ask_for (both, format);

    g_autoptr (Picture) between = cf_test_filter (plain, scene, CF_TEST_LAYOUT_DEFAULT);
    g_autoptr (Picture) expected = cf_test_filter (converter, between, CF_TEST_LAYOUT_DEFAULT);
    g_autoptr (Picture) actual = cf_test_filter (both, scene, round++ % CF_TEST_N_LAYOUTS);

    fail_unless_equals_int (GST_VIDEO_INFO_FORMAT (&actual->info), format);
    picture_assert_close (actual, expected, 0);
  }
}
GST_END_TEST

/* A videoconvert before the element passes its input on, and no precision is lost by that. */
GST_START_TEST (a_deeper_output_is_converted_first)
{
  const CfSubject *subject = &cf_subjects[__i__];
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_NV12, 63, 47);
  g_autoptr (GstHarness) converter = cf_test_harness ("cudacolor");
  g_autoptr (GstHarness) plain = cf_subject_harness (subject, "");
  g_autoptr (GstHarness) both = cf_subject_harness (subject, "");
  g_autoptr (Picture) scene = cf_subject_scene (&info, 1);

  ask_for (converter, GST_VIDEO_FORMAT_I420_10LE);
  ask_for (both, GST_VIDEO_FORMAT_I420_10LE);

  g_autoptr (Picture) between = cf_test_filter (converter, scene, CF_TEST_LAYOUT_DEFAULT);
  g_autoptr (Picture) expected = cf_test_filter (plain, between, CF_TEST_LAYOUT_DEFAULT);
  g_autoptr (Picture) actual = cf_test_filter (both, scene, CF_TEST_LAYOUT_PADDED);

  /* What is drawn or equalized goes by the input's own levels. */
  if (!(subject->traits & CF_SUBJECT_COUNTS_LEVELS))
    picture_assert_close (actual, expected, 0);
  fail_unless_equals_int (GST_VIDEO_INFO_FORMAT (&actual->info), GST_VIDEO_FORMAT_I420_10LE);
}
GST_END_TEST

GST_START_TEST (hdr_reaches_plain_rgb_as_sdr)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_P010_10LE, 64, 48);
  g_autoptr (GstHarness) plain = cf_subject_harness (&cf_subjects[__i__], "");
  g_autoptr (GstHarness) named = cf_subject_harness (&cf_subjects[__i__], "");

  gst_video_colorimetry_from_string (&info.colorimetry, __i__ % 2 ? "bt2100-hlg" : "bt2100-pq");
  ask_for (plain, GST_VIDEO_FORMAT_BGRx);
  gst_harness_set_sink_caps_str (named, "video/x-raw,format=BGRx,colorimetry=sRGB");

  g_autoptr (Picture) scene = cf_subject_scene (&info, 1);
  g_autoptr (Picture) actual = cf_test_filter (plain, scene, CF_TEST_LAYOUT_DEFAULT);
  g_autoptr (Picture) expected = cf_test_filter (named, scene, CF_TEST_LAYOUT_DEFAULT);
  picture_assert_close (actual, expected, 0);
}
GST_END_TEST

static const struct {
  const gchar *line, *input, *offered, *chosen;
} choices[] = {
  { "cudadehaze", "NV12", "RGBA, I420, NV12", "NV12" },
  { "cudadehaze", "NV12", "RGBA, GRAY8, Y444, I420", "I420" },
  { "cudadehaze", "YUY2", "NV12, BGRx, GRAY8", "BGRx" },
  { "cudadehaze", "YUY2", "NV12, BGRx, Y42B", "Y42B" },
  { "cudadehaze", "P010_10LE", "NV12, RGBA, I420_10LE", "I420_10LE" },
  { "cudadehaze", "P010_10LE", "GRAY16_LE, NV12", "NV12" },
  { "cudadehaze", "RGBA", "RGBx, ABGR", "ABGR" },
  { "cudadehaze", "RGB", "Y444, BGRA, BGRx", "BGRx" },
  { "cudadehaze", "GRAY16_LE", "GRAY8, P010_10LE", "P010_10LE" },
  { "cudadehaze", "GRAY8", "NV12, GRAY16_LE", "GRAY16_LE" },
  { "cudacolor red-gain=2", "GRAY8", "GRAY16_LE, RGB", "RGB" },
  { "cudacolor red-gain=2", "GRAY8", "RGB, GRAY8", "GRAY8" },
  { "cudarotate angle=9", "I420", "RGBA, RGB", "RGB" },
  { "cudarotate angle=9 background=0", "I420", "RGB, RGBA", "RGBA" },
};

GST_START_TEST (the_format_that_loses_least_is_chosen)
{
  g_autofree gchar *input = g_strdup_printf ("format=%s", choices[__i__].input);
  g_autofree gchar *output = g_strdup_printf ("format={ %s }", choices[__i__].offered);
  g_autoptr (GstHarness) harness = start (choices[__i__].line, input, output);
  g_autofree gchar *format = output_field (harness, "format");

  fail_unless_equals_string (format, choices[__i__].chosen);
}
GST_END_TEST

static const struct {
  const gchar *input, *asked, *stated;
  gboolean changes;
} colors[] = {
  { "format=I420", "format=I420", NULL, FALSE },
  { "format=I420,colorimetry=bt709", "colorimetry={ bt601, bt709 }", "bt709", FALSE },
  { "format=I420,colorimetry=bt709", "colorimetry=bt601", "bt601", TRUE },
  { "format=I420,colorimetry=bt709", "colorimetry=1:3:5:1", "1:3:5:1", TRUE },
  { "format=I420,colorimetry=bt709", "colorimetry=2:3:7:1", "2:3:7:1", FALSE },
  { "format=I420,colorimetry=bt709", "colorimetry=2:3:5:7", "2:3:5:7", TRUE },
  { "format=I420,colorimetry=2:3:0:0", "colorimetry=2:3:5:7", "2:3:5:7", FALSE },
  { "format=I420,colorimetry=2:0:0:0", "colorimetry=bt709", "bt709", FALSE },
  { "format=I420,colorimetry=1:0:0:0", "colorimetry=bt709", "bt709", TRUE },
  { "format=I420,colorimetry=bt709", "colorimetry=2:0:0:0", "2:0:0:0", FALSE },
  { "format=I420,chroma-site=jpeg", "chroma-site=mpeg2", NULL, TRUE },
  { "format=I420,chroma-site=jpeg", "chroma-site={ mpeg2, jpeg }", NULL, FALSE },
  { "format=I420", "chroma-site=mpeg2", NULL, FALSE },
  { "format=I420,colorimetry=bt709", "format=RGB", "sRGB", TRUE },
  { "format=I420,colorimetry=1:4:7:1", "format=NV12", "1:4:7:1", TRUE },
  { "format=RGB,colorimetry=sRGB", "format=I420", "2:4:7:1", TRUE },
  { "format=P010_10LE,colorimetry=bt2100-pq", "format=I420_10LE", "bt2100-pq", TRUE },
  { "format=P010_10LE,colorimetry=bt2100-pq", "format=RGB", "sRGB", TRUE },
  { "format=I420_10LE,colorimetry=bt2100-hlg", "format=RGBP", "sRGB", TRUE },
  { "format=RGBA64_LE,colorimetry=1:1:14:7", "format=BGRA", "sRGB", TRUE },
  { "format=P010_10LE,colorimetry=bt2100-pq", "format=GRAY8", "1:4:7:1", TRUE },
  { "format=P010_10LE,colorimetry=bt2100-pq", "format=RGBA64_LE", "1:1:14:7", TRUE },
  { "format=P010_10LE,colorimetry=bt2100-pq", "format=RGB,colorimetry=1:1:14:7", "1:1:14:7", TRUE },
  { "format=P010_10LE,colorimetry=bt2100-pq", "colorimetry=bt2020-10", "bt2020-10", TRUE },
  { "format=P010_10LE,colorimetry=bt2100-hlg", "colorimetry=bt2100-pq", "bt2100-pq", TRUE },
  { "format=P010_10LE", "colorimetry=2:4:14:0", "2:4:14:0", TRUE },
};

static gboolean
is_same_colorimetry (const gchar *a, const gchar *b)
{
  GstVideoColorimetry first, second;

  if (!a || !b)
    return a == b;
  fail_unless (gst_video_colorimetry_from_string (&first, a) &&
      gst_video_colorimetry_from_string (&second, b));
  /* Two names of one curve. */
  if (first.transfer == GST_VIDEO_TRANSFER_BT601 && second.transfer == GST_VIDEO_TRANSFER_SRGB)
    first.transfer = second.transfer;
  return gst_video_colorimetry_is_equal (&first, &second);
}

GST_START_TEST (colors_are_converted_and_never_relabelled)
{
  g_autoptr (GstHarness) harness = start ("cudacolor", colors[__i__].input, colors[__i__].asked);
  GstVideoInfo info = input_info (harness);
  g_autoptr (Picture) noise = picture_new_noise (&info, 1);
  g_autoptr (GstBuffer) input = cf_test_buffer (noise, CF_TEST_LAYOUT_DEFAULT);
  g_autoptr (GstBuffer) output = cf_test_harness_process (harness, gst_buffer_ref (input));
  g_autofree gchar *stated = output_field (harness, "colorimetry");
  GstMapInfo map;

  fail_unless (is_same_colorimetry (stated, colors[__i__].stated), "the caps say %s", stated);
  fail_unless_equals_int (output != input, colors[__i__].changes);
  fail_unless (gst_buffer_map (input, &map, GST_MAP_READ));
  fail_unless_equals_int (
      gst_buffer_memcmp (output, 0, map.data, map.size) != 0, colors[__i__].changes);
  gst_buffer_unmap (input, &map);
}
GST_END_TEST

GST_START_TEST (hdr_metadata_goes_with_hdr)
{
  g_autoptr (GstHarness) harness = start ("cudacolor",
      "format=P010_10LE,colorimetry=bt2100-pq,content-light-level=(string)1000:400",
      __i__ ? "format=NV12,colorimetry=bt709" : "format=I420_10LE");
  g_autofree gchar *level = output_field (harness, "content-light-level");

  fail_unless_equals_int (level == NULL, __i__);
}
GST_END_TEST

static gchar *
format_after (GstElement *pipeline, const gchar *name)
{
  g_autoptr (GstPad) pad = gst_element_get_static_pad (cf_test_child (pipeline, name), "src");
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);

  return g_strdup (gst_structure_get_string (gst_caps_get_structure (caps, 0), "format"));
}

GST_START_TEST (a_chain_converts_once_at_its_end)
{
  GstElement *pipeline = cf_test_parse (
      "videotestsrc num-buffers=3 ! video/x-raw,format=YUY2," SIZE
      " ! cudadehaze ! queue ! cudablend ! "
      "cudacolor saturation=0.5 ! cudahistogram draw=overlay name=before ! cudarotate angle=3 "
      "name=last ! "
      "video/x-raw,format=RGBA,width=32,height=32,pixel-aspect-ratio=1/1 ! fakesink name=out");
  g_autoptr (GPtrArray) frames = cf_test_record (pipeline, "out");

  cf_test_run_to_eos (pipeline);

  g_autofree gchar *before = format_after (pipeline, "before"),
                   *last = format_after (pipeline, "last");
  int transfers = cf_test_backend () == CF_TEST_CPU ? 0 : 3;

  fail_unless_equals_string (before, "YUY2");
  fail_unless_equals_string (last, "RGBA");
  fail_unless_equals_int (frames->len, 3);
  fail_unless_equals_int (cf_test_total (pipeline, "uploads"), transfers);
  fail_unless_equals_int (cf_test_total (pipeline, "downloads"), transfers);
  cf_test_stop (pipeline);
}
GST_END_TEST

static const gchar *const tails[] = { "", "! cudahistogram", "! queue ! cudarotate ! cudacolor" };

static Picture *
play_one (const gchar *source, const gchar *element, const gchar *tail, const gchar *format)
{
  g_autofree gchar *line = g_strdup_printf (
      "videotestsrc num-buffers=1 pattern=solid-color foreground-color=0xff606060 ! "
      "video/x-raw,%s," SIZE " ! videoconvert ! %s %s ! video/x-raw,format=%s ! fakesink name=out",
      source, element, tail, format);
  g_autoptr (GPtrArray) frames = cf_test_record_line (line);

  return g_ptr_array_steal_index (frames, 0);
}

GST_START_TEST (transparent_corners_reach_the_output)
{
  const gchar *source = __i__ % 2 ? "format=I420" : "format=P010_10LE";
  g_autoptr (Picture) result =
      play_one (source, "cudarotate angle=30 background=0", tails[__i__ / 2], "RGBA");

  fail_unless_equals_int (PICTURE_AT (result, 3, 0, 0), 0);
  fail_unless_equals_int (PICTURE_AT (result, 3, 32, 24), 255);
  g_assert_cmpfloat_with_epsilon (PICTURE_AT (result, 1, 32, 24), 0x60, 2);
}
GST_END_TEST

GST_START_TEST (gray_keeps_its_tint)
{
  const gchar *source = __i__ % 2 ? "format=GRAY8" : "format=GRAY16_LE";
  g_autoptr (Picture) result =
      play_one (source, "cudacolor red-gain=2 blue-gain=0", tails[__i__ / 2], "RGB");

  g_assert_cmpfloat (PICTURE_AT (result, 1, 5, 5), >, 80);
  g_assert_cmpfloat_with_epsilon (
      PICTURE_AT (result, 0, 5, 5), 2 * PICTURE_AT (result, 1, 5, 5), 2);
  fail_unless_equals_int (PICTURE_AT (result, 2, 5, 5), 0);
}
GST_END_TEST

GST_START_TEST (a_tint_that_is_set_later_shows_too)
{
  g_autoptr (GstHarness) harness =
      start ("cudacolor name=tint ! cudarotate", "format=GRAY8", "format=RGB");
  GstVideoInfo info = input_info (harness);
  g_autoptr (Picture) scene = cf_subject_scene (&info, 1);

  picture_free (cf_subject_process (harness, cf_test_buffer (scene, CF_TEST_LAYOUT_DEFAULT)));
  g_object_set (cf_test_child (harness->element, "tint"), "blue-gain", 0.0, NULL);

  g_autoptr (Picture) result =
      cf_subject_process (harness, cf_test_buffer (scene, CF_TEST_LAYOUT_DEFAULT));
  fail_unless_equals_int (PICTURE_AT (result, 0, 5, 5), PICTURE_AT (scene, 0, 5, 5));
  fail_unless_equals_int (PICTURE_AT (result, 2, 5, 5), 0);
}
GST_END_TEST

GST_START_TEST (a_logo_keeps_the_chroma_that_the_output_holds)
{
  g_autoptr (GPtrArray) frames = cf_test_record_line (
      "videotestsrc num-buffers=1 pattern=black ! video/x-raw,format=I420," SIZE
      " ! videoconvert ! "
      "cudablend name=b xpos=3 ypos=3 ! video/x-raw,format=RGB ! fakesink name=out "
      "videotestsrc num-buffers=1 pattern=red ! video/x-raw,format=RGBA,width=1,height=1 ! "
      "b.overlay");
  const Picture *result = frames->pdata[0];

  fail_unless_equals_int (PICTURE_AT (result, 0, 3, 3), 255);
  fail_unless_equals_int (PICTURE_AT (result, 1, 3, 3), 0);
  fail_unless_equals_int (PICTURE_AT (result, 0, 2, 3), 0);
}
GST_END_TEST

GST_START_TEST (messages_describe_the_input)
{
  g_autoptr (GstStructure) unconverted = NULL;

  for (int converts = 0; converts < 2; converts++) {
    g_autoptr (GstHarness) harness = start ("cudahistogram draw=overlay attach-meta=true",
        "format=NV12", converts ? "format=RGBA" : "format=NV12");
    GstVideoInfo info = input_info (harness);
    g_autoptr (Picture) scene = cf_subject_scene (&info, 1);

    picture_free (cf_subject_process (harness, cf_test_buffer (scene, CF_TEST_LAYOUT_DEFAULT)));

    g_autoptr (GstMessage) message = cf_test_pop_message (harness->element, GST_MESSAGE_ELEMENT);
    if (converts)
      fail_unless (gst_structure_is_equal (gst_message_get_structure (message), unconverted));
    else
      unconverted = gst_structure_copy (gst_message_get_structure (message));
  }
}
GST_END_TEST

GST_START_TEST (downstream_may_change_its_mind)
{
  static const GstVideoFormat formats[] = { GST_VIDEO_FORMAT_RGBA, GST_VIDEO_FORMAT_NV12,
    GST_VIDEO_FORMAT_P010_10LE, GST_VIDEO_FORMAT_GRAY8, GST_VIDEO_FORMAT_NV12 };
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_NV12, 64, 48);
  g_autoptr (GstHarness) harness = cf_subject_harness (&cf_subjects[__i__], "");
  g_autoptr (Picture) scene = cf_subject_scene (&info, 1);

  for (guint i = 0; i < G_N_ELEMENTS (formats); i++) {
    g_autoptr (GstHarness) fresh = cf_subject_harness (&cf_subjects[__i__], "");

    ask_for (harness, formats[i]);
    ask_for (fresh, formats[i]);

    g_autoptr (Picture) actual = cf_test_filter (harness, scene, CF_TEST_LAYOUT_DEFAULT);
    g_autoptr (Picture) expected = cf_test_filter (fresh, scene, CF_TEST_LAYOUT_DEFAULT);
    picture_assert_close (actual, expected, 0);
  }
}
GST_END_TEST

static Suite *
conversion_suite (void)
{
  Suite *suite = suite_create ("common-conversion");
  TCase *cases = cf_test_case (suite, "general");

  tcase_add_loop_test (cases, the_result_is_converted_last, 0, cf_n_video_subjects);
  tcase_add_loop_test (cases, a_deeper_output_is_converted_first, 0, cf_n_video_subjects);
  tcase_add_loop_test (cases, hdr_reaches_plain_rgb_as_sdr, 0, cf_n_video_subjects);
  tcase_add_loop_test (cases, the_format_that_loses_least_is_chosen, 0, G_N_ELEMENTS (choices));
  tcase_add_loop_test (cases, colors_are_converted_and_never_relabelled, 0, G_N_ELEMENTS (colors));
  tcase_add_loop_test (cases, hdr_metadata_goes_with_hdr, 0, 2);
  tcase_add_test (cases, a_chain_converts_once_at_its_end);
  tcase_add_loop_test (cases, transparent_corners_reach_the_output, 0, 2 * G_N_ELEMENTS (tails));
  tcase_add_loop_test (cases, gray_keeps_its_tint, 0, 2 * G_N_ELEMENTS (tails));
  tcase_add_test (cases, a_tint_that_is_set_later_shows_too);
  tcase_add_test (cases, a_logo_keeps_the_chroma_that_the_output_holds);
  tcase_add_test (cases, messages_describe_the_input);
  tcase_add_loop_test (cases, downstream_may_change_its_mind, 0, cf_n_video_subjects);
  return suite;
}

CF_TEST_MAIN (conversion)
