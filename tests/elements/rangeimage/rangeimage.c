#include "support/recording.h"
#include "support/support.h"

#include <float.h>
#include <glib/gstdio.h>
#include <math.h>

#define GRAY "video/x-raw,format=GRAY16_LE"
#define RGBA "video/x-raw,format=RGBA"

typedef struct {
  float x, y, z, intensity;
} Point;

static GstHarness *
projector (const gchar *properties, const gchar *format, const gchar *output)
{
  GstHarness *harness = cf_test_harness ("cudarangeimage %s", properties);
  g_autofree gchar *input = g_strdup_printf ("application/x-pointcloud,format=%s", format);

  gst_harness_set_caps_str (harness, input, output);
  return harness;
}

/* The points start @offset bytes into the memory. */
static GstBuffer *
cloud_buffer (const Point *points, gsize count, gsize point_bytes, gsize offset)
{
  gsize size = count * point_bytes;
  guint8 *bytes = g_malloc (offset + size + 1);

  for (gsize i = 0; i < count; i++)
    memcpy (bytes + offset + i * point_bytes, &points[i], point_bytes);
  return gst_buffer_new_wrapped_full (0, bytes, offset + size, offset, size, bytes, g_free);
}

static Picture *
process (GstHarness *harness, GstBuffer *cloud)
{
  g_autoptr (GstBuffer) output = cf_test_harness_process (harness, cloud);
  GstVideoInfo info = cf_test_harness_output_info (harness);

  return picture_new_from_buffer (&info, output);
}

static Picture *
render (GstHarness *harness, const Point *points, gsize count)
{
  return process (harness, cloud_buffer (points, count, sizeof (Point), 0));
}

static int
count_lit (const Picture *image)
{
  int lit = 0, last = image->n_components - 1;

  for (int i = 0; i < image->width[0] * image->height[0]; i++)
    lit += image->samples[last][i] != 0;
  return lit;
}

static void
assert_pixel (const Picture *image, int x, int y, int value)
{
  ck_assert_int_eq ((int) PICTURE_AT (image, 0, x, y), value);
}

static void
assert_color (const Picture *image, int x, int y, guint32 rgba)
{
  for (int c = 0; c < 4; c++)
    ck_assert_int_eq ((int) PICTURE_AT (image, c, x, y), rgba >> (24 - 8 * c) & 0xff);
}

static const struct {
  Point point;
  int x, y, value;
} LANDINGS[] = {
  { { 1.54322f, -7.14025f, -6.97402f }, 181, 356, 2585 },
  { { 9.51612f, -7.5907f, 9.08719f }, 251, 142, 3889 },
  /* The axes and the diagonals lie exactly on the edges of pixels. */
  { { 2, 0, 0 }, 320, 240, 512 },
  { { 0, 2, 0 }, 480, 240, 512 },
  { { 0, -2, 0 }, 160, 240, 512 },
  { { 1, 1, 0 }, 400, 240, 362 },
  { { -1, -1, 0 }, 80, 240, 362 },
  { { 1, 0, 1 }, 320, 120, 362 },
  /* The seam and the poles. */
  { { -2, 0, 0 }, 0, 240, 512 },
  { { -2, -0.0f, 0 }, 0, 240, 512 },
  { { 0, 0, 2 }, 320, 0, 512 },
  { { 0, 0, -2 }, 320, 479, 512 },
  /* No point is too far or too near to be seen. */
  { { 256, 0, 0 }, 320, 240, 65535 },
  { { 3e30f, 4e30f, 0 }, 414, 240, 65535 },
  { { FLT_MAX, FLT_MAX, FLT_MAX }, 400, 145, 65535 },
  { { 1e-3f, 0, 0 }, 320, 240, 1 },
  { { 3e-30f, 4e-30f, 0 }, 414, 240, 1 },
  { { 0, FLT_TRUE_MIN, FLT_TRUE_MIN }, 480, 120, 1 },
};

GST_START_TEST (known_points_land_on_known_pixels_in_a_mirror)
{
  g_autoptr (GstHarness) harness = projector ("mirror=true", "XYZI", "video/x-raw");

  for (guint i = 0; i < G_N_ELEMENTS (LANDINGS); i++) {
    g_autoptr (Picture) image = render (harness, &LANDINGS[i].point, 1);

    ck_assert_int_eq (image->info.width, 640);
    ck_assert_int_eq (image->info.height, 480);
    ck_assert_int_eq (count_lit (image), 1);
    assert_pixel (image, LANDINGS[i].x, LANDINGS[i].y, LANDINGS[i].value);
  }
}
GST_END_TEST

typedef struct {
  int width, height;
  double fov_up, fov_down, range_scale;
} View;

static gboolean
is_near_an_edge (double position, double size)
{
  return fabs (position - round (position)) < 2.6e-6 * size;
}

/* Draws @point by the formulas, unless it is too close to an edge for floats to decide. */
static gboolean
draw (Picture *image, const View *view, Point point)
{
  double x = point.x, y = point.y, z = point.z, range = sqrt (x * x + y * y + z * z);
  double rows_per_degree = view->height / (view->fov_up - view->fov_down);
  double u = (G_PI - atan2 (y, x)) / (2 * G_PI) * view->width;
  double v = (acos (z / range) * 180 / G_PI - (90 - view->fov_up)) * rows_per_degree;
  double steps = CLAMP (range * view->range_scale, 1, 65535);

  if (is_near_an_edge (u, view->width) || is_near_an_edge (v, 180 * rows_per_degree) ||
      is_near_an_edge (steps + 0.5, steps / 8))
    return FALSE;
  if (v >= 0 && v < view->height) {
    double *pixel = &PICTURE_AT (image, 0, (int) u, (int) v);

    *pixel = *pixel ? MIN (*pixel, round (steps)) : round (steps);
  }
  return TRUE;
}

static Point
random_point (GRand *rand)
{
  double size = pow (10, g_rand_double_range (rand, -1, 2.5));
  Point point;

  point.x = (float) g_rand_double_range (rand, -size, size);
  point.y = (float) g_rand_double_range (rand, -size, size);
  point.z = (float) g_rand_double_range (rand, -size, size);
  point.intensity = (float) g_rand_double (rand);
  return point;
}

static void
assert_random_cloud_matches (GRand *rand, const View *view, int count, gboolean has_intensity)
{
  g_autofree gchar *caps = g_strdup_printf (GRAY ",width=%d,height=%d", view->width, view->height);
  g_autoptr (GstHarness) harness = projector ("", has_intensity ? "XYZI" : "XYZ", caps);
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_GRAY16_LE, view->width, view->height);
  g_autoptr (Picture) expected = picture_new (&info);
  g_autofree Point *points = g_new (Point, count);

  for (int i = 0; i < count; i += draw (expected, view, points[i]))
    points[i] = random_point (rand);
  g_object_set (harness->element, "fov-up", view->fov_up, "fov-down", view->fov_down, "range-scale",
      view->range_scale, NULL);

  g_autoptr (Picture) image = process (harness,
      cloud_buffer (points, count, has_intensity ? 16 : 12, g_rand_int_range (rand, 0, 8)));
  picture_assert_close (image, expected, 0);
}

GST_START_TEST (random_clouds_match_the_formulas)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (8);

  for (int i = 0; i < 30; i++) {
    View view;

    view.width = g_rand_int_range (rand, 1, 300);
    view.height = g_rand_int_range (rand, 1, 100);
    view.fov_up = g_rand_double_range (rand, -60, 90);
    view.fov_down = g_rand_double_range (rand, -90, view.fov_up - 5);
    view.range_scale = g_rand_double_range (rand, 1, 1000);
    assert_random_cloud_matches (rand, &view, g_rand_int_range (rand, 1, 20000), i % 2);
  }
}
GST_END_TEST

GST_START_TEST (large_clouds_match_at_extreme_sizes)
{
  const View views[] = { { 640, 480, 90, -90, 256 }, { 1, 1, 90, -90, 256 },
    { 16384, 3, 90, -90, 256 }, { 3, 16384, 90, -90, 256 } };
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);

  assert_random_cloud_matches (rand, &views[__i__], 300001, __i__ % 2);
}
GST_END_TEST

GST_START_TEST (the_view_includes_its_edges_and_no_more)
{
  const Point points[] = { { 1, 0, 1 }, { 0, 1, 0 }, { 0, -1, 1.001f }, { -1, -1, -0.001f } };
  g_autoptr (GstHarness) harness = projector ("fov-up=45 fov-down=0", "XYZI", GRAY);
  g_autoptr (Picture) image = render (harness, points, G_N_ELEMENTS (points));

  ck_assert_int_eq (count_lit (image), 2);
  assert_pixel (image, 320, 0, 362);
  assert_pixel (image, 160, 479, 256);
}
GST_END_TEST

/* The beams either reach from one edge of the view to the other, or lie on each row's upper edge.
 */
GST_START_TEST (rays_on_the_edges_of_pixels_fill_the_image)
{
  static const View views[] = { { 360, 16, 15, -15 }, { 1800, 32, 10.67, -30.67 },
    { 1024, 64, 22.5, -22.5 }, { 2083, 64, 2, -24.8 }, { 2048, 128, 45, -45 } };
  const View *view = &views[__i__ / 2];
  int count = view->width * view->height, steps = view->height - __i__ % 2;
  g_autofree gchar *caps = g_strdup_printf (GRAY ",width=%d,height=%d", view->width, view->height);
  g_autoptr (GstHarness) harness = projector ("", "XYZI", caps);
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);
  g_autofree Point *points = g_new (Point, count);

  for (int i = 0; i < count; i++) {
    int beam = i / view->width;
    double elevation = (view->fov_up + (view->fov_down - view->fov_up) * beam / steps) * G_PI / 180;
    double azimuth = (i % view->width * 2.0 / view->width + 1) * G_PI;
    double range = g_rand_double_range (rand, 0.5, 120);

    points[i] = (Point){ (float) (range * cos (elevation) * cos (azimuth)),
      (float) (range * cos (elevation) * sin (azimuth)), (float) (range * sin (elevation)) };
  }
  g_object_set (harness->element, "fov-up", view->fov_up, "fov-down", view->fov_down, NULL);

  g_autoptr (Picture) image = render (harness, points, count);
  ck_assert_int_eq (count_lit (image), count);
}
GST_END_TEST

GST_START_TEST (invalid_points_and_empty_clouds_leave_nothing)
{
  const Point valid = { 1, 2, 3 };
  const Point invalid[] = { { 0, 0, 0, 1 }, { -0.0f, 0, -0.0f }, { NAN, 1, 1 }, { 1, NAN, 1 },
    { 1, 1, NAN }, { INFINITY, 1, 1 }, { 1, -INFINITY, 1 }, { 1, 1, INFINITY } };
  g_autoptr (GstHarness) harness = projector ("", "XYZI", __i__ ? RGBA : GRAY);
  g_autoptr (Picture) blank_at_first = process (harness, gst_buffer_new ());
  g_autoptr (Picture) before = render (harness, &valid, 1);
  g_autoptr (Picture) skipped = render (harness, invalid, G_N_ELEMENTS (invalid));
  g_autoptr (Picture) again = render (harness, &valid, 1);
  g_autoptr (Picture) empty = render (harness, NULL, 0);
  g_autoptr (Picture) zeros = picture_new (&empty->info);

  ck_assert_int_eq (count_lit (before), 1);
  picture_assert_close (again, before, 0);
  picture_assert_close (blank_at_first, zeros, 0);
  picture_assert_close (skipped, zeros, 0);
  picture_assert_close (empty, zeros, 0);
}
GST_END_TEST

#define YELLOW 0xffe63cff
#define GREEN 0x28be82ff
#define BLUE 0x1e64c8ff
#define VIOLET 0x3c146eff

GST_START_TEST (colors_show_range_or_intensity)
{
  const Point points[] = { { 10, 0, 0, 85 }, { 0, 20, 0, 300 }, { 0, -500, 0, 170 },
    { 0, 0, 0.001f, NAN } };
  g_autoptr (GstHarness) harness = projector ("max-range=30 max-intensity=255", "XYZI", RGBA);
  g_autoptr (Picture) by_range = render (harness, points, G_N_ELEMENTS (points));

  assert_color (by_range, 320, 240, GREEN);
  assert_color (by_range, 160, 240, BLUE);
  assert_color (by_range, 480, 240, VIOLET);
  assert_color (by_range, 320, 0, YELLOW);
  assert_color (by_range, 0, 0, 0);

  gst_util_set_object_arg (G_OBJECT (harness->element), "color-by", "intensity");
  g_autoptr (Picture) by_intensity = render (harness, points, G_N_ELEMENTS (points));
  assert_color (by_intensity, 320, 240, BLUE);
  assert_color (by_intensity, 160, 240, YELLOW);
  assert_color (by_intensity, 480, 240, GREEN);
  assert_color (by_intensity, 320, 0, VIOLET);
}
GST_END_TEST

GST_START_TEST (the_first_of_the_nearest_points_wins)
{
  const int count = 200000, winner = 77777;
  g_autoptr (GstHarness) harness = projector ("color-by=intensity", "XYZI", RGBA);
  g_autofree Point *points = g_new (Point, count);

  for (int i = 0; i < count; i++)
    points[i] = (Point){ i < winner ? nextafterf (5, 6) : 5, 0, 0, i == winner ? 1 : 0 };
  for (int run = 0; run < 3; run++) {
    g_autoptr (Picture) image = render (harness, points, count);

    assert_color (image, 320, 240, YELLOW);
  }
}
GST_END_TEST

GST_START_TEST (both_backends_give_the_same_bytes)
{
  CF_TEST_SKIP_UNLESS (cf_test_backend () != CF_TEST_CPU, "there is only one backend");

  const int count = 500000;
  const gchar *caps = __i__ ? RGBA ",width=2047,height=129" : GRAY ",width=16384,height=64";
  g_autoptr (GRand) rand = g_rand_new_with_seed (3);
  g_autoptr (GstHarness) gpu = projector ("fov-up=33.3", "XYZI", caps);
  g_autoptr (GstHarness) cpu = projector ("fov-up=33.3 backend=cpu", "XYZI", caps);
  g_autofree Point *points = g_new (Point, count);

  for (int i = 0; i < count; i++)
    points[i] = random_point (rand);

  g_autoptr (Picture) from_gpu = render (gpu, points, count);
  g_autoptr (Picture) from_cpu = render (cpu, points, count);
  picture_assert_close (from_gpu, from_cpu, 0);
}
GST_END_TEST

GST_START_TEST (caps_change_on_either_side_while_playing)
{
  const Point point = { 0, 2, 0, 1 };
  g_autoptr (GstHarness) harness = projector ("", "XYZI,framerate=10/1", GRAY);
  g_autoptr (Picture) first = render (harness, &point, 1);

  ck_assert_int_eq (first->info.fps_n, 10);
  gst_harness_set_sink_caps_str (harness, GRAY ",width=1000,height=500");
  g_autoptr (Picture) larger = render (harness, &point, 1);
  ck_assert_int_eq (count_lit (larger), 1);
  assert_pixel (larger, 250, 250, 512);

  gst_harness_set_sink_caps_str (harness, GRAY ",width=100,height=50");
  gst_harness_set_src_caps_str (harness, "application/x-pointcloud,format=XYZ");
  g_autoptr (Picture) smaller = process (harness, cloud_buffer (&point, 1, 12, 0));
  ck_assert_int_eq (smaller->info.fps_n, 0);
  ck_assert_int_eq (count_lit (smaller), 1);
  assert_pixel (smaller, 25, 25, 512);
}
GST_END_TEST

GST_START_TEST (a_cloud_may_come_in_pieces)
{
  const Point points[] = { { 2, 0, 0 }, { 0, 3, 0 } };
  g_autoptr (GstHarness) harness = projector ("", "XYZI", GRAY);
  GstBuffer *head = gst_buffer_new_memdup (points, 21);
  GstBuffer *tail = gst_buffer_new_memdup ((const guint8 *) points + 21, sizeof points - 21);
  g_autoptr (Picture) image = process (harness, gst_buffer_append (head, tail));

  assert_pixel (image, 320, 240, 512);
  assert_pixel (image, 160, 240, 768);
}
GST_END_TEST

/* As when a header is cut from a packet that was received into the offered memory. */
GST_START_TEST (a_cloud_may_start_anywhere_in_the_offered_memory)
{
  const Point point = { 0, 3, 0 };
  g_autoptr (GstHarness) harness = projector ("", "XYZI", GRAY);
  g_autoptr (Picture) negotiated = render (harness, NULL, 0);
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (harness->srcpad);
  g_autoptr (GstQuery) query = gst_query_new_allocation (caps, TRUE);
  g_autoptr (GstAllocator) allocator = NULL;

  fail_unless (gst_pad_peer_query (harness->srcpad, query));
  if (gst_query_get_n_allocation_params (query) > 0)
    gst_query_parse_nth_allocation_param (query, 0, &allocator, NULL);
  fail_unless (allocator || cf_test_backend () == CF_TEST_CPU);
  for (gsize header = 0; header <= 4; header++) {
    GstBuffer *packet = gst_buffer_new_allocate (allocator, header + sizeof point, NULL);

    gst_buffer_fill (packet, header, &point, sizeof point);
    gst_buffer_resize (packet, (gssize) header, -1);
    g_autoptr (Picture) image = process (harness, packet);
    assert_pixel (image, 160, 240, 768);
  }
}
GST_END_TEST

static const struct {
  const gchar *properties, *format;
  gsize size;
  const gchar *message;
} REFUSALS[] = {
  { "", "XYZI", 36, "36 bytes is not a whole number of 16-byte points" },
  { "", "XYZ", 32, "32 bytes is not a whole number of 12-byte points" },
  { "", "XYZ", 64000001ul * 12, "64000001 points is over the limit" },
  { "fov-up=-10 fov-down=-10", "XYZ", 12, "must be above fov-down" },
  { "color-by=intensity", "XYZ", 12, "needs XYZI" },
};

GST_START_TEST (bad_input_is_a_clear_error)
{
  g_autoptr (GstHarness) harness =
      projector (REFUSALS[__i__].properties, REFUSALS[__i__].format, RGBA);
  gsize size = REFUSALS[__i__].size;

  ck_assert_int_eq (
      gst_harness_push (harness, gst_buffer_new_wrapped (g_malloc0 (size), size)), GST_FLOW_ERROR);
  cf_test_expect_error (harness->element, REFUSALS[__i__].message);
}
GST_END_TEST

GST_START_TEST (files_of_any_length_play_as_video)
{
  CF_TEST_SKIP_UNLESS (cf_test_has_element ("multifilesrc"), "multifilesrc is not installed");

  const int counts[] = { 3, 40000, 1, 500 };
  g_autofree gchar *folder = g_dir_make_tmp (NULL, NULL);
  g_autofree gchar *pattern = g_build_filename (folder, "%d.bin", NULL);
  g_autofree Point *points = g_new (Point, 40000);
  GstElement *pipeline = cf_test_parse (
      "multifilesrc name=source caps=application/x-pointcloud,format=XYZI,framerate=10/1 ! "
      "cudarangeimage ! video/x-raw,width=64,height=32 ! appsink name=sink sync=false "
      "wait-on-eos=false");

  for (guint file = 0; file < G_N_ELEMENTS (counts); file++) {
    g_autofree gchar *path = g_strdup_printf ("%s/%u.bin", folder, file);

    for (int i = 0; i < counts[file]; i++)
      points[i] = (Point){ (float) (counts[file] - i + file), 0, 0 };
    fail_unless (g_file_set_contents (path, (gchar *) points, counts[file] * 16L, NULL));
  }
  g_object_set (cf_test_child (pipeline, "source"), "location", pattern, NULL);
  cf_test_run_to_eos (pipeline);

  for (guint file = 0; file < G_N_ELEMENTS (counts); file++) {
    g_autofree gchar *path = g_strdup_printf ("%s/%u.bin", folder, file);
    GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_GRAY16_LE, 64, 32);
    g_autoptr (GstSample) sample = NULL;

    g_remove (path);
    g_signal_emit_by_name (cf_test_child (pipeline, "sink"), "pull-sample", &sample);
    fail_unless (sample != NULL);
    g_autoptr (Picture) image = picture_new_from_buffer (&info, gst_sample_get_buffer (sample));
    assert_pixel (image, 32, 16, 256 * (1 + (int) file));
    ck_assert_int_eq (gst_sample_get_segment (sample)->format, GST_FORMAT_TIME);
    ck_assert_uint_eq (GST_BUFFER_PTS (gst_sample_get_buffer (sample)), file * GST_SECOND / 10);
  }
  cf_test_stop (pipeline);
  g_rmdir (folder);
}
GST_END_TEST

GST_START_TEST (a_file_from_filesrc_is_one_cloud)
{
  g_autofree gchar *path = NULL;
  g_autofree Point *points = g_new0 (Point, 1000);
  GstElement *pipeline =
      cf_test_parse ("filesrc name=source ! application/x-pointcloud,format=XYZI,framerate=0/1 ! "
                     "cudarangeimage ! fakesink name=sink");
  g_autoptr (GPtrArray) frames = cf_test_record (pipeline, "sink");

  points[0].x = points[999].y = 2;
  g_close (g_file_open_tmp (NULL, &path, NULL), NULL);
  fail_unless (g_file_set_contents (path, (gchar *) points, 1000 * sizeof (Point), NULL));
  g_object_set (cf_test_child (pipeline, "source"), "location", path, NULL);
  cf_test_run_to_eos (pipeline);
  cf_test_stop (pipeline);
  g_remove (path);
  ck_assert_int_eq (frames->len, 1);
  assert_pixel (frames->pdata[0], 320, 240, 512);
  assert_pixel (frames->pdata[0], 160, 240, 512);
}
GST_END_TEST

static Suite *
rangeimage_suite (void)
{
  Suite *suite = suite_create ("rangeimage");
  TCase *cases = cf_test_case (suite, "general");

  tcase_add_test (cases, known_points_land_on_known_pixels_in_a_mirror);
  tcase_add_test (cases, random_clouds_match_the_formulas);
  tcase_add_loop_test (cases, large_clouds_match_at_extreme_sizes, 0, 4);
  tcase_add_test (cases, the_view_includes_its_edges_and_no_more);
  tcase_add_loop_test (cases, rays_on_the_edges_of_pixels_fill_the_image, 0, 10);
  tcase_add_loop_test (cases, invalid_points_and_empty_clouds_leave_nothing, 0, 2);
  tcase_add_test (cases, colors_show_range_or_intensity);
  tcase_add_test (cases, the_first_of_the_nearest_points_wins);
  tcase_add_loop_test (cases, both_backends_give_the_same_bytes, 0, 2);
  tcase_add_test (cases, caps_change_on_either_side_while_playing);
  tcase_add_test (cases, a_cloud_may_come_in_pieces);
  tcase_add_test (cases, a_cloud_may_start_anywhere_in_the_offered_memory);
  tcase_add_loop_test (cases, bad_input_is_a_clear_error, 0, G_N_ELEMENTS (REFUSALS));
  tcase_add_test (cases, files_of_any_length_play_as_video);
  tcase_add_test (cases, a_file_from_filesrc_is_one_cloud);
  return suite;
}

CF_TEST_MAIN (rangeimage)
