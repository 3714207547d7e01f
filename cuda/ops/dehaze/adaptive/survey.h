/* Looks at a few thousand pixels to find what is no scenery, and how the rest was recorded. */
#pragma once

#include "ops/dehaze/adaptive/adaptive.h"
#include "ops/dehaze/adaptive/team.h"

#include <stdlib.h>

/* Colours this close are one, in spite of noise and compression. */
#define CF_SAME_COLOR 0.035f
/* A bar ends in a step along most of a straight line, and is flatter than any sky. */
#define CF_EDGE_STEP 0.05f
#define CF_BAR_FLATNESS 0.01f
/* Compression disturbs it up to this many pixels from that line. */
#define CF_RINGING 9
#define CF_LINE_SAMPLES 24
#define CF_MOST_OF_A_LINE 14
#define CF_SEARCH_LINES 32
/* Rays go from the corners, and then from the middles of the sides, to the centre. */
#define CF_RAYS 8
#define CF_RAY_SAMPLES 64
/* Noise is the grain of the smoother of some short runs of pixels. */
#define CF_RUNS 64
#define CF_RUN_LENGTH 16
#define CF_SMOOTH_RUN_RANK 12

typedef enum {
  CF_SURVEY_BARS,
  CF_SURVEY_SURROUND,
  CF_SURVEY_NOISE,
  CF_SURVEY_PARTS
} CfSurveyPart;

/* Sides are in the order top, left, bottom, right. */
typedef struct {
  int from, to; /* the picture begins deeper than the one, and no deeper than the other */
  bool is_flat;
  CfRgb color;
  CfRgb line[CF_LINE_SAMPLES];
  int matches[CF_SEARCH_LINES], steps;
} CfSide;

typedef struct {
  CfSurvey survey;
  CfSide sides[4];
  int spare_bits;
  float grain[CF_RUNS], quarters[CF_RUNS][4];
  float from_surround[CF_RAYS][CF_RAY_SAMPLES];
  CfRgb corners[4];
  int ray_ends[CF_RAYS];
} CfSurveyRoom;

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

/* Only what lies outside the lens's ellipse, or near its rim, can be the surround. */
CF_INLINE bool
cf_is_surround (const CfSurvey *survey, int x, int y, CfRgb color)
{
  const CfRect *lens = &survey->lens;
  float u = (float) (2 * (x - lens->x) - lens->width) * cf_reciprocal ((float) lens->width);
  float v = (float) (2 * (y - lens->y) - lens->height) * cf_reciprocal ((float) lens->height);

  return (u * u + v * v > 0.85f) & (cf_rgb_distance (color, survey->surround) < CF_SAME_COLOR);
}

/* As cf_frame_get(), but without a branch, so that a GPU waits for many samples at once. */
CF_TEAM float
cf_survey_sample (const CfFrame *frame, int component, int x, int y)
{
  const CfFormat *format = &frame->format;
  const uint8_t *address = cf_frame_address (frame, component, x, y);
  int bits =
      address[format->big_endian] | address[format->sample_bytes - 1 - format->big_endian] << 8;

  return (float) (bits >> format->shift & cf_format_max_value (format));
}

/* All transparent pixels have one colour, which no other has. */
CF_TEAM CfRgb
cf_survey_pixel (const CfAdaptive *adaptive, float white, int x, int y)
{
  const CfFrame *src = &adaptive->job.src;
  const CfRgb transparent = { -1, -1, -1 };
  int u = x >> src->format.x_shift, v = y >> src->format.y_shift;
  int last = src->format.n_components - 1;
  float alpha = cf_survey_sample (src, src->format.has_alpha ? 3 : 0, x, y);
  CfRgb color = cf_samples_to_rgb (adaptive, white, cf_survey_sample (src, 0, x, y),
      cf_survey_sample (src, MIN (1, last), u, v), cf_survey_sample (src, MIN (2, last), u, v));

  return (src->format.has_alpha & (alpha == 0)) ? transparent : color;
}

/* The middle of the @index-th of @count equal parts. */
CF_INLINE int
cf_middle_of_part (int length, int index, int count)
{
  return (2 * index + 1) * length / (2 * count);
}

/* Once a stream has shown more bits, it keeps them. */
CF_TEAM void
cf_survey_white (const CfAdaptive *adaptive, const CfSurvey *before, CfSurveyRoom *room)
{
  const CfRect *visible = &adaptive->job.visible;

  if (CF_TEAM_LEADER)
    room->spare_bits = adaptive->may_lack_bits ? 6 : 0;
  cf_team_sync ();
  CF_TEAM_EACH (i, adaptive->may_lack_bits ? 1024 : 0) {
    int sample = cf_frame_get (&adaptive->job.src, 0,
        visible->x + cf_middle_of_part (visible->width, i * 33 % 1024, 1024),
        visible->y + cf_middle_of_part (visible->height, i, 1024));

    if (sample >= 1 << 10)
      cf_team_lower (&room->spare_bits, sample >= 1 << 12 ? 0 : 4);
  }
  cf_team_sync ();
  if (CF_TEAM_LEADER)
    room->survey.white =
        cf_max ((float) (65535 >> room->spare_bits) / 65535, before ? before->white : 0);
  cf_team_sync ();
}

CF_INLINE int
cf_side_length (const CfRect *rect, int side)
{
  return side % 2 ? rect->width : rect->height;
}

CF_TEAM CfRgb
cf_side_pixel (const CfAdaptive *adaptive, const CfSurveyRoom *room, int side, int depth, int index)
{
  const CfRect *visible = &adaptive->job.visible;
  int length = cf_side_length (visible, side), in = CLAMP (depth, 0, length - 1);
  int across = side < 2 ? in : length - 1 - in;
  int along = cf_middle_of_part (cf_side_length (visible, side + 1), index, CF_LINE_SAMPLES);

  return cf_survey_pixel (adaptive, room->survey.white, visible->x + (side % 2 ? across : along),
      visible->y + (side % 2 ? along : across));
}

/* Compression smears colour far across an edge, so luma counts for more. */
CF_INLINE float
cf_bar_distance (CfRgb a, CfRgb b)
{
  return cf_max (fabsf (cf_luma (a.r - b.r, a.g - b.g, a.b - b.b)), 0.3f * cf_rgb_distance (a, b));
}

/* Returns how many of a line's samples have this @colour, and gives their @mean. */
CF_TEAM int
cf_line_matches (const CfRgb *line, CfRgb color, CfRgb *mean)
{
  CfRgb sum = { 0, 0, 0 };
  int count = 0;

  CF_UNROLL (4)
  for (int i = 0; i < CF_LINE_SAMPLES; i++) {
    bool same = cf_bar_distance (line[i], color) < CF_EDGE_STEP;

    sum.r += same ? line[i].r : 0;
    sum.g += same ? line[i].g : 0;
    sum.b += same ? line[i].b : 0;
    count += same;
  }
  *mean = cf_rgb_scale (sum, cf_reciprocal ((float) MAX (count, 1)));
  return count;
}

/* Finds the sides whose outermost line is mostly of one colour. */
CF_TEAM void
cf_survey_rims (const CfAdaptive *adaptive, CfSurveyRoom *room)
{
  CF_TEAM_EACH (i, 4 * CF_LINE_SAMPLES)
    room->sides[i % 4].line[i / 4] = cf_side_pixel (adaptive, room, i % 4, 0, i / 4);
  cf_team_sync ();
  CF_TEAM_EACH (i, 4 * CF_LINE_SAMPLES) {
    CfSide *side = &room->sides[i % 4];
    CfRgb mean;

    side->matches[i / 4] = cf_line_matches (side->line, side->line[i / 4], &mean);
  }
  cf_team_sync ();
  CF_TEAM_EACH (s, 4) {
    CfSide *side = &room->sides[s];
    int best = 0;

    for (int i = 1; i < CF_LINE_SAMPLES; i++)
      best = side->matches[i] > side->matches[best] ? i : best;
    side->from = side->steps = 0;
    side->to = cf_side_length (&adaptive->job.visible, s) * 2 / 5;
    side->is_flat =
        cf_line_matches (side->line, side->line[best], &side->color) >= CF_MOST_OF_A_LINE &&
        side->to > 2;
  }
  cf_team_sync ();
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
CF_TEAM void
cf_survey_narrow (const CfAdaptive *adaptive, CfSurveyRoom *room)
{
  CF_TEAM_EACH (i, 4 * CF_SEARCH_LINES)
    room->sides[i % 4].matches[i / 4] = 0;
  cf_team_sync ();
  CF_UNROLL (1)
  for (int s = 0; s < 4; s++) {
    CfSide *side = &room->sides[s];

    CF_TEAM_EACH (i, cf_side_is_open (side) ? CF_SEARCH_LINES * CF_LINE_SAMPLES / 3 : 0) {
      int line = i % CF_SEARCH_LINES, depth = cf_side_search_depth (side, line), matches = 0;

      for (int j = 0; j < 3; j++)
        matches += cf_bar_distance (side->color,
                       cf_side_pixel (adaptive, room, s, depth, i / CF_SEARCH_LINES * 3 + j)) <
            CF_EDGE_STEP;
      cf_team_add (&side->matches[line], matches);
    }
  }
  cf_team_sync ();
  CF_TEAM_EACH (s, 4) {
    CfSide *side = &room->sides[s];
    int line = 0;

    if (!cf_side_is_open (side))
      continue;
    while (line < CF_SEARCH_LINES - 1 && side->matches[line] > CF_LINE_SAMPLES - CF_MOST_OF_A_LINE)
      line++;

    int from = cf_side_search_depth (side, line - 1), to = cf_side_search_depth (side, line);

    side->from = MIN (from, to - 1);
    side->to = to;
  }
  cf_team_sync ();
}

CF_INLINE int
cf_bar_depth (const CfRect *visible, const CfRect *picture, int side)
{
  int near = side % 2 ? picture->x - visible->x : picture->y - visible->y;

  return side < 2 ? near : cf_side_length (visible, side) - cf_side_length (picture, side) - near;
}

/* A bar whose edge is lost for a while, against scenery of its colour, stays as it was. */
CF_TEAM void
cf_survey_bars (const CfAdaptive *adaptive, const CfSurvey *before, CfSurveyRoom *room)
{
  const CfRect *visible = &adaptive->job.visible;
  CfSide *sides = room->sides;

  cf_survey_rims (adaptive, room);
  while (cf_side_is_open (&sides[0]) || cf_side_is_open (&sides[1]) ||
      cf_side_is_open (&sides[2]) || cf_side_is_open (&sides[3]))
    cf_survey_narrow (adaptive, room);

  CF_TEAM_EACH (i, 4 * CF_LINE_SAMPLES) {
    CfSide *side = &sides[i % 4];

    if (!side->is_flat)
      continue;

    CfRgb outside = cf_side_pixel (adaptive, room, i % 4, side->to - 2, i / 4);
    CfRgb inside = cf_side_pixel (adaptive, room, i % 4, side->to + 1, i / 4);

    side->line[i / 4] =
        cf_side_pixel (adaptive, room, i % 4, MAX (side->to - CF_RINGING, side->to / 2 - 1), i / 4);
    cf_team_add (&side->steps,
        cf_bar_distance (outside, side->color) < CF_EDGE_STEP &&
            cf_bar_distance (outside, inside) > CF_EDGE_STEP);
  }
  cf_team_sync ();
  CF_TEAM_EACH (s, 4) {
    CfSide *side = &sides[s];
    int old = before ? cf_bar_depth (visible, &before->picture, s) : 0;
    CfRgb inmost;

    cf_line_matches (side->line, side->color, &inmost);

    bool stays = side->is_flat && old > 0 && side->to >= old - 1 &&
        cf_bar_distance (side->color, before->bars[s]) < CF_BAR_FLATNESS;
    bool ends =
        side->steps >= CF_MOST_OF_A_LINE && cf_bar_distance (side->color, inmost) < CF_BAR_FLATNESS;

    side->to = stays && (!ends || side->to <= old + 1) ? old : ends ? side->to : 0;
    room->survey.bars[s] = side->color;
  }
  cf_team_sync ();
  if (CF_TEAM_LEADER) {
    CfRect picture = { visible->x + sides[1].to, visible->y + sides[0].to,
      visible->width - sides[1].to - sides[3].to, visible->height - sides[0].to - sides[2].to };

    room->survey.picture = picture;
  }
  cf_team_sync ();
}

CF_TEAM CfRgb
cf_ray_pixel (const CfAdaptive *adaptive, const CfSurvey *survey, int ray, int index)
{
  const CfRect *picture = &survey->picture;
  int across = ray < 4 ? ray % 2 * 2 : ray % 2 ? ray - 5 : 1;
  int down = ray < 4 ? ray / 2 * 2 : ray % 2 ? 1 : ray - 4;

  return cf_survey_pixel (adaptive, survey->white,
      picture->x +
          (picture->width - 1) * (across * CF_RAY_SAMPLES + (1 - across) * index) /
              (2 * CF_RAY_SAMPLES),
      picture->y +
          (picture->height - 1) * (down * CF_RAY_SAMPLES + (1 - down) * index) /
              (2 * CF_RAY_SAMPLES));
}

/* Where a ray leaves the surround for good; a clock in a corner is crossed sooner. */
CF_INLINE int
cf_ray_end (const float *from_surround)
{
  const int longest_detour = 6;
  int end = 0;

  for (int i = 0; i < CF_RAY_SAMPLES - 2 && i <= end + longest_detour; i++)
    end = from_surround[i] < CF_SAME_COLOR ? i + 1 : end;
  return end;
}

/* A surround fills all corners, and ends in a step at about the same distance from them. */
CF_TEAM void
cf_survey_surround (const CfAdaptive *adaptive, CfSurveyRoom *room)
{
  CfSurvey *survey = &room->survey;
  const CfRect *picture = &survey->picture, none = { 0, 0, 0, 0 };
  const int *ends = room->ray_ends;
  bool is_even = true;

  CF_TEAM_EACH (ray, 4)
    room->corners[ray] = cf_ray_pixel (adaptive, survey, ray, 0);
  cf_team_sync ();
  for (int ray = 1; ray < 4; ray++)
    is_even = is_even && cf_rgb_distance (room->corners[ray], room->corners[0]) < CF_SAME_COLOR;
  CF_TEAM_EACH (i, is_even ? CF_RAYS * CF_RAY_SAMPLES : 0)
    room->from_surround[i % CF_RAYS][i / CF_RAYS] = cf_rgb_distance (
        cf_ray_pixel (adaptive, survey, i % CF_RAYS, i / CF_RAYS), room->corners[0]);
  cf_team_sync ();
  CF_TEAM_EACH (ray, is_even ? CF_RAYS : 0)
    room->ray_ends[ray] = cf_ray_end (room->from_surround[ray]);
  cf_team_sync ();
  if (!CF_TEAM_LEADER)
    return;

  int shortest = CF_RAY_SAMPLES, steps = 0;

  survey->lens = none;
  survey->surround = room->corners[0];
  for (int ray = 0; is_even && ray < 4; ray++)
    shortest = MIN (shortest, ends[ray]);
  for (int ray = 0; is_even && ray < 4; ray++)
    steps += ends[ray] <= shortest + 8 && room->from_surround[ray][ends[ray] + 1] > CF_EDGE_STEP;
  if (shortest < 2 || shortest > CF_RAY_SAMPLES * 3 / 4 || steps < 2)
    return;

  /* Sky of the surround's colour can lengthen a ray, but hardly the opposite one too. */
  int side = picture->width * MIN (MIN (ends[5], ends[7]), shortest) / (2 * CF_RAY_SAMPLES);
  int top = picture->height * MIN (MIN (ends[4], ends[6]), shortest) / (2 * CF_RAY_SAMPLES);
  CfRect lens = { picture->x + side, picture->y + top, picture->width - 2 * side,
    picture->height - 2 * top };

  survey->lens = lens;
}

CF_TEAM void
cf_survey_noise (const CfAdaptive *adaptive, CfSurveyRoom *room)
{
  const CfSurvey *survey = &room->survey;
  CfRect area = survey->lens.width > 0 ? survey->lens : survey->picture;

  CF_TEAM_EACH (i, CF_RUNS * 4) {
    int run = i / 4, x = area.x + cf_middle_of_part (area.width, run % 8 + 2, 12) + i % 4 * 4;
    int y = area.y + cf_middle_of_part (area.height, run / 8 + 2, 12);
    float last = 0, sum = 0;

    for (int j = 0; j <= CF_RUN_LENGTH / 4; j++) {
      CfRgb pixel =
          cf_survey_pixel (adaptive, survey->white, MIN (x + j, area.x + area.width - 1), y);
      float luma = cf_luma (pixel.r, pixel.g, pixel.b);

      sum += j ? fabsf (luma - last) : 0;
      last = luma;
    }
    room->quarters[run][i % 4] = sum;
  }
  cf_team_sync ();
  CF_TEAM_EACH (run, CF_RUNS) {
    const float *quarters = room->quarters[run];

    room->grain[run] = quarters[0] + quarters[1] + quarters[2] + quarters[3];
  }
  cf_team_sync ();
  CF_TEAM_EACH (run, CF_RUNS) {
    float grain = room->grain[run];
    int rank = 0;

    CF_UNROLL (8)
    for (int i = 0; i < CF_RUNS; i++)
      rank += (room->grain[i] < grain) | ((room->grain[i] == grain) & (i < run));
    /* At this rank, neighbours in pure noise differ by about its standard deviation. */
    if (rank == CF_SMOOTH_RUN_RANK)
      room->survey.noise = grain / CF_RUN_LENGTH;
  }
  cf_team_sync ();
}

/* Within a stream, the parts of a survey go by the last one, and so can run side by side. */
CF_TEAM void
cf_survey_part (const CfAdaptive *adaptive, CfSurveyPart part, bool is_first, CfSurveyRoom *room)
{
  const CfSurvey *before = is_first ? NULL : &adaptive->job.state->adaptive.survey;
  CfSurvey *found = &adaptive->scratch->survey, *own = &room->survey;

  if (CF_TEAM_LEADER && before)
    *own = *before;
  cf_team_sync ();
  if (part == CF_SURVEY_BARS) {
    cf_survey_white (adaptive, before, room);
    cf_survey_bars (adaptive, before, room);
  } else if (part == CF_SURVEY_SURROUND) {
    cf_survey_surround (adaptive, room);
  } else {
    cf_survey_noise (adaptive, room);
  }
  if (CF_TEAM_LEADER && part == CF_SURVEY_BARS) {
    found->picture = own->picture;
    found->white = own->white;
    for (int side = 0; side < 4; side++)
      found->bars[side] = own->bars[side];
  } else if (CF_TEAM_LEADER && part == CF_SURVEY_SURROUND) {
    found->lens = own->lens;
    found->surround = own->surround;
  } else if (CF_TEAM_LEADER) {
    found->noise = own->noise;
  }
}

/* All parts, one after the other. */
CF_TEAM void
cf_survey (const CfAdaptive *adaptive, bool is_first, CfSurveyRoom *room)
{
  CF_UNROLL (3)
  for (int part = 0; part < CF_SURVEY_PARTS; part++)
    cf_survey_part (adaptive, (CfSurveyPart) part, is_first, room);
  if (CF_TEAM_LEADER && is_first)
    adaptive->job.state->adaptive.survey = room->survey;
}

/* Leaves this frame's survey for the next. */
CF_INLINE void
cf_survey_hand_on (const CfAdaptive *adaptive)
{
  CfSurvey now = adaptive->scratch->survey;
  CfAdaptiveState *state = &adaptive->job.state->adaptive;
  const CfSurvey *before = &state->survey;

  adaptive->scratch->is_framed = now.lens.width > 0 ||
      now.picture.width < adaptive->job.src.width || now.picture.height < adaptive->job.src.height;
  state->reframed = now.white != before->white ||
      (now.lens.width > 0) != (before->lens.width > 0) ||
      50 * abs (now.picture.width - before->picture.width) > now.picture.width ||
      50 * abs (now.picture.height - before->picture.height) > now.picture.height;
  state->survey = now;
}
