/* The network on the CPU. */
#include "ops/dehaze/adaptive/maps.h"

static const CfWeightsFile file = { {
#include "ops/dehaze/adaptive/weights.inc"
} };

/* Eight vectors of sums stay in registers. They hold so many outputs of as many pixels as fit. */
#define SUMS 8
#define OUTPUTS 16

/* Floats in a row of any layer's input, with its zeros at the ends. */
#define ROW_FLOATS ((CF_POINTS + 2) * 32 + 16)

typedef struct {
  const CfAdaptive *adaptive;
  CfOutlook outlook;
  CfLayerName layer;
} Pass;

/* The first layer's rows are by channel and then column, as its loop over cells vectorises. */
CF_INLINE void
fetch_row (const Pass *pass, CfLayerName name, int y, float *restrict row)
{
  CfScratch *scratch = pass->adaptive->scratch;
  CfLayerShape shape = cf_layer_shape (name);
  CfLayerData data = cf_layer_data (name, &file.weights, &scratch->features);
  int size = shape.size * shape.stride;
  float scale = 0.5f / pass->outlook.level;

  memset (row, 0, ROW_FLOATS * sizeof *row);
  if (y < 0 || y >= size)
    return;
  for (int x = 0; x < size; x++) {
    if (name == CF_LAYER_DOWN64) {
      cf_cell_describe (&scratch->thumbnail, x, y, scale, row + 1 + x, CF_CELLS + 2);
      continue;
    }
    for (int c = 0; c < shape.inputs; c++)
      row[(1 + x) * shape.inputs + c] = cf_layer_input (shape, &data, x, y, c);
  }
}

/* A macro, as the type of a vector cannot depend on an argument. */
#define DEFINE_CONVOLVE(lanes) \
  CF_INLINE void convolve_##lanes (CfLayerName name, const float *weights, float *const *rows, \
      int x, int first, float *restrict out) \
  { \
    typedef float Vector \
        __attribute__ ((vector_size ((lanes) * sizeof (float)), aligned (4), may_alias)); \
    CfLayerShape shape = cf_layer_shape (name); \
    int across = name == CF_LAYER_DOWN64 ? 1 : shape.inputs; \
    int apart = name == CF_LAYER_DOWN64 ? CF_CELLS + 2 : 1; \
    int vectors = OUTPUTS / (lanes); \
    const float *weight = weights + first; \
    const Vector *bias = (const Vector *) (weight + 9 * shape.inputs * shape.outputs); \
    Vector sums[SUMS]; \
\
    CF_UNROLL (8) \
    for (int i = 0; i < SUMS; i++) \
      sums[i] = bias[i % vectors]; \
    for (int tap = 0; tap < 9; tap++) { \
      const float *in = rows[tap / 3] + (x * shape.stride + tap % 3) * across; \
\
      for (int c = 0; c < shape.inputs; c++, weight += shape.outputs) { \
        CF_UNROLL (8) \
        for (int i = 0; i < SUMS; i++) \
          sums[i] += ((const Vector *) weight)[i % vectors] * \
              in[i / vectors * shape.stride * across + c * apart]; \
      } \
    } \
    CF_UNROLL (8) \
    for (int i = 0; i < SUMS; i++) \
      ((Vector *) (out + (x + i / vectors) * shape.outputs + first))[i % vectors] = sums[i]; \
  }

DEFINE_CONVOLVE (4)
DEFINE_CONVOLVE (8)
DEFINE_CONVOLVE (16)

CF_INLINE void
convolve_row (CfLayerName name, const float *weights, float *const *rows, float *out)
{
  CfLayerShape shape = cf_layer_shape (name);
  int lanes = CF_LANES;

  for (int first = 0; first < shape.outputs; first += OUTPUTS) {
    for (int x = 0; x < shape.size; x += SUMS * lanes / OUTPUTS) {
      if (lanes == 16)
        convolve_16 (name, weights, rows, x, first, out);
      else if (lanes == 8)
        convolve_8 (name, weights, rows, x, first, out);
      else
        convolve_4 (name, weights, rows, x, first, out);
    }
  }
  for (int i = 0; i < shape.size * shape.outputs; i++)
    out[i] = cf_max (out[i], 0);
}

CF_INLINE void
run_head (const float *restrict figures, const float *restrict fine, float *restrict out)
{
  const CfHeadWeights *weights = &file.weights.head;
  float hidden[CF_HIDDEN], sums[4][4] = { 0 };

  for (int i = 0; i < CF_HIDDEN; i++) {
    float sum = figures[CF_FIGURE_SHIFTS + i];

    CF_UNROLL (16)
    for (int c = 0; c < CF_FINE; c++)
      sum += fine[c] * weights->hidden[c][i];
    hidden[i] = cf_max (sum, 0) * (1 + figures[CF_FIGURE_SCALES + i]);
  }
  CF_UNROLL (32)
  for (int i = 0; i < CF_HIDDEN; i++) {
    for (int j = 0; j < 4; j++)
      sums[i % 4][j] += hidden[i] * weights->out[i][j];
  }
  for (int j = 0; j < 4; j++)
    out[j] = weights->out[CF_HIDDEN][j] + sums[0][j] + sums[1][j] + sums[2][j] + sums[3][j];
}

CF_INLINE void
run_rows (const Pass *pass, CfLayerName name, int begin, int end)
{
  CfFeatures *features = &pass->adaptive->scratch->features;
  CfLayerShape shape = cf_layer_shape (name);
  CfLayerData data = cf_layer_data (name, &file.weights, features);
  _Alignas(64) float ring[3][ROW_FLOATS], fine[CF_POINTS * CF_FINE];
  int next = begin * shape.stride - 1;

  for (int y = begin; y < end; y++) {
    int top = y * shape.stride;
    float *rows[3] = { ring[top % 3], ring[(top + 1) % 3], ring[(top + 2) % 3] };
    float *out = name == CF_LAYER_UP32 ? fine : data.output + y * shape.size * shape.outputs;

    for (; next <= top + 1; next++)
      fetch_row (pass, name, next, ring[(next + 1) % 3]);
    convolve_row (name, data.weights, rows, out);
    for (int x = 0; name == CF_LAYER_UP32 && x < CF_POINTS; x++)
      run_head (features->figures, fine + x * CF_FINE, features->head[y * CF_POINTS + x]);
  }
}

CF_INLINE void
make_points (CfScratch *restrict scratch, int y)
{
  float sums[5][CF_CELLS] = { 0 };

  for (int row = y * CF_POINT_CELLS; row < (y + 1) * CF_POINT_CELLS; row++) {
    for (int x = 0; x < CF_CELLS; x++) {
      CfPoint share = cf_cell_share (&scratch->thumbnail, x, row);

      for (int c = 0; c < 3; c++)
        sums[c][x] += share.rgb[c];
      sums[3][x] += share.weight;
      sums[4][x] += share.detail;
    }
  }
  for (int x = 0; x < CF_POINTS; x++) {
    CfPoint point = { 0 };

    for (int i = x * CF_POINT_CELLS; i < (x + 1) * CF_POINT_CELLS; i++)
      cf_point_add (
          &point, (CfPoint){ { sums[0][i], sums[1][i], sums[2][i] }, sums[3][i], sums[4][i] });
    scratch->points[y * CF_POINTS + x] = point;
  }
}

/* Each layer gets code for its own shape. The points are made along with a layer of their size. */
CF_VECTORISED static void
run_layer (const void *data, int begin, int end, int worker)
{
  const Pass *pass = data;

#define RUN_IF(name) \
  if (pass->layer == (name)) \
  run_rows (pass, name, begin, end)

  RUN_IF (CF_LAYER_DOWN64);
  RUN_IF (CF_LAYER_DOWN32);
  RUN_IF (CF_LAYER_DOWN16);
  RUN_IF (CF_LAYER_DOWN8);
  RUN_IF (CF_LAYER_ACROSS16);
  RUN_IF (CF_LAYER_ACROSS8);
  RUN_IF (CF_LAYER_UP16);
  RUN_IF (CF_LAYER_UP32);
  for (int y = begin; pass->layer == CF_LAYER_DOWN32 && y < end; y++)
    make_points (pass->adaptive->scratch, y);
}

CF_VECTORISED static void
judge (const CfAdaptive *adaptive, const CfOutlook *outlook)
{
  CfFeatures *features = &adaptive->scratch->features;
  CfSceneRoom room;

  cf_scene_prepare (adaptive, &room);
  for (int place = 0; place < CF_PLACES; place++)
    memcpy (
        room.features[place], features->across8 + place * CF_COARSE, CF_COARSE * sizeof (float));
  if (adaptive->judges)
    cf_scene_judge (outlook, &file.weights, &room);
  memcpy (features->figures, adaptive->judges ? room.figures : room.before, sizeof room.figures);
}

CF_VECTORISED static void
finish (const CfAdaptive *adaptive)
{
  const CfFeatures *features = &adaptive->scratch->features;
  CfMapsRoom room;
  CfOverview view = cf_maps_prepare (adaptive, &room);

  memcpy (room.state.adaptive.figures, features->figures, sizeof room.state.adaptive.figures);
  memcpy (room.head, features->head, sizeof room.head);
  cf_maps_finish (adaptive, view, &room);
  if (adaptive->is_last)
    cf_survey_hand_on (adaptive);
}

/* A small layer is done sooner than another thread wakes. So one thread has them all, and a second
 * the survey, which they do not need. */
static void
run_small_layers_or_survey (const void *data, int begin, int end, int worker)
{
  Pass pass = *(const Pass *) data;
  CfSurveyRoom room;

  if (begin > 0) {
    cf_survey (pass.adaptive, false, &room);
    return;
  }
  for (pass.layer = CF_LAYER_DOWN16; pass.layer <= CF_LAYER_UP16; pass.layer++)
    run_layer (&pass, 0, cf_layer_shape (pass.layer).size, worker);
  judge (pass.adaptive, &pass.outlook);
}

static void
run_large_layer (Pass pass, CfLayerName name, CfWorkers *workers)
{
  pass.layer = name;
  cf_workers_run (workers, cf_layer_shape (name).size, 8, run_layer, &pass);
}

void
cf_adaptive_estimate_cpu (const CfAdaptive *adaptive, CfWorkers *workers)
{
  CfOutlookRoom room;
  Pass pass = { adaptive, cf_outlook (adaptive, &room) };
  bool surveys = adaptive->judges && !cf_adaptive_starts_afresh (&adaptive->job);

  cf_outlook_store (adaptive, &pass.outlook, &room);
  run_large_layer (pass, CF_LAYER_DOWN64, workers);
  run_large_layer (pass, CF_LAYER_DOWN32, workers);
  cf_workers_run (workers, 1 + surveys, 1, run_small_layers_or_survey, &pass);
  run_large_layer (pass, CF_LAYER_UP32, workers);
  finish (adaptive);
}
