/* What cudadenoise, with its defaults, takes out of a scene, and what it must leave in. */
#include "reference/denoise.h"
#include "support/subjects.h"
#include "support/support.h"

#include <math.h>

#define WIDTH 192
#define HEIGHT 128
#define FOG 140
#define NOISE 4.0
/* Frames after which the history is long. */
#define SETTLED 24

/* A sample of a gray scene, in a frame that has this @number. */
typedef double (*Scene) (int x, int y, int number, double parameter);

typedef struct {
  GstHarness *harness;
  GRand *rand;
  Picture *clean, *noisy, *output;
  int number; /* of the next frame */
} Camera;

static Camera
camera_start (void)
{
  return (Camera){ cf_test_harness ("cudadenoise"), g_rand_new_with_seed (1) };
}

static void
drop_pictures (Camera *camera)
{
  g_clear_pointer (&camera->clean, picture_free);
  g_clear_pointer (&camera->noisy, picture_free);
  g_clear_pointer (&camera->output, picture_free);
}

static void
camera_stop (Camera *camera)
{
  drop_pictures (camera);
  cf_test_harness_free (camera->harness);
  g_rand_free (camera->rand);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Camera, camera_stop)

static void
expose (Camera *camera, Scene scene, double parameter, double noise)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_GRAY8, WIDTH, HEIGHT);

  drop_pictures (camera);
  camera->clean = picture_new (&info);
  for (int i = 0; i < WIDTH * HEIGHT; i++)
    camera->clean->samples[0][i] = scene (i % WIDTH, i / WIDTH, camera->number, parameter);
  camera->noisy = picture_add_noise (camera->clean, noise, camera->rand);
  camera->number++;
}

static void
shoot (Camera *camera, int frames, Scene scene, double parameter, double noise)
{
  for (int i = 0; i < frames; i++) {
    expose (camera, scene, parameter, noise);
    camera->output = cf_test_filter (camera->harness, camera->noisy, CF_TEST_LAYOUT_DEFAULT);
  }
}

static double
rms_difference (const Picture *a, const Picture *b, int left, int right)
{
  double sum = 0;

  for (int y = 0; y < HEIGHT; y++) {
    for (int x = left; x < right; x++)
      sum += pow (PICTURE_AT (a, 0, x, y) - PICTURE_AT (b, 0, x, y), 2);
  }
  return sqrt (sum / (HEIGHT * (right - left)));
}

static double
error_of (const Camera *camera)
{
  return rms_difference (camera->output, camera->clean, 0, WIDTH);
}

/* Fine and coarse detail, which fades to the top. The view pans at @speed. */
static double
view (int x, int y, int number, double speed)
{
  double u = x + speed * number;

  return FOG +
      (20 * sin (u * 0.11 + 3 * sin (y * 0.07)) + 12 * sin (u * 0.9 + 0.01 * y * y) +
          6 * sin (y * 1.3 + 5 * sin (u * 0.3))) *
      y / HEIGHT;
}

static const double noises[] = { 1.5, 4, 12 };

GST_START_TEST (a_still_scene_loses_most_of_its_noise)
{
  g_auto (Camera) camera = camera_start ();

  shoot (&camera, SETTLED, view, 0, noises[__i__]);
  g_assert_cmpfloat (error_of (&camera), <, 0.36 * noises[__i__]);
}
GST_END_TEST

GST_START_TEST (a_photo_loses_some)
{
  g_auto (Camera) camera = camera_start ();

  shoot (&camera, 1, view, 0, 6);
  g_assert_cmpfloat (error_of (&camera), <, 0.7 * 6);
}
GST_END_TEST

static double
dark_and_bright (int x, int y, int number, double parameter)
{
  return view (x, y, 0, 0) / 3 + (x < WIDTH / 2 ? 0 : 150);
}

GST_START_TEST (the_noise_is_estimated_by_level)
{
  g_auto (Camera) camera = camera_start ();

  for (int i = 0; i < SETTLED; i++) {
    expose (&camera, dark_and_bright, 0, 2);

    g_autoptr (Picture) louder = picture_add_noise (camera.clean, 5, camera.rand);
    for (int y = 0; y < HEIGHT; y++)
      memcpy (&PICTURE_AT (camera.noisy, 0, 0, y), &PICTURE_AT (louder, 0, 0, y),
          sizeof (double) * WIDTH / 2);
    camera.output = cf_test_filter (camera.harness, camera.noisy, CF_TEST_LAYOUT_DEFAULT);
  }
  g_assert_cmpfloat (rms_difference (camera.output, camera.clean, 0, WIDTH / 2), <, 0.36 * 5);
  g_assert_cmpfloat (rms_difference (camera.output, camera.clean, WIDTH / 2, WIDTH), <, 0.36 * 2);
}
GST_END_TEST

static double
letterbox (int x, int y, int number, double parameter)
{
  return y < 26 || y >= HEIGHT - 26 ? -1000 : view (x, y, 0, 0);
}

GST_START_TEST (black_bars_do_not_hide_the_noise)
{
  g_auto (Camera) camera = camera_start ();

  shoot (&camera, SETTLED, letterbox, 0, NOISE);
  expose (&camera, letterbox, 0, NOISE);
  camera.output = cf_test_filter (camera.harness, camera.noisy, CF_TEST_LAYOUT_DEFAULT);

  g_autoptr (Picture) clipped = picture_add_noise (camera.clean, 0, camera.rand);
  g_assert_cmpfloat (rms_difference (camera.output, clipped, 0, WIDTH), <, 0.3 * NOISE);
}
GST_END_TEST

static const double pans[] = { 0, 0.2, 1, 7 };

GST_START_TEST (noiseless_video_stays_as_it_is)
{
  g_auto (Camera) camera = camera_start ();

  for (int i = 0; i < 12; i++) {
    double change = 0;

    shoot (&camera, 1, view, pans[__i__], 0);
    for (int n = 0; n < WIDTH * HEIGHT; n++)
      change += fabs (camera.output->samples[0][n] - camera.noisy->samples[0][n]);
    g_assert_cmpfloat (change / (WIDTH * HEIGHT), <, 1);
  }
}
GST_END_TEST

/* Rows of squares of 6 pixels, twice the noise in contrast, that come into fog at @speed. */
static double
squares (int x, int y, int number, double speed)
{
  int left = (int) (speed * (number - SETTLED)) + y / 21;

  return FOG + (number >= SETTLED && x >= left && x < left + 6 && y % 21 >= 15 ? 2 * NOISE : 0);
}

static const double speeds[] = { 0.25, 0.5, 1, 2, 3, 7 };

GST_START_TEST (a_faint_small_thing_stays_and_leaves_no_trail)
{
  g_auto (Camera) camera = camera_start ();
  double speed = speeds[__i__], sums[2] = { 0 }, counts[2] = { 0 };

  shoot (&camera, SETTLED, squares, speed, NOISE);
  for (int i = 0; i < 24; i++) {
    shoot (&camera, 1, squares, speed, NOISE);
    for (int n = 0; n < WIDTH * HEIGHT - 8; n++) {
      const double *clean = camera.clean->samples[0] + n;
      gboolean is_on_it = clean[0] > FOG;

      /* The trail is the 6 pixels behind it, beyond the reach of the spatial filter. */
      if (is_on_it || (clean[1] == FOG && clean[7] > FOG)) {
        sums[is_on_it] += (camera.output->samples[0][n] - FOG) / (2 * NOISE);
        counts[is_on_it]++;
      }
    }
  }
  GST_INFO ("contrast %.3f, trail %.3f", sums[1] / counts[1], sums[0] / counts[0]);
  g_assert_cmpfloat (sums[1] / counts[1], >=, 0.8);
  g_assert_cmpfloat (sums[0] / counts[0], <, 0.1);
}
GST_END_TEST

static double
rain (int x, int y, int number, double parameter)
{
  return (x + 7 * number) % 41 == 0 && (y + 3 * x) % 60 < 12 ? 4 * NOISE : 0;
}

static double
lamps (int x, int y, int number, double parameter)
{
  return number % 4 == 3 && x % 37 / 2 == 9 && y % 29 / 2 == 7 ? 6 * NOISE : 0;
}

/* One stroke of each digit changes. */
static double
clock_digits (int x, int y, int number, double parameter)
{
  return x % 32 == 9 + number / 4 % 2 * 5 && y % 40 < 7 ? 10 * NOISE : 0;
}

static const Scene events[] = { rain, lamps, clock_digits };

static double
view_with_event (int x, int y, int number, double event)
{
  return view (x, y, 0, 0) + (number >= SETTLED ? events[(int) event](x, y, number, 0) : 0);
}

GST_START_TEST (what_comes_and_goes_does_so_at_once)
{
  g_auto (Camera) camera = camera_start ();
  double kept = 0, whole = 0, ghost = 0, gone = 0;

  shoot (&camera, SETTLED + 1, view_with_event, __i__, NOISE);
  for (int i = 0; i < 16; i++) {
    shoot (&camera, 1, view_with_event, __i__, NOISE);
    for (int n = 0; n < WIDTH * HEIGHT; n++) {
      int x = n % WIDTH, y = n / WIDTH;
      double change =
          events[__i__](x, y, camera.number - 1, 0) - events[__i__](x, y, camera.number - 2, 0);
      double seen = camera.output->samples[0][n] - view (x, y, 0, 0);

      *(change > 0 ? &whole : &gone) += fabs (change);
      kept += change > 0 ? seen : 0;
      ghost += change < 0 ? seen : 0;
    }
  }
  GST_INFO ("kept %.3f, ghost %.3f", kept / whole, ghost / gone);
  g_assert_cmpfloat (kept / whole, >, 0.85);
  g_assert_cmpfloat (ghost / gone, <, 0.1);
}
GST_END_TEST

static double
other_view (int x, int y, int number, double brightness)
{
  return view (WIDTH - x, HEIGHT - y, 0, 0) + brightness;
}

/* By least squares, how much of @ghost is in the error of the output. */
static double
find_ghost (const Camera *camera, const Picture *ghost)
{
  double product = 0, energy = 0;

  for (int n = 0; n < WIDTH * HEIGHT; n++) {
    double clean = camera->clean->samples[0][n], difference = ghost->samples[0][n] - clean;

    product += (camera->output->samples[0][n] - clean) * difference;
    energy += difference * difference;
  }
  return product / energy;
}

/* Both a cut that changes the light and one that does not. The same frame, filtered as a photo,
 * tells a smear from what smoothing does. */
GST_START_TEST (a_cut_leaves_no_smear)
{
  g_auto (Camera) camera = camera_start ();
  g_auto (Camera) afresh = camera_start ();

  shoot (&camera, SETTLED, view, 0, NOISE);

  g_autoptr (Picture) before = picture_copy (camera.clean);
  for (int i = 0; i < 3; i++) {
    shoot (&camera, 1, other_view, -40 * __i__, NOISE);
    shoot (&afresh, 1, other_view, -40 * __i__, NOISE);
    g_assert_cmpfloat (find_ghost (&camera, before), <, find_ghost (&afresh, before) + 0.02);
  }
  shoot (&camera, SETTLED, other_view, -40 * __i__, NOISE);
  g_assert_cmpfloat (error_of (&camera), <, 0.36 * NOISE);
}
GST_END_TEST

static double
view_then_pan (int x, int y, int number, double speed)
{
  return view (x, y, MAX (number - SETTLED, 0), speed);
}

GST_START_TEST (a_pan_is_no_worse_than_a_series_of_photos)
{
  g_auto (Camera) camera = camera_start ();
  g_auto (Camera) photos = camera_start ();

  g_object_set (photos.harness->element, "temporal", FALSE, "noise", NOISE, NULL);
  shoot (&camera, SETTLED, view_then_pan, pans[__i__], NOISE);
  photos.number = camera.number;
  for (int i = 0; i < 16; i++) {
    shoot (&camera, 1, view_then_pan, pans[__i__], NOISE);
    shoot (&photos, 1, view_then_pan, pans[__i__], NOISE);
    g_assert_cmpfloat (error_of (&camera), <, 1.08 * error_of (&photos));
  }
}
GST_END_TEST

GST_START_TEST (a_flush_or_new_caps_start_afresh)
{
  g_auto (Camera) camera = camera_start ();
  g_autoptr (GstHarness) fresh = cf_test_harness ("cudadenoise");

  shoot (&camera, 5, view, 0, NOISE);
  expose (&camera, view, 0, NOISE);
  if (__i__ == 0)
    cf_subject_flush (camera.harness);
  else
    camera.noisy->info.colorimetry.range = GST_VIDEO_COLOR_RANGE_16_235;
  camera.output = cf_test_filter (camera.harness, camera.noisy, CF_TEST_LAYOUT_DEFAULT);

  g_autoptr (Picture) expected = cf_test_filter (fresh, camera.noisy, CF_TEST_LAYOUT_DEFAULT);
  picture_assert_close (camera.output, expected, 0);
}
GST_END_TEST

/* As a codec leaves flat fog: blocks that are a level or two apart. */
static double
blocks (int x, int y, int number, double parameter)
{
  return FOG + (x / 8 * 7 + y / 8 * 5 + x / 24) % 3;
}

GST_START_TEST (blocks_in_flat_fog_are_smoothed)
{
  g_auto (Camera) camera = camera_start ();
  double largest = 0;

  shoot (&camera, 1 + 8 * __i__, blocks, 0, 0);
  for (int y = 0; y < HEIGHT; y++) {
    for (int x = 1; x < WIDTH; x++)
      largest = fmax (largest,
          fabs (PICTURE_AT (camera.output, 0, x, y) - PICTURE_AT (camera.output, 0, x - 1, y)));
  }
  g_assert_cmpfloat (largest, <=, 1);
}
GST_END_TEST

static Suite *
denoise_scenes_suite (void)
{
  Suite *suite = suite_create ("denoise-scenes");
  TCase *cases = cf_test_case (suite, "general");

  tcase_add_loop_test (cases, a_still_scene_loses_most_of_its_noise, 0, G_N_ELEMENTS (noises));
  tcase_add_test (cases, a_photo_loses_some);
  tcase_add_test (cases, the_noise_is_estimated_by_level);
  tcase_add_test (cases, black_bars_do_not_hide_the_noise);
  tcase_add_loop_test (cases, noiseless_video_stays_as_it_is, 0, G_N_ELEMENTS (pans));
  tcase_add_loop_test (
      cases, a_faint_small_thing_stays_and_leaves_no_trail, 0, G_N_ELEMENTS (speeds));
  tcase_add_loop_test (cases, what_comes_and_goes_does_so_at_once, 0, G_N_ELEMENTS (events));
  tcase_add_loop_test (cases, a_cut_leaves_no_smear, 0, 2);
  tcase_add_loop_test (cases, a_pan_is_no_worse_than_a_series_of_photos, 1, G_N_ELEMENTS (pans));
  tcase_add_loop_test (cases, a_flush_or_new_caps_start_afresh, 0, 2);
  tcase_add_loop_test (cases, blocks_in_flat_fog_are_smoothed, 0, 2);
  return suite;
}

CF_TEST_MAIN (denoise_scenes)
