#include "support/support.h"

#include <gst/controller/gstdirectcontrolbinding.h>
#include <gst/controller/gstinterpolationcontrolsource.h>
#include <math.h>

typedef struct {
  const gchar *properties;
  double saturation, gain[3];
  double kr, kb; /* 0 for those of the caps */
  const double (*matrix)[4];
} Recipe;

static const double sepia[3][4] = { { 0.4, 0.75, 0.2, 0 }, { 0.35, 0.7, 0.15, -0.05 },
  { 0.25, 0.5, 0.125, 0.1 } };
static const double negative[3][4] = { { -1, 0, 0, 1 }, { 0, -1, 0, 1 }, { 0, 0, -1, 1 } };

static const Recipe recipes[] = {
  { "saturation=0", 0, { 1, 1, 1 } },
  { "saturation=0 luma-weights=bt601", 0, { 1, 1, 1 }, 0.299, 0.114 },
  { "saturation=0.3 luma-weights=bt709 red-gain=1.2", 0.3, { 1.2, 1, 1 }, 0.2126, 0.0722 },
  { "saturation=16 red-gain=0 green-gain=16 blue-gain=0.5", 16, { 0, 16, 0.5 } },
  { "saturation=1.5 blue-gain=0.8 "
    "matrix=\"<<0.4,0.75,0.2,0>,<0.35,0.7,0.15,-0.05>,<0.25,0.5,0.125,0.1>>\"",
      1.5, { 1, 1, 0.8 }, 0, 0, sepia },
  { "matrix=\"<-1,0,0,1, 0,-1,0,1, 0,0,-1,1>\"", 1, { 1, 1, 1 }, 0, 0, negative },
  /* As Python prints a nested list. */
  { "matrix=\"<<-1, 0, 1e-09, 1.0>, <0, -1.0, 0, 1>, <0, 0, -1, 1>>\"", 1, { 1, 1, 1 }, 0, 0,
      negative },
};

static void
recolor_rgb (const Recipe *recipe, const GstVideoInfo *info, double rgb[3])
{
  double kr = recipe->kr, kb = recipe->kb, tinted[3];

  if (kr == 0)
    picture_luma_weights (info, &kr, &kb);

  double gray = kr * rgb[0] + (1 - kr - kb) * rgb[1] + kb * rgb[2];
  for (int c = 0; c < 3; c++)
    rgb[c] = tinted[c] = recipe->gain[c] * (gray + recipe->saturation * (rgb[c] - gray));
  for (int c = 0; recipe->matrix && c < 3; c++) {
    const double *row = recipe->matrix[c];

    rgb[c] = row[0] * tinted[0] + row[1] * tinted[1] + row[2] * tinted[2] + row[3];
  }
}

/* Of a component that is @height times shorter than the frame, the row for the pixels in @row. In
 * interlaced video it is of the same field, and may be beyond the last. */
static int
find_row (const GstVideoInfo *info, int height, int row)
{
  return GST_VIDEO_INFO_IS_INTERLACED (info) ? row / 2 / height * 2 + row % 2 : row / height;
}

static void
get_rgb (const Picture *picture, int x, int y, double rgb[3])
{
  const GstVideoFormatInfo *format = picture->info.finfo;
  double samples[3] = { 0 };

  for (int c = 0; c < MIN (picture->n_components, 3); c++) {
    int row = find_row (&picture->info, 1 << format->h_sub[c], y);

    samples[c] =
        PICTURE_AT (picture, c, x >> format->w_sub[c], row < picture->height[c] ? row : row - 2);
  }
  picture_samples_to_rgb (&picture->info, samples, rgb);
}

/* The mean, over the pixels that share the sample, of what each becomes through RGB. */
static double
recolor_sample (const Recipe *recipe, const Picture *input, int component, int x, int y)
{
  const GstVideoInfo *info = &input->info;
  int width = 1 << info->finfo->w_sub[component], height = 1 << info->finfo->h_sub[component];
  double sum = 0, count = 0, low, high;

  for (int row = MAX (y * height - 1, 0); row < MIN (y * height + 3, info->height); row++) {
    if (find_row (info, height, row) != y)
      continue;
    for (int column = x * width; column < MIN ((x + 1) * width, info->width); column++) {
      double rgb[3], samples[3];

      get_rgb (input, column, row, rgb);
      recolor_rgb (recipe, info, rgb);
      picture_rgb_to_samples (info, rgb, samples);
      sum += samples[component];
      count++;
    }
  }

  double before = PICTURE_AT (input, component, x, y);
  picture_nominal_range (info, component, &low, &high);
  return CLAMP (sum / count, MIN (low, before), MAX (high, before));
}

static void
assert_recolored (const Picture *output, const Picture *input, const Recipe *recipe)
{
  g_autoptr (Picture) expected = picture_copy (input);

  for (int c = 0; c < MIN (input->n_components, 3); c++) {
    for (int y = 0; y < input->height[c]; y++) {
      for (int x = 0; x < input->width[c]; x++)
        PICTURE_AT (expected, c, x, y) = recolor_sample (recipe, input, c, x, y);
    }
  }
  picture_assert_close (output, expected, 1);
  if (input->n_components == 4)
    fail_if (memcmp (output->samples[3], input->samples[3],
                 sizeof (double) * input->width[3] * input->height[3]),
        "alpha or padding has changed");
}

static void
check_noise (GstHarness *harness, const Recipe *recipe, GstVideoInfo info, CfTestLayout layout)
{
  g_autoptr (Picture) input = picture_new_noise (&info, info.width + layout);
  g_autoptr (Picture) output = cf_test_filter (harness, input, layout);

  assert_recolored (output, input, recipe);
}

GST_START_TEST (matches_the_reference_in_every_layout)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);

  for (gsize i = 0; i < G_N_ELEMENTS (recipes); i++) {
    g_autoptr (GstHarness) harness = cf_test_harness ("cudacolor %s", recipes[i].properties);

    for (CfTestLayout layout = 0; layout < CF_TEST_N_LAYOUTS; layout++)
      check_noise (
          harness, &recipes[i], cf_test_random_info (rand, cf_test_formats[__i__], 48), layout);
  }
}
GST_END_TEST

/* Whole, aligned words of 8-bit YUV have a kernel of their own. */
GST_START_TEST (matches_the_reference_at_round_sizes)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);

  for (gsize i = 0; i < G_N_ELEMENTS (recipes); i++) {
    g_autoptr (GstHarness) harness = cf_test_harness ("cudacolor %s", recipes[i].properties);
    GstVideoInfo info = cf_test_info (cf_test_formats[__i__], 288, 18);

    info.colorimetry = cf_test_random_info (rand, cf_test_formats[__i__], 1).colorimetry;
    check_noise (
        harness, &recipes[i], info, i % 2 ? CF_TEST_LAYOUT_PADDED : CF_TEST_LAYOUT_READ_ONLY);
  }
}
GST_END_TEST

GST_START_TEST (matches_the_reference_at_extreme_sizes)
{
  static const int sizes[][2] = { { 1, 1 }, { 2, 2 }, { 16384, 2 }, { 1, 16384 }, { 1031, 19 } };
  const Recipe *recipe = &recipes[4];
  g_autoptr (GstHarness) harness = cf_test_harness ("cudacolor n-threads=3 %s", recipe->properties);

  for (gsize i = 0; i < G_N_ELEMENTS (sizes); i++)
    check_noise (harness, recipe, cf_test_info (cf_test_formats[__i__], sizes[i][0], sizes[i][1]),
        CF_TEST_LAYOUT_DEFAULT);
}
GST_END_TEST

GST_START_TEST (interlaced_video_goes_by_fields)
{
  const Recipe *recipe = &recipes[4];
  g_autoptr (GstHarness) harness = cf_test_harness ("cudacolor %s", recipe->properties);

  for (int i = 0; i < 8; i++) {
    GstVideoInfo info = cf_test_info (cf_test_formats[__i__], i % 2 ? 21 : 32, 12 + i / 2);

    check_noise (harness, recipe, cf_test_interlaced (info, GST_VIDEO_INTERLACE_MODE_INTERLEAVED),
        i % 2 ? CF_TEST_LAYOUT_READ_ONLY : CF_TEST_LAYOUT_TIGHT);
  }
}
GST_END_TEST

static void
pure_red (int x, int y, double rgb[3], gpointer data)
{
  rgb[0] = 1;
  rgb[1] = rgb[2] = 0;
}

/* Figures from the standards, which also check the reference's own conversions. */
GST_START_TEST (red_turns_the_standard_gray)
{
  static const struct {
    GstVideoFormat format;
    const gchar *colorimetry, *weights;
    int gray;
  } rows[] = {
    { GST_VIDEO_FORMAT_RGB, "sRGB", "auto", 54 },
    { GST_VIDEO_FORMAT_RGB, "sRGB", "bt601", 76 },
    { GST_VIDEO_FORMAT_I420, "bt601", "auto", 81 },
    { GST_VIDEO_FORMAT_I420, "bt709", "auto", 63 },
    { GST_VIDEO_FORMAT_I420, "bt709", "bt601", 82 },
    { GST_VIDEO_FORMAT_I420, "1:4:0:0", "auto", 76 },
    { GST_VIDEO_FORMAT_P010_10LE, "bt2020", "auto", 294 },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (rows); i++) {
    g_autoptr (GstHarness) harness =
        cf_test_harness ("cudacolor saturation=0 luma-weights=%s", rows[i].weights);
    GstVideoInfo info = cf_test_info (rows[i].format, 4, 4);

    fail_unless (gst_video_colorimetry_from_string (&info.colorimetry, rows[i].colorimetry));

    g_autoptr (Picture) input = picture_new_from_rgb (&info, pure_red, NULL);
    g_autoptr (Picture) output = cf_test_filter (harness, input, CF_TEST_LAYOUT_DEFAULT);
    double rgb[3];

    fail_unless_equals_int (PICTURE_AT (output, 0, 1, 1), rows[i].gray);
    picture_get_rgb (output, 1, 1, rgb);
    fail_unless (fabs (rgb[0] - rgb[1]) < 1e-9 && fabs (rgb[2] - rgb[1]) < 1e-9);
  }
}
GST_END_TEST

static const gchar *const identities[] = { "", "luma-weights=bt601",
  "red-gain=2 matrix=\"<<0.5,0.0,0.0,0.0>,<0,1,0,0>,<0,0,1,0>>\"" };

GST_START_TEST (identity_passes_the_buffer_through)
{
  g_autoptr (GstHarness) harness = cf_test_harness ("cudacolor %s", identities[__i__]);
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_NV12, 64, 48);
  g_autoptr (Picture) picture = picture_new_noise (&info, 1);
  g_autoptr (GstBuffer) input = cf_test_buffer (picture, CF_TEST_LAYOUT_DEFAULT);

  cf_test_harness_set_info (harness, &info);

  g_autoptr (GstBuffer) output = cf_test_harness_process (harness, gst_buffer_ref (input));
  g_autoptr (Picture) result = picture_new_from_buffer (&info, output);
  fail_unless (gst_buffer_peek_memory (output, 0) == gst_buffer_peek_memory (input, 0));
  picture_assert_close (result, picture, 0);
  fail_unless_equals_uint64 (cf_test_stat (harness->element, "uploads"), 0);
}
GST_END_TEST

static const gchar *const scalars[] = { "saturation", "red-gain", "green-gain", "blue-gain" };

/* From 0 to 2, and so through passthrough at the middle frame. */
GST_START_TEST (scalars_follow_a_controller)
{
  g_autoptr (GstHarness) harness = cf_test_harness ("cudacolor");
  g_autoptr (GstControlSource) ramp = gst_interpolation_control_source_new ();
  GstObject *element = GST_OBJECT (harness->element);

  g_object_set (ramp, "mode", GST_INTERPOLATION_MODE_LINEAR, NULL);
  gst_timed_value_control_source_set (GST_TIMED_VALUE_CONTROL_SOURCE (ramp), 0, 0);
  gst_timed_value_control_source_set (GST_TIMED_VALUE_CONTROL_SOURCE (ramp), GST_SECOND / 5, 2);
  gst_object_add_control_binding (
      element, gst_direct_control_binding_new_absolute (element, scalars[__i__], ramp));

  for (int frame = 0; frame <= 6; frame++) {
    Recipe recipe = { NULL, 1, { 1, 1, 1 } };

    *(__i__ == 0 ? &recipe.saturation : &recipe.gain[__i__ - 1]) = frame / 3.0;
    check_noise (
        harness, &recipe, cf_test_info (GST_VIDEO_FORMAT_I420, 33, 17), CF_TEST_LAYOUT_DEFAULT);
  }
}
GST_END_TEST

GST_START_TEST (the_matrix_reads_back_and_can_be_cleared)
{
  g_autoptr (GstHarness) harness = cf_test_harness ("cudacolor %s", recipes[5].properties);
  g_autoptr (GstHarness) copy = cf_test_harness ("cudacolor");
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_BGRA, 9, 7);
  g_auto (GValue) matrix = G_VALUE_INIT;

  g_object_get_property (
      G_OBJECT (harness->element), "matrix", g_value_init (&matrix, GST_TYPE_ARRAY));
  g_object_set_property (G_OBJECT (copy->element), "matrix", &matrix);
  check_noise (copy, &recipes[5], info, CF_TEST_LAYOUT_DEFAULT);

  gst_util_set_object_arg (G_OBJECT (copy->element), "matrix", "<>");
  check_noise (copy, &(Recipe){ NULL, 1, { 1, 1, 1 } }, info, CF_TEST_LAYOUT_DEFAULT);
}
GST_END_TEST

/* A caps filter gives its own caps to a source that has none, if they are fixed. */
GST_START_TEST (raw_video_need_not_say_that_it_is_progressive)
{
  g_autoptr (GstHarness) harness = cf_test_harness ("cudacolor");
  g_autoptr (GstCaps) filter =
      gst_caps_from_string ("video/x-raw,format=I420,width=8,height=8,framerate=1/1");
  g_autoptr (GstCaps) allowed = gst_pad_peer_query_caps (harness->srcpad, filter);

  fail_unless (gst_caps_is_fixed (allowed));
}
GST_END_TEST

static const gchar *const malformed[] = {
  "<1,2,3>",
  "<<1,0,0>,<0,1,0>,<0,0,1>>",
  "<<1,0,0>,<0,1,0>,<0,0,1>,<0,0,0>>",
  "<<1,0,0,0>,<0,1,0,0>>",
  "<<1,0,0,0>,<0,1,0,0>,<0,0,1,0>,<0,0,0,1>>",
  "<<a,b,c,d>,<0,1,0,0>,<0,0,1,0>>",
  "<<1e300,0.0,0.0,0.0>,<0,1,0,0>,<0,0,1,0>>",
};

GST_START_TEST (a_malformed_matrix_is_an_error)
{
  GstElement *pipeline = cf_test_parse (
      "videotestsrc num-buffers=2 ! cudacolor matrix=\"%s\" ! fakesink", malformed[__i__]);

  cf_test_run_to_error (pipeline, "three rows of four");
  cf_test_stop (pipeline);
}
GST_END_TEST

static Suite *
color_suite (void)
{
  Suite *suite = suite_create ("color");
  TCase *cases = cf_test_case (suite, "general");

  tcase_add_loop_test (cases, matches_the_reference_in_every_layout, 0, CF_TEST_N_FORMATS);
  tcase_add_loop_test (cases, matches_the_reference_at_round_sizes, 0, CF_TEST_N_FORMATS);
  tcase_add_loop_test (cases, matches_the_reference_at_extreme_sizes, 0, CF_TEST_N_FORMATS);
  tcase_add_loop_test (cases, interlaced_video_goes_by_fields, 0, CF_TEST_N_FORMATS);
  tcase_add_test (cases, red_turns_the_standard_gray);
  tcase_add_loop_test (cases, identity_passes_the_buffer_through, 0, G_N_ELEMENTS (identities));
  tcase_add_loop_test (cases, scalars_follow_a_controller, 0, G_N_ELEMENTS (scalars));
  tcase_add_test (cases, the_matrix_reads_back_and_can_be_cleared);
  tcase_add_test (cases, raw_video_need_not_say_that_it_is_progressive);
  tcase_add_loop_test (cases, a_malformed_matrix_is_an_error, 0, G_N_ELEMENTS (malformed));
  return suite;
}

CF_TEST_MAIN (color)
