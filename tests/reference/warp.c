#include "reference/warp.h"

#include <complex.h>
#include <math.h>

#define RADIANS(degrees) ((degrees) *G_PI / 180)

/* As OpenCV's: the centre of the first pixel is at 0. */
typedef struct {
  double fx, fy, cx, cy;
} Camera;

typedef struct {
  const WarpSettings *settings;
  const GstVideoInfo *input, *output;
  Camera lens, view;
  double rim; /* the largest angle from the axis that the lens sees */
  double complex pan, tilt, roll;
  gboolean wraps, has_poles;
} Scene;

static void
set_list (GstElement *element, const gchar *name, const double *numbers, int count)
{
  g_auto (GValue) list = G_VALUE_INIT;
  GValue number = G_VALUE_INIT;

  g_value_init (&list, GST_TYPE_ARRAY);
  g_value_init (&number, G_TYPE_DOUBLE);
  for (int i = 0; i < count; i++) {
    g_value_set_double (&number, numbers[i]);
    gst_value_array_append_value (&list, &number);
  }
  g_object_set_property (G_OBJECT (element), name, &list);
}

static gboolean
has_homography (const WarpSettings *settings)
{
  return settings->homography[0] != 0 || settings->homography[1] != 0;
}

void
warp_settings_apply (const WarpSettings *s, GstElement *element)
{
  g_object_set (element, "lens", s->lens, "lens-fov", s->lens_fov, "projection", s->panorama, "pan",
      s->pan, "tilt", s->tilt, "roll", s->roll, "fov", s->fov, "interpolation", s->filter,
      "background", s->background, NULL);
  set_list (element, "camera", s->camera, s->camera[0] > 0 ? 4 : 0);
  set_list (element, "distortion", s->distortion, s->n_coefficients);
  set_list (element, "homography", s->homography, has_homography (s) ? 9 : 0);
}

static double
aspect_of (const GstVideoInfo *info)
{
  return (double) info->par_n / info->par_d;
}

static Camera
centred (WarpLens lens, double fov, const GstVideoInfo *info)
{
  double f = info->width / (lens == WARP_PINHOLE ? 2 * tan (RADIANS (fov) / 2) : RADIANS (fov));

  return (Camera){ f,
    fmax (f * aspect_of (info), lens == WARP_EQUIRECTANGULAR ? info->height / G_PI : 0),
    (info->width - 1) / 2.0, (info->height - 1) / 2.0 };
}

/* How far from the centre a ray at @angle from the axis lands, in focal lengths. */
static double
image_radius (const WarpSettings *s, double angle)
{
  const double *k = s->distortion;
  double r = s->lens == WARP_FISHEYE ? angle : tan (angle), r2 = r * r, r4 = r2 * r2;

  if (s->lens == WARP_FISHEYE)
    return r * (1 + k[0] * r2 + k[1] * r4 + k[2] * r4 * r2 + k[3] * r4 * r4);
  return r * (1 + k[0] * r2 + k[1] * r4 + k[4] * r4 * r2) /
      (1 + k[5] * r2 + k[6] * r4 + k[7] * r4 * r2);
}

static double
find_rim (const Scene *scene)
{
  const WarpSettings *s = scene->settings;
  double side = fmax (scene->lens.cx + 0.5, scene->input->width - 0.5 - scene->lens.cx);
  double step = 2e-4, angle = 0;

  while (angle < G_PI && image_radius (s, angle + step) > image_radius (s, angle) &&
      (angle < G_PI / 2 ||
          (s->lens == WARP_FISHEYE && image_radius (s, angle) * scene->lens.fx < side)))
    angle += step;
  return angle;
}

static Camera
find_view (const Scene *scene)
{
  const WarpSettings *s = scene->settings;
  const GstVideoInfo *in = scene->input, *out = has_homography (s) ? in : scene->output;
  Camera lens = scene->lens;
  double span = s->lens == WARP_PINHOLE
      ? atan2 (lens.cx + 0.5, lens.fx) + atan2 (in->width - 0.5 - lens.cx, lens.fx)
      : in->width / lens.fx;
  double across = (double) out->width / in->width, down = across * aspect_of (out) / aspect_of (in);

  if (s->panorama)
    return centred (WARP_EQUIRECTANGULAR, s->fov > 0 ? s->fov : fmin (span * 180 / G_PI, 360), out);
  if (s->fov > 0 || s->lens == WARP_EQUIRECTANGULAR)
    return centred (WARP_PINHOLE, s->fov > 0 ? s->fov : 90, out);
  if (fabs (in->height * down - out->height) < 1.000001 ||
      fabs (out->width * out->height / (in->height * down) - out->width) < 1.000001)
    down = (double) out->height / in->height;
  return (Camera){ lens.fx * across, lens.fy * down, (lens.cx + 0.5) * across - 0.5,
    (lens.cy - (in->height - 1) / 2.0) * down + (out->height - 1) / 2.0 };
}

static Scene
scene_new (const WarpSettings *s, const GstVideoInfo *input, const GstVideoInfo *output)
{
  Scene scene = { s, input, output, { s->camera[0], s->camera[1], s->camera[2], s->camera[3] } };

  if (s->camera[0] == 0)
    scene.lens = centred (s->lens, s->lens_fov > 0 ? s->lens_fov : 90 << s->lens, input);
  scene.view = find_view (&scene);
  scene.pan = cexp (I * RADIANS (s->pan));
  scene.tilt = cexp (I * RADIANS (s->tilt));
  scene.roll = cexp (I * RADIANS (s->roll));
  if (s->lens == WARP_EQUIRECTANGULAR) {
    scene.wraps = fabs (scene.lens.fx * 2 * G_PI - input->width) < 1;
    scene.has_poles = fabs (scene.lens.fy * G_PI - input->height) < 1;
  } else {
    scene.rim = find_rim (&scene);
  }
  return scene;
}

/* Solves for the point that the homography takes to @p. */
static gboolean
undo_homography (const double h[9], double p[2])
{
  double a = h[0] - p[0] * h[6], b = h[1] - p[0] * h[7], e = p[0] * h[8] - h[2];
  double c = h[3] - p[1] * h[6], d = h[4] - p[1] * h[7], f = p[1] * h[8] - h[5];

  p[0] = (e * d - b * f) / (a * d - b * c);
  p[1] = (a * f - e * c) / (a * d - b * c);
  return h[6] * p[0] + h[7] * p[1] + h[8] > 0;
}

/* From @a towards @b. */
static void
turn (double *a, double *b, double complex by)
{
  double complex turned = (*a + I * *b) * by;

  *a = creal (turned);
  *b = cimag (turned);
}

static gboolean
trace (const Scene *scene, double p[2])
{
  const WarpSettings *s = scene->settings;
  const double *k = s->distortion;

  p[0] -= 0.5;
  p[1] -= 0.5;
  if (has_homography (s) && !undo_homography (s->homography, p))
    return FALSE;

  double right = (p[0] - scene->view.cx) / scene->view.fx, ahead = 1;
  double up = (scene->view.cy - p[1]) / scene->view.fy, x, y;

  if (s->panorama) {
    ahead = cos (up) * cos (right);
    right = cos (up) * sin (right);
    up = sin (up);
  }
  turn (&up, &right, scene->roll);
  turn (&ahead, &up, scene->tilt);
  turn (&ahead, &right, scene->pan);
  if (s->lens == WARP_EQUIRECTANGULAR) {
    x = atan2 (right, ahead);
    y = -atan2 (up, hypot (right, ahead));
  } else {
    double aside = fmax (hypot (right, up), 1e-100), angle = atan2 (aside, ahead);
    double radius = image_radius (s, angle);

    if (angle > scene->rim)
      return FALSE;
    x = radius * right / aside;
    y = radius * -up / aside;
  }
  if (s->lens == WARP_PINHOLE) {
    double a = right / ahead, b = -up / ahead, r2 = a * a + b * b;

    x += 2 * k[2] * a * b + k[3] * (r2 + 2 * a * a) + k[8] * r2 + k[9] * r2 * r2;
    y += k[2] * (r2 + 2 * b * b) + 2 * k[3] * a * b + k[10] * r2 + k[11] * r2 * r2;
  }
  p[0] = scene->lens.fx * x + scene->lens.cx + 0.5;
  p[1] = scene->lens.fy * y + scene->lens.cy + 0.5;
  return TRUE;
}

gboolean
warp_reference_trace (const WarpSettings *settings, const GstVideoInfo *input,
    const GstVideoInfo *output, double point[2])
{
  Scene scene = scene_new (settings, input, output);

  return trace (&scene, point);
}

/* A point of the input, and how far each coordinate moves for a pixel across and down. */
typedef struct {
  double at[2], slope[2][2];
  gboolean is_seen, is_doubtful;
} Spot;

static Spot
find_spot (const Scene *scene, double x, double y, const int spacing[2])
{
  Spot spot = { { x, y } };
  double turn_width = 2 * G_PI * scene->lens.fx;

  spot.is_seen = trace (scene, spot.at);
  for (int way = 0; way < 2; way++) {
    double step = spacing[way] / 4.0;
    double before[2] = { x - !way * step, y - way * step };
    double after[2] = { x + !way * step, y + way * step };

    spot.is_doubtful |=
        trace (scene, before) != spot.is_seen || trace (scene, after) != spot.is_seen;
    for (int i = 0; i < 2; i++) {
      double first = spot.at[i] - before[i], second = after[i] - spot.at[i];

      if (scene->settings->lens == WARP_EQUIRECTANGULAR) {
        first = remainder (first, i ? INFINITY : turn_width);
        second = remainder (second, i ? INFINITY : turn_width);
      }
      spot.slope[i][way] = copysign (fabs (first) + fabs (second), second) / (2 * step);
    }
  }
  return spot;
}

/* Of the pixel that is @right and @down from @spot. */
static double
cover_pixel (const Scene *scene, const Spot *spot, double right, double down)
{
  double cover = 1;

  for (int i = 0; i < 2; i++) {
    double at = spot->at[i] + spot->slope[i][0] * right + spot->slope[i][1] * down;
    double pace = fmax (hypot (spot->slope[i][0], spot->slope[i][1]), 1e-6);
    double length = i ? scene->input->height : scene->input->width;

    if (!(i ? scene->has_poles : scene->wraps))
      cover *= fmax (fmin (at + pace / 2, length) - fmax (at - pace / 2, 0), 0) / pace;
  }
  return cover;
}

static double
kernel (int filter, double x)
{
  x = fabs (x);
  if (x >= filter)
    return 0;
  if (filter == 1)
    return 1 - x;
  if (filter == 2)
    return x < 1 ? 1.5 * x * x * x - 2.5 * x * x + 1 : -0.5 * x * x * x + 2.5 * x * x - 4 * x + 2;
  return x < 1e-9 ? 1 : 3 * sin (G_PI * x) * sin (G_PI * x / 3) / (G_PI * G_PI * x * x);
}

static double
sample (const Scene *scene, const Picture *input, int c, int x, int y)
{
  int width = input->width[c], height = input->height[c];

  if (scene->wraps && scene->has_poles && scene->settings->filter && (y < 0 || y >= height)) {
    x += width / 2;
    y = y < 0 ? ~y : 2 * height + ~y;
  }
  if (scene->wraps)
    x -= (int) floor ((double) x / width) * width;
  return PICTURE_AT (input, c, CLAMP (x, 0, width - 1), CLAMP (y, 0, height - 1));
}

/* @at and @stretch are in samples. */
static double
interpolate (
    const Scene *scene, const Picture *input, int c, const double at[2], const double stretch[2])
{
  int filter = scene->settings->filter;
  gboolean has_alpha = GST_VIDEO_INFO_HAS_ALPHA (&input->info) && c < 3;
  double sum = 0, total = 0;

  if (filter == 0)
    return sample (scene, input, c, (int) floor (at[0] + 0.5), (int) floor (at[1] + 0.5));
  for (int y = (int) ceil (at[1] - filter * stretch[1]); y < at[1] + filter * stretch[1]; y++) {
    double down = kernel (filter, (y - at[1]) / stretch[1]);

    for (int x = (int) ceil (at[0] - filter * stretch[0]); x < at[0] + filter * stretch[0]; x++) {
      double weight = down * kernel (filter, (x - at[0]) / stretch[0]) *
          (has_alpha ? sample (scene, input, 3, x, y) : 1);

      sum += weight * sample (scene, input, c, x, y);
      total += weight;
    }
  }
  return CLAMP (sum / total, 0, (1 << input->info.finfo->depth[0]) - 1);
}

static double
background_of (const Scene *scene, int c)
{
  guint32 argb = scene->settings->background;
  double rgb[3] = { (argb >> 16 & 255) / 255.0, (argb >> 8 & 255) / 255.0, (argb & 255) / 255.0 };
  double samples[3], most = (1 << scene->output->finfo->depth[0]) - 1;

  if (c == 3)
    return GST_VIDEO_INFO_HAS_ALPHA (scene->output) ? (argb >> 24) / 255.0 * most : most;
  picture_rgb_to_samples (scene->output, rgb, samples);
  return CLAMP (round (samples[c]), 0, most);
}

/* Where the samples of a component lie. */
typedef struct {
  int spacing[2];
  double site[2];
} Grid;

static double
shade (const Scene *scene, const Picture *input, int c, const Grid *grid, Spot spot, int x, int y)
{
  const int *spacing = grid->spacing;
  double cover = 0, pixels = 0, at[2], stretch[2];

  for (int j = y * spacing[1]; j < MIN ((y + 1) * spacing[1], scene->output->height); j++) {
    for (int i = x * spacing[0]; i < MIN ((x + 1) * spacing[0], scene->output->width); i++) {
      cover += cover_pixel (scene, &spot, i + 0.5 - x * spacing[0] - grid->site[0],
          j + 0.5 - y * spacing[1] - grid->site[1]);
      pixels++;
    }
  }
  cover = scene->settings->filter ? cover / pixels : cover / pixels >= 0.5;
  if (!spot.is_seen || !(cover > 1e-6))
    return background_of (scene, c);
  for (int i = 0; i < 2; i++) {
    double pace = hypot (spot.slope[i][0] * spacing[0], spot.slope[i][1] * spacing[1]) / spacing[i];
    double length = i ? input->height[c] : input->width[c];

    at[i] = (spot.at[i] - grid->site[i]) / spacing[i];
    stretch[i] = pace < 1.25 ? 1 : fmin (pace < 1.5 ? 2 * pace - 1.5 : pace, length);
    if (scene->settings->filter == 0)
      at[i] = CLAMP (at[i], 0, length - 1);
  }
  if (GST_VIDEO_INFO_HAS_ALPHA (scene->output) && c < 3 && cover < 1) {
    double front = cover * interpolate (scene, input, 3, at, stretch);

    cover = front / (front + (1 - cover) * background_of (scene, 3));
  }
  return cover * interpolate (scene, input, c, at, stretch) +
      (1 - cover) * background_of (scene, c);
}

static double
render (const Scene *scene, const Picture *input, int c, const Grid *grid, Spot spot, int x, int y,
    double actual)
{
  double best = spot.is_doubtful ? actual : shade (scene, input, c, grid, spot, x, y);

  for (int i = 0; scene->settings->filter == 0 && best != actual && i < 4; i++) {
    Spot nudged = spot;

    for (int k = 0; k < 2; k++)
      nudged.at[k] +=
          (i >> k & 1 ? 0.01 : -0.01) * fmax (hypot (spot.slope[k][0], spot.slope[k][1]), 1);
    if (scene->wraps)
      nudged.at[0] = fmod (nudged.at[0] + scene->input->width, scene->input->width);
    if (fabs (shade (scene, input, c, grid, nudged, x, y) - actual) < 1)
      best = actual;
  }
  return best;
}

Picture *
warp_reference (const WarpSettings *settings, const Picture *input, const Picture *actual)
{
  const GstVideoInfo *info = &input->info;
  Scene scene = scene_new (settings, info, &actual->info);
  Picture *result = picture_new (&actual->info);
  g_autofree Spot *spots = g_new (Spot, (gsize) result->width[0] * result->height[0]);

  for (int c = 0; c < result->n_components; c++) {
    int across = 1 << info->finfo->w_sub[c], down = 1 << info->finfo->h_sub[c];
    Grid grid = { { across, down },
      { info->chroma_site & GST_VIDEO_CHROMA_SITE_H_COSITED ? 0.5 : across / 2.0,
          info->chroma_site & GST_VIDEO_CHROMA_SITE_V_COSITED ? 0.5 : down / 2.0 } };
    gboolean is_new_grid = c == 0 || (c == 1 && across * down > 1);
    Spot *spot = spots;

    for (int y = 0; y < result->height[c]; y++) {
      for (int x = 0; x < result->width[c]; x++, spot++) {
        if (is_new_grid)
          *spot =
              find_spot (&scene, x * across + grid.site[0], y * down + grid.site[1], grid.spacing);
        PICTURE_AT (result, c, x, y) =
            render (&scene, input, c, &grid, *spot, x, y, PICTURE_AT (actual, c, x, y));
      }
    }
  }
  return result;
}
