#include "ops/blend/mix.h"

#include "image/convert.h"
#include "image/transfer.h"

#include <string.h>

#define BYTES_PER_TASK 262144

bool
cf_mix_can_read (const CfFormat *back, const CfFormat *front)
{
  if (back->n_components == 4)
    return back->depth == 8 && front->depth == 8 && front->n_components == 4 &&
        back->full_range == front->full_range && !cf_color_map (front, back).needed;
  return !back->big_endian && !cf_format_needs_converting (front, back);
}

CfMixKind
cf_mix_choose_kind (const CfFormat *back, const CfFormat *front)
{
  for (int c = 0; c < back->n_components; c++) {
    if (back->component[c].offset != front->component[c].offset)
      return CF_MIX_PIXELS;
  }
  if (back->has_alpha || front->has_alpha)
    return CF_MIX_PIXELS;
  return back->sample_bytes == 2 ? CF_MIX_SHORTS : CF_MIX_BYTES;
}

CfMixJob
cf_mix_job (const CfFrame *back, const CfFrame *result, const CfFrame *front, float alpha)
{
  const CfFormat *format = &back->format;

  return (CfMixJob){
    .back = *back,
    .front = *front,
    .result = *result,
    .kind = cf_mix_choose_kind (format, &front->format),
    .alpha_per_level = front->format.has_alpha ? alpha / 255 : 0,
    .alpha_at_zero = front->format.has_alpha ? 0 : alpha,
    .weight = (uint32_t) lroundf (alpha * (format->sample_bytes == 2 ? 65536.0f : 256.0f)),
    .padding = format->n_components == 4 ? 0xffu << format->component[3].offset * 8 : 0,
  };
}

CF_INLINE float
get_byte (uint32_t word, const CfFormat *format, int component)
{
  return (float) (int) (word >> format->component[component].offset * 8 & 0xff);
}

CF_INLINE uint32_t
put_byte (float value, const CfFormat *format, int component)
{
  return (uint32_t) (int) (value + 0.5f) << format->component[component].offset * 8;
}

CF_INLINE CfBlendPixel
get_pixel (uint32_t word, const CfFormat *format)
{
  return (CfBlendPixel){ get_byte (word, format, 0), get_byte (word, format, 1),
    get_byte (word, format, 2), get_byte (word, format, 3) };
}

CF_INLINE uint32_t
mix_word (const CfMixJob *job, uint32_t back, uint32_t front, CfMixKind kind, bool back_has_alpha)
{
  const CfFormat *format = &job->back.format;
  CfBlendPixel pixel;

  if (kind == CF_MIX_BYTES)
    return cf_mix_bytes (job, back, front);
  if (kind == CF_MIX_SHORTS)
    return cf_mix_shorts (job, back, front);
  pixel = cf_mix_pixel (
      job, get_pixel (back, format), get_pixel (front, &job->front.format), back_has_alpha);
  return put_byte (pixel.first, format, 0) | put_byte (pixel.second, format, 1) |
      put_byte (pixel.third, format, 2) | put_byte (pixel.alpha, format, 3);
}

CF_INLINE CfWord *
row_of (const CfPlane *plane, int y)
{
  return (CfWord *) (plane->data + y * plane->stride);
}

CF_INLINE void
mix_row_as (const CfMixJob *shared, int p, int y, CfMixKind kind, bool back_has_alpha)
{
  const CfWord *back = row_of (&shared->back.plane[p], y),
               *front = row_of (&shared->front.plane[p], y);
  CfWord *result = row_of (&shared->result.plane[p], y);
  int words = shared->back.plane[p].row_bytes / 4, rest = shared->back.plane[p].row_bytes % 4;
  CfMixJob job = *shared; /* which the stores cannot reach */

#pragma GCC ivdep
  for (int i = 0; i < words; i++)
    result[i] = mix_word (&job, back[i], front[i], kind, back_has_alpha);

  if (rest) {
    uint32_t last_back = 0, last_front = 0;

    memcpy (&last_back, back + words, rest);
    memcpy (&last_front, front + words, rest);
    last_back = mix_word (&job, last_back, last_front, kind, back_has_alpha);
    memcpy (result + words, &last_back, rest);
  }
}

/* Constant arguments give each kind a vector loop of its own. */
CF_VECTORISED static void
mix_row (const CfMixJob *job, int p, int y)
{
  if (job->kind == CF_MIX_BYTES)
    mix_row_as (job, p, y, CF_MIX_BYTES, false);
  else if (job->kind == CF_MIX_SHORTS)
    mix_row_as (job, p, y, CF_MIX_SHORTS, false);
  else if (job->back.format.has_alpha)
    mix_row_as (job, p, y, CF_MIX_PIXELS, true);
  else
    mix_row_as (job, p, y, CF_MIX_PIXELS, false);
}

static void
mix_rows (const void *data, int begin, int end, int worker)
{
  const CfMixJob *job = data;

  for (int p = 0; p < job->back.format.n_planes; p++) {
    int y_shift = p ? job->back.format.y_shift : 0;

    for (int y = cf_shift_up (begin, y_shift); y < cf_shift_up (end, y_shift); y++)
      mix_row (job, p, y);
  }
}

static void
run_cpu (const void *data, CfWorkers *workers)
{
  const CfMixJob *job = data;

  cf_workers_run (workers, job->back.plane[0].rows,
      cf_divide_up (BYTES_PER_TASK, job->back.plane[0].row_bytes), mix_rows, job);
}

const CfOperation cf_mix_operation = { sizeof (CfMixJob), run_cpu, CF_IF_CUDA (cf_mix_run_cuda) };
