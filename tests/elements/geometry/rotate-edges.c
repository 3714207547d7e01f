/* Where cudarotate's picture meets its background, or its own transparent parts. */
#include "reference/rotate-rig.h"
#include "support/support.h"

#include <math.h>
#include <string.h>

static void
flat (int x, int y, double rgb[3], gpointer data)
{
  rgb[0] = 1;
  rgb[1] = 0.6;
  rgb[2] = 0.2;
}

static void
assert_flat (const Picture *picture)
{
  g_autoptr (Picture) expected = picture_new_from_rgb (&picture->info, flat, NULL);

  picture_assert_close (picture, expected, 0);
}

GST_START_TEST (cover_and_scaling_show_no_background)
{
  GstVideoInfo info = cf_test_info (cf_test_formats[__i__], 121, 67);
  g_autoptr (Picture) input = picture_new_from_rgb (&info, flat, NULL);
  RotateSettings settings = ROTATE_DEFAULTS;

  settings.fit = ROTATE_COVER;
  settings.add_borders = FALSE;
  settings.background = 0x000000ff;
  for (int i = 0; i < 8; i++) {
    settings.filter = i % 4;
    settings.angle = i < 4 ? 7 + 41 * i : 0;

    g_autoptr (Picture) result =
        rotate_run (&settings, input, CF_TEST_LAYOUT_DEFAULT, i < 4 ? 0 : 17 * i, 31 + 9 * i);

    assert_flat (result);
  }
}
GST_END_TEST

GST_START_TEST (a_transparent_background_leaves_no_fringe)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_ARGB, 80, 50);
  g_autoptr (Picture) input = picture_new_from_rgb (&info, flat, NULL);
  RotateSettings settings = ROTATE_DEFAULTS;
  double area = 0;
  int soft = 0;

  settings.angle = 20;
  settings.fit = ROTATE_EXPAND;
  settings.background = 0;

  g_autoptr (Picture) result = rotate_run (&settings, input, CF_TEST_LAYOUT_DEFAULT, 0, 0);

  for (int i = 0; i < result->width[0] * result->height[0]; i++) {
    double alpha = result->samples[3][i];

    area += alpha / 255;
    soft += alpha > 0 && alpha < 255;
    if (alpha > 0 && (result->samples[0][i] != 255 || result->samples[2][i] != 51))
      ck_abort_msg ("Pixel %d has changed colour", i);
  }
  ck_assert (fabs (area - 80 * 50) < 2);
  ck_assert_int_gt (soft, 200);
}
GST_END_TEST

/* One for each way that the resampler has through a frame. */
static const struct {
  double angle, zoom;
} ways[] = { { 0, 1.7 }, { 0, 0.4 }, { 90, 0.7 }, { 30, 1 }, { 30, 1.6 }, { 5, 0.85 },
  { -70, 0.55 }, { 20, 0.3 }, { 20, 0.05 } };

static const GstVideoFormat alpha_formats[] = { GST_VIDEO_FORMAT_RGBA, GST_VIDEO_FORMAT_ABGR,
  GST_VIDEO_FORMAT_RGBA64_LE, GST_VIDEO_FORMAT_ARGB64 };

/* Every filter that has taps to weigh, on each way. */
static RotateSettings
smooth_settings (int index)
{
  RotateSettings settings = ROTATE_DEFAULTS;

  settings.filter = ROTATE_BILINEAR + index % 3;
  settings.angle = ways[index / 3].angle;
  settings.zoom = ways[index / 3].zoom;
  return settings;
}

#define N_SMOOTH_SETTINGS (3 * (int) G_N_ELEMENTS (ways))

/* A disc of one colour, round which noise is hidden. */
static Picture *
disc (GstVideoFormat format, double opacity)
{
  GstVideoInfo info = cf_test_info (format, 96, 80);
  Picture *picture = picture_new_from_rgb (&info, flat, NULL);
  g_autoptr (Picture) hidden = picture_new_noise (&info, 1);

  for (int y = 0; y < info.height; y++) {
    for (int x = 0; x < info.width; x++) {
      gboolean is_inside = hypot (x - 48, y - 40) < 30;

      PICTURE_AT (picture, 3, x, y) = round (PICTURE_AT (picture, 3, x, y) * opacity * is_inside);
      for (int c = 0; c < 3 && !is_inside; c++)
        PICTURE_AT (picture, c, x, y) = PICTURE_AT (hidden, c, x, y);
    }
  }
  return picture;
}

GST_START_TEST (hidden_color_does_not_tint_edges)
{
  g_autoptr (Picture) input = disc (alpha_formats[__i__ / 2], __i__ % 2 ? 0.1 : 1);
  g_autoptr (Picture) color = picture_new_from_rgb (&input->info, flat, NULL);
  double level = color->samples[3][0] / 255;

  for (int i = 0; i < N_SMOOTH_SETTINGS; i++) {
    RotateSettings settings = smooth_settings (i);
    int seen = 0;

    settings.background = 0x000000ff;
    rotate_check (&settings, input, CF_TEST_LAYOUT_DEFAULT, 0, 0, ROTATE_TOLERANCE);

    g_autoptr (Picture) result = rotate_run (&settings, input, CF_TEST_LAYOUT_DEFAULT, 0, 0);

    for (int at = 0; at < result->width[0] * result->height[0]; at++) {
      for (int c = 0; c < 3 && result->samples[3][at] >= 8 * level; c++, seen++) {
        if (fabs (result->samples[c][at] - color->samples[c][0]) > level)
          ck_abort_msg ("Pixel %d is tinted, with settings %d", at, i);
      }
    }
    ck_assert_int_gt (seen, 0);
  }
}
GST_END_TEST

/* Some sources leave alpha at zero, and most sinks ignore it. */
GST_START_TEST (a_picture_with_no_alpha_keeps_its_color)
{
  g_autoptr (Picture) input = rotate_noise (alpha_formats[__i__], 96, 80);

  memset (input->samples[3], 0, sizeof (double) * 96 * 80);
  for (int i = 0; i < N_SMOOTH_SETTINGS; i++) {
    RotateSettings settings = smooth_settings (i);

    settings.background = 0;

    g_autoptr (Picture) actual = rotate_run (&settings, input, CF_TEST_LAYOUT_DEFAULT, 0, 0);
    g_autoptr (Picture) expected = rotate_reference (&settings, input, &actual->info, NULL);

    picture_assert_close (actual, expected, ROTATE_TOLERANCE);
  }
}
GST_END_TEST

/* A map of labels stays one, at the picture's edge and in borders too. */
GST_START_TEST (nearest_invents_no_value)
{
  GstVideoInfo info = cf_test_info (cf_test_formats[__i__], 64, 48);
  g_autoptr (Picture) input = picture_new_from_rgb (&info, flat, NULL);
  RotateSettings settings = ROTATE_DEFAULTS;

  settings.filter = ROTATE_NEAREST;
  settings.background = 0x802040f0;
  for (gsize i = 0; i < G_N_ELEMENTS (ways); i++) {
    settings.angle = ways[i].angle;
    settings.zoom = ways[i].zoom;

    g_autoptr (Picture) result = rotate_run (&settings, input, CF_TEST_LAYOUT_DEFAULT, 71, 90);

    for (int c = 0; c < result->n_components; c++) {
      for (int at = 0; at < result->width[c] * result->height[c]; at++) {
        double value = result->samples[c][at];

        /* The first pixel lies in the border. */
        if (value != input->samples[c][0] && value != result->samples[c][0])
          ck_abort_msg ("Component %d has the new value %g, on way %d", c, value, (int) i);
      }
    }
  }
}
GST_END_TEST

GST_START_TEST (borders_lie_where_videoscale_puts_them)
{
  static const GstVideoFormat formats[] = { GST_VIDEO_FORMAT_RGBA, GST_VIDEO_FORMAT_I420,
    GST_VIDEO_FORMAT_NV12, GST_VIDEO_FORMAT_Y42B };
  static const int sizes[][2] = { { 100, 100 }, { 121, 30 }, { 50, 77 }, { 64, 42 }, { 70, 36 } };
  GstVideoInfo info = cf_test_info (formats[__i__], 64, 36);
  g_autoptr (Picture) input = picture_new_from_rgb (&info, flat, NULL);
  RotateSettings settings = ROTATE_DEFAULTS;

  CF_TEST_SKIP_UNLESS (cf_test_has_element ("videoscale"), "videoscale is not installed");
  for (gsize i = 0; i < G_N_ELEMENTS (sizes); i++) {
    g_autoptr (GstHarness) stock = cf_test_harness ("videoscale method=nearest-neighbour");

    /* Chroma that a border splits is a mean here, and not there. */
    if (info.finfo->w_sub[1] && sizes[i][0] % 2)
      continue;
    rotate_ask_for_size (stock, sizes[i][0], sizes[i][1]);

    g_autoptr (Picture) expected = cf_test_filter (stock, input, CF_TEST_LAYOUT_DEFAULT);
    g_autoptr (Picture) actual =
        rotate_run (&settings, input, CF_TEST_LAYOUT_DEFAULT, sizes[i][0], sizes[i][1]);

    picture_assert_close (actual, expected, 0);
  }
}
GST_END_TEST

static Suite *
rotate_edges_suite (void)
{
  Suite *suite = suite_create ("rotate-edges");
  TCase *cases = cf_test_case (suite, "edges");

  tcase_add_loop_test (cases, cover_and_scaling_show_no_background, 0, CF_TEST_N_FORMATS);
  tcase_add_test (cases, a_transparent_background_leaves_no_fringe);
  tcase_add_loop_test (
      cases, hidden_color_does_not_tint_edges, 0, 2 * G_N_ELEMENTS (alpha_formats));
  tcase_add_loop_test (
      cases, a_picture_with_no_alpha_keeps_its_color, 0, G_N_ELEMENTS (alpha_formats));
  tcase_add_loop_test (cases, nearest_invents_no_value, 0, CF_TEST_N_FORMATS);
  tcase_add_loop_test (cases, borders_lie_where_videoscale_puts_them, 0, 4);
  return suite;
}

CF_TEST_MAIN (rotate_edges)
