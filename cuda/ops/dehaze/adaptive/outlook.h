/* How much a frame counts in all that is smoothed over time. A cut changes most zones at once.
 * Something that passes by changes a few, and says nothing new about the haze. */
#pragma once

#include "ops/dehaze/adaptive/adaptive.h"
#include "ops/dehaze/adaptive/team.h"

/* A zone has changed if its luma has, by this share of the picture's. */
#define CF_CUT_CHANGE 0.06f
#define CF_PASSING_CHANGE 0.025f
#define CF_STILL_CHANGE 0.0002f
/* The figures stand still while something passes, for up to so many time constants. */
#define CF_PATIENCE 2.0f

#define CF_ZONE_PARTS 16

G_STATIC_ASSERT (CF_PIECE_CELLS *CF_DEHAZE_ZONES_ACROSS == CF_CELLS);

typedef struct {
  float parts[2][CF_ZONE_PARTS][CF_DEHAZE_ZONES]; /* of light and weight */
  float sums[2][CF_DEHAZE_ZONES];
  float zones[CF_DEHAZE_ZONES], last_zones[CF_DEHAZE_ZONES], quiet_zones[CF_DEHAZE_ZONES];
} CfOutlookRoom;

typedef struct {
  float weight, waited;
  float level; /* the mean luma, smoothed, by which the network's inputs are divided */
  bool is_crossed;
} CfOutlook;

/* Reads the state that the frame before left, and changes nothing. */
CF_TEAM CfOutlook
cf_outlook (const CfAdaptive *adaptive, CfOutlookRoom *room)
{
  const CfDehazeJob *job = &adaptive->job;
  const CfAdaptiveState *state = &job->state->adaptive;
  CfOutlook outlook = { state->weight, state->waited, state->levels[adaptive->draws],
    !cf_adaptive_starts_afresh (job) && state->is_crossed };
  bool afresh = cf_adaptive_starts_afresh (job) || state->reframed;

  CF_TEAM_EACH (i, CF_ZONE_PARTS * CF_DEHAZE_ZONES) {
    int zone = i % CF_DEHAZE_ZONES, part = i / CF_DEHAZE_ZONES;
    int piece = (zone / 4 * CF_ZONE_PARTS + part) * 8 + zone % 4;

    for (int j = 0; j < 2; j++)
      room->parts[j][part][zone] = adaptive->scratch->thumbnail.piece_sums[piece][j] +
          adaptive->scratch->thumbnail.piece_sums[piece + 4][j];
    if (part == 0) {
      room->last_zones[zone] = job->state->zones[zone];
      room->quiet_zones[zone] = state->quiet_zones[zone];
    }
  }
  cf_team_sync ();
  CF_TEAM_EACH (zone, CF_DEHAZE_ZONES) {
    float light = 0, weight = 0;

    for (int part = 0; part < CF_ZONE_PARTS; part++) {
      light += room->parts[0][part][zone];
      weight += room->parts[1][part][zone];
    }
    room->sums[0][zone] = light;
    room->sums[1][zone] = weight;
    room->zones[zone] = cf_divide (light, cf_max (weight, 1));
  }
  cf_team_sync ();

  float light = 0, weight = 0;
  int cut = 0, strays = 0, still = 0;

  for (int zone = 0; zone < CF_DEHAZE_ZONES; zone++) {
    light += room->sums[0][zone];
    weight += room->sums[1][zone];
  }

  float level = cf_max (cf_divide (light, cf_max (weight, 1)), CF_LEAST_LEVEL);
  float scale = cf_max (level, 0.1f);

  for (int zone = 0; zone < CF_DEHAZE_ZONES; zone++) {
    cut += fabsf (room->zones[zone] - room->last_zones[zone]) > CF_CUT_CHANGE * scale;
    still += fabsf (room->zones[zone] - room->last_zones[zone]) < CF_STILL_CHANGE * scale;
    strays += fabsf (room->zones[zone] - room->quiet_zones[zone]) > CF_PASSING_CHANGE * scale;
  }
  afresh = afresh || 2 * cut > CF_DEHAZE_ZONES;
  if (adaptive->judges) {
    outlook.waited = afresh || strays == 0 ? 0 : outlook.waited + job->elapsed;

    bool waits = outlook.waited > 0 && outlook.waited < CF_PATIENCE * job->settings.smoothing &&
        4 * strays <= 3 * CF_DEHAZE_ZONES;

    outlook.weight = afresh ? 1 : waits ? 0 : adaptive->pace;
    outlook.is_crossed =
        !afresh && 2 * still >= CF_DEHAZE_ZONES && (strays > 0 || still < CF_DEHAZE_ZONES);
  }
  /* The pass that only draws may not have run for the frame before. */
  outlook.level = cf_dehaze_smooth (
      outlook.level, level, job->retune && !adaptive->judges ? 1 : outlook.weight);
  outlook.level = cf_clamp (outlook.level, 0.5f * level, 2 * level);
  return outlook;
}

/* Moves the state on to this frame, once nobody needs the old one. */
CF_TEAM void
cf_outlook_store (const CfAdaptive *adaptive, const CfOutlook *outlook, const CfOutlookRoom *room)
{
  CfDehazeState *state = adaptive->job.state;

  CF_TEAM_EACH (zone, adaptive->judges ? CF_DEHAZE_ZONES : 0) {
    state->zones[zone] = room->zones[zone];
    state->adaptive.quiet_zones[zone] =
        cf_dehaze_smooth (room->quiet_zones[zone], room->zones[zone], outlook->weight);
  }
  if (CF_TEAM_LEADER) {
    state->adaptive.weight = outlook->weight;
    state->adaptive.is_crossed = outlook->is_crossed;
    state->adaptive.waited = outlook->waited;
    state->adaptive.levels[adaptive->draws] = outlook->level;
  }
}
