/* What the parts of the renderer share.
 *
 * Places are in metres: x to the right, y up from the lake, z away from the camera. The camera is
 * level, so each column of the picture is a vertical plane of the world. That lets strips of
 * columns be drawn independently, the ground and its reflection each in one pass up a column. */

#pragma once

#include "maths.h"

#define CAMERA_HEIGHT 125.0f
#define NEAREST_Z 120.0f
#define FARTHEST_Z 5300.0f

/* The range of x / z that is built. It reaches past the left edge, where shadows come from. */
#define LEFTMOST_BEARING -0.62f
#define RIGHTMOST_BEARING 0.48f

#define TOWARDS_SUN vec3 (-0.885f, 0.43f, -0.18f)

/* Heights on a grid of bearing and log z, so that cells look equally small at all distances. */
typedef struct {
  int columns, rows;
  float *row_z;
  float *ground;
  float *shadow; /* everything below this height is in shadow */
} Relief;

typedef struct {
  Vec3 foot, color;
  float height, radius;
  gboolean conifer;
  guint32 seed;
} Tree;

typedef struct {
  Vec3 foot, wall_color, roof_color;
  float angle, half_length, half_width, wall_height, roof_height;
  gboolean spire;
} Building;

typedef struct {
  Relief relief;
  GArray *buildings, *trees;
} Scene;

typedef enum {
  SURFACE_SKY,
  SURFACE_GROUND,
  SURFACE_WATER,
  SURFACE_OBJECT,
} Surface;

typedef struct {
  Vec3 color;
  float z;
  Surface surface;
} Sample;

/* Some columns of the oversampled picture, stored column by column. */
typedef struct {
  int columns, rows;
  float focal_length, centre_column, horizon_row;
  Sample *samples;
} Strip;

static inline Sample *
strip_column (const Strip *strip, int column)
{
  return strip->samples + (gsize) column * strip->rows;
}

/* The direction in which a sample looks, with a z of 1. */
static inline Vec3
strip_ray (const Strip *strip, int column, int row)
{
  return vec3 ((column - strip->centre_column) / strip->focal_length,
      (strip->horizon_row - row) / strip->focal_length, 1);
}

static inline Vec3
place_on_ray (Vec3 ray, float z)
{
  return vec3 (ray.x * z, CAMERA_HEIGHT + ray.y * z, z);
}

/* The column and row at which a place is seen, and the samples a metre spans there. */
static inline Vec3
strip_project (const Strip *strip, Vec3 place)
{
  float magnification = strip->focal_length / place.z;

  return vec3 (strip->centre_column + place.x * magnification,
      strip->horizon_row - (place.y - CAMERA_HEIGHT) * magnification, magnification);
}

/* Inclusive, and empty when the first exceeds the last. */
typedef struct {
  int left, right, top, bottom;
} Bounds;

/* The samples within the given distances of a projected point. */
static inline Bounds
strip_bounds (const Strip *strip, Vec3 centre, float half_width, float half_height)
{
  return (Bounds){ MAX (floor_to_int (centre.x - half_width) + 1, 0),
    MIN (floor_to_int (centre.x + half_width), strip->columns - 1),
    MAX (floor_to_int (centre.y - half_height) + 1, 0),
    MIN (floor_to_int (centre.y + half_height), strip->rows - 1) };
}

float terrain_height (float x, float z);
float terrain_forest (Vec3 place);
float terrain_hedge (Vec3 place);
float terrain_road_distance (float x, float z);
Vec3 terrain_color (const Relief *relief, Vec3 place);

void relief_init (Relief *relief, int columns);
void relief_clear (Relief *relief);
void relief_add_obstacle (Relief *relief, Vec3 top, float radius, float taper);
void relief_cast_shadows (Relief *relief);
float relief_sunlight (const Relief *relief, Vec3 place);
void relief_draw (const Relief *relief, Strip *strip);

Vec3 lit_color (Vec3 albedo, Vec3 normal, float sunlight, float skylight);
Vec3 sky_color (Vec3 ray);

GArray *buildings_place (Relief *relief);
gboolean buildings_are_near (const GArray *buildings, Vec3 place);
void buildings_draw (const Scene *scene, Strip *strip);

GArray *trees_place (Relief *relief, const GArray *buildings);
void trees_draw (const Scene *scene, Strip *strip);

void lake_draw (Strip *strip);
