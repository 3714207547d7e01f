/* cudadehaze: what the adaptive method's defaults do to scenes that a camera meets. */
#include "reference/fog.h"

#include <math.h>

static Picture *
rgb_picture (FogScene scene)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_RGB, 640, 360);

  return fog_picture (&info, scene);
}

GST_START_TEST (distant_towers_come_out)
{
  FogScene scene = FOG_SCENE;

  scene.density = 0.5 * (1 + __i__);

  g_autoptr (Picture) hazy = rgb_picture (scene);
  g_autoptr (Picture) out = fog_dehaze (hazy, "", NULL);

  scene.density = 0;

  g_autoptr (Picture) truth = rgb_picture (scene);
  g_autoptr (Picture) estimate = fog_dehaze (hazy, "relight=0", NULL);
  FogArea land = { 0, 0.4, 1, 1 };
  double error_left = fog_distance (estimate, truth, land) / fog_distance (hazy, truth, land);

  fog_assert_between (fog_deviation (out, FOG_TOWERS) / fog_deviation (hazy, FOG_TOWERS), 1.7, 6);
  fog_assert_between (error_left, 0, 0.5);
}
GST_END_TEST

GST_START_TEST (towers_come_out_behind_a_dashboard)
{
  FogScene scene = FOG_SCENE;

  scene.box = (FogArea){ 0, 0.62, 1, 1 };
  scene.box_level = 0.06;

  g_autoptr (Picture) hazy = rgb_picture (scene);
  g_autoptr (Picture) out = fog_dehaze (hazy, "", NULL);

  fog_assert_between (fog_deviation (out, FOG_TOWERS) / fog_deviation (hazy, FOG_TOWERS), 2, 6);
  fog_assert_between (fog_mean (out, scene.box) / fog_mean (hazy, scene.box), 0.8, 2);
}
GST_END_TEST

GST_START_TEST (a_clear_day_is_left_alone)
{
  FogScene scene = FOG_SCENE;
  FogReport report;

  scene.density = 0;

  g_autoptr (Picture) clear = rgb_picture (scene);
  g_autoptr (Picture) out = fog_dehaze (clear, "", &report);

  picture_assert_close (out, clear, 1);
  fog_assert_between (report.haze, 0, 0.01);
}
GST_END_TEST

static double
blueness (const Picture *picture, int x, int y)
{
  return PICTURE_AT (picture, 2, x, y) - PICTURE_AT (picture, 0, x, y);
}

GST_START_TEST (sky_keeps_its_color_without_bands_or_halos)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_RGB, 640, 360);
  g_autoptr (Picture) hazy = fog_picture (&info, FOG_SCENE);
  g_autoptr (Picture) out = fog_dehaze (hazy, "", NULL);
  FogArea open = { 0, 0.01, 1, FOG_TOWERS_TOP };
  double tint = 0, step = 0, shift = 0;

  FOG_FOR_PIXELS (hazy, open)
  {
    tint = fmax (tint, fabs (blueness (out, x, y) - blueness (hazy, x, y)));
    step = fmax (step, fabs (fog_luma (out, x, y) - fog_luma (out, x, y - 1)));
  }
  /* A halo would set the sky that touches a roof apart from the sky well above it. */
  for (int x = 0; x < info.width; x++) {
    int y = (int) (FOG_TOWERS_TOP * info.height) - 1;

    while (fabs (fog_luma (hazy, x, y + 1) - fog_luma (hazy, x, y)) < 2)
      y++;
    shift = fmax (shift,
        fabs (fog_luma (out, x, y) - fog_luma (hazy, x, y) -
            (fog_luma (out, x, y - 20) - fog_luma (hazy, x, y - 20))));
  }
  fog_assert_between (tint, 0, 3);
  fog_assert_between (step, 0, 3);
  fog_assert_between (shift, 0, 5);
}
GST_END_TEST

static double
grain (const Picture *picture, FogArea area)
{
  double sum = 0;

  FOG_FOR_PIXELS (picture, area)
  sum += fabs (fog_luma (picture, x + 1, y) - fog_luma (picture, x, y));
  return sum;
}

GST_START_TEST (noise_in_the_sky_is_not_amplified)
{
  FogScene scene = FOG_SCENE;

  scene.noise = 2.0 / 255;

  g_autoptr (Picture) hazy = rgb_picture (scene);
  g_autoptr (Picture) out = fog_dehaze (hazy, "", NULL);

  fog_assert_between (grain (out, FOG_SKY) / grain (hazy, FOG_SKY), 0.7, 1.25);
}
GST_END_TEST

static double
block_edges (const Picture *picture)
{
  double sum = 0;

  FOG_FOR_PIXELS (picture, FOG_SKY)
  {
    if (x % 8 == 0)
      sum += fabs (fog_luma (picture, x, y) - fog_luma (picture, x - 1, y));
  }
  return sum;
}

/* Compression leaves a sky in blocks, each a level or so off. */
GST_START_TEST (blocks_in_the_sky_are_not_amplified)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (1);
  g_autoptr (Picture) hazy = rgb_picture (FOG_SCENE);
  int errors[360 / 8][640 / 8];

  FOG_FOR_PIXELS (hazy, FOG_EVERYWHERE)
  {
    int *error = &errors[y / 8][x / 8];

    if (x % 8 == 0 && y % 8 == 0)
      *error = g_rand_int_range (rand, -1, 2);
    for (int c = 0; c < 3; c++)
      PICTURE_AT (hazy, c, x, y) += *error;
  }

  g_autoptr (Picture) out = fog_dehaze (hazy, "", NULL);

  fog_assert_between (block_edges (out) / block_edges (hazy), 0.7, 1.25);
}
GST_END_TEST

static const FogArea bright_things[] = {
  { 0.70, 0.05, 0.77, 0.17 }, /* the sun */
  { 0.40, 0.84, 0.44, 0.90 }, /* a headlight */
  { 0.20, 0.80, 0.34, 0.90 }, /* a white car */
  { 0.05, 0.63, 0.95, 0.66 }, /* snow on the roofs */
};

GST_START_TEST (bright_things_neither_blow_out_nor_mislead)
{
  FogArea thing = bright_things[__i__], shaded = thing;
  g_autoptr (Picture) plain = rgb_picture (FOG_SCENE);
  g_autoptr (Picture) bright = picture_copy (plain);
  FogReport without, with;

  shaded.right = (thing.left + thing.right) / 2;
  fog_paint (bright, thing, 245);
  fog_paint (bright, shaded, 225);

  g_autoptr (Picture) expected = fog_dehaze (plain, "", &without);
  g_autoptr (Picture) out = fog_dehaze (bright, "", &with);

  double airlight_shift = 0, towers_shift = fog_distance (out, expected, FOG_TOWERS);

  thing.left = shaded.right;
  for (int c = 0; c < 3; c++)
    airlight_shift = fmax (airlight_shift, fabs (with.rgb[c] - without.rgb[c]));
  fog_assert_between (airlight_shift, 0, 2);
  fog_assert_between (fog_mean (out, thing), 240, 254);
  fog_assert_between (fog_mean (out, thing) - fog_mean (out, shaded), 5, 25);
  fog_assert_between (towers_shift, 0, 4);
}
GST_END_TEST

static double
towers_gain (const Picture *hazy)
{
  g_autoptr (Picture) out = fog_dehaze (hazy, "", NULL);

  return fog_deviation (out, FOG_TOWERS) / fog_deviation (hazy, FOG_TOWERS);
}

GST_START_TEST (fog_at_dusk_and_at_night_is_cleared)
{
  FogScene scene = FOG_SCENE;
  FogReport by_day, report;

  scene.light = 0.5 / (1 + __i__);

  g_autoptr (Picture) day = rgb_picture (FOG_SCENE);
  g_autoptr (Picture) dim = rgb_picture (scene);
  g_autoptr (Picture) out = fog_dehaze (dim, "", &report);

  picture_free (fog_dehaze (day, "", &by_day));
  fog_assert_between (towers_gain (dim), 2, 8);
  fog_assert_between (report.haze - by_day.haze, -0.08, 0.08);
  fog_assert_between (fog_mean (out, FOG_EVERYWHERE) / fog_mean (dim, FOG_EVERYWHERE), 0.7, 1.4);
}
GST_END_TEST

GST_START_TEST (noise_in_the_dark_does_not_take_over)
{
  FogScene scene = FOG_SCENE;

  scene.light = 0.12;
  scene.noise = 4.0 / 255;

  g_autoptr (Picture) night = rgb_picture (scene);
  g_autoptr (Picture) out = fog_dehaze (night, "", NULL);
  FogArea inside = { 0, 0, 0.98, 1 };

  fog_assert_between (grain (out, inside) / grain (night, inside), 0.7, 1.7);
  fog_assert_between (grain (out, FOG_SKY) / grain (night, FOG_SKY), 0.7, 1.4);
}
GST_END_TEST

/* Gray blocks, under haze that thickens into sky towards the top. */
static int
block_level (int x, int y)
{
  return 15 + 48 * (int) (((guint32) (x / 8 * 7919 + y / 8) * 2654435761u >> 13) * 40503u >> 9 & 3);
}

static void
hazy_blocks (int x, int y, double rgb[3], gpointer data)
{
  const double *airlight = data;
  double t = CLAMP ((y / 272.0 - 0.35) * 0.9, 0, 1);

  for (int c = 0; c < 3; c++)
    rgb[c] = (block_level (x, y) * t + airlight[c] * (1 - t)) / 255;
}

static double
cast_on_shadows (const Picture *picture)
{
  double sums[3] = { 0 }, count = 0;

  FOG_FOR_PIXELS (picture, ((FogArea){ 0, 0.65, 1, 1 }))
  {
    for (int c = 0; c < 3 && block_level (x, y) < 100; c++)
      sums[c] += PICTURE_AT (picture, c, x, y);
    count += block_level (x, y) < 100;
  }
  return (fmax (fmax (sums[0], sums[1]), sums[2]) - fmin (fmin (sums[0], sums[1]), sums[2])) /
      count;
}

static double airlights[][3] = { { 180, 195, 215 }, { 215, 195, 160 }, { 170, 200, 175 },
  { 200, 170, 170 }, { 120, 140, 190 }, { 230, 190, 120 } };

GST_START_TEST (colored_haze_loses_its_cast)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_RGB, 480, 272);
  g_autoptr (Picture) hazy = picture_new_from_rgb (&info, hazy_blocks, airlights[__i__]);
  g_autoptr (Picture) out = fog_dehaze (hazy, "", NULL);

  fog_assert_between (cast_on_shadows (out) / cast_on_shadows (hazy), 0, 0.5);
}
GST_END_TEST

GST_START_TEST (a_large_sun_leaves_the_sky_alone)
{
  double radius = 40 + 25 * (__i__ % 3);
  FogArea far_side = { 0, 0, 0.4, 0.25 };
  g_autoptr (Picture) plain = rgb_picture (FOG_SCENE);
  g_autoptr (Picture) sunny = picture_copy (plain);

  FOG_FOR_PIXELS (plain, FOG_EVERYWHERE)
  {
    for (int c = 0; c < 3 && hypot (x - 500, y - 60) < radius; c++)
      PICTURE_AT (sunny, c, x, y) = __i__ < 3 ? 255 : 255 - 12 * c * c;
  }

  g_autoptr (Picture) expected = fog_dehaze (plain, "", NULL);
  g_autoptr (Picture) out = fog_dehaze (sunny, "", NULL);

  fog_assert_between (fog_distance (out, expected, far_side), 0, 15);
}
GST_END_TEST

GST_START_TEST (relighting_brightens_thick_fog)
{
  FogScene scene = FOG_SCENE;
  FogArea land = { 0, 0.6, 1, 1 };

  scene.density = 2;

  g_autoptr (Picture) hazy = rgb_picture (scene);
  g_autoptr (Picture) plain = fog_dehaze (hazy, "relight=0", NULL);
  g_autoptr (Picture) usual = fog_dehaze (hazy, "", NULL);
  g_autoptr (Picture) full = fog_dehaze (hazy, "relight=1", NULL);

  fog_assert_between (fog_mean (usual, land) - fog_mean (plain, land), 2, 80);
  fog_assert_between (fog_mean (full, land) - fog_mean (usual, land), 2, 80);
}
GST_END_TEST

GST_START_TEST (a_burnt_in_clock_changes_nothing)
{
  g_autoptr (Picture) plain = rgb_picture (FOG_SCENE);
  g_autoptr (Picture) stamped = picture_copy (plain);
  FogArea rest = { 0, 0.25, 1, 1 };

  if (__i__)
    fog_paint (stamped, (FogArea){ 0.02, 0.03, 0.32, 0.1 }, 0);
  for (int stroke = 0; stroke < 20; stroke++)
    fog_paint (
        stamped, (FogArea){ 0.03 + 0.014 * stroke, 0.04, 0.035 + 0.014 * stroke, 0.09 }, 255);

  g_autoptr (Picture) expected = fog_dehaze (plain, "", NULL);
  g_autoptr (Picture) out = fog_dehaze (stamped, "", NULL);

  fog_assert_between (fog_distance (out, expected, rest), 0, 1.5);
}
GST_END_TEST

/* Compares block by block, since the pictures' pixels differ in size. */
GST_START_TEST (looks_the_same_at_480p_and_4k)
{
  GstVideoInfo small = cf_test_info (GST_VIDEO_FORMAT_NV12, 854, 480);
  GstVideoInfo large = cf_test_info (GST_VIDEO_FORMAT_NV12, 3840, 2160);
  g_autoptr (Picture) small_in = fog_picture (&small, FOG_SCENE);
  g_autoptr (Picture) large_in = fog_picture (&large, FOG_SCENE);
  g_autoptr (Picture) small_out = fog_dehaze (small_in, "", NULL);
  g_autoptr (Picture) large_out = fog_dehaze (large_in, "", NULL);
  double worst = 0;

  for (int row = 0; row < 8; row++) {
    for (int column = 0; column < 8; column += 2) {
      FogArea block = { column / 8.0, row / 8.0, (column + 1) / 8.0, (row + 1) / 8.0 };

      worst = fmax (worst, fabs (fog_mean (small_out, block) - fog_mean (large_out, block)));
    }
  }
  fog_assert_between (worst, 0, 3);
}
GST_END_TEST

GST_START_TEST (looks_the_same_in_rgb_nv12_and_p010)
{
  GstVideoInfo info =
      cf_test_info (__i__ ? GST_VIDEO_FORMAT_P010_10LE : GST_VIDEO_FORMAT_NV12, 640, 360);
  g_autoptr (Picture) yuv = fog_picture (&info, FOG_SCENE);
  g_autoptr (Picture) rgb = rgb_picture (FOG_SCENE);
  g_autoptr (Picture) yuv_out = fog_dehaze (yuv, "", NULL);
  g_autoptr (Picture) rgb_out = fog_dehaze (rgb, "", NULL);

  fog_assert_between (fog_distance (yuv_out, rgb_out, FOG_EVERYWHERE), 0, 2);
}
GST_END_TEST

static void
flat_color (int x, int y, double rgb[3], gpointer data)
{
  memcpy (rgb, data, 3 * sizeof *rgb);
}

GST_START_TEST (flat_frames_come_out_unchanged)
{
  double colors[][3] = { { 0, 0, 0 }, { 1, 1, 1 }, { 0.5, 0.5, 0.5 }, { 0.02, 0.02, 0.02 },
    { 0.25, 0.25, 0.25 }, { 0.99, 0.99, 0.99 }, { 1, 0, 0 }, { 0.8, 0.4, 0.04 },
    { 0.6, 0.7, 0.9 } };
  GstVideoInfo info = cf_test_info (cf_test_formats[__i__], 67, 35);
  g_autoptr (GstHarness) harness = cf_test_harness ("cudadehaze smoothing=0");

  for (guint i = 0; i < G_N_ELEMENTS (colors); i++) {
    g_autoptr (Picture) flat = picture_new_from_rgb (&info, flat_color, colors[i]);
    g_autoptr (Picture) out = cf_test_filter (harness, flat, CF_TEST_LAYOUT_DEFAULT);

    picture_assert_close (out, flat, 0);
  }
}
GST_END_TEST

static Suite *
scenes_suite (void)
{
  Suite *suite = suite_create ("dehaze-scenes");
  TCase *cases = cf_test_case (suite, "general");

  tcase_add_loop_test (cases, distant_towers_come_out, 0, 3);
  tcase_add_test (cases, towers_come_out_behind_a_dashboard);
  tcase_add_test (cases, a_clear_day_is_left_alone);
  tcase_add_test (cases, sky_keeps_its_color_without_bands_or_halos);
  tcase_add_test (cases, noise_in_the_sky_is_not_amplified);
  tcase_add_test (cases, blocks_in_the_sky_are_not_amplified);
  tcase_add_loop_test (
      cases, bright_things_neither_blow_out_nor_mislead, 0, G_N_ELEMENTS (bright_things));
  tcase_add_loop_test (cases, fog_at_dusk_and_at_night_is_cleared, 0, 4);
  tcase_add_test (cases, noise_in_the_dark_does_not_take_over);
  tcase_add_loop_test (cases, colored_haze_loses_its_cast, 0, G_N_ELEMENTS (airlights));
  tcase_add_loop_test (cases, a_large_sun_leaves_the_sky_alone, 0, 6);
  tcase_add_test (cases, relighting_brightens_thick_fog);
  tcase_add_loop_test (cases, a_burnt_in_clock_changes_nothing, 0, 2);
  tcase_add_test (cases, looks_the_same_at_480p_and_4k);
  tcase_add_loop_test (cases, looks_the_same_in_rgb_nv12_and_p010, 0, 2);
  tcase_add_loop_test (cases, flat_frames_come_out_unchanged, 0, CF_TEST_N_FORMATS);
  return suite;
}

CF_TEST_MAIN (scenes)
