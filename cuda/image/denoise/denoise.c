/* The layout of the denoiser's state, and its plan for a frame. */
#include "image/copy.h"
#include "image/denoise/filter.h"

#include <string.h>

#define ALIGNMENT 256

/* Each frame reads one of the two histories and estimates, and writes the other. */
typedef struct {
  CfNoiseState *noise_state;
  CfNoise *noise[2];
  CfDenoiseHistory history[2][3];
} State;

static int
pad (int size)
{
  return cf_divide_up (size, CF_DENOISE_TILE) * CF_DENOISE_TILE;
}

/* With no @memory, this only counts. */
static void *
take (uint8_t *memory, gsize *used, gsize size)
{
  gsize start = *used;

  *used += (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  return memory ? memory + start : NULL;
}

static State
lay_out (const CfFrame *src, bool temporal, uint8_t *memory, gsize *used)
{
  State state = { take (memory, used, sizeof (CfNoiseState)) };

  for (int i = 0; i < 2; i++) {
    state.noise[i] = take (memory, used, sizeof (CfNoise));
    for (int c = 0; c < cf_channel_count (&src->format); c++) {
      gsize columns = pad (cf_channel_width (src, c)), rows = pad (cf_channel_height (src, c));
      gsize samples = columns * (temporal ? rows : 2);
      CfDenoiseHistory *history = &state.history[i][c];

      history->means = take (memory, used, samples * sizeof *history->means);
      history->gains = take (memory, used, samples / 4);
      history->tiles = take (memory, used, columns * rows / 64 * sizeof *history->tiles);
    }
  }
  return state;
}

/* The fields of an interlaced frame are two streams. Each must have a row of chroma. */
static int
count_parts (const CfFrame *frame)
{
  return frame->format.interlaced && frame->height > 1 && cf_frame_chroma_rows (frame) > 1 ? 2 : 1;
}

static CfFrame
get_part (const CfFrame *frame, int index)
{
  return count_parts (frame) == 2 ? cf_frame_field (frame, index) : *frame;
}

gsize
cf_denoise_state_size (const CfDenoiseJob *job)
{
  gsize size = 0;

  for (int i = 0; i < count_parts (&job->src); i++) {
    CfFrame part = get_part (&job->src, i);

    lay_out (&part, job->temporal, NULL, &size);
  }
  return size;
}

/* @after picks the history to write. */
static CfDenoisePass
plan_pass (const CfDenoiseJob *job, int part, const State *state, int after)
{
  const CfFormat *format = &job->src.format;
  float boost = MAX (job->strength, 1), deviation = job->noise * CF_CHANNEL_LEVEL;
  float unit = cf_channel_unit (format);
  CfDenoisePass pass = {
    .src = get_part (&job->src, part),
    .dst = get_part (&job->dst, part),
    .noise = state->noise[job->frame ? !after : 0],
    .variance_factor = boost,
    .forgets = job->frame == 0 || !job->temporal,
    .remembers = job->temporal,
    .step = unit * boost * (format->depth > 8 ? 2.0f : 1.0f),
    .kept = job->writes_correction ? 0 : 1,
    .offset = job->writes_correction ? CF_CHANNEL_MIDDLE : 0,
    .amount = MIN (job->strength, 1) * (job->writes_correction ? CF_DENOISE_CORRECTION_STEPS : 1),
  };

  for (int c = 0; c < cf_channel_count (format); c++) {
    int width = cf_channel_width (&pass.src, c), height = cf_channel_height (&pass.src, c);
    float variance = MAX (deviation * deviation * cf_channel_variance (format, c), 1);

    /* In luma a blotch may be something real, and faint. */
    pass.channel[c] = (CfDenoiseChannel){ width, height, pad (width), pad (height),
      job->temporal ? pad (width) : 0, state->history[!after][c], state->history[after][c],
      job->noise > 0 ? variance : 0, c ? 2.0f : 0.0f };
  }
  return pass;
}

int
cf_denoise_plan (const CfDenoiseJob *job, CfDenoisePlan plans[2])
{
  int count = count_parts (&job->src), after = (int) (job->frame % 2);
  gsize used = 0;

  for (int i = 0; i < count; i++) {
    CfFrame src = get_part (&job->src, i);
    State state = lay_out (&src, job->temporal, job->state, &used);
    CfDenoisePlan *plan = &plans[i];

    plan->estimate = (CfNoiseJob){ src, state.noise_state, job->frame == 0, state.noise[after],
      i == 0 ? job->report : NULL };
    plan->n_passes = 0;
    if (job->dst.width == 0)
      continue;
    if (job->frame == 0) {
      plan->pass[plan->n_passes] = plan_pass (job, i, &state, !after);
      plan->pass[plan->n_passes].remembers = false;
      plan->pass[plan->n_passes++].only_tiles = true;
    }
    plan->pass[plan->n_passes++] = plan_pass (job, i, &state, after);
  }
  return count;
}

static void
fill_with_middle (const CfFrame *frame)
{
  const CfFormat *format = &frame->format;
  int middle = cf_format_order_bytes (format, 1 << (format->depth - 1 + format->shift));

  for (const CfPlane *plane = frame->plane; plane < frame->plane + format->n_planes; plane++) {
    if (format->sample_bytes == 1)
      memset (plane->data, middle, plane->row_bytes);
    for (int i = 0; format->sample_bytes == 2 && i < plane->row_bytes / 2; i++)
      ((uint16_t *) plane->data)[i] = (uint16_t) middle;
    for (int y = 1; y < plane->rows; y++)
      memcpy (plane->data + y * plane->stride, plane->data, plane->row_bytes);
  }
}

static void
run_pass (const CfDenoisePass *pass, bool is_unused, CfWorkers *workers)
{
  int channels = cf_channel_count (&pass->src.format);

  if (!is_unused &&
      (cf_denoise_tuning (pass, false, 0).amount > 0 ||
          (channels > 1 && cf_denoise_tuning (pass, true, 0).amount > 0))) {
    cf_denoise_filter_cpu (pass, workers);
    return;
  }
  for (const CfDenoiseChannel *c = pass->channel; c < pass->channel + channels; c++)
    memset (c->after.tiles, 0, (gsize) c->columns * c->rows / 64 * sizeof (CfDenoiseTile));
  if (pass->only_tiles || is_unused)
    return;
  if (pass->kept > 0)
    cf_frame_copy_on_host (&(CfFrameCopy){ pass->dst, pass->src, CF_REGION_ALL }, workers);
  else
    fill_with_middle (&pass->dst);
}

static void
clear_cpu (const void *data, CfWorkers *workers)
{
  CfDenoisePlan plans[2];
  int count = cf_denoise_plan (data, plans);

  for (int i = 0; i < count; i++)
    memset (plans[i].estimate.state, 0, sizeof (CfNoiseState));
}

const CfOperation cf_denoise_clear_operation = { sizeof (CfDenoiseJob), clear_cpu,
  CF_IF_CUDA (cf_denoise_clear_cuda) };

static void
run_cpu (const void *data, CfWorkers *workers)
{
  const CfDenoiseJob *job = data;
  CfDenoisePlan plans[2];
  int count = cf_denoise_plan (job, plans);

  for (int i = 0; i < count; i++) {
    cf_noise_estimate_cpu (&plans[i].estimate);
    for (int p = 0; p < plans[i].n_passes; p++)
      run_pass (&plans[i].pass[p], job->is_unused && *job->is_unused, workers);
  }
}

const CfOperation cf_denoise_operation = { sizeof (CfDenoiseJob), run_cpu,
  CF_IF_CUDA (cf_denoise_run_cuda) };
