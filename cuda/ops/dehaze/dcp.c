/* The dark channel prior on the CPU. */
#include "image/strip.h"
#include "ops/dehaze/dcp-maths.h"

#include <string.h>

#define ROWS_PER_TASK 32
/* Rows are eroded in pieces that stay in the first cache. */
#define PIECE_WIDTH 2048
/* Neighbours mostly share a level, and increments of one counter would wait for each other. */
#define TALLIES 4

typedef struct {
  const CfFormat *format;
  const CfDcpPlanes *planes;
  const CfDcpPass *pass;
} Pass;

CF_INLINE void
reduce_row (const Pass *run, const CfStrip *strip, int row, int group)
{
  const CfDcpPass pass = *run->pass;
  const float gain[3] = { cf_dcp_gain (&pass, 0), cf_dcp_gain (&pass, 1), cf_dcp_gain (&pass, 2) };
  size_t start = (size_t) (strip->y + row) * run->planes->pitch + strip->x;
  uint16_t *restrict darkest = run->planes->darkest + start;
  uint16_t *restrict brightness = run->planes->brightness + start;
  int groups = cf_divide_up (strip->columns, group);

  for (int i = 0; i < groups; i++) {
#pragma GCC unroll 2
    for (int j = 0; j < group; j++) {
      int x = i * group + j;

      cf_dcp_reduce_pixel (&pass, gain, strip->first[row][x], strip->second[i], strip->third[i],
          &darkest[x], &brightness[x]);
    }
  }
}

CF_VECTORISED static void
reduce_strip (const void *data, CfStrip *strip, int worker)
{
  const Pass *run = data;

  for (int row = 0; row < strip->rows; row++) {
    if (run->format->x_shift)
      reduce_row (run, strip, row, 2);
    else
      reduce_row (run, strip, row, 1);
  }
}

CF_INLINE void
take_minimum (uint16_t *to, const uint16_t *a, const uint16_t *b, int count)
{
#pragma GCC ivdep
  for (int i = 0; i < count; i++)
    to[i] = MIN (a[i], b[i]);
}

CF_VECTORISED static void
erode_piece (const Pass *run, int left, int width, int y)
{
  const CfDcpPlanes *planes = run->planes;
  const CfRect area = run->pass->area;
  int radius = run->pass->radius, patch = 2 * radius + 1, length = width + 2 * radius;
  int begin = MAX (left - radius, area.x), end = MIN (left + width + radius, area.x + area.width);
  int last_row = MIN (y + radius, area.y + area.height - 1);
  uint16_t line[PIECE_WIDTH + 2 * CF_DCP_MAX_PATCH_RADIUS];
  uint16_t *inside = line + (begin - (left - radius));
  int span = 1;

  memset (line, 0xff, length * sizeof *line);
  for (int row = MAX (y - radius, area.y); row <= last_row; row++)
    take_minimum (inside, inside, planes->darkest + row * planes->pitch + begin, end - begin);

  /* Each step doubles the span that an entry is the minimum of. */
  for (; 2 * span <= patch; span *= 2)
    take_minimum (line, line, line + span, length - span);
  take_minimum (planes->dark + y * planes->pitch + left, line, line + (patch - span), width);
}

static void
erode_rows (const void *data, int begin, int end, int worker)
{
  const Pass *run = data;
  const CfDcpPass pass = *run->pass;
  int right = pass.area.x + pass.area.width;
  uint32_t tally[CF_DCP_LEVELS][TALLIES] = { 0 };

  for (int y = pass.area.y + begin; y < pass.area.y + end; y++) {
    const uint16_t *dark = run->planes->dark + y * run->planes->pitch + pass.counted.x;

    for (int left = pass.area.x; left < right; left += PIECE_WIDTH)
      erode_piece (run, left, MIN (PIECE_WIDTH, right - left), y);
    if (y < pass.counted.y || y >= pass.counted.y + pass.counted.height)
      continue;
#pragma GCC unroll 4
    for (unsigned x = 0; x < (unsigned) pass.counted.width; x++)
      tally[cf_dcp_level (&pass, dark[x])][x % TALLIES]++;
  }

  for (int level = 0; level < CF_DCP_LEVELS; level++) {
    uint32_t count = 0;

    for (int i = 0; i < TALLIES; i++)
      count += tally[level][i];
    if (count)
      g_atomic_int_add (&pass.levels[level], count);
  }
}

static void
run_pass (const CfFrame *src, const CfDcpPlanes *planes, const CfDcpPass *pass, CfWorkers *workers)
{
  Pass run = { &src->format, planes, pass };

  cf_strips_run (workers, src, NULL, &pass->area, reduce_strip, &run);
  cf_workers_run (workers, pass->area.height, ROWS_PER_TASK, erode_rows, &run);
}

typedef struct {
  const CfDcpPlanes *planes;
  CfRect area;
  uint16_t threshold;
  unsigned long long *brightest; /* one for each worker */
} Search;

CF_VECTORISED static void
search_rows (const void *data, int begin, int end, int worker)
{
  const Search *search = data;
  const CfRect area = search->area;
  const uint16_t threshold = search->threshold;

  for (int y = area.y + begin; y < area.y + end; y++) {
    const uint16_t *dark = search->planes->dark + y * search->planes->pitch;
    const uint16_t *brightness = search->planes->brightness + y * search->planes->pitch;
    uint32_t best = 0; /* as cf_dcp_key(), within the row */

    for (int x = area.x; x < area.x + area.width; x++) {
      uint32_t key = (uint32_t) brightness[x] << 16 | (uint32_t) (UINT16_MAX - x);

      key &= -(uint32_t) (dark[x] >= threshold);
      best = MAX (best, key);
    }
    if (best)
      search->brightest[worker] = MAX (search->brightest[worker],
          cf_dcp_key (best >> 16, (int) (UINT16_MAX - (best & UINT16_MAX)), y));
  }
}

static void
find_brightest (const CfDcpPlan *plan, CfWorkers *workers)
{
  CfDcpFindings *findings = plan->planes.findings;
  unsigned long long brightest[CF_MAX_WORKERS] = { 0 };
  Search search = { &plan->planes, plan->airlight_pass.area,
    (uint16_t) cf_dcp_threshold (findings->dark_levels, plan->candidates), brightest };

  cf_workers_run (workers, search.area.height, ROWS_PER_TASK, search_rows, &search);
  for (int i = 0; i < CF_MAX_WORKERS; i++)
    findings->brightest = MAX (findings->brightest, brightest[i]);
}

static void
find_airlight (const CfDehazeJob *job, const CfDcpPlan *plan, CfWorkers *workers)
{
  CfDcpFindings *findings = plan->planes.findings;

  memset (findings, 0, sizeof *findings);
  for (int zone = 0; zone < CF_SCENE_LEVELS; zone++) {
    for (int point = 0; point < CF_DCP_ZONE_GRID * CF_DCP_ZONE_GRID; point++)
      findings->zones[zone] += cf_dcp_zone_share (job, &plan->airlight_pass.to_rgb, zone, point);
  }
  if (!job->settings.airlight) {
    run_pass (&job->src, &plan->planes, &plan->airlight_pass, workers);
    find_brightest (plan, workers);
  }
  cf_dcp_settle_airlight (job, plan);
  memcpy (job->state->zones, findings->zones, sizeof findings->zones);
}

static void
run_cpu (const void *data, CfWorkers *workers)
{
  const CfDehazeJob *job = data;
  const CfDcpPlan plan = cf_dcp_plan (job);
  const CfDcpPlanes *planes = &plan.planes;
  CfFrame map = job->transmission;
  float haze = 0;

  find_airlight (job, &plan, workers);
  run_pass (&job->src, planes, &plan.haze_pass, workers);
  for (int level = 0; level < CF_DCP_LEVELS; level++)
    haze += cf_dcp_haze_share (job, planes->findings, level);
  cf_dcp_conclude (job, planes->findings, haze);

  if (job->settings.view == CF_DEHAZE_VIEW_DARK_CHANNEL) {
    run_pass (&job->src, planes, &plan.view_pass, workers);
    map = cf_dcp_map (planes, planes->dark);
  } else if (!cf_dehaze_map_is_given (job)) {
    cf_dcp_guide_cpu (&plan, workers);
    map = cf_dcp_map (planes, planes->transmission);
  }
  cf_dehaze_recover_cpu (job, &map, workers);
}

const CfOperation cf_dcp_operation = { sizeof (CfDehazeJob), run_cpu,
  CF_IF_CUDA (cf_dcp_run_cuda) };
