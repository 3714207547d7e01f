/* Border detection: looks at a few thousand pixels to find what is no scenery. */
#pragma once

#include "ops/dehaze/adaptive/adaptive.h"
#include "ops/dehaze/adaptive/block.h"

#include <stdlib.h>

/* A bar's edge is sought among lines along its side, in rounds that close in on it. */
#define CF_LINE_SAMPLES 24
#define CF_SEARCH_LINES 8
/* A surround's is sought on rays from the rim to the centre. Ray i + 8 lies opposite ray i. */
#define CF_RAYS 16
#define CF_RAY_SAMPLES 64

/* Sides are in the order top, left, bottom, right. */
typedef struct {
  int from, to; /* the picture begins deeper than the one, and no deeper than the other */
  bool is_flat;
  CfRgb color, line[CF_LINE_SAMPLES];
  uint8_t counts[CF_LINE_SAMPLES];
  bool flags[CF_SEARCH_LINES][CF_LINE_SAMPLES];
} CfSide;

typedef struct {
  CfBorders found;
  CfSide sides[4];
  CfRgb rim[CF_RAYS];
  float from_surround[CF_RAYS][CF_RAY_SAMPLES];
  int ray_ends[CF_RAYS];
} CfBordersShared;

CF_INLINE float
cf_rgb_distance (CfRgb a, CfRgb b)
{
  return cf_most_of (fabsf (a.r - b.r), fabsf (a.g - b.g), fabsf (a.b - b.b));
}

CF_INLINE CfRgb
cf_samples_to_rgb (const CfAdaptive *adaptive, float white, float first, float second, float third)
{
  CfRgb samples = { first, second, third };

  return cf_rgb_scale (cf_matrix_apply (&adaptive->to_rgb, samples), cf_reciprocal (white));
}

CF_INLINE bool
cf_is_surround (const CfBorders *borders, int x, int y, CfRgb color)
{
  const CfRect *picture = &borders->picture;
  float u = ((float) (x - picture->x) - 0.5f * (float) picture->width) * borders->per_radius[0];
  float v = ((float) (y - picture->y) - 0.5f * (float) picture->height) * borders->per_radius[1];

  return (u * u + v * v > 1) & (cf_rgb_distance (color, borders->surround) < CF_SAME_COLOR);
}

/* As cf_frame_get(), but without a branch, so that a GPU waits for many samples at once. */
CF_BLOCK float
cf_borders_sample (const CfFrame *frame, int component, int x, int y)
{
  const CfFormat *format = &frame->format;
  const uint8_t *address = cf_frame_address (frame, component, x, y);
  int bits =
      address[format->big_endian] | address[format->sample_bytes - 1 - format->big_endian] << 8;

  return (float) (bits >> format->shift & cf_format_max_value (format));
}

/* All transparent pixels have one colour, which no other has. */
CF_BLOCK CfRgb
cf_borders_pixel (const CfAdaptive *adaptive, float white, int x, int y)
{
  const CfFrame *src = &adaptive->job.src;
  const CfRgb transparent = { -1, -1, -1 };
  int u = x >> src->format.x_shift, v = y >> src->format.y_shift;
  int last = src->format.n_components - 1;
  float alpha = cf_borders_sample (src, src->format.has_alpha ? 3 : 0, x, y);
  CfRgb color = cf_samples_to_rgb (adaptive, white, cf_borders_sample (src, 0, x, y),
      cf_borders_sample (src, MIN (1, last), u, v), cf_borders_sample (src, MIN (2, last), u, v));

  return (src->format.has_alpha & (alpha == 0)) ? transparent : color;
}

/* The middle of the @index-th of @count equal parts. */
CF_INLINE int
cf_middle_of_part (int length, int index, int count)
{
  return (2 * index + 1) * length / (2 * count);
}

/* Whether 16-bit gray holds 10 bits, 12 or all. */
CF_BLOCK float
cf_borders_find_white (const CfAdaptive *adaptive)
{
  const CfRect *visible = &adaptive->job.visible;
  float above[2] = { 0, 0 };

  CF_BLOCK_FOR (i, 1024) {
    int sample = cf_frame_get (&adaptive->job.src, 0,
        visible->x + cf_middle_of_part (visible->width, i * 33 % 1024, 1024),
        visible->y + cf_middle_of_part (visible->height, i, 1024));

    above[0] += (float) (sample >> 10);
    above[1] += (float) (sample >> 12);
  }
  cf_block_sum (above, 2);
  return (above[1] > 0 ? 65535.0f : above[0] > 0 ? 4095.0f : 1023.0f) / 65535;
}

CF_INLINE int
cf_side_length (const CfRect *rect, int side)
{
  return side % 2 ? rect->width : rect->height;
}

CF_BLOCK CfRgb
cf_side_pixel (const CfAdaptive *adaptive, float white, int side, int depth, int index)
{
  const CfRect *visible = &adaptive->job.visible;
  int length = cf_side_length (visible, side), in = CLAMP (depth, 0, length - 1);
  int across = side < 2 ? in : length - 1 - in;
  int along = cf_middle_of_part (cf_side_length (visible, side + 1), index, CF_LINE_SAMPLES);

  return cf_borders_pixel (adaptive, white, visible->x + (side % 2 ? across : along),
      visible->y + (side % 2 ? along : across));
}

/* Compression smears colour far across an edge, so luma counts for more. */
CF_INLINE float
cf_bar_distance (CfRgb a, CfRgb b)
{
  return cf_max (fabsf (cf_luma (a.r - b.r, a.g - b.g, a.b - b.b)), 0.3f * cf_rgb_distance (a, b));
}

/* Of the samples of a line that have some colour. */
typedef struct {
  int count;
  CfRgb mean;
  float spread; /* their mean distance from that colour */
} CfMatches;

CF_BLOCK CfMatches
cf_line_matches (const CfRgb *line, CfRgb color)
{
  CfMatches matches = { 0, { 0, 0, 0 }, 0 };

  CF_UNROLL (8)
  for (int i = 0; i < CF_LINE_SAMPLES; i++) {
    float distance = cf_bar_distance (line[i], color), same = distance < CF_EDGE_STEP ? 1 : 0;

    matches.count += distance < CF_EDGE_STEP;
    matches.mean.r += same * line[i].r;
    matches.mean.g += same * line[i].g;
    matches.mean.b += same * line[i].b;
    matches.spread += same * distance;
  }

  float share = cf_reciprocal ((float) MAX (matches.count, 1));

  matches.mean = cf_rgb_scale (matches.mean, share);
  matches.spread *= share;
  return matches;
}

CF_INLINE int
cf_line_count (const bool *flags)
{
  int count = 0;

  for (int i = 0; i < CF_LINE_SAMPLES; i++)
    count += flags[i];
  return count;
}

/* Finds the sides whose outermost line is mostly of one colour. */
CF_BLOCK void
cf_borders_find_flat_sides (const CfAdaptive *adaptive, float white, CfSide *sides)
{
  CF_BLOCK_FOR (i, 4 * CF_LINE_SAMPLES)
    sides[i % 4].line[i / 4] = cf_side_pixel (adaptive, white, i % 4, 0, i / 4);
  cf_block_sync ();
  CF_BLOCK_FOR (i, 4 * CF_LINE_SAMPLES) {
    CfSide *side = &sides[i % 4];

    side->counts[i / 4] = (uint8_t) cf_line_matches (side->line, side->line[i / 4]).count;
  }
  cf_block_sync ();
  CF_BLOCK_FOR (s, 4) {
    CfSide *side = &sides[s];
    int best = 0;

    for (int i = 1; i < CF_LINE_SAMPLES; i++)
      best = side->counts[i] > side->counts[best] ? i : best;
    side->from = 0;
    side->to = cf_side_length (&adaptive->job.visible, s) * 2 / 5;
    side->color = cf_line_matches (side->line, side->line[best]).mean;
    side->is_flat = side->counts[best] >= CF_MOST_OF_A_LINE && side->to > 2;
  }
  cf_block_sync ();
}

CF_INLINE bool
cf_side_is_open (const CfSide *side)
{
  return side->is_flat && side->to - side->from > 1;
}

CF_INLINE int
cf_side_search_depth (const CfSide *side, int line)
{
  return side->from + cf_divide_up ((side->to - side->from) * (line + 1), CF_SEARCH_LINES);
}

/* Closes in on the first line that is mostly of other colours. A caption's lines are not. */
CF_BLOCK void
cf_borders_narrow (const CfAdaptive *adaptive, float white, CfSide *sides)
{
  CF_BLOCK_FOR (i, 4 * CF_SEARCH_LINES * CF_LINE_SAMPLES) {
    int s = i / (CF_SEARCH_LINES * CF_LINE_SAMPLES), index = i % CF_LINE_SAMPLES;
    int line = i / CF_LINE_SAMPLES % CF_SEARCH_LINES;
    CfSide *side = &sides[s];

    if (cf_side_is_open (side))
      side->flags[line][index] = cf_bar_distance (side->color,
                                     cf_side_pixel (adaptive, white, s,
                                         cf_side_search_depth (side, line), index)) >= CF_EDGE_STEP;
  }
  cf_block_sync ();
  CF_BLOCK_FOR (i, 4 * CF_SEARCH_LINES) {
    CfSide *side = &sides[i % 4];

    if (cf_side_is_open (side))
      side->counts[i / 4] = (uint8_t) cf_line_count (side->flags[i / 4]);
  }
  cf_block_sync ();
  CF_BLOCK_FOR (s, 4) {
    CfSide *side = &sides[s];
    int line = 0;

    if (!cf_side_is_open (side))
      continue;
    while (line < CF_SEARCH_LINES - 1 && side->counts[line] < CF_MOST_OF_A_LINE)
      line++;

    int from = cf_side_search_depth (side, line - 1), to = cf_side_search_depth (side, line);

    side->from = MIN (from, to - 1);
    side->to = to;
  }
  cf_block_sync ();
}

CF_INLINE int
cf_bar_depth (const CfRect *visible, const CfRect *picture, int side)
{
  int near = side % 2 ? picture->x - visible->x : picture->y - visible->y;

  return side < 2 ? near : cf_side_length (visible, side) - cf_side_length (picture, side) - near;
}

/* A bar whose edge is lost for a while, against scenery of its colour, stays as it was. */
CF_BLOCK void
cf_borders_find_bars (
    const CfAdaptive *adaptive, float white, const CfBorders *before, CfBordersShared *shared)
{
  const CfRect *visible = &adaptive->job.visible;
  CfSide *sides = shared->sides;

  cf_borders_find_flat_sides (adaptive, white, sides);
  while (cf_side_is_open (&sides[0]) || cf_side_is_open (&sides[1]) ||
      cf_side_is_open (&sides[2]) || cf_side_is_open (&sides[3]))
    cf_borders_narrow (adaptive, white, sides);

  CF_BLOCK_FOR (i, 4 * CF_LINE_SAMPLES) {
    CfSide *side = &sides[i % 4];

    if (!side->is_flat)
      continue;

    CfRgb outside = cf_side_pixel (adaptive, white, i % 4, side->to - 2, i / 4);
    CfRgb inside = cf_side_pixel (adaptive, white, i % 4, side->to + 1, i / 4);

    side->line[i / 4] = cf_side_pixel (
        adaptive, white, i % 4, MAX (side->to - CF_RINGING, side->to / 2 - 1), i / 4);
    side->flags[0][i / 4] = cf_bar_distance (outside, side->color) < CF_EDGE_STEP &&
        cf_bar_distance (outside, inside) > CF_EDGE_STEP;
  }
  cf_block_sync ();
  CF_BLOCK_FOR (s, 4) {
    CfSide *side = &sides[s];
    int old = before ? cf_bar_depth (visible, &before->picture, s) : 0;
    CfMatches inmost = cf_line_matches (side->line, side->color);
    bool stays = side->is_flat && old > 0 && side->to >= old - 1 &&
        cf_bar_distance (side->color, before->bars[s]) < CF_BAR_FLATNESS;
    bool ends = side->is_flat && cf_line_count (side->flags[0]) >= CF_MOST_OF_A_LINE &&
        cf_bar_distance (side->color, inmost.mean) < CF_BAR_FLATNESS &&
        inmost.spread < 1.5f * CF_BAR_FLATNESS;

    side->to = stays && (!ends || side->to <= old + 1) ? old : ends ? side->to : 0;
    shared->found.bars[s] = side->color;
  }
  cf_block_sync ();
  if (CF_IS_THREAD_0) {
    CfRect picture = { visible->x + sides[1].to, visible->y + sides[0].to,
      visible->width - sides[1].to - sides[3].to, visible->height - sides[0].to - sides[2].to };

    shared->found.picture = picture;
  }
  cf_block_sync ();
}

/* Where a sample of a ray lies along an @axis, from -1 to 1. Rays 0 and 4 begin in corners. */
CF_INLINE float
cf_ray_place (int ray, int index, int axis)
{
  int start = axis ? MAX (ray % 8 - 6, -2) : MIN (ray % 8 - 2, 2);

  return (float) ((ray < 8 ? start : -start) * (CF_RAY_SAMPLES - index)) / (2 * CF_RAY_SAMPLES);
}

CF_BLOCK CfRgb
cf_ray_pixel (const CfAdaptive *adaptive, float white, const CfRect *picture, int ray, int index)
{
  return cf_borders_pixel (adaptive, white,
      picture->x + (int) ((float) (picture->width - 1) * (1 + cf_ray_place (ray, index, 0)) / 2),
      picture->y + (int) ((float) (picture->height - 1) * (1 + cf_ray_place (ray, index, 1)) / 2));
}

/* Where a ray leaves the surround for good; a clock in a corner is crossed sooner. */
CF_INLINE int
cf_ray_end (const float *from_surround)
{
  int end = 0;

  for (int i = 0; i < CF_RAY_SAMPLES * 3 / 4 && i <= (end ? end + CF_RAY_SAMPLES / 10 : 0); i++)
    end = from_surround[i] < CF_SAME_COLOR ? i + 1 : end;
  return end;
}

/* A lens and a rotation leave a surround that is symmetric about the centre, as sky is not. So most
 * rays that begin in it must end in a step, about as deep as their opposites. */
CF_BLOCK void
cf_borders_fit_surround (CfBordersShared *shared)
{
  CfBorders *found = &shared->found;
  int ends[CF_RAYS / 2], begun = 0, stepped = 0;
  float nearest = 1;

  CF_UNROLL (8)
  for (int ray = 0; ray < CF_RAYS / 2; ray++) {
    int one = shared->ray_ends[ray], other = shared->ray_ends[ray + 8];
    bool agree = MIN (one, other) > 0 && abs (one - other) <= CF_RAY_SAMPLES / 8;

    begun += (one > 0) + (other > 0);
    stepped += agree *
        ((shared->from_surround[ray][one + 1] > CF_EDGE_STEP) +
            (shared->from_surround[ray + 8][other + 1] > CF_EDGE_STEP));
    ends[ray] = agree ? MAX (one, other) : MIN (one, other);
  }

  float wide = cf_ray_place (6, ends[6], 0), high = -cf_ray_place (2, ends[2], 1);

  CF_UNROLL (8)
  for (int ray = 0; ray < CF_RAYS / 2; ray++) {
    float u = cf_divide (cf_ray_place (ray, ends[ray], 0), wide);
    float v = cf_divide (cf_ray_place (ray, ends[ray], 1), high);

    nearest = cf_min (nearest, u * u + v * v);
  }
  /* The surround may come a little nearer between the rays. */
  nearest = 0.9f * sqrtf (nearest);
  found->has_surround = stepped >= 3 && 2 * stepped >= begun;
  found->per_radius[0] = cf_divide (2, nearest * wide * (float) found->picture.width);
  found->per_radius[1] = cf_divide (2, nearest * high * (float) found->picture.height);
}

/* A surround has the colour of all four corners, or is the black that a warp leaves empty. */
CF_BLOCK void
cf_borders_find_surround (const CfAdaptive *adaptive, float white, CfBordersShared *shared)
{
  const CfRect *picture = &shared->found.picture;
  const CfRgb black = { 0, 0, 0 }, *rim = shared->rim;
  int corners = 0, begun = 0;

  CF_BLOCK_FOR (ray, CF_RAYS)
    shared->rim[ray] = cf_ray_pixel (adaptive, white, picture, ray, 0);
  cf_block_sync ();
  for (int ray = 0; ray < CF_RAYS; ray += 4)
    corners += cf_rgb_distance (rim[ray], rim[0]) < CF_SAME_COLOR;

  CfRgb color = corners == 4 ? rim[0] : black;

  for (int ray = 0; ray < CF_RAYS; ray++)
    begun += cf_rgb_distance (rim[ray], color) < CF_SAME_COLOR;
  if (CF_IS_THREAD_0) {
    shared->found.surround = color;
    shared->found.has_surround = false;
  }
  if (begun < 4)
    return;
  CF_BLOCK_FOR (i, CF_RAYS * CF_RAY_SAMPLES)
    shared->from_surround[i / CF_RAY_SAMPLES][i % CF_RAY_SAMPLES] = cf_rgb_distance (
        cf_ray_pixel (adaptive, white, picture, i / CF_RAY_SAMPLES, i % CF_RAY_SAMPLES), color);
  cf_block_sync ();
  CF_BLOCK_FOR (ray, CF_RAYS)
    shared->ray_ends[ray] = cf_ray_end (shared->from_surround[ray]);
  cf_block_sync ();
  if (CF_IS_THREAD_0)
    cf_borders_fit_surround (shared);
}

/* Borders seldom move, so a thumbnail is made with those of the frame before, and this runs beside
 * the network. Only a frame that starts afresh has to wait for it. Once a stream has shown more
 * bits, it keeps them. */
CF_BLOCK void
cf_borders_find (const CfAdaptive *adaptive, CfBordersShared *shared)
{
  CfBorders *borders = &adaptive->job.state->adaptive.summary.borders;
  const CfBorders *before = cf_adaptive_starts_afresh (&adaptive->job) ? NULL : borders;
  float white = adaptive->may_lack_bits
      ? cf_max (cf_borders_find_white (adaptive), before ? before->white : 0)
      : 1;

  cf_borders_find_bars (adaptive, white, before, shared);
  cf_borders_find_surround (adaptive, white, shared);
  if (CF_IS_THREAD_0) {
    shared->found.white = white;
    *borders = shared->found;
  }
}
