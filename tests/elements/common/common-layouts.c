/* Every element: the sizes and layouts that trip up video filters. The suite of each element checks
 * its pixels against a reference; here, no way of storing a picture may change the result. */
#include "support/subjects.h"
#include "support/support.h"

#include <math.h>

#define MAX_SIZE 16384

typedef enum {
  OWN_MEMORY,
  OFFERED_MEMORY,
} Memory;

static GstBuffer *
filter_in (GstHarness *harness, const Picture *picture, CfTestLayout layout, Memory memory)
{
  GstBuffer *input = cf_test_buffer (picture, layout);

  cf_test_harness_set_info (harness, &picture->info);
  return cf_test_harness_process (
      harness, memory == OFFERED_MEMORY ? cf_test_move_to_offered_memory (harness, input) : input);
}

static void
assert_layout_is_harmless (
    const CfSubject *subject, GstVideoFormat format, int width, int height, CfTestLayout layout)
{
  GstVideoInfo info = cf_test_info (format, width, height);
  g_autoptr (Picture) scene = cf_subject_scene (&info, 0);
  g_autoptr (GstHarness) plain = cf_subject_harness (subject, "");
  g_autoptr (GstBuffer) expected = filter_in (plain, scene, CF_TEST_LAYOUT_READ_ONLY, OWN_MEMORY);
  GstVideoInfo output_info = cf_test_harness_output_info (plain);

  for (Memory memory = OWN_MEMORY; memory <= OFFERED_MEMORY; memory++) {
    g_autoptr (GstHarness) harness = cf_subject_harness (subject, "");
    g_autoptr (GstBuffer) actual = filter_in (harness, scene, layout, memory);

    cf_test_assert_same_samples (&output_info, actual, expected);
    cf_test_assert_padding_intact (&output_info, actual);
  }
}

GST_START_TEST (lines_1080_may_be_stored_as_1088)
{
  assert_layout_is_harmless (
      &cf_subjects[__i__], GST_VIDEO_FORMAT_NV12, 1920, 1080, CF_TEST_LAYOUT_PADDED);
}
GST_END_TEST

GST_START_TEST (the_stride_of_gray_may_be_an_odd_width)
{
  assert_layout_is_harmless (
      &cf_subjects[__i__], GST_VIDEO_FORMAT_GRAY8, 321, 241, CF_TEST_LAYOUT_TIGHT);
}
GST_END_TEST

GST_START_TEST (planes_may_be_unaligned)
{
  static const GstVideoFormat formats[] = { GST_VIDEO_FORMAT_I420, GST_VIDEO_FORMAT_NV12,
    GST_VIDEO_FORMAT_P010_10LE, GST_VIDEO_FORMAT_YUY2, GST_VIDEO_FORMAT_BGRx };

  for (int width = 852; width <= 854; width += 2) {
    for (gsize i = 0; i < G_N_ELEMENTS (formats); i++) {
      assert_layout_is_harmless (&cf_subjects[__i__], formats[i], width, 66, CF_TEST_LAYOUT_TIGHT);
      assert_layout_is_harmless (
          &cf_subjects[__i__], formats[i], width, 66, CF_TEST_LAYOUT_UNALIGNED);
    }
  }
}
GST_END_TEST

/* glupload keeps the layout of the last frame that had one. */
GST_START_TEST (every_buffer_of_ours_has_a_video_meta)
{
  g_autoptr (GstHarness) harness = cf_subject_start (&cf_subjects[__i__], "");
  g_autoptr (GstBuffer) shared = cf_subject_input (&cf_subjects[__i__], 0);
  g_autoptr (GstBuffer) output = cf_test_harness_process (harness, gst_buffer_ref (shared));
  GstVideoInfo info = cf_test_harness_output_info (harness);
  const GstVideoMeta *meta = gst_buffer_get_video_meta (output);

  if (cf_subjects[__i__].traits & CF_SUBJECT_ONLY_MEASURES) {
    fail_unless (gst_buffer_peek_memory (output, 0) == gst_buffer_peek_memory (shared, 0));
    return;
  }
  fail_unless (meta != NULL);
  fail_unless_equals_int (meta->width, info.width);
  fail_unless_equals_int (meta->stride[0], info.stride[0]);
}
GST_END_TEST

static void
paint_flat (int x, int y, double rgb[3], gpointer data)
{
  rgb[0] = 0.7;
  rgb[1] = 0.5;
  rgb[2] = 0.4;
}

/* Halving an odd size downwards would leave out the last row and column of chroma. */
static void
assert_reaches_the_last_corner (const CfSubject *subject, const Picture *flat, CfTestLayout layout)
{
  g_autoptr (GstHarness) harness = cf_subject_harness (subject, "");
  g_autoptr (Picture) result = cf_test_filter (harness, flat, layout);

  for (int c = 0; c < result->n_components; c++) {
    int x = result->width[c] - 1, y = result->height[c] - 1;

    fail_unless_equals_float (PICTURE_AT (result, c, x, y - 1), PICTURE_AT (result, c, x - 1, y));
    fail_unless_equals_float (PICTURE_AT (result, c, x, y), PICTURE_AT (result, c, x - 1, y - 1));
  }
}

GST_START_TEST (subsampled_frames_may_have_odd_sizes)
{
  static const GstVideoFormat formats[] = { GST_VIDEO_FORMAT_I420, GST_VIDEO_FORMAT_NV12 };

  for (gsize i = 0; i < G_N_ELEMENTS (formats); i++) {
    GstVideoInfo info = cf_test_info (formats[i], 321, 241);
    g_autoptr (Picture) flat = picture_new_from_rgb (&info, paint_flat, NULL);

    assert_reaches_the_last_corner (&cf_subjects[__i__], flat, CF_TEST_LAYOUT_DEFAULT);
    assert_reaches_the_last_corner (&cf_subjects[__i__], flat, CF_TEST_LAYOUT_READ_ONLY);
    assert_layout_is_harmless (&cf_subjects[__i__], formats[i], 321, 241, CF_TEST_LAYOUT_TIGHT);
    assert_layout_is_harmless (&cf_subjects[__i__], formats[i], 321, 241, CF_TEST_LAYOUT_SPLIT);
  }
}
GST_END_TEST

GST_START_TEST (a_frame_leaves_no_trace_in_one_of_another_size)
{
  GstVideoInfo first_info = cf_test_info (GST_VIDEO_FORMAT_I420, 1848, 1173);
  GstVideoInfo second_info = cf_test_info (GST_VIDEO_FORMAT_I420, 1266, 1068);
  g_autoptr (Picture) first = cf_subject_scene (&first_info, 9);
  g_autoptr (Picture) second = cf_subject_scene (&second_info, 0);
  g_autoptr (GstHarness) used = cf_subject_harness (&cf_subjects[__i__], "");
  g_autoptr (GstHarness) fresh = cf_subject_harness (&cf_subjects[__i__], "");

  gst_buffer_unref (filter_in (used, first, CF_TEST_LAYOUT_READ_ONLY, OWN_MEMORY));

  g_autoptr (GstBuffer) actual = filter_in (used, second, CF_TEST_LAYOUT_READ_ONLY, OWN_MEMORY);
  g_autoptr (GstBuffer) expected = filter_in (fresh, second, CF_TEST_LAYOUT_READ_ONLY, OWN_MEMORY);
  GstVideoInfo actual_info = cf_test_harness_output_info (used);
  GstVideoInfo expected_info = cf_test_harness_output_info (fresh);

  fail_unless (gst_video_info_is_equal (&actual_info, &expected_info));
  cf_test_assert_same_samples (&expected_info, actual, expected);
}
GST_END_TEST

/* It comes so near to black and white that, taken for limited range, it would be clipped. */
static void
paint_ramp (int x, int y, double rgb[3], gpointer data)
{
  rgb[0] = x / 255.0;
  rgb[1] = 0.9 * rgb[0] + y / 640.0;
  rgb[2] = 0.8 * rgb[0] + y / 320.0;
}

static Picture *
filter_ramp (const CfSubject *subject, GstVideoColorRange range)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_I420_10LE, 256, 64);

  info.colorimetry.range = range;

  g_autoptr (Picture) ramp = picture_new_from_rgb (&info, paint_ramp, NULL);
  g_autoptr (GstHarness) harness = cf_subject_harness (subject, "");
  return cf_test_filter (harness, ramp, CF_TEST_LAYOUT_DEFAULT);
}

GST_START_TEST (full_and_limited_range_give_the_same_colors)
{
  CF_TEST_SKIP_UNLESS (
      !(cf_subjects[__i__].traits & CF_SUBJECT_COUNTS_LEVELS), "histograms differ with the range");
  g_autoptr (Picture) full = filter_ramp (&cf_subjects[__i__], GST_VIDEO_COLOR_RANGE_0_255);
  g_autoptr (Picture) limited = filter_ramp (&cf_subjects[__i__], GST_VIDEO_COLOR_RANGE_16_235);
  double levels = 0;

  fail_unless_equals_int (full->info.colorimetry.range, GST_VIDEO_COLOR_RANGE_0_255);
  for (int y = 0; y < full->info.height; y++) {
    for (int x = 0; x < full->info.width; x++) {
      double a[3], b[3];

      picture_get_rgb (full, x, y, a);
      picture_get_rgb (limited, x, y, b);
      for (int c = 0; c < 3; c++)
        levels += 255 * fabs (a[c] - b[c]) / (3 * full->info.width * full->info.height);
    }
  }
  fail_unless (levels < 0.5, "they are %.2f levels apart on average", levels);
}
GST_END_TEST

GST_START_TEST (the_smallest_frames_work_in_every_format)
{
  for (int i = 0; i < CF_TEST_N_FORMATS; i++) {
    assert_layout_is_harmless (&cf_subjects[__i__], cf_test_formats[i], 1, 1, CF_TEST_LAYOUT_TIGHT);
    assert_layout_is_harmless (
        &cf_subjects[__i__], cf_test_formats[i], 2 + i % 2, 3 - i % 2, CF_TEST_LAYOUT_UNALIGNED);
  }
}
GST_END_TEST

GST_START_TEST (the_widest_and_the_tallest_frames_work)
{
  const CfSubject *subject = &cf_subjects[__i__];

  assert_layout_is_harmless (subject, GST_VIDEO_FORMAT_NV12, MAX_SIZE, 3, CF_TEST_LAYOUT_PADDED);
  assert_layout_is_harmless (subject, GST_VIDEO_FORMAT_NV12, 3, MAX_SIZE, CF_TEST_LAYOUT_PADDED);
  assert_layout_is_harmless (subject, GST_VIDEO_FORMAT_RGBA, MAX_SIZE, 1, CF_TEST_LAYOUT_PADDED);
  assert_layout_is_harmless (subject, GST_VIDEO_FORMAT_RGBA, 1, MAX_SIZE, CF_TEST_LAYOUT_PADDED);
}
GST_END_TEST

static guint8
last_sample_of_flat_square (const CfSubject *subject, int size)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_GRAY8, size, size);
  g_autoptr (GstHarness) harness = cf_subject_harness (subject, "");
  GstBuffer *input = gst_buffer_new_allocate (NULL, info.size, NULL);
  guint8 sample;

  gst_buffer_memset (input, 0, 0x60, info.size);
  cf_test_harness_set_info (harness, &info);

  g_autoptr (GstBuffer) output = cf_test_harness_process (harness, cf_test_stamp (input, 0));
  fail_unless_equals_int (gst_buffer_extract (output, info.size - 1, &sample, 1), 1);
  return sample;
}

GST_START_TEST (the_largest_frame_works)
{
  CF_TEST_SKIP_UNLESS (cf_test_is_long (), "it takes gigabytes, in a long run");
  fail_unless_equals_int (last_sample_of_flat_square (&cf_subjects[__i__], MAX_SIZE),
      last_sample_of_flat_square (&cf_subjects[__i__], 1024));
}
GST_END_TEST

static gboolean
negotiates (const CfSubject *subject, const gchar *pad_name, int width, int height)
{
  g_autoptr (GstElement) element = cf_test_parse ("%s %s", subject->factory, subject->properties);
  g_autoptr (GstPad) pad = gst_element_get_static_pad (element, pad_name);
  g_autoptr (GstCaps) wanted = gst_caps_new_simple (
      "video/x-raw", "width", G_TYPE_INT, width, "height", G_TYPE_INT, height, NULL);
  g_autoptr (GstCaps) possible = gst_pad_query_caps (pad, wanted);

  return !gst_caps_is_empty (possible);
}

GST_START_TEST (larger_frames_are_refused_at_negotiation)
{
  const CfSubject *subject = &cf_subjects[__i__];
  static const gchar *const pads[] = { "src", "sink" };

  for (int i = 0; i < (subject->traits & CF_SUBJECT_TAKES_CLOUDS ? 1 : 2); i++) {
    fail_unless (negotiates (subject, pads[i], MAX_SIZE, MAX_SIZE));
    fail_if (negotiates (subject, pads[i], MAX_SIZE + 1, 2));
    fail_if (negotiates (subject, pads[i], 2, MAX_SIZE + 1));
  }
}
GST_END_TEST

static void
assert_too_small (const CfSubject *subject, CfTestLayout layout, Memory memory, gsize missing)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_I420, 64, 48);
  g_autoptr (Picture) scene = cf_subject_scene (&info, 0);
  g_autoptr (GstHarness) harness = cf_subject_harness (subject, "");
  GstBuffer *input = cf_test_buffer (scene, layout);

  cf_test_harness_set_info (harness, &info);
  if (memory == OFFERED_MEMORY)
    cf_test_move_to_offered_memory (harness, input);
  gst_buffer_set_size (input, (gssize) (info.size - missing));
  fail_unless_equals_int (gst_harness_push (harness, input), GST_FLOW_ERROR);
  cf_test_expect_error (harness->element, "too small for its 64x48 I420 frame");
  fail_unless_equals_int (gst_harness_buffers_received (harness), 0);
}

GST_START_TEST (a_buffer_that_is_too_small_is_an_error)
{
  static const gsize missing[] = { 1, 64 * 48 / 4, 64 * 48 * 3 / 2 };

  for (gsize i = 0; i < G_N_ELEMENTS (missing); i++) {
    for (Memory memory = OWN_MEMORY; memory <= OFFERED_MEMORY; memory++) {
      assert_too_small (&cf_subjects[__i__], CF_TEST_LAYOUT_DEFAULT, memory, missing[i]);
      assert_too_small (&cf_subjects[__i__], CF_TEST_LAYOUT_TIGHT, memory, missing[i]);
    }
  }
}
GST_END_TEST

static Suite *
layouts_suite (void)
{
  Suite *suite = suite_create ("layouts");
  TCase *cases = cf_test_case (suite, "general");
  const int n = cf_n_video_subjects;

  tcase_add_loop_test (cases, lines_1080_may_be_stored_as_1088, 0, n);
  tcase_add_loop_test (cases, the_stride_of_gray_may_be_an_odd_width, 0, n);
  tcase_add_loop_test (cases, planes_may_be_unaligned, 0, n);
  tcase_add_loop_test (cases, every_buffer_of_ours_has_a_video_meta, 0, cf_n_subjects);
  tcase_add_loop_test (cases, subsampled_frames_may_have_odd_sizes, 0, n);
  tcase_add_loop_test (cases, a_frame_leaves_no_trace_in_one_of_another_size, 0, n);
  tcase_add_loop_test (cases, full_and_limited_range_give_the_same_colors, 0, n);
  tcase_add_loop_test (cases, the_smallest_frames_work_in_every_format, 0, n);
  tcase_add_loop_test (cases, the_widest_and_the_tallest_frames_work, 0, n);
  tcase_add_loop_test (cases, the_largest_frame_works, 0, n);
  tcase_add_loop_test (cases, larger_frames_are_refused_at_negotiation, 0, cf_n_subjects);
  tcase_add_loop_test (cases, a_buffer_that_is_too_small_is_an_error, 0, n);
  return suite;
}

CF_TEST_MAIN (layouts)
