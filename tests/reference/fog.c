#include "reference/fog.h"

#include <math.h>

#define HOUSES_TOP 0.55
#define STREET_TOP 0.8

typedef struct {
  FogScene scene;
  int width, height;
} Canvas;

/* From 0 to 1, and always the same for the same arguments. */
static double
chance (guint32 a, guint32 b, guint32 c)
{
  guint32 bits = a * 0x9e3779b1u + b * 0x85ebca77u + c * 0xc2b2ae3du;

  bits = (bits ^ bits >> 15) * 0x2c1b3c6du;
  bits = (bits ^ bits >> 12) * 0x297a2d39u;
  return (bits ^ bits >> 15) / 4294967296.0;
}

/* A wall with dark windows. */
static void
facade (double u, double v, int building, double windows, double rgb[3])
{
  gboolean window = fmod (u * windows, 1) < 0.5 && fmod (v * windows * 0.6, 1) < 0.5;

  for (int c = 0; c < 3; c++)
    rgb[c] = window ? 0.03 : 0.25 + 0.3 * chance (building, 0, 1) + 0.2 * chance (building, c, 2);
}

/* The colour in clear air. Returns the distance. */
static double
town (double u, double v, double rgb[3])
{
  int tower = (int) (u * 12), house = (int) (u * 7);

  if (v > STREET_TOP) {
    for (int c = 0; c < 3; c++)
      rgb[c] = (0.04 + 0.5 * chance ((int) (u * 70), (int) (v * 40), 3)) * (c == 2 ? 0.6 : 1);
    return 0.3 + (1 - v);
  }
  if (v > HOUSES_TOP + 0.08 * chance (house, 0, 4)) {
    facade (u, v, house + 100, 33, rgb);
    return 0.7;
  }
  if (v > FOG_TOWERS_TOP + 0.09 * chance (tower, 0, 5)) {
    facade (u, v, tower, 47, rgb);
    return 1.8;
  }
  rgb[0] = 0.3 + 0.5 * v;
  rgb[1] = 0.5 + 0.4 * v;
  rgb[2] = 0.85;
  return 2.5 + 3 * v;
}

static void
shade_pixel (int x, int y, double rgb[3], gpointer data)
{
  const Canvas *canvas = data;
  const FogScene *scene = &canvas->scene;
  const FogArea *box = &scene->box;
  double u = (x + 0.5) / canvas->width, v = (y + 0.5) / canvas->height;
  double t = exp (-scene->density * town (u, scene->upside_down ? 1 - v : v, rgb));
  double noise = scene->noise * sqrt (12) * (chance (x, y, scene->seed + 6) - 0.5);
  gboolean boxed = u >= box->left && u < box->right && v >= box->top && v < box->bottom;

  for (int c = 0; c < 3; c++) {
    double hazy = (rgb[c] * t + scene->airlight[c] * (1 - t)) * scene->light + noise;

    rgb[c] = boxed ? scene->box_level : CLAMP (hazy, 0, 1);
  }
}

Picture *
fog_picture (const GstVideoInfo *info, FogScene scene)
{
  Canvas canvas = { scene, info->width, info->height };

  return picture_new_from_rgb (info, shade_pixel, &canvas);
}

void
fog_paint (Picture *picture, FogArea area, double level)
{
  FOG_FOR_PIXELS (picture, area)
  {
    for (int c = 0; c < 3; c++)
      PICTURE_AT (picture, c, x, y) = level;
  }
}

FogReport
fog_next_report (GstHarness *harness)
{
  g_autoptr (GstBus) bus = gst_element_get_bus (harness->element);
  g_autoptr (GstMessage) message =
      gst_bus_timed_pop_filtered (bus, 30 * GST_SECOND, GST_MESSAGE_ELEMENT);
  FogReport report;

  fail_unless (message && gst_message_has_name (message, "cudadehaze"));
  fail_unless (gst_structure_get (gst_message_get_structure (message), "airlight", G_TYPE_UINT,
      &report.airlight, "haze", G_TYPE_DOUBLE, &report.haze, "confidence", G_TYPE_DOUBLE,
      &report.confidence, NULL));
  for (int c = 0; c < 3; c++)
    report.rgb[c] = report.airlight >> (16 - 8 * c) & 255;
  return report;
}

Picture *
fog_dehaze (const Picture *picture, const gchar *properties, FogReport *report)
{
  g_autoptr (GstHarness) harness =
      cf_test_harness ("cudadehaze post-messages=%d %s", report != NULL, properties);
  Picture *result = cf_test_filter (harness, picture, CF_TEST_LAYOUT_DEFAULT);

  if (report)
    *report = fog_next_report (harness);
  return result;
}

double
fog_luma (const Picture *picture, int x, int y)
{
  double rgb[3];

  picture_get_rgb (picture, x, y, rgb);
  return 255 * (0.2126 * rgb[0] + 0.7152 * rgb[1] + 0.0722 * rgb[2]);
}

double
fog_mean (const Picture *picture, FogArea area)
{
  double sum = 0, count = 0;

  FOG_FOR_PIXELS (picture, area)
  {
    sum += fog_luma (picture, x, y);
    count++;
  }
  return sum / count;
}

double
fog_deviation (const Picture *picture, FogArea area)
{
  double mean = fog_mean (picture, area), sum = 0, count = 0;

  FOG_FOR_PIXELS (picture, area)
  {
    sum += pow (fog_luma (picture, x, y) - mean, 2);
    count++;
  }
  return sqrt (sum / count);
}

double
fog_distance (const Picture *a, const Picture *b, FogArea area)
{
  double sum = 0, count = 0;

  FOG_FOR_PIXELS (a, area)
  {
    double one[3], other[3];

    picture_get_rgb (a, x, y, one);
    picture_get_rgb (b, x, y, other);
    for (int c = 0; c < 3; c++, count++)
      sum += 255 * fabs (one[c] - other[c]);
  }
  return sum / count;
}
