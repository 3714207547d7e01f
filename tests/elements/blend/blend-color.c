/* cudablend between colour spaces and chroma sites. */
#include "reference/blend-rig.h"
#include "reference/blend.h"

#include <math.h>

static GstVideoInfo
info_in (GstVideoFormat format, int width, int height, const gchar *colorimetry)
{
  GstVideoInfo info = cf_test_info (format, width, height);

  fail_unless (gst_video_colorimetry_from_string (&info.colorimetry, colorimetry));
  return info;
}

static Picture *
flat (GstVideoInfo info, const double samples[3])
{
  Picture *picture = picture_new (&info);

  for (int c = 0; c < MIN (picture->n_components, 3); c++) {
    for (int i = 0; i < picture->width[c] * picture->height[c]; i++)
      picture->samples[c][i] = samples[c];
  }
  return picture;
}

#define RGB GST_VIDEO_FORMAT_RGBx
#define GRAY GST_VIDEO_FORMAT_GRAY8
#define YUV GST_VIDEO_FORMAT_I420
#define YUV10 GST_VIDEO_FORMAT_I420_10LE

/* Reference white is 58% in PQ and 75% in HLG. BT.709's red is 0.627, 0.069 and 0.016 of the
 * primaries of BT.2020, and 0.822, 0.033 and 0.017 of Display P3's. */
static const struct {
  struct {
    GstVideoFormat format;
    const gchar *colorimetry;
    double samples[3];
  } overlay, result;
} colors[] = {
  { { RGB, "sRGB", { 255, 255, 255 } }, { YUV10, "bt2100-pq", { 573, 512, 512 } } },
  { { RGB, "1:1:0:0", { 255, 255, 255 } }, { YUV10, "bt2100-pq", { 573, 512, 512 } } },
  { { RGB, "1:1:0:0", { 255, 255, 255 } }, { YUV10, "bt2100-hlg", { 721, 512, 512 } } },
  { { GRAY, "1:4:0:0", { 255 } }, { YUV10, "bt2100-pq", { 573, 512, 512 } } },
  { { YUV, "1:4:0:0", { 255, 128, 128 } }, { YUV10, "bt2100-hlg", { 721, 512, 512 } } },
  { { YUV10, "bt2100-hlg", { 721, 512, 512 } }, { YUV10, "bt2100-pq", { 573, 512, 512 } } },
  { { YUV10, "bt2100-pq", { 800, 400, 600 } }, { YUV10, "bt2100-pq", { 800, 400, 600 } } },
  { { RGB, "1:1:0:0", { 255, 0, 0 } }, { RGB, "1:1:7:7", { 208, 74, 34 } } },
  { { RGB, "sRGB", { 255, 0, 0 } }, { RGB, "1:1:7:11", { 234, 51, 35 } } },
  { { YUV, "bt2020", { 100, 90, 160 } }, { YUV, "2:6:0:0", { 100, 90, 160 } } },
  /* On ordinary SDR, only the matrix and the range count. */
  { { RGB, "sRGB", { 0, 255, 0 } }, { YUV, "bt601", { 145, 54, 34 } } },
  { { RGB, "sRGB", { 0, 128, 0 } }, { YUV, "2:4:8:3", { 81, 91, 81 } } },
  { { RGB, "sRGB", { 0, 128, 0 } }, { YUV, "bt709", { 95, 85, 77 } } },
  { { YUV, "1:0:0:0", { 255, 128, 128 } }, { YUV, "bt601", { 235, 128, 128 } } },
  { { YUV, "1:0:0:0", { 0, 128, 128 } }, { YUV, "bt601", { 16, 128, 128 } } },
};

GST_START_TEST (known_colors_have_their_published_values)
{
  g_autoptr (BlendRig) rig = blend_rig_new ("");
  GstVideoInfo from =
      info_in (colors[__i__].overlay.format, 8, 4, colors[__i__].overlay.colorimetry);
  GstVideoInfo to = info_in (colors[__i__].result.format, 8, 4, colors[__i__].result.colorimetry);
  g_autoptr (Picture) overlay = flat (from, colors[__i__].overlay.samples);
  g_autoptr (Picture) expected = flat (to, colors[__i__].result.samples);
  g_autoptr (Picture) frame = picture_new (&to);

  blend_rig_show (rig, overlay, CF_TEST_LAYOUT_DEFAULT);

  g_autoptr (Picture) actual = cf_test_filter (rig->main, frame, CF_TEST_LAYOUT_DEFAULT);
  picture_assert_close (actual, expected, to.finfo->depth[0] == 8 ? 0 : 0.25);
}
GST_END_TEST;

GST_START_TEST (any_overlay_on_hdr_and_hdr_on_any)
{
  static const GstVideoFormat deep[] = { GST_VIDEO_FORMAT_P010_10LE, GST_VIDEO_FORMAT_I420_10LE };
  g_autoptr (BlendRig) rig = blend_rig_new ("");
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);

  for (int i = 0; i < 8; i++) {
    GstVideoInfo sdr = cf_test_random_info (rand, cf_test_formats[__i__], 24);
    GstVideoInfo hdr = info_in (deep[__i__ % 2], 23, 18, i % 2 ? "bt2100-pq" : "bt2100-hlg");
    g_autoptr (Picture) frame = picture_new_noise (i < 6 ? &hdr : &sdr, 1);
    g_autoptr (Picture) overlay = picture_new_noise (i < 6 ? &sdr : &hdr, 2);
    BlendReference settings = { 0.9, .xpos = i / 2 == 1, .width = i / 2 == 2 ? 17 : 0 };

    blend_reference_apply (&settings, rig->element);
    blend_rig_show (rig, overlay, CF_TEST_LAYOUT_DEFAULT);

    g_autoptr (Picture) expected = blend_reference (&settings, frame, overlay);
    g_autoptr (Picture) actual = cf_test_filter (rig->main, frame, CF_TEST_LAYOUT_DEFAULT);
    picture_assert_close (actual, expected, 1);
  }
}
GST_END_TEST;

/* A blue spot on gray, in the middle of 32 by 32 pixels. */
static void
paint_spot (int x, int y, double rgb[3], gpointer data)
{
  rgb[0] = rgb[1] = 0.1;
  rgb[2] = 0.1 + 0.9 * exp (-(pow (x - 15.5, 2) + pow (y - 15.5, 2)) / 40);
}

/* In pixels from the corner. */
static void
find_centre_of_blue (const Picture *picture, double centre[2])
{
  GstVideoChromaSite site = picture->info.chroma_site;
  double total = 0;

  centre[0] = centre[1] = 0;
  for (int y = 0; y < picture->height[1]; y++) {
    for (int x = 0; x < picture->width[1]; x++) {
      double blue = PICTURE_AT (picture, 1, x, y) - 128;

      centre[0] += blue * (2 * x + (site & GST_VIDEO_CHROMA_SITE_H_COSITED ? 0.5 : 1));
      centre[1] += blue * (2 * y + (site & GST_VIDEO_CHROMA_SITE_V_COSITED ? 0.5 : 1));
      total += blue;
    }
  }
  centre[0] /= total;
  centre[1] /= total;
}

GST_START_TEST (color_stays_in_its_place_at_any_siting)
{
  static const GstVideoChromaSite sites[] = { GST_VIDEO_CHROMA_SITE_JPEG,
    GST_VIDEO_CHROMA_SITE_MPEG2, GST_VIDEO_CHROMA_SITE_COSITED };
  static const GstVideoFormat formats[] = { GST_VIDEO_FORMAT_RGBA, GST_VIDEO_FORMAT_NV12,
    GST_VIDEO_FORMAT_Y444 };
  static const BlendReference places[] = { { 1, .xpos = 4, .ypos = 2 }, { 1, .xpos = 3, .ypos = 5 },
    { 1, .xpos = 2, .ypos = 1, .width = 56, .height = 20 } };
  g_autoptr (BlendRig) rig = blend_rig_new ("");
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_NV12, 64, 40);
  GstVideoInfo spot_info = cf_test_info (formats[__i__ / 3], 32, 32);

  info.chroma_site = sites[__i__ % 3];

  g_autoptr (Picture) frame = flat (info, (double[]){ 128, 128, 128 });
  g_autoptr (Picture) spot = picture_new_from_rgb (&spot_info, paint_spot, NULL);
  blend_rig_show (rig, spot, CF_TEST_LAYOUT_DEFAULT);
  for (gsize i = 0; i < G_N_ELEMENTS (places); i++) {
    const BlendReference *place = &places[i];
    double centre[2];

    blend_reference_apply (place, rig->element);

    g_autoptr (Picture) result = cf_test_filter (rig->main, frame, CF_TEST_LAYOUT_DEFAULT);
    find_centre_of_blue (result, centre);
    ck_assert_msg (
        fabs (centre[0] - place->xpos - (place->width ? place->width : 32) / 2.0) < 0.1 &&
            fabs (centre[1] - place->ypos - (place->height ? place->height : 32) / 2.0) < 0.1,
        "the spot is at %g, %g", centre[0], centre[1]);
  }
}
GST_END_TEST;

/* White shapes on white, whose transparent pixels are a dark green. */
GST_START_TEST (hidden_color_never_shows)
{
  g_autoptr (BlendRig) rig = blend_rig_new (__i__ % 2 ? "width=13 height=29" : "xpos=1");
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_NV12, 32, 32);
  GstVideoInfo logo_info = cf_test_info (GST_VIDEO_FORMAT_RGBA, 20, 20);

  info.chroma_site = __i__ / 2 ? GST_VIDEO_CHROMA_SITE_COSITED : GST_VIDEO_CHROMA_SITE_JPEG;

  g_autoptr (Picture) frame = flat (info, (double[]){ 235, 128, 128 });
  g_autoptr (Picture) logo = flat (logo_info, (double[]){ 0, 90, 0 });
  for (int i = 0; i < 4 * 20 * 20; i++) {
    if (i / 4 % 7 < 3)
      logo->samples[i % 4][i / 4] = 255;
  }
  blend_rig_show (rig, logo, CF_TEST_LAYOUT_DEFAULT);

  g_autoptr (Picture) actual = cf_test_filter (rig->main, frame, CF_TEST_LAYOUT_DEFAULT);
  picture_assert_close (actual, frame, 0);
}
GST_END_TEST;

static Suite *
blend_color_suite (void)
{
  Suite *suite = suite_create ("blend-colour");
  TCase *cases = cf_test_case (suite, "colour");

  tcase_add_loop_test (cases, known_colors_have_their_published_values, 0, G_N_ELEMENTS (colors));
  tcase_add_loop_test (cases, any_overlay_on_hdr_and_hdr_on_any, 0, CF_TEST_N_FORMATS);
  tcase_add_loop_test (cases, color_stays_in_its_place_at_any_siting, 0, 9);
  tcase_add_loop_test (cases, hidden_color_never_shows, 0, 4);
  return suite;
}

CF_TEST_MAIN (blend_color)
