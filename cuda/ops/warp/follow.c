/* The way from the picture to the output, which no pixel takes but regions do. */
#include "ops/warp/view.h"

/* Points along each side of a region, and of the output. */
#define POINTS 17

typedef struct {
  float left, top, right, bottom;
} Box;

bool
cf_view_trace_back (const CfView *view, CfWarpPoint *point)
{
  *point = cf_warp_trace (&view->map, view->map.projection, view->map.lens, point->x, point->y);
  point->x = cf_warp_wrap (&view->map, point->x);
  return !isnan (point->x);
}

/* By Newton's method. */
static bool
undistort (const CfWarpMap *map, CfWarpPoint *point)
{
  const float step = 1e-3f;
  CfWarpPoint target = *point, guess = { 0, 0 };

  for (int i = 0; i < 20; i++) {
    CfWarpPoint at = cf_distort (&map->distortion, guess);
    CfWarpPoint right = cf_distort (&map->distortion, (CfWarpPoint){ guess.x + step, guess.y });
    CfWarpPoint below = cf_distort (&map->distortion, (CfWarpPoint){ guess.x, guess.y + step });
    float x = target.x - at.x, y = target.y - at.y;
    float a = right.x - at.x, b = below.x - at.x, c = right.y - at.y, d = below.y - at.y;

    if (fabsf (x) + fabsf (y) < 1e-6f * (fabsf (target.x) + fabsf (target.y)) + 1e-9f) {
      *point = guess;
      return hypotf (guess.x, guess.y) < map->radius_limit;
    }
    guess.x += step * (d * x - b * y) / (a * d - b * c);
    guess.y += step * (a * y - c * x) / (a * d - b * c);
  }
  return false;
}

/* To the plane of the view: tangents, or a panorama's angles. */
static bool
ray_to_view_plane (const CfWarpMap *map, CfRay ray, CfWarpPoint *point)
{
  const CfRayMatrix *turn = &map->turn;
  const CfRayMatrix back = { { turn->x.x, turn->y.x, turn->z.x },
    { turn->x.y, turn->y.y, turn->z.y }, { turn->x.z, turn->y.z, turn->z.z } };

  ray = cf_ray_transform (&back, ray.x, ray.y, ray.z);
  if (map->projection == CF_PROJECTION_PANORAMA) {
    *point = cf_ray_to_sphere (ray);
    return true;
  }
  *point = (CfWarpPoint){ ray.x / ray.z, ray.y / ray.z };
  return ray.z > 0;
}

static bool
plane_to_output (const CfView *view, CfWarpPoint *point)
{
  CfRay ray = cf_ray_transform (&view->from_view, point->x, point->y, 1);

  *point = (CfWarpPoint){ ray.x / ray.z, ray.y / ray.z };
  return ray.z > 0;
}

bool
cf_view_project (const CfView *view, CfRay ray, CfWarpPoint *point)
{
  return ray_to_view_plane (&view->map, ray, point) && plane_to_output (view, point);
}

static bool
to_view_plane (const CfView *view, CfWarpPoint *point)
{
  const CfWarpMap *map = &view->map;
  CfRay ray = cf_ray_transform (&view->from_pixels, point->x, point->y, 1);
  CfWarpPoint ideal = { ray.x / ray.z, ray.y / ray.z };

  if (map->lens == CF_LENS_EQUIRECTANGULAR) {
    ray = cf_ray_from_sphere (ideal.x, ideal.y);
  } else if (undistort (map, &ideal)) {
    float angle = hypotf (ideal.x, ideal.y);

    ray = (CfRay){ ideal.x, ideal.y,
      map->lens == CF_LENS_FISHEYE && angle > 0 ? angle / tanf (angle) : 1 };
  } else {
    return false;
  }
  return ray_to_view_plane (map, ray, point);
}

static bool
holds (const Box *box, CfWarpPoint point)
{
  return point.x >= box->left && point.x <= box->right && point.y >= box->top &&
      point.y <= box->bottom;
}

static void
enclose (Box *box, CfWarpPoint point)
{
  *box = (Box){ MIN (box->left, point.x), MIN (box->top, point.y), MAX (box->right, point.x),
    MAX (box->bottom, point.y) };
}

static CfWarpPoint
grid_point (const Box *box, int index)
{
  int column = index % POINTS, row = index / POINTS;

  return (CfWarpPoint){ cf_mix (box->left, box->right, (float) column / (POINTS - 1)),
    cf_mix (box->top, box->bottom, (float) row / (POINTS - 1)) };
}

/* Encloses where the points of @region land. Returns whether any is in @frame. Of a region that a
 * panorama's ends part, it keeps the side with the centre. */
static bool
enclose_region (const CfView *view, const Box *region, const Box *frame, Box *box)
{
  CfWarpPoint centre = grid_point (region, POINTS * POINTS / 2);
  bool unwraps = view->map.projection == CF_PROJECTION_PANORAMA && to_view_plane (view, &centre);
  bool is_in_view = false;

  for (int i = 0; i < POINTS * POINTS; i++) {
    CfWarpPoint point = grid_point (region, i);

    if (!to_view_plane (view, &point))
      continue;
    if (unwraps)
      point.x = centre.x + remainderf (point.x - centre.x, CF_RADIANS_PER_TURN);
    if (plane_to_output (view, &point)) {
      enclose (box, point);
      is_in_view = is_in_view || holds (frame, point);
    }
  }
  return is_in_view;
}

/* For a region that is larger than the view, whose own points may all miss it. */
static bool
enclose_view (const CfView *view, const Box *region, const Box *frame, Box *box)
{
  bool is_in_view = false;

  for (int i = 0; i < POINTS * POINTS; i++) {
    CfWarpPoint point = grid_point (frame, i), source = point;

    if (cf_view_trace_back (view, &source) && holds (region, source)) {
      enclose (box, point);
      is_in_view = true;
    }
  }
  return is_in_view;
}

CfRect
cf_view_follow (const CfView *view, CfRect region)
{
  const float slack = 0.02f; /* keeps an edge on a whole number from growing by a pixel */
  const Box frame = { 0, 0, (float) view->width, (float) view->height };
  const Box shown = { (float) MAX (region.x, 0), (float) MAX (region.y, 0),
    (float) MIN (region.x + region.width, view->map.width),
    (float) MIN (region.y + region.height, view->map.height) };
  Box box = { INFINITY, INFINITY, -INFINITY, -INFINITY };

  if (shown.left >= shown.right || shown.top >= shown.bottom)
    return (CfRect){ 0 };
  if (!enclose_region (view, &shown, &frame, &box) && !enclose_view (view, &shown, &frame, &box))
    return (CfRect){ 0 };

  int x = (int) floorf (MAX (box.left, 0) + slack), y = (int) floorf (MAX (box.top, 0) + slack);

  return (CfRect){ x, y, (int) ceilf (MIN (box.right, frame.right) - slack) - x,
    (int) ceilf (MIN (box.bottom, frame.bottom) - slack) - y };
}
