/* What follows cudarotate's picture: tags, metas and navigation events. */
#include "reference/rotate.h"
#include "support/support.h"

#include <math.h>

#define WIDTH 80
#define HEIGHT 48

static Picture *
noise (int width, int height)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_NV12, width, height);

  return picture_new_noise (&info, 1);
}

static GstHarness *
start (const gchar *properties, const gchar *allowed)
{
  GstHarness *harness = cf_test_harness ("cudarotate %s", properties);
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_NV12, WIDTH, HEIGHT);
  g_autofree gchar *caps = g_strconcat ("video/x-raw,pixel-aspect-ratio=1/1", allowed, NULL);

  gst_harness_set_sink_caps_str (harness, caps);
  cf_test_harness_set_info (harness, &info);
  return harness;
}

/* @orientation may be NULL. */
static void
push_tags (GstHarness *harness, GstTagScope scope, const gchar *orientation)
{
  GstTagList *tags = gst_tag_list_new (GST_TAG_TITLE, "Holiday", NULL);

  if (orientation)
    gst_tag_list_add (tags, GST_TAG_MERGE_APPEND, GST_TAG_IMAGE_ORIENTATION, orientation, NULL);
  gst_tag_list_set_scope (tags, scope);
  ck_assert (gst_harness_push_event (harness, gst_event_new_tag (tags)));
}

static void
expect_tag_downstream (GstHarness *harness, const gchar *expected)
{
  g_autoptr (GstEvent) event = gst_pad_get_sticky_event (harness->sinkpad, GST_EVENT_TAG, 0);
  const gchar *orientation, *title;
  GstTagList *tags;

  ck_assert (event);
  gst_event_parse_tag (event, &tags);
  ck_assert (gst_tag_list_peek_string_index (tags, GST_TAG_IMAGE_ORIENTATION, 0, &orientation));
  ck_assert (gst_tag_list_peek_string_index (tags, GST_TAG_TITLE, 0, &title));
  ck_assert_str_eq (orientation, expected);
  ck_assert_str_eq (title, "Holiday");
}

static void
expect_direction (GstHarness *harness, GstVideoOrientationMethod direction)
{
  g_autoptr (Picture) input = noise (WIDTH, HEIGHT);
  RotateSettings settings = ROTATE_DEFAULTS;

  settings.direction = direction;

  GstVideoInfo info = rotate_reference_info (&settings, &input->info);
  g_autoptr (Picture) expected = rotate_reference (&settings, input, &info, NULL);
  g_autoptr (Picture) actual = cf_test_filter (harness, input, CF_TEST_LAYOUT_DEFAULT);

  picture_assert_close (actual, expected, 0);
}

GST_START_TEST (auto_follows_the_tag_and_resets_it)
{
  static const gchar *const tags[] = {
    [GST_VIDEO_ORIENTATION_IDENTITY] = "rotate-0",
    [GST_VIDEO_ORIENTATION_90R] = "rotate-90",
    [GST_VIDEO_ORIENTATION_180] = "rotate-180",
    [GST_VIDEO_ORIENTATION_90L] = "rotate-270",
    [GST_VIDEO_ORIENTATION_HORIZ] = "flip-rotate-0",
    [GST_VIDEO_ORIENTATION_VERT] = "flip-rotate-180",
    [GST_VIDEO_ORIENTATION_UL_LR] = "flip-rotate-270",
    [GST_VIDEO_ORIENTATION_UR_LL] = "flip-rotate-90",
  };
  g_autoptr (GstHarness) harness = start ("video-direction=auto", "");

  ck_assert (GST_IS_VIDEO_DIRECTION (harness->element));
  for (int direction = G_N_ELEMENTS (tags) - 1; direction >= 0; direction--) {
    push_tags (harness, GST_TAG_SCOPE_STREAM, tags[direction]);
    expect_direction (harness, direction);
    expect_tag_downstream (harness, "rotate-0");
  }
}
GST_END_TEST

GST_START_TEST (the_tag_is_reset_only_while_it_is_followed)
{
  g_autoptr (GstHarness) harness = start ("video-direction=horiz", "");

  push_tags (harness, GST_TAG_SCOPE_STREAM, "rotate-90");
  expect_direction (harness, GST_VIDEO_ORIENTATION_HORIZ);
  expect_tag_downstream (harness, "rotate-90");

  g_object_set (harness->element, "video-direction", GST_VIDEO_ORIENTATION_AUTO, NULL);
  expect_direction (harness, GST_VIDEO_ORIENTATION_90R);
  expect_tag_downstream (harness, "rotate-0");

  g_object_set (harness->element, "video-direction", GST_VIDEO_ORIENTATION_IDENTITY, NULL);
  expect_direction (harness, GST_VIDEO_ORIENTATION_IDENTITY);
  expect_tag_downstream (harness, "rotate-90");
}
GST_END_TEST

GST_START_TEST (the_tag_of_the_stream_outranks_that_of_the_file)
{
  g_autoptr (GstHarness) harness = start ("video-direction=auto", "");

  push_tags (harness, GST_TAG_SCOPE_GLOBAL, "rotate-90");
  expect_direction (harness, GST_VIDEO_ORIENTATION_90R);
  push_tags (harness, GST_TAG_SCOPE_STREAM, "rotate-180");
  push_tags (harness, GST_TAG_SCOPE_GLOBAL, "rotate-270");
  expect_direction (harness, GST_VIDEO_ORIENTATION_180);
  push_tags (harness, GST_TAG_SCOPE_STREAM, NULL);
  expect_direction (harness, GST_VIDEO_ORIENTATION_90L);
  push_tags (harness, GST_TAG_SCOPE_GLOBAL, NULL);
  expect_direction (harness, GST_VIDEO_ORIENTATION_IDENTITY);
}
GST_END_TEST

GST_START_TEST (only_another_stream_forgets_the_tag)
{
  g_autoptr (GstHarness) harness = start ("video-direction=auto", "");
  g_autofree gchar *same = gst_pad_get_stream_id (harness->srcpad);

  push_tags (harness, GST_TAG_SCOPE_STREAM, "rotate-90");
  ck_assert (gst_harness_push_event (harness, gst_event_new_stream_start (same)));
  expect_direction (harness, GST_VIDEO_ORIENTATION_90R);
  ck_assert (gst_harness_push_event (harness, gst_event_new_stream_start ("another")));
  expect_direction (harness, GST_VIDEO_ORIENTATION_IDENTITY);
}
GST_END_TEST

static GstBuffer *
frame_of_noise (int width, int height)
{
  g_autoptr (Picture) picture = noise (width, height);

  return cf_test_buffer (picture, CF_TEST_LAYOUT_PADDED);
}

/* Where the region 20x8 at 10,4 lands, and where the output's point 30,10 comes from. */
static const struct {
  const gchar *properties, *allowed;
  GstVideoRectangle crop;
  const gchar *region;
  double x, y;
} moves[] = {
  { "", "", { 0 }, "20x8 at 10,4", 30, 10 },
  { "video-direction=90r", "", { 0 }, "8x20 at 36,10", 10, 18 },
  { "video-direction=90l", "", { 0 }, "8x20 at 4,50", 70, 30 },
  { "video-direction=horiz", "", { 0 }, "20x8 at 50,4", 50, 10 },
  { "angle=90 fit=expand", "", { 0 }, "8x20 at 36,10", 10, 18 },
  { "angle=30", "", { 0 }, "22x9 at 20,0", 24.3397, 16.8756 },
  { "", ",width=40,height=24", { 0 }, "10x4 at 5,2", 60, 20 },
  { "", ",width=120,height=48", { 0 }, "20x8 at 30,4", 10, 10 },
  { "zoom=4", "", { 0 }, NULL, 37.5, 20.5 },
  { "", "", { 20, 0, 40, 24 }, "20x16 at 0,8", 35, 5 },
  { "", "", { 40, 24, 40, 24 }, NULL, 55, 29 },
  { "crop-left=15 crop-top=1", "", { 0 }, "15x8 at 0,3", 45, 11 },
  { "crop-left=40", "", { 0 }, NULL, 70, 10 },
  { "crop-right=40 video-direction=horiz", ",width=80,height=96", { 0 }, "40x16 at 20,8", 25, 5 },
  { "crop-left=20 crop-top=12", ",width=40,height=24", { 4, 0, 40, 24 }, NULL, 39, 17 },
};

static GstBuffer *
process_move (GstHarness *harness, int index)
{
  GstBuffer *input = frame_of_noise (WIDTH, HEIGHT);
  GstVideoRegionOfInterestMeta *region =
      gst_buffer_add_video_region_of_interest_meta (input, "face", 10, 4, 20, 8);

  region->id = 7;
  region->parent_id = 3;
  gst_video_region_of_interest_meta_add_param (region, gst_structure_new_empty ("detection"));
  if (moves[index].crop.w)
    rotate_add_crop (input, moves[index].crop);
  return cf_test_harness_process (harness, input);
}

static void
expect_region (GstBuffer *buffer, int id, const gchar *expected)
{
  const GstVideoRegionOfInterestMeta *region =
      gst_buffer_get_video_region_of_interest_meta_id (buffer, id);

  ck_assert (region);

  g_autofree gchar *actual =
      g_strdup_printf ("%ux%u at %u,%u", region->w, region->h, region->x, region->y);

  ck_assert_str_eq (actual, expected);
}

GST_START_TEST (regions_of_interest_follow_the_picture)
{
  g_autoptr (GstHarness) harness = start (moves[__i__].properties, moves[__i__].allowed);
  g_autoptr (GstBuffer) output = process_move (harness, __i__);
  GstVideoRegionOfInterestMeta *region = gst_buffer_get_video_region_of_interest_meta (output);

  ck_assert_int_eq (gst_buffer_get_n_meta (output, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE),
      moves[__i__].region != NULL);
  ck_assert (!gst_buffer_get_video_crop_meta (output));
  if (!region)
    return;
  expect_region (output, 7, moves[__i__].region);
  ck_assert_str_eq (g_quark_to_string (region->roi_type), "face");
  ck_assert_int_eq (region->parent_id, 3);
  ck_assert (gst_video_region_of_interest_meta_get_param (region, "detection"));
}
GST_END_TEST

static GstEvent *
pointer_event (const gchar *kind, double x, double y)
{
  return gst_event_new_navigation (gst_structure_new ("application/x-gst-navigation", "event",
      G_TYPE_STRING, kind, "pointer_x", G_TYPE_DOUBLE, x, "pointer_y", G_TYPE_DOUBLE, y, NULL));
}

/* Takes @event, and returns what arrives upstream. */
static GstEvent *
navigate (GstHarness *harness, GstEvent *event)
{
  ck_assert (gst_harness_push_upstream_event (harness, event));
  while ((event = gst_harness_try_pull_upstream_event (harness)) &&
      GST_EVENT_TYPE (event) != GST_EVENT_NAVIGATION)
    gst_event_unref (event);
  ck_assert (event);
  return event;
}

GST_START_TEST (the_pointer_follows_the_picture_back)
{
  g_autoptr (GstHarness) harness = start (moves[__i__].properties, moves[__i__].allowed);
  GstEvent *events[] = { pointer_event ("mouse-move", 30, 10),
    pointer_event ("mouse-button-press", 30, 10), pointer_event ("touch-down", 30, 10) };
  GstEvent *key = gst_event_new_navigation (
      gst_structure_new_from_string ("application/x-gst-navigation,event=key-press,key=a"));

  gst_buffer_unref (process_move (harness, __i__));
  for (gsize i = 0; i < G_N_ELEMENTS (events); i++) {
    g_autoptr (GstEvent) event = navigate (harness, events[i]);
    double x, y;

    ck_assert (gst_structure_get (gst_event_get_structure (event), "pointer_x", G_TYPE_DOUBLE, &x,
        "pointer_y", G_TYPE_DOUBLE, &y, NULL));
    ck_assert_msg (hypot (x - moves[__i__].x, y - moves[__i__].y) < 1e-3, "It is at %g,%g", x, y);
  }

  g_autoptr (GstEvent) untouched = navigate (harness, key);

  ck_assert_ptr_eq (untouched, key);
}
GST_END_TEST

static double
apply_row (const GValue *matrix, guint index, double x, double y)
{
  const GValue *row = gst_value_array_get_value (matrix, index);

  ck_assert_int_eq (gst_value_array_get_size (row), 3);
  return g_value_get_double (gst_value_array_get_value (row, 0)) * x +
      g_value_get_double (gst_value_array_get_value (row, 1)) * y +
      g_value_get_double (gst_value_array_get_value (row, 2));
}

static const GValue *
get_transform (GstBuffer *buffer)
{
  GstCustomMeta *meta = gst_buffer_get_custom_meta (buffer, "GstCudaRotateMeta");

  ck_assert (meta);
  return gst_structure_get_value (gst_custom_meta_get_structure (meta), "transform");
}

GST_START_TEST (each_buffer_keeps_its_own_transform)
{
  static const gchar *const lines[] = { "cudarotate", "cudarotate ! cudacolor saturation=0",
    "cudarotate video-direction=identity ! cudawarp" };
  g_autoptr (GstHarness) harness = cf_test_harness ("%s", lines[__i__]);
  GstBuffer *outputs[3];

  gst_harness_set_sink_caps_str (harness, "video/x-raw,width=80,height=48");
  for (int i = 0; i < 3; i++) {
    g_autoptr (Picture) picture = noise (40 << i, 24 << i);
    g_autoptr (GstBuffer) shared = cf_test_buffer (picture, CF_TEST_LAYOUT_DEFAULT);

    cf_test_harness_set_info (harness, &picture->info);
    outputs[i] = cf_test_harness_process (harness, gst_buffer_ref (shared));
  }
  for (int i = 0; i < 3; i++) {
    ck_assert (fabs (apply_row (get_transform (outputs[i]), 0, 40 << i, 0) - 80) < 1e-9);
    ck_assert (fabs (apply_row (get_transform (outputs[i]), 1, 0, 24 << i) - 48) < 1e-9);
    gst_buffer_unref (outputs[i]);
  }
}
GST_END_TEST

GST_START_TEST (the_transform_takes_input_to_output)
{
  g_autoptr (GstHarness) harness = start (moves[__i__].properties, moves[__i__].allowed);
  g_auto (GValue) matrix = G_VALUE_INIT;
  g_autoptr (GstBuffer) output = process_move (harness, __i__);

  g_object_get_property (G_OBJECT (harness->element), "transform", &matrix);
  ck_assert_int_eq (gst_value_compare (&matrix, get_transform (output)), GST_VALUE_EQUAL);
  ck_assert_int_eq (gst_value_array_get_size (&matrix), 2);
  ck_assert (fabs (apply_row (&matrix, 0, moves[__i__].x, moves[__i__].y) - 30) < 1e-3);
  ck_assert (fabs (apply_row (&matrix, 1, moves[__i__].x, moves[__i__].y) - 10) < 1e-3);
}
GST_END_TEST

GST_START_TEST (a_subtitle_follows_unless_it_is_out_of_view)
{
  static const gchar *const cases[][3] = {
    { "", ",width=40,height=24", "8x4 at 20,16" },
    { "", ",width=120,height=48", "16x8 at 60,32" },
    { "crop-left=7 crop-top=2", "", "16x8 at 33,30" },
    { "crop-bottom=20", "", NULL },
    { "video-direction=180", "", "16x8 at 24,8" },
    { "angle=10", "", "18x12 at 37,31" },
  };
  g_autoptr (GstHarness) harness = start (cases[__i__][0], cases[__i__][1]);
  GstBuffer *input = frame_of_noise (WIDTH, HEIGHT);
  int x, y;
  guint width, height;

  cf_test_add_subtitle (input, (GstVideoRectangle){ 40, 32, 16, 8 });

  g_autoptr (GstBuffer) output = cf_test_harness_process (harness, input);
  GstVideoOverlayCompositionMeta *meta = gst_buffer_get_video_overlay_composition_meta (output);

  ck_assert_int_eq (gst_buffer_get_n_meta (output, GST_VIDEO_OVERLAY_COMPOSITION_META_API_TYPE),
      cases[__i__][2] != NULL);
  if (!meta)
    return;
  gst_video_overlay_rectangle_get_render_rectangle (
      gst_video_overlay_composition_get_rectangle (meta->overlay, 0), &x, &y, &width, &height);

  g_autofree gchar *place = g_strdup_printf ("%ux%u at %d,%d", width, height, x, y);

  ck_assert_str_eq (place, cases[__i__][2]);
}
GST_END_TEST

/* Another library's meta, which moves as an analytics meta does. */
typedef struct {
  GstMeta meta;
  GstVideoRectangle box;
} BoxMeta;

static gboolean
init_box (GstMeta *meta, gpointer params, GstBuffer *buffer)
{
  ((BoxMeta *) meta)->box = *(GstVideoRectangle *) params;
  return TRUE;
}

static gboolean
transform_box (GstBuffer *output, GstMeta *meta, GstBuffer *input, GQuark type, gpointer data)
{
  GstVideoRectangle box = ((BoxMeta *) meta)->box;

  if (GST_VIDEO_META_TRANSFORM_IS_SCALE (type)) {
    const GstVideoInfo *from = ((GstVideoMetaTransform *) data)->in_info;
    const GstVideoInfo *to = ((GstVideoMetaTransform *) data)->out_info;

    box = (GstVideoRectangle){ box.x * to->width / from->width, box.y * to->height / from->height,
      box.w * to->width / from->width, box.h * to->height / from->height };
#if GST_CHECK_VERSION(1, 28, 0)
  } else if (GST_VIDEO_META_TRANSFORM_IS_MATRIX (type)) {
    if (!gst_video_meta_transform_matrix_rectangle (data, &box))
      return FALSE;
#endif
  } else if (!GST_META_TRANSFORM_IS_COPY (type)) {
    return FALSE;
  }
  return gst_buffer_add_meta (output, meta->info, &box) != NULL;
}

static const GstMetaInfo *
box_meta_info (void)
{
  static const gchar *tags[] = { GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_SIZE_STR,
    GST_META_TAG_VIDEO_ORIENTATION_STR, NULL };
  static const GstMetaInfo *info;

  if (!info)
    info = gst_meta_register (gst_meta_api_type_register ("BoxMetaAPI", tags), "BoxMeta",
        sizeof (BoxMeta), init_box, NULL, transform_box);
  return info;
}

GST_START_TEST (another_meta_follows_or_is_dropped)
{
  /* The first needs only a scale, and the rest a matrix. */
  static const gchar *const cases[][3] = {
    { "", ",width=40,height=24", "10x4 at 5,2" },
    { "", ",width=120,height=48", "20x8 at 30,4" },
    { "video-direction=90r", "", "8x20 at 36,10" },
    { "crop-left=5 video-direction=vert", "", "20x8 at 5,36" },
    { "angle=30", "", NULL },
  };
  g_autoptr (GstHarness) harness = start (cases[__i__][0], cases[__i__][1]);
  GstBuffer *input = frame_of_noise (WIDTH, HEIGHT);
  gboolean can_follow = __i__ == 0 || GST_CHECK_VERSION (1, 28, 0);

  gst_buffer_add_meta (input, box_meta_info (), &(GstVideoRectangle){ 10, 4, 20, 8 });

  g_autoptr (GstBuffer) output = cf_test_harness_process (harness, input);
  const BoxMeta *meta = (BoxMeta *) gst_buffer_get_meta (output, box_meta_info ()->api);
  g_autofree gchar *place = meta
      ? g_strdup_printf ("%dx%d at %d,%d", meta->box.w, meta->box.h, meta->box.x, meta->box.y)
      : NULL;

  ck_assert_msg (g_strcmp0 (place, can_follow ? cases[__i__][2] : NULL) == 0, "It is %s",
      place ? place : "dropped");
}
GST_END_TEST

GST_START_TEST (times_and_other_metas_stay)
{
  g_autoptr (GstHarness) harness = start ("angle=10", "");
  g_autoptr (GstBuffer) input = cf_test_stamp (frame_of_noise (WIDTH, HEIGHT), 5);
  const guint8 caption[] = { 0xfc, 0x80, 0x80 };

  gst_buffer_add_video_caption_meta (
      input, GST_VIDEO_CAPTION_TYPE_CEA708_RAW, caption, sizeof caption);
  GST_BUFFER_FLAG_SET (input, GST_BUFFER_FLAG_DISCONT);

  g_autoptr (GstBuffer) output = cf_test_harness_process (harness, gst_buffer_ref (input));

  ck_assert_ptr_ne (output, input);
  ck_assert_uint_eq (GST_BUFFER_PTS (output), GST_BUFFER_PTS (input));
  ck_assert_uint_eq (GST_BUFFER_DURATION (output), GST_BUFFER_DURATION (input));
  ck_assert (GST_BUFFER_IS_DISCONT (output));
  ck_assert (gst_buffer_get_video_caption_meta (output));
}
GST_END_TEST

/* As from videocrop or a decoder: the caps have the crop's size, and the buffer is larger. */
GST_START_TEST (a_crop_from_a_larger_buffer_is_the_picture)
{
  g_autoptr (GstHarness) harness = start ("video-direction=90r", "");
  g_autoptr (Picture) whole = noise (WIDTH + 20, HEIGHT + 10);
  GstBuffer *input = cf_test_buffer (whole, CF_TEST_LAYOUT_PADDED);
  RotateSettings settings = ROTATE_DEFAULTS;

  settings.direction = GST_VIDEO_ORIENTATION_90R;
  settings.crop = (GstVideoRectangle){ 6, 4, WIDTH, HEIGHT };
  rotate_add_crop (input, settings.crop);
  gst_buffer_add_video_region_of_interest_meta (input, "face", 16, 8, 20, 8);

  g_autoptr (GstBuffer) output = cf_test_harness_process (harness, input);
  GstVideoInfo info = cf_test_harness_output_info (harness);
  g_autoptr (Picture) actual = picture_new_from_buffer (&info, output);
  g_autoptr (Picture) expected = rotate_reference (&settings, whole, &info, NULL);

  picture_assert_close (actual, expected, 0);
  ck_assert (!gst_buffer_get_video_crop_meta (output));
  expect_region (output, 0, "8x20 at 36,10");
}
GST_END_TEST

GST_START_TEST (a_crop_within_the_caps_fills_the_frame)
{
  g_autoptr (GstHarness) harness = start ("", "");
  g_autoptr (Picture) whole = noise (WIDTH, HEIGHT);
  RotateSettings settings = ROTATE_DEFAULTS;

  for (int frame = 0; frame < 3; frame++) {
    GstBuffer *input = cf_test_buffer (whole, CF_TEST_LAYOUT_DEFAULT);

    settings.crop = (GstVideoRectangle){ 7 * frame, 3 * frame, 40, 24 + 5 * frame };
    rotate_add_crop (input, settings.crop);

    g_autoptr (GstBuffer) output = cf_test_harness_process (harness, input);
    g_autoptr (Picture) actual = picture_new_from_buffer (&whole->info, output);
    g_autoptr (Picture) expected = rotate_reference (&settings, whole, &whole->info, NULL);

    picture_assert_close (actual, expected, 1);
  }
}
GST_END_TEST

static Suite *
rotate_metadata_suite (void)
{
  Suite *suite = suite_create ("rotate-metadata");
  TCase *cases = cf_test_case (suite, "metadata");

  tcase_add_test (cases, auto_follows_the_tag_and_resets_it);
  tcase_add_test (cases, the_tag_is_reset_only_while_it_is_followed);
  tcase_add_test (cases, the_tag_of_the_stream_outranks_that_of_the_file);
  tcase_add_test (cases, only_another_stream_forgets_the_tag);
  tcase_add_loop_test (cases, regions_of_interest_follow_the_picture, 0, G_N_ELEMENTS (moves));
  tcase_add_loop_test (cases, the_pointer_follows_the_picture_back, 0, G_N_ELEMENTS (moves));
  tcase_add_loop_test (cases, the_transform_takes_input_to_output, 0, G_N_ELEMENTS (moves));
  tcase_add_loop_test (cases, each_buffer_keeps_its_own_transform, 0, 3);
  tcase_add_loop_test (cases, a_subtitle_follows_unless_it_is_out_of_view, 0, 6);
  tcase_add_loop_test (cases, another_meta_follows_or_is_dropped, 0, 5);
  tcase_add_test (cases, times_and_other_metas_stay);
  tcase_add_test (cases, a_crop_from_a_larger_buffer_is_the_picture);
  tcase_add_test (cases, a_crop_within_the_caps_fills_the_frame);
  return suite;
}

CF_TEST_MAIN (rotate_metadata)
