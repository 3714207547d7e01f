/* The network on the GPU, in one launch. Its work is a list of small tasks, which blocks take in
 * order. A task waits only for earlier ones, which running blocks have taken, so any number of
 * blocks gets through.
 *
 * Nearly all the time is latency. So the layers' outputs start as NaN, and a task reads its input
 * until none is left, which spares a fence and a flag. While it waits, it runs once on what there
 * is and drops the result, to bring its code and weights into the caches. */
#include "ops/dehaze/adaptive/maps.h"
#include "runtime/launch.cuh"

#include <cuda/atomic>

/* More blocks finish a frame sooner, but leave less room for other streams. */
constexpr int THREADS = CF_TEAM_THREADS, BLOCKS = 96, BLOCKS_ALONE = 200;

static __device__ const CfWeightsFile file = { {
#include "ops/dehaze/adaptive/weights.inc"
} };

/* Stages, after the layers; and the other things that are counted. */
enum {
  SURVEY = CF_LAYERS,
  POINTS,
  SCENE,
  FINISH,
  HAND_ON,
  OUTLOOK_STORED,
  STATE_READ,
  TAKEN
};

/* A thread keeps the 36 weights from four inputs to one output, and applies them to 8 pixels of a
 * row. A task is as many outputs, and then as many rows, as that takes a block. */
constexpr int RUN = 8, SLICE = 4;

template <int Name>
struct Tiling {
  static constexpr CfLayerShape SHAPE = cf_layer_shape ((CfLayerName) Name);
  static constexpr int SIZE = SHAPE.size, STRIDE = SHAPE.stride, INPUTS = SHAPE.inputs;
  static constexpr int ALL_OUTPUTS = SHAPE.outputs, SLICES = INPUTS / SLICE;
  static constexpr int OUTPUTS = MIN (ALL_OUTPUTS, THREADS / SLICES),
                       ROWS = THREADS / SLICES / OUTPUTS;
  static constexpr int IN_COLUMNS = (RUN - 1) * STRIDE + 3, IN_ROWS = (ROWS - 1) * STRIDE + 3;
  static constexpr int SHARES = ALL_OUTPUTS / OUTPUTS, TASKS = SHARES * SIZE / RUN * SIZE / ROWS;
};

template <int Stage>
static constexpr __host__ __device__ int
count_tasks ()
{
  if constexpr (Stage < CF_LAYERS)
    return Tiling<Stage>::TASKS;
  else
    return Stage == POINTS ? CF_POINTS / 2 : Stage == SURVEY ? CF_SURVEY_PARTS : 1;
}

struct LayerRoom {
  alignas (16) float input[17 * 17 * CF_SIGNS];
  float parts[THREADS * RUN];
  CfHeadWeights head;
  float fine[2 * RUN][CF_FINE], hidden[2 * RUN][CF_HIDDEN + 1];
};

static __shared__ CfOutlookRoom outlook_room;

union Room {
  LayerRoom layer;
  CfSurveyRoom survey;
  CfSceneRoom scene;
  CfMapsRoom maps;
};

static __shared__ Room shared_room;

static __device__ __forceinline__ cuda::atomic_ref<unsigned, cuda::thread_scope_device>
counter (const CfAdaptive &adaptive, int stage)
{
  return cuda::atomic_ref<unsigned, cuda::thread_scope_device> (
      adaptive.scratch->progress[stage][0]);
}

template <int... Stages>
static __device__ __forceinline__ void
await (const CfAdaptive &adaptive)
{
  if (threadIdx.x == 0) {
    while (
        ((counter (adaptive, Stages).load (cuda::memory_order_acquire) < count_tasks<Stages> ()) |
            ...)) {
    }
  }
  __syncthreads ();
}

static __device__ __forceinline__ void
signal (const CfAdaptive &adaptive, int stage)
{
  __syncthreads ();
  if (threadIdx.x == 0)
    counter (adaptive, stage).fetch_add (1, cuda::memory_order_release);
}

/* Every output goes through here, and fmaxf() drops a NaN. So whatever the frame holds, readers get
 * finite values, whose sums are no NaN either, and never wait for ever. */
static __device__ __forceinline__ void
publish (float *to, float value, float least = -1e30f)
{
  *(volatile float *) to = fminf (fmaxf (value, least), 1e30f);
}

/* @fetch returns the sum of what it has read, and @work is told whether that was all there. Until
 * @omen is written, the input is not worth reading again. */
template <typename Fetch, typename Work>
static __device__ __forceinline__ void
when_ready (CfActivation *omen, Fetch fetch, Work work)
{
  bool is_ready = false;

#pragma unroll 1
  for (bool rehearsed = false; !is_ready; rehearsed = true) {
    is_ready = __syncthreads_and (!isnan (fetch ()));
    if (is_ready || !rehearsed)
      work (is_ready);
    if (!is_ready && !rehearsed) {
      while (threadIdx.x == 0 && omen && isnan (*omen)) {
      }
      __syncthreads ();
    }
  }
}

/* The output of the layer two steps before this one. */
template <int Name>
static __device__ __forceinline__ const float *
omen_of (const CfFeatures &features)
{
  return Name == CF_LAYER_DOWN16                            ? features.down64
      : Name == CF_LAYER_DOWN8 || Name == CF_LAYER_ACROSS16 ? features.down32
      : Name == CF_LAYER_ACROSS8                            ? features.down16
      : Name == CF_LAYER_UP16                               ? features.down8
      : Name == CF_LAYER_UP32                               ? features.across8
                                                            : nullptr;
}

/* In these two, @left and @top are in the input. */
static __device__ __forceinline__ void
describe_cells (const CfAdaptive &adaptive, int left, int top, float *input)
{
  using T = Tiling<CF_LAYER_DOWN64>;
  const CfThumbnail *thumbnail = &adaptive.scratch->thumbnail;

  /* The cells are on their way while the level is found. */
  if (threadIdx.x < 2 * 4 * (T::IN_ROWS + 2)) {
    int plane = threadIdx.x / 2 % 4, y = max (top + (int) threadIdx.x / 8, 0);

    cf_prefetch (&(plane < 3 ? thumbnail->rgb[plane]
                             : thumbnail->weight)[y][left + 1 + threadIdx.x % 2 * T::IN_COLUMNS]);
  }

  float scale = cf_divide (0.5f, cf_outlook (&adaptive, &outlook_room).level);

  CF_TEAM_EACH (i, T::IN_ROWS * T::IN_COLUMNS) {
    int x = left + i % T::IN_COLUMNS, y = top + i / T::IN_COLUMNS;
    alignas (16) float signs[CF_SIGNS] = {};

    if (x >= 0 && y >= 0)
      cf_cell_describe (thumbnail, x, y, scale, signs, 1);
    ((float4 *) input)[2 * i] = ((float4 *) signs)[0];
    ((float4 *) input)[2 * i + 1] = ((float4 *) signs)[1];
  }
}

template <int Name>
static __device__ __forceinline__ float
fetch_input (const CfLayerData &data, int left, int top, float *input)
{
  using T = Tiling<Name>;
  constexpr int PIXELS = T::IN_ROWS * T::IN_COLUMNS, LAST = T::SIZE * T::STRIDE - 1;
  constexpr int ROUNDS = (PIXELS * T::INPUTS + THREADS - 1) / THREADS;
  constexpr CfLayerShape SHAPE = T::SHAPE;
  float values[ROUNDS], sum = 0;

  static_assert (ROUNDS * THREADS * sizeof (float) <= sizeof (LayerRoom::input));
#pragma unroll
  for (int round = 0; round < ROUNDS; round++) {
    int i = round * THREADS + threadIdx.x, pixel = min (i / T::INPUTS, PIXELS - 1);
    int x = left + pixel % T::IN_COLUMNS, y = top + pixel / T::IN_COLUMNS;
    int u = CLAMP (x, 0, LAST), v = CLAMP (y, 0, LAST);

    values[round] = cf_layer_input (SHAPE, &data, u, v, i % T::INPUTS) * (u == x && v == y);
  }
#pragma unroll
  for (int round = 0; round < ROUNDS; round++) {
    input[round * THREADS + threadIdx.x] = values[round];
    sum += values[round];
  }
  return sum;
}

/* The two layers that act on each point by itself, for a task of the last convolution. */
static __device__ __forceinline__ void
run_head (CfFeatures &features, int left, int top, bool is_ready, LayerRoom &room)
{
  CfActivation *figures = features.figures;
  int unit = threadIdx.x % CF_HIDDEN;
  float shift, scale, sums[2] = {};

  __syncthreads ();
#pragma unroll
  for (int i = 0; i < 2 * CF_FINE; i++)
    sums[i % 2] +=
        room.fine[i % 2 * RUN + threadIdx.x / CF_HIDDEN][i / 2] * room.head.hidden[i / 2][unit];
  do {
    shift = figures[CF_FIGURE_SHIFTS + unit];
    scale = 1 + figures[CF_FIGURE_SCALES + unit];
  } while (is_ready && isnan (shift + scale));
  for (int row = 0; row < 2; row++)
    room.hidden[row * RUN + threadIdx.x / CF_HIDDEN][unit] = cf_max (sums[row] + shift, 0) * scale;
  __syncthreads ();
  if (threadIdx.x < 2 * RUN * 4) {
    int point = threadIdx.x / 4, out = threadIdx.x % 4;
    float sum = room.head.out[CF_HIDDEN][out];

#pragma unroll
    for (int i = 0; i < CF_HIDDEN; i++)
      sum += room.hidden[point][i] * room.head.out[i][out];
    if (is_ready)
      publish (&features.head[(top + point / RUN) * CF_POINTS + left + point % RUN][out], sum);
  }
}

template <typename T>
static __device__ __forceinline__ void
convolve (const float4 *input, const float (*weights)[SLICE], float *sums)
{
#pragma unroll
  for (int i = 0; i < 3 * T::IN_COLUMNS; i++) {
    float4 in = input[i * T::SLICES];

#pragma unroll
    for (int across = 0; across < 3; across++) {
      int x = i % T::IN_COLUMNS - across;
      const float *w = weights[i / T::IN_COLUMNS * 3 + across];

      if (x >= 0 && x % T::STRIDE == 0 && x / T::STRIDE < RUN) {
        float &sum = sums[x / T::STRIDE];

        sum = fmaf (in.w, w[3], fmaf (in.z, w[2], fmaf (in.y, w[1], fmaf (in.x, w[0], sum))));
      }
    }
  }
}

template <int Name>
static __device__ __forceinline__ void
run_layer (const CfAdaptive &adaptive, int task, LayerRoom &room)
{
  using T = Tiling<Name>;
  constexpr int RESULTS = T::ROWS * RUN * T::OUTPUTS;
  CfFeatures &features = adaptive.scratch->features;
  CfLayerData data = cf_layer_data ((CfLayerName) Name, &file.weights, &features);
  int own = threadIdx.x % T::OUTPUTS, output = task % T::SHARES * T::OUTPUTS + own;
  int slice = threadIdx.x / T::OUTPUTS % T::SLICES, row = threadIdx.x / T::OUTPUTS / T::SLICES;
  int left = task / T::SHARES % (T::SIZE / RUN) * RUN,
      top = task / T::SHARES / (T::SIZE / RUN) * T::ROWS;
  float weights[9][SLICE], bias = data.weights[9 * T::INPUTS * T::ALL_OUTPUTS + output];

#pragma unroll
  for (int i = 0; i < 9 * SLICE; i++)
    weights[i / SLICE][i % SLICE] =
        data.weights[(i / SLICE * T::INPUTS + slice * SLICE + i % SLICE) * T::ALL_OUTPUTS + output];
  if constexpr (Name == CF_LAYER_UP32) {
    CF_TEAM_EACH (i, (int) (sizeof room.head / sizeof (float)))
      ((float *) &room.head)[i] = ((const float *) &file.weights.head)[i];
  }

  auto work = [&] (bool is_ready) {
    float sums[RUN] = {};

    convolve<T> ((const float4 *) room.input + row * T::STRIDE * T::IN_COLUMNS * T::SLICES + slice,
        weights, sums);
#pragma unroll
    for (int x = 0; x < RUN; x++)
      room.parts[slice * RESULTS + (row * RUN + x) * T::OUTPUTS + own] = sums[x];
    __syncthreads ();
    CF_TEAM_EACH (i, RESULTS) {
      int pixel = i / T::OUTPUTS, place = (top + pixel / RUN) * T::SIZE + left + pixel % RUN;
      float sum = bias;

#pragma unroll
      for (int s = 0; s < T::SLICES; s++)
        sum += room.parts[s * RESULTS + i];
      if constexpr (Name == CF_LAYER_UP32)
        room.fine[pixel][own] = cf_max (sum, 0);
      else if (is_ready)
        publish (&data.output[place * T::ALL_OUTPUTS + output], sum, 0);
    }
    if constexpr (Name == CF_LAYER_UP32)
      run_head (features, left, top, is_ready, room);
  };

  if constexpr (Name == CF_LAYER_DOWN64) {
    describe_cells (adaptive, 2 * left - 1, 2 * top - 1, room.input);
    __syncthreads ();
    work (true);
  } else {
    when_ready (
        omen_of<Name> (features),
        [&] {
          return fetch_input<Name> (data, left * T::STRIDE - 1, top * T::STRIDE - 1, room.input);
        },
        work);
  }
}

static __device__ __forceinline__ void
run_scene (const CfAdaptive &adaptive, CfSceneRoom &room)
{
  CfFeatures &features = adaptive.scratch->features;
  CfOutlook outlook = cf_outlook (&adaptive, &outlook_room);

  await<CF_LAYER_DOWN64, POINTS> (adaptive);
  cf_outlook_store (&adaptive, &outlook, &outlook_room);
  cf_scene_prepare (&adaptive, &room);
  signal (adaptive, OUTLOOK_STORED);

  auto fetch = [&] {
    float values[CF_PLACES * CF_COARSE / THREADS], sum = 0;

    CF_TEAM_ALL (i, CF_PLACES * CF_COARSE)
      values[turn_] = ((CfActivation *) features.across8)[i];
    CF_TEAM_ALL (i, CF_PLACES * CF_COARSE)
      sum += room.features[i / CF_COARSE][i % CF_COARSE] = values[turn_];
    return sum;
  };

  when_ready (features.down8, fetch, [&] (bool is_ready) {
    if (adaptive.judges)
      cf_scene_judge (&outlook, &file.weights, &room);
    if (is_ready && threadIdx.x < CF_FIGURES)
      publish (&features.figures[threadIdx.x],
          (adaptive.judges ? room.figures : room.before)[threadIdx.x]);
  });
}

static __device__ __forceinline__ void
run_finish (const CfAdaptive &adaptive, CfMapsRoom &room)
{
  const CfFeatures &features = adaptive.scratch->features;

  await<POINTS, OUTLOOK_STORED> (adaptive);
  if (adaptive.job.state->adaptive.weight == 1)
    await<SURVEY> (adaptive);

  CfOverview view = cf_maps_prepare (&adaptive, &room);

  signal (adaptive, STATE_READ);

  auto fetch = [&] {
    float values[4 * CF_ALL_POINTS / THREADS];
    float sum = ((CfActivation *) features.figures)[min (threadIdx.x, CF_FIGURES - 1)];

    CF_TEAM_ALL (i, 4 * CF_ALL_POINTS)
      values[turn_] = ((CfActivation *) features.head)[i];
    if (threadIdx.x < CF_FIGURES)
      room.state.adaptive.figures[threadIdx.x] = sum;
    CF_TEAM_ALL (i, 4 * CF_ALL_POINTS)
      sum += room.head[i / 4][i % 4] = values[turn_];
    return sum;
  };

  when_ready (features.up16, fetch, [&] (bool is_ready) {
    if (is_ready)
      cf_admit_next_kernel ();
    cf_maps_finish (&adaptive, view, &room);
  });
}

/* Two rows of points, with a thread for each column of cells. */
static __device__ __forceinline__ void
make_points (CfScratch *scratch, int task)
{
  int x = threadIdx.x % CF_CELLS, y = 2 * task + threadIdx.x / CF_CELLS;
  CfPoint sum = {};

#pragma unroll
  for (int row = 0; row < CF_POINT_CELLS; row++)
    cf_point_add (&sum, cf_cell_share (&scratch->thumbnail, x, y * CF_POINT_CELLS + row));
  for (int apart = 1; apart < CF_POINT_CELLS; apart *= 2) {
    auto other = [&] (float value) { return __shfl_xor_sync (~0u, value, apart); };

    cf_point_add (&sum,
        { { other (sum.rgb[0]), other (sum.rgb[1]), other (sum.rgb[2]) }, other (sum.weight),
            other (sum.detail) });
  }
  if (x % CF_POINT_CELLS == 0)
    scratch->points[y * CF_POINTS + x / CF_POINT_CELLS] = sum;
}

/* Not inlined: the compiler would work out every stage's indices before the loop, and spill them.
 */
template <int Stage>
static __device__ __noinline__ void
run_task (const CfAdaptive &adaptive, int task)
{
  Room &room = shared_room;
  bool is_constant = __isGridConstant (&adaptive);

  __builtin_assume (is_constant);
  if constexpr (Stage < CF_LAYERS) {
    run_layer<Stage> (adaptive, task, room.layer);
  } else if constexpr (Stage == SURVEY) {
    if (adaptive.judges && !cf_adaptive_starts_afresh (&adaptive.job))
      cf_survey_part (&adaptive, (CfSurveyPart) task, false, &room.survey);
  } else if constexpr (Stage == POINTS) {
    make_points (adaptive.scratch, task);
  } else if constexpr (Stage == SCENE) {
    run_scene (adaptive, room.scene);
  } else if constexpr (Stage == FINISH) {
    run_finish (adaptive, room.maps);
  } else {
    await<SURVEY, STATE_READ> (adaptive);
    if (threadIdx.x == 0 && adaptive.is_last)
      cf_survey_hand_on (&adaptive);
  }
}

/* Returns whether there may be more tasks. */
template <int Stage, int... Later>
static __device__ __forceinline__ bool
run_among (const CfAdaptive &adaptive, int task)
{
  if (task < count_tasks<Stage> ()) {
    run_task<Stage> (adaptive, task);
    if (Stage == CF_LAYER_DOWN64 || Stage == SURVEY || Stage == POINTS)
      signal (adaptive, Stage);
    else
      __syncthreads ();
    return Stage != FINISH && Stage != HAND_ON;
  }
  if constexpr (sizeof...(Later) > 0)
    return run_among<Later...> (adaptive, task - count_tasks<Stage> ());
  else
    return false;
}

static __global__ void
__launch_bounds__ (THREADS, 3) estimate (const __grid_constant__ CfAdaptive adaptive)
{
  __shared__ int task;

  cf_await_kernel_before ();
  do {
    if (threadIdx.x == 32)
      task = (int) counter (adaptive, TAKEN).fetch_add (1, cuda::memory_order_relaxed);
    __syncthreads ();
  } while (run_among<SURVEY, CF_LAYER_DOWN64, POINTS, CF_LAYER_DOWN32, CF_LAYER_DOWN16,
      CF_LAYER_DOWN8, CF_LAYER_ACROSS16, CF_LAYER_ACROSS8, SCENE, CF_LAYER_UP16, CF_LAYER_UP32,
      FINISH, HAND_ON> (adaptive, task));
}

gboolean
cf_adaptive_estimate_cuda (const CfAdaptive *adaptive, CfStream *stream, GError **error)
{
  CfLaunch shape = { dim3 (adaptive->is_alone ? BLOCKS_ALONE : BLOCKS), dim3 (THREADS) };

  shape.starts_early = adaptive->is_alone;
  return cf_launch<estimate> (shape, stream, error, *adaptive);
}
