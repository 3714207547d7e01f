/* Sweeps a made-up street with a simulated LiDAR, and renders the cloud with cudarangeimage. */

#include <gst/app/app.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>

#include "save-png.h"

/* The sensor is at the origin. X is ahead, Y is to the left and Z is up, in metres. */
#define BEAMS 160
#define STEPS 2048
#define FOV_UP 25.0
#define FOV_DOWN (-25.0)
#define REACH 120.0
#define GROUND (-1.8)

#define WIDTH 1024
#define HEIGHT BEAMS

typedef struct {
  float x, y, z, intensity;
} Point;

/* A box, or the ellipsoid that fits in it. */
typedef struct {
  double centre[3], half[3];
  gboolean is_round;
  double reflectance;
} Solid;

static void
add_solid (GArray *solids, Solid solid)
{
  solid.centre[2] += GROUND;
  g_array_append_val (solids, solid);
}

static void
add_house (GArray *solids, double x, double y, double height, double reflectance)
{
  add_solid (solids, (Solid){ { x, y, height / 2 }, { 5.5, 5, height / 2 }, FALSE, reflectance });
  for (int storey = 1; 3 * storey < height; storey++) {
    for (int across = -3; across <= 3; across += 3)
      add_solid (
          solids, (Solid){ { x + across, y, 3 * storey - 1 }, { 0.7, 5.05, 0.7 }, FALSE, 0.08 });
  }
}

static void
add_tree (GArray *solids, double x, double y)
{
  add_solid (solids, (Solid){ { x, y, 1.5 }, { 0.15, 0.15, 1.5 }, FALSE, 0.3 });
  add_solid (solids, (Solid){ { x, y, 4.2 }, { 1.5, 1.5, 1.7 }, TRUE, 0.5 });
}

static void
add_car (GArray *solids, double x, double y)
{
  add_solid (solids, (Solid){ { x, y, 0.6 }, { 2.1, 0.85, 0.32 }, FALSE, 0.95 });
  add_solid (solids, (Solid){ { x - 0.2, y, 0.95 }, { 1.4, 0.8, 0.55 }, TRUE, 0.25 });
  for (int wheel = 0; wheel < 4; wheel++)
    add_solid (solids,
        (Solid){ { x + (wheel < 2 ? 1.3 : -1.3), y + (wheel % 2 ? 0.85 : -0.85), 0.33 },
            { 0.35, 0.15, 0.35 }, TRUE, 0.05 });
}

static GArray *
build_street (void)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (7);
  GArray *solids = g_array_new (FALSE, FALSE, sizeof (Solid));

  add_solid (solids, (Solid){ { 0, 0, -1 }, { REACH, REACH, 1 }, FALSE, 0.35 });
  for (int lot = -4; lot <= 4; lot++) {
    for (int side = -1; side <= 1; side += 2) {
      double x = 14 * lot + 4 * side, height = g_rand_double_range (rand, 6, 13);

      add_house (solids, x, 24 * side, height, g_rand_double_range (rand, 0.45, 0.8));
      add_tree (solids, x + 6, 11 * side);
      add_car (solids, x + g_rand_double_range (rand, -3, 3), 5.5 * side);
    }
    add_solid (solids, (Solid){ { 8 * lot, 2, 0 }, { 2, 0.12, 0.01 }, FALSE, 4 });
  }
  return solids;
}

/* These return the distance along @ray, or INFINITY, and the cosine of the angle of incidence. */

static double
hit_box (const Solid *box, const double ray[3], double *cosine)
{
  double entry = 0, leave = INFINITY;

  for (int axis = 0; axis < 3; axis++) {
    double middle = box->centre[axis] / ray[axis], reach = box->half[axis] / fabs (ray[axis]);

    if (middle - reach > entry) {
      entry = middle - reach;
      *cosine = fabs (ray[axis]);
    }
    leave = MIN (leave, middle + reach);
  }
  return entry < leave ? entry : INFINITY;
}

static double
hit_ellipsoid (const Solid *solid, const double ray[3], double *cosine)
{
  double a = 0, b = 0, c = -1;

  for (int axis = 0; axis < 3; axis++) {
    double along = ray[axis] / solid->half[axis], centre = solid->centre[axis] / solid->half[axis];

    a += along * along;
    b += along * centre;
    c += centre * centre;
  }
  if (b < 0 || b * b < a * c)
    return INFINITY;
  *cosine = sqrt (b * b / a - c);
  return (b - sqrt (b * b - a * c)) / a;
}

static void
fire (const GArray *solids, double azimuth, double elevation, GArray *cloud)
{
  const double ray[3] = { cos (elevation) * cos (azimuth), cos (elevation) * sin (azimuth),
    sin (elevation) };
  double range = REACH, intensity = 0;

  for (guint i = 0; i < solids->len; i++) {
    const Solid *solid = &g_array_index (solids, Solid, i);
    double cosine = 0, distance = (solid->is_round ? hit_ellipsoid : hit_box) (solid, ray, &cosine);

    if (distance < range) {
      range = distance;
      intensity = MIN (solid->reflectance * (0.4 + 0.6 * cosine), 1);
    }
  }
  if (range < REACH) {
    Point point = { (float) (range * ray[0]), (float) (range * ray[1]), (float) (range * ray[2]),
      (float) intensity };

    g_array_append_val (cloud, point);
  }
}

static GBytes *
sweep (void)
{
  g_autoptr (GArray) solids = build_street ();
  GArray *cloud = g_array_new (FALSE, FALSE, sizeof (Point));

  for (int beam = 0; beam < BEAMS; beam++) {
    double degrees = FOV_UP + (FOV_DOWN - FOV_UP) * (beam + 0.5) / BEAMS;

    for (int step = 0; step < STEPS; step++)
      fire (solids, 2 * G_PI * (step + 0.5) / STEPS, degrees * G_PI / 180, cloud);
  }

  gsize size = cloud->len * sizeof (Point);
  return g_bytes_new_take (g_array_free (cloud, FALSE), size);
}

static GstSample *
render (GBytes *cloud, const char *color_by, GError **error)
{
  g_autofree char *line =
      g_strdup_printf ("appsrc name=source format=time caps=application/x-pointcloud,format=XYZI ! "
                       "cudarangeimage name=projector max-range=50 ! "
                       "video/x-raw,format=RGBA,width=%d,height=%d ! appsink name=sink",
          WIDTH, HEIGHT);
  g_autoptr (GstElement) pipeline =
      gst_parse_launch_full (line, NULL, GST_PARSE_FLAG_FATAL_ERRORS, error);

  if (!pipeline)
    return NULL;

  g_autoptr (GstElement) source = gst_bin_get_by_name (GST_BIN (pipeline), "source");
  g_autoptr (GstElement) projector = gst_bin_get_by_name (GST_BIN (pipeline), "projector");
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  GstSample *image = NULL;

  g_object_set (projector, "fov-up", FOV_UP, "fov-down", FOV_DOWN, NULL);
  gst_util_set_object_arg (G_OBJECT (projector), "color-by", color_by);
  gst_element_set_state (pipeline, GST_STATE_PAUSED);
  gst_app_src_push_buffer (GST_APP_SRC (source), gst_buffer_new_wrapped_bytes (cloud));

  g_autoptr (GstMessage) message = gst_bus_timed_pop_filtered (
      GST_ELEMENT_BUS (pipeline), GST_CLOCK_TIME_NONE, GST_MESSAGE_ASYNC_DONE | GST_MESSAGE_ERROR);
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR)
    gst_message_parse_error (message, error, NULL);
  else
    image = gst_app_sink_pull_preroll (GST_APP_SINK (sink));
  gst_element_set_state (pipeline, GST_STATE_NULL);
  return image;
}

static gboolean
write_image (GBytes *cloud, const char *folder, const char *color_by, GError **error)
{
  g_autofree char *path = g_strdup_printf ("%s/street-%s.png", folder, color_by);
  g_autoptr (GstSample) image = render (cloud, color_by, error);

  return image && save_png (image, path, error);
}

int
main (int argc, char **argv)
{
  setlocale (LC_ALL, "");
  gst_init (&argc, &argv);
  if (argc != 2 || !g_file_test (argv[1], G_FILE_TEST_IS_DIR)) {
    g_printerr ("Usage: point-cloud FOLDER\n"
                "Writes street.bin, street-range.png and street-intensity.png into FOLDER.\n");
    return EXIT_FAILURE;
  }

  g_autoptr (GBytes) cloud = sweep ();
  g_autofree char *path = g_build_filename (argv[1], "street.bin", NULL);
  g_autoptr (GError) error = NULL;
  gsize size = g_bytes_get_size (cloud);

  if (!g_file_set_contents (path, g_bytes_get_data (cloud, NULL), (gssize) size, &error) ||
      !write_image (cloud, argv[1], "range", &error) ||
      !write_image (cloud, argv[1], "intensity", &error)) {
    g_printerr ("point-cloud: %s\n", error->message);
    return EXIT_FAILURE;
  }
  g_print ("Rendered %zu points.\n", size / sizeof (Point));
  return EXIT_SUCCESS;
}
