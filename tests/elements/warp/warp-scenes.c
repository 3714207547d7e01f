/* What cudawarp's pictures look like, judged with no model of its maths. */
#include "reference/room.h"
#include "support/support.h"

#include <math.h>

/* RGB in and out. */
static Picture *
warp (const gchar *properties, const Picture *input, int width, int height)
{
  g_autoptr (GstHarness) harness = cf_test_harness ("cudawarp %s", properties);

  gst_harness_set_sink_caps (harness,
      gst_caps_new_simple (
          "video/x-raw", "width", G_TYPE_INT, width, "height", G_TYPE_INT, height, NULL));
  return cf_test_filter (harness, input, CF_TEST_LAYOUT_DEFAULT);
}

static Picture *
paint (int width, int height, PictureRgbFunc func, gpointer data)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_RGB, width, height);

  return picture_new_from_rgb (&info, func, data);
}

/* The middle of the blue rail in a column, or of the green pipe in a row. */
static double
find_line (const Picture *picture, gboolean is_pipe, int index)
{
  double sum = 0, total = 0;

  for (int i = 0; i < (is_pipe ? picture->width[0] : picture->height[0]); i++) {
    int x = is_pipe ? i : index, y = is_pipe ? index : i;
    double weight =
        fmax (PICTURE_AT (picture, is_pipe ? 1 : 2, x, y) - PICTURE_AT (picture, 0, x, y) - 2, 0);

    sum += weight * i;
    total += weight;
  }
  ck_assert_msg (total > 100, "The line is not at %d", index);
  return sum / total;
}

/* The most that it strays from a chord, in pixels. */
static double
measure_bend (const Picture *picture, gboolean is_pipe, int first, int last)
{
  double start = find_line (picture, is_pipe, first), end = find_line (picture, is_pipe, last);
  double bend = 0;

  for (int i = first; i < last; i++)
    bend = fmax (bend,
        fabs (find_line (picture, is_pipe, i) - start -
            (end - start) * (i - first) / (last - first)));
  return bend;
}

GST_START_TEST (the_lines_of_a_room_come_out_straight)
{
  static const struct {
    RoomCamera camera;
    const gchar *properties;
  } lenses[] = {
    { { WARP_PINHOLE, 400, 300, 250, -0.12 },
        "camera=<250,250,199.5,149.5> distortion=<-0.12,0,0,0>" },
    { { WARP_FISHEYE, 480, 480, 160, -0.03 },
        "lens=fisheye camera=<160,160,239.5,239.5> distortion=<-0.03,0,0,0>" },
    { { WARP_EQUIRECTANGULAR, 1200, 600, 600 / G_PI }, "lens=equirectangular" },
  };
  RoomCamera camera = lenses[__i__].camera;
  g_autoptr (Picture) input = paint (camera.width, camera.height, room_photograph, &camera);
  g_autofree gchar *view =
      g_strconcat (lenses[__i__].properties, " fov=66 pan=4 tilt=3 roll=3", NULL);
  g_autoptr (Picture) output = warp (view, input, 240, 180);

  ck_assert (measure_bend (input, FALSE, camera.width * 2 / 5, camera.width * 3 / 5) > 0.25);
  ck_assert (measure_bend (output, FALSE, 2, 237) < 0.2);
  ck_assert (measure_bend (output, TRUE, 55, 160) < 0.2);
}
GST_END_TEST

/* Red, green and blue grow to the right, upwards and ahead. */
static void
compass (int x, int y, double rgb[3], gpointer data)
{
  double around = (x + 0.5) * G_PI / 60 - G_PI, up = G_PI / 2 - (y + 0.5) * G_PI / 60;

  rgb[0] = 0.5 + 0.5 * cos (up) * sin (around);
  rgb[1] = 0.5 + 0.5 * sin (up);
  rgb[2] = 0.5 + 0.5 * cos (up) * cos (around);
}

/* A smooth sphere gives a plain gradient in any direction, at the seam and the poles too. */
GST_START_TEST (a_view_looks_right_up_and_clockwise_with_no_seam)
{
  static const struct {
    const gchar *angles;
    double right[3], up[3], ahead[3];
  } views[] = {
    { "pan=90", { 0, 0, -1 }, { 0, 1, 0 }, { 1, 0, 0 } },
    { "pan=180", { -1, 0, 0 }, { 0, 1, 0 }, { 0, 0, -1 } },
    { "tilt=90", { 1, 0, 0 }, { 0, 0, -1 }, { 0, 1, 0 } },
    { "pan=90 tilt=-90 interpolation=lanczos", { 0, 0, -1 }, { 1, 0, 0 }, { 0, -1, 0 } },
    { "roll=90", { 0, -1, 0 }, { 1, 0, 0 }, { 0, 0, 1 } },
  };
  g_autoptr (Picture) input = paint (120, 60, compass, NULL);
  g_autofree gchar *view = g_strconcat ("lens=equirectangular fov=30 ", views[__i__].angles, NULL);
  g_autoptr (Picture) actual = warp (view, input, 101, 101);
  g_autoptr (Picture) expected = picture_new (&actual->info);

  for (int y = 0; y < 101; y++) {
    for (int x = 0; x < 101; x++) {
      double right = (x - 50) / 50.5 * tan (G_PI / 12), up = (50 - y) / 50.5 * tan (G_PI / 12);

      for (int c = 0; c < 3; c++)
        PICTURE_AT (expected, c, x, y) = 127.5 +
            127.5 *
                (views[__i__].right[c] * right + views[__i__].up[c] * up + views[__i__].ahead[c]) /
                hypot (hypot (right, up), 1);
    }
  }
  picture_assert_close (actual, expected, 2);
}
GST_END_TEST

static void
chequers (int x, int y, double rgb[3], gpointer data)
{
  rgb[0] = (x + y) % 2;
  rgb[1] = x % 2;
  rgb[2] = y % 2;
}

/* Aliasing would give up to 127 levels. A triangle filter lets an eighth of that through. */
GST_START_TEST (what_shrinks_does_not_alias)
{
  static const struct {
    const gchar *properties;
    int side;
  } views[] = {
    { "homography=<0.37,0.02,-9,0,0.41,-9,0,0.0005,1>", 100 },
    { "lens=fisheye projection=panorama fov=100", 90 },
    { "lens=equirectangular tilt=90 fov=120", 41 },
    /* Here only some of the pixels under a filter are read. */
    { "lens=equirectangular projection=panorama pan=10", 3 },
  };
  g_autoptr (Picture) input = paint (600, 400, chequers, NULL);
  g_autofree gchar *view = g_strconcat (views[__i__].properties, " background=0xff808080", NULL);
  g_autoptr (Picture) output = warp (view, input, views[__i__].side, views[__i__].side);

  for (int c = 0; c < 3; c++) {
    for (int y = 0; y < views[__i__].side; y++) {
      for (int x = 0; x < views[__i__].side; x++)
        ck_assert_msg (fabs (PICTURE_AT (output, c, x, y) - 127.5) < 20,
            "Component %d is %g at %d,%d", c, PICTURE_AT (output, c, x, y), x, y);
    }
  }
}
GST_END_TEST

static void
white (int x, int y, double rgb[3], gpointer data)
{
  rgb[0] = rgb[1] = rgb[2] = 1;
}

GST_START_TEST (what_the_lens_cannot_see_is_background)
{
  /* The middle row or column of a view that is 100 wide, in steps of 10: '#' is the picture. */
  static const struct {
    const gchar *properties;
    gboolean is_column;
    const gchar *expected;
  } views[] = {
    { "pan=180", FALSE, ".........." },
    { "projection=panorama fov=360", FALSE, "....##...." },
    { "lens=fisheye pan=180", FALSE, ".........." },
    { "lens=fisheye lens-fov=270 projection=panorama fov=360", FALSE, ".########." },
    /* It folds at a radius of 1, where it has reached 2/3 of the way to the edge. */
    { "distortion=<-0.3333,0,0,0> fov=127", FALSE, "...####..." },
    { "distortion=<-0.3333,0,0,0> projection=panorama fov=180", FALSE, "...####..." },
    /* The horizon is row 40 of the input and 60 of the output, with the sky's ghost beyond. */
    { "homography=<0.2,1,-50,0,1.2,-60,0,0.02,-0.8>", TRUE, "#####....." },
    { "homography=<-0.2,-1,50,0,-1.2,60,0,-0.02,0.8>", TRUE, "#####....." },
  };
  g_autoptr (Picture) input = paint (100, 100, white, NULL);
  g_autoptr (Picture) output = warp (views[__i__].properties, input, 100, 100);
  gchar seen[11] = { 0 };

  for (int i = 0; i < 10; i++) {
    int at = i < 5 ? 10 * i + 4 : 10 * i + 5;
    double value =
        views[__i__].is_column ? PICTURE_AT (output, 0, 50, at) : PICTURE_AT (output, 0, at, 50);

    seen[i] = (gchar) (value == 255 ? '#' : value == 0 ? '.' : '?');
  }
  ck_assert_str_eq (seen, views[__i__].expected);
}
GST_END_TEST

GST_START_TEST (a_flat_picture_that_fills_the_frame_stays_flat)
{
  g_autoptr (Picture) input = paint (160, 90, white, NULL);
  g_autoptr (Picture) output = warp ("", input, __i__ ? 427 : 71, __i__ ? 240 : 40);
  g_autoptr (Picture) expected = picture_new_from_rgb (&output->info, white, NULL);

  picture_assert_close (output, expected, 0);
}
GST_END_TEST

GST_START_TEST (an_area_keeps_its_color_at_any_alpha)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_RGBA, 1000, 800);
  g_autoptr (Picture) input = picture_new (&info);
  const double alpha = __i__ % 2 * 255;

  for (int i = 0; i < info.width * info.height; i++) {
    for (int c = 0; c < 4; c++)
      input->samples[c][i] = c < 3 ? 255 - 20 * c : alpha;
  }

  static const gchar *const views[] = { "homography=<1,0,-9.3,0,1,-9.6,0,0,1>",
    "homography=<0.068,0,-4,0,0.068,-4,0,0,1> interpolation=lanczos" };
  g_autoptr (Picture) output = warp (views[__i__ / 2], input, 40, 40);

  for (int i = 0; i < 40 * 40; i++) {
    for (int c = 0; c < 4; c++)
      ck_assert (output->samples[c][i] == input->samples[c][0]);
  }
}
GST_END_TEST

GST_START_TEST (transparent_pixels_lend_no_color)
{
  GstVideoInfo info =
      cf_test_info (__i__ % 2 ? GST_VIDEO_FORMAT_ARGB : GST_VIDEO_FORMAT_RGBA, 200, 150);
  g_autoptr (Picture) input = picture_new (&info);

  for (int i = 0; i < info.width * info.height; i++) {
    for (int c = 0; c < 4; c++)
      input->samples[c][i] = i % 7 < 3 ? 200 : 0;
  }

  g_autoptr (Picture) output = warp (__i__ < 2 ? "distortion=<-0.1,0,0,0> lens-fov=50 background=0"
          : __i__ < 4                          ? "fov=130 background=0"
                                               : "fov=130 background=0 interpolation=bicubic",
      input, 200, 150);
  int seen = 0;

  for (int i = 0; i < info.width * info.height; i++) {
    seen += output->samples[3][i] > 0;
    for (int c = 0; output->samples[3][i] > 0 && c < 3; c++)
      ck_assert (fabs (output->samples[c][i] - 200) <= 1);
  }
  ck_assert_int_gt (seen, 3000);
}
GST_END_TEST

static Suite *
warp_scenes_suite (void)
{
  Suite *suite = suite_create ("warp-scenes");
  TCase *cases = cf_test_case (suite, "scenes");

  tcase_add_loop_test (cases, the_lines_of_a_room_come_out_straight, 0, 3);
  tcase_add_loop_test (cases, a_view_looks_right_up_and_clockwise_with_no_seam, 0, 5);
  tcase_add_loop_test (cases, what_shrinks_does_not_alias, 0, 4);
  tcase_add_loop_test (cases, what_the_lens_cannot_see_is_background, 0, 8);
  tcase_add_loop_test (cases, a_flat_picture_that_fills_the_frame_stays_flat, 0, 2);
  tcase_add_loop_test (cases, transparent_pixels_lend_no_color, 0, 5);
  tcase_add_loop_test (cases, an_area_keeps_its_color_at_any_alpha, 0, 4);
  return suite;
}

CF_TEST_MAIN (warp_scenes)
