/* A grid of the land's heights, which gives its outline and all shadows. */

#include "scene.h"

#define BEARING_RANGE (RIGHTMOST_BEARING - LEFTMOST_BEARING)

static float
column_bearing (const Relief *relief, int column)
{
  return LEFTMOST_BEARING + BEARING_RANGE * column / (relief->columns - 1);
}

static float
column_at (const Relief *relief, float bearing)
{
  float column = (bearing - LEFTMOST_BEARING) / BEARING_RANGE * (relief->columns - 1);

  return CLAMP (column, 0, relief->columns - 1.01f);
}

static float
rows_across (const Relief *relief, float z_ratio)
{
  return logf (z_ratio) / logf (FARTHEST_Z / NEAREST_Z) * (relief->rows - 1);
}

static float
row_at (const Relief *relief, float z)
{
  float row = rows_across (relief, z / NEAREST_Z);

  return CLAMP (row, 0, relief->rows - 1.01f);
}

static float
interpolate (const Relief *relief, const float *heights, float column, float row)
{
  const float *left = heights + (int) column * relief->rows + (int) row;
  const float *right = left + relief->rows;
  float down = row - (int) row;

  return lerp (
      lerp (left[0], left[1], down), lerp (right[0], right[1], down), column - (int) column);
}

static void
fill_column (gpointer column_plus_one, gpointer user_data)
{
  Relief *relief = user_data;
  int column = GPOINTER_TO_INT (column_plus_one) - 1;
  float bearing = column_bearing (relief, column);
  float *ground = relief->ground + column * relief->rows;

  for (int row = 0; row < relief->rows; row++)
    ground[row] = terrain_height (bearing * relief->row_z[row], relief->row_z[row]);
}

void
relief_init (Relief *relief, int columns)
{
  GThreadPool *pool = g_thread_pool_new (fill_column, relief, g_get_num_processors (), FALSE, NULL);

  relief->columns = columns;
  relief->rows = columns * 3 / 2;
  relief->row_z = g_new (float, relief->rows);
  relief->ground = g_new (float, columns * relief->rows);

  for (int row = 0; row < relief->rows; row++)
    relief->row_z[row] = NEAREST_Z * powf (FARTHEST_Z / NEAREST_Z, row / (relief->rows - 1.0f));
  for (int column = 0; column < columns; column++)
    g_thread_pool_push (pool, GINT_TO_POINTER (column + 1), NULL);
  g_thread_pool_free (pool, FALSE, TRUE);

  relief->shadow = g_memdup2 (relief->ground, sizeof (float) * columns * relief->rows);
}

void
relief_clear (Relief *relief)
{
  g_free (relief->row_z);
  g_free (relief->ground);
  g_free (relief->shadow);
}

/* Adds something round that casts a shadow. Its rim is @taper lower than its top. */
void
relief_add_obstacle (Relief *relief, Vec3 top, float radius, float taper)
{
  int last_row = row_at (relief, top.z + radius) + 1;

  for (int row = row_at (relief, top.z - radius); row <= last_row; row++) {
    float z = relief->row_z[row];
    int last_column = column_at (relief, (top.x + radius) / z) + 1;

    for (int column = column_at (relief, (top.x - radius) / z); column <= last_column; column++) {
      float *shadow = &relief->shadow[column * relief->rows + row];
      float distance =
          sqrtf (square (column_bearing (relief, column) * z - top.x) + square (z - top.z)) /
          radius;

      if (distance < 1)
        *shadow = MAX (*shadow, top.y - taper * distance);
    }
  }
}

/* The sun is to the left, so each column inherits the shadows of the one before, a little lower. */
void
relief_cast_shadows (Relief *relief)
{
  const Vec3 sun = TOWARDS_SUN;

  for (int column = 1; column < relief->columns; column++) {
    float previous = column_bearing (relief, column - 1);
    float path_per_z = (column_bearing (relief, column) - previous) / (previous * sun.z - sun.x);
    float row_shift = rows_across (relief, 1 + path_per_z * sun.z);
    float *shadow = relief->shadow + column * relief->rows;

    for (int row = 0; row < relief->rows; row++) {
      float inherited = interpolate (relief, relief->shadow, column - 1, MAX (row + row_shift, 0)) -
          path_per_z * relief->row_z[row] * sun.y;

      shadow[row] = MAX (shadow[row], inherited);
    }
  }
}

/* From 0 in shadow to 1 in full sun. */
float
relief_sunlight (const Relief *relief, Vec3 place)
{
  float shadow = interpolate (
      relief, relief->shadow, column_at (relief, place.x / place.z), row_at (relief, place.z));
  /* The grid is coarser than the land, which must not shadow itself. */
  float tolerance = 0.3f + place.z / relief->columns;
  float under_cloud = ramp (0.15f, 0.5f, noise (place.x / 620 + 1.4f, place.z / 430 + 3.1f));

  return ramp (-2 * tolerance, -0.5f * tolerance, place.y - shadow) * (1 - 0.7f * under_cloud);
}

/* Walks away from the camera. Ground is seen wherever it rises above all that was nearer. */
static void
draw_column (const Relief *relief, Strip *strip, int column)
{
  Sample *samples = strip_column (strip, column);
  float grid_column = column_at (relief, strip_ray (strip, column, 0).x);
  const float *left = relief->ground + (int) grid_column * relief->rows;
  const float *right = left + relief->rows;
  float previous_row = strip->rows, previous_z = NEAREST_Z, previous_height = 1;
  int row = strip->rows - 1;

  for (int step = 0; step < relief->rows; step++) {
    float z = relief->row_z[step];
    float height = lerp (left[step], right[step], grid_column - (int) grid_column);
    float ground_row = strip_project (strip, vec3 (0, MAX (height, 0), z)).y;

    for (; row >= 0 && row > ground_row; row--) {
      float along = (previous_row - row) / (previous_row - ground_row);

      samples[row].z = lerp (previous_z, z, along);
      samples[row].surface =
          lerp (previous_height, height, along) < 0 ? SURFACE_WATER : SURFACE_GROUND;
    }
    previous_row = ground_row;
    previous_z = z;
    previous_height = height;
  }

  for (; row >= 0; row--)
    samples[row] = (Sample){ .z = G_MAXFLOAT, .surface = SURFACE_SKY };
}

/* Sets each sample's depth and surface. Colours come later, for what stays uncovered. */
void
relief_draw (const Relief *relief, Strip *strip)
{
  for (int column = 0; column < strip->columns; column++)
    draw_column (relief, strip, column);
}
