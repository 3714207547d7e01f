/* cudadenoise against the reference, in every format. */
#include "reference/denoise.h"

#include "support/support.h"

#include <math.h>

typedef struct {
  double noise, strength;
  gboolean temporal;
} Recipe;

/* Waves, a flat part and a part that clips, with a block that moves. Alpha is random. */
static Picture *
new_frame (const GstVideoInfo *info, int number, double noise, GRand *rand)
{
  g_autoptr (Picture) clean = picture_new_noise (info, number);
  double level = 1 << (GST_VIDEO_INFO_COMP_DEPTH (info, 0) - 8);

  for (int c = 0; c < MIN (clean->n_components, 3); c++) {
    for (int y = 0; y < clean->height[c]; y++) {
      for (int x = 0; x < clean->width[c]; x++) {
        double value = 120 + 9 * c + (y % 40 < 20 ? 30 * sin (x * 0.3 + y * 0.2 * c) : 0);

        if (x % 50 > 44)
          value = (c + x / 50) % 2 * 255;
        else if ((x + 37 - 2 * number) % 37 < 5 && y % 29 < 5)
          value += 14;
        PICTURE_AT (clean, c, x, y) = value * level;
      }
    }
  }
  return picture_add_noise (clean, noise, rand);
}

static GstHarness *
new_harness (Recipe recipe)
{
  GstHarness *harness = cf_test_harness ("cudadenoise");

  g_object_set (harness->element, "noise", recipe.noise, "strength", recipe.strength, "temporal",
      recipe.temporal, NULL);
  return harness;
}

static void
check_stream (GstVideoInfo info, Recipe recipe, int frames, CfTestLayout layout)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (info.width);
  g_autoptr (GstHarness) harness = new_harness (recipe);
  g_autoptr (DenoiseReference) reference =
      denoise_reference_new (recipe.noise, recipe.strength, recipe.temporal);
  int depth = GST_VIDEO_INFO_COMP_DEPTH (&info, 0);

  for (int i = 0; i < frames; i++) {
    g_autoptr (Picture) input = new_frame (&info, i, recipe.noise, rand);
    g_autoptr (Picture) expected = denoise_reference_filter (reference, input);
    g_autoptr (Picture) actual = cf_test_filter (harness, input, layout);

    /* Beyond rounding: a stored gain may be truncated the other way. */
    picture_assert_close (actual, expected, 0.5 / (1 << (depth - 8)) + 0.15);
  }
}

GST_START_TEST (matches_the_reference_in_every_layout)
{
  static const Recipe recipes[] = { { 4, 1, TRUE }, { 2, 2, TRUE }, { 0.6, 0.7, TRUE } };
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);

  for (int layout = 0; layout < CF_TEST_N_LAYOUTS; layout++) {
    int width = g_rand_int_range (rand, 48, 80), height = g_rand_int_range (rand, 40, 56);

    check_stream (cf_test_info (cf_test_formats[__i__], width, height),
        recipes[layout % G_N_ELEMENTS (recipes)], 4, layout);
  }
}
GST_END_TEST

/* Too few samples to tell noise from a cut, so they are filtered over space alone. */
GST_START_TEST (matches_the_reference_at_tiny_sizes)
{
  static const int sizes[][2] = { { 1, 1 }, { 2, 3 }, { 1, 19 }, { 21, 1 }, { 8, 8 }, { 9, 16 } };

  for (gsize i = 0; i < G_N_ELEMENTS (sizes); i++)
    check_stream (cf_test_info (cf_test_formats[__i__], sizes[i][0], sizes[i][1]),
        (Recipe){ 4, 1, FALSE }, 2, CF_TEST_LAYOUT_TIGHT);
}
GST_END_TEST

static const GstVideoFormat kinds[] = { GST_VIDEO_FORMAT_NV12, GST_VIDEO_FORMAT_I420_10LE,
  GST_VIDEO_FORMAT_UYVY, GST_VIDEO_FORMAT_BGRA };

/* Larger than one thread or one warp takes, each way. */
GST_START_TEST (has_no_seams)
{
  check_stream (cf_test_info (kinds[__i__], 960 + 3 * __i__, 48), (Recipe){ 4, 1, TRUE }, 3,
      CF_TEST_LAYOUT_DEFAULT);
  check_stream (cf_test_info (kinds[__i__], 64, 272 + 5 * __i__), (Recipe){ 4, 1, TRUE }, 3,
      CF_TEST_LAYOUT_DEFAULT);
}
GST_END_TEST

/* A GPU takes such frames in taller bands. */
GST_START_TEST (matches_the_reference_at_full_size)
{
  CF_TEST_SKIP_UNLESS (cf_test_is_long () || cf_test_backend () == CF_TEST_CUDA, "it takes long");
  check_stream (cf_test_info (GST_VIDEO_FORMAT_NV12, 2560, 1440), (Recipe){ 4, 1, TRUE }, 2,
      CF_TEST_LAYOUT_PADDED);
}
GST_END_TEST

GST_START_TEST (a_mean_keeps_its_fractions)
{
  check_stream (
      cf_test_info (kinds[__i__], 48, 40), (Recipe){ 2, 1, TRUE }, 40, CF_TEST_LAYOUT_DEFAULT);
}
GST_END_TEST

static Picture *
take_field (const Picture *frame, int parity)
{
  GstVideoInfo info =
      cf_test_info (frame->info.finfo->format, frame->info.width, frame->info.height / 2);
  Picture *field = picture_new (&info);

  for (int c = 0; c < field->n_components; c++) {
    for (int y = 0; y < field->height[c]; y++)
      memcpy (&PICTURE_AT (field, c, 0, y), &PICTURE_AT (frame, c, 0, 2 * y + parity),
          sizeof (double) * field->width[c]);
  }
  return field;
}

GST_START_TEST (interlaced_video_goes_by_fields)
{
  GstVideoInfo info = cf_test_interlaced (
      cf_test_info (kinds[__i__], 64, 84), GST_VIDEO_INTERLACE_MODE_INTERLEAVED);
  g_autoptr (GRand) rand = g_rand_new_with_seed (1);
  g_autoptr (GstHarness) harness = new_harness ((Recipe){ 4, 1, TRUE });
  g_autoptr (DenoiseReference) top = denoise_reference_new (4, 1, TRUE);
  g_autoptr (DenoiseReference) bottom = denoise_reference_new (4, 1, TRUE);

  for (int i = 0; i < 3; i++) {
    g_autoptr (Picture) input = new_frame (&info, i, 4, rand);
    g_autoptr (Picture) output = cf_test_filter (harness, input, CF_TEST_LAYOUT_DEFAULT);

    for (int parity = 0; parity < 2; parity++) {
      g_autoptr (Picture) field = take_field (input, parity);
      g_autoptr (Picture) expected = denoise_reference_filter (parity ? bottom : top, field);
      g_autoptr (Picture) actual = take_field (output, parity);

      picture_assert_close (actual, expected, 0.65);
    }
  }
}
GST_END_TEST

static double
pop_field (GstHarness *harness, const gchar *field)
{
  double value = NAN;

  gst_harness_push_event (harness, gst_event_new_eos ());
  for (;;) {
    g_autoptr (GstMessage) message = cf_test_pop_message (harness->element, GST_MESSAGE_ELEMENT);

    if (!message)
      return value;
    fail_unless (gst_message_has_name (message, "cudadenoise"));
    fail_unless (gst_structure_get_double (gst_message_get_structure (message), field, &value));
  }
}

/* With no strength it only measures. */
GST_START_TEST (reports_the_noise)
{
  GstVideoInfo info = cf_test_info (cf_test_formats[__i__], 160, 120);
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);
  g_autoptr (GstHarness) harness =
      cf_test_harness ("cudadenoise post-messages=true strength=%d", __i__ % 2);
  double noise = 2 + __i__ % 5;

  for (int i = 0; i < 4; i++) {
    g_autoptr (Picture) input = new_frame (&info, i, noise, rand);
    g_autoptr (Picture) output = cf_test_filter (harness, input, CF_TEST_LAYOUT_DEFAULT);

    if (__i__ % 2 == 0)
      picture_assert_close (output, input, 0);
  }
  g_assert_cmpfloat_with_epsilon (pop_field (harness, "noise"), noise, 0.1 * noise);
}
GST_END_TEST

static Suite *
denoise_suite (void)
{
  Suite *suite = suite_create ("denoise");
  TCase *cases = cf_test_case (suite, "general");

  tcase_add_loop_test (cases, matches_the_reference_in_every_layout, 0, CF_TEST_N_FORMATS);
  tcase_add_loop_test (cases, matches_the_reference_at_tiny_sizes, 0, CF_TEST_N_FORMATS);
  tcase_add_loop_test (cases, has_no_seams, 0, G_N_ELEMENTS (kinds));
  tcase_add_test (cases, matches_the_reference_at_full_size);
  tcase_add_loop_test (cases, a_mean_keeps_its_fractions, 0, G_N_ELEMENTS (kinds));
  tcase_add_loop_test (cases, interlaced_video_goes_by_fields, 0, G_N_ELEMENTS (kinds));
  tcase_add_loop_test (cases, reports_the_noise, 0, CF_TEST_N_FORMATS);
  return suite;
}

CF_TEST_MAIN (denoise)
