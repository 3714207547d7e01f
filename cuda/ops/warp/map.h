/* From a position in the output to one in the picture, by way of the ray that both see. The first
 * pixel reaches from 0 to 1. Rays have x to the right, y down and z ahead, as in OpenCV. */
#pragma once

#include "image/angles.h"
#include "image/transfer.h"

#define CF_RADIANS_PER_TURN ((float) (2 * G_PI))

typedef enum {
  CF_LENS_PINHOLE,
  CF_LENS_FISHEYE,
  CF_LENS_EQUIRECTANGULAR,
} CfLens;

typedef enum {
  CF_PROJECTION_RECTILINEAR,
  CF_PROJECTION_PANORAMA,
} CfProjection;

typedef struct {
  float x, y;
} CfWarpPoint;

typedef struct {
  float x, y, z;
} CfRay;

typedef struct {
  CfRay x, y, z; /* its rows */
} CfRayMatrix;

/* The terms of both of OpenCV's models. */
typedef struct {
  float radial[4], rational[3], tangential[2], prism[4];
} CfDistortion;

typedef struct {
  CfProjection projection;
  CfRayMatrix to_view;    /* gives tangents, or a panorama's angles in radians */
  CfWarpPoint view_limit; /* of those angles */
  CfRayMatrix turn;

  CfLens lens;
  float radius_limit; /* of a ray, before distortion */
  CfDistortion distortion;
  CfRayMatrix to_pixels;

  int width, height; /* of the picture */
  float period;      /* an equirectangular picture's pixels in a full turn, or 0 */
  bool wraps, has_poles;
  CfWarpPoint poles[2]; /* where they are in the output, or not a number */
} CfWarpMap;

CF_INLINE float
cf_length (float x, float y)
{
  return cf_square_root (x * x + y * y);
}

CF_INLINE CfRay
cf_ray_transform (const CfRayMatrix *m, float x, float y, float z)
{
  CfRay ray = { m->x.x * x + m->x.y * y + m->x.z * z, m->y.x * x + m->y.y * y + m->y.z * z,
    m->z.x * x + m->z.y * y + m->z.z * z };

  return ray;
}

/* Angles in radians. */
CF_INLINE CfRay
cf_ray_from_sphere (float longitude, float latitude)
{
  float around = longitude * (1 / CF_RADIANS_PER_TURN), down = latitude * (1 / CF_RADIANS_PER_TURN);
  CfRay ray = { cf_cosine (down) * cf_sine (around), cf_sine (down),
    cf_cosine (down) * cf_cosine (around) };

  return ray;
}

CF_INLINE CfWarpPoint
cf_ray_to_sphere (CfRay ray)
{
  CfWarpPoint angles = { cf_turns (ray.x, ray.z) * CF_RADIANS_PER_TURN,
    cf_turns (ray.y, cf_length (ray.x, ray.z)) * CF_RADIANS_PER_TURN };

  return angles;
}

CF_INLINE CfWarpPoint
cf_distort (const CfDistortion *terms, CfWarpPoint point)
{
  const float *k = terms->radial, *d = terms->rational, *p = terms->tangential, *s = terms->prism;
  float x = point.x, y = point.y, r2 = x * x + y * y;
  float factor = cf_divide (1 + r2 * (k[0] + r2 * (k[1] + r2 * (k[2] + r2 * k[3]))),
                     1 + r2 * (d[0] + r2 * (d[1] + r2 * d[2]))) +
      2 * (p[0] * y + p[1] * x);
  CfWarpPoint distorted = { x * factor + r2 * (p[1] + s[0] + r2 * s[1]),
    y * factor + r2 * (p[0] + s[2] + r2 * s[3]) };

  return distorted;
}

/* Not a number where the lens does not see. @projection and @lens are the map's: as constants, they
 * leave no branch. */
CF_INLINE CfWarpPoint
cf_warp_trace (const CfWarpMap *map, CfProjection projection, CfLens lens, float x, float y)
{
  CfRay ray = cf_ray_transform (&map->to_view, x, y, 1);
  CfWarpPoint point;
  int is_seen = ray.z > 0;

  if (projection == CF_PROJECTION_PANORAMA) {
    float longitude = cf_divide (ray.x, ray.z), latitude = cf_divide (ray.y, ray.z);

    is_seen &= (fabsf (longitude) < map->view_limit.x) & (fabsf (latitude) < map->view_limit.y);
    ray = cf_ray_from_sphere (longitude, latitude);
  }
  ray = cf_ray_transform (&map->turn, ray.x, ray.y, ray.z);
  if (lens == CF_LENS_EQUIRECTANGULAR) {
    point = cf_ray_to_sphere (ray);
  } else {
    float aside = cf_length (ray.x, ray.y), scale;

    if (lens == CF_LENS_PINHOLE) {
      scale = cf_divide (1, ray.z);
      is_seen &= aside < map->radius_limit * ray.z;
    } else {
      float angle = cf_turns (aside, ray.z) * CF_RADIANS_PER_TURN;

      scale = cf_divide (angle, cf_max (aside, 1e-20f));
      is_seen &= angle < map->radius_limit;
    }
    point.x = ray.x * scale;
    point.y = ray.y * scale;
    point = cf_distort (&map->distortion, point);
  }
  ray = cf_ray_transform (&map->to_pixels, point.x, point.y, 1);
  is_seen &= (ray.z > 0) & (fabsf (ray.x) + fabsf (ray.y) < 1e12f * ray.z);

  float scale = cf_divide (1, ray.z);

  point.x = is_seen ? ray.x * scale : NAN;
  point.y = is_seen ? ray.y * scale : NAN;
  return point;
}

/* A distance across the picture, the short way round. */
CF_INLINE float
cf_warp_shortest (const CfWarpMap *map, float distance)
{
  return map->period > 0 ? distance - map->period * rintf (cf_divide (distance, map->period))
                         : distance;
}

/* The same longitude as @x, as near to the picture as can be. */
CF_INLINE float
cf_warp_wrap (const CfWarpMap *map, float x)
{
  float middle = 0.5f * (float) map->width;

  return fabsf (x - middle) > middle ? middle + cf_warp_shortest (map, x - middle) : x;
}
