/* The dark channel prior's estimates, at their full precision. */
#include "ops/dehaze/dcp.h"
#include "base/gstcfformat.h"
#include "reference/dcp.h"
#include "support/support.h"

static const double FOG[3] = { 0.78, 0.82, 0.88 };

/* At the default least transmission, this moves a pixel by at most a level. */
#define TRANSMISSION_TOLERANCE 4e-4

/* Runs frames of one stream. Everything lies in pinned memory, which both sides can read. */
typedef struct {
  CfDevice *device;
  CfWorkers *workers;
  CfDehazeJob job;
  DcpParameters parameters;
  double *transmission;
} Rig;

static gpointer
allocate (Rig *rig, gsize size)
{
  gpointer data = cf_device_alloc (rig->device, CF_MEMORY_PINNED, size, NULL);

  fail_unless (data != NULL);
  return data;
}

static Rig
rig_new (void)
{
  Rig rig = { cf_test_device_open (), cf_workers_new (3),
    { .settings = { .method = CF_DEHAZE_DCP, .strength = 1, .min_transmission = 0.1f },
        .restart = true },
    DCP_DEFAULTS };

  rig.job.state = allocate (&rig, sizeof (CfDehazeState));
  rig.job.report = allocate (&rig, sizeof (CfDehazeReport));
  memset (rig.job.state, 0xff, sizeof (CfDehazeState));
  return rig;
}

static void
rig_clear (Rig *rig)
{
  cf_device_free (rig->device, CF_MEMORY_PINNED, rig->job.state, sizeof (CfDehazeState));
  cf_device_free (rig->device, CF_MEMORY_PINNED, rig->job.report, sizeof (CfDehazeReport));
  cf_workers_free (rig->workers);
  cf_device_unref (rig->device);
  g_free (rig->transmission);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Rig, rig_clear)

static void
apply_parameters (CfDehazeJob *job, const DcpParameters *parameters)
{
  const GstVideoRectangle *roi = &parameters->roi;

  job->settings.patch_radius = parameters->patch_radius;
  job->settings.guide_radius = parameters->guide_radius;
  job->settings.omega = (float) parameters->omega;
  job->settings.airlight_fraction = (float) parameters->airlight_fraction;
  job->settings.guide_epsilon = (float) parameters->guide_epsilon;
  job->settings.roi =
      cf_rect_clip ((CfRect){ roi->x, roi->y, roi->w, roi->h }, job->src.width, job->src.height);
}

static void
rig_run (Rig *rig, const Picture *picture)
{
  const GstVideoInfo *info = &picture->info;
  CfDevice *device = rig->device;
  CfDehazeJob *job = &rig->job;
  uint8_t *pixels = allocate (rig, info->size);
  g_autoptr (GstBuffer) buffer =
      gst_buffer_new_wrapped_full (0, pixels, info->size, 0, info->size, NULL, NULL);
  g_autoptr (GError) error = NULL;

  picture_write (picture, buffer);
  job->src = gst_cf_frame_describe (info);
  for (int c = 0; c < job->src.format.n_planes; c++)
    job->src.plane[c].data = pixels + info->offset[GST_VIDEO_INFO_COMP_PLANE (info, c)];
  job->dst = job->src;
  apply_parameters (job, &rig->parameters);
  job->scratch = allocate (rig, cf_dcp_scratch_size (job));
  memset (job->scratch, 0xa5, cf_dcp_scratch_size (job));

  if (!device->ops->run (device, device->service, &cf_dcp_operation, job, rig->workers, &error) ||
      !device->ops->finish (device, device->service, &error))
    ck_abort_msg ("%s", error->message);

  CfDcpPlanes planes = cf_dcp_plan (job).planes;
  rig->transmission = g_renew (double, rig->transmission, (gsize) info->width * info->height);
  for (int i = 0; i < info->width * info->height; i++) {
    int x = i % info->width, y = i / info->width;

    rig->transmission[i] = planes.transmission[y * planes.pitch + x] / 65535.0;
  }
  cf_device_free (device, CF_MEMORY_PINNED, job->scratch, cf_dcp_scratch_size (job));
  cf_device_free (device, CF_MEMORY_PINNED, pixels, info->size);
  job->restart = false;
}

static void
assert_airlight (const Rig *rig, const double expected[3])
{
  for (int c = 0; c < 3; c++)
    ck_assert_msg (fabs (rig->job.report->airlight[c] - expected[c]) < 0.01 / 255,
        "airlight channel %d is %.3f, not %.3f", c, rig->job.report->airlight[c] * 255,
        expected[c] * 255);
}

static void
assert_matches_reference (Rig *rig, const Picture *picture, double tolerance)
{
  const DcpParameters *parameters = &rig->parameters;
  int width = picture->info.width, height = picture->info.height;
  double airlight[3];

  rig_run (rig, picture);
  dcp_airlight (picture, parameters, airlight);
  for (int c = 0; rig->job.settings.airlight && c < 3; c++)
    airlight[c] = (rig->job.settings.airlight >> (16 - 8 * c) & 0xff) / 255.0;
  assert_airlight (rig, airlight);
  /* The haze comes from a histogram of 8-bit levels. */
  fail_unless (fabs (rig->job.report->haze - dcp_haze (picture, parameters, airlight)) <
      0.51 / 255 / MAX (airlight[0], MAX (airlight[1], airlight[2])));

  g_autofree double *expected = dcp_transmission (picture, parameters, airlight);
  for (int i = 0; i < width * height; i++) {
    if (fabs (rig->transmission[i] - expected[i]) > tolerance)
      ck_abort_msg ("%s %dx%d, radii %d and %d: t at (%d, %d) is %f, not %f",
          GST_VIDEO_INFO_NAME (&picture->info), width, height, parameters->patch_radius,
          parameters->guide_radius, i % width, i / width, rig->transmission[i], expected[i]);
  }
}

static Picture *
foggy (GstVideoFormat format, int width, int height)
{
  GstVideoInfo info = cf_test_info (format, width, height);

  return dcp_hazy_scene (&info, FOG, 1);
}

GST_START_TEST (defaults_match_in_every_format)
{
  g_auto (Rig) rig = rig_new ();
  g_autoptr (Picture) picture = foggy (cf_test_formats[__i__], 251, 131);

  assert_matches_reference (&rig, picture, TRANSMISSION_TOLERANCE);
}
GST_END_TEST

GST_START_TEST (random_settings_match)
{
  g_auto (Rig) rig = rig_new ();
  g_autoptr (GRand) rand = g_rand_new_with_seed (2011);

  for (int i = 0; i < 100; i++) {
    GstVideoInfo info = cf_test_random_info (rand, GST_VIDEO_FORMAT_UNKNOWN, 120);
    g_autoptr (Picture) picture =
        i % 3 ? dcp_hazy_scene (&info, FOG, i) : picture_new_noise (&info, i);
    GstVideoRectangle *roi = &rig.parameters.roi;

    rig.parameters.patch_radius = g_rand_int_range (rand, 0, 12);
    rig.parameters.guide_radius = g_rand_int_range (rand, 0, 40);
    rig.parameters.omega = g_rand_double (rand);
    rig.parameters.airlight_fraction = g_rand_int_range (rand, 0, 65) / 64.0 / (i % 2 ? 1 : 32);
    rig.parameters.guide_epsilon = pow (10, g_rand_double_range (rand, -4, 0));
    roi->x = g_rand_int_range (rand, 0, info.width);
    roi->y = g_rand_int_range (rand, 0, info.height);
    roi->w = g_rand_int_range (rand, 1, info.width - roi->x + 1);
    roi->h = g_rand_int_range (rand, 1, info.height - roi->y + 1);
    rig.job.settings.airlight = i % 5 ? 0 : 0xff404040 | g_rand_int (rand);
    assert_matches_reference (&rig, picture, TRANSMISSION_TOLERANCE);
  }
}
GST_END_TEST

/* Sizes that span several pieces of either backend, and the ends of each range. */
static const struct {
  int width, height, patch_radius, guide_radius;
} SHAPES[] = {
  { 1, 1, 7, 30 },
  { 2, 2, 0, 0 },
  { CF_MAX_SIZE, 3, 7, 30 },
  { 3, CF_MAX_SIZE, 7, 30 },
  { 2101, 150, 8, 31 },
  { 1100, 40, 0, 0 },
  { 1100, 40, CF_DCP_MAX_PATCH_RADIUS, CF_DCP_MAX_GUIDE_RADIUS },
  { 9, 1100, CF_DCP_MAX_PATCH_RADIUS - 1, CF_DCP_MAX_GUIDE_RADIUS - 1 },
};

GST_START_TEST (extreme_shapes_match)
{
  g_auto (Rig) rig = rig_new ();
  g_autoptr (Picture) picture =
      foggy (GST_VIDEO_FORMAT_NV12, SHAPES[__i__].width, SHAPES[__i__].height);

  rig.parameters.patch_radius = SHAPES[__i__].patch_radius;
  rig.parameters.guide_radius = SHAPES[__i__].guide_radius;
  assert_matches_reference (&rig, picture, TRANSMISSION_TOLERANCE);
}
GST_END_TEST

static void
paint_flat (int x, int y, double rgb[3], gpointer color)
{
  memcpy (rgb, color, 3 * sizeof (double));
}

static Picture *
flat (GstVideoFormat format, int size, double red, double green, double blue)
{
  GstVideoInfo info = cf_test_info (format, size, size);

  return picture_new_from_rgb (&info, paint_flat, (double[]){ red, green, blue });
}

GST_START_TEST (full_windows_of_white_do_not_overflow)
{
  const int radii[] = { 127, 128, CF_DCP_MAX_GUIDE_RADIUS };
  g_auto (Rig) rig = rig_new ();
  g_autoptr (Picture) picture = flat (GST_VIDEO_FORMAT_GRAY8, 520, 1, 1, 1);

  rig.parameters.guide_radius = radii[__i__];
  rig_run (&rig, picture);
  for (int i = 0; i < 520 * 520; i++) {
    if (fabs (rig.transmission[i] - 0.05) > 1e-4)
      ck_abort_msg ("t is %f at pixel %d", rig.transmission[i], i);
  }
}
GST_END_TEST

/* The variance of this bright, faint texture is below a float's precision at its mean. */
GST_START_TEST (a_tiny_epsilon_loses_no_precision)
{
  g_auto (Rig) rig = rig_new ();
  g_autoptr (Picture) picture = flat (GST_VIDEO_FORMAT_GRAY16_LE, 150, 0.95, 0.95, 0.95);

  for (int i = 0; i < 150 * 150; i++)
    picture->samples[0][i] += i % 7 + (i % 150 / 25 % 2) * 20;
  rig.parameters.guide_epsilon = CF_DCP_MIN_EPSILON;
  rig.job.settings.airlight = 0xffffffff;
  assert_matches_reference (&rig, picture, 2e-5);
}
GST_END_TEST

GST_START_TEST (an_airlight_without_some_colors_is_no_trouble)
{
  const uint32_t airlights[] = { 0xff000000, 0xffff0000, 0xff00c0c0 };
  g_auto (Rig) rig = rig_new ();
  g_autoptr (Picture) picture = foggy (GST_VIDEO_FORMAT_RGB, 64, 48);

  rig.job.settings.airlight = airlights[__i__];
  /* Division by a black airlight magnifies every rounding 255 times: allow two levels. */
  assert_matches_reference (&rig, picture, TRANSMISSION_TOLERANCE * (__i__ == 0 ? 2 : 1));
}
GST_END_TEST

static void
set_pixel (Picture *picture, int x, int y, int red, int green, int blue)
{
  PICTURE_AT (picture, 0, x, y) = red;
  PICTURE_AT (picture, 1, x, y) = green;
  PICTURE_AT (picture, 2, x, y) = blue;
}

GST_START_TEST (all_ties_compete_and_the_first_brightest_wins)
{
  g_auto (Rig) rig = rig_new ();
  g_autoptr (Picture) picture = flat (GST_VIDEO_FORMAT_RGB, 300, 0.4, 0.4, 0.4);

  set_pixel (picture, 290, 200, 150, 200, 250);
  set_pixel (picture, 291, 200, 200, 200, 200);
  set_pixel (picture, 5, 280, 250, 200, 150);
  /* Brighter, but its dark channel is lower. */
  set_pixel (picture, 50, 50, 255, 255, 101);
  rig_run (&rig, picture);
  assert_airlight (&rig, (double[]){ 150 / 255.0, 200 / 255.0, 250 / 255.0 });
}
GST_END_TEST

GST_START_TEST (the_airlight_follows_its_time_constant_until_a_cut)
{
  g_auto (Rig) rig = rig_new ();
  g_autoptr (Picture) before = flat (GST_VIDEO_FORMAT_RGB, 40, 0.6, 0.6, 0.6);
  g_autoptr (Picture) after = picture_copy (before);
  g_autoptr (Picture) other_scene = flat (GST_VIDEO_FORMAT_RGB, 40, 0.2, 0.4, 0.4);

  set_pixel (after, 20, 20, 255, 204, 153);
  rig.job.settings.smoothing = 2;
  rig.job.elapsed = 0.5f;
  rig_run (&rig, before);
  assert_airlight (&rig, (double[]){ 0.6, 0.6, 0.6 });
  for (int frame = 1; frame <= 4; frame++) {
    double left = exp (-frame * 0.5 / 2);

    rig_run (&rig, after);
    assert_airlight (&rig, (double[]){ 1 - 0.4 * left, 0.8 - 0.2 * left, 0.6 });
  }

  rig.job.restart = true;
  rig_run (&rig, after);
  assert_airlight (&rig, (double[]){ 1, 0.8, 0.6 });
  rig_run (&rig, other_scene);
  assert_airlight (&rig, (double[]){ 0.2, 0.4, 0.4 });
}
GST_END_TEST

static Suite *
dcp_suite (void)
{
  Suite *suite = suite_create ("dcp");
  TCase *cases = cf_test_case (suite, "general");

  tcase_add_loop_test (cases, defaults_match_in_every_format, 0, CF_TEST_N_FORMATS);
  tcase_add_test (cases, random_settings_match);
  tcase_add_loop_test (cases, extreme_shapes_match, 0, G_N_ELEMENTS (SHAPES));
  tcase_add_loop_test (cases, full_windows_of_white_do_not_overflow, 0, 3);
  tcase_add_test (cases, a_tiny_epsilon_loses_no_precision);
  tcase_add_loop_test (cases, an_airlight_without_some_colors_is_no_trouble, 0, 3);
  tcase_add_test (cases, all_ties_compete_and_the_first_brightest_wins);
  tcase_add_test (cases, the_airlight_follows_its_time_constant_until_a_cut);
  return suite;
}

CF_TEST_MAIN (dcp)
