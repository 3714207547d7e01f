/* `denoise` in cudadehaze. */
#include "reference/denoise.h"
#include "reference/fog.h"
#include "support/support.h"

#include <math.h>

#define NOISE 3

static const GstVideoFormat formats[] = { GST_VIDEO_FORMAT_NV12, GST_VIDEO_FORMAT_YUY2,
  GST_VIDEO_FORMAT_P010_10LE, GST_VIDEO_FORMAT_BGRx, GST_VIDEO_FORMAT_GRAY16_BE };

static Picture *
new_town (GstVideoFormat format, double density)
{
  GstVideoInfo info = cf_test_info (format, 256, 144);
  FogScene scene = FOG_SCENE;

  scene.density = density;
  return fog_picture (&info, scene);
}

/* The last of @frames. Its chroma has noise only if @is_colored. */
static Picture *
play (const Picture *clean, const gchar *properties, double noise, gboolean is_colored, int frames)
{
  g_autoptr (GstHarness) harness = cf_test_harness ("cudadehaze %s", properties);
  g_autoptr (GRand) rand = g_rand_new_with_seed (1);
  Picture *output = NULL;

  for (int i = 0; i < frames; i++) {
    g_autoptr (Picture) input = picture_add_noise (clean, noise, rand);

    for (int c = 1; !is_colored && c < clean->n_components; c++)
      memcpy (input->samples[c], clean->samples[c],
          sizeof (double) * clean->width[c] * clean->height[c]);
    g_clear_pointer (&output, picture_free);
    output = cf_test_filter (harness, input, CF_TEST_LAYOUT_DEFAULT);
  }
  return output;
}

/* Of the differences between neighbours, which leaves out how noise moves the estimate of haze. */
static double
find_grain (const Picture *noisy, const Picture *clean)
{
  const double *a = noisy->samples[0], *b = clean->samples[0];
  double sum = 0;

  for (int n = 1; n < clean->width[0] * clean->height[0]; n++)
    sum += pow ((a[n] - b[n]) - (a[n - 1] - b[n - 1]), 2);
  return sqrt (sum);
}

static double
find_share_left (const Picture *town, const gchar *properties, gboolean is_colored, int frames)
{
  g_autofree gchar *without = g_strconcat (properties, " denoise=0", NULL);
  g_autoptr (Picture) ideal = play (town, without, 0, TRUE, 1);
  g_autoptr (Picture) amplified = play (town, without, NOISE, is_colored, 1);
  g_autoptr (Picture) denoised = play (town, properties, NOISE, is_colored, frames);

  return find_grain (denoised, ideal) / find_grain (amplified, ideal);
}

GST_START_TEST (noise_is_not_amplified)
{
  g_autoptr (Picture) town = new_town (formats[__i__], FOG_SCENE.density);

  g_assert_cmpfloat (find_share_left (town, "", TRUE, 16), <, 0.5);
}
GST_END_TEST

GST_START_TEST (a_photo_gets_the_spatial_part)
{
  g_autoptr (Picture) town = new_town (GST_VIDEO_FORMAT_NV12, FOG_SCENE.density);
  double share = find_share_left (town, "smoothing=0", __i__, 8);

  g_assert_cmpfloat (share, <, 0.8);
  g_assert_cmpfloat (share, >, 0.45);
}
GST_END_TEST

GST_START_TEST (noiseless_fog_is_as_without_it)
{
  g_autoptr (Picture) town = new_town (formats[__i__], FOG_SCENE.density);
  g_autoptr (Picture) with = play (town, "", 0, TRUE, 3);
  g_autoptr (Picture) without = play (town, "denoise=0", 0, TRUE, 3);

  picture_assert_close (with, without, 0.1);
}
GST_END_TEST

GST_START_TEST (a_clear_picture_keeps_its_noise)
{
  g_autoptr (Picture) town = new_town (GST_VIDEO_FORMAT_NV12, 0);
  g_autoptr (Picture) with = play (town, "", NOISE, TRUE, 3);
  g_autoptr (Picture) without = play (town, "denoise=0", NOISE, TRUE, 3);

  picture_assert_close (with, without, 1);
}
GST_END_TEST

/* The left third is clear, and the rest foggy. While the region is the clear part nothing is to
 * change, and the CPU leaves the denoiser out. The fog is @shade darker until then. */
static Picture *
play_with_an_idle_spell (FogArea patch, double shade)
{
  g_autoptr (Picture) town = new_town (GST_VIDEO_FORMAT_GRAY8, FOG_SCENE.density);
  g_autoptr (Picture) clear = new_town (GST_VIDEO_FORMAT_GRAY8, 0);
  g_autoptr (GstHarness) harness = cf_test_harness ("cudadehaze");
  g_autoptr (GRand) rand = g_rand_new_with_seed (1);
  Picture *output = NULL;

  FOG_FOR_PIXELS (town, ((FogArea){ 0, 0, 0.33, 1 }))
  {
    PICTURE_AT (town, 0, x, y) = PICTURE_AT (clear, 0, x, y);
  }
  for (int i = 0; i < 48; i++) {
    g_autoptr (Picture) input = picture_add_noise (town, NOISE, rand);
    gboolean is_idle = i >= 32 && i < 40;

    FOG_FOR_PIXELS (input, patch)
    {
      PICTURE_AT (input, 0, x, y) -= i < 32 ? shade : 0;
    }
    g_object_set (harness->element, "roi-x", is_idle ? 0 : 96, "roi-width", is_idle ? 80 : 0, NULL);
    g_clear_pointer (&output, picture_free);
    output = cf_test_filter (harness, input, CF_TEST_LAYOUT_DEFAULT);
    if (is_idle)
      picture_assert_close (output, input, 0);
  }
  return output;
}

/* A shade of one level is lost in the noise, and the gain would make three of it. */
GST_START_TEST (an_idle_spell_leaves_no_ghost)
{
  const FogArea patch = { 0.5, 0.42, 0.8, 0.52 };
  g_autoptr (Picture) shaded = play_with_an_idle_spell (patch, 1);
  g_autoptr (Picture) plain = play_with_an_idle_spell (patch, 0);

  fog_assert_between (fog_mean (plain, patch) - fog_mean (shaded, patch), -0.5, 0.5);
}
GST_END_TEST

static Suite *
denoise_dehaze_suite (void)
{
  Suite *suite = suite_create ("denoise-dehaze");
  TCase *cases = cf_test_case (suite, "general");

  tcase_add_loop_test (cases, noise_is_not_amplified, 0, G_N_ELEMENTS (formats));
  tcase_add_loop_test (cases, a_photo_gets_the_spatial_part, 0, 2);
  tcase_add_loop_test (cases, noiseless_fog_is_as_without_it, 0, G_N_ELEMENTS (formats));
  tcase_add_test (cases, a_clear_picture_keeps_its_noise);
  tcase_add_test (cases, an_idle_spell_leaves_no_ghost);
  return suite;
}

CF_TEST_MAIN (denoise_dehaze)
