/* Villages, churches and a castle. Each building is a box of walls under a roof. */

#include "scene.h"

/* Walls go on below the foot, so that they meet sloping ground. */
#define FOUNDATION_DEPTH 12.0f
#define EAVES 0.6f

typedef struct {
  float x, z, radius;
  int attempts;
} Village;

static const Village villages[] = {
  { 35, 640, 125, 170 },
  { 60, 470, 35, 5 },
  { -330, 1010, 70, 26 },
  { 190, 2560, 190, 90 },
};

static const Vec3 plasters[] = { { 0.55f, 0.48f, 0.36f }, { 0.58f, 0.42f, 0.19f },
  { 0.60f, 0.55f, 0.45f }, { 0.52f, 0.32f, 0.21f }, { 0.17f, 0.09f, 0.04f } };
static const Vec3 stone = { 0.44f, 0.37f, 0.26f };
static const Vec3 tiles[] = { { 0.22f, 0.08f, 0.038f }, { 0.15f, 0.06f, 0.034f },
  { 0.25f, 0.11f, 0.05f }, { 0.075f, 0.06f, 0.055f } };

static const struct {
  float x, z, half_length, half_width, wall_height, roof_height;
  gboolean spire;
} landmarks[] = {
  /* The near church */
  { 58, 650, 3.6f, 3.6f, 27, 19, TRUE },
  { 73, 659, 14, 6.5f, 12, 8, FALSE },
  /* The castle */
  { 296, 1455, 7, 7, 46, 15, TRUE },
  { 316, 1470, 22, 9, 26, 10, FALSE },
  { 342, 1476, 5, 5, 34, 12, TRUE },
  { 272, 1440, 4.5f, 4.5f, 27, 10, TRUE },
  { 284, 1449, 14, 5, 17, 5, FALSE },
  /* The far church */
  { 120, 2540, 5, 5, 38, 24, TRUE },
};

typedef struct {
  Vec3 normal;
  float offset;
} Plane;

typedef struct {
  float z;
  Vec3 normal;
} Hit;

gboolean
buildings_are_near (const GArray *buildings, Vec3 place)
{
  for (guint i = 0; i < buildings->len; i++) {
    const Building *building = &g_array_index (buildings, Building, i);

    if (square (place.x - building->foot.x) + square (place.z - building->foot.z) <
        square (building->half_length + 7))
      return TRUE;
  }
  return FALSE;
}

static Vec3
turn (Vec3 v, float angle)
{
  return vec3 (
      v.x * cosf (angle) - v.z * sinf (angle), v.y, v.x * sinf (angle) + v.z * cosf (angle));
}

static void
add_building (GArray *buildings, Relief *relief, const Building *building)
{
  float reach = building->half_length - building->half_width;

  g_array_append_vals (buildings, building, 1);
  for (int i = -2; i <= 2; i++) {
    Vec3 ridge = vec3 (reach * i / 2, building->wall_height + building->roof_height, 0);

    relief_add_obstacle (relief, add (building->foot, turn (ridge, building->angle)),
        1.1f * building->half_width, building->roof_height);
  }
}

static void
add_village (GArray *buildings, Relief *relief, const Village *village)
{
  for (int i = 0; i < village->attempts; i++) {
    guint32 seed = hash (i, village->attempts);
    Vec3 offset = next_random_offset (&seed), size = next_random_offset (&seed);
    Building house = {
      .foot = add (vec3 (village->x, 0, village->z), scale (offset, village->radius)),
      .wall_color = plasters[hash (seed, 3) % G_N_ELEMENTS (plasters)],
      .roof_color = tiles[hash (seed, 4) % G_N_ELEMENTS (tiles)],
      .angle = 0.6f + 0.3f * offset.y + (i % 3 == 0 ? TURN / 4 : 0),
      .half_length = 6.5f + 2 * size.x,
      .half_width = 4.2f + 0.6f * size.z,
      .wall_height = size.y > 0.5f ? 8.6f : 5.8f,
      .roof_height = 3.7f + 0.7f * size.z,
    };

    house.foot.y = terrain_height (house.foot.x, house.foot.z);
    if (square (offset.x) + square (offset.z) < 1 && house.foot.y > 1 &&
        terrain_road_distance (house.foot.x, house.foot.z) > 9 &&
        !buildings_are_near (buildings, house.foot))
      add_building (buildings, relief, &house);
  }
}

GArray *
buildings_place (Relief *relief)
{
  GArray *buildings = g_array_new (FALSE, FALSE, sizeof (Building));

  for (gsize i = 0; i < G_N_ELEMENTS (landmarks); i++) {
    float x = landmarks[i].x, z = landmarks[i].z;
    Building landmark = { vec3 (x, terrain_height (x, z), z), stone, tiles[1], 0.85f,
      landmarks[i].half_length, landmarks[i].half_width, landmarks[i].wall_height,
      landmarks[i].roof_height, landmarks[i].spire };

    add_building (buildings, relief, &landmark);
  }
  for (gsize i = 0; i < G_N_ELEMENTS (villages); i++)
    add_village (buildings, relief, &villages[i]);
  return buildings;
}

/* Where a ray enters the convex solid behind all the planes. A miss is infinitely far. */
static Hit
enter_solid (const Plane *planes, int n_planes, Vec3 origin, Vec3 ray)
{
  Hit hit = { 0 };
  float leaves = G_MAXFLOAT;

  for (int i = 0; i < n_planes; i++) {
    float approach = dot (planes[i].normal, ray);
    float z = (planes[i].offset - dot (planes[i].normal, origin)) / approach;

    if (approach >= 0)
      leaves = MIN (leaves, z);
    else if (z > hit.z)
      hit = (Hit){ z, planes[i].normal };
  }
  return hit.z < leaves ? hit : (Hit){ .z = G_MAXFLOAT };
}

/* The origin and ray are in the building's own frame, in which the ridge runs along x. */
static Hit
enter_building (const Building *building, Vec3 origin, Vec3 ray)
{
  float length = building->half_length, width = building->half_width;
  float top = building->wall_height + building->roof_height;
  float pitch = building->roof_height / (width + EAVES);
  Vec3 end = building->spire ? vec3 (pitch, 1, 0) : vec3 (1, 0, 0);
  float end_offset = building->spire ? top : length;
  const Plane walls[] = { { { 1, 0, 0 }, length }, { { -1, 0, 0 }, length }, { { 0, 0, 1 }, width },
    { { 0, 0, -1 }, width }, { { 0, 1, 0 }, building->wall_height },
    { { 0, -1, 0 }, FOUNDATION_DEPTH } };
  const Plane roof[] = { { { 0, 1, pitch }, top }, { { 0, 1, -pitch }, top }, { end, end_offset },
    { { -end.x, end.y, 0 }, end_offset }, { { 0, -1, 0 }, -building->wall_height } };
  Hit on_walls = enter_solid (walls, G_N_ELEMENTS (walls), origin, ray);
  Hit on_roof = enter_solid (roof, G_N_ELEMENTS (roof), origin, ray);

  return on_walls.z < on_roof.z ? on_walls : on_roof;
}

static Vec3
building_albedo (const Building *building, Vec3 local, Vec3 normal)
{
  float along = normal.x != 0 ? local.z : local.x;
  float half_extent = normal.x != 0 ? building->half_width : building->half_length;
  float weathering = 1 + 0.3f * fractal_noise (along / 1.5f + building->foot.x, local.y / 2, 3);
  float storey = local.y / (building->wall_height > 10 ? 6.5f : 2.8f), bay = along / 2.7f + 0.5f;
  float below_eaves = building->wall_height - local.y;

  if (normal.y > 0)
    return scale (building->roof_color, weathering);
  if (below_eaves > 0 && local.y > 0 && fabsf (along) < half_extent - 0.9f &&
      fabsf (storey - floorf (storey) - 0.55f) < 0.2f && fabsf (bay - floorf (bay) - 0.5f) < 0.19f)
    return vec3 (0.015f, 0.017f, 0.02f);
  if (normal.z != 0)
    weathering *= lerp (0.25f, 1, ramp (0.3f, 0.9f, below_eaves));
  return scale (building->wall_color, weathering);
}

static void
draw_building (const Relief *relief, const Building *building, Strip *strip)
{
  float half_height = (building->wall_height + building->roof_height) / 2;
  float reach = building->half_length + building->half_width;
  Vec3 centre = strip_project (strip, add (building->foot, vec3 (0, half_height, 0)));
  Bounds bounds =
      strip_bounds (strip, centre, reach * centre.z, (half_height + FOUNDATION_DEPTH) * centre.z);
  Vec3 camera =
      turn (add (vec3 (0, CAMERA_HEIGHT, 0), scale (building->foot, -1)), -building->angle);

  for (int column = bounds.left; column <= bounds.right; column++) {
    for (int row = bounds.top; row <= bounds.bottom; row++) {
      Sample *sample = &strip_column (strip, column)[row];
      Vec3 ray = strip_ray (strip, column, row), local_ray = turn (ray, -building->angle);
      Hit hit = enter_building (building, camera, local_ray);

      if (hit.z >= sample->z)
        continue;

      Vec3 albedo = building_albedo (building, add (camera, scale (local_ray, hit.z)), hit.normal);
      Vec3 outside = add (place_on_ray (ray, hit.z), scale (TOWARDS_SUN, building->half_width));
      Vec3 normal = turn (normalise (hit.normal), building->angle);

      *sample = (Sample){ lit_color (albedo, normal, relief_sunlight (relief, outside), 1), hit.z,
        SURFACE_OBJECT };
    }
  }
}

void
buildings_draw (const Scene *scene, Strip *strip)
{
  for (guint i = 0; i < scene->buildings->len; i++)
    draw_building (&scene->relief, &g_array_index (scene->buildings, Building, i), strip);
}
