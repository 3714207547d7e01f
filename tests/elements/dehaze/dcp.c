/* cudadehaze method=dcp, from the properties to the pixels. */
#include "reference/dcp.h"
#include "support/support.h"

#include <math.h>

static const double FOG[3] = { 0xc7 / 255.0, 0xd1 / 255.0, 0xe0 / 255.0 };
#define GIVEN_FOG "airlight=0xffc7d1e0"
#define MIN_TRANSMISSION 0.1

/* J = (I - A) / t + A on the format's own samples. Chroma takes the mean 1 / t of its pixels. */
static Picture *
dehaze (const Picture *input, const DcpParameters *parameters, const double airlight[3])
{
  g_autofree double *t = dcp_transmission (input, parameters, airlight);
  Picture *output = picture_copy (input);
  int width = input->width[0], height = input->height[0];
  double light[3], low, high;

  picture_rgb_to_samples (&input->info, airlight, light);
  for (int c = 0; c < MIN (input->n_components, 3); c++) {
    int across = 1 << input->info.finfo->w_sub[c], down = 1 << input->info.finfo->h_sub[c];

    picture_nominal_range (&input->info, c, &low, &high);
    for (int i = 0; i < input->width[c] * input->height[c]; i++) {
      double sample = input->samples[c][i], gain = 0;

      for (int j = 0; j < across * down; j++) {
        int x = MIN (i % input->width[c] * across + j % across, width - 1);
        int y = MIN (i / input->width[c] * down + j / across, height - 1);

        gain += 1 / fmax (t[y * width + x], MIN_TRANSMISSION) / (across * down);
      }
      output->samples[c][i] =
          CLAMP ((sample - light[c]) * gain + light[c], fmin (low, sample), fmax (high, sample));
    }
  }
  return output;
}

static void
assert_dehazes (const gchar *properties, const Picture *input, CfTestLayout layout,
    const DcpParameters *parameters, const double airlight[3])
{
  g_autoptr (GstHarness) harness = cf_test_harness ("cudadehaze method=dcp %s", properties);
  g_autoptr (Picture) output = cf_test_filter (harness, input, layout);
  g_autoptr (Picture) expected = dehaze (input, parameters, airlight);

  picture_assert_close (output, expected, 1);
}

GST_START_TEST (every_format_matches_the_reference)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);

  for (int layout = 0; layout < CF_TEST_N_LAYOUTS; layout++) {
    GstVideoInfo info = cf_test_random_info (rand, cf_test_formats[__i__], 160);
    g_autoptr (Picture) input = dcp_hazy_scene (&info, FOG, layout);
    double estimate[3];

    dcp_airlight (input, &DCP_DEFAULTS, estimate);
    assert_dehazes (GIVEN_FOG, input, layout, &DCP_DEFAULTS, FOG);
    assert_dehazes ("", input, layout, &DCP_DEFAULTS, estimate);
  }
}
GST_END_TEST

static Picture *
foggy (GstVideoFormat format)
{
  GstVideoInfo info = cf_test_info (format, 321, 181);

  return dcp_hazy_scene (&info, FOG, 5);
}

GST_START_TEST (the_properties_reach_the_method)
{
  const DcpParameters parameters = { 3, 12, 0.8, 0.25, 0.01, { 41, 91, 200, 77 } };
  g_autoptr (Picture) input = foggy (GST_VIDEO_FORMAT_NV12);
  double estimate[3];

  dcp_airlight (input, &parameters, estimate);
  assert_dehazes ("patch-radius=3 guide-radius=12 omega=0.8 airlight-fraction=0.25 "
                  "guide-epsilon=0.01 roi-x=41 roi-y=91 roi-width=200 roi-height=77",
      input, CF_TEST_LAYOUT_DEFAULT, &parameters, estimate);
}
GST_END_TEST

GST_START_TEST (the_views_show_the_maps)
{
  const gboolean dark = __i__;
  g_autoptr (GstHarness) harness = cf_test_harness (
      "cudadehaze method=dcp " GIVEN_FOG " view=%s", dark ? "dark-channel" : "transmission");
  g_autoptr (Picture) input = foggy (GST_VIDEO_FORMAT_RGB);
  g_autoptr (Picture) expected = picture_copy (input);
  g_autofree double *map = dark
      ? dcp_dark_channel (input, DCP_DEFAULTS.patch_radius, (double[]){ 1, 1, 1 })
      : dcp_transmission (input, &DCP_DEFAULTS, FOG);

  for (int i = 0; i < input->width[0] * input->height[0]; i++) {
    for (int c = 0; c < 3; c++)
      expected->samples[c][i] = 255 * fmax (map[i], dark ? 0 : MIN_TRANSMISSION);
  }

  g_autoptr (Picture) output = cf_test_filter (harness, input, CF_TEST_LAYOUT_DEFAULT);
  picture_assert_close (output, expected, 0.6);
}
GST_END_TEST

static void
paint_flat (int x, int y, double rgb[3], gpointer color)
{
  memcpy (rgb, color, 3 * sizeof (double));
}

GST_START_TEST (flat_frames_come_out_unchanged)
{
  double colors[][3] = { { 0, 0, 0 }, { 1, 1, 1 }, { 0.3, 0.5, 0.7 }, { 1, 0, 0 } };
  g_autoptr (GstHarness) harness = cf_test_harness ("cudadehaze method=dcp smoothing=0");
  GstVideoInfo info = cf_test_info (cf_test_formats[__i__], 37, 21);

  for (guint i = 0; i < G_N_ELEMENTS (colors); i++) {
    g_autoptr (Picture) input = picture_new_from_rgb (&info, paint_flat, colors[i]);
    g_autoptr (Picture) output = cf_test_filter (harness, input, CF_TEST_LAYOUT_DEFAULT);

    picture_assert_close (output, input, 0);
  }
}
GST_END_TEST

static Suite *
dcp_suite (void)
{
  Suite *suite = suite_create ("dcp");
  TCase *cases = cf_test_case (suite, "general");

  tcase_add_loop_test (cases, every_format_matches_the_reference, 0, CF_TEST_N_FORMATS);
  tcase_add_test (cases, the_properties_reach_the_method);
  tcase_add_loop_test (cases, the_views_show_the_maps, 0, 2);
  tcase_add_loop_test (cases, flat_frames_come_out_unchanged, 0, CF_TEST_N_FORMATS);
  return suite;
}

CF_TEST_MAIN (dcp)
