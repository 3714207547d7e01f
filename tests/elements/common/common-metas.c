/* Every video element: crop metas, metas that name a place, and video metas that map themselves. */
#include "image/frame.h"
#include "support/subjects.h"
#include "support/support.h"

static const CfRect window = { 16, 8, 40, 32 };
static const GstVideoFormat formats[] = { GST_VIDEO_FORMAT_NV12, GST_VIDEO_FORMAT_RGBA,
  GST_VIDEO_FORMAT_GRAY16_LE };

static Picture *
cut_out (const Picture *picture, CfRect rect)
{
  GstVideoInfo info =
      cf_test_info (GST_VIDEO_INFO_FORMAT (&picture->info), rect.width, rect.height);
  Picture *part = picture_new (&info);

  for (int c = 0; c < part->n_components; c++) {
    int left = rect.x * picture->width[c] / picture->width[0];
    int top = rect.y * picture->height[c] / picture->height[0];

    for (int y = 0; y < part->height[c]; y++) {
      for (int x = 0; x < part->width[c]; x++)
        PICTURE_AT (part, c, x, y) = PICTURE_AT (picture, c, left + x, top + y);
    }
  }
  return part;
}

static GstBuffer *
cropped_buffer (const Picture *picture)
{
  GstBuffer *buffer = cf_test_buffer (picture, CF_TEST_LAYOUT_PADDED);
  GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta (buffer);

  crop->x = window.x;
  crop->y = window.y;
  crop->width = window.width;
  crop->height = window.height;
  return buffer;
}

static Picture *
scene_in (GstVideoFormat format)
{
  GstVideoInfo info = cf_test_info (format, 64, 48);

  return cf_subject_scene (&info, 1);
}

static Picture *
plain_result (const CfSubject *subject, const Picture *picture)
{
  g_autoptr (GstHarness) harness = cf_subject_harness (subject, "");

  return cf_test_filter (harness, picture, CF_TEST_LAYOUT_DEFAULT);
}

/* What a sink that knows crop metas would show. Takes @buffer. */
static Picture *
shown (GstHarness *harness, GstBuffer *buffer)
{
  g_autoptr (GstBuffer) output = buffer;
  const GstVideoCropMeta *crop = gst_buffer_get_video_crop_meta (output);
  const GstVideoMeta *meta = gst_buffer_get_video_meta (output);
  GstVideoInfo info = cf_test_harness_output_info (harness);

  if (!crop)
    return picture_new_from_buffer (&info, output);
  if (meta)
    info = cf_test_info (meta->format, (int) meta->width, (int) meta->height);

  g_autoptr (Picture) whole = picture_new_from_buffer (&info, output);
  return cut_out (
      whole, (CfRect){ (int) crop->x, (int) crop->y, (int) crop->width, (int) crop->height });
}

GST_START_TEST (a_crop_to_the_size_of_the_caps_is_the_frame)
{
  const CfSubject *subject = &cf_subjects[__i__];

  for (guint i = 0; i < 2 * G_N_ELEMENTS (formats); i++) {
    g_autoptr (GstHarness) harness = cf_subject_harness (subject, "");
    g_autoptr (Picture) scene = scene_in (formats[i / 2]);
    g_autoptr (Picture) part = cut_out (scene, window);
    g_autoptr (Picture) expected = plain_result (subject, part);
    gboolean takes_crop = i % 2;

    if (takes_crop)
      gst_harness_add_propose_allocation_meta (harness, GST_VIDEO_CROP_META_API_TYPE, NULL);
    cf_test_harness_set_info (harness, &part->info);

    GstBuffer *output = cf_test_harness_process (
        harness, cf_test_move_to_offered_memory (harness, cropped_buffer (scene)));
    fail_if (!takes_crop && gst_buffer_get_video_crop_meta (output));

    g_autoptr (Picture) actual = shown (harness, output);
    picture_assert_close (actual, expected, 1);
  }
}
GST_END_TEST

/* What lies outside is noise, which would show in anything that measured it. */
GST_START_TEST (a_crop_within_the_caps_is_all_that_counts)
{
  const CfSubject *subject = &cf_subjects[__i__];

  for (guint i = 0; i < G_N_ELEMENTS (formats); i++) {
    g_autoptr (GstHarness) harness = cf_subject_harness (subject, "");
    g_autoptr (Picture) scene = scene_in (formats[i]);
    g_autoptr (Picture) part = cut_out (scene, window);
    g_autoptr (Picture) expected = plain_result (subject, part);
    g_autoptr (Picture) framed = picture_new_noise (&scene->info, 1);

    for (int c = 0; c < part->n_components; c++) {
      int step = part->width[0] / part->width[c];

      for (int y = 0; y < part->height[c]; y++)
        memcpy (&PICTURE_AT (framed, c, window.x / step, window.y / step + y),
            &PICTURE_AT (part, c, 0, y), part->width[c] * sizeof (double));
    }
    /* An element that makes another picture fills its frame with the crop. */
    gboolean keeps_frame = !g_str_equal (subject->factory, "cudarotate") &&
        !g_str_equal (subject->factory, "cudawarp");
    if (!keeps_frame)
      gst_harness_set_sink_caps (harness, gst_video_info_to_caps (&expected->info));
    cf_test_harness_set_info (harness, &scene->info);

    GstBuffer *output = cf_test_harness_process (harness, cropped_buffer (framed));
    fail_unless_equals_int (gst_buffer_get_video_crop_meta (output) != NULL, keeps_frame);

    g_autoptr (Picture) actual = shown (harness, output);
    picture_assert_close (actual, expected, 1);
  }
}
GST_END_TEST

static const struct {
  const gchar *line;
  gboolean is_cropped;
} moves[] = {
  { "cudacolor red-gain=2", TRUE },
  { "cudahistogram", TRUE },
  { "cudadehaze ! video/x-raw,format=RGB ! identity", TRUE },
  { "cudadehaze ! video/x-raw,format=RGB ! identity", FALSE },
  { "cudarotate ! video/x-raw,format=P010_10LE ! identity", FALSE },
};

GST_START_TEST (metas_follow_a_crop_and_survive_a_conversion)
{
  g_autoptr (GstHarness) harness = cf_test_harness ("%s", moves[__i__].line);
  g_autoptr (Picture) scene = scene_in (GST_VIDEO_FORMAT_NV12);
  g_autoptr (Picture) part = cut_out (scene, window);
  g_autoptr (GstCaps) clock = gst_caps_new_empty_simple ("timestamp/x-ntp");
  gboolean is_cropped = moves[__i__].is_cropped;
  GstBuffer *input =
      is_cropped ? cropped_buffer (scene) : cf_test_buffer (scene, CF_TEST_LAYOUT_PADDED);
  int left = is_cropped ? window.x : 0, top = is_cropped ? window.y : 0, x, y;

  gst_buffer_add_video_region_of_interest_meta (input, "inside", 20, 12, 8, 6)->id = 1;
  gst_buffer_add_video_region_of_interest_meta (input, "across the edge", 10, 12, 10, 6)->id = 2;
  gst_buffer_add_video_region_of_interest_meta (input, "outside", 0, 0, 16, 40)->id = 3;
  gst_buffer_add_reference_timestamp_meta (input, clock, 77, 1);
  cf_test_add_subtitle (input, (GstVideoRectangle){ 30, 20, 8, 4 });
  cf_test_harness_set_info (harness, is_cropped ? &part->info : &scene->info);

  g_autoptr (GstBuffer) output = cf_test_harness_process (harness, input);
  const GstVideoRegionOfInterestMeta *inside =
      gst_buffer_get_video_region_of_interest_meta_id (output, 1);
  const GstVideoRegionOfInterestMeta *across =
      gst_buffer_get_video_region_of_interest_meta_id (output, 2);

  fail_unless (
      inside->x == 20u - left && inside->y == 12u - top && inside->w == 8 && inside->h == 6);
  fail_unless (is_cropped ? across->x == 0 && across->w == 4 : across->x == 10 && across->w == 10);
  fail_unless_equals_int (
      gst_buffer_get_video_region_of_interest_meta_id (output, 3) == NULL, is_cropped);
  fail_unless_equals_uint64 (
      gst_buffer_get_reference_timestamp_meta (output, clock)->timestamp, 77);
  gst_video_overlay_rectangle_get_render_rectangle (
      gst_video_overlay_composition_get_rectangle (
          gst_buffer_get_video_overlay_composition_meta (output)->overlay, 0),
      &x, &y, NULL, NULL);
  fail_unless (x == 30 - left && y == 20 - top);
}
GST_END_TEST

/* As in gstreamer-vaapi: the pixels are elsewhere, and GstMapInfo is left alone. */
static struct {
  GstVideoFrame frame;
  int maps, open_maps;
} surface;

static gboolean
map_surface (GstVideoMeta *meta, guint plane, GstMapInfo *info, gpointer *data, gint *stride,
    GstMapFlags flags)
{
  *data = GST_VIDEO_FRAME_PLANE_DATA (&surface.frame, plane);
  *stride = GST_VIDEO_FRAME_PLANE_STRIDE (&surface.frame, plane);
  surface.maps += plane == 0;
  surface.open_maps++;
  return TRUE;
}

static gboolean
unmap_surface (GstVideoMeta *meta, guint plane, GstMapInfo *info)
{
  surface.open_maps--;
  return TRUE;
}

GST_START_TEST (a_video_meta_may_map_itself)
{
  const CfSubject *subject = &cf_subjects[__i__];
  g_autoptr (Picture) scene = scene_in (GST_VIDEO_FORMAT_NV12);
  g_autoptr (Picture) expected = plain_result (subject, scene);

  for (gsize size = 0; size <= scene->info.size; size += scene->info.size) {
    g_autoptr (GstHarness) harness = cf_subject_harness (subject, "");
    g_autoptr (GstBuffer) pixels = cf_test_buffer (scene, CF_TEST_LAYOUT_PADDED);
    GstBuffer *input = cf_test_stamp (gst_buffer_new_allocate (NULL, size, NULL), 0);
    GstVideoMeta *meta = gst_buffer_add_video_meta (input, 0, GST_VIDEO_FORMAT_NV12, 64, 48);

    meta->map = map_surface;
    meta->unmap = unmap_surface;
    surface.maps = 0;
    fail_unless (gst_video_frame_map (&surface.frame, &scene->info, pixels, GST_MAP_READWRITE));
    cf_test_harness_set_info (harness, &scene->info);

    GstBuffer *output = cf_test_harness_process (harness, input);
    fail_unless_equals_int (surface.maps, 1);
    fail_unless_equals_int (surface.open_maps, 0);

    g_autoptr (Picture) actual = shown (harness, output);
    picture_assert_close (actual, expected, 0);
    gst_video_frame_unmap (&surface.frame);
  }
}
GST_END_TEST

GST_START_TEST (a_short_buffer_is_told_its_size_and_about_padding)
{
  static const gchar *const texts[] = { "which needs 320. Its rows seem to lack padding",
    "which needs 320." };
  g_autoptr (GstHarness) harness = cf_test_harness ("cudacolor saturation=0");
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_RGB, 10, 10);

  cf_test_harness_set_info (harness, &info);
  fail_unless_equals_int (
      gst_harness_push (harness, gst_buffer_new_allocate (NULL, 300 - __i__, NULL)),
      GST_FLOW_ERROR);

  g_autoptr (GstMessage) message = cf_test_pop_message (harness->element, GST_MESSAGE_ERROR);
  g_autoptr (GError) error = NULL;
  gst_message_parse_error (message, &error, NULL);
  fail_unless (strstr (error->message, texts[__i__]), "%s", error->message);
  fail_unless_equals_int (strstr (error->message, "padding") == NULL, __i__);
}
GST_END_TEST

static Suite *
metas_suite (void)
{
  Suite *suite = suite_create ("common-metas");
  TCase *cases = cf_test_case (suite, "general");

  tcase_add_loop_test (cases, a_crop_to_the_size_of_the_caps_is_the_frame, 0, cf_n_video_subjects);
  tcase_add_loop_test (cases, a_crop_within_the_caps_is_all_that_counts, 0, cf_n_video_subjects);
  tcase_add_loop_test (
      cases, metas_follow_a_crop_and_survive_a_conversion, 0, G_N_ELEMENTS (moves));
  tcase_add_loop_test (cases, a_video_meta_may_map_itself, 0, cf_n_video_subjects);
  tcase_add_loop_test (cases, a_short_buffer_is_told_its_size_and_about_padding, 0, 2);
  return suite;
}

CF_TEST_MAIN (metas)
