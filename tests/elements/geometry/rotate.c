/* cudarotate's pixels. */
#include "reference/rotate-rig.h"
#include "support/support.h"

#include <math.h>

#define N_DIRECTIONS 8

GST_START_TEST (directions_equal_videoflip)
{
  static const GstVideoFormat formats[] = { GST_VIDEO_FORMAT_RGBA, GST_VIDEO_FORMAT_RGB,
    GST_VIDEO_FORMAT_xBGR, GST_VIDEO_FORMAT_Y444, GST_VIDEO_FORMAT_NV12, GST_VIDEO_FORMAT_NV21,
    GST_VIDEO_FORMAT_I420, GST_VIDEO_FORMAT_YV12, GST_VIDEO_FORMAT_GRAY16_LE };

  CF_TEST_SKIP_UNLESS (cf_test_has_element ("videoflip"), "videoflip is not installed");
  for (gsize i = 0; i < G_N_ELEMENTS (formats); i++) {
    g_autoptr (Picture) input = rotate_noise (formats[i], 160, 134);
    g_autoptr (GstHarness) ours = cf_test_harness ("cudarotate video-direction=%d", __i__);
    g_autoptr (GstHarness) stock = cf_test_harness ("videoflip video-direction=%d", __i__);
    g_autoptr (Picture) actual = cf_test_filter (ours, input, CF_TEST_LAYOUT_DEFAULT);
    g_autoptr (Picture) expected = cf_test_filter (stock, input, CF_TEST_LAYOUT_DEFAULT);

    picture_assert_close (actual, expected, 0);
  }
}
GST_END_TEST

GST_START_TEST (directions_are_exact_at_any_size)
{
  static const int sizes[][2] = { { 1, 1 }, { 3, 70 }, { 131, 67 }, { 160, 96 } };
  RotateSettings settings = ROTATE_DEFAULTS;

  for (int i = 0; i < N_DIRECTIONS * (int) G_N_ELEMENTS (sizes); i++) {
    const int *size = sizes[i / N_DIRECTIONS];
    g_autoptr (Picture) input = rotate_noise (cf_test_formats[__i__], size[0], size[1]);
    const GstVideoFormatInfo *format = input->info.finfo;
    CfTestLayout layout = size[0] == 160 ? CF_TEST_LAYOUT_DEFAULT : (i + __i__) % CF_TEST_N_LAYOUTS;

    settings.direction = i % N_DIRECTIONS;
    rotate_check (&settings, input, layout, 0, 0, format->w_sub[1] == format->h_sub[1] ? 0 : 0.7);
  }
}
GST_END_TEST

GST_START_TEST (angles_match_the_reference)
{
  g_autoptr (Picture) input = rotate_noise (cf_test_formats[__i__], 160, 112);
  RotateSettings settings = ROTATE_DEFAULTS;

  for (settings.filter = ROTATE_NEAREST; settings.filter <= ROTATE_LANCZOS; settings.filter++) {
    settings.angle = (__i__ + settings.filter) % 2 ? 30 : -135;
    rotate_check (&settings, input, CF_TEST_LAYOUT_DEFAULT, 0, 0, ROTATE_TOLERANCE);
  }
}
GST_END_TEST

GST_START_TEST (scaling_matches_the_reference)
{
  static const int sizes[][2] = { { 160, 48 }, { 37, 11 }, { 400, 34 }, { 48, 144 } };
  g_autoptr (Picture) input = rotate_noise (cf_test_formats[__i__], 320, 96);
  RotateSettings settings = ROTATE_DEFAULTS;

  settings.add_borders = FALSE;
  for (settings.filter = ROTATE_NEAREST; settings.filter <= ROTATE_LANCZOS; settings.filter++) {
    const int *size = sizes[(__i__ + settings.filter) % G_N_ELEMENTS (sizes)];

    settings.direction =
        size[0] < size[1] ? GST_VIDEO_ORIENTATION_90L : GST_VIDEO_ORIENTATION_IDENTITY;
    rotate_check (&settings, input, CF_TEST_LAYOUT_DEFAULT, size[0], size[1], 1);
  }
}
GST_END_TEST

static int
pick (GRand *rand, int count)
{
  return g_rand_int_range (rand, 0, count);
}

static RotateSettings
random_settings (GRand *rand, int width, int height)
{
  RotateSettings settings = ROTATE_DEFAULTS;

  settings.direction = pick (rand, N_DIRECTIONS);
  settings.angle = pick (rand, 2) ? g_rand_double_range (rand, -400, 400) : 90 * pick (rand, 4);
  settings.zoom = pick (rand, 2) ? 1 : exp (g_rand_double_range (rand, -2, 0.7));
  settings.fit = pick (rand, 4);
  settings.filter = pick (rand, 4);
  settings.background = g_rand_int (rand);
  settings.add_borders = pick (rand, 2);
  if (pick (rand, 4) == 0) {
    settings.crop.x = pick (rand, width);
    settings.crop.y = pick (rand, height);
    settings.crop.w = 1 + pick (rand, width - settings.crop.x);
    settings.crop.h = 1 + pick (rand, height - settings.crop.y);
  }
  return settings;
}

GST_START_TEST (random_cases_match_the_reference)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);

  for (int i = 0; i < 25; i++) {
    GstVideoInfo info = cf_test_random_info (rand, GST_VIDEO_FORMAT_UNKNOWN, i % 5 ? 90 : 5);
    RotateSettings settings = random_settings (rand, info.width, info.height);
    int width = pick (rand, 2) ? 1 + pick (rand, 90) : 0, height = 1 + pick (rand, 90);

    if (pick (rand, 3) == 0) {
      info.par_n = 7;
      info.par_d = 4 + 5 * pick (rand, 2);
    }

    g_autoptr (Picture) input = picture_new_noise (&info, i);

    rotate_check (
        &settings, input, pick (rand, CF_TEST_N_LAYOUTS), width, height, ROTATE_TOLERANCE);
  }
}
GST_END_TEST

/* Opaque tiles that are clear of a border have their own code, so these pictures have many. */
GST_START_TEST (wide_and_mostly_opaque_pictures_match_the_reference)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);
  g_autoptr (Picture) input = rotate_noise (cf_test_formats[__i__], 300 + pick (rand, 300), 40);
  const GstVideoInfo *info = &input->info;
  RotateSettings settings = ROTATE_DEFAULTS;

  for (int i = 0; GST_VIDEO_INFO_HAS_ALPHA (info) && i < info->width * info->height; i++)
    input->samples[3][i] = i % 9973 == 5000 ? 0 : (1 << info->finfo->depth[3]) - 1;
  for (int i = 0; i < 4; i++) {
    double scale = exp (g_rand_double_range (rand, -1.7, 0.3));

    settings.filter = i == 0 ? ROTATE_NEAREST : 1 + pick (rand, 3);
    settings.direction = pick (rand, 2) ? GST_VIDEO_ORIENTATION_180 : 0;
    settings.angle = i == 3 ? 1.5 : 0;
    rotate_check (&settings, input, pick (rand, CF_TEST_N_LAYOUTS),
        (int) (info->width * scale) + 70 * pick (rand, 2), (int) (info->height * scale),
        i < 3 ? 1 : ROTATE_TOLERANCE);
  }
}
GST_END_TEST

/* Wide enough for whole vectors, which such a crop does not start on. */
GST_START_TEST (odd_crops_match_the_reference)
{
  static const GstVideoRectangle crops[] = { { 3, 5, 121, 41 }, { 17, 2, 128, 48 },
    { 6, 1, 99, 50 } };
  g_autoptr (Picture) input = rotate_noise (cf_test_formats[__i__], 160, 56);
  RotateSettings settings = ROTATE_DEFAULTS;

  for (int i = 0; i < 6; i++) {
    settings.crop = crops[(i + __i__) % G_N_ELEMENTS (crops)];
    settings.direction = i < 2 ? i : GST_VIDEO_ORIENTATION_IDENTITY;
    settings.angle = i < 4 ? 0 : 12;
    settings.zoom = i % 2 && i > 2 ? 0.8 : 1;

    gboolean is_turned = settings.direction == GST_VIDEO_ORIENTATION_90R;
    gboolean only_moves = i < 3 && input->info.finfo->w_sub[1] == 0;

    rotate_check (&settings, input, CF_TEST_LAYOUT_DEFAULT,
        is_turned ? settings.crop.h : settings.crop.w,
        is_turned ? settings.crop.w : settings.crop.h,
        only_moves  ? 0
            : i < 4 ? 1
                    : ROTATE_TOLERANCE);
  }
}
GST_END_TEST

GST_START_TEST (extreme_sizes_match_the_reference)
{
  static const struct {
    int from[2], to[2];
    double angle, zoom;
  } cases[] = {
    { { 16384, 2 }, { 2, 16384 }, 90, 1 },
    { { 16384, 3 }, { 1, 1 }, 0, 1 },
    { { 2, 16384 }, { 3, 5 }, 0, 1 },
    { { 1, 1 }, { 16384, 2 }, 0, 1 },
    { { 16384, 4 }, { 16384, 4 }, 0.01, 1 },
    { { 400, 300 }, { 2, 1 }, 20, 1 },
    { { 400, 300 }, { 400, 300 }, 20, 0.01 },
    { { 40, 30 }, { 40, 30 }, 20, 100 },
  };
  g_autoptr (Picture) input =
      rotate_noise (__i__ % 2 ? GST_VIDEO_FORMAT_NV12 : GST_VIDEO_FORMAT_BGRx,
          cases[__i__ / 2].from[0], cases[__i__ / 2].from[1]);
  RotateSettings settings = ROTATE_DEFAULTS;

  settings.angle = cases[__i__ / 2].angle;
  settings.zoom = cases[__i__ / 2].zoom;
  settings.fit = settings.angle == 90 ? ROTATE_EXPAND : ROTATE_KEEP;
  settings.add_borders = FALSE;
  rotate_check (&settings, input, CF_TEST_LAYOUT_DEFAULT, cases[__i__ / 2].to[0],
      cases[__i__ / 2].to[1], ROTATE_TOLERANCE);
}
GST_END_TEST

GST_START_TEST (doubling_with_nearest_repeats_each_pixel)
{
  g_autoptr (Picture) input = rotate_noise (cf_test_formats[__i__], 50, 22);
  RotateSettings settings = ROTATE_DEFAULTS;

  settings.filter = ROTATE_NEAREST;
  input->info.chroma_site = __i__ % 2 ? GST_VIDEO_CHROMA_SITE_JPEG : GST_VIDEO_CHROMA_SITE_MPEG2;

  g_autoptr (Picture) actual = rotate_run (&settings, input, CF_TEST_LAYOUT_DEFAULT, 100, 44);
  g_autoptr (Picture) expected = picture_new (&actual->info);

  for (int c = 0; c < expected->n_components; c++) {
    for (int y = 0; y < expected->height[c]; y++) {
      for (int x = 0; x < expected->width[c]; x++)
        PICTURE_AT (expected, c, x, y) = PICTURE_AT (input, c, x / 2, y / 2);
    }
  }
  picture_assert_close (actual, expected, 0);
}
GST_END_TEST

#define PLATE 512

/* Its frequency rises from the centre to the highest that pixels can hold at the sides. */
static void
zone_plate (int x, int y, double rgb[3], gpointer data)
{
  double radius = hypot (x + 0.5 - PLATE / 2.0, y + 0.5 - PLATE / 2.0);

  rgb[0] = rgb[1] = rgb[2] = 0.5 + 0.5 * cos (G_PI * radius * radius / PLATE);
}

/* The contrast, in levels, where the plate is twice as fine as the shrunk picture can hold. */
static double
ring_contrast (RotateFilter filter, double angle)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_RGBx, PLATE, PLATE);
  g_autoptr (Picture) input = picture_new_from_rgb (&info, zone_plate, NULL);
  RotateSettings settings = ROTATE_DEFAULTS;
  const int side = PLATE / 4;
  double worst = 0;

  settings.filter = filter;
  settings.angle = angle;

  g_autoptr (Picture) shrunk = rotate_run (&settings, input, CF_TEST_LAYOUT_DEFAULT, side, side);

  for (int y = 0; y < side; y++) {
    for (int x = 0; x < side; x++) {
      double radius = hypot (x + 0.5 - side / 2.0, y + 0.5 - side / 2.0);

      if (radius > side * 0.3 && radius < side * 0.47)
        worst = fmax (worst, fabs (PICTURE_AT (shrunk, 1, x, y) - 127.5));
    }
  }
  return worst;
}

GST_START_TEST (a_shrunk_zone_plate_shows_no_rings)
{
  double angle = 30 * __i__;

  ck_assert (ring_contrast (ROTATE_NEAREST, angle) > 120);
  /* The triangle filter's first side lobe lets 5% through. */
  ck_assert (ring_contrast (ROTATE_BILINEAR, angle) < 9);
  ck_assert (ring_contrast (ROTATE_BICUBIC, angle) < 3);
  ck_assert (ring_contrast (ROTATE_LANCZOS, angle) < 2);
}
GST_END_TEST

/* Round on the screen when pixels are twice as wide as they are high. */
static void
blob (int x, int y, double rgb[3], gpointer data)
{
  double radius = hypot ((x + 0.5 - 50) * 2, y + 0.5 - 80) / 30;

  rgb[0] = exp (-radius * radius);
  rgb[1] = rgb[2] = 0;
}

GST_START_TEST (wide_pixels_rotate_without_shear)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_RGB, 100, 160);
  RotateSettings settings = ROTATE_DEFAULTS;

  info.par_n = 2;
  settings.angle = 40;

  g_autoptr (Picture) input = picture_new_from_rgb (&info, blob, NULL);
  g_autoptr (Picture) result = rotate_run (&settings, input, CF_TEST_LAYOUT_DEFAULT, 0, 0);

  picture_assert_close (result, input, ROTATE_TOLERANCE);
}
GST_END_TEST

/* Luma and chroma hold the same slope, each sampled at its own sites, and must still do so. */
GST_START_TEST (chroma_stays_on_its_sites)
{
  static const GstVideoChromaSite sites[] = { GST_VIDEO_CHROMA_SITE_JPEG,
    GST_VIDEO_CHROMA_SITE_MPEG2, GST_VIDEO_CHROMA_SITE_COSITED };
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_I420_10LE, 32, 32);
  RotateSettings settings = ROTATE_DEFAULTS;

  info.chroma_site = sites[__i__ % 3];
  settings.angle = __i__ < 3 ? 0 : 150;
  settings.zoom = 3;

  g_autoptr (Picture) input = picture_new (&info);
  double site_x = info.chroma_site & GST_VIDEO_CHROMA_SITE_H_COSITED ? 0 : 0.5;
  double site_y = info.chroma_site & GST_VIDEO_CHROMA_SITE_V_COSITED ? 0 : 0.5;

  for (int y = 0; y < 32; y++) {
    for (int x = 0; x < 32; x++) {
      PICTURE_AT (input, 0, x, y) = 20 * x + 12 * y;
      PICTURE_AT (input, 1, x / 2, y / 2) = 20 * ((x & ~1) + site_x) + 12 * ((y & ~1) + site_y);
    }
  }

  g_autoptr (Picture) result = rotate_run (&settings, input, CF_TEST_LAYOUT_DEFAULT, 0, 0);

  for (int y = 0; y < 32; y += 2) {
    for (int x = 0; x < 32; x += 2) {
      double luma = PICTURE_AT (result, 0, x, y) * (1 - site_x - site_y) +
          PICTURE_AT (result, 0, x + 1, y) * site_x + PICTURE_AT (result, 0, x, y + 1) * site_y;

      if (fabs (PICTURE_AT (result, 1, x / 2, y / 2) - luma) > 1)
        ck_abort_msg ("Chroma is off its site at %d,%d", x, y);
    }
  }
}
GST_END_TEST

static Suite *
rotate_suite (void)
{
  Suite *suite = suite_create ("rotate");
  TCase *cases = cf_test_case (suite, "pixels");

  tcase_add_loop_test (cases, directions_equal_videoflip, 0, N_DIRECTIONS);
  tcase_add_loop_test (cases, directions_are_exact_at_any_size, 0, CF_TEST_N_FORMATS);
  tcase_add_loop_test (cases, angles_match_the_reference, 0, CF_TEST_N_FORMATS);
  tcase_add_loop_test (cases, scaling_matches_the_reference, 0, CF_TEST_N_FORMATS);
  tcase_add_loop_test (cases, random_cases_match_the_reference, 0, 20);
  tcase_add_loop_test (
      cases, wide_and_mostly_opaque_pictures_match_the_reference, 0, CF_TEST_N_FORMATS);
  tcase_add_loop_test (cases, odd_crops_match_the_reference, 0, CF_TEST_N_FORMATS);
  tcase_add_loop_test (cases, extreme_sizes_match_the_reference, 0, 16);
  tcase_add_loop_test (cases, doubling_with_nearest_repeats_each_pixel, 0, CF_TEST_N_FORMATS);
  tcase_add_loop_test (cases, a_shrunk_zone_plate_shows_no_rings, 0, 2);
  tcase_add_test (cases, wide_pixels_rotate_without_shear);
  tcase_add_loop_test (cases, chroma_stays_on_its_sites, 0, 6);
  return suite;
}

CF_TEST_MAIN (rotate)
