/* Measuring: the counts, and how they reach the application. */
#include "reference/histogram.h"
#include "support/support.h"

#include <math.h>

static const gchar *const channel_sets[] = { "luma", "rgb", "yuv" };
static const HistogramRequest defaults = { "luma", 256 };

/* Messages may trail their frame, so the counts are read from the meta. */
static GstHarness *
new_harness (void)
{
  return cf_test_harness ("cudahistogram attach-meta=true post-messages=false");
}

static const GstStructure *
get_meta (GstBuffer *buffer)
{
  GstCustomMeta *meta = gst_buffer_get_custom_meta (buffer, "GstCudaHistogramMeta");

  return meta ? gst_custom_meta_get_structure (meta) : NULL;
}

static void
assert_describes (
    const GstStructure *actual, const Picture *picture, const HistogramRequest *request)
{
  g_autoptr (GstStructure) expected = histogram_reference (picture, request);

  fail_unless (actual != NULL);

  g_autofree gchar *difference = histogram_difference (actual, expected);

  fail_if (difference != NULL, "%s of %s %dx%d, %d bins, region %d,%d %dx%d: %s", request->channels,
      GST_VIDEO_INFO_NAME (&picture->info), picture->info.width, picture->info.height,
      request->bins, request->x, request->y, request->width, request->height, difference);
}

static GstBuffer *
measure (
    GstHarness *harness, const Picture *picture, GstBuffer *input, const HistogramRequest *request)
{
  gst_util_set_object_arg (G_OBJECT (harness->element), "channels", request->channels);
  g_object_set (harness->element, "bins", request->bins, "roi-x", request->x, "roi-y", request->y,
      "roi-width", request->width, "roi-height", request->height, NULL);
  cf_test_harness_set_info (harness, &picture->info);
  return cf_test_harness_process (harness, input);
}

static void
check (GstHarness *harness, const Picture *picture, CfTestLayout layout,
    const HistogramRequest *request)
{
  g_autoptr (GstBuffer) output =
      measure (harness, picture, cf_test_buffer (picture, layout), request);
  g_autoptr (Picture) passed = picture_new_from_buffer (&picture->info, output);

  assert_describes (get_meta (output), picture, request);
  picture_assert_close (passed, picture, 0);
}

static void
check_all_channels (GstHarness *harness, const Picture *picture, CfTestLayout layout)
{
  for (gsize i = 0; i < G_N_ELEMENTS (channel_sets); i++)
    check (harness, picture, layout, &(HistogramRequest){ channel_sets[i], 256 });
}

GST_START_TEST (counts_noise_in_every_layout)
{
  g_autoptr (GstHarness) harness = new_harness ();
  GstVideoInfo info = cf_test_info (cf_test_formats[__i__], 131, 37);
  g_autoptr (Picture) noise = picture_new_noise (&info, __i__);

  for (CfTestLayout layout = 0; layout < CF_TEST_N_LAYOUTS; layout++)
    check_all_channels (harness, noise, layout);
}
GST_END_TEST;

GST_START_TEST (counts_flat_frames)
{
  g_autoptr (GstHarness) harness = new_harness ();
  GstVideoInfo info = cf_test_info (cf_test_formats[__i__], 96, 50);
  int max = (1 << GST_VIDEO_INFO_COMP_DEPTH (&info, 0)) - 1;
  const int values[] = { 0, max / 3, max };

  for (gsize i = 0; i < G_N_ELEMENTS (values); i++) {
    g_autoptr (Picture) flat = histogram_flat_picture (&info, values[i]);

    check_all_channels (harness, flat, CF_TEST_LAYOUT_PADDED);
  }
}
GST_END_TEST;

/* One element sees them all, so nothing may be left over from the frame before. */
GST_START_TEST (counts_any_size_region_and_bins)
{
  g_autoptr (GstHarness) harness = new_harness ();
  g_autoptr (GRand) rand = g_rand_new_with_seed (4);

  for (int i = 0; i < 300; i++) {
    GstVideoInfo info = cf_test_random_info (rand, GST_VIDEO_FORMAT_UNKNOWN, i % 2 ? 9 : 150);
    HistogramRequest request = { channel_sets[i % 3], g_rand_int_range (rand, 2, 1025) };

    if (i % 5 == 0)
      info = cf_test_interlaced (info, GST_VIDEO_INTERLACE_MODE_INTERLEAVED);
    if (g_rand_boolean (rand)) {
      request.x = g_rand_int_range (rand, 0, info.width + 1);
      request.y = g_rand_int_range (rand, 0, info.height + 1);
      request.width = g_rand_int_range (rand, 0, info.width + 1);
      request.height = g_rand_int_range (rand, 0, info.height + 1);
    }

    g_autoptr (Picture) noise = picture_new_noise (&info, i);
    CfTestLayout layout = g_rand_int_range (rand, 0, CF_TEST_N_LAYOUTS);

    check (harness, noise, layout, &request);
  }
}
GST_END_TEST;

static const struct {
  GstVideoFormat format;
  int width, height;
  HistogramRequest request;
} large[] = {
  { GST_VIDEO_FORMAT_GRAY8, 4096, 2200, { "luma", 256 } },
  { GST_VIDEO_FORMAT_BGRx, 1920, 1203, { "rgb", 256, 3, 1 } },
  { GST_VIDEO_FORMAT_NV12, 1280, 1080, { "rgb", 2 } },
  { GST_VIDEO_FORMAT_GRAY16_LE, 1280, 720, { "luma", 1024 } },
  { GST_VIDEO_FORMAT_P010_10LE, 16384, 3, { "yuv", 1024 } },
  { GST_VIDEO_FORMAT_UYVY, 1, 16384, { "yuv", 1000 } },
};

/* These give each thread more than one share of the work. */
GST_START_TEST (counts_large_frames)
{
  g_autoptr (GstHarness) harness =
      cf_test_harness ("cudahistogram attach-meta=true post-messages=false n-threads=3");
  GstVideoInfo info = cf_test_info (large[__i__].format, large[__i__].width, large[__i__].height);
  g_autoptr (Picture) noise = picture_new_noise (&info, 1);
  g_autoptr (GstBuffer) output = measure (
      harness, noise, cf_test_buffer (noise, CF_TEST_LAYOUT_DEFAULT), &large[__i__].request);

  assert_describes (get_meta (output), noise, &large[__i__].request);
}
GST_END_TEST;

/* Counts pass 255 and 65535, on either side of the middle level. */
GST_START_TEST (counts_a_few_deep_levels_many_times)
{
  g_autoptr (GstHarness) harness = new_harness ();
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_GRAY16_LE, 1000, 700);
  g_autoptr (Picture) picture = picture_new_noise (&info, 1);

  for (int i = 0; i < 1000 * 600; i++)
    picture->samples[0][i] = 32765 + fmod (picture->samples[0][i], 6);
  check_all_channels (harness, picture, CF_TEST_LAYOUT_DEFAULT);
}
GST_END_TEST;

/* The CPU converts 4:2:0 in arithmetic of its own, away from the region's edges. */
GST_START_TEST (converts_any_matrix_and_range_exactly)
{
  static const GstVideoFormat formats[] = { GST_VIDEO_FORMAT_NV12, GST_VIDEO_FORMAT_NV21,
    GST_VIDEO_FORMAT_I420, GST_VIDEO_FORMAT_YV12 };
  g_autoptr (GstHarness) harness = new_harness ();
  g_autoptr (GRand) rand = g_rand_new_with_seed (5);

  for (int i = 0; i < 40; i++) {
    GstVideoInfo info = cf_test_info (formats[i % 4], 270 + i, 60 + i / 4);

    info.colorimetry = cf_test_random_info (rand, formats[i % 4], 1).colorimetry;

    g_autoptr (Picture) noise = picture_new_noise (&info, i);

    check (harness, noise, i % CF_TEST_N_LAYOUTS, &(HistogramRequest){ "rgb", 256, i % 3, i % 5 });
  }
}
GST_END_TEST;

/* The values are worked out from the manual's formulas. */
GST_START_TEST (converts_as_the_manual_says)
{
  static const struct {
    GstVideoFormat format;
    const gchar *colorimetry, *channels;
    int stored[3];
    const gchar *expected;
  } cases[] = {
    { GST_VIDEO_FORMAT_RGB, "sRGB", "luma", { 200, 100, 50 }, "s,luma-median=(uint)118" },
    { GST_VIDEO_FORMAT_RGB, "sRGB", "yuv", { 200, 100, 50 },
        "s,y-median=(uint)118,u-median=(uint)92,v-median=(uint)180" },
    { GST_VIDEO_FORMAT_RGB, "sRGB", "yuv", { 0, 0, 255 }, "s,u-median=(uint)255" },
    { GST_VIDEO_FORMAT_Y444, "bt709", "rgb", { 120, 100, 160 },
        "s,red-median=(uint)178,green-median=(uint)110,blue-median=(uint)62" },
    { GST_VIDEO_FORMAT_Y444, "bt601", "rgb", { 235, 128, 128 },
        "s,red-median=(uint)255,green-clipped-high=(uint)1,white-level=(uint)255" },
    { GST_VIDEO_FORMAT_Y444, "bt601", "luma", { 16, 128, 128 },
        "s,luma-mean=16.0,luma-clipped-low=(uint)1,black-level=(uint)16" },
  };
  g_autoptr (GstHarness) harness = new_harness ();

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    GstVideoInfo info = cf_test_info (cases[i].format, 1, 1);

    fail_unless (gst_video_colorimetry_from_string (&info.colorimetry, cases[i].colorimetry));

    g_autoptr (Picture) pixel = picture_new (&info);

    for (int c = 0; c < 3; c++)
      PICTURE_AT (pixel, c, 0, 0) = cases[i].stored[c];

    g_autoptr (GstBuffer) output =
        measure (harness, pixel, cf_test_buffer (pixel, CF_TEST_LAYOUT_DEFAULT),
            &(HistogramRequest){ cases[i].channels, 2 });
    g_autoptr (GstStructure) expected = gst_structure_from_string (cases[i].expected, NULL);
    g_autofree gchar *difference = histogram_difference (get_meta (output), expected);

    fail_if (difference != NULL, "%s", difference);
  }
}
GST_END_TEST;

GST_START_TEST (mixed_video_follows_each_frames_flag)
{
  g_autoptr (GstHarness) harness = new_harness ();
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_I420, 32, 24);
  g_autoptr (Picture) noise = picture_new_noise (&info, 1);
  const HistogramRequest request = { "rgb", 256 };

  for (int interlaced = 0; interlaced < 2; interlaced++) {
    GstBuffer *input = cf_test_buffer (noise, CF_TEST_LAYOUT_DEFAULT);

    if (interlaced)
      GST_BUFFER_FLAG_SET (input, GST_VIDEO_BUFFER_FLAG_INTERLACED);
    noise->info.interlace_mode = GST_VIDEO_INTERLACE_MODE_MIXED;

    g_autoptr (GstBuffer) output = measure (harness, noise, input, &request);

    if (!interlaced)
      noise->info.interlace_mode = GST_VIDEO_INTERLACE_MODE_PROGRESSIVE;
    assert_describes (get_meta (output), noise, &request);
  }
}
GST_END_TEST;

GST_START_TEST (region_counts_from_the_crop)
{
  g_autoptr (GstHarness) harness = new_harness ();
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_NV12, 64, 48);
  g_autoptr (Picture) noise = picture_new_noise (&info, 1);
  GstBuffer *input = cf_test_buffer (noise, CF_TEST_LAYOUT_PADDED);
  GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta (input);

  crop->x = 6;
  crop->y = 4;
  crop->width = 40;
  crop->height = 30;

  g_autoptr (GstBuffer) output =
      measure (harness, noise, input, &(HistogramRequest){ "luma", 256, 3, 1 });

  assert_describes (get_meta (output), noise, &(HistogramRequest){ "luma", 256, 9, 5, 37, 29 });
}
GST_END_TEST;

/* The test keeps a reference, as a tee does. */
GST_START_TEST (shared_frames_are_neither_copied_nor_downloaded)
{
  g_autoptr (GstHarness) harness = cf_test_harness ("cudahistogram attach-meta=%d", __i__);
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_NV12, 64, 48);
  g_autoptr (Picture) noise = picture_new_noise (&info, 1);
  g_autoptr (GstBuffer) input = cf_test_buffer (noise, CF_TEST_LAYOUT_DEFAULT);
  g_autoptr (GstBuffer) output = measure (harness, noise, gst_buffer_ref (input), &defaults);

  fail_unless (gst_buffer_peek_memory (output, 0) == gst_buffer_peek_memory (input, 0));
  fail_unless (get_meta (input) == NULL);
  fail_unless_equals_int (get_meta (output) != NULL, __i__);
  fail_unless_equals_int (cf_test_stat (harness->element, "downloads"), 0);
}
GST_END_TEST;

GST_START_TEST (idle_element_uploads_nothing)
{
  g_autoptr (GstHarness) harness = cf_test_harness ("cudahistogram post-messages=false");
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_NV12, 64, 48);
  g_autoptr (Picture) noise = picture_new_noise (&info, 1);
  g_autoptr (Picture) output = cf_test_filter (harness, noise, CF_TEST_LAYOUT_DEFAULT);

  picture_assert_close (output, noise, 0);
  fail_unless (gst_harness_push_event (harness, gst_event_new_eos ()));
  fail_unless (cf_test_pop_message (harness->element, GST_MESSAGE_ELEMENT) == NULL);
  fail_unless_equals_int (cf_test_stat (harness->element, "uploads"), 0);
}
GST_END_TEST;

static const gchar *const picture_changes[] = { "", "equalize=global",
  "equalize=clahe draw=overlay", "draw=graph" };

/* The settings change while earlier messages are still on their way. */
GST_START_TEST (messages_describe_each_input)
{
  enum {
    FRAMES = 40
  };
  g_autoptr (GstHarness) harness = cf_test_harness ("cudahistogram %s", picture_changes[__i__]);
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_NV12, 64, 48);

  for (int i = 0; i < FRAMES; i++) {
    g_autoptr (Picture) picture = histogram_dull_picture (&info, i);

    gst_buffer_unref (measure (harness, picture,
        cf_test_stamp (cf_test_buffer (picture, CF_TEST_LAYOUT_DEFAULT), i),
        &(HistogramRequest){ channel_sets[i % 3], 2 + 9 * i, .y = i % 2 }));
  }
  fail_unless (gst_harness_push_event (harness, gst_event_new_eos ()));

  for (int i = 0; i < FRAMES; i++) {
    g_autoptr (Picture) picture = histogram_dull_picture (&info, i);
    g_autoptr (GstMessage) message = cf_test_pop_message (harness->element, GST_MESSAGE_ELEMENT);
    GstClockTime timestamp, stream_time, running_time, duration;

    fail_unless (message && gst_message_has_name (message, "cudahistogram"));

    const GstStructure *structure = gst_message_get_structure (message);

    assert_describes (
        structure, picture, &(HistogramRequest){ channel_sets[i % 3], 2 + 9 * i, .y = i % 2 });
    fail_unless (gst_structure_get (structure, "timestamp", G_TYPE_UINT64, &timestamp,
        "stream-time", G_TYPE_UINT64, &stream_time, "running-time", G_TYPE_UINT64, &running_time,
        "duration", G_TYPE_UINT64, &duration, NULL));
    fail_unless_equals_uint64 (timestamp, gst_util_uint64_scale_int (i, GST_SECOND, 30));
    fail_unless_equals_uint64 (running_time, timestamp);
  }
}
GST_END_TEST;

/* To draw in colour, the element works in another format than the input's. */
GST_START_TEST (reports_describe_the_input_before_it_is_converted)
{
  g_autoptr (GstHarness) harness =
      cf_test_harness ("cudahistogram attach-meta=true %s", picture_changes[__i__]);
  const GstVideoFormat formats[] = { GST_VIDEO_FORMAT_GRAY8, GST_VIDEO_FORMAT_NV12,
    GST_VIDEO_FORMAT_RGB };

  gst_harness_set_sink_caps_str (harness, "video/x-raw,format=Y444_10LE");
  for (gsize i = 0; i < 2 * G_N_ELEMENTS (formats); i++) {
    GstVideoInfo info = cf_test_info (formats[i / 2], 64, 48);
    g_autoptr (Picture) picture = histogram_dull_picture (&info, 1);
    const HistogramRequest request = { channel_sets[i % 2], 256 };
    g_autoptr (GstBuffer) output =
        measure (harness, picture, cf_test_buffer (picture, CF_TEST_LAYOUT_DEFAULT), &request);

    assert_describes (get_meta (output), picture, &request);
  }
}
GST_END_TEST;

GST_START_TEST (interval_thins_the_messages)
{
  GstElement *pipeline = cf_test_parse ("videotestsrc num-buffers=50 ! "
                                        "video/x-raw,width=64,height=48,framerate=25/1 ! "
                                        "cudahistogram interval=400000000 ! fakesink");
  GstMessage *message;
  int messages = 0;

  cf_test_run_to_eos (pipeline);
  while ((message = cf_test_pop_message (pipeline, GST_MESSAGE_ELEMENT))) {
    messages += gst_message_has_name (message, "cudahistogram");
    gst_message_unref (message);
  }
  fail_unless_equals_int (messages, 5);
  cf_test_stop (pipeline);
}
GST_END_TEST;

static Suite *
histogram_suite (void)
{
  Suite *suite = suite_create ("histogram");
  TCase *cases = cf_test_case (suite, "general");

  tcase_add_loop_test (cases, counts_noise_in_every_layout, 0, CF_TEST_N_FORMATS);
  tcase_add_loop_test (cases, counts_flat_frames, 0, CF_TEST_N_FORMATS);
  tcase_add_test (cases, counts_any_size_region_and_bins);
  tcase_add_loop_test (cases, counts_large_frames, 0, G_N_ELEMENTS (large));
  tcase_add_test (cases, counts_a_few_deep_levels_many_times);
  tcase_add_test (cases, converts_any_matrix_and_range_exactly);
  tcase_add_test (cases, converts_as_the_manual_says);
  tcase_add_test (cases, mixed_video_follows_each_frames_flag);
  tcase_add_test (cases, region_counts_from_the_crop);
  tcase_add_loop_test (cases, shared_frames_are_neither_copied_nor_downloaded, 0, 2);
  tcase_add_test (cases, idle_element_uploads_nothing);
  tcase_add_loop_test (cases, messages_describe_each_input, 0, G_N_ELEMENTS (picture_changes));
  tcase_add_loop_test (
      cases, reports_describe_the_input_before_it_is_converted, 0, G_N_ELEMENTS (picture_changes));
  tcase_add_test (cases, interval_thins_the_messages);
  return suite;
}

CF_TEST_MAIN (histogram)
