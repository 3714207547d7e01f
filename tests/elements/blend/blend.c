/* cudablend's picture. */
#include "reference/blend.h"
#include "reference/blend-rig.h"

#include <gst/controller/gstdirectcontrolbinding.h>
#include <gst/controller/gstinterpolationcontrolsource.h>

static Picture *
noise (GstVideoFormat format, int width, int height, guint32 seed)
{
  GstVideoInfo info = cf_test_info (format, width, height);

  return picture_new_noise (&info, seed);
}

/* Against the overlay that @rig shows already. */
static void
check_frame (BlendRig *rig, const BlendReference *settings, const Picture *frame,
    const Picture *overlay, CfTestLayout layout)
{
  g_autoptr (Picture) expected = blend_reference (settings, frame, overlay);

  blend_reference_apply (settings, rig->element);

  g_autoptr (Picture) actual = settings->frame_crop.w
      ? blend_rig_filter_cropped (rig, frame, settings->frame_crop)
      : cf_test_filter (rig->main, frame, layout);
  if (picture_difference (actual, expected) > 1)
    g_printerr ("%s %dx%d at %d,%d as %dx%d, %s, mask %s\n", overlay->info.finfo->name,
        overlay->info.width, overlay->info.height, settings->xpos, settings->ypos, settings->width,
        settings->height, blend_modes[settings->mode], blend_masks[settings->mask]);
  picture_assert_close (actual, expected, 1);
}

static void
check_once (const BlendReference *settings, const Picture *frame, const Picture *overlay)
{
  g_autoptr (BlendRig) rig = blend_rig_new ("");

  blend_rig_show (rig, overlay, CF_TEST_LAYOUT_DEFAULT);
  check_frame (rig, settings, frame, overlay, CF_TEST_LAYOUT_DEFAULT);
}

/* Even sizes and an opaque frame, as most video has them, take the CPU's quick code. */
GST_START_TEST (every_mode_and_mask_on_ordinary_video)
{
  g_autoptr (BlendRig) rig = blend_rig_new ("");
  g_autoptr (Picture) frame = noise (cf_test_formats[__i__], 2090, 4, 1);
  g_autoptr (Picture) overlay = noise (cf_test_formats[__i__], 2090, 4, 2);

  for (int i = 0; frame->n_components == 4 && i < 2090 * 3; i++)
    frame->samples[3][i] = (1 << frame->info.finfo->depth[0]) - 1;
  blend_rig_show (rig, overlay, CF_TEST_LAYOUT_DEFAULT);
  for (int i = 0; i < BLEND_N_MODES + 3; i++) {
    BlendReference settings = { i % 2 ? 1 : 0.7, i < BLEND_N_MODES ? i : i == BLEND_N_MODES,
      i < BLEND_N_MODES ? 0 : 1 + i % 2, .mask_angle = i % 3 * 80, .position = 0.6,
      .softness = 0.25 };

    check_frame (rig, &settings, frame, overlay, CF_TEST_LAYOUT_DEFAULT);
  }
}
GST_END_TEST;

/* The CPU skips the transparent parts, 512 columns at a time. */
GST_START_TEST (a_lone_pixel_of_a_transparent_overlay_shows)
{
  g_autoptr (Picture) frame = noise (GST_VIDEO_FORMAT_NV12, 1100, 12, 1);
  g_autoptr (Picture) overlay = noise (GST_VIDEO_FORMAT_ARGB, 1100, 12, 2);

  frame->info.chroma_site = GST_VIDEO_CHROMA_SITE_COSITED;
  memset (overlay->samples[3], 0, sizeof (double) * 1100 * 12);
  PICTURE_AT (overlay, 3, 510 + __i__ % 3, 3 + __i__ / 3) = 255;
  check_once (&(BlendReference){ 1 }, frame, overlay);
}
GST_END_TEST;

GST_START_TEST (every_mode_and_mask)
{
  g_autoptr (BlendRig) rig = blend_rig_new ("");
  g_autoptr (Picture) frame = noise (cf_test_formats[__i__], 45, 19, 1);
  const GstVideoFormat overlay_formats[] = { cf_test_formats[__i__], GST_VIDEO_FORMAT_RGBA };

  for (int f = 0; f < 2; f++) {
    g_autoptr (Picture) overlay = noise (overlay_formats[f], 45, 19, 2);

    blend_rig_show (rig, overlay, CF_TEST_LAYOUT_DEFAULT);
    for (int i = 0; i < BLEND_N_MODES * BLEND_N_MASKS; i++) {
      BlendReference settings = { i % 2 ? 1 : 0.7, i / BLEND_N_MASKS, i % BLEND_N_MASKS,
        .position = 0.6, .softness = 0.25 };

      check_frame (rig, &settings, frame, overlay, CF_TEST_LAYOUT_DEFAULT);
    }
  }
}
GST_END_TEST;

static BlendReference
random_settings (GRand *rand, const GstVideoInfo *frame, const GstVideoInfo *overlay)
{
  BlendReference settings = { g_rand_boolean (rand) ? 1 : g_rand_double (rand) };
  int grid = g_rand_boolean (rand) ? ~1 : ~0;

  if (g_rand_boolean (rand)) {
    settings.mode = g_rand_boolean (rand) ? 0 : g_rand_int_range (rand, 0, BLEND_N_MODES);
    settings.mask = g_rand_int_range (rand, 0, BLEND_N_MASKS);
    settings.mask_angle = g_rand_double_range (rand, -400, 400);
    settings.position = g_rand_int_range (rand, 0, 11) / 10.0;
    settings.softness = g_rand_boolean (rand) ? 0 : g_rand_double (rand);
  }
  if (g_rand_int_range (rand, 0, 3) == 0) {
    settings.width = g_rand_int_range (rand, 0, 2 * frame->width);
    settings.height = g_rand_int_range (rand, 0, 2 * frame->height);
  }
  if (g_rand_int_range (rand, 0, 4) > 0) {
    settings.xpos = g_rand_int_range (rand, -overlay->width / 2 - 1, frame->width) & grid;
    settings.ypos = g_rand_int_range (rand, -overlay->height / 2 - 1, frame->height) & grid;
  }
  return settings;
}

GST_START_TEST (any_size_place_layout_and_colorimetry)
{
  g_autoptr (BlendRig) rig = blend_rig_new ("n-threads=2");
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);

  for (int round = 0; round < 20; round++) {
    GstVideoInfo info = cf_test_random_info (rand, cf_test_formats[__i__], 60);
    GstVideoInfo other = cf_test_random_info (
        rand, round % 2 ? GST_VIDEO_FORMAT_UNKNOWN : cf_test_formats[__i__], 60);

    if (round % 2 == 0)
      other.colorimetry = info.colorimetry;

    g_autoptr (Picture) frame = picture_new_noise (&info, g_rand_int (rand));
    g_autoptr (Picture) overlay = picture_new_noise (&other, g_rand_int (rand));

    blend_rig_show (rig, overlay, g_rand_int_range (rand, 0, CF_TEST_N_LAYOUTS));
    for (int i = 0; i < 4; i++) {
      BlendReference settings = random_settings (rand, &info, &other);

      check_frame (rig, &settings, frame, overlay, g_rand_int_range (rand, 0, CF_TEST_N_LAYOUTS));
    }
  }
}
GST_END_TEST;

static GstVideoRectangle
random_crop (GRand *rand, const GstVideoInfo *info)
{
  int x = g_rand_int_range (rand, 0, info->width / 2 + 1) % info->width;
  int y = g_rand_int_range (rand, 0, info->height / 2 + 1) % info->height;

  return (GstVideoRectangle){ x, y, g_rand_int_range (rand, 1, info->width - x + 1),
    g_rand_int_range (rand, 1, info->height - y + 1) };
}

GST_START_TEST (any_crop_of_either_input)
{
  g_autoptr (BlendRig) rig = blend_rig_new ("");
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);

  for (int round = 0; round < 16; round++) {
    GstVideoInfo info = cf_test_random_info (rand, cf_test_formats[__i__], 30);
    GstVideoInfo other =
        round % 2 ? cf_test_random_info (rand, GST_VIDEO_FORMAT_UNKNOWN, 40) : info;
    g_autoptr (Picture) frame = picture_new_noise (&info, g_rand_int (rand));
    g_autoptr (Picture) overlay = picture_new_noise (&other, g_rand_int (rand));
    BlendReference settings = random_settings (rand, &info, &other);

    settings.xpos /= 4;
    settings.ypos /= 4;
    settings.frame_crop = random_crop (rand, &info);
    settings.overlay_crop = random_crop (rand, &other);
    blend_rig_show_cropped (
        rig, overlay, g_rand_int_range (rand, 0, CF_TEST_N_LAYOUTS), settings.overlay_crop);
    check_frame (rig, &settings, frame, overlay, CF_TEST_LAYOUT_DEFAULT);
  }
}
GST_END_TEST;

/* These are resampled in 8 bits, unless a mode would enlarge the rounding. */
GST_START_TEST (planar_yuv_at_any_scale)
{
  static const GstVideoFormat formats[] = { GST_VIDEO_FORMAT_NV12, GST_VIDEO_FORMAT_NV21,
    GST_VIDEO_FORMAT_I420, GST_VIDEO_FORMAT_YV12, GST_VIDEO_FORMAT_Y42B, GST_VIDEO_FORMAT_Y444 };
  g_autoptr (BlendRig) rig = blend_rig_new ("n-threads=2");
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);

  for (int round = 0; round < 8; round++) {
    GstVideoInfo info = cf_test_random_info (rand, formats[__i__], 40);
    GstVideoInfo other = cf_test_random_info (rand, formats[__i__ < 4 ? round % 4 : __i__], 100);

    other.colorimetry = info.colorimetry;

    g_autoptr (Picture) frame = picture_new_noise (&info, g_rand_int (rand));
    g_autoptr (Picture) overlay = picture_new_noise (&other, g_rand_int (rand));
    BlendReference settings = { 0 };

    blend_rig_show (rig, overlay, g_rand_int_range (rand, 0, CF_TEST_N_LAYOUTS));
    for (int i = 0; i < 12; i++) {
      settings.alpha = g_rand_boolean (rand) ? 1 : g_rand_double (rand);
      settings.mask = i % 3 == 1;
      settings.mode = i % 6 == 5 ? g_rand_int_range (rand, 1, BLEND_N_MODES) : 0;
      if (i % 3 == 0) {
        settings.xpos = 2 * g_rand_int_range (rand, -2, 3);
        settings.ypos = 2 * g_rand_int_range (rand, -2, 3);
        settings.width = i ? 2 * g_rand_int_range (rand, 1, 30) : 0;
        settings.height = i ? 2 * g_rand_int_range (rand, 1, 30) : 0;
      }
      check_frame (rig, &settings, frame, overlay, g_rand_int_range (rand, 0, CF_TEST_N_LAYOUTS));
    }
  }
}
GST_END_TEST;

/* An opaque one is scaled straight into the frame, until it stands still. */
GST_START_TEST (a_scaled_video_at_any_place)
{
  g_autoptr (BlendRig) rig = blend_rig_new ("n-threads=2");
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);
  GstVideoInfo info = cf_test_random_info (rand, cf_test_formats[__i__], 50);
  GstVideoInfo other = cf_test_random_info (rand, cf_test_formats[__i__], 50);
  g_autoptr (Picture) frame = picture_new_noise (&info, 1);
  g_autoptr (Picture) overlay = NULL;
  BlendReference settings = { 1 };

  other.colorimetry = info.colorimetry;
  for (int i = 0; i < 12; i++) {
    if (i % 6 != 5) {
      g_clear_pointer (&overlay, picture_free);
      overlay = picture_new_noise (&other, g_rand_int (rand));
      blend_rig_show (rig, overlay, g_rand_int_range (rand, 0, CF_TEST_N_LAYOUTS));
      settings.xpos = 2 * g_rand_int_range (rand, -3, 4);
      settings.ypos = 2 * g_rand_int_range (rand, -3, 4);
      settings.width = 2 * g_rand_int_range (rand, 4, 30);
      settings.height = 2 * g_rand_int_range (rand, 4, 30);
    }
    check_frame (rig, &settings, frame, overlay, g_rand_int_range (rand, 0, CF_TEST_N_LAYOUTS));
  }
}
GST_END_TEST;

/* Where all of it is visible and on the chroma grid, the CPU converts it first. */
GST_START_TEST (opaque_rgb_on_and_off_the_grid)
{
  g_autoptr (BlendRig) rig = blend_rig_new ("");
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);

  for (int round = 0; round < 6; round++) {
    GstVideoInfo info = cf_test_random_info (rand, cf_test_formats[__i__], 50);
    g_autoptr (Picture) frame = picture_new_noise (&info, g_rand_int (rand));
    g_autoptr (Picture) overlay = noise (round % 2 ? GST_VIDEO_FORMAT_BGRx : GST_VIDEO_FORMAT_RGB,
        MAX (info.width - 2 * (round % 3), 2) & ~1, MAX (info.height - 2 * (round % 3), 2) & ~1,
        round);

    blend_rig_show (rig, overlay, CF_TEST_LAYOUT_DEFAULT);
    for (int i = 0; i < 8; i++) {
      BlendReference settings = { i % 3 ? g_rand_double (rand) : 1, .xpos = i / 2,
        .ypos = i % 2 * 2 };

      check_frame (rig, &settings, frame, overlay, CF_TEST_LAYOUT_DEFAULT);
    }
  }
}
GST_END_TEST;

GST_START_TEST (any_two_orders_of_four_samples)
{
  g_autoptr (BlendRig) rig = blend_rig_new ("");

  for (int i = 0; i < CF_TEST_N_FORMATS * CF_TEST_N_FORMATS; i++) {
    g_autoptr (Picture) frame = noise (cf_test_formats[i / CF_TEST_N_FORMATS], 23, 5, 1);
    g_autoptr (Picture) overlay = noise (cf_test_formats[i % CF_TEST_N_FORMATS], 21, 4, 2);

    if (frame->n_components < 4 || overlay->n_components < 4)
      continue;
    blend_rig_show (rig, overlay, CF_TEST_LAYOUT_DEFAULT);
    check_frame (rig, &(BlendReference){ 0.8, .xpos = 1 }, frame, overlay, CF_TEST_LAYOUT_DEFAULT);
  }
}
GST_END_TEST;

/* Sizes that span several strips, blocks and tasks, and the ends of the range. */
static const struct {
  int frame_width, frame_height, overlay_width, overlay_height;
  BlendReference settings;
} sizes[] = {
  { 1, 1, 1, 1, { 0.5 } },
  { 1283, 70, 1283, 70, { 0.5 } },
  { 1283, 70, 1200, 60, { 0.5, .xpos = 38, .ypos = 4 } },
  { 1283, 70, 1200, 60, { 1, .mask = 1, .xpos = 38, .ypos = 4 } },
  { 1283, 70, 1200, 60, { 1, .xpos = -37, .ypos = 3 } },
  { 1283, 70, 701, 33, { 1, .width = 1283, .height = 70 } },
  { 1283, 70, 1500, 90, { 1, .width = 1100, .height = 67 } },
  { 1283, 70, 2560, 40, { 1, .width = 1280, .height = 20 } },
  { 600, 8, 4800, 64, { 0.7, .width = 600, .height = 8 } },
  { 600, 8, 4799, 63, { 1, .width = 600, .height = 8 } },
  { 8, 301, 11, 400, { 1, .width = 8, .height = 301 } },
  { 1283, 70, 2, 2, { 1, .xpos = -8000, .ypos = -8000, .width = 16384, .height = 16384 } },
  { 16384, 2, 16384, 2, { 1, .mask = 2, .position = 0.999 } },
  { 2, 16384, 2, 16384, { 0.5 } },
  { 2, 16384, 3, 16383, { 1, .width = 2, .height = 16384 } },
  { 40, 4, 16384, 3, { 1, .width = 37, .height = 1 } },
  { 40, 4, 16384, 3, { 1, .width = 1, .height = 1 } },
  { 40, 4, 3, 16384, { 1, .width = 1, .height = 1 } },
};

GST_START_TEST (large_and_extreme_sizes)
{
  const GstVideoFormat formats[][2] = { { GST_VIDEO_FORMAT_NV12, GST_VIDEO_FORMAT_NV12 },
    { GST_VIDEO_FORMAT_BGRA, GST_VIDEO_FORMAT_RGBA } };

  for (gsize f = 0; f < G_N_ELEMENTS (formats); f++) {
    g_autoptr (Picture) frame =
        noise (formats[f][0], sizes[__i__].frame_width, sizes[__i__].frame_height, 1);
    g_autoptr (Picture) overlay =
        noise (formats[f][1], sizes[__i__].overlay_width, sizes[__i__].overlay_height, 2);

    check_once (&sizes[__i__].settings, frame, overlay);
  }
}
GST_END_TEST;

GST_START_TEST (nothing_to_show_is_passthrough)
{
  const BlendReference hidden[] = { { 0 }, { 1, .xpos = 32 }, { 1, .ypos = -16 },
    { 1, .xpos = G_MAXINT, .ypos = G_MININT }, { 1, .mask = 2, .softness = 0.5 } };
  g_autoptr (BlendRig) rig = blend_rig_new ("");
  g_autoptr (Picture) frame = noise (GST_VIDEO_FORMAT_NV12, 32, 16, 1);
  g_autoptr (Picture) overlay = noise (GST_VIDEO_FORMAT_NV12, 32, 16, 2);

  blend_rig_show (rig, overlay, CF_TEST_LAYOUT_DEFAULT);
  for (gsize i = 0; i < G_N_ELEMENTS (hidden); i++) {
    blend_reference_apply (&hidden[i], rig->element);

    g_autoptr (Picture) result = cf_test_filter (rig->main, frame, CF_TEST_LAYOUT_DEFAULT);
    picture_assert_close (result, frame, 0);
  }
  fail_unless_equals_uint64 (cf_test_stat (rig->element, "uploads"), 0);
}
GST_END_TEST;

/* Rounding hides a drift of less than a level from the reference, but here none is allowed. */
GST_START_TEST (transparent_and_opaque_are_exact)
{
  g_autoptr (BlendRig) rig = blend_rig_new ("mode=screen xpos=3 ypos=1");
  g_autoptr (Picture) frame = noise (cf_test_formats[__i__], 33, 17, 1);
  g_autoptr (Picture) other = noise (cf_test_formats[__i__], 33, 17, 2);
  g_autoptr (Picture) clear = noise (GST_VIDEO_FORMAT_RGBA, 20, 9, 3);

  memset (clear->samples[3], 0, sizeof (double) * 20 * 9);
  blend_rig_show (rig, clear, CF_TEST_LAYOUT_DEFAULT);

  g_autoptr (Picture) untouched = cf_test_filter (rig->main, frame, CF_TEST_LAYOUT_DEFAULT);
  picture_assert_close (untouched, frame, 0);

  for (int i = 0; other->n_components == 4 && i < 33 * 17; i++)
    other->samples[3][i] = GST_VIDEO_INFO_HAS_ALPHA (&other->info)
        ? (1 << other->info.finfo->depth[0]) - 1
        : frame->samples[3][i];
  blend_reference_apply (&(BlendReference){ 1 }, rig->element);
  blend_rig_show (rig, other, CF_TEST_LAYOUT_DEFAULT);

  g_autoptr (Picture) covered = cf_test_filter (rig->main, frame, CF_TEST_LAYOUT_DEFAULT);
  picture_assert_close (covered, other, 0);
}
GST_END_TEST;

static Picture *
flat_gray (int width, int height, double level)
{
  Picture *picture = noise (GST_VIDEO_FORMAT_GRAY8, width, height, 0);

  for (int i = 0; i < width * height; i++)
    picture->samples[0][i] = level;
  return picture;
}

/* White over black, worked out by hand. */
static const struct {
  const gchar *properties;
  double levels[2][4];
} masks[] = {
  { "mask=gradient", { { 0, 60, 120, 180 }, { 0, 60, 120, 180 } } },
  { "mask=gradient mask-angle=90", { { 0, 0, 0, 0 }, { 120, 120, 120, 120 } } },
  { "mask=wipe position=0.25", { { 240, 0, 0, 0 }, { 240, 0, 0, 0 } } },
  { "mask=wipe position=0.375", { { 240, 120, 0, 0 }, { 240, 120, 0, 0 } } },
  { "mask=wipe position=0.25 mask-angle=180", { { 0, 0, 0, 240 }, { 0, 0, 0, 240 } } },
  { "mask=wipe mask-angle=90", { { 240, 240, 240, 240 }, { 0, 0, 0, 0 } } },
  { "mask=wipe softness=0.5", { { 240, 160, 80, 0 }, { 240, 160, 80, 0 } } },
};

GST_START_TEST (masks_have_the_documented_shape)
{
  g_autoptr (BlendRig) rig = blend_rig_new (masks[__i__].properties);
  g_autoptr (Picture) black = flat_gray (4, 2, 0);
  g_autoptr (Picture) white = flat_gray (4, 2, 240);
  g_autoptr (Picture) expected = picture_copy (black);

  memcpy (expected->samples[0], masks[__i__].levels, sizeof masks[__i__].levels);
  blend_rig_show (rig, white, CF_TEST_LAYOUT_DEFAULT);

  g_autoptr (Picture) actual = cf_test_filter (rig->main, black, CF_TEST_LAYOUT_DEFAULT);
  picture_assert_close (actual, expected, 0);
}
GST_END_TEST;

GST_START_TEST (a_ramp_on_alpha_is_a_crossfade)
{
  g_autoptr (BlendRig) rig = blend_rig_new ("");
  g_autoptr (Picture) black = flat_gray (4, 2, 0);
  g_autoptr (Picture) white = flat_gray (4, 2, 240);
  GstControlSource *ramp = gst_interpolation_control_source_new ();

  g_object_set (ramp, "mode", GST_INTERPOLATION_MODE_LINEAR, NULL);
  gst_timed_value_control_source_set (GST_TIMED_VALUE_CONTROL_SOURCE (ramp), 0, 0);
  gst_timed_value_control_source_set (
      GST_TIMED_VALUE_CONTROL_SOURCE (ramp), GST_SECOND * 8 / 30, 1);
  gst_object_add_control_binding (GST_OBJECT (rig->element),
      gst_direct_control_binding_new_absolute (GST_OBJECT (rig->element), "alpha", ramp));
  gst_object_unref (ramp);

  blend_rig_show (rig, white, CF_TEST_LAYOUT_DEFAULT);
  for (int i = 0; i < 10; i++) {
    g_autoptr (Picture) result = cf_test_filter (rig->main, black, CF_TEST_LAYOUT_DEFAULT);

    fail_unless_equals_float (result->samples[0][0], 30 * MIN (i, 8));
  }
}
GST_END_TEST;

/* One that needs converting, and one that does not. Both move about. */
GST_START_TEST (a_still_is_uploaded_once)
{
  g_autoptr (BlendRig) rig = blend_rig_new ("");
  g_autoptr (Picture) frame = noise (GST_VIDEO_FORMAT_NV12, 64, 48, 1);
  g_autoptr (Picture) logo =
      noise (__i__ ? GST_VIDEO_FORMAT_NV12 : GST_VIDEO_FORMAT_RGBA, 16, 8, 2);

  blend_rig_show (rig, logo, CF_TEST_LAYOUT_DEFAULT);
  for (int i = 0; i < 10; i++)
    check_frame (rig, &(BlendReference){ 0.9, .xpos = 3 * i - 6, .ypos = 2 * i }, frame, logo,
        CF_TEST_LAYOUT_DEFAULT);
  fail_unless_equals_uint64 (
      cf_test_stat (rig->element, "uploads"), cf_test_backend () == CF_TEST_CPU ? 0 : 10 + 1);
}
GST_END_TEST;

GST_START_TEST (a_short_overlay_buffer_is_an_error)
{
  g_autoptr (BlendRig) rig = blend_rig_new ("");
  g_autoptr (Picture) frame = noise (GST_VIDEO_FORMAT_NV12, 64, 48, 1);

  cf_test_harness_set_info (rig->main, &frame->info);
  cf_test_harness_set_info (rig->overlay, &frame->info);
  gst_harness_push (rig->overlay, cf_test_stamp (gst_buffer_new_allocate (NULL, 100, NULL), 0));
  fail_unless_equals_int (
      gst_harness_push (rig->main, cf_test_buffer (frame, CF_TEST_LAYOUT_DEFAULT)), GST_FLOW_ERROR);
  cf_test_expect_error (rig->element, "too small");
}
GST_END_TEST;

GST_START_TEST (interlaced_video_is_refused)
{
  g_autoptr (BlendRig) rig = blend_rig_new ("");
  g_autoptr (GstCaps) caps = gst_caps_from_string (
      "video/x-raw,format=NV12,width=64,height=48,framerate=30/1,interlace-mode=interleaved");

  fail_if (gst_pad_peer_query_accept_caps (rig->main->srcpad, caps));
  fail_if (gst_pad_peer_query_accept_caps (rig->overlay->srcpad, caps));
}
GST_END_TEST;

static Suite *
blend_suite (void)
{
  Suite *suite = suite_create ("blend");
  TCase *cases = cf_test_case (suite, "picture");

  tcase_add_loop_test (cases, every_mode_and_mask, 0, CF_TEST_N_FORMATS);
  tcase_add_loop_test (cases, every_mode_and_mask_on_ordinary_video, 0, CF_TEST_N_FORMATS);
  tcase_add_loop_test (cases, a_lone_pixel_of_a_transparent_overlay_shows, 0, 6);
  tcase_add_loop_test (cases, any_size_place_layout_and_colorimetry, 0, CF_TEST_N_FORMATS);
  tcase_add_loop_test (cases, any_crop_of_either_input, 0, CF_TEST_N_FORMATS);
  tcase_add_loop_test (cases, planar_yuv_at_any_scale, 0, 6);
  tcase_add_loop_test (cases, a_scaled_video_at_any_place, 0, CF_TEST_N_FORMATS);
  tcase_add_loop_test (cases, opaque_rgb_on_and_off_the_grid, 0, CF_TEST_N_FORMATS);
  tcase_add_test (cases, any_two_orders_of_four_samples);
  tcase_add_loop_test (cases, large_and_extreme_sizes, 0, G_N_ELEMENTS (sizes));
  tcase_add_test (cases, nothing_to_show_is_passthrough);
  tcase_add_loop_test (cases, transparent_and_opaque_are_exact, 0, CF_TEST_N_FORMATS);
  tcase_add_loop_test (cases, masks_have_the_documented_shape, 0, G_N_ELEMENTS (masks));
  tcase_add_test (cases, a_ramp_on_alpha_is_a_crossfade);
  tcase_add_loop_test (cases, a_still_is_uploaded_once, 0, 2);
  tcase_add_test (cases, a_short_overlay_buffer_is_an_error);
  tcase_add_test (cases, interlaced_video_is_refused);
  return suite;
}

CF_TEST_MAIN (blend)
