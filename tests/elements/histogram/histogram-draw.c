#include "reference/histogram.h"
#include "support/support.h"

#include <math.h>

#define WIDTH 480
#define HEIGHT 270

static Picture *
draw (const Picture *input, const gchar *properties)
{
  g_autoptr (GstHarness) harness = cf_test_harness ("cudahistogram %s", properties);

  return cf_test_filter (harness, input, CF_TEST_LAYOUT_PADDED);
}

/* How far up the frame, from 0 to 1, a curve reaches in @component between two shares of the
 * width. The outer tenths, with the lamps and the ramp, are left out. */
static double
reach (const Picture *graph, int component, double from, double to)
{
  for (int y = HEIGHT / 12; y < HEIGHT * 9 / 10; y++) {
    for (int x = (int) (from * WIDTH); x < to * WIDTH; x++) {
      double rgb[3];

      picture_get_rgb (graph, x, y, rgb);
      if (rgb[component] > 0.6)
        return 1 - (double) y / HEIGHT;
    }
  }
  return 0;
}

/* Dark gray, with a band of light gray that has a third as many pixels. */
static void
paint_two_grays (int x, int y, double rgb[3], gpointer data)
{
  rgb[0] = rgb[1] = rgb[2] = x < WIDTH / 4 ? 0.75 : 0.25;
}

GST_START_TEST (peaks_stand_where_the_tones_are)
{
  GstVideoInfo info = cf_test_info (cf_test_formats[__i__], WIDTH, HEIGHT);
  g_autoptr (Picture) input = picture_new_from_rgb (&info, paint_two_grays, NULL);
  g_autoptr (Picture) graph = draw (input, "draw=graph");

  fail_unless (reach (graph, 1, 0.24, 0.31) > 0.89);
  fail_unless (fabs (reach (graph, 1, 0.69, 0.76) - (0.08 + 0.84 / 3)) < 0.03);
  fail_unless (reach (graph, 1, 0.05, 0.22) == 0);
  fail_unless (reach (graph, 1, 0.33, 0.67) == 0);
  fail_unless (reach (graph, 1, 0.78, 0.95) == 0);
}
GST_END_TEST;

GST_START_TEST (scale_bins_and_region_shape_the_graph)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_RGB, WIDTH, HEIGHT);
  g_autoptr (Picture) input = picture_new_from_rgb (&info, paint_two_grays, NULL);
  g_autoptr (Picture) logarithmic = draw (input, "draw=graph scale=logarithmic");
  g_autoptr (Picture) bars = draw (input, "draw=graph bins=2");
  g_autoptr (Picture) region = draw (input, "draw=graph roi-width=50");

  fail_unless (fabs (reach (logarithmic, 1, 0.69, 0.76) - 0.83) < 0.03);
  fail_unless (reach (bars, 1, 0.1, 0.11) > 0.89);
  fail_unless (fabs (reach (bars, 1, 0.89, 0.9) - (0.08 + 0.84 / 3)) < 0.03);
  fail_unless (reach (region, 1, 0.24, 0.31) == 0);
  fail_unless (reach (region, 1, 0.69, 0.76) > 0.89);
}
GST_END_TEST;

static void
paint_color (int x, int y, double rgb[3], gpointer color)
{
  memcpy (rgb, color, 3 * sizeof *rgb);
}

GST_START_TEST (each_channel_has_its_color)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_Y444, WIDTH, HEIGHT);
  double color[3] = { 0.8, 0.5, 0.2 };
  g_autoptr (Picture) input = picture_new_from_rgb (&info, paint_color, color);
  g_autoptr (Picture) graph = draw (input, "draw=graph channels=rgb");

  for (int channel = 0; channel < 3; channel++) {
    for (int c = 0; c < 3; c++)
      fail_unless_equals_int (
          reach (graph, c, color[channel] - 0.05, color[channel] + 0.05) > 0.89, c == channel);
  }
}
GST_END_TEST;

GST_START_TEST (lamps_show_the_channels_that_clip)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_RGB, WIDTH, HEIGHT);
  double color[3] = { 1, 0.5, 0 }, left[3], right[3];
  g_autoptr (Picture) input = picture_new_from_rgb (&info, paint_color, color);
  g_autoptr (Picture) graph = draw (input, "draw=graph channels=rgb");

  picture_get_rgb (graph, 18, 11, left);
  picture_get_rgb (graph, WIDTH - 19, 11, right);
  for (int c = 0; c < 3; c++) {
    fail_unless_equals_int (left[c] > 0.7, c == 2);
    fail_unless_equals_int (right[c] > 0.7, c == 0);
  }
}
GST_END_TEST;

/* SDR white is 58% of PQ's range, and 75% of HLG's. */
GST_START_TEST (on_hdr_video_the_graph_is_as_bright_as_sdr)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_P010_10LE, WIDTH, HEIGHT);
  double brightest = 0;

  gst_video_colorimetry_from_string (&info.colorimetry, __i__ ? "bt2100-hlg" : "bt2100-pq");

  g_autoptr (Picture) input = picture_new_from_rgb (&info, paint_two_grays, NULL);
  g_autoptr (Picture) graph = draw (input, "draw=graph");

  for (int i = 0; i < WIDTH * HEIGHT; i++)
    brightest = fmax (brightest, (graph->samples[0][i] - 64) / 876);
  fail_unless (fabs (brightest - (__i__ ? 0.75 : 0.58)) < 0.01, "it reaches %g", brightest);
}
GST_END_TEST;

/* Mirroring keeps the histogram, so nothing of the picture may show. */
GST_START_TEST (graph_hides_the_picture)
{
  GstVideoInfo info = cf_test_info (cf_test_formats[__i__], 67, 45);
  g_autoptr (Picture) noise = picture_new_noise (&info, 1);
  g_autoptr (Picture) mirrored = picture_copy (noise);

  for (int c = 0; c < MIN (noise->n_components, 3); c++) {
    for (int i = 0, n = noise->width[c] * noise->height[c]; i < n; i++)
      mirrored->samples[c][i] = noise->samples[c][n - 1 - i];
  }

  g_autoptr (Picture) first = draw (noise, "draw=graph");
  g_autoptr (Picture) second = draw (mirrored, "draw=graph");

  picture_assert_close (first, second, 0);
  for (int i = 0; noise->n_components == 4 && i < info.width * info.height; i++) {
    if (first->samples[3][i] !=
        (GST_VIDEO_INFO_HAS_ALPHA (&info) ? (1 << GST_VIDEO_INFO_COMP_DEPTH (&info, 0)) - 1
                                          : noise->samples[3][i]))
      ck_abort_msg ("the fourth sample of pixel %d is %g", i, first->samples[3][i]);
  }
}
GST_END_TEST;

GST_START_TEST (overlay_stays_in_its_place)
{
  GstVideoInfo info = cf_test_info (cf_test_formats[__i__], 200, 100);
  g_autoptr (Picture) noise = picture_new_noise (&info, 1);
  g_autoptr (Picture) output = draw (noise,
      "draw=overlay roi-height=5 overlay-x=0.21 overlay-y=0.75 overlay-width=0.5 "
      "overlay-height=0.4");
  const int left = 21, right = 121, top = 45, bottom = 85;

  for (int c = 0; c < noise->n_components; c++) {
    int across = info.width / noise->width[c], down = info.height / noise->height[c];
    int inside = 0, changed = 0;

    for (int i = 0; i < noise->width[c] * noise->height[c]; i++) {
      int x = i % noise->width[c] * across, y = i / noise->width[c] * down;
      gboolean differs = output->samples[c][i] != noise->samples[c][i];
      gboolean covered = c < 3 && x + across > left && x < right && y + down > top && y < bottom;

      if (differs && !covered)
        ck_abort_msg ("component %d changed at %d,%d", c, x, y);
      inside += covered;
      changed += differs;
    }
    fail_unless (changed >= 0.95 * inside);
  }
}
GST_END_TEST;

GST_START_TEST (opacity_lets_the_video_through)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_GRAY8, WIDTH, HEIGHT);
  g_autoptr (Picture) input = histogram_flat_picture (&info, 219);

  for (int quarters = 0; quarters <= 4; quarters++) {
    g_autofree gchar *properties = g_strdup_printf (
        "draw=overlay overlay-width=1 overlay-height=1 overlay-opacity=%de-2", 25 * quarters);
    g_autoptr (Picture) output = draw (input, properties);

    fail_unless_equals_int (PICTURE_AT (output, 0, WIDTH / 2, 5), 219 - 50 * quarters);
  }
}
GST_END_TEST;

/* On the CPU backend, this compares three threads with one. */
GST_START_TEST (agrees_with_the_cpu_at_any_size)
{
  g_autoptr (GstHarness) tested = cf_test_harness ("cudahistogram n-threads=3");
  g_autoptr (GstHarness) cpu = cf_test_harness ("cudahistogram backend=cpu n-threads=1");
  g_autoptr (GRand) rand = g_rand_new_with_seed (3);

  for (int i = 0; i < 120; i++) {
    GstVideoInfo info = cf_test_random_info (rand, GST_VIDEO_FORMAT_UNKNOWN,
        i % 20 == 0 ? 1100
            : i % 2 ? 9
                    : 200);
    g_autoptr (Picture) input =
        g_rand_boolean (rand) ? histogram_dull_picture (&info, i) : picture_new_noise (&info, i);
    int mode = g_rand_int_range (rand, 1, 3), scale = g_rand_int_range (rand, 0, 2);
    int bins = g_rand_int_range (rand, 2, g_rand_boolean (rand) ? 80 : 1025);
    double shares[4];

    for (gsize s = 0; s < G_N_ELEMENTS (shares); s++)
      shares[s] = g_rand_int_range (rand, 0, 11) / 10.0;
    for (int h = 0; h < 2; h++)
      g_object_set ((h ? cpu : tested)->element, "draw", mode, "scale", scale, "bins", bins,
          "channels", i % 3, "overlay-x", shares[0], "overlay-y", shares[1], "overlay-width",
          shares[2], "overlay-height", shares[3], "roi-x", i % 7, NULL);

    g_autoptr (Picture) expected = cf_test_filter (cpu, input, CF_TEST_LAYOUT_DEFAULT);
    g_autoptr (Picture) actual =
        cf_test_filter (tested, input, g_rand_int_range (rand, 0, CF_TEST_N_LAYOUTS));

    picture_assert_close (actual, expected, 1);
  }
}
GST_END_TEST;

static Suite *
histogram_draw_suite (void)
{
  Suite *suite = suite_create ("histogram-draw");
  TCase *cases = cf_test_case (suite, "general");

  tcase_add_loop_test (cases, peaks_stand_where_the_tones_are, 0, CF_TEST_N_FORMATS);
  tcase_add_test (cases, scale_bins_and_region_shape_the_graph);
  tcase_add_loop_test (cases, on_hdr_video_the_graph_is_as_bright_as_sdr, 0, 2);
  tcase_add_test (cases, each_channel_has_its_color);
  tcase_add_test (cases, lamps_show_the_channels_that_clip);
  tcase_add_loop_test (cases, graph_hides_the_picture, 0, CF_TEST_N_FORMATS);
  tcase_add_loop_test (cases, overlay_stays_in_its_place, 0, CF_TEST_N_FORMATS);
  tcase_add_test (cases, opacity_lets_the_video_through);
  tcase_add_test (cases, agrees_with_the_cpu_at_any_size);
  return suite;
}

CF_TEST_MAIN (histogram_draw)
