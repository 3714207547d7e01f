/* Trees, each drawn as a cloud of small round tufts of foliage. */

#include "scene.h"

#define FARTHEST_TREE_Z 4300.0f
#define CONIFER_BRANCHES 70
#define BROADLEAF_BOUGHS 22

typedef struct {
  Vec3 place, normal;
  float exposure; /* 0 deep in the crown, 1 in the open */
} Tuft;

static Tree
grow_tree (Vec3 foot, gboolean in_forest, guint32 seed)
{
  Tree tree = { .foot = foot };
  float size = next_random (&seed), tint = next_random (&seed);
  float stand = noise (foot.x / 120, foot.z / 120);

  tree.conifer = in_forest && next_random (&seed) < 0.35f + foot.y / 250 + stand;
  if (tree.conifer) {
    tree.height = lerp (13, 25, size);
    tree.radius = tree.height * 0.19f + foot.z / 2000;
    tree.color = blend (vec3 (0.022f, 0.042f, 0.016f), vec3 (0.052f, 0.072f, 0.02f), tint);
  } else {
    tree.height = in_forest ? lerp (11, 19, size) : lerp (4.5f, 16, square (size));
    tree.radius = tree.height * 0.42f;
    tree.color = blend (vec3 (0.038f, 0.07f, 0.014f), vec3 (0.11f, 0.13f, 0.022f), tint);
    if (tint > 0.96f)
      tree.color = vec3 (0.17f, 0.125f, 0.024f);
  }
  tree.seed = seed;
  return tree;
}

GArray *
trees_place (Relief *relief, const GArray *buildings)
{
  GArray *trees = g_array_new (FALSE, FALSE, sizeof (Tree));
  float z = NEAREST_Z + 50;

  for (int row = 0; z < FARTHEST_TREE_Z; row++) {
    /* Distant trees hide one another, so fewer are enough. */
    float spacing = 5.5f + z / 480;

    for (int column = LEFTMOST_BEARING * z / spacing; column * spacing < RIGHTMOST_BEARING * z + 10;
         column++) {
      guint32 seed = hash (column, row);
      Vec3 foot =
          add (vec3 (column * spacing, 0, z), scale (next_random_offset (&seed), spacing / 2));
      float chance = next_random (&seed);

      foot.y = terrain_height (foot.x, foot.z);
      if (foot.y < 0.6f || terrain_road_distance (foot.x, foot.z) < 6)
        continue;

      gboolean in_forest = chance < 0.9f * terrain_forest (foot);
      float in_the_open =
          foot.y > 380 ? 0 : 0.012f + terrain_hedge (foot) + 0.3f * ramp (3, 1, foot.y);

      if ((!in_forest && chance >= in_the_open) || buildings_are_near (buildings, foot))
        continue;

      Tree tree = grow_tree (foot, in_forest, seed);

      g_array_append_val (trees, tree);
      relief_add_obstacle (relief, add (foot, vec3 (0, tree.height, 0)), tree.radius,
          tree.height * (tree.conifer ? 0.8f : 0.35f));
    }
    z += spacing;
  }
  return trees;
}

/* Branches spiral down a cone and droop. */
static Tuft
conifer_tuft (const Tree *tree, int index, guint32 *state)
{
  int branch = index * 27 % CONIFER_BRANCHES;
  guint32 branch_seed = hash (tree->seed, branch);
  float down = powf ((float) branch / CONIFER_BRANCHES, 0.75f);
  float angle = TURN * next_random (&branch_seed);
  float length = tree->radius * down * lerp (0.75f, 1.2f, next_random (&branch_seed));
  float along = sqrtf (next_random (state));
  Vec3 outward = vec3 (cosf (angle), -0.35f, sinf (angle));
  Vec3 scatter = next_random_offset (state);
  Vec3 place = add (tree->foot, vec3 (0, tree->height * (1 - 0.84f * down) + 0.6f * scatter.y, 0));

  place = add (place, scale (add (outward, scale (scatter, 0.2f)), length * along));
  return (Tuft){ place, add (vec3 (outward.x, 0.6f, outward.z), scale (scatter, 0.5f)),
    lerp (1, square (along) * 0.75f, down) };
}

/* Leaves cover round boughs, which are spread over the crown. */
static Tuft
broadleaf_tuft (const Tree *tree, int index, guint32 *state)
{
  guint32 bough_seed = hash (tree->seed, index % BROADLEAF_BOUGHS);
  Vec3 bough = scale (normalise (next_random_offset (&bough_seed)), 0.68f);
  Vec3 leaf = normalise (next_random_offset (state));
  Vec3 scatter = next_random_offset (state);
  Vec3 offset = add (add (bough, scale (leaf, 0.34f)), scale (scatter, 0.09f));
  Vec3 centre = add (tree->foot, vec3 (0, tree->height - tree->radius * 1.15f, 0));

  return (Tuft){ add (centre,
                     multiply (offset, vec3 (tree->radius, tree->radius * 1.15f, tree->radius))),
    add (add (bough, scale (leaf, 0.7f)), scale (scatter, 0.6f)),
    ramp (0.3f, 1, dot (offset, offset)) * 0.5f + ramp (-0.8f, 0.7f, offset.y) * 0.5f };
}

static Vec3
tuft_color (const Relief *relief, const Tree *tree, const Tuft *tuft)
{
  /* Looking from outside the crown finds the shadows of other things only. */
  float sunlight =
      relief_sunlight (relief, add (tuft->place, scale (TOWARDS_SUN, 1.3f * tree->radius)));

  return lit_color (tree->color, normalise (tuft->normal),
      sunlight * lerp (0.3f, 1.1f, tuft->exposure), lerp (0.25f, 1.4f, tuft->exposure));
}

static void
draw_tuft (const Relief *relief, const Tree *tree, const Tuft *tuft, float radius, Strip *strip)
{
  Vec3 centre = strip_project (strip, tuft->place);
  Bounds bounds = strip_bounds (strip, centre, radius, radius);
  Sample foliage = { .z = tuft->place.z, .surface = SURFACE_OBJECT };
  gboolean colored = FALSE;

  for (int column = bounds.left; column <= bounds.right; column++) {
    Sample *samples = strip_column (strip, column);

    for (int row = bounds.top; row <= bounds.bottom; row++) {
      if (samples[row].z <= foliage.z ||
          square (column - centre.x) + square (row - centre.y) > square (radius))
        continue;
      /* Most tufts are hidden, and need no colour. */
      if (!colored)
        foliage.color = tuft_color (relief, tree, tuft);
      colored = TRUE;
      samples[row] = foliage;
    }
  }
}

static gboolean
tree_is_hidden (const Tree *tree, const Strip *strip)
{
  Vec3 top = strip_project (strip, add (tree->foot, vec3 (0, tree->height + 1, 0)));
  Bounds bounds = strip_bounds (strip, top, 1.6f * tree->radius * top.z + 1, 1);

  if (top.y >= strip->rows)
    return TRUE;
  for (int column = bounds.left; column <= bounds.right; column++) {
    if (strip_column (strip, column)[bounds.top].z > tree->foot.z - 80)
      return FALSE;
  }
  return TRUE;
}

static void
draw_tree (const Relief *relief, const Tree *tree, Strip *strip)
{
  float magnification = strip->focal_length / tree->foot.z;
  /* A smaller picture gets fewer, coarser tufts, which cover the same crown. */
  float tuft_radius = MAX (0.17f * magnification, 0.8f);
  float crown_area = tree->radius * tree->height * square (magnification);
  int tufts = 2 + (tree->conifer ? 0.8f : 1.5f) * crown_area / square (tuft_radius);
  guint32 state = tree->seed;

  for (int i = 0; i < tufts; i++) {
    Tuft tuft = tree->conifer ? conifer_tuft (tree, i, &state) : broadleaf_tuft (tree, i, &state);

    draw_tuft (relief, tree, &tuft, tuft_radius, strip);
  }
}

void
trees_draw (const Scene *scene, Strip *strip)
{
  for (guint i = 0; i < scene->trees->len; i++) {
    const Tree *tree = &g_array_index (scene->trees, Tree, i);

    if (!tree_is_hidden (tree, strip))
      draw_tree (&scene->relief, tree, strip);
  }
}
