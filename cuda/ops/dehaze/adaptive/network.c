/* The network's interpreter for the CPU. A layer is done sooner than another thread wakes, so one
 * thread runs them all. */
#include "ops/dehaze/adaptive/network.h"

#include <string.h>

static const uint16_t halves[] = {
#include "ops/dehaze/adaptive/weights.inc"
};

/* The same as floats. Within a convolution's 16 outputs, they go by row, column and input. */
static _Alignas(64) float weights[G_N_ELEMENTS (halves)];

/* Eight vectors of sums stay in registers. They hold a block of outputs, of as many pixels as fit.
 */
#define SUMS 8
#define BLOCK CF_WEIGHT_BLOCK

static float
half_to_float (uint16_t bits)
{
  int exponent = bits >> 10 & 31;
  float size = ldexpf ((float) ((bits & 1023) + (exponent ? 1024 : 0)), MAX (exponent, 1) - 25);

  return bits >> 15 ? -size : size;
}

/* Of a block of outputs, with the padding of the inputs. */
static int
count_weights (const CfLayer *layer)
{
  return cf_divide_up (layer->inputs, BLOCK) * layer->kernel * layer->kernel * BLOCK * BLOCK;
}

static gpointer
unpack_weights (gpointer unused)
{
  for (gsize i = 0; i < G_N_ELEMENTS (halves); i++)
    weights[i] = half_to_float (halves[i]);
  for (const CfLayer *layer = cf_layers; layer < cf_layers + CF_LAYERS; layer++) {
    int taps = layer->kernel * layer->kernel;

    for (int out = 0; layer->kind == CF_LAYER_CONV && out < layer->outputs; out++) {
      int first = layer->weights + out / BLOCK * count_weights (layer);

      for (int i = 0; i < taps * layer->inputs; i++) {
        int tap = i / layer->inputs, in = i % layer->inputs;

        weights[first + i * BLOCK + out % BLOCK] = half_to_float (
            halves[first + ((in / BLOCK * taps + tap) * BLOCK + out % BLOCK) * BLOCK + in % BLOCK]);
      }
    }
  }
  return NULL;
}

typedef struct {
  CfEstimate *estimate;
  float *activations;
  bool wraps;
} Run;

/* Row @y of a convolution's input, from the column before the first to that after the last. */
CF_INLINE void
fetch_row (const Run *run, const CfLayer *layer, int y, float *restrict row)
{
  gsize size = (gsize) layer->size * layer->stride, inputs = layer->inputs;

  if (y < 0 || y >= (int) size) {
    memset (row, 0, (size + 2) * inputs * sizeof *row);
    return;
  }
  memcpy (row + inputs, run->activations + cf_tensor_offset (layer->source) + y * size * inputs,
      size * inputs * sizeof *row);
  if (layer->coarse >= 0) {
    gsize channels = cf_tensor_channels (layer->coarse);
    const float *coarse = run->activations + cf_tensor_offset (layer->coarse);
    const float *near = coarse + y / 2 * size / 2 * channels;
    const float *far = coarse + cf_doubling_neighbour (y, (int) size, false) * size / 2 * channels;

    for (gsize x = 0; x < size; x++) {
      gsize own = x / 2 * channels;
      gsize other = cf_doubling_neighbour ((int) x, (int) size, run->wraps) * channels;

      for (gsize c = 0; c < inputs; c++)
        row[(x + 1) * inputs + c] += 0.5625f * near[own + c] +
            0.1875f * (near[other + c] + far[own + c]) + 0.0625f * far[other + c];
    }
  }
  if (run->wraps) {
    memcpy (row, row + size * inputs, inputs * sizeof *row);
    memcpy (row + (size + 1) * inputs, row + inputs, inputs * sizeof *row);
  } else {
    memset (row, 0, inputs * sizeof *row);
    memset (row + (size + 1) * inputs, 0, inputs * sizeof *row);
  }
}

/* One block of outputs for a row. A macro, as a vector's type cannot depend on an argument. */
#define DEFINE_CONVOLVE(lanes) \
  CF_INLINE void convolve_##lanes (const CfLayer *layer, const float *block, const float *bias, \
      float *const *rows, float *restrict out, gsize pitch) \
  { \
    typedef float Vector \
        __attribute__ ((vector_size ((lanes) * sizeof (float)), aligned (4), may_alias)); \
    const int vectors = BLOCK / (lanes), length = layer->kernel * layer->inputs; \
    gsize step = (gsize) layer->stride * layer->inputs; \
\
    for (int x = 0; x < layer->size; x += SUMS / vectors) { \
      const Vector *weight = (const Vector *) block; \
      Vector sums[SUMS]; \
\
      CF_UNROLL (8) \
      for (int i = 0; i < SUMS; i++) \
        sums[i] = ((const Vector *) bias)[i % vectors]; \
      for (int row = 0; row < layer->kernel; row++) { \
        const float *in = rows[row] + x * step + (layer->kernel == 1 ? layer->inputs : 0); \
\
        for (int j = 0; j < length; j += 8, in += 8, weight += 8 * (gsize) vectors) { \
          CF_UNROLL (64) \
          for (int i = 0; i < 8 * SUMS; i++) \
            sums[i % SUMS] += weight[i / SUMS * vectors + i % vectors] * \
                in[i % SUMS / vectors * step + i / SUMS]; \
        } \
      } \
      CF_UNROLL (8) \
      for (int i = 0; i < SUMS; i++) \
        ((Vector *) (out + (x + i / vectors) * pitch))[i % vectors] = sums[i]; \
    } \
  }

DEFINE_CONVOLVE (4)
DEFINE_CONVOLVE (8)
DEFINE_CONVOLVE (16)

CF_VECTORISED static void
run_convolution (const Run *run, int index)
{
  const CfLayer layer = cf_layers[index];
  int blocks = cf_divide_up (layer.outputs, BLOCK), lanes = CF_LANES, next = 0;
  gsize pitch = (gsize) blocks * BLOCK,
        length = (layer.size * layer.stride + 2) * (gsize) layer.inputs;
  const float *first = weights + layer.weights,
              *own_bias = first + (gsize) blocks * count_weights (&layer);
  float ring[layer.kernel][length], bias[pitch], last[layer.size * pitch];
  float floor = layer.relu ? 0 : -1e30f;

  for (int i = 0; i < (int) pitch; i++)
    bias[i] = own_bias[i] +
        (layer.context >= 0 && i < layer.outputs ? run->estimate->globals[layer.context + i] : 0);
  for (int y = 0; y < layer.size; y++) {
    float *tensor = run->activations + cf_tensor_offset (index + 1);
    float *out = index < CF_LAYERS - 1 ? tensor + (gsize) y * layer.size * pitch : last, *rows[3];

    for (; next < y * layer.stride + layer.kernel; next++)
      fetch_row (run, &layer, next - layer.kernel / 2, ring[next % layer.kernel]);
    for (int row = 0; row < layer.kernel; row++)
      rows[row] = ring[(y * layer.stride + row) % layer.kernel];
    for (gsize i = 0; i < pitch; i += BLOCK) {
      const float *block = first + i / BLOCK * count_weights (&layer);

      if (lanes == 16)
        convolve_16 (&layer, block, bias + i, rows, out + i, pitch);
      else if (lanes == 8)
        convolve_8 (&layer, block, bias + i, rows, out + i, pitch);
      else
        convolve_4 (&layer, block, bias + i, rows, out + i, pitch);
    }
    for (gsize i = 0; i < layer.size * pitch; i++)
      out[i] = cf_max (out[i], floor);
    for (int c = 0; out == last && c < CF_NODE_OUTPUTS; c++) {
      for (int x = 0; x < CF_GRID_SIZE; x++)
        run->estimate->outputs[c][y * CF_GRID_SIZE + x] = last[x * pitch + c];
    }
  }
}

/* Returns where the next weights begin. */
CF_INLINE const float *
run_dense (const float *rows, const float *in, int inputs, float *restrict out, int outputs)
{
  memcpy (out, rows + (gsize) inputs * outputs, outputs * sizeof *out);
  for (int i = 0; i < inputs; i++, rows += outputs) {
    for (int j = 0; j < outputs; j++)
      out[j] += in[i] * rows[j];
  }
  return rows + outputs;
}

CF_VECTORISED static void
run_global (const Run *run, const CfLayer *layer)
{
  int channels = cf_tensor_channels (layer->source);
  const float *source = run->activations + cf_tensor_offset (layer->source);
  float inputs[layer->inputs], hidden[layer->hidden], votes[4] = { 0 }, total = 0;

  memset (inputs, 0, sizeof inputs);
  for (int place = 0; place < CF_PLACES; place++, source += channels) {
    float means[4];

    for (int c = 0; c < 4; c++)
      means[c] = cf_place_mean (run->estimate, place, c);
    for (int c = 0; c < channels; c++) {
      inputs[c] += means[CF_WEIGHT] * source[c];
      inputs[channels + c] = cf_max (inputs[channels + c], means[CF_WEIGHT] * source[c]);
    }
    total += means[CF_WEIGHT];
    cf_place_vote (means, source[channels - 1], votes);
  }
  for (int c = 0; c < channels; c++)
    inputs[c] /= cf_max (total, 1e-4f);
  cf_global_describe_light (run->estimate, votes, inputs + 2 * (gsize) channels);

  const float *next =
      run_dense (weights + layer->weights, inputs, layer->inputs, hidden, layer->hidden);

  for (int i = 0; i < layer->hidden; i++)
    hidden[i] = cf_max (hidden[i], 0);
  run_dense (next, hidden, layer->hidden, run->estimate->globals, layer->outputs);
}

void
cf_network_run_cpu (const CfAdaptive *adaptive, int estimate)
{
  static GOnce once = G_ONCE_INIT;
  Run run = { &adaptive->scratch->estimates[estimate], cf_network_activations (adaptive, estimate),
    cf_adaptive_wraps (adaptive, estimate) };

  g_once (&once, unpack_weights, NULL);
  cf_features_make_cpu (run.estimate, run.activations);
  for (int i = 0; i < CF_LAYERS; i++) {
    if (cf_layers[i].kind == CF_LAYER_CONV)
      run_convolution (&run, i);
    else
      run_global (&run, &cf_layers[i]);
  }
}
