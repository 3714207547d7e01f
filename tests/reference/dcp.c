#include "reference/dcp.h"

#include <math.h>
#include <stdlib.h>

static double *
new_map (GstVideoRectangle area)
{
  return g_new0 (double, (gsize) area.w *area.h);
}

static GstVideoRectangle
whole (const Picture *picture)
{
  return (GstVideoRectangle){ 0, 0, picture->width[0], picture->height[0] };
}

static GstVideoRectangle
region (const Picture *picture, const DcpParameters *parameters)
{
  return parameters->roi.w ? parameters->roi : whole (picture);
}

/* The colour of the @index-th pixel of @area. */
static void
get_color (const Picture *picture, GstVideoRectangle area, int index, double rgb[3])
{
  picture_get_rgb (picture, area.x + index % area.w, area.y + index / area.w, rgb);
  for (int c = 0; c < 3; c++)
    rgb[c] = CLAMP (rgb[c], 0, 1);
}

static double
to_level (double value)
{
  return floor (value * 255 + 0.5 + 1e-9);
}

typedef enum {
  MINIMUM,
  MEAN,
} Statistic;

static void
filter_line (double *line, int length, int step, int radius, Statistic statistic)
{
  g_autofree double *input = g_new (double, length);

  for (int i = 0; i < length; i++)
    input[i] = line[(gsize) i * step];
  for (int i = 0; i < length; i++) {
    int first = MAX (i - radius, 0), last = MIN (i + radius, length - 1);
    double result = input[first];

    for (int j = first + 1; j <= last; j++)
      result = statistic == MEAN ? result + input[j] : MIN (result, input[j]);
    line[(gsize) i * step] = statistic == MEAN ? result / (last - first + 1) : result;
  }
}

/* Over square windows, which are cut off at the edges. */
static void
filter (double *map, GstVideoRectangle area, int radius, Statistic statistic)
{
  for (int y = 0; y < area.h; y++)
    filter_line (map + (gsize) y * area.w, area.w, 1, radius, statistic);
  for (int x = 0; x < area.w; x++)
    filter_line (map + x, area.h, area.w, radius, statistic);
}

static double *
dark_channel (const Picture *picture, GstVideoRectangle area, int radius, const double airlight[3])
{
  double *dark = new_map (area), rgb[3];

  for (int i = 0; i < area.w * area.h; i++) {
    get_color (picture, area, i, rgb);
    dark[i] = INFINITY;
    for (int c = 0; c < 3; c++)
      dark[i] = fmin (dark[i], rgb[c] / fmax (airlight[c], 1.0 / 255));
  }
  filter (dark, area, radius, MINIMUM);
  return dark;
}

double *
dcp_dark_channel (const Picture *picture, int radius, const double airlight[3])
{
  return dark_channel (picture, whole (picture), radius, airlight);
}

static int
descending (const void *a, const void *b)
{
  return (*(const double *) a < *(const double *) b) - (*(const double *) a > *(const double *) b);
}

void
dcp_airlight (const Picture *picture, const DcpParameters *parameters, double airlight[3])
{
  GstVideoRectangle area = region (picture, parameters);
  int pixels = area.w * area.h, wanted = MAX ((int) (pixels * parameters->airlight_fraction), 1);
  g_autofree double *dark =
      dark_channel (picture, area, parameters->patch_radius, (double[]){ 1, 1, 1 });
  g_autofree double *sorted = g_memdup2 (dark, pixels * sizeof (double));
  double brightest = -1, rgb[3];

  qsort (sorted, pixels, sizeof (double), descending);
  for (int i = 0; i < pixels; i++) {
    if (to_level (dark[i]) < to_level (sorted[wanted - 1]))
      continue;
    get_color (picture, area, i, rgb);
    if (to_level (rgb[0] + rgb[1] + rgb[2]) > brightest) {
      brightest = to_level (rgb[0] + rgb[1] + rgb[2]);
      get_color (picture, area, i, airlight);
    }
  }
}

double
dcp_haze (const Picture *picture, const DcpParameters *parameters, const double airlight[3])
{
  GstVideoRectangle area = region (picture, parameters);
  g_autofree double *dark = dcp_dark_channel (picture, parameters->patch_radius, airlight);
  double sum = 0;

  for (int y = area.y; y < area.y + area.h; y++) {
    for (int x = area.x; x < area.x + area.w; x++)
      sum += fmin (dark[y * picture->width[0] + x], 1);
  }
  return sum / (area.w * area.h);
}

double *
dcp_transmission (const Picture *picture, const DcpParameters *parameters, const double airlight[3])
{
  GstVideoRectangle area = whole (picture);
  int pixels = area.w * area.h, radius = parameters->guide_radius;
  double *t = dcp_dark_channel (picture, parameters->patch_radius, airlight);
  g_autofree double *luma = new_map (area), *mean = new_map (area), *square = new_map (area);
  g_autofree double *product = new_map (area), *a = new_map (area), *b = new_map (area);
  double kr, kb, rgb[3];

  picture_luma_weights (&picture->info, &kr, &kb);
  for (int i = 0; i < pixels; i++) {
    get_color (picture, area, i, rgb);
    t[i] = 1 - parameters->omega * t[i];
    luma[i] = mean[i] = kr * rgb[0] + (1 - kr - kb) * rgb[1] + kb * rgb[2];
    square[i] = luma[i] * luma[i];
    product[i] = luma[i] * t[i];
  }
  filter (t, area, radius, MEAN);
  filter (mean, area, radius, MEAN);
  filter (square, area, radius, MEAN);
  filter (product, area, radius, MEAN);

  for (int i = 0; i < pixels; i++) {
    a[i] =
        (product[i] - mean[i] * t[i]) / (square[i] - mean[i] * mean[i] + parameters->guide_epsilon);
    b[i] = t[i] - a[i] * mean[i];
  }
  filter (a, area, radius, MEAN);
  filter (b, area, radius, MEAN);

  for (int i = 0; i < pixels; i++)
    t[i] = CLAMP (a[i] * luma[i] + b[i], 0, 1);
  return t;
}

typedef struct {
  int height;
  const double *airlight;
  guint32 seed;
} Scene;

/* From 0 to 1. */
static double
scatter (guint32 seed, int x, int y, int what)
{
  guint32 bits = seed + x * 0x9e3779b1u + y * 0x85ebca6bu + what * 0xc2b2ae35u;

  for (int i = 0; i < 2; i++)
    bits = (bits ^ bits >> 15) * 0x2c1b3c6du;
  return (bits >> 8) / 16777216.0;
}

static void
paint_scene (int x, int y, double rgb[3], gpointer data)
{
  const Scene *scene = data;
  double nearness = (y + 0.5) / scene->height + 0.3 * scatter (scene->seed, x / 37, y / 29, 3);
  double t = CLAMP (nearness - 0.35, 0.02, 0.9);

  for (int c = 0; c < 3; c++) {
    rgb[c] = scatter (scene->seed, x / 11, y / 13, c) * t + scene->airlight[c] * (1 - t) +
        0.03 * (scatter (scene->seed, x, y, 4 + c) - 0.5);
    rgb[c] = CLAMP (rgb[c], 0, 1);
  }
}

Picture *
dcp_hazy_scene (const GstVideoInfo *info, const double airlight[3], guint32 seed)
{
  Scene scene = { GST_VIDEO_INFO_HEIGHT (info), airlight, seed };

  return picture_new_from_rgb (info, paint_scene, &scene);
}
