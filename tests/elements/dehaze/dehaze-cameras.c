/* cudadehaze: what cameras and recorders put round a picture, and how they encode it. */
#include "reference/fog.h"

#include <math.h>

#define WIDTH 320
#define HEIGHT 180

static Picture *
town (GstVideoFormat format)
{
  GstVideoInfo info = cf_test_info (format, WIDTH, HEIGHT);

  return fog_picture (&info, FOG_SCENE);
}

static const double paints[][3] = { { 0, 0, 0 }, { 5, 5, 5 }, { 16, 16, 16 }, { 0, 24, 96 },
  { 128, 128, 128 }, { 255, 255, 255 }, { 40, 200, 90 } };

/* Top, left, bottom, right. */
static const int bars[][4] = { { 31, 0, 31, 0 }, { 0, 54, 0, 54 }, { 14, 0, 0, 0 }, { 0, 0, 70, 0 },
  { 20, 30, 20, 30 } };

/* Copies @picture into @frame, if @into, or else out of it. */
static void
exchange (Picture *frame, Picture *picture, const int *bar, gboolean into)
{
  FOG_FOR_PIXELS (picture, FOG_EVERYWHERE)
  {
    for (int c = 0; c < 3; c++) {
      double *framed = &PICTURE_AT (frame, c, x + bar[1], y + bar[0]),
             *own = &PICTURE_AT (picture, c, x, y);

      *(into ? framed : own) = *(into ? own : framed);
    }
  }
}

/* Noisy bars, with a caption in the upper one. */
static Picture *
between_bars (Picture *picture, const int *bar, const double *paint)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (1);
  GstVideoInfo info =
      cf_test_info (GST_VIDEO_FORMAT_RGB, WIDTH + bar[1] + bar[3], HEIGHT + bar[0] + bar[2]);
  Picture *frame = picture_new (&info);

  FOG_FOR_PIXELS (frame, FOG_EVERYWHERE)
  {
    gboolean letter = y > 3 && y < 11 && x > 10 && x < 150 && x % 5 < 2 && bar[0] > 0;

    for (int c = 0; c < 3; c++) {
      double noisy = paint[c] + g_rand_int_range (rand, -2, 3);

      PICTURE_AT (frame, c, x, y) = letter ? 230 - paint[c] / 2 : CLAMP (noisy, 0, 255);
    }
  }
  exchange (frame, picture, bar, TRUE);
  return frame;
}

GST_START_TEST (bars_neither_mislead_nor_change)
{
  g_autoptr (Picture) plain = town (GST_VIDEO_FORMAT_RGB);
  g_autoptr (Picture) dehazed = fog_dehaze (plain, "", NULL);

  for (guint i = 0; i < G_N_ELEMENTS (bars); i++) {
    g_autoptr (Picture) frame = between_bars (plain, bars[i], paints[__i__]);
    g_autoptr (Picture) expected = between_bars (dehazed, bars[i], paints[__i__]);
    g_autoptr (GstHarness) harness = cf_test_harness ("cudadehaze");

    for (int number = 0; number < 2; number++) {
      g_autoptr (Picture) out = cf_test_filter (harness, frame, CF_TEST_LAYOUT_DEFAULT);

      picture_assert_close (out, expected, 1);
    }
  }
}
GST_END_TEST

/* As compression leaves them: colour that bleeds from the picture, and ripples. */
GST_START_TEST (smeared_bars_are_found)
{
  g_autoptr (Picture) plain = town (GST_VIDEO_FORMAT_RGB);
  g_autoptr (Picture) frame = between_bars (plain, bars[0], paints[3]);
  FogArea upper = { 0, 0, 1, 0.12 };

  for (int row = 1; row < 8; row++) {
    for (int i = 0; i < 3 * WIDTH; i++)
      PICTURE_AT (frame, i % 3, i / 3, bars[0][0] - row) +=
          row % 2 * 6 + (i % 3 == 2 ? -3 * (8 - row) : 0);
  }

  g_autoptr (Picture) out = fog_dehaze (frame, "", NULL);

  fog_assert_between (fog_distance (out, frame, upper), 0, 0);
}
GST_END_TEST

GST_START_TEST (bars_that_come_and_go_are_followed)
{
  g_autoptr (Picture) plain = town (GST_VIDEO_FORMAT_RGB);
  g_autoptr (Picture) barred = picture_copy (plain);
  g_autoptr (GstHarness) harness = cf_test_harness ("cudadehaze");

  fog_paint (barred, (FogArea){ 0, 0.85, 1, 1 }, 90);
  for (int number = 0; number < 6; number++) {
    const Picture *in = number / 2 == 1 ? barred : plain;
    g_autoptr (Picture) out = cf_test_filter (harness, in, CF_TEST_LAYOUT_DEFAULT);
    g_autoptr (Picture) expected = fog_dehaze (in, "", NULL);

    if (in == barred)
      fog_assert_between (fog_distance (out, in, (FogArea){ 0, 0.85, 1, 1 }), 0, 0);
    if (number % 2)
      picture_assert_close (out, expected, 1);
  }
}
GST_END_TEST

static gboolean
in_lens (int x, int y)
{
  return hypot (x - WIDTH / 2.0, y - HEIGHT / 2.0) < 0.55 * HEIGHT;
}

static Picture *
with_surround (const Picture *picture, const double *paint)
{
  Picture *result = picture_copy (picture);

  FOG_FOR_PIXELS (picture, FOG_EVERYWHERE)
  {
    for (int c = 0; c < 3 && !in_lens (x, y); c++)
      PICTURE_AT (result, c, x, y) = paint[c];
  }
  return result;
}

GST_START_TEST (a_surround_neither_misleads_nor_changes)
{
  g_autoptr (Picture) plain = town (GST_VIDEO_FORMAT_RGB);
  g_autoptr (Picture) dehazed = fog_dehaze (plain, "", NULL);
  g_autoptr (Picture) fisheye = with_surround (plain, paints[__i__]);
  g_autoptr (Picture) out = fog_dehaze (fisheye, "", NULL);
  g_autoptr (Picture) repainted = with_surround (out, paints[__i__]);
  FogArea middle = { 0.3, 0.15, 0.7, 0.85 };

  picture_assert_close (out, repainted, 0);
  fog_assert_between (
      fog_distance (out, dehazed, middle) / fog_distance (plain, dehazed, middle), 0, 0.25);
}
GST_END_TEST

/* What a small and a large rotation leave, and a lens correction that pulls in the sides. */
static gboolean
is_left_empty (int shape, int x, int y)
{
  double u = x + 0.5 - WIDTH / 2.0, v = y + 0.5 - HEIGHT / 2.0, angle = shape ? 0.4 : 0.07;

  if (shape == 2)
    return fabs (u) > 0.42 * WIDTH + 0.001 * WIDTH * v * v / 90 ||
        fabs (v) > 0.4 * HEIGHT + 0.001 * HEIGHT * u * u / 220;
  return fabs (u * cos (angle) + v * sin (angle)) > WIDTH / 2.0 ||
      fabs (v * cos (angle) - u * sin (angle)) > HEIGHT / 2.0;
}

GST_START_TEST (empty_corners_do_not_weaken_it)
{
  g_autoptr (Picture) plain = town (GST_VIDEO_FORMAT_RGB);
  g_autoptr (Picture) cut = picture_copy (plain);
  const double *paint = paints[__i__ < 3 ? 0 : 3];
  FogArea middle = { 0.3, 0.25, 0.7, 0.75 };

  FOG_FOR_PIXELS (cut, FOG_EVERYWHERE)
  {
    for (int c = 0; c < 3 && is_left_empty (__i__ % 3, x, y); c++)
      PICTURE_AT (cut, c, x, y) = paint[c];
  }

  g_autoptr (Picture) expected = fog_dehaze (plain, "", NULL);
  g_autoptr (Picture) out = fog_dehaze (cut, "", NULL);

  FOG_FOR_PIXELS (cut, FOG_EVERYWHERE)
  {
    for (int c = 0; c < 3 && is_left_empty (__i__ % 3, x, y); c++)
      fail_unless_equals_float (PICTURE_AT (out, c, x, y), paint[c]);
  }
  fog_assert_between (
      fog_distance (out, plain, middle) / fog_distance (expected, plain, middle), 0.9, 1.15);
}
GST_END_TEST

static Picture *
turned (const Picture *picture, int columns)
{
  Picture *result = picture_copy (picture);

  for (int c = 0; c < picture->n_components; c++) {
    int width = picture->width[c], by = columns * width / picture->width[0];

    for (int i = 0; i < width * picture->height[c]; i++)
      PICTURE_AT (result, c, (i + by) % width, i / width) = picture->samples[c][i];
  }
  return result;
}

/* Then no column is special. An eighth of the width is a whole pixel of the coarsest layer. */
GST_START_TEST (with_wrap_a_panorama_has_no_seam)
{
  g_autoptr (Picture) plain = town (__i__ ? GST_VIDEO_FORMAT_NV12 : GST_VIDEO_FORMAT_RGB);
  g_autoptr (Picture) other = turned (plain, WIDTH * 3 / 8);

  for (int wraps = 0; wraps < 2; wraps++) {
    const gchar *properties = wraps ? "denoise=0 wrap=true" : "denoise=0";
    g_autoptr (Picture) out = fog_dehaze (plain, properties, NULL);
    g_autoptr (Picture) expected = turned (out, WIDTH * 3 / 8);
    g_autoptr (Picture) actual = fog_dehaze (other, properties, NULL);

    fog_assert_between (picture_difference (actual, expected), wraps ? 0 : 3, wraps ? 1 : 255);
  }
}
GST_END_TEST

GST_START_TEST (transparent_pixels_neither_mislead_nor_change)
{
  g_autoptr (Picture) one = town (GST_VIDEO_FORMAT_RGBA);
  g_autoptr (Picture) other = picture_copy (one);
  FogArea hidden = __i__ ? (FogArea){ 0.1, 0.1, 0.6, 0.7 } : (FogArea){ 0, 0.8, 1, 1 };

  fog_paint (one, hidden, 100);
  fog_paint (other, hidden, 255);
  FOG_FOR_PIXELS (one, hidden)
  PICTURE_AT (one, 3, x, y) = PICTURE_AT (other, 3, x, y) = 0;

  g_autoptr (Picture) out = fog_dehaze (one, "", NULL);
  g_autoptr (Picture) expected = fog_dehaze (other, "", NULL);

  fog_paint (expected, hidden, 100);
  picture_assert_close (out, expected, 0);
  fog_assert_between (picture_difference (out, one), 30, 255);
}
GST_END_TEST

GST_START_TEST (a_caption_keeps_its_color)
{
  static const double inks[][3] = { { 255, 255, 255 }, { 0, 0, 0 }, { 255, 255, 0 }, { 255, 0, 0 },
    { 0, 255, 0 } };
  g_autoptr (Picture) captioned = town (GST_VIDEO_FORMAT_RGB);
  FogArea line = { 0.1, 0.45, 0.6, 0.5 };

  FOG_FOR_PIXELS (captioned, line)
  {
    for (int c = 0; c < 3 && x % 6 < 2; c++)
      PICTURE_AT (captioned, c, x, y) = inks[x / 6 % 5][c];
  }

  g_autoptr (Picture) out = fog_dehaze (captioned, "", NULL);

  FOG_FOR_PIXELS (captioned, line)
  {
    for (int c = 0; c < 3 && x % 6 < 2; c++)
      fog_assert_between (PICTURE_AT (out, c, x, y) - inks[x / 6 % 5][c], -2, 2);
  }
}
GST_END_TEST

GST_START_TEST (ten_or_twelve_bits_in_sixteen_are_not_night)
{
  double scale = (__i__ ? 4095.0 : 1023.0) / 65535;
  g_autoptr (Picture) full = town (GST_VIDEO_FORMAT_GRAY16_LE);
  g_autoptr (Picture) low = picture_copy (full);
  FogReport of_full, of_low;

  FOG_FOR_PIXELS (low, FOG_EVERYWHERE)
  PICTURE_AT (low, 0, x, y) *= scale;

  g_autoptr (Picture) expected = fog_dehaze (full, "", &of_full);
  g_autoptr (Picture) out = fog_dehaze (low, "", &of_low);

  FOG_FOR_PIXELS (out, FOG_EVERYWHERE)
  PICTURE_AT (out, 0, x, y) /= scale;
  fog_assert_between (fog_distance (out, expected, FOG_EVERYWHERE), 0, 1);
  fog_assert_between (fog_distance (out, full, FOG_TOWERS), 10, 255);
  fog_assert_between (of_low.haze - of_full.haze, -0.01, 0.01);
  fog_assert_between (of_low.confidence, 1, 1);
}
GST_END_TEST

static Picture *
converted (const Picture *picture, const GstVideoInfo *info)
{
  g_autoptr (GstHarness) harness = cf_test_harness ("cudacolor");

  gst_harness_set_sink_caps (harness, gst_video_info_to_caps (info));
  cf_test_harness_set_info (harness, &picture->info);

  g_autoptr (GstBuffer) buffer =
      cf_test_harness_process (harness, cf_test_buffer (picture, CF_TEST_LAYOUT_DEFAULT));

  return picture_new_from_buffer (info, buffer);
}

GST_START_TEST (hdr_is_judged_by_its_look_and_keeps_its_highlights)
{
  GstVideoInfo sdr = cf_test_info (GST_VIDEO_FORMAT_P010_10LE, WIDTH, HEIGHT), wide = sdr;
  FogArea lamp = { 0.5, 0.5, 0.55, 0.6 };
  FogReport of_hdr, of_mapped;

  gst_video_colorimetry_from_string (&sdr.colorimetry, "bt709");
  gst_video_colorimetry_from_string (&wide.colorimetry, __i__ ? "bt2100-hlg" : "bt2100-pq");

  g_autoptr (Picture) plain = fog_picture (&sdr, FOG_SCENE);
  g_autoptr (Picture) hdr = converted (plain, &wide);

  FOG_FOR_PIXELS (hdr, lamp)
  PICTURE_AT (hdr, 0, x, y) = 850;

  g_autoptr (Picture) mapped = converted (hdr, &sdr);
  g_autoptr (Picture) expected = fog_dehaze (mapped, "", &of_mapped);
  g_autoptr (Picture) out = fog_dehaze (hdr, "", &of_hdr);
  g_autoptr (Picture) mapped_out = converted (out, &sdr);

  fog_assert_between (fog_distance (mapped_out, expected, FOG_EVERYWHERE), 0, 3);
  fog_assert_between (of_hdr.haze - of_mapped.haze, -0.02, 0.02);
  fog_assert_between (fog_distance (out, hdr, lamp), 0, 2);
}
GST_END_TEST

static Suite *
cameras_suite (void)
{
  Suite *suite = suite_create ("dehaze-cameras");
  TCase *cases = cf_test_case (suite, "general");

  tcase_add_loop_test (cases, bars_neither_mislead_nor_change, 0, G_N_ELEMENTS (paints));
  tcase_add_test (cases, smeared_bars_are_found);
  tcase_add_test (cases, bars_that_come_and_go_are_followed);
  tcase_add_loop_test (cases, a_surround_neither_misleads_nor_changes, 0, G_N_ELEMENTS (paints));
  tcase_add_loop_test (cases, empty_corners_do_not_weaken_it, 0, 5);
  tcase_add_loop_test (cases, with_wrap_a_panorama_has_no_seam, 0, 2);
  tcase_add_loop_test (cases, transparent_pixels_neither_mislead_nor_change, 0, 2);
  tcase_add_test (cases, a_caption_keeps_its_color);
  tcase_add_loop_test (cases, ten_or_twelve_bits_in_sixteen_are_not_night, 0, 2);
  tcase_add_loop_test (cases, hdr_is_judged_by_its_look_and_keeps_its_highlights, 0, 2);
  return suite;
}

CF_TEST_MAIN (cameras)
