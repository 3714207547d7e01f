#include "ops/dehaze/reading/history.h"

#include "ops/dehaze/reading/edges.h"
#include "ops/dehaze/reading/history-file.h"

#include <math.h>
#include <string.h>

#define MINUTE 60.0f
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

/* Day, night, another aim, and one for whatever comes next. */
#define VIEWS 4
/* One picture stands for no more than this, whatever the gap before it. */
#define LONGEST_STEP (10 * MINUTE)
#define MEMORY (30 * HOUR)
/* Fog comes in patches, so after it the discount returns only this slowly. */
#define LINGERING (10 * MINUTE)
#define SAVE_PERIOD (5 * MINUTE)

/* Correlations. Below the first a picture is of another view, and from the second surely of this.
 */
#define FAINT_MATCH 0.2f
#define SURE_MATCH 0.4f
/* The haze of two pictures in the same air differs by this much. */
#define HAZE_TOLERANCE 0.05f
/* A view that has never read lower than this may have been in fog all along. */
#define MOST_DUST 0.48f
/* But no fog lasts for weeks. */
#define MOST_OLD_DUST 0.6f

typedef struct {
  CfEdges usual;        /* a mean that favors clear air */
  float haze;           /* the same mean of the frames' own readings */
  float weight;         /* of that mean, in seconds. 0 if there is no view here */
  double watched, idle; /* seconds */
} View;

struct CfHistory {
  View views[VIEWS];
  CfEdges now;
  float waited;      /* seconds since the last picture */
  float trust, lost; /* in and by the view of that picture */
  float recently_lost;

  gchar *location;
  CfHistoryFile *file;
  float unsaved; /* seconds */
  GAsyncQueue *warnings;
};

/* A view in the file. Numbers are little-endian floats. */
typedef struct {
  guint32 haze, weight, watched, idle, energy[CF_EDGE_BLOCKS];
  gint8 edges[CF_EDGE_PIXELS]; /* 127 times the square root of their size, with their sign */
} StoredView;

/* 0 up to @from and 1 from @to on, whichever is greater. */
static float
ramp (double value, double from, double to)
{
  return (float) CLAMP ((value - from) / (to - from), 0, 1);
}

/* Whether the view is known in clear air. */
static float
maturity (const View *view)
{
  float most = MOST_DUST + (MOST_OLD_DUST - MOST_DUST) * ramp (view->watched, 10 * DAY, 20 * DAY);

  return ramp (view->watched, HOUR / 2, 2 * HOUR) *
      ramp (view->haze, most, most - 1.5f * HAZE_TOLERANCE);
}

/* Returns NULL if the picture is of no known view. */
static View *
find_view (CfHistory *history, float haze, CfEdgeComparison *found)
{
  View *best = NULL;
  float best_score = -G_MAXFLOAT;

  for (View *view = history->views; view < history->views + VIEWS; view++) {
    if (view->weight == 0)
      continue;

    CfEdgeComparison comparison = cf_edges_compare (&history->now, &view->usual, view->haze);
    /* Fog explains a faint match, and must not become a view of its own. */
    float least = haze > view->haze + HAZE_TOLERANCE ? FAINT_MATCH : SURE_MATCH;
    /* If it has, the same view in clearer air comes first. */
    float score = comparison.correlation - 3 * view->haze;

    if (comparison.correlation >= least && score > best_score) {
      best = view;
      best_score = score;
      *found = comparison;
    }
  }
  return best;
}

static double
worth (const View *view)
{
  return view->weight == 0 ? -1 : (maturity (view) + 0.01) / (1 + view->idle / (7 * DAY));
}

static View *
replace_least_useful (CfHistory *history)
{
  View *least = history->views;

  for (View *view = least + 1; view < history->views + VIEWS; view++) {
    if (worth (view) < worth (least))
      least = view;
  }
  memset (least, 0, sizeof *least);
  return least;
}

/* Fog hardly counts, so that a week of it is not taken for usual. If the usual may itself be
 * fog, clearer air counts many times, so that a start in fog is soon forgotten. */
static void
learn (View *view, const CfEdges *now, float haze, float lost, float seconds)
{
  float clearer = view->haze - haze;
  float usual = clearer > -HAZE_TOLERANCE ? 1 : MAX (ramp (lost, 0.3, 0.1), 0.01f);
  float may_be_fog = ramp (view->haze, MOST_DUST / 2, MOST_DUST);
  float weight =
      seconds * (usual + 30 * may_be_fog * ramp (clearer, HAZE_TOLERANCE, 5 * HAZE_TOLERANCE));

  view->weight = MIN (view->weight + weight, MEMORY);
  cf_edges_mix (&view->usual, now, weight / view->weight);
  view->haze -= clearer * weight / view->weight;
  view->watched += seconds;
  view->idle = 0;
}

static void
look_at (CfHistory *history, const CfHistoryPicture picture, float haze, float seconds)
{
  CfEdgeComparison found = { 0 };

  cf_edges_find (&history->now, picture);

  View *view = find_view (history, haze, &found);

  if (view) {
    /* A car's own dashboard lasts too, but little else of its view does. */
    history->trust = maturity (view) * ramp (found.lasting, 0.35, 0.45) *
        ramp (found.correlation, FAINT_MATCH, SURE_MATCH);
    history->recently_lost +=
        (found.lost - history->recently_lost) * -expm1f (-seconds / LINGERING);
    history->lost = MAX (found.lost, history->recently_lost);
  } else {
    history->trust = 0;
    view = replace_least_useful (history);
    view->haze = haze;
  }
  for (int i = 0; i < VIEWS; i++)
    history->views[i].idle += seconds;
  learn (view, &history->now, haze, found.lost, seconds);
}

typedef union {
  float value;
  guint32 bits;
} Number;

static guint32
to_stored (double value)
{
  Number number = { .value = (float) value };

  return GUINT32_TO_LE (number.bits);
}

static float
from_stored (guint32 stored)
{
  return (Number){ .bits = GUINT32_FROM_LE (stored) }.value;
}

static GBytes *
store (const CfHistory *history)
{
  StoredView *stored = g_new (StoredView, VIEWS);

  for (int v = 0; v < VIEWS; v++) {
    const View *view = &history->views[v];

    stored[v].haze = to_stored (view->haze);
    stored[v].weight = to_stored (view->weight);
    stored[v].watched = to_stored (view->watched);
    stored[v].idle = to_stored (view->idle);
    for (int i = 0; i < CF_EDGE_BLOCKS; i++)
      stored[v].energy[i] = to_stored (view->usual.energy[i]);
    for (int i = 0; i < CF_EDGE_PIXELS; i++) {
      float edge = view->usual.edges[i];

      stored[v].edges[i] = (gint8) copysignf (127 * sqrtf (MIN (fabsf (edge), 1)) + 0.5f, edge);
    }
  }
  return g_bytes_new_take (stored, sizeof (StoredView[VIEWS]));
}

static void
restore (CfHistory *history, const StoredView *stored)
{
  for (int v = 0; v < VIEWS; v++) {
    View *view = &history->views[v];

    view->haze = from_stored (stored[v].haze);
    view->weight = from_stored (stored[v].weight);
    view->watched = from_stored (stored[v].watched);
    view->idle = from_stored (stored[v].idle);
    for (int i = 0; i < CF_EDGE_BLOCKS; i++)
      view->usual.energy[i] = from_stored (stored[v].energy[i]);
    for (int i = 0; i < CF_EDGE_PIXELS; i++)
      view->usual.edges[i] = (float) (stored[v].edges[i] * ABS (stored[v].edges[i])) / (127 * 127);
  }
  history->trust = history->recently_lost = 0;
}

static void
save_when_due (CfHistory *history, float seconds)
{
  history->unsaved += seconds;
  if (!history->file || history->unsaved < SAVE_PERIOD)
    return;

  g_autoptr (GBytes) content = store (history);

  if (cf_history_file_save (history->file, content))
    history->unsaved = 0;
}

static void
close_file (CfHistory *history)
{
  if (!history->file)
    return;

  g_autoptr (GBytes) content = history->unsaved > 0 ? store (history) : NULL;

  cf_history_file_close (g_steal_pointer (&history->file), content);
}

CfHistory *
cf_history_new (void)
{
  CfHistory *history = g_new0 (CfHistory, 1);

  history->warnings = g_async_queue_new_full (g_free);
  return history;
}

void
cf_history_free (CfHistory *history)
{
  close_file (history);
  g_async_queue_unref (history->warnings);
  g_free (history->location);
  g_free (history);
}

void
cf_history_set_location (CfHistory *history, const gchar *location)
{
  g_autoptr (GBytes) stored = NULL;

  if (g_strcmp0 (location, history->location) == 0)
    return;
  close_file (history);
  g_free (history->location);
  history->location = g_strdup (location);
  if (!location || !*location)
    return;
  history->file =
      cf_history_file_open (location, sizeof (StoredView[VIEWS]), history->warnings, &stored);
  if (stored)
    restore (history, g_bytes_get_data (stored, NULL));
  /* The first save comes at once, to show whether the place can be written. */
  history->unsaved = SAVE_PERIOD;
}

float
cf_history_update (
    CfHistory *history, const CfHistoryPicture picture, float haze, float confidence, float elapsed)
{
  history->waited = MIN (history->waited + elapsed, LONGEST_STEP);
  if (picture && history->waited > 0) {
    if (confidence >= CF_LEAST_CONFIDENCE)
      look_at (history, picture, haze, history->waited);
    save_when_due (history, history->waited);
    history->waited = 0;
  }

  float discounted = MIN (haze, sqrtf (haze * history->lost));

  return haze + (discounted - haze) * history->trust;
}

gchar *
cf_history_take_warning (CfHistory *history)
{
  return g_async_queue_try_pop (history->warnings);
}
