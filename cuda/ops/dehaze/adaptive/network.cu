/* The network's interpreter for the GPU. Each block takes a band of every layer's rows. From Hopper
 * on, the blocks are a cluster, which waits for each layer at a barrier, so one launch runs them
 * all. Older chips take a launch for each.
 *
 * Nearly all the time is latency, so a layer's weights go to registers before that wait. */
#include "ops/dehaze/adaptive/features.cuh"
#include "runtime/launch.cuh"

constexpr int SHARED_BYTES = 46 * 1024, MOST_CHANNELS = 128;

alignas (16) static __device__ const uint16_t weights[] = {
#include "ops/dehaze/adaptive/weights.inc"
};

/* Step 0 makes the features, and step i + 1 runs layer i. A row of blocks makes an estimate. */
struct Launch {
  CfEstimate *estimates;
  __half *activations[2];
  bool wraps[2];
  int step; /* the only one, where there are no clusters */
};

/* A plain load of a constant would be moved behind the next wait. */
static __device__ __forceinline__ uint2
load_now (const uint2 *address)
{
  uint2 value;

  asm volatile("ld.global.ca.v2.u32 {%0, %1}, [%2];" : "=r"(value.x), "=r"(value.y) : "l"(address));
  return value;
}

static __device__ __forceinline__ float
weight_at (int index)
{
  return __half2float (__ushort_as_half (weights[index]));
}

/* sums += weights * pixels, for 16 outputs, 16 inputs and 8 pixels. Lane 4 * g + t holds inputs
 * 4 * t to 4 * t + 3: of outputs g and g + 8, and of pixel g. It gets those outputs of pixels 2 * t
 * and 2 * t + 1. */
static __device__ __forceinline__ void
multiply (float *sums, uint2 low, uint2 high, uint2 pixel)
{
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
      "{%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(low.x), "r"(high.x), "r"(low.y), "r"(high.y), "r"(pixel.x), "r"(pixel.y));
#else
  for (int half = 0; half < 2; half++)
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
        "{%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(half ? low.y : low.x), "r"(half ? high.y : high.x), "r"(half ? pixel.y : pixel.x));
#endif
}

/* A warp keeps up to nine blocks of weights, and applies them to its share of the band's pixels.
 * With a kernel of 3 those cover 16 inputs, and the warps' parts are summed afterwards. */
template <int Index>
struct Convolution {
  static constexpr CfLayer LAYER = cf_layers[Index];
  static constexpr int KERNEL = LAYER.kernel, STRIDE = LAYER.stride, SIZE = LAYER.size;
  static constexpr int INPUTS = LAYER.inputs, OUTPUTS = LAYER.outputs, CONTEXT = LAYER.context;
  static constexpr int WEIGHTS = LAYER.weights, SOURCE = LAYER.source, COARSE = LAYER.coarse;
  static constexpr bool RELU = LAYER.relu, IS_LAST = Index == CF_LAYERS - 1;

  static constexpr int ROWS = SIZE / BLOCKS, PIXELS = ROWS * SIZE, IN_SIZE = SIZE * STRIDE;
  static constexpr int IN_ROWS = (ROWS - 1) * STRIDE + KERNEL, IN_COLUMNS = IN_SIZE + KERNEL - 1;
  /* These pitches keep lanes off each other's banks. */
  static constexpr int PITCH = INPUTS == 8 ? 8 : INPUTS | (STRIDE == 2 ? 8 : 16);
  static constexpr int OUT_BLOCKS = (OUTPUTS + 15) / 16, SUM_PITCH = 16 * OUT_BLOCKS + 4;
  static constexpr int IN_BLOCKS = (INPUTS + 15) / 16, PARTS = KERNEL == 3 ? IN_BLOCKS : 1;
  static constexpr int STEPS = KERNEL == 3 ? 9 : IN_BLOCKS, SETS = OUT_BLOCKS * PARTS;
  static constexpr int SHARES = MAX (WARPS / SETS, 1), ROUNDS = (SETS + WARPS - 1) / WARPS;
  static constexpr int INPUT_BYTES = IN_ROWS * IN_COLUMNS * PITCH * (int) sizeof (__half);

  static_assert (SIZE % BLOCKS == 0 && INPUTS % 8 == 0 && (OUTPUTS % 16 == 0 || IS_LAST));
  static_assert (!IS_LAST || (KERNEL == 1 && STRIDE == 1 && COARSE < 0), "it reads only its band");
  static_assert (OUTPUTS <= MOST_CHANNELS);
  static_assert (INPUT_BYTES + PARTS * PIXELS * SUM_PITCH * sizeof (float) <= SHARED_BYTES);
  static_assert (!IS_LAST || (SIZE == CF_GRID_SIZE && OUTPUTS >= CF_NODE_OUTPUTS));

  static __device__ __forceinline__ Channels fetch (const Run &run, int x, int y, int channel)
  {
    int column = cf_tensor_column (x, IN_SIZE, run.wraps), row = CLAMP (y, 0, IN_SIZE - 1);
    Channels value = *(const Channels *) Tensor<SOURCE>::at (run, column, row, channel);

    if constexpr (COARSE >= 0) {
      int columns[2] = { column / 2, cf_doubling_neighbour (column, IN_SIZE, run.wraps) };
      int rows[2] = { row / 2, cf_doubling_neighbour (row, IN_SIZE, false) };
      Channels coarse[4];

      for (int i = 0; i < 4; i++)
        coarse[i] =
            *(const Channels *) Tensor<COARSE>::at (run, columns[i % 2], rows[i / 2], channel);
      for (int c = 0; c < 4; c++) {
        __half2 sum = __hmul2 (coarse[3].pair (c), __float2half2_rn (0.0625f));

        for (int i = 2; i >= 0; i--)
          sum = __hfma2 (coarse[i].pair (c), __float2half2_rn (i ? 0.1875f : 0.5625f), sum);
        value.pair (c) = __hadd2 (value.pair (c), sum);
      }
    }
    return row == y && (column == x || run.wraps) ? value : Channels{};
  }

  static __device__ __forceinline__ void fetch_band (const Run &run, __half *input)
  {
    constexpr int GROUPS = INPUTS / 8, ITEMS = IN_ROWS * IN_COLUMNS * GROUPS;
    Channels values[(ITEMS + THREADS - 1) / THREADS];

#pragma unroll
    for (int first = 0; first < ITEMS; first += THREADS) {
      unsigned i = first + threadIdx.x, pixel = i / GROUPS;

      if (i < ITEMS)
        values[first / THREADS] = fetch (run, (int) (pixel % IN_COLUMNS) - KERNEL / 2,
            (int) (blockIdx.x * ROWS * STRIDE + pixel / IN_COLUMNS) - KERNEL / 2, i % GROUPS * 8);
    }
#pragma unroll
    for (int first = 0; first < ITEMS; first += THREADS) {
      unsigned i = first + threadIdx.x;

      if (i < ITEMS)
        *(Channels *) (input + i / GROUPS * PITCH + i % GROUPS * 8) = values[first / THREADS];
    }
  }

  static __device__ __forceinline__ void convolve (
      const uint2 (*blocks)[2], unsigned set, unsigned share, const __half *input, float *sums)
  {
    unsigned g = threadIdx.x % 32 / 4, t = threadIdx.x % 4, part = set % PARTS;

#pragma unroll
    for (int first = 0; first < PIXELS; first += 8 * SHARES) {
      unsigned pixel = first + 8 * share;
      /* Beyond eight inputs the weights are zeros, so any finite value serves. */
      const __half *in = input + (pixel / SIZE * IN_COLUMNS + pixel % SIZE + g) * STRIDE * PITCH +
          16 * part + 4 * t % INPUTS;
      float *out = sums + (part * PIXELS + pixel + 2 * t) * SUM_PITCH + set / PARTS * 16 + g;
      float own[4] = {};

      if (PIXELS % (8 * SHARES) && pixel >= PIXELS)
        break;
#pragma unroll
      for (int i = 0; i < STEPS; i++)
        multiply (own, blocks[i][0], blocks[i][1],
            *(const uint2 *) (in + (KERNEL == 3 ? (i / 3 * IN_COLUMNS + i % 3) * PITCH : 16 * i)));
      for (int i = 0; i < 4; i++)
        out[i % 2 * SUM_PITCH + i / 2 * 8] = own[i];
    }
  }

  /* A thread finishes four outputs of a pixel at a time. The last layer's go out in planes. */
  static __device__ __forceinline__ void finish (
      const Run &run, const float *sums, const float *bias)
  {
    constexpr int GROUPS = (IS_LAST ? CF_NODE_OUTPUTS + 3 : OUTPUTS) / 4;

#pragma unroll
    for (int first = 0; first < PIXELS * GROUPS; first += THREADS) {
      unsigned i = first + threadIdx.x;
      unsigned pixel = IS_LAST ? i % PIXELS : i / GROUPS,
               channel = 4 * (IS_LAST ? i / PIXELS : i % GROUPS);

      if (i >= PIXELS * GROUPS)
        break;

      float4 sum = *(const float4 *) (bias + channel);

      for (int part = 0; part < PARTS; part++) {
        float4 more = *(const float4 *) (sums + (part * PIXELS + pixel) * SUM_PITCH + channel);

        sum = { sum.x + more.x, sum.y + more.y, sum.z + more.z, sum.w + more.w };
      }

      /* Whatever the frame holds, a half stays finite. */
      auto activate = [] (float value) { return cf_clamp (value, RELU ? 0 : -3e4f, 3e4f); };
      float out[4] = { activate (sum.x), activate (sum.y), activate (sum.z), activate (sum.w) };
      Channels halves;

      halves.pair (0) = __floats2half2_rn (out[0], out[1]);
      halves.pair (1) = __floats2half2_rn (out[2], out[3]);
      for (int c = 0; IS_LAST && c < 4; c++) {
        if (channel + c < CF_NODE_OUTPUTS)
          run.estimate->outputs[channel + c][blockIdx.x * PIXELS + pixel] = out[c];
      }
      if (!IS_LAST)
        *(uint2 *) (Tensor<Index + 1>::own_band (run) + pixel * OUTPUTS +
            channel) = { halves.bits[0], halves.bits[1] };
    }
  }

  static __device__ __forceinline__ void run_layer (const Run &run, float *bias)
  {
    __half *input = (__half *) run.shared;
    float *sums = (float *) (run.shared + INPUT_BYTES);
    unsigned warp = threadIdx.x / 32, output = min (threadIdx.x, OUTPUTS - 1);
    float own_bias = weight_at (WEIGHTS + SETS * STEPS * 256 + output);
    uint2 blocks[ROUNDS][STEPS][2];

#pragma unroll
    for (int i = 0; i < ROUNDS * STEPS * 2; i++) {
      unsigned set = (i / (STEPS * 2) * WARPS + warp) % SETS;

      blocks[i / (STEPS * 2)][i / 2 % STEPS][i % 2] = load_now ((const uint2 *) weights +
          (WEIGHTS / 4 + (set * STEPS * 2 + i % (STEPS * 2)) * 32 + threadIdx.x % 32));
    }
    await_tensor<Index> ();
    if constexpr (CONTEXT >= 0)
      own_bias += run.estimate->globals[CONTEXT + output];
    fetch_band (run, input);
    if (threadIdx.x < OUTPUTS)
      bias[threadIdx.x] = own_bias;
    __syncthreads ();
#pragma unroll
    for (int round = 0; round < ROUNDS; round++) {
      unsigned task = round * WARPS + warp;

      if (task < SETS * SHARES)
        convolve (blocks[round], task % SETS, task / SETS, input, sums);
    }
    __syncthreads ();
    finish (run, sums, bias);
  }
};

/* Each thread takes a part of the inputs to two outputs. */
template <int Inputs, int Outputs, int First>
struct Dense {
  static constexpr int PAIRS = Outputs / 2, PARTS = THREADS / PAIRS;
  static constexpr int LENGTH = (Inputs + PARTS - 1) / PARTS, END = First + (Inputs + 1) * Outputs;
  unsigned start = threadIdx.x / PAIRS * LENGTH;
  __half2 own[LENGTH];
  float bias;

  __device__ __forceinline__ Dense ()
  {
    const __half2 *pairs =
        (const __half2 *) weights + (First / 2 + start * PAIRS + threadIdx.x % PAIRS);

    for (int i = 0; i < LENGTH; i++)
      own[i] = start + i < Inputs ? pairs[i * PAIRS] : __float2half2_rn (0);
    bias = weight_at (END - Outputs + threadIdx.x % Outputs);
  }

  /* The first threads get the outputs. */
  __device__ __forceinline__ float apply (const float *inputs, float2 *parts) const
  {
    float2 sums = {};
    float sum = bias;

    __syncthreads ();
    for (int i = 0; i < LENGTH; i++) {
      float input = start + i < Inputs ? inputs[start + i] : 0;

      sums = { sums.x + __low2float (own[i]) * input, sums.y + __high2float (own[i]) * input };
    }
    parts[threadIdx.x] = sums;
    __syncthreads ();
    for (int part = 0; threadIdx.x < Outputs && part < PARTS; part++)
      sum += ((const float *) parts)[part * Outputs + threadIdx.x];
    return sum;
  }
};

template <int Index>
static __device__ __forceinline__ void
run_global (const Run &run)
{
  constexpr CfLayer LAYER = cf_layers[Index];
  constexpr int CHANNELS = (LAYER.inputs - 4) / 2, SOURCE = LAYER.source;
  constexpr int PARTS = 4, LENGTH = CF_PLACES / PARTS;
  static_assert (CHANNELS * PARTS <= THREADS - 32 && LAYER.outputs <= CF_MOST_GLOBAL_OUTPUTS);
  __shared__ float means[CF_PLACES][4];
  struct Shared {
    float sums[PARTS][CHANNELS], peaks[PARTS][CHANNELS], total;
    float inputs[LAYER.inputs], hidden[LAYER.hidden];
    float2 parts[THREADS];
  } &shared = *(Shared *) run.shared;
  const Dense<LAYER.inputs, LAYER.hidden, LAYER.weights> first;
  const Dense<LAYER.hidden, LAYER.outputs, decltype (first)::END> second;
  auto source = [&] (unsigned place, unsigned channel) {
    return __half2float (*Tensor<SOURCE>::at (run, place % 8, place / 8, channel));
  };
  unsigned thread = threadIdx.x;

  if (thread < CF_PLACES * 4)
    means[thread / 4][thread % 4] = cf_place_mean (run.estimate, thread / 4, thread % 4);
  await_tensor<Index> ();
  __syncthreads ();
  if (thread < CHANNELS * PARTS) {
    float sum = 0, peak = 0;

#pragma unroll
    for (int i = 0; i < LENGTH; i++) {
      unsigned place = thread / CHANNELS * LENGTH + i;
      float value = means[place][CF_WEIGHT] * source (place, thread % CHANNELS);

      sum += value;
      peak = cf_max (peak, value);
    }
    shared.sums[thread / CHANNELS][thread % CHANNELS] = sum;
    shared.peaks[thread / CHANNELS][thread % CHANNELS] = peak;
  } else if (thread >= THREADS - 32) {
    float votes[5] = {};

#pragma unroll
    for (int i = 0; i < CF_PLACES / 32; i++) {
      unsigned place = 32 * i + thread % 32;

      cf_place_vote (means[place], source (place, CHANNELS - 1), votes);
      votes[4] += means[place][CF_WEIGHT];
    }
    for (float &sum : votes)
      sum = cf_sum_over_lanes (sum);
    if (thread % 32 == 0) {
      cf_global_describe_light (run.estimate, votes, shared.inputs + 2 * CHANNELS);
      shared.total = votes[4];
    }
  }
  __syncthreads ();
  if (thread < CHANNELS) {
    float sum = 0, peak = 0;

    for (int part = 0; part < PARTS; part++) {
      sum += shared.sums[part][thread];
      peak = cf_max (peak, shared.peaks[part][thread]);
    }
    shared.inputs[thread] = cf_divide (sum, cf_max (shared.total, 1e-4f));
    shared.inputs[CHANNELS + thread] = peak;
  }

  float value = first.apply (shared.inputs, shared.parts);

  if (thread < LAYER.hidden)
    shared.hidden[thread] = cf_max (value, 0);
  value = second.apply (shared.hidden, shared.parts);
  if (thread < LAYER.outputs)
    run.estimate->globals[thread] = value;
}

static __device__ __forceinline__ bool
takes_step (const Launch &launch, int step)
{
#if __CUDA_ARCH__ >= 900
  return true;
#else
  return step == launch.step;
#endif
}

template <int Index>
static __device__ __forceinline__ void
run_layers (const Launch &launch, Run run, float *bias)
{
  if constexpr (Index < CF_LAYERS) {
    constexpr bool IS_GLOBAL = cf_layers[Index].kind == CF_LAYER_GLOBAL;

    if (takes_step (launch, Index + 1)) {
      if constexpr (IS_GLOBAL)
        run_global<Index> (run);
      else
        Convolution<Index>::run_layer (run, bias);
      if (!IS_GLOBAL && Index < CF_LAYERS - 1)
        publish_tensor ();
    }
    run_layers<Index + 1> (launch, run, bias);
  }
}

/* The bound leaves a third of the registers to other kernels. */
static __global__ void
#if __CUDA_ARCH__ >= 900
__cluster_dims__ (BLOCKS)
#endif
    __launch_bounds__ (THREADS * 3 / 2) run_network (const __grid_constant__ Launch launch)
{
  __shared__ uint4 shared[SHARED_BYTES / sizeof (uint4)];
  alignas (16) __shared__ float bias[MOST_CHANNELS];
  Run run = { launch.estimates + blockIdx.y, launch.activations[blockIdx.y],
    launch.wraps[blockIdx.y], (uint8_t *) shared };

  cf_await_kernel_before ();
  cf_admit_next_kernel ();
  if (takes_step (launch, 0)) {
    make_features (run);
    publish_tensor (true);
  }
  run_layers<0> (launch, run, bias);
  /* No block ends while others still read its bands. */
  static_assert (cf_layers[CF_LAYERS - 2].kind == CF_LAYER_CONV);
  await_cluster ();
}

gboolean
cf_network_run_cuda (const CfAdaptive *adaptive, CfStream *stream, GError **error)
{
  bool has_clusters = cf_cuda_current_gpu ()->ptx_version >= 90;
  CfLaunch shape = { dim3 (BLOCKS, adaptive->estimates), dim3 (THREADS) };
  Launch launch = { adaptive->scratch->estimates };

  shape.starts_early = true;
  shape.shared_bytes = has_clusters ? cf_tensor_offset (CF_LAYERS) / BLOCKS * sizeof (__half) : 0;
  /* The limit lasts, and every stream begins with a restart. */
  if (adaptive->job.restart &&
      !CF_CUDA (cudaFuncSetAttribute (run_network, cudaFuncAttributeMaxDynamicSharedMemorySize,
                    (int) shape.shared_bytes),
          error))
    return FALSE;
  for (int i = 0; i < adaptive->estimates; i++) {
    launch.activations[i] = (__half *) cf_network_activations (adaptive, i);
    launch.wraps[i] = cf_adaptive_wraps (adaptive, i);
  }
  for (; launch.step <= (has_clusters ? 0 : CF_LAYERS); launch.step++) {
    if (!cf_launch<run_network> (shape, stream, error, launch))
      return FALSE;
  }
  return TRUE;
}
