#include "ops/warp/view.h"

#define RADIANS (G_PI / 180)
/* In degrees. A float cannot tell the rays of a narrower view apart. */
#define NARROWEST 1e-3

typedef struct {
  double m[3][3];
} Matrix;

/* In pixels. The first pixel reaches from 0 to 1. */
typedef struct {
  double fx, fy, cx, cy;
} Camera;

#define IDENTITY ((Matrix){ { { 1, 0, 0 }, { 0, 1, 0 }, { 0, 0, 1 } } })

static Matrix
multiply (Matrix a, Matrix b)
{
  Matrix product;

  for (int i = 0; i < 3; i++) {
    for (int j = 0; j < 3; j++)
      product.m[i][j] = a.m[i][0] * b.m[0][j] + a.m[i][1] * b.m[1][j] + a.m[i][2] * b.m[2][j];
  }
  return product;
}

static Matrix
divide (Matrix a, double divisor)
{
  for (int i = 0; i < 9; i++)
    a.m[i / 3][i % 3] /= divisor;
  return a;
}

/* A projective map is the same at any scale, but a float does not hold every scale. */
static Matrix
normalise (Matrix a)
{
  double largest = 0;

  for (int i = 0; i < 9; i++)
    largest = MAX (largest, fabs (a.m[i / 3][i % 3]));
  return divide (a, largest);
}

static double
cofactor (const Matrix *a, int i, int j)
{
  return a->m[(i + 1) % 3][(j + 1) % 3] * a->m[(i + 2) % 3][(j + 2) % 3] -
      a->m[(i + 1) % 3][(j + 2) % 3] * a->m[(i + 2) % 3][(j + 1) % 3];
}

static double
determinant (const Matrix *a)
{
  return a->m[0][0] * cofactor (a, 0, 0) + a->m[0][1] * cofactor (a, 0, 1) +
      a->m[0][2] * cofactor (a, 0, 2);
}

static Matrix
invert (Matrix a)
{
  Matrix adjugate;

  for (int i = 0; i < 9; i++)
    adjugate.m[i % 3][i / 3] = cofactor (&a, i / 3, i % 3);
  return divide (adjugate, determinant (&a));
}

static double
row_at (const Matrix *a, int row, double x, double y)
{
  return a->m[row][0] * x + a->m[row][1] * y + a->m[row][2];
}

static bool
is_identity (Matrix a)
{
  double distance = 0;

  for (int i = 0; i < 9; i++)
    distance += fabs (a.m[i / 3][i % 3] - (i % 4 == 0));
  return distance < 1e-8;
}

/* Turns the axis @from towards the axis @to. */
static Matrix
rotation (int from, int to, double radians)
{
  Matrix turn = IDENTITY;

  turn.m[from][from] = turn.m[to][to] = cos (radians);
  turn.m[to][from] = sin (radians);
  turn.m[from][to] = -sin (radians);
  return turn;
}

static Matrix
camera_matrix (Camera camera)
{
  return (Matrix){ { { camera.fx, 0, camera.cx }, { 0, camera.fy, camera.cy }, { 0, 0, 1 } } };
}

static CfRayMatrix
to_floats (Matrix a)
{
  CfRay rows[3];

  for (int i = 0; i < 3; i++)
    rows[i] = (CfRay){ (float) a.m[i][0], (float) a.m[i][1], (float) a.m[i][2] };
  return (CfRayMatrix){ rows[0], rows[1], rows[2] };
}

static Camera
centred_camera (CfLens lens, double fov, CfShape shape)
{
  double half = MAX (fov, NARROWEST) * RADIANS / 2;
  double fx = shape.width / 2.0 / (lens == CF_LENS_PINHOLE ? tan (half) : half);
  double fy = fx * cf_shape_pixel_aspect (shape);

  /* A frame that would reach past the poles ends at them, as 360-degree video in 16:9 does. */
  if (lens == CF_LENS_EQUIRECTANGULAR)
    fy = MAX (fy, shape.height / G_PI);
  return (Camera){ fx, fy, shape.width / 2.0, shape.height / 2.0 };
}

static Camera
find_lens_camera (const CfWarpSettings *settings, CfShape picture)
{
  static const double usual_fov[] = {
    [CF_LENS_PINHOLE] = 90, [CF_LENS_FISHEYE] = 180, [CF_LENS_EQUIRECTANGULAR] = 360
  };
  const double *given = settings->camera.value, *size = settings->camera_size.value;
  double across = settings->camera_size.count ? picture.width / size[0] : 1;
  double down = settings->camera_size.count ? picture.height / size[1] : 1;

  if (settings->camera.count)
    return (Camera){ given[0] * across, given[1] * down, (given[2] + 0.5) * across,
      (given[3] + 0.5) * down };
  return centred_camera (settings->lens,
      settings->lens_fov > 0 ? settings->lens_fov : usual_fov[settings->lens], picture);
}

/* The same horizontal field of view in another size. */
static Camera
resize_camera (Camera camera, CfShape from, CfShape to)
{
  double across = (double) to.width / from.width;
  double down = across * cf_shape_pixel_aspect (to) / cf_shape_pixel_aspect (from);

  /* A size that was only rounded, by up to a pixel either way, gets no border. */
  if (fabs (from.height * down - to.height) < MAX (from.height * down / to.width, 1) + 1e-6)
    down = (double) to.height / from.height;
  return (Camera){ camera.fx * across, camera.fy * down, camera.cx * across,
    (camera.cy - from.height / 2.0) * down + to.height / 2.0 };
}

static Camera
find_view_camera (const CfWarpSettings *settings, Camera lens, CfShape picture, CfShape view)
{
  double fov = settings->fov;

  if (settings->projection == CF_PROJECTION_PANORAMA) {
    double of_lens = settings->lens == CF_LENS_PINHOLE
        ? atan (lens.cx / lens.fx) + atan ((picture.width - lens.cx) / lens.fx)
        : picture.width / lens.fx;

    return centred_camera (
        CF_LENS_EQUIRECTANGULAR, fov > 0 ? fov : MIN (of_lens / RADIANS, 360), view);
  }
  if (fov == 0 && settings->lens != CF_LENS_EQUIRECTANGULAR)
    return resize_camera (lens, picture, view);
  return centred_camera (CF_LENS_PINHOLE, fov > 0 ? fov : 90, view);
}

/* A matrix and its negative map alike, so neither says which side of the horizon is in front. It is
 * the side that has the whole picture, or what the output's centre shows, or else no mirror image.
 */
static double
find_front (Matrix homography, CfShape picture, CfShape output)
{
  Matrix back = invert (homography);
  double x = output.width / 2.0, y = output.height / 2.0, depth = row_at (&back, 2, x, y);
  double across = row_at (&back, 0, x, y) / depth, down = row_at (&back, 1, x, y) / depth;
  int in_front = 0;

  for (int i = 0; i < 4; i++)
    in_front += row_at (&homography, 2, i & 1 ? picture.width : 0, i & 2 ? picture.height : 0) > 0;
  if (in_front % 4 == 0)
    return in_front ? 1 : -1;
  if (across >= 0 && across <= picture.width && down >= 0 && down <= picture.height)
    return copysign (1, depth);
  return copysign (1, determinant (&homography));
}

static Matrix
find_homography (const CfNumbers *given, CfShape picture, CfShape output)
{
  Matrix homography, from_opencv = camera_matrix ((Camera){ 1, 1, 0.5, 0.5 });

  if (!given->count)
    return IDENTITY;
  for (int i = 0; i < 9; i++)
    homography.m[i / 3][i % 3] = given->value[i];
  homography = multiply (from_opencv, multiply (normalise (homography), invert (from_opencv)));
  return divide (homography, find_front (homography, picture, output));
}

static double
coefficient (const CfWarpSettings *settings, int index)
{
  return index < settings->distortion.count ? settings->distortion.value[index] : 0;
}

static CfDistortion
find_distortion (const CfWarpSettings *settings)
{
  float c[CF_MAX_NUMBERS];

  for (int i = 0; i < CF_MAX_NUMBERS; i++)
    c[i] = (float) coefficient (settings, i);
  if (settings->lens == CF_LENS_FISHEYE)
    return (CfDistortion){ { c[0], c[1], c[2], c[3] } };
  return (CfDistortion){ { c[0], c[1], c[4] }, { c[5], c[6], c[7] }, { c[2], c[3] },
    { c[8], c[9], c[10], c[11] } };
}

static bool
has_distortion (const CfWarpSettings *settings)
{
  for (int i = 0; i < settings->distortion.count; i++) {
    if (settings->distortion.value[i] != 0)
      return true;
  }
  return false;
}

/* The last two of OpenCV's 14 coefficients. */
static Matrix
find_sensor_tilt (const CfWarpSettings *settings)
{
  Matrix turn = multiply (
      rotation (0, 2, coefficient (settings, 13)), rotation (2, 1, coefficient (settings, 12)));

  return multiply (
      camera_matrix ((Camera){ turn.m[2][2], turn.m[2][2], -turn.m[0][2], -turn.m[1][2] }), turn);
}

/* Whether a ray at radius @r is seen, if all that are nearer the axis are. A fisheye sees behind
 * itself only as far as the radius @edge, which it has at the picture's side. */
static bool
sees_radius (const CfWarpMap *map, double r, double edge)
{
  const CfDistortion *terms = &map->distortion;
  const float *k = terms->radial, *d = terms->rational, *p = terms->tangential, *s = terms->prism;
  double r2 = r * r;
  double above = 1 + r2 * (k[0] + r2 * (k[1] + r2 * (k[2] + r2 * k[3])));
  double above_slope =
      1 + r2 * (3.0 * k[0] + r2 * (5.0 * k[1] + r2 * (7.0 * k[2] + r2 * 9 * k[3])));
  double below = 1 + r2 * (d[0] + r2 * (d[1] + r2 * d[2]));
  double below_slope = r2 * (2.0 * d[0] + r2 * (4.0 * d[1] + r2 * 6 * d[2]));
  /* The other terms fold too, far out, if the radial ones do not. */
  double sideways = r *
      (6 * (fabsf (p[0]) + fabsf (p[1])) + 2 * (fabsf (s[0]) + fabsf (s[2])) +
          4 * r2 * (fabsf (s[1]) + fabsf (s[3])));

  if (map->lens == CF_LENS_FISHEYE && (r > G_PI - 1e-3 || (r > G_PI / 2 && r * above > edge)))
    return false;
  return below > 0 && above_slope * below > above * below_slope && sideways < MAX (above_slope, 1);
}

static double
find_radius_limit (const CfWarpMap *map, double edge)
{
  const int steps = 256;
  double seen = 0;

  for (int i = 1; i < steps; i++) {
    double unseen = (double) i / (steps - i);

    if (sees_radius (map, unseen, edge)) {
      seen = unseen;
      continue;
    }
    while (unseen - seen > 1e-7)
      *(sees_radius (map, (seen + unseen) / 2, edge) ? &seen : &unseen) = (seen + unseen) / 2;
    return seen;
  }
  return 1e9;
}

static CfLinear
to_linear (const double row[3])
{
  double whole[3];

  for (int i = 0; i < 3; i++)
    whole[i] = fabs (row[i] - round (row[i])) < 1e-9 ? round (row[i]) : row[i];
  return (CfLinear){ whole[0], whole[1], whole[2] };
}

/* @to_output takes the picture there, for a view that a matrix can describe. */
static void
note_if_affine (CfView *view, Matrix to_output)
{
  double depth = to_output.m[2][2];

  if (!(fabs (to_output.m[2][0]) + fabs (to_output.m[2][1]) < 1e-13 * depth))
    return;
  to_output = divide (to_output, depth);
  view->is_affine = true;
  view->is_identity =
      is_identity (to_output) && view->width == view->map.width && view->height == view->map.height;
  view->to_output = (CfAffine){ to_linear (to_output.m[0]), to_linear (to_output.m[1]) };
}

CfView
cf_view_new (const CfWarpSettings *settings, CfShape picture, CfShape output)
{
  bool has_homography = settings->homography.count > 0;
  Camera lens = find_lens_camera (settings, picture);
  /* A homography starts from the picture's size, and does not scale to the output's. */
  Camera eye = find_view_camera (settings, lens, picture, has_homography ? picture : output);
  Matrix from_view = normalise (
      multiply (find_homography (&settings->homography, picture, output), camera_matrix (eye)));
  Matrix turn = multiply (rotation (2, 0, fmod (settings->pan, 360) * RADIANS),
      multiply (rotation (1, 2, fmod (settings->tilt, 360) * RADIANS),
          rotation (0, 1, fmod (settings->roll, 360) * RADIANS)));
  Matrix to_pixels = multiply (camera_matrix (lens), find_sensor_tilt (settings));
  CfView view = {
    .map = { .projection = settings->projection,
        .to_view = to_floats (normalise (invert (from_view))),
        .view_limit = { (float) (G_PI + 1 / eye.fx), (float) (G_PI / 2 + 1 / eye.fy) },
        .turn = to_floats (turn),
        .lens = settings->lens,
        .distortion = find_distortion (settings),
        .to_pixels = to_floats (to_pixels),
        .width = picture.width,
        .height = picture.height },
    .from_pixels = to_floats (invert (to_pixels)),
    .from_view = to_floats (from_view),
    .width = output.width,
    .height = output.height,
  };
  CfWarpMap *map = &view.map;
  bool is_sphere = settings->lens == CF_LENS_EQUIRECTANGULAR;

  map->radius_limit =
      (float) find_radius_limit (map, MAX (lens.cx, picture.width - lens.cx) / lens.fx);
  if (is_sphere) {
    map->wraps = fabs (2 * G_PI * lens.fx - picture.width) < 1;
    map->period = (float) (map->wraps ? picture.width : 2 * G_PI * lens.fx);
    map->has_poles =
        fabs (G_PI * lens.fy - picture.height) < 1 && fabs (2 * lens.cy - picture.height) < 1;
  }
  for (int i = 0; i < 2; i++) {
    /* A level panorama spreads a pole over a whole row. */
    if (!map->has_poles || fabs (turn.m[1][1]) > 1 - 1e-9 ||
        !cf_view_project (&view, (CfRay){ 0, i ? 1 : -1, 0 }, &map->poles[i]))
      map->poles[i] = (CfWarpPoint){ NAN, NAN };
  }
  if (settings->projection == CF_PROJECTION_PANORAMA
          ? is_sphere && is_identity (turn) && !has_homography
          : settings->lens == CF_LENS_PINHOLE && !has_distortion (settings))
    note_if_affine (&view, multiply (from_view, invert (multiply (to_pixels, turn))));
  return view;
}

static Matrix
from_floats (CfRayMatrix a)
{
  return (Matrix){ { { a.x.x, a.x.y, a.x.z }, { a.y.x, a.y.y, a.y.z }, { a.z.x, a.z.y, a.z.z } } };
}

static Matrix
from_scale_and_shift (CfAffine map)
{
  return camera_matrix ((Camera){ map.x.per_x, map.y.per_y, map.x.origin, map.y.origin });
}

CfWarpMap
cf_warp_map_between_parts (
    const CfWarpMap *map, CfAffine to_picture, int width, int height, CfAffine to_output)
{
  CfWarpMap part = *map;

  part.to_view =
      to_floats (multiply (from_floats (map->to_view), from_scale_and_shift (to_output)));
  part.to_pixels = to_floats (
      multiply (invert (from_scale_and_shift (to_picture)), from_floats (map->to_pixels)));
  part.poles[0] = part.poles[1] = (CfWarpPoint){ NAN, NAN };
  part.width = width;
  part.height = height;
  part.period = (float) (map->period / to_picture.x.per_x);
  part.wraps = map->wraps && fabs (width * to_picture.x.per_x - map->width) < 0.5;
  part.has_poles = map->has_poles && fabs (height * to_picture.y.per_y - map->height) < 0.5;
  return part;
}
